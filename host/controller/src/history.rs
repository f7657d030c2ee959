//! Copies how each task has ended into its node's NodeRecord, where that outlives the job.
//!
//! No rollout waits for this. A term begins with every stored task, so what an earlier one left unwritten is made up for.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use kube::api::ListParams;
use phasegate_api::{HistoryEntry, NodeRecord, NodeRecordSpec, NodeTask};
use phasegate_cluster::{ApiError, Backoff, Object, Store, kind_of};
use phasegate_contract::ObjectRef;
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedReceiver;

use crate::host::Host;

/// Few, so that the rollouts' own writes come first.
const CONCURRENT_WRITES: usize = 4;
/// Ends are gathered for this long, so that a task's last changes make one write.
const GATHER_FOR: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(60);

type Entries = BTreeMap<String, HistoryEntry>;

/// All that is remembered of a stored record.
#[derive(Default)]
struct Stored {
    /// Of the Node that owns it.
    node_uid: String,
    /// Each entry's key and a hash of its content, oldest first.
    entries: Vec<(Box<str>, u64)>,
    newest: (Timestamp, Timestamp),
}

impl Stored {
    fn of(record: &NodeRecord) -> Self {
        let owner = record.metadata.owner_references.iter().flatten().next();
        Self {
            node_uid: owner.map(|owner| owner.uid.clone()).unwrap_or_default(),
            entries: record.spec.history.iter().map(|(key, entry)| (key.as_str().into(), hash(entry))).collect(),
            newest: record.spec.entries().first().map(|entry| entry.order()).unwrap_or_default(),
        }
    }

    /// The merge patch of the spec that adds `new` and drops the oldest entries, unless that would change nothing.
    fn patch(&self, new: &Entries) -> Option<Value> {
        let mut keys: Vec<&str> =
            self.entries.iter().map(|(key, _)| &**key).chain(new.keys().map(|key| &**key)).collect();
        keys.sort_unstable();
        keys.dedup();
        let dropped = &keys[..keys.len().saturating_sub(NodeRecord::MAX_ENTRIES)];
        let is_news = |(key, entry): &(&String, &HistoryEntry)| {
            !dropped.contains(&key.as_str()) && !self.entries.contains(&(key.as_str().into(), hash(entry)))
        };
        let added: BTreeMap<_, _> = new.iter().filter(is_news).collect();
        let newest = added.values().max_by_key(|entry| entry.order())?;
        let mut spec = json!({"history": added});
        for key in
            dropped.iter().filter(|key| !new.contains_key(**key) || self.entries.iter().any(|it| *it.0 == ***key))
        {
            spec["history"][key] = Value::Null;
        }
        if newest.order() >= self.newest {
            spec["last"] = json!(newest.summary());
        }
        Some(spec)
    }
}

fn hash(entry: &HistoryEntry) -> u64 {
    let mut hasher = DefaultHasher::new();
    json!(entry).to_string().hash(&mut hasher);
    hasher.finish()
}

pub async fn run(host: Arc<Host>, nodes: Arc<Store>, mut ended: UnboundedReceiver<Arc<Object>>) {
    // By the node's name and UID.
    let mut unwritten: HashMap<(String, String), Entries> = HashMap::new();
    let (mut stored, mut batch, mut backoff) = (None, Vec::new(), Backoff::up_to(MAX_BACKOFF));
    loop {
        if unwritten.is_empty() && ended.recv_many(&mut batch, usize::MAX).await == 0 {
            return;
        }
        tokio::time::sleep(GATHER_FOR).await;
        for task in batch.drain(..).chain(std::iter::from_fn(|| ended.try_recv().ok())) {
            let Ok(task) = serde_json::from_str::<NodeTask>(&task.json()) else { continue };
            let entries = unwritten.entry((task.spec.node_name.clone(), task.spec.node_uid.clone())).or_default();
            entries.extend(HistoryEntry::of(&task));
            if entries.len() > NodeRecord::MAX_ENTRIES {
                entries.pop_first();
            }
        }
        unwritten.retain(|(name, uid), entries| {
            !entries.is_empty() && nodes.peek(None, name).is_some_and(|node| node.uid == *uid)
        });
        match write_all(&host, &mut stored, &mut unwritten).await {
            Ok(()) => backoff.reset(),
            Err(error) => {
                tracing::warn!(%error, "cannot write the history of a node; trying again");
                tokio::time::sleep(backoff.next_delay()).await;
            }
        }
        stored.iter_mut().for_each(|stored| stored.retain(|name, _| nodes.peek(None, name).is_some()));
    }
}

