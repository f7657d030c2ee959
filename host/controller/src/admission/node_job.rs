//! Checks a node job: its plan, its policy, and what its plugins say of its nodes.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Node;
use phasegate_api::{NodeRollout, Target};
use phasegate_cluster::{Object, Store, kind_of};
use phasegate_contract::{NodeSelection, Plan};
use phasegate_rollout::forecast::{self, PlannedNode, Screening};
use phasegate_rollout::{Fleet, NodeFacts, PlanError, Query, WaveView, new_rollout};
use phasegate_sandbox::{CallError, Caller, frozen_job};
use serde_json::json;
use tokio::time::timeout_at;

use super::examination::Examination;
use super::outcome::{Outcome, failure_warning};
use crate::rollouts::{ask_plugins, plugins};

/// For each plugin and verdict. A reason may name its node, and so differ for each of thousands.
const MAX_REASONS_SHOWN: usize = 3;
const MAX_NODES_SHOWN: usize = 3;

pub async fn check(examination: &Examination, is_edit: bool) -> Outcome {
    // A refusal here could keep a user from undoing an edit that came too late.
    if is_edit && !examination.owner.kind.standing && has_begun(examination).await {
        return Outcome::Admitted(vec!["the job's work has begun, so an edit does not change it".into()]);
    }
    screen(examination).await.map_or_else(|outcome| outcome, |screening| judge(examination, &screening))
}

async fn has_begun(Examination { host, owner, job, .. }: &Examination) -> bool {
    if owner.kind.is_final(&job.string_at(&owner.kind.phase_field)) {
        return true;
    }
    let name = NodeRollout::name_for(&job.reference().into());
    let stored = host.reader.get(&kind_of::<NodeRollout>(), None, &name).await.ok().flatten();
    let status = stored.and_then(|rollout| rollout.view::<NodeRollout>().ok()?.status.clone()).unwrap_or_default();
    let totals = status.totals;
    status.conclusion.is_some() || totals.running + totals.succeeded + totals.failed + totals.unknown > 0
}

/// The error is the outcome for a job that gets no further than its plan.
async fn screen(examination: &Examination) -> Result<Screening, Outcome> {
    let Examination { host, stack, owner, job, .. } = examination;
    let plan = plan(examination).await?;
    let store = host.cache.store_of::<Node>();
    let unlisted = |_| Outcome::Unchecked("the host has not listed the nodes yet".into());
    timeout_at(examination.read_deadline, store.synced()).await.map_err(unlisted)?;
    let (nodes, now) = (chosen_nodes(&store, &plan.nodes), Timestamp::now());
    let fleet: Fleet = nodes.values().filter_map(|json| NodeFacts::parse(json, now).ok()).collect();

    let (frozen, operator) = (frozen_job(job.value(), &owner.kind), &owner.plugin.config().rollout);
    let rollout =
        new_rollout(examination.reference(), frozen, &plan, operator, &fleet).map_err(|error| match error {
            PlanError::NoCanary(_) => would_fail(&error.to_string()),
            _ => Outcome::Refused(error.to_string()),
        })?;
    let node = |target: &Target| nodes.get(&target.name).cloned();
    let ask = |query: Query| {
        examination
            .ask(async move |calls| ask_plugins(stack, calls, query.clone(), || Some(job.json().into()), node).await)
    };
    let plugins = plugins(stack, owner);
    forecast::screen(&rollout, &nodes, &plugins, now, ask).await.map_err(|error| Outcome::Unchecked(error.to_string()))
}

async fn plan(examination: &Examination) -> Result<Plan, Outcome> {
    let (plugin, mut job) = (&examination.owner.plugin, examination.job.value());
    json_patch::merge(&mut job, &json!({"status": null}));
    let job: Arc<str> = job.to_string().into();
    let call = examination.ask(async |calls| plugin.plan_rollout(calls.env(), job.clone()).await).await;
    let title = examination.title(plugin.name());
    match call.result {
        Ok(Some(plan)) => Ok(plan),
        Ok(None) => Err(Outcome::Unchecked(format!("{title} has no plan for it yet"))),
        Err(CallError::Plugin(why)) if call.record.depends_on_other_objects() => Err(would_fail(&why)),
        Err(CallError::Plugin(why)) => Err(Outcome::Refused(format!("{title} finds the job invalid: {why}"))),
        Err(error) => Err(Outcome::Unchecked(format!("{title} cannot plan it: {error}"))),
    }
}

