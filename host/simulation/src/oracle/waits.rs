//! Whether a quiet rollout names what it waits for, and names nothing that is untrue.

use phasegate_api::{JobWait, NodeTask};
use phasegate_contract::{HostAction, NodeState, Run};
use phasegate_rollout::HOST_CLAIM;

use super::blockers::{self, Blocker, job_is_active};
use super::recount::Recount;
use super::{Check, Facts, Invariant, Oracle, ensure};
use crate::api::Resource;
use crate::plugins::{DEFERRED, DENIED, HELD};

/// What a wait claims.
#[derive(Clone, Copy)]
enum Claim {
    /// This blocks the job, or the node that is the wait's subject.
    Blocked(Blocker),
    /// This is so of the task that holds the subject.
    Task(fn(&Facts, &NodeTask) -> bool),
    /// An older job is in line for the node or its zone, or has yet to change the node.
    BehindOlder,
    /// The rollout has been deleted, and its job has not.
    OutlivedByJob,
}

/// Every wait that a quiet rollout can show: words from its reason, its name among the outcomes, and its claim.
const WAITS: &[(&str, &str, Claim)] = &[
    ("no plugin serves", "wait: no plugin", Claim::Blocked(Blocker::NoPlugin)),
    ("is paused", "wait: paused", Claim::Blocked(Blocker::Paused)),
    ("soak until", "wait: soak", Claim::Blocked(Blocker::Soak)),
    ("soaks until", "wait: soak of a wave", Claim::Blocked(Blocker::Soak)),
    ("stands still with", "wait: soak stands still", Claim::Blocked(Blocker::Gate)),
    ("starts the next wave", "wait: wave approval", Claim::Blocked(Blocker::WaveApproval)),
    ("above the operator's bound", "wait: over the bound", Claim::Blocked(Blocker::OverBound)),
    ("the node's own maintenance window", "wait: node's own window", Claim::Blocked(Blocker::OwnWindow)),
    ("has no timeZone", "wait: no time zone", Claim::Blocked(Blocker::OwnWindow)),
    ("which is no time zone", "wait: unknown time zone", Claim::Blocked(Blocker::OwnWindow)),
    ("starts the rest", "wait: canary approval", Claim::Blocked(Blocker::WaveApproval)),
    ("outside the maintenance window", "wait: window", Claim::Blocked(Blocker::Window)),
    (HELD, "wait: gate", Claim::Blocked(Blocker::Gate)),
    (DENIED, "wait: grant", Claim::Blocked(Blocker::PluginFails)),
    (DEFERRED, "wait: deferred", Claim::Blocked(Blocker::Deferred)),
    ("not ready; it has until", "wait: not Ready", Claim::Blocked(Blocker::NotReady)),
    ("is working on the node", "wait: node locked", Claim::Blocked(Blocker::Locked)),
    ("has not let go of the node", "wait: node locked by an overdue task", Claim::Blocked(Blocker::Overdue)),
    ("are disrupted", "wait: zone full", Claim::Blocked(Blocker::ZoneFull)),
    ("is older and goes first", "wait: older job", Claim::BehindOlder),
    ("has not picked up", "wait: agent", Claim::Task(|_, task| task.claim().is_none() && !is_at_health_gate(task))),
    ("awaits `phasegate job approve`", "wait: approval", Claim::Task(|_, task| awaits_approval(task))),
    ("told to stop", "wait: stopping", Claim::Task(|_, task| task.spec.cancel.is_some() && task.claim().is_some())),
    ("its runner has not let go;", "wait: overdue", Claim::Task(|_, task| task.phase().is_final())),
    ("its work may go on", "wait: overdue order", Claim::Task(|_, task| task.phase().is_final())),
    (
        "must stay Ready",
        "wait: health gate",
        Claim::Task(|facts, task| is_at_health_gate(task) && is_ready(facts, task)),
    ),
    ("not Ready yet", "wait: unhealthy", Claim::Task(|facts, task| is_at_health_gate(task) && !is_ready(facts, task))),
    ("the rollout stays until", "wait: job's end", Claim::OutlivedByJob),
];

