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
    /// Evict a pod, within its disruption budgets.
    Evict(ObjectRef),
    /// Read the object of this name from the API server itself. The reply holds it if it exists.
    Get(ObjectRef),
    /// Read the object of this name from the API server itself, and pass it on as a change.
    Refresh(ObjectRef),
    /// Read the pods of all namespaces on one node. The reply holds them.
    ListPods {
        node: String,
    },
}

/// The JSON of the objects that a `Get` or a `ListPods` found. Other requests give none.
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
    /// The read that confirms that the job is gone.
    Job,
    CreateTask(String),
    /// The task's next action.
    Task(String),
    DeleteTask(String),
    DrainList {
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
    Node(String),
}
