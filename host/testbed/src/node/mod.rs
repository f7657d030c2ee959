//! A real node: containerd and a kubelet, in Linux namespaces of their own. It needs root.
//!
//! ```text
//! this machine's loopback        the node's namespaces
//!   registry   ◀── relay ──  containerd ── pods on a bridge
//!   API server ◀── relay ──  kubelet, and pods through 10.96.0.1
//! ```
//!
//! Nothing leads from there to any other address. When the namespaces' first process dies, the
//! kernel ends every shim and container and drops their mounts and interfaces.

mod containerd;
pub mod kubeedge;
mod kubelet;
mod kuperator;
mod kuscia;
mod namespaces;

pub use containerd::Containerd;
pub use kubelet::RealNode;
pub use kuperator::Kuperator;
pub use kuscia::Kuscia;
