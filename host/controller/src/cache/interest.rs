//! Reads are subscriptions: whoever read something hears, once, that the answer may have changed.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::Store;

/// All that one computation read. Dropping it ends its subscriptions and lets unused watches stop.
#[derive(Default)]
pub struct Interest {
    stale: AtomicBool,
    waker: Arc<Notify>,
    stores: Mutex<Vec<Arc<Store>>>,
}

impl Interest {
    pub fn new() -> Arc<Self> {
        Arc::default()
    }

    /// An interest that notifies `waker`, which several interests may share.
    pub fn waking(waker: &Arc<Notify>) -> Arc<Self> {
        Arc::new(Self { waker: waker.clone(), ..Self::default() })
    }

    /// Whether anything read has changed since.
    pub fn is_stale(&self) -> bool {
        self.stale.load(Ordering::Acquire)
    }

    /// Resolves once stale. Only for an interest with a waker of its own.
    pub async fn changed(&self) {
        while !self.is_stale() {
            self.waker.notified().await;
        }
    }

    pub(super) fn keep_alive(&self, store: &Arc<Store>) {
        let mut stores = self.stores.lock();
        if !stores.iter().any(|kept| Arc::ptr_eq(kept, store)) {
            stores.push(store.clone());
        }
    }

    fn invalidate(&self) {
        self.stale.store(true, Ordering::Release);
        self.waker.notify_one();
    }
}

/// The interests in one thing, each with a filter for the changes that it cares about.
pub struct Subscribers<Filter = ()>(Vec<(Weak<Interest>, Filter)>);

impl<Filter> Default for Subscribers<Filter> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<Filter> Subscribers<Filter> {
    pub fn add(&mut self, interest: &Arc<Interest>, filter: Filter) {
        // Sweeping only when the list would grow keeps the cost of one addition constant.
        if self.0.len() == self.0.capacity() {
            self.sweep();
            self.0.reserve(self.0.len());
        }
        self.0.push((Arc::downgrade(interest), filter));
    }

    pub fn wake(&mut self, concerns: impl Fn(&Filter) -> bool) {
        self.0.retain(|(interest, filter)| match interest.upgrade() {
            Some(interest) if concerns(filter) => {
                interest.invalidate();
                false
            }
            alive => alive.is_some(),
        });
    }

    pub fn wake_all(&mut self) {
        self.wake(|_| true);
    }

    /// Drops the interests that are gone, and says whether any is left.
    pub fn sweep(&mut self) -> bool {
        self.0.retain(|(interest, _)| interest.strong_count() > 0);
        !self.0.is_empty()
    }
}
