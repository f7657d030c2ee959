//! What the host owes the tasks that hold a node: deadlines, approvals, rechecks, cancels, the steps that it runs
//! itself, and a look at the node after a failure.

mod action;
mod drain;
mod drain_rules;
mod heartbeats;
mod inquiries;
mod objects;
mod pod_spec;
mod pods;
mod recheck;
mod recovery;
mod starts;
mod status;
mod store;
mod supervisor;
mod waits;

pub(crate) use pods::StepPod;
pub use status::{HOST_CLAIM, finish_step};
pub(crate) use store::Tasks;
pub use store::read_task;
pub(crate) use supervisor::{Supervisor, Surroundings};
