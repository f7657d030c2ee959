//! Puts Phasegate and its plugins into a cluster, and takes them out again. It returns values and typed errors, and
//! reports progress as [`Event`]s, so that a terminal and a web page can both drive it.
//!
//! ```text
//! bundled ─────────────▶ Package ─▶ installation, chart
//! Source ─▶ push ─────▶ Package ─▶ Shipment ─▶ (the user confirms) ─▶ commit ─▶ the host's verdict ─▶ finish, or undo
//! revision ─▶ rollback ────┘
//! ```

pub mod bundled;
pub mod chart;
pub mod cluster;
pub mod crds;
pub mod enroll;
pub mod event;
mod finalizers;
pub mod finding;
pub mod host_state;
pub mod input;
pub mod installation;
pub mod local;
pub mod objects;
pub mod occupant;
pub mod package;
pub mod push;
pub mod remove;
pub mod request;
pub mod required;
mod roles;
pub mod rollback;
pub mod ship;
pub mod status;
pub mod undo;
pub mod uninstall;
pub mod upload;
pub mod webhook;
pub mod workloads;

pub use cluster::Cluster;
pub use event::{Event, Report};
