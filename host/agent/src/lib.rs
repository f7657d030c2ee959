//! Runs the steps of a node's tasks.
//!
//! ```text
//! watch ─▶ protocol ─▶ Machine: a real node, or the simulator
//!             │
//!             └─ Journal: on disk, or none
//! ```

pub mod protocol;
pub mod simulator;
