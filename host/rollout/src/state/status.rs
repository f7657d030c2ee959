//! The status that a rollout should have.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use phasegate_api::{Approvals, EndedWave, NodeRolloutStatus, NodesWithResult, RolloutPhase};
use phasegate_contract::{Conclusion, Duration, Ending, NodeState, Totals, truncate};

use super::exclusions;
use super::membership::wave_number;
use super::rollout::RolloutState;
use super::row::Standing;
use super::stall::stalls_at;
use super::summary::Summary;
use super::waits::{MAX_REASON_BYTES, Waits};
use crate::positions;

impl RolloutState {
    /// The status to store. It equals the stored one unless something has changed.
    pub(crate) fn status(&self, summary: &Summary, validated: bool, waits: Waits, now: Timestamp) -> NodeRolloutStatus {
        let mut status = self.rollout.status.clone().unwrap_or_default();
        let waits_end_at = waits.ends_at;
        status.waits = waits.into_list();
        status.broken = self.broken.len() as u32;
        if status.conclusion.is_some() {
            // A rollout that ended under 0.1.0 has no results yet.
            if self.rollout.sheds_tasks() && status.results.is_empty() {
                status.results = self.final_results();
            }
            return status;
        }
        status.validated |= validated;
        status.stage = self.stage_name(summary);
        status.excluded = exclusions::merge(&status.excluded, &self.unstored, self.rows.len());
        status.conclusion.clone_from(&summary.conclusion);
        self.record_waves(&mut status, summary, now);
        status.totals = self.totals_with_unstored(status.conclusion.is_some());
        if status.conclusion.is_some() {
            status.results = self.final_results();
        }
        status.failures = status.totals.failures();
        status.phase = self.phase(summary, &status);
        status.message = match (summary.conclusion.as_ref().or(summary.halt.as_ref()), status.waits.first()) {
            (Some(conclusion), _) => truncate(&conclusion.reason, MAX_REASON_BYTES),
            (None, Some(wait)) => wait.to_string(),
            (None, None) => String::new(),
        };
        status.conditions = conditions(&status.conditions, status.conclusion.as_ref(), now);
        status.awaiting_approval = self.awaited_approvals(summary);
        status.awaiting_approval.nodes.truncate(Approvals::MAX_STORED_NODES);
        status.stalls_at = stalls_at(&self.rollout, &status, waits_end_at, now);
        status
    }

    /// The status to store while the rollout is planned anew: nothing but what it waits for.
    pub(crate) fn blank_status(&self, waits: Waits, now: Timestamp) -> NodeRolloutStatus {
        let nodes = self.rows.len() as u32;
        let (waits, stored) = (waits.into_list(), self.rollout.status.as_ref());
        NodeRolloutStatus {
            message: waits.first().map(|wait| wait.reason.clone()).unwrap_or_default(),
            conditions: conditions(stored.map_or(&[], |status| &status.conditions), None, now),
            waits,
            totals: Totals { nodes, pending: nodes, ..Totals::default() },
            ..NodeRolloutStatus::default()
        }
    }

    /// The totals as they will be once this status, with its new exclusions, is stored.
    pub(super) fn totals_with_unstored(&self, concluded: bool) -> Totals {
        let mut tally = self.tally.clone();
        for (&position, excluded) in &self.unstored {
            tally.remove(self.rows[position].standing());
            tally.add(Standing::Done { state: excluded.state, stops_dispatch: false });
        }
        tally.totals(concluded)
    }

    fn record_waves(&self, status: &mut NodeRolloutStatus, summary: &Summary, now: Timestamp) {
        status.wave = summary.wave.filter(|_| self.last_wave() > 0).map(wave_number);
        status.ended_waves.clear();
        // `job set` can put another wave in the place of an empty one, which must not inherit its end.
        let is_recorded = |&wave: &usize| self.is_canary(wave) || self.has_wave_ended(wave) && self.can_soak(wave);
        for wave in (0..=self.last_wave()).filter(is_recorded) {
            let just_ended = summary.passed.contains(&wave).then(|| (now, Duration::default()));
            let Some((ended_at, stored)) = self.stored_end(wave).or(just_ended) else { continue };
            let soaked = stored.max(self.soaked.get(&wave).copied().unwrap_or_default());
            if self.is_canary(wave) {
                (status.canaries_passed_at, status.soaked) = (Some(ended_at), soaked);
            } else {
                status.ended_waves.push(EndedWave { wave: wave_number(wave), ended_at, soaked });
            }
        }
    }

    /// Every node by the result that it has once the rollout has concluded.
    fn final_results(&self) -> Vec<NodesWithResult> {
        let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for position in 0..self.rows.len() {
            let node = self.brief(position);
            let state = if node.state.is_final() { node.state } else { NodeState::Cancelled };
            groups.entry((state, node.cause)).or_default().push(position);
        }
        let entry = |((state, cause), nodes)| NodesWithResult { state, cause, targets: positions::write(nodes) };
        groups.into_iter().map(entry).collect()
    }

    fn phase(&self, summary: &Summary, status: &NodeRolloutStatus) -> RolloutPhase {
        match summary.conclusion.as_ref().map(|conclusion| conclusion.ending) {
            Some(Ending::Succeeded) => RolloutPhase::Succeeded,
            Some(Ending::Cancelled) => RolloutPhase::Cancelled,
            Some(_) => RolloutPhase::Failed,
            None if summary.halt.is_some() => RolloutPhase::Stopping,
            None if self.rollout.spec.paused => RolloutPhase::Paused,
            None if !status.validated => RolloutPhase::Validating,
            None if summary.in_flight == 0 && !status.waits.is_empty() => RolloutPhase::Waiting,
            None => RolloutPhase::Running,
        }
    }
}

fn conditions(stored: &[Condition], conclusion: Option<&Conclusion>, now: Timestamp) -> Vec<Condition> {
    let succeeded = conclusion.map(|conclusion| conclusion.ending == Ending::Succeeded);
    let condition = |(name, holds): (&str, bool)| {
        let status = if holds { "True" } else { "False" };
        let unchanged = stored.iter().find(|old| old.type_ == name && old.status == status);
        Condition {
            type_: name.into(),
            status: status.into(),
            reason: conclusion.map_or_else(|| "InProgress".into(), |conclusion| format!("{:?}", conclusion.ending)),
            message: conclusion.map(|it| truncate(&it.reason, MAX_REASON_BYTES)).unwrap_or_default(),
            last_transition_time: unchanged.map_or(Time(now), |old| old.last_transition_time.clone()),
            observed_generation: None,
        }
    };
    [("Complete", succeeded.is_some()), ("Succeeded", succeeded == Some(true)), ("Failed", succeeded == Some(false))]
        .map(condition)
        .into()
}
