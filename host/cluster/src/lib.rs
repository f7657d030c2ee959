//! All that Phasegate needs to talk to an API server. It knows no plugins and no jobs.
//!
//! ```text
//!            ┌─ reads, subscribed ─ Cache ◀─ watches ─ Reader ◀──────┐
//! caller ◀───┘                        ▲ answers                  API server
//!    └─────────── writes ─────────▶ Writer ─▶ Fence ─────────────────┤
//!                                               ▲ renewals           │
//!                                           Candidate ─▶ Lease ──────┘
//! ```

mod backoff;
mod cache;
mod connection;
mod error;
mod fence;
mod lease;
mod object;
mod reader;
mod writer;

pub use backoff::Backoff;
pub use cache::{Cache, Change, Filter, Interest, Store, Subscribers, kind_of, scope};
pub use connection::{ConnectError, Connection, REQUEST_DEADLINE, client, use_ring};
pub use error::{ApiError, describe, status_code};
pub use fence::{Fence, WRITE_TIMEOUT};
pub use lease::Candidate;
pub use object::{Object, parse_version};
pub use phasegate_api::{Scope, Unavailable};
pub use reader::{Reader, RequestMetrics, Resource};
pub use writer::Writer;
