//! Keeps a host that has lost its lease from writing.
//!
//! A lease alone does not fence. A write may be out only within [`OPEN_FOR`] of the start of our last successful
//! renewal: then we hang up on it. Its bytes have arrived or been dropped [`SEND_TIMEOUT`] later, and it tells the API
//! server to give up after [`WRITE_TIMEOUT`]. The three are shorter than the [`LEASE_DURATION`] that a successor waits,
//! so our writes end before its own begin.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::error::ApiError;

pub const LEASE_DURATION: Duration = Duration::from_secs(15);
pub const OPEN_FOR: Duration = Duration::from_secs(6);
/// How long the kernel may keep bytes that it cannot deliver. The writer's client needs it as its `write_timeout`.
pub const SEND_TIMEOUT: Duration = Duration::from_millis(1500);
pub const WRITE_TIMEOUT: Duration = Duration::from_secs(7);
/// How long a write can still take effect after we have hung up on it.
const DOUBT_LASTS: Duration = SEND_TIMEOUT.saturating_add(WRITE_TIMEOUT);
const _: () = assert!(OPEN_FOR.as_millis() + DOUBT_LASTS.as_millis() < LEASE_DURATION.as_millis());

/// Permits writes only while the lease is fresh. It is closed until the first renewal.
#[derive(Default)]
pub struct Fence {
    state: Mutex<State>,
    in_flight: TaskTracker,
}

#[derive(Default)]
struct State {
    open_until: Option<Instant>,
    /// When the last write with an unknown outcome can no longer take effect.
    doubt_until: Option<Instant>,
}

/// Permission to start one write while the lease is fresh.
pub struct WritePermit {
    fence: Arc<Fence>,
    _in_flight: TaskTrackerToken,
}

impl Fence {
    /// Opens the fence after a successful renewal of the lease. `sent` is when that request was sent.
    pub fn renewed(&self, sent: Instant) {
        self.state.lock().open_until = Some(sent + OPEN_FOR);
    }

    pub fn is_open(&self) -> bool {
        !self.in_flight.is_closed() && self.open_until().is_some()
    }

    fn open_until(&self) -> Option<Instant> {
        self.state.lock().open_until.filter(|until| Instant::now() < *until)
    }

    /// Permits a write if the fence is open, and adds the API server's timeout to its request.
    pub fn admit<Body>(
        self: &Arc<Self>,
        mut request: http::Request<Body>,
    ) -> Option<(WritePermit, http::Request<Body>)> {
        // The permit is taken before the check, so either `close` waits for this write or this write finds the fence closed.
        let permit = WritePermit { fence: self.clone(), _in_flight: self.in_flight.token() };
        let separator = if request.uri().query().is_some() { '&' } else { '?' };
        *request.uri_mut() =
            format!("{}{separator}timeout={}s", request.uri(), WRITE_TIMEOUT.as_secs()).parse().ok()?;
        self.is_open().then_some((permit, request))
    }

    /// Closes the fence, and resolves when no write of ours can take effect any more.
    pub async fn close(&self) {
        self.in_flight.close();
        self.in_flight.wait().await;
        self.wait_out_doubt().await;
    }

    /// Resolves when the writes that have ended in doubt so far can no longer take effect.
    pub(crate) async fn wait_out_doubt(&self) {
        let doubt_until = self.state.lock().doubt_until;
        if let Some(until) = doubt_until {
            tokio::time::sleep_until(until).await;
        }
    }
}

impl WritePermit {
    /// Awaits the write's answer for as long as the lease is fresh, and then drops it, which closes its connection.
    pub async fn run<T>(self, write: impl Future<Output = Result<T, ApiError>>) -> Result<T, ApiError> {
        let lapse = async {
            while let Some(until) = self.fence.open_until() {
                tokio::time::sleep_until(until).await;
            }
        };
        let result = tokio::select! {
            biased;
            () = lapse => Err(ApiError::NoAnswer("the host's lease ran out before the API server answered".into())),
            result = write => result,
        };
        let doubt_lasts = match &result {
            Err(ApiError::NoAnswer(_)) => Some(DOUBT_LASTS),
            Err(error) if error.is_in_doubt() => Some(WRITE_TIMEOUT),
            _ => None,
        };
        let mut state = self.fence.state.lock();
        state.doubt_until = state.doubt_until.max(doubt_lasts.map(|lasts| Instant::now() + lasts));
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admit(fence: &Arc<Fence>) -> Option<(WritePermit, http::Request<()>)> {
        fence.admit(http::Request::post("/api/v1/pods?fieldManager=x").body(()).unwrap())
    }

    #[tokio::test(start_paused = true)]
    async fn writes_stop_when_renewals_do() {
        let fence = Arc::new(Fence::default());
        assert!(admit(&fence).is_none());
        fence.renewed(Instant::now());
        assert_eq!(admit(&fence).unwrap().1.uri(), "/api/v1/pods?fieldManager=x&timeout=7s");
        tokio::time::advance(OPEN_FOR).await;
        assert!(admit(&fence).is_none());
    }

    #[tokio::test(start_paused = true)]
    async fn closing_waits_only_for_writes_in_doubt() {
        for (answer, wait) in [(Ok(()), Duration::ZERO), (Err(ApiError::NoAnswer(String::new())), DOUBT_LASTS)] {
            let (fence, start) = (Arc::new(Fence::default()), Instant::now());
            fence.renewed(start);
            assert_eq!(admit(&fence).unwrap().0.run(async { answer.clone() }).await, answer);
            fence.close().await;
            assert_eq!(start.elapsed(), wait);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_write_goes_on_while_renewals_do_and_is_over_before_a_successor_may_start() {
        let fence = Arc::new(Fence::default());
        fence.renewed(Instant::now());
        tokio::time::advance(OPEN_FOR - Duration::from_millis(100)).await;
        let write = tokio::spawn(admit(&fence).unwrap().0.run::<()>(std::future::pending()));
        let last_renewal = Instant::now();
        fence.renewed(last_renewal);

        assert!(write.await.unwrap().unwrap_err().is_in_doubt());
        assert_eq!(last_renewal.elapsed(), OPEN_FOR);
        fence.close().await;
        assert!(last_renewal.elapsed() < LEASE_DURATION);
    }
}
