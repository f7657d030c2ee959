//! From a plugin's plan and the layers of policy to a NodeRollout.

mod freeze;
mod policy;
mod windows;

pub use freeze::{MAX_TARGETS, PlanError, new_rollout};
pub(crate) use policy::{DEFAULT_TIMEOUT, DEFAULT_UNAVAILABLE_DEADLINE};
pub use policy::{layer, validate};
pub(crate) use windows::{next_close, next_open};
