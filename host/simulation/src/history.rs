//! One history: a scenario, the faults that strike it, and the phases that follow when they stop.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use phasegate_api::names::FINALIZER;
use phasegate_rollout::Amendment;
use serde_json::json;

use crate::api::{Object, Resource};
use crate::faults::{FAULTS, Fault};
use crate::oracle::{self, Check, Invariant, Violation, ensure};
use crate::scenario::{Scenario, TIME_ZONE, TIME_ZONES, pick};
use crate::world::World;
use crate::world::network::Network;

/// Far more than any phase needs, so a machine that reaches it is in a loop.
const MAX_PHASE_TICKS: u32 = 10_000;
/// A failing plugin is retried for ever. If nothing is written for this long, all that can go on despite it has.
const STALLED_MILLIS: u64 = 45_000;

#[derive(Clone)]
pub struct History {
    pub(crate) scenario: Scenario,
    /// In the order of their ticks.
    pub(crate) faults: Vec<Injection>,
    pub(crate) latency_seed: u64,
}

/// Faults strike after a number of ticks and not at a time, so that most strike while something is going on.
#[derive(Clone, Copy)]
pub(crate) struct Injection {
    pub tick: u32,
    pub fault: &'static Fault,
    /// Decides the fault's details, apart from every other choice, so that shrinking leaves them alone.
    pub seed: u64,
}

/// How a history went.
pub struct Outcome {
    pub violation: Option<Violation>,
    /// The names of the faults and outcomes that it met.
    pub reached: BTreeSet<&'static str>,
    /// What happened, line by line, if that was asked for.
    pub trace: Vec<String>,
}

impl History {
    pub fn from_seed(seed: u64) -> Self {
        // The generator's first numbers from neighbouring seeds are alike.
        let mut rng = Rng::with_seed(seed).fork();
        let scenario = Scenario::random(&mut rng);
        // Each history has only some kinds of fault, so that no kind always hides what another would show.
        let share = pick(&mut rng, &[25, 50, 100]);
        let kinds = FAULTS.iter().filter(|_| rng.u8(..100) < share);
        let weighted: Vec<_> = kinds.flat_map(|fault| std::iter::repeat_n(fault, fault.weight as usize)).collect();
        let count = pick(&mut rng, &[2, 6, 12, 20, 30]);
        let inject =
            |_| Some(Injection { tick: rng.u32(..scenario.ticks()), fault: rng.choice(&weighted)?, seed: rng.u64(..) });
        let mut faults: Vec<_> = (0..count).filter_map(inject).collect();
        faults.sort_by_key(|injection| injection.tick);
        Self { scenario, faults, latency_seed: rng.u64(..) }
    }

    pub fn run(&self, traced: bool) -> Outcome {
        let mut world = World::new(self.latency_seed, traced);
        let checked = catch_unwind(AssertUnwindSafe(|| self.play(&mut world))).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(Violation { invariant: Invariant::NoPanic, detail: text.unwrap_or_default().into() })
        });
        Outcome { violation: checked.err(), reached: world.take_reached(), trace: world.trace.unwrap_or_default() }
    }

    fn play(&self, world: &mut World) -> Check {
        world.set_up(&self.scenario)?;
        self.inject_faults(world)?;
        stop_faults(world)?;
        self.steer_waiting_jobs(world)?;
        clear_waits(world)?;
        delete_jobs(world)
    }

    fn inject_faults(&self, world: &mut World) -> Check {
        let ticks = self.faults.iter().map(|it| it.tick).chain(self.scenario.jobs.iter().map(|job| job.tick));
        for tick in 0..=ticks.max().unwrap_or_default() {
            self.scenario.jobs.iter().filter(|job| job.tick == tick).try_for_each(|job| world.create_job(job))?;
            for Injection { fault, seed, .. } in self.faults.iter().filter(|it| it.tick == tick) {
                let mut rng = Rng::with_seed(*seed);
                // The fault strikes somewhere between two ticks.
                let later = world.after(pick(&mut rng, &[0, 0, 100, 2_000, 20_000]));
                world.now = world.next_time().map_or(later, |next| next.clamp(world.now, later));
                world.note_disturbance();
                if let Some(checked) = (fault.apply)(world, &mut rng) {
                    world.reached.insert(fault.name);
                    checked?;
                }
            }
            world.tick()?;
        }
        Ok(())
    }

    /// People steer a job mostly while it waits for them, and few ticks pass then. So those faults strike once more.
    fn steer_waiting_jobs(&self, world: &mut World) -> Check {
        world.log(|| "PHASE: the jobs that wait are steered".into());
        for Injection { fault, seed, .. } in self.faults.iter().filter(|it| it.fault.steers()) {
            if world.stored().rollouts().all(|rollout| rollout.conclusion().is_some()) {
                break;
            }
            world.note_disturbance();
            (fault.apply)(world, &mut Rng::with_seed(!*seed)).transpose()?;
            settle(world)?;
        }
        Ok(())
    }
}

