//! The job loop as a plugin meets it: a cache that lags, guarded writes, refusals and crashes.

use std::collections::{BTreeMap, VecDeque};

use phasegate_contract::{Decision, Duration, Effect, JobKind, ObjectRef, Operation, Refusal, Timestamp, Verb};

use super::{Change, Dice, Key, Scene, key};
use crate::{Object, Result, Value, json};

/// The longest that the host waits before it tries a refused effect again.
const RETRY_AFTER: Duration = Duration::from_secs(10);

pub struct Served {
    pub kind: JobKind,
    pub settings: Value,
    pub decide: fn(&Scene, &ObjectRef) -> Result<Option<Decision>>,
}

/// What becomes of one request.
pub enum Fate {
    Served,
    Refused(u16),
    /// The write is stored, but the host hears nothing.
    AnswerLost,
}

#[derive(Default)]
pub struct Host {
    pub plugins: Vec<Served>,
    cache: Scene,
    /// The version at which the cache last learnt of each object, or of its absence.
    known: BTreeMap<Key, u64>,
    /// By kind: the changes that its watch has yet to deliver.
    watches: BTreeMap<String, VecDeque<Change>>,
    /// The kinds whose watches deliver nothing for now.
    stalled: Vec<String>,
    /// By the job's UID.
    workers: BTreeMap<String, Worker>,
}

#[derive(Default)]
struct Worker {
    /// The cache's version at the last call. `None` if another call is due in any case.
    called_at: Option<u64>,
    wake_at: Option<Timestamp>,
    flight: Option<Flight>,
}

/// A decision that is being carried out.
struct Flight {
    job: ObjectRef,
    hears_every_failure: bool,
    effects: VecDeque<Effect>,
    refused: Vec<Refusal>,
    /// By UID: the versions that this decision's own writes have made.
    written: BTreeMap<String, String>,
    is_job_confirmed: bool,
}

impl Host {
    pub fn announce(&mut self, change: &Change) {
        self.watches.entry(ObjectRef::of(change.object()).kind).or_default().push_back(change.clone());
    }

    /// Stalls each kind's watch with this chance, and frees the others.
    pub fn stall(&mut self, dice: &mut Dice, percent: usize) {
        self.stalled = self.watches.keys().filter(|_| dice.chance(percent)).cloned().collect();
    }

    /// Delivers the next change of one kind. Kinds do not keep step with each other.
    pub fn deliver(&mut self, dice: &mut Dice) -> bool {
        let watches = self.watches.iter_mut().filter(|(kind, watch)| !watch.is_empty() && !self.stalled.contains(kind));
        let Some(change) = dice.pick(watches).and_then(|(_, watch)| watch.pop_front()) else { return false };
        self.learn(&ObjectRef::of(change.object()), change.after, change.version);
        true
    }

    /// Forgets all that is not stored, and lists everything afresh.
    pub fn restart(&mut self, stored: &Scene) {
        let cache = Scene { objects: stored.objects.clone(), ..Scene::default() };
        let watches = self.watches.keys().map(|kind| (kind.clone(), VecDeque::new())).collect();
        *self = Self { plugins: std::mem::take(&mut self.plugins), cache, watches, ..Self::default() };
    }

    pub fn next_wake(&self) -> Option<Timestamp> {
        self.jobs().filter_map(|(_, job)| self.workers.get(&job.uid)?.wake_at).min()
    }

    /// Calls the plugin for one job, or sends one effect. `false` if every job is at rest.
    pub fn step(&mut self, stored: &mut Scene, dice: &mut Dice, fate: impl Fn(&Scene, &Operation) -> Fate) -> bool {
        let is_due = |job: &ObjectRef| {
            self.workers.get(&job.uid).is_none_or(|worker| {
                let has_woken = worker.wake_at.is_some_and(|time| time <= stored.now);
                worker.flight.is_none() && (has_woken || worker.called_at != Some(self.cache.version))
            })
        };
        let calls = self.jobs().filter(|(_, job)| is_due(job)).map(|(plugin, job)| (Some(plugin), job));
        let sends = self.workers.values().filter_map(|worker| Some((None, worker.flight.as_ref()?.job.clone())));
        let Some((plugin, job)) = dice.pick(calls.chain(sends)) else { return false };
        let mut worker = self.workers.remove(&job.uid).unwrap_or_default();
        match plugin {
            Some(plugin) => worker = self.call(plugin, job.clone(), stored.now),
            None => self.send(&mut worker, stored, fate),
        }
        if let Some(flight) = worker.flight.take_if(|flight| flight.effects.is_empty()) {
            let retry_at = (!flight.refused.is_empty()).then(|| RETRY_AFTER.after(stored.now));
            worker.wake_at = worker.wake_at.into_iter().chain(retry_at).min();
            self.cache.refused.insert(job.uid.clone(), flight.refused);
        }
        self.workers.insert(job.uid, worker);
        true
    }

