//! What the host knows of the cluster: one watch for each kind, namespace and grant selector.
//!
//! A watch starts at the first read that needs it and stops a while after its last reader is gone.

mod interest;
mod store;
mod table;
mod watch;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

pub use interest::{Interest, Subscribers};
use parking_lot::Mutex;
use phasegate_api::Scope;
use phasegate_contract::{Kind, ObjectRef};
pub use store::{Change, Store};
pub use table::Filter;
use tokio::runtime::Handle;
use tokio_util::task::AbortOnDropHandle;

use crate::object::{self, Object};
use crate::reader::Reader;

/// How often unused watches are looked for. One that had no reader twice in a row is stopped.
const SWEEP_INTERVAL: Duration = Duration::from_secs(30);

/// The scope of every object of a kind.
pub fn scope(kind: Kind) -> Scope {
    Scope { kind, namespace: None, label_selector: String::new(), name: None }
}

/// The kind of a typed resource.
pub fn kind_of<K: kube::Resource<DynamicType = ()>>() -> Kind {
    Kind::new(K::api_version(&()), K::kind(&()))
}

pub struct Cache {
    reader: Reader,
    /// A read may come from a thread outside the runtime, and still has to start a watch.
    runtime: Handle,
    watches: Mutex<HashMap<Scope, Watch>>,
}

struct Watch {
    store: Arc<Store>,
    idle: bool,
    _task: AbortOnDropHandle<()>,
}

impl Cache {
    pub fn new(reader: Reader) -> Arc<Self> {
        let cache = Arc::new(Self { reader, runtime: Handle::current(), watches: Mutex::default() });
        let weak = Arc::downgrade(&cache);
        tokio::spawn(async move {
            while weak.upgrade().map(|cache| cache.sweep()).is_some() {
                tokio::time::sleep(SWEEP_INTERVAL).await;
            }
        });
        cache
    }

    /// The store for a scope. Its watch runs for as long as the store, or an interest in it, is held.
    pub fn store(&self, scope: &Scope) -> Arc<Store> {
        let mut watches = self.watches.lock();
        if let Some(watch) = watches.get_mut(scope) {
            watch.idle = false;
            return watch.store.clone();
        }
        let store = Store::new(scope.clone());
        let task = self.runtime.spawn(watch::keep_current(self.reader.clone(), scope.clone(), Arc::downgrade(&store)));
        watches.insert(scope.clone(), Watch { store: store.clone(), idle: false, _task: AbortOnDropHandle::new(task) });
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

    pub fn watch_count(&self) -> usize {
        self.watches.lock().len()
    }

    /// Ends every watch.
    pub fn stop(&self) {
        self.watches.lock().clear();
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

    fn sweep(&self) {
        self.watches.lock().retain(|_, watch| {
            watch.store.sweep();
            let was_idle = std::mem::replace(&mut watch.idle, Arc::strong_count(&watch.store) == 1);
            !(was_idle && watch.idle)
        });
    }
}
