//! Beside the real system-upgrade-controller.

use std::process::Command;

use phasegate_testbed::{Process, RealNode};
use serde_json::json;

use super::root::{push_image, ran};
use super::*;
use crate::harness::{real, repository};
use crate::tutorial::{script_of, shell};

/// With the settings of its shipped manifest. It writes its own definition of a Plan.
async fn start_controller(rig: &Rig, kubectl_image: &str) -> Process {
    rig.namespace(NAMESPACE).await;
    let mut command = Command::new(real("suc", "system-upgrade-controller"));
    command.args(["--name=system-upgrade-controller", "--namespace", NAMESPACE, "--leader-elect", "--kubeconfig"]);
    command.arg(rig.cluster.kubeconfig()).envs([
        ("SYSTEM_UPGRADE_JOB_ACTIVE_DEADLINE_SECONDS", "900"),
        ("SYSTEM_UPGRADE_JOB_BACKOFF_LIMIT", "99"),
        ("SYSTEM_UPGRADE_JOB_IMAGE_PULL_POLICY", "Always"),
        ("SYSTEM_UPGRADE_JOB_KUBECTL_IMAGE", kubectl_image),
    ]);
    let process = rig.spawn_command("system-upgrade-controller", &mut command);
    let is_held = |lease: &Value| !text(&lease["spec"]["holderIdentity"]).is_empty();
    rig.wait_for("Lease", &path("system-upgrade-controller"), is_held).await;
    process
}

#[tokio::test]
#[ignore = "needs system-upgrade-controller"]
async fn the_hashes_are_its_own() {
    let rig = Rig::bare().await;
    let _controller = start_controller(&rig, "").await;
    hashes::check(&rig).await;
}

/// What an image can tell of its pod, less the names that differ from one pod to the next.
fn as_seen_from(pod: &Value, step: &str) -> Value {
    let (spec, list) = (&pod["spec"], |value: &Value| value.as_array().cloned().unwrap_or_default());
    let containers = [list(&spec["initContainers"]), list(&spec["containers"])].concat();
    let mut container = containers.into_iter().find(|container| container["name"] == step).unwrap();
    for mount in container["volumeMounts"].as_array_mut().unwrap() {
        mount["volume"] = list(&spec["volumes"]).into_iter().find(|volume| volume["name"] == mount["name"]).unwrap();
        json_patch::merge(mount, &json!({"name": null, "volume": {"name": null}}));
    }
    container["terminationMessagePolicy"].take();
    let mut seen = json!({"spec": spec, "container": container});
    let differing =
        json!({"containers": null, "initContainers": null, "volumes": null, "affinity": null, "nodeName": null});
    json_patch::merge(&mut seen["spec"], &differing);
    for key in ["labels", "annotations"] {
        let is_controllers = |name: &str| {
            ["phasegate.dev/", "job-name", "controller-uid", "cattle.io/node"].iter().any(|it| name.contains(it))
        };
        let entries = pod["metadata"][key].as_object().into_iter().flatten().filter(|(name, _)| !is_controllers(name));
        seen[key] = entries.map(|(name, value)| (name.clone(), value.clone())).collect();
    }
    seen
}

fn without_times(plan: &Value) -> Value {
    let mut status = plan["status"].clone();
    status["conditions"].as_array_mut().unwrap().iter_mut().for_each(|it| drop(it["lastUpdateTime"].take()));
    status
}

