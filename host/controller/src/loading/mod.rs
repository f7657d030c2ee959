//! Loads each plugin from its ConfigMap into the registry, and reports how that went in its PluginStatus.
//!
//! ```text
//! ConfigMap ─▶ fetch ─▶ verify ─▶ compile ─▶ describe ─▶ try on live jobs ─▶ swap ─▶ keep revision
//! ```
//!
//! Each plugin has a loader task of its own, so a slow download or compile delays no other.

mod candidate;
mod definition;
mod downloads;
mod failure;
mod live;
mod loader;
mod preflight;
mod report;
mod revisions;
mod source;
mod standby;
mod supervisor;
mod trial;

pub use failure::LoadFailure;
pub use live::{absent_guard, load_live, why_not_running};
pub use preflight::{Objection, Proposal, preflight};
pub use report::stored_state;
pub use standby::follow_leader;
pub use supervisor::start;
