//! Lets a function that has been quick run on its caller's thread, since a hop to another costs more than the call.
//!
//! Such a call gets tight limits, so that it cannot hold that thread. Calls are pure, so one that
//! reaches them is made again on a thread of its own, with its real limits.

use std::sync::atomic::{AtomicU8, Ordering};
use std::time::Duration;

use phasegate_api::{Bytes, Limits};

use crate::CallError;

const QUICK: Duration = Duration::from_micros(500);
/// Quick calls in a row, so that a plugin which is slow now and then stays off the caller's thread.
const STREAK: u8 = 8;

/// How one function of one component has behaved lately.
#[derive(Default)]
pub struct Haste {
    streak: AtomicU8,
}

impl Haste {
    /// The limits for a try on the caller's thread, if the function has earned one.
    pub fn limits(&self, real: &Limits) -> Option<Limits> {
        (self.streak.load(Ordering::Relaxed) == STREAK).then(|| Limits {
            time: real.time.min(phasegate_contract::Duration::from_millis(2)),
            memory: real.memory.min(Bytes::mebi(8)),
            read_bytes: real.read_bytes.min(Bytes(256 << 10)),
            return_bytes: real.return_bytes.min(Bytes(64 << 10)),
            ..real.clone()
        })
    }

    /// Takes in how a call went, and says whether it stayed within its limits.
    pub fn note(&self, duration: Duration, error: Option<&CallError>) -> bool {
        let within = !matches!(error, Some(CallError::Time(_) | CallError::Memory(_) | CallError::Limit(_)));
        let streak = if within && duration < QUICK { self.streak.load(Ordering::Relaxed) + 1 } else { 0 };
        self.streak.store(streak.min(STREAK), Ordering::Relaxed);
        within
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_slow_or_greedy_call_ends_the_streak() {
        let (haste, real) = (Haste::default(), Limits::default());
        for (duration, error) in [(QUICK, None), (Duration::ZERO, Some(CallError::Memory(real.memory)))] {
            for _ in 0..STREAK {
                assert_eq!(haste.limits(&real), None);
                haste.note(Duration::ZERO, None);
            }
            assert!(haste.limits(&real).unwrap().time < real.time);
            assert_eq!(haste.note(duration, error.as_ref()), error.is_none());
        }
    }
}
