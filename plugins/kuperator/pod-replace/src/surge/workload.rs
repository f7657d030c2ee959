//! A Deployment, its ReplicaSets and their pods. Pods are counted here, as a status lags behind them.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::rc::Rc;

use phasegate_sdk::{Result, Timestamp, Value};

use super::detach::detached_from;
use crate::api::{ExtraInfo, Problem, Reason};
use crate::objects::{Owner, Pod, available_at, is_controlled_by, is_live, is_observed, is_ready, kinds};
use crate::pass::Pass;

pub struct Workload {
    deployment: Owner,
    sets: Vec<Replicas>,
    /// Live pods that some job has detached.
    pub detached: usize,
    /// How many of those this pass has handed back so far.
    pub handed_back: Cell<usize>,
    /// Whether a pod is within its grace period, in which it still takes up quota.
    pub has_terminating_pod: bool,
    /// When the counts next change by time alone.
    pub next_change: Option<Timestamp>,
}

/// One ReplicaSet, and the pods that it counts.
pub struct Replicas {
    pub set: Owner,
    /// Oldest first.
    pub pods: Vec<Pod>,
    pub available: usize,
    now: Timestamp,
}

impl Workload {
    /// The Deployment of a target's ReplicaSet, or why there is none. It is read once for all targets.
    pub fn of(pass: &mut Pass, info: &ExtraInfo) -> Result<Result<Rc<Self>, Problem>> {
        if let Some(known) = pass.workloads.get(&info.owner_uid) {
            return Ok(known.clone());
        }
        let workload = match find_deployment(pass, info)? {
            Ok(deployment) => Ok(Rc::new(Self::read(pass, deployment)?)),
            Err(problem) => Err(problem),
        };
        pass.workloads.insert(info.owner_uid.clone(), workload.clone());
        Ok(workload)
    }

    fn read(pass: &Pass, deployment: Owner) -> Result<Self> {
        let (now, mut pods) = (pass.cx.now(), pass.pods_of(&deployment)?);
        let mut changes: Vec<_> = pods.iter().filter_map(|pod| pod.metadata.deletion_timestamp).collect();
        let has_terminating_pod = changes.iter().any(|end| now < *end);
        pods.retain(is_live);
        pods.sort_by_key(|pod| pod.metadata.creation_timestamp);

        let query = pass.query(kinds::replica_set()).labels(deployment.spec.selector.to_string());
        let (mut sets, mut detached) = (Vec::new(), 0);
        for set in pass.cx.list::<Owner>(&query)? {
            if set.is_deleting() || set.controller().is_none_or(|owner| owner.uid != deployment.metadata.uid) {
                continue;
            }
            let uid = &set.metadata.uid;
            let members: Vec<_> = pods.extract_if(.., |pod| is_controlled_by(pod, uid)).collect();
            detached += pods.iter().filter_map(detached_from).filter(|owner| owner.uid == *uid).count();
            let times = members.iter().filter_map(|pod| available_at(pod, set.spec.min_ready_seconds));
            changes.extend(times.clone());
            let available = times.filter(|time| *time <= now).count();
            sets.push(Replicas { set, pods: members, available, now });
        }
        let next_change = changes.into_iter().filter(|time| now < *time).min();
        Ok(Self { deployment, sets, detached, handed_back: Cell::new(0), has_terminating_pod, next_change })
    }

    pub fn name(&self) -> String {
        format!("Deployment/{}", self.deployment.name())
    }

    pub fn set(&self, uid: &str) -> Option<&Replicas> {
        self.sets.iter().find(|replicas| replicas.set.metadata.uid == uid)
    }

    pub fn recreates(&self) -> bool {
        self.deployment.spec.strategy.r#type == "Recreate"
    }

    /// How many pods its strategy allows beyond its replicas. A percentage is rounded up, as Kubernetes does.
    pub fn max_surge(&self) -> usize {
        let spec = &self.deployment.spec;
        let hundredths = hundredths(&spec.strategy.rolling_update.max_surge, spec.replicas.max(1));
        if self.recreates() { 0 } else { hundredths.div_ceil(100) }
    }

    /// Whether it has fewer available pods than a rollout may leave it with.
    pub fn is_below_minimum(&self) -> bool {
        let spec = &self.deployment.spec;
        let may_lack = hundredths(&spec.strategy.rolling_update.max_unavailable, spec.replicas) / 100;
        !self.recreates() && self.available() < spec.replicas.saturating_sub(may_lack)
    }

    fn available(&self) -> usize {
        self.sets.iter().map(|replicas| replicas.available).sum()
    }

    /// Whether a ReplicaSet other than this one has pods, or wants some.
    pub fn is_rolling(&self, own: &Replicas) -> bool {
        let mut others = self.sets.iter().filter(|other| other.set.metadata.uid != own.set.metadata.uid);
        others.any(|other| other.set.spec.replicas > 0 || !other.pods.is_empty())
    }

    /// Why a rollout will not go on by itself. One that is paused while no ReplicaSet wants pods may make none.
    pub fn stall(&self) -> Option<String> {
        let active = self.active_sets().count();
        let is_midway = active > 1 || (active == 0 && self.deployment.spec.replicas > 0);
        let how = match self.deployment.status.says("ProgressDeadlineExceeded") {
            _ if !is_midway || !is_observed(&self.deployment) => return None,
            _ if self.deployment.spec.paused => "is paused",
            Some(_) => "has passed its progress deadline",
            None => return None,
        };
        Some(format!("{} {how} in the middle of a rollout; finish or undo that first", self.name()))
    }