fn is_at_health_gate(task: &NodeTask) -> bool {
    task.current_step().is_some_and(|step| matches!(step.run, Run::Host(HostAction::WaitReady { .. })))
}

fn awaits_approval(task: &NodeTask) -> bool {
    task.status.as_ref().is_some_and(|status| status.awaiting_approval)
        && !task.spec.approved
        && task.stop_reason().is_none()
}

fn is_ready(facts: &Facts, task: &NodeTask) -> bool {
    facts.stored.with_uid(Resource::Node, &task.spec.node_uid).is_some_and(|node| node.is_ready())
}

impl Oracle {
    pub(super) fn check_waits(&mut self, facts: &Facts, recount: &Recount) -> Check {
        let (rollout, named) = (recount.rollout, Invariant::NamedWaits);
        let (name, waits) = (&rollout.spec.job.name, rollout.status.as_ref().map_or(&[][..], |status| &status.waits));
        // While the host stops a task's pod, it shows the reason for which the task ended.
        let quotes_task = |wait: &&JobWait| {
            let mut tasks =
                recount.tasks().filter(|task| task.spec.node_name == wait.subject && task.claim() == Some(HOST_CLAIM));
            tasks.any(|task| task.status.as_ref().is_some_and(|status| status.reason == wait.reason))
        };
        for wait in waits.iter().filter(|wait| !quotes_task(wait)) {
            let Some((_, outcome, claim)) = WAITS.iter().find(|(words, ..)| wait.reason.contains(words)) else {
                return Err(named.broken(format!("{name} shows {wait:?}, which the oracle does not know")));
            };
            ensure!(is_true(facts, recount, wait, *claim), named, "{name} shows {wait:?}, which is not so");
            self.reached.insert(outcome);
        }
        let names = |node: &str| waits.iter().any(|wait| wait.subject == node);
        for task in recount.tasks().filter(|task| task.holds_node()) {
            // The kubelet is at work on a pod that the host has claimed, even if it is only stopping it.
            let is_at_work = task.claim() == Some(HOST_CLAIM)
                || task.claim().is_some() && !task.phase().is_final() && !awaits_approval(task);
            self.reached.extend(task.spec.hold.as_ref().map(|_| "checkpoint: held"));
            ensure!(
                is_at_work && task.spec.hold.is_none() || names(&task.spec.node_name),
                named,
                "{name} does not say why {} stands still",
                task.spec.node_name
            );
        }
        let candidates = recount.candidates();
        if !candidates.is_empty() && recount.has_free_slot(&facts.plugins.operator) {
            let is_explained = names("") || candidates.iter().all(|row| names(&row.target.name));
            ensure!(is_explained, named, "{name} has a free slot and does not say why it starts nothing");
        }
        Ok(())
    }
}

fn is_true(facts: &Facts, recount: &Recount, wait: &JobWait, claim: Claim) -> bool {
    let (rollout, row) = (recount.rollout, recount.position(&wait.subject).map(|at| &recount.rows[at]));
    match (claim, row) {
        (Claim::Blocked(_), _) if rollout.conclusion().is_some() => false,
        (Claim::Blocked(blocker), None) => blockers::of_job(facts, recount).contains(&blocker),
        (Claim::BehindOlder, _) => {
            [Blocker::Promised, Blocker::OthersTurn].iter().any(|it| is_true(facts, recount, wait, Claim::Blocked(*it)))
        }
        (Claim::Blocked(blocker), Some(row)) if row.state == NodeState::Running => {
            let is_held = row.tasks.iter().flatten().any(|task| task.spec.hold.as_ref() == Some(&wait.reason));
            is_held
                && [blockers::of_job(facts, recount), blockers::of_node_itself(facts, rollout, row)]
                    .concat()
                    .contains(&blocker)
        }
        (Claim::Blocked(blocker), Some(row)) => {
            row.state == NodeState::Pending && blockers::of_node(facts, rollout, row).contains(&blocker)
        }
        (Claim::Task(holds), row) => {
            row.iter().flat_map(|row| row.tasks.iter().flatten()).any(|task| task.holds_node() && holds(facts, task))
        }
        (Claim::OutlivedByJob, _) => recount.is_dismantled() && job_is_active(facts.stored, &rollout.spec.job.uid),
    }
}
