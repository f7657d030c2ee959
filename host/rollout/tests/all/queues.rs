//! Jobs that want the same nodes and zones: who goes first, what the others say, and what waiting costs.

use phasegate_contract::{NodeSelection, Passage, Stage, StepOutcome};
use phasegate_rollout::{Answer, Command, Request};
use phasegate_simulation::api::Resource;
use serde_json::json;

use crate::host::{Host, is_guards_gate, rollout_name};

const ONE_A_ZONE: &str = "{concurrency: 9, timeout: 1h, topology: [{key: zone, maxDisrupted: 1}]}";

/// The waits of queued nodes, without those of tasks that no agent has picked up.
fn queued(host: &mut Host, job: &str) -> Vec<String> {
    host.waits(job).into_iter().filter(|wait| !wait.contains("agent has not")).collect()
}

#[test]
fn a_job_that_waits_for_a_node_names_whoever_has_it_now() {
    let mut host = Host::of(1);
    for job in ["c", "b", "a"] {
        host.start(job, [0], "");
        host.wait("1s");
    }
    assert_eq!(host.waits("b"), ["n0/: Job c is working on the node"]);
    host.finish("n0", StepOutcome::Succeeded);
    assert_eq!(host.waits("a"), ["n0/: Job b is working on the node"]);
}

#[test]
fn harmless_work_shares_a_node_but_does_not_pass_an_older_job() {
    let mut host = Host::of(1);
    let pull = |host: &mut Host, job| {
        host.start_staged(job, [0], vec![Stage::harmless("pull")], "");
        host.wait("1s");
    };
    pull(&mut host, "pull-1");
    pull(&mut host, "pull-2");
    host.start("upgrade", [0], "");
    host.wait("1s");
    pull(&mut host, "pull-3");
    assert_eq!(
        (host.busy_nodes().len(), host.waits("pull-3")),
        (2, vec!["n0/: Job upgrade is older and goes first".into()])
    );

    host.steer("upgrade", json!({"paused": true}));
    assert_eq!(host.busy_nodes().len(), 3);
    assert_eq!(host.waits("upgrade"), ["/: the rollout is paused; `phasegate job resume` continues it"]);
}

#[test]
fn zones_fill_in_the_rollouts_order_and_nodes_without_the_label_are_one_zone() {
    let mut host = Host::with_nodes(&["zone: a", "zone: a", "", "zone: b", "", "zone: a"]);
    host.start("job", 0..6, ONE_A_ZONE);
    assert_eq!(host.busy_nodes(), ["n0", "n2", "n3"]);
    let full = |node, zone| format!("{node}/: 1 of the nodes {zone} are disrupted, and the limit is 1");
    let (a, unlabelled) = ("with zone=a", "without the label zone");
    assert_eq!(queued(&mut host, "job"), [full("n1", a), full("n4", unlabelled), full("n5", a)]);
    assert_eq!(host.finish_all(), ["n0", "n1", "n2", "n3", "n4", "n5"]);
}

#[test]
fn a_percentage_follows_the_zones_size_and_a_node_follows_its_label() {
    let mut host = Host::with_nodes(&["zone: a", "zone: a", "zone: a", "zone: b"]);
    host.start("job", 0..3, "{concurrency: 9, topology: [{key: zone, maxDisrupted: 50%}]}");
    host.wait("1s");
    assert_eq!(host.busy_nodes(), ["n0"]);
    host.patch(Resource::Node, "n3", json!({"metadata": {"labels": {"zone": "a"}}}));
    host.wait("1s");
    assert_eq!(host.busy_nodes(), ["n0", "n1"]);
    host.patch(Resource::Node, "n2", json!({"metadata": {"labels": {"zone": "c"}}}));
    assert_eq!(host.busy_nodes(), ["n0", "n1", "n2"]);
}

