//! Changes the policy of a rollout that is running, as `phasegate job set` does.

use std::collections::BTreeSet;

use phasegate_api::{NodeRolloutSpec, WavePool};
use phasegate_contract::{Amount, Bounds, Duration, Policy, Ratio, Wave, Window};

use crate::fleet::Fleet;
use crate::plan::{bounds, check_size, pools, validate};
use crate::positions;
use crate::state::{RolloutState, WavePhase, wave_number};

/// What is absent stays as it is.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Amendment {
    /// The number of the wave that `concurrency`, `failure_tolerance` and `soak` are for. Without it, they are the job's.
    pub wave: Option<u32>,
    pub concurrency: Option<Amount>,
    pub failure_tolerance: Option<Ratio>,
    pub soak: Option<Duration>,
    pub windows: Option<Vec<Window>>,
    /// In place of the waves that have not begun.
    pub waves: Option<Vec<Wave>>,
}

impl Amendment {
    /// The rollout's spec as it would then be, or why it may not be. `fleet` matters only to new waves.
    pub fn apply(
        &self,
        state: &RolloutState,
        bounds: Option<&Bounds>,
        fleet: &Fleet,
    ) -> Result<NodeRolloutSpec, String> {
        if let Some(halt) = state.summary().halt {
            return Err(format!("it has stopped: {}", halt.reason));
        }
        let mut spec = state.rollout().spec.clone();
        match self.wave {
            Some(number) => self.change_wave(number, &mut spec, state, bounds)?,
            None => self.change_job(&mut spec)?,
        }
        if let Some(windows) = &self.windows {
            spec.policy.windows.clone_from(windows);
        }
        if let Some(waves) = &self.waves {
            replace_waves(waves, &mut spec, state, bounds, fleet)?;
        }
        validate(&spec.policy)?;
        check_size(&spec).map_err(|error| error.to_string())?;
        self.check_bounds(&spec, state, bounds)?;
        // A wave with its own tolerance takes its nodes out of the job's, which leaves fewer to bear the failures so far.
        if let Some(halt) = self.waves.as_ref().and_then(|_| state.with_spec(spec.clone()).summary().halt) {
            return Err(format!("it would stop under these waves: {}", halt.reason));
        }
        Ok(spec)
    }

    fn change_job(&self, spec: &mut NodeRolloutSpec) -> Result<(), String> {
        if self.soak.is_some() {
            return Err("only a wave has a soak, so name one".into());
        }
        spec.policy.concurrency = self.concurrency.or(spec.policy.concurrency);
        spec.policy.failure_tolerance = self.failure_tolerance.or(spec.policy.failure_tolerance);
        Ok(())
    }

    fn change_wave(
        &self,
        number: u32,
        spec: &mut NodeRolloutSpec,
        state: &RolloutState,
        bounds: Option<&Bounds>,
    ) -> Result<(), String> {
        let waves = state.waves();
        let view = waves.iter().find(|wave| wave.number == number).ok_or_else(|| match waves.len() {
            0 => "it has no waves".to_owned(),
            count => format!("it has no wave {number}; its waves are 1 to {count}"),
        })?;
        // Such a tolerance holds the whole job, so it can be lowered in any wave.
        let only_meets_bound =
            bounds::is_above(view.policy.failure_tolerance, bounds) && (self.concurrency, self.soak) == (None, None);
        if view.phase == WavePhase::Ended && !only_meets_bound {
            return Err(format!("wave {number} has ended"));
        }
        let required = || format!("the operator requires wave {number} as it is");
        if let Some(canary) = spec.policy.canary.as_mut().filter(|_| view.canary) {
            if self.concurrency.is_some() || self.failure_tolerance.is_some() {
                return Err("the canaries have the job's concurrency, and none of them may fail".into());
            }
            canary.soak = self.soak.or(canary.soak);
            return if bounds.is_some_and(|bounds| bounds.require_waves) { Err(required()) } else { Ok(()) };
        }
        let index = number as usize - 1 - spec.canary_waves();
        let Some((wave, pool)) = spec.policy.waves.get_mut(index).zip(spec.waves.get(index)) else {
            return Err(format!("wave {number} has the nodes left over, and so the job's own limits; name no wave"));
        };
        if pool.required && !only_meets_bound {
            return Err(required());
        }
        wave.concurrency = self.concurrency.or(wave.concurrency);
        wave.failure_tolerance = self.failure_tolerance.or(wave.failure_tolerance);
        wave.soak = self.soak.or(wave.soak);
        Ok(())
    }

