//! What a guard's failure counts as.

use phasegate_contract::{Passage, Verdict};

use crate::CallError;

/// A guard's answer. One that fails holds the job.
pub fn guard_passage(guard: &str, answer: Result<Passage, CallError>) -> Passage {
    answer.unwrap_or_else(|error| Passage::closed(failure(guard, &error)))
}

/// A guard's answer for `nodes` nodes. One that fails defers them all.
pub fn guard_verdicts(guard: &str, answer: Result<Vec<Verdict>, CallError>, nodes: usize) -> Vec<Verdict> {
    answer.unwrap_or_else(|error| vec![Verdict::defer(failure(guard, &error)); nodes])
}

fn failure(guard: &str, error: &CallError) -> String {
    match error {
        CallError::Unavailable(why) => format!("guard {guard} cannot answer yet: {why}"),
        error => format!("guard {guard} failed: {error}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guard_that_fails_holds() {
        let (error, reason) = (CallError::Plugin("no calendar".into()), "guard freeze failed: no calendar");
        assert_eq!(guard_passage("freeze", Err(error.clone())), Passage::closed(reason));
        assert_eq!(guard_verdicts("freeze", Err(error), 2), [Verdict::defer(reason), Verdict::defer(reason)]);
    }
}
