//! Everything that can be done to a world in the middle of a history. To add a fault, add a row and its function.

use std::rc::Rc;

use fastrand::Rng;
use phasegate_rollout::{Amendment, ErrorKind, Query, Request};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::api::{Object, Resource};
use crate::oracle::{Actor, Check};
use crate::plugins::{Gate, NodeRule};
use crate::scenario::{
    JobPlan, NodePlan, TIME_ZONE, Workload, ZONE, pick, random_concurrency, random_operator_policy, random_time_zone,
    random_tolerance, random_waves, random_windows, random_zone,
};
use crate::world::network::{Aim, RequestFault};
use crate::world::user::FOREIGN_FINALIZER;
use crate::world::{StepFault, World};

pub struct Fault {
    pub name: &'static str,
    /// How often it is chosen, beside the others.
    pub weight: u32,
    pub apply: fn(&mut World, &mut Rng) -> Applied,
}

/// `None` if the world has nothing that the fault could be done to. Otherwise the outcome of the checks on its writes.
type Applied = Option<Check>;

const fn fault(name: &'static str, weight: u32, apply: fn(&mut World, &mut Rng) -> Applied) -> Fault {
    Fault { name, weight, apply }
}

pub const FAULTS: &[Fault] = &[
    fault("crash within a step", 10, crash),
    fault("restart", 5, restart),
    fault("failover", 4, failover),
    fault("request fault", 40, request_fault),
    fault("outage", 3, outage),
    fault("stalled watch", 10, stall_watch),
    fault("reload", 3, reload),
    fault("plugin removed or restored", 3, toggle_plugin),
    fault("operator's policy changed", 8, change_operator_policy),
    fault("guard's gate", 7, set_gate),
    fault("verdict on a node", 18, set_node_rule),
    fault("guard removed", 2, remove_guard),
    fault("step fault", 14, step_fault),
    fault("agent killed or revived", 6, toggle_agent),
    fault("node NotReady or Ready", 10, toggle_ready),
    fault("node goes silent", 6, silence_node),
    fault("broken nodes released", 4, release_nodes),
    fault("blackout", 4, blackout),
    fault("node deleted", 2, delete_node),
    fault("node replaced", 2, replace_node),
    fault("node relabelled", 5, relabel_node),
    fault("node cordoned or uncordoned by hand", 4, toggle_cordon),
    fault("pod scheduled", 2, schedule_pod),
    fault("disruption budget", 3, set_budget),
    fault("step pod deleted", 4, delete_step_pod),
    fault("step object deleted", 4, |world, rng| delete_any(world, rng, Resource::Order)),
    fault("pause or resume", 6, toggle_pause),
    fault("approve", 8, approve),
    fault("skip", 5, skip),
    fault("cancel", 3, cancel),
    fault("retry", 3, retry),
    fault("job edited", 6, edit_job),
    fault("wave approved", 8, approve_wave),
    fault("job set: concurrency, tolerance or soak", 12, set_limit),
    fault("job set: windows", 6, set_windows),
    fault("job set: waves", 12, set_waves),
    fault("job set: release", 3, release_node),
    fault("job ended by its plugin", 1, end_job),
    fault("job deleted", 3, delete_job),
    fault("job replaced", 2, replace_job),
    fault("rollout deleted", 2, |world, rng| delete_any(world, rng, Resource::Rollout)),
    fault("task deleted", 3, |world, rng| delete_any(world, rng, Resource::Task)),
    fault("foreign finalizer", 2, add_finalizer),
];

impl Fault {
    /// Whether it changes the policy of a job that is running.
    pub fn steers(&self) -> bool {
        ["job set", "wave approved", "operator's policy"].iter().any(|start| self.name.starts_with(start))
    }
}

/// Notes what a fault does, in the trace.
fn say(world: &mut World, line: impl FnOnce() -> String) -> Applied {
    world.log(|| format!("FAULT: {}", line()));
    Some(Ok(()))
}

