//! Whether too many nodes have failed, in one wave or in the job.

use phasegate_contract::{Conclusion, Ending, Ratio};

use super::membership::wave_number;
use super::rollout::RolloutState;
use super::tally::Tally;

/// Which failures are held against a tolerance.
#[derive(Clone, Copy)]
pub(crate) enum Counting {
    /// Those of work that was sent. They stop dispatch at once.
    Sent,
    /// Rejected nodes too. They count once a wave or the job has ended.
    All,
}

/// The nodes that a tolerance is judged on.
#[derive(Clone, Copy)]
enum Scope {
    Job,
    /// The job, less the waves that have their own.
    Shared,
    Wave(usize),
}

pub(crate) struct Excess {
    scope: Scope,
    failures: u32,
    counted: u32,
    tolerance: Ratio,
}

impl Excess {
    /// `what` is said of the nodes, such as `failed`.
    pub fn describe(&self, what: &str) -> String {
        let Self { scope, failures, counted, tolerance } = self;
        let place = match scope {
            Scope::Job => String::new(),
            Scope::Shared => " in waves without a tolerance of their own".into(),
            Scope::Wave(wave) => format!(" in wave {}", wave_number(*wave)),
        };
        format!("{failures} of {counted} nodes{place} {what}, which exceeds the failure tolerance of {tolerance}")
    }

    pub(super) fn conclusion(self) -> Conclusion {
        Conclusion { ending: Ending::ToleranceExceeded, reason: self.describe("failed") }
    }
}

impl RolloutState {
    /// The first wave that is over its tolerance, or else the job. A wave with a tolerance of its own is no part of the job's.
    pub(crate) fn excess(&self, counting: Counting) -> Option<Excess> {
        let waves = self.membership.waves.iter().zip(&self.wave_policies);
        let shared = waves.filter(|(_, policy)| policy.failure_tolerance.is_none()).map(|(members, _)| &members.tally);
        let of_wave = (0..self.last_wave()).find_map(|wave| self.excess_in(wave, counting));
        let is_whole = self.wave_policies.iter().all(|policy| policy.failure_tolerance.is_none());
        of_wave.or_else(|| {
            judge(if is_whole { Scope::Job } else { Scope::Shared }, shared, self.job_tolerance(), counting)
        })
    }

    /// A wave is judged by itself, since a share of the whole job would let a small one fail on every node.
    pub(super) fn excess_in(&self, wave: usize, counting: Counting) -> Option<Excess> {
        let spec = &self.rollout.spec;
        spec.waves.get(wave.checked_sub(spec.canary_waves())?).filter(|pool| !pool.cut_short)?;
        let tolerance = self.wave_policies[wave].failure_tolerance.unwrap_or(self.job_tolerance());
        judge(Scope::Wave(wave), [&self.membership.waves[wave].tally], tolerance, counting)
    }

    fn job_tolerance(&self) -> Ratio {
        self.rollout.spec.policy.failure_tolerance.unwrap_or_default()
    }
}

fn judge<'a>(
    scope: Scope,
    tallies: impl IntoIterator<Item = &'a Tally>,
    tolerance: Ratio,
    counting: Counting,
) -> Option<Excess> {
    let (mut sent, mut failures, mut counted) = (0, 0, 0);
    for tally in tallies {
        let totals = tally.totals(false);
        sent += tally.sent_failures;
        failures += totals.failures();
        counted += totals.counted();
    }
    let held_against = match counting {
        Counting::Sent => sent,
        Counting::All => failures,
    };
    let is_exceeded = tolerance.is_exceeded_by(held_against as usize, counted as usize);
    is_exceeded.then_some(Excess { scope, failures, counted, tolerance })
}
