//! How long a rollout has left, going by the tasks that have ended.

use jiff::Timestamp;
use phasegate_api::{NodeTask, TaskPhase};
use phasegate_contract::Duration;
use serde::Serialize;

use super::rollout::RolloutState;

/// The time that the stage which runs still needs for its work and its soaks. Nobody can tell how long an approval, a
/// guard or another job will take, so none of them is in it, and nor are windows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Estimate {
    pub seconds: u64,
    /// How many waves have yet to be approved.
    pub approvals: usize,
    pub later_stages: usize,
}

impl RolloutState {
    /// `None` until a task of the stage has succeeded, and while the rollout is paused or stopping.
    pub fn estimate(&self, now: Timestamp) -> Option<Estimate> {
        let summary = self.summary();
        if self.rollout.spec.paused || summary.halt.is_some() || summary.conclusion.is_some() {
            return None;
        }
        let tasks = self.rows.iter().filter_map(|row| row.tasks.get(summary.stage)?.as_ref());
        let mut times: Vec<_> = tasks.filter_map(|task| seconds_taken(task)).collect();
        times.sort_by(f64::total_cmp);
        let usual = *times.get(times.len() / 2)?;
        let has_waves = summary.stage == self.membership.stage;
        let has_work_left = |&position: &usize| {
            !self.state(position).is_final()
                && self.rows[position].result_in(summary.stage).is_none_or(|it| !it.is_final())
        };
        let mut left = vec![0_usize; self.wave_policies.len()];
        for position in (0..self.rows.len()).filter(has_work_left) {
            left[if has_waves { self.wave_of(position) } else { 0 }] += 1;
        }
        let last = left.iter().rposition(|&nodes| nodes > 0)?;
        let of_job = self.rollout.spec.policy.concurrency.map_or(1, |amount| amount.of(self.rows.len()));
        let work = left.iter().enumerate().map(|(wave, &nodes)| {
            let allowed = self.own_concurrency(wave).filter(|_| has_waves).unwrap_or(of_job);
            nodes.div_ceil(allowed.max(1)) as f64 * usual
        });
        let ahead = (summary.passed.start..last).filter(|_| has_waves);
        let soaks = ahead.clone().filter(|&wave| self.can_soak(wave)).map(|wave| self.soak_left(wave, now));
        Some(Estimate {
            seconds: work.chain(soaks).sum::<f64>().ceil() as u64,
            approvals: ahead.filter(|&wave| self.lacks_approval(wave)).count(),
            later_stages: self.rollout.spec.stages.len() - summary.stage - 1,
        })
    }

    fn soak_left(&self, wave: usize, now: Timestamp) -> f64 {
        let soak: Duration = self.wave_policies[wave].soak.unwrap_or_default();
        let end = soak.after(self.stored_end(wave).map_or(now, |(ended_at, _)| ended_at));
        end.duration_since(now).as_secs_f64().max(0.0)
    }
}

fn seconds_taken(task: &NodeTask) -> Option<f64> {
    let (began, last) = (task.metadata.creation_timestamp.as_ref()?.0, task.results().last()?);
    (task.phase() == TaskPhase::Succeeded).then(|| last.finished_at.duration_since(began).as_secs_f64().max(0.0))
}
