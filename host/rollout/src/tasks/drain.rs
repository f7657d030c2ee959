//! Empties a node as `kubectl drain` does: the pods that are there at the start are evicted, and awaited by UID.
//!
//! It works in rounds. Each round lists the node's pods, so the host caches no workload's pods.

use std::collections::{BTreeMap, HashMap, VecDeque};

use jiff::Timestamp;
use phasegate_api::{NodeTask, NodeTaskStatus};
use phasegate_contract::{Duration, ObjectRef, StepOutcome};
use serde_json::Value;

use super::drain_rules::{Fate, fate, is_overdue};
use super::status::{end_step, set_status, with_reason};
use crate::pass::Pass;
use crate::protocol::{ErrorKind, Eviction, Key, Reply, Request};
use crate::time::Delay;

const ROUND_INTERVAL: Duration = Duration::from_secs(1);
const CONCURRENT_EVICTIONS: usize = 8;
/// As long as kubectl waits.
const RETRY_EVICTION_AFTER: Duration = Duration::from_secs(5);
/// However many pods a budget holds, they are asked about in turn at this rate.
const RETRIES_PER_ROUND: usize = 8;
const PODS_NAMED: usize = 3;

/// One task's drain step.
#[derive(Debug, Default)]
pub(super) struct Drain {
    round: Round,
    /// By namespace and name: the pods of the first list that are still there. A pod that comes later is not ours to remove.
    pods: Option<BTreeMap<String, Pod>>,
    /// Why the drain fails without waiting for its deadline.
    refusal: Option<String>,
}

#[derive(Debug, Default)]
enum Round {
    #[default]
    Listing,
    Listed(Vec<Value>),
    Evicting {
        queued: VecDeque<String>,
        unanswered: usize,
    },
    Resting(Delay),
}

#[derive(Debug)]
struct Pod {
    reference: ObjectRef,
    state: PodState,
}

#[derive(Debug)]
enum PodState {
    Untried,
    Refused { error: String, retry: Delay },
    Terminating,
}

impl Drain {
    /// Sends what is due, and gives the time of the next round if the drain waits for it.
    pub fn advance(
        &mut self,
        name: &str,
        task: &NodeTask,
        deadline: Timestamp,
        timeout: Duration,
        pass: &mut Pass,
    ) -> Option<Timestamp> {
        let options = task.spec.drain.clone().unwrap_or_default();
        if let Round::Listed(listed) = &mut self.round {
            let listed = std::mem::take(listed);
            self.round = Round::Evicting { queued: self.take_list(&listed, &options, pass), unanswered: 0 };
        }
        match &mut self.round {
            Round::Resting(delay) if !delay.is_over(pass.now) => return Some(delay.end),
            Round::Resting(_) | Round::Listing | Round::Listed(_) => {
                self.round = Round::Listing;
                let list = Request::ListPods { node: task.spec.node_name.clone() };
                pass.send(Key::DrainList { task: name.into() }, list);
            }
            Round::Evicting { queued, unanswered } => {
                let grace_seconds = options.grace_period.map(|it| it.to_std().as_secs().try_into().unwrap_or(u32::MAX));
                let eviction = Eviction { grace_seconds, ignores_budgets: options.disable_eviction };
                while *unanswered < CONCURRENT_EVICTIONS
                    && let Some((path, pod)) =
                        queued.pop_front().and_then(|path| self.pods.as_ref()?.get_key_value(&path))
                {
                    let key = Key::Eviction { task: name.into(), pod: path.clone() };
                    *unanswered += usize::from(pass.send(key, Request::Evict(pod.reference.clone(), eviction)));
                }
                let key = Key::Task(name.into());
                if *unanswered == 0 && pass.requests.is_ready(&key, pass.now) {
                    let status = self.status(task, deadline, timeout, pass.now);
                    pass.want(key, status.map(|status| set_status(task, &status)));
                    let delay = Delay::new(pass.now, ROUND_INTERVAL);
                    self.round = Round::Resting(delay);
                    return Some(delay.end);
                }
            }
        }
        None
    }

    pub fn has_evictions_out(&self) -> bool {
        matches!(self.round, Round::Evicting { unanswered: 1.., .. })
    }

    pub fn listed(&mut self, key: &Key, reply: Reply, pass: &mut Pass) {
        match (&self.round, reply) {
            (Round::Listing, Ok(pods)) => {
                self.round = Round::Listed(pods.iter().filter_map(|json| serde_json::from_str(json).ok()).collect());
            }
            // This would only be repeated. Other errors are retried.
            (Round::Listing, Err(error)) if error.kind == ErrorKind::Forbidden => {
                pass.requests.abandon(key);
                self.refusal = Some(format!("cannot list the node's pods: {error}"));
                self.round = Round::Evicting { queued: VecDeque::new(), unanswered: 0 };
            }
            _ => {}
        }
    }

