//! What system-upgrade-controller takes from its environment. The defaults are those of its shipped manifest.

use phasegate_sdk::{Result, Step, bail};
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Settings {
    /// The value of the pods' label `upgrade.cattle.io/controller`, and the name of that controller's Lease.
    pub controller_name: String,
    /// How many more pods a step gets after its first.
    pub backoff_limit: u32,
    pub image_pull_policy: PullPolicy,
    /// For an `upgrade` container without a `securityContext`.
    pub privileged: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum PullPolicy {
    Always,
    IfNotPresent,
    Never,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            controller_name: "system-upgrade-controller".into(),
            backoff_limit: 99,
            image_pull_policy: PullPolicy::Always,
            privileged: true,
        }
    }
}

impl Settings {
    pub fn check(&self) -> Result<()> {
        if self.backoff_limit > Step::MAX_RETRIES {
            bail!("backoffLimit is {}; the limit is {}", self.backoff_limit, Step::MAX_RETRIES);
        }
        if let Err(why) = crate::check::label(crate::names::CONTROLLER_LABEL, &self.controller_name) {
            bail!("controllerName cannot be a label's value: {why}");
        }
        Ok(())
    }
}
