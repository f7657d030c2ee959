//! Reads are subscriptions: whoever read something hears, once, that the answer may have changed.

use std::any::Any;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::Notify;

/// All that one computation read. Dropping it ends its subscriptions and lets unused watches stop.
#[derive(Default)]
pub struct Interest {
    stale: AtomicBool,
    waker: Arc<Notify>,
    on_stale: Option<Box<dyn Fn() + Send + Sync>>,
    /// The stores that were read, held only so that their watches keep running.
    stores: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
}

impl Interest {
    pub fn new() -> Arc<Self> {
        Arc::default()
    }

    /// An interest that notifies `waker`, which several interests may share.
    pub fn waking(waker: &Arc<Notify>) -> Arc<Self> {
        Arc::new(Self { waker: waker.clone(), ..Self::default() })
    }

    /// An interest that calls `on_stale` once, when it turns stale, before the change reaches the listeners of
    /// [`Store::changes`](super::Store::changes). The store is locked meanwhile, so `on_stale` must not read it or block.
    pub fn calling(on_stale: impl Fn() + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { on_stale: Some(Box::new(on_stale)), ..Self::default() })
    }

    /// Whether anything read has changed since.
    pub fn is_stale(&self) -> bool {
        self.stale.load(Ordering::Acquire)
    }

    /// Resolves once the interest is stale. Do not use it on an interest that shares its waker.
    pub async fn changed(&self) {
        while !self.is_stale() {
            self.waker.notified().await;
        }
    }

    pub(super) fn keep_alive(&self, store: &Arc<impl Any + Send + Sync>) {
        let mut stores = self.stores.lock();
        if !stores.iter().any(|kept| std::ptr::addr_eq(Arc::as_ptr(kept), Arc::as_ptr(store))) {
            stores.push(store.clone());
        }
    }

    fn invalidate(&self) {
        let was_stale = self.stale.swap(true, Ordering::AcqRel);
        if !was_stale && let Some(on_stale) = &self.on_stale {
            on_stale();
        }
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
