//! Delivery through cloudcore: each step is one of KubeEdge's own jobs, for one node, which edgecore carries out.
//!
//! cloudcore sends a job in `Init` to each of its `Pending` nodes, and then writes that node's entry as reports come.
//! The entry's phase is only that of the last report to arrive, so `actionFlow` is read as a set instead.

use phasegate_sdk::actions::Pulled;
use phasegate_sdk::{
    Duration, Error, Node, NodeProgress, ObjectStep, Reading, Result, Step, StepOutcome, StepResult, Timestamp, Value,
    WorkState, json, truncate,
};
use serde::{Deserialize, Serialize};

use crate::status::{ActionEntry, NodePhase};
use crate::{Condition, NodeEntry, Phase, Status, step};

pub const PRE_PULL_KIND: &str = "ImagePrePullJob";
pub const NEEDS_SERVE_AS: &str = "delivery: cloudcore needs serveAs, because cloudcore must see the one-node jobs and \
    not the whole job; add `serveAs: {operations.kubeedge.io: kubeedge.phasegate.dev}`";
/// Why a node that has the work may say nothing.
pub const NO_REPORT: &str = "the node has sent no report: its edgecore may lack taskManager.enable, or CloudHub's \
    authorization may reject its reports";

/// A node that has the work sends its first report well within this. Of several cloudcores, each fails the nodes of
/// the others, so only that report shows that such a failure is false.
const FIRST_REPORT_WITHIN: Duration = Duration::from_secs(30);
/// cloudcore sends the work first and says so afterwards.
const DELIVERY_NOTED_WITHIN: Duration = Duration::from_secs(10);
/// For each of 256 images, which must fit in one reading.
const MAX_IMAGE_REASON_BYTES: usize = 400;

/// A step whose one-node job has this spec.
pub fn job_step(name: &str, kind: &str, spec: Value, node: &Node) -> Step {
    let job = json!({"apiVersion": crate::kind(kind).api_version, "kind": kind, "spec": spec});
    Step::object(name, job, json!({"phase": "Init", "nodeStatus": [{"nodeName": node.name(), "phase": "Pending"}]}))
}

/// Adds the fields that choose the node. Without a timeout of its own, KubeEdge's controller-manager sets none.
pub fn for_node(mut fields: Value, node: &Node) -> Value {
    (fields["nodeNames"], fields["concurrency"], fields["timeoutSeconds"]) = (json!([node.name()]), 1.into(), 0.into());
    fields
}

/// A step that checks the node and pulls images. `template` has those of KubeEdge's fields.
pub fn pull_step(name: &str, template: Value, node: &Node) -> Step {
    job_step(name, PRE_PULL_KIND, json!({"imagePrePullTemplate": for_node(template, node)}), node)
}

/// What a one-node job says of its node.
pub struct Report {
    pub entry: NodeEntry,
    /// For a time that the node did not give.
    pub created: Timestamp,
}

impl Report {
    pub fn of(step: &ObjectStep) -> Result<Self> {
        let status = Option::<Status>::deserialize(&step.object["status"]);
        let status = status.map_err(|error| Error::new(format!("cannot read the job's status: {error}")))?;
        let Status { phase, reason, node_status, .. } = status.unwrap_or_default();
        // KubeEdge's controller-manager fails a job that it finds invalid before it lists any node.
        let unlisted = (phase == Some(Phase::Failure)).then_some(NodePhase::Failure);
        let entry =
            node_status.into_iter().next().unwrap_or(NodeEntry { phase: unlisted, reason, ..Default::default() });
        let created = Timestamp::deserialize(&step.object["metadata"]["creationTimestamp"]).unwrap_or_default();
        Ok(Self { entry, created })
    }

    /// The node's report of an action, as the result of the step of that name. A failure outweighs a success.
    pub fn action(&self, name: &str) -> Option<StepResult> {
        let succeeded = |action: &ActionEntry| action.status == Some(Condition::True);
        let action = self.entry.action_flow.iter().filter(|it| it.action == name).min_by_key(|it| succeeded(it))?;
        let outcome = if succeeded(action) { StepOutcome::Succeeded } else { StepOutcome::Failed };
        let mut result = StepResult::new(name, outcome, action.time.parse().unwrap_or(self.created));
        result.message = truncate(&action.reason, 2048);
        Some(result)
    }

