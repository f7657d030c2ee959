//! Who may steer, and the record of who did: the three roles and the admission policies, against kubectl.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

use std::path::PathBuf;
use std::process::Command;

use phasegate_api::names::annotation::{AUTHOR, BROKEN, STEERING};
use serde_json::{Value, json};

use crate::harness::{Output, Rig, Setup, eventually, phasegate, run};
use crate::job_commands::{assert_has, until_it_says};
use crate::overview::{break_node, edge_nodes, says, upgrade};
use crate::page::address_of;

const JOB: &str = "nodeupgradejob/job";

struct Person<'a> {
    rig: &'a Rig,
    name: String,
    kubeconfig: PathBuf,
}

impl<'a> Person<'a> {
    async fn with(rig: &'a Rig, account: &str, roles: &[&str]) -> Self {
        rig.apply_value(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": account}})).await;
        for role in roles {
            rig.apply_value(&json!({
                "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": {"name": format!("{account}-{role}")},
                "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
                "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": "default"}],
            }))
            .await;
        }
        let kubeconfig = rig.cluster.kubeconfig_for("default", account).await.unwrap();
        let person = Self { rig, name: format!("system:serviceaccount:default:{account}"), kubeconfig };
        eventually("the roles to be gathered", async || person.phasegate("job list").await.code == Some(0)).await;
        person
    }

    async fn phasegate(&self, words: &str) -> Output {
        let mut command = phasegate(&Vec::from_iter(words.split(' ')));
        command.env("KUBECONFIG", &self.kubeconfig);
        run(command, "").await
    }

    /// The page's answer when the person presses a button, before they confirm.
    async fn press(&self, request: Value) -> String {
        let page =
            self.rig.spawn_as(&format!("ui-{}", self.name), &self.kubeconfig, &["ui", "--listen", "127.0.0.1:0"]);
        let (address, token) = address_of(&page).await;
        let post = reqwest::Client::builder().no_proxy().build().unwrap().post(format!("{address}/api/prepare"));
        post.bearer_auth(token).header("origin", address).json(&request).send().await.unwrap().text().await.unwrap()
    }

    async fn kubectl(&self, arguments: &[&str], input: &str) -> Output {
        let mut command = Command::new(self.rig.cluster.kubectl().unwrap());
        command
            .args(arguments)
            .env("KUBECONFIG", &self.kubeconfig)
            .env("KUBECACHEDIR", self.rig.dir().join("kubectl-cache"));
        run(command, input).await
    }

    async fn patch(&self, object: &Value, patch: Value) -> Output {
        let [kind, name] = [&object["kind"], &object["metadata"]["name"]].map(|text| text.as_str().unwrap());
        self.kubectl(&["patch", kind, name, "--type=merge", "-p", &patch.to_string()], "").await
    }

    /// A patch that comes with a well-formed entry in this name.
    async fn patch_as(&self, by: &str, action: &str, object: &Value, mut patch: Value) -> Output {
        let stored = self.rig.get(object["kind"].as_str().unwrap(), object["metadata"]["name"].as_str().unwrap()).await;
        let (log, uid) = (
            stored["metadata"]["annotations"][STEERING].as_str().unwrap_or_default(),
            stored["metadata"]["uid"].as_str().unwrap(),
        );
        patch["metadata"]["annotations"][STEERING] =
            format!("{log}{by}\t{action}\t{uid}\t2030-01-01T00:00:00Z\t\t\n").into();
        self.patch(object, patch).await
    }

    async fn signed(&self, action: &str, object: &Value, patch: Value) -> Output {
        self.patch_as(&self.name, action, object, patch).await
    }

    async fn create(&self, job: &Value) -> Output {
        self.kubectl(&["create", "-f", "-"], &job.to_string()).await
    }
}

async fn rollout_of(rig: &Rig, job: &str) -> Value {
    let is_it = |rollout: &Value| rollout["spec"]["job"]["name"].as_str().unwrap().starts_with(job);
    rig.wait_for_list("NodeRollout", |all| all.iter().any(is_it)).await.into_iter().find(is_it).unwrap()
}

