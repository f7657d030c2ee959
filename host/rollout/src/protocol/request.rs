//! Requests to the API server, and their replies.

use std::sync::Arc;

use phasegate_contract::ObjectRef;
use serde_json::Value;

use crate::run_id::RunId;

/// Every write but a create applies only to its target's UID, and to its resourceVersion unless that is empty.
#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    Create(Value),
    /// Replace the whole status.
    SetStatus(ObjectRef, Value),
    /// A JSON merge patch.
    Patch(ObjectRef, Value),
    Delete(ObjectRef),
    /// Remove a pod for a drain.
    Evict(ObjectRef, Eviction),
    /// Read the object of this name from the API server itself. The reply holds it if it exists.
    Get(ObjectRef),
    /// Read the object of this name from the API server itself, and pass it on as a change.
    Refresh(ObjectRef),
    /// Read a node's Lease. The reply holds it if it exists.
    GetHeartbeat {
        node: String,
    },
    /// Read the pods of all namespaces on one node. The reply holds them.
    ListPods {
        node: String,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Eviction {
    /// In place of the pod's own.
    pub grace_seconds: Option<u32>,
    /// A plain delete, which no disruption budget can refuse.
    pub ignores_budgets: bool,
}

/// The JSON of the objects that a read found. Writes and `Refresh` give none.
pub type Reply = Result<Vec<Arc<str>>, RequestError>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct RequestError {
    pub kind: ErrorKind,
    pub message: String,
}

/// The failures that the machine treats differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The target has changed since it was read.
    Conflict,
    NotFound,
    Forbidden,
    /// The API server will never take this request: 400, 413 or 422.
    Invalid,
    /// No answer, or a server error. A write may have been stored, or may yet be within the write timeout.
    InDoubt,
    /// Nothing was written, for any other reason: the name is taken, a budget or rate limit forbids it, or the
    /// host's lease is not current.
    Other,
}

/// Ties a reply to its request. Only one request with a given ID is unanswered at a time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RequestId {
    /// `None` for a request about a node that no run owns.
    pub(crate) run: Option<RunId>,
    pub(crate) key: Key,
}

/// What a request is about. Names are those of the objects.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Key {
    /// The rollout's spec and metadata.
    Rollout,
    RolloutStatus,
    /// The patch that replaces the rollout's plan.
    Replan,
    /// The read that confirms that the job is gone.
    Job,
    /// What `ttlAfterFinished` asks for.
    Expiry,
    CreateTask(String),
    /// The task's next action.
    Task(String),
    DeleteTask(String),
    DrainList {
        task: String,
    },
    Heartbeat {
        task: String,
    },
    Eviction {
        task: String,
        pod: String,
    },
    StepPod {
        task: String,
        pod: String,
    },
    /// The clean-up of this task's step object.
    StepObject(String),
    /// The read that shows whether a write that starts a step has been stored.
    Doubt {
        task: String,
        target: String,
    },
    Node(String),
}
