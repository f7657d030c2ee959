//! The rollout scheduler. It does no I/O and reads no clock, so a restart is an ordinary pass.
//!
//! ```text
//! Plan + policy layers + Fleet ─ freeze ─▶ NodeRollout ─┐
//!                                          NodeTasks ───┴▶ Board ─▶ Survey ─▶ status, Progress
//!                                                            │ pick (asks the Ledger, which all rollouts share)
//!                                          screen, new_task ◀┘          supervise ─▶ expire, cancel, host steps
//! ```

mod board;
mod dispatch;
mod exclusions;
mod fleet;
mod freeze;
mod ledger;
mod policy;
mod progress;
mod screen;
mod status;
mod steps;
mod supervise;
mod survey;
pub mod windows;

pub use board::Board;
pub use dispatch::{Blocked, Picks};
pub use exclusions::Excluded;
pub use fleet::{Fleet, NodeFacts};
pub use freeze::{MAX_SPEC_BYTES, MAX_STAGES, MAX_TARGETS, PlanError, freeze};
pub use ledger::Ledger;
pub use policy::{layer, validate, with_defaults};
pub use progress::PROGRESS_BYTES;
pub use screen::{Screening, screen};
pub use status::Waits;
pub use steps::new_task;
pub use supervise::{Duty, HOST_CLAIM, Orders, finish_step, supervise};
pub use survey::{CanaryState, Survey};

/// The bytes that `value` takes in etcd. The API server writes `<`, `>` and `&` as six-byte escapes.
fn stored_size(value: &impl serde::Serialize) -> usize {
    let json = serde_json::to_string(value).unwrap_or_default();
    json.len() + ['<', '>', '&', '\u{2028}', '\u{2029}'].iter().map(|&c| 5 * json.matches(c).count()).sum::<usize>()
}
