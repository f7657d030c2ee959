//! Who has which node, across all rollouts, and who is next in line.

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::Timestamp;
use phasegate_api::{JobRef, NodeRollout, NodeTask};
use phasegate_contract::{Amount, TopologyLimit};

use crate::{Fleet, NodeFacts};

/// A task that holds its node, or a create that may yet become one.
#[derive(Clone, Debug)]
struct Holder {
    task: String,
    job: JobRef,
    disruptive: bool,
    /// The task has ended, but its runner has not let go.
    overdue: bool,
    /// False while it is only a create.
    seen: bool,
}

/// What a rollout with a free slot was refused. Younger rollouts leave it alone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Wish {
    job: JobRef,
    nodes: HashSet<String>,
    /// Topology keys and values.
    domains: HashSet<(String, String)>,
}

/// Older rollouts sort first.
type Rank = (Option<Timestamp>, String);

/// Node locks and topology counts. No rollout holds one thing while it waits for another, so none
/// can deadlock, and the oldest gets what it waits for next, so none starves.
#[derive(Clone, Debug, Default)]
pub struct Ledger {
    holders: HashMap<String, Vec<Holder>>,
    wishes: BTreeMap<Rank, Wish>,
    changes: u64,
}

impl Ledger {
    /// Takes a task, new or changed.
    pub fn observe(&mut self, task: &NodeTask) {
        if !task.holds_node() {
            return self.forget(task);
        }
        let (name, overdue) = (task.metadata.name.clone().unwrap_or_default(), task.phase().is_final());
        self.changes += u64::from(overdue);
        let holders = self.holders.entry(task.spec.node_name.clone()).or_default();
        holders.retain(|holder| holder.task != name);
        holders.push(Holder {
            task: name,
            job: task.spec.job.clone(),
            disruptive: task.spec.disruptive,
            overdue,
            seen: true,
        });
    }

    pub fn forget(&mut self, task: &NodeTask) {
        self.release(&task.spec.node_name, |holder| Some(&holder.task) == task.metadata.name.as_ref());
    }

    /// Gives back a node for which no task was made.
    pub(crate) fn unreserve(&mut self, node: &str, job_uid: &str) {
        self.release(node, |holder| !holder.seen && holder.job.uid == job_uid);
    }

    /// Gives back all that a rollout has reserved or waits for.
    pub fn leave(&mut self, job_uid: &str) {
        self.withdraw(job_uid);
        for node in self.holders.keys().cloned().collect::<Vec<_>>() {
            self.unreserve(&node, job_uid);
        }
    }

    fn release(&mut self, node: &str, matches: impl Fn(&Holder) -> bool) {
        let Some(holders) = self.holders.get_mut(node) else { return };
        self.changes += holders.extract_if(.., |holder| matches(holder)).count() as u64;
        if holders.is_empty() {
            self.holders.remove(node);
        }
    }

    /// Takes a rollout out of every line, because it cannot start anything now.
    pub fn withdraw(&mut self, job_uid: &str) {
        self.changes += self.wishes.extract_if(.., |(_, uid), _| uid == job_uid).count() as u64;
    }

    /// Grows whenever something is freed, so that a rollout which was refused should ask again.
    pub fn changes(&self) -> u64 {
        self.changes
    }

    /// The UIDs of the jobs that were refused a node.
    pub fn waiting(&self) -> impl Iterator<Item = &str> {
        self.wishes.keys().map(|(_, uid)| uid.as_str())
    }

    /// The UIDs of the jobs whose tasks hold a node.
    pub fn jobs_on(&self, node: &str) -> impl Iterator<Item = &str> {
        self.holders.get(node).into_iter().flatten().map(|holder| holder.job.uid.as_str())
    }

    pub fn holds(&self, task: &str, node: &str) -> bool {
        self.holders.get(node).into_iter().flatten().any(|holder| holder.task == task)
    }

    /// Whether another job's disruptive task has the node.
    pub fn is_busy(&self, node: &str, job_uid: &str) -> bool {
        self.holders.get(node).into_iter().flatten().any(|holder| holder.disruptive && holder.job.uid != job_uid)
    }
}

/// One topology limit, with the counts that it is held against.
struct Quota<'a> {
    limit: &'a TopologyLimit,
    sizes: HashMap<&'a str, usize>,
    /// By value: disruptive holders, and how many of them are overdue.
    used: HashMap<&'a str, (usize, usize)>,
}

