//! How one job takes each of its nodes back to something else.
//!
//! A revert is an ordinary job with one more annotation. That sorts its nodes into groups, and gives each group its own
//! values for the few fields that the kind's manifest takes from a step's output. Plugins are shown the job with one
//! group's values in place, so they judge and run an ordinary job.

use std::collections::{BTreeMap, HashMap};

use phasegate_contract::{JobKind, RevertField};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::names::annotation::REVERT_GROUPS;

/// Every guard's gate is asked about each group.
pub const MAX_GROUPS: usize = 100;
pub const MAX_VALUE_BYTES: usize = 512;
const MAX_FIELDS: usize = 16;
/// Setting a field recurses once for each key of its pointer, and a plugin's manifest chooses the pointer.
const MAX_POINTER_KEYS: usize = 64;
const ANNOTATIONS: &str = "/metadata/annotations/";
/// The last part of a UID. Whole ones would not fit into an annotation for the largest job.
const NODE_ID_BYTES: usize = 12;

/// By JSON pointer into the job.
pub type Values = BTreeMap<String, Value>;

/// Nodes that go back to the same.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Group {
    pub values: Values,
    /// By the wave in which they were changed: the [`node_id`] of each, with spaces between. A Node that has taken
    /// another's name is thus in no group.
    pub nodes: BTreeMap<u32, String>,
}

pub fn node_id(uid: &str) -> &str {
    &uid[uid.floor_char_boundary(uid.len().saturating_sub(NODE_ID_BYTES))..]
}

impl Group {
    /// A job's groups, or why they cannot be used. `None` for a job that is no revert.
    pub fn all_of(job: &Value, kind: &JobKind) -> Option<Result<Vec<Self>, String>> {
        let text = job["metadata"]["annotations"][REVERT_GROUPS].as_str()?;
        Some(parse(text, kind).map_err(|why| format!("annotation {REVERT_GROUPS}: {why}")))
    }

    /// The position of each node's group, by its [`node_id`]. Of two groups that list a node, the first counts.
    pub fn index(groups: &[Self]) -> HashMap<String, usize> {
        let members = groups.iter().enumerate().rev();
        members.flat_map(|(place, group)| group.members().map(move |(id, _)| (id.into(), place))).collect()
    }

    /// The wave in which each node of a revert was changed, by its [`node_id`]. Empty for any other job.
    pub fn original_waves(job: &Value) -> HashMap<String, u32> {
        let text = job["metadata"]["annotations"][REVERT_GROUPS].as_str().unwrap_or_default();
        let groups: Vec<Self> = serde_json::from_str(text).unwrap_or_default();
        groups.iter().flat_map(Self::members).map(|(id, wave)| (id.into(), wave)).collect()
    }

    fn members(&self) -> impl Iterator<Item = (&str, u32)> {
        self.nodes.iter().flat_map(|(&wave, ids)| ids.split_whitespace().map(move |id| (id, wave)))
    }

    /// The job as it applies to this group's nodes.
    pub fn view(&self, job: &Value, kind: &JobKind) -> Value {
        let mut job = job.clone();
        set(&mut job, &format!("{ANNOTATIONS}{}", REVERT_GROUPS.replace('/', "~1")), None);
        for RevertField { field, .. } in kind.revert.iter().filter(|field| field.is_from_output()) {
            set(&mut job, field, self.values.get(field).cloned());
        }
        job
    }
}

/// Anyone who may create a job can write the annotation, so it reaches no field but those that the manifest names.
fn parse(text: &str, kind: &JobKind) -> Result<Vec<Group>, String> {
    if kind.revert.is_empty() {
        return Err(format!("the plugin that serves {} cannot revert", kind.kind));
    }
    let groups: Vec<Group> = serde_json::from_str(text).map_err(|error| error.to_string())?;
    if !(1..=MAX_GROUPS).contains(&groups.len()) {
        return Err(format!("it has {} groups, and needs 1 to {MAX_GROUPS}", groups.len()));
    }
    for (pointer, value) in groups.iter().flat_map(|group| &group.values) {
        if !kind.revert.iter().any(|field| field.is_from_output() && field.field == *pointer) {
            return Err(format!("{pointer:?} is no field in which the nodes of a {} may differ", kind.kind));
        } else if !is_usable(pointer, value) {
            return Err(format!("{pointer} needs a plain value of at most {MAX_VALUE_BYTES} bytes"));
        }
    }
    Ok(groups)
}

