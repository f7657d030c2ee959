//! What really keeps a job or a node from starting, given that the host has seen everything.

use jiff::Timestamp;
use phasegate_api::{NodeRollout, NodeTask};
use phasegate_contract::{Policy, TopologyLimit, Unavailable, Window};

use super::Facts;
use super::recount::{Recount, Row};
use crate::api::{Object, Objects, Resource};
use crate::plugins::{Gate, NodeRule};
use crate::scenario::ZONE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blocker {
    JobOver,
    NoPlugin,
    Paused,
    Soak,
    CanaryApproval,
    Window,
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
}

/// A scenario's windows are daily and in UTC.
pub fn in_windows(windows: &[Window], now: Timestamp) -> bool {
    let time = now.strftime("%H:%M").to_string();
    let contains = |Window { start, end, .. }: &Window| match start < end {
        true => *start <= time && time < *end,
        false => *start <= time || time < *end,
    };
    windows.is_empty() || windows.iter().any(contains)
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

/// Older rollouts sort first. Creation times are in seconds, so the job's UID breaks ties.
pub fn age(rollout: &NodeRollout) -> (Option<Timestamp>, &str) {
    (rollout.metadata.creation_timestamp.as_ref().map(|time| time.0), &rollout.spec.job.uid)
}

pub fn job_is_active(objects: &Objects, job_uid: &str) -> bool {
    objects.with_uid(Resource::Job, job_uid).is_some_and(|job| !job.is_deleting() && !job.has_ended())
}

pub fn of_job(facts: &Facts, recount: &Recount) -> Vec<Blocker> {
    let (spec, now) = (&recount.rollout.spec, facts.now);
    let canary = spec.policy.canary.as_ref().filter(|_| recount.is_after_canaries());
    let passed_at = recount.rollout.status.as_ref().and_then(|status| status.canaries_passed_at);
    let soaks = canary.and_then(|canary| canary.soak).zip(passed_at).is_some_and(|(soak, at)| now < soak.after(at));
    let in_window = in_windows(&spec.policy.windows, now) && in_windows(&facts.plugins.operator.windows, now);
    those_that_hold([
        (Blocker::JobOver, !job_is_active(facts.stored, &spec.job.uid)),
        (Blocker::NoPlugin, facts.plugins.removed),
        (Blocker::Paused, spec.paused),
        (Blocker::Soak, soaks),
        (Blocker::CanaryApproval, canary.is_some_and(|canary| canary.approval) && !spec.canary_approved),
        (Blocker::Window, !in_window),
        (Blocker::Gate, !facts.plugins.removed && !facts.plugins.lets_pass(&spec.job.uid, now)),
    ])
}

/// What keeps one queued node back, but for older jobs. A node that is gone has nothing to wait for.
pub fn of_node_itself(facts: &Facts, rollout: &NodeRollout, row: &Row) -> Vec<Blocker> {
    let (spec, stored) = (&rollout.spec, facts.stored);
    let Some(node) = stored.with_uid(Resource::Node, &row.target.uid) else { return Vec::new() };
    let disruptive = spec.stages[row.stage].disruptive;
    let holders = || stored.tasks().filter(|task| task.holds_node());
    let in_the_way = |task: &&NodeTask| task.spec.node_uid == node.uid && (disruptive || task.spec.disruptive);
    let zone = node.label(ZONE);
    let disrupted = holders().filter(|task| task.spec.disruptive && zone_of(stored, &task.spec.node_uid) == Some(zone));
    let limit = zone_limit(stored, zone, &spec.policy, &facts.plugins.operator).filter(|_| disruptive);
    let rule = facts.plugins.rule(&spec.job.uid, &row.target.name, facts.now);
    those_that_hold([
        (Blocker::Deferred, matches!(rule, Some(NodeRule::Defer(_)))),
        (Blocker::PluginFails, rule.is_some_and(NodeRule::fails)),
        (Blocker::NotReady, waits_for_ready(rollout, node, facts.now)),
        (Blocker::Locked, holders().filter(in_the_way).any(|task| !task.phase().is_final())),
        (Blocker::Overdue, holders().filter(in_the_way).any(|task| task.phase().is_final())),
        (Blocker::ZoneFull, limit.is_some_and(|limit| disrupted.count() >= limit)),
    ])
}

fn waits_for_ready(rollout: &NodeRollout, node: &Object, now: Timestamp) -> bool {
    let policy = &rollout.spec.policy;
    let deadline = policy.unavailable_deadline.zip(age(rollout).0).map(|(deadline, began)| deadline.after(began));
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
        let is_in_line = is_free && recount.in_flight() < recount.concurrency();
        is_in_line
            && recount.candidates().into_iter().any(|theirs| {
                let blockers = of_node_itself(facts, older, theirs);
                let same_zone = disruptive && zone_of(stored, &theirs.target.uid) == zone;
                theirs.target == row.target && blockers.contains(&Blocker::Locked)
                    || same_zone && blockers.contains(&Blocker::ZoneFull)
            })
    };
    let promised = zone.is_some() && stored.rollouts().filter(|other| age(other) < age(rollout)).any(wants_it);
    of_node_itself(facts, rollout, row).into_iter().chain(promised.then_some(Blocker::Promised)).collect()
}

/// The nodes that are next, if the job has a free slot and nothing holds it as a whole.
pub fn ready_to_start<'r, 'a>(facts: &Facts, recount: &'r Recount<'a>) -> Vec<&'r Row<'a>> {
    let may_start = recount.in_flight() < recount.concurrency() && of_job(facts, recount).is_empty();
    if may_start { recount.candidates() } else { Vec::new() }
}

/// The jobs and nodes that nothing keeps from getting a task or being left out.
pub fn neglected_nodes(facts: &Facts) -> Vec<(String, String)> {
    nodes_with(facts, <[Blocker]>::is_empty)
}

/// Whether some node is free, and its job leaves it to an older one.
pub fn someone_gives_way(facts: &Facts) -> bool {
    !nodes_with(facts, |blockers| blockers.contains(&Blocker::Promised)).is_empty()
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
