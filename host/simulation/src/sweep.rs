//! Runs many seeds on all cores, and explains the first that fails.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::history::History;
use crate::oracle::Violation;
use crate::shrink::shrink;

/// The end of a longer trace is what explains its failure.
const MAX_TRACE_LINES: usize = 150;

#[derive(Debug, Default)]
pub struct Sweep {
    pub histories: u64,
    /// In how many histories each fault and outcome was met.
    pub reached: BTreeMap<&'static str, u64>,
    /// The lowest seed that fails, however many cores there are.
    pub failing_seed: Option<u64>,
}

/// Stops at the first failure.
pub fn sweep(seeds: Range<u64>) -> Sweep {
    let (next, end) = (AtomicU64::new(seeds.start), AtomicU64::new(seeds.end));
    let work = || {
        let mut part = Sweep::default();
        let seeds = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for seed in seeds.take_while(|seed| *seed < end.load(Ordering::Relaxed)) {
            let outcome = History::from_seed(seed).run(false);
            part.histories += 1;
            outcome.reached.into_iter().for_each(|name| *part.reached.entry(name).or_default() += 1);
            if outcome.violation.is_some() {
                end.fetch_min(seed, Ordering::Relaxed);
            }
        }
        part
    };
    let mut all = Sweep::default();
    std::thread::scope(|scope| {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        for thread in (0..cores).map(|_| scope.spawn(work)).collect::<Vec<_>>() {
            let part = thread.join().expect("a history catches its own panics");
            all.histories += part.histories;
            part.reached.into_iter().for_each(|(name, count)| *all.reached.entry(name).or_default() += count);
        }
    });
    Sweep { failing_seed: Some(end.into_inner()).filter(|seed| *seed < seeds.end), ..all }
}

/// A failing seed with its shrunk history, which prints as a report.
pub struct Failure {
    seed: u64,
    history: History,
    violation: Violation,
    trace: Vec<String>,
}

impl Failure {
    /// Shrinks the history for as long as it breaks the same invariant. `None` if the seed passes.
    pub fn of(seed: u64) -> Option<Self> {
        let history = History::from_seed(seed);
        let invariant = history.run(false).violation?.invariant;
        let history = shrink(history, |it| it.run(false).violation.is_some_and(|it| it.invariant == invariant));
        let outcome = history.run(true);
        Some(Self { seed, history, violation: outcome.violation?, trace: outcome.trace })
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seed, history, violation, trace } = self;
        writeln!(f, "Seed {seed} fails. Its history, shrunk:\n\n{}", history.scenario)?;
        let (early, late) = trace.split_at(trace.len().saturating_sub(MAX_TRACE_LINES));
        early.iter().filter(|line| line.contains("FAULT")).try_for_each(|line| writeln!(f, "{line}"))?;
        if !early.is_empty() {
            writeln!(f, "(of the first {} lines, only the faults are shown)", early.len())?;
        }
        late.iter().try_for_each(|line| writeln!(f, "{line}"))?;
        write!(f, "\n{violation}\n\nReplay it with: cargo xtask simulate --seed {seed}")
    }
}
