//! Delivery through cloudcore, to an edgecore with nothing of ours beside it.

use phasegate_testbed::kubeedge::{Authorization, CloudCore, Package};
use serde_json::{Value, json};

use crate::harness::{KubeEdge, Rig, Setup, eventually, real, repository};
use crate::kubeedge::{PRE_PULL, UPGRADE, actions, annotated, ended, job, run, text};
use crate::misbehaving::wait_for_hold;
use crate::serve_as::{OURS, THEIRS, deliver_through_cloudcore, in_group, install_beside, served};
use crate::tutorial::{script_of, shell};

const BEGUN: &str = "Check=True WaitingConfirmation=True BackUp=True";

async fn start(authorization: Authorization) -> (Rig, KubeEdge) {
    let rig = Rig::bare().await;
    let edge = KubeEdge::with(&rig, authorization).await;
    install_beside(&rig, "node-upgrade,image-prepull").await;
    rig.start_host().await;
    rig.wait_for_plugins().await;
    for plugin in ["node-upgrade", "image-prepull"] {
        deliver_through_cloudcore(&rig, plugin).await;
    }
    (rig, edge)
}

fn pull(name: &str, images: &[&str]) -> Value {
    served(job(PRE_PULL, name, json!({"images": images, "checkItems": [], "nodeNames": ["edge-1"]})))
}

async fn upgrade(edge: &KubeEdge, name: &str, package: Package) -> Value {
    let image = edge.push_upgrade(package).await;
    served(job(UPGRADE, name, json!({"version": edge.next.version, "image": image, "nodeNames": ["edge-1"]})))
}

/// The kind of each one-node job that reached the node for one of our jobs.
fn deliveries(edge: &KubeEdge, job: &str) -> Vec<String> {
    let of_job = edge.node.deliveries().into_iter().filter(|it| it.job.starts_with(&format!("{job}-edge-1-")));
    of_job.map(|delivery| delivery.kind).collect()
}

fn entry(status: &Value) -> (&str, &str) {
    (text(&status["nodeStatus"][0]["phase"]), text(&status["nodeStatus"][0]["reason"]))
}

async fn no_one_node_job_is_left(rig: &Rig) {
    for kind in [PRE_PULL, UPGRADE] {
        rig.wait_for_list(&in_group(kind, THEIRS), <[_]>::is_empty).await;
    }
}

#[tokio::test]
#[ignore = "needs root and PHASEGATE_KUBEEDGE"]
async fn a_node_gets_its_work_once_and_only_when_the_policy_allows() {
    let (rig, edge) = start(Authorization::Off).await;
    let image = edge.push_plain("camera").await;
    let opens = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(2);
    let [opens, closes] = [opens, opens + jiff::SignedDuration::from_hours(1)].map(|it| it.strftime("%H:%M"));
    let window = format!("windows: [{{start: '{opens}', end: '{closes}'}}]");
    rig.apply_value(&annotated(pull("later", &[&image]), "rollout", &window)).await;
    wait_for_hold(&rig, "later", "outside the maintenance window").await;

    let missing = image.replace("camera", "absent");
    let status = run(&rig, pull("mixed", &[&image, &missing])).await;
    assert!(entry(&status).0 == "Failure" && entry(&status).1.starts_with(&missing), "{status}");
    let images = &status["nodeStatus"][0]["imageStatus"];
    assert_eq!((text(&images[0]["status"]), text(&images[1]["status"])), ("True", "False"));
    assert!(edge.node.containerd.images().await.unwrap().contains(&image));

    let status = run(&rig, upgrade(&edge, "bad", Package::WithoutEdgecore).await).await;
    assert!(status["phase"] == "Failure" && entry(&status).1.starts_with("rolled back"), "{status}");
    assert_eq!(actions(&status["nodeStatus"][0]), format!("{BEGUN} Upgrade=False RollBack=True"));
    assert_eq!(status["nodeStatus"][0]["currentVersion"], edge.installed.version);

    let mut good =
        annotated(upgrade(&edge, "good", Package::Good).await, "rollout", "{drain: {}, healthGate: {stableFor: 1s}}");
    (good["spec"]["requireConfirmation"], good["spec"]["checkItems"]) = (true.into(), json!(["mem"]));
    let good = rig.apply_value(&good).await;
    wait_for_hold(&rig, "good", "job approve").await;
    assert_eq!(deliveries(&edge, "good"), ["imageprepulljob"]);
    rig.phasegate(&["job", "approve", "nodeupgradejob/good"]).await.ok();
    eventually("the upgrade to reach the node", async || deliveries(&edge, "good").len() == 2).await;
    assert_eq!(rig.get("Node", "edge-1").await["spec"]["unschedulable"], true);
    rig.start_host().await;
    let node = ended(&rig, &good).await["nodeStatus"][0].take();
    assert_eq!((text(&node["phase"]), actions(&node)), ("Successful", format!("{BEGUN} Upgrade=True")));
    assert_eq!([&node["historicVersion"], &node["currentVersion"]], [&edge.installed.version, &edge.next.version]);

    no_one_node_job_is_left(&rig).await;
    let both = vec!["imageprepulljob", "nodeupgradejob"];
    let all = ["later", "mixed", "bad", "good"].map(|job| deliveries(&edge, job));
    assert_eq!(all, [vec![], vec!["imageprepulljob"], both.clone(), both]);
}

