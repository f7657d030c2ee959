//! Node locks and zone limits, across all runs.
//!
//! A run takes a node and its place in every zone at once or not at all, so no runs can deadlock. The oldest run
//! that waits for something gets it next, so none starves. All of this follows from the stored tasks, but for the
//! reservations of tasks that are about to be created.

mod queues;
mod refusal;
mod zones;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use phasegate_api::{JobRef, NodeTask};
use phasegate_contract::{Labels, TopologyLimit};

use self::queues::Queues;
pub(crate) use self::queues::Rank;
pub(crate) use self::refusal::{Refusal, Resource};
use self::zones::ZoneCounts;
use crate::fleet::{Fleet, NodeFacts};
use crate::run_id::RunId;

/// A run that asks for nodes, and on what terms.
pub(crate) struct Applicant<'a> {
    pub rank: Rank,
    pub job: &'a Arc<JobRef>,
    pub stage: &'a str,
    /// Disruptive work has its node to itself and counts in its zones. Other work shares nodes and knows no zones.
    pub disruptive: bool,
    pub limits: Vec<&'a TopologyLimit>,
}

/// A task that holds its node, or the reservation for one.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Holder {
    task: String,
    job: Arc<JobRef>,
    disruptive: bool,
    /// The task has ended, but its runner has not let go.
    overdue: bool,
    reserved: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Locks {
    /// By node name.
    holders: HashMap<String, Vec<Holder>>,
    all: ZoneCounts,
    disrupted: ZoneCounts,
    overdue: ZoneCounts,
    queues: Queues,
}

impl Locks {
    /// Takes in a task that is new or has changed.
    pub fn observe(&mut self, task: &NodeTask, fleet: &Fleet) {
        let name = task.metadata.name.as_deref().unwrap_or_default();
        let holder = task.holds_node().then(|| Holder {
            task: name.into(),
            job: Arc::new(task.spec.job.clone()),
            disruptive: task.spec.disruptive,
            overdue: task.phase().is_final(),
            reserved: false,
        });
        self.replace(&task.spec.node_name, |held| held.task == name, holder, fleet);
    }

    /// Takes in that a task is gone.
    pub fn forget(&mut self, task: &NodeTask, fleet: &Fleet) {
        let is_its = |held: &Holder| !held.reserved && Some(&held.task) == task.metadata.name.as_ref();
        self.replace(&task.spec.node_name, is_its, None, fleet);
    }

    /// Takes in that a node came, went or has other labels.
    pub fn relabel(&mut self, old: Option<&NodeFacts>, new: Option<&NodeFacts>) {
        if let Some(node) = old {
            self.all.remove(&node.labels);
            self.count(node, self.disruption(&node.name), ZoneCounts::remove);
            self.wake_zones(node);
        }
        if let Some(node) = new {
            self.all.add(&node.labels);
            self.count(node, self.disruption(&node.name), ZoneCounts::add);
            self.wake_zones(node);
        }
    }

    /// Reserves a node for the applicant's task, or says what is in the way.
    pub fn reserve(
        &mut self,
        applicant: &Applicant,
        node: &NodeFacts,
        fleet: &Fleet,
    ) -> Result<(), (Resource, Refusal)> {
        let keys = applicant.limits.iter().map(|limit| &limit.key).chain(self.queues.zone_keys());
        let zones = keys.filter(|_| applicant.disruptive).map(|key| zone_of(node, key));
        let resources: Vec<_> = [Resource::Node(node.name.clone())].into_iter().chain(zones).collect();
        // What is taken comes before what is promised, so that the applicant queues for it.
        let taken = resources.iter().find_map(|it| Some((it, self.taken(applicant, it)?)));
        let promised = || resources.iter().find_map(|it| Some((it, self.promised(applicant, it)?)));
        if let Some((resource, refusal)) = taken.or_else(promised) {
            return Err((resource.clone(), refusal));
        }
        let holder = Holder {
            task: NodeTask::name_for(applicant.job, &node.name, applicant.stage),
            job: applicant.job.clone(),
            disruptive: applicant.disruptive,
            overdue: false,
            reserved: true,
        };
        self.replace(&node.name, |_| false, Some(holder), fleet);
        Ok(())
    }

