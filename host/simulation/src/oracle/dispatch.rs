//! Whether the machine was right to send a task, by what it knew.
//!
//! A dispatch takes several steps: the machine picks a node, asks for verdicts, asks for steps, and creates the task.
//! The last call for verdicts on the node marks the pick.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use jiff::{SignedDuration, Timestamp};
use phasegate_api::{Edition, JobRef, NodeRollout, NodeTask, TaskPhase};
use phasegate_contract::{Policy, Recovery, Step, Superseded, Unavailable, Verdict};
use phasegate_rollout::{Answer, Query, Request};
use serde::Deserialize;
use serde_json::Value;

use super::blockers::{self, Blocker, age, disrupted_nodes, job_is_active, zone_limit, zone_of};
use super::recount::Recount;
use super::{Check, Facts, Invariant, Oracle, ensure, windows};
use crate::api::{Objects, Resource};
use crate::scenario::CHANGE;

/// A gate can close while the other gates are being asked, which takes up to this long.
const GATE_LATENCY: SignedDuration = SignedDuration::from_secs(2);

#[derive(Default)]
pub struct Memory {
    steps: u64,
    /// When each job's gates were last seen open, by job UID.
    last_open: BTreeMap<String, Timestamp>,
    /// By job UID and node name.
    picks: BTreeMap<(String, String), Pick>,
    /// The step at which each task's node was picked, by task name.
    picked_at: BTreeMap<String, u64>,
    /// The tasks whose create may yet land, by name.
    creating: BTreeMap<String, NodeTask>,
    first_in_line: Option<FirstInLine>,
    /// The UIDs of the jobs of which a task has ever been stored.
    dispatched: BTreeSet<String>,
    /// Of those for which one has ever been sent. While that create is in doubt, the job counts as begun.
    attempted: BTreeSet<String>,
    /// The node's UID, the job's kind and the job's creation time, for each task that may have left a change.
    changes: BTreeSet<(String, String, String)>,
}

struct Pick {
    moment: Rc<Moment>,
    accepted: bool,
    steps: Option<Vec<Step>>,
}

/// What the machine knew in the step in which it asked for verdicts.
struct Moment {
    step: u64,
    now: Timestamp,
    cache: Objects,
    operator: Policy,
    gates_open: bool,
}

/// The oldest job that was waiting for other jobs when the machine was last quiet.
struct FirstInLine {
    job: JobRef,
    /// The UIDs of the nodes for which it has a slot, each with whether it is in the zone's line and not the node's.
    nodes: BTreeMap<String, bool>,
}

impl Oracle {
    pub fn note_step(&mut self) {
        self.dispatch.steps += 1;
    }

    /// To be called whenever the machine or its driver could find a gate open.
    pub fn note_gates(&mut self, facts: &Facts) {
        for uid in facts.plugins.jobs.keys().filter(|uid| facts.plugins.lets_pass(uid, facts.now)) {
            self.dispatch.last_open.insert(uid.clone(), facts.now);
        }
    }

    /// Something has happened that may rightly take a job out of its line.
    pub fn note_disturbance(&mut self) {
        self.dispatch.first_in_line = None;
    }

    pub fn note_call(&mut self, facts: &Facts, job: &JobRef, query: &Query) {
        let Query::Verdicts { nodes, .. } = query else { return };
        let (memory, plugins) = (&mut self.dispatch, facts.plugins);
        memory.first_in_line.take_if(|first| first.job == *job || may_head_a_zones_line(facts, job, &first.job));
        // A pick takes the node before any task shows it, and so moves the job from the zone's line to the node's.
        let lines = memory.first_in_line.iter_mut().flat_map(|first| &mut first.nodes);
        lines.filter(|(uid, _)| nodes.iter().any(|node| node.uid == **uid)).for_each(|(_, in_zones)| *in_zones = false);
        let gates_open = memory.last_open.get(&job.uid).is_some_and(|time| facts.now <= *time + GATE_LATENCY);
        let (cache, operator) = (facts.cache.clone(), plugins.operator.clone());
        let moment = Rc::new(Moment { step: memory.steps, now: facts.now, cache, operator, gates_open });
        for node in nodes {
            let pick = Pick { moment: moment.clone(), accepted: false, steps: None };
            memory.picks.insert((job.uid.clone(), node.name.clone()), pick);
        }
    }

