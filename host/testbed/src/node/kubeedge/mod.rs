//! KubeEdge's own programs, unmodified, each machine in namespaces of its own. It needs root.
//!
//! ```text
//! this machine's loopback      the cloud's namespaces      each node's namespaces
//!   API server ◀─── relay ───  cloudcore ◀──── relay ────  edgecore, keadm, a stand-in for systemctl
//!   registry   ◀─────────────────────────────── relay ───  containerd
//! ```
//!
//! As at a real site, a node reaches CloudHub and not the API server. KubeEdge's controller manager does not run.

mod cloud;
mod edge;
mod release;
mod runtime_view;

pub use cloud::{Authorization, CloudCore};
pub use edge::{Delivery, EdgeNode};
pub use release::{Package, Release};
