//! Succeeded, Failed and deleted: clean up in every party's namespace.

use kuscia::task::{PartyStatus, Phase};
use phasegate_sdk::{Decision, Duration, Object, ObjectRef, Result};

use crate::owned::{self, Owned};
use crate::pass::Pass;
use crate::pod_state::Pod;

/// The most objects that one decision deletes. Each deletion brings another pass, which goes on from there.
const MAX_BATCH: usize = 500;
/// How long past its grace period a terminating object holds up the deletion of its task. The pod of
/// a lost node never goes by itself.
const TERMINATION_TIMEOUT: Duration = Duration::from_secs(30);

/// Failed pods stay for their logs, with their Services, and so does the config of a failed task.
pub fn handle(mut pass: Pass) -> Result<Decision> {
    let has_failed = pass.status.phase == Some(Phase::Failed);
    if has_failed {
        fail_unfinished(&mut pass);
    }
    let pods: Vec<Pod> = Owned::Pod.list(&pass)?;
    let (kept, pods): (Vec<_>, Vec<_>) =
        pods.iter().filter(|pod| !pod.is_deleting()).partition(|pod| pod.status.phase == Phase::Failed);
    let mut objects: Vec<Object> = Owned::Service.list(&pass)?;
    objects.retain(|service| {
        !kept.iter().any(|pod| service.controller().is_some_and(|owner| owner.uid == pod.metadata.uid))
    });
    if !has_failed {
        objects.append(&mut Owned::ConfigMap.list(&pass)?);
    }
    // Services go before their pods, or the garbage collector would race us for them.
    let doomed = objects.iter().filter(|object| !object.is_deleting()).map(Object::reference);
    let doomed: Vec<_> = doomed.chain(pods.iter().map(|pod| pod.reference())).collect();
    if doomed.is_empty() {
        pass.status.completion_time = Some(pass.now);
    }
    let mut decision = pass.write();
    decision.append(delete(&pass, doomed));
    Ok(decision)
}

pub fn finalize(pass: &Pass) -> Result<Option<Decision>> {
    let (mut doomed, mut decision) = (Vec::new(), Decision::default());
    for owned in [Owned::Service, Owned::ConfigMap, Owned::Pod] {
        for object in owned.list::<Object>(pass)? {
            match object.metadata.deletion_timestamp.map(|due| TERMINATION_TIMEOUT.after(due)) {
                None => doomed.push(object.reference()),
                Some(limit) if pass.now < limit => {
                    decision.wait(owned::key_of(&object), format!("the {owned:?} is terminating")).wake_at(limit);
                }
                Some(_) => {}
            }
        }
    }
    decision.append(delete(pass, doomed));
    Ok(Some(decision).filter(|decision| *decision != Decision::default()))
}

/// Each deletion is a group of its own, so that one refusal keeps nothing else alive.
fn delete(pass: &Pass, doomed: Vec<ObjectRef>) -> Decision {
    let mut decision = Decision::default();
    for target in doomed.into_iter().take(MAX_BATCH) {
        let (group, mut deletion) = (target.to_string(), Decision::default());
        if let Some(refusal) = pass.cx.refused().iter().find(|refusal| refusal.target.uid == target.uid) {
            let subject = owned::key(target.namespace.as_deref().unwrap_or_default(), &target.name);
            deletion.wait(subject, format!("{group} cannot be deleted yet: {}", refusal.message));
        }
        deletion.delete(target);
        decision.append_group(&group, deletion);
    }
    decision
}

fn fail_unfinished(pass: &mut Pass) {
    let status = &mut pass.status;
    if status.party_task_status.is_empty() {
        let parties = pass.task.spec.parties.iter().filter(|party| !party.domain_id.is_empty());
        status.party_task_status.extend(parties.map(|party| PartyStatus {
            domain_id: party.domain_id.clone(),
            role: party.role.clone(),
            ..PartyStatus::default()
        }));
    }
    let parties = status.party_task_status.iter_mut().map(|party| &mut party.phase);
    for phase in parties.chain(status.pod_statuses.values_mut().map(|pod| &mut pod.pod_phase)) {
        if !phase.is_finished() {
            *phase = Phase::Failed;
        }
    }
}
