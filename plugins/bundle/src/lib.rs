//! The bundled plugins, prebuilt by `cargo xtask plugins`, so that installing Phasegate needs no Wasm target.

/// A plugin as its ConfigMap holds it.
#[derive(Clone, Copy)]
pub struct Bundled {
    pub name: &'static str,
    /// A guard holds nothing until it is given settings.
    pub is_guard: bool,
    /// Compressed with zstd.
    pub component: &'static [u8],
    /// The default `config.yaml`.
    pub config: &'static str,
}

macro_rules! bundled {
    ($name:literal, $parent:literal, $is_guard:literal) => {
        Bundled {
            name: $name,
            is_guard: $is_guard,
            component: include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/components/", $name, ".wasm.zst")),
            config: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $parent, "/", $name, "/config.yaml")),
        }
    };
}

/// The job kinds and the guards, by name.
pub const PLUGINS: &[Bundled] = include!(concat!(env!("OUT_DIR"), "/plugins.rs"));

pub fn named(name: &str) -> Option<&'static Bundled> {
    PLUGINS.iter().find(|plugin| plugin.name == name)
}

/// The plugins that own a job kind, which are those that `all` stands for.
pub fn kinds() -> impl Iterator<Item = &'static Bundled> {
    PLUGINS.iter().filter(|plugin| !plugin.is_guard)
}

pub fn guards() -> impl Iterator<Item = &'static Bundled> {
    PLUGINS.iter().filter(|plugin| plugin.is_guard)
}