    pub fn note_answer(&mut self, now: Timestamp, job: &JobRef, query: &Query, answer: &Answer) {
        if let Query::Recheck { tasks, .. } = query {
            self.note_recheck(now, job, tasks, answer);
        }
        let mut update = |node: &str, change: &dyn Fn(&mut Pick)| {
            self.dispatch.picks.get_mut(&(job.uid.clone(), node.into())).into_iter().for_each(change);
        };
        match (query, answer) {
            (Query::Verdicts { nodes, pass_over_failing_guards: false, .. }, Answer::Verdicts(rulings)) => {
                for (node, ruling) in nodes.iter().zip(rulings) {
                    update(&node.name, &|pick| pick.accepted = ruling.verdict == Verdict::Accept);
                }
            }
            (Query::Steps { nodes, .. }, Answer::Steps(planned)) => {
                for ((node, _), steps) in nodes.iter().zip(planned) {
                    update(&node.name, &|pick| pick.steps = steps.clone().ok());
                }
            }
            (_, Answer::Failed(_)) => drop(self.reached.replace("call: failed")),
            _ => {}
        }
    }

    pub(super) fn note_task_stored(&mut self, task: &NodeTask) {
        self.dispatch.dispatched.insert(task.spec.job.uid.clone());
    }

    pub(super) fn note_task_updated(&mut self, facts: &Facts, task: &NodeTask) {
        let rollout = facts.stored.rollout_of(&task.spec.job.uid).filter(|_| task.has_left_a_change());
        let created = rollout.and_then(|rollout| age(rollout).0);
        let change = created.map(|time| (task.spec.node_uid.clone(), task.spec.job.kind.clone(), time.into()));
        self.dispatch.changes.extend(change);
    }

    /// Whether a younger job of the kind has ever changed the node.
    pub(super) fn is_superseded(&self, rollout: &NodeRollout, node_uid: &str) -> bool {
        self.dispatch.changes.iter().any(|(node, kind, created)| {
            node == node_uid && *kind == rollout.spec.job.kind && Some(created.as_str()) > age(rollout).0
        })
    }

    pub(super) fn has_dispatched(&self, job_uid: &str) -> bool {
        self.dispatch.dispatched.contains(job_uid)
    }

    /// The request has landed, or never will.
    pub fn note_request_over(&mut self, request: &Request) {
        if let Request::Create(object) = request {
            self.dispatch.creating.remove(object["metadata"]["name"].as_str().unwrap_or_default());
        }
    }

    pub(super) fn note_lines(&mut self, facts: &Facts) {
        let mut rollouts: Vec<_> = facts.stored.rollouts().collect();
        rollouts.sort_by_key(|rollout| age(rollout));
        self.dispatch.first_in_line = rollouts.into_iter().find_map(|rollout| {
            let recount = Recount::new(rollout, facts.stored);
            let rows = blockers::ready_to_start(facts, &recount);
            let only_queues = |blocker: &Blocker| matches!(blocker, Blocker::Locked | Blocker::ZoneFull);
            let blocked = rows.iter().map(|row| (row.target.uid.clone(), blockers::of_node(facts, rollout, row)));
            let queued = blocked.filter(|(_, blockers)| blockers.iter().all(only_queues));
            let nodes = queued.map(|(uid, blockers)| (uid, !blockers.contains(&Blocker::Locked))).collect();
            (!rows.is_empty()).then(|| FirstInLine { job: rollout.spec.job.clone(), nodes })
        });
        // Nobody waits in line behind a task that may never let go, or for a broken node.
        let is_any_broken = facts.stored.all(Resource::Node).any(|node| node.broken().is_some());
        if is_any_broken || facts.stored.tasks().any(|task| task.holds_node() && task.phase().is_final()) {
            self.note_disturbance();
        }
    }

