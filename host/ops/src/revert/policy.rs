//! A revert's policy: the one that the original ran with, and its waves in reverse.

use std::collections::{HashMap, HashSet};

use phasegate_api::names::annotation;
use phasegate_api::yaml;
use phasegate_contract::{Amount, Canary, LabelSelector, Labels, Policy, Superseded, Wave};
use phasegate_rollout::{NodeFacts, RolloutState, WaveView};
use serde_json::Value;

use crate::plan::Forecast;

/// A layer cannot take back the `orderBy` of a lower one. No node has this label, so the job's own order stands.
const KEEP_ORDER: &str = "phasegate.dev/newest-first";

/// The policy for a first forecast, which shows what the operator's layer adds. Its one wave stands in for the mirrored
/// ones, and keeps the operator's default waves out.
pub(super) fn unmirrored(original: &Policy) -> Policy {
    let has_waves = original.canary.is_some() || !original.waves.is_empty();
    Policy {
        order_by: original.order_by.as_ref().map(|_| KEEP_ORDER.into()),
        superseded: Some(Superseded::Skip),
        canary: None,
        waves: Vec::from_iter(has_waves.then(Wave::default)),
        ..original.clone()
    }
}

/// Adds the mirrored waves to the policy that gave the forecast `first`. `nodes` are in the revert's order.
///
/// What the operator's bounds require goes before them. A canary that is only a default cannot be turned off, so it
/// becomes the newest node.
pub(super) fn mirrored(policy: Policy, original: &[WaveView], first: &Forecast, nodes: &[&NodeFacts]) -> Policy {
    let mut labels: HashMap<_, _> = nodes.iter().map(|node| (node.name.as_str(), &node.labels)).collect();
    let mut canary = None;
    if first.operator_limits.bounds.as_ref().is_some_and(|bounds| bounds.require_waves) {
        let required =
            usize::from(first.policy.canary.is_some()) + first.policy.waves.len().saturating_sub(policy.waves.len());
        for node in first.waves.iter().take(required).flat_map(|wave| &wave.nodes) {
            labels.remove(node.as_str());
        }
    } else if first.policy.canary.is_some() {
        canary = Some(Canary::default());
        if let Some(newest) = nodes.iter().find(|node| node.is_ready()) {
            labels.remove(newest.name.as_str());
        }
    }
    let waves = Some(mirror(original, &labels)).filter(|waves| !waves.is_empty());
    Policy { canary, waves: waves.unwrap_or(policy.waves), ..policy }
}

/// The original's waves, the last one first, for those of their nodes that are in `labels`.
///
/// Each keeps its own limits. A soak or an approval stays between the same two waves.
fn mirror(original: &[WaveView], labels: &HashMap<&str, &Labels>) -> Vec<Wave> {
    let (mut mirrored, mut earlier) = (Vec::<Wave>::new(), Vec::<&Labels>::new());
    for WaveView { policy: wave, nodes, .. } in original.iter().rev() {
        if let Some(last) = mirrored.last_mut() {
            (last.soak, last.approval) = (last.soak.max(wave.soak), last.approval || wave.approval);
        }
        let members: Vec<&Labels> = nodes.iter().filter_map(|node| labels.get(node.as_str()).copied()).collect();
        if members.is_empty() {
            continue;
        }
        // A count gives way to the next wave's nodes when one drops out, so a selector that still fits is kept.
        let selector = wave.selector.parse::<LabelSelector>().ok().filter(|selector| {
            !wave.selector.is_empty()
                && members.iter().all(|labels| selector.matches(labels))
                && !earlier.iter().any(|labels| selector.matches(labels))
        });
        let matching = selector.as_ref().map(|selector| labels.values().filter(|it| selector.matches(it)).count());
        mirrored.push(Wave {
            nodes: (matching != Some(members.len())).then_some(Amount::Count(members.len() as u32)),
            selector: selector.map(|_| wave.selector.clone()).unwrap_or_default(),
            soak: None,
            approval: false,
            ..wave.clone()
        });
        earlier.extend(members);
    }
    if let Some(last) = mirrored.last_mut() {
        (last.nodes, last.soak, last.approval) = (None, None, false);
    }
    mirrored
}