fn any_where(world: &World, rng: &mut Rng, resource: Resource, fits: impl Fn(&Object) -> bool) -> Option<Rc<Object>> {
    let objects: Vec<_> = world.stored().all(resource).filter(|object| fits(object)).collect();
    rng.choice(objects).cloned()
}

fn any(world: &World, rng: &mut Rng, resource: Resource) -> Option<Rc<Object>> {
    any_where(world, rng, resource, |_| true)
}

/// Half of the time one that a task is working on, where a fault does most.
fn any_node(world: &World, rng: &mut Rng) -> Option<Rc<Object>> {
    let is_busy =
        |node: &Object| world.stored().tasks().any(|task| task.holds_node() && task.spec.node_uid == node.uid);
    let busy = any_where(world, rng, Resource::Node, is_busy);
    busy.filter(|_| rng.bool()).or_else(|| any(world, rng, Resource::Node))
}

fn patch(world: &mut World, object: &Object, patch: Value) -> Applied {
    say(world, || format!("{} is patched with {patch}", object.key));
    Some(world.patch(object, patch))
}

fn delete(world: &mut World, object: &Object) -> Applied {
    say(world, || format!("{} is deleted", object.key));
    Some(world.delete(object))
}

fn delete_any(world: &mut World, rng: &mut Rng, resource: Resource) -> Applied {
    let object = any(world, rng, resource)?;
    delete(world, &object)
}

fn crash(world: &mut World, rng: &mut Rng) -> Applied {
    world.crash = Some(rng.fork());
    say(world, || "the host will crash in its next step that sends a request".into())
}

fn restart(world: &mut World, rng: &mut Rng) -> Applied {
    world.host_is_up().then_some(())?;
    let (pause, pod_list_delay) = (pick(rng, &[0, 100, 15_000, 90_000]), pick(rng, &[0, 0, 3_000]));
    world.stop_host(pause);
    world.network.pod_list_delay_millis = pod_list_delay;
    say(world, || {
        format!("the host is killed; the next starts after {pause} ms and lists pods {pod_list_delay} ms later")
    })
}

/// The old host dies with writes on their way that land late. The fence keeps the next waiting for them.
fn failover(world: &mut World, rng: &mut Rng) -> Applied {
    world.network.armed.extend([(Aim::Any, RequestFault::LandsLate); 2]);
    world.crash = Some(rng.fork());
    say(world, || "the host will lose its lease with writes on their way".into())
}

fn request_fault(world: &mut World, rng: &mut Rng) -> Applied {
    use RequestFault::*;
    use Resource::*;
    let creates = [Task, Task, Task, Pod, Order].map(Aim::Create);
    let writes = [Task, Task, Rollout, Rollout, Node, Pod, Order].map(Aim::Write);
    let aim = pick(rng, &[&creates[..], &writes, &[Aim::Any, Aim::Any, Aim::Read]].concat());
    let refusal = Refused(pick(rng, &[ErrorKind::Other, ErrorKind::Forbidden, ErrorKind::Invalid]));
    let fault = pick(rng, &[Dropped, LostAnswer, LostAnswer, LandsLate, LandsLate, Slow, Slow, Overtaken, refusal]);
    world.network.armed.push((aim, fault));
    say(world, || format!("the next request that is {aim:?} will meet {fault:?}"))
}

/// A refusal is what a host meets whose lease is not current.
fn outage(world: &mut World, rng: &mut Rng) -> Applied {
    let fault = pick(rng, &[RequestFault::Dropped, RequestFault::LostAnswer, RequestFault::Refused(ErrorKind::Other)]);
    let millis = rng.u64(500..12_000);
    world.network.outage = Some((world.after(millis), fault));
    say(world, || format!("for {millis} ms every request meets {fault:?}"))
}

fn stall_watch(world: &mut World, rng: &mut Rng) -> Applied {
    let (resource, millis) = (pick(rng, &Resource::ALL), pick(rng, &[500, 3_000, 10_000, 35_000]));
    world.network.stalls.insert(resource, world.after(millis));
    say(world, || format!("the watch of {} stalls for {millis} ms", resource.kind()))
}