#[tokio::test]
#[ignore = "needs root and PHASEGATE_KUBEEDGE"]
async fn a_node_that_is_away_is_waited_for_and_one_that_does_not_come_back_is_broken() {
    let (rig, edge) = start(Authorization::Off).await;
    let image = edge.push_plain("camera").await;
    edge.node.stop().await.unwrap();
    edge.cloud.stop();
    let away = rig.apply_value(&pull("away", &[&image])).await;
    wait_for_hold(&rig, "away", "no cloudcore has picked up").await;
    edge.cloud.restart(Authorization::Off).await.unwrap();
    wait_for_hold(&rig, "away", "not connected").await;
    let first = rig.list(&in_group(PRE_PULL, THEIRS)).await.remove(0);
    edge.node.start().await.unwrap();
    assert_eq!(ended(&rig, &away).await["phase"], "Completed");
    let [delivery] = &edge.node.deliveries()[..] else { panic!("{:?}", edge.node.deliveries()) };
    assert_ne!(first["metadata"]["name"], delivery.job);

    let mut dead = upgrade(&edge, "dead", Package::ExitsAtStart).await;
    dead["spec"]["timeoutSeconds"] = 40.into();
    let dead = rig.apply_value(&dead).await;
    eventually("the new edgecore to exit", async || edge.node.log().contains("this edgecore cannot start")).await;
    // No node lifecycle controller runs here.
    rig.set_node_ready("edge-1", false).await;
    let status = ended(&rig, &dead).await;
    assert!(entry(&status).0 == "Unknown" && text(&status["reason"]).contains("edge-1 is still broken"), "{status}");
    assert_eq!(rig.get("Node", "edge-1").await["spec"]["unschedulable"], true);
    no_one_node_job_is_left(&rig).await;
}

