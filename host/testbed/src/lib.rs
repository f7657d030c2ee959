//! Real Kubernetes parts on loopback, for `phasegate dev`, the demo, tests and benchmarks.
//!
//! Everything started here ends with the value that owns it, or with this process, however that dies.

pub mod audit;
mod cluster;
mod credentials;
pub mod nodes;
mod port;
mod process;

pub use cluster::{Cluster, Options};
pub use credentials::CONTEXT_NAME;
pub use port::Port;
pub use process::{Process, Scratch, tail};
