//! The fleet at a glance, worked out from an [`Inventory`] alone. Serialized, these are the outputs of `-o json`.

mod detail;
mod history;
mod jobs;
mod needs;
mod nodes;

use phasegate_api::{PluginState, PluginStatus, World};
use phasegate_contract::Timestamp;
use phasegate_install::host_state::HostState;
use serde::Serialize;

pub use self::detail::{JobDetail, job_detail};
pub use self::history::{NodeHistory, node_history};
pub use self::jobs::{JobFilter, JobState, JobSummary, jobs};
pub use self::needs::{Cause, Need};
pub use self::nodes::{Agent, AgentState, Cordon, NodeCounts, NodeSummary, nodes};
use crate::inventory::Inventory;

const MAX_RECENT: usize = 12;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    /// The most urgent first.
    pub needs: Vec<Need>,
    pub host: HostView,
    /// What could not be read, so that more may need a person than is listed.
    pub problems: Vec<String>,
    pub plugins: Vec<PluginSummary>,
    pub nodes: NodeCounts,
    /// Without the jobs that another job has made, as is `recent`.
    pub running: Vec<JobSummary>,
    /// The latest that have ended.
    pub recent: Vec<JobSummary>,
}

#[derive(Serialize)]
pub struct HostView {
    /// `None` if the Lease cannot be read.
    pub leading: Option<bool>,
    pub lease: String,
    pub name: String,
    pub version: String,
    /// Unless a host leads: why all else may be out of date.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

#[derive(Serialize)]
pub struct PluginSummary {
    pub name: String,
    pub guard: bool,
    pub serving: bool,
    /// What is wrong with it, if anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trouble: Option<String>,
    #[serde(skip)]
    pub status: PluginState,
}

/// In the order of their names.
pub fn plugins(inventory: &Inventory) -> Vec<PluginSummary> {
    inventory.plugins.rows().map(|plugin| PluginSummary::of(plugin, &inventory.host)).collect()
}

impl Overview {
    pub fn of(inventory: &Inventory, now: Timestamp) -> Self {
        let (host, nodes, plugins) = (HostView::of(inventory), nodes(inventory, now), plugins(inventory));
        let mut jobs = jobs(inventory, &JobFilter::default(), now);
        let mut needs = needs::of_host(inventory);
        needs.extend(jobs.iter().filter_map(|job| job.need.clone()));
        needs.extend(nodes::needs(&nodes));
        needs.extend(plugins.iter().filter_map(PluginSummary::need));
        needs.sort_by_key(|need| need.cause);
        jobs.retain(|job| job.parent.is_none());
        let (running, mut recent): (Vec<_>, Vec<_>) = jobs.into_iter().partition(|job| job.state == JobState::Active);
        recent.truncate(MAX_RECENT);
        Self { needs, host, problems: inventory.problems(), plugins, nodes: NodeCounts::of(&nodes), running, recent }
    }
}

impl HostView {
    pub fn of(Inventory { host, host_namespace, .. }: &Inventory) -> Self {
        let (leading, leader) = match host {
            HostState::Leading(leader) => (Some(true), leader.clone()),
            HostState::Absent(_) => (Some(false), Default::default()),
            HostState::Unknown(_) => (None, Default::default()),
        };
        let lease = format!("{host_namespace}/{}", phasegate_api::names::LEASE);
        Self { leading, lease, name: leader.name, version: leader.version, warning: host.warning(host_namespace) }
    }
}

impl PluginSummary {
    fn need(&self) -> Option<Need> {
        let (subject, command) = (format!("plugin {}", self.name), format!("phasegate plugin list {}", self.name));
        Some(Need {
            plugin: Some(self.name.clone()),
            ..Need::new(Cause::Plugin, subject, self.trouble.clone()?, command)
        })
    }

    fn of(plugin: &PluginStatus, host: &HostState) -> Self {
        let state = plugin.status.clone().unwrap_or_default();
        let is_serving = state.is(PluginState::SERVING);
        let refusal = state.condition(PluginState::READY).filter(|ready| ready.status == "False").map(|ready| {
            let stands = match state.removal() {
                Some(_) => "it was removed",
                None if is_serving => "its latest version was refused, and an earlier one runs",
                None => "no version of it runs",
            };
            format!("{stands}: {}", ready.message)
        });
        let other = [state.unmet_requirements(), state.crd_mismatch(), state.slowed_jobs(), state.unserved_kinds()];
        let trouble = refusal.or(other.into_iter().flatten().next().map(Into::into));
        Self {
            name: plugin.metadata.name.clone().unwrap_or_default(),
            guard: state.world == Some(World::Guard),
            serving: is_serving && !matches!(host, HostState::Absent(_)),
            trouble,
            status: state,
        }
    }
}
