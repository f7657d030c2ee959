//! What other jobs have done to a node since, as far as their tasks are still there to say.

use std::collections::HashMap;

use jiff::Timestamp;
use kube::api::ListParams;
use kube::{Api, Client};
use phasegate_api::names::label;
use phasegate_api::{JobRef, NodeRollout, NodeTask, TaskPhase};
use phasegate_contract::actions::{Check, Confirm, NeedsReboot, Reboot};
use phasegate_contract::{Run, Step};
use phasegate_install::request::{RequestError, failed, for_each};

use super::changed::ChangedNode;

#[derive(Default)]
pub(super) struct LaterWork {
    /// By node UID, oldest first.
    tasks: HashMap<String, Vec<NodeTask>>,
    /// By job UID: the UID of the job that it reverts, if it is a revert.
    reverts: HashMap<String, Option<String>>,
}

impl LaterWork {
    pub async fn read(client: &Client, job: &JobRef, nodes: &[ChangedNode]) -> Result<Self, RequestError> {
        let changed_at: HashMap<_, _> = nodes.iter().map(|it| (&it.task.spec.node_uid, moment(&it.task))).collect();
        let mut later = Self::default();
        let others = ListParams::default().labels(&format!("{}!={}", label::JOB_UID, job.uid));
        let listed = for_each(&Api::<NodeTask>::all(client.clone()), others, |task| {
            if changed_at.get(&task.spec.node_uid).is_some_and(|own| moment(&task) > *own) {
                later.add(task);
            }
        })
        .await;
        listed.map_err(failed("list the other jobs' NodeTasks"))?;

        for JobRef { uid, .. } in later.tasks.values().flatten().map(|task| &task.spec.job) {
            later.reverts.insert(uid.clone(), None);
        }
        for (uid, reverted) in &mut later.reverts {
            let own = ListParams::default().labels(&format!("{}={uid}", label::JOB_UID));
            let listed = for_each(&Api::<NodeRollout>::all(client.clone()), own, |rollout| {
                *reverted = rollout.spec.frozen_job["metadata"]["labels"][label::REVERT_OF].as_str().map(Into::into);
            })
            .await;
            listed.map_err(failed("read a later job's NodeRollout"))?;
        }
        Ok(later)
    }

    fn add(&mut self, task: NodeTask) {
        if task.spec.disruptive && (task.locks_node() || task.has_left_a_change()) && !only_reboots(&task) {
            let tasks = self.tasks.entry(task.spec.node_uid.clone()).or_default();
            tasks.push(task);
            tasks.sort_by_key(moment);
        }
    }

    /// Why the node no longer has just what `own` left. A later change that has itself been reverted does not count.
    pub fn objection(&self, own: &NodeTask) -> Option<String> {
        let undoes = |task: &NodeTask, earlier: &NodeTask| {
            let reverted = self.reverts.get(&task.spec.job.uid).and_then(Option::as_ref);
            reverted == Some(&earlier.spec.job.uid) && task.phase() == TaskPhase::Succeeded
        };
        let mut standing: Vec<&NodeTask> = Vec::new();
        for task in self.tasks.get(&own.spec.node_uid)? {
            if standing.pop_if(|last| undoes(task, last)).is_none() {
                standing.push(task);
            }
        }
        let task = *standing.first()?;
        let deed = match (undoes(task, own), task.locks_node()) {
            (true, _) => "has taken it back already",
            (false, true) => "is changing it",
            (false, false) => "has changed it since",
        };
        Some(format!("{} {deed}", task.spec.job))
    }
}

/// Orders one node's disruptive tasks, which never overlap. Creation times are whole seconds.
fn moment(task: &NodeTask) -> (Option<Timestamp>, u64) {
    (task.metadata.creation_timestamp.as_ref().map(|time| time.0), last_write(task))
}

/// Orders tasks by their end, without trusting any node's clock.
pub(super) fn last_write(task: &NodeTask) -> u64 {
    task.metadata.resource_version.as_deref().and_then(|version| version.parse().ok()).unwrap_or_default()
}

fn only_reboots(task: &NodeTask) -> bool {
    let leaves_nothing = |step: Step| {
        matches!(step.run, Run::Host(_))
            || step.is::<Reboot>()
            || step.is::<NeedsReboot>()
            || step.is::<Check>()
            || step.is::<Confirm>()
    };
    task.spec.steps.iter().all(|step| task.as_planned(step).is_some_and(leaves_nothing))
}

#[cfg(test)]
mod tests {
    use phasegate_api::{NodeTaskSpec, NodeTaskStatus};
    use serde_json::Value;

    use super::*;

    /// Each later job is `NAME`, `NAME:ACTION` or `NAME<REVERTED`, and one whose name ends in `!` still runs.
    fn objection(later: &[&str]) -> Option<String> {
        let task = |index: usize, name: &str, action: &str| {
            let job = JobRef { kind: "Job".into(), name: name.into(), uid: name.into(), ..JobRef::default() };
            let steps = vec![Step::custom("Work", action, Value::Null)];
            let mut task = NodeTask::new(name, NodeTaskSpec { job, steps, disruptive: true, ..Default::default() });
            let phase = if name.ends_with('!') { TaskPhase::Running } else { TaskPhase::Succeeded };
            task.status = Some(NodeTaskStatus { phase, ..NodeTaskStatus::default() });
            task.metadata.resource_version = Some((index + 8).to_string());
            task
        };
        let mut work = LaterWork::default();
        for (index, job) in later.iter().enumerate().rev() {
            let (name, action) = job.split_once(':').unwrap_or((job, "change"));
            let (name, reverted) = name.split_once('<').map_or((name, None), |(name, it)| (name, Some(it.into())));
            work.add(task(index + 1, name, action));
            work.reverts.insert(name.into(), reverted);
        }
        work.objection(&task(0, "own", "change"))
    }

    #[test]
    fn a_later_change_leaves_the_node_out_unless_it_was_a_reboot_or_has_been_reverted() {
        for (later, expected) in [
            (&[][..], None),
            (&["weekly:reboot"], None),
            (&["patch"], Some("Job patch has changed it since")),
            (&["patch!"], Some("Job patch! is changing it")),
            (&["patch", "weekly:reboot", "back<patch"], None),
            (&["patch", "back!<patch"], Some("Job patch has changed it since")),
            (&["a", "b", "back<a"], Some("Job a has changed it since")),
            (&["back<own"], Some("Job back has taken it back already")),
            (&["back<own", "again<back"], None),
        ] {
            assert_eq!(objection(later).as_deref(), expected, "{later:?}");
        }
    }
}
