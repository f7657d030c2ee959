//! `install`, `uninstall`, `plugin remove` and `agent enroll` on a real API server.

use std::path::Path;

use kube::api::{Api, Patch, PatchParams};
use phasegate_api::names::{self, annotation};
use phasegate_api::{NodeTask, NodeTaskSpec, yaml};
use phasegate_cluster::{Connection, describe};
use serde_json::{Value, json};

use crate::harness::{HOST_USER, Rig, SYSTEM, Setup, eventually, phasegate, run};

const AGENT_USER: &str = "system:serviceaccount:phasegate-system:phasegate-agent";
const UPGRADES: &str = "nodeupgradejobs.operations.kubeedge.io";
const PULLS: &str = "imageprepulljobs.operations.kubeedge.io";
pub const EDGE: (&str, &str) = ("node-role.kubernetes.io/edge", "");

pub fn upgrade_job(name: &str, nodes: &[String], rollout: &str) -> Value {
    json!({
        "apiVersion": "operations.kubeedge.io/v1alpha2",
        "kind": "NodeUpgradeJob",
        "metadata": {"name": name, "annotations": {annotation::ROLLOUT: rollout}},
        "spec": {"version": "v9.0.0", "nodeNames": nodes},
    })
}

/// `question` is what follows `kubectl auth can-i`.
pub async fn can(rig: &Rig, user: &str, question: &str) -> bool {
    let arguments: Vec<_> = ["auth", "can-i", "--as", user].into_iter().chain(question.split(' ')).collect();
    match rig.kubectl(&arguments).await.stdout.split_whitespace().next() {
        Some("yes") => true,
        Some("no") => false,
        other => panic!("kubectl answered {other:?}"),
    }
}

#[tokio::test]
async fn bad_arguments_are_refused_before_any_cluster_is_asked() {
    let error = run(phasegate(&["install", "--plugins", "node-upgrad"]), "").await.failed();
    assert!(error.contains("did you mean node-upgrade?"), "{error}");
    let error = run(phasegate(&["install", "--plugins", "all", "-n", "a' || true || '"]), "").await.failed();
    assert!(error.contains("cannot be the name of a namespace"), "{error}");
}

