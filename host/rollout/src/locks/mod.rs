//! Node locks and zone limits, across all runs.
//!
//! A run takes a node and its place in every zone at once or not at all, so no runs can deadlock. The oldest run
//! that waits for something gets it next, so none starves. All of this follows from the stored tasks and the
//! marks on broken nodes, but for the reservations of tasks that are about to be created or to pass their lock step.

mod queues;
mod refusal;
mod zones;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use phasegate_api::{JobRef, NodeRollout, NodeTask};
use phasegate_contract::{Policy, Stage, TopologyLimit};

use self::queues::Queues;
pub(crate) use self::queues::Rank;
use self::refusal::Stuck;
pub(crate) use self::refusal::{Refusal, Resource};
use self::zones::ZoneCounts;
use crate::fleet::{Fleet, NodeFacts};
use crate::run_id::RunId;

/// A run that asks for nodes, and on what terms.
pub(crate) struct Applicant<'a> {
    rank: Rank,
    rollout: &'a NodeRollout,
    job: &'a Arc<JobRef>,
    /// Disruptive work has its node to itself and counts in its zones. Other work shares nodes and knows no zones.
    stage: &'a Stage,
    limits: Vec<&'a TopologyLimit>,
}

impl<'a> Applicant<'a> {
    pub fn new(rollout: &'a NodeRollout, job: &'a Arc<JobRef>, stage: &'a Stage, operator: &'a Policy) -> Self {
        let limits = rollout.spec.policy.topology.iter().chain(&operator.topology).collect();
        Self { rank: Rank::of(rollout), rollout, job, stage, limits }
    }
}

/// A task that holds its node, or the reservation for one.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Holder {
    task: String,
    job: Arc<JobRef>,
    disruptive: bool,
    /// The task has ended, but its runner has not let go.
    overdue: bool,
    deadline: Option<Timestamp>,
    /// The task cannot go on until it has been checked again.
    is_stopped: bool,
    reserved: bool,
    /// The task has yet to pass its lock step, so it keeps nobody off the node.
    is_unlocked: bool,
    /// The version of the task against which it may write that it has passed its lock step.
    locking_at: Option<String>,
}

impl Holder {
    fn of(task: &NodeTask, is_unlocked: bool) -> Self {
        Self {
            task: task.metadata.name.clone().unwrap_or_default(),
            job: Arc::new(task.spec.job.clone()),
            disruptive: task.spec.disruptive && !is_unlocked,
            overdue: task.phase().is_final() && task.holds_node() && !is_unlocked,
            deadline: task.spec.deadline,
            is_stopped: is_stopped(task),
            reserved: false,
            is_unlocked,
            locking_at: None,
        }
    }
}

/// Why a node counts in its zones.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Disruption {
    AtWork,
    /// Its task has a slot in the zone, and waits for leave to use it.
    Stopped,
    Stuck(Stuck),
}

#[derive(Debug, Default)]
pub(crate) struct Locks {
    /// By node name.
    holders: HashMap<String, Vec<Holder>>,
    /// By node name, with the time of each mark.
    broken: HashMap<String, Option<Timestamp>>,
    all: ZoneCounts,
    disrupted: ZoneCounts,
    /// The few disrupted nodes on which no work is going on, by name.
    idle: BTreeMap<String, (NodeFacts, Disruption)>,
    queues: Queues,
    /// The runs that have a task at a checkpoint. Any change to a zone wakes them.
    listeners: BTreeSet<RunId>,
    woken_listeners: BTreeSet<RunId>,
}

impl Locks {
    /// Takes in a task that is new or has changed.
    pub fn observe(&mut self, task: &NodeTask, fleet: &Fleet) {
        let name = task.metadata.name.as_deref().unwrap_or_default();
        // That write can land for as long as the version stands.
        if !self.is_locking(task) {
            let holder = task.locks_node().then(|| Holder::of(task, task.is_unlocked()));
            self.replace(&task.spec.node_name, |held| held.task == name, holder, fleet);
        }
    }