#[test]
fn a_job_without_the_limit_waits_behind_an_older_one_unless_the_zone_is_stuck() {
    let mut host = Host::with_nodes(&["zone: a"; 3]);
    start_claimed_on_n0(&mut host, "first");
    for (job, node, policy) in [("limited", 1, ONE_A_ZONE), ("free", 2, ""), ("same-node", 0, "")] {
        host.wait("1s");
        host.start(job, [node], policy);
    }
    assert_eq!(host.waits("free"), ["n2/: Job limited is older and goes first"]);

    host.wait("1m");
    assert_eq!(host.busy_nodes(), ["n2"]);
    let stuck = "n1/: 1 of the nodes with zone=a are disrupted, and the limit is 1; n0 has not reported to Job first";
    assert!(host.waits("limited")[0].starts_with(stuck));
    assert!(host.waits("same-node")[0].contains("a task of Job first has ended, but its runner has not let go"));
}

#[test]
fn every_job_in_a_zones_queue_shows_the_current_count() {
    let mut host = Host::with_nodes(&["zone: a"; 4]);
    host.start("free", 0..2, "concurrency: 2");
    for (job, node) in [("second", 2), ("third", 3)] {
        host.wait("1s");
        host.start(job, [node], ONE_A_ZONE);
    }
    host.finish("n0", StepOutcome::Succeeded);
    assert_eq!(host.waits("third"), ["n3/: 1 of the nodes with zone=a are disrupted, and the limit is 1"]);
}

#[test]
fn jobs_behind_a_zone_limit_go_oldest_first_and_each_costs_the_same_however_many_wait() {
    let commands_for_ten = |jobs: usize| {
        let mut host = Host::with_nodes(&vec!["zone: a"; jobs]);
        // This gate is asked whenever a job looks at its zone, so every needless wake shows as a call.
        let open = Answer::Gate { passage: Passage::Open, used_time: true };
        host.plugins = Box::new(move |query, _| is_guards_gate(query).then(|| open.clone()));
        for job in 0..jobs {
            host.start(&format!("job-{}", jobs - job), [job], ONE_A_ZONE);
            host.wait("1s");
        }
        host.log.clear();
        for node in 0..10 {
            assert_eq!(host.busy_nodes(), [format!("n{node}")]);
            host.finish(&format!("n{node}"), StepOutcome::Succeeded);
            host.wait("2s");
        }
        host.times(|_| true).len()
    };
    assert_eq!(commands_for_ten(20), commands_for_ten(200));
}

#[test]
fn heartbeats_cost_a_job_that_waits_for_its_zone_nothing() {
    let mut host = Host::with_nodes(&["zone: a"; 20]);
    host.start("job", 0..20, ONE_A_ZONE);
    host.wait("5s");
    host.log.clear();
    for node in 0..20 {
        host.patch(Resource::Node, &format!("n{node}"), json!({"metadata": {"annotations": {"beat": "1"}}}));
    }
    host.wait("5s");
    assert_eq!(host.times(|command| !matches!(command, Command::WakeAt(_))), [0; 0]);
}

#[test]
fn a_node_that_another_job_has_taken_down_is_judged_only_at_its_turn() {
    let mut host = Host::of(1);
    host.start("first", [0], "");
    host.set_ready("n0", false);
    host.start("second", [0], "");
    assert_eq!(host.waits("second"), ["n0/: Job first is working on the node"]);
    host.finish("n0", StepOutcome::Succeeded);
    host.wait("1s");
    assert_eq!(host.result("second", 0), "Rejected: the node is not ready");
}

#[test]
fn a_task_that_is_removed_by_force_frees_its_node() {
    let mut host = Host::of(1);
    host.start("first", [0], "");
    host.start("second", [0], "");
    let task = host.task_on("n0").metadata.name.unwrap();
    host.patch(Resource::Task, &task, json!({"metadata": {"finalizers": []}}));
    host.write(Request::Delete(host.object(Resource::Task, &task).reference()));
    assert_eq!(host.task_on("n0").spec.job.name, "second");
}