    pub(super) fn check_dispatch(&mut self, facts: &Facts, object: &Value) -> Check {
        let task = NodeTask::deserialize(object).expect("the machine creates readable tasks");
        let (name, spec) = (task.metadata.name.clone().unwrap_or_default(), &task.spec);
        let pick = self.dispatch.picks.remove(&(spec.job.uid.clone(), spec.node_name.clone()));
        let Some(Pick { moment, accepted: true, steps: Some(steps) }) = pick else {
            return Err(
                Invariant::OnlyQualifiedNodes.broken(format!("{name} is sent without a fresh verdict and steps"))
            );
        };
        let own_steps = spec.steps.iter().filter(|step| !step.name.starts_with("policy/"));
        ensure!(
            own_steps.map(|step| task.as_planned(step).map(|it| it.run)).eq(steps.into_iter().map(|it| Some(it.run))),
            Invariant::PolicySteps,
            "{name} has not the plugin's steps"
        );
        let Some(rollout) = facts.cache.rollout_of(&spec.job.uid) else {
            return Err(Invariant::HeldJobStartsNothing.broken(format!("{name} is sent without a rollout")));
        };
        check_not_held(facts, &moment, rollout, &name, &task)?;
        let known = moment.cache.with_uid(Resource::Job, &spec.job.uid).map(|job| Edition::of(&job.value).generation);
        let is_current = known.is_none_or(|known| known <= Edition::of(&rollout.spec.frozen_job).generation);
        let is_first = self.dispatch.attempted.insert(spec.job.uid.clone()) && !rollout.has_superseded_nodes();
        ensure!(
            is_current || !is_first,
            Invariant::EditsApply,
            "{name} is the first task of a plan that an edit has outdated"
        );

        let versions = [&moment.cache, facts.cache].map(|cache| cache.with_uid(Resource::Node, &spec.node_uid));
        ensure!(versions.iter().any(Option::is_some), Invariant::Identity, "{name} is sent to a node that is gone");
        let stayed_down = matches!(versions, [Some(then), Some(now)] if then.version == now.version && !now.is_ready());
        let may_try = rollout.spec.policy.unavailable == Some(Unavailable::Try);
        ensure!(!stayed_down || may_try, Invariant::OnlyQualifiedNodes, "{name} is sent to a node that is not Ready");

        self.check_wave_order(facts, &Recount::new(rollout, facts.cache), &name, &task)?;
        self.check_concurrency(facts, &moment, &name, &task)?;
        self.check_zone(facts, &moment, rollout, &name, &task)?;
        self.check_older_first(facts, rollout, &name, &task)?;
        let may_undo = !spec.disruptive || rollout.spec.policy.superseded == Some(Superseded::Run);
        let is_undoing = younger_changes(facts.cache, rollout).any(|node| *node == spec.node_uid);
        ensure!(may_undo || !is_undoing, Invariant::OlderFirst, "{name} may undo the work of a younger job");
        self.dispatch.picked_at.insert(name.clone(), moment.step);
        self.dispatch.creating.insert(name, task);
        Ok(())
    }