    fn jobs(&self) -> impl Iterator<Item = (usize, ObjectRef)> {
        self.plugins.iter().enumerate().flat_map(|(index, plugin)| {
            self.cache.all(&plugin.kind.kind).into_iter().map(move |job| (index, ObjectRef::of(job)))
        })
    }

    fn call(&mut self, plugin: usize, job: ObjectRef, now: Timestamp) -> Worker {
        let Served { kind, settings, decide } = &self.plugins[plugin];
        (self.cache.now, self.cache.settings) = (now, settings.clone());
        let object: Object = serde_json::from_value(self.cache.object(&job).clone()).expect("a job has metadata");
        let mut decision = Decision::default();
        match (kind.finalizer.as_ref().map(|name| (name, object.has_finalizer(name))), object.is_deleting()) {
            (Some((name, false)), false) => {
                let finalizers = Vec::from_iter(object.metadata.finalizers.iter().chain([name]));
                decision.patch(job.clone(), json!({"metadata": {"finalizers": finalizers}}));
            }
            (None | Some((_, false)), true) => {}
            (held, _) => match (decide(&self.cache, &job).unwrap_or_else(|error| panic!("{job}: {error}")), held) {
                (None, Some((name, _))) => drop(decision.patch(job.clone(), object.without_finalizer(name))),
                (decided, _) => decision = decided.unwrap_or_default(),
            },
        }
        let flight = Flight {
            job,
            hears_every_failure: kind.hears_every_failure,
            effects: decision.effects.into(),
            refused: Vec::new(),
            written: BTreeMap::new(),
            is_job_confirmed: object.is_deleting(),
        };
        Worker { called_at: Some(self.cache.version), wake_at: decision.wake_at, flight: Some(flight) }
    }

    fn send(&mut self, worker: &mut Worker, stored: &mut Scene, fate: impl Fn(&Scene, &Operation) -> Fate) {
        let Some(flight) = &mut worker.flight else { return };
        let Some(Effect { group, operation, .. }) = flight.effects.pop_front() else { return };
        let Some((verb, target)) = operation.write(&flight.job) else {
            stored.run(&flight.job, &operation).expect("an Event is never refused");
            return;
        };
        let guard = match verb {
            Verb::Create => Some(flight.job.clone()).filter(|_| !flight.is_job_confirmed),
            // An eviction is guarded by the pod's UID alone.
            _ => Some(target.clone()).filter(|target| verb != Verb::Evict && !target.resource_version.is_empty()),
        };
        let is_stale = guard.as_ref().is_some_and(|guard| {
            let version = flight.written.get(&guard.uid).unwrap_or(&guard.resource_version);
            let current = ObjectRef::of(stored.object(guard));
            current.resource_version != *version && (current.uid == guard.uid || guard.uid == flight.job.uid)
        });
        let failure =
            |code: u16| Box::new(Refusal::new(verb, target.clone(), code, "Refused", &format!("error {code}")));
        let result = match fate(stored, &operation) {
            _ if is_stale => Err(failure(409)),
            Fate::Served => stored.run(&flight.job, &operation),
            Fate::Refused(code) => Err(failure(code)),
            Fate::AnswerLost => stored.run(&flight.job, &operation).and(Err(failure(504))),
        };
        for read in guard.iter().chain([&target]) {
            self.learn(read, stored.object(read).clone(), stored.version);
        }
        match result {
            Ok(()) => {
                flight.is_job_confirmed |= guard.is_some_and(|guard| guard.uid == flight.job.uid);
                flight.written.insert(target.uid.clone(), ObjectRef::of(stored.object(&target)).resource_version);
            }
            Err(refusal) => {
                flight.effects.retain(|later| group.is_some() && later.group != group);
                if !is_stale && (refusal.code < 500 || flight.hears_every_failure) {
                    flight.refused.push(*refusal);
                } else {
                    worker.called_at = None;
                }
            }
        }
    }

    fn learn(&mut self, reference: &ObjectRef, object: Value, version: u64) {
        let known = self.known.entry(key(reference)).or_default();
        if version > *known {
            *known = version;
            self.cache.version += u64::from(*self.cache.object(reference) != object);
            self.cache.store(reference, object);
        }
    }
}
