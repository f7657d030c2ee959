//! `phasegate job status --node`: one node's steps, their output, and who holds the node.

use kube::ResourceExt;
use phasegate_api::NodeTask;
use phasegate_ops::logs::{StepState, steps_of};
use phasegate_ops::status::{Holder, NodeView};

use super::logs;
use crate::text::{self, line};

pub fn lines(view: &NodeView) -> Vec<String> {
    let mut lines = vec![line(&format!("Node {} in {}: {:?}", view.node.name, view.job, view.node.state))];
    lines.extend((!view.node.reason.is_empty()).then(|| line(&view.node.reason)));
    for task in &view.tasks {
        let title = format!("Stage {}: {} (NodeTask {})", task.spec.stage, task.phase(), task.name_any());
        text::section(&mut lines, &line(&title), steps(task));
    }
    text::section(&mut lines, "Waiting", text::waits(&view.waits));
    let nobody = view.held_by.is_empty().then(|| "no job".to_owned());
    text::section(
        &mut lines,
        "Held by",
        view.held_by.iter().map(|holder| describe(holder, &view.node.name)).chain(nobody).collect(),
    );
    lines
}

fn describe(holder: &Holder, node: &str) -> String {
    let how = match (&holder.runner, holder.phase.is_final()) {
        (Some(runner), true) => format!(
            "{}, but {runner} has not reported; `phasegate job set noderollout/{} --release {node}` releases the node",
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
    let steps = steps_of(task);
    let row = |step: &StepState| {
        let time = step.finished_at.map(|time| format!("{time:.0}")).unwrap_or_default();
        [step.name.clone(), text::or_dash(Some(step.state.clone())), time]
    };
    let rows = text::table(steps.iter().map(row));
    steps
        .iter()
        .zip(rows)
        .flat_map(|(step, row)| [row].into_iter().chain(step.log.iter().flat_map(logs::said)))
        .collect()
}