#[tokio::test]
#[ignore = "needs system-upgrade-controller"]
async fn both_make_the_same_pods_labels_and_status_and_a_switch_in_mid_fleet_runs_no_node_again() {
    let rig = &Rig::with(Setup { controller_manager: true, ..Setup::default() }).await;
    let (names, mut nodes) = (["real-0", "real-1", "real-2"].map(String::from), Vec::<RealNode>::new());
    for name in &names {
        nodes.push(RealNode::start(&rig.cluster, name, &[("pool", "fleet")]).await.unwrap());
    }
    nodes[1..].iter().for_each(|node| node.containerd.expose(nodes[0].registry.address()).unwrap());
    let image = push_image(rig, &nodes[0]).await;
    let kubectl_image = image.replace("/upgrade", "/kubectl:1");
    let mut controller = start_controller(rig, &kubectl_image).await;
    let metadata = |name: &str| json!({"name": name, "namespace": NAMESPACE});
    rig.apply_value(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata("system-upgrade")}))
        .await;
    let (pods, volumes) =
        (rig.record("Pod").await, json!([{"name": "logs", "source": "/var/log", "destination": "/logs"}]));
    // Each upgrade waits for a file on its node, so that the test chooses the moment of each switch.
    let script = "until [ -e /logs/go ]; do sleep 0.2; done; sh /agent.sh";
    let spec = json!({
        "exclusive": true, "priorityClassName": "system-node-critical", "drain": {"force": true},
        "tolerations": [{"key": "gpu", "operator": "Exists"}], "imagePullSecrets": [{"name": "pull"}],
        "secrets": [{"name": "keys", "path": "keys", "defaultMode": 256}], "postCompleteLabels": {"at": "$(LATEST_VERSION)"},
        "prepare": {"image": image, "command": ["true"], "volumes": volumes},
        "upgrade": {"image": image, "command": ["sh", "-c"], "args": [script], "envs": [{"name": "A", "value": "b"}], "volumes": volumes},
    });
    let mut manifest = plan("fleet", &spec.to_string());
    rig.apply_value(
        &json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata("keys"), "stringData": {"a": "b"}}),
    )
    .await;
    json_patch::merge(
        &mut manifest,
        &json!({"metadata": {"labels": {"team": "edge"}, "annotations": {"note": "kept"}}}),
    );
    rig.apply_value(&manifest).await;

    let is_upgrading =
        |pod: &Value| pod["status"]["phase"] == "Running" && pod["spec"]["containers"][0]["name"] == "upgrade";
    let upgrading = async || {
        rig.wait_for_list("Pod", |all| all.iter().any(is_upgrading)).await.into_iter().find(is_upgrading).unwrap()
    };
    let release = async |pod: &Value| {
        let node = &nodes[names.iter().position(|name| pod["spec"]["nodeName"] == **name).unwrap()];
        assert!(node.containerd.command("touch").arg("/var/log/go").status().unwrap().success());
        let still_runs = |it: &Value| it["metadata"]["uid"] == pod["metadata"]["uid"] && is_upgrading(it);
        rig.wait_for_list("Pod", |all| !all.iter().any(still_runs)).await;
    };
    let theirs = upgrading().await;
    rig.install("upgrade-plan").await;
    rig.start_host().await;
    rig.configure("upgrade-plan", "rollout: {healthGate: {stableFor: 0s}}").await;
    shows(rig, "fleet", "ServedByPhasegate", "is still running").await;
    controller.terminate().await.unwrap();
    assert!(is_untouched(&shows(rig, "fleet", "ServedByPhasegate", "is still at work on node").await));
    assert_eq!(upgrading().await["metadata"]["uid"], theirs["metadata"]["uid"]);
    release(&theirs).await;
    let first = text(&theirs["spec"]["nodeName"]);
    crate::overview::says(rig, "status", &[&format!("`kubectl uncordon {first}`")]).await;
    rig.kubectl(&["uncordon", first]).await.ok();

    let ours = upgrading().await;
    let is_prepare = |pod: &Value| pod["spec"]["containers"][0]["name"] == "prepare";
    let prepare = pods.changes().await.into_iter().map(|change| change.object).find(is_prepare).unwrap();
    assert_eq!(as_seen_from(&ours, "upgrade"), as_seen_from(&theirs, "upgrade"));
    assert_eq!(as_seen_from(&prepare, "prepare"), as_seen_from(&theirs, "prepare"));
    job(rig, "pause plan/fleet").await;
    release(&ours).await;
    rig.wait_for_list("NodeRollout", |all| all[0]["status"]["totals"]["succeeded"] == 1).await;
    rig.phasegate(&["plugin", "remove", "upgrade-plan", "--force"]).await.ok();

    let mut controller = start_controller(rig, &kubectl_image).await;
    release(&upgrading().await).await;
    let by_them = completes(rig, "fleet", &names).await;
    for (node, name) in nodes.iter().zip(&names) {
        assert_eq!(ran(node), [format!("fleet v1-k3s1 on {name}")]);
        assert!(rig.get("Node", name).await["metadata"]["labels"]["at"] == "v1-k3s1" && !is_cordoned(rig, name).await);
    }

    // Once more to Phasegate, which writes the status from nothing and finds no node due.
    controller.terminate().await.unwrap();
    rig.patch_status("Plan", &path("fleet"), json!({"conditions": null, "latestHash": null, "latestVersion": null}))
        .await;
    rig.install("upgrade-plan").await;
    assert_eq!(without_times(&completes(rig, "fleet", &names).await), without_times(&by_them));
    assert!(nodes.iter().all(|node| ran(node).len() == 1));
}

/// The cluster has no scheduler, so the test runs the controller for as long as its Deployment asks for a pod.
#[tokio::test]
#[ignore = "needs system-upgrade-controller"]
async fn the_switching_pages_commands_run_one_node_through_phasegate_and_go_back() {
    let rig = &Rig::with(Setup { controller_manager: true, ..Setup::default() }).await;
    let node = RealNode::start(&rig.cluster, "real", &[("pool", "fleet")]).await.unwrap();
    let image = push_image(rig, &node).await;
    let mut controller = start_controller(rig, "").await;
    let metadata = json!({"name": "system-upgrade", "namespace": NAMESPACE});
    rig.apply_value(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})).await;
    rig.apply_value(&super::handover::deployment()).await;
    rig.apply_value(&plan("fleet", &json!({"upgrade": {"image": image}}).to_string())).await;
    let (nodes, name) = (["real".into()], path("system-upgrade-controller"));
    completes(rig, "fleet", &nodes).await;

    let page = std::fs::read_to_string(repository("docs/switching/system-upgrade-controller.md")).unwrap();
    let script = format!("export KUBECONFIG='{}'\n{}", rig.cluster.kubeconfig().display(), script_of(&page));
    let deployment = async {
        rig.wait_for("Deployment", &name, |it| it["spec"]["replicas"] == 0).await;
        controller.terminate().await.unwrap();
    };
    let printed = tokio::join!(shell(rig.dir(), &script), deployment).0.ok();
    assert!(printed.contains("After that, the Plan goes on with the same hash"), "{printed}");
    assert_eq!((ran(&node).len(), &rig.get("Deployment", &name).await["spec"]["replicas"]), (2, &json!(1)));

    let _controller = start_controller(rig, "").await;
    set_label(rig, "real", "fleet", None).await;
    let stored = completes(rig, "fleet", &nodes).await;
    assert!(!stored["metadata"]["finalizers"].to_string().contains("phasegate"), "{stored}");
}
