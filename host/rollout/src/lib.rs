//! The rollout loop, as one pure state machine. It does no I/O, runs no plugin and reads no clock.
//!
//! ```text
//!                     ┌────────────────────── Machine ──────────────────────┐
//!  stored objects ─┐  │ for each run:  state ─▶ tasks ─▶ dispatch ─▶ report │  ┌─▶ requests to the API server
//!  replies ────────┼─▶│                                   │  ▲    or teardown├──┼─▶ calls to plugins
//!  answers, time ──┘  │ for all runs:  fleet, cordons,    locks             │  └─▶ progress, a time to wake
//!      Event          └─────────────────────────────────────────────────────┘        Command
//! ```
//!
//! The host, the simulation and `job plan` each drive the same [`Machine`]. [`Event`] says what a driver owes it.
//!
//! A step costs what has changed. Only the runs that an event concerns get a pass, and a pass looks only at the tasks
//! and nodes that have changed or whose time has come.

mod amend;
mod broken;
mod calls;
mod cordons;
mod dispatch;
mod expiry;
mod fleet;
pub mod forecast;
mod job;
mod locks;
mod machine;
mod meta;
mod pass;
mod plan;
mod positions;
mod protocol;
mod replan;
mod report;
mod requests;
mod run;
mod run_id;
mod size;
mod state;
mod stored;
mod tasks;
mod teardown;
mod time;
mod turns;
mod watchers;

pub use amend::Amendment;
pub use cordons::without_our_cordon;
pub use dispatch::task_steps;
pub use fleet::{Fleet, NodeFacts};
pub use machine::Machine;
pub use pass::Config;
pub use phasegate_api::Ruling;
pub use plan::{MAX_TARGETS, PlanError, layer, new_rollout, select, validate};
pub use protocol::{
    Answer, CallFailure, CallId, Command, ErrorKind, Event, Eviction, JobState, JobView, LogEntry, Plugins, Query,
    Reply, Request, RequestError, RequestId, Sighting, StepObjectQuery, Watched,
};
pub use state::{Estimate, PROGRESS_BYTES, RolloutState, Summary, WavePhase, WaveView};
pub use tasks::{HOST_CLAIM, finish_step, read_task};
