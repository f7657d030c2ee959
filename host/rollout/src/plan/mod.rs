//! From a plugin's plan and the layers of policy to a NodeRollout.

pub(crate) mod bounds;
mod freeze;
mod policy;
mod pools;
mod windows;

pub(crate) use freeze::check_size;
pub use freeze::{MAX_TARGETS, PlanError, new_rollout, select};
pub(crate) use policy::{DEFAULT_TIMEOUT, DEFAULT_UNAVAILABLE_DEADLINE};
pub use policy::{layer, validate};
pub(crate) use pools::pools;
pub(crate) use windows::Windows;
