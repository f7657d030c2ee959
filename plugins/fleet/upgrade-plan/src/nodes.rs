//! Which nodes a Plan has yet to work on, and which of those it can work on now.

use phasegate_sdk::{Context, LabelSelector, Node, NodeStatus, Object, Operator, Query, Requirement, Result, Verdict};
use serde::Deserialize;

use crate::goal::Goal;
use crate::settings::Settings;
use crate::spec::{Spec, Toleration};
use crate::{PlanObject, names};

/// How the reason starts for which this plugin skips a node, so that it can tell its own skips from a guard's.
pub const NOT_NOW: &str = "not in this run: ";
/// The Plan's pods tolerate the cordon, and the policy's `unavailable` deals with the other two.
const HOSTS_TAINTS: [&str; 3] =
    ["node.kubernetes.io/unschedulable", "node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];

pub type TaintedNode = Object<Taints, NodeStatus>;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Taints {
    taints: Vec<Taint>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Taint {
    key: String,
    value: String,
    effect: String,
}

/// Selects the nodes that lack the hash, so that the heartbeats of the others cause no call. `None` selects no node.
pub fn due_selector(plan: &PlanObject, spec: &Spec, goal: &Goal) -> Option<LabelSelector> {
    let (mut selector, values) = (spec.node_selector.clone()?, vec![names::DISABLED.into(), goal.hash.clone()]);
    selector.match_expressions.extend([
        Requirement { key: names::HOSTNAME.into(), operator: Operator::Exists, values: Vec::new() },
        Requirement { key: names::hash_label(plan.name()), operator: Operator::NotIn, values },
    ]);
    Some(selector)
}

pub fn list(cx: &Context<Settings>, selector: Option<&LabelSelector>) -> Result<Vec<TaintedNode>> {
    selector.map_or(Ok(Vec::new()), |selector| cx.list(&Query::all(Node::kind()).labels(selector.to_string())))
}

pub fn hostname<Spec, Status>(node: &Object<Spec, Status>) -> &str {
    node.label(names::HOSTNAME).unwrap_or(node.name())
}

/// Why a node that is due is kept for a later run.
pub fn why_later(node: &TaintedNode, spec: &Spec) -> Option<String> {
    let is_ready = node.status.conditions.iter().any(|it| it.condition_type == "Ready" && it.status == "True");
    if is_ready { untolerated(node, spec) } else { Some("it is not Ready".into()) }
}

pub fn verdict(node: &TaintedNode, plan: &PlanObject, spec: &Spec, goal: &Goal) -> Verdict {
    let is_due = due_selector(plan, spec, goal).is_some_and(|selector| selector.matches(&node.metadata.labels));
    let why = match node.label(&names::hash_label(plan.name())) {
        _ if is_due => untolerated(node, spec),
        Some(names::DISABLED) => Some("the Plan is disabled on it".into()),
        Some(hash) if hash == goal.hash => Some("it has the Plan's hash".into()),
        _ => Some("it no longer matches spec.nodeSelector".into()),
    };
    why.map_or(Verdict::Accept, |why| Verdict::Skip(format!("{NOT_NOW}{why}")))
}

/// A pod with a node's name passes no scheduler, which would have kept it off such a node.
fn untolerated(node: &TaintedNode, spec: &Spec) -> Option<String> {
    let tolerates = |Toleration { key, operator, value, effect, .. }: &Toleration, taint: &Taint| {
        (key.is_empty() || *key == taint.key)
            && (operator == "Exists" || *value == taint.value)
            && (effect.is_empty() || *effect == taint.effect)
    };
    let mut taints =
        node.spec.taints.iter().filter(|it| it.effect != "PreferNoSchedule" && !HOSTS_TAINTS.contains(&&*it.key));
    let Taint { key, effect, .. } = taints.find(|taint| !spec.tolerations.iter().any(|it| tolerates(it, taint)))?;
    Some(format!("spec.tolerations lacks its taint {key}:{effect}"))
}