    /// Gives a task at its lock step its node, or says what is in the way. The run is woken when that may have changed.
    pub fn lock_late(
        &mut self,
        applicant: &Applicant,
        task: &NodeTask,
        node: &NodeFacts,
        fleet: &Fleet,
    ) -> Result<(), (Resource, Refusal)> {
        if !self.is_locking(task) {
            self.listeners.insert(applicant.rank.run.clone());
            self.check(applicant, node)?;
            let holder = Holder { locking_at: task.metadata.resource_version.clone(), ..Holder::of(task, false) };
            self.replace(&node.name, |held| Some(&held.task) == task.metadata.name.as_ref(), Some(holder), fleet);
        }
        Ok(())
    }

    fn is_locking(&self, task: &NodeTask) -> bool {
        let ObjectMeta { name, resource_version, .. } = &task.metadata;
        let is_its = |held: &Holder| Some(&held.task) == name.as_ref() && held.locking_at == *resource_version;
        resource_version.is_some() && self.holders_of(&task.spec.node_name).any(is_its)
    }

    /// Takes in that a task is gone.
    pub fn forget(&mut self, task: &NodeTask, fleet: &Fleet) {
        let is_its = |held: &Holder| !held.reserved && Some(&held.task) == task.metadata.name.as_ref();
        self.replace(&task.spec.node_name, is_its, None, fleet);
    }

    /// Takes in that a node came, went, has other labels, or has gained or lost the mark of a broken one.
    pub fn node_changed(&mut self, old: Option<&NodeFacts>, new: Option<&NodeFacts>) {
        if let Some(node) = old {
            self.all.remove(&node.labels);
            self.recount(node, self.disruption(&node.name), None);
            self.broken.remove(&node.name);
        }
        if let Some(node) = new {
            self.all.add(&node.labels);
            self.broken.extend(node.broken.as_ref().map(|mark| (node.name.clone(), mark.since)));
            self.recount(node, None, self.disruption(&node.name));
        }
    }

    /// Reserves a node for the applicant's task, or says what is in the way. A task that locks late needs nothing yet.
    pub fn reserve(
        &mut self,
        applicant: &Applicant,
        node: &NodeFacts,
        fleet: &Fleet,
    ) -> Result<(), (Resource, Refusal)> {
        if applicant.stage.disruptive && applicant.stage.locks_late {
            return Ok(());
        }
        self.check(applicant, node)?;
        let holder = Holder {
            task: applicant.rollout.task_name(&node.name, &applicant.stage.name),
            job: applicant.job.clone(),
            disruptive: applicant.stage.disruptive,
            overdue: false,
            deadline: None,
            is_stopped: false,
            reserved: true,
            is_unlocked: false,
            locking_at: None,
        };
        self.replace(&node.name, |_| false, Some(holder), fleet);
        Ok(())
    }

    /// Whether the applicant could have the node and its place in every zone.
    fn check(&self, applicant: &Applicant, node: &NodeFacts) -> Result<(), (Resource, Refusal)> {
        let keys = applicant.limits.iter().map(|limit| &limit.key).chain(self.queues.zone_keys());
        // A broken node counts in its zones already, so work on it takes nothing more from them.
        let zones = keys.filter(|_| applicant.stage.disruptive && node.broken.is_none()).map(|key| zone_of(node, key));
        let resources: Vec<_> = [Resource::Node(node.name.clone())].into_iter().chain(zones).collect();
        // What is taken comes before what is promised, so that the applicant queues for it.
        let taken = resources.iter().find_map(|it| Some((it, self.taken(applicant, it)?)));
        let promised = || resources.iter().find_map(|it| Some((it, self.promised(applicant, it)?)));
        taken.or_else(promised).map_or(Ok(()), |(resource, refusal)| Err((resource.clone(), refusal)))
    }

    /// Ends the reservation for a task. If the task has been stored meanwhile, it keeps its node.
    pub fn release(&mut self, node: &str, task: &str, fleet: &Fleet) {
        self.replace(node, |held| held.reserved && held.task == task, None, fleet);
    }

    /// Why the applicant cannot have this one resource now, if it cannot.
    pub fn refusal(&self, applicant: &Applicant, resource: &Resource) -> Option<Refusal> {
        self.taken(applicant, resource).or_else(|| self.promised(applicant, resource))
    }