/// The JSON of the nodes that a plan chooses, by name. The others stay compressed.
fn chosen_nodes(store: &Store, selection: &NodeSelection) -> HashMap<String, Arc<str>> {
    let chosen: Vec<Arc<Object>> = match selection {
        NodeSelection::Names(names) => names.iter().filter_map(|name| store.peek(None, name)).collect(),
        NodeSelection::Selector(selector) => {
            store.all().into_iter().filter(|node| selector.matches(&node.labels)).collect()
        }
    };
    chosen.iter().map(|node| (node.name.clone(), node.json())).collect()
}

fn would_fail(why: &str) -> Outcome {
    Outcome::Admitted(vec![failure_warning(why)])
}

/// Only plugins' rejections refuse a job. A node that is missing or not ready may be on its way.
fn judge(examination: &Examination, Screening { forecast, fails_by_verdicts }: &Screening) -> Outcome {
    let title = |plugin: &str| examination.title(plugin);
    let with = |outcome| forecast.nodes.iter().filter(move |node| node.outcome == outcome);
    if let Some(why) = fails_by_verdicts {
        let rejected = with(forecast::Outcome::Reject).filter(|node| !node.plugin.is_empty());
        return Outcome::Refused([describe(rejected, "rejects", title), vec![why.clone()]].concat().join("; "));
    }
    let mut warnings = Vec::from_iter(forecast.would_fail.as_deref().map(failure_warning));
    warnings.extend(forecast.waves.iter().filter(|wave| !wave.canary).filter_map(WaveView::warning));
    warnings.extend(describe(with(forecast::Outcome::Reject), "rejects", title));
    warnings.extend(forecast.waits.iter().map(|wait| examination.wait_warning(&wait.plugin, &wait.reason)));
    warnings.extend(describe(with(forecast::Outcome::Wait), "defers", title));
    warnings.extend(describe(with(forecast::Outcome::Skip), "skips", title));
    warnings.extend(examination.audits());
    Outcome::Admitted(warnings)
}

/// One sentence for each plugin and reason, with the first nodes that it was given for.
fn describe<'a>(
    nodes: impl Iterator<Item = &'a PlannedNode>,
    verb: &str,
    title: impl Fn(&str) -> String,
) -> Vec<String> {
    let mut by_plugin = BTreeMap::<&str, BTreeMap<&str, Vec<&str>>>::new();
    for node in nodes {
        by_plugin.entry(&node.plugin).or_default().entry(&node.reason).or_default().push(&node.name);
    }
    let mut sentences = Vec::new();
    for (plugin, reasons) in by_plugin {
        for (reason, names) in reasons.iter().take(MAX_REASONS_SHOWN) {
            let (shown, rest) = names.split_at(names.len().min(MAX_NODES_SHOWN));
            let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            sentences.push(format!("{} {verb} {}{more}: {reason}", title(plugin), shown.join(", ")));
        }
        let others: usize = reasons.values().skip(MAX_REASONS_SHOWN).map(Vec::len).sum();
        sentences.extend((others > 0).then(|| format!("{} {verb} {others} more for other reasons", title(plugin))));
    }
    sentences
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_guard_is_named_however_many_nodes_and_reasons_another_has() {
        let node = |plugin: &str, index: usize, reason: String| PlannedNode {
            name: format!("n{index}"),
            outcome: forecast::Outcome::Reject,
            canary: false,
            wave: None,
            reason,
            plugin: plugin.into(),
            stages: Vec::new(),
        };
        let each_its_own = (0..5).map(|index| node("a", index, format!("n{index} is old")));
        let nodes: Vec<_> = each_its_own.chain((5..10).map(|index| node("b", index, "not ours".into()))).collect();
        assert_eq!(
            describe(nodes.iter(), "rejects", str::to_uppercase),
            [
                "A rejects n0: n0 is old",
                "A rejects n1: n1 is old",
                "A rejects n2: n2 is old",
                "A rejects 2 more for other reasons",
                "B rejects n5, n6, n7 and 2 more: not ours",
            ]
        );
    }
}
