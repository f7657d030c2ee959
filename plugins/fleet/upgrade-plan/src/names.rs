//! The names that Plans, their pods and their nodes share with system-upgrade-controller and with the host.

use phasegate_sdk::Kind;

pub const CONTROLLER_LABEL: &str = "upgrade.cattle.io/controller";
pub const PLAN_LABEL: &str = "upgrade.cattle.io/plan";
pub const NODE_LABEL: &str = "upgrade.cattle.io/node";
pub const VERSION_LABEL: &str = "upgrade.cattle.io/version";
pub const EXCLUSIVE_LABEL: &str = "upgrade.cattle.io/exclusive";
pub const DIGEST: &str = "upgrade.cattle.io/digest";
/// In place of a hash, it keeps the Plan off the node.
pub const DISABLED: &str = "disabled";
pub const HOSTNAME: &str = "kubernetes.io/hostname";

pub const RECORD: &str = "upgrade-plan.phasegate.dev/record";
pub const ROLLOUT: &str = "phasegate.dev/rollout";
pub const AUTHOR: &str = "phasegate.dev/author";
pub const RETRY: &str = "phasegate.dev/retry";
pub const CANCELLED: &str = "phasegate.dev/cancelled";
pub const BROKEN: &str = "phasegate.dev/broken";
pub const CORDONED_BY: &str = "phasegate.dev/cordoned-by";

pub const PREPARE_STEP: &str = "prepare";

pub fn plan_kind() -> Kind {
    Kind::new("upgrade.cattle.io/v1", "Plan")
}

/// On a node: the hash of what it last had from the Plan of this name.
pub fn hash_label(plan: &str) -> String {
    format!("plan.upgrade.cattle.io/{plan}")
}
