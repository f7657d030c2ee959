//! `phasegate job status --node`: one node's steps, their output, and who holds the node.

use anyhow::{Context, Result};
use kube::api::ListParams;
use kube::{Api, ResourceExt};
use phasegate_api::{JobRef, JobWait, NodeTask, TaskPhase};
use phasegate_contract::{NodeProgress, Step, Timestamp};
use phasegate_rollout::Board;
use serde::Serialize;

use super::kinds::{failed, list};
use super::subject::{Subject, position};
use super::text::{self, line};
use super::{control, render};
use crate::global::printable;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeView {
    job: JobRef,
    node: NodeProgress,
    waits: Vec<JobWait>,
    /// Tasks of any job that are working on the node, or may yet.
    held_by: Vec<Holder>,
    tasks: Vec<NodeTask>,
}

#[derive(Serialize)]
struct Holder {
    job: JobRef,
    task: String,
    phase: TaskPhase,
    disruptive: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    runner: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    deadline: Option<Timestamp>,
}

impl NodeView {
    pub async fn of(subject: &Subject, board: Option<&Board>, name: &str) -> Result<Self> {
        let board = board.with_context(|| control::why_no_rollout(subject))?;
        let position = position(board, name)?;
        let escaped = name.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\=");
        let on_node = ListParams::default().fields(&format!("spec.nodeName={escaped}"));
        let all = list(&Api::<NodeTask>::all(subject.client.clone()), on_node).await;
        let all = all.map_err(|error| failed("list the node's tasks", &error))?;
        let holder = |task: &NodeTask| Holder {
            job: task.spec.job.clone(),
            task: task.name_any(),
            phase: task.phase(),
            disruptive: task.spec.disruptive,
            runner: task.claim().map(Into::into),
            deadline: task.spec.deadline,
        };
        let node = board.node(position);
        let is_own = |wait: &&JobWait| wait.subject == name || (wait.subject.is_empty() && board.is_queued(position));
        let waits = board.rollout().status.iter().flat_map(|status| &status.waits).filter(is_own).cloned().collect();
        let mut tasks: Vec<NodeTask> = board.tasks_of(position).map(|task| NodeTask::clone(task)).collect();
        tasks.iter_mut().for_each(|task| task.metadata.managed_fields = None);
        let held_by = all.iter().filter(|task| task.holds_node()).map(holder).collect();
        Ok(Self { job: subject.reference.clone(), node, waits, held_by, tasks })
    }

    pub fn lines(&self) -> Vec<String> {
        let mut lines = vec![line(&format!("Node {} in {}: {:?}", self.node.name, self.job, self.node.state))];
        lines.extend((!self.node.reason.is_empty()).then(|| line(&self.node.reason)));
        for task in &self.tasks {
            let title = format!("Stage {}: {} (NodeTask {})", task.spec.stage, task.phase(), task.name_any());
            render::section(&mut lines, &line(&title), steps(task));
        }
        render::section(&mut lines, "Waiting", text::waits(&self.waits));
        let nobody = self.held_by.is_empty().then(|| "no job".to_owned());
        render::section(
            &mut lines,
            "Held by",
            self.held_by.iter().map(|holder| holder.describe(&self.node.name)).chain(nobody).collect(),
        );
        lines
    }
}

impl Holder {
    fn describe(&self, node: &str) -> String {
        let how = match (&self.runner, self.phase.is_final()) {
            (Some(runner), true) => format!(
                "{}, but {runner} has not reported; `phasegate job skip noderollout/{} --node {node}` releases the node",
                self.phase,
                phasegate_api::NodeRollout::name_for(&self.job),
            ),
            (Some(runner), false) => format!("claimed by {runner}"),
            (None, _) => "not claimed".into(),
        };
        let deadline = self.deadline.filter(|_| !self.phase.is_final()).map(|time| format!(", until {time:.0}"));
        line(&format!("{} (NodeTask {}): {how}{}", self.job, self.task, deadline.unwrap_or_default()))
    }
}

/// Each step with its outcome, and under it what it printed and returned.
fn steps(task: &NodeTask) -> Vec<String> {
    let result = |step: &Step| task.results().iter().find(|result| result.name == step.name);
    let current = task.status.as_ref().filter(|status| !status.step.is_empty());
    let row = |step: &Step| {
        let (state, time) = match (result(step), current.filter(|status| status.step == step.name)) {
            (Some(result), _) => (format!("{:?}", result.outcome), format!("{:.0}", result.finished_at)),
            (None, Some(status)) if status.awaiting_approval => ("Awaiting approval".into(), String::new()),
            (None, Some(_)) => ("Running".into(), String::new()),
            (None, None) => ("-".into(), String::new()),
        };
        [step.name.clone(), state, time]
    };
    let mut lines = Vec::new();
    for (step, row) in task.spec.steps.iter().zip(text::table(task.spec.steps.iter().map(row))) {
        lines.push(row);
        if let Some(result) = result(step) {
            lines.extend(result.message.lines().map(|text| format!("  | {}", printable(text))));
            lines.extend((!result.output.is_null()).then(|| format!("  = {}", line(&result.output.to_string()))));
        }
    }
    lines
}