    /// Counts the tasks that are really in flight, or may yet be, against the limit at the pick or the one now.
    fn check_concurrency(&mut self, facts: &Facts, moment: &Moment, name: &str, task: &NodeTask) -> Check {
        let limit = |cache: &Objects, operator: &Policy| {
            cache.rollout_of(&task.spec.job.uid).map_or(0, |it| Recount::new(it, cache).concurrency(operator))
        };
        let most = limit(&moment.cache, &moment.operator).max(limit(facts.cache, &facts.plugins.operator));
        let in_flight = facts.stored.tasks().filter(|it| !it.phase().is_final()).chain(self.dispatch.creating.values());
        let names = in_flight.filter(|it| it.spec.job == task.spec.job).filter_map(|it| it.metadata.name.as_ref());
        // One that was picked later may have had a higher limit.
        let others: BTreeSet<_> = names.filter(|other| self.dispatch.picked_at[*other] <= moment.step).collect();
        ensure!(others.len() < most, Invariant::Concurrency, "{name} joins {others:?}, of at most {most} in flight");
        let (is_last, unbounded) = (others.len() + 1 == most, limit(facts.cache, &Policy::default()));
        self.note_cases([("bounds: concurrency capped", is_last && most < unbounded)]);
        Ok(())
    }

    /// Counts the tasks that really hold a node, or may yet, in the zones as the machine saw them at the pick.
    fn check_zone(&self, facts: &Facts, moment: &Moment, rollout: &NodeRollout, name: &str, task: &NodeTask) -> Check {
        let is_broken = |uid: &str| moment.cache.with_uid(Resource::Node, uid).is_some_and(|it| it.broken().is_some());
        let takes_slot = task.spec.disruptive && !is_broken(&task.spec.node_uid);
        let Some(zone) = zone_of(&moment.cache, &task.spec.node_uid).filter(|_| takes_slot) else {
            return Ok(());
        };
        let Some(limit) = zone_limit(&moment.cache, zone, &rollout.spec.policy, &moment.operator) else {
            return Ok(());
        };
        // A job that was picked later may have no limit of its own.
        let came_first = |other: &&NodeTask| {
            let step = self.dispatch.picked_at[other.metadata.name.as_deref().unwrap_or_default()];
            step < moment.step || step == moment.step && other.spec.job == task.spec.job
        };
        let holders = facts.stored.tasks().filter(|it| it.locks_node()).chain(self.dispatch.creating.values());
        let disrupts_zone =
            |it: &&NodeTask| it.spec.disruptive && zone_of(&moment.cache, &it.spec.node_uid) == Some(zone);
        let mut others: BTreeSet<_> =
            holders.filter(disrupts_zone).filter(came_first).map(|it| &it.spec.node_name).collect();
        others.extend(disrupted_nodes(&moment.cache, zone, |_| false).into_iter().map(|node| &node.key.name));
        ensure!(others.len() < limit, Invariant::ZoneLimit, "{name} joins {others:?} in a zone whose limit is {limit}");
        Ok(())
    }

    fn check_older_first(&mut self, facts: &Facts, rollout: &NodeRollout, name: &str, task: &NodeTask) -> Check {
        let Some(first) = &self.dispatch.first_in_line else { return Ok(()) };
        let older = facts.stored.rollout_of(&first.job.uid).filter(|first| age(first) < age(rollout));
        let Some(older) = older.filter(|_| task.spec.disruptive) else { return Ok(()) };
        let recount = Recount::new(older, facts.stored);
        let zone = zone_of(facts.stored, &task.spec.node_uid);
        let is_overtaken = blockers::ready_to_start(facts, &recount).into_iter().any(|row| {
            let Some(&waits_for_zone) = first.nodes.get(&row.target.uid) else { return false };
            // It gives up a node that a younger job has changed, a moment before its status says so.
            if older.spec.policy.superseded != Some(Superseded::Run) && self.is_superseded(older, &row.target.uid) {
                return false;
            }
            // A job is in one line for each node. If another has the node or its turn there now, it has left the zone's.
            let is_for_node = |blocker: &Blocker| matches!(blocker, Blocker::Locked | Blocker::OthersTurn);
            let waits_for_zone = waits_for_zone && !blockers::of_node(facts, older, row).iter().any(is_for_node);
            row.target.uid == task.spec.node_uid || waits_for_zone && zone_of(facts.stored, &row.target.uid) == zone
        });
        ensure!(
            !is_overtaken,
            Invariant::OlderFirst,
            "{name} goes before {}, which is older and waited",
            first.job.name
        );
        Ok(())
    }
}

