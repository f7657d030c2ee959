//! Sleeping until a wall-clock time.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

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
