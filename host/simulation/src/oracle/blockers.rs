//! What really keeps a job or a node from starting, given that the host has seen everything.

use std::rc::Rc;

use jiff::Timestamp;
use phasegate_api::{NodeRollout, NodeTask};
use phasegate_contract::{Policy, TopologyLimit, Unavailable};

use super::membership::{WaveKind, WaveRecount};
use super::recount::{Recount, Row};
use super::{Facts, windows};
use crate::api::{Object, Objects, Resource};
use crate::plugins::{Gate, NodeRule};
use crate::scenario::ZONE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blocker {
    JobOver,
    NoPlugin,
    Paused,
    Soak,
    WaveApproval,
    /// The operator has lowered the bound below a tolerance of the job's.
    OverBound,
    Window,
    /// A window that follows the node's time zone is closed.
    OwnWindow,
    Gate,
    Deferred,
    PluginFails,
    NotReady,
    /// Another job's task has the node.
    Locked,
    /// That task has ended, but its runner has not let go.
    Overdue,
    ZoneFull,
    /// An older job may be waiting for the node or its zone.
    Promised,
    /// An older job of the same kind has yet to change the node.
    OthersTurn,
}

pub fn zone_of<'a>(objects: &'a Objects, node_uid: &str) -> Option<Option<&'a str>> {
    objects.with_uid(Resource::Node, node_uid).map(|node| node.label(ZONE))
}

/// The most nodes of a zone that a job lets be disrupted.
pub fn zone_limit(objects: &Objects, zone: Option<&str>, job: &Policy, operator: &Policy) -> Option<usize> {
    let size = objects.all(Resource::Node).filter(|node| node.label(ZONE) == zone).count();
    job.topology
        .iter()
        .chain(&operator.topology)
        .map(|TopologyLimit { max_disrupted, .. }| max_disrupted.of(size))
        .min()
}

/// The nodes of a zone that are broken, or that are locked by a disruptive task which `counts`.
pub fn disrupted_nodes<'a>(
    objects: &'a Objects,
    zone: Option<&str>,
    counts: impl Fn(&NodeTask) -> bool,
) -> Vec<&'a Rc<Object>> {
    let disrupts = |task: &NodeTask, node: &Object| {
        task.spec.node_uid == node.uid && task.spec.disruptive && task.locks_node() && counts(task)
    };
    let in_zone = objects.all(Resource::Node).filter(|node| node.label(ZONE) == zone);
    in_zone.filter(|node| node.broken().is_some() || objects.tasks().any(|task| disrupts(task, node))).collect()
}

/// Older jobs sort first. Creation times are in seconds, so the job's name and UID break ties.
pub fn age(rollout: &NodeRollout) -> (Option<&str>, &str, &str) {
    let spec = &rollout.spec;
    (spec.frozen_job["metadata"]["creationTimestamp"].as_str(), &spec.job.name, &spec.job.uid)
}

pub fn job_is_active(objects: &Objects, job_uid: &str) -> bool {
    objects.with_uid(Resource::Job, job_uid).is_some_and(|job| !job.is_deleting() && !job.has_ended())
}

pub fn of_job(facts: &Facts, recount: &Recount) -> Vec<Blocker> {
    let (spec, now) = (&recount.rollout.spec, facts.now);
    let (operator, ended) = (&facts.plugins.operator, recount.waves_just_ended());
    those_that_hold([
        (Blocker::JobOver, !job_is_active(facts.stored, &spec.job.uid)),
        (Blocker::NoPlugin, facts.plugins.removed),
        (Blocker::Paused, spec.paused),
        (Blocker::Soak, ended.iter().any(|wave| soaks(facts, recount.rollout, wave))),
        (Blocker::WaveApproval, ended.iter().any(|wave| recount.awaits_approval(wave))),
        (Blocker::OverBound, recount.is_over_bound(operator)),
        (Blocker::Window, !windows::are_open_for_job(&spec.policy, operator, now)),
        (Blocker::Gate, !facts.plugins.removed && !facts.plugins.lets_pass(&spec.job.uid, now)),
    ])
}

