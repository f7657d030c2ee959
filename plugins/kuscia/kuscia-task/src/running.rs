//! Running: roll the pods up into parties, and the parties into the task.

use kuscia::names;
use kuscia::status::brief;
use kuscia::task::{Phase, PodStatus, quorum};
use phasegate_sdk::{Decision, Object, Result};

use crate::layout;
use crate::owned::{self, Owned};
use crate::pass::Pass;
use crate::pending::RESOURCE_CREATED;
use crate::pod_state::{self, Pod};

const SUCCESS: &str = "Success";

/// Also serves a pending task whose pods exist, which runs once one of them does.
pub fn handle(mut pass: Pass) -> Result<Decision> {
    let spec = &pass.task.spec;
    let pods = Owned::Pod.list(&pass)?;
    refresh(&mut pass, &pods)?;
    let lifecycle = spec.schedule_config.lifecycle();
    let created = pass.status.conditions.find(RESOURCE_CREATED, true).and_then(|found| found.last_transition_time);
    let deadline = lifecycle.after(created.or(pass.status.start_time).unwrap_or(pass.now));
    let is_overdue = pass.now >= deadline;

    let (mut waits, mut reserved) = (Decision::default(), 0);
    let status = &mut pass.status;
    for party in &mut status.party_task_status {
        let key = |index| owned::key(&party.domain_id, &layout::pod_name(pass.task.name(), &party.role, index));
        let entries = (0..).map_while(|index| status.pod_statuses.get_key_value(&key(index)));
        let counted: Vec<_> = entries.map(|(key, entry)| CountedPod::new(key, entry, &pods, is_overdue)).collect();
        let asked = spec.parties.iter().find(|asked| asked.domain_id == party.domain_id && asked.role == party.role);
        let needed = quorum(asked.map_or(0, |asked| asked.min_reserved_pods), counted.len()).min(counted.len());
        reserved += usize::from(counted.iter().filter(|pod| is_placed(pod.entry)).count() >= needed);
        if party.phase.is_finished() {
            continue;
        }
        party.phase = roll_up(&counted.iter().map(|pod| pod.phase).collect::<Vec<_>>(), needed);
        if let Some(pod) = counted.iter().find(|pod| pod.phase == Phase::Failed && party.phase == Phase::Failed) {
            party.message = brief(&format!("pod {} {}", pod.key, activity(pod.entry)));
        }
        for pod in counted.iter().filter(|pod| !pod.phase.is_finished()) {
            waits.wait(pod.key, activity(pod.entry));
            if pod.races_deadline && !is_overdue {
                waits.wake_at(deadline);
            }
        }
    }

    let parties: Vec<_> = status.party_task_status.iter().map(|party| party.phase).collect();
    let needed = quorum(spec.schedule_config.min_reserved_members, parties.len()).min(parties.len());
    let was_running = status.phase == Some(Phase::Running);
    match roll_up(&parties, needed) {
        Phase::Failed => {
            let failed = status.party_task_status.iter().filter(|party| party.phase == Phase::Failed);
            let causes: Vec<_> = failed
                .map(|party| format!("party {}: {}", names::party(&party.domain_id, &party.role), party.message))
                .collect();
            return Ok(fail(pass, "PartyFailed", &causes.join("; ")));
        }
        Phase::Succeeded if was_running => {
            status.phase = Some(Phase::Succeeded);
            status.conditions.affirm(SUCCESS, pass.now);
            return Ok(pass.write());
        }
        _ if reserved < needed && is_overdue => {
            let unplaced = status.pod_statuses.iter().filter(|(_, entry)| !is_placed(entry));
            let causes: Vec<_> = unplaced.map(|(key, entry)| format!("; pod {key} {}", activity(entry))).collect();
            let message = format!("{reserved} of the {needed} parties needed were scheduled within {lifecycle}");
            return Ok(fail(pass, "TaskResourceGroupPhaseFailed", &(message + &causes.concat())));
        }
        _ if status.pod_statuses.values().any(|entry| entry.pod_phase != Phase::Pending) => {
            status.phase = Some(Phase::Running);
            status.conditions.affirm("Running", pass.now);
        }
        _ => {}
    }
    let mut decision = pass.write();
    decision.append(waits);
    Ok(decision)
}

/// Brings the entries of pods and Services up to date.
pub fn refresh(pass: &mut Pass, pods: &[Pod]) -> Result<()> {
    let services: Vec<Object> = Owned::Service.list(pass)?;
    for entry in pass.status.pod_statuses.values_mut() {
        let pod = find(pods, &entry.namespace, &entry.pod_name);
        pod_state::refresh(entry, pod);
    }
    for entry in pass.status.service_statuses.values_mut() {
        match find(&services, &entry.namespace, &entry.service_name) {
            Some(service) => entry.create_time = service.metadata.creation_timestamp,
            None => entry.reason = "ServiceNotExist".into(),
        }
    }
    Ok(())
}

/// The one rule for a party's pods and for a task's parties, of which `needed` must succeed.
fn roll_up(phases: &[Phase], needed: usize) -> Phase {
    let count = |phase| phases.iter().filter(|other| **other == phase).count();
    if phases.len() - count(Phase::Failed) < needed {
        Phase::Failed
    } else if count(Phase::Succeeded) >= needed {
        Phase::Succeeded
    } else if count(Phase::Running) > 0 {
        Phase::Running
    } else {
        Phase::Pending
    }
}

fn fail(mut pass: Pass, reason: &str, message: &str) -> Decision {
    pass.status.conditions.deny(SUCCESS, reason, message, pass.now);
    pass.fail(reason, message)
}

/// A pod as the roll-up counts it.
struct CountedPod<'a> {
    key: &'a str,
    entry: &'a PodStatus,
    phase: Phase,
    /// Whether the deadline alone could change the count.
    races_deadline: bool,
}

impl<'a> CountedPod<'a> {
    fn new(key: &'a str, entry: &'a PodStatus, pods: &[Pod], is_overdue: bool) -> Self {
        let state = find(pods, &entry.namespace, &entry.pod_name).map(|pod| &pod.status);
        let cannot_pull = state.is_some_and(|state| state.cannot_pull());
        let phase = match entry.pod_phase {
            phase if phase.is_finished() => phase,
            Phase::Unknown => Phase::Failed,
            _ if state.is_some_and(|state| state.is_broken()) || (cannot_pull && is_overdue) => Phase::Failed,
            phase => phase,
        };
        Self { key, entry, phase, races_deadline: cannot_pull || !is_placed(entry) }
    }
}

fn is_placed(entry: &PodStatus) -> bool {
    !entry.node_name.is_empty() || matches!(entry.pod_phase, Phase::Running | Phase::Succeeded)
}

fn activity(entry: &PodStatus) -> String {
    let mut words = vec![match (entry.pod_phase, entry.node_name.as_str()) {
        (Phase::Pending, "") => "waits for a node".into(),
        (Phase::Pending, node) => format!("is starting on {node}"),
        (Phase::Failed, _) => "failed".into(),
        (phase, _) => format!("is {phase:?}"),
    }];
    words.extend([&entry.reason, &entry.message].into_iter().filter(|text| !text.is_empty()).cloned());
    words.join(": ")
}

fn find<'a, Spec, Status>(
    objects: &'a [Object<Spec, Status>],
    namespace: &str,
    name: &str,
) -> Option<&'a Object<Spec, Status>> {
    objects.iter().find(|object| object.name() == name && object.metadata.namespace.as_deref() == Some(namespace))
}
