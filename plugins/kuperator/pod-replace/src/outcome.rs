//! What each method of replacement answers.

use crate::api::Problem;

/// Where a target stands after one pass.
pub enum Outcome {
    Wait(String),
    /// The work is done, and only the old pod's object is left. The target waits for that to go, but cannot time out.
    Replaced(String),
    Succeeded,
    Failed(Problem),
}