fn reload(world: &mut World, _: &mut Rng) -> Applied {
    world.reload();
    say(world, || "the plugins are reloaded".into())
}

fn toggle_plugin(world: &mut World, _: &mut Rng) -> Applied {
    world.plugins.removed ^= true;
    world.reload();
    let done = if world.plugins.removed { "removed" } else { "restored" };
    say(world, || format!("the kind's plugin is {done}"))
}

fn change_operator_policy(world: &mut World, rng: &mut Rng) -> Applied {
    let policy = random_operator_policy(rng);
    // Required waves refuse a job's own canary, and an edit that cannot be planned is tried again for ever.
    let is_edited = world.stored().all(Resource::Job).any(|job| job.value["spec"]["version"] != 1);
    (!is_edited || !policy.contains_key("waves")).then_some(())?;
    world.configure_operator(&policy);
    say(world, || format!("the operator's policy is now {}", Value::from(policy)))
}

fn load_guard(world: &mut World) {
    if !std::mem::replace(&mut world.plugins.guard_loaded, true) {
        world.reload();
    }
}

fn remove_guard(world: &mut World, _: &mut Rng) -> Applied {
    world.plugins.guard_loaded.then_some(())?;
    world.plugins.remove_guard();
    world.reload();
    say(world, || "the guard is removed".into())
}

fn set_gate(world: &mut World, rng: &mut Rng) -> Applied {
    let job = any(world, rng, Resource::Job)?;
    let from = pick(rng, &[0, 500, 5_000]);
    let freeze = Gate::Freeze(world.after(from), world.after(from + 50_000));
    let gate = pick(rng, &[Gate::Open, Gate::Closed, Gate::Closed, freeze, freeze, Gate::Failing]);
    load_guard(world);
    world.plugins.jobs.get_mut(&job.uid)?.gate = gate;
    world.outdate(|it, query| {
        it.uid == job.uid && matches!(query, Query::Gate { .. } | Query::Recheck { .. } | Query::Health { .. })
    });
    say(world, || format!("the guard's gate for {} is {gate:?}", job.key.name))
}

fn set_node_rule(world: &mut World, rng: &mut Rng) -> Applied {
    use NodeRule::*;
    // Half of the time it is a node whose task is out, and may yet come to a checkpoint.
    let task = any_where(world, rng, Resource::Task, |task| task.task().holds_node()).filter(|_| rng.bool());
    let task = task.map(|task| task.task().spec.clone());
    let job = any_where(world, rng, Resource::Job, |job| task.as_ref().is_none_or(|task| task.job.uid == job.uid))?;
    let for_a_time = Defer(Some(world.after(30_000)));
    let rule = pick(rng, &[Defer(None), Defer(None), for_a_time, Skip, Reject, GuardFails, NoSteps, PlanFails]);
    load_guard(world);
    let rules = world.plugins.jobs.get_mut(&job.uid)?;
    let node = task.map(|task| task.node_name).or_else(|| rng.choice(&rules.plan.nodes).cloned())?;
    let rule = rules.nodes.remove(&node).is_none().then_some(rule);
    rules.nodes.extend(rule.map(|rule| (node.clone(), rule)));
    world.outdate(|it, query| it.uid == job.uid && !matches!(query, Query::Job | Query::Gate { .. }));
    say(world, || format!("the plugins' rule for {node} in {} is {rule:?}", job.key.name))
}

fn step_fault(world: &mut World, rng: &mut Rng) -> Applied {
    use StepFault::*;
    let fault = pick(rng, &[Fails, Fails, Hangs, Hangs, CannotPull, BreaksNode, BreaksNode, SilencesNode]);
    // The second is often the rollback of the first.
    let faults = [Fails].into_iter().filter(|_| rng.u8(..3) == 0).chain([fault]).collect::<Vec<_>>();
    world.step_faults.extend(&faults);
    say(world, || format!("the next steps that start, last first: {faults:?}"))
}

