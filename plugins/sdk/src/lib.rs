//! Write Phasegate plugins in Rust.
//!
//! A plugin is a type that implements [`Plugin`] and the traits of its world, over its own serde types:
//!
//! | World | Traits | Macro |
//! |---|---|---|
//! | guard | [`Gate`] | [`export_guard!`] |
//! | job | [`Phases`] | [`export_job!`] |
//! | node job | [`Gate`], [`Phases`], [`NodeTasks`] | [`export_node_job!`] |
//!
//! Each call runs in a fresh instance and can learn only what its [`Context`] tells it, so handlers
//! are pure functions. [`testing`] runs them natively, without Wasm.
#![warn(clippy::exhaustive_enums, clippy::exhaustive_structs)]

mod context;
#[cfg(not(target_family = "wasm"))]
pub mod crd;
mod error;
#[doc(hidden)]
pub mod export;
mod object;
mod plugin;
#[cfg(not(target_family = "wasm"))]
pub mod testing;

pub use context::{Context, Level};
pub use error::{Error, Result};
pub use object::{Job, Metadata, Node, NodeCondition, NodeInfo, NodeSpec, NodeStatus, Object, OwnerReference, Unread};
pub use phasegate_contract::*;
pub use plugin::{Gate, NoSettings, NodeTasks, ObjectStep, Phases, Plugin, Target};
pub use serde_json::{Value, json};
