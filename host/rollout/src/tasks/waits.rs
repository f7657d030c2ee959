//! What each task is shown to wait for.

use std::collections::BTreeMap;

use jiff::Timestamp;
use phasegate_api::NodeTask;
use phasegate_contract::Duration;

use super::action::TaskAction;
use crate::state::Waits;
use crate::time::Delay;

/// A task shows as waiting only once it has stood still this long, so that a healthy rollout shows no waits.
const SHOW_AFTER: Duration = Duration::from_secs(1);

/// By task name.
#[derive(Debug, Default)]
pub(super) struct TaskWaits {
    /// For each live task, the time from its latest change until its wait is shown.
    fresh: BTreeMap<String, Delay>,
    /// Node, plugin and reason.
    shown: BTreeMap<String, (String, String, String)>,
}

impl TaskWaits {
    /// Records what the task waits for. If it is too early to show that, gives the time from which it is not.
    pub fn note(
        &mut self,
        name: &str,
        task: &NodeTask,
        plugin: &str,
        reason: Option<&str>,
        now: Timestamp,
    ) -> Option<Timestamp> {
        let fresh = *self.fresh.entry(name.into()).or_insert_with(|| Delay::new(now, SHOW_AFTER));
        let reason = reason?;
        if !fresh.is_over(now) {
            return Some(fresh.end);
        }
        self.show(name, task, plugin, reason);
        None
    }

    pub fn show(&mut self, name: &str, task: &NodeTask, plugin: &str, reason: &str) {
        self.shown.insert(name.into(), (task.spec.node_name.clone(), plugin.into(), reason.into()));
    }

    pub fn hide(&mut self, name: &str) {
        self.shown.remove(name);
    }

    /// Takes in that the task has moved, or is over.
    pub fn reset(&mut self, name: &str) {
        self.fresh.remove(name);
    }

    pub fn explain(&self, waits: &mut Waits) {
        let shown = self.shown.values().map(|(node, plugin, reason)| (&**node, &**plugin, reason));
        waits.add_nodes(self.shown.len(), shown);
    }
}

/// `obstacle` is what keeps the host from tending the task's pod or object, if anything does.
pub(super) fn wait_reason<'a>(
    task: &'a NodeTask,
    action: &'a TaskAction,
    obstacle: Option<&'a str>,
) -> Option<&'a str> {
    let own = task.status.as_ref().map(|status| status.reason.as_str()).filter(|reason| !reason.is_empty());
    match action {
        TaskAction::Wait { reason, .. } => reason.as_deref().or(own),
        TaskAction::TendStep { .. } => obstacle.or(own),
        TaskAction::Drain { .. } => own,
        _ => None,
    }
}
