//! A ReplicaSet and the pods that it counts. Pods are counted here, as its status lags behind them.

use std::cell::OnceCell;
use std::rc::Rc;

use phasegate_sdk::{Result, Timestamp};

use super::HASH;
use super::detach::Detached;
use crate::api::ExtraInfo;
use crate::objects::{Deployment, Pod, ReplicaSet, available_at, is_controlled_by, is_live, kinds};
use crate::pass::Pass;

pub struct Replicas {
    pub set: ReplicaSet,
    /// The ReplicaSet's live pods, oldest first.
    pub pods: Vec<Pod>,
    /// When a pod next becomes available by time alone.
    pub next_change: Option<Timestamp>,
    available: usize,
    now: Timestamp,
    deployment_shortfall: OnceCell<Option<String>>,
}

impl Replicas {
    /// The replicas of a target's owner, or `None` if the owner was deleted. They are read once for all targets.
    pub fn of(pass: &mut Pass, info: &ExtraInfo) -> Result<Option<Rc<Self>>> {
        Self::named(pass, info.owner_parts().1, &info.owner_uid)
    }

    fn named(pass: &mut Pass, name: &str, uid: &str) -> Result<Option<Rc<Self>>> {
        if let Some(known) = pass.replica_sets.get(uid) {
            return Ok(known.clone());
        }
        let set: Option<ReplicaSet> = pass.get(&kinds::replica_set(), name, uid)?;
        let replicas = set.filter(|set| !set.is_deleting()).map(|set| Self::read(pass, set)).transpose()?.map(Rc::new);
        pass.replica_sets.insert(uid.into(), replicas.clone());
        Ok(replicas)
    }

    fn read(pass: &Pass, set: ReplicaSet) -> Result<Self> {
        let mut pods: Vec<Pod> = match set.spec.selector.match_labels.get(HASH) {
            Some(hash) => pass.cx.list(&pass.query(kinds::pod()).labels(format!("{HASH}={hash}")))?,
            None => Vec::new(),
        };
        pods.retain(|pod| is_live(pod) && is_controlled_by(pod, &set.metadata.uid));
        pods.sort_by_key(|pod| pod.metadata.creation_timestamp);
        let now = pass.cx.now();
        let times = || pods.iter().filter_map(|pod| available_at(pod, set.spec.min_ready_seconds));
        let (available, next_change) = (times().filter(|at| *at <= now).count(), times().filter(|at| *at > now).min());
        Ok(Self { set, pods, next_change, available, now, deployment_shortfall: OnceCell::new() })
    }

    pub fn pod(&self, uid: &str) -> Option<&Pod> {
        self.pods.iter().find(|pod| pod.metadata.uid == uid)
    }

    pub fn is_available(&self, pod: &Pod) -> bool {
        available_at(pod, self.set.spec.min_ready_seconds).is_some_and(|at| at <= self.now)
    }

    /// Whether it has all the available pods that it should, without any detached one.
    pub fn is_whole(&self) -> bool {
        self.available >= self.set.spec.replicas
    }

    pub fn has_surplus(&self) -> bool {
        self.pods.len() > self.set.spec.replicas
    }

    /// Keeps a target's replacement while that lives, or else takes the oldest new pod that no other target has.
    pub fn pair(&self, pass: &mut Pass, info: &mut ExtraInfo, detached: &Detached) -> Option<&Pod> {
        let is_free = |pod: &&Pod| detached.precedes(pod) && !pass.paired.contains(&pod.metadata.uid);
        let replacement = self.pod(&info.new_pod_uid).or_else(|| self.pods.iter().find(is_free));
        info.set_new_pod(replacement);
        pass.paired.insert(info.new_pod_uid.clone());
        replacement
    }

    /// Why its Deployment is not whole, over all of that Deployment's ReplicaSets.
    pub fn deployment_shortfall(&self, pass: &mut Pass) -> Result<Option<String>> {
        if let Some(known) = self.deployment_shortfall.get() {
            return Ok(known.clone());
        }
        let Some(owner) = self.set.controller() else { return Ok(None) };
        let deployment: Option<Deployment> = pass.get(&kinds::deployment(), &owner.name, &owner.uid)?;
        let (wanted, mut available) = (deployment.map_or(0, |deployment| deployment.spec.replicas), 0);
        for set in pass.cx.list::<ReplicaSet>(&pass.query(kinds::replica_set()))? {
            if set.controller().is_some_and(|its| its.uid == owner.uid) {
                available += Self::named(pass, set.name(), &set.metadata.uid)?.map_or(0, |replicas| replicas.available);
            }
        }
        let shortfall = format!("Deployment/{} has {available} of {wanted} pods available", owner.name);
        Ok(self.deployment_shortfall.get_or_init(|| (available < wanted).then_some(shortfall)).clone())
    }

    /// Says why the ReplicaSet lacks some of the available pods that it should have.
    pub fn shortfall(&self, replacement: Option<&Pod>) -> String {
        let count = format!(
            "ReplicaSet/{} has {} of {} pods available",
            self.set.name(),
            self.available,
            self.set.spec.replicas
        );
        match replacement.into_iter().chain(&self.pods).find(|pod| !self.is_available(pod)) {
            Some(pod) => format!("{count}; pod {} is not", pod.name()),
            None => format!("{count}, and has not made the rest"),
        }
    }
}
