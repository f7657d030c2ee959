//! Keeps each node's NodeRecord: whether its agent has tasks, and how past tasks have ended.
//!
//! No rollout waits for this. A term begins with every stored task and record, so what an earlier one left unwritten
//! is made up for.

mod history;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use phasegate_api::{HistoryEntry, NodeRecord, NodeRecordSpec, NodeTask};
use phasegate_cluster::{ApiError, Backoff, Object, Store};
use phasegate_contract::ObjectRef;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::Instant;

use self::history::Entries;
use crate::clock::until;
use crate::host::Host;

/// An agent waits for the write that wakes it, so many of those may be under way.
const MAX_WRITES: usize = 32;
/// Any other write starts only while fewer than this are, so that the rollouts' own writes come first.
const MAX_UNHURRIED_WRITES: usize = 4;
/// Ends are gathered for this long, so that a task's last changes make one write.
const GATHER_FOR: Duration = Duration::from_millis(500);
const MAX_BACKOFF: Duration = Duration::from_secs(10);

/// A task that has come, changed or gone.
pub struct TaskNews {
    pub name: String,
    pub node: String,
    pub needs_agent: bool,
    /// The whole task, if it has ended.
    pub ended: Option<Arc<Object>>,
}

pub async fn run(host: Arc<Host>, nodes: Arc<Store>, mut news: UnboundedReceiver<TaskNews>) {
    let records = host.cache.store_of::<NodeRecord>();
    let (mut changes, mut writes) = (records.changes(), FuturesUnordered::new());
    let mut keeper = Keeper {
        nodes,
        records: records.clone(),
        tasks: HashMap::new(),
        unwritten: HashMap::new(),
        wakes: BTreeSet::new(),
        gathering: BTreeSet::new(),
        gathered_at: None,
        gathered: BTreeSet::new(),
        writing: HashSet::new(),
        backoff: Backoff::up_to(MAX_BACKOFF),
    };
    loop {
        while let Some(write) = keeper.next_write() {
            writes.push(write.send(&host));
        }
        tokio::select! {
            task = news.recv() => match task {
                Some(task) => keeper.hear(task),
                None => return,
            },
            Some(change) = changes.recv() => change.new.iter().for_each(|record| keeper.queue(&record.name)),
            Some((write, outcome)) = writes.next() => keeper.written(write, outcome),
            () = until(keeper.gathered_at) => keeper.end_gathering(),
            () = records.synced(), if !records.was_listed() => {}
        }
    }
}

/// All is by the node's name.
struct Keeper {
    nodes: Arc<Store>,
    records: Arc<Store>,
    /// The names of the tasks that the node's agent has to know of.
    tasks: HashMap<String, HashSet<String>>,
    /// With the UID of the Node that they were for.
    unwritten: HashMap<String, (String, Entries)>,
    wakes: BTreeSet<String>,
    gathering: BTreeSet<String>,
    gathered_at: Option<Instant>,
    gathered: BTreeSet<String>,
    /// A record has one write at a time, so that an older one cannot land last.
    writing: HashSet<String>,
    backoff: Backoff,
}

/// A record less its history, which is kept beside each cached one.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Signals {
    agent: Option<IgnoredAny>,
    has_tasks: Option<bool>,
}

#[derive(Deserialize)]
struct Summary {
    spec: Signals,
}

impl Keeper {
    fn hear(&mut self, TaskNews { name, node, needs_agent, ended }: TaskNews) {
        if needs_agent {
            self.tasks.entry(node.clone()).or_default().insert(name);
        } else if self.tasks.get_mut(&node).is_some_and(|tasks| tasks.remove(&name) && tasks.is_empty()) {
            self.tasks.remove(&node);
        }
        let ended = ended.and_then(|task| serde_json::from_str::<NodeTask>(&task.json()).ok());
        if let Some((entry, task)) = ended.and_then(|task| Some((HistoryEntry::of(&task)?, task))) {
            self.remember(&node, task.spec.node_uid, [entry].into());
        }
        self.queue(&node);
    }

