//! Something that will not move on until a person acts.

use phasegate_api::JobRef;
use phasegate_contract::{Duration, truncate};
use phasegate_install::host_state::HostState;
use serde::Serialize;

use crate::inventory::Inventory;

/// Nobody can dismiss a failure, so it stops asking for attention after this long.
pub(super) const NEWS_FOR: Duration = Duration::from_secs(24 * 3600);
const MAX_REASON_BYTES: usize = 512;

/// The most urgent first. Without a host no other command has an effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Cause {
    Host,
    Approval,
    Stalled,
    /// The job cannot go on until something is put right.
    Repair,
    Failed,
    Paused,
    BrokenNode,
    /// A task has ended without its runner's word, and so still has its node.
    HeldNode,
    SilentAgent,
    Plugin,
}

#[derive(Clone, Debug, Serialize)]
pub struct Need {
    pub cause: Cause,
    pub subject: String,
    pub reason: String,
    /// What to run next.
    pub command: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<JobRef>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plugin: Option<String>,
}

impl Need {
    pub(super) fn new(cause: Cause, subject: String, reason: String, command: String) -> Self {
        Self {
            cause,
            subject,
            reason: truncate(&reason, MAX_REASON_BYTES),
            command,
            job: None,
            node: None,
            plugin: None,
        }
    }
}

pub(super) fn of_host(Inventory { host, host_namespace, .. }: &Inventory) -> Vec<Need> {
    let need = |reason: &str| {
        Need::new(
            Cause::Host,
            "the host".into(),
            reason.into(),
            format!("kubectl -n {host_namespace} logs deployment/phasegate"),
        )
    };
    match host {
        HostState::Leading(leader) => leader.troubles.iter().map(|trouble| need(&trouble.reason)).collect(),
        HostState::Absent(_) => vec![need("no host leads, so no job moves")],
        HostState::Unknown(_) => Vec::new(),
    }
}
