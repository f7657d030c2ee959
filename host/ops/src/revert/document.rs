//! The revert as a job: a copy of the original, changed as its kind's manifest says.

use std::cmp::Reverse;
use std::collections::HashMap;

use phasegate_api::names::{annotation, label};
use phasegate_api::revert::{Group, Values, node_id};
use phasegate_api::{NodeRolloutSpec, yaml};
use phasegate_contract::{JobKind, NodeFields, Policy, RevertField};
use phasegate_sandbox::{REDACTED, frozen_job};
use serde::Serialize;
use serde_json::{Value, json};

use super::changed::ChangedNode;
use crate::copy::{self, place};
use crate::words;

/// A field in which the revert differs from the original. `None` stands for an absent one.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    /// A JSON pointer.
    pub field: String,
    pub from: Option<Value>,
    pub to: Option<Value>,
}

/// Such as `version: v2 -> v1`.
impl std::fmt::Display for Change {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let shown = |value: &Option<Value>| match value {
            Some(Value::String(text)) => text.clone(),
            Some(other) => other.to_string(),
            None => "(none)".into(),
        };
        let field = self.field.trim_start_matches("/spec/").replace('/', ".").replace("~1", "/").replace("~0", "~");
        write!(f, "{field}: {} -> {}", shown(&self.from), shown(&self.to))
    }
}

impl Change {
    fn is_shown(&self) -> bool {
        self.field.starts_with("/spec/") && self.from != self.to
    }
}

/// The job to revert, as it ran.
pub(super) struct Original<'a> {
    job: Value,
    /// Without sensitive values, so that it may be shown.
    frozen: &'a Value,
    /// If it is a revert itself: the job as each group had it, and each node's group.
    views: Vec<Value>,
    group_of: HashMap<String, usize>,
    had_canary: bool,
    kind: &'a JobKind,
    node_fields: &'a NodeFields,
}

impl<'a> Original<'a> {
    /// `None` if an edit has replaced sensitive values that the job ran with.
    pub fn new(live: &Value, rollout: &'a NodeRolloutSpec, kind: &'a JobKind, fields: &'a NodeFields) -> Option<Self> {
        let (frozen, mut job) = (&rollout.frozen_job, live.clone());
        if frozen_job(live.clone(), kind)["spec"] != frozen["spec"] {
            job["spec"] = frozen["spec"].clone();
            if !kind.sensitive_fields.is_empty() && job["spec"].to_string().contains(REDACTED) {
                return None;
            }
        }
        let groups = Group::all_of(frozen, kind).and_then(Result::ok).unwrap_or_default();
        let views = groups.iter().map(|group| group.view(frozen, kind)).collect();
        let (group_of, had_canary) = (Group::index(&groups), rollout.policy.canary.is_some());
        Some(Self { job, frozen, views, group_of, had_canary, kind, node_fields: fields })
    }

    /// What is changed in the spec for every node.
    pub fn common_changes(&self) -> Vec<Change> {
        common_changes(self.frozen, self.kind).into_iter().filter(Change::is_shown).collect()
    }

    /// What is changed in the spec for this node in particular.
    pub fn changes_for(&self, node: &ChangedNode) -> Vec<Change> {
        let job = self.group_of.get(node_id(&node.task.spec.node_uid)).map_or(self.frozen, |&group| &self.views[group]);
        let change = |RevertField { field, .. }: &RevertField| Change {
            field: field.clone(),
            from: job.pointer(field).cloned(),
            to: node.values.get(field).cloned(),
        };
        self.kind.revert.iter().filter(|field| field.is_from_output()).map(change).filter(Change::is_shown).collect()
    }

    /// `nodes` are in the order in which they are to run.
    pub fn revert(&self, name: &str, nodes: &[ChangedNode], policy: &Policy) -> Result<Value, copy::Error> {
        let names: Vec<_> = nodes.iter().map(|node| node.name().to_owned()).collect();
        let mut job = copy::for_nodes(&self.job, name, self.node_fields, &names)?;
        for Change { field, to, .. } in common_changes(&self.job, self.kind) {
            place(&mut job, &field, to)?;
        }
        let groups = groups(nodes);
        // The stored job has the largest group's values, for the API server to check and for kubectl to show.
        job = groups.first().map_or(job.clone(), |largest| largest.view(&job, self.kind));
        let annotations =
            json!({annotation::ROLLOUT: yaml::to_string(policy), annotation::REVERT_GROUPS: json!(groups).to_string()});
        let labels = json!({label::REVERT_OF: self.job["metadata"]["uid"]});
        json_patch::merge(&mut job["metadata"], &json!({"annotations": annotations, "labels": labels}));
        if self.had_canary {
            // The selector of the operator's canary may match none of these nodes.
            job["metadata"]["annotations"][annotation::ANY_CANARY] = "true".into();
        }
        Ok(job)
    }
}

