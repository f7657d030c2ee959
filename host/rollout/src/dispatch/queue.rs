//! The nodes that could start now, in order, with those that were refused set aside by what they wait for.
//!
//! A pick looks once at each node or zone that is waited for, and not at every node that waits.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::fleet::Fleet;
use crate::locks::{Applicant, Locks, Refusal, Resource};
use crate::state::{RolloutState, Waits};

/// Nodes by position.
#[derive(Debug, Default)]
pub(super) struct Queue {
    ready: BTreeSet<usize>,
    parked: BTreeMap<Resource, Parked>,
    parked_at: HashMap<usize, Resource>,
    /// The latest pick left slots empty, because all the remaining nodes were refused.
    is_waiting: bool,
}

#[derive(Debug)]
struct Parked {
    nodes: BTreeSet<usize>,
    refusal: Refusal,
}

impl Queue {
    /// Adds a node unless it is there, or takes it out.
    pub fn set(&mut self, position: usize, queued: bool) {
        if !queued {
            self.unpark(position);
            self.ready.remove(&position);
        } else if !self.parked_at.contains_key(&position) {
            self.ready.insert(position);
        }
    }

    /// Lets a node ask afresh, and says whether it had been refused.
    pub fn unpark(&mut self, position: usize) -> bool {
        let Some(resource) = self.parked_at.remove(&position) else { return false };
        if self
            .parked
            .get_mut(&resource)
            .is_some_and(|parked| parked.nodes.remove(&position) && parked.nodes.is_empty())
        {
            self.parked.remove(&resource);
        }
        self.ready.insert(position)
    }

    /// Takes up to `slots` nodes, in order and none past `last`, and reserves each. If slots are left, the applicant
    /// queues for what it was refused.
    pub fn pick(
        &mut self,
        slots: usize,
        last: usize,
        applicant: &Applicant,
        state: &RolloutState,
        locks: &mut Locks,
        fleet: &Fleet,
    ) -> Vec<usize> {
        // The first node of each resource that has come free.
        let mut freed = BTreeSet::new();
        for (resource, parked) in &mut self.parked {
            match locks.refusal(applicant, resource) {
                Some(refusal) => parked.refusal = refusal,
                None => freed.extend(parked.nodes.first()),
            }
        }
        let mut picked = Vec::new();
        while picked.len() < slots {
            let next = self.ready.first().into_iter().chain(freed.first()).min().copied();
            let Some(position) = next.filter(|position| *position <= last) else { break };
            let came_from = self.parked_at.get(&position).cloned();
            freed.remove(&position);
            self.set(position, false);
            // A node that is gone is picked too, so that screening excludes it.
            let reserved =
                fleet.target(state.target(position)).map_or(Ok(()), |it| locks.reserve(applicant, it, fleet));
            let is_still_free = !matches!(&reserved, Err((resource, _)) if Some(resource) == came_from.as_ref());
            if let Some(parked) = came_from.filter(|_| is_still_free).and_then(|resource| self.parked.get(&resource)) {
                freed.extend(parked.nodes.first());
            }
            match reserved {
                Ok(()) => picked.push(position),
                Err((resource, refusal)) => {
                    if let Some(first) = self.parked.get(&resource).and_then(|parked| parked.nodes.first()) {
                        freed.remove(first);
                    }
                    self.park(position, resource, refusal);
                }
            }
        }
        self.is_waiting = picked.len() < slots;
        let refusals = self.parked.iter().map(|(resource, parked)| (resource, &parked.refusal));
        locks.wait(applicant, refusals.filter(|_| self.is_waiting));
        picked
    }

    /// Whether the rollout is in some node or zone queue.
    pub fn is_waiting(&self) -> bool {
        self.is_waiting && !self.parked.is_empty()
    }

    /// Notes that the rollout has left the node and zone queues.
    pub fn stop_waiting(&mut self) {
        self.is_waiting = false;
    }

    pub fn explain(&self, state: &RolloutState, waits: &mut Waits) {
        if !self.is_waiting {
            return;
        }
        let mut first = BTreeMap::new();
        for (resource, parked) in &self.parked {
            first.extend(parked.nodes.iter().take(waits.room()).map(|&at| (at, (resource, &parked.refusal))));
        }
        let listed =
            first.into_iter().map(|(at, (resource, refusal))| (&*state.target(at).name, "", refusal.reason(resource)));
        waits.add_nodes(self.parked_at.len(), listed);
    }

    fn park(&mut self, position: usize, resource: Resource, refusal: Refusal) {
        let mut nodes = self.parked.remove(&resource).map(|parked| parked.nodes).unwrap_or_default();
        nodes.insert(position);
        self.parked_at.insert(position, resource.clone());
        self.parked.insert(resource, Parked { nodes, refusal });
    }
}