fn toggle_agent(world: &mut World, rng: &mut Rng) -> Applied {
    if let Some(node) = rng.choice(&world.agents.dead).cloned() {
        world.revive_agent(&node);
        return say(world, || format!("the agent of {node} is back"));
    }
    let node = any_node(world, rng)?;
    world.kill_agent(&node.key.name);
    say(world, || format!("the agent of {} is killed", node.key.name))
}

fn toggle_ready(world: &mut World, rng: &mut Rng) -> Applied {
    let down = any_where(world, rng, Resource::Node, |node| !node.is_ready());
    let node = down.filter(|_| rng.bool()).or_else(|| any_node(world, rng))?;
    say(world, || format!("{} turns {}", node.key, if node.is_ready() { "NotReady" } else { "Ready" }));
    Some(world.set_ready(&node, !node.is_ready()))
}

fn silence_node(world: &mut World, rng: &mut Rng) -> Applied {
    let node = any_node(world, rng)?;
    world.silence(&node);
    say(world, || format!("{} stops its heartbeats", node.key))
}

/// Most marks are made long after the last fault has struck, so the release may come later.
fn release_nodes(world: &mut World, rng: &mut Rng) -> Applied {
    let delay = pick(rng, &[0, 3_000, 45_000, 90_000]);
    world.release_broken_nodes_after(delay);
    say(world, || format!("in {delay} ms, every node that is broken will be released"))
}

/// The agent is back after its task's deadline, and before any host could time the task out.
fn blackout(world: &mut World, rng: &mut Rng) -> Applied {
    let task = any_where(world, rng, Resource::Task, |it| it.task().holds_node() && it.task().claim().is_none())?;
    let node = task.task().spec.node_name.clone();
    world.host_is_up().then_some(())?;
    world.stop_host(400_000);
    world.kill_agent_for(&node, 330_000);
    say(world, || format!("the host is down for 400 s, and the agent of {node} for 330 s"))
}

fn delete_node(world: &mut World, rng: &mut Rng) -> Applied {
    let node = any_node(world, rng)?;
    say(world, || format!("{} is deleted", node.key));
    Some(world.remove_node(&node))
}

fn replace_node(world: &mut World, rng: &mut Rng) -> Applied {
    let node = any_node(world, rng)?;
    say(world, || format!("{} is replaced by another of its name", node.key));
    let plan = NodePlan { pods: vec![Workload::Plain], ..NodePlan::random(node.key.name.clone(), rng) };
    Some(world.remove_node(&node).and_then(|()| world.add_node(&plan)))
}

fn relabel_node(world: &mut World, rng: &mut Rng) -> Applied {
    let node = any_node(world, rng)?;
    let labels =
        if rng.u8(..3) == 0 { json!({TIME_ZONE: random_time_zone(rng)}) } else { json!({ZONE: random_zone(rng)}) };
    patch(world, &node, json!({"metadata": {"labels": labels}}))
}

/// A cordon made by hand while the host's annotation is still there cannot be told from the host's own, so none is.
fn toggle_cordon(world: &mut World, rng: &mut Rng) -> Applied {
    let node = any_node(world, rng).filter(|node| node.is_cordoned() || node.cordoned_by().is_none())?;
    patch(world, &node, json!({"spec": {"unschedulable": (!node.is_cordoned()).then_some(true)}}))
}

fn schedule_pod(world: &mut World, rng: &mut Rng) -> Applied {
    let node = any_node(world, rng).filter(|node| !node.is_cordoned())?;
    say(world, || format!("a pod is scheduled on {}", node.key));
    Some(world.add_workload(&node.key.name, Workload::Budgeted))
}

fn set_budget(world: &mut World, rng: &mut Rng) -> Applied {
    let allowed = pick(rng, &[0, 0, 1, 100]);
    world.server.disruptions_allowed = allowed;
    say(world, || format!("the disruption budget lets {allowed} more pods go"))
}

fn delete_step_pod(world: &mut World, rng: &mut Rng) -> Applied {
    let pod = any_where(world, rng, Resource::Pod, |pod| pod.owner_task().is_some())?;
    delete(world, &pod)
}

