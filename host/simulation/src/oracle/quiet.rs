//! What must be so whenever the machine has seen everything and has put nothing off.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use phasegate_api::names::{FINALIZER, label};
use phasegate_api::{JobRef, NodeTask};
use phasegate_contract::{HostAction, NodeState, Progress, Recovery, Run};
use phasegate_rollout::{HOST_CLAIM, Query};

use super::blockers::{job_is_active, neglected_nodes};
use super::recount::Recount;
use super::waves::check_wave_status;
use super::{Check, Facts, Invariant, Oracle, ensure};
use crate::api::{Object, Resource};

/// What the driver holds for a quiet machine.
pub struct QuietHost<'a> {
    pub wake: Option<Timestamp>,
    /// The calls that it has not been told to forget.
    pub calls: Vec<(&'a JobRef, &'a Query)>,
    /// By job UID.
    pub published: &'a BTreeMap<String, Progress>,
}

const LOST: Invariant = Invariant::NoLostWakeUp;

impl Oracle {
    pub fn check_quiet(&mut self, facts: &Facts, host: &QuietHost) -> Check {
        let stored = facts.stored;
        // If nothing else happens, the machine sleeps until its timer, so nothing may come due before then either.
        // A node that was heard and is not Ready has until its Lease runs out. The machine is at work until that timer.
        let is_down = |uid: &str| facts.stored.with_uid(Resource::Node, uid).is_some_and(|node| !node.is_ready());
        let is_unseen = |task: &NodeTask| task.awaits_recovery() || task.is_overdue_in_change();
        if host.wake.is_some() && facts.stored.tasks().any(|task| is_unseen(task) && is_down(&task.spec.node_uid)) {
            return Ok(());
        }
        let last_moment =
            host.wake.map_or(facts.now + SignedDuration::from_hours(1), |wake| wake - SignedDuration::from_millis(1));
        for now in [facts.now, last_moment] {
            let neglected = neglected_nodes(&Facts { now, ..*facts });
            ensure!(neglected.is_empty(), LOST, "the machine sleeps at {now}, and nothing holds back {neglected:?}");
        }
        stored.tasks().filter(|task| task.holds_node()).try_for_each(|task| check_task(facts, host, task))?;
        let unseen = stored.all(Resource::Task).find(|task| task.task().awaits_recovery()).map(|task| &task.key.name);
        ensure!(unseen.is_none(), LOST, "the machine sleeps, and has not looked at the node of {unseen:?}");
        let is_lost = |task: &&NodeTask| task.is_overdue_in_change() && is_down(&task.spec.node_uid);
        let lost = stored.tasks().find(is_lost).map(|task| &task.spec.node_name);
        ensure!(lost.is_none(), Invariant::BrokenNodes, "{lost:?} went down under a claim, and is not marked");
        let is_left = |task: &&NodeTask| task.status.as_ref().is_some_and(|it| it.step_object.is_some());
        let left = stored.tasks().filter(|task| task.claim() != Some(HOST_CLAIM)).find(is_left);
        let left = left.and_then(|task| task.metadata.name.as_ref());
        ensure!(left.is_none(), Invariant::NothingLeft, "the order of {left:?} has not been cleaned up");
        stored.all(Resource::Pod).try_for_each(|pod| check_step_pod(facts, pod))?;
        for node in stored.all(Resource::Node) {
            let owner = node.cordoned_by().map(|name| stored.named(Resource::Task, name));
            let is_broken = node.broken().is_some();
            let is_needed =
                owner.map(|task| node.is_cordoned() && (is_broken || task.is_some_and(|it| it.task().holds_node())));
            let is_left =
                is_needed == Some(false) || is_needed.is_none() && self.nodes.cordoned_by_host.contains(&node.uid);
            ensure!(!is_left, Invariant::NothingLeft, "the host's cordon or annotation stays on {}", node.key);
        }
        for object in stored.all(Resource::Rollout) {
            let recount = Recount::new(object.rollout(), stored);
            if check_teardown(facts, object, &recount)? {
                check_report(host, &recount)?;
                self.check_waits(facts, &recount)?;
            }
        }
        self.note_lines(facts);
        self.reached.insert("host: quiet");
        check_settled(facts, host)
    }
}