    /// The reading for a job that has not reached its node.
    pub fn undelivered(&self, stopping: bool) -> Option<Reading> {
        const PENDING: &str = "no cloudcore has picked up the work; it needs taskManager.enable";
        match (self.entry.phase, self.entry.reason.as_str()) {
            _ if !self.entry.action_flow.is_empty() => None,
            (None | Some(NodePhase::Pending), _) if stopping => {
                Some(Reading::new(WorkState::NotStarted, PENDING).alive_for(DELIVERY_NOTED_WITHIN))
            }
            (None | Some(NodePhase::Pending), _) => Some(Reading::new(WorkState::Running, PENDING)),
            (Some(NodePhase::Failure), reason) => {
                // cloudcore drops the reason from a pre-pull.
                let reason = if reason.is_empty() { "the node is not connected to cloudcore" } else { reason };
                let message = format!("{reason}; the work is sent again when the node is back");
                Some(Reading::new(WorkState::NotStarted, message).alive_for(FIRST_REPORT_WITHIN))
            }
            _ => None,
        }
    }
}

/// Reads a [`pull_step`]. Its pull is reported as the step `pull`, and `if_mute` is the state of a node that is alive
/// and reports nothing. A pull disturbs nothing, so a task that is stopping does not wait for it.
pub fn read_pull(step: &ObjectStep, pull: &str, if_mute: WorkState) -> Result<Reading> {
    let report = Report::of(step)?;
    if let Some(reading) = report.undelivered(step.stopping) {
        return Ok(reading);
    }
    let images = &report.entry.image_status;
    let pulled = images.iter().map(|image| {
        let (present, reason) =
            (image.status == Some(Condition::True), truncate(&image.reason, MAX_IMAGE_REASON_BYTES));
        json!({"image": image.image, "present": present, "reason": reason})
    });
    let pulled = Pulled::deserialize(json!({"images": Vec::from_iter(pulled)})).unwrap_or_default();
    let (checked, mut fetched) = (report.action(step::CHECK), report.action(step::PULL));
    if let Some(result) = &mut fetched {
        let causes =
            pulled.images.iter().filter(|it| !it.present).take(3).map(|it| format!("{}: {}", it.image, it.reason));
        let causes = Vec::from_iter(causes).join("; ");
        (result.name, result.output) = (pull.into(), json!(pulled));
        result.message = if causes.is_empty() { result.message.clone() } else { causes };
    }
    let failure = checked.iter().chain(&fetched).find(|result| result.outcome != StepOutcome::Succeeded);
    let reading = match (failure, &checked, &fetched) {
        (Some(failure), ..) => Reading::new(WorkState::Failed, &failure.message),
        (None, _, Some(_)) => Reading::new(WorkState::Succeeded, ""),
        _ if step.stopping => {
            Reading::new(WorkState::Failed, "the task was stopped; the node may still finish its pull")
        }
        (None, Some(_), None) => return Ok(Reading::new(WorkState::Running, "the node is pulling")),
        (None, None, None) => Reading::new(if_mute, NO_REPORT).alive_for(FIRST_REPORT_WITHIN),
    };
    // A pull follows only a check that has passed, whichever report came first.
    let passed = || fetched.as_ref().map(|it| StepResult::new(step::CHECK, StepOutcome::Succeeded, it.finished_at));
    let checked = checked.or_else(passed).filter(|_| step.name != step::FETCH);
    let has_images = step.object["spec"]["imagePrePullTemplate"]["images"][0].is_string();
    Ok(reading.output(reported(checked.into_iter().chain(fetched.filter(|_| has_images)))))
}

/// The output of a delivered step: the results that the node's agent would have given for the same work.
#[derive(Deserialize, Serialize)]
struct Reported {
    reported: Vec<StepResult>,
}

pub fn reported(results: impl IntoIterator<Item = StepResult>) -> Value {
    json!(Reported { reported: results.into_iter().collect() })
}

/// The node with what it [`reported`] in place of each delivered step's result.
pub(crate) fn as_reported(node: &NodeProgress) -> NodeProgress {
    let expand =
        |it: StepResult| Reported::deserialize(&it.output).map_or_else(|_| vec![it.clone()], |all| all.reported);
    let mut node = node.clone();
    node.results = node.results.into_iter().filter(|it| it.name != step::AWAIT_BACK_UP).flat_map(expand).collect();
    node
}
