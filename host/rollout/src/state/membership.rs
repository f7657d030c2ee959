//! Which wave each node is in.
//!
//! That follows from stored objects alone, so a new host finds the same waves. A node that has started is in the wave
//! that its task names. The others fill the waves in order, and one that drops out gives way to the next in the pool.

use std::collections::BTreeSet;

use phasegate_api::{Canaries, NodeRolloutSpec, WavePool};
use phasegate_contract::{Cause, NodeState};

use super::row::{Row, Standing};
use super::tally::Tally;
use crate::positions;

/// Waves are named by index: the canaries if there are any, then `spec.waves`, and last the nodes left over.
#[derive(Clone, Debug, Default)]
pub(super) struct Membership {
    /// The one stage that goes in waves.
    pub stage: usize,
    pub waves: Vec<Members>,
    /// The latest wave that a task names. Those before it take no further node.
    pub latest: Option<usize>,
    seats: Vec<Seat>,
    /// Otherwise an operator could skip each node of a wave once it has been changed, and so never come to the approval.
    skipped_nodes_keep_seats: bool,
    /// The nodes that failed or were rejected before their turn in a wave.
    lost: BTreeSet<usize>,
    /// The nodes that have gone to another wave since this was last taken.
    pub moved: BTreeSet<usize>,
}

/// One wave's nodes, by position.
#[derive(Clone, Debug, Default)]
pub(super) struct Members {
    pool: Vec<usize>,
    /// How many of the pool it takes. `None` is all.
    count: Option<usize>,
    /// How far the pool has been looked through. A node that was passed over never qualifies later.
    looked: usize,
    /// How many members it would have if no node dropped out.
    pub planned: usize,
    pub all: BTreeSet<usize>,
    pub started: BTreeSet<usize>,
    /// The members that failed in the waves' stage.
    pub failed: BTreeSet<usize>,
    /// Its members, and the nodes that would have been members and have dropped out with none in their place.
    pub tally: Tally,
}

#[derive(Clone, Copy, Debug)]
struct Seat {
    wave: usize,
    /// The wave that answers for the node if it drops out.
    home: usize,
    facts: Facts,
}

/// All that a node's wave depends on.
#[derive(Clone, Copy, Debug)]
struct Facts {
    standing: Standing,
    /// In the waves' stage.
    result: Option<NodeState>,
    started_in: Option<usize>,
    /// An operator skipped it while its task was out, and no other node may take its place.
    keeps_seat: bool,
}

/// Users and stored objects count waves from 1.
pub(crate) fn wave_number(index: usize) -> u32 {
    index as u32 + 1
}

impl Facts {
    const UNTOUCHED: Self = Self { standing: Standing::Due(0), result: None, started_in: None, keeps_seat: false };

    /// A task can end with its node skipped, or left out at a checkpoint.
    fn takes_part(self) -> bool {
        match self.result {
            Some(result) => self.keeps_seat || !matches!(result, NodeState::Skipped | NodeState::Rejected),
            None => !matches!(self.standing, Standing::Done { .. }),
        }
    }
}

impl Membership {
    pub fn new(spec: &NodeRolloutSpec, rows: &[Row]) -> Self {
        let nodes = rows.len();
        let of_canaries = |Canaries { count, among, reserves, .. }: &Canaries| {
            let pool = (0..nodes.min(*among as usize)).chain(positions::read(reserves, nodes));
            Members::new(pool, Some(*count))
        };
        let of_pool = |pool: &WavePool| Members::new(positions::read(&pool.targets, nodes).take(nodes), pool.count);
        let listed = spec.canaries.iter().map(of_canaries).chain(spec.waves.iter().map(of_pool));
        let waves: Vec<_> = listed.chain([Members::default()]).collect();

        let last = waves.len() - 1;
        let mut seats = vec![Seat { wave: last, home: last, facts: Facts::UNTOUCHED }; nodes];
        for (index, wave) in waves.iter().enumerate().rev().filter(|(_, wave)| wave.count.is_none()) {
            wave.pool.iter().for_each(|&position| seats[position].home = index);
        }
        let first_disruptive = spec.stages.iter().position(|stage| stage.disruptive);
        let stage = first_disruptive.unwrap_or(spec.stages.len().saturating_sub(1));
        let skipped_nodes_keep_seats = spec.policy.approvers.is_some();
        let mut membership = Self { stage, waves, seats, skipped_nodes_keep_seats, ..Self::default() };

        membership.seat_all();
        membership.waves.iter_mut().for_each(|wave| wave.planned = wave.all.len());
        for (position, row) in rows.iter().enumerate() {
            membership.seats[position].facts = membership.facts(row);
        }
        membership.seat_all();
        membership
    }

