//! The KusciaTasks of a job: finding them, and making one.

use kuscia::app_image::AppImage;
use kuscia::task::{Phase, Status};
use kuscia::{key, names, without_empty};
use phasegate_sdk::{Job, Object, Query, Result, Unread, Value, json};

use crate::job::{Task, WrittenTask};
use crate::pass::Pass;
use crate::{KusciaJob, NAME, resources};

const JOB_UID: &str = key!("job-uid");
const ID_DIGITS: usize = 12;

/// A KusciaTask that exists.
pub struct LiveTask {
    pub object: Object<Unread, Status>,
}

impl LiveTask {
    pub fn phase(&self) -> Phase {
        self.object.status.phase.unwrap_or_default()
    }

    /// What the task is doing, in a few words.
    pub fn activity(&self) -> String {
        let status = &self.object.status;
        let mut pods = status.pod_statuses.iter();
        let troubled = pods.find(|(_, pod)| !pod.pod_phase.is_finished() && !pod.reason.is_empty());
        let parties = status.party_task_status.iter().filter(|party| !party.phase.is_finished());
        let parties: Vec<_> = parties.map(|party| names::party(&party.domain_id, &party.role)).collect();
        match troubled {
            _ if !status.message.is_empty() => format!("is starting: {}", status.message),
            Some((name, pod)) => format!("waits for pod {name}: {}", pod.reason),
            None if self.phase() == Phase::Running => format!("is running at {}", parties.join(", ")),
            None => "is starting".into(),
        }
    }
}

pub fn list(pass: &Pass) -> Result<Vec<LiveTask>> {
    let metadata = &pass.job.metadata;
    let query = Query::all(kuscia::task_kind())
        .namespace(metadata.namespace.clone().unwrap_or_default())
        .labels(format!("{}={NAME},{JOB_UID}={}", names::CONTROLLER, metadata.uid));
    Ok(pass.cx.list(&query)?.into_iter().map(|object| LiveTask { object }).collect())
}

/// Lists the job's tasks and records their phases. A result outlives its task; an unfinished task
/// that is deleted loses its entry, and so runs again.
pub fn observe(pass: &mut Pass) -> Result<Vec<LiveTask>> {
    let tasks = list(pass)?;
    let recorded = &pass.job.status.task_status;
    pass.status.task_status.retain(|_, phase| phase.is_finished());
    for task in &tasks {
        let (name, phase) = (task.object.name(), task.phase());
        // A failed task without an entry is one that a restart deleted.
        let has_result = phase == Phase::Succeeded || (phase == Phase::Failed && recorded.contains_key(name));
        if !task.object.is_deleting() || has_result {
            pass.status.task_status.insert(name.into(), phase);
        }
    }
    Ok(tasks)
}

/// The task as written, with an ID. It comes from the job's UID, so applying the file again changes nothing.
pub fn with_id(job: &Job<KusciaJob>, task: &WrittenTask) -> Value {
    let mut written = task.json.clone();
    if task.task_id.is_empty() {
        let stem: String = job.name().replace('.', "-").chars().take(names::MAX_TASK_NAME - ID_DIGITS - 1).collect();
        let suffix = names::digest(&format!("{}/{}", job.metadata.uid, task.alias), ID_DIGITS);
        written["taskID"] = format!("{stem}-{suffix}").into();
    }
    written
}

/// Whether the task's AppImage must be read before the task can be created.
pub fn needs_app_image(task: &Task) -> bool {
    task.parties.iter().any(|party| !party.resources.limits.is_empty() || !party.resources.requests.is_empty())
}

pub fn build(job: &Job<KusciaJob>, task: &WrittenTask, app_image: Option<&AppImage>) -> Result<Value> {
    let mut parties = Vec::new();
    for party in &task.parties {
        // If the AppImage has no template for the role, the KusciaTask reports that itself.
        let template = app_image.and_then(|app_image| app_image.template_for(&party.role).ok());
        parties.push(without_empty(json!({
            "domainID": party.domain_id,
            "role": party.role,
            "appImageRef": task.app_image,
            "bandwidthLimits": party.bandwidth_limits,
            "template": template.map(|template| resources::party_template(&party.resources, template)).transpose()?,
        })));
    }
    let mut spec = without_empty(json!({
        "initiator": job.spec.initiator,
        "scheduleConfig": task.json["scheduleConfig"],
        "parties": parties,
    }));
    spec["taskInputConfig"] = task.task_input_config.as_str().into();
    Ok(json!({
        "apiVersion": kuscia::API_VERSION,
        "kind": kuscia::task_kind().kind,
        "metadata": {
            "name": task.task_id,
            "namespace": job.metadata.namespace,
            "ownerReferences": [job.as_controller()],
            "labels": {names::CONTROLLER: NAME, JOB_UID: job.metadata.uid},
            "annotations": {
                key!("job-id"): job.name(),
                key!("task-alias"): task.alias,
                key!("self-cluster-as-participant"): "true",
            },
        },
        "spec": spec,
    }))
}
