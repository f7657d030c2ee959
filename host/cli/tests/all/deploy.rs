//! The chart, the health checks, the dashboard and the alert rules.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

use std::collections::BTreeSet;
use std::process::Command;

use phasegate_api::names::annotation::{OBSERVED_GENERATION, UNAPPLIED_EDIT};
use phasegate_api::yaml;
use phasegate_contract::JobKind;
use serde_json::{Value, json};

use crate::harness::{Rig, SYSTEM, eventually, phasegate, repository, run, tool};
use crate::install::{EDGE, upgrade_job};

fn file(path: &str) -> String {
    std::fs::read_to_string(repository("deploy").join(path)).unwrap()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Health {
    Healthy,
    Progressing,
    Degraded,
}

struct Case {
    api_version: String,
    kind: String,
    metadata: Value,
    status: Value,
    expected: Health,
}

/// A plugin that runs, one that was refused, and every phase that a bundled plugin declares.
async fn health_cases(rig: &Rig) -> Vec<Case> {
    let plugin = |status: &Value, expected| Case {
        api_version: "phasegate.dev/v1alpha1".into(),
        kind: "PluginStatus".into(),
        metadata: json!({"generation": 1, "annotations": {"phasegate.dev/version": "v1"}}),
        status: json!({"conditions": status["conditions"], "observedVersion": "v1"}),
        expected,
    };
    let mut cases = vec![Case { status: json!({}), ..plugin(&Value::Null, Health::Progressing) }];
    for status in rig.list("PluginStatus").await {
        cases.push(plugin(&status["status"], Health::Healthy));
        for annotations in [json!({"phasegate.dev/version": "v2"}), json!({"other": ""})] {
            let metadata = json!({"generation": 1, "annotations": annotations});
            cases.push(Case { metadata, ..plugin(&status["status"], Health::Progressing) });
        }
        let is_node_job = status["status"]["world"] == "node-job";
        let job: JobKind = serde_json::from_value(status["status"]["manifest"]["job"].clone()).unwrap();
        for phase in job.transitions.values().flatten().collect::<BTreeSet<_>>() {
            let expected = match (job.succeeded.contains(phase), job.failed.contains(phase)) {
                (true, _) => Health::Healthy,
                (_, true) => Health::Degraded,
                _ => Health::Progressing,
            };
            let status = match job.phase_field.trim_start_matches("/status/") {
                "conditions/0/reason" => json!({"conditions": [{"type": "Complete", "reason": phase}]}),
                key => json!({key: phase}),
            };
            let case = |annotations: Value, expected| Case {
                api_version: job.api_version.clone(),
                kind: job.kind.clone(),
                metadata: json!({"generation": 2, "annotations": annotations}),
                status: status.clone(),
                expected,
            };
            cases.push(case(json!({OBSERVED_GENERATION: "2"}), expected));
            if is_node_job && expected == Health::Healthy {
                cases.push(case(json!({OBSERVED_GENERATION: "1"}), Health::Progressing));
            }
            if ((is_node_job && !job.standing) || job.kind.starts_with("Kuscia")) && expected == Health::Healthy {
                cases.push(case(json!({OBSERVED_GENERATION: "2", UNAPPLIED_EDIT: "too late"}), Health::Degraded));
            }
        }
    }
    rig.put_plugin("change-freeze", b"corrupt", "appliesTo: [None]").await;
    rig.apply(&file("gitops/plugin-status.yaml")).await;
    let path = format!("{SYSTEM}/change-freeze");
    rig.patch("ConfigMap", &path, json!({"metadata": {"annotations": {"phasegate.dev/version": "v1"}}})).await;
    let refused = rig.wait_for("PluginStatus", &path, |it| it["status"]["observedVersion"] == "v1").await;
    cases.push(plugin(&refused["status"], Health::Degraded));
    cases
}

/// Flux's expressions are CEL, so the API server can judge them, as an admission policy.
async fn check_flux(rig: &Rig, cases: &[Case]) {
    let flux: Value = yaml::one(file("gitops/flux.yaml")).unwrap();
    let mut validations = Vec::new();
    for case in cases {
        let mut checks = flux["spec"]["healthCheckExprs"].as_array().unwrap().iter();
        let check = checks
            .find(|check| check["apiVersion"] == case.api_version && check["kind"] == case.kind)
            .expect(&case.kind);
        // Flux takes the first of these that holds.
        let [in_progress, failed, current] =
            ["inProgress", "failed", "current"].map(|it| check[it].as_str().unwrap_or("false"));
        let health = format!(
            "({in_progress}) ? 'Progressing' : ({failed}) ? 'Degraded' : ({current}) ? 'Healthy' : 'Progressing'"
        );
        let Case { metadata, status, expected, .. } = case;
        let dynamic = |fields: &Value| {
            let fields = fields.as_object().unwrap().iter().map(|(key, value)| format!("{key:?}: dyn({value})"));
            format!("[dyn({{{}}})]", fields.collect::<Vec<_>>().join(", "))
        };
        let (metadata, status) = (dynamic(metadata), dynamic(status));
        let expression = format!("{metadata}.all(metadata, {status}.all(status, ({health}) == '{expected:?}'))");
        validations.push(json!({"expression": expression}));
    }
    // The API server reports the first that fails.
    validations.push(json!({"expression": "false", "message": "all others hold"}));
    let rule =
        json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["podtemplates"]});
    let policy = |kind, spec| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "flux"}, "spec": spec});
    rig.apply_value(&policy(
        "ValidatingAdmissionPolicy",
        json!({"matchConstraints": {"resourceRules": [rule]}, "validations": validations}),
    ))
    .await;
    rig.apply_value(&policy(
        "ValidatingAdmissionPolicyBinding",
        json!({"policyName": "flux", "validationActions": ["Deny"]}),
    ))
    .await;
    let probe = "{apiVersion: v1, kind: PodTemplate, metadata: {name: p}, template: {spec: {containers: [{name: c, image: i}]}}}";
    let create =
        async || rig.kubectl_with_input(&["create", "--dry-run=server", "-f", "-"], &format!("---\n{probe}")).await;
    let error =
        eventually("the policy", async || Some(create().await).filter(|output| output.code != Some(0))).await.stderr;
    assert!(error.contains("all others hold"), "{error}");
}

