//! What goes wrong on a node, and each fault that users report of system-upgrade-controller.

use jiff::Timestamp;
use serde_json::json;

use super::*;
use crate::overview::says;

#[tokio::test]
async fn a_plan_leaves_no_node_worse_than_it_found_it() {
    let rig = start(Setup::default()).await;
    rig.configure("upgrade-plan", "settings: {backoffLimit: 1}").await;
    let pods = rig.record("Pod").await;
    let story = async {
        tokio::join!(
            a_failure_is_in_the_status_lifts_the_cordon_and_stops_the_plan(&rig, &pods),
            a_deleted_plan_lifts_its_own_cordon_and_no_other(&rig),
            a_node_that_reboots_in_mid_pod_succeeds(&rig, &pods),
            the_next_node_waits_for_a_heartbeat_and_the_delay(&rig, &pods),
            a_window_that_closes_stops_the_next_node(&rig, &pods),
            prepare_comes_before_the_drain_which_spares_the_pods_of_plans(&rig),
        );
    };
    with_kubelet(&rig, false, story).await;
}

async fn a_failure_is_in_the_status_lifts_the_cordon_and_stops_the_plan(rig: &Rig, pods: &History) {
    let nodes = pool(rig, "failing", 3).await;
    let fail = async |node| {
        for _ in 0..2 {
            end(rig, &pod_of(rig, "upgrade", node).await, 1).await;
        }
        shows(rig, "failing", "Complete", &format!("False JobFailed: node {node} failed: no room on /")).await
    };
    rig.apply_value(&plan("failing", "drain: {}")).await;
    assert_eq!(fail("failing-0").await["status"]["applying"], json!(["failing-0"]));
    assert!(!is_cordoned(rig, "failing-0").await);
    says(rig, "status", &["failing: it has failed: node failing-0 failed: no room on /"]).await;
    assert!(job(rig, "logs plan/failing").await.contains("no room on /"));

    job(rig, "retry plan/failing").await;
    succeed(rig, "upgrade", &nodes[..1]).await;
    fail("failing-1").await;
    // A failed node that is no longer due stops nothing.
    set_label(rig, "failing-1", "failing", Some("disabled")).await;
    succeed(rig, "upgrade", &nodes[2..]).await;
    completes(rig, "failing", &nodes[2..]).await;
    assert_eq!(pods_made(pods, "failing").await.len(), 6);
}

async fn a_deleted_plan_lifts_its_own_cordon_and_no_other(rig: &Rig) {
    pool(rig, "deleted", 3).await;
    for node in ["deleted-0", "deleted-1"] {
        rig.patch("Node", node, json!({"spec": {"unschedulable": true}})).await;
    }
    rig.apply_value(&plan("deleted", "{concurrency: 2, cordon: true}")).await;
    end(rig, &pod_of(rig, "upgrade", "deleted-0").await, 0).await;
    let pod = pod_of(rig, "upgrade", "deleted-2").await;
    assert!(is_cordoned(rig, "deleted-2").await);
    rig.delete("Plan", &path("deleted")).await;
    rig.wait_gone("Pod", &path(text(&pod["metadata"]["name"]))).await;
    rig.wait_for_list("NodeRollout", |all| all.iter().all(|it| it["spec"]["job"]["name"] != "deleted")).await;
    let cordons =
        [is_cordoned(rig, "deleted-0").await, is_cordoned(rig, "deleted-1").await, is_cordoned(rig, "deleted-2").await];
    assert_eq!(cordons, [true, true, false]);
}

async fn a_node_that_reboots_in_mid_pod_succeeds(rig: &Rig, pods: &History) {
    let nodes = pool(rig, "reboot", 2).await;
    rig.apply_value(&plan("reboot", "drain: {}")).await;
    let pod = pod_of(rig, "upgrade", "reboot-0").await;
    rig.set_node_ready("reboot-0", false).await;
    end(rig, &pod, 255).await;
    // The node is half changed, so its next pod waits for no check.
    succeed(rig, "upgrade", &nodes[..1]).await;
    rig.set_node_ready("reboot-0", true).await;
    // A node that is down for long has its pods evicted.
    let evicted = pod_of(rig, "upgrade", "reboot-1").await;
    rig.delete("Pod", &path(text(&evicted["metadata"]["name"]))).await;
    succeed(rig, "upgrade", &nodes[1..]).await;
    completes(rig, "reboot", &nodes).await;
    assert_eq!(pods_made(pods, "reboot").await.len(), 4);
}

async fn the_next_node_waits_for_a_heartbeat_and_the_delay(rig: &Rig, pods: &History) {
    // Nothing answers for this node, so its Ready is an old one.
    rig.node("quiet-0", &[("pool", "quiet")]).await;
    rig.simulated_nodes("quiet-next", 1, &[("pool", "quiet")]).await;
    rig.apply_value(&plan("quiet", "{cordon: true, postCompleteDelay: 2s}")).await;
    succeed(rig, "upgrade", &["quiet-0".into()]).await;
    says(rig, &format!("job explain plan/quiet -n {NAMESPACE}"), &["has yet to send a heartbeat"]).await;
    assert_eq!((pods_made(pods, "quiet").await.len(), label(rig, "quiet-0", "quiet").await.as_str()), (1, ""));

    let began = Timestamp::now();
    let beat = async || {
        phasegate_testbed::nodes::heartbeat(&rig.client(), "quiet-0", 40).await.unwrap();
        !label(rig, "quiet-0", "quiet").await.is_empty()
    };
    eventually("the node to be labelled", beat).await;
    assert!(Timestamp::now().duration_since(began).as_secs() >= 2 && !is_cordoned(rig, "quiet-0").await);
    succeed(rig, "upgrade", &["quiet-next-0".into()]).await;
}