    /// Only what is asked for now is judged, so that a job which newer bounds hold can be mended key by key.
    fn check_bounds(
        &self,
        spec: &NodeRolloutSpec,
        state: &RolloutState,
        bounds: Option<&Bounds>,
    ) -> Result<(), String> {
        let waves = self.waves.clone().unwrap_or_default();
        let asked = Policy { failure_tolerance: self.failure_tolerance, waves, ..Default::default() };
        bounds::check_tolerance(&asked, bounds)?;

        let (nodes, after) = (spec.targets.len(), state.with_spec(spec.clone()));
        let new_waves = spec.canary_waves() + spec.waves.len() - asked.waves.len();
        let of_new_waves = (new_waves..).take(asked.waves.len()).filter_map(|wave| after.own_concurrency(wave));
        let named = match self.wave {
            Some(number) => self.concurrency.and(after.own_concurrency(number as usize - 1)),
            None => self.concurrency.map(|amount| amount.of(nodes)),
        };
        of_new_waves.chain(named).try_for_each(|wanted| bounds::check_concurrency(wanted, nodes, bounds))
    }
}

/// Keeps the waves that have begun and those that the operator requires, and divides the other nodes anew.
fn replace_waves(
    waves: &[Wave],
    spec: &mut NodeRolloutSpec,
    state: &RolloutState,
    bounds: Option<&Bounds>,
    fleet: &Fleet,
) -> Result<(), String> {
    let (canaries, listed) = (spec.canary_waves(), spec.waves.len());
    // Such a task counts in the last wave. More waves would take it out of that, and those before it would get no node.
    let mut tasks = (0..spec.targets.len()).flat_map(|position| state.tasks_of(position));
    if let Some(task) = tasks.find(|task| task.spec.wave > Some(wave_number(canaries + listed))) {
        let node = &task.spec.node_name;
        return Err(format!("node {node} started in a wave that was being removed, so its waves cannot be set again"));
    }
    let begun = state.latest_begun();
    let through_begun = begun.as_ref().map_or(0, |(wave, _)| (wave + 1).saturating_sub(canaries));
    let kept = through_begun.max(spec.waves.iter().filter(|pool| pool.required).count()).min(listed);
    spec.waves.truncate(kept);
    spec.policy.waves.truncate(kept);
    spec.approved_waves.retain(|&number| number < wave_number(canaries + kept));

    // The last wave has no size, so it ends with the nodes that have started, and the rest can be divided.
    let started = begun.filter(|_| through_begun > listed).map(|(_, started)| started).unwrap_or_default();
    let is_free =
        |position: &usize| state.wave_of(*position) >= canaries + kept && started.binary_search(position).is_err();
    let candidates: Vec<usize> = (0..spec.targets.len()).filter(is_free).collect();
    let mut waiting: BTreeSet<_> = candidates.iter().copied().filter(|&position| state.awaits_wave(position)).collect();
    if waiting.is_empty() {
        return Err(
            "no node is left for new waves; each is in a wave that has begun or that the operator requires, and `--wave N` \
             sets the limits of one that has begun".into()
        );
    }
    if !started.is_empty() {
        spec.policy.waves.push(Wave { nodes: Some(Amount::Count(started.len() as u32)), ..Wave::default() });
        spec.waves.push(WavePool { targets: positions::write(started), cut_short: true, ..WavePool::default() });
    }
    spec.policy.waves.extend_from_slice(waves);
    validate(&Policy { waves: waves.to_vec(), ..Default::default() })?;
    let new_pools = pools(waves, &candidates, &mut waiting, spec, fleet)?;
    spec.waves.extend(new_pools);
    if bounds.is_some_and(|bounds| bounds.require_waves) && canaries + spec.waves.len() == 0 {
        return Err("the operator requires waves for this kind".into());
    }
    Ok(())
}
