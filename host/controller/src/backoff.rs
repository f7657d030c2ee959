//! Delays between retries, and sleeping until a time.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

const FIRST: Duration = Duration::from_millis(100);

/// Doubles from 100 ms up to a ceiling.
#[derive(Clone, Debug)]
pub struct Backoff {
    next: Duration,
    ceiling: Duration,
}

impl Backoff {
    pub fn up_to(ceiling: Duration) -> Self {
        Self { next: FIRST, ceiling }
    }

    pub fn next_delay(&mut self) -> Duration {
        let doubled = (self.next * 2).min(self.ceiling);
        std::mem::replace(&mut self.next, doubled)
    }

    pub fn reset(&mut self) {
        self.next = FIRST;
    }
}

/// A wall-clock time on the runtime's clock. A plugin's `now` has whole milliseconds, hence one more.
pub fn instant(time: Timestamp, at_most: Duration) -> Instant {
    let ahead = Duration::try_from(time.duration_since(Timestamp::now())).unwrap_or_default();
    Instant::now() + ahead.min(at_most) + Duration::from_millis(1)
}

pub fn earliest(a: Option<Instant>, b: Option<Instant>) -> Option<Instant> {
    a.into_iter().chain(b).min()
}

/// Resolves at `time`, or never.
pub async fn until(time: Option<Instant>) {
    match time {
        Some(time) => tokio::time::sleep_until(time).await,
        None => std::future::pending().await,
    }
}