/// The largest first.
pub(super) fn groups(nodes: &[ChangedNode]) -> Vec<Group> {
    let mut alike = words::group(nodes.iter().map(|node| (&node.values, node)));
    alike.sort_by_key(|(_, members)| Reverse(members.len()));
    let group = |(values, members): (&Values, Vec<&ChangedNode>)| {
        let by_wave = words::group(members.iter().map(|node| (node.wave, node_id(&node.task.spec.node_uid))));
        Group { values: values.clone(), nodes: by_wave.into_iter().map(|(wave, ids)| (wave, ids.join(" "))).collect() }
    };
    alike.into_iter().map(group).collect()
}

fn common_changes(job: &Value, kind: &JobKind) -> Vec<Change> {
    let mut changes = Vec::new();
    for RevertField { field, value, cut_at, .. } in kind.revert.iter().filter(|field| !field.is_from_output()) {
        let fields = match field.strip_suffix("/*") {
            Some(map) => {
                let keys = job.pointer(map).and_then(Value::as_object).into_iter().flat_map(|map| map.keys());
                keys.map(|key| format!("{map}/{}", key.replace('~', "~0").replace('/', "~1"))).collect()
            }
            None => vec![field.clone()],
        };
        for field in fields {
            let from = job.pointer(&field).cloned();
            let to = match &from {
                _ if cut_at.is_empty() => value.clone(),
                Some(Value::String(text)) => text.split(cut_at.as_str()).next().map(Value::from),
                other => other.clone(),
            };
            changes.push(Change { field, from, to });
        }
    }
    changes
}

#[cfg(test)]
mod tests {
    use phasegate_api::{JobRef, NodeTask, NodeTaskSpec};
    use phasegate_contract::{Kind, NodeSelection, Plan, Stage, Timestamp};
    use phasegate_rollout::{Fleet, NodeFacts, new_rollout};

    use super::*;

    fn kind() -> JobKind {
        JobKind::new(Kind::new("example.com/v1", "Flash"))
            .node_fields("/spec/nodes", "/spec/selector")
            .sensitive("/spec/token")
            .revert(RevertField::from_output("/spec/version", "Flash", "/previous"))
            .revert(RevertField::fixed("/spec/keys/*", "old"))
    }

    fn nodes(count: usize) -> Vec<ChangedNode> {
        let node = |index: usize| {
            let node_name = format!("ip-10-20-30-{index:04}.eu-central-1.compute.internal");
            let node_uid = format!("00000000-0000-0000-0000-{index:012}");
            let task = NodeTask::new("task", NodeTaskSpec { node_name, node_uid, ..Default::default() });
            ChangedNode { task: task.into(), values: [("/spec/version".into(), json!(index.min(1)))].into(), wave: 1 }
        };
        (0..count).map(node).collect()
    }

    /// The revert of a job that ran with one spec, and has the other now.
    fn revert(ran: Value, now: Value, nodes: &[ChangedNode]) -> Option<Value> {
        let (kind, job) = (kind(), |spec| json!({"metadata": {"name": "a", "uid": "1"}, "spec": spec}));
        let rollout = NodeRolloutSpec { frozen_job: frozen_job(job(ran), &kind), ..Default::default() };
        let original = Original::new(&job(now), &rollout, &kind, kind.node_fields.as_ref().unwrap())?;
        Some(original.revert("b", nodes, &Policy::default()).unwrap())
    }

    #[test]
    fn the_revert_follows_the_spec_that_ran_and_keeps_its_sensitive_values() {
        let ran = json!({"version": 9, "keys": {"a/b": "new"}, "selector": {}});
        let spec = &revert(ran, json!({"keys": {"edited": "later"}}), &nodes(3)).unwrap()["spec"];
        assert_eq!((&spec["version"], &spec["keys"], spec.get("selector")), (&json!(1), &json!({"a/b": "old"}), None));

        let ran = json!({"version": 9, "token": "hunter2"});
        assert_eq!(revert(ran.clone(), ran.clone(), &nodes(1)).unwrap()["spec"]["token"], "hunter2");
        assert_eq!(revert(ran, json!({"version": 10, "token": "hunter2"}), &nodes(1)), None);
    }

    #[test]
    fn a_revert_of_five_thousand_nodes_fits_its_annotations_and_its_rollout() {
        let nodes = nodes(5000);
        let job = revert(json!({"version": 9}), json!({"version": 9}), &nodes).unwrap();
        assert!(job["metadata"]["annotations"].to_string().len() < 70_000);
        let facts = |node: &ChangedNode| {
            let node = json!({"metadata": {"name": node.name(), "uid": node.task.spec.node_uid}});
            NodeFacts::parse(&node.to_string(), Timestamp::UNIX_EPOCH).unwrap()
        };
        let names = NodeSelection::Names(serde_json::from_value(job["spec"]["nodes"].clone()).unwrap());
        let (plan, fleet) =
            (Plan::new(names, vec![Stage::disruptive("all")]), Fleet::from_iter(nodes.iter().map(facts)));
        let rollout = new_rollout(JobRef::default(), job, &plan, &Policy::default(), &fleet).unwrap();
        assert_eq!(rollout.spec.targets.len(), 5000);
    }
}
