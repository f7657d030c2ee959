//! The requests to one source of one plugin, and the latest reply to each.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use phasegate_api::Bytes;
use phasegate_cluster::{Interest, Subscribers, Term};
use phasegate_contract::{self as contract, SourceReply, SourceRequest};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};
use tracing::Instrument;

use super::fetcher::{Fetcher, Response};
use crate::metrics::Metrics;

/// Fetches at once. The others wait for their turn, and that does not count against their timeout.
const MAX_FETCHES: usize = 8;
/// All of a feed's requests and responses together.
const MAX_KEPT_BYTES: Bytes = Bytes::mebi(64);
/// A job that has been woken, or is about to be asked again, has no interest for a moment. It has not stopped reading.
const READER_GRACE: Duration = Duration::from_secs(2);

pub(super) struct Feed {
    plugin: String,
    fetcher: Fetcher,
    fetch_permits: Semaphore,
    metrics: Arc<Metrics>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    subscriptions: HashMap<SourceRequest, Subscription>,
    kept_bytes: usize,
    /// Those whose request was one too many.
    awaiting_room: Subscribers,
    /// What was logged last. Thousands of requests fail together, and one line says it.
    logged_error: Option<String>,
}

struct Subscription {
    /// `None` until the first fetch has ended.
    latest: Option<Result<Response, String>>,
    sent_at: Instant,
    read_at: Instant,
    readers: Subscribers,
}

impl Feed {
    pub fn new(plugin: &str, fetcher: Fetcher, metrics: &Arc<Metrics>) -> Self {
        let (fetch_permits, state) = (Semaphore::new(MAX_FETCHES), Mutex::default());
        Self { plugin: plugin.into(), fetcher, fetch_permits, metrics: metrics.clone(), state }
    }

    pub fn read(self: Arc<Self>, request: &SourceRequest, interest: &Arc<Interest>, term: &Term) -> SourceReply {
        let (mut state, now) = (self.state.lock(), Instant::now());
        if !state.subscriptions.contains_key(request) {
            if let Err(why) = state.make_room(request, self.fetcher.source.max_requests) {
                state.awaiting_room.add(interest, ());
                return SourceReply::Failed(why);
            }
            // The task outlives the job whose call starts it, so it does not belong in that job's span.
            let span = tracing::info_span!(parent: None, "source", plugin = self.plugin, source = request.source);
            term.spawn(self.clone().keep_fetching(request.clone()).instrument(span));
        }
        let new = || Subscription { latest: None, sent_at: now, read_at: now, readers: Subscribers::default() };
        let subscription = state.subscriptions.entry(request.clone()).or_insert_with(new);
        subscription.readers.add(interest, ());
        subscription.read_at = now;
        match subscription.latest.clone() {
            None => SourceReply::Pending,
            Some(Err(why)) => SourceReply::Failed(why),
            Some(Ok(Response { status, body })) => {
                let age = contract::Duration::from_millis((now - subscription.sent_at).as_millis() as u64);
                SourceReply::Answered { status, body, age }
            }
        }
    }

    async fn keep_fetching(self: Arc<Self>, request: SourceRequest) {
        let _counted = self.metrics.subscription(&self.plugin, &request.source);
        loop {
            let permit = self.fetch_permits.acquire().await;
            if self.state.lock().drop_if_unread(&request) {
                return;
            }
            let (sent_at, outcome) = (Instant::now(), self.fetcher.fetch(&request).await);
            drop(permit);
            self.metrics.fetch(&self.plugin, &request.source, outcome.as_ref().ok().map(|response| response.status));
            self.state.lock().publish(&request, outcome, sent_at);
            sleep(self.fetcher.source.interval.to_std()).await;
        }
    }
}

impl State {
    fn make_room(&mut self, request: &SourceRequest, max_requests: usize) -> Result<(), String> {
        if self.subscriptions.len() >= max_requests {
            return Err(format!("{max_requests} distinct requests are in use, which is the limit (maxRequests)"));
        }
        self.keep(request.bytes())
    }

    fn keep(&mut self, bytes: usize) -> Result<(), String> {
        if self.kept_bytes + bytes > MAX_KEPT_BYTES.as_usize() {
            return Err(format!("the requests and responses in use are over the limit of {MAX_KEPT_BYTES} together"));
        }
        self.kept_bytes += bytes;
        Ok(())
    }

    fn publish(&mut self, request: &SourceRequest, outcome: Result<Response, String>, sent_at: Instant) {
        self.kept_bytes -= self.subscriptions.get(request).map_or(0, Subscription::body_bytes);
        let outcome = Some(outcome.and_then(|response| self.keep(response.body.len()).map(|()| response)));
        let Some(subscription) = self.subscriptions.get_mut(request) else { return };
        subscription.sent_at = sent_at;
        if subscription.latest != outcome {
            let error = outcome.as_ref().and_then(|it| it.as_ref().err()).cloned();
            if let Some(why) = error.as_ref().filter(|_| error != self.logged_error) {
                // The query may hold a job's own text, so it stays out of the log.
                tracing::warn!(why, "a fetch failed");
            }
            self.logged_error = error;
            subscription.latest = outcome;
            subscription.readers.wake_all();
        }
    }

    /// Says whether the subscription is gone.
    fn drop_if_unread(&mut self, request: &SourceRequest) -> bool {
        // They may be the very readers of this request, through a call about nodes that have passed since.
        self.awaiting_room.wake_all();
        let Some(subscription) = self.subscriptions.get_mut(request) else { return true };
        if subscription.readers.sweep() || subscription.read_at.elapsed() < READER_GRACE {
            return false;
        }
        self.kept_bytes -= subscription.body_bytes() + request.bytes();
        self.subscriptions.remove(request);
        true
    }
}

impl Subscription {
    fn body_bytes(&self) -> usize {
        self.latest.iter().flatten().map(|response| response.body.len()).sum()
    }
}
