//! How a rollout's waves stand: which one runs, and what the ones that have ended still ask for.

use std::collections::BTreeSet;
use std::ops::Range;

use jiff::Timestamp;
use phasegate_api::{Approvals, NodeRollout, NodeRolloutSpec};
use phasegate_contract::{Duration, Totals, Wave};
use serde::Serialize;

use super::membership::{Members, wave_number};
use super::rollout::{RolloutState, is_unapproved};
use super::summary::Summary;

/// One wave, as a user is shown it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WaveView {
    /// From 1.
    pub number: u32,
    pub canary: bool,
    pub phase: WavePhase,
    /// As the policy has it. The nodes left over have no keys of their own.
    pub policy: Wave,
    pub totals: Totals,
    /// The nodes that take part in it, in order.
    pub nodes: Vec<String>,
    /// Why it has no node, if it has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub empty: Option<&'static str>,
}

impl WaveView {
    /// Why it has no node, as a sentence.
    pub fn warning(&self) -> Option<String> {
        Some(empty_wave(self.number, self.empty?))
    }
}

fn empty_wave(number: u32, why: &str) -> String {
    format!("wave {number} {why}")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum WavePhase {
    Pending,
    Running,
    /// It has ended, and the next has not begun. It may soak, or wait for approval.
    Passed,
    Ended,
    /// The rollout stopped before the wave had ended.
    Stopped,
}

impl RolloutState {
    /// Empty for a rollout without canaries or waves, and once its tasks, which said who was in which, are gone.
    /// The nodes left over are listed only if there are some.
    pub fn waves(&self) -> Vec<WaveView> {
        let (summary, last) = (self.summary(), self.last_wave());
        let left_over = &self.membership.waves[last];
        let is_shown = |&index: &usize| {
            last > 0
                && !self.rollout.sheds_tasks()
                && (index < last || left_over.planned > 0 || !left_over.all.is_empty())
        };
        let view = |index: usize| WaveView {
            number: wave_number(index),
            canary: self.is_canary(index),
            phase: self.wave_phase(index, &summary),
            // An approval that the last wave has is due before the start, and not after that wave.
            policy: if index < last { self.wave_policies[index].clone() } else { Wave::default() },
            totals: self.wave_totals(index),
            nodes: self.membership.waves[index].all.iter().map(|&at| self.target(at).name.clone()).collect(),
            empty: self.why_empty(index),
        };
        (0..=last).filter(is_shown).map(view).collect()
    }

    /// The numbers of the waves whose approval holds the job back now.
    pub fn unapproved_waves(&self, summary: &Summary) -> Vec<u32> {
        let ended = summary.passed.clone().filter(|&index| self.lacks_approval(index));
        let due: BTreeSet<_> = ended.chain(self.approval_before_start()).collect();
        due.into_iter().map(wave_number).collect()
    }

    /// An approval that no node follows holds nothing. A job with approvers must not get by on that, so if its first
    /// approval is such a one, that is due before the job starts. This is the wave that asks for it.
    pub(crate) fn approval_before_start(&self) -> Option<usize> {
        let waves = &self.membership.waves;
        self.rollout.spec.policy.approvers.as_ref().filter(|_| waves.iter().all(|wave| wave.started.is_empty()))?;
        let first = self.wave_policies.iter().position(|wave| wave.approval)?;
        let (before, after) = waves.split_at(first + 1);
        let has_nodes = |waves: &[Members]| waves.iter().any(|wave| !wave.all.is_empty());
        (has_nodes(before) && !has_nodes(after) && self.lacks_approval(first)).then_some(first)
    }

    /// What a person could approve now.
    pub fn awaited_approvals(&self, summary: &Summary) -> Approvals {
        if self.rollout.conclusion().is_some() || self.rollout.cancel_reason().is_some() || self.rollout.lacks_author()
        {
            return Approvals::default();
        }
        let live = self.unfinished.iter().filter_map(|&(position, stage)| self.rows[position].tasks[stage].as_ref());
        let nodes = live.filter(|task| is_unapproved(task)).map(|task| task.spec.node_name.clone());
        Approvals {
            waves: if summary.halt.is_some() { Vec::new() } else { self.unapproved_waves(summary) },
            nodes: nodes.filter(|node| !self.rollout.approves(node)).collect(),
        }
    }

    /// The number of the wave in which a node started, even if it has dropped out since.
    pub fn wave_it_ran_in(&self, position: usize) -> u32 {
        wave_number(self.membership.started_in(position).unwrap_or(self.wave_of(position)))
    }

    pub(crate) fn wave_of(&self, position: usize) -> usize {
        self.membership.wave_of(position)
    }

    pub(crate) fn is_canary(&self, wave: usize) -> bool {
        wave == 0 && self.rollout.spec.canaries.is_some()
    }

    pub(crate) fn why_empty(&self, wave: usize) -> Option<&'static str> {
        let members = Some(&self.membership.waves[wave]).filter(|members| members.all.is_empty())?;
        Some(match members.planned {
            0 if members.matches_nothing() && wave < self.last_wave() => "matches no node",
            0 => "has no node, as earlier waves take all that it matches",
            _ => "has no node left that takes part",
        })
    }

    /// The waves that had no node from the start, each as a sentence.
    pub(crate) fn wave_warnings(&self) -> Vec<String> {
        let is_unmatched = |&index: &usize| self.membership.waves[index].planned == 0;
        let warning = |index| Some(empty_wave(wave_number(index), self.why_empty(index)?));
        (0..self.last_wave()).filter(is_unmatched).filter_map(warning).collect()
    }

    pub(crate) fn lacks_approval(&self, wave: usize) -> bool {
        self.wave_policies[wave].approval && !self.rollout.approves_wave(wave_number(wave))
    }

    /// How many tasks may be in flight, before the operator's bounds.
    pub(crate) fn concurrency(&self, summary: &Summary) -> usize {
        let spec = &self.rollout.spec;
        let of_job = || spec.policy.concurrency.map_or(1, |amount| amount.of(spec.targets.len()));
        summary.wave.and_then(|wave| self.own_concurrency(wave)).unwrap_or_else(of_job)
    }

    pub(crate) fn own_concurrency(&self, wave: usize) -> Option<usize> {
        Some(self.wave_policies[wave].concurrency?.of(self.membership.waves[wave].planned))
    }

    /// A wave without nodes has nothing to soak. Canaries that were all skipped do soak, as they did in 0.1.0.
    pub(crate) fn can_soak(&self, wave: usize) -> bool {
        self.is_canary(wave) || self.why_empty(wave).is_none()
    }

    /// The wave whose soak comes before the next may start, with how long that is.
    pub(crate) fn soak(&self, summary: &Summary) -> Option<(usize, Duration)> {
        let wave = summary.passed.clone().next().filter(|&wave| self.can_soak(wave))?;
        Some((wave, self.wave_policies[wave].soak?))
    }

    /// When a wave ended and how much of its soak has counted, by the stored status.
    pub(crate) fn stored_end(&self, wave: usize) -> Option<(Timestamp, Duration)> {
        let status = self.rollout.status.as_ref()?;
        if self.is_canary(wave) {
            return Some((status.canaries_passed_at?, status.soaked));
        }
        let ended = status.ended_waves.iter().find(|ended| ended.wave == wave_number(wave))?;
        Some((ended.ended_at, ended.soaked))
    }

    /// The members whose health says how a wave went. One that failed within the tolerance would object for ever.
    pub(crate) fn changed_by(&self, wave: usize) -> impl Iterator<Item = usize> {
        let members = &self.membership.waves[wave];
        members.all.difference(&members.failed).copied()
    }

    /// The first wave that has not ended, and those before it that no later one has yet followed.
    pub(super) fn open_wave(&self, stage: usize) -> (Option<usize>, Range<usize>) {
        let waves = &self.membership.waves;
        let open = (0..waves.len()).find(|&wave| !self.has_wave_ended(wave)).filter(|_| stage == self.membership.stage);
        let begun = waves.iter().rposition(|wave| !wave.started.is_empty()).unwrap_or_default();
        (open, open.map_or(0..0, |open| begun.min(open)..open))
    }

    pub(super) fn has_wave_ended(&self, wave: usize) -> bool {
        self.membership.waves[wave].tally.open_stage().is_none_or(|stage| stage > self.membership.stage)
    }

    pub(super) fn last_wave(&self) -> usize {
        self.membership.waves.len() - 1
    }

    fn wave_totals(&self, wave: usize) -> Totals {
        self.membership.waves[wave].tally.totals(self.rollout.conclusion().is_some())
    }

    fn wave_phase(&self, wave: usize, summary: &Summary) -> WavePhase {
        let has_stopped = summary.halt.is_some() || summary.conclusion.is_some();
        let is_reached = summary.stage >= self.membership.stage && summary.wave.is_none_or(|open| wave <= open);
        match is_reached && self.has_wave_ended(wave) {
            true if summary.passed.contains(&wave) && !has_stopped => WavePhase::Passed,
            true => WavePhase::Ended,
            false if has_stopped => WavePhase::Stopped,
            false if self.membership.waves[wave].started.is_empty() => WavePhase::Pending,
            false => WavePhase::Running,
        }
    }
}

/// What `job set` needs, to plan the remaining waves anew.
impl RolloutState {
    /// The same rollout under a spec that differs only in its policy, its waves and its steering fields.
    pub fn with_spec(&self, spec: NodeRolloutSpec) -> Self {
        let mut changed = self.clone();
        changed.update(NodeRollout { spec, ..NodeRollout::clone(&self.rollout) }.into());
        changed
    }

    /// The latest wave in which a node has started, with the positions of those that have and still take part.
    pub(crate) fn latest_begun(&self) -> Option<(usize, Vec<usize>)> {
        let waves = &self.membership.waves;
        // A task that was skipped counts too, since no wave before the one that it names takes a further node.
        let index = waves.iter().rposition(|wave| !wave.started.is_empty()).max(self.membership.latest)?;
        Some((index, waves[index].started.iter().copied().collect()))
    }

    /// Whether the node has yet to start in the stage that goes in waves.
    pub(crate) fn awaits_wave(&self, position: usize) -> bool {
        let members = &self.membership.waves[self.wave_of(position)];
        members.all.contains(&position) && !members.started.contains(&position)
    }
}