#[tokio::test]
async fn installing_grants_little_keeps_what_is_not_ours_and_can_be_repeated() {
    let rig = Rig::bare().await;
    let printed = run(phasegate(&["install", "--plugins", "all", "--print"]), "").await.ok();
    let objects: Vec<Value> = yaml::all(&printed).unwrap();
    let mut foreign = objects.iter().find(|object| object["metadata"]["name"] == PULLS).unwrap().clone();
    foreign["metadata"]["labels"] = json!({});
    rig.apply_value(&foreign).await;
    let foreign =
        rig.wait_for("CustomResourceDefinition", PULLS, |crd| crd["status"].to_string().contains("Established")).await;

    rig.phasegate(&["install", "--plugins", "node-upgrade,image-prepull", "--image", "registry.example/p:1"])
        .await
        .ok();
    assert_eq!(rig.get("CustomResourceDefinition", PULLS).await["metadata"]["labels"], foreign["metadata"]["labels"]);
    for (user, question, expected) in [
        (HOST_USER, "patch nodeupgradejobs --subresource=status", true),
        (HOST_USER, "create nodeupgradejobs", false),
        (HOST_USER, "get secrets -n default", false),
        (HOST_USER, "create pods -n default", false),
        (HOST_USER, "delete nodes", false),
        (AGENT_USER, "watch nodetasks", true),
        (AGENT_USER, "patch nodetasks", false),
        (AGENT_USER, "patch nodes", false),
        (AGENT_USER, "get secrets -n phasegate-system", false),
    ] {
        assert_eq!(can(&rig, user, question).await, expected, "{user}: {question}");
    }

    // An older version: another component, and a CRD with less in it.
    let config = "# ours\ngrants: {actions: [check], secrets: [default/key]}\nsettings: {eligibleNodes: tier=edge}\n";
    let path = format!("{SYSTEM}/node-upgrade");
    let current = rig.get("ConfigMap", &path).await;
    rig.patch("ConfigMap", &path, json!({"data": {"config.yaml": config}, "binaryData": {"plugin.wasm": "AA=="}}))
        .await;
    let crd = rig.get("CustomResourceDefinition", UPGRADES).await;
    let mut versions = crd["spec"]["versions"].clone();
    versions[0]["additionalPrinterColumns"] = json!([]);
    rig.patch("CustomResourceDefinition", UPGRADES, json!({"spec": {"versions": versions}})).await;

    let said = rig.phasegate(&["install", "--plugins", "node-upgrade,image-prepull"]).await.ok();
    assert!(said.contains("node-upgrade upgraded") && said.contains("image-prepull unchanged"), "{said}");
    assert!(said.contains("registry.example/p:1"), "{said}");
    let agent_image = async || {
        let agents = rig.get("DaemonSet", &format!("{SYSTEM}/phasegate-agent")).await;
        agents["spec"]["template"]["spec"]["containers"][0]["image"].clone()
    };
    assert_eq!(agent_image().await, "registry.example/p:1");
    rig.phasegate(&["install", "--plugins", "none", "--agent-image", "registry.example/a:1"]).await.ok();
    rig.phasegate(&["install", "--plugins", "none"]).await.ok();
    assert_eq!(agent_image().await, "registry.example/a:1");
    let upgraded = rig.get("ConfigMap", &path).await;
    assert!(upgraded["binaryData"] == current["binaryData"]);
    assert_eq!(upgraded["data"]["config.yaml"], config);
    assert_eq!(rig.get("CustomResourceDefinition", UPGRADES).await["spec"], crd["spec"]);
    eventually("the role of the kept grant", async || can(&rig, AGENT_USER, "get secrets/key -n default").await).await;
    assert!(!can(&rig, AGENT_USER, "get secrets/other -n default").await);

    let error = rig.phasegate(&["install", "--plugins", "none", "-n", "second"]).await.failed();
    assert!(error.contains("is installed in namespace phasegate-system"), "{error}");

    rig.phasegate(&["uninstall", "--purge"]).await.ok();
    rig.wait_gone("CustomResourceDefinition", UPGRADES).await;
    assert!(rig.get("CustomResourceDefinition", PULLS).await["metadata"]["deletionTimestamp"].is_null());
    for kind in [
        "ClusterRole",
        "ClusterRoleBinding",
        "Role",
        "RoleBinding",
        "ValidatingAdmissionPolicy",
        "Deployment",
        "DaemonSet",
        "ConfigMap",
    ] {
        assert_eq!(rig.list_labelled(kind, "app.kubernetes.io/part-of=phasegate").await, [] as [Value; 0]);
    }
}

#[tokio::test]
async fn a_second_install_keeps_what_was_tuned_and_each_profile_has_nodes_of_its_own() {
    let rig = Rig::bare().await;
    let install = async |flags: &str| {
        let arguments: Vec<_> = "install --plugins none".split(' ').chain(flags.split_whitespace()).collect();
        rig.phasegate(&arguments).await.ok()
    };
    let pod = async |kind, name| rig.get(kind, &format!("{SYSTEM}/{name}")).await["spec"]["template"]["spec"].take();
    let memory =
        async || pod("Deployment", "phasegate").await["containers"][0]["resources"]["requests"]["memory"].take();
    let agent = async |name| {
        let pod = pod("DaemonSet", name).await;
        let terms =
            &pod["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"];
        json!([
            pod["containers"][0]["image"],
            pod["containers"][0]["args"].as_array().and_then(|it| it.get(2..)),
            terms[0]["matchExpressions"][1]
        ])
    };
    install("").await;
    rig.kubectl(&["set", "resources", "deployment/phasegate", "-n", SYSTEM, "--requests=memory=1Gi"]).await.ok();
    let arguments = json!([{"op": "replace", "path": "/spec/template/spec/containers/0/args", "value": ["agent", "--host-root=/host", "--profile", "k3s"]}]);
    rig.kubectl(&["patch", "daemonset/phasegate-agent", "-n", SYSTEM, "--type=json", "-p", &arguments.to_string()])
        .await
        .ok();
    install("--image p:1").await;
    assert_eq!(
        (memory().await, agent("phasegate-agent").await),
        (json!("1Gi"), json!(["p:1", ["--profile", "k3s"], null]))
    );

    install("--host-memory 2Gi --agent-profile k3s-agent,k3s").await;
    install("--image p:2").await;
    let nodes = |operator| json!({"key": "phasegate.dev/agent-profile", "operator": operator, "values": ["k3s"]});
    assert_eq!(memory().await, "2Gi");
    assert_eq!(agent("phasegate-agent").await, json!(["p:2", ["--profile=k3s-agent"], nodes("NotIn")]));
    assert_eq!(agent("phasegate-agent-k3s").await, json!(["p:2", ["--profile=k3s"], nodes("In")]));

    install("--agent-profile k3s-agent,edgecore").await;
    assert!(pod("DaemonSet", "phasegate-agent-k3s").await.is_null());
    rig.phasegate(&["uninstall"]).await.ok();
    assert!(rig.list("DaemonSet").await.is_empty());
}

