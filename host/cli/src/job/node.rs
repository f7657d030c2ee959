//! `phasegate job status --node`: one node's steps, their output, and who holds the node.

use kube::ResourceExt;
use phasegate_api::NodeTask;
use phasegate_contract::Step;
use phasegate_ops::logs::StepLog;
use phasegate_ops::status::{Holder, NodeView};

use super::text::{self, line};
use super::{logs, render};

pub fn lines(view: &NodeView) -> Vec<String> {
    let mut lines = vec![line(&format!("Node {} in {}: {:?}", view.node.name, view.job, view.node.state))];
    lines.extend((!view.node.reason.is_empty()).then(|| line(&view.node.reason)));
    for task in &view.tasks {
        let title = format!("Stage {}: {} (NodeTask {})", task.spec.stage, task.phase(), task.name_any());
        render::section(&mut lines, &line(&title), steps(task));
    }
    render::section(&mut lines, "Waiting", text::waits(&view.waits));
    let nobody = view.held_by.is_empty().then(|| "no job".to_owned());
    render::section(
        &mut lines,
        "Held by",
        view.held_by.iter().map(|holder| describe(holder, &view.node.name)).chain(nobody).collect(),
    );
    lines
}

fn describe(holder: &Holder, node: &str) -> String {
    let how = match (&holder.runner, holder.phase.is_final()) {
        (Some(runner), true) => format!(
            "{}, but {runner} has not reported; `phasegate job skip noderollout/{} --node {node}` releases the node",
            holder.phase,
            phasegate_api::NodeRollout::name_for(&holder.job),
        ),
        (Some(runner), false) => format!("claimed by {runner}"),
        (None, true) => format!("{}, and the node has yet to show that it is well", holder.phase),
        (None, false) => "not claimed".into(),
    };
    let deadline = holder.deadline.filter(|_| !holder.phase.is_final()).map(|time| format!(", until {time:.0}"));
    line(&format!("{} (NodeTask {}): {how}{}", holder.job, holder.task, deadline.unwrap_or_default()))
}

/// Each step with its outcome, and under it what it printed and returned.
fn steps(task: &NodeTask) -> Vec<String> {
    let result = |step: &Step| task.results().iter().find(|result| result.name == step.name);
    let current = task.status.as_ref().filter(|status| !status.step.is_empty());
    let row = |step: &Step| {
        let (state, time) = match (result(step), current.filter(|status| status.step == step.name)) {
            (Some(result), _) => (logs::ending(&StepLog::of(result)), format!("{:.0}", result.finished_at)),
            (None, Some(_)) if task.spec.hold.is_some() => ("Held".into(), String::new()),
            (None, Some(_)) if task.awaits_approval() => ("Awaiting approval".into(), String::new()),
            (None, Some(_)) => ("Running".into(), String::new()),
            (None, None) => ("-".into(), String::new()),
        };
        [step.name.clone(), state, time]
    };
    let mut lines = Vec::new();
    for (step, row) in task.spec.steps.iter().zip(text::table(task.spec.steps.iter().map(row))) {
        lines.push(row);
        lines.extend(result(step).into_iter().flat_map(|result| logs::said(&StepLog::of(result))));
    }
    lines
}
