//! Holds one plugin's writes to its `writesPerSecond`.

use std::num::NonZeroU32;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

/// Writes saved up while idle may go at once, up to this much time's worth.
const BURST: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct RateLimiter {
    /// When the writes so far would have ended, had they come at exactly the rate.
    busy_until: Mutex<Option<Instant>>,
}

impl RateLimiter {
    /// Waits until one more write is within the rate. Waiters are served in the order in which they came.
    pub async fn acquire(&self, per_second: NonZeroU32) {
        let wait = {
            let (mut busy_until, now) = (self.busy_until.lock(), Instant::now());
            let end = busy_until.map_or(now, |time| time.max(now)) + Duration::from_secs(1) / per_second.get();
            *busy_until = Some(end);
            (end - now).saturating_sub(BURST)
        };
        if !wait.is_zero() {
            tokio::time::sleep(wait).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn after_a_burst_writes_come_at_the_rate() {
        let (write_limiter, start, rate) = (RateLimiter::default(), Instant::now(), NonZeroU32::new(10).unwrap());
        for (writes, elapsed) in [(10, 0), (20, 2)] {
            for _ in 0..writes {
                write_limiter.acquire(rate).await;
            }
            assert_eq!(start.elapsed().as_secs(), elapsed);
        }
    }
}
