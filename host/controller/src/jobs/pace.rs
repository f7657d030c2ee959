//! Holds one plugin's writes to its `writesPerSecond`.

use std::num::NonZeroU32;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

/// Writes saved up while idle may go at once, up to this much time's worth.
const BURST: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Pace {
    /// When the writes so far would have ended, had they come at exactly the rate.
    paid_until: Mutex<Option<Instant>>,
}

impl Pace {
    /// Waits for the turn of one write. Turns are given in the order asked for.
    pub async fn turn(&self, per_second: NonZeroU32) {
        let wait = {
            let (mut paid_until, now) = (self.paid_until.lock(), Instant::now());
            let end = paid_until.map_or(now, |time| time.max(now)) + Duration::from_secs(1) / per_second.get();
            *paid_until = Some(end);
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
        let (pace, start, rate) = (Pace::default(), Instant::now(), NonZeroU32::new(10).unwrap());
        for (writes, elapsed) in [(10, 0), (20, 2)] {
            for _ in 0..writes {
                pace.turn(rate).await;
            }
            assert_eq!(start.elapsed().as_secs(), elapsed);
        }
    }
}
