//! The KusciaTasks of a job: finding them, making one, and stopping one.

use std::collections::BTreeMap;

use kuscia::app_image::AppImage;
use kuscia::names::JOB_UID;
use kuscia::task::{Phase, RESOLVED, Status};
use kuscia::{JOB_FINALIZER, key, names, without_empty};
use phasegate_sdk::{Context, Decision, Duration, Job, Object, Query, Result, Unread, Value, json};

use crate::job::{Task, WrittenTask};
use crate::pass::Pass;
use crate::{KusciaJob, NAME, Settings, edits, resources};

/// One text from a task's creation on, since each change of a wait is a write to the job.
pub const UNDER_WAY: &str = "is under way";

const ID_DIGITS: usize = 12;
/// How long a task that release 0.1.0 began has to show that its plugin now takes requests to stop.
const ADOPTION_TIMEOUT: Duration = Duration::from_secs(10);

/// A KusciaTask that exists.
pub struct LiveTask {
    pub object: Object<Unread, Status>,
}

impl LiveTask {
    pub fn phase(&self) -> Phase {
        self.object.status.phase.unwrap_or_default()
    }

    pub fn is_active(&self) -> bool {
        !self.phase().is_finished() && !self.object.is_deleting()
    }

    /// A task that may have pods is only asked to stop. It alone can tell whether they have succeeded by now.
    pub fn stop(&self, pass: &Pass, why: &str) -> Decision {
        let (mut decision, mut request) = (Decision::default(), Decision::default());
        if !self.is_active() {
            return decision;
        }
        let (name, status) = (self.object.name(), &self.object.status);
        let message = format!("its job ended it: {why}");
        let mut stopped = json!({"reason": names::JOB_STOPPED, "message": message, "lastReconcileTime": pass.now});
        let is_resolved = status.conditions.has(RESOLVED);
        if !is_resolved {
            stopped["phase"] = json!(Phase::Failed);
        }
        let changed = pass.status.last_reconcile_time.filter(|_| pass.status == pass.job.status);
        let give_up = ADOPTION_TIMEOUT.after(changed.unwrap_or(pass.now));
        if !is_resolved && !status.allocated_ports.is_empty() && pass.now < give_up {
            request.wake_at(give_up);
        } else if !is_resolved || status.reason != names::JOB_STOPPED {
            request.patch_status(self.object.reference(), stopped);
        }
        match pass.cx.refused().iter().find(|refusal| refusal.target.uid == self.object.metadata.uid) {
            Some(refusal) => request.wait(name, format!("cannot be stopped yet: {}", refusal.message)),
            None => request.wait(name, format!("is being stopped: {why}")),
        };
        decision.append_group(name, request);
        decision
    }

    /// Takes the job's finalizer off.
    pub fn release(&self) -> Decision {
        let mut decision = Decision::default();
        if self.object.has_finalizer(JOB_FINALIZER) {
            decision.patch(self.object.reference(), self.object.without_finalizer(JOB_FINALIZER));
        }
        decision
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
            None if !parties.is_empty() && parties.len() < status.party_task_status.len() => {
                format!("is still running at {}", parties.join(", "))
            }
            None => UNDER_WAY.into(),
        }
    }
}

pub fn list(cx: &Context<Settings>, job: &Job<KusciaJob>) -> Result<Vec<LiveTask>> {
    let query = Query::all(kuscia::task_kind())
        .namespace(job.metadata.namespace.clone().unwrap_or_default())
        .labels(format!("{}={NAME},{JOB_UID}={}", names::CONTROLLER, job.metadata.uid));
    Ok(cx.list(&query)?.into_iter().map(|object| LiveTask { object }).collect())
}

/// The phases to record. A result outlives its task; an unfinished task that is deleted loses its entry, and so runs
/// again.
pub fn observe(recorded: &BTreeMap<String, Phase>, tasks: &[LiveTask]) -> BTreeMap<String, Phase> {
    let mut phases = recorded.clone();
    phases.retain(|_, phase| phase.is_finished());
    for task in tasks {
        let (name, phase) = (task.object.name(), task.phase());
        // A failed task without an entry is one that a restart deleted.
        let has_result = phase == Phase::Succeeded || (phase == Phase::Failed && recorded.contains_key(name));
        if !task.object.is_deleting() || has_result {
            phases.insert(name.into(), phase);
        }
    }
    phases
}

/// An ID that is left out comes from the job's UID, so applying the file again changes nothing.
pub fn id(job: &Job<KusciaJob>, task: &Task) -> String {
    if !task.task_id.is_empty() {
        return task.task_id.clone();
    }
    let stem: String = job.name().replace('.', "-").chars().take(names::MAX_TASK_NAME - ID_DIGITS - 1).collect();
    format!("{stem}-{}", names::digest(&format!("{}/{}", job.metadata.uid, task.alias), ID_DIGITS))
}

/// The task as written, with its ID.
pub fn with_id(job: &Job<KusciaJob>, task: &WrittenTask) -> Value {
    let mut written = task.json.clone();
    written["taskID"] = id(job, task).into();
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
            "finalizers": [JOB_FINALIZER],
            "labels": {names::CONTROLLER: NAME, JOB_UID: job.metadata.uid},
            "annotations": {
                names::JOB_ID: job.name(),
                names::TASK_ALIAS: task.alias,
                edits::MADE_FROM: edits::digest(job, task),
                key!("self-cluster-as-participant"): "true",
            },
        },
        "spec": spec,
    }))
}
