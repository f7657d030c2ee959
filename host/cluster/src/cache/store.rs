//! One watched slice of the cluster, never older than the host's own writes.
//!
//! The answer to each write goes straight into the store. Until the watch catches up, the key is
//! marked as ahead of it, and its older events are dropped.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use phasegate_api::{Scope, Unavailable};
use phasegate_contract::LabelSelector;
use tokio::sync::mpsc;

use super::interest::{Interest, Subscribers};
use super::table::{Filter, Table};
use crate::object::{Key, Object, key, may_be_job};

/// An object that came, changed or went. An object that replaces another of its name has both sides.
#[derive(Clone, Debug)]
pub struct Change {
    pub old: Option<Arc<Object>>,
    pub new: Option<Arc<Object>>,
}

/// A list was older than what the watch had shown before it, as after a restore of etcd.
#[derive(Debug)]
pub(super) struct Rewound;

pub struct Store {
    pub scope: Scope,
    selector: LabelSelector,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    table: Table,
    /// The table follows the cluster. While it does not, it keeps what it has, and no reader is told that it is true.
    synced: bool,
    /// Of the kind. `None` if the cluster does not have it.
    namespaced: Option<bool>,
    /// Why the latest list or watch failed.
    problem: Option<String>,
    awaiting_sync: Subscribers,
    /// The version that the watch has reached.
    seen: u64,
    ahead: HashMap<Key, Ahead>,
    listeners: Vec<mpsc::UnboundedSender<Change>>,
}

/// What our own writes showed about a key before the watch did.
#[derive(Default)]
struct Ahead {
    version: u64,
    /// The answer to a deletion has no version of its own, so the UID stands in for it.
    deleted_uid: Option<String>,
}

impl Ahead {
    fn supersedes(&self, version: u64, uid: Option<&String>) -> bool {
        version < self.version || (uid.is_some() && uid == self.deleted_uid.as_ref())
    }
}

impl Store {
    pub(super) fn new(scope: Scope) -> Arc<Self> {
        // The API server refuses a selector that does not parse, and the store then never syncs.
        let selector = scope.label_selector.parse().unwrap_or_default();
        Arc::new(Self { scope, selector, state: Mutex::default() })
    }

    /// Reads one object and subscribes to it, present or not.
    pub fn get(
        self: &Arc<Self>,
        namespace: Option<&str>,
        name: &str,
        interest: &Arc<Interest>,
    ) -> Result<Option<Arc<Object>>, Unavailable> {
        self.read(interest, |table| table.get(key(namespace, name), interest))
    }

    /// Reads and subscribes to all that match, sorted by namespace and name.
    pub fn list(self: &Arc<Self>, filter: &Filter, interest: &Arc<Interest>) -> Result<Vec<Arc<Object>>, Unavailable> {
        let mut objects = self.read(interest, |table| table.candidates(filter, interest))?;
        // This parses each object, so it is done on the reader's own time, with the store unlocked.
        objects.retain(|object| filter.fields.is_empty() || filter.fields.matches(&object.value()));
        Ok(objects)
    }

    /// Reads one object without subscribing. It is the last that was seen, even if the store is not in sync.
    pub fn peek(&self, namespace: Option<&str>, name: &str) -> Option<Arc<Object>> {
        self.state.lock().table.objects().get(&key(namespace, name)).cloned()
    }

    /// Reads everything without subscribing, sorted by namespace and name.
    pub fn all(&self) -> Vec<Arc<Object>> {
        self.state.lock().table.objects().values().cloned().collect()
    }

    /// Every object now in the store, then every change. A change is queued before the write that caused it returns.
    pub fn changes(&self) -> mpsc::UnboundedReceiver<Change> {
        let (sender, receiver) = mpsc::unbounded_channel();
        let mut state = self.state.lock();
        for object in state.table.objects().values() {
            let _ = sender.send(Change { old: None, new: Some(object.clone()) });
        }
        state.listeners.push(sender);
        receiver
    }

    /// Resolves once the store can be read.
    pub async fn synced(self: &Arc<Self>) {
        loop {
            let interest = Interest::new();
            match self.read(&interest, |_| ()) {
                Ok(()) => return,
                Err(_) => interest.changed().await,
            }
        }
    }

    /// As [`synced`](Self::synced), but it gives up at the first list that fails.
    pub async fn try_sync(self: &Arc<Self>) -> Result<(), Unavailable> {
        loop {
            let interest = Interest::new();
            match self.read(&interest, |_| ()) {
                Err(_) if self.state.lock().problem.is_none() => {}
                answer => return answer,
            }
            interest.changed().await;
        }
    }

