//! What the inventory keeps of a job, a node and a node's record.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Node;
use kube::api::{DynamicObject, ObjectMeta};
use phasegate_api::names::annotation;
use phasegate_api::{AgentReport, BrokenMark, HistoryEntry, JobRef, JobWait, NodeRecord, NodeRollout};
use phasegate_contract::{Labels, ObjectRef, Timestamp};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::job::succeeded;
use crate::kinds::Served;
use crate::status::own_waits;

pub(crate) struct JobRow {
    pub reference: JobRef,
    pub served: Arc<Served>,
    pub object: Value,
    pub labels: Labels,
    pub succeeded: Option<bool>,
    pub waits: Vec<JobWait>,
    pub created_at: Timestamp,
    /// When its status was last written, which for a job that has ended is when it did.
    pub written_at: Option<Timestamp>,
    pub owner_uid: Option<String>,
    pub(super) rollout_name: Option<String>,
}

impl JobRow {
    pub(super) fn of(served: &Arc<Served>, mut job: DynamicObject) -> Self {
        let writes = job.metadata.managed_fields.take().into_iter().flatten();
        let written_at =
            writes.filter(|it| it.subresource.as_deref() == Some("status")).filter_map(|it| Some(it.time?.0)).max();
        let mut object = json!(job);
        // The items of a list may come without their kind.
        json_patch::merge(&mut object, &json!(served.kind.kind()));
        let reference: JobRef = ObjectRef::of(&object).into();
        Self {
            rollout_name: served.has_rollouts().then(|| NodeRollout::name_for(&reference)),
            reference,
            served: served.clone(),
            succeeded: succeeded(&served.kind, &object),
            waits: own_waits(&served.kind, &object),
            object,
            labels: job.metadata.labels.unwrap_or_default(),
            created_at: job.metadata.creation_timestamp.map(|time| time.0).unwrap_or_default(),
            written_at,
            owner_uid: job.metadata.owner_references.into_iter().flatten().next().map(|owner| owner.uid),
        }
    }

    pub fn annotation(&self, key: &str) -> &str {
        self.object["metadata"]["annotations"][key].as_str().unwrap_or_default()
    }
}

/// A Node without its list of images, which is most of it.
#[derive(Clone, Debug, Default, Deserialize, kube::Resource)]
#[resource(inherit = Node)]
#[serde(default)]
pub(super) struct SlimNode {
    metadata: ObjectMeta,
    spec: Spec,
    status: Status,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Spec {
    unschedulable: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    conditions: Vec<Condition>,
    node_info: NodeInfo,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Condition {
    r#type: String,
    status: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NodeInfo {
    kubelet_version: String,
}

#[derive(Default)]
pub(crate) struct NodeRow {
    pub name: String,
    pub uid: String,
    pub labels: Labels,
    pub is_ready: bool,
    pub version: String,
    /// If it is cordoned: the field manager that did that, or nothing.
    pub cordon_manager: Option<String>,
    /// The task whose cordon this is.
    pub cordoned_by: Option<String>,
    pub broken: Option<BrokenMark>,
}

impl NodeRow {
    pub(super) fn of(SlimNode { metadata, spec, status }: SlimNode) -> Self {
        let mut managers = metadata.managed_fields.into_iter().flatten();
        let cordoner = managers
            .find(|it| it.fields_v1.as_ref().is_some_and(|fields| fields.0["f:spec"].get("f:unschedulable").is_some()));
        let mut annotations = metadata.annotations.unwrap_or_default();
        Self {
            name: metadata.name.unwrap_or_default(),
            uid: metadata.uid.unwrap_or_default(),
            labels: metadata.labels.unwrap_or_default(),
            is_ready: status.conditions.iter().any(|it| it.r#type == "Ready" && it.status == "True"),
            version: status.node_info.kubelet_version,
            cordon_manager: spec.unschedulable.then(|| cordoner.and_then(|it| it.manager).unwrap_or_default()),
            cordoned_by: annotations.remove(annotation::CORDONED_BY),
            broken: annotations.get(annotation::BROKEN).map(|mark| BrokenMark::read(mark)),
        }
    }
}

#[derive(Default)]
pub(crate) struct RecordRow {
    pub agent: Option<AgentReport>,
    pub last: Option<HistoryEntry>,
    /// The end of the latest task in which the agent had a part, and whether it answered.
    pub last_asked: Option<(Timestamp, bool)>,
    pub has_ever_answered: bool,
}

impl RecordRow {
    pub(super) fn of(record: NodeRecord) -> Self {
        let entries = record.spec.entries();
        Self {
            agent: record.spec.agent.clone(),
            last: entries.first().copied().cloned(),
            last_asked: entries.iter().find_map(|entry| Some((entry.ended_at, entry.agent_answered?))),
            has_ever_answered: entries.iter().any(|entry| entry.agent_answered == Some(true)),
        }
    }
}