/// The host owes a task that holds its node nothing that it could do now, and will wake for its deadline.
fn check_task(facts: &Facts, host: &QuietHost, task: &NodeTask) -> Check {
    let (name, spec) = (task.metadata.name.as_deref().unwrap_or_default(), &task.spec);
    let rollout = facts.stored.rollout_of(&spec.job.uid);
    ensure!(facts.stored.with_uid(Resource::Node, &spec.node_uid).is_some(), LOST, "{name} holds a node that is gone");
    ensure!(rollout.is_none_or(|it| !it.spec.skipped_nodes.contains(&spec.node_name)), LOST, "{name} is not skipped");
    let is_own = |pod: &&std::rc::Rc<Object>| pod.owner_task().is_some_and(|(owner, _)| owner == name);
    let mut pods = facts.stored.all(Resource::Pod).filter(is_own).filter(|pod| !pod.has_ended());
    let is_stopping = task.current_step().is_none();
    let has_pod = pods.any(|pod| pod.is_deleting() || !is_stopping);
    // An order that was deleted is waited for too.
    let noted = task.status.as_ref().and_then(|status| status.step_object.as_ref());
    let has_order =
        noted.is_some_and(|it| facts.stored.named(Resource::Order, &it.name).is_none_or(|it| !it.phase().is_empty()));
    let is_held = spec.hold.is_some();
    ensure!(
        task.claim() != Some(HOST_CLAIM) || has_pod || has_order || is_held,
        LOST,
        "the host claims {name}, and neither runs nor stops a pod or an order"
    );
    if task.phase().is_final() {
        return Ok(());
    }
    let is_cancelled = rollout.is_none_or(|it| it.cancel_reason().is_some());
    ensure!(!is_cancelled || spec.cancel.is_some(), LOST, "{name} has not been told to stop");
    let awaits_approval = task.status.as_ref().is_some_and(|status| status.awaiting_approval) && !spec.approved;
    let is_due = task.open_recheck().is_some()
        || awaits_approval && task.stop_reason().is_none() && rollout.is_some_and(|it| it.approves(&spec.node_name));
    ensure!(!is_due || is_held, LOST, "{name} is neither held nor let go on");
    let is_timed = match (task.claim(), task.current_step().map(|step| &step.run)) {
        _ if is_held => false,
        (Some(_), _) => !awaits_approval || task.stop_reason().is_some(),
        (None, Some(Run::Agent { .. })) => true,
        (None, Some(Run::Host(HostAction::Approval))) if awaits_approval => false,
        (None, Some(Run::Host(HostAction::WaitReady { .. }))) => {
            ensure!(host.wake.is_some(), LOST, "the machine has no timer for the health gate of {name}");
            false
        }
        (None, step) => return Err(LOST.broken(format!("the host leaves {name} at {step:?}"))),
    };
    ensure!(spec.deadline.is_some() == is_timed, Invariant::Deadlines, "{name} has the deadline {:?}", spec.deadline);
    let wakes_in_time = spec.deadline.is_none_or(|deadline| host.wake.is_some_and(|wake| wake <= deadline));
    ensure!(wakes_in_time, Invariant::Deadlines, "the machine sleeps through the deadline of {name}");
    Ok(())
}

/// A step's pod stays while it is needed, and afterwards only if it failed and its task is still there.
fn check_step_pod(facts: &Facts, pod: &Object) -> Check {
    let Some((_, uid)) = pod.owner_task() else { return Ok(()) };
    let task = facts.stored.with_uid(Resource::Task, uid).map(|task| task.task());
    if task.is_some_and(|task| task.claim() == Some(HOST_CLAIM)) {
        return Ok(());
    }
    let may_stay = pod.is_deleting() || task.is_some() && pod.value["status"]["phase"] == "Failed";
    ensure!(may_stay && pod.finalizers().next().is_none(), Invariant::NothingLeft, "{} is left behind", pod.key);
    Ok(())
}

/// Says whether the rollout still reports, which it does not once its tasks are being deleted.
fn check_teardown(facts: &Facts, object: &Object, recount: &Recount) -> Check<bool> {
    let (name, rollout) = (&object.key.name, recount.rollout);
    let job = facts.stored.with_uid(Resource::Job, &rollout.spec.job.uid);
    ensure!(
        object.is_deleting() || job.is_some_and(|job| !job.is_deleting()),
        Invariant::NothingLeft,
        "{name} outlives its job"
    );
    let is_active = job_is_active(facts.stored, &rollout.spec.job.uid);
    let goes_on = rollout.conclusion().is_none() && rollout.cancel_reason().is_none();
    ensure!(is_active || !goes_on, LOST, "{name} goes on after its job has ended");
    let is_due = recount.is_dismantled() && !is_active && !recount.tasks().any(NodeTask::locks_node);
    ensure!(
        !is_due || object.finalizers().all(|it| it != FINALIZER),
        Invariant::NothingLeft,
        "{name} is not torn down"
    );
    Ok(!is_due)
}

