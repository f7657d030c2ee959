//! What the plugins of Phasegate's own kinds share.

#[cfg(not(target_family = "wasm"))]
pub mod crd;
mod nodes;
mod report;
mod results;
mod status;

use phasegate_sdk::{JobKind, Kind};

pub use self::nodes::Nodes;
pub use self::report::{passage, report, report_unreadable};
pub use self::status::{Phase, Status};

pub const API_VERSION: &str = "fleet.phasegate.dev/v1alpha1";

pub fn kind(name: &str) -> Kind {
    Kind::new(API_VERSION, name)
}

/// The state diagram of a kind that works on nodes. Its spec holds [`Nodes`], and its status is a [`Status`].
pub fn node_job_kind(name: &str) -> JobKind {
    JobKind::new(kind(name))
        .transition("", &["Running", "Succeeded", "Failed"])
        .transition("Running", &["Succeeded", "Failed"])
        .outcomes(&["Succeeded"], &["Failed"])
        .node_fields("/spec/nodeNames", "/spec/labelSelector")
}