/// Whether a group may have this value for a field. An annotation holds only text.
pub fn is_usable(field: &str, value: &Value) -> bool {
    match value {
        Value::String(text) => (1..=MAX_VALUE_BYTES).contains(&text.len()),
        Value::Bool(_) | Value::Number(_) => !field.starts_with(ANNOTATIONS),
        _ => false,
    }
}

/// Sets or removes a key, and makes the maps on the way to one that it sets. It returns false, and changes nothing, if
/// something else is on the way or the pointer is too deep.
pub fn set(job: &mut Value, pointer: &str, value: Option<Value>) -> bool {
    let Some((parent, key)) = pointer.rsplit_once('/').filter(|_| !is_too_deep(pointer)) else { return false };
    if value.is_some() && job.pointer(parent).is_none_or(Value::is_null) && !set(job, parent, Some(json!({}))) {
        return false;
    }
    let Some(map) = job.pointer_mut(parent).and_then(Value::as_object_mut) else { return value.is_none() };
    let key = key.replace("~1", "/").replace("~0", "~");
    match value {
        Some(value) => map.insert(key, value),
        None => map.remove(&key),
    };
    true
}

fn is_too_deep(pointer: &str) -> bool {
    pointer.matches('/').count() > MAX_POINTER_KEYS
}

