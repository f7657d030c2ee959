//! What a Deployment's pod does next, while it is attached, while it is detached, and once it is gone.

use phasegate_sdk::{Decision, Duration, EventType, Result, Timestamp};

use super::detach::{self, Detached};
use super::workload::{Replicas, Workload};
use super::{cost, hazards};
use crate::api::{Detail, Reason};
use crate::claims::{self, Claims};
use crate::objects::{Pod, is_ready, is_unschedulable};
use crate::outcome::Outcome;
use crate::pass::Pass;

/// How long a ReplicaSet may fail to make a pod. A quota takes a moment to notice that a pod has gone.
const CREATION_TIMEOUT: Duration = Duration::from_secs(30);

/// One pass over one target. Its claim and its timers lapse unless the pass renews them.
pub struct Step<'s, 'a> {
    pass: &'s mut Pass<'a>,
    detail: &'s mut Detail,
    workload: &'s Workload,
    writes: &'s mut Decision,
    turn: Option<Timestamp>,
    spare_since: Option<Timestamp>,
    stuck_since: Option<Timestamp>,
}

impl<'s, 'a> Step<'s, 'a> {
    pub fn new(
        pass: &'s mut Pass<'a>,
        detail: &'s mut Detail,
        workload: &'s Workload,
        writes: &'s mut Decision,
    ) -> Self {
        let info = &mut detail.extra_info;
        let (turn, spare_since, stuck_since) = (info.turn.take(), info.spare_since.take(), info.stuck_since.take());
        Self { pass, detail, workload, writes, turn, spare_since, stuck_since }
    }

    pub fn attached(mut self, replicas: &Replicas, origin: &Pod) -> Result<Outcome> {
        let (workload, info) = (self.workload, &mut self.detail.extra_info);
        info.set_new_pod(None);
        if let Some(problem) = hazards::find(self.pass, workload, replicas, origin)? {
            return Ok(Outcome::Failed(problem));
        }
        if let Some(reason) = workload.unrest(replicas) {
            return Ok(self.await_owner(reason));
        }
        let (name, owner) = (workload.name(), info.owner.clone());
        let is_crowded = Claims::of(self.pass)?.crowded.contains(&info.owner_uid);
        let reason = if let Some(sick) = self.sick_target(replicas, origin)? {
            sick
        } else if is_crowded && (workload.detached > 0 || workload.has_terminating_pod) {
            format!("{name} has room for only one more pod at a time")
        } else if workload.detached >= workload.max_surge() {
            format!("the maxSurge of {name} allows only {} more at a time", workload.max_surge())
        } else {
            if claims::take_turn(self.pass, self.detail, self.turn)? {
                let message = format!("detached pod {} from {owner}", origin.name());
                self.writes.patch(origin.reference(), detach::patch(self.pass, replicas, origin));
                self.writes.event(EventType::Normal, "ReplaceOriginPod", message);
            }
            claims::rival(self.pass, self.detail)?.unwrap_or(format!("it is being detached from {owner}"))
        };
        Ok(Outcome::Wait(reason))
    }

    pub fn detached(mut self, replicas: &Replicas, origin: &Pod, detached: &Detached) -> Result<Outcome> {
        if let Some(owner) = origin.controller() {
            let problem = Reason::CannotDetach.because(format!("{}/{} has adopted it", owner.kind, owner.name));
            return Ok(Outcome::Failed(problem));
        }
        let (workload, name) = (self.workload, self.workload.name());
        let (replacement, is_one_free) = self.pair(replicas, detached)?;
        let has_none = replacement.is_none() && !is_one_free;
        if has_none && replicas.is_full() {
            // A rollout may have taken the origin's place for an unhealthy pod's, and given it up. Handing the origin
            // back would then cost a pod that serves.
            if workload.is_rolling(replicas) && workload.is_below_minimum() && replicas.is_whole() && is_ready(origin) {
                detach::hold(self.pass, origin, self.writes);
                return Ok(Outcome::Wait(workload.shortfall().unwrap_or_default()));
            }
            return Ok(self.hand_back(replicas, origin, detached, format!("{name} makes no replacement now")));
        }
        let (handed_back, is_refused) = (workload.handed_back.get(), has_none && replicas.creation_failure().is_some());
        let lacks_room = is_refused || replacement.is_some_and(is_unschedulable);
        if (lacks_room && workload.detached > 1) || (is_refused && workload.has_terminating_pod) {
            self.detail.extra_info.crowded = "true".into();
            return Ok(self.hand_back(replicas, origin, detached, format!("{name} has no room for its replacement")));
        }

        // Which new pod stands for which origin is a guess, so a pod that serves goes only when the count is full. Its
        // own replacement shows that the ReplicaSet has finished whatever it decided while it still counted the origin.
        let is_spare = replacement.is_some_and(|pod| replicas.is_available(pod))
            && detached.is_noticed_by(replicas)
            && (!is_ready(origin) || (replicas.is_whole() && !replicas.has_surplus()));
        // A rollout needs the surge for itself.
        let is_in_the_way =
            workload.is_rolling(replicas) || workload.detached.saturating_sub(handed_back) > workload.max_surge();
        // Eviction comes first where it can: for a moment, a ReplicaSet that has too many available pods reports them
        // all, and its Deployment would scale down by that count.
        let cannot_go = match is_spare {
            true => self.pass.refusal(origin.name()).is_some(),
            false => replicas.available + handed_back < replicas.set.spec.replicas,
        };
        if is_in_the_way && cannot_go {
            return Ok(self.hand_back(
                replicas,
                origin,
                detached,
                format!("the strategy of {name} leaves no room for it"),
            ));
        }
        let is_crowded = Claims::of(self.pass)?.crowded.contains(&self.detail.extra_info.owner_uid);
        let takes_last_place = is_crowded || workload.detached.saturating_sub(handed_back) >= workload.max_surge();
        if let Some(sick) = self.sick_target(replicas, origin)?.filter(|_| takes_last_place) {
            return Ok(self.hand_back(replicas, origin, detached, sick));
        }
        detach::hold(self.pass, origin, self.writes);
        if !is_spare {
            let rival = if is_one_free { claims::rival(self.pass, self.detail)? } else { None };
            return Ok(self.await_owner(rival.unwrap_or_else(|| replicas.shortfall(replacement))));
        }
        let now = self.pass.cx.now();
        let due = self
            .pass
            .job
            .spec
            .delay()
            .after(*self.detail.extra_info.spare_since.insert(self.spare_since.unwrap_or(now)));
        if now < due && !is_in_the_way {
            self.writes.wake_at(due);
            return Ok(Outcome::Wait(format!("operationDelaySeconds keeps it until {due:.0}")));
        }
        Ok(self.evict(origin))
    }

