//! Judges a history by the documented rules. It shares no code with the machine but the resources' own types.
//!
//! What must hold whatever the host knew is checked against the stored objects and what really ran. What a host
//! cannot know at once, such as a pause, is checked against what its cache had shown it.

mod blockers;
mod checkpoints;
mod dispatch;
mod ends;
mod membership;
mod nodes;
mod quiet;
mod recount;
mod recovery;
mod restart;
mod rollouts;
mod steering;
mod tasks;
mod waits;
mod waves;
mod windows;
mod work;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use phasegate_api::names::FINALIZER;
use phasegate_rollout::Request;

pub use self::blockers::neglected_nodes;
pub use self::ends::{check_all_ended, check_nothing_left};
pub use self::quiet::QuietHost;
use crate::api::{Change, Objects, Resource};
use crate::plugins::Plugins;

/// What a history can break. docs/simulation.md says what each one means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Invariant {
    Concurrency,
    ZoneLimit,
    StageOrder,
    WaveOrder,
    WaveMembers,
    Bounds,
    Steering,
    Tolerance,
    HeldJobStartsNothing,
    OnlyQualifiedNodes,
    PolicySteps,
    EditsApply,
    CheckedAgain,
    FreshHealth,
    BrokenNodes,
    Deadlines,
    NodeLock,
    OlderFirst,
    RunsOnce,
    Identity,
    FinalResults,
    TrueResults,
    OnlyOurOwn,
    NothingLeft,
    NamedWaits,
    Settled,
    Isolation,
    NoLostWakeUp,
    JobsEnd,
    Protocol,
    NoPanic,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{invariant:?} is broken: {detail}")]
pub struct Violation {
    pub invariant: Invariant,
    pub detail: String,
}

impl Invariant {
    pub(crate) fn broken(self, detail: String) -> Violation {
        Violation { invariant: self, detail }
    }
}

pub type Check<T = ()> = Result<T, Violation>;

/// Returns a violation of the invariant unless the condition holds.
macro_rules! ensure {
    ($holds:expr, $invariant:expr, $($detail:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err($invariant.broken(format!($($detail)+)));
        }
    };
}
pub(crate) use ensure;

/// Who made a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Actor {
    Host,
    Agent,
    Kubelet,
    Courier,
    User,
}

/// The world as the oracle may see it.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    pub now: Timestamp,
    pub stored: &'a Objects,
    /// When each node that has stopped its heartbeats did so, by name.
    pub silent_since: &'a BTreeMap<String, Timestamp>,
    /// During a step of the machine, this is exactly what it has been told.
    pub cache: &'a Objects,
    pub plugins: &'a Plugins,
}

/// Remembers what the stored objects no longer show.
#[derive(Default)]
pub struct Oracle {
    /// The names of the outcomes that have been seen.
    pub reached: BTreeSet<&'static str>,
    checkpoints: checkpoints::Memory,
    dispatch: dispatch::Memory,
    nodes: nodes::Memory,
    rollouts: rollouts::Memory,
    tasks: tasks::Memory,
    work: work::Memory,
}

impl Oracle {
    fn note_cases(&mut self, cases: impl IntoIterator<Item = (&'static str, bool)>) {
        self.reached.extend(cases.into_iter().filter_map(|(name, is_met)| is_met.then_some(name)));
    }

    /// Checks a write that has just been stored.
    pub fn check_change(&mut self, facts: &Facts, actor: Actor, change: &Change) -> Check {
        if let (Actor::Host, Some(old)) = (actor, &change.old) {
            let is_kept = |finalizer| change.new.iter().any(|new| new.finalizers().any(|it| it == finalizer));
            let lost = old.finalizers().find(|finalizer| *finalizer != FINALIZER && !is_kept(*finalizer));
            ensure!(lost.is_none(), Invariant::OnlyOurOwn, "the host took {lost:?} off {}", change.key);
        }
        match change.key.resource {
            Resource::Node => self.check_node_change(facts, actor, change),
            Resource::Pod => self.check_pod_change(actor, change),
            Resource::Task => self.check_task_change(facts, actor, change),
            Resource::Rollout => self.check_rollout_change(facts, actor, change),
            Resource::Order => self.check_order_change(facts, actor, change),
            Resource::Job => Ok(()),
        }
    }

    /// Checks a request as the machine sends it, against what the machine knows.
    pub fn check_request(&mut self, facts: &Facts, request: &Request) -> Check {
        self.check_leave_to_disturb(facts, request)?;
        self.note_stop_request(facts, request);
        match request {
            Request::Create(object) if object["kind"] == Resource::Task.kind() => self.check_dispatch(facts, object),
            Request::SetStatus(target, status) if target.kind == Resource::Task.kind() => {
                self.check_health_gate(facts, target, status)
            }
            Request::SetStatus(target, _) if target.kind == Resource::Order.kind() => Ok(()),
            Request::SetStatus(target, status) => rollouts::check_cordons_lifted(facts, target, status),
            Request::Patch(target, _) | Request::Delete(target) | Request::Evict(target, _) => {
                ensure!(!target.uid.is_empty(), Invariant::Identity, "{target} is written by name alone");
                Ok(())
            }
            _ => Ok(()),
        }
    }
}