#[tokio::test]
async fn an_upgrade_lets_the_host_read_what_a_plugin_of_the_first_release_patches() {
    let rig = Rig::with(Setup { plugins: "none", no_host: true, ..Setup::default() }).await;
    let rule = |resource: &str| json!({"apiGroups": [""], "resources": [resource], "verbs": ["patch"]});
    let metadata = json!({"name": "phasegate:plugin:own", "labels": {"phasegate.dev/installed-for": "own"}});
    let rules = [rule("pods"), rule("pods/status"), rule("secrets")];
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": metadata, "rules": rules});
    rig.apply_value(&role).await;
    rig.phasegate(&["install", "--plugins", "none", "--no-workloads"]).await.ok();
    let rules = rig.get("ClusterRole", "phasegate:plugin:own").await["rules"].take();
    let verbs = [0, 1, 2].map(|index| rules[index]["verbs"].clone());
    assert_eq!(verbs, [json!(["list", "patch", "watch"]), json!(["patch"]), json!(["patch"])]);
}

/// As GitOps tools install it. A client-side apply copies each object into an annotation, where it must fit.
#[tokio::test]
async fn the_printed_manifests_apply_client_side_and_server_side() {
    let printed = run(phasegate(&["install", "--plugins", "all", "--print"]), "").await.ok();
    let count = yaml::all::<Value>(&printed).unwrap().len();
    for (mode, manager) in [("--server-side=false", "kubectl-client-side-apply"), ("--server-side=true", "kubectl")] {
        let rig = Rig::bare().await;
        // The second time is an upgrade, which meets the objects that the first one made.
        for _ in 0..2 {
            let applied = rig.kubectl_with_input(&["apply", mode, "-o", "name", "-f", "-"], &printed).await.ok();
            assert_eq!(applied.lines().count(), count, "{mode}: {applied}");
        }
        for plugin in phasegate_bundle::kinds() {
            let stored = rig.get("ConfigMap", &format!("{SYSTEM}/{}", plugin.name)).await;
            assert_eq!(stored["metadata"]["managedFields"][0]["manager"], manager);
        }
        rig.start_host().await;
        rig.wait_for_plugins().await;
        rig.simulate("10ms");
        rig.apply_value(&upgrade_job("first", &rig.simulated_nodes("edge", 1, &[EDGE]).await, "")).await;
        rig.wait_for_phase("NodeUpgradeJob", "first", "Completed").await;
    }
}

