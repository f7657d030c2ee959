//! Rolls the pods up into parties, and the parties into the task.

use kuscia::names;
use kuscia::status::brief;
use kuscia::task::{Phase, PodStatus, quorum};
use phasegate_sdk::{Decision, Timestamp};

use crate::creation::CREATE_FAILED;
use crate::pass::Pass;
use crate::pod_state::{NOT_CREATED, Pod};
use crate::{layout, owned, reservation};

pub enum Verdict {
    /// With what the task waits for.
    Open(Decision),
    Succeeded,
    Failed {
        reason: &'static str,
        message: String,
    },
}

/// Also records the phase of each party.
pub fn judge(pass: &mut Pass) -> Verdict {
    let (spec, status) = (&pass.task.spec, &mut pass.status);
    let lifecycle = spec.schedule_config.lifecycle();
    let (mut waits, mut reserved, mut is_one_unplaced) = (Decision::default(), 0, false);
    for party in &mut status.party_task_status {
        let key = |index| owned::key(&party.domain_id, &layout::pod_name(pass.task.name(), &party.role, index));
        let entries = (0..).map_while(|index| status.pod_statuses.get_key_value(&key(index)));
        // The start time covers a host whose clock is ahead of the API server's.
        let deadline = |made: Timestamp| lifecycle.after(made.max(status.start_time.unwrap_or(made)));
        let counted: Vec<_> = entries
            .map(|(key, entry)| CountedPod::new(key, entry, &pass.pods, entry.create_time.map(deadline), pass.now))
            .collect();
        let needed = spec.needed_pods(party, counted.len());
        reserved += usize::from(counted.iter().filter(|pod| is_placed(pod.entry)).count() >= needed);
        is_one_unplaced |= counted.iter().any(|pod| pod.is_late && !is_placed(pod.entry));
        if party.phase.is_finished() {
            continue;
        }
        party.phase = roll_up(&counted.iter().map(|pod| pod.phase).collect::<Vec<_>>(), needed);
        if let Some(pod) = counted.iter().find(|pod| pod.phase == Phase::Failed && party.phase == Phase::Failed) {
            let late = if pod.is_late { format!("has not started within {lifecycle}, and ") } else { String::new() };
            party.message = brief(&format!("pod {} {late}{}", pod.key, activity(pod.entry)));
        }
        for pod in counted.iter().filter(|pod| !pod.phase.is_finished() && pod.entry.create_time.is_some()) {
            waits.wait(pod.key, activity(pod.entry));
            if let Some(due) = pod.due {
                waits.wake_at(due);
            }
        }
    }

    let parties: Vec<_> = status.party_task_status.iter().map(|party| party.phase).collect();
    let needed = quorum(spec.schedule_config.min_reserved_members, parties.len()).min(parties.len());
    match roll_up(&parties, needed) {
        _ if parties.is_empty() => Verdict::Open(waits),
        Phase::Succeeded => Verdict::Succeeded,
        Phase::Failed if reserved < needed && is_one_unplaced => {
            let unplaced = status.pod_statuses.iter().filter(|(_, entry)| !is_placed(entry));
            let causes: Vec<_> = unplaced.map(|(key, entry)| format!("; pod {key} {}", activity(entry))).collect();
            let mut message = format!("{reserved} of the {needed} parties needed were scheduled within {lifecycle}");
            if let Some(group) =
                status.conditions.find(reservation::RESERVED, false).filter(|it| !it.message.is_empty())
            {
                message = format!("{message}; {}", group.message);
            }
            Verdict::Failed { reason: reservation::FAILED, message: message + &causes.concat() }
        }
        Phase::Failed => {
            let failed = status.party_task_status.iter().filter(|party| party.phase == Phase::Failed);
            let causes: Vec<_> = failed
                .map(|party| format!("party {}: {}", names::party(&party.domain_id, &party.role), party.message))
                .collect();
            let is_unmade = status.pod_statuses.values().any(|entry| entry.reason == NOT_CREATED);
            Verdict::Failed {
                reason: if is_unmade { CREATE_FAILED } else { "PartyFailed" },
                message: causes.join("; "),
            }
        }
        _ => Verdict::Open(waits),
    }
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

/// A pod as the roll-up counts it.
struct CountedPod<'a> {
    key: &'a str,
    entry: &'a PodStatus,
    phase: Phase,
    /// Its deadline, while it has not started.
    due: Option<Timestamp>,
    is_late: bool,
}

impl<'a> CountedPod<'a> {
    fn new(key: &'a str, entry: &'a PodStatus, pods: &[Pod], deadline: Option<Timestamp>, now: Timestamp) -> Self {
        let pod = owned::find(pods, &entry.namespace, &entry.pod_name).filter(|_| !entry.pod_phase.is_finished());
        let state = pod.map(|pod| &pod.status);
        let due = deadline.filter(|_| entry.pod_phase == Phase::Pending || state.is_some_and(|it| it.cannot_pull()));
        let is_late = due.is_some_and(|due| due <= now);
        let has_failed = is_late || entry.pod_phase == Phase::Unknown || state.is_some_and(|it| it.is_broken());
        Self { key, entry, phase: if has_failed { Phase::Failed } else { entry.pod_phase }, due, is_late }
    }
}

fn is_placed(entry: &PodStatus) -> bool {
    !entry.node_name.is_empty() || matches!(entry.pod_phase, Phase::Running | Phase::Succeeded)
}

fn activity(entry: &PodStatus) -> String {
    let mut words = vec![match (entry.pod_phase, entry.node_name.as_str()) {
        (Phase::Pending, _) if entry.create_time.is_none() => "has not been made".into(),
        (Phase::Pending, "") => "waits for a node".into(),
        (Phase::Pending, node) => format!("is starting on {node}"),
        (Phase::Failed, _) => "failed".into(),
        (phase, _) => format!("is {phase:?}"),
    }];
    words.extend([&entry.reason, &entry.message].into_iter().filter(|text| !text.is_empty()).cloned());
    words.join(": ")
}