    pub fn origin_is_gone(self, replicas: Option<&Replicas>) -> Outcome {
        let info = &mut self.detail.extra_info;
        let replacement = replicas.and_then(|replicas| Some((replicas, replicas.pod(&info.new_pod_uid)?)));
        info.set_new_pod(replacement.map(|(_, pod)| pod));
        match self.workload.shortfall() {
            Some(reason) if !replacement.is_some_and(|(replicas, pod)| replicas.is_available(pod)) => {
                self.await_owner(reason)
            }
            _ => Outcome::Succeeded,
        }
    }

    pub fn evict(self, origin: &Pod) -> Outcome {
        self.writes.evict(origin.reference());
        Outcome::Wait("it is being evicted".into())
    }

    /// A Ready pod waits for all its siblings, so it must not take the place that a sick one needs to be replaced.
    fn sick_target(&mut self, replicas: &Replicas, origin: &Pod) -> Result<Option<String>> {
        let origins = &Claims::of(self.pass)?.origins;
        let sick = replicas.first_unready(origins).filter(|_| is_ready(origin));
        Ok(sick.map(|pod| format!("pod {} is not Ready, and must be replaced first", pod.name())))
    }

    /// The target's replacement, and whether there is a free one that it must wait its turn to take. Jobs that name the
    /// same pod share one.
    fn pair<'r>(&mut self, replicas: &'r Replicas, detached: &Detached) -> Result<(Option<&'r Pod>, bool)> {
        let (claims, info) = (Claims::of(self.pass)?, &self.detail.extra_info);
        let recorded =
            [&info.new_pod_uid].into_iter().chain(claims.by_origin.get(&info.origin_uid).into_iter().flatten());
        let mut replacement = recorded.filter_map(|uid| replicas.pod(uid)).find(|pod| detached.precedes(pod));
        let is_free = |pod: &&Pod| detached.precedes(pod) && !claims.new_pods.contains(&pod.metadata.uid);
        let free = replicas.pods.iter().find(is_free);
        let expects_one = replacement.is_none() && (free.is_some() || !replicas.is_full());
        if expects_one && claims::take_turn(self.pass, self.detail, self.turn)? && free.is_some() {
            (replacement, self.detail.extra_info.turn) = (free, None);
        }
        self.detail.extra_info.set_new_pod(replacement);
        Ok((replacement, replacement.is_none() && free.is_some()))
    }

    /// The target goes on, and starts over once the Deployment rests.
    fn hand_back(self, replicas: &Replicas, origin: &Pod, detached: &Detached, why: String) -> Outcome {
        let mut patch = detached.undo(origin);
        // The ReplicaSet will remove one pod that serves, so let that be the one that is to go anyway.
        if replicas.is_whole() {
            cost::lower(origin, &mut patch);
        }
        self.workload.handed_back.update(|count| count + 1);
        self.detail.extra_info.turn = None;
        let message = format!("attached pod {} again, because {why}", origin.name());
        self.writes.patch(origin.reference(), patch).event(EventType::Normal, "ReattachOriginPod", message);
        Outcome::Wait(format!("it is being attached again, because {why}"))
    }

    /// Waits for the Deployment's controllers, unless they will not get there by themselves.
    fn await_owner(self, reason: String) -> Outcome {
        if let Some(stall) = self.workload.stall() {
            return Outcome::Failed(Reason::OwnerStalled.because(stall));
        }
        let Some(failure) = self.workload.creation_failure() else { return Outcome::Wait(reason) };
        let now = self.pass.cx.now();
        let due = CREATION_TIMEOUT.after(*self.detail.extra_info.stuck_since.insert(self.stuck_since.unwrap_or(now)));
        if now >= due {
            return Outcome::Failed(Reason::NoRoom.because(failure));
        }
        self.writes.wake_at(due);
        Outcome::Wait(failure)
    }
}
