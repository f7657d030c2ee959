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

/// The job kinds of release 0.1.0.
const FIRST_KINDS: &[&str] =
    &["config-update", "image-prepull", "kuscia-job", "kuscia-task", "node-upgrade", "pod-replace"];

impl Bundled {
    /// Whether `all` has come to include it since the first release, so that a user's own plugin may have its name.
    pub fn is_later_kind(&self) -> bool {
        !self.is_guard && !FIRST_KINDS.contains(&self.name)
    }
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

/// The plugins that `all` stands for. `upgrade-plan` would compete with a controller that is still running.
pub fn kinds() -> impl Iterator<Item = &'static Bundled> {
    PLUGINS.iter().filter(|plugin| !plugin.is_guard && plugin.name != "upgrade-plan")
}

pub fn guards() -> impl Iterator<Item = &'static Bundled> {
    PLUGINS.iter().filter(|plugin| plugin.is_guard)
}
