//! A Campaign among stand-ins for the host and for the kinds of its steps.
#![allow(clippy::unwrap_used, reason = "helpers of tests fail by panicking")]

mod fleet;
mod host;
mod late_nodes;
mod refusals;
mod runs;
mod schedule;
mod steps;
mod story;
