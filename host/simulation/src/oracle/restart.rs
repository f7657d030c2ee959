//! Finds lost wake-ups without knowing any rule: a new machine must find nothing to do that a quiet one has left.

use phasegate_api::{NodeTask, NodeTaskSpec};
use phasegate_contract::Duration;
use phasegate_contract::{NodeState, Progress};
use phasegate_rollout::{Command, Event, Machine};

use super::{Check, Facts, Invariant, Oracle, QuietHost, blockers, ensure, windows};
use crate::api::{ApiServer, Change, Resource};
use crate::plugins::NodeRule;

/// Longer than the machine's rate limits, and shorter than any timer of a quiet machine.
const TRIAL: Duration = Duration::from_secs(2);
const MAX_STEPS: u32 = 1_000;

impl Oracle {
    /// Runs `machine`, a new one, on a copy of the server and with a driver that answers at once.
    pub fn check_restart(
        &mut self,
        facts: &Facts,
        quiet: &QuietHost,
        mut machine: Machine,
        mut server: ApiServer,
    ) -> Check {
        // The queues are not stored, so after a restart a node goes to whichever job asks first.
        if blockers::someone_gives_way(facts) || a_plugin_fails_unasked(facts) {
            return Ok(());
        }
        let objects = Resource::ALL.into_iter().flat_map(|resource| facts.stored.all(resource));
        let mut events: Vec<_> =
            objects.filter_map(|object| object.event(true)).chain([Event::PodsListed(Ok(()))]).collect();
        let mut now = facts.now;
        for _ in 0..MAX_STEPS {
            let mut wake = None;
            for command in machine.step(now, std::mem::take(&mut events)) {
                match command {
                    Command::Send(id, request) => {
                        let reply = server.send(&request, now);
                        for change in server.take_changes() {
                            if let Some(what) = real_change(facts, &change) {
                                return Err(
                                    Invariant::NoLostWakeUp.broken(format!("a restarted machine writes {what}"))
                                );
                            }
                            events.extend(change.new.and_then(|object| object.event(true)));
                        }
                        events.push(Event::Replied(id, reply));
                    }
                    // Plugins answer as they would now, so that a freeze which is about to end makes no difference.
                    Command::Call(id, job, query) => {
                        events.push(Event::Answered(id, facts.plugins.answer(&job, &query, facts.stored, facts.now)));
                    }
                    Command::Publish { job_uid, progress } => {
                        let is_same = progress.clone().map(without_holds)
                            == quiet.published.get(&job_uid).cloned().map(without_holds);
                        ensure!(is_same, Invariant::NoLostWakeUp, "a restarted machine publishes {progress:?}");
                    }
                    Command::WakeAt(time) => wake = Some(time),
                    Command::Forget(_) | Command::Warn { .. } | Command::Log(_) => {}
                }
            }
            match wake.filter(|wake| *wake <= TRIAL.after(facts.now)) {
                _ if !events.is_empty() => {}
                Some(wake) => now = now.max(wake),
                None => {
                    self.reached.insert("host: compared with a restarted one");
                    return Ok(());
                }
            }
        }
        Err(Invariant::Settled.broken(format!("a restarted machine is still busy after {MAX_STEPS} steps")))
    }
}

/// Validation passes over a guard that fails. If the nodes then wait for their own windows, the guard's verdicts are heard
/// only when those open, or by a new machine.
fn a_plugin_fails_unasked(Facts { stored, plugins, now, .. }: &Facts) -> bool {
    stored.rollouts().filter(|rollout| rollout.conclusion().is_none()).any(|rollout| {
        rollout.spec.targets.iter().any(|target| {
            let is_closed = |node| !windows::are_open_for_node(&rollout.spec.policy, &plugins.operator, node, *now);
            plugins.rule(&rollout.spec.job.uid, &target.name, *now).is_some_and(NodeRule::fails)
                && stored.with_uid(Resource::Node, &target.uid).is_some_and(|node| is_closed(node))
        })
    })
}

/// The reason of a running node is the wording of its task's hold.
fn without_holds(mut progress: Progress) -> Progress {
    progress.nodes.iter_mut().filter(|node| node.state == NodeState::Running).for_each(|node| node.reason.clear());
    progress
}

/// What a write changes beyond the wording of waits. A new machine has seen no task stand still and no node deferred,
/// so it words those anew, unless the rollout is over and has none.
fn real_change(facts: &Facts, Change { key, new, .. }: &Change) -> Option<String> {
    if let (Resource::Task, Some(old), Some(new)) = (key.resource, facts.stored.get(key), new) {
        // Several things can hold a task, and the time alone can change which of them comes first.
        let but_for_wording = |task: &NodeTask| {
            (
                NodeTaskSpec { hold: task.spec.hold.as_ref().map(|_| String::new()), ..task.spec.clone() },
                task.status.clone(),
            )
        };
        return (but_for_wording(old.task()) != but_for_wording(new.task())).then(|| key.to_string());
    }
    let (Resource::Rollout, Some(old), Some(new)) = (key.resource, facts.stored.get(key), new) else {
        return Some(format!("{key}"));
    };
    let (old, new) = (&old.value, &new.value);
    let is_settled = !old["status"]["conclusion"].is_null() && old["status"]["waits"].is_null();
    let is_wording = |field: &str| !is_settled && ["waits", "message", "phase"].contains(&field);
    let fields = [old, new].into_iter().flat_map(|it| it["status"].as_object().into_iter().flatten());
    let mut changed = fields.map(|(field, _)| field).filter(|field| old["status"][field] != new["status"][field]);
    if let Some(field) = changed.find(|field| !is_wording(field)) {
        return Some(format!("{field} of {key} as {}", new["status"][field]));
    }
    (old["spec"] != new["spec"] || old["metadata"]["generation"] != new["metadata"]["generation"])
        .then(|| key.to_string())
}
