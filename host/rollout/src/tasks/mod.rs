//! What the host owes the tasks that hold a node: deadlines, approvals, cancels, and the steps that it runs itself.

mod action;
mod drain;
mod pod_creates;
mod pod_spec;
mod pods;
mod status;
mod store;
mod supervisor;

pub(crate) use pods::StepPod;
pub use status::{HOST_CLAIM, finish_step};
pub(crate) use store::Tasks;
pub use store::read_task;
pub(crate) use supervisor::Supervisor;