fn metric_names(text: &str) -> BTreeSet<&str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| word.starts_with("phasegate_")).collect()
}

#[tokio::test]
async fn monitoring_and_health_checks_speak_of_what_the_host_really_reports() {
    let rig = Rig::start("all,upgrade-plan").await;
    rig.apply_value(&upgrade_job("waits", &rig.simulated_nodes("edge", 1, &[EDGE]).await, "")).await;
    let used = file("monitoring/alerts.yaml") + &file("monitoring/dashboard.json");
    assert!(metric_names(&used).len() > 5);
    let all_served = async || {
        let page = rig.host_page("/metrics").await.1;
        let samples: String = page.split_inclusive('\n').filter(|line| !line.starts_with('#')).collect();
        let missing = &metric_names(&used) - &metric_names(&samples);
        if missing.is_empty() { Ok(()) } else { Err(format!("{missing:?}")) }
    };
    eventually("every metric that the rules and the dashboard use", all_served).await;
    check_flux(&rig, &health_cases(&rig).await).await;
}

mod tools {
    use super::*;

    async fn output(name: &str, arguments: &[&str], input: &str) -> crate::harness::Output {
        let mut command = Command::new(tool(name));
        command.args(arguments).current_dir(repository("deploy")).env("KUBECONFIG", "/nonexistent/kubeconfig");
        run(command, input).await
    }

    /// Without what only one of the two ways has: the namespace, the hook and the components that it brings.
    /// Helm also writes whole numbers without a fraction.
    fn comparable(text: &str) -> Vec<Value> {
        let mut objects: Vec<Value> = yaml::all(text.replace(".0\n", "\n")).unwrap();
        objects.retain(|object| object["kind"] != "Namespace" && object["kind"] != "Job");
        for object in &mut objects {
            json_patch::merge(object, &json!({"binaryData": null, "metadata": {"annotations": {}}}));
            let annotations = object["metadata"]["annotations"].as_object_mut().unwrap();
            annotations.retain(|key, _| !key.starts_with("helm.sh/") && !key.starts_with("argocd."));
        }
        objects.sort_by_key(|object| format!("{} {}", object["kind"], object["metadata"]["name"]));
        objects
    }