/// Why a node cannot be had now. It is put in words only for the few that a status shows.
pub(crate) enum Refusal<'a> {
    Held { job: &'a JobRef, overdue: bool },
    Promised(&'a JobRef),
    Full { key: &'a str, value: &'a str, used: usize, allowed: usize },
}

impl Refusal<'_> {
    pub fn reason(&self) -> String {
        match self {
            Self::Held { job, overdue: false } => format!("{job} is working on the node"),
            Self::Held { job, overdue: true } => format!(
                "a task of {job} has ended, but its runner has not let go of the node; skip the node in that job to release it"
            ),
            Self::Promised(job) => format!("{job} is older and goes first"),
            Self::Full { key, value: "", used, allowed } => {
                format!("{used} of the nodes without the label {key} are disrupted, and the limit is {allowed}")
            }
            Self::Full { key, value, used, allowed } => {
                format!("{used} of the nodes with {key}={value} are disrupted, and the limit is {allowed}")
            }
        }
    }
}

/// One rollout's turn at the ledger.
pub(crate) struct Turn<'a> {
    ledger: &'a mut Ledger,
    rank: Rank,
    stage: &'a str,
    disruptive: bool,
    quotas: Vec<Quota<'a>>,
    wish: Wish,
}

impl<'a> Turn<'a> {
    pub fn new(
        ledger: &'a mut Ledger,
        fleet: &'a Fleet,
        rollout: &'a NodeRollout,
        stage: usize,
        operator: &'a [TopologyLimit],
    ) -> Self {
        let (spec, stage) = (&rollout.spec, &rollout.spec.stages[stage]);
        let limits = spec.policy.topology.iter().chain(operator).filter(|_| stage.disruptive);
        let quotas = limits.map(|limit| Quota::count(limit, ledger, fleet)).collect();
        let rank = (rollout.metadata.creation_timestamp.as_ref().map(|time| time.0), spec.job.uid.clone());
        let wish = Wish { job: spec.job.clone(), ..Wish::default() };
        Self { ledger, rank, stage: &stage.name, disruptive: stage.disruptive, quotas, wish }
    }

    /// Reserves the node, or gets in line for it.
    pub fn take(&mut self, node: &'a NodeFacts, refused: impl FnOnce(Refusal<'_>)) -> bool {
        let mut holders = self.ledger.holders.get(&node.name).into_iter().flatten();
        if let Some(holder) = holders.find(|holder| holder.disruptive || self.disruptive) {
            if !holder.overdue {
                self.wish.nodes.insert(node.name.clone());
            }
            refused(Refusal::Held { job: &holder.job, overdue: holder.overdue });
            return false;
        }
        for quota in &self.quotas {
            let (key, value) = (quota.limit.key.as_str(), node.domain(&quota.limit.key));
            let (used, overdue) = quota.used.get(value).copied().unwrap_or_default();
            let allowed = quota.limit.max_disrupted.of(quota.sizes.get(value).copied().unwrap_or_default());
            if used >= allowed {
                // Overdue tasks may never let go, and a line behind them would stop jobs that have no such limit.
                if overdue < allowed && !self.wish.domains.iter().any(|(k, v)| k == key && v == value) {
                    self.wish.domains.insert((key.into(), value.into()));
                }
                refused(Refusal::Full { key, value, used, allowed });
                return false;
            }
        }
        let wants = |wish: &&Wish| {
            wish.nodes.contains(&node.name)
                || (self.disruptive && wish.domains.iter().any(|(key, value)| node.domain(key) == value))
        };
        if let Some(older) = self.ledger.wishes.range(..&self.rank).map(|(_, wish)| wish).find(wants) {
            refused(Refusal::Promised(&older.job));
            return false;
        }
        for quota in &mut self.quotas {
            quota.used.entry(node.domain(&quota.limit.key)).or_default().0 += 1;
        }
        let (job, disruptive) = (self.wish.job.clone(), self.disruptive);
        let task = NodeTask::name_for(&job, &node.name, self.stage);
        let holder = Holder { task, job, disruptive, overdue: false, seen: false };
        self.ledger.holders.entry(node.name.clone()).or_default().push(holder);
        true
    }

    /// `waiting` says that the rollout was refused a node and still has a slot for it.
    pub fn end(self, waiting: bool) {
        if !waiting {
            return self.ledger.withdraw(&self.rank.1);
        }
        if self.ledger.wishes.get(&self.rank) != Some(&self.wish) {
            self.ledger.changes += 1;
            self.ledger.wishes.insert(self.rank, self.wish);
        }
    }
}

impl<'a> Quota<'a> {
    fn count(limit: &'a TopologyLimit, ledger: &Ledger, fleet: &'a Fleet) -> Self {
        let mut quota = Self { limit, sizes: HashMap::new(), used: HashMap::new() };
        if !matches!(limit.max_disrupted, Amount::Count(_)) {
            fleet.iter().for_each(|node| *quota.sizes.entry(node.domain(&limit.key)).or_default() += 1);
        }
        for (name, holders) in &ledger.holders {
            if let (Some(node), Some(holder)) = (fleet.get(name), holders.iter().find(|holder| holder.disruptive)) {
                let (used, overdue) = quota.used.entry(node.domain(&limit.key)).or_default();
                *used += 1;
                *overdue += usize::from(holder.overdue);
            }
        }
        quota
    }
}
