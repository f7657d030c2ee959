//! The bundled plugins, prebuilt by `cargo xtask plugins`, so that installing Phasegate needs no Wasm target.

/// A plugin as its ConfigMap holds it.
#[derive(Clone, Copy)]
pub struct Bundled {
    pub name: &'static str,
    /// Compressed with zstd.
    pub component: &'static [u8],
    /// The default `config.yaml`.
    pub config: &'static str,
}

macro_rules! bundled {
    ($name:literal, $parent:literal) => {
        Bundled {
            name: $name,
            component: include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/components/", $name, ".wasm.zst")),
            config: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $parent, "/", $name, "/config.yaml")),
        }
    };
}

/// The plugins that own a job kind, by name.
pub const PLUGINS: &[Bundled] = include!(concat!(env!("OUT_DIR"), "/plugins.rs"));

/// The example guard.
pub const CHANGE_FREEZE: Bundled = bundled!("change-freeze", "../../examples/guards");
