//! Versions of one kind, which differ in the CRD that their component carries.

use phasegate_api::names::annotation::{BRIDGE_TO, WAITING};
use phasegate_testbed::Process;
use phasegate_testbed::proxy::{Fault, Match, Verb};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::{CRD, assert_has, crd};
use crate::harness::{Output, Rig, SYSTEM, Setup, build_plugin, eventually, phasegate, run};

const NAME: &str = "scripts.example.com";
const SECRET: &str = "hunter2";

fn script_crd(more: Value) -> Value {
    let mut spec = json!({"awaits": {"type": "string"}, "notBefore": {"type": "string"}});
    json_patch::merge(&mut spec, &more);
    let status = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    crd("Script", json!({"spec": {"type": "object", "properties": spec}, "status": status}))
}

fn first() -> Value {
    script_crd(json!({"note": {"type": "string"}}))
}

/// It drops `note`, adds `size`, and gives `awaits` a default.
fn second() -> Value {
    script_crd(json!({"size": {"type": "integer"}, "awaits": {"default": "by-default"}}))
}

fn third() -> Value {
    script_crd(json!({"size": {"type": "integer"}, "awaits": {"default": "by-default"}, "colour": {"type": "string"}}))
}

/// Writes the component with this CRD in its `phasegate:crds` section, and returns the file's path.
fn with_crd(rig: &Rig, component: &[u8], file: &str, crd: Value) -> String {
    let section = [b"\x0ephasegate:crds", json!([crd]).to_string().as_bytes()].concat();
    let size = [section.len() as u8 | 0x80, (section.len() >> 7) as u8];
    rig.write(file, [component, &[0], &size, &section].concat())
}

fn config(namespaces: &str, settings: &str) -> String {
    let grant =
        format!("{{apiVersion: v1, kind: ConfigMap, verbs: [get, create, patch, delete], namespaces: [{namespaces}]}}");
    format!("grants: {{resources: [{grant}]}}\nsettings: {{{settings}}}\n")
}

fn script(path: &str, spec: Value) -> Value {
    let (namespace, name) = path.split_once('/').unwrap();
    json!({"apiVersion": "example.com/v1", "kind": "Script", "metadata": {"name": name, "namespace": namespace}, "spec": spec})
}

