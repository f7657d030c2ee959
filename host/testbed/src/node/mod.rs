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

/// Waits until a manager that is built on controller-runtime has logged the start of each of these controllers.
async fn wait_for_controllers(manager: &mut crate::Process, names: &[&str]) -> anyhow::Result<()> {
    let log = manager.log_path().to_owned();
    let has_started =
        |name| crate::tail(&log, usize::MAX).lines().any(|it| it.contains("Starting workers") && it.contains(name));
    manager.wait_until(|| async { names.iter().copied().all(has_started) }).await
}
