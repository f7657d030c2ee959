//! Delays between retries.

use std::time::Duration;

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

/// Resolves at `time`, or never.
pub async fn until(time: Option<tokio::time::Instant>) {
    match time {
        Some(time) => tokio::time::sleep_until(time).await,
        None => std::future::pending().await,
    }
}
