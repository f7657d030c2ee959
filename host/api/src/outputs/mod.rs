//! What a step's output can do: give a value to a later step, or skip the node.
//!
//! ```text
//! plan-tasks ─▶ check ─▶ store ─▶ NodeTask ─▶ restore ─▶ fill ─▶ the agent, a pod or an object
//! ```
//!
//! The host and every agent fill a step by the same rule, from the task alone, so a restart changes nothing.

mod check;
mod fill;
mod skip;
mod stored;
#[cfg(test)]
mod tests;

pub use self::check::check_uses;
pub(crate) use self::fill::fill;
pub use self::skip::check_skips;
pub(crate) use self::skip::skip_reason;
pub(crate) use self::stored::restore;
pub use self::stored::{Uses, store_skips, store_uses};

/// The lists of a pod's spec whose containers get the variables.
const CONTAINER_LISTS: [&str; 2] = ["initContainers", "containers"];

/// The most bytes in one value.
const MAX_VALUE_BYTES: usize = 4096;

/// A JSON pointer's parent, and its last key.
fn split_pointer(pointer: &str) -> Option<(&str, String)> {
    let (parent, key) = pointer.rsplit_once('/').filter(|_| pointer.starts_with('/'))?;
    Some((parent, key.replace("~1", "/").replace("~0", "~")))
}
