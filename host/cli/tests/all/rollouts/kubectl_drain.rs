//! Our drain and the real `kubectl drain`, each on a node of its own with the same pods, must leave the same behind.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Job, UPGRADE, edge_nodes, text};
use crate::harness::{Rig, Setup, eventually};

const USUAL: &str = "--force --delete-emptydir-data";

#[tokio::test]
async fn each_option_does_what_its_flag_does() {
    let rig = &Rig::with(Setup { plugins: "node-upgrade", controller_manager: true, ..Setup::default() }).await;
    rig.simulate("10ms");
    let skip = format!("{USUAL} --skip-wait-for-delete-timeout=1");
    let [selector, plain, grace] =
        ["--pod-selector=app=bare", "--disable-eviction", "--grace-period=0"].map(|flag| format!("{USUAL} {flag}"));
    let outcomes = tokio::join!(
        compare(rig, "usual", &["bare", "scratch", "done", "mirror", "daemon", "pinned"], "", USUAL),
        compare(rig, "budget", &["bare", "budgeted"], "", USUAL),
        compare(rig, "twice", &["twice"], "", USUAL),
        compare(rig, "stuck", &["bare", "stuck"], "", USUAL),
        compare(rig, "skip", &["bare", "stuck"], "skipWaitForDeleteTimeout: 1s", &skip),
        compare(rig, "selector", &["bare", "budgeted"], "podSelector: app=bare", &selector),
        compare(rig, "plain", &["budgeted"], "disableEviction: true", &plain),
        compare(rig, "slow", &["slow"], "", USUAL),
        compare(rig, "grace", &["slow", "dying"], "gracePeriod: 0s", &grace),
        compare(rig, "force", &["bare", "pinned"], "force: false", "--delete-emptydir-data"),
        compare(rig, "data", &["bare", "scratch"], "deleteEmptyDirData: false", "--force"),
    );
    assert_eq!(outcomes, (true, false, false, false, true, true, true, false, true, false, false));
}

/// Whether both drains succeeded. It panics if they differ in that, or in what became of any pod.
async fn compare(rig: &Rig, case: &str, pods: &[&str], options: &str, flags: &str) -> bool {
    let nodes = edge_nodes(rig, case, 2, &[]).await;
    let (ours, theirs) = tokio::join!(populate(rig, &nodes[0], pods), populate(rig, &nodes[1], pods));
    let job = Job::start(rig, case, &nodes[..1], &format!("drain: {{timeout: 12s, {options}}}")).await;
    let command = format!("drain {} --ignore-daemonsets --timeout=12s {flags}", nodes[1]);
    let kubectl = rig.kubectl(&command.split(' ').collect::<Vec<_>>()).await;
    let has_ended = |job: &Value| matches!(text(&job["status"]["phase"]), "Completed" | "Failure");
    let status = rig.wait_for(UPGRADE, &job.name, has_ended).await["status"].take();

    let succeeded = kubectl.code == Some(0);
    assert_eq!(status["phase"] == "Completed", succeeded, "{case}: {status}\n{kubectl:?}");
    assert_eq!(fates(rig, &ours).await, fates(rig, &theirs).await, "{case}");
    succeeded
}

/// By app: what has become of the pod with this UID.
async fn fates(rig: &Rig, before: &[Value]) -> BTreeMap<String, &'static str> {
    let now = rig.list("Pod").await;
    let fate = |pod: &Value| match now.iter().find(|it| it["metadata"]["uid"] == pod["metadata"]["uid"]) {
        None => "gone",
        Some(pod) if pod["metadata"]["deletionTimestamp"].is_string() => "terminating",
        Some(_) => "untouched",
    };
    before.iter().map(|pod| (text(&pod["metadata"]["labels"]["app"]).into(), fate(pod))).collect()
}

/// Puts one pod of each of these sorts on the node, in a namespace of the node's name. No kubelet runs, so a pod goes
/// only if its grace period is 0.
async fn populate(rig: &Rig, node: &str, apps: &[&str]) -> Vec<Value> {
    rig.namespace(node).await;
    rig.wait_for("ServiceAccount", &format!("{node}/default"), |_| true).await;
    let mut pods = Vec::new();
    for &app in apps {
        let named = |name: &str| json!({"name": name, "namespace": node, "labels": {"app": app}});
        let selector = json!({"matchLabels": {"app": app}});
        let spec =
            json!({"nodeName": node, "terminationGracePeriodSeconds": 0, "containers": [{"name": "a", "image": "a"}]});
        let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": named(app), "spec": spec});
        let owner = |kind| {
            let template = json!({"metadata": {"labels": {"app": app}}, "spec": spec});
            json!({"apiVersion": "apps/v1", "kind": kind, "metadata": named(app), "spec": {"selector": selector, "template": template}})
        };
        match app {
            "scratch" => pod["spec"]["volumes"] = json!([{"name": "scratch", "emptyDir": {}}]),
            "mirror" => pod["metadata"]["annotations"] = json!({"kubernetes.io/config.mirror": "x"}),
            "stuck" => pod["metadata"]["finalizers"] = json!(["example.com/never"]),
            "slow" | "dying" => pod["spec"]["terminationGracePeriodSeconds"] = 600.into(),
            "daemon" => pod = owner("DaemonSet"),
            "pinned" => pod = owner("Deployment"),
            _ => {}
        }
        rig.apply_value(&pod).await;
        let find = async || {
            rig.list_labelled("Pod", &format!("app={app}"))
                .await
                .into_iter()
                .find(|pod| pod["metadata"]["namespace"] == node)
        };
        let pod = eventually(app, find).await;
        let path = format!("{node}/{}", text(&pod["metadata"]["name"]));
        let phase = if app == "done" { "Succeeded" } else { "Running" };
        rig.patch_status("Pod", &path, json!({"phase": phase, "conditions": [{"type": "Ready", "status": "True"}]}))
            .await;
        for budget in ["one", "two"]
            .iter()
            .take([("budgeted", 1), ("twice", 2)].iter().find(|it| it.0 == app).map_or(0, |it| it.1))
        {
            let spec = json!({"minAvailable": 1, "selector": selector});
            rig.apply_value(&json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": named(budget), "spec": spec})).await;
        }
        if app == "stuck" || app == "dying" {
            rig.delete("Pod", &path).await;
        }
        pods.push(pod);
    }
    pods
}
