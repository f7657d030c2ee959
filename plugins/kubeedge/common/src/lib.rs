//! What the plugins for KubeEdge's node jobs (`operations.kubeedge.io`) share.
//!
//! ```text
//! (new) ─▶ Init ─▶ InProgress ─▶ Completed
//!   └───────┴──────────┴───────▶ Failure
//! ```
//!
//! A kind is its [`Flow`] and the steps that it plans. The host runs the rollout, and [`report`]
//! turns its progress into the status that KubeEdge's users know.

pub mod cloudcore;
#[cfg(not(target_family = "wasm"))]
pub mod crd;
mod entry;
mod flow;
pub mod image;
pub mod pod;
mod report;
pub mod revert;
mod settings;
mod spec;
mod status;
#[cfg(not(target_family = "wasm"))]
pub mod testing;

pub use entry::ALREADY_AT_VERSION;
pub use flow::{Flow, FlowStage, FlowStep, V1alpha1, is_staged, step};
pub use report::{passage, report, report_unreadable};
pub use settings::{Selector, Settings, secret_named};
pub use spec::{Problems, Targeting};
pub use status::{Condition, ImageStatus, NodeEntry, Phase, State, Status};

use phasegate_sdk::{JobKind, Kind};

pub fn kind(name: &str) -> Kind {
    Kind::new("operations.kubeedge.io/v1alpha2", name)
}

/// The state diagram of all three kinds. `targeting` points at the object that holds [`Targeting`].
pub fn job_kind(name: &str, targeting: &str) -> JobKind {
    JobKind::new(kind(name))
        .transition("", &["Init", "Failure"])
        .transition("Init", &["InProgress", "Completed", "Failure"])
        .transition("InProgress", &["Completed", "Failure"])
        .outcomes(&["Completed"], &["Failure"])
        .finalizer(&format!("kubeedge.io/{}-controller", name.to_ascii_lowercase()))
        .exclusive_status(&["phase", "nodeStatus", "state", "status"])
        .node_fields(&format!("{targeting}/nodeNames"), &format!("{targeting}/labelSelector"))
}
