//! Faults, and the rules that are in force.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::{Match, Request};

#[derive(Clone)]
pub enum Fault {
    /// Answers with this status, such as 409, 429 or 500. The API server sees nothing.
    Answer(u16),
    /// Breaks the connection. The API server sees nothing.
    Disconnect,
    /// Keeps the request until the rule is dropped, then passes it on if the client still waits.
    Hold,
    /// Passes the request on this much later, even if the client has given up by then.
    Delay(Duration),
    /// Passes the request on, then breaks the connection instead of replying.
    LoseReply,
    /// Passes the request on, and keeps the reply until the rule is dropped.
    HoldReply,
    /// As [`Self::LoseReply`], with a call first. Kill the client there to crash it right after a write.
    CallBack(Arc<dyn Fn() + Send + Sync>),
    /// Delivers each event of the matching watches, open or new, this much later.
    DelayEvents(Duration),
    /// Delivers no event of the matching watches, open or new, until the rule is dropped.
    HoldEvents,
}

impl Fault {
    fn is_for_events(&self) -> bool {
        matches!(self, Self::DelayEvents(_) | Self::HoldEvents)
    }
}

pub(super) struct Active {
    requests: Match,
    pub fault: Fault,
    seen: Mutex<usize>,
    hits: watch::Sender<usize>,
    pub lifted: CancellationToken,
}

impl Active {
    pub fn count_hit(&self) {
        self.hits.send_modify(|hits| *hits += 1);
    }

    fn takes(&self, request: &Request) -> bool {
        self.requests.covers(request) && {
            let mut seen = self.seen.lock();
            *seen += 1;
            self.requests.turns.contains(&(*seen - 1))
        }
    }
}

/// A fault in force. Dropping it lifts the fault and releases what it holds.
#[must_use = "the fault is lifted when the rule is dropped"]
pub struct Rule(Arc<Active>);

impl Rule {
    /// How many requests or events it has struck. A fault on a reply counts once the API server has answered.
    pub fn hits(&self) -> usize {
        *self.0.hits.borrow()
    }

    /// Resolves at the first hit.
    pub async fn hit(&self) {
        let _ = self.0.hits.subscribe().wait_for(|hits| *hits > 0).await;
    }
}

impl Drop for Rule {
    fn drop(&mut self) {
        self.0.lifted.cancel();
    }
}

#[derive(Default)]
pub(super) struct Rules(Mutex<Vec<Arc<Active>>>);

impl Rules {
    pub fn add(&self, requests: Match, fault: Fault) -> Rule {
        let (seen, hits, lifted) = Default::default();
        let active = Arc::new(Active { requests, fault, seen, hits, lifted });
        self.0.lock().push(active.clone());
        Rule(active)
    }

    pub fn for_request(&self, request: &Request) -> Option<Arc<Active>> {
        // Every rule counts the request, also when an older one takes it.
        self.taking(request, false).into_iter().next()
    }

    /// The faults that apply to one event of this watch.
    pub fn for_event(&self, watch: &Request) -> Vec<Arc<Active>> {
        self.taking(watch, true)
    }

    fn taking(&self, request: &Request, event: bool) -> Vec<Arc<Active>> {
        let mut rules = self.0.lock();
        rules.retain(|rule| !rule.lifted.is_cancelled());
        rules.iter().filter(|rule| rule.fault.is_for_events() == event && rule.takes(request)).cloned().collect()
    }
}