fn soaks(facts: &Facts, rollout: &NodeRollout, wave: &WaveRecount) -> bool {
    let (Some(soak), Some(status)) = (wave.policy.soak, &rollout.status) else { return false };
    let ended = status.ended_waves.iter().find(|ended| ended.wave == wave.number);
    let (since, soaked) = match wave.kind {
        WaveKind::Canaries => (status.canaries_passed_at, status.soaked),
        _ if wave.members.is_empty() => return false,
        _ => (ended.map(|it| it.ended_at), ended.map(|it| it.soaked).unwrap_or_default()),
    };
    if facts.plugins.judge_health() { soaked < soak } else { since.is_some_and(|it| facts.now < soak.after(it)) }
}

/// What keeps one queued node back, but for older jobs. A node that is gone has nothing to wait for.
pub fn of_node_itself(facts: &Facts, rollout: &NodeRollout, row: &Row) -> Vec<Blocker> {
    let (spec, stored) = (&rollout.spec, facts.stored);
    let Some(node) = stored.with_uid(Resource::Node, &row.target.uid) else { return Vec::new() };
    let disruptive = spec.stages[row.stage].disruptive;
    let holders = || stored.tasks().filter(|task| task.locks_node());
    let is_overdue = |task: &NodeTask| task.phase().is_final() && task.holds_node();
    let in_the_way = |task: &&NodeTask| task.spec.node_uid == node.uid && (disruptive || task.spec.disruptive);
    let zone = node.label(ZONE);
    let limit = zone_limit(stored, zone, &spec.policy, &facts.plugins.operator)
        .filter(|_| disruptive && node.broken().is_none());
    let rule = facts.plugins.rule(&spec.job.uid, &row.target.name, facts.now);
    those_that_hold([
        (Blocker::Deferred, matches!(rule, Some(NodeRule::Defer(_)))),
        (Blocker::PluginFails, rule.is_some_and(NodeRule::fails)),
        (Blocker::NotReady, waits_for_ready(rollout, node, facts.now)),
        (Blocker::OwnWindow, !windows::are_open_for_node(&spec.policy, &facts.plugins.operator, node, facts.now)),
        (Blocker::Locked, holders().filter(in_the_way).any(|task| !is_overdue(task))),
        (Blocker::Overdue, holders().filter(in_the_way).any(is_overdue)),
        (Blocker::ZoneFull, limit.is_some_and(|limit| disrupted_nodes(stored, zone, |_| true).len() >= limit)),
    ])
}

fn waits_for_ready(rollout: &NodeRollout, node: &Object, now: Timestamp) -> bool {
    let policy = &rollout.spec.policy;
    let began = rollout.metadata.creation_timestamp.as_ref();
    let deadline = policy.unavailable_deadline.zip(began).map(|(deadline, began)| deadline.after(began.0));
    !node.is_ready() && policy.unavailable == Some(Unavailable::Wait) && deadline.is_some_and(|it| now < it)
}

pub fn of_node(facts: &Facts, rollout: &NodeRollout, row: &Row) -> Vec<Blocker> {
    let (stored, disruptive) = (facts.stored, rollout.spec.stages[row.stage].disruptive);
    let zone = zone_of(stored, &row.target.uid);
    let wants_it = |older: &NodeRollout| {
        // A gate that closes by the time alone tells nobody, so its job stays in line until it next asks.
        let closes_unseen = matches!(facts.plugins.jobs[&older.spec.job.uid].gate, Gate::Freeze(..));
        let recount = Recount::new(older, stored);
        let is_free = of_job(facts, &recount).iter().all(|blocker| closes_unseen && *blocker == Blocker::Gate);
        let is_in_line = is_free && recount.has_free_slot(&facts.plugins.operator);
        is_in_line
            && recount.candidates().into_iter().any(|theirs| {
                let blockers = of_node_itself(facts, older, theirs);
                let same_zone = disruptive && zone_of(stored, &theirs.target.uid) == zone;
                theirs.target == row.target && blockers.contains(&Blocker::Locked)
                    || same_zone && blockers.contains(&Blocker::ZoneFull)
            })
    };
    let older = || stored.rollouts().filter(|other| age(other) < age(rollout));
    let is_ahead =
        |older: &NodeRollout| older.spec.job.kind == rollout.spec.job.kind && may_have_turn(facts, older, row);
    let mut blockers = of_node_itself(facts, rollout, row);
    blockers.extend(those_that_hold([
        (Blocker::Promised, zone.is_some() && older().any(wants_it)),
        (Blocker::OthersTurn, disruptive && older().any(is_ahead)),
    ]));
    blockers
}