    /// Why a disruptive task that has its node may not disturb it now: a zone has more disrupted nodes than when the task
    /// was sent, or a lower limit. Tasks that wait as this one does are left out, or they would wait for each other.
    pub fn recheck_zones<'a>(
        &mut self,
        run: &RunId,
        node: &NodeFacts,
        mut limits: impl Iterator<Item = &'a TopologyLimit>,
    ) -> Option<(Resource, Refusal)> {
        self.listeners.insert(run.clone());
        limits.find_map(|TopologyLimit { key, max_disrupted }| {
            let value = node.zone(key);
            let (limit, all) = (max_disrupted.of(self.all.count(key, value)), self.disrupted.count(key, value));
            if all <= limit || node.broken.is_some() {
                return None;
            }
            let stopped =
                self.idle_in(key, value).filter(|(it, why)| *why == Disruption::Stopped && it.name != node.name);
            let disrupted = all - 1 - stopped.count();
            (disrupted >= limit).then(|| (zone_of(node, key), self.full(key, value, disrupted, limit)))
        })
    }

    /// Takes in whether a task has leave to go on. From then on it counts as at work, before any write says so.
    pub fn set_cleared(&mut self, task: &NodeTask, is_cleared: bool, fleet: &Fleet) {
        let (node, is_its) = (&task.spec.node_name, |held: &Holder| Some(&held.task) == task.metadata.name.as_ref());
        let holder = self.holders_of(node).find(|held| is_its(held)).cloned();
        if let Some(holder) = holder {
            self.replace(node, is_its, Some(Holder { is_stopped: is_stopped(task) && !is_cleared, ..holder }), fleet);
        }
    }

    /// Queues the applicant for what it was refused, and for nothing else.
    pub fn wait<'a>(&mut self, applicant: &Applicant, refusals: impl Iterator<Item = (&'a Resource, &'a Refusal)>) {
        self.queues.wait(&applicant.rank, applicant.job, refusals);
    }

    /// Drops a run from the node and zone queues, so that it blocks no other while it can start nothing.
    pub fn withdraw(&mut self, run: &RunId) {
        self.queues.withdraw(run);
    }

    /// The queued runs that should ask again.
    pub fn take_woken(&mut self) -> BTreeSet<RunId> {
        let mut woken = self.queues.take_woken();
        woken.append(&mut self.woken_listeners);
        woken
    }

    pub fn broken_nodes(&self) -> usize {
        self.broken.len()
    }

    /// The names of the tasks that hold a node.
    pub fn tasks_on(&self, node: &str) -> impl Iterator<Item = &String> {
        self.holders_of(node).map(|holder| &holder.task)
    }

    /// Whether a disruptive task of another job has the node.
    pub fn is_disrupted_by_another(&self, node: &str, job: &JobRef) -> bool {
        self.holders_of(node).any(|holder| holder.disruptive && holder.job.uid != job.uid)
    }

    /// Whether a task that has ended still has the node.
    pub fn is_overdue(&self, node: &str) -> bool {
        self.holders_of(node).any(|holder| holder.overdue)
    }

    fn taken(&self, applicant: &Applicant, resource: &Resource) -> Option<Refusal> {
        match resource {
            Resource::Node(name) => {
                let holders = self.holders_of(name).filter(|holder| !holder.is_unlocked);
                let in_the_way = holders.filter(|holder| holder.disruptive || applicant.stage.disruptive);
                // Of tasks that share the node, one that may never let go decides how long the applicant waits.
                let holder = in_the_way.min_by_key(|holder| Reverse(holder.overdue.then_some(holder.deadline)))?;
                Some(Refusal::Held { job: holder.job.clone(), overdue: holder.overdue, deadline: holder.deadline })
            }
            Resource::Zone { key, value } => {
                let (size, disrupted) = (self.all.count(key, value), self.disrupted.count(key, value));
                let limits = applicant.limits.iter().filter(|limit| limit.key == *key);
                let limit = limits.map(|limit| limit.max_disrupted.of(size)).find(|limit| disrupted >= *limit)?;
                Some(self.full(key, value, disrupted, limit))
            }
        }
    }

    fn promised(&self, applicant: &Applicant, resource: &Resource) -> Option<Refusal> {
        self.queues.ahead_of(&applicant.rank, resource).cloned().map(Refusal::Behind)
    }

    fn holders_of(&self, node: &str) -> impl Iterator<Item = &Holder> {
        self.holders.get(node).into_iter().flatten()
    }

    fn disruption(&self, node: &str) -> Option<Disruption> {
        let stuck = |since, overdue| Some(Disruption::Stuck(Stuck { node: node.into(), since, overdue }));
        match (self.holders_of(node).find(|holder| holder.disruptive), self.broken.get(node)) {
            (Some(holder), _) if holder.overdue => stuck(holder.deadline, Some(holder.job.clone())),
            (_, Some(&since)) => stuck(since, None),
            (Some(holder), None) if holder.is_stopped => Some(Disruption::Stopped),
            (holder, None) => holder.map(|_| Disruption::AtWork),
        }
    }

    fn idle_in<'a>(&'a self, key: &'a str, value: &'a str) -> impl Iterator<Item = &'a (NodeFacts, Disruption)> {
        self.idle.values().filter(move |(node, _)| node.zone(key) == value)
    }

    /// If stuck nodes alone fill the zone, only they are counted. Such a wait can last for a day, and would otherwise
    /// be reworded whenever another job came or went.
    fn full(&self, key: &str, value: &str, disrupted: usize, limit: usize) -> Refusal {
        let idle = self.idle_in(key, value);
        let stuck: Vec<_> =
            idle.filter_map(|(_, why)| if let Disruption::Stuck(stuck) = why { Some(stuck) } else { None }).collect();
        match stuck.iter().max_by_key(|stuck| stuck.since).filter(|_| stuck.len() >= limit) {
            Some(&latest) => Refusal::Full { disrupted: stuck.len(), limit, stuck: Some(latest.clone()) },
            None => Refusal::Full { disrupted, limit, stuck: None },
        }
    }

    /// The one place where a node's holders change. It keeps the zones' counts and wakes the queues.
    fn replace(&mut self, node: &str, is_old: impl Fn(&Holder) -> bool, new: Option<Holder>, fleet: &Fleet) {
        let before = self.disruption(node);
        let mut holders = self.holders.remove(node).unwrap_or_default();
        let place = holders.iter().position(is_old);
        let old = place.map(|place| holders.remove(place));
        let standing = |holder: &Holder| (holder.overdue, holder.is_unlocked);
        let is_news = old.as_ref().map(standing) != new.as_ref().map(standing);
        if let Some(new) = new {
            holders.insert(place.unwrap_or(holders.len()), new);
        }
        if !holders.is_empty() {
            self.holders.insert(node.into(), holders);
        }
        if is_news {
            self.queues.changed(&Resource::Node(node.into()));
            if self.holders_of(node).any(|holder| holder.is_unlocked) {
                self.woken_listeners.append(&mut self.listeners);
            }
        }
        let after = self.disruption(node);
        if let Some(node) = fleet.get(node).filter(|_| before != after) {
            self.recount(node, before, after);
        }
    }

    /// Keeps the zones' counts, and wakes whoever waits for one of the node's zones.
    fn recount(&mut self, node: &NodeFacts, before: Option<Disruption>, after: Option<Disruption>) {
        if before.is_some() {
            self.disrupted.remove(&node.labels);
            self.idle.remove(&node.name);
        }
        if let Some(why) = after {
            self.disrupted.add(&node.labels);
            if why != Disruption::AtWork {
                self.idle.insert(node.name.clone(), (node.clone(), why));
            }
        }
        let zones: Vec<_> = self.queues.zone_keys().map(|key| zone_of(node, key)).collect();
        zones.iter().for_each(|zone| self.queues.changed(zone));
        self.woken_listeners.append(&mut self.listeners);
    }
}

fn is_stopped(task: &NodeTask) -> bool {
    task.stop_reason().is_none() && (task.spec.hold.is_some() || task.awaits_approval())
}

fn zone_of(node: &NodeFacts, key: &str) -> Resource {
    Resource::Zone { key: key.into(), value: node.zone(key).into() }
}