/// All that a push can write, without what the API server adds.
async fn pushed_state(rig: &Rig) -> Vec<Value> {
    let mut all = Vec::new();
    for kind in
        [CRD, "ConfigMap", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", "ValidatingWebhookConfiguration"]
    {
        for mut object in rig.list_labelled(kind, "app.kubernetes.io/part-of=phasegate").await {
            let added = ["resourceVersion", "generation", "managedFields", "uid", "creationTimestamp"];
            let metadata = Value::from_iter(added.map(|key| (key, Value::Null)));
            json_patch::merge(&mut object, &json!({"metadata": metadata}));
            all.push(object);
        }
    }
    all
}

struct Author {
    rig: Rig,
    component: Vec<u8>,
    versions: [String; 3],
}

impl Author {
    fn arguments(&self, verb: &str, version: &str, config: &str) -> Vec<String> {
        let config = self.rig.write("config.yaml", config);
        let confirmed = ["--yes"].into_iter().filter(|_| verb == "push");
        ["plugin", verb, version, "--name", "scripted", "--config", &config]
            .into_iter()
            .chain(confirmed)
            .map(Into::into)
            .collect()
    }

    async fn run(&self, verb: &str, version: &str, more: &[&str]) -> Output {
        let mut command = self.rig.command(&[]);
        command.args(self.arguments(verb, version, &config("default, shop", ""))).args(more);
        run(command, "").await
    }

    /// A push that goes through the fault proxy.
    fn start_push(&self, version: &str, config: &str) -> Process {
        let kubeconfig = self.rig.proxy().kubeconfig(&self.rig.cluster, self.rig.cluster.kubeconfig()).unwrap();
        let mut command = phasegate(&[]);
        command.args(self.arguments("push", version, config)).env("KUBECONFIG", kubeconfig);
        self.rig.spawn_command(&format!("push-{}", fastrand::u32(..)), &mut command)
    }

    async fn rollback(&self, more: &[&str]) -> Output {
        self.rig.phasegate(&[&["plugin", "rollback", "scripted", "--yes"], more].concat()).await
    }

    async fn config_map(&self) -> Value {
        self.rig.get("ConfigMap", &format!("{SYSTEM}/scripted")).await
    }

    async fn wait_for_config(&self, config: &str) {
        eventually("the push to write", async || self.config_map().await["data"]["config.yaml"] == config).await;
    }

    async fn assert_crd_is(&self, wanted: Value) {
        let live = self.rig.get(CRD, NAME).await;
        assert_eq!(live["spec"]["versions"], wanted["spec"]["versions"]);
        assert!(live["metadata"]["annotations"][BRIDGE_TO].is_null());
    }

    async fn set(&self, job: &str, spec: Value) {
        let has_it =
            |stored: &Value| spec.as_object().unwrap().iter().all(|(key, value)| stored["spec"][key] == *value);
        // The API server takes a moment to serve a changed CRD.
        eventually("the fields to be kept", async || {
            has_it(&self.rig.patch("Script", job, json!({"spec": spec})).await)
        })
        .await;
    }
}

async fn failure_of(mut push: Process) -> String {
    assert_eq!(push.wait().await.unwrap().code(), Some(1), "{}", push.log());
    push.log()
}

#[tokio::test]
async fn a_kind_changes_under_its_jobs_and_nothing_is_lost_or_left_behind() {
    let component = build_plugin("host/cli/tests/guests/scripted").await;
    let rig = Rig::with(Setup { plugins: "none", proxy: true, no_host: true, ..Setup::default() }).await;
    rig.namespace("shop").await;
    let versions = [("1.wasm", first()), ("2.wasm", second()), ("3.wasm", third())]
        .map(|(file, crd)| with_crd(&rig, &component, file, crd));
    let author = Author { rig, component, versions };

    a_refused_first_version_leaves_nothing(&author).await;
    what_jobs_use_is_named_and_not_taken_away(&author).await;
    a_push_that_the_host_refuses_is_undone(&author).await;
    a_push_that_breaks_off_is_undone_but_not_over_a_later_one(&author).await;
    a_pusher_who_cannot_list_the_jobs_can_take_nothing_away(&author).await;
    the_crd_fits_both_versions_until_the_new_one_runs_and_no_job_needs_the_old(&author).await;
    a_rollback_keeps_the_newer_schema_or_says_why_not_or_brings_back_the_older(&author).await;
    the_host_reports_a_crd_that_does_not_match_until_it_is_mended(&author).await;
}

async fn a_refused_first_version_leaves_nothing(author: &Author) {
    let Author { rig, versions, .. } = author;
    rig.phasegate(&["install", "--plugins", "none", "--no-workloads", "--webhook"]).await.ok();
    let (before, config) = (pushed_state(rig).await, config("default, shop", ""));
    let push = author.start_push(&versions[0], &config);
    author.wait_for_config(&config).await;
    let metadata = json!({"name": "phasegate-signing-keys", "namespace": SYSTEM});
    rig.apply_value(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"a": "no key"}}))
        .await;
    rig.start_host().await;
    assert_has(
        &failure_of(push).await,
        &["the host refused scripted", "No version of it runs", "All that was written"],
    );
    assert_eq!(pushed_state(rig).await, before);
    assert_has(&author.run("push", &versions[0], &[]).await.failed(), &["the host would refuse", "signing-keys"]);

    rig.delete("ConfigMap", &format!("{SYSTEM}/phasegate-signing-keys")).await;
    rig.phasegate(&["install", "--plugins", "none", "--no-workloads", "--no-webhook"]).await.ok();
    author.run("push", &versions[0], &[]).await.ok();
}