#[test]
fn a_job_that_gives_way_names_the_oldest_that_waits() {
    let mut host = Host::with_nodes(&["zone: a"; 4]);
    for (job, node, policy) in [("running", 0, ""), ("oldest", 1, ONE_A_ZONE), ("older", 2, ONE_A_ZONE)] {
        host.start(job, [node], policy);
        host.wait("1s");
    }
    host.steer("oldest", json!({"paused": true}));
    host.start("free", [3], "");
    assert_eq!(host.waits("free"), ["n3/: Job older is older and goes first"]);
    host.steer("oldest", json!({"paused": false}));
    assert_eq!(host.waits("free"), ["n3/: Job oldest is older and goes first"]);
}

#[test]
fn jobs_of_one_kind_change_each_node_in_the_order_of_their_own_creation() {
    let mut host = Host::of(3);
    let rollouts = [("a-younger", "08:00:02", 3), ("b-older", "08:00:00", 1)].map(|(job, created, concurrency)| {
        let (nodes, stages) = (NodeSelection::Selector(Default::default()), vec![Stage::disruptive("work")]);
        let policy = format!("concurrency: {concurrency}");
        let mut rollout = json!(crate::rollout(job, nodes, stages, &policy, host.machine.fleet()).unwrap());
        rollout["spec"]["frozenJob"]["metadata"]["creationTimestamp"] = format!("2027-01-15T{created}Z").into();
        rollout
    });
    // A host that was down finds both at once.
    rollouts.into_iter().for_each(|rollout| drop(host.api.send(&Request::Create(rollout), host.now)));
    host.deliver(Vec::new());
    assert_eq!(host.waits("a-younger")[1], "n1/: Job b-older is older and goes first");
    for node in ["n0", "n1"] {
        for job in ["b-older", "a-younger"] {
            assert_eq!(host.task_on(node).spec.job.name, job);
            host.finish(node, StepOutcome::Succeeded);
            host.wait("1s");
        }
    }
}

#[test]
fn an_older_job_keeps_its_turns_while_its_canaries_soak_and_gives_them_up_while_it_is_paused() {
    let mut host = Host::of(2);
    host.start("older", 0..2, "canary: {soak: 1h}");
    host.finish("n0", StepOutcome::Succeeded);
    host.wait("1s");
    host.start("younger", [1], "");
    assert_eq!(host.waits("younger"), ["n1/: Job older is older and goes first"]);
    host.steer("older", json!({"paused": true}));
    assert_eq!(host.task_on("n1").spec.job.name, "younger");
}

#[test]
fn an_older_job_that_gave_way_does_not_undo_a_younger_one() {
    let reason = "Job younger is newer and has changed the node, and this job might undo that";
    for (policy, result) in [("", Some("Rejected")), ("superseded: skip", Some("Skipped")), ("superseded: run", None)] {
        let mut host = Host::of(3);
        host.start("older", 0..3, policy);
        host.steer("older", json!({"paused": true}));
        host.finish("n0", StepOutcome::Succeeded);
        host.wait("1s");
        host.start("younger", [1, 2], "");
        host.finish("n1", StepOutcome::Succeeded);
        host.steer("younger", json!({"cancelled": true}));
        host.wait("1s");
        host.write(Request::Delete(host.object(Resource::Rollout, &rollout_name("younger")).reference()));
        host.steer("older", json!({"paused": false}));
        host.wait("1s");
        assert_eq!(host.finish_all(), if result.is_some() { &["n2"][..] } else { &["n1", "n2"] }, "{policy}");
        result.inspect(|result| assert_eq!(host.result("older", 1), format!("{result}: {reason}")));
    }
}

#[test]
fn a_canary_goes_first_and_its_reserves_keep_their_turn_unless_it_drops_out() {
    let policy = "{orderBy: tier, canary: {nodes: 1, selector: tier=2}}";
    for (skipped, order) in [(None, &["n0", "n3", "n1", "n2"][..]), (Some("n0"), &["n1", "n3", "n2"])] {
        let mut host = Host::with_nodes(&["tier: '2'", "tier: '2'", "tier: '2'", "tier: '1'"]);
        host.start("job", 0..4, policy);
        host.steer("job", json!({"skippedNodes": Vec::from_iter(skipped)}));
        host.wait("1s");
        assert_eq!(host.finish_all(), order);
    }
}

