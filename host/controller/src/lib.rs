//! The host: it loads plugins, calls them about jobs, and carries out what they decide. It knows no job kind.
//!
//! ```text
//! ConfigMap ─▶ registry ─▶ sandbox ◀─ reads ─ cache ◀─ watches ─ API server
//!                            ▲  │                                  ▲   ▲
//!                jobs ───────┘  └─ decision, checked ─▶ writer ────┘   │
//!                  │ plan                                              │
//!                  ▼                                                   │
//!             NodeRollout ─▶ rollouts ─▶ NodeTask ─▶ agent, or pod ────┘
//! ```

mod admin;
mod admission;
mod alerts;
mod annotations;
mod authors;
mod calls;
mod clock;
mod events;
mod gitops;
mod host;
pub mod inputs;
mod jobs;
mod loading;
mod metrics;
mod node_records;
mod observer;
mod progress;
pub mod records;
mod registry;
mod rivals;
pub mod rollouts;
mod run;
mod slowed;
mod sources;
mod versions;

pub use calls::Calls;
pub use host::Host;
pub use loading::{LoadFailure, Objection, Proposal};
pub use observer::Observer;
pub use run::{Options, RunError, run};
