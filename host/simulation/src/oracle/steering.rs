//! Whether a new plan, or one that `job set` has changed, keeps to the labels, the bounds and what has begun.

use std::collections::BTreeSet;

use phasegate_api::{NodeRollout, NodeRolloutSpec};
use phasegate_contract::{Amount, Policy, Ratio, Wave};
use phasegate_rollout::{Amendment, Fleet};

use super::membership::{WaveKind, WaveRecount, as_planned};
use super::recount::Recount;
use super::{Check, Facts, Invariant, Oracle, ensure};
use crate::scenario::ZONE;

impl Oracle {
    /// `fleet` has the labels from which the rollout was planned.
    pub fn check_plan(&mut self, spec: &NodeRolloutSpec, operator: &Policy, fleet: &Fleet) -> Check {
        let (name, policy, bounds) = (&spec.job.name, &spec.policy, operator.bounds.clone().unwrap_or_default());
        let tolerances = policy.waves.iter().map(|wave| wave.failure_tolerance).chain([policy.failure_tolerance]);
        let is_within = tolerances.flatten().all(|asked| bounds.failure_tolerance.is_none_or(|most| asked <= most));
        ensure!(is_within, Invariant::Bounds, "{name} is planned with a tolerance over the bound");
        if bounds.require_waves {
            let shape = |wave: &Wave| (wave.nodes, wave.selector.clone(), wave.soak, wave.approval);
            let first = policy.waves.iter().take(operator.waves.len());
            let has_them = policy.canary == operator.canary && first.map(shape).eq(operator.waves.iter().map(shape));
            ensure!(has_them, Invariant::Bounds, "{name} does not begin with the operator's waves");
            self.reached.insert("bounds: waves required");
        }
        // The operator's waves do not give way to the selectors of the job's.
        let own = spec.waves.iter().filter(|pool| !pool.required).count();
        check_division(spec, &as_planned(spec), own, fleet)
    }

    /// Judges what `job set` has made of a rollout, as it is stored now.
    pub fn check_amendment(
        &mut self,
        facts: &Facts,
        before: &NodeRollout,
        asked: &Amendment,
        spec: &NodeRolloutSpec,
        fleet: &Fleet,
    ) -> Check {
        let (name, after) = (&spec.job.name, NodeRollout { spec: spec.clone(), ..before.clone() });
        let (old, new) = (Recount::new(before, facts.stored), Recount::new(&after, facts.stored));
        ensure!(old.halt().is_none(), Invariant::Steering, "{name} is changed after it has stopped");
        check_within_bounds(facts, &old, asked)?;
        for (position, pool) in before.spec.waves.iter().enumerate().filter(|(_, pool)| pool.required) {
            let (mut due, wave) = (before.spec.policy.waves[position].clone(), spec.policy.waves.get(position));
            // Its tolerance may have to come down to a new bound.
            due.failure_tolerance = due.failure_tolerance.min(wave.and_then(|wave| wave.failure_tolerance));
            let is_kept = spec.waves.get(position) == Some(pool) && wave == Some(&due);
            ensure!(is_kept, Invariant::Bounds, "a wave of {name} that the operator requires is changed");
        }
        let started: BTreeSet<_> = (0..old.rows.len()).filter(|at| old.has_started(*at)).collect();
        for position in &started {
            let wave_in = |recount: &Recount| recount.waves.iter().position(|wave| wave.members.contains(position));
            ensure!(wave_in(&old) == wave_in(&new), Invariant::WaveMembers, "{name} moves a node that has started");
        }
        let Some(waves) = &asked.waves else { return Ok(()) };
        ensure!(spec.policy.waves.ends_with(waves), Invariant::Steering, "{name} has not the waves that were set");
        let first_new = spec.waves.len() - waves.len();
        let kept = first_new as u32 + u32::from(spec.canaries.is_some());
        let has_begun = |wave: &&WaveRecount| wave.members.iter().any(|at| started.contains(at));
        for wave in old.waves.iter().filter(has_begun).filter(|wave| wave.kind != WaveKind::Rest) {
            let is_kept = new.waves.iter().any(|it| it.members == wave.members && it.policy == wave.policy);
            ensure!(is_kept, Invariant::Steering, "wave {} of {name} has begun, and is replaced", wave.number);
        }
        let approvals: Vec<_> = before.spec.approved_waves.iter().copied().filter(|number| *number <= kept).collect();
        let is_right = spec.approved_waves == approvals;
        ensure!(is_right, Invariant::Steering, "{name} keeps the approvals {:?}", spec.approved_waves);
        check_division(spec, &new.waves, waves.len(), fleet)
    }
}

fn check_within_bounds(facts: &Facts, recount: &Recount, asked: &Amendment) -> Check {
    let Some(bounds) = &facts.plugins.operator.bounds else { return Ok(()) };
    let (name, nodes) = (&recount.rollout.spec.job.name, recount.rows.len());
    // A wave's percentage is of a number of nodes that is not known yet. Dispatch keeps it within the bound.
    let is_too_many = |amount: &Amount| {
        let is_known = matches!(amount, Amount::Count(_)) || asked.wave.is_none() && asked.waves.is_none();
        is_known && bounds.concurrency.is_some_and(|most| amount.of(nodes) > most.of(nodes))
    };
    let is_too_lax = |ratio: &Ratio| bounds.failure_tolerance.is_some_and(|most| *ratio > most);
    let waves = asked.waves.iter().flatten().map(|wave| (wave.concurrency, wave.failure_tolerance));
    for (concurrency, tolerance) in waves.chain([(asked.concurrency, asked.failure_tolerance)]) {
        let is_over = concurrency.as_ref().is_some_and(is_too_many) || tolerance.as_ref().is_some_and(is_too_lax);
        ensure!(!is_over, Invariant::Bounds, "{name} is set to {asked:?}, over {bounds:?}");
    }
    Ok(())
}

/// A scenario's selectors all name a zone.
fn matches(spec: &NodeRolloutSpec, fleet: &Fleet, wave: &Wave, position: usize) -> bool {
    let zone = fleet.target(&spec.targets[position]).and_then(|node| node.labels.get(ZONE));
    zone.is_some_and(|zone| wave.selector == format!("{ZONE}={zone}"))
}

/// Checks how the last `count` of the policy's waves divide the nodes that the waves before them leave.
fn check_division(spec: &NodeRolloutSpec, waves: &[WaveRecount], count: usize, fleet: &Fleet) -> Check {
    let (name, members) = (&spec.job.name, Invariant::WaveMembers);
    ensure!(spec.waves.len() == spec.policy.waves.len(), members, "{name} has not one pool for each wave");
    for index in (0..waves.len() - 1).rev().take(count) {
        let WaveRecount { number, policy, members: has, .. } = &waves[index];
        let is_spoken_for =
            |at: &usize| waves[index + 1..].iter().any(|later| matches(spec, fleet, &later.policy, *at));
        let mut may_take: Vec<_> = waves[index..].iter().flat_map(|wave| &wave.members).copied().collect();
        if !policy.selector.is_empty() {
            may_take.retain(|at| matches(spec, fleet, policy, *at));
        } else if policy.nodes.is_none() || !may_take.iter().all(is_spoken_for) {
            may_take.retain(|at| !is_spoken_for(at));
        }
        let size = policy.nodes.map_or(usize::MAX, |nodes| nodes.of(spec.targets.len())).min(may_take.len());
        let is_right = has.len() == size && has.iter().all(|at| may_take.contains(at));
        ensure!(is_right, members, "wave {number} of {name} has {has:?}, and not {size} of {may_take:?}");
    }
    Ok(())
}
