//! What a user can see and do with jobs and plugins, with the user's own rights. It returns values and typed errors,
//! so that a terminal and a web page can both show them.
//!
//! ```text
//! Kinds ─▶ Job ─┬─▶ status, explain          manifest ─▶ plan
//!               └─▶ steer, retry, revert: prepare ─▶ (the user confirms) ─▶ commit, with a Signature
//! Mirror ─▶ Inventory ─▶ overview: what needs a person, all jobs, all nodes
//! ```

pub mod children;
pub mod copy;
pub mod diff;
pub mod explain;
pub mod inventory;
pub mod job;
pub mod kinds;
pub mod logs;
pub mod manifest;
pub mod node;
pub mod overview;
pub mod plan;
pub mod plugin;
pub mod retry;
pub mod revert;
pub mod set;
pub mod signature;
pub mod standing;
pub mod status;
pub mod steer;
pub mod words;
