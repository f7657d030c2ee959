//! Each node job on a real agent, which gets kill -9 in each of the job's steps in turn.
//!
//! Every run has a node of its own. The job's status and the count of restarts must be those of a clean run.

use futures::future::join_all;
use phasegate_testbed::proxy::{Fault, Match, Rule};
use serde_json::{Value, json};

use super::comparable;
use crate::agent::node::{NEW, Node, OLD};
use crate::harness::Rig;

/// Where a run is held, so that the kill is sure to strike there.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Point {
    /// The task is claimed, and its first step is about to start.
    Claim,
    Check,
    Fetch,
    Confirmation,
    BackUp,
    BeforeRestart,
    AfterRestart,
    /// The change is made to fail, so that there is a rollback.
    RollBack,
}

#[tokio::test]
async fn a_node_upgrade_survives_a_kill_of_the_agent_in_each_step() {
    use Point::*;
    let rig = start("node-upgrade").await;
    // Each measurement of the processor takes 100 ms.
    let checks = vec!["cpu"; 20];
    let spec = json!({"version": NEW, "image": "team/beacon", "checkItems": checks, "requireConfirmation": true});
    let points = [Claim, Check, Fetch, Confirmation, BackUp, BeforeRestart, AfterRestart, RollBack];
    survives(&rig, "NodeUpgradeJob", spec, &points).await;
}

#[tokio::test]
async fn a_config_update_survives_a_kill_of_the_agent_in_each_step() {
    use Point::*;
    let rig = start("config-update").await;
    // Its check has no items, so it has no middle to strike.
    let points = [Claim, BackUp, BeforeRestart, AfterRestart, RollBack];
    survives(&rig, "ConfigUpdateJob", json!({"updateFields": {"site": "new"}}), &points).await;
}

async fn start(plugin: &'static str) -> Rig {
    let rig = Rig::start(plugin).await;
    rig.configure(plugin, "settings: {maxUsagePercent: 100, eligibleNodes: kubernetes.io/os}").await;
    rig
}

async fn survives(rig: &Rig, kind: &str, spec: Value, points: &[Point]) {
    let clean = async |point| run(rig, kind, &spec, point, false).await;
    let (succeeded, rolled_back) = tokio::join!(clean(Point::Claim), clean(Point::RollBack));
    assert_eq!((&succeeded.0["phase"], succeeded.1), (&json!("Completed"), 1), "{succeeded:?}");
    assert_eq!((&rolled_back.0["phase"], rolled_back.1), (&json!("Failure"), 2), "{rolled_back:?}");
    let killed = join_all(points.iter().map(|&point| run(rig, kind, &spec, point, true))).await;
    for (point, outcome) in points.iter().zip(killed) {
        assert_eq!(&outcome, if *point == Point::RollBack { &rolled_back } else { &succeeded }, "{point:?}");
    }
}