    /// Whether the store has ever been in sync, so that what it has was once all that there was.
    pub fn was_listed(&self) -> bool {
        let state = self.state.lock();
        state.synced || state.seen > 0
    }

    /// Why the store cannot be read, if it cannot. `interest` goes stale when that changes.
    pub fn unavailable(self: &Arc<Self>, interest: &Arc<Interest>) -> Option<Unavailable> {
        self.read(interest, |table| table.subscribe_to_loss(interest)).err()
    }

    /// Whether the kind's objects are in namespaces, or `None` if the cluster does not have the kind. `interest` goes
    /// stale when that changes.
    pub fn is_namespaced(self: &Arc<Self>, interest: &Arc<Interest>) -> Result<Option<bool>, Unavailable> {
        self.read(interest, |table| table.subscribe_to_loss(interest))?;
        Ok(self.state.lock().namespaced)
    }

    /// Why the store cannot be read, if that is more than a first list that is under way.
    pub(super) fn problem(self: &Arc<Self>) -> Option<Unavailable> {
        let has_failed = self.state.lock().problem.is_some();
        self.unavailable(&Interest::new()).filter(|_| has_failed)
    }

    fn read<T>(
        self: &Arc<Self>,
        interest: &Arc<Interest>,
        read: impl FnOnce(&mut Table) -> T,
    ) -> Result<T, Unavailable> {
        interest.keep_alive(self);
        let mut state = self.state.lock();
        if state.synced {
            return Ok(read(&mut state.table));
        }
        state.awaiting_sync.add(interest, ());
        Err(Unavailable(match &state.problem {
            Some(problem) => format!("the host cannot list {}: {problem}", self.scope.kind),
            None => format!("the host is still listing {}", self.scope.kind),
        }))
    }

    /// Records the answer to a write or a direct read.
    pub(super) fn written(&self, object: &Arc<Object>) {
        let named = self.scope.name.as_ref().is_none_or(|name| *name == object.name);
        if !named || (self.scope.namespace.is_some() && self.scope.namespace != object.namespace) {
            return;
        }
        let (key, mut state) = (object.key(), self.state.lock());
        let matches = self.selector.matches(&object.labels);
        let superseded = state.ahead.get(&key).is_some_and(|ahead| ahead.supersedes(object.version, Some(&object.uid)));
        if object.version > state.seen && !superseded && (matches || state.table.objects().contains_key(&key)) {
            state.ahead.entry(key.clone()).or_default().version = object.version;
            state.set(&key, matches.then(|| object.clone()));
        }
    }

    /// Records that the object with this UID no longer exists.
    pub(super) fn deleted(&self, key: &Key, uid: &str) {
        let mut state = self.state.lock();
        if let Some(version) = state.table.objects().get(key).filter(|held| held.uid == uid).map(|held| held.version) {
            state.ahead.insert(key.clone(), Ahead { version, deleted_uid: Some(uid.into()) });
            state.set(key, None);
        }
    }

    pub(super) fn watched(&self, object: Arc<Object>, present: bool) {
        let (key, mut state) = (object.key(), self.state.lock());
        state.seen = object.version;
        let uid = present.then_some(&object.uid);
        if !state.ahead.get(&key).is_some_and(|ahead| ahead.supersedes(object.version, uid)) {
            state.ahead.remove(&key);
            state.set(&key, present.then_some(object));
        }
    }

    /// Replaces the contents with a list made at `version`, but for what we have written since.
    pub(super) fn listed(&self, objects: Vec<Arc<Object>>, version: u64) -> Result<(), Rewound> {
        let mut state = self.state.lock();
        let is_rewound = version < state.seen;
        if is_rewound {
            state.ahead.clear();
        }
        state.replace(objects, version);
        if is_rewound { Err(Rewound) } else { Ok(()) }
    }

    /// Records what [`is_namespaced`](Self::is_namespaced) gives.
    pub(super) fn discovered(&self, namespaced: Option<bool>) {
        let mut state = self.state.lock();
        if std::mem::replace(&mut state.namespaced, namespaced) != namespaced {
            state.table.wake_all();
            // An empty table was true of a kind that the cluster lacked, and is not until the kind has been listed.
            state.synced &= namespaced.is_none();
        }
    }

    /// Empties the store, because the cluster does not have its kind.
    pub(super) fn absent(&self) {
        let mut state = self.state.lock();
        state.ahead.clear();
        state.replace(Vec::new(), 0);
    }

    /// `is_stale` says that what the store has can no longer be taken for the truth.
    pub(super) fn failed(&self, problem: String, is_stale: bool) {
        let mut state = self.state.lock();
        if state.problem.replace(problem.clone()) != Some(problem) {
            state.awaiting_sync.wake_all();
        }
        if is_stale && std::mem::take(&mut state.synced) {
            state.table.wake_all();
        }
    }

