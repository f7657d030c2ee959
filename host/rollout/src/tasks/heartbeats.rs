//! Fresh evidence that a node is alive. Its Ready condition is none: that stays True for most of a minute after the
//! node has gone silent.
//!
//! A heartbeat is a change in the node's Lease between two of our own reads, so no clocks have to agree. The Lease is
//! read and not watched, because a fleet renews its Leases hundreds of times a second.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use phasegate_contract::Duration;
use serde_json::Value;

use crate::fleet::NodeFacts;
use crate::pass::Pass;
use crate::protocol::{Key, Reply, Request};
use crate::time::Delay;

const READ_INTERVAL: Duration = Duration::from_secs(1);
/// Of the time between two answered reads, no more than this counts as listening.
const MAX_GAP: SignedDuration = SignedDuration::from_secs(3);
/// The kubelet's default, for a node whose Lease does not say.
const DEFAULT_LEASE_SECONDS: u64 = 40;
/// A node writes its own Lease, and must not be able to keep a task waiting by it.
const MAX_LEASE_SECONDS: u64 = 600;

/// What has been heard of a node since the host began to listen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Pulse {
    pub is_heard: bool,
    /// The host has listened for as long as the node's Lease lasts.
    pub is_overdue: bool,
    /// When either may next change, if no reply is awaited.
    pub next_look: Option<Timestamp>,
}

/// By task name.
#[derive(Debug, Default)]
pub(super) struct Heartbeats(BTreeMap<String, Listener>);

#[derive(Debug)]
struct Listener {
    /// The Ready condition's heartbeat time at the start. It stands in for the Lease of a node that has none.
    condition: Option<String>,
    first_read: Option<FirstRead>,
    last_answer: Option<Timestamp>,
    is_heard: bool,
    interval: Option<Delay>,
}

#[derive(Debug)]
struct FirstRead {
    /// Null if the node has no Lease.
    renewed: Value,
    /// How much longer the host listens before the node is overdue.
    time_left: SignedDuration,
}

impl Heartbeats {
    /// Starts or goes on listening for the node of a task.
    pub fn listen(&mut self, task: &str, node: &NodeFacts, pass: &mut Pass) -> Pulse {
        let listener = self.0.entry(task.into()).or_insert_with(|| Listener {
            condition: node.ready_heartbeat.clone(),
            first_read: None,
            last_answer: None,
            is_heard: false,
            interval: None,
        });
        let has_no_lease = listener.first_read.as_ref().is_some_and(|first| first.renewed.is_null());
        listener.is_heard |= has_no_lease && node.is_ready() && node.ready_heartbeat != listener.condition;
        let is_overdue = listener.first_read.as_ref().is_some_and(|first| !first.time_left.is_positive());
        listener.interval.take_if(|interval| interval.is_over(pass.now));
        // The reads go on while a node that was heard is not Ready, since they measure the time that it gets.
        if listener.interval.is_none() && !(listener.is_heard && (node.is_ready() || is_overdue)) {
            pass.send(Key::Heartbeat { task: task.into() }, Request::GetHeartbeat { node: node.name.clone() });
        }
        Pulse { is_heard: listener.is_heard, is_overdue, next_look: listener.interval.map(|it| it.end) }
    }

    /// Only the time between answered reads counts. While the API server is away, a node can neither renew its Lease
    /// nor say that it is Ready.
    pub fn replied(&mut self, key: &Key, reply: &Reply, pass: &mut Pass) {
        let Key::Heartbeat { task } = key else { return };
        let Some(listener) = self.0.get_mut(task) else { return pass.requests.abandon(key) };
        let Ok(found) = reply else { return };
        let lease: Value = found.first().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        let renewed = &lease["spec"]["renewTime"];
        let seconds = lease["spec"]["leaseDurationSeconds"].as_u64().unwrap_or(DEFAULT_LEASE_SECONDS);
        let time_left = SignedDuration::from_secs(seconds.min(MAX_LEASE_SECONDS).cast_signed());
        let first = listener.first_read.get_or_insert_with(|| FirstRead { renewed: renewed.clone(), time_left });
        if let Some(last) = listener.last_answer.replace(pass.now) {
            first.time_left -= pass.now.duration_since(last).clamp(SignedDuration::ZERO, MAX_GAP);
        }
        listener.is_heard |= !renewed.is_null() && *renewed != first.renewed;
        listener.interval = Some(Delay::new(pass.now, READ_INTERVAL));
    }

    pub fn stop(&mut self, task: &str, pass: &mut Pass) {
        if self.0.remove(task).is_some() {
            pass.requests.abandon(&Key::Heartbeat { task: task.into() });
        }
    }
}
