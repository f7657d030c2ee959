//! Changes a plugin's CRDs without losing what its jobs hold.
//!
//! ```text
//! CrdPlan ─▶ check ─▶ stage ─▶ write a bridge ─▶ the host accepts ─▶ finish: the new CRD
//!  reads the objects            fits both versions └─ or refuses ──▶ undo: the old one
//! ```

mod jobs;
mod plan;
mod staged;
mod stored;

pub use plan::{Action, CrdPlan, NewVersion, PlannedCrd, Unsafe};
pub(crate) use staged::StagedCrds;
