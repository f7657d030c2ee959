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
mod failing_writes;
mod fence;
mod lease;
mod object;
mod proxy;
mod reader;
mod restart;
mod term;
mod writer;

pub use backoff::Backoff;
pub use cache::{Cache, Change, Filter, Interest, Store, Subscribers, scope};
pub use connection::{ConnectError, Connection, REQUEST_DEADLINE, client, use_ring};
pub use error::{ApiError, describe, is_absent, status_code};
pub use fence::{Fence, OPEN_FOR, SEND_TIMEOUT, WRITE_TIMEOUT};
pub use lease::Candidate;
pub use object::{Object, StatusWriter, kind_of, parse_version};
pub use phasegate_api::{Scope, Unavailable};
pub use reader::{Reader, RequestMetrics, Resource};
pub use term::{Term, TermFailure};
pub use writer::Writer;