    pub fn evicted(&mut self, path: &str, reply: Reply, now: Timestamp) {
        let (Round::Evicting { unanswered, .. }, Some(pods)) = (&mut self.round, &mut self.pods) else { return };
        *unanswered -= 1;
        let state = match reply {
            Ok(_) => PodState::Terminating,
            Err(error) if error.kind == ErrorKind::NotFound => return drop(pods.remove(path)),
            Err(error) => {
                if matches!(error.kind, ErrorKind::Forbidden | ErrorKind::Invalid) {
                    self.refusal.get_or_insert(format!("pod {path} cannot be evicted: {error}"));
                }
                PodState::Refused { error: error.message, retry: Delay::new(now, RETRY_EVICTION_AFTER) }
            }
        };
        if let Some(pod) = pods.get_mut(path) {
            pod.state = state;
        }
    }

    /// Notes which pods are still there, and gives those to evict in this round.
    fn take_list(&mut self, listed: &[Value], options: &phasegate_contract::Drain, pass: &Pass) -> VecDeque<String> {
        let pods = self.pods.get_or_insert_with(|| {
            let mut leaving = BTreeMap::new();
            for pod in listed {
                let reference = ObjectRef { resource_version: String::new(), ..ObjectRef::of(pod) };
                let path = format!("{}/{}", reference.namespace.as_deref().unwrap_or_default(), reference.name);
                match fate(pod, options, &pass.shared.config.namespace, pass.now) {
                    Fate::Stays => {}
                    Fate::Leaves => drop(leaving.insert(path, Pod { reference, state: PodState::Untried })),
                    Fate::Blocks(why) => drop(self.refusal.get_or_insert(format!("pod {path} {why}"))),
                }
            }
            leaving
        });
        let by_uid: HashMap<_, _> = listed.iter().map(|pod| (pod["metadata"]["uid"].as_str(), pod)).collect();
        pods.retain(|_, pod| {
            let Some(now) = by_uid.get(&Some(pod.reference.uid.as_str())) else { return false };
            // A shorter grace period also hurries a pod that was terminating already.
            let can_hurry = options.grace_period.is_some() && matches!(pod.state, PodState::Untried);
            if now["metadata"]["deletionTimestamp"].is_string() && !can_hurry {
                pod.state = PodState::Terminating;
            }
            !is_overdue(now, options, pass.now)
        });
        if self.refusal.is_some() {
            return VecDeque::new();
        }
        let untried = pods.iter().filter(|(_, pod)| matches!(pod.state, PodState::Untried)).map(|(path, _)| path);
        let due = pods.iter().filter_map(|(path, pod)| match pod.state {
            PodState::Refused { retry, .. } if retry.is_over(pass.now) => Some((retry.end, path)),
            _ => None,
        });
        let mut due: Vec<_> = due.collect();
        due.sort();
        untried.chain(due.into_iter().take(RETRIES_PER_ROUND).map(|(_, path)| path)).cloned().collect()
    }

    /// Ends the step, or says what it waits for.
    fn status(
        &self,
        task: &NodeTask,
        deadline: Timestamp,
        timeout: Duration,
        now: Timestamp,
    ) -> Option<NodeTaskStatus> {
        if let Some(refusal) = &self.refusal {
            return Some(end_step(task, StepOutcome::Failed, &format!("the node cannot be drained: {refusal}"), now));
        }
        // Those that cannot be evicted come first.
        let obstacle = |(path, pod): (&String, &Pod)| match &pod.state {
            PodState::Refused { error, .. } => (false, format!("pod {path} cannot be evicted: {error}")),
            PodState::Untried | PodState::Terminating => (true, format!("pod {path} is terminating")),
        };
        let mut obstacles: Vec<_> = self.pods.iter().flatten().map(obstacle).collect();
        if obstacles.is_empty() {
            return Some(end_step(task, StepOutcome::Succeeded, "", now));
        }
        obstacles.sort();
        let named: Vec<_> = obstacles.iter().take(PODS_NAMED).map(|(_, reason)| reason.as_str()).collect();
        let mut summary = named.join("; ");
        if obstacles.len() > PODS_NAMED {
            summary += &format!("; and {} more pods", obstacles.len() - PODS_NAMED);
        }
        if now >= deadline {
            let message = format!("the drain did not end within {timeout}: {summary}");
            return Some(end_step(task, StepOutcome::Failed, &message, now));
        }
        with_reason(task, &format!("draining: {summary}"))
    }
}
