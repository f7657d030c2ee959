//! A forecast as text.

use phasegate_contract::{Policy, is_default};
use serde_json::{Value, json};

use crate::job::render::wave_keys;
use crate::text::section;
use crate::text::{self, count, line};
use phasegate_ops::plan::{Audit, Forecast, Objection, Outcome, PlannedNode};
use phasegate_ops::status::WaveView;

pub fn forecast(forecast: &Forecast) -> Vec<String> {
    forecast_with_notes(forecast, |_| Vec::new())
}

/// `more` gives further notes on a node that would run.
pub fn forecast_with_notes(forecast: &Forecast, more: impl Fn(&str) -> Vec<String>) -> Vec<String> {
    let (taken, left): (Vec<_>, Vec<_>) = forecast.nodes.iter().partition(|node| node.outcome.takes_part());
    let (job, all) = (&forecast.job, count(forecast.nodes.len(), "node"));
    let mut lines = vec![line(&match (forecast.has_rollout, forecast.waits.is_empty()) {
        (true, _) if forecast.nodes.is_empty() && forecast.would_fail.is_none() => {
            format!("{job} has no node to work on now, so nothing would be made.")
        }
        (true, _) => format!("{job} would run on {} of {all}.", taken.len()),
        (false, true) => format!("{job} has no nodes to plan, and no guard would hold it."),
        (false, false) => format!("{job} has no nodes to plan, and would not start yet."),
    })];
    let guards = (!forecast.guards.is_empty()).then(|| format!("; guards: {}", forecast.guards.join(", ")));
    lines.push(line(&format!("Plugin: {}{}", forecast.plugin, guards.unwrap_or_default())));
    section(&mut lines, "Policy", policy(&forecast.policy));
    if !is_default(&forecast.operator_limits) {
        section(&mut lines, "The operator's limits", policy(&forecast.operator_limits));
    }
    if let Some(bound) = forecast.operator_limits.bounds.as_ref().and_then(|bounds| bounds.concurrency) {
        let most = count(bound.of(forecast.nodes.len()), "node");
        lines.extend(text::indent(vec![format!(
            "So it works on at most {most} at a time, whatever its own concurrency."
        )]));
    }
    section(&mut lines, "Steps", steps(&taken));
    let wave = |wave: &WaveView| {
        let nodes = wave.empty.map_or_else(|| count(wave.nodes.len(), "node"), String::from);
        [wave.number.to_string(), nodes, wave_keys(wave)]
    };
    section(&mut lines, "Waves", text::table(forecast.waves.iter().map(wave)));
    let in_order = taken.iter().enumerate().map(|(index, node)| {
        let waits = (node.outcome == Outcome::Wait).then(|| format!("waits: {}", reason(node)));
        let in_wave = node.wave.filter(|_| !forecast.policy.waves.is_empty()).map(|wave| format!("wave {wave}"));
        let notes: Vec<String> =
            node.canary.then(|| "canary".into()).or(in_wave).into_iter().chain(more(&node.name)).chain(waits).collect();
        [(index + 1).to_string(), node.name.clone(), notes.join("; ")]
    });
    section(&mut lines, "Order", text::table(in_order));
    let verb = |node: &PlannedNode| if node.outcome == Outcome::Skip { "skipped" } else { "rejected" };
    let left = left.into_iter().map(|node| [node.name.clone(), verb(node).into(), reason(node)]);
    section(&mut lines, "Left out", text::table(left));
    let later = (!forecast.later.is_empty()).then(|| line(&text::names(&forecast.later)));
    section(&mut lines, "Kept until they are Ready", later.into_iter().collect());
    section(&mut lines, "It would begin as", forecast.start.iter().map(|stated| line(stated)).collect());
    section(&mut lines, "It would wait", text::waits(&forecast.waits));
    for audit in &forecast.audits {
        section(&mut lines, &line(&format!("Guard {} only audits. If it enforced", audit.guard)), objections(audit));
    }
    section(&mut lines, "It would fail", forecast.would_fail.iter().map(|why| line(why)).collect());
    lines
}

fn objections(Audit { hold, nodes, .. }: &Audit) -> Vec<String> {
    let hold = hold.iter().map(|reason| ["the job".into(), "would wait".into(), reason.clone()]);
    let nodes = nodes.iter().map(|Objection { name, outcome, reason }| {
        let verb = match outcome {
            Outcome::Run | Outcome::Wait => "would wait",
            Outcome::Skip => "would be skipped",
            Outcome::Reject => "would be rejected",
        };
        [name.clone(), verb.into(), reason.clone()]
    });
    let table = text::table(hold.chain(nodes));
    if table.is_empty() { vec!["nothing would change".into()] } else { table }
}

fn reason(node: &PlannedNode) -> String {
    if node.plugin.is_empty() { node.reason.clone() } else { format!("{} (plugin {})", node.reason, node.plugin) }
}

fn policy(policy: &Policy) -> Vec<String> {
    let Value::Object(keys) = json!(policy) else { return Vec::new() };
    // The waves have a section of their own.
    text::table(keys.into_iter().filter(|(key, _)| key != "waves").map(|(key, value)| [key, flow(&value)]))
}

/// As YAML's flow style, without quotes.
fn flow(value: &Value) -> String {
    let joined = |items: Vec<String>| items.join(", ");
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => format!("[{}]", joined(items.iter().map(flow).collect())),
        Value::Object(keys) => {
            format!("{{{}}}", joined(keys.iter().map(|(key, it)| format!("{key}: {}", flow(it))).collect()))
        }
        other => other.to_string(),
    }
}

/// Once, unless nodes differ.
fn steps(nodes: &[&PlannedNode]) -> Vec<String> {
    let groups = text::group(nodes.iter().map(|node| (&node.stages, &node.name)));
    let mut lines = Vec::new();
    for (stages, names) in &groups {
        let table = text::table(stages.iter().map(|stage| [stage.name.clone(), stage.steps.join(", ")]));
        if groups.len() == 1 {
            return table;
        }
        lines.push(format!("on {}:", text::names(names)));
        lines.extend(text::indent(table));
    }
    lines
}
