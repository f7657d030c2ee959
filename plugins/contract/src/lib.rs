//! The JSON documents that cross the plugin boundary, shared by the host and the Rust SDK.
//!
//! ```text
//! describe ──────▶ Manifest          handle-phase ─▶ Decision ─▶ Effect ─▶ Refusal
//! plan-rollout ──▶ Plan, Policy      plan-tasks ───▶ Step ─▶ StepResult ─▶ Progress
//! read-step ─────▶ Reading
//! ```
//!
//! What a plugin writes refuses unknown keys, so a typo is an error. What a plugin reads ignores
//! them, so a later host can add to it.
//!
//! Types that a later version may extend are `non_exhaustive`: make one with its constructor or
//! `default()`, then set its fields. The feature `host` lifts that, so that the compiler makes the
//! host handle every case. It is not for plugins.
#![cfg_attr(not(feature = "host"), warn(clippy::exhaustive_enums, clippy::exhaustive_structs))]

pub mod actions;
mod decision;
mod gate;
mod grants;
mod manifest;
mod object;
mod output;
mod plan;
mod policy;
mod progress;
mod quantity;
mod reading;
mod resources;
mod selector;
mod source;
mod step;
mod version;

pub use decision::{Decision, Effect, EndRun, EventType, Needs, Operation, Refusal, Wait};
pub use gate::{Hold, Passage, Verdict};
pub use grants::{Grants, ResourceGrant, StepObjectGrant, Verb};
pub use jiff::Timestamp;
pub use manifest::{Children, Graph, JobKind, Manifest, NodeFields, Parts, RevertField};
pub use object::{Kind, ObjectRef, Query};
pub use output::OutputRef;
pub use plan::{JobRun, NodeSelection, Plan, Stage};
pub use policy::{
    Approvers, Bounds, Canary, Day, Drain, HealthGate, Policy, Superseded, TopologyLimit, Unavailable, Wave, Window,
};
pub use progress::{Cause, Conclusion, Ending, NodeProgress, NodeState, Progress, Recovery, Totals};
pub use quantity::{Amount, Duration, Ratio};
pub use reading::{Reading, WorkState};
pub use resources::quantity_in_thousandths;
pub use selector::{FieldSelector, LabelSelector, Labels, Operator, Requirement};
pub use source::{SourceInfo, SourceReply, SourceRequest};
pub use step::{Edge, HostAction, Next, PodMetadata, Run, SecretRef, Step, StepOutcome, StepResult};
pub use version::Version;

/// For `skip_serializing_if`: defaults stay out of stored objects.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Cuts `text` to at most `max_bytes`, ending in an ellipsis if anything was lost.
pub fn truncate(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let ellipsis = if max_bytes >= '…'.len_utf8() { "…" } else { "" };
    format!("{}{ellipsis}", &text[..text.floor_char_boundary(max_bytes - ellipsis.len())])
}

#[cfg(test)]
mod tests {
    #[test]
    fn truncation_respects_the_limit_and_character_boundaries() {
        assert_eq!(super::truncate("short", 5), "short");
        assert_eq!(super::truncate("ééééé", 8), "éé…");
        assert_eq!(super::truncate("abcd", 2), "ab");
    }
}
