//! Chooses the nodes that each wave may take. This is the only time at which their labels matter to that.

use std::borrow::Cow;
use std::collections::BTreeSet;

use phasegate_api::names::label::ORIGINAL_WAVE;
use phasegate_api::revert::{Group, node_id};
use phasegate_api::{NodeRolloutSpec, WavePool};
use phasegate_contract::{LabelSelector, Wave};

use crate::fleet::Fleet;
use crate::positions;

/// One pool for each wave, from the `candidates`, which are positions in the targets of `spec`.
///
/// `free` has those that no earlier wave will have unless a node drops out. It loses those that these waves will have.
pub(crate) fn pools(
    waves: &[Wave],
    candidates: &[usize],
    free: &mut BTreeSet<usize>,
    spec: &NodeRolloutSpec,
    fleet: &Fleet,
) -> Result<Vec<WavePool>, String> {
    let parse = |wave: &Wave| (!wave.selector.trim().is_empty()).then(|| wave.selector.parse()).transpose();
    let selectors: Vec<Option<LabelSelector>> = waves.iter().map(parse).collect::<Result<_, _>>()?;
    let (targets, original_waves) = (&spec.targets, Group::original_waves(&spec.frozen_job));
    let node = |position: usize| fleet.target(&targets[position]);
    let labels_of = |position: usize| {
        let mut labels = Cow::Borrowed(&node(position)?.labels);
        if let Some(wave) = original_waves.get(node_id(&targets[position].uid)) {
            labels.to_mut().insert(ORIGINAL_WAVE.into(), wave.to_string());
        }
        Some(labels)
    };
    let labels: Vec<_> = (0..targets.len()).map(labels_of).collect();
    let matches = |selector: &LabelSelector, at: usize| labels[at].as_ref().is_some_and(|it| selector.matches(it));

    let pool_of = |(index, wave): (usize, &Wave)| {
        let claimant = |position| selectors[index + 1..].iter().flatten().position(|later| matches(later, position));
        let mut pool = candidates.to_vec();
        match &selectors[index] {
            Some(selector) => pool.retain(|&position| matches(selector, position)),
            // A later wave's limits are meant for its nodes. If they are all spoken for, the nearest wave gives some up.
            None if wave.nodes.is_some() && free.iter().all(|&position| claimant(position).is_some()) => {
                pool.sort_by_cached_key(|&position| claimant(position));
            }
            None => pool.retain(|&position| claimant(position).is_none()),
        }
        if wave.nodes.is_some() {
            // An offline node then holds up no other.
            pool.sort_by_key(|&position| !node(position).is_some_and(|node| node.is_ready()));
        }
        let count = wave.nodes.map(|nodes| nodes.of(targets.len()));
        pool.iter().filter(|position| free.remove(position)).take(count.unwrap_or(usize::MAX)).for_each(drop);
        let count = count.map(|count| count as u32);
        WavePool { targets: positions::write_in_order(&pool), count, ..WavePool::default() }
    };
    Ok(waves.iter().enumerate().map(pool_of).collect())
}
