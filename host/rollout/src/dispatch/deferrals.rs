//! The nodes that keep their place in the queue without a slot, and when each is due for another look.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use phasegate_api::heartbeat;
use phasegate_contract::Hold;

use super::qualify::NOT_READY_YET;
use crate::fleet::NodeChange;
use crate::pass::Pass;
use crate::protocol::CallId;
use crate::state::Waits;
use crate::time::{Timers, earliest};

#[derive(Clone, Debug)]
pub(crate) struct Deferral {
    pub node: String,
    pub hold: Hold,
    /// Empty when the wait is the host's own.
    pub plugin: String,
    /// The call that it rests on. Many deferrals can share one.
    pub call: Option<CallId>,
}

/// By position. A deferral is due when its time comes, its call goes stale or its node changes.
#[derive(Debug, Default)]
pub(super) struct Deferrals {
    /// While the rollout is paused, none is looked at again.
    pub are_on_hold: bool,
    /// Each with the time at which it was made.
    all: BTreeMap<usize, (Deferral, Timestamp)>,
    by_call: BTreeMap<CallId, BTreeSet<usize>>,
    due: BTreeSet<usize>,
    timers: Timers<usize>,
    changed: BTreeSet<usize>,
}

impl Deferrals {
    pub fn get(&self, position: usize) -> Option<&Deferral> {
        self.all.get(&position).map(|(deferral, _)| deferral)
    }

    pub fn contains(&self, position: usize) -> bool {
        self.all.contains_key(&position)
    }

    pub fn insert(&mut self, position: usize, deferral: Deferral, pass: &mut Pass) {
        self.remove(position, pass);
        if let Some(call) = &deferral.call {
            self.by_call.entry(call.clone()).or_default().insert(position);
            self.due.extend(pass.calls.is_stale(call).then_some(position));
        }
        pass.shared.node_watchers.add(&deferral.node, pass.run);
        self.timers.set(&position, deferral.hold.until);
        self.all.insert(position, (deferral, pass.now));
        self.changed.insert(position);
    }

    /// The last deferral that rests on a call takes its subscription with it.
    pub fn remove(&mut self, position: usize, pass: &mut Pass) {
        let Some((Deferral { node, call, .. }, _)) = self.all.remove(&position) else { return };
        if let Some(call) = call
            && self.by_call.get_mut(&call).is_some_and(|sharing| sharing.remove(&position) && sharing.is_empty())
        {
            self.by_call.remove(&call);
            pass.forget(&call);
        }
        pass.shared.node_watchers.remove(&node, pass.run);
        self.timers.set(&position, None);
        self.due.remove(&position);
        self.changed.insert(position);
    }

    pub fn clear(&mut self, pass: &mut Pass) {
        while let Some((&position, _)) = self.all.first_key_value() {
            self.remove(position, pass);
        }
    }

    /// Forgets a call that has been answered, unless some deferral rests on it.
    pub fn forget_unless_used(&self, call: &CallId, pass: &mut Pass) {
        if !self.by_call.contains_key(call) {
            pass.forget(call);
        }
    }

    pub fn call_went_stale(&mut self, call: &CallId) {
        self.due.extend(self.by_call.get(call).into_iter().flatten());
    }

    pub fn node_changed(&mut self, position: usize, change: NodeChange) {
        let Some((Deferral { hold, .. }, made_at)) = self.all.get(&position) else { return };
        match change {
            NodeChange::Heartbeat => {
                self.timers.set(&position, earliest([hold.until, Some(heartbeat::INTERVAL.after(*made_at))]))
            }
            NodeChange::Other => drop(self.due.insert(position)),
        }
    }

    pub fn make_all_due(&mut self) {
        self.due.extend(self.all.keys());
    }

    /// The nodes that are due, in order. Each stays so until it is judged again.
    pub fn due(&mut self, now: Timestamp) -> impl Iterator<Item = usize> {
        self.due.extend(self.timers.take_due(now));
        self.due.iter().copied().take_while(|_| !self.are_on_hold)
    }

    /// Up to `count` of those, in order. The ones that were judged longest ago are taken, so that a node whose calls keep
    /// failing cannot use up every turn.
    pub fn longest_due(&mut self, count: usize, now: Timestamp) -> Vec<usize> {
        let mut due: Vec<_> = self.due(now).collect();
        due.sort_by_cached_key(|position| self.all.get(position).map(|(_, made_at)| *made_at));
        due.truncate(count);
        due.sort_unstable();
        due
    }

    /// The nodes that were deferred or freed since this was last called.
    pub fn take_changed(&mut self) -> BTreeSet<usize> {
        std::mem::take(&mut self.changed)
    }

    pub fn next_wake(&self) -> Option<Timestamp> {
        self.timers.next()
    }

    pub fn explain(&self, waits: &mut Waits) {
        let count = self.all.len() - if self.are_on_hold { self.due.len() } else { 0 };
        waits.add_nodes(count, self.known().map(|(_, it)| (&*it.node, &*it.plugin, &it.hold.reason)));
    }

    /// When the first of the nodes that wait for nothing else is expected to go on.
    pub fn first_end(&self, is_up: impl Fn(usize) -> bool) -> Option<Timestamp> {
        let holds = self.known().filter(|(position, _)| is_up(*position)).map(|(_, deferral)| &deferral.hold);
        holds.filter(|hold| !hold.reason.starts_with(NOT_READY_YET)).filter_map(|hold| hold.until).min()
    }

    /// A wait that is due for a look which it will not get may have ended, and is left out.
    fn known(&self) -> impl Iterator<Item = (usize, &Deferral)> {
        let all = self.all.iter().map(|(position, (deferral, _))| (*position, deferral));
        all.filter(|(position, _)| !(self.are_on_hold && self.due.contains(position)))
    }
}
