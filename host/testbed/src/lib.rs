//! Real Kubernetes parts on loopback, for `phasegate dev`, the demo, tests and benchmarks.
//!
//! Everything started here ends with the value that owns it, or with this process, however that dies.

pub mod audit;
mod background;
mod cluster;
mod credentials;
mod image;
#[cfg(target_os = "linux")]
mod node;
pub mod nodes;
mod port;
mod process;
pub mod proxy;
mod registry;

pub use cluster::{Cluster, Options};
pub use credentials::CONTEXT_NAME;
pub use image::Image;
#[cfg(target_os = "linux")]
pub use node::{Containerd, Kuperator, Kuscia, RealNode, kubeedge};
pub use port::Port;
pub use process::{Process, Scratch, tail};
pub use registry::{Pushed, Registry};