fn toggle_pause(world: &mut World, rng: &mut Rng) -> Applied {
    let paused = any_where(world, rng, Resource::Rollout, |it| it.rollout().spec.paused);
    let rollout = paused.or_else(|| any(world, rng, Resource::Rollout))?;
    patch(world, &rollout, json!({"spec": {"paused": !rollout.rollout().spec.paused}}))
}

fn approve(world: &mut World, rng: &mut Rng) -> Applied {
    let rollout = any(world, rng, Resource::Rollout)?;
    let spec = &rollout.rollout().spec;
    let node = rng.choice(&spec.targets).map(|target| target.name.as_str()).filter(|_| rng.bool()).unwrap_or("*");
    let nodes = [&spec.approved_nodes[..], &[node.into()]].concat();
    patch(
        world,
        &rollout,
        json!({"spec": pick(rng, &[json!({"canaryApproved": true}), json!({"approvedNodes": nodes})])}),
    )
}

fn skip(world: &mut World, rng: &mut Rng) -> Applied {
    let rollout = any(world, rng, Resource::Rollout)?;
    let spec = &rollout.rollout().spec;
    let nodes = [&spec.skipped_nodes[..], std::slice::from_ref(&rng.choice(&spec.targets)?.name)].concat();
    patch(world, &rollout, json!({"spec": {"skippedNodes": nodes}}))
}

fn cancel(world: &mut World, rng: &mut Rng) -> Applied {
    let rollout = any(world, rng, Resource::Rollout)?;
    patch(
        world,
        &rollout,
        json!({"spec": {"cancelled": true, "cancelReason": pick(rng, &[None, Some("the task was deleted")])}}),
    )
}

/// As `phasegate job retry` does it: a new job for the nodes on which an ended one did not succeed.
fn retry(world: &mut World, rng: &mut Rng) -> Applied {
    let job = any_where(world, rng, Resource::Job, |job| job.value["status"]["phase"] == "Failed")?;
    let mut plan = world.plugins.jobs[&job.uid].plan.clone();
    let succeeded = |node: &String| {
        let tasks = world.stored().tasks().filter(|task| task.spec.job.uid == job.uid && task.spec.node_name == *node);
        tasks.filter(|task| task.phase() == phasegate_api::TaskPhase::Succeeded).count() == plan.stages.len()
    };
    plan.nodes = plan.nodes.iter().filter(|node| !succeeded(node)).cloned().collect();
    plan.name = format!("{}-retry{}", plan.name, world.server.version());
    say(world, || format!("{} is retried on {:?}", job.key.name, plan.nodes));
    Some(world.create_job(&plan))
}

fn edit_job(world: &mut World, rng: &mut Rng) -> Applied {
    let operator = &world.plugins.operator;
    let requires_waves = operator.bounds.as_ref().is_some_and(|bounds| bounds.require_waves);
    // An edit that cannot be planned is tried again for ever, and only a canary can bring that about here.
    let can_be_planned = |job: &Object| {
        let canary = world.plugins.jobs[&job.uid].plan.policy.get("canary");
        canary.is_none_or(|canary| canary["selector"].is_null() && !requires_waves)
    };
    let job = any_where(world, rng, Resource::Job, can_be_planned)?;
    // A new plan then has its nodes in other positions.
    world.plugins.jobs.get_mut(&job.uid)?.plan.nodes.reverse();
    patch(world, &job, json!({"spec": {"version": rng.u8(2..)}}))
}

fn any_running_rollout(world: &World, rng: &mut Rng) -> Option<Rc<Object>> {
    any_where(world, rng, Resource::Rollout, |it| it.rollout().conclusion().is_none())
}

/// Whether or not the wave has ended.
fn approve_wave(world: &mut World, rng: &mut Rng) -> Applied {
    let rollout = any_running_rollout(world, rng)?;
    let spec = &rollout.rollout().spec;
    let numbered = (1 + u32::from(spec.canaries.is_some())..).zip(&spec.policy.waves);
    let (number, _) = rng.choice(numbered.filter(|(_, wave)| wave.approval).collect::<Vec<_>>())?;
    let approved = [&spec.approved_waves[..], &[number]].concat();
    patch(world, &rollout, json!({"spec": {"approvedWaves": approved}}))
}

