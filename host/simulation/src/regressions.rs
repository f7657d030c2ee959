//! Faults that the simulation has found in the machine. They are scripted, because a change to the world changes
//! what a seed means.

use phasegate_api::TaskPhase;
use phasegate_rollout::ErrorKind;
use serde_json::{Value, json};

use crate::api::Resource;
use crate::history::{run_until, settle};
use crate::oracle::Check;
use crate::scenario::{JobPlan, NodePlan, Program, START, Scenario, StagePlan, ZONE};
use crate::world::network::{Aim, RequestFault};
use crate::world::{StepFault, World};

/// Plays the script on three nodes of one zone, with several sets of latencies.
fn play(script: impl Fn(&mut World) -> Check) {
    let nodes = ["n0", "n1", "n2"]
        .map(|name| NodePlan { name: name.into(), zone: Some("a"), time_zone: None, pods: Vec::new() })
        .into();
    let scenario = Scenario {
        nodes,
        jobs: Vec::new(),
        operator: Default::default(),
        disruptions_allowed: 0,
        guard_judges_health: false,
        guard_loaded: false,
    };
    for latency_seed in 0..6 {
        let mut world = World::new(latency_seed, true);
        if let Err(violation) = world.set_up(&scenario).and_then(|()| script(&mut world)) {
            panic!("{}\n\n{violation}", world.trace.unwrap().join("\n"));
        }
    }
}

fn job(name: &str, nodes: &[&str], program: Program, policy: Value) -> JobPlan {
    let (nodes, stages) =
        (nodes.iter().map(|node| node.to_string()).collect(), vec![StagePlan { disruptive: true, program }]);
    JobPlan {
        name: name.into(),
        tick: 0,
        is_other_kind: false,
        nodes,
        stages,
        policy: serde_json::from_value(policy).unwrap(),
    }
}

fn phases(world: &World) -> Vec<TaskPhase> {
    world.stored().tasks().map(|task| task.phase()).collect()
}

#[test]
fn a_pod_whose_create_lands_late_runs_once() {
    play(|world| {
        world.network.armed.push((Aim::Create(Resource::Pod), RequestFault::LandsLate));
        world.create_job(&job("job", &["n0"], Program::Pod, json!({})))?;
        settle(world)?;
        assert_eq!(phases(world), [TaskPhase::Succeeded]);
        Ok(())
    });
}

#[test]
fn a_refused_pod_is_not_made_while_the_write_of_its_failure_may_land() {
    play(|world| {
        world.network.armed.push((Aim::Create(Resource::Pod), RequestFault::Refused(ErrorKind::Invalid)));
        world.create_job(&job("job", &["n0"], Program::Pod, json!({})))?;
        run_until(world, |world| world.network.armed.is_empty())?;
        world.network.armed.push((Aim::Write(Resource::Task), RequestFault::LandsLate));
        settle(world)?;
        assert_eq!(phases(world), [TaskPhase::Failed]);
        Ok(())
    });
}

#[test]
fn a_job_whose_window_closes_gives_up_its_place_in_the_zone() {
    play(|world| {
        world.step_faults.push(StepFault::Hangs);
        world.create_job(&job("a-holder", &["n0"], Program::Agent, json!({})))?;
        run_until(world, |world| world.step_faults.is_empty())?;
        let policy =
            json!({"topology": [{"key": ZONE, "maxDisrupted": 1}], "windows": [{"start": "11:00", "end": "12:01"}]});
        for plan in
            [job("b-older", &["n1"], Program::Agent, policy), job("c-younger", &["n2"], Program::Agent, json!({}))]
        {
            let later = world.after(5_000);
            run_until(world, |world| world.next_time() > Some(later))?;
            world.now = later;
            world.create_job(&plan)?;
        }
        run_until(world, |world| phases(world).len() > 1)?;
        let started = world.stored().tasks().last().map(|task| task.spec.job.name.as_str());
        assert_eq!((started, world.now.duration_since(START).as_mins()), (Some("c-younger"), 1));
        Ok(())
    });
}

#[test]
fn a_new_host_keeps_the_result_of_a_node_that_was_skipped_after_its_task() {
    play(|world| {
        world.create_job(&job("job", &["n0", "n1"], Program::Agent, json!({"canary": {"approval": true}})))?;
        settle(world)?;
        world.stop_host(0);
        let rollout = world.stored().all(Resource::Rollout).next().unwrap().clone();
        world.patch(&rollout, json!({"spec": {"skippedNodes": ["n0"]}}))?;
        settle(world)?;
        let status = world.stored().rollouts().next().unwrap().status.clone().unwrap();
        assert_eq!((status.totals.succeeded, status.totals.skipped), (1, 0));
        Ok(())
    });
}

#[test]
fn an_order_starts_once_whichever_of_its_writes_lands_late() {
    for (program, aim) in [
        (Program::Order, Aim::Create(Resource::Order)),
        (Program::Order, Aim::Write(Resource::Order)),
        (Program::PodThenEagerOrder, Aim::Create(Resource::Order)),
    ] {
        play(|world| {
            world.network.armed.extend([(aim, RequestFault::LandsLate); 2]);
            world.create_job(&job("job", &["n0"], program, json!({})))?;
            settle(world)?;
            assert_eq!(phases(world), [TaskPhase::Succeeded]);
            assert_eq!(world.stored().all(Resource::Order).count(), 0);
            Ok(())
        });
    }
}

#[test]
fn an_order_that_was_not_delivered_is_made_again_under_another_name() {
    play(|world| {
        world.step_faults.push(StepFault::CannotPull);
        world.create_job(&job("job", &["n0"], Program::Order, json!({})))?;
        settle(world)?;
        let status = world.stored().tasks().next().and_then(|task| task.status.clone()).unwrap_or_default();
        assert_eq!((status.phase, status.withdrawn_objects, status.step_object), (TaskPhase::Succeeded, 1, None));
        Ok(())
    });
}

#[test]
fn a_restart_does_not_find_a_job_superseded_that_had_stopped_before() {
    play(|world| {
        world.create_job(&job("old", &["n0", "n1", "n2"], Program::ConfirmThenAgent, json!({"concurrency": 2})))?;
        settle(world)?;
        let node = world.stored().named(Resource::Node, "n0").cloned().expect("the scenario has it");
        world.now = world.after(5_000);
        world.remove_node(&node)?;
        world.create_job(&job("young", &["n2"], Program::Agent, json!({})))?;
        settle(world)?;
        world.stop_host(0);
        settle(world)?;
        let old = world.stored().rollouts().find(|rollout| rollout.spec.job.name == "old");
        assert_eq!(old.and_then(|old| old.status.as_ref()).map(|status| status.totals.rejected), Some(0));
        Ok(())
    });
}