    pub(super) fn announce_heartbeats(&self) {
        self.state.lock().table.announce_heartbeats();
    }

    pub(super) fn sweep(&self) {
        self.state.lock().table.sweep();
    }
}

impl State {
    fn replace(&mut self, mut objects: Vec<Arc<Object>>, version: u64) {
        let uids: HashMap<_, _> = objects.iter().map(|object| (object.key(), object.uid.clone())).collect();
        self.ahead.retain(|key, ahead| ahead.supersedes(version, uids.get(key)));
        let gone = self.table.objects().keys().filter(|key| !uids.contains_key(*key)).map(|key| (key.clone(), None));
        // Listeners hear of the objects in the order in which a watch would have shown them.
        objects.sort_by_key(|object| object.version);
        for (key, object) in
            gone.collect::<Vec<_>>().into_iter().chain(objects.into_iter().map(|it| (it.key(), Some(it))))
        {
            if !self.ahead.contains_key(&key) {
                self.set(&key, object);
            }
        }
        (self.seen, self.synced, self.problem) = (version, true, None);
        self.awaiting_sync.wake_all();
    }

    fn set(&mut self, key: &Key, new: Option<Arc<Object>>) {
        let has_changed = match (self.table.objects().get(key), &new) {
            // Under a changed CRD, the same version of an object is pruned and defaulted differently.
            (Some(old), Some(new)) => old.version != new.version || (may_be_job(&new.kind) && old.json() != new.json()),
            (old, new) => old.is_some() != new.is_some(),
        };
        if has_changed {
            let change = Change { old: self.table.set(key, new.clone()), new };
            self.listeners.retain(|listener| listener.send(change.clone()).is_ok());
        }
    }
}

#[cfg(test)]
mod tests {
    use phasegate_contract::Kind;
    use serde_json::json;

    use super::*;

    fn store() -> Arc<Store> {
        let store = Store::new(crate::cache::scope(Kind::new("v1", "Pod")));
        store.listed(Vec::new(), 1).unwrap();
        store
    }

    fn pod(name: &str, version: u64, owner: &str) -> Arc<Object> {
        let metadata =
            json!({"name": name, "uid": name, "resourceVersion": version.to_string(), "labels": {"owner": owner}});
        let text = json!({"metadata": metadata, "spec": {"nodeName": owner}}).to_string();
        Object::parse(&Arc::new(Kind::new("v1", "Pod")), &text).unwrap()
    }

    fn version(store: &Store, name: &str) -> Option<u64> {
        store.peek(None, name).map(|object| object.version)
    }

    #[test]
    fn a_lagging_watch_or_list_does_not_undo_our_write() {
        let store = store();
        store.written(&pod("a", 5, "x"));
        store.watched(pod("a", 3, "x"), true);
        store.listed(Vec::new(), 4).unwrap();
        assert_eq!(version(&store, "a"), Some(5));
        store.listed(Vec::new(), 6).unwrap();
        assert_eq!(version(&store, "a"), None);
    }

    #[test]
    fn a_late_answer_does_not_bring_back_a_deleted_object() {
        let store = store();
        store.watched(pod("a", 5, "x"), true);
        store.watched(pod("a", 6, "x"), false);
        store.written(&pod("a", 5, "x"));
        assert_eq!(version(&store, "a"), None);
    }

    #[test]
    fn what_we_deleted_stays_gone_until_the_watch_agrees() {
        let store = store();
        store.watched(pod("a", 2, "x"), true);
        store.deleted(&key(None, "a"), "a");
        store.watched(pod("a", 3, "x"), true);
        store.listed(vec![pod("a", 3, "x")], 4).unwrap();
        assert_eq!(version(&store, "a"), None);
        store.watched(pod("a", 5, "x"), false);
        assert!(store.state.lock().ahead.is_empty());
    }

    #[test]
    fn a_read_wakes_for_its_own_objects_only() {
        let store = store();
        let filters = [
            Filter { labels: "owner=x".parse().unwrap(), ..Filter::default() },
            Filter { labels: "owner in (x,z)".parse().unwrap(), ..Filter::default() },
            Filter { fields: "spec.nodeName=x".parse().unwrap(), ..Filter::default() },
        ];
        for (filter, start) in filters.iter().zip([10, 20, 30]) {
            let (before, after, absent) = (Interest::new(), Interest::new(), Interest::new());
            assert!(store.list(filter, &before).unwrap().is_empty());
            store.get(None, "never", &absent).unwrap();
            store.watched(pod("other", start, "y"), true);
            assert!(!before.is_stale());

            store.watched(pod("ours", start + 1, "x"), true);
            assert_eq!((before.is_stale(), store.list(filter, &after).unwrap().len()), (true, 1));
            store.watched(pod("ours", start + 2, "y"), true);
            assert_eq!((after.is_stale(), absent.is_stale()), (true, false));
        }
    }

