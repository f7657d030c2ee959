//! Compiles, limits and calls plugins, and checks what they ask for. Nothing here talks to a cluster.
//!
//! ```text
//! stored bytes ─▶ Wasm ─▶ Component ─▶ Plugin ─▶ call ─▶ checked result, Record
//!          unpack   │ compile   load ▲             ▲
//!                 Keys        PluginConfig       Reads
//! ```
//!
//! A [`Stack`] puts a job to its owner and its guards together, and merges their answers.

mod abi;
pub mod case;
mod check;
mod compile;
mod component;
mod engine;
mod error;
mod evaluate;
mod grant_diff;
mod log;
mod names;
mod plugin;
mod reads;
mod record;
mod redact;
mod requests;
mod rights;
pub mod schema;
mod session;
pub mod settling;
mod signature;
mod system;
mod ticker;
mod wasi;
mod wasm;

pub use abi::ObjectStep;
pub use check::RECORD_REQUEST;
pub use compile::{Options, Sandbox, compiler_main};
pub use component::Component;
pub use error::{CallError, LoadError};
pub use evaluate::{
    Answer, Caller, Failure, FrozenJob, GateAnswer, GatedJob, Guard, Installed, LiveJob, Notice, OnGuardFailure, Owner,
    Question, Rejection, RemainingWork, Stack, StageTarget, Start, finalizer_of, frozen_job,
};
pub use grant_diff::{added_grants, added_sources, describe_grants, missing_grants};
pub use log::{Level, LogLine};
pub use plugin::{Call, Env, NoSteps, Plugin};
pub use reads::{Found, Listed, Reads, Scope, Unavailable};
pub use record::Record;
pub use redact::{REDACTED, redact};
pub use requests::{added_requests, requests};
pub use signature::Keys;
pub use wasm::Wasm;
