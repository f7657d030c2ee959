//! What a rollout waits for, as its status shows it.

use jiff::Timestamp;
use phasegate_api::JobWait;
use phasegate_contract::{Hold, truncate};

use super::rollout::RolloutState;

pub(crate) const NO_WINDOW: &str = "the job's windows and the operator's do not overlap";
pub(crate) const CORDON_LEFT: &str = "the host has yet to lift its cordon";
const MORE_NODES: &str = " more nodes wait";

const MAX_NODE_WAITS: usize = 32;
pub(super) const MAX_REASON_BYTES: usize = 512;

/// Keeps every wait of the job as a whole, and the first few of single nodes. `plugin` is empty for the host's own.
#[derive(Clone, Debug, Default)]
pub(crate) struct Waits {
    job: Vec<JobWait>,
    nodes: Vec<JobWait>,
    unlisted: usize,
    /// The latest time at which one of the waits is to end by itself.
    pub ends_at: Option<Timestamp>,
}

impl Waits {
    pub fn add_job(&mut self, plugin: &str, reason: &str) {
        self.job.push(wait("", plugin, reason));
    }

    pub fn add_hold(&mut self, plugin: &str, hold: &Hold) {
        self.add_job(plugin, &hold.reason);
        // That hold's time is only when the search for a window is repeated.
        self.add_end(hold.until.filter(|_| hold.reason != NO_WINDOW));
    }

    pub fn add_end(&mut self, time: Option<Timestamp>) {
        self.ends_at = self.ends_at.max(time);
    }

    /// Adds the waits of `count` nodes, each as node, plugin and reason. It takes only as many as there is room for.
    pub fn add_nodes<'a>(&mut self, count: usize, waits: impl Iterator<Item = (&'a str, &'a str, impl AsRef<str>)>) {
        let listed = count.min(self.room());
        self.nodes.extend(waits.take(listed).map(|(node, plugin, reason)| wait(node, plugin, reason.as_ref())));
        self.unlisted += count - listed;
    }

    /// How many more nodes can be listed.
    pub fn room(&self) -> usize {
        MAX_NODE_WAITS - self.nodes.len()
    }

    pub fn into_list(self) -> Vec<JobWait> {
        let more = (self.unlisted > 0).then(|| wait("", "", &format!("{}{MORE_NODES}", self.unlisted)));
        self.job.into_iter().chain(self.nodes).chain(more).collect()
    }
}

impl RolloutState {
    /// The stored waits, less those that the spec or the tasks show to have ended.
    pub fn waits(&self) -> Vec<JobWait> {
        let stands = |wait: &&JobWait| self.position(&wait.subject).is_none_or(|at| self.may_wait(at, &wait.reason));
        let mut waits: Vec<_> = self.rollout.standing_waits().into_iter().filter(stands).cloned().collect();
        if waits.iter().all(|wait| wait.subject.is_empty()) {
            waits.retain(|wait| !wait.reason.ends_with(MORE_NODES));
        }
        waits
    }

    /// A node that is done waits for nothing, but for its cordon to be lifted.
    fn may_wait(&self, position: usize, reason: &str) -> bool {
        !self.state(position).is_final()
            || self.tasks_of(position).any(|task| task.locks_node())
            || reason == CORDON_LEFT
    }
}

fn wait(subject: &str, plugin: &str, reason: &str) -> JobWait {
    JobWait { subject: subject.into(), reason: truncate(reason, MAX_REASON_BYTES), plugin: plugin.into(), needs: None }
}