fn check_report(host: &QuietHost, recount: &Recount) -> Check {
    let (rollout, totals) = (recount.rollout, recount.totals());
    let (name, status) = (&rollout.spec.job.name, rollout.status.clone().unwrap_or_default());
    ensure!(status.totals == totals, Invariant::TrueResults, "{name} shows {:?}, not {totals:?}", status.totals);
    ensure!(status.failures == totals.failures(), Invariant::TrueResults, "{name} shows {} failures", status.failures);
    let broken = recount.tasks().filter(|task| task.spec.recovery == Some(Recovery::Broken)).count();
    ensure!(status.broken as usize == broken, Invariant::BrokenNodes, "{name} shows {} broken nodes", status.broken);
    let has_deadline = status.waits.iter().any(|wait| wait.reason.contains("this node waits until"));
    ensure!(!has_deadline || host.wake.is_some(), Invariant::Deadlines, "{name} waits for a stuck zone with no timer");
    if status.conclusion.is_none() {
        ensure!(recount.ending().is_none(), LOST, "{name} is over and has no conclusion");
        check_wave_status(recount)?;
        let is_skipped = |row: &&super::recount::Row| rollout.spec.skipped_nodes.contains(&row.target.name);
        let queued = recount.rows.iter().filter(is_skipped).find(|row| row.state == NodeState::Pending);
        ensure!(queued.is_none(), LOST, "{name} keeps a skipped node in its queue");
    }
    let shown = host.published.get(&rollout.spec.job.uid);
    let shown =
        shown.map(|it| (it.totals, it.conclusion.clone(), it.nodes.iter().map(|node| node.state).collect::<Vec<_>>()));
    let states = recount.rows.iter().map(|row| recount.shown_state(row)).collect();
    let due = (status.validated || status.conclusion.is_some()).then_some((totals, status.conclusion, states));
    ensure!(shown == due, Invariant::TrueResults, "the plugin of {name} is shown {shown:?}, not {due:?}");
    Ok(())
}

/// A job that is over keeps one subscription, to hear of its deletion. One that is gone keeps nothing.
fn check_settled(facts: &Facts, host: &QuietHost) -> Check {
    let stored = facts.stored;
    for (job, query) in &host.calls {
        let rollout = stored.rollout_of(&job.uid);
        let mut objects = [Resource::Rollout, Resource::Task, Resource::Pod].into_iter().flat_map(|it| stored.all(it));
        let exists = objects.any(|object| object.label(label::JOB_UID) == Some(&job.uid));
        let copies = host.calls.iter().filter(|other| *other == &(*job, *query)).count();
        let is_needed = match query {
            Query::Job => exists && copies == 1,
            Query::Plan | Query::Gate { .. } => rollout.is_some_and(|it| it.conclusion().is_none()) && copies == 1,
            Query::StepObject(query) => {
                let is_claimed =
                    |task: &NodeTask| task.spec.node_uid == query.node.uid && task.claim() == Some(HOST_CLAIM);
                stored.tasks().any(is_claimed) && copies == 1
            }
            _ => rollout.is_some_and(|it| it.conclusion().is_none()),
        };
        ensure!(is_needed, Invariant::Settled, "{} keeps {copies} of the subscription {query:?}", job.name);
    }
    let leaked = host.published.keys().find(|uid| stored.rollout_of(uid).is_none());
    ensure!(leaked.is_none(), Invariant::Settled, "the progress of job {leaked:?} outlives its rollout");
    let all_over = stored.rollouts().all(|it| it.conclusion().is_some())
        && stored.all(Resource::Node).all(|node| node.broken().is_none())
        && !stored.tasks().any(NodeTask::has_object_steps_left);
    ensure!(!all_over || host.wake.is_none(), Invariant::Settled, "every job is over, and the machine keeps a timer");
    Ok(())
}