/// Fits the waves of a revert's retry to its `nodes`. A count that was meant for more nodes would take those of a later
/// wave, out from under that wave's limits. It leaves the retry of any other job as it is.
pub(crate) fn narrow_waves(retry: &mut Value, revert: &RolloutState, nodes: &[String]) {
    let (annotations, spec) = (&mut retry["metadata"]["annotations"], &revert.rollout().spec);
    let written =
        annotations[annotation::ROLLOUT].as_str().filter(|_| annotations[annotation::REVERT_GROUPS].is_string());
    let Some(policy) = written.and_then(|text| yaml::one::<Policy>(text).ok()).filter(|it| !it.waves.is_empty()) else {
        return;
    };
    let leading = usize::from(spec.canaries.is_some()) + spec.waves.iter().filter(|wave| wave.required).count();
    let nodes: HashSet<_> = nodes.iter().collect();
    let narrowed = |wave: WaveView| {
        let members = wave.nodes.iter().filter(|node| nodes.contains(node)).count() as u32;
        match wave.policy.nodes {
            Some(_) if members > 0 => Some(Wave { nodes: Some(Amount::Count(members)), ..wave.policy }),
            Some(_) if wave.policy.selector.is_empty() => None,
            _ => Some(wave.policy),
        }
    };
    let waves = revert.waves().into_iter().take(spec.waves.len() + usize::from(spec.canaries.is_some()));
    let waves = waves.skip(leading).filter_map(narrowed).collect();
    annotations[annotation::ROLLOUT] = yaml::to_string(&Policy { waves, ..policy }).into();
}

#[cfg(test)]
mod tests {
    use phasegate_rollout::WavePhase;

    use super::*;

    /// A node whose name starts with `cp` has the label `cp`. One that ends in `-` is not reverted.
    fn reversed(original: &[(&str, &str)]) -> Vec<Wave> {
        let view = |(policy, nodes): &(&str, &str)| WaveView {
            number: 0,
            canary: false,
            phase: WavePhase::Ended,
            policy: yaml::one(policy).unwrap(),
            totals: Default::default(),
            nodes: nodes.split(' ').map(Into::into).collect(),
            empty: None,
        };
        let (control_plane, none) = (Labels::from([("cp".into(), String::new())]), Labels::new());
        let names = original.iter().flat_map(|(_, nodes)| nodes.split(' ')).filter(|name| !name.ends_with('-'));
        let labels = names.map(|name| (name, if name.starts_with("cp") { &control_plane } else { &none })).collect();
        mirror(&original.iter().map(view).collect::<Vec<_>>(), &labels)
    }

    fn waves(text: &str) -> Vec<Wave> {
        yaml::one(text).unwrap()
    }

    #[test]
    fn waves_keep_their_limits_and_pauses_stay_between_the_same_two() {
        let original = [
            ("{selector: cp, concurrency: 1, soak: 1m}", "cp1 cp2"),
            ("{nodes: 25%, failureTolerance: 0.5, soak: 30m, approval: true}", "a b c-"),
            ("{}", "d e f"),
        ];
        let expected = "[{nodes: 3, soak: 30m, approval: true}, {nodes: 2, failureTolerance: 0.5, soak: 1m}, \
                        {selector: cp, concurrency: 1}]";
        assert_eq!(reversed(&original), waves(expected));
    }

    #[test]
    fn a_wave_with_nothing_to_revert_goes_and_leaves_its_pause() {
        let original =
            [("{nodes: 1, soak: 1m}", "a"), ("{nodes: 1, approval: true}", "b-"), ("{nodes: 2}", "c d"), ("{}", "e-")];
        assert_eq!(reversed(&original), waves("[{nodes: 2, soak: 1m, approval: true}, {}]"));
    }

    #[test]
    fn a_selector_is_kept_only_where_it_takes_no_node_from_a_wave_before() {
        let original =
            [("{selector: cp, nodes: 1}", "cp1"), ("{selector: cp, concurrency: 1}", "cp2 cp3"), ("{}", "a")];
        assert_eq!(reversed(&original), waves("[{nodes: 1}, {selector: cp, nodes: 2, concurrency: 1}, {}]"));
    }
}