fn campaign(name: &str, mut step: Value) -> Value {
    step["metadata"].as_object_mut().unwrap().remove("name");
    json!({"apiVersion": "fleet.phasegate.dev/v1alpha1", "kind": "Campaign", "metadata": {"name": name}, "spec": {"steps": [{"name": "a", "job": step}]}})
}

#[tokio::test]
async fn each_role_steers_only_its_own_fields_and_only_in_its_own_name() {
    let rig = Rig::with(Setup { plugins: "node-upgrade,campaign", controller_manager: true, ..Setup::default() }).await;
    rig.simulate("0s");
    let nodes = edge_nodes(&rig, "edge", 4, &[]).await;
    rig.apply_value(&upgrade(
        "job",
        "v1.21.0",
        &nodes,
        "waves: [{nodes: 1, approval: true}, {nodes: 1, approval: true}]",
    ))
    .await;
    let viewer = Person::with(&rig, "viewer", &["phasegate-viewer"]).await;
    let operator = Person::with(&rig, "operator", &["phasegate-operator"]).await;
    let approver = Person::with(&rig, "approver", &["phasegate-approver"]).await;
    until_it_says(&rig, &format!("status {JOB}"), "`phasegate job approve`").await;
    let rollout = rollout_of(&rig, "job").await;

    assert_eq!(viewer.phasegate("status").await.code, Some(3));
    for words in ["node list", "node history edge-0", &format!("job logs {JOB}"), &format!("job explain {JOB}")] {
        viewer.phasegate(words).await.ok();
    }
    assert_has(&viewer.phasegate(&format!("job pause {JOB}")).await.failed(), &["forbidden"]);
    let cancel = json!({"command": "cancel", "job": rollout["spec"]["job"]});
    assert_has(&viewer.press(cancel.clone()).await, &["forbidden"]);
    assert_has(&operator.press(cancel).await, &["consequences"]);
    assert_eq!(rollout_of(&rig, "job").await["spec"], rollout["spec"]);
    assert_has(&operator.phasegate(&format!("job approve {JOB}")).await.failed(), &["phasegate-approver"]);
    assert_has(&approver.phasegate(&format!("job cancel {JOB}")).await.failed(), &["phasegate-operator"]);
    assert_has(&operator.phasegate(&format!("job set {JOB} --waves []")).await.failed(), &["has yet to be approved"]);
    for (patch, refusal) in [
        (json!({"spec": {"frozenJob": {"spec": {"image": "mine"}}}}), "not change what it runs"),
        (json!({"spec": {"targets": [{"name": "control-plane"}]}}), "not change what it runs"),
        (json!({"spec": {"policy": {"drain": {"disableEviction": true}}}}), "not change what it runs"),
        (json!({"spec": {"approvedWaves": [1]}}), "only the role phasegate-approver"),
        (json!({"spec": {"approvedNodes": ["*"]}}), "only the role phasegate-approver"),
        (json!({"metadata": {"finalizers": []}}), "change nothing else"),
        (json!({"metadata": {"annotations": {"phasegate.dev/tasks-removed": "true"}}}), "change nothing else"),
    ] {
        assert_has(&operator.signed("set", &rollout, patch).await.failed(), &[refusal]);
    }
    let pause = json!({"spec": {"paused": true}});
    assert_has(
        &approver.signed("approve", &rollout, pause.clone()).await.failed(),
        &["only the role phasegate-operator"],
    );
    assert_has(&operator.patch(&rollout, pause.clone()).await.failed(), &["only with a record"]);
    assert_has(
        &operator.patch_as(&approver.name, "pause", &rollout, pause.clone()).await.failed(),
        &["in your own name"],
    );

    for words in ["pause --reason lunch", "set --concurrency 2", "skip --node edge-3", "resume"] {
        operator.phasegate(&format!("job {words} {JOB}")).await.ok();
    }
    approver.phasegate(&format!("job approve {JOB} --reason fine")).await.ok();
    let entries = [
        "operator paused: lunch",
        "operator changed the concurrency to 2",
        "operator skipped edge-3",
        "approver approved wave 1: fine",
    ];
    assert_has(&viewer.phasegate(&format!("job status {JOB}")).await.ok(), &entries);
    rig.wait_for_event("job", &format!("Paused: {} paused: lunch", operator.name)).await;
    let erase = json!({"metadata": {"annotations": {STEERING: null}}});
    assert_has(&operator.patch(&rollout, erase).await.failed(), &["one more line at a time"]);

    // Not even an administrator writes another's name. With no approvers, 0.1.0's unsigned steering still works.
    let admin = Person::with(&rig, "admin", &["cluster-admin"]).await;
    assert_has(&admin.patch_as(&approver.name, "approve", &rollout, json!({})).await.failed(), &["in your own name"]);
    admin.patch(&rollout, json!({"spec": {"approvedWaves": [1, 2]}})).await.ok();
    let job = rig.wait_for_phase("NodeUpgradeJob", "job", "Completed").await;

    break_node(&rig, "edge-0", "none").await;
    let (node, parent) = (
        rig.get("Node", "edge-1").await,
        rig.apply_value(&campaign("upkeep", upgrade("", "v1.22.0", &nodes, ""))).await,
    );
    for (object, patch) in [
        (&node, json!({"spec": {"unschedulable": true}})),
        (&node, json!({"metadata": {"labels": {"team": "mine"}}})),
        (&node, json!({"metadata": {"annotations": {BROKEN: "because"}}})),
        (&job, json!({"spec": {"image": "mine"}})),
        (&parent, json!({"spec": {"newNodes": true}})),
        (&parent, json!({"metadata": {"annotations": {AUTHOR: operator.name}}})),
    ] {
        assert_has(&operator.signed("release", object, patch).await.failed(), &["change nothing else"]);
    }
    operator.phasegate("node release edge-0").await.ok();
    operator.phasegate("job pause campaign/upkeep --reason audit").await.ok();
    assert_has(&viewer.phasegate("job status campaign/upkeep").await.ok(), &["operator paused: audit"]);
    rig.wait_for_event("upkeep", "paused: audit").await;
}

