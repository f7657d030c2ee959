//! The tasks, targets or steps of a job that has no rollout, as its plugin's manifest describes them.

use phasegate_contract::{Graph, JobKind, NodeState, Parts};
use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Part {
    pub name: String,
    pub phase: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
}

/// A part in its place among the others. It may not have begun, and then the status knows nothing of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Vertex {
    pub name: String,
    /// Its name in the job's status and waits.
    pub part: String,
    pub phase: String,
    pub state: NodeState,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// The names of those that it follows.
    pub after: Vec<String>,
}

/// For a kind that declares no graph, the parts stand side by side.
pub(super) fn graph_of(job: &Value, kind: &JobKind, parts: &[Part]) -> Vec<Vertex> {
    let vertex = |name: String, part: String, after| {
        let found = parts.iter().find(|it| it.name == part);
        let (phase, reason) = found.map(|it| (it.phase.clone(), it.reason.clone())).unwrap_or_default();
        Vertex { name, part, state: state_of(kind, &phase), phase, reason, after }
    };
    let Some(Graph { field, name_field, part_field, after_field }) = &kind.graph else {
        return parts.iter().map(|part| vertex(part.name.clone(), part.name.clone(), Vec::new())).collect();
    };
    let mut vertices = Vec::<Vertex>::new();
    for item in job.pointer(field).and_then(Value::as_array).into_iter().flatten() {
        let after = match after_field.is_empty() {
            true => Vec::from_iter(vertices.last().map(|last| last.name.clone())),
            false => item.pointer(after_field).and_then(Value::as_array).into_iter().flatten().map(text).collect(),
        };
        let part = field_of(item, if part_field.is_empty() { name_field } else { part_field });
        vertices.push(vertex(field_of(item, name_field), part, after));
    }
    vertices
}

/// A part's phase is read as the job's own would be, or else by the words that Kubernetes uses.
fn state_of(kind: &JobKind, phase: &String) -> NodeState {
    match phase.as_str() {
        "Cancelled" => NodeState::Cancelled,
        "Skipped" => NodeState::Skipped,
        "" | "Pending" => NodeState::Pending,
        word if word == "Succeeded" || kind.succeeded.contains(phase) => NodeState::Succeeded,
        word if word == "Failed" || kind.failed.contains(phase) => NodeState::Failed,
        _ => NodeState::Running,
    }
}

fn field_of(value: &Value, pointer: &str) -> String {
    value.pointer(pointer).map(text).unwrap_or_default()
}

pub(crate) fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null | Value::Array(_) | Value::Object(_) => String::new(),
        scalar => scalar.to_string(),
    }
}

pub(super) fn parts_of(job: &Value, parts: &Parts) -> Vec<Part> {
    let part = |name: String, part: &Value| Part {
        name,
        phase: field_of(part, &parts.phase_field),
        reason: if parts.reason_field.is_empty() { String::new() } else { field_of(part, &parts.reason_field) },
    };
    match job.pointer(&parts.field) {
        Some(Value::Object(map)) => map.iter().map(|(name, value)| part(name.clone(), value)).collect(),
        Some(Value::Array(list)) => list.iter().map(|value| part(field_of(value, &parts.name_field), value)).collect(),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_graph_has_the_parts_that_have_not_begun_and_follows_names_or_the_list() {
        let job = json!({"spec": {"list": [{"name": "a", "id": "x-a"}, {"name": "b"}, {"name": "c", "needs": ["a"]}]}});
        let parts = [Part { name: "x-a".into(), phase: "Done".into(), reason: String::new() }];
        let graph = |graph| {
            let kind = JobKind::default().outcomes(&["Done"], &[]).graph(graph);
            graph_of(&job, &kind, &parts).into_iter().map(|it| (it.state, it.after.concat())).collect::<Vec<_>>()
        };
        let listed = Graph::new("/spec/list", "/name").part_field("/id");
        let pending = |after: &str| (NodeState::Pending, after.to_owned());
        assert_eq!(graph(listed.clone()), [(NodeState::Succeeded, String::new()), pending("a"), pending("b")]);
        assert_eq!(graph(listed.after_field("/needs"))[1..], [pending(""), pending("a")]);
    }

    #[test]
    fn parts_come_from_a_map_of_phases_or_a_list_of_objects() {
        let job =
            json!({"status": {"map": {"a": "Done"}, "list": [{"id": "a", "step": "Done", "why": {"text": "x"}}]}});
        let part = |reason: &str| [Part { name: "a".into(), phase: "Done".into(), reason: reason.into() }];
        assert_eq!(parts_of(&job, &Parts { field: "/status/map".into(), ..Parts::default() }), part(""));

        let pointers = json!({"noun": "", "field": "/status/list", "nameField": "/id", "phaseField": "/step", "reasonField": "/why/text"});
        assert_eq!(parts_of(&job, &serde_json::from_value(pointers).unwrap()), part("x"));
    }
}
