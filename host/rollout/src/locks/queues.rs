//! Who waits for which node or zone, oldest run first, and whom a change should wake.
//!
//! A change to a zone wakes only the head of its queue. When the head leaves, that wakes the next. So the cost of
//! freeing a slot does not grow with the number of runs that wait for it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use phasegate_api::{JobRef, NodeRollout};

use super::refusal::{Refusal, Resource};
use crate::run_id::RunId;

/// A run's place in every queue. Older jobs sort first, and those of one second by name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    pub created: Option<Timestamp>,
    name: Arc<str>,
    pub run: RunId,
}

impl Rank {
    /// It goes by the job and not by its rollout, which the host may have made much later.
    pub fn of(rollout: &NodeRollout) -> Self {
        let of_job = rollout.spec.frozen_job["metadata"]["creationTimestamp"].as_str().and_then(|it| it.parse().ok());
        let created = of_job.or(rollout.metadata.creation_timestamp.as_ref().map(|time| time.0));
        Self { created, name: rollout.spec.job.name.as_str().into(), run: RunId::of_job(&rollout.spec.job.uid) }
    }
}

#[derive(Debug, Default)]
pub(super) struct Queues {
    queues: BTreeMap<Resource, Queue>,
    /// How many zone queues there are for each topology key.
    zone_keys: BTreeMap<String, usize>,
    waiters: HashMap<RunId, Waiter>,
    woken: BTreeSet<RunId>,
}

#[derive(Debug, Default)]
struct Queue {
    /// The runs that keep younger ones from the resource.
    blocking: BTreeMap<Rank, Arc<JobRef>>,
    /// The runs that only want to hear of changes.
    listening: BTreeSet<Rank>,
    /// The number of disrupted nodes that the blocked runs were last told, and now show to their users.
    announced: Option<usize>,
}

#[derive(Debug)]
struct Waiter {
    rank: Rank,
    /// What it waits for, and whether it blocks younger runs there.
    resources: BTreeMap<Resource, bool>,
}

impl Queue {
    fn head(&self) -> Option<&Rank> {
        self.blocking.keys().next()
    }
}

impl Queues {
    /// The job of the run that must have the resource before the run of this rank may.
    pub fn ahead_of(&self, rank: &Rank, resource: &Resource) -> Option<&Arc<JobRef>> {
        let (head, job) = self.queues.get(resource)?.blocking.first_key_value()?;
        (head < rank).then_some(job)
    }

    /// The topology keys for which some zone has a queue.
    pub fn zone_keys(&self) -> impl Iterator<Item = &String> {
        self.zone_keys.keys()
    }

    /// Puts a run in the queues for exactly these resources.
    pub fn wait<'a>(
        &mut self,
        rank: &Rank,
        job: &Arc<JobRef>,
        refusals: impl Iterator<Item = (&'a Resource, &'a Refusal)>,
    ) {
        if self.waiters.get(&rank.run).is_some_and(|waiter| waiter.rank != *rank) {
            self.withdraw(&rank.run);
        }
        let mut before = self.waiters.remove(&rank.run).map(|waiter| waiter.resources).unwrap_or_default();
        let mut resources = BTreeMap::new();
        for (resource, refusal) in refusals {
            let blocks = refusal.blocks_younger();
            if before.remove(resource) != Some(blocks) {
                self.leave(rank, resource);
                self.join(rank, job, resource, blocks);
            }
            if let Refusal::Full { disrupted, .. } = refusal {
                self.announce(rank, resource, *disrupted);
            }
            resources.insert(resource.clone(), blocks);
        }
        before.keys().for_each(|resource| self.leave(rank, resource));
        self.waiters.insert(rank.run.clone(), Waiter { rank: rank.clone(), resources });
        // The run has just looked, so neither its own picks nor its own moves are news to it.
        self.woken.remove(&rank.run);
    }

    /// Takes a run out of every queue.
    pub fn withdraw(&mut self, run: &RunId) {
        if let Some(Waiter { rank, resources }) = self.waiters.remove(run) {
            resources.keys().for_each(|resource| self.leave(&rank, resource));
        }
    }

    /// Wakes those for whom a change to the resource can matter.
    pub fn changed(&mut self, resource: &Resource) {
        let Some(queue) = self.queues.get(resource) else { return };
        // Everyone who waits for a node shows who has it, so all of them have something new to say.
        let concerned = if matches!(resource, Resource::Node(_)) { usize::MAX } else { 1 };
        let ranks = queue.blocking.keys().take(concerned).chain(&queue.listening);
        self.woken.extend(ranks.map(|rank| rank.run.clone()));
    }

    pub fn take_woken(&mut self) -> BTreeSet<RunId> {
        std::mem::take(&mut self.woken)
    }

    fn join(&mut self, rank: &Rank, job: &Arc<JobRef>, resource: &Resource, blocks: bool) {
        if let (Resource::Zone { key, .. }, false) = (resource, self.queues.contains_key(resource)) {
            *self.zone_keys.entry(key.clone()).or_default() += 1;
        }
        let queue = self.queues.entry(resource.clone()).or_default();
        if !blocks {
            queue.listening.insert(rank.clone());
            return;
        }
        let is_new_head = queue.head().is_some_and(|head| rank < head);
        queue.blocking.insert(rank.clone(), job.clone());
        if is_new_head {
            self.changed(resource);
        }
    }

    fn leave(&mut self, rank: &Rank, resource: &Resource) {
        let Some(queue) = self.queues.get_mut(resource) else { return };
        let was_head = queue.head() == Some(rank);
        queue.blocking.remove(rank);
        queue.listening.remove(rank);
        if queue.blocking.is_empty() && queue.listening.is_empty() {
            self.remove(resource);
        } else if was_head {
            self.changed(resource);
        }
    }

    fn remove(&mut self, resource: &Resource) {
        self.queues.remove(resource);
        let Resource::Zone { key, .. } = resource else { return };
        match self.zone_keys.get_mut(key) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(self.zone_keys.remove(key)),
        }
    }

    /// Wakes a zone's whole queue if it is still full, but at another count than its runs show.
    fn announce(&mut self, rank: &Rank, resource: &Resource, disrupted: usize) {
        let Some(queue) = self.queues.get_mut(resource).filter(|queue| queue.blocking.contains_key(rank)) else {
            return;
        };
        if queue.announced.replace(disrupted).is_some_and(|before| before != disrupted) {
            self.woken.extend(queue.blocking.keys().map(|rank| rank.run.clone()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_that_have_withdrawn_leave_no_queue_behind() {
        let zone = |value: &str| Resource::Zone { key: "zone".into(), value: value.into() };
        let full = Refusal::Full { disrupted: 1, limit: 1, stuck: None };
        let mut queues = Queues::default();
        for run in ["a", "b"] {
            let rank = Rank { created: None, name: run.into(), run: RunId::of_job(run) };
            queues.wait(&rank, &Arc::default(), [(&zone(run), &full)].into_iter());
        }
        let left = ["a", "b"].map(|run| {
            queues.withdraw(&RunId::of_job(run));
            (queues.zone_keys().count(), queues.queues.len(), queues.waiters.len())
        });
        assert_eq!(left, [(1, 1, 1), (0, 0, 0)]);
    }
}