/// A job whose task has been claimed, and times out after a minute.
fn start_claimed_on_n0(host: &mut Host, job: &str) {
    host.start(job, [0], "timeout: 1m");
    claim(host, "n0");
}

fn claim(host: &mut Host, node: &str) {
    let task = host.task_on(node).metadata.name.unwrap();
    host.set_status(Resource::Task, &task, json!({"phase": "Running", "claim": "agent", "step": "Work"}));
}

#[test]
fn a_job_that_waits_for_a_node_whose_runner_never_reported_does_so_until_the_time_that_it_shows() {
    let mut host = Host::of(1);
    start_claimed_on_n0(&mut host, "first");
    host.set_ready("n0", false);
    host.start("later", [0], "{unavailable: wait, unavailableDeadline: 3m}");
    host.wait("3m30s");
    host.restart();
    assert!(host.waits("later")[0].ends_with("this node waits until 2027-01-15T08:04:00Z"));
    host.wait("1m");
    assert!(host.result("later", 0).starts_with("Rejected: the node did not come free within 3m"));
}

#[test]
fn of_two_tasks_that_share_a_node_the_one_that_never_reported_ends_a_later_jobs_wait() {
    let mut host = Host::of(1);
    for (job, policy) in [("slow", "timeout: 1h"), ("silent", "timeout: 1m")] {
        host.start_staged(job, [0], vec![Stage::harmless("pull")], policy);
    }
    let silent = host.api.objects().tasks().find(|task| task.spec.job.name == "silent").unwrap();
    let task = silent.metadata.name.clone().unwrap();
    host.set_status(Resource::Task, &task, json!({"phase": "Running", "claim": "agent", "step": "Work"}));
    host.start("later", [0], "unavailableDeadline: 5m");
    host.wait("7m");
    assert!(
        host.result("later", 0).starts_with("Rejected: the node did not come free within 5m: a task of Job silent")
    );
}

#[test]
fn a_job_that_waits_for_a_zone_gives_up_a_node_that_another_has_left_down() {
    let mut host = Host::with_nodes(&["zone: a"; 2]);
    host.start("holder", [0], "timeout: 1h");
    host.start("limited", [1], ONE_A_ZONE);
    // Jobs of one second go by their names, so this one is ahead. Its work is harmless, so its end changes nothing in the zone.
    host.start_staged("a-first", [1], vec![Stage::harmless("pull")], "timeout: 1m");
    claim(&mut host, "n1");
    host.set_ready("n1", false);
    host.wait("1m2s");
    assert_eq!(host.result("limited", 0), "Rejected: the node is not ready");
}

#[test]
fn a_node_whose_runner_never_reported_holds_no_later_job_for_ever() {
    let mut host = Host::of(2);
    host.start("first", 0..2, "{timeout: 1m, concurrency: 2}");
    for node in ["n0", "n1"] {
        let task = host.task_on(node).metadata.name.unwrap();
        host.set_status(Resource::Task, &task, json!({"phase": "Running", "claim": "agent", "step": "Work"}));
    }
    host.set_ready("n0", false);
    for (job, policy) in [("skips", "unavailable: skip"), ("tries", "{unavailable: try, unavailableDeadline: 1h}")] {
        host.wait("1s");
        host.start(job, 0..2, policy);
    }
    host.wait("2s");
    assert_eq!(host.status("skips").totals.pending, 2);

    host.wait("2m");
    assert_eq!(
        (host.result("skips", 0).as_str(), host.status("skips").totals.pending),
        ("Skipped: the node is not ready", 1)
    );
    host.set_ready("n1", false);
    host.wait("2s");
    assert_eq!(host.result("skips", 1), "Skipped: the node is not ready");

    assert_eq!(host.status("tries").totals.pending, 2);
    host.wait("1h");
    assert!(host.result("tries", 0).starts_with("Rejected: the node did not come free within 1h: a task of Job first"));
}
