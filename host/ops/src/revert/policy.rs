//! A revert's policy: the one that the original ran with, and its waves in reverse.

use std::collections::{BTreeSet, HashSet};

use phasegate_api::names::label::ORIGINAL_WAVE;
use phasegate_api::revert::{Group, node_id};
use phasegate_contract::{Canary, Policy, Superseded, Wave};
use phasegate_rollout::RolloutState;

use crate::plan::Forecast;

/// A layer cannot take back the `orderBy` of a lower one. No node has this label, so the job's own order stands.
const KEEP_ORDER: &str = "phasegate.dev/newest-first";

/// `waves` are the policies of the original's waves, and `changed` the numbers of those that have nodes to take back.
pub(super) fn mirrored(original: &Policy, waves: &[Wave], changed: &BTreeSet<u32>) -> Policy {
    let waves = if waves.len() > 1 { mirror(waves, changed) } else { Vec::new() };
    Policy {
        order_by: original.order_by.as_ref().map(|_| KEEP_ORDER.into()),
        superseded: Some(Superseded::Skip),
        canary: None,
        waves,
        ..original.clone()
    }
}

/// What a revert is to say of canaries, given its forecast without any.
///
/// A canary that the operator's bounds require stays as it is. One that is only a default cannot be turned off, so it
/// becomes the newest node.
pub(super) fn canary(forecast: &Forecast) -> Option<Canary> {
    let is_required = forecast.operator_limits.bounds.as_ref().is_some_and(|bounds| bounds.require_waves);
    (forecast.policy.canary.is_some() && !is_required).then(Canary::default)
}

/// The original's waves, the last one first.
///
/// Each has the very nodes that it had, and keeps its own limits. A soak or an approval stays between the same two waves.
fn mirror(original: &[Wave], changed: &BTreeSet<u32>) -> Vec<Wave> {
    let mut mirrored = Vec::<Wave>::new();
    for (number, wave) in (1..original.len() as u32 + 1).zip(original).rev() {
        if let Some(last) = mirrored.last_mut() {
            (last.soak, last.approval) = (last.soak.max(wave.soak), last.approval || wave.approval);
        }
        if changed.contains(&number) {
            mirrored.push(Wave {
                selector: selector(number),
                nodes: None,
                soak: None,
                approval: false,
                ..wave.clone()
            });
        }
    }
    if let Some(last) = mirrored.last_mut() {
        (last.soak, last.approval) = (None, false);
    }
    mirrored
}

/// The waves of a revert, for its retry. Those that have none of the retry's `nodes` go, so that nobody has to approve them.
pub(crate) fn drop_idle_waves(waves: &mut Vec<Wave>, revert: &RolloutState, nodes: &[String]) {
    let (spec, nodes) = (&revert.rollout().spec, HashSet::<_>::from_iter(nodes));
    let original = Group::original_waves(&spec.frozen_job);
    let retried = spec.targets.iter().filter(|target| nodes.contains(&target.name));
    let needed: HashSet<_> =
        retried.filter_map(|target| original.get(node_id(&target.uid)).copied()).map(selector).collect();
    waves.retain(|wave| !wave.selector.starts_with(ORIGINAL_WAVE) || needed.contains(&wave.selector));
}

fn selector(number: u32) -> String {
    format!("{ORIGINAL_WAVE}={number}")
}

#[cfg(test)]
mod tests {
    use phasegate_api::yaml;

    use super::*;

    /// `#` stands for the label of a node's wave in the original.
    fn waves(text: &str) -> Vec<Wave> {
        yaml::one(text.replace('#', &format!("{ORIGINAL_WAVE}="))).unwrap()
    }

    #[test]
    fn waves_keep_their_limits_and_pauses_stay_between_the_same_two() {
        let original = "[{selector: cp, concurrency: 1, soak: 1m}, \
                        {nodes: 25%, failureTolerance: 0.5, soak: 30m, approval: true}, {}]";
        let expected = "[{selector: #3, soak: 30m, approval: true}, {selector: #2, failureTolerance: 0.5, soak: 1m}, \
                        {selector: #1, concurrency: 1}]";
        assert_eq!(mirror(&waves(original), &[1, 2, 3].into()), waves(expected));
    }

    #[test]
    fn a_wave_with_nothing_to_revert_goes_and_leaves_its_pause() {
        let original = waves("[{nodes: 1, soak: 1m}, {nodes: 1, approval: true}, {nodes: 2}, {}]");
        let expected = waves("[{selector: #3, soak: 1m, approval: true}, {selector: #1}]");
        assert_eq!(mirror(&original, &[1, 3].into()), expected);
    }
}