#[tokio::test]
async fn an_enrolled_agent_is_confined_to_its_own_node() {
    let rig = Rig::bare().await;
    rig.install("none").await;
    for node in ["mine.example", "other"] {
        rig.node(node, &[]).await;
        let spec = NodeTaskSpec { node_name: node.into(), ..NodeTaskSpec::default() };
        rig.apply_value(&json!(NodeTask::new(node, spec))).await;
    }
    let error = rig.phasegate(&["agent", "enroll", "absent"]).await.failed();
    assert!(error.contains("there is no node absent"), "{error}");
    let gateway = rig.dir().join("gateway");
    let with_ca = async |ca: &str| {
        let flags =
            ["--server=https://gateway.example", "--certificate-authority", ca, "--out", gateway.to_str().unwrap()];
        rig.phasegate(&[&["agent", "enroll", "other"], &flags[..]].concat()).await
    };
    let [key, certificate] =
        ["server.key", "server.crt"].map(|name| std::fs::read_to_string(rig.cluster.dir().join(name)).unwrap());
    assert!(with_ca(&rig.write("key.pem", &key)).await.failed().contains("holds no PEM certificate"));
    with_ca(&rig.write("both.pem", format!("\u{feff}{key}{certificate}").replace('\n', "\r\n"))).await.ok();
    let written: Value = yaml::one(std::fs::read(gateway.join("kubeconfig")).unwrap()).unwrap();
    let trusted = written["clusters"][0]["cluster"]["certificate-authority-data"].as_str().unwrap();
    assert_eq!(trusted, base64::Engine::encode(&base64::prelude::BASE64_STANDARD, certificate));

    let (made, identity) = (rig.dir().join("made"), rig.dir().join("moved"));
    rig.phasegate(&["agent", "enroll", "mine.example", "--out", made.to_str().unwrap()]).await.ok();
    std::fs::rename(made, &identity).unwrap();
    let kubeconfig = identity.join("kubeconfig");

    let report = async |kubeconfig: &Path, task: &str| {
        let tasks = Api::<NodeTask>::all(Connection::to(kubeconfig).client().await.unwrap());
        let patch = Patch::Merge(json!({"status": {"phase": "Succeeded"}}));
        tasks.patch_status(task, &PatchParams::default().dry_run(), &patch).await.map_err(|error| describe(&error))
    };
    let refusal = eventually("the admission policy", async || report(&kubeconfig, "other").await.err()).await;
    assert!(refusal.contains("the agent of node mine.example may not report for node other"), "{refusal}");
    report(&kubeconfig, "mine.example").await.unwrap();
    let unbound = rig.cluster.kubeconfig_for(SYSTEM, names::AGENT_SERVICE_ACCOUNT).await.unwrap();
    assert!(report(&unbound, "other").await.unwrap_err().contains("names no node"));

    for binding in [&["--bound-object-kind=Node", "--bound-object-name=other"][..], &[]] {
        let request =
            ["--kubeconfig", kubeconfig.to_str().unwrap(), "create", "token", "phasegate-agent", "-n", SYSTEM];
        let error = rig.kubectl(&[&request, binding].concat()).await.failed();
        assert!(error.contains("only renew the identity of its own node"), "{error}");
    }

    let token = || std::fs::read_to_string(identity.join("token")).unwrap();
    let first = token();
    let state = rig.dir().join("state").display().to_string();
    let _agent = rig.spawn_as("agent", &kubeconfig, &["agent", "--node", "mine.example", "--state-dir", &state]);
    eventually("the agent to renew its token", async || token() != first).await;
    report(&kubeconfig, "mine.example").await.unwrap();
    assert_eq!(report(&kubeconfig, "other").await.unwrap_err(), refusal);

    rig.delete("Node", "mine.example").await;
    let ended = async || report(&kubeconfig, "mine.example").await.err();
    assert_eq!(eventually("the identity to end with its node", ended).await, "Unauthorized");
}

