//! All that is known of a job of any kind. Serialized, it is the output of `job status -o json`.

use phasegate_api::{JobRef, JobWait, NodeRollout, NodeTask, RolloutPhase, Trouble, names};
use phasegate_contract::{NodeProgress, Parts, Policy, Totals};
use phasegate_install::host_state::HostState;
use phasegate_rollout::{RolloutState, WaveView};
use serde::Serialize;
use serde_json::Value;

use crate::job::Job;

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct JobView {
    /// Why the rest may not be what it seems: no host runs, or an edit was not applied.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    pub job: JobRef,
    pub plugin: String,
    pub phase: String,
    /// Absent until the job has come to an end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub succeeded: Option<bool>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    pub waits: Vec<JobWait>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout: Option<RolloutView>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<NodeProgress>,
    /// What the kind calls one of its parts.
    #[serde(skip)]
    pub noun: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Part>,
    /// The job that this one runs now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub child: Option<Box<JobView>>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct RolloutView {
    pub name: String,
    pub phase: RolloutPhase,
    pub stage: String,
    pub stages: Vec<String>,
    pub totals: Totals,
    /// As it is now, with what `job set` has changed.
    pub policy: Policy,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waves: Vec<WaveView>,
}

/// A task or target of a kind that has no rollout.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Part {
    pub name: String,
    pub phase: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
}

impl JobView {
    pub fn of(job: &Job, state: Option<&RolloutState>) -> Self {
        let object = job.object.as_ref().unwrap_or(&Value::Null);
        let mut view = Self {
            job: job.reference.clone(),
            plugin: job.served.as_ref().map(|served| served.plugin.clone()).unwrap_or_default(),
            phase: job.phase().into(),
            succeeded: job.succeeded(),
            reason: explanation(object),
            ..Self::default()
        };
        let annotation = text(&object["metadata"]["annotations"][names::annotation::WAITING]);
        view.waits = serde_json::from_str(&annotation).unwrap_or_default();
        let unapplied_edit = text(&object["metadata"]["annotations"][names::annotation::UNAPPLIED_EDIT]);
        view.warnings =
            job.host_warning().into_iter().chain(Some(unapplied_edit).filter(|it| !it.is_empty())).collect();
        if let Some(parts) = job.served.as_ref().and_then(|served| served.kind.parts.as_ref()) {
            (view.noun, view.parts) = (parts.noun.clone(), parts_of(object, parts));
        }
        if let Some(state) = state {
            view.add_rollout(state);
        }
        view.waits.splice(..0, troubles(job, state));
        view
    }

    /// Without the warning about the host, which its parent's view has.
    pub(crate) fn of_child(job: &Job, state: Option<&RolloutState>) -> Self {
        let mut view = Self::of(job, state);
        view.warnings.retain(|warning| Some(warning) != job.host_warning().as_ref());
        view
    }

    fn add_rollout(&mut self, state: &RolloutState) {
        let (rollout, summary) = (state.rollout(), state.summary());
        let status = rollout.status.clone().unwrap_or_default();
        let stages: Vec<String> = rollout.spec.stages.iter().map(|stage| stage.name.clone()).collect();
        // The rollout's waits are fresher than the job's copy of them.
        self.waits.retain(|wait| !status.waits.contains(wait));
        self.waits.splice(..0, status.waits);
        if let Some(conclusion) = status.conclusion.or(summary.halt).filter(|_| self.reason.is_empty()) {
            self.reason = conclusion.reason;
        }
        self.nodes = state.nodes().collect();
        self.rollout = Some(RolloutView {
            name: rollout.metadata.name.clone().unwrap_or_default(),
            phase: status.phase,
            stage: stages.get(summary.stage).cloned().unwrap_or_default(),
            stages,
            totals: summary.totals,
            policy: rollout.spec.policy.clone(),
            waves: state.waves(),
        });
    }
}

/// What the host cannot read or write, of all that the job needs. It may have no way to say so on the job.
fn troubles(job: &Job, state: Option<&RolloutState>) -> Vec<JobWait> {
    let is_settled = job.succeeded().is_some() && !job.is_deleting();
    let (HostState::Leading(troubles), false) = (&job.host, is_settled) else { return Vec::new() };
    let is_needed = |trouble: &&Trouble| match &trouble.object {
        Some(object) => own_objects(&job.reference, state).any(|own| own == *object),
        None if trouble.kind == job.reference.kind => true,
        None => job.is_node_job() && ["NodeRollout", "NodeTask", "Node"].contains(&trouble.kind.as_str()),
    };
    troubles.iter().filter(is_needed).map(|it| JobWait { reason: it.reason.clone(), ..JobWait::default() }).collect()
}

/// The job, its rollout, its nodes and its tasks, made or not, as a [`Trouble`] names them.
fn own_objects(job: &JobRef, state: Option<&RolloutState>) -> impl Iterator<Item = String> {
    let of_nodes = state.into_iter().flat_map(move |state| {
        let spec = &state.rollout().spec;
        spec.targets.iter().flat_map(move |node| {
            let tasks = spec.stages.iter().map(|stage| NodeTask::name_for(job, &node.name, &stage.name));
            tasks.map(|name| format!("NodeTask {name}")).chain([format!("Node {}", node.name)])
        })
    });
    [job.to_string(), format!("NodeRollout {}", NodeRollout::name_for(job))].into_iter().chain(of_nodes)
}

/// By Kubernetes' convention, a status explains itself in `reason` and `message`.
fn explanation(job: &Value) -> String {
    let texts = ["reason", "message"].map(|field| text(&job["status"][field]));
    texts.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join(": ")
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null | Value::Array(_) | Value::Object(_) => String::new(),
        scalar => scalar.to_string(),
    }
}

fn parts_of(job: &Value, parts: &Parts) -> Vec<Part> {
    let field = |part: &Value, pointer: &str| part.pointer(pointer).map(text).unwrap_or_default();
    let part = |name: String, part: &Value| Part {
        name,
        phase: field(part, &parts.phase_field),
        reason: if parts.reason_field.is_empty() { String::new() } else { field(part, &parts.reason_field) },
    };
    match job.pointer(&parts.field) {
        Some(Value::Object(map)) => map.iter().map(|(name, value)| part(name.clone(), value)).collect(),
        Some(Value::Array(list)) => list.iter().map(|value| part(field(value, &parts.name_field), value)).collect(),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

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