/// A window closes on a whole minute, so this takes up to a minute and a half.
async fn a_window_that_closes_stops_the_next_node(rig: &Rig, pods: &History) {
    let nodes = pool(rig, "window", 2).await;
    let end_minute = (Timestamp::now().as_second() + 90) / 60;
    let time = |minute: i64| Timestamp::from_second(minute * 60).unwrap();
    let window = |end: i64| {
        let [from, to] = [end_minute - 60, end].map(|minute| time(minute).strftime("%H:%M").to_string());
        json!({"window": {"days": ["0", "1", "2", "3", "4", "5", "6"], "startTime": from, "endTime": to}}).to_string()
    };
    rig.apply_value(&plan("window", &window(end_minute))).await;
    let pod = pod_of(rig, "upgrade", "window-0").await;
    eventually("the window to close", async || Timestamp::now() > time(end_minute)).await;
    end(rig, &pod, 0).await;
    says(rig, &format!("job explain plan/window -n {NAMESPACE}"), &["maintenance window"]).await;
    eventually("the first node to be done", async || !label(rig, "window-0", "window").await.is_empty()).await;
    assert_eq!(pods_made(pods, "window").await.len(), 1);
    rig.apply_value(&plan("window", &window(end_minute + 60))).await;
    succeed(rig, "upgrade", &nodes[1..]).await;
    completes(rig, "window", &nodes).await;
}

async fn prepare_comes_before_the_drain_which_spares_the_pods_of_plans(rig: &Rig) {
    let nodes = pool(rig, "drained", 1).await;
    for (name, labels) in
        [("shop", json!({})), ("spared", json!({"upgrade.cattle.io/controller": "a", "upgrade.cattle.io/plan": "b"}))]
    {
        let spec = json!({"nodeName": nodes[0], "serviceAccountName": "system-upgrade", "containers": [{"name": "app", "image": "app"}]});
        let metadata = json!({"name": name, "namespace": NAMESPACE, "labels": labels});
        rig.apply_value(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})).await;
    }
    rig.apply_value(&plan("drained", "{prepare: {image: look}, drain: {force: true}}")).await;
    let prepare = pod_of(rig, "prepare", "drained-0").await;
    assert!(!is_cordoned(rig, "drained-0").await && prepare["spec"]["containers"][0]["securityContext"].is_null());
    end(rig, &prepare, 0).await;
    let upgrade = pod_of(rig, "upgrade", "drained-0").await;
    assert!(is_cordoned(rig, "drained-0").await && rig.get("Pod", &path("shop")).await.is_null());
    assert!(is_live(&rig.get("Pod", &path("spared")).await));
    end(rig, &upgrade, 0).await;
    completes(rig, "drained", &nodes).await;
}

/// As with k3s, the agents' `prepare` waits for the servers. All are in one zone, and one node is in both Plans.
#[tokio::test]
async fn a_prepare_that_waits_for_another_plan_holds_neither_its_node_nor_its_zone() {
    let rig = &start(Setup::default()).await;
    rig.configure("upgrade-plan", "rollout: {topology: [{key: zone, maxDisrupted: 1}]}").await;
    let (servers, agents, pods) =
        (pool(rig, "servers", 2).await, pool(rig, "agents", 2).await, rig.record("Pod").await);
    let all = [&agents[..], &servers[..1]].concat();
    let story = async {
        let selector = json!({"matchLabels": null, "matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": all}]});
        let spec = json!({"concurrency": 3, "drain": {}, "prepare": {"image": "wait"}, "nodeSelector": selector, "jobActiveDeadlineSecs": 8});
        rig.apply_value(&plan("agents", &spec.to_string())).await;
        // The servers take longer than the agents' deadline, which only has the agents start again.
        let first = pod_of(rig, "prepare", "agents-0").await;
        rig.apply_value(&plan("servers", "drain: {}")).await;
        let server = pod_of(rig, "upgrade", "servers-0").await;
        rig.wait_gone("Pod", &path(text(&first["metadata"]["name"]))).await;
        end(rig, &server, 0).await;
        succeed(rig, "upgrade", &servers[1..]).await;
        completes(rig, "servers", &servers).await;
    };
    with_kubelet(rig, false, story).await;
    with_kubelet(rig, true, async { drop(completes(rig, "agents", &all).await) }).await;
    let is_upgrading = |pod: &Value| is_live(pod) && pod["spec"]["containers"][0]["name"] == "upgrade";
    assert_eq!(pods.most_at_once(is_upgrading).await, 1);
    assert!(rig.events("agents").await.iter().all(|event| !event.contains("JobFailed")));
}