fn parse<T: DeserializeOwned>(value: Value) -> Option<T> {
    serde_json::from_value(value).expect("a scenario's policy is valid")
}

fn set(world: &mut World, rng: &mut Rng, asked: Amendment) -> Applied {
    let (rollout, delay) = (any_running_rollout(world, rng)?, pick(rng, &[0, 0, 30, 500, 8_000]));
    say(world, || format!("job set, which takes {delay} ms, asks of {} for {asked:?}", rollout.key));
    Some(world.set_policy(&rollout, &asked, delay))
}

fn set_limit(world: &mut World, rng: &mut Rng) -> Applied {
    let mut asked = Amendment { wave: rng.bool().then(|| rng.u32(1..=3)), ..Amendment::default() };
    match rng.u8(..if asked.wave.is_some() { 3 } else { 2 }) {
        0 => asked.concurrency = parse(random_concurrency(rng)),
        1 => asked.failure_tolerance = parse(random_tolerance(rng)),
        _ => asked.soak = parse(pick(rng, &["1s", "70s"]).into()),
    }
    set(world, rng, asked)
}

fn set_windows(world: &mut World, rng: &mut Rng) -> Applied {
    let windows = parse(if rng.u8(..3) == 0 { json!([]) } else { random_windows(rng) });
    set(world, rng, Amendment { windows, ..Amendment::default() })
}

fn set_waves(world: &mut World, rng: &mut Rng) -> Applied {
    let waves = parse(if rng.u8(..6) == 0 { json!([]) } else { random_waves(rng) });
    set(world, rng, Amendment { waves, ..Amendment::default() })
}

/// As `job set --release` does it, for a node that a task which has ended still holds.
fn release_node(world: &mut World, rng: &mut Rng) -> Applied {
    let is_due = |task: &Object| task.task().phase().is_final() && task.task().locks_node();
    let task = any_where(world, rng, Resource::Task, is_due)?;
    let spec = &task.task().spec;
    let rollout = any_where(world, rng, Resource::Rollout, |it| it.rollout().spec.job == spec.job)?;
    let nodes = [&rollout.rollout().spec.skipped_nodes[..], std::slice::from_ref(&spec.node_name)].concat();
    patch(world, &rollout, json!({"spec": {"skippedNodes": nodes}}))
}

fn end_job(world: &mut World, rng: &mut Rng) -> Applied {
    let job = any_where(world, rng, Resource::Job, |job| !job.has_ended())?;
    say(world, || format!("{} is ended by its plugin", job.key));
    Some(world.write(Actor::User, &Request::SetStatus(job.versioned_reference(), json!({"phase": "Failed"}))))
}

fn delete_job(world: &mut World, rng: &mut Rng) -> Applied {
    delete_any(world, rng, Resource::Job)
}

/// The job's finalizer is taken off first, so the job loop never sees it go.
fn replace_job(world: &mut World, rng: &mut Rng) -> Applied {
    let job = any_where(world, rng, Resource::Job, |job| !job.is_deleting())?;
    say(world, || format!("{} is removed by force and created again", job.key));
    let plan: JobPlan = world.plugins.jobs[&job.uid].plan.clone();
    let removed = world.patch(&job, json!({"metadata": {"finalizers": null}})).and_then(|()| world.delete(&job));
    Some(removed.and_then(|()| world.create_job(&plan)))
}

fn add_finalizer(world: &mut World, rng: &mut Rng) -> Applied {
    let resource = pick(rng, &[Resource::Task, Resource::Rollout]);
    let fits = |object: &Object| !object.is_deleting() && object.finalizers().all(|it| it != FOREIGN_FINALIZER);
    let object = any_where(world, rng, resource, fits)?;
    let finalizers: Vec<_> = object.finalizers().chain([FOREIGN_FINALIZER]).collect();
    patch(world, &object, json!({"metadata": {"finalizers": finalizers}}))
}