    pub fn wave_of(&self, position: usize) -> usize {
        self.seats[position].wave
    }

    /// The wave that the node's task names.
    pub fn started_in(&self, position: usize) -> Option<usize> {
        self.seats[position].facts.started_in
    }

    /// For a wave that is to try the change on some of its pool and has found none: a node of the pool that failed.
    pub fn why_untested(&self, wave: usize) -> Option<usize> {
        let members = Some(&self.waves[wave]).filter(|members| members.count.is_some() && members.all.is_empty())?;
        // One that an earlier wave answers for was never to be this one's.
        members.pool.iter().copied().find(|position| self.lost.contains(position) && self.seats[*position].home > wave)
    }

    /// Takes in a node that has changed. Only a change that no dropping out explains costs a walk over all nodes.
    pub fn update(&mut self, position: usize, row: &Row) {
        let Some(&Seat { wave, home, facts: before }) = self.seats.get(position) else { return };
        let facts = self.facts(row);
        self.lift(position);
        self.seats[position].facts = facts;
        let has_come_in =
            facts.takes_part() && (!before.takes_part() || facts.started_in.is_some_and(|started| started != wave));
        if has_come_in || facts.started_in > self.latest {
            self.seat_all();
        } else if facts.takes_part() {
            self.place(position, wave);
        } else {
            self.place(position, home);
            self.fill_from(wave);
        }
    }

    fn facts(&self, row: &Row) -> Facts {
        let number = row.tasks.get(self.stage).and_then(|task| task.as_ref()?.spec.wave);
        let started_in = number.map(|number| (number as usize).clamp(1, self.waves.len()) - 1);
        let cause = row.tasks.get(self.stage).and_then(|task| task.as_ref()?.status.as_ref()?.cause);
        let keeps_seat = self.skipped_nodes_keep_seats && cause == Some(Cause::Operator);
        Facts { standing: row.standing(), result: row.result_in(self.stage), started_in, keeps_seat }
    }

    fn seat_all(&mut self) {
        for wave in &mut self.waves {
            let (pool, count, planned) = (std::mem::take(&mut wave.pool), wave.count, wave.planned);
            *wave = Members { pool, count, planned, ..Members::default() };
        }
        self.lost.clear();
        self.latest = self.seats.iter().filter_map(|seat| seat.facts.started_in).max();
        let last = self.waves.len() - 1;
        for position in 0..self.seats.len() {
            let Seat { home, facts, .. } = self.seats[position];
            self.place(position, if facts.takes_part() { facts.started_in.unwrap_or(last) } else { home });
        }
        self.fill_from(0);
    }

    /// A wave takes nodes only from later ones, so one pass in order settles all.
    fn fill_from(&mut self, first: usize) {
        for index in first..self.waves.len() {
            while let Some(position) = self.waves[index].next_candidate() {
                let Seat { wave, facts, .. } = self.seats[position];
                // The tasks of 0.1.0 name no wave.
                let is_free = facts.started_in.is_none() && (Some(index) >= self.latest || facts.result.is_some());
                if facts.takes_part() && is_free && wave > index {
                    self.lift(position);
                    self.place(position, index);
                }
            }
        }
    }

    fn lift(&mut self, position: usize) {
        let Seat { wave, facts, .. } = self.seats[position];
        let wave = &mut self.waves[wave];
        wave.tally.remove(facts.standing);
        for set in [&mut wave.all, &mut wave.started, &mut wave.failed, &mut self.lost] {
            set.remove(&position);
        }
    }

    fn place(&mut self, position: usize, index: usize) {
        let seat = &mut self.seats[position];
        if std::mem::replace(&mut seat.wave, index) != index {
            self.moved.insert(position);
        }
        let (wave, facts) = (&mut self.waves[index], seat.facts);
        wave.tally.add(facts.standing);
        if facts.takes_part() {
            wave.all.insert(position);
            wave.started.extend(facts.result.map(|_| position));
            wave.failed.extend(facts.result.filter(|result| result.is_failure()).map(|_| position));
        } else if facts.standing.state().is_failure() {
            self.lost.insert(position);
        }
    }
}

impl Members {
    fn new(pool: impl Iterator<Item = usize>, count: Option<u32>) -> Self {
        Self { pool: pool.collect(), count: count.map(|count| count as usize), ..Self::default() }
    }

    /// Whether no node of the job could ever have been in it.
    pub fn matches_nothing(&self) -> bool {
        self.pool.is_empty()
    }

    /// The next node of the pool, while the wave has room.
    fn next_candidate(&mut self) -> Option<usize> {
        let position = *self.pool.get(self.looked).filter(|_| self.count.is_none_or(|count| self.all.len() < count))?;
        self.looked += 1;
        Some(position)
    }
}