#[tokio::test]
async fn a_rollout_survives_a_reinstall_and_removal_leaves_no_finalizer_or_cordon() {
    let rig = Rig::with(Setup { plugins: "node-upgrade", ..Setup::default() }).await;
    rig.configure("node-upgrade", "grants: {actions: [check, fetch, confirm, backup, upgrade, rollback, drain]}").await;
    let nodes = rig.simulated_nodes("edge", 4, &[EDGE]).await;
    let tasks = rig.record("NodeTask").await;

    // No agent answers yet, so the reinstall falls in the middle.
    rig.apply_value(&upgrade_job("first", &nodes, "")).await;
    rig.wait_for_list("NodeTask", |tasks| tasks.len() == 1).await;
    rig.install("node-upgrade").await;
    rig.simulate("10ms");
    rig.wait_for_phase("NodeUpgradeJob", "first", "Completed").await;
    assert_eq!(tasks.most_at_once(|_| true).await, nodes.len());
    assert!(tasks.changes().await.iter().all(|change| !change.deleted));

    let said = rig.phasegate(&["plugin", "remove", "node-upgrade"]).await.ok();
    assert!(said.contains("stays to clean up") && said.contains("NodeUpgradeJob first"), "{said}");
    assert!(rig.phasegate(&["plugin", "list"]).await.ok().contains("Removed"));
    rig.delete("NodeUpgradeJob", "first").await;
    rig.wait_gone("NodeUpgradeJob", "first").await;
    rig.phasegate(&["plugin", "remove", "node-upgrade"]).await.ok();
    eventually("the plugin's roles to go", async || !can(&rig, HOST_USER, "list nodeupgradejobs").await).await;

    rig.apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}").await;
    let is_cordoned = |node: &Value| node["spec"]["unschedulable"] == true;
    let start_draining = async |name: &str, node: usize| {
        rig.install("node-upgrade").await;
        rig.configure("node-upgrade", "grants: {actions: [check, fetch, confirm, backup, upgrade, rollback, drain]}")
            .await;
        let mut job = upgrade_job(name, &nodes[node..=node], "drain: {}");
        // With no kubelet an evicted pod stays, and so does the cordon.
        let metadata = json!({"name": name, "finalizers": ["example.com/theirs"]});
        let spec = json!({"nodeName": nodes[node], "containers": [{"name": "c", "image": "i"}]});
        rig.apply_value(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})).await;
        // As a plugin does to a pod that it works on.
        let patch = json!({"metadata": {"finalizers": ["example.com/theirs", "example.com/a-plugins"]}}).to_string();
        rig.kubectl(&["patch", "pod", name, "--type=merge", "--field-manager", names::MANAGER, "-p", &patch])
            .await
            .ok();
        rig.patch_status("Pod", name, json!({"phase": "Running"})).await;
        job["metadata"]["finalizers"] = json!(["example.com/theirs"]);
        rig.apply_value(&job).await;
        rig.wait_for("Node", &nodes[node], is_cordoned).await;
    };
    let finalizers = async |job| rig.get("NodeUpgradeJob", job).await["metadata"]["finalizers"].take();

    start_draining("second", 0).await;
    let said = rig.phasegate(&["plugin", "remove", "node-upgrade", "--force"]).await.ok();
    assert!(said.contains("may be left") && said.contains("NodeUpgradeJob second"), "{said}");
    assert_eq!(finalizers("second").await, json!(["example.com/theirs"]));
    rig.wait_for("Node", &nodes[0], |node| !is_cordoned(node)).await;

    start_draining("third", 1).await;
    rig.patch("Node", &nodes[2], json!({"spec": {"unschedulable": true}})).await;
    rig.kill_host();
    let output = rig.phasegate(&["uninstall"]).await;
    assert!(output.stderr.contains("NodeUpgradeJob third is unfinished"), "{output:?}");
    output.ok();
    assert_eq!(finalizers("third").await, json!(["example.com/theirs"]));
    assert_eq!(rig.get("Pod", "third").await["metadata"]["finalizers"], json!(["example.com/theirs"]));
    let all = rig.list("Node").await;
    assert_eq!(all.iter().map(is_cordoned).collect::<Vec<_>>(), [false, false, true, false]);
    assert!(!json!(all).to_string().contains(annotation::CORDONED_BY));
    rig.wait_gone("CustomResourceDefinition", "nodetasks.phasegate.dev").await;
    rig.phasegate(&["uninstall"]).await.ok();
}