    /// The entries of an earlier Node of this name are dropped.
    fn remember(&mut self, node: &str, uid: String, mut entries: Entries) {
        if entries.is_empty() || self.nodes.peek(None, node).is_none_or(|node| node.uid != uid) {
            return;
        }
        if let Some((_, mut all)) = self.unwritten.remove(node).filter(|(known, _)| *known == uid) {
            all.append(&mut entries);
            entries = all;
        }
        while entries.len() > NodeRecord::MAX_ENTRIES {
            entries.pop_first();
        }
        self.unwritten.insert(node.into(), (uid, entries));
    }

    /// What `hasTasks` should be, if it is not that.
    fn new_has_tasks(&self, node: &str) -> Option<bool> {
        let record = self.records.peek(None, node)?.view::<Summary>().ok()?;
        let has_tasks = self.tasks.contains_key(node);
        (record.spec.agent.is_some() && record.spec.has_tasks != Some(has_tasks)).then_some(has_tasks)
    }

    fn queue(&mut self, node: &str) {
        match self.new_has_tasks(node) {
            Some(true) => drop(self.wakes.insert(node.into())),
            None if !self.unwritten.contains_key(node) => {}
            _ => self.gather(node.into(), GATHER_FOR),
        }
    }

    fn gather(&mut self, node: String, delay: Duration) {
        self.gathering.insert(node);
        self.gathered_at.get_or_insert_with(|| Instant::now() + delay);
    }

    fn end_gathering(&mut self) {
        self.gathered.append(&mut self.gathering);
        self.gathered_at = None;
    }

    fn next_write(&mut self) -> Option<Write> {
        while self.records.was_listed() && self.writing.len() < MAX_WRITES {
            let has_room = self.writing.len() < MAX_UNHURRIED_WRITES;
            let node = self.wakes.pop_first().or_else(|| has_room.then(|| self.gathered.pop_first())?)?;
            // A node that is being written is looked at again afterwards.
            if let Some(write) = (!self.writing.contains(&node)).then(|| self.write_for(&node)).flatten() {
                self.writing.insert(node);
                return Some(write);
            }
        }
        None
    }

    fn write_for(&mut self, name: &str) -> Option<Write> {
        let unwritten = self.unwritten.remove(name);
        let uid = self.nodes.peek(None, name)?.uid.clone();
        let entries = unwritten.filter(|(known, _)| *known == uid).map(|(_, entries)| entries).unwrap_or_default();
        let cached = self.records.peek(None, name);
        let history = cached.as_ref().filter(|_| !entries.is_empty());
        let stored = history.and_then(|record| serde_json::from_str::<NodeRecord>(&record.json()).ok());
        let mut spec = history::patch(&stored.map(|record| record.spec).unwrap_or_default(), &entries);
        if let Some(has_tasks) = self.new_has_tasks(name) {
            spec.get_or_insert_default()["hasTasks"] = has_tasks.into();
        }
        // The owner goes with each write, as the record may still name an earlier Node of this name.
        let mut record = json!(NodeRecord::of_node(name, &uid, NodeRecordSpec::default()));
        record["spec"] = spec?;
        Some(Write { node: name.into(), uid, entries, record, exists: cached.is_some() })
    }

    fn written(&mut self, Write { node, uid, entries, .. }: Write, outcome: Result<(), ApiError>) {
        self.writing.remove(&node);
        let Err(error) = outcome else {
            self.backoff.reset();
            return self.queue(&node);
        };
        // The agent may just have created the record, or the garbage collector may have deleted it.
        if !error.is_already_exists() && !error.is_not_found() {
            tracing::warn!(%error, node, "cannot write a node's record; trying again");
        }
        let newer = self.unwritten.remove(&node);
        self.remember(&node, uid, entries);
        newer.into_iter().for_each(|(uid, entries)| self.remember(&node, uid, entries));
        // The others would fail alike, so they wait too.
        self.gathering.extend(std::mem::take(&mut self.gathered));
        let delay = self.backoff.next_delay();
        self.gather(node, delay);
    }
}

struct Write {
    node: String,
    uid: String,
    entries: Entries,
    /// Whole, or as a merge patch.
    record: Value,
    exists: bool,
}

impl Write {
    async fn send(self, host: &Host) -> (Self, Result<(), ApiError>) {
        let written = match self.exists {
            true => host.writer.patch(&ObjectRef::of(&self.record), self.record.clone()).await,
            false => host.writer.create(&self.record).await,
        };
        (self, written.map(drop))
    }
}
