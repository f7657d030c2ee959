//! What the host knows of the cluster: one watch for each kind, namespace and grant selector.
//!
//! A watch starts at the first read that needs it and stops a while after its last reader is gone.

mod interest;
mod store;
mod table;
mod watch;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

pub use interest::{Interest, Subscribers};
use parking_lot::Mutex;
use phasegate_api::heartbeat;
use phasegate_api::{Scope, Trouble, Unavailable};
use phasegate_contract::{Kind, ObjectRef};
pub use store::{Change, Store};
pub use table::Filter;
use tokio_util::task::AbortOnDropHandle;

use crate::object::{self, Object, kind_of};
use crate::reader::Reader;
use crate::term::Term;

/// How often unused watches are looked for. One that had no reader twice in a row is stopped.
const SWEEP_INTERVAL: Duration = Duration::from_secs(30);
/// The most objects that one reader may watch one by one, as Secrets are. Each watch takes a connection.
const MAX_NAMED_WATCHES: usize = 256;

/// The scope of every object of a kind.
pub fn scope(kind: Kind) -> Scope {
    Scope { kind, namespace: None, label_selector: String::new(), name: None }
}

pub struct Cache {
    reader: Reader,
    term: Term,
    watches: Mutex<HashMap<Scope, Watch>>,
}

struct Watch {
    store: Arc<Store>,
    idle: bool,
    /// Whose limit it counts against.
    opened_for: Option<Arc<str>>,
    _task: AbortOnDropHandle<()>,
}

impl Cache {
    pub fn new(reader: Reader, term: &Term) -> Arc<Self> {
        let cache = Arc::new(Self { reader, term: term.clone(), watches: Mutex::default() });
        let chores: [(fn(&Self), _); 2] =
            [(Self::sweep, SWEEP_INTERVAL), (Self::announce_heartbeats, heartbeat::INTERVAL.to_std())];
        for (chore, interval) in chores {
            let weak = Arc::downgrade(&cache);
            term.spawn(async move {
                while weak.upgrade().map(|cache| chore(&cache)).is_some() {
                    tokio::time::sleep(interval).await;
                }
            });
        }
        cache
    }

    /// The store for a scope. Its watch runs for as long as the store, or an interest in it, is held.
    pub fn store(&self, scope: &Scope) -> Arc<Store> {
        self.open(&mut self.watches.lock(), scope, None)
    }

    /// As [`store`](Self::store), for plugins, which choose the names that they read. Each `reader` has its own limit.
    pub fn store_for(&self, reader: &Arc<str>, scope: &Scope) -> Result<Arc<Store>, Unavailable> {
        let (mut watches, reader) = (self.watches.lock(), scope.name.as_ref().map(|_| reader));
        let is_readers = |watch: &&Watch| watch.opened_for.as_ref() == reader;
        let is_new = reader.is_some() && !watches.contains_key(scope);
        if is_new && watches.values().filter(is_readers).count() >= MAX_NAMED_WATCHES {
            return Err(Unavailable(format!(
                "the plugins of this job kind already read {MAX_NAMED_WATCHES} Secrets, which is the limit at one time"
            )));
        }
        Ok(self.open(&mut watches, scope, reader.cloned()))
    }

    fn open(&self, watches: &mut HashMap<Scope, Watch>, scope: &Scope, opened_for: Option<Arc<str>>) -> Arc<Store> {
        if let Some(watch) = watches.get_mut(scope) {
            watch.idle = false;
            return watch.store.clone();
        }
        let store = Store::new(scope.clone());
        let watching =
            watch::keep_current(self.reader.clone(), scope.clone(), Arc::downgrade(&store), self.term.clone());
        let task = AbortOnDropHandle::new(self.term.spawn(watching));
        watches.insert(scope.clone(), Watch { store: store.clone(), idle: false, opened_for, _task: task });
        store
    }

    /// The store of every object of a typed kind.
    pub fn store_of<K: kube::Resource<DynamicType = ()>>(&self) -> Arc<Store> {
        self.store(&scope(kind_of::<K>()))
    }

    /// The cached object that `target` names, from any watch that has it.
    pub fn find(&self, target: &ObjectRef) -> Option<Arc<Object>> {
        let stores = self.stores_for(&target.kind());
        let found = stores.iter().filter_map(|store| store.peek(target.namespace.as_deref(), &target.name));
        found.filter(|object| object.uid == target.uid).max_by_key(|object| object.version)
    }

    /// The watches that fail, one for each kind.
    pub fn troubles(&self) -> Vec<Trouble> {
        let stores: Vec<_> = self.watches.lock().values().map(|watch| watch.store.clone()).collect();
        let failing = stores.iter().filter_map(|store| Some((&store.scope.kind.kind, store.problem()?)));
        failing.collect::<BTreeMap<_, _>>().into_iter().map(|(kind, cause)| Trouble::new(kind, &cause.0)).collect()
    }

    pub fn watch_count(&self) -> usize {
        self.watches.lock().len()
    }

    pub(crate) fn written(&self, object: &Arc<Object>) {
        self.stores_for(&object.kind).iter().for_each(|store| store.written(object));
    }

    pub(crate) fn deleted(&self, target: &ObjectRef) {
        let key = object::key(target.namespace.as_deref(), &target.name);
        self.stores_for(&target.kind()).iter().for_each(|store| store.deleted(&key, &target.uid));
    }

    fn stores_for(&self, kind: &Kind) -> Vec<Arc<Store>> {
        let watches = self.watches.lock();
        watches.iter().filter(|(scope, _)| scope.kind == *kind).map(|(_, watch)| watch.store.clone()).collect()
    }

    fn announce_heartbeats(&self) {
        self.stores_for(&Kind::new("v1", "Node")).iter().for_each(|store| store.announce_heartbeats());
    }

    fn sweep(&self) {
        self.watches.lock().retain(|_, watch| {
            watch.store.sweep();
            let was_idle = std::mem::replace(&mut watch.idle, Arc::strong_count(&watch.store) == 1);
            !(was_idle && watch.idle)
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ApiError, RequestMetrics};

    struct Uncounted;
    impl RequestMetrics for Uncounted {
        fn count_request(&self, _verb: &str, _error: Option<&ApiError>) {}
    }

    #[tokio::test]
    async fn one_reader_of_many_secrets_reaches_its_limit_and_no_other_does() {
        let mute =
            tower::service_fn(|_| std::future::pending::<Result<http::Response<kube::client::Body>, ApiError>>());
        let cache = Cache::new(Reader::new(kube::Client::new(mute, "default"), Arc::new(Uncounted)), &Term::begin());
        let read = |reader: &str, number: usize| {
            let secret = Scope { name: Some(format!("secret-{number}")), ..scope(Kind::new("v1", "Secret")) };
            cache.store_for(&reader.into(), &secret).is_ok()
        };
        assert_eq!((0..10_000).filter(|number| read("greedy", *number)).count(), MAX_NAMED_WATCHES);
        assert!(read("greedy", 0) && read("modest", 9_999));

        cache.sweep();
        cache.sweep();
        assert!(read("greedy", 9_998));
    }
}
