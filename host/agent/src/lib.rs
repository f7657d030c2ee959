//! Runs the steps of a node's tasks.
//!
//! ```text
//! watch ─▶ protocol ─▶ Executor ┬─ Agent ─▶ actions ─▶ service, CRI, executables
//!             │                 └─ simulator
//!             └─▶ Journal
//! ```

mod actions;
mod agent;
pub mod cli;
mod command;
mod config;
mod config_file;
mod cri;
mod database;
mod executor;
mod exited;
mod files;
mod host;
pub mod identity;
mod jobs;
mod journal;
mod offer;
mod own_node;
mod profile;
pub mod protocol;
mod report;
mod service;
pub mod simulator;

pub use agent::Agent;
pub use config::Config;
pub use host::Host;
