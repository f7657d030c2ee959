//! A ReplicaSet and the pods that it counts. Pods are counted here, as its status lags behind them.

use std::rc::Rc;

use phasegate_sdk::{Result, Timestamp};

use super::HASH;
use super::detach::Detached;
use crate::api::ExtraInfo;
use crate::objects::{Pod, ReplicaSet, available_at, is_controlled_by, is_live, kinds};
use crate::pass::Pass;

pub struct Fleet {
    pub set: ReplicaSet,
    /// Its live pods, oldest first.
    pub pods: Vec<Pod>,
    /// When a pod next becomes available by time alone.
    pub next_change: Option<Timestamp>,
    available: usize,
    now: Timestamp,
}

impl Fleet {
    /// The fleet of a target's owner, unless that was deleted. It is read once for all targets.
    pub fn of(pass: &mut Pass, info: &ExtraInfo) -> Result<Option<Rc<Self>>> {
        if let Some(known) = pass.fleets.get(&info.owner_uid) {
            return Ok(known.clone());
        }
        let set: Option<ReplicaSet> = pass.get(&kinds::replica_set(), info.owner_parts().1, &info.owner_uid)?;
        let fleet = set.filter(|set| !set.is_deleting()).map(|set| Self::read(pass, set)).transpose()?.map(Rc::new);
        pass.fleets.insert(info.owner_uid.clone(), fleet.clone());
        Ok(fleet)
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
        Ok(Self { set, pods, next_change, available, now })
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

    /// Why it is not whole.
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
