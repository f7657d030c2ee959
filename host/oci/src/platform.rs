//! Which image of an index a machine can run, as containerd chooses it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Platform {
    pub os: String,
    pub architecture: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub variant: String,
}

impl Platform {
    /// From a name such as `amd64` or `arm/v6`.
    pub fn linux(name: &str) -> Self {
        let (architecture, variant) = name.split_once('/').unwrap_or((name, ""));
        Self { os: "linux".into(), architecture: architecture.into(), variant: variant.into() }
    }

    /// `None` if this machine cannot run `image`. Otherwise, the higher the better.
    pub fn fit(&self, image: &Self) -> Option<u32> {
        let is_same = (&self.os, &self.architecture) == (&image.os, &image.architecture);
        Some(image.level()).filter(|level| is_same && *level <= self.level())
    }

    /// A processor runs what was built for its own level of its architecture, and for those below.
    fn level(&self) -> u32 {
        let major = self.variant.trim_start_matches('v').split('.').next().and_then(|major| major.parse().ok());
        major.unwrap_or(match self.architecture.as_str() {
            "arm" => 7,
            "arm64" => 8,
            _ => 1,
        })
    }
}

/// This machine's architecture, as images name it.
pub fn architecture() -> &'static str {
    match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        "powerpc64" => "ppc64le",
        "loongarch64" => "loong64",
        same => same,
    }
}

/// The [`architecture`], with the variant of a 32-bit ARM processor, as in `arm/v6`.
pub fn platform() -> String {
    let machine = rustix::system::uname().machine().to_string_lossy().into_owned();
    match machine.strip_prefix("armv").and_then(|rest| rest.get(..1)).filter(|_| architecture() == "arm") {
        Some(level) => format!("arm/v{level}"),
        None => architecture().into(),
    }
}
