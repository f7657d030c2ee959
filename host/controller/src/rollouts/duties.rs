//! Carries out the host's duties to the tasks that hold a node.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use phasegate_api::NodeTaskStatus;
use phasegate_cluster::Writer;
use phasegate_contract::StepOutcome;
use phasegate_rollout::{Duty, NodeFacts, Orders, finish_step, supervise};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::operations::{Key, Outcome};
use super::shared::Task;
use super::worker::{Pass, Worker};
use super::{cordons, drain};

/// A task shows as waiting only once it has stood still this long, so that a healthy rollout shows no waits.
const PATIENCE: Duration = Duration::from_secs(1);

impl Worker {
    /// `pods_unknown` says why the step pods cannot be listed, if they cannot.
    pub fn supervise_tasks(&mut self, pods_unknown: Option<&str>, pass: &mut Pass) {
        let rollout = self.board.as_ref().map(|board| board.rollout().clone());
        let cancel = match (&rollout, &self.stored) {
            (Some(rollout), _) => rollout.cancel_reason(),
            (None, Some(unreadable)) if !unreadable.deleting => None,
            (None, _) => Some("the rollout was deleted"),
        };
        let skipped: HashSet<&String> = rollout.iter().flat_map(|rollout| &rollout.spec.skipped_nodes).collect();
        let live: Vec<(Task, Option<Arc<NodeFacts>>)> = {
            let shared = self.rollouts.current();
            let tasks = self.live.iter().filter_map(|name| self.tasks.get(name));
            tasks.map(|it| (it.clone(), shared.fleet.get(&it.task.spec.node_name).cloned())).collect()
        };
        for (it, node) in live {
            let name = &it.task.spec.node_name;
            let awaiting = it.task.status.as_ref().is_some_and(|status| status.awaiting_approval);
            let approved = awaiting && rollout.as_ref().is_some_and(|rollout| rollout.approves(name));
            let orders = Orders { cancel, approved, skipped: skipped.contains(name) };
            let duty = supervise(&it.task, orders, node.as_deref(), Timestamp::now());
            self.perform(duty, it, node, pods_unknown, pass);
        }
    }

    fn perform(
        &mut self,
        duty: Duty,
        it: Task,
        node: Option<Arc<NodeFacts>>,
        pods_unknown: Option<&str>,
        pass: &mut Pass,
    ) {
        let own_reason =
            it.task.status.as_ref().map(|status| status.reason.as_str()).filter(|reason| !reason.is_empty());
        let reason = match &duty {
            Duty::Wait { reason, .. } => reason.as_deref().or(own_reason),
            Duty::TendPod { .. } => pods_unknown.or(own_reason),
            Duty::Drain { .. } => own_reason,
            _ => None,
        };
        match reason {
            Some(_) if it.seen.elapsed() < PATIENCE => pass.wake_by(Some(it.seen + PATIENCE)),
            Some(reason) => pass.waits.add(&it.task.spec.node_name, "", reason),
            None => {}
        }
        let (host, key) = (self.rollouts.host.clone(), Key::Task(it.object.name.clone()));
        let writer = host.writer.clone();
        match (duty, node) {
            (Duty::Wait { until, .. }, _) => pass.wake_at(until),
            (Duty::WriteStatus(status), _) => self.operations.start(key, write_status(writer, it, status)),
            (Duty::WriteSpec(spec), _) => {
                let patch = json!({"spec": {"deadline": spec.deadline, "approved": spec.approved.then_some(true), "cancel": spec.cancel}});
                self.operations.start(key, async move { writer.patch(&it.object.reference(), patch).await.map(drop) });
            }
            (Duty::Cordon, Some(node)) => self.operations.start(key, async move {
                let outcome = cordons::cordon(&writer, &node, &it.object.name).await;
                fail_step_if_refused(writer, it, "cannot cordon the node", outcome).await
            }),
            (Duty::Uncordon, Some(node)) => self.operations.start(key, async move {
                let outcome = cordons::lift(&writer, &node).await;
                fail_step_if_refused(writer, it, "cannot uncordon the node", outcome).await
            }),
            (Duty::Cordon | Duty::Uncordon, None) => {}
            (Duty::Drain { deadline, timeout }, _) => {
                self.operations.start(key, drain::round(host, it, deadline, timeout))
            }
            (Duty::TendPod { until }, _) => {
                pass.wake_at(until);
                match pods_unknown {
                    Some(_) => pass.wake_by(Some(Instant::now() + PATIENCE)),
                    None => self.tend_pod(it),
                }
            }
        }
    }
}

pub async fn write_status(writer: Writer, it: Task, status: NodeTaskStatus) -> Outcome {
    writer.set_status(&it.object.reference(), serde_json::to_value(status)?).await.map(drop)
}

/// Ends the current step, which has no output.
pub async fn end_step(writer: Writer, it: Task, outcome: StepOutcome, message: &str) -> Outcome {
    let status = finish_step(&it.task, outcome, message, Value::Null, Timestamp::now());
    write_status(writer, it, NodeTaskStatus { claim: None, ..status }).await
}

/// A refusal would only be repeated, so it fails the step. Other errors are worth another try.
pub async fn fail_step_if_refused(writer: Writer, it: Task, what: &str, outcome: Outcome) -> Outcome {
    match outcome {
        Err(error) if matches!(error.code(), Some(400 | 403 | 413 | 422)) => {
            end_step(writer, it, StepOutcome::Failed, &format!("{what}: {error}")).await
        }
        other => other,
    }
}