async fn what_jobs_use_is_named_and_not_taken_away(author: &Author) {
    let Author { rig, versions, component } = author;
    for path in ["default/a", "shop/b"] {
        rig.apply_value(&script(path, json!({"awaits": "gate", "note": SECRET}))).await;
    }
    rig.apply_value(&script("default/ended", json!({}))).await;
    rig.wait_for_phase("Script", "ended", "Done").await;
    let before = pushed_state(rig).await;

    let finding = "spec.note would be dropped: 2 objects, Script default/a, Script shop/b";
    let diff = author.run("diff", &versions[1], &[]).await;
    assert_has(&diff.stdout, &["spec.size is added", "spec.note is dropped", finding]);
    let push = author.run("push", &versions[1], &[]).await;
    assert!(diff.code == Some(1) && !format!("{diff:?}{push:?}").contains(SECRET), "{diff:?}");
    assert_has(&push.failed(), &[finding, "nothing was written", "--allow-data-loss"]);

    // The same code with another name for its last phase, and another scope.
    let mut renamed = component.clone();
    for start in (0..component.len()).filter(|start| component[*start..].starts_with(b"Done")) {
        renamed[start..start + 4].copy_from_slice(b"Over");
    }
    let mut unscoped = first();
    unscoped["spec"]["scope"] = "Cluster".into();
    let renamed = with_crd(rig, &renamed, "renamed.wasm", unscoped);
    let diff = author.run("diff", &renamed, &[]).await;
    assert_has(&diff.stdout, &[r#"the phase "Done" would go: Script default/ended"#, "its scope cannot change"]);
    assert_has(&author.run("push", &renamed, &["--allow-data-loss"]).await.failed(), &["whatever the flags"]);

    let failing = author.start_push(&versions[0], &config("default, shop", "failOn: [b]"));
    assert_has(
        &failure_of(failing).await,
        &["the host would refuse scripted", "told to fail on b", "Nothing was written"],
    );
    assert_eq!(pushed_state(rig).await, before);

    for path in ["default/a", "shop/b"] {
        author.set(path, json!({"note": null})).await;
    }
    assert_has(&author.run("diff", &versions[1], &[]).await.ok(), &["spec.note is dropped"]);
}

async fn a_push_that_the_host_refuses_is_undone(author: &Author) {
    let Author { rig, versions, .. } = author;
    // The host hears of the version only after a job has come on which it fails.
    let refuse = async |job: &str, spec: Value| {
        let config = config("default, shop, kube-public", &format!("failOn: [{job}]"));
        let held = rig.proxy().inject(Match::all().of("configmaps"), Fault::HoldEvents);
        let push = author.start_push(&versions[1], &config);
        author.wait_for_config(&config).await;
        rig.apply_value(&script(&format!("default/{job}"), json!({"awaits": "gate"}))).await;
        author.set(job, spec).await;
        rig.wait_for("Script", job, |job| job["metadata"]["annotations"][WAITING].is_string()).await;
        drop(held);
        failure_of(push).await
    };
    let before = pushed_state(rig).await;
    assert_has(
        &refuse("old", json!({"note": "kept"})).await,
        &["told to fail on old", "It still runs", "All that was"],
    );
    assert_eq!(pushed_state(rig).await, before);
    assert_eq!(rig.plugin_ready("scripted").await["revisions"].as_array().unwrap().len(), 1);
    assert_eq!(rig.get("Script", "old").await["spec"]["note"], "kept");
    author.set("old", json!({"note": null})).await;

    let said = refuse("new", json!({"size": 1})).await;
    assert_has(&said, &["undone, but for", "spec.size would be dropped: Script default/new"]);
    assert_eq!(rig.get("Script", "new").await["spec"]["size"], 1);
    author.set("new", json!({"size": null})).await;
    author.run("push", &versions[0], &[]).await.ok();
    assert_eq!(pushed_state(rig).await, before);
}

async fn a_push_that_breaks_off_is_undone_but_not_over_a_later_one(author: &Author) {
    let Author { rig, versions, .. } = author;
    let (before, elsewhere) = (pushed_state(rig).await, config("default, kube-public", ""));
    let first_patch = |resource, fault| rig.proxy().inject(Match::verb(Verb::Patch).of(resource).nth(1), fault);

    let denied = first_patch("configmaps", Fault::Answer(403));
    assert_has(&failure_of(author.start_push(&versions[1], &elsewhere)).await, &["cannot apply ConfigMap", "All that"]);
    assert_eq!(pushed_state(rig).await, before);

    drop(denied);
    let lost = first_patch("roles", Fault::LoseReply);
    assert_has(&failure_of(author.start_push(&versions[1], &elsewhere)).await, &["cannot apply Role", "All that"]);
    assert_eq!(pushed_state(rig).await, before);

    drop(lost);
    let held = first_patch("roles", Fault::Hold);
    let mut push = author.start_push(&versions[1], &elsewhere);
    held.hit().await;
    push.signal(Signal::INT);
    drop(held);
    assert_has(&failure_of(push).await, &["interrupted", "All that"]);
    assert_eq!(pushed_state(rig).await, before);

    let held = first_patch("configmaps", Fault::Hold);
    let push = author.start_push(&versions[1], &config("default, shop", "tag: ours"));
    held.hit().await;
    let theirs = config("default, shop", "tag: theirs");
    rig.put_config("scripted", &theirs).await;
    drop(held);
    assert_has(&failure_of(push).await, &["someone else has changed ConfigMap scripted"]);
    assert_eq!(author.config_map().await["data"]["config.yaml"], theirs);
    author.run("push", &versions[0], &[]).await.ok();
    author.assert_crd_is(first()).await;
}

async fn a_pusher_who_cannot_list_the_jobs_can_take_nothing_away(author: &Author) {
    let Author { rig, versions, .. } = author;
    rig.apply(&format!(
        "{{apiVersion: v1, kind: ServiceAccount, metadata: {{name: ci, namespace: {SYSTEM}}}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{name: ci}}
rules: [{{apiGroups: ['', apiextensions.k8s.io, rbac.authorization.k8s.io, phasegate.dev], resources: ['*'], verbs: ['*']}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{name: ci}}
roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: ci}}
subjects: [{{kind: ServiceAccount, name: ci, namespace: {SYSTEM}}}]"
    ))
    .await;
    let kubeconfig = rig.cluster.kubeconfig_for(SYSTEM, "ci").await.unwrap();
    let push = async |version: &str| {
        let mut command = phasegate(&[]);
        command
            .args(author.arguments("push", version, &config("default, shop", "tag: ci")))
            .env("KUBECONFIG", &kubeconfig);
        run(command, "").await
    };
    assert_has(&push(&versions[1]).await.failed(), &["you may not list scripts.example.com in all namespaces"]);
    let settings = push(&versions[0]).await;
    assert_has(&settings.stderr, &["the trial is left to the host: cannot list Script"]);
    settings.ok();
}

async fn the_crd_fits_both_versions_until_the_new_one_runs_and_no_job_needs_the_old(author: &Author) {
    let Author { rig, versions, .. } = author;
    rig.apply_value(&script("default/later", json!({"notBefore": "2999-01-01T00:00:00Z"}))).await;
    // Only a candidate that is given the default waits for it.
    assert_has(
        &author.run("diff", &versions[1], &[]).await.stdout,
        &["Script default/later, handle-phase", "by-default"],
    );

    assert_has(
        &author.run("push", &versions[1], &[]).await.failed(),
        &["spec.awaits would be set to its new default while the job runs: Script default/later"],
    );
    author.run("push", &versions[1], &["--allow-data-loss"]).await.ok();
    // Nothing has written this job, so the host must have read it again.
    rig.wait_for("Script", "later", |job| job["metadata"]["annotations"][WAITING].to_string().contains("by-default"))
        .await;

    // A job that comes right after a push is seen as the new schema serves it, and so without the default.
    let history = rig.record("Script").await;
    let mut back = author.start_push(&versions[0], &config("default, shop", "tag: back"));
    assert!(back.wait().await.unwrap().success(), "{}", back.log());
    rig.apply_value(&script("default/at-once", json!({}))).await;
    rig.wait_for_phase("Script", "at-once", "Done").await;
    let changes = history.changes().await;
    let mut seen = changes.iter().map(|it| &it.object["metadata"]).filter(|it| it["name"] == "at-once");
    assert!(seen.all(|metadata| metadata["annotations"][WAITING].is_null()));

    let config = config("default, shop", "");
    let held = rig.proxy().inject(Match::all().of("configmaps"), Fault::HoldEvents);
    let mut push = author.start_push(&versions[1], &config);
    author.wait_for_config(&config).await;
    author.set("a", json!({"note": "just in time", "size": 2})).await;
    drop(held);
    assert!(push.wait().await.unwrap().success(), "{}", push.log());
    assert_has(&push.log(), &["still fits the old version too", "spec.note would be dropped: Script default/a"]);
    assert_eq!(rig.get("Script", "a").await["spec"]["note"], "just in time");

    author.run("push", &versions[1], &["--allow-data-loss"]).await.ok();
    author.assert_crd_is(second()).await;
    rig.wait_for("Script", "a", |job| job["spec"]["note"].is_null()).await;
    author.set("a", json!({"size": 3})).await;

    // One that takes nothing away needs no second step.
    let output = author.run("push", &versions[2], &["--no-wait"]).await;
    assert_eq!((output.code, output.stderr.as_str()), (Some(0), ""));
    author.assert_crd_is(third()).await;
    rig.plugin_ready("scripted").await;
}

async fn a_rollback_keeps_the_newer_schema_or_says_why_not_or_brings_back_the_older(author: &Author) {
    let Author { rig, versions, .. } = author;
    author.set("a", json!({"colour": "red"})).await;
    assert_has(&author.rollback(&[]).await.ok(), &["stays as it is", "spec.colour would be dropped: Script default/a"]);
    assert_has(&author.run("push", &versions[1], &[]).await.ok(), &["stays as it is"]);
    author.assert_crd_is(third()).await;

    let revisions = rig.plugin_ready("scripted").await["revisions"].take();
    let digest = phasegate_api::digest(&std::fs::read(&versions[0]).unwrap());
    let number = revisions.as_array().unwrap().iter().find(|it| it["digest"] == digest).unwrap()["number"].to_string();
    let refused = author.rollback(&["--to", &number]).await;
    assert_has(&refused.stdout, &["cannot stay as it is for that revision, since under it:\n  spec.note is dropped"]);
    assert_has(&refused.failed(), &["spec.size would be dropped: Script default/a"]);

    author.set("a", json!({"colour": null, "size": null})).await;
    author.rollback(&["--to", &number]).await.ok();
    author.assert_crd_is(first()).await;
}

async fn the_host_reports_a_crd_that_does_not_match_until_it_is_mended(author: &Author) {
    let Author { rig, .. } = author;
    let list = async || rig.phasegate(&["plugin", "list"]).await.ok();
    let is_reported = |status: &Value| status.to_string().contains("CrdMatches");
    let mut stale = second();
    stale["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"]["properties"] =
        json!({"phase": {"type": "string", "enum": ["Running"]}});
    rig.patch(CRD, NAME, json!({"spec": stale["spec"]})).await;
    rig.wait_for("PluginStatus", &format!("{SYSTEM}/scripted"), is_reported).await;
    assert_has(
        &list().await,
        &["Ready", "does not match", r#"the phase "Done" cannot be stored; spec.note is dropped"#],
    );

    rig.patch(CRD, NAME, json!({"spec": first()["spec"]})).await;
    rig.wait_for("PluginStatus", &format!("{SYSTEM}/scripted"), |status| !is_reported(status)).await;
}
