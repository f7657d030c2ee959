//! A few seconds of fixed seeds. `cargo xtask simulate` runs as many as asked.

use phasegate_simulation::{Failure, History, fault_names, sweep};

/// Seeds are run this many at a time, until they have reached all that they must.
const BATCH: u64 = 200;
const MAX_BATCHES: u64 = 10;

/// What the seeds must reach besides every fault, or a check could pass only because nothing ever comes to it.
const OUTCOMES: &[&str] = &[
    "agent: found its task expired",
    "bounds: concurrency capped",
    "bounds: waves required",
    "broken: came back",
    "broken: not back",
    "broken: rollback failed",
    "call: failed",
    "call: stale before its answer",
    "canaries: followed",
    "checkpoint: held",
    "checkpoint: left out",
    "checkpoint: not Ready",
    "checkpoint: passed",
    "cordon: kept after a failure",
    "cordon: lifted",
    "drain: done",
    "drain: pod evicted",
    "drain: timed out",
    "health gate: failed",
    "health gate: passed",
    "host: compared with a restarted one",
    "host: crashed within a step",
    "host: quiet",
    "host: write landed after its host died",
    "job: plan refused",
    "node: missing",
    "node: not Ready",
    "node: not Ready in time",
    "node: rejected",
    "node: skipped by a plugin",
    "node: skipped by hand",
    "node: superseded",
    "node: stuck",
    "order: ran",
    "order: undelivered",
    "order: withdrawn",
    "pod: cannot pull",
    "pod: ran",
    "recovery: broken",
    "recovery: ready",
    "recovery: rolled back",
    "reply: conflict",
    "reply: name taken",
    "reply: not found",
    "reply: over the budget",
    "request: answer lost",
    "request: dropped",
    "request: landed late",
    "request: overtaken",
    "request: refused",
    "request: slow",
    "rollout: canary failed",
    "rollout: cancelled",
    "rollout: no nodes",
    "rollout: over its tolerance",
    "rollout: planned anew",
    "rollout: succeeded",
    "set: refused",
    "set: steered meanwhile",
    "set: written",
    "task: approved",
    "task: cancelled",
    "task: cleaned up",
    "task: failed",
    "task: skipped by its step",
    "task: succeeded",
    "task: timed out unclaimed",
    "task: timed out while claimed",
    "task: unknown",
    "wait: agent",
    "wait: approval",
    "wait: canary approval",
    "wait: deferred",
    "wait: gate",
    "wait: health gate",
    "wait: job's end",
    "wait: no plugin",
    "wait: no time zone",
    "wait: node locked",
    "wait: node locked by an overdue task",
    "wait: node's own window",
    "wait: not Ready",
    "wait: older job",
    "wait: over the bound",
    "wait: overdue",
    "wait: paused",
    "wait: soak",
    "wait: soak of a wave",
    "wait: stopping",
    "wait: unhealthy",
    "wait: unknown time zone",
    "wait: wave approval",
    "wait: window",
    "wait: zone full",
    "wave: a node gave way",
    "wave: followed",
    "wave: followed after a watched soak",
    "wave: followed after its approval",
    "wave: followed after its soak",
    "wave: followed though cut short",
    "wave: followed though empty",
    "wave: none of it could run",
    "wave: over its tolerance",
];

#[test]
fn fixed_seeds_keep_every_invariant_and_reach_every_fault_and_outcome() {
    let mut missed: Vec<_> = fault_names().chain(OUTCOMES.iter().copied()).collect();
    for batch in 0..MAX_BATCHES {
        let sweep = sweep(batch * BATCH..(batch + 1) * BATCH);
        if let Some(seed) = sweep.failing_seed {
            panic!("{}", Failure::of(seed).expect("a seed that fails does so again"));
        }
        missed.retain(|name| !sweep.reached.contains_key(name));
        if missed.is_empty() {
            return;
        }
    }
    panic!("no history reaches {missed:?}; make it likelier");
}

#[test]
fn a_seed_always_gives_the_same_history() {
    let trace = |seed| History::from_seed(seed).run(true).trace;
    for seed in 0..8 {
        // Another thread has other keys for its hash maps, so their order must not show either.
        let again = std::thread::spawn(move || trace(seed));
        let first = trace(seed);
        assert_eq!(first, again.join().unwrap(), "seed {seed}");
        assert!(first.iter().any(|line| line.contains("every job is deleted")), "seed {seed} stops early");
    }
    assert_ne!(trace(0), trace(1));
}
