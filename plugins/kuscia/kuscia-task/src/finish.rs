//! Succeeded, Failed and deleted: clean up in every party's namespace.

use kuscia::task::{PartyStatus, Phase};
use phasegate_sdk::{Decision, Duration, Object, Result, Timestamp};

use crate::owned::{self, Owned};
use crate::pass::Pass;
use crate::roll_up::{self, Verdict};
use crate::{ports, reservation, running};

/// How long past its grace period a terminating object holds up the deletion of its task. The pod of
/// a lost node never goes by itself.
const TERMINATION_TIMEOUT: Duration = Duration::from_secs(30);

/// Failed pods stay for their logs, with their Services, and so does the config of a failed task.
pub fn handle(mut pass: Pass) -> Result<Decision> {
    pass.status.start_time.get_or_insert(pass.now);
    end_parties(&mut pass);
    let (kept, pods): (Vec<_>, Vec<_>) =
        pass.pods.iter().filter(|pod| !pod.is_deleting()).partition(|pod| pod.status.phase == Phase::Failed);
    let mut objects: Vec<Object> = Owned::Service.list(&pass)?;
    objects.retain(|service| {
        !kept.iter().any(|pod| service.controller().is_some_and(|owner| owner.uid == pod.metadata.uid))
    });
    let (has_succeeded, in_use_until) = (pass.status.phase == Some(Phase::Succeeded), ports_in_use_until(&pass));
    let mut config_maps: Vec<Object> = Owned::ConfigMap.list(&pass)?;
    let claims_wait = in_use_until.filter(|_| config_maps.iter().any(ports::is_claim));
    config_maps.retain(|it| if ports::is_claim(it) { claims_wait.is_none() } else { has_succeeded });
    objects.extend(config_maps.into_iter().chain(reservation::find(&pass)?));
    // Services go before their pods, or the garbage collector would race us for them.
    let doomed = objects.iter().filter(|object| !object.is_deleting()).map(Object::reference);
    let doomed: Vec<_> = doomed.chain(pods.iter().map(|pod| pod.reference())).collect();
    if doomed.is_empty()
        && claims_wait.is_none()
        && !pass.pods.iter().any(|pod| pod.has_finalizer(kuscia::TASK_FINALIZER))
    {
        pass.status.completion_time = Some(pass.now);
    }
    let mut decision = pass.write();
    decision.append(owned::delete(&pass, doomed));
    if let Some(limit) = claims_wait {
        decision.wait("", "its ports stay claimed until its pods have stopped").wake_at(limit);
    }
    Ok(decision)
}

/// A task whose pods have done their work still records that, or its job would run it again.
pub fn finalize(mut pass: Pass) -> Result<Option<Decision>> {
    let is_open = matches!(pass.status.phase, Some(Phase::Pending | Phase::Running));
    if is_open && matches!(roll_up::judge(&mut pass), Verdict::Succeeded) {
        return Ok(Some(running::succeed(pass)));
    }
    let (mut doomed, mut decision) = (Vec::new(), pass.write());
    doomed.extend(reservation::find(&pass)?.filter(|group| !group.is_deleting()).map(|group| group.reference()));
    for owned in [Owned::Service, Owned::ConfigMap, Owned::Pod] {
        for object in owned.list::<Object>(&pass)? {
            match object.metadata.deletion_timestamp.map(|due| TERMINATION_TIMEOUT.after(due)) {
                None if ports::is_claim(&object) && ports_in_use_until(&pass).is_some() => {}
                None => doomed.push(object.reference()),
                Some(limit) if pass.now < limit => {
                    decision.wait(owned::key_of(&object), format!("the {owned:?} is terminating")).wake_at(limit);
                }
                Some(_) => {}
            }
        }
    }
    decision.append(owned::delete(&pass, doomed));
    Ok(Some(decision).filter(|decision| *decision != Decision::default()))
}

/// While a pod may still listen on its ports: when to look again.
fn ports_in_use_until(pass: &Pass) -> Option<Timestamp> {
    let live = pass.pods.iter().filter(|pod| !pod.status.phase.is_finished());
    let limits = live.map(|pod| TERMINATION_TIMEOUT.after(pod.metadata.deletion_timestamp.unwrap_or(pass.now)));
    limits.filter(|limit| pass.now < *limit).max()
}

/// A party ends as its pods do. One that never had any has failed.
fn end_parties(pass: &mut Pass) {
    let status = &mut pass.status;
    if !status.pod_statuses.is_empty() {
        roll_up::judge(pass);
    } else if status.party_task_status.is_empty() {
        let parties = pass.task.spec.parties.iter().filter(|party| !party.domain_id.is_empty());
        status.party_task_status.extend(parties.map(|party| PartyStatus {
            domain_id: party.domain_id.clone(),
            role: party.role.clone(),
            phase: Phase::Failed,
            ..PartyStatus::default()
        }));
    }
}