/// Whether an older job has yet to change the node, and has no reason that it knows of to give way.
fn may_have_turn(facts: &Facts, older: &NodeRollout, row: &Row) -> bool {
    let recount = Recount::new(older, facts.stored);
    let Some(theirs) = recount.position(&row.target.name).map(|at| &recount.rows[at]) else { return false };
    let mut stages = older.spec.stages.iter().zip(&theirs.tasks);
    let is_ahead = !theirs.state.is_final() && stages.any(|(stage, task)| stage.disruptive && task.is_none());
    let (blockers, has_work) = (of_job(facts, &recount), recount.totals().pending > 0);
    let is_between_waves = blockers.contains(&Blocker::Soak) || blockers.contains(&Blocker::WaveApproval);
    let gives_way = blockers.iter().any(|blocker| match blocker {
        Blocker::JobOver => true,
        Blocker::Paused => has_work,
        Blocker::Window => has_work && !is_between_waves,
        Blocker::Gate => has_work && !is_between_waves && facts.plugins.jobs[&older.spec.job.uid].gate == Gate::Closed,
        _ => false,
    });
    is_ahead && !gives_way && recount.halt().is_none() && older.conclusion().is_none()
}

/// The nodes that are next, if the job has a free slot and nothing holds it as a whole.
pub fn ready_to_start<'r, 'a>(facts: &Facts, recount: &'r Recount<'a>) -> Vec<&'r Row<'a>> {
    let may_start = recount.has_free_slot(&facts.plugins.operator) && of_job(facts, recount).is_empty();
    if may_start { recount.candidates() } else { Vec::new() }
}

/// The jobs and nodes that nothing keeps from getting a task or being left out.
pub fn neglected_nodes(facts: &Facts) -> Vec<(String, String)> {
    nodes_with(facts, <[Blocker]>::is_empty)
}

/// Whether some node is free, and its job leaves it to an older one.
pub fn someone_gives_way(facts: &Facts) -> bool {
    // A job keeps its turns until it next asks its gate, and a restarted host asks at once.
    let may_close_unseen = facts.plugins.jobs.values().any(|job| matches!(job.gate, Gate::Freeze(..)));
    let gives_way =
        |blocker: &Blocker| *blocker == Blocker::Promised || (may_close_unseen && *blocker == Blocker::OthersTurn);
    !nodes_with(facts, |blockers| blockers.iter().any(gives_way)).is_empty()
}

fn nodes_with(facts: &Facts, fits: impl Fn(&[Blocker]) -> bool) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for rollout in facts.stored.rollouts() {
        let recount = Recount::new(rollout, facts.stored);
        let rows = ready_to_start(facts, &recount).into_iter().filter(|row| fits(&of_node(facts, rollout, row)));
        found.extend(rows.map(|row| (rollout.spec.job.name.clone(), row.target.name.clone())));
    }
    found
}

fn those_that_hold(blockers: impl IntoIterator<Item = (Blocker, bool)>) -> Vec<Blocker> {
    blockers.into_iter().filter(|(_, holds)| *holds).map(|(blocker, _)| blocker).collect()
}
