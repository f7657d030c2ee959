//! All that passes between the machine and its driver: events in, commands out.

mod call;
mod request;

use std::sync::Arc;

use jiff::Timestamp;
use phasegate_api::{JobRef, NodeTask};
use phasegate_contract::{ObjectRef, Progress};

pub use self::call::{Answer, CallFailure, CallId, JobState, JobView, Plugins, Query, Sighting, StepObjectQuery};
pub(crate) use self::request::Key;
pub use self::request::{ErrorKind, Eviction, Reply, Request, RequestError, RequestId};

/// Something that has happened outside the machine.
///
/// A driver owes the machine four things:
///
/// 1. The first step has every Node, NodeRollout and NodeTask, and no write of an earlier host can land after them.
/// 2. The versions of one object never go backwards. They may skip, and different objects may come in any order.
/// 3. What a request changed or learned comes no later than its [`Replied`](Event::Replied). That includes the
///    target's current version after a conflict, a 404 or an `AlreadyExists`.
/// 4. A change that outdates an answer comes no earlier than that call's [`Stale`](Event::Stale).
#[derive(Clone, Debug)]
pub enum Event {
    /// An object is new or has changed. Without `json`, it is gone.
    Changed { kind: Watched, name: String, json: Option<Arc<str>> },
    /// Every step pod has been passed on, or why they cannot be listed. Pod steps wait for the first `Ok`.
    PodsListed(Result<(), String>),
    /// The one reply to a [`Command::Send`].
    Replied(RequestId, Reply),
    /// The one answer to a [`Command::Call`].
    Answered(CallId, Answer),
    /// Something that a call read has changed. It comes at most once, and may come before the answer.
    Stale(CallId),
}

/// The kinds of which the machine sees every object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Watched {
    Node,
    Rollout,
    Task,
    /// Only the pods that carry the job UID label. The name in their events must tell namespaces apart.
    StepPod,
}

/// Something that the driver is to do. The commands of one step may be carried out in any order, or at once.
#[derive(Clone, Debug)]
pub enum Command {
    /// Send a request to the API server.
    Send(RequestId, Request),
    /// Answer a query about a job, and report when what it read changes.
    Call(CallId, Arc<JobRef>, Query),
    /// Drop a call's subscription, and its answer if that has not come yet.
    Forget(CallId),
    /// Show this progress to the job's plugin. `None` takes it back.
    Publish { job_uid: String, progress: Option<Progress> },
    /// Publish a Kubernetes Event of type Warning.
    Warn { about: ObjectRef, reason: &'static str, message: String },
    /// Write to the host's log.
    Log(LogEntry),
    /// Take the next step at this time, if no event comes first. Each step replaces the time of the one before.
    WakeAt(Timestamp),
}

#[derive(Clone, Debug)]
pub enum LogEntry {
    TaskEnded(Arc<NodeTask>),
    /// The object cannot be read, so the machine goes on without this version of it.
    Ignored {
        kind: Watched,
        name: String,
        error: String,
    },
}