#[tokio::test]
async fn a_job_with_approvers_needs_a_proven_author_and_another_person_for_each_wave() {
    let rig = Rig::with(Setup { plugins: "node-upgrade,campaign", ..Setup::default() }).await;
    rig.simulate("0s");
    let nodes = edge_nodes(&rig, "edge", 5, &[]).await;
    let [author, approver, other] =
        ["author", "approver", "other"].map(|name| Person::with(&rig, name, &["cluster-admin"]));
    let (author, approver, other) = (author.await, approver.await, other.await);
    let policy = format!(
        "{{approvers: {{users: ['{}', '{}']}}, waves: [{{nodes: 1, approval: true}}, {{nodes: 1, approval: true}}]}}",
        author.name, approver.name
    );
    let written_by = |mut job: Value, name: &str| {
        job["metadata"]["annotations"][AUTHOR] = name.into();
        job
    };
    let job = upgrade("job", "v1.21.0", &nodes[..3], &policy);
    let is_in_force = async || {
        author
            .kubectl(&["create", "--dry-run=server", "-f", "-"], &written_by(job.clone(), &other.name).to_string())
            .await
            .stderr
            .contains("must be its author")
    };
    eventually("another's name to be refused", is_in_force).await;
    let binding = rig.get("ValidatingAdmissionPolicyBinding", "phasegate-steering.campaign").await;
    let since: jiff::Timestamp = binding["metadata"]["creationTimestamp"].as_str().unwrap().parse().unwrap();
    eventually("the policies to be old enough", async || jiff::Timestamp::now().duration_since(since).as_secs() >= 3)
        .await;

    author.create(&job).await.ok();
    until_it_says(&rig, &format!("explain {JOB}"), "names no author").await;
    assert_has(&approver.phasegate(&format!("job approve {JOB}")).await.failed(), &["names no author"]);
    assert!(rig.list("NodeTask").await.is_empty());
    author.patch(&job, written_by(json!({}), &author.name)).await.ok();
    until_it_says(&rig, &format!("status {JOB}"), "`phasegate job approve`").await;
    assert_has(&other.patch(&job, json!({"spec": {"version": "v9.9.9"}})).await.failed(), &["must be its author"]);

    let rollout = rollout_of(&rig, "job").await;
    assert_has(&author.phasegate(&format!("job approve {JOB}")).await.failed(), &["other than its author"]);
    assert_has(&other.phasegate(&format!("job approve {JOB}")).await.failed(), &["is not among the approvers"]);
    for ahead in ["--all", "--wave 2", "--wave 1,2", "--node edge-2"] {
        assert_has(
            &approver.phasegate(&format!("job approve {JOB} {ahead}")).await.failed(),
            &["cannot be given ahead"],
        );
    }
    for (spec, refusal) in [
        (json!({"approvedWaves": [2]}), "cannot be given ahead"),
        (json!({"approvedNodes": ["*"]}), "cannot be given ahead"),
        (json!({"policy": {"approvers": null}}), "or who approves it"),
        (json!({"policy": {"waves": [{"nodes": 1}, {"nodes": 1}]}}), "has yet to be approved"),
    ] {
        assert_has(&approver.signed("approve", &rollout, json!({"spec": spec})).await.failed(), &[refusal]);
    }
    assert_has(&approver.patch(&rollout, json!({"spec": {"approvedWaves": [1]}})).await.failed(), &["needs a record"]);
    for wave in [1, 2] {
        until_it_says(&rig, &format!("status {JOB}"), &format!("wave {wave} has ended")).await;
        assert_has(&approver.phasegate(&format!("job approve {JOB}")).await.ok(), &[&format!("past wave {wave}")]);
    }
    rig.wait_for_phase("NodeUpgradeJob", "job", "Completed").await;

    // Without an approval between two of its waves, the approval comes first.
    for (name, version, waves) in
        [("whole", "v1.21.1", "[]"), ("tail", "v1.21.2", "[{nodes: 1}, {nodes: 1, approval: true}]")]
    {
        let policy = format!("{{approvers: {{}}, waves: {waves}}}");
        author.create(&written_by(upgrade(name, version, &nodes[..2], &policy), &author.name)).await.ok();
        says(&rig, "status", &[&format!("{name}: its start waits for approval")]).await;
        rig.wait_for_event(name, "NeedsApproval: its start waits").await;
        let later = r#"--waves=[{"nodes":1,"approval":true},{"nodes":1,"approval":true}]"#;
        assert_has(
            &author.phasegate(&format!("job set nodeupgradejob/{name} {later}")).await.failed(),
            &["has not started"],
        );
        assert_has(&other.phasegate(&format!("job approve nodeupgradejob/{name}")).await.ok(), &["approved to start"]);
        rig.wait_for_phase("NodeUpgradeJob", name, "Completed").await;
        rig.wait_for_event(name, "approved its start").await;
    }

    // A Campaign's job has the Campaign's author, whatever its template says.
    let mut config: Value =
        phasegate_api::yaml::one(rig.phasegate(&["plugin", "config", "campaign"]).await.ok()).unwrap();
    let grant = json!({"apiVersion": job["apiVersion"], "kind": job["kind"], "verbs": ["get", "list", "create", "patch", "delete"]});
    config["grants"]["resources"].as_array_mut().unwrap().push(grant);
    rig.phasegate(&[
        "plugin",
        "push",
        "--name",
        "campaign",
        "--yes",
        "--config",
        &rig.write("config.yaml", config.to_string()),
    ])
    .await
    .ok();
    let step =
        written_by(upgrade("", "v1.21.0", &nodes[3..], "{approvers: {}, canary: {approval: true}}"), &other.name);
    author.create(&written_by(campaign("upkeep", step), &author.name)).await.ok();
    until_it_says(&rig, "status campaign/upkeep", "`phasegate job approve`").await;
    assert_has(&author.phasegate("job approve campaign/upkeep").await.failed(), &["other than its author"]);
    other.phasegate("job approve campaign/upkeep").await.ok();
    rig.wait_for_phase("Campaign", "upkeep", "Succeeded").await;

    // Without the binding, anyone could have written the name.
    rig.delete("ValidatingAdmissionPolicyBinding", "phasegate-steering.node-upgrade").await;
    author.create(&written_by(upgrade("unproven", "v1.22.0", &nodes, &policy), &author.name)).await.ok();
    until_it_says(&rig, "explain nodeupgradejob/unproven", "the job's author is not proven").await;
}
