//! The labels and annotations that the plugin shares with the host and with users.

use phasegate_sdk::Kind;

pub const KIND: &str = "Campaign";
pub const FINALIZER: &str = "fleet.phasegate.dev/campaign";
/// Of the marks on nodes, and of the two labels below.
pub const LABEL_PREFIX: &str = "campaign.phasegate.dev/";
/// On a child: its Campaign's name.
pub const NAME_LABEL: &str = "campaign.phasegate.dev/name";
/// On a child: its run's ID.
pub const RUN_LABEL: &str = "campaign.phasegate.dev/run";
pub const JOB_UID: &str = "phasegate.dev/job-uid";
pub const REVERT_OF: &str = "phasegate.dev/revert-of";

pub const ROLLOUT: &str = "phasegate.dev/rollout";
pub const PAUSED: &str = "phasegate.dev/paused";
pub const CANCELLED: &str = "phasegate.dev/cancelled";
pub const RETRY: &str = "phasegate.dev/retry";
pub const ANY_CANARY: &str = "phasegate.dev/any-canary";

pub fn host_kind(name: &str) -> Kind {
    Kind::new("phasegate.dev/v1alpha1", name)
}

/// Whether the host or this plugin writes the key, so that a step's job may not have it.
pub fn is_reserved(key: &str) -> bool {
    let hosts = ["waiting", "adopted", "observed-generation", "unapplied-edit", "taken-from"];
    key.starts_with(LABEL_PREFIX)
        || [JOB_UID, REVERT_OF, PAUSED, CANCELLED, RETRY, ANY_CANARY].contains(&key)
        || key.strip_prefix("phasegate.dev/").is_some_and(|name| hosts.contains(&name))
}

/// FNV-1a, as 16 hex digits. Stored statuses and labels depend on it, so it must never change.
pub fn digest(text: &str) -> String {
    let hash = text
        .bytes()
        .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    format!("{hash:016x}")
}