    #[tokio::test]
    #[ignore = "needs tools"]
    async fn helm_and_install_make_the_same_objects() {
        let folder = tempfile::tempdir().unwrap();
        let chart = folder.path().to_str().unwrap();
        run(phasegate(&["install", "--plugins", "all", "--chart", chart]), "").await.ok();
        output("helm", &["lint", "--strict", "--kube-version=1.31.0", chart], "").await.ok();
        let template = async |values: &str| {
            output("helm", &["template", "any", chart, "-n", "ops", "--kube-version=1.31.0", "-f", "-"], values).await
        };
        for (values, arguments) in [
            ("plugins: [all]", "--plugins all"),
            ("plugins: [all, change-freeze]", "--plugins all,change-freeze"),
            ("plugins: [change-freeze]", "--plugins change-freeze"),
            ("{plugins: [node-upgrade], image: 'r.example/p:1'}", "--plugins node-upgrade --image r.example/p:1"),
            ("{image: 'p:1', agentImage: 'a:1'}", "--plugins none --image p:1 --agent-image a:1"),
            ("agent: {profiles: [k3s]}", "--plugins none --agent-profile k3s"),
            ("agent: {profiles: [k3s-agent, k3s, edgecore]}", "--plugins none --agent-profile k3s-agent,k3s,edgecore"),
            ("{plugins: [all], webhook: {enabled: true}}", "--plugins all --webhook"),
            ("webhook: {enabled: true}", "--plugins none --webhook"),
            ("{host: {enabled: false}, agent: {enabled: false}}", "--plugins none --no-workloads"),
        ] {
            let arguments: Vec<_> =
                ["install", "--print", "-n", "ops"].into_iter().chain(arguments.split(' ')).collect();
            let (helm, ours) =
                (comparable(&template(values).await.ok()), comparable(&run(phasegate(&arguments), "").await.ok()));
            assert_eq!(helm.len(), ours.len(), "{values}");
            for (helm, ours) in helm.iter().zip(&ours) {
                assert!(helm == ours, "{values}: {} differs: {}", ours["metadata"], json_patch::diff(ours, helm));
            }
        }

        let values = "{plugins: [node-upgrade], pluginConfig: {node-upgrade: {rollout: {concurrency: 3}}}, agent: {container: {args: [x]}}}";
        let objects = comparable(&template(values).await.ok());
        let find = |kind| objects.iter().find(|object| object["kind"] == kind).unwrap();
        let config: Value = yaml::one(find("ConfigMap")["data"]["config.yaml"].as_str().unwrap()).unwrap();
        assert!(config["rollout"]["concurrency"] == 3 && config["grants"].is_object(), "{config}");
        assert_eq!(find("DaemonSet")["spec"]["template"]["spec"]["containers"][0]["args"], json!(["x"]));
        let twice = "agent: {profiles: [k3s], container: {args: [agent, --profile=edgecore]}}";
        assert!(template(twice).await.failed().contains("both name a profile"));
        assert!(template("plugins: [nope]").await.failed().contains(r#"no plugin "nope" is bundled"#));

        // As Argo CD renders it, in a cluster that has KubeEdge's definition of one kind.
        for (values, has_it) in [("plugins: [all]", false), ("{plugins: [all], overwriteCRDs: true}", true)] {
            let served = "--api-versions=operations.kubeedge.io/v1alpha1/NodeUpgradeJob";
            let text =
                output("helm", &["template", "any", chart, "--kube-version=1.31.0", served, "-f", "-"], values).await;
            let objects: Vec<Value> = yaml::all(text.ok()).unwrap();
            let argo = |object: &Value, key: &str| {
                object["metadata"]["annotations"][format!("argocd.argoproj.io/{key}")].clone()
            };
            let crds: Vec<_> = objects.iter().filter(|object| object["kind"] == "CustomResourceDefinition").collect();
            let has = |kind: &str| crds.iter().any(|crd| crd["spec"]["names"]["kind"] == kind);
            assert_eq!((has("NodeUpgradeJob"), has("ImagePrePullJob")), (has_it, true));
            assert!(crds.iter().all(|crd| argo(crd, "sync-options") == "Prune=false,Delete=false"));
            assert_eq!(argo(objects.iter().find(|object| object["kind"] == "Job").unwrap(), "hook"), "Sync");
        }

        // Values that pin an image may pin one that has only `phasegate`, so the pod must name no other command.
        for (values, image) in [
            ("{}", concat!("localhost/phasegate-agent:", env!("CARGO_PKG_VERSION"))),
            ("image: 'p:0.1.0'", "p:0.1.0"),
            ("{image: 'p:1', agentImage: 'a:1'}", "a:1"),
            ("agent: {container: {image: 'own:1'}}", "own:1"),
        ] {
            let objects: Vec<Value> = yaml::all(template(values).await.ok()).unwrap();
            let agents = objects.iter().find(|object| object["kind"] == "DaemonSet").unwrap();
            let container = &agents["spec"]["template"]["spec"]["containers"][0];
            assert_eq!(container["image"], image, "{values}");
            assert_eq!((&container["command"], &container["args"][0]), (&Value::Null, &json!("agent")));
        }
    }

    #[tokio::test]
    #[ignore = "needs tools"]
    async fn a_helm_install_that_fails_at_the_policies_gives_the_agents_no_rights() {
        let rig = Rig::bare().await;
        let chart = rig.dir().join("chart").to_str().unwrap().to_owned();
        run(phasegate(&["install", "--plugins", "all", "--chart", &chart]), "").await.ok();
        let groups = "['', apps, policy, rbac.authorization.k8s.io, apiextensions.k8s.io]";
        rig.apply(&format!(
            "{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {{name: no-policies}}, rules: [
               {{apiGroups: {groups}, resources: ['*'], verbs: ['*']}}, {{apiGroups: ['*'], resources: ['*'], verbs: [get]}}]}}"
        ))
        .await;
        rig.kubectl(&["create", "clusterrolebinding", "no-policies", "--clusterrole=no-policies", "--user=intern"])
            .await
            .ok();
        let helm = async |more: &[&str]| {
            let kubeconfig = rig.cluster.kubeconfig().to_str().unwrap();
            let install = [
                "upgrade",
                "--install",
                "phasegate",
                &chart,
                "--create-namespace",
                "-n",
                SYSTEM,
                "--kubeconfig",
                kubeconfig,
            ];
            output("helm", &[&install[..], more].concat(), "").await
        };
        let agent = "system:serviceaccount:phasegate-system:phasegate-agent";
        let agent_may_report = async || crate::install::can(&rig, agent, "update nodetasks --subresource=status").await;