/// The network and the host recover, and all that only a person can mend stays. Every job ends or names its wait.
fn stop_faults(world: &mut World) -> Check {
    world.log(|| "PHASE: no more faults are injected".into());
    if world.plugins.are_failing() {
        let run_until_stalled = |world: &mut World, millis| {
            let since = world.now;
            let is_stalled =
                |world: &World| world.now.duration_since(world.last_progress.max(since)).as_millis() > millis;
            run_until(world, is_stalled).map(|()| (world.last_progress, oracle::neglected_nodes(&world.facts())))
        };
        (world.network, world.crash) = (Network::default(), None);
        run_until(world, World::host_is_up)?;
        let first = run_until_stalled(world, STALLED_MILLIS.into())?;
        if !first.1.is_empty() && first == run_until_stalled(world, STALLED_MILLIS.into())? {
            return Err(Invariant::Isolation.broken(format!("a plugin fails elsewhere, and so {:?} wait", first.1)));
        }
        world.log(|| "PHASE: the plugins stop failing".into());
        world.note_disturbance();
        world.plugins.stop_failing();
        world.reload();
    }
    settle(world)
}

/// People do all that a wait can ask of them. Every job ends, and every node is released.
fn clear_waits(world: &mut World) -> Check {
    world.log(|| "PHASE: every wait is cleared".into());
    world.note_disturbance();
    world.server.disruptions_allowed = u32::MAX;
    world.step_faults.clear();
    if world.plugins.removed || world.plugins.guard_loaded {
        world.plugins.removed = false;
        world.plugins.remove_guard();
        world.reload();
    }
    world.agents.dead.clone().iter().for_each(|node| world.revive_agent(node));
    for node in select(world, Resource::Node, |_| true) {
        world.set_ready(&node, true)?;
        if TIME_ZONES.iter().all(|(name, _)| node.label(TIME_ZONE) != Some(name)) {
            world.patch(&node, json!({"metadata": {"labels": {TIME_ZONE: "UTC"}}}))?;
        }
    }
    // A node that only failed to come back is now found well without anyone's word.
    settle(world)?;
    // A job whose plugin was missing gets its rollout only now, so that takes a second round.
    for _ in 0..2 {
        world.release_broken_nodes()?;
        for rollout in select(world, Resource::Rollout, |it| it.rollout().conclusion().is_none()) {
            world.note_disturbance();
            let waves: Vec<_> = (1..=rollout.rollout().spec.waves.len() + 1).collect();
            let spec = json!({"paused": null, "canaryApproved": true, "approvedWaves": waves, "approvedNodes": ["*"]});
            world.patch(&rollout, json!({"spec": spec}))?;
            lower_tolerances(world, &rollout.uid)?;
        }
        settle(world)?;
    }
    oracle::check_all_ended(&world.facts())
}

/// Brings the tolerances of a job and its waves within the operator's bound, by `job set` alone.
fn lower_tolerances(world: &mut World, rollout_uid: &str) -> Check {
    let bound = world.plugins.operator.bounds.as_ref().and_then(|bounds| bounds.failure_tolerance);
    let stored = |world: &World| world.stored().with_uid(Resource::Rollout, rollout_uid).cloned();
    let Some(rollout) = stored(world).filter(|_| bound.is_some()) else { return Ok(()) };
    let spec = &rollout.rollout().spec;
    let waves = (1 + u32::from(spec.canaries.is_some())..).zip(&spec.policy.waves);
    let tolerances = waves.map(|(number, wave)| (Some(number), wave.failure_tolerance));
    for (wave, _) in tolerances.chain([(None, spec.policy.failure_tolerance)]).filter(|(_, it)| *it > bound) {
        let asked = Amendment { wave, failure_tolerance: bound, ..Amendment::default() };
        stored(world).map_or(Ok(()), |rollout| world.set_policy(&rollout, &asked, 0))?;
    }
    Ok(())
}

/// Every job is deleted. Nothing of any is left.
fn delete_jobs(world: &mut World) -> Check {
    world.log(|| "PHASE: every job is deleted".into());
    select(world, Resource::Job, |_| true).iter().try_for_each(|job| world.delete(job))?;
    settle(world)?;
    for resource in [Resource::Task, Resource::Rollout] {
        for object in select(world, resource, |object| object.finalizers().any(|it| it != FINALIZER)) {
            let ours: Vec<_> = object.finalizers().filter(|it| *it == FINALIZER).collect();
            world.patch(&object, json!({"metadata": {"finalizers": ours}}))?;
        }
    }
    settle(world)?;
    world.release_broken_nodes()?;
    settle(world)?;
    oracle::check_nothing_left(&world.facts())
}

fn select(world: &World, resource: Resource, fits: impl Fn(&Object) -> bool) -> Vec<std::rc::Rc<Object>> {
    world.stored().all(resource).filter(|object| fits(object)).cloned().collect()
}

/// Runs until nothing is left to happen. Faults that are still armed strike on the way.
pub(crate) fn settle(world: &mut World) -> Check {
    run_until(world, |_| false)
}

pub(crate) fn run_until(world: &mut World, done: impl Fn(&World) -> bool) -> Check {
    let mut ticks = 0;
    while world.next_time().is_some() && !done(world) {
        ticks += 1;
        ensure!(ticks < MAX_PHASE_TICKS, Invariant::Settled, "the host is still busy after {ticks} ticks");
        world.tick()?;
    }
    Ok(())
}
