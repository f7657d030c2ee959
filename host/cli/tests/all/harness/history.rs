//! Records every version of every object of a kind, for checks that must hold at all times.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use kube::Api;
use kube::api::{DynamicObject, ListParams, WatchEvent, WatchParams};
use parking_lot::Mutex;
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use super::{Rig, eventually};

#[derive(Clone, Debug)]
pub struct Change {
    pub object: Value,
    pub deleted: bool,
}

#[derive(Default)]
struct Record {
    changes: Vec<Change>,
    /// The watch expired, as after a restart of the API server, so versions may be missing.
    gaps: usize,
}

pub struct History {
    api: Api<DynamicObject>,
    record: Arc<Mutex<Record>>,
    _watch: AbortOnDropHandle<()>,
}

impl Rig {
    /// Starts recording a kind in all namespaces. The objects that exist come first.
    pub async fn record(&self, kind: &str) -> History {
        let (api, record) = (self.api(kind).await, Arc::<Mutex<Record>>::default());
        let version = list_into(&api, &record).await.unwrap();
        let watch = tokio::spawn(follow(api.clone(), record.clone(), version));
        History { api, record, _watch: AbortOnDropHandle::new(watch) }
    }
}

impl History {
    /// Every change up to now, in order. Waits until the watch has caught up with a fresh list.
    pub async fn changes(&self) -> Vec<Change> {
        let caught_up = async || {
            let listed = self.api.list(&ListParams::default()).await.ok()?;
            let changes = self.record.lock().changes.clone();
            let seen = current(&changes);
            let is_seen = |object: &DynamicObject| {
                let recorded = changes.iter().rev().map(|change| &change.object["metadata"]);
                recorded
                    .map(|metadata| metadata["resourceVersion"].as_str())
                    .any(|version| version == object.metadata.resource_version.as_deref())
            };
            (seen.len() == listed.items.len() && listed.iter().all(is_seen)).then_some(())?;
            Some(changes)
        };
        eventually("the recording watch to catch up", caught_up).await
    }

    /// Calls `check` with the objects that existed together, after each change.
    pub async fn at_each_moment(&self, mut check: impl FnMut(&[&Value])) {
        let (changes, mut objects) = (self.changes().await, BTreeMap::new());
        for change in &changes {
            apply(&mut objects, change);
            check(&objects.values().copied().collect::<Vec<_>>());
        }
    }

    /// The most objects that ever passed `counts` at one time.
    pub async fn most_at_once(&self, counts: impl Fn(&Value) -> bool) -> usize {
        let mut most = 0;
        self.at_each_moment(|objects| most = most.max(objects.iter().filter(|object| counts(object)).count())).await;
        most
    }

    /// The texts that a field, such as `/status/phase`, had in objects of this name, without repeats.
    pub async fn values(&self, name: &str, pointer: &str) -> Vec<String> {
        let changes = self.changes().await;
        let versions = changes.iter().map(|change| &change.object).filter(|object| object["metadata"]["name"] == name);
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        let mut values: Vec<String> = versions.filter_map(|object| object.pointer(pointer)).map(text).collect();
        values.dedup();
        values
    }

    /// The last version so far of the object with this UID, or null.
    pub fn latest(&self, uid: &str) -> Value {
        let record = self.record.lock();
        let mut versions = record.changes.iter().rev().map(|change| &change.object);
        versions.find(|object| object["metadata"]["uid"] == uid).cloned().unwrap_or_default()
    }

    /// How often the watch had to list afresh.
    pub fn gaps(&self) -> usize {
        self.record.lock().gaps
    }
}

fn apply<'a>(objects: &mut BTreeMap<&'a str, &'a Value>, change: &'a Change) {
    let uid = change.object["metadata"]["uid"].as_str().unwrap();
    if change.deleted {
        objects.remove(uid);
    } else {
        objects.insert(uid, &change.object);
    }
}

fn current(changes: &[Change]) -> BTreeMap<&str, &Value> {
    let mut objects = BTreeMap::new();
    changes.iter().for_each(|change| apply(&mut objects, change));
    objects
}

fn change(object: &DynamicObject, deleted: bool) -> Change {
    Change { object: serde_json::to_value(object).unwrap(), deleted }
}

/// Records the state of a list: first what has gone, then the rest in the order of its last write.
async fn list_into(api: &Api<DynamicObject>, record: &Mutex<Record>) -> kube::Result<String> {
    let mut list = api.list(&ListParams::default()).await?;
    list.items
        .sort_by_key(|object| object.metadata.resource_version.as_ref().and_then(|text| text.parse::<u64>().ok()));
    let mut record = record.lock();
    let mut gone = current(&record.changes);
    gone.retain(|uid, _| !list.iter().any(|object| object.metadata.uid.as_deref() == Some(uid)));
    let gone: Vec<_> = gone.into_values().map(|object| Change { object: object.clone(), deleted: true }).collect();
    record.changes.extend(gone.into_iter().chain(list.iter().map(|object| change(object, false))));
    Ok(list.metadata.resource_version.unwrap_or_default())
}

async fn follow(api: Api<DynamicObject>, record: Arc<Mutex<Record>>, mut version: String) {
    loop {
        if let Ok(events) = api.watch(&WatchParams::default(), &version).await {
            let mut events = events.boxed();
            while let Ok(Some(event)) = events.try_next().await {
                let (object, deleted) = match event {
                    WatchEvent::Added(object) | WatchEvent::Modified(object) => (object, false),
                    WatchEvent::Deleted(object) => (object, true),
                    WatchEvent::Error(status) if status.code == 410 => {
                        record.lock().gaps += 1;
                        version = list_into(&api, &record).await.unwrap_or(version);
                        break;
                    }
                    WatchEvent::Bookmark(_) | WatchEvent::Error(_) => continue,
                };
                record.lock().changes.push(change(&object, deleted));
                version = object.metadata.resource_version.unwrap_or_default();
            }
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}
