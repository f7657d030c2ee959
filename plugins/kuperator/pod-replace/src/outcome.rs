//! What each method of replacement answers.

use crate::api::Problem;

/// Where a target stands after one pass.
pub enum Outcome {
    Wait(String),
    Succeeded,
    Failed(Problem),
}
