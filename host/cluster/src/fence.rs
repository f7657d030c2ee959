//! Keeps a host that has lost its lease from writing.
//!
//! A lease alone does not fence. A write may start only within [`OPEN_FOR`] of the start of our last
//! successful renewal, and tells the API server to give up after [`WRITE_TIMEOUT`]. Together they are
//! shorter than the [`LEASE_DURATION`] that a successor waits, so our writes end before its own begin.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

pub const LEASE_DURATION: Duration = Duration::from_secs(15);
const OPEN_FOR: Duration = Duration::from_secs(7);
pub const WRITE_TIMEOUT: Duration = Duration::from_secs(7);
const _: () = assert!(OPEN_FOR.as_secs() + WRITE_TIMEOUT.as_secs() < LEASE_DURATION.as_secs());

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
    started: Instant,
    _in_flight: TaskTrackerToken,
}

impl Fence {
    /// Opens the fence after a successful renewal of the lease. `sent` is when that request was sent.
    pub fn renewed(&self, sent: Instant) {
        self.state.lock().open_until = Some(sent + OPEN_FOR);
    }

    pub fn is_open(&self) -> bool {
        self.state.lock().open_until.is_some_and(|until| Instant::now() < until)
    }

    /// Permits a write if the fence is open, and adds the API server's timeout to its request.
    pub fn admit<Body>(
        self: &Arc<Self>,
        mut request: http::Request<Body>,
    ) -> Option<(WritePermit, http::Request<Body>)> {
        // The permit is taken before the check, so either `close` waits for this write or this write finds the fence closed.
        let permit = WritePermit { fence: self.clone(), started: Instant::now(), _in_flight: self.in_flight.token() };
        let separator = if request.uri().query().is_some() { '&' } else { '?' };
        *request.uri_mut() =
            format!("{}{separator}timeout={}s", request.uri(), WRITE_TIMEOUT.as_secs()).parse().ok()?;
        self.is_open().then_some((permit, request))
    }

    /// Closes the fence, and resolves when no write of ours can take effect any more.
    pub async fn close(&self) {
        self.state.lock().open_until = None;
        self.in_flight.close();
        // A write with no answer by then has been given up by the server.
        let _ = tokio::time::timeout(WRITE_TIMEOUT, self.in_flight.wait()).await;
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
    /// Ends the write. If it may still take effect, [`Fence::close`] waits until the API server has given it up.
    pub fn finish(self, in_doubt: bool) {
        if in_doubt {
            let mut state = self.fence.state.lock();
            state.doubt_until = state.doubt_until.max(Some(self.started + WRITE_TIMEOUT));
        }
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
        for (in_doubt, wait) in [(false, Duration::ZERO), (true, WRITE_TIMEOUT)] {
            let (fence, start) = (Arc::new(Fence::default()), Instant::now());
            fence.renewed(start);
            admit(&fence).unwrap().0.finish(in_doubt);
            fence.close().await;
            assert_eq!(start.elapsed(), wait);
        }
    }
}
