//! One run's stored tasks.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use phasegate_api::{NodeTask, TaskPhase};
use serde_json::{Value, json};

/// Reads a NodeTask. One whose steps or results cannot be read still holds its slot and its node, and ends Unknown.
pub fn read_task(json: &str) -> Result<NodeTask, serde_json::Error> {
    let mut task = serde_json::from_str::<NodeTask>(json).or_else(|error| {
        let mut value: Value = serde_json::from_str(json)?;
        let message = format!("the task cannot be read: {error}");
        let result = json!({"name": "", "outcome": "Unknown", "message": message, "finishedAt": Timestamp::UNIX_EPOCH});
        let spec = json!({"steps": [], "timeout": "5m", "deadline": null});
        json_patch::merge(&mut value, &json!({"spec": spec, "status": {"results": [result], "stepStartedAt": null}}));
        serde_json::from_value(value)
    })?;
    let is_failed_change = task.phase() != TaskPhase::Succeeded && task.has_left_a_change();
    if !task.locks_node() && !is_failed_change {
        // Thousands of these stay for as long as their job does, and nothing reads their steps again, but for the
        // ones that led to a skip.
        let results = if task.skip_reason().is_some() { task.results() } else { &[] };
        task.spec.steps = results.iter().filter_map(|result| task.step(&result.name).cloned()).collect();
        (task.spec.checkpoints, task.metadata.labels) = Default::default();
    }
    Ok(task)
}

/// By name. They include the tasks that do not fit the run's rollout, or that outlive it.
#[derive(Debug, Default)]
pub(crate) struct Tasks {
    all: BTreeMap<String, Arc<NodeTask>>,
    /// Those that lock their node.
    live: BTreeSet<String>,
}

impl Tasks {
    /// Adds, replaces or removes a task, and gives the version before.
    pub fn set(&mut self, name: &str, task: Option<Arc<NodeTask>>) -> Option<Arc<NodeTask>> {
        if task.as_ref().is_some_and(|task| task.locks_node()) {
            self.live.insert(name.into());
        } else {
            self.live.remove(name);
        }
        match task {
            Some(task) => self.all.insert(name.into(), task),
            None => self.all.remove(name),
        }
    }

    pub fn get(&self, name: &str) -> Option<&Arc<NodeTask>> {
        self.all.get(name)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<NodeTask>> {
        self.all.values()
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn live(&self) -> &BTreeSet<String> {
        &self.live
    }
}
