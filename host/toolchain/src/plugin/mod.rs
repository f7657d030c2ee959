//! Builds a plugin's source into a component, with one module for each language.

mod built;
mod go;
mod python;
mod rust;
mod typescript;

pub use self::built::{BuiltPlugin, CRDS_SECTION, append_section};
pub use self::go::build_go;
pub use self::python::build_python;
pub use self::rust::build_plugin;
pub use self::typescript::build_typescript;
