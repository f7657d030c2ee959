//! Delays between retries, for loops that wait on other things too and so cannot hand their body to `backon`.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

const FIRST_DELAY: Duration = Duration::from_millis(100);

/// Doubles from 100 ms up to a ceiling, and never gives up.
#[derive(Debug)]
pub struct Backoff {
    delays: ExponentialBackoff,
    ceiling: Duration,
}

impl Backoff {
    pub fn up_to(ceiling: Duration) -> Self {
        let delays = ExponentialBuilder::new().with_min_delay(FIRST_DELAY).with_max_delay(ceiling).without_max_times();
        Self { delays: delays.build(), ceiling }
    }

    pub fn next_delay(&mut self) -> Duration {
        self.delays.next().unwrap_or(self.ceiling)
    }

    pub fn reset(&mut self) {
        *self = Self::up_to(self.ceiling);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_double_up_to_the_ceiling_and_start_over_after_a_reset() {
        let mut backoff = Backoff::up_to(Duration::from_millis(500));
        let delays = [(); 5].map(|()| backoff.next_delay().as_millis());
        assert_eq!(delays, [100, 200, 400, 500, 500]);
        backoff.reset();
        assert_eq!(backoff.next_delay(), FIRST_DELAY);
    }
}