/// Whether `job` can get in line for a zone ahead of `other`, which then leaves the line for its node to wait behind it.
fn may_head_a_zones_line(facts: &Facts, job: &JobRef, other: &JobRef) -> bool {
    let rollouts = facts.stored.rollout_of(&job.uid).zip(facts.stored.rollout_of(&other.uid));
    rollouts.is_some_and(|(own, others)| {
        age(own) < age(others) && !(own.spec.policy.topology.is_empty() && facts.plugins.operator.topology.is_empty())
    })
}

fn is_change(task: &NodeTask) -> bool {
    let has_run = task.results().iter().any(|result| result.name == CHANGE);
    let stays = has_run && matches!(task.spec.recovery, Some(Recovery::Ready | Recovery::Broken));
    task.spec.disruptive && (task.phase() == TaskPhase::Succeeded || stays)
}

/// The UIDs of the nodes that a younger job of the same kind has changed, and not rolled back.
fn younger_changes<'a>(objects: &'a Objects, rollout: &'a NodeRollout) -> impl Iterator<Item = &'a String> {
    let is_younger = |job: &JobRef| objects.rollout_of(&job.uid).is_some_and(|other| age(other).0 > age(rollout).0);
    let changes = objects.tasks().filter(|task| is_change(task));
    let of_kind = changes.filter(|task| task.spec.job.kind == rollout.spec.job.kind);
    of_kind.filter(move |task| is_younger(&task.spec.job)).map(|task| &task.spec.node_uid)
}

/// The rollout's own spec counts as it is at the create. All else counts as it was at the pick, or is now.
fn check_not_held(facts: &Facts, moment: &Moment, rollout: &NodeRollout, name: &str, task: &NodeTask) -> Check {
    let (spec, held) = (&rollout.spec, Invariant::HeldJobStartsNothing);
    ensure!(!spec.paused, held, "{name} is sent while its rollout is paused");
    ensure!(rollout.cancel_reason().is_none(), held, "{name} is sent after its rollout was cancelled");
    ensure!(!spec.skipped_nodes.contains(&task.spec.node_name), held, "{name} is sent to a node that was skipped");
    ensure!(job_is_active(&moment.cache, &spec.job.uid), held, "{name} is sent after its job ended or was deleted");
    ensure!(
        moment.gates_open || facts.plugins.lets_pass(&spec.job.uid, facts.now),
        held,
        "{name} passes a closed gate"
    );
    let views = [(&moment.cache, &moment.operator, moment.now), (facts.cache, &facts.plugins.operator, facts.now)];
    let in_window = views.iter().any(|(cache, operator, now)| {
        let (rollout, node) = (cache.rollout_of(&spec.job.uid), cache.with_uid(Resource::Node, &task.spec.node_uid));
        rollout.zip(node).is_some_and(|(it, node)| windows::are_open_for_node(&it.spec.policy, operator, node, *now))
    });
    ensure!(in_window, held, "{name} is sent outside a window");
    let is_within = views.iter().any(|(cache, operator, _)| {
        cache.rollout_of(&spec.job.uid).is_some_and(|it| !Recount::new(it, cache).is_over_bound(operator))
    });
    ensure!(is_within, Invariant::Bounds, "{name} is sent while a tolerance is over the operator's bound");
    let halt = |cache| Recount::new(Objects::rollout_of(cache, &spec.job.uid)?, cache).halt();
    let halt = halt(&moment.cache).and(halt(facts.cache));
    ensure!(halt.is_none(), Invariant::Tolerance, "{name} is sent although the rollout has stopped with {halt:?}");
    Ok(())
}
