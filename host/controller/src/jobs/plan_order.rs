//! Jobs of one kind get their rollouts in the order of their creation.
//!
//! Rollouts take turns on a node by their jobs' age, but an older job can only hold its turn once it has a rollout.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use phasegate_cluster::{Interest, Object, Subscribers};

/// A job's creation time, in whole seconds, and its name. Rollouts rank themselves in the same way.
type Rank = (String, String);

/// The jobs that the host has yet to plan, or to find that it cannot.
#[derive(Default)]
pub struct PlanOrder(Mutex<State>);

#[derive(Default)]
struct State {
    jobs: BTreeSet<Rank>,
    waiting: Subscribers<Rank>,
}

/// A job's place, which it gives up when this is dropped.
pub struct Place {
    order: Arc<PlanOrder>,
    rank: Rank,
}

impl PlanOrder {
    pub fn join(self: &Arc<Self>, job: &Object) -> Place {
        let rank = (job.string_at("/metadata/creationTimestamp"), job.reference().to_string());
        self.0.lock().jobs.insert(rank.clone());
        Place { order: self.clone(), rank }
    }
}

impl Place {
    /// Whether an older job goes first. `interest` goes stale when this one has become the oldest.
    pub fn is_behind(&self, interest: &Arc<Interest>) -> bool {
        let mut state = self.order.0.lock();
        let is_behind = state.jobs.first().is_some_and(|first| *first < self.rank);
        if is_behind {
            state.waiting.add(interest, self.rank.clone());
        }
        is_behind
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let State { jobs, waiting } = &mut *self.order.0.lock();
        jobs.remove(&self.rank);
        waiting.wake(|rank| jobs.first().is_none_or(|first| rank <= first));
    }
}