    #[test]
    fn a_nodes_heartbeat_is_stored_at_once_and_wakes_its_readers_only_when_it_is_announced() {
        let node = |version: u64, status: &str| {
            let metadata = json!({"name": "a", "resourceVersion": version.to_string(), "labels": {"pool": "x"}});
            let status = json!({"conditions": [{"lastHeartbeatTime": version.to_string(), "status": status}]});
            Object::parse(
                &Arc::new(Kind::new("v1", "Node")),
                &json!({"metadata": metadata, "status": status}).to_string(),
            )
            .unwrap()
        };
        let store = store();
        let readers = || {
            let interests = [(); 3].map(|()| Interest::new());
            store.get(None, "a", &interests[0]).unwrap();
            store.list(&Filter::default(), &interests[1]).unwrap();
            store.list(&Filter { labels: "pool=x".parse().unwrap(), ..Filter::default() }, &interests[2]).unwrap();
            move || interests.iter().filter(|interest| interest.is_stale()).count()
        };
        store.watched(node(2, "True"), true);
        let (woken, changes) = (readers(), store.changes());
        store.watched(node(3, "True"), true);
        assert_eq!((version(&store, "a"), changes.len(), woken()), (Some(3), 2, 0));
        store.announce_heartbeats();
        assert_eq!(woken(), 3);

        let woken = readers();
        store.announce_heartbeats();
        assert_eq!(woken(), 0);
        store.watched(node(4, "False"), true);
        assert_eq!(woken(), 3);
    }

    #[test]
    fn a_label_that_is_named_like_a_heartbeats_field_wakes_readers_at_once() {
        let node = |version: &str| {
            let metadata = json!({"name": "a", "resourceVersion": version, "labels": {"lastHeartbeatTime": version}});
            Object::parse(&Arc::new(Kind::new("v1", "Node")), &json!({"metadata": metadata}).to_string()).unwrap()
        };
        let (store, reader) = (store(), Interest::new());
        store.watched(node("2"), true);
        store.get(None, "a", &reader).unwrap();
        store.watched(node("3"), true);
        assert!(reader.is_stale());
    }

    #[test]
    fn a_callback_runs_once_and_before_the_change_is_queued() {
        let store = store();
        let (changes, queued_at_calls) = (store.changes(), Arc::new(Mutex::new(Vec::new())));
        let seen = queued_at_calls.clone();
        let interest = Interest::calling(move || seen.lock().push(changes.len()));
        for name in ["a", "b"] {
            store.get(None, name, &interest).unwrap();
        }
        store.watched(pod("a", 2, "x"), true);
        store.watched(pod("b", 3, "x"), true);
        assert_eq!(*queued_at_calls.lock(), [0]);
    }

    #[test]
    fn a_read_before_the_first_list_is_unavailable_and_wakes_after_it() {
        let (store, interest) = (Store::new(crate::cache::scope(Kind::new("v1", "Pod"))), Interest::new());
        store.failed("forbidden".into(), false);
        assert_eq!(store.get(None, "a", &interest).unwrap_err().0, "the host cannot list Pod (v1): forbidden");
        store.absent();
        assert!(interest.is_stale());
    }

    #[test]
    fn a_store_that_has_lost_its_watch_keeps_its_objects_and_answers_no_read() {
        let (store, got, listed, asked) = (store(), Interest::new(), Interest::new(), Interest::new());
        store.watched(pod("a", 2, "x"), true);
        let mut changes = store.changes();
        store.get(None, "a", &got).unwrap();
        store.list(&Filter { labels: "owner=x".parse().unwrap(), ..Filter::default() }, &listed).unwrap();
        assert!(store.unavailable(&asked).is_none());

        store.failed("not served".into(), true);
        assert!([got, listed, asked].iter().all(|interest| interest.is_stale()));
        assert!(store.get(None, "a", &Interest::new()).is_err());
        store.listed(vec![pod("a", 2, "x")], 3).unwrap();
        assert!(store.get(None, "a", &Interest::new()).unwrap().is_some());
        assert!(changes.try_recv().unwrap().new.is_some() && changes.is_empty());
    }

    #[test]
    fn a_list_from_the_past_is_reported_and_replaces_even_our_own_writes() {
        let store = store();
        store.watched(pod("a", 700, "x"), true);
        store.written(&pod("b", 701, "x"));
        assert!(store.listed(vec![pod("a", 90, "x")], 100).is_err());
        assert_eq!((version(&store, "a"), version(&store, "b")), (Some(90), None));
    }
}
