//! The objects of one kind, and the watch that keeps them current.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use kube::api::ObjectMeta;
use kube::core::DeserializeGuard;
use kube::runtime::watcher::{self, Event};
use kube::{Api, Resource};
use phasegate_cluster::describe;
use serde::de::DeserializeOwned;

/// A connection that has died without a word is noticed when its watch fails to end in this time.
const WATCH_SECONDS: u32 = 30;
const RETRY_DELAY: Duration = Duration::from_secs(2);

pub(crate) struct Table<T> {
    rows: BTreeMap<String, Arc<T>>,
    /// Its first list has neither come nor failed.
    pub(super) is_awaited: bool,
    pub(super) problem: Option<String>,
}

impl<T> Table<T> {
    pub(super) fn new(is_awaited: bool) -> Self {
        Self { rows: BTreeMap::new(), is_awaited, problem: None }
    }

    pub fn get(&self, key: &str) -> Option<&Arc<T>> {
        self.rows.get(key)
    }

    /// In the order of their keys.
    pub fn rows(&self) -> impl Iterator<Item = &Arc<T>> {
        self.rows.values()
    }

    pub(super) fn with_prefix(&self, prefix: String) -> impl Iterator<Item = &Arc<T>> {
        self.rows.range(prefix.clone()..).take_while(move |(key, _)| key.starts_with(&prefix)).map(|(_, row)| row)
    }

    pub(super) fn apply(&mut self, change: Change<T>) {
        match change {
            Change::Listed(rows) => *self = Self { rows, is_awaited: false, problem: None },
            Change::Row(key, Some(row)) => drop(self.rows.insert(key, row)),
            Change::Row(key, None) => drop(self.rows.remove(&key)),
            Change::Failed(problem) => (self.is_awaited, self.problem) = (false, Some(problem)),
        }
    }
}

pub(super) enum Change<T> {
    Listed(BTreeMap<String, Arc<T>>),
    Row(String, Option<Arc<T>>),
    Failed(String),
}

/// For a custom kind, of which an object that this version cannot read is left out. Each is copied once more for that.
pub(super) fn if_readable<K, T>(row: impl Fn(K) -> T) -> impl Fn(DeserializeGuard<K>) -> Option<T> {
    move |object| object.0.ok().map(&row)
}

pub(super) struct Source<K> {
    /// What a message calls the objects.
    pub plural: String,
    pub api: Api<K>,
    pub selection: watcher::Config,
    pub key: fn(&ObjectMeta) -> String,
}

impl<K: Resource + Clone + DeserializeOwned + Debug + Send + 'static> Source<K> {
    /// Never ends. After any error it lists again, as a server that was restored would accept the old position and stay silent.
    pub async fn follow<T>(self, row: impl Fn(K) -> Option<T>, on_change: impl Fn(Change<T>)) {
        let read = |object: K| ((self.key)(object.meta()), row(object).map(Arc::new));
        loop {
            let mut events = watcher::watcher(self.api.clone(), self.selection.clone().timeout(WATCH_SECONDS)).boxed();
            let mut listed = BTreeMap::new();
            while let Some(event) = events.next().await {
                match event {
                    Ok(Event::Init) => listed.clear(),
                    Ok(Event::InitApply(object)) => {
                        let (key, row) = read(object);
                        listed.extend(row.map(|row| (key, row)));
                    }
                    Ok(Event::InitDone) => on_change(Change::Listed(std::mem::take(&mut listed))),
                    Ok(Event::Apply(object)) => {
                        let (key, row) = read(object);
                        on_change(Change::Row(key, row));
                    }
                    Ok(Event::Delete(object)) => on_change(Change::Row((self.key)(object.meta()), None)),
                    Err(watcher::Error::InitialListFailed(cause) | watcher::Error::WatchStartFailed(cause)) => {
                        on_change(Change::Failed(format!("cannot read the {}: {}", self.plural, describe(&cause))));
                        tokio::time::sleep(RETRY_DELAY).await;
                        break;
                    }
                    Err(_) => break,
                }
            }
        }
    }
}
