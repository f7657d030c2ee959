//! Empties a node by eviction, in rounds. Each round lists that node's pods, so the host caches no workload's pods.

use std::collections::VecDeque;
use std::sync::Arc;

use jiff::Timestamp;
use phasegate_api::{NodeTask, NodeTaskStatus};
use phasegate_contract::{Duration, ObjectRef, StepOutcome};
use serde_json::Value;

use super::pods::StepPod;
use super::status::{end_step, set_status, with_reason};
use crate::pass::Pass;
use crate::protocol::{ErrorKind, Key, Reply, Request};
use crate::time::Delay;

const ROUND_INTERVAL: Duration = Duration::from_secs(1);
const CONCURRENT_EVICTIONS: usize = 8;
const PODS_NAMED: usize = 3;
const MIRROR: &str = "kubernetes.io/config.mirror";

/// One task's drain step.
#[derive(Debug, Default)]
pub(super) enum Drain {
    #[default]
    Listing,
    Evicting {
        queued: VecDeque<ObjectRef>,
        unanswered: usize,
        obstacles: Vec<Obstacle>,
    },
    Resting(Delay),
}

/// A pod that is still there. Those that cannot be evicted sort first.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Obstacle {
    is_terminating: bool,
    reason: String,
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
        match self {
            Self::Resting(delay) if !delay.is_over(pass.now) => return Some(delay.end),
            Self::Resting(_) | Self::Listing => {
                *self = Self::Listing;
                pass.send(
                    Key::DrainList { task: name.into() },
                    Request::ListPods { node: task.spec.node_name.clone() },
                );
            }
            Self::Evicting { queued, unanswered, obstacles } => {
                while *unanswered < CONCURRENT_EVICTIONS
                    && let Some(pod) = queued.pop_front()
                {
                    let key = Key::Eviction { task: name.into(), pod: path(&pod) };
                    *unanswered += usize::from(pass.send(key, Request::Evict(pod)));
                }
                let key = Key::Task(name.into());
                if *unanswered == 0 && pass.requests.is_ready(&key, pass.now) {
                    let status = status_after_round(task, obstacles, deadline, timeout, pass.now);
                    pass.want(key, status.map(|status| set_status(task, &status)));
                    let delay = Delay::new(pass.now, ROUND_INTERVAL);
                    *self = Self::Resting(delay);
                    return Some(delay.end);
                }
            }
        }
        None
    }

    pub fn has_evictions_out(&self) -> bool {
        matches!(self, Self::Evicting { unanswered: 1.., .. })
    }

    pub fn listed(&mut self, key: &Key, reply: Reply, pass: &mut Pass) {
        if !matches!(self, Self::Listing) {
            return;
        }
        let (mut queued, mut obstacles) = (VecDeque::new(), Vec::new());
        match reply {
            Ok(pods) => {
                for pod in pods.iter().filter_map(parse).filter(must_leave) {
                    let reference = ObjectRef { resource_version: String::new(), ..ObjectRef::of(&pod) };
                    match pod["metadata"]["deletionTimestamp"] {
                        Value::Null => queued.push_back(reference),
                        _ => obstacles.push(Obstacle::terminating(&path(&reference))),
                    }
                }
            }
            // This would only be repeated, so it counts towards the drain's deadline. Other errors are retried.
            Err(error) if error.kind == ErrorKind::Forbidden => {
                pass.requests.abandon(key);
                let reason = format!("cannot list the node's pods: {error}");
                obstacles.push(Obstacle { is_terminating: false, reason });
            }
            Err(_) => return,
        }
        *self = Self::Evicting { queued, unanswered: 0, obstacles };
    }

    pub fn evicted(&mut self, pod: &str, reply: Reply) {
        let Self::Evicting { unanswered, obstacles, .. } = self else { return };
        *unanswered -= 1;
        obstacles.extend(match reply {
            Ok(_) => Some(Obstacle::terminating(pod)),
            Err(error) if error.kind == ErrorKind::NotFound => None,
            Err(error) => {
                Some(Obstacle { is_terminating: false, reason: format!("pod {pod} cannot be evicted: {error}") })
            }
        });
    }
}

impl Obstacle {
    fn terminating(pod: &str) -> Self {
        Self { is_terminating: true, reason: format!("pod {pod} is terminating") }
    }
}

/// Ends the step, or says what it waits for.
fn status_after_round(
    task: &NodeTask,
    obstacles: &mut [Obstacle],
    deadline: Timestamp,
    timeout: Duration,
    now: Timestamp,
) -> Option<NodeTaskStatus> {
    if obstacles.is_empty() {
        return Some(end_step(task, StepOutcome::Succeeded, "", now));
    }
    obstacles.sort();
    let named: Vec<_> = obstacles.iter().take(PODS_NAMED).map(|obstacle| obstacle.reason.as_str()).collect();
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

fn parse(json: &Arc<str>) -> Option<Value> {
    serde_json::from_str(json).ok()
}

fn path(pod: &ObjectRef) -> String {
    format!("{}/{}", pod.namespace.as_deref().unwrap_or_default(), pod.name)
}

/// DaemonSet and mirror pods would only come back, a pod that has ended runs nothing, and a step's pod is our own.
fn must_leave(pod: &Value) -> bool {
    let mut owners = pod["metadata"]["ownerReferences"].as_array().into_iter().flatten();
    !owners.any(|owner| owner["kind"] == "DaemonSet" && owner["controller"] == true)
        && pod["metadata"]["annotations"][MIRROR].is_null()
        && !matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed"))
        && StepPod::read(pod).is_none()
}