        assert!(helm(&["--kube-as-user=intern"]).await.failed().contains("validatingadmissionpolic"));
        assert!(rig.get("ClusterRole", "phasegate-agent").await.is_object() && !agent_may_report().await);
        for _ in 0..2 {
            helm(&[]).await.ok();
            eventually("the agents to have their rights", agent_may_report).await;
        }
        output(
            "helm",
            &["uninstall", "phasegate", "-n", SYSTEM, "--kubeconfig", rig.cluster.kubeconfig().to_str().unwrap()],
            "",
        )
        .await
        .ok();
        assert!(rig.get("ClusterRoleBinding", "phasegate-agent").await.is_null());
    }

    #[tokio::test]
    #[ignore = "needs tools"]
    async fn promtool_accepts_the_alert_rules_and_the_dashboards_queries() {
        output("promtool", &["test", "rules", "monitoring/alerts.test.yaml"], "").await.ok();
        let dashboard: Value =
            serde_json::from_str(&file("monitoring/dashboard.json").replace("$__rate_interval", "5m")).unwrap();
        let queries = dashboard["panels"].as_array().unwrap().iter().map(|panel| &panel["targets"][0]["expr"]);
        let rules: Vec<_> = queries
            .enumerate()
            .map(|(index, query)| json!({"record": format!("panel{index}"), "expr": query}))
            .collect();
        let rules = json!({"groups": [{"name": "dashboard", "rules": rules}]}).to_string();
        output("promtool", &["check", "rules", "monitoring/alerts.yaml", "/dev/stdin"], &rules).await.ok();
    }

    fn lua(value: &Value) -> String {
        let table = |entries: Vec<String>| format!("{{{}}}", entries.join(","));
        match value {
            Value::Array(items) => table(items.iter().map(lua).collect()),
            Value::Object(fields) => {
                table(fields.iter().map(|(key, value)| format!("[{key:?}]={}", lua(value))).collect())
            }
            other => other.to_string(),
        }
    }

    #[tokio::test]
    #[ignore = "needs tools"]
    async fn argo_cds_scripts_judge_every_phase() {
        let argo: Value = yaml::one(file("gitops/argocd.yaml")).unwrap();
        for Case { api_version, kind, metadata, status, expected } in
            health_cases(&Rig::start("all,upgrade-plan").await).await
        {
            let group = api_version.split('/').next().unwrap();
            let script = argo["data"][format!("resource.customizations.health.{group}_{kind}")].as_str().expect(&kind);
            let object = lua(&json!({"metadata": metadata, "status": status}));
            let program = format!("obj = {object}\nio.write((function()\n{script}end)().status)");
            assert_eq!(output("lua", &["-"], &program).await.ok(), format!("{expected:?}"), "{kind} {status}");
        }
    }
}