/// Returns the job's status and the count of restarts.
async fn run(rig: &Rig, kind: &str, spec: &Value, point: Point, kill: bool) -> (Value, usize) {
    let name = format!("{point:?}-{}", if kill { "killed" } else { "clean" }).to_lowercase().leak();
    let mut node = Node::start(rig, name).await;
    node.heartbeats_with(&[OLD]);
    let mut claim = Some(hold_claim(&node));
    let mend_fetch = (point == Point::Fetch).then(|| node.stall_fetch());
    let mut command = match point {
        Point::BackUp => Some("version"),
        Point::BeforeRestart => Some("restart"),
        Point::AfterRestart | Point::RollBack => Some("restarted"),
        _ => None,
    };
    command.inspect(|command| node.write(&format!("hold-{command}"), ""));

    let mut spec = spec.clone();
    spec["nodeNames"] = json!([node.name]);
    let needs_approval = spec["requireConfirmation"] == true;
    create_job(rig, kind, node.name, spec).await;
    let job = format!("{kind}/{}", node.name);
    let approve = async || {
        if needs_approval {
            rig.phasegate(&["job", "approve", &job, "--all"]).await.ok();
        }
    };
    if point != Point::Confirmation {
        approve().await;
    }

    claim.as_ref().unwrap().hit().await;
    claim.take_if(|_| point != Point::Claim);
    match (point, command) {
        (Point::Claim, _) => {}
        (_, Some(command)) => node.wait_for_file(&format!("held-{command}")).await,
        (Point::Confirmation, _) => wait_for_step(&node, "WaitingConfirmation").await,
        _ => wait_for_step(&node, &format!("{point:?}")).await,
    }
    if point == Point::RollBack {
        node.write("fail-health", "");
        node.write("hold-restart", "");
        node.remove("hold-restarted");
        node.wait_for_file("held-restart").await;
        node.remove("fail-health");
        command = Some("restart");
    }

    if kill {
        node.kill_agent();
    }
    drop(claim);
    mend_fetch.into_iter().for_each(|mend| mend());
    command.inspect(|command| node.remove(&format!("hold-{command}")));
    if kill {
        node.start_agent();
    }
    if point == Point::Confirmation {
        approve().await;
    }
    (final_status(rig, kind, node.name).await, node.calls().len())
}

/// No step starts while this is held, so the test cannot come too late for one.
fn hold_claim(node: &Node<'_>) -> Rule {
    node.proxy.inject(Match::writes().of("nodetasks"), Fault::HoldReply)
}

/// Returns once the job has its rollout.
async fn create_job(rig: &Rig, kind: &str, name: &str, spec: Value) {
    let api_version = "operations.kubeedge.io/v1alpha2";
    rig.apply_value(&json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})).await;
    rig.wait_for_list("NodeRollout", |rollouts| rollouts.iter().any(|it| it["spec"]["job"]["name"] == name)).await;
}

async fn wait_for_step(node: &Node<'_>, step: &str) {
    node.wait_for_journal(&format!(r#""started":{{"step":"{step}""#)).await;
}

async fn final_status(rig: &Rig, kind: &str, name: &str) -> Value {
    let has_ended = |job: &Value| job["status"]["phase"] == "Completed" || job["status"]["phase"] == "Failure";
    comparable(rig.wait_for(kind, name, has_ended).await["status"].take(), name)
}

mod root {
    use phasegate_testbed::{Containerd, Image, Registry};

    use super::*;
    use crate::harness::eventually;

    #[tokio::test]
    #[ignore = "needs root and containerd"]
    async fn an_image_prepull_survives_a_kill_of_the_agent_in_each_step() {
        let (rig, registry) = (start("image-prepull").await, Registry::start().await.unwrap());
        let containerd = Containerd::start(&[&registry]).await.unwrap();
        let run = async |name: &'static str, kill_in: Option<&str>| {
            let mut node = Node::with(&rig, name, json!({"criSocket": containerd.socket()})).await;
            let image = format!("{}/{name}:1", registry.address());
            let checks = vec!["cpu"; 20];
            let spec = json!({"nodeNames": [name], "images": [image], "checkItems": checks, "retryTimes": 50});
            let claim = hold_claim(&node);
            create_job(&rig, "ImagePrePullJob", name, json!({"imagePrePullTemplate": spec})).await;
            claim.hit().await;
            drop(claim);
            // The pull goes on for as long as the image is missing.
            if let Some(step) = kill_in {
                wait_for_step(&node, step).await;
                node.start_agent();
            }
            registry.push(&format!("{name}:1"), &Image::default().file("name", name)).await.unwrap();
            eventually("the image", async || containerd.images().await.unwrap().contains(&image)).await;
            final_status(&rig, "ImagePrePullJob", name).await
        };
        let clean = run("clean", None).await;
        assert_eq!(clean["phase"], "Completed", "{clean}");
        assert_eq!(run("in-check", Some("Check")).await, clean);
        assert_eq!(run("in-pull", Some("Pull")).await, clean);
    }
}
