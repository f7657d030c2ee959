//! Which nodes each wave has, worked out afresh by the rules of docs/waves.md.

use phasegate_api::NodeRolloutSpec;
use phasegate_contract::Wave;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaveKind {
    Canaries,
    /// It takes a number of nodes from its pool.
    Counted,
    /// It takes all of its pool.
    Whole,
    /// The nodes left over, or those that had started among them when more waves were set.
    Rest,
}

#[derive(Clone, Debug, PartialEq)]
pub struct WaveRecount {
    pub number: u32,
    pub kind: WaveKind,
    pub policy: Wave,
    /// The positions of the nodes that take part.
    pub members: Vec<usize>,
    /// Of those that it might have had, had they not dropped out.
    pub dropouts: Vec<usize>,
    /// Of those whose results its tolerance judges: its members and, unless it has a count, its dropouts.
    pub answers_for: Vec<usize>,
}

/// What decides a node's wave, besides the pools.
pub struct Candidate {
    pub started_in: Option<u32>,
    pub takes_part: bool,
}

/// Reads a list such as `0-4,7`.
pub fn ranges(text: &str) -> impl Iterator<Item = usize> {
    text.split_terminator(',').flat_map(|range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let number = |text: &str| text.parse::<usize>().expect("the list has positions");
        number(first)..=number(last)
    })
}

/// Every rollout has at least the wave of the nodes left over.
pub fn divide(spec: &NodeRolloutSpec, nodes: &[Candidate]) -> Vec<WaveRecount> {
    let mut rules: Vec<(WaveKind, Wave, Vec<usize>, Option<u32>)> = Vec::new();
    if let Some((rule, canary)) = spec.canaries.as_ref().zip(spec.policy.canary.as_ref()) {
        let policy = Wave { soak: canary.soak, approval: canary.approval, ..Wave::default() };
        let pool = (0..rule.among as usize).chain(ranges(&rule.reserves)).collect();
        rules.push((WaveKind::Canaries, policy, pool, Some(rule.count)));
    }
    for (pool, policy) in spec.waves.iter().zip(&spec.policy.waves) {
        let kind = match pool.count {
            _ if pool.cut_short => WaveKind::Rest,
            Some(_) => WaveKind::Counted,
            None => WaveKind::Whole,
        };
        rules.push((kind, policy.clone(), ranges(&pool.targets).collect(), pool.count));
    }
    rules.push((WaveKind::Rest, Wave::default(), (0..nodes.len()).collect(), None));

    let last = rules.len() as u32;
    let started_in = |node: &Candidate| node.started_in.map(|number| number.min(last));
    // A `job set` from a stale view can put new waves ahead of one that has begun.
    let latest = nodes.iter().filter_map(started_in).max().unwrap_or_default();
    let mut wave_of: Vec<_> = nodes.iter().map(|node| started_in(node).filter(|_| node.takes_part)).collect();
    let mut waves = Vec::new();
    for (number, (kind, policy, pool, count)) in (1..).zip(rules) {
        let mut members: Vec<_> = (0..nodes.len()).filter(|at| wave_of[*at] == Some(number)).collect();
        let mut dropouts = Vec::new();
        for position in pool {
            if wave_of[position].is_some() {
                continue;
            }
            if !nodes[position].takes_part {
                dropouts.push(position);
                // A wave with a count only passes over a node that has dropped out.
                wave_of[position] = count.is_none().then_some(number);
            } else if number >= latest && count.is_none_or(|count| members.len() < count as usize) {
                members.push(position);
                wave_of[position] = Some(number);
            }
        }
        members.sort_unstable();
        let answers_for = (0..nodes.len()).filter(|at| wave_of[*at] == Some(number)).collect();
        waves.push(WaveRecount { number, kind, policy, members, dropouts, answers_for });
    }
    waves
}

/// The waves as they are if no node drops out.
pub fn as_planned(spec: &NodeRolloutSpec) -> Vec<WaveRecount> {
    let untouched = spec.targets.iter().map(|_| Candidate { started_in: None, takes_part: true });
    divide(spec, &untouched.collect::<Vec<_>>())
}
