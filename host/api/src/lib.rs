//! Phasegate's own resources and the plugin configuration. Nothing here does I/O.
//!
//! ```text
//! ConfigMap (PluginConfig) ─▶ PluginStatus        job ─▶ NodeRollout ─▶ NodeTask ─▶ NodeRecord
//! ```

mod abridge;
mod batch;
mod broken;
mod children;
mod config;
pub mod heartbeat;
mod job;
mod limits;
pub mod names;
mod outputs;
mod plugin_status;
mod record;
pub mod revert;
mod rollout;
mod schema;
mod scope;
mod serve_as;
mod source;
pub mod steering;
mod task;
mod trouble;
pub mod yaml;

pub use abridge::abridge;
pub use batch::{MAX_BATCH, Ruling};
pub use broken::BrokenMark;
pub use children::{current_child, templates};
pub use config::{GuardMode, MAX_REQUIRED_GUARDS, OciSource, PluginConfig};
pub use job::{Edition, JobRef, JobWait, with_run};
pub use limits::{Bytes, Limits};
pub use outputs::{Uses, check_skips, check_uses, store_skips, store_uses};
pub use plugin_status::{PluginState, PluginStatus, PluginStatusSpec, Revision, World};
pub use record::{AgentReport, HistoryEntry, LastResult, NodeRecord, NodeRecordSpec};
pub use rollout::*;
pub use scope::{Scope, Unavailable};
pub use serve_as::{ServeAs, Translation, check_groups, declared_manifest};
pub use source::{Source, SourceUrl, Sources, check_sources};
pub use task::{LeftOut, NodeTask, NodeTaskSpec, NodeTaskStatus, Retry, TaskPhase};
pub use trouble::Trouble;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;

/// The definitions of the host's own kinds.
pub fn crds() -> [CustomResourceDefinition; 4] {
    [NodeRollout::crd(), NodeTask::crd(), PluginStatus::crd(), NodeRecord::crd()]
}

/// `sha256:` and the hex digest of `bytes`.
pub fn digest(bytes: &[u8]) -> String {
    use sha2::Digest;
    format!("sha256:{}", hex::encode(sha2::Sha256::digest(bytes)))
}
