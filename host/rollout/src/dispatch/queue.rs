//! The nodes that could start now, in order, with those that were refused set aside by what they wait for.
//!
//! A pick looks once at each node or zone that is waited for, and not at every node that waits.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use phasegate_api::{JobRef, NodeRollout};
use phasegate_contract::Unavailable;

use super::qualify::{Qualification, unavailable};
use crate::fleet::Fleet;
use crate::locks::{Applicant, Locks, Refusal, Resource};
use crate::state::{Excluded, RolloutState, Waits};
use crate::time::earliest;

/// Nodes by position.
#[derive(Debug, Default)]
pub(super) struct Queue {
    ready: BTreeSet<usize>,
    parked: BTreeMap<Resource, Parked>,
    parked_at: HashMap<usize, Resource>,
    /// The nodes that an older job of the same kind has yet to change, each with that job.
    behind: BTreeMap<usize, Arc<JobRef>>,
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
        self.behind.remove(&position);
        if !queued {
            self.unpark(position);
            self.ready.remove(&position);
        } else if !self.parked_at.contains_key(&position) {
            self.ready.insert(position);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.ready.is_empty() && self.parked.is_empty() && self.behind.is_empty()
    }

    /// Sets a node aside until an older job has had its turn there.
    pub fn set_behind(&mut self, position: usize, older: Arc<JobRef>) {
        self.set(position, false);
        self.behind.insert(position, older);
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

    /// Takes up to `slots` nodes, in order, and reserves each. If slots are left, the applicant queues for what it was
    /// refused.
    pub fn pick(
        &mut self,
        slots: usize,
        applicant: &Applicant,
        state: &RolloutState,
        locks: &mut Locks,
        fleet: &Fleet,
    ) -> Vec<usize> {
        // The first node of each resource that has come free.
        let mut freed = BTreeSet::<usize>::new();
        for (resource, parked) in &mut self.parked {
            match locks.refusal(applicant, resource) {
                Some(refusal) => parked.refusal = refusal,
                None => {
                    parked.refusal.lift_deadline();
                    freed.extend(parked.nodes.first());
                }
            }
        }
        let mut picked = Vec::new();
        while picked.len() < slots {
            let Some(position) = self.ready.first().into_iter().chain(freed.first()).min().copied() else { break };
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

    /// The nodes that wait no longer for something that is stuck, each with its result.
    ///
    /// A task that has ended does not excuse its node's not being Ready, as one at work does. Without this, a node that
    /// never came back from a reboot would hold every later job, even one that skips such nodes. One that waits for
    /// them does so until the time that it shows, which is the refusal's.
    pub fn overdue(&self, rollout: &NodeRollout, fleet: &Fleet, now: Timestamp) -> Vec<(usize, Excluded)> {
        let waits_for_nodes = rollout.spec.policy.unavailable == Some(Unavailable::Wait);
        let mut overdue = Vec::new();
        for (resource, Parked { nodes, refusal }) in &self.parked {
            let Some(deadline) = refusal.deadline(rollout) else { continue };
            let is_down = matches!(resource, Resource::Node(name) if fleet.get(name).is_some_and(|it| !it.is_ready()));
            let excluded = match (is_down && !waits_for_nodes).then(|| unavailable(rollout, now)) {
                Some(Qualification::Exclude(excluded)) => excluded,
                _ if deadline <= now => Excluded::rejected(&refusal.rejection(resource, rollout)),
                _ => continue,
            };
            overdue.extend(nodes.iter().map(|&position| (position, excluded.clone())));
        }
        overdue
    }

    /// When the next nodes become [overdue](Self::overdue).
    pub fn next_deadline(&self, rollout: &NodeRollout, now: Timestamp) -> Option<Timestamp> {
        earliest(self.parked.values().map(|parked| parked.refusal.deadline(rollout).filter(|time| now < *time)))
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
        let listed = first
            .into_iter()
            .map(|(at, (resource, refusal))| (&*state.target(at).name, "", refusal.reason(resource, state.rollout())));
        waits.add_nodes(self.parked_at.len(), listed);
        let reason = |older| format!("{older} is older and goes first");
        let behind = self.behind.iter().map(|(&at, older)| (&*state.target(at).name, "", reason(older)));
        waits.add_nodes(self.behind.len(), behind);
    }

    fn park(&mut self, position: usize, resource: Resource, refusal: Refusal) {
        let mut nodes = self.parked.remove(&resource).map(|parked| parked.nodes).unwrap_or_default();
        nodes.insert(position);
        self.parked_at.insert(position, resource.clone());
        self.parked.insert(resource, Parked { nodes, refusal });
    }
}