/// Checks a manifest's `revert`.
pub fn check_fields(kind: &JobKind) -> Result<(), String> {
    if kind.revert.len() > MAX_FIELDS {
        return Err(format!("revert has {} entries; the limit is {MAX_FIELDS}", kind.revert.len()));
    } else if !kind.revert.is_empty() && kind.node_fields.is_none() {
        return Err("revert needs nodeFields, so that the revert can name its nodes".into());
    }
    for entry in &kind.revert {
        let RevertField { field, value, cut_at, step, output, if_missing } = entry;
        let is_annotation = field.strip_prefix(ANNOTATIONS).is_some_and(|key| !key.contains('/'));
        let is_within =
            |outer: &str, inner: &str| !outer.is_empty() && format!("{inner}/").starts_with(&format!("{outer}/"));
        let overlaps = |other: &String| is_within(other, field) || is_within(field, other);
        let sources = [value.is_some(), !cut_at.is_empty(), !step.is_empty()];
        let problem = if !field.starts_with("/spec/") && !is_annotation {
            "is neither under /spec nor an annotation, in whose name ~1 stands for /"
        } else if is_too_deep(field) {
            "is nested too deeply"
        } else if kind.node_fields.iter().flat_map(|it| [&it.names, &it.selector]).any(overlaps) {
            "chooses the job's nodes"
        } else if sources.into_iter().filter(|is_given| *is_given).count() > 1 {
            "has more than one of value, cutAt and step"
        } else if field.ends_with("/*") && value.is_none() {
            "ends in *, which needs a value"
        } else if entry.is_from_output() != output.starts_with('/') || (step.is_empty() && !if_missing.is_empty()) {
            "needs step and output together, and output is a JSON pointer such as /previous"
        } else if entry.is_from_output() && kind.sensitive_fields.iter().any(overlaps) {
            "is sensitive, and every agent can read an output"
        } else {
            continue;
        };
        return Err(format!("the revert field {field:?} {problem}"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use phasegate_contract::Kind;

    use super::*;

    const FROM: &str = "/metadata/annotations/example.com~1from";

    fn kind() -> JobKind {
        JobKind::new(Kind::new("example.com/v1", "Flash"))
            .node_fields("/spec/nodes", "/spec/selector")
            .sensitive("/spec/login/token")
            .revert(RevertField::from_output("/spec/firmware/version", "Flash", "/previous"))
            .revert(RevertField::from_output(FROM, "Flash", "/current"))
            .revert(RevertField::removed("/spec/digest"))
    }

    fn job(groups: Value) -> Value {
        let annotations = json!({REVERT_GROUPS: groups.to_string(), "example.com/from": "3"});
        json!({"metadata": {"annotations": annotations}, "spec": {"nodes": ["a", "b"]}})
    }

    #[test]
    fn a_group_sees_an_ordinary_job_with_its_own_values_and_no_other_groups() {
        let job = job(json!([{"values": {"/spec/firmware/version": 2}, "nodes": {"1": "00000000000a 00000000000b"}}]));
        let groups = Group::all_of(&job, &kind()).unwrap().unwrap();
        let group_of = |uid| Group::index(&groups).get(node_id(uid)).copied();
        assert_eq!(["1234-00000000000b", "1234-00000000000c", ""].map(group_of), [Some(0), None, None]);
        let expected =
            json!({"metadata": {"annotations": {}}, "spec": {"nodes": ["a", "b"], "firmware": {"version": 2}}});
        assert_eq!(groups[0].view(&job, &kind()), expected);
        assert_eq!(Group::all_of(&expected, &kind()), None);
    }

    #[test]
    fn groups_that_were_written_by_hand_reach_only_the_fields_that_come_from_outputs() {
        for (values, problem) in [
            (json!({"/metadata/labels/team": "other"}), "is no field"),
            (json!({"/spec/digest": "sha256:0"}), "is no field"),
            (json!({"/spec/firmware/version": {"a": 1}}), "needs a plain value"),
            (json!({"/spec/firmware/version": "9".repeat(513)}), "at most 512 bytes"),
            (json!({FROM: 3}), "needs a plain value"),
        ] {
            let error = Group::all_of(&job(json!([{"values": values, "nodes": {}}])), &kind()).unwrap().unwrap_err();
            assert!(error.contains(problem), "{error}");
        }
        assert!(Group::all_of(&job(json!([])), &kind()).unwrap().unwrap_err().contains("1 to 100"));
        let cannot = JobKind { revert: Vec::new(), ..kind() };
        assert!(Group::all_of(&job(json!([])), &cannot).unwrap().unwrap_err().contains("cannot revert"));
    }

    #[test]
    fn a_manifest_is_refused_for_a_field_that_a_revert_could_not_safely_set() {
        assert_eq!(check_fields(&kind()), Ok(()));
        for (field, problem) in [
            (RevertField::fixed("/metadata/labels/team", "a"), "neither under /spec"),
            (RevertField::fixed("/metadata/annotations/example.com/from", "a"), "~1 stands for /"),
            (RevertField::from_output("/spec/nodes/0", "Flash", "/peer"), "chooses the job's nodes"),
            (RevertField::from_output("/spec/login", "Flash", "/login"), "is sensitive"),
            (RevertField::from_output("/spec/a", "Flash", "previous"), "JSON pointer"),
            (RevertField::removed("/spec/a/*"), "needs a value"),
            (RevertField { cut_at: "@".into(), ..RevertField::fixed("/spec/a", 1) }, "more than one"),
        ] {
            let error = check_fields(&kind().revert(field)).unwrap_err();
            assert!(error.contains(problem), "{error}");
        }
        assert!(check_fields(&JobKind { node_fields: None, ..kind() }).unwrap_err().contains("needs nodeFields"));
    }

    #[test]
    fn a_pointer_that_would_overflow_the_stack_is_refused() {
        let (pointer, mut job) = ("/spec".repeat(100_000), json!({}));
        assert!(!set(&mut job, &pointer, Some(json!(1))));
        assert_eq!(job, json!({}));
        assert!(check_fields(&kind().revert(RevertField::fixed(&pointer, 1))).unwrap_err().contains("too deeply"));
    }

    #[test]
    fn a_fuzzed_pointer_sets_its_field_or_changes_nothing() {
        let before = json!({"spec": {"nodes": [{"name": "a"}], "size": 1}});
        phasegate_fuzz::text(&[FROM, "/spec/firmware/version", "/spec/nodes/0/name", "/spec/size"], |pointer| {
            let mut job = before.clone();
            let is_set = set(&mut job, pointer, Some(json!("new")));
            match is_set {
                true => assert_eq!(job.pointer(pointer), Some(&json!("new"))),
                false => assert_eq!(job, before),
            }
            is_set
        });
    }
}
