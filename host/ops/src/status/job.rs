//! All that is known of a job of any kind. Serialized, it is the output of `job status -o json`.

use phasegate_api::steering::{self, Entry};
use phasegate_api::{JobRef, JobWait, NodeRollout, RolloutPhase, Trouble, names};
use phasegate_contract::{Decision, JobKind, Needs, NodeProgress, Policy, Timestamp, Totals};
use phasegate_install::host_state::HostState;
use phasegate_rollout::{Estimate, RolloutState, WaveView};
use serde::Serialize;
use serde_json::Value;

use super::parts::{Part, Vertex, graph_of, parts_of, text};
use crate::job::Job;
use crate::signature::entries_of;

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
    /// As the job's annotation had it when the job was planned.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub author: String,
    pub waits: Vec<JobWait>,
    /// Who has steered the job, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steering: Vec<Entry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollout: Option<RolloutView>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<NodeProgress>,
    /// What the kind calls one of its parts.
    #[serde(skip)]
    pub noun: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Part>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub graph: Vec<Vertex>,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimate: Option<Estimate>,
}

impl JobView {
    pub fn of(job: &Job, state: Option<&RolloutState>) -> Self {
        let object = job.object.as_ref().unwrap_or(&Value::Null);
        let mut view = Self {
            job: job.reference.clone(),
            plugin: job.served.as_ref().map(|served| served.plugin.clone()).unwrap_or_default(),
            phase: job.phase().into(),
            succeeded: job.succeeded(),
            reason: job.served.as_ref().map(|served| explanation(&served.kind, object)).unwrap_or_default(),
            ..Self::default()
        };
        let annotation = |key: &str| text(&object["metadata"]["annotations"][key]);
        view.waits = job.served.as_ref().map(|served| own_waits(&served.kind, object)).unwrap_or_default();
        view.author = annotation(names::annotation::AUTHOR);
        view.steering = steering::read(&annotation(names::annotation::STEERING), &job.reference.uid);
        let unapplied_edit = annotation(names::annotation::UNAPPLIED_EDIT);
        view.warnings =
            job.host_warning().into_iter().chain(Some(unapplied_edit).filter(|it| !it.is_empty())).collect();
        if let Some((kind, parts)) = job.served.as_ref().and_then(|it| Some((&it.kind, it.kind.parts.as_ref()?))) {
            (view.noun, view.parts) = (parts.noun.clone(), parts_of(object, parts));
            view.graph = graph_of(object, kind, &view.parts);
        }
        if let Some(state) = state {
            view.add_rollout(state, !matches!(job.host, HostState::Absent(_)));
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

    fn add_rollout(&mut self, state: &RolloutState, has_host: bool) {
        let (rollout, summary) = (state.rollout(), state.summary());
        let status = rollout.status.clone().unwrap_or_default();
        let stages: Vec<String> = rollout.spec.stages.iter().map(|stage| stage.name.clone()).collect();
        // The rollout's waits are fresher than the job's copy of them.
        self.waits.retain(|wait| !status.waits.contains(wait));
        self.waits.splice(..0, state.waits());
        // Admission goes by the author that the job had when it was planned.
        self.author = rollout.author().unwrap_or_default().into();
        self.steering.extend(entries_of(&rollout.metadata));
        self.steering.sort_by_key(|entry| entry.at);
        if let Some(conclusion) =
            status.conclusion.or(summary.halt).filter(|_| self.reason.is_empty() && rollout.goal().is_none())
        {
            self.reason = conclusion.reason;
        }
        self.nodes = state.nodes().collect();
        self.rollout = Some(RolloutView {
            name: rollout.metadata.name.clone().unwrap_or_default(),
            phase: current_phase(rollout, status.phase),
            stage: stages.get(summary.stage).cloned().unwrap_or_default(),
            stages,
            totals: summary.totals,
            policy: rollout.spec.policy.clone(),
            waves: state.waves(),
            estimate: state.estimate(Timestamp::now()).filter(|_| has_host),
        });
    }
}

/// A pause or a resume is in the spec before the host has written it to the status.
fn current_phase(rollout: &NodeRollout, stored: RolloutPhase) -> RolloutPhase {
    match stored {
        RolloutPhase::Paused if !rollout.spec.paused => RolloutPhase::Running,
        RolloutPhase::Running | RolloutPhase::Waiting if rollout.spec.paused => RolloutPhase::Paused,
        other => other,
    }
}

/// The waits on the job itself. The host clears them in the write after the status, so a job that has just ended may
/// still have some. What one that is being deleted waits for is its clean-up.
pub(crate) fn own_waits(kind: &JobKind, job: &Value) -> Vec<JobWait> {
    if let Some(wait) = served_elsewhere_wait(job) {
        return vec![wait];
    }
    let phase = kind.phase_of(job);
    let is_over = !phase.is_empty() && kind.is_final(phase) && job["metadata"]["deletionTimestamp"].is_null();
    let annotation = text(&job["metadata"]["annotations"][names::annotation::WAITING]);
    let mut waits: Vec<JobWait> = serde_json::from_str(&annotation).unwrap_or_default();
    let parts = kind.parts.as_ref().filter(|_| is_over).map(|parts| parts_of(job, parts)).unwrap_or_default();
    // What the host says of an ended job, such as that its plugin fails, still holds.
    waits.retain(|wait| wait.plugin.is_empty() || parts.iter().all(|part| part.name != wait.subject));
    waits
}

/// Why the job's plugin leaves it to another controller, if it does.
pub(crate) fn served_elsewhere_wait(job: &Value) -> Option<JobWait> {
    let mut conditions = job["status"]["conditions"].as_array()?.iter();
    let served = conditions.find(|it| it["type"] == Decision::SERVED_CONDITION && it["status"] == "False")?;
    let needs = (served["reason"] != "Waiting").then_some(Needs::Repair);
    Some(JobWait { reason: text(&served["message"]), needs, ..JobWait::default() })
}

/// What the host cannot read or write, of all that the job needs. It may have no way to say so on the job.
fn troubles(job: &Job, state: Option<&RolloutState>) -> Vec<JobWait> {
    let is_settled = job.succeeded().is_some() && !job.is_deleting();
    let (HostState::Leading(leader), false) = (&job.host, is_settled) else { return Vec::new() };
    let is_needed = |trouble: &&Trouble| match &trouble.object {
        Some(object) => own_objects(&job.reference, state).any(|own| own == *object),
        None if trouble.kind == job.reference.kind => true,
        None => job.is_node_job() && ["NodeRollout", "NodeTask", "Node"].contains(&trouble.kind.as_str()),
    };
    leader
        .troubles
        .iter()
        .filter(is_needed)
        .map(|it| JobWait { reason: it.reason.clone(), ..JobWait::default() })
        .collect()
}

/// The job, its rollout, its nodes and its tasks, made or not, as a [`Trouble`] names them.
fn own_objects(job: &JobRef, state: Option<&RolloutState>) -> impl Iterator<Item = String> {
    let of_nodes = state.into_iter().flat_map(move |state| {
        let spec = &state.rollout().spec;
        spec.targets.iter().flat_map(move |node| {
            let tasks = spec.stages.iter().map(|stage| state.rollout().task_name(&node.name, &stage.name));
            tasks.map(|name| format!("NodeTask {name}")).chain([format!("Node {}", node.name)])
        })
    });
    [job.to_string(), format!("NodeRollout {}", NodeRollout::name_for(job))].into_iter().chain(of_nodes)
}

/// By Kubernetes' convention, a status explains itself in `reason` and `message`, and a condition's reason in its `message`.
pub(crate) fn explanation(kind: &JobKind, job: &Value) -> String {
    if let Some(condition) = kind.phase_field.strip_suffix("/reason").and_then(|pointer| job.pointer(pointer)) {
        return text(&condition["message"]);
    }
    let texts = ["reason", "message"].map(|field| text(&job["status"][field]));
    texts.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join(": ")
}
