//! Inputs and outputs of the agent's built-in actions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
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
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Check {
    /// Any of `cpu`, `mem` and `disk`.
    pub items: Vec<String>,
    /// Overrides the agent's own thresholds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_usage_percent: Option<f64>,
    /// The output has `skip` unless the service runs this version.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
    /// A job's UID. The output has `skip` unless the config is as that job's [`UpdateConfig`] left it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub undoes: String,
}

impl Check {
    pub fn new(items: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { items: items.into_iter().map(Into::into).collect(), ..Self::default() }
    }
}

/// Takes the managed service's binary from an OCI image and keeps it for this job's [`Upgrade`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Fetch {
    pub image: String,
    /// The digest that the image must have, by architecture (`amd64`, `arm64`). If any is given,
    /// a node of another architecture fails.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub digests: BTreeMap<String, String>,
    /// A job's UID. If that job's backup holds `version`, and no digest is asked for, the binary comes from there.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub undoes: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub version: String,
}

impl Fetch {
    pub fn new(image: impl Into<String>) -> Self {
        Self { image: image.into(), ..Self::default() }
    }
}

/// Waits for `phasegate job approve`, or for `phasegate agent confirm` on the node.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Confirm {}

/// Copies the service's binary, config and data files for this job's [`Rollback`]. Outputs [`Versions`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Backup {}

/// Swaps in the fetched binary, restarts, and checks version and health. Outputs [`Versions`], and after a success its
/// job's UID as `job`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Upgrade {
    pub version: String,
    /// Goes to a lower version even if the agent's profile refuses that. An agent of 0.1.0 refuses a step that sets it.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub allow_downgrade: bool,
    /// Fails, and changes nothing, if the service runs another version than this.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub replaces: String,
}

impl Upgrade {
    pub fn new(version: impl Into<String>) -> Self {
        Self { version: version.into(), ..Self::default() }
    }
}

/// Restores this job's backup, restarts, and checks health. Outputs [`Versions`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Rollback {}

/// Pulls images through CRI, with the step's Secrets matched by registry. Outputs [`Pulled`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Pull {
    pub images: Vec<String>,
    /// Further passes over the images that failed.
    #[serde(default)]
    pub retries: u32,
}

impl Pull {
    pub fn new(images: Vec<String>) -> Self {
        Self { images, retries: 0 }
    }
}

/// Merges values into the service's YAML config, restarts, and checks health. A success outputs its job's UID as `job`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct UpdateConfig {
    /// Paths such as `a.b[0].c`, with `\.` for a dot in a key. `true`, `false`, `null` and numbers are typed,
    /// and `{a,b}` is a list.
    pub fields: BTreeMap<String, String>,
    /// A job's UID. The config becomes what it was before that job's update, whose paths `fields` must all name. Their
    /// values are not used.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub undoes: String,
}

impl UpdateConfig {
    pub fn new(fields: BTreeMap<String, String>) -> Self {
        Self { fields, undoes: String::new() }
    }
}

/// Reboots the node, and succeeds when it is back with a new boot ID.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Reboot {}

/// Asks whether the node needs a reboot, by the file or command in the agent's configuration. If it does not, the output
/// has `skip`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct NeedsReboot {}

/// Runs one of the `commands` in the agent's configuration. Outputs [`Exited`], and its message is the end of what it printed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Command {
    pub name: String,
    /// Each is one argument, whatever it holds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    /// It may run again if a crash has interrupted it.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub repeatable: bool,
    /// With these exit codes the step succeeds, and its output has `skip`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skip_exit_codes: Vec<u8>,
}

impl Command {
    pub fn new(name: impl Into<String>, args: Vec<String>) -> Self {
        Self { name: name.into(), args, ..Self::default() }
    }
}

macro_rules! names {
    ($($action:ident = $name:literal,)*) => {
        $(impl Action for $action { const NAME: &'static str = $name; })*

        /// The names of all built-in actions.
        pub const BUILT_IN: &[&str] = &[$($name),*];

        /// Checks that a built-in action could read this input. A custom action takes any.
        #[cfg(feature = "host")]
        pub fn check_input(action: &str, input: &serde_json::Value) -> serde_json::Result<()> {
            let input = if input.is_null() { &serde_json::json!({}) } else { input };
            match action {
                $($name => $action::deserialize(input).map(drop),)*
                _ => Ok(()),
            }
        }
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
    // A custom action is named for its file, so no name with a slash can shadow one that a node already has.
    NeedsReboot = "phasegate/needs-reboot",
    Command = "phasegate/command",
}

/// How a command ended, also when the step failed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Exited {
    /// Absent if it did not start, or a signal ended it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<u8>,
    /// Why the node has no need of the task.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub skip: String,
}

/// What the service itself reported, also when the step failed. Empty means unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Versions {
    /// The version that this step replaced, if it replaced one.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub previous: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub current: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct Pulled {
    /// In the order of the input.
    pub images: Vec<PulledImage>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct PulledImage {
    pub image: String,
    pub present: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
}
