//! Puts Phasegate and its plugins into a cluster, and takes them out again.

pub mod input;
pub mod local;
