//! What must hold for several jobs on shared nodes, whatever the order of events.

use std::collections::{BTreeMap, HashMap};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use phasegate_api::{NodeTask, TaskPhase, yaml};
use phasegate_contract::{Conclusion, Duration, NodeSelection, NodeState, Stage};
use phasegate_rollout::{Board, Fleet};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::world::{Move, World};
use crate::{START, node, rollout};

const NODES: usize = 8;

/// A job's nodes, which of its stages are disruptive, and its policy.
type JobPlan = (Vec<usize>, Vec<bool>, String);

fn job() -> impl Strategy<Value = JobPlan> {
    let choose = |options: &'static [&'static str]| prop::sample::select(options);
    let policy = (
        choose(&["1", "2", "3", "50%"]),
        choose(&["0", "0.3", "1"]),
        choose(&["fail", "skip", "try"]),
        choose(&["null", "null", "{nodes: 1}", "{nodes: 2, soak: 20s}"]),
        choose(&["null", "{stableFor: 5s, timeout: 20s}"]),
    );
    let policy = policy.prop_map(|(concurrency, tolerance, unavailable, canary, gate)| {
        format!(
            "{{timeout: 60s, concurrency: {concurrency}, failureTolerance: {tolerance}, \
             unavailable: {unavailable}, canary: {canary}, healthGate: {gate}}}"
        )
    });
    (prop::collection::vec(0..=NODES, 1..12), prop::collection::vec(prop::bool::weighted(0.7), 1..3), policy)
}

fn any_move() -> impl Strategy<Value = Move> {
    prop_oneof![
        60 => (0..6usize).prop_map(Move::Pass),
        80 => Just(Move::Deliver),
        40 => (0..8usize, prop::bool::weighted(0.9)).prop_map(|(which, stored)| Move::Land { which, stored }),
        60 => (0..8usize, prop::bool::weighted(0.85)).prop_map(|(which, succeeds)| Move::Agent { which, succeeds }),
        8 => (1..40u64).prop_map(Move::Wait),
        6 => Just(Move::Restart),
        2 => (0..6usize).prop_map(Move::TogglePause),
        1 => prop_oneof![(0..6usize).prop_map(Move::Cancel), (0..NODES).prop_map(Move::RemoveNode)],
        2 => (0..6usize, 0..NODES).prop_map(|(job, node)| Move::Skip { job, node }),
        2 => (0..NODES).prop_map(Move::ToggleReady),
    ]
}

fn world(jobs: &[JobPlan], zone_limit: usize) -> World {
    let fleet: Fleet = (0..NODES).map(|index| node(&format!("n{index}"), &format!("zone: z{}", index % 2))).collect();
    let rollouts = jobs.iter().enumerate().map(|(index, (nodes, stages, policy))| {
        let names = NodeSelection::Names(nodes.iter().map(|node| format!("n{node}")).collect());
        let stage =
            |(index, &disruptive)| if disruptive { Stage::disruptive } else { Stage::harmless }(&format!("s{index}"));
        let mut rollout =
            rollout(&format!("job{index}"), names, stages.iter().enumerate().map(stage).collect(), policy, &fleet)
                .unwrap();
        rollout.metadata.creation_timestamp = Some(Time(Duration::from_secs(index as u64).after(START)));
        rollout
    });
    let operator = yaml::one(format!("topology: [{{key: zone, maxDisrupted: {zone_limit}}}]")).unwrap();
    World::new(fleet.clone(), rollouts.collect(), operator)
}

/// Remembers every final result, and checks the stored objects after each move.
#[derive(Default)]
struct Auditor {
    phases: HashMap<String, TaskPhase>,
    states: HashMap<(usize, String), NodeState>,
    conclusions: HashMap<usize, (Conclusion, usize)>,
}

impl Auditor {
    fn check(&mut self, world: &World, zone_limit: usize) {
        let mut holders: BTreeMap<&str, Vec<&NodeTask>> = BTreeMap::new();
        for (name, task) in &world.tasks {
            if task.phase().is_final() || self.phases.contains_key(name) {
                assert_eq!(
                    *self.phases.entry(name.clone()).or_insert(task.phase()),
                    task.phase(),
                    "a final phase changed"
                );
            }
            if task.holds_node() && world.fleet.get(&task.spec.node_name).is_some() {
                holders.entry(&task.spec.node_name).or_default().push(task);
            }
        }
        let mut disrupted: HashMap<&str, usize> = HashMap::new();
        for (node, tasks) in holders.iter().filter(|(_, tasks)| tasks.iter().any(|task| task.spec.disruptive)) {
            assert_eq!(tasks.len(), 1, "a disruptive task shares {node}");
            *disrupted.entry(&world.fleet.get(node).unwrap().labels["zone"]).or_default() += 1;
        }
        assert!(disrupted.values().all(|count| *count <= zone_limit), "{disrupted:?}");
        (0..world.rollouts.len()).for_each(|job| self.check_job(world, job));
    }

