//! What a rollout waits for, as its status shows it.

use phasegate_api::JobWait;
use phasegate_contract::truncate;

const MAX_NODE_WAITS: usize = 32;
pub(super) const MAX_REASON_BYTES: usize = 512;

/// Keeps every wait of the job as a whole, and the first few of single nodes. `plugin` is empty for the host's own.
#[derive(Clone, Debug, Default)]
pub(crate) struct Waits {
    job: Vec<JobWait>,
    nodes: Vec<JobWait>,
    unlisted: usize,
}

impl Waits {
    pub fn add_job(&mut self, plugin: &str, reason: &str) {
        self.job.push(wait("", plugin, reason));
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
        let more = (self.unlisted > 0).then(|| wait("", "", &format!("{} more nodes wait", self.unlisted)));
        self.job.into_iter().chain(self.nodes).chain(more).collect()
    }
}

fn wait(subject: &str, plugin: &str, reason: &str) -> JobWait {
    JobWait { subject: subject.into(), reason: truncate(reason, MAX_REASON_BYTES), plugin: plugin.into() }
}
