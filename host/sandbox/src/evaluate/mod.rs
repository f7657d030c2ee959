//! The one way to put a job to its plugins. The host's loops, a reload's trial, `job plan`, `plugin diff` and test cases
//! all come through here, so that none of them can disagree with the live host.
//!
//! ```text
//! Stack::gate         live job           ─▶ one plugin        ─▶ open, a hold or a failure
//! Stack::rejection    job without nodes  ─▶ guards            ─▶ the first rejection
//! Stack::verdicts     frozen job, nodes  ─▶ owner and guards  ─▶ one ruling for each node
//! Owner::steps        frozen job, nodes  ─▶ owner             ─▶ steps for each node
//! Stack::recheck      a task's steps     ─▶ all of the above  ─▶ one ruling
//! Stack::health       job, canaries      ─▶ judges of health  ─▶ one ruling
//! LiveJob::questions  the job's state    ─▶ each call that it gets, to try on another version
//! ```
//!
//! A revert is put to them once for each group of its nodes, as it applies to that group.
//!
//! When to call, and when to call again, is left to the [`Caller`].

mod caller;
mod gates;
mod health;
mod input;
mod questions;
mod recheck;
mod rejections;
mod required;
mod reverts;
mod stack;
mod start;
mod verdicts;

pub use caller::{Caller, Failure, Notice};
pub use gates::GateAnswer;
pub use input::{FrozenJob, GatedJob, LiveJob, StageTarget, finalizer_of, frozen_job};
pub use questions::{Answer, Question, RemainingWork};
pub use rejections::Rejection;
pub use required::Installed;
pub use stack::{Guard, Owner, Stack};
pub use start::Start;
pub use verdicts::OnGuardFailure;