#[tokio::test]
#[ignore = "needs root and PHASEGATE_KUBEEDGE"]
async fn another_cloudcore_causes_no_second_delivery_and_a_frozen_node_stays_locked() {
    let (rig, edge) = start(Authorization::Off).await;
    let other = CloudCore::start(&rig.cluster, &real("kubeedge", "cloudcore"), Authorization::Off).await.unwrap();
    let jobs = rig.record(&in_group(PRE_PULL, THEIRS)).await;
    let image = edge.push_plain("camera").await;
    // So that the other cloudcore's word comes before the node's.
    edge.node.freeze().await.unwrap();
    let shared = rig.apply_value(&pull("shared", &[&image])).await;
    let has_failed = |job: &Value| job["status"]["nodeStatus"][0]["phase"] == "Failure";
    eventually("the other cloudcore's failure", async || jobs.changes().await.iter().any(|it| has_failed(&it.object)))
        .await;
    edge.node.thaw().await.unwrap();
    assert_eq!(ended(&rig, &shared).await["phase"], "Completed");
    assert_eq!(deliveries(&edge, "shared").len(), 1);
    other.stop();

    let mut frozen = upgrade(&edge, "frozen", Package::Good).await;
    frozen["spec"]["requireConfirmation"] = true.into();
    rig.apply_value(&frozen).await;
    wait_for_hold(&rig, "frozen", "job approve").await;
    edge.node.freeze().await.unwrap();
    rig.phasegate(&["job", "approve", "nodeupgradejob/frozen"]).await.ok();
    wait_for_hold(&rig, "frozen", "has sent no report").await;
    rig.delete(&in_group(UPGRADE, OURS), "frozen").await;
    let behind = rig.apply_value(&pull("behind", &[&image])).await;
    wait_for_hold(&rig, "behind", "frozen").await;
    edge.node.thaw().await.unwrap();
    assert_eq!(ended(&rig, &behind).await["phase"], "Completed");
    let node = rig.get("Node", "edge-1").await;
    assert!(text(&node["status"]["nodeInfo"]["kubeletVersion"]).ends_with(&edge.next.version));
    assert_eq!(deliveries(&edge, "frozen"), ["imageprepulljob", "nodeupgradejob"]);
    no_one_node_job_is_left(&rig).await;
}

#[tokio::test]
#[ignore = "needs root and PHASEGATE_KUBEEDGE"]
async fn where_no_report_arrives_the_nodes_version_settles_an_upgrade_and_a_pull_stays_unknown() {
    let (rig, edge) = start(Authorization::Enforced).await;
    let status = run(&rig, pull("unheard", &[&edge.push_plain("camera").await])).await;
    assert!(entry(&status).0 == "Unknown" && entry(&status).1.contains("authorization"), "{status}");

    let quiet = rig.apply_value(&upgrade(&edge, "quiet", Package::Good).await).await;
    wait_for_hold(&rig, "quiet", "has not reported its upgrade").await;
    let node = ended(&rig, &quiet).await["nodeStatus"][0].take();
    assert_eq!((text(&node["phase"]), text(&node["currentVersion"])), ("Successful", edge.next.version.as_str()));
    assert_eq!(deliveries(&edge, "quiet"), ["imageprepulljob", "nodeupgradejob"]);
}

#[tokio::test]
#[ignore = "needs root and PHASEGATE_KUBEEDGE"]
async fn the_switching_page_s_commands_upgrade_a_node_and_leave_kubeedge_working() {
    let rig = Rig::with(Setup { controller_manager: true, ..Setup::default() }).await;
    let edge = KubeEdge::start(&rig).await;
    let _manager = edge.cloud.start_controller_manager(&real("kubeedge", "controllermanager")).await.unwrap();
    let theirs = async |name| {
        let spec = json!({"images": [edge.push_plain(name).await], "nodeNames": ["edge-1"]});
        let stored = rig.apply_value(&job(PRE_PULL, name, spec)).await;
        eventually(name, async || edge.node.containerd.images().await.unwrap().concat().contains(name)).await;
        stored
    };
    let earlier = theirs("earlier").await;

    let page = std::fs::read_to_string(repository("docs/switching/kubeedge.md")).unwrap();
    let script = script_of(&page)
        .replace("kubeedge/installation-package", &edge.push_upgrade(Package::Good).await)
        .replace("v1.23.0", &edge.next.version);
    let script = format!("export KUBECONFIG='{}'\n{script}", rig.cluster.kubeconfig().display());
    let printed = shell(rig.dir(), &script).await.ok();
    assert!(printed.contains(&format!("-kubeedge-{}\n", edge.next.version)), "{printed}");
    assert_eq!(deliveries(&edge, "first"), ["imageprepulljob", "nodeupgradejob"]);

    let left = rig.list(&in_group(PRE_PULL, THEIRS)).await;
    assert_eq!(Vec::from_iter(left.iter().map(|job| &job["metadata"]["uid"])), [&earlier["metadata"]["uid"]]);
    assert_eq!(rig.list(&in_group(UPGRADE, THEIRS)).await.len(), 0);
    theirs("afterwards").await;
}