    /// Ends the reservation for a task. If the task has been stored meanwhile, it keeps its node.
    pub fn release(&mut self, node: &str, task: &str, fleet: &Fleet) {
        self.replace(node, |held| held.reserved && held.task == task, None, fleet);
    }

    /// Why the applicant cannot have this one resource now, if it cannot.
    pub fn refusal(&self, applicant: &Applicant, resource: &Resource) -> Option<Refusal> {
        self.taken(applicant, resource).or_else(|| self.promised(applicant, resource))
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
        self.queues.take_woken()
    }

    /// The names of the tasks that hold a node.
    pub fn tasks_on(&self, node: &str) -> impl Iterator<Item = &String> {
        self.holders_of(node).map(|holder| &holder.task)
    }

    /// Whether a disruptive task of another job has the node.
    pub fn is_disrupted_by_another(&self, node: &str, job: &JobRef) -> bool {
        self.holders_of(node).any(|holder| holder.disruptive && holder.job.uid != job.uid)
    }

    fn taken(&self, applicant: &Applicant, resource: &Resource) -> Option<Refusal> {
        match resource {
            Resource::Node(name) => {
                let holder = self.holders_of(name).find(|holder| holder.disruptive || applicant.disruptive)?;
                Some(Refusal::Held { job: holder.job.clone(), overdue: holder.overdue })
            }
            Resource::Zone { key, value } => {
                let (size, disrupted) = (self.all.count(key, value), self.disrupted.count(key, value));
                let limits = applicant.limits.iter().filter(|limit| limit.key == *key);
                let limit = limits.map(|limit| limit.max_disrupted.of(size)).find(|limit| disrupted >= *limit)?;
                Some(Refusal::Full { disrupted, limit, stuck: self.overdue.count(key, value) >= limit })
            }
        }
    }

    fn promised(&self, applicant: &Applicant, resource: &Resource) -> Option<Refusal> {
        self.queues.ahead_of(&applicant.rank, resource).cloned().map(Refusal::Behind)
    }

    fn holders_of(&self, node: &str) -> impl Iterator<Item = &Holder> {
        self.holders.get(node).into_iter().flatten()
    }

    /// `Some` if the node is disrupted, with whether that is overdue.
    fn disruption(&self, node: &str) -> Option<bool> {
        self.holders_of(node).find(|holder| holder.disruptive).map(|holder| holder.overdue)
    }

    /// The one place where a node's holders change. It keeps the zones' counts and wakes the queues.
    fn replace(&mut self, node: &str, is_old: impl Fn(&Holder) -> bool, new: Option<Holder>, fleet: &Fleet) {
        let before = self.disruption(node);
        let mut holders = self.holders.remove(node).unwrap_or_default();
        let place = holders.iter().position(is_old);
        let old = place.map(|place| holders.remove(place));
        let is_news = old.map(|old| old.overdue) != new.as_ref().map(|new| new.overdue);
        if let Some(new) = new {
            holders.insert(place.unwrap_or(holders.len()), new);
        }
        if !holders.is_empty() {
            self.holders.insert(node.into(), holders);
        }
        if is_news {
            self.queues.changed(&Resource::Node(node.into()));
        }
        let after = self.disruption(node);
        if let Some(node) = fleet.get(node).filter(|_| before != after) {
            self.count(node, before, ZoneCounts::remove);
            self.count(node, after, ZoneCounts::add);
            self.wake_zones(node);
        }
    }

    fn count(&mut self, node: &NodeFacts, disruption: Option<bool>, change: fn(&mut ZoneCounts, &Labels)) {
        if let Some(overdue) = disruption {
            change(&mut self.disrupted, &node.labels);
            if overdue {
                change(&mut self.overdue, &node.labels);
            }
        }
    }

    fn wake_zones(&mut self, node: &NodeFacts) {
        let zones: Vec<_> = self.queues.zone_keys().map(|key| zone_of(node, key)).collect();
        zones.iter().for_each(|zone| self.queues.changed(zone));
    }
}

fn zone_of(node: &NodeFacts, key: &str) -> Resource {
    Resource::Zone { key: key.into(), value: node.zone(key).into() }
}
