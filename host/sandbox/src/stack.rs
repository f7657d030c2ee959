//! How the answers of a kind's owner and its guards combine. A guard can only narrow.

use phasegate_contract::{Hold, Passage, Verdict};

use crate::CallError;

/// Open only if both are.
pub fn narrow_passage(first: Passage, next: Passage) -> Passage {
    match (first, next) {
        (Passage::Closed(first), Passage::Closed(next)) => Passage::Closed(both(first, next)),
        (Passage::Open, other) | (other, Passage::Open) => other,
    }
}

/// Accepts only if both do. The first to skip or reject the node decides, since no wait would change that.
pub fn narrow_verdict(first: Verdict, next: Verdict) -> Verdict {
    match (first, next) {
        (Verdict::Defer(first), Verdict::Defer(next)) => Verdict::Defer(both(first, next)),
        (first @ (Verdict::Skip(_) | Verdict::Reject(_)), _) | (first, Verdict::Accept) => first,
        (_, next) => next,
    }
}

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

/// `until` is when to ask again, so the earlier one counts.
fn both(first: Hold, next: Hold) -> Hold {
    let reason = if first.reason == next.reason { first.reason } else { format!("{}; {}", first.reason, next.reason) };
    Hold { reason, until: first.until.into_iter().chain(next.until).min() }
}

#[cfg(test)]
mod tests {
    use phasegate_contract::Timestamp;

    use super::*;

    #[test]
    fn no_guard_opens_what_another_has_closed() {
        let (soon, later) = (Timestamp::constant(1, 0), Timestamp::constant(2, 0));
        assert_eq!(narrow_passage(Passage::closed("a"), Passage::Open), Passage::closed("a"));
        assert_eq!(narrow_passage(Passage::Open, Passage::closed("b")), Passage::closed("b"));
        let both = narrow_passage(Passage::closed_until("a", later), Passage::closed_until("b", soon));
        assert_eq!(both, Passage::closed_until("a; b", soon));

        let (skip, reject) = (Verdict::Skip("done".into()), Verdict::Reject("no".into()));
        for verdict in [Verdict::defer("wait"), skip.clone(), reject.clone()] {
            assert_eq!(narrow_verdict(verdict.clone(), Verdict::Accept), verdict);
            assert_eq!(narrow_verdict(Verdict::Accept, verdict.clone()), verdict);
            assert_eq!(narrow_verdict(skip.clone(), verdict), skip);
        }
        assert_eq!(narrow_verdict(Verdict::defer("wait"), reject.clone()), reject);
    }

    #[test]
    fn a_guard_that_fails_holds() {
        let (error, reason) = (CallError::Plugin("no calendar".into()), "guard freeze failed: no calendar");
        assert_eq!(guard_passage("freeze", Err(error.clone())), Passage::closed(reason));
        assert_eq!(guard_verdicts("freeze", Err(error), 2), [Verdict::defer(reason), Verdict::defer(reason)]);
    }
}