/// Takes what has been written out of `unwritten`. The records are listed once, when they are first needed.
async fn write_all(
    host: &Host,
    stored: &mut Option<HashMap<String, Stored>>,
    unwritten: &mut HashMap<(String, String), Entries>,
) -> Result<(), ApiError> {
    let stored = match stored {
        Some(stored) => stored,
        None => {
            let records = host.reader.list(&kind_of::<NodeRecord>(), None, ListParams::default()).await?;
            let read = records
                .iter()
                .filter_map(|it| Some((it.name.clone(), Stored::of(&serde_json::from_str(&it.json()).ok()?))));
            stored.insert(read.collect())
        }
    };
    let work: Vec<_> = unwritten.drain().map(|(node, entries)| (stored.remove(&node.0), node, entries)).collect();
    let writes = stream::iter(work).map(|(mut known, node, entries)| async move {
        (write(host, &node, &mut known, &entries).await, known, node, entries)
    });
    let (mut writes, mut result) = (writes.buffer_unordered(CONCURRENT_WRITES), Ok(()));
    while let Some((outcome, known, node, entries)) = writes.next().await {
        stored.extend(known.map(|known| (node.0.clone(), known)));
        if outcome.is_err() {
            result = outcome;
            unwritten.insert(node, entries);
        }
    }
    result
}

/// `known` is kept up with the record, which an agent may have created and the garbage collector may have deleted.
async fn write(
    host: &Host,
    (name, uid): &(String, String),
    known: &mut Option<Stored>,
    new: &Entries,
) -> Result<(), ApiError> {
    let mut record = json!(NodeRecord::of_node(name, uid, NodeRecordSpec::default()));
    for is_second_try in [false, true] {
        let Some(spec) = known.as_ref().unwrap_or(&Stored::default()).patch(new) else { break };
        record["spec"] = spec;
        let written = match known {
            Some(stored) if stored.node_uid == *uid => {
                host.writer.patch(&ObjectRef::of(&record), json!({"spec": record["spec"]})).await
            }
            Some(_) => host.writer.patch(&ObjectRef::of(&record), record.clone()).await,
            None => host.writer.create(&record).await,
        };
        match written {
            Ok(answer) => {
                *known = Some(Stored::of(&serde_json::from_str(&answer.json())?));
                break;
            }
            Err(error) if is_second_try => return Err(error),
            Err(error) if error.is_already_exists() => *known = Some(Stored::default()),
            Err(error) if error.is_not_found() => *known = None,
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entries(seconds: impl IntoIterator<Item = i64>) -> Entries {
        let entry = |second| HistoryEntry { started_at: Timestamp::from_second(second).unwrap(), ..Default::default() };
        seconds.into_iter().map(|second| (format!("{second}-a"), entry(second))).collect()
    }

    #[test]
    fn one_patch_adds_an_entry_and_drops_the_oldest_and_old_tasks_cause_none() {
        let full = NodeRecordSpec { history: entries(100..132), ..Default::default() };
        let stored = Stored::of(&NodeRecord::of_node("a", "1", full));
        let spec = stored.patch(&entries([131, 132])).unwrap();
        assert_eq!(spec["history"], json!({"100-a": null, "132-a": entries([132])["132-a"]}));
        assert!(spec["last"].is_object());

        let mut old = entries([110]);
        old.insert("099-a".into(), HistoryEntry::default());
        assert_eq!(stored.patch(&old), None);
        old.get_mut("110-a").unwrap().reason = "the node has reported after all".into();
        assert_eq!(stored.patch(&old).unwrap(), json!({"history": {"110-a": old["110-a"]}}));
    }
}