    fn check_job(&mut self, world: &World, job: usize) {
        let rollout = &world.rollouts[job];
        let (spec, board) = (&rollout.spec, Board::new(rollout.clone(), world.tasks_of(job).cloned()));
        let running: Vec<_> = world.tasks_of(job).filter(|task| !task.phase().is_final()).collect();
        assert!(running.len() <= spec.policy.concurrency.unwrap().of(spec.targets.len()), "too many in flight");
        assert!(running.iter().all(|task| task.spec.stage == running[0].spec.stage), "two stages run at once");

        let (canaries, canary_stage) = (board.canaries(), &spec.stages[board.canary_stage()].name);
        let canary_task = |at: usize| board.tasks_of(at).find(|task| task.spec.stage == *canary_stage);
        if canaries.iter().any(|&at| canary_task(at).is_none_or(|task| task.phase() != TaskPhase::Succeeded)) {
            let mut others =
                (0..spec.targets.len()).filter(|at| !canaries.contains(at) && board.state(*at) != NodeState::Skipped);
            assert!(others.all(|at| canary_task(at).is_none()), "a node went before the canaries had succeeded");
        }
        for node in board.nodes() {
            let key = (job, node.name);
            if node.state.is_final() || self.states.contains_key(&key) {
                assert_eq!(*self.states.entry(key).or_insert(node.state), node.state, "a final state changed");
            }
        }
        if let Some(conclusion) = rollout.conclusion() {
            let now = (conclusion.clone(), world.tasks_of(job).count());
            assert_eq!(*self.conclusions.entry(job).or_insert(now.clone()), now, "something happened after the end");
            assert_eq!((rollout.status.as_ref().unwrap().totals, running.len()), (board.survey().totals, 0));
        }
    }
}

/// Lets every part take a turn, with no fault.
fn fair_round(world: &mut World, mut check: impl FnMut(&World)) {
    let passes = (0..world.rollouts.len()).rev().map(Move::Pass);
    for next in passes.chain((0..NODES).map(|which| Move::Agent { which, succeeds: true })).chain([Move::Wait(5)]) {
        world.apply(&next);
        while !world.is_quiet() {
            world.apply(&Move::Land { which: 0, stored: true });
            world.apply(&Move::Deliver);
        }
    }
    check(world);
}

proptest! {
    #![proptest_config(Config { cases: 96, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn limits_hold_results_stay_and_every_job_ends(
        jobs in prop::collection::vec(job(), 1..4),
        zone_limit in 1..4usize,
        moves in prop::collection::vec(any_move(), 0..300),
    ) {
        let (mut world, mut auditor) = (world(&jobs, zone_limit), Auditor::default());
        for next in &moves {
            world.apply(next);
            auditor.check(&world, zone_limit);
        }
        world.rollouts.iter_mut().for_each(|rollout| rollout.spec.paused = false);
        let is_settled = |world: &World| {
            world.rollouts.iter().all(|it| it.conclusion().is_some()) && !world.tasks.values().any(NodeTask::holds_node)
        };
        for _ in 0..300 {
            if !is_settled(&world) {
                fair_round(&mut world, |world| auditor.check(world, zone_limit));
            }
        }
        prop_assert!(is_settled(&world), "some job never ends");

        let writes = world.writes();
        world.apply(&Move::Restart);
        fair_round(&mut world, |world| auditor.check(world, zone_limit));
        prop_assert_eq!(world.writes(), writes, "a settled job writes");
    }
}

#[test]
fn an_older_job_gets_its_zone_although_a_younger_one_always_asks_first() {
    let plan = |nodes: &[usize]| (nodes.to_vec(), vec![true], "concurrency: 4".to_owned());
    let mut world = world(&[plan(&[0]), plan(&[2, 4, 6])], 1);
    while world.rollouts[0].conclusion().is_none() {
        fair_round(&mut world, |_| ());
    }
    assert!(world.tasks_of(1).count() < 3);
}
