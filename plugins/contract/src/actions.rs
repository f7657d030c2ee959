//! Inputs and outputs of the agent's built-in actions.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The input of a built-in action.
pub trait Action: Serialize + DeserializeOwned {
    /// The name that steps and grants use.
    const NAME: &'static str;
}

/// The grant that covers cordon, drain and uncordon steps, and drain policy in a plan.
pub const DRAIN: &str = "drain";

/// Fails at the first resource whose use is above the threshold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Check {
    /// Any of `cpu`, `mem` and `disk`.
    pub items: Vec<String>,
    /// Overrides the agent's own thresholds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_usage_percent: Option<f64>,
}

/// Takes the managed service's binary from an OCI image and keeps it for this job's [`Upgrade`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fetch {
    pub image: String,
    /// The digest that the image must have, by architecture (`amd64`, `arm64`). If any is given,
    /// a node of another architecture fails.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub digests: BTreeMap<String, String>,
}

/// Waits for `phasegate job approve`, or for `phasegate agent confirm` on the node.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Confirm {}

/// Copies the service's binary, config and data files for this job's [`Rollback`]. Outputs [`Versions`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Backup {}

/// Swaps in the fetched binary, restarts, and checks version and health. Outputs [`Versions`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Upgrade {
    pub version: String,
}

/// Restores this job's backup, restarts, and checks health. Outputs [`Versions`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rollback {}

/// Pulls images through CRI, with the step's Secrets matched by registry. Outputs [`Pulled`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pull {
    pub images: Vec<String>,
    /// Further passes over the images that failed.
    #[serde(default)]
    pub retries: u32,
}

/// Merges values into the service's YAML config, restarts, and checks health.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UpdateConfig {
    /// Paths such as `a.b[0].c`, with `\.` for a dot in a key. `true`, `false`, `null` and integers are typed.
    pub fields: BTreeMap<String, String>,
}

/// Reboots the node, and succeeds when it is back with a new boot ID.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reboot {}

macro_rules! names {
    ($($action:ident = $name:literal,)*) => {
        $(impl Action for $action { const NAME: &'static str = $name; })*

        /// The names of all built-in actions.
        pub const BUILT_IN: &[&str] = &[$($name),*];
    };
}

names! {
    Check = "check",
    Fetch = "fetch",
    Confirm = "confirm",
    Backup = "backup",
    Upgrade = "upgrade",
    Rollback = "rollback",
    Pull = "pull",
    UpdateConfig = "update-config",
    Reboot = "reboot",
}

/// What the service itself reported, also when the step failed. Empty means unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Versions {
    /// The version that this step replaced, if it replaced one.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub previous: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub current: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pulled {
    /// In the order of the input.
    pub images: Vec<PulledImage>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PulledImage {
    pub image: String,
    pub present: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
}
