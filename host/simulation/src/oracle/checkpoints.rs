//! Whether all that a task's dispatch relied on still held, by what the machine knew, when the task disturbed its node.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use phasegate_api::names::annotation::{BROKEN, CORDONED_BY, STEP};
use phasegate_api::{JobRef, NodeTask, Target};
use phasegate_contract::{Step, Unavailable, Verdict};
use phasegate_rollout::{Answer, Request};

use super::blockers::{disrupted_nodes, job_is_active, zone_limit};
use super::recount::Recount;
use super::{Check, Facts, Invariant, Oracle, ensure, windows};
use crate::api::{Key, Object, Resource};
use crate::scenario::{CHANGE, ZONE};

/// The machine relies on an answer for a second, and that may take a moment to reach it.
const MAX_ANSWER_AGE: SignedDuration = SignedDuration::from_millis(1_500);
/// The longest that a write can take to land, and the longest that an agent then relies on it.
const MAX_CHECK_AGE: SignedDuration = SignedDuration::from_secs(7 + 15);

#[derive(Default)]
pub struct Memory {
    /// When the plugins last accepted each node anew, by job UID and node name. Any other answer removes the entry.
    accepted_at: BTreeMap<(String, String), Timestamp>,
    /// When the machine last let each task go on, by name.
    checked_at: BTreeMap<String, Timestamp>,
}

impl Oracle {
    pub(super) fn note_recheck(
        &mut self,
        now: Timestamp,
        job: &JobRef,
        tasks: &[(Target, Vec<Step>)],
        answer: &Answer,
    ) {
        for (at, (node, _)) in tasks.iter().enumerate() {
            let key = (job.uid.clone(), node.name.clone());
            match answer {
                Answer::Verdicts(rulings) if rulings[at].verdict == Verdict::Accept => {
                    self.checkpoints.accepted_at.insert(key, now)
                }
                _ => self.checkpoints.accepted_at.remove(&key),
            };
        }
    }

    /// However long its task has waited, an agent changes its node only soon after the host has checked.
    pub fn check_agent_start(&mut self, now: Timestamp, task: &NodeTask, step: &str) -> Check {
        let name = task.metadata.name.as_deref().unwrap_or_default();
        let age = now.duration_since(self.checkpoints.checked_at[name]);
        ensure!(step != CHANGE || age <= MAX_CHECK_AGE, Invariant::CheckedAgain, "{name} was last checked {age:#} ago");
        Ok(())
    }

    pub(super) fn check_leave_to_disturb(&mut self, facts: &Facts, request: &Request) -> Check {
        if let Request::Create(task) = request
            && task["kind"] == Resource::Task.kind()
        {
            self.checkpoints.checked_at.insert(task["metadata"]["name"].as_str().unwrap_or_default().into(), facts.now);
        }
        let Some(task) = task_that_is_let_go_on(facts, request) else { return Ok(()) };
        let (name, spec, again) = (&task.key.name, &task.task().spec, Invariant::CheckedAgain);
        let rollout = facts.cache.rollout_of(&spec.job.uid);
        let (Some(rollout), Some(node)) = (rollout, facts.cache.with_uid(Resource::Node, &spec.node_uid)) else {
            return Err(again.broken(format!("{name} goes on without its rollout or its node")));
        };
        let (policy, operator) = (&rollout.spec.policy, &facts.plugins.operator);
        ensure!(!rollout.spec.paused, again, "{name} goes on while its rollout is paused");
        ensure!(
            Recount::new(rollout, facts.cache).halt().is_none(),
            again,
            "{name} goes on after its rollout has stopped"
        );
        ensure!(job_is_active(facts.cache, &spec.job.uid), again, "{name} goes on after its job has ended");
        let in_window = windows::are_open_for_node(policy, operator, node, facts.now);
        ensure!(in_window, again, "{name} goes on outside a window");
        let accepted_at = self.checkpoints.accepted_at.get(&(spec.job.uid.clone(), spec.node_name.clone()));
        let is_accepted = accepted_at.is_some_and(|time| facts.now <= *time + MAX_ANSWER_AGE);
        ensure!(is_accepted, again, "{name} goes on without a fresh yes from its plugins");
        let may_try = policy.unavailable == Some(Unavailable::Try);
        ensure!(node.is_ready() || may_try, again, "{name} goes on with a node that is not Ready");

        let is_at_work = |other: &NodeTask| other.spec.hold.is_none() && !other.awaits_approval();
        let mut others = disrupted_nodes(facts.cache, node.label(ZONE), is_at_work);
        others.retain(|other| other.uid != node.uid);
        let limit = zone_limit(facts.cache, node.label(ZONE), policy, operator);
        let has_room = limit.is_none_or(|limit| others.len() < limit);
        ensure!(
            has_room || !spec.disruptive || node.broken().is_some(),
            again,
            "{name} goes on in a zone that is full"
        );

        self.checkpoints.checked_at.insert(name.clone(), facts.now);
        self.reached.insert("checkpoint: passed");
        Ok(())
    }
}

/// The task that a request approves, clears, cordons for, or starts the changing pod or order of.
fn task_that_is_let_go_on<'a>(facts: &Facts<'a>, request: &Request) -> Option<&'a Object> {
    let name = match request {
        Request::Create(pod) if pod["metadata"]["annotations"][STEP] == CHANGE => {
            pod["metadata"]["ownerReferences"][0]["name"].as_str()?
        }
        Request::SetStatus(order, _) if order.kind == Resource::Order.kind() => {
            facts.cache.get(&Key::of(order)).filter(|order| order.annotation(STEP) == Some(CHANGE))?.owner_task()?.0
        }
        Request::Patch(node, patch) if node.kind == Resource::Node.kind() => {
            let annotations = &patch["metadata"]["annotations"];
            annotations[CORDONED_BY].as_str().filter(|_| annotations[BROKEN].is_null())?
        }
        Request::Patch(task, patch) if task.kind == Resource::Task.kind() => {
            let (old, new) = (&facts.cache.get(&Key::of(task))?.value["spec"], &patch["spec"]);
            let is_news = |field| !new[field].is_null() && new[field] != old[field];
            ((is_news("approved") || is_news("cleared")) && new["cancel"].is_null()).then_some(&task.name)?
        }
        _ => return None,
    };
    facts.cache.named(Resource::Task, name).map(AsRef::as_ref)
}