    /// Why it cannot make a pod. A rollout does not count: it may be short of room again and again, and has a deadline.
    pub fn creation_failure(&self) -> Option<String> {
        self.active_sets().next().filter(|_| self.active_sets().count() == 1)?.creation_failure()
    }

    fn active_sets(&self) -> impl Iterator<Item = &Replicas> {
        self.sets.iter().filter(|replicas| replicas.set.spec.replicas > 0)
    }

    /// Why its controllers may be about to make or delete pods. No pod is detached until they rest.
    pub fn unrest(&self, own: &Replicas) -> Option<String> {
        let (name, wanted, count) = (self.name(), self.deployment.spec.replicas, own.pods.len());
        if self.is_rolling(own) {
            Some(format!("{name} is rolling out a change"))
        } else if count != wanted {
            Some(format!("{name} has {count} pods, and wants {wanted}"))
        } else if own.set.spec.replicas != wanted || !is_observed(&self.deployment) || !is_observed(&own.set) {
            Some(format!("{name} has not acted on its latest change yet"))
        } else {
            own.creation_failure()
        }
    }

    /// Why it lacks some of its available pods, over all its ReplicaSets.
    pub fn shortfall(&self) -> Option<String> {
        let (available, wanted) = (self.available(), self.deployment.spec.replicas);
        (available < wanted).then(|| format!("{} has {available} of {wanted} pods available", self.name()))
    }
}

impl Replicas {
    pub fn pod(&self, uid: &str) -> Option<&Pod> {
        self.pods.iter().find(|pod| pod.metadata.uid == uid)
    }

    pub fn first_unready(&self, uids: &BTreeSet<String>) -> Option<&Pod> {
        self.pods.iter().find(|pod| !is_ready(pod) && uids.contains(&pod.metadata.uid))
    }

    pub fn is_available(&self, pod: &Pod) -> bool {
        available_at(pod, self.set.spec.min_ready_seconds).is_some_and(|at| at <= self.now)
    }

    /// Whether it has all the available pods that it should, without any detached one.
    pub fn is_whole(&self) -> bool {
        self.available >= self.set.spec.replicas
    }

    /// Whether it has no reason to make another pod.
    pub fn is_full(&self) -> bool {
        self.pods.len() >= self.set.spec.replicas
    }

    pub fn has_surplus(&self) -> bool {
        self.pods.len() > self.set.spec.replicas
    }

    pub fn creation_failure(&self) -> Option<String> {
        let cause = self.set.status.says("FailedCreate")?;
        Some(format!("ReplicaSet/{} cannot make a pod: {cause}", self.set.name()))
    }

    /// Says why it cannot do without a detached pod yet.
    pub fn shortfall(&self, replacement: Option<&Pod>) -> String {
        let (name, wanted) = (self.set.name(), self.set.spec.replicas);
        let count = format!("ReplicaSet/{name} has {} of {wanted} pods available", self.available);
        match replacement.into_iter().chain(&self.pods).find(|pod| !self.is_available(pod)) {
            _ if self.has_surplus() => format!("ReplicaSet/{name} has not removed its surplus yet"),
            Some(pod) => format!("{count}; pod {} is not", pod.name()),
            None if self.is_whole() => format!("ReplicaSet/{name} has not reported on the change yet"),
            None => format!("{count}, and has not made the rest"),
        }
    }
}

/// `maxSurge` or `maxUnavailable` in hundredths of a pod. Both default to 25%.
fn hundredths(amount: &Value, replicas: usize) -> usize {
    let percent = amount.as_str().and_then(|text| text.strip_suffix('%')?.parse().ok()).unwrap_or(25);
    let count = amount.as_u64().map(|count| usize::try_from(count).unwrap_or(usize::MAX));
    count.map_or(replicas.saturating_mul(percent), |count| count.saturating_mul(100))
}

fn find_deployment(pass: &Pass, info: &ExtraInfo) -> Result<Result<Owner, Problem>> {
    let set_name = info.owner_parts().1;
    let set: Option<Owner> = pass.get(&kinds::replica_set(), set_name, &info.owner_uid)?;
    let (name, uid) = match set.as_ref().map(Owner::controller) {
        Some(Some(owner)) if owner.api_version == "apps/v1" && owner.kind == "Deployment" => {
            (&*owner.name, &*owner.uid)
        }
        Some(_) => {
            return Ok(Err(Reason::UnsupportedOwner.because(format!("{} belongs to no Deployment", info.owner))));
        }
        // A rollout may delete its old ReplicaSet, whose name is the Deployment's and a hash.
        None => (set_name.rsplit_once('-').unwrap_or_default().0, ""),
    };
    let deployment: Option<Owner> = pass.get(&kinds::deployment(), name, uid)?;
    let gone = if set.is_some() { format!("Deployment/{name}") } else { info.owner.clone() };
    Ok(deployment
        .filter(|it| !it.is_deleting())
        .ok_or_else(|| Reason::OwnerGone.because(format!("{gone} was deleted"))))
}
