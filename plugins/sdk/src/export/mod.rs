//! Joins the traits to the WIT exports. Only the `export_*!` macros use this.

#[cfg(target_family = "wasm")]
pub mod bindings;
pub(crate) mod calls;

#[cfg(target_family = "wasm")]
#[doc(hidden)]
#[macro_export]
macro_rules! export_world {
    ($plugin:ty: $($part:ident),*) => {
        #[allow(unsafe_code, reason = "exports use the canonical ABI")]
        const _: () = {
            type Exported = $crate::export::bindings::Adapter<$plugin>;
            $($crate::export::bindings::$part::export!(Exported with_types_in $crate::export::bindings::$part);)*
        };
    };
}

/// A native build, as for tests, exports nothing.
#[cfg(not(target_family = "wasm"))]
#[doc(hidden)]
#[macro_export]
macro_rules! export_world {
    ($plugin:ty: $($part:ident),*) => {
        const _: fn() -> $crate::Manifest = <$plugin as $crate::Plugin>::manifest;
    };
}

/// Makes this crate a guard. The type implements [`Gate`](crate::Gate).
#[macro_export]
macro_rules! export_guard {
    ($plugin:ty) => {
        $crate::export_world!($plugin: about_part, gate_part);
    };
}

/// Makes this crate a job kind. The type implements [`Phases`](crate::Phases).
#[macro_export]
macro_rules! export_job {
    ($plugin:ty) => {
        $crate::export_world!($plugin: about_part, phases_part);
    };
}

/// Makes this crate a node job kind. The type implements [`NodeTasks`](crate::NodeTasks).
#[macro_export]
macro_rules! export_node_job {
    ($plugin:ty) => {
        $crate::export_world!($plugin: about_part, gate_part, phases_part, tasks_part);
    };
}
