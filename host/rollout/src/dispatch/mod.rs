//! From a queued node to its NodeTask.
//!
//! Dispatch goes in rounds, one at a time. A round that waits for a plugin holds up nothing else.
//!
//! ```text
//! Idle ─▶ Reviewing ─▶ Gates ─▶ pick ─▶ Screening ─▶ Planning ─▶ create ─▶ Idle
//!         validation,   policy,  locks   the last     the plugin's
//!         deferrals     plugins          verdicts     steps
//! ```

mod checkpoints;
mod creates;
mod deferrals;
mod dispatcher;
mod gates;
mod holds;
mod qualify;
mod queue;
mod screening;
mod soak;
mod steps;

pub(crate) use checkpoints::checkpoints;
pub(crate) use deferrals::Deferral;
pub(crate) use dispatcher::Dispatcher;
pub(crate) use holds::{failure_hold, plugin_hold, policy_hold};
pub(crate) use qualify::{Qualification, qualify};
pub use steps::task_steps;
pub(crate) use steps::{POLICY_STEP_PREFIX, new_task};
