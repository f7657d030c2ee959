//! The TaskResourceGroup through which Kuscia's scheduler places all parties' pods together, or none.

use kuscia::task::quorum;
use kuscia::{key, names};
use phasegate_sdk::{Decision, Job, Kind, Object, Result, Value, Verb, json};

use crate::pass::Pass;
use crate::platform::Platform;
use crate::{KusciaTask, layout, owned};

/// The condition that a task has only inside a Kuscia. It holds once the pods have their places.
pub const RESERVED: &str = "ResourceReserved";
pub const RESERVING: &str = "Reserving";
pub const FAILED: &str = "TaskResourceGroupPhaseFailed";

pub fn kind() -> Kind {
    Kind::new(kuscia::API_VERSION, "TaskResourceGroup")
}

/// Kuscia deletes the group that is named like a task of its own when that task goes, so ours have a suffix.
pub fn name(task: &Job<KusciaTask>) -> String {
    format!("{}-{}", task.name(), names::digest(&task.metadata.uid, 8))
}

pub fn find(pass: &Pass) -> Result<Option<Object>> {
    match Platform::of(&pass.status) {
        Platform::Kubernetes => Ok(None),
        Platform::Kuscia => pass.cx.get(&kind(), None, &name(pass.task)),
    }
}

/// Creates the group, unless it exists. Call it once no more pods will be made, as Kuscia fails a group that lists a
/// pod which it cannot find.
pub fn request(pass: &mut Pass, work: &mut Decision) -> Result<()> {
    if pass.status.conditions.find(RESERVED, false).is_none() || find(pass)?.is_some() {
        return Ok(());
    }
    let name = name(pass.task);
    if let Some(refusal) = pass.cx.refused().iter().find(|it| it.verb == Verb::Create && it.target.name == name) {
        let obstacle = format!("TaskResourceGroup {name} was refused: {}", refusal.message);
        pass.status.conditions.deny(RESERVED, RESERVING, &obstacle, pass.now);
        work.wait("", obstacle);
    }
    work.create(group(pass, &name));
    Ok(())
}

/// Records how far the reservation has come. Gives the cause if Kuscia has given it up.
pub fn observe(pass: &mut Pass) -> Result<Option<String>> {
    if pass.status.conditions.find(RESERVED, false).is_none() {
        return Ok(None);
    }
    let Some(group) = pass.cx.get::<Value>(&kind(), None, &name(pass.task))? else { return Ok(None) };
    let conditions = group["status"]["conditions"].as_array().into_iter().flatten();
    let mut message = format!("TaskResourceGroup {}", name(pass.task));
    // Kuscia gives a condition a reason only when something is wrong.
    for cause in conditions.filter_map(|condition| condition["reason"].as_str()).filter(|cause| !cause.is_empty()) {
        message = format!("{message}: {cause}");
    }
    match group["status"]["phase"].as_str() {
        Some("Reserved") => pass.status.conditions.affirm(RESERVED, pass.now),
        Some("Failed") => {
            pass.status.conditions.deny(RESERVED, FAILED, &message, pass.now);
            return Ok(Some(message));
        }
        _ => pass.status.conditions.deny(RESERVED, RESERVING, &message, pass.now),
    }
    Ok(None)
}

fn group(pass: &Pass, name: &str) -> Value {
    let (task, status, mut parties) = (pass.task, &pass.status, Vec::new());
    for party in status.party_task_status.iter().filter(|party| !party.phase.is_finished()) {
        let key = |index| owned::key(&party.domain_id, &layout::pod_name(task.name(), &party.role, index));
        let entries = || (0..).map_while(|index| status.pod_statuses.get(&key(index)));
        let pods = entries().filter(|pod| !pod.pod_phase.is_finished()).map(|pod| json!({"name": pod.pod_name}));
        let (pods, needed) = (Vec::from_iter(pods), task.spec.needed_pods(party, entries().count()));
        if pods.len() >= needed {
            parties.push(
                json!({"domainID": party.domain_id, "role": party.role, "minReservedPods": needed, "pods": pods}),
            );
        }
    }
    let (config, count) = (task.spec.schedule_config.with_default_times(), status.party_task_status.len());
    // With the task's UID in a label, Kuscia would take this for a leftover of its own, and delete the pods.
    let labels = json!({names::CONTROLLER: owned::CONTROLLER, names::JOB_UID: task.label(names::JOB_UID)});
    let annotations = json!({
        owned::TASK_ID: task.name(),
        names::JOB_ID: task.annotation(names::JOB_ID),
        names::TASK_ALIAS: task.annotation(names::TASK_ALIAS),
        // Otherwise Kuscia looks for the initiator's namespace, which a task need not have.
        key!("self-cluster-as-initiator"): "true",
    });
    json!({
        "apiVersion": kuscia::API_VERSION,
        "kind": kind().kind,
        "metadata": {
            "name": name,
            "labels": kuscia::without_empty(labels),
            "annotations": kuscia::without_empty(annotations),
        },
        "spec": {
            "initiator": task.spec.initiator,
            "minReservedMembers": quorum(config.min_reserved_members, count).min(count),
            "lifecycleSeconds": config.lifecycle_seconds,
            "resourceReservedSeconds": config.resource_reserved_seconds,
            "retryIntervalSeconds": config.retry_interval_seconds,
            "parties": parties,
        },
    })
}
