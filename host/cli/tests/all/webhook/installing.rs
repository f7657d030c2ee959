//! Which kinds the webhook covers as plugins come and go, and how it is turned on and off.

use phasegate_api::names::{WEBHOOK, WEBHOOK_SECRET};
use serde_json::{Value, json};

use super::{CONFIGURATION, dry_run, installed, invalid_job, refused, start_host};
use crate::harness::{Rig, SYSTEM, Setup, phasegate, run};
use crate::serve_as::{define_their_kinds, install_beside, served};

/// Each entry as `name: resource.group`.
async fn covered(rig: &Rig) -> Vec<String> {
    let webhooks = rig.get(CONFIGURATION, WEBHOOK).await["webhooks"].take();
    let line = |entry: &Value| {
        let [name, resource, group] =
            [&entry["name"], &entry["rules"][0]["resources"][0], &entry["rules"][0]["apiGroups"][0]]
                .map(|text| text.as_str().unwrap());
        format!("{}: {resource}.{group}", name.trim_end_matches(".phasegate.dev"))
    };
    webhooks.as_array().into_iter().flatten().map(line).collect()
}

/// The kinds of which an object of the webhook's exists, and `flag` if the host's pods would serve it.
async fn present(rig: &Rig) -> Vec<&'static str> {
    let mut found = Vec::new();
    let policy = ["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"];
    let roles = ["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"];
    for kind in [&[CONFIGURATION, "Service"][..], &policy, &roles].concat() {
        found.extend(rig.get(kind, &format!("{SYSTEM}/{WEBHOOK}")).await.is_object().then_some(kind));
    }
    found.extend(rig.get("Secret", &format!("{SYSTEM}/{WEBHOOK_SECRET}")).await.is_object().then_some("Secret"));
    let host = rig.get("Deployment", &format!("{SYSTEM}/phasegate")).await;
    found.extend(host["spec"].to_string().matches("--webhook-listen").map(|_| "flag"));
    found
}

#[tokio::test]
async fn it_is_off_until_asked_for_and_stays_on_until_it_is_removed() {
    let rig = &Rig::bare().await;
    let install = async |more: &[&str]| rig.phasegate(&[&["install", "--plugins"], more].concat()).await.ok();
    install(&["kuscia-job"]).await;
    assert_eq!(present(rig).await, [""; 0]);
    install(&["none", "--webhook"]).await;
    let all = present(rig).await;
    assert_eq!(all.len(), 9, "{all:?}");
    install(&["pod-replace"]).await;
    assert_eq!(present(rig).await, all);
    assert_eq!(
        covered(rig).await,
        ["kuscia-job: kusciajobs.kuscia.secretflow", "pod-replace: operationjobs.apps.kusionstack.io"]
    );
    let before = rig.get(CONFIGURATION, WEBHOOK).await;
    install(&["pod-replace", "--webhook"]).await;
    assert_eq!(rig.get(CONFIGURATION, WEBHOOK).await["metadata"]["generation"], before["metadata"]["generation"]);

    install(&["none", "--webhook-url", "https://127.0.0.1:1"]).await;
    install(&["none"]).await;
    assert!(!present(rig).await.contains(&"Service"));
    assert_eq!(
        rig.get(CONFIGURATION, WEBHOOK).await["webhooks"][1]["clientConfig"],
        json!({"url": "https://127.0.0.1:1"})
    );
    install(&["none", "--no-webhook"]).await;
    assert_eq!(present(rig).await, [""; 0]);

    let printed = run(phasegate(&["install", "--plugins", "pod-replace", "--webhook", "--print"]), "").await.ok();
    rig.kubectl_with_input(&["apply", "--server-side", "--force-conflicts", "-f", "-"], &printed).await.ok();
    assert_eq!(present(rig).await, all);
    assert_eq!(rig.get(CONFIGURATION, WEBHOOK).await["webhooks"], json!([before["webhooks"][1]]));
}

#[tokio::test]
async fn it_follows_pushes_and_removals_and_leaves_another_controllers_group_alone() {
    let (rig, port) = &installed(Setup { plugins: "none", ..Setup::default() }).await;
    define_their_kinds(rig).await;
    install_beside(rig, "node-upgrade").await;
    start_host(rig, port).await;
    refused(rig, &served(invalid_job()), "invalid version").await;
    let theirs = dry_run(rig, &invalid_job()).await;
    assert_eq!((theirs.code, &*theirs.stderr), (Some(0), ""));

    let upgrades = "node-upgrade: nodeupgradejobs.kubeedge.phasegate.dev";
    rig.phasegate(&["plugin", "push", "pod-replace", "--yes"]).await.ok();
    assert_eq!(covered(rig).await, [upgrades, "pod-replace: operationjobs.apps.kusionstack.io"]);
    let job = json!({
        "apiVersion": "apps.kusionstack.io/v1alpha1", "kind": "OperationJob", "metadata": {"name": "twice"},
        "spec": {"action": "Replace", "targets": [{"name": "web"}, {"name": "web"}]},
    });
    refused(rig, &job, "names pod web twice").await;
    rig.phasegate(&["plugin", "remove", "pod-replace"]).await.ok();
    assert_eq!(covered(rig).await, [upgrades]);

    assert!(present(rig).await.contains(&"Secret"));
    rig.phasegate(&["uninstall"]).await.ok();
    assert_eq!(present(rig).await, [""; 0]);
}

mod tools {
    use super::*;
    use crate::harness::tool;

    #[tokio::test]
    #[ignore = "needs tools"]
    async fn a_helm_upgrade_keeps_the_ca_and_the_entries_of_pushed_plugins() {
        let rig = &Rig::bare().await;
        let chart = rig.dir().join("chart").display().to_string();
        run(phasegate(&["install", "--plugins", "all", "--chart", &chart]), "").await.ok();
        // The hook that brings a plugin's component is a Job, which nothing here would run.
        let helm = async |values: &str, more: &[&str]| {
            let mut command = std::process::Command::new(tool("helm"));
            command.args(["upgrade", "--install", "phasegate", &chart, "--create-namespace", "-n", SYSTEM, "-f", "-"]);
            command.args(more).env("KUBECONFIG", rig.cluster.kubeconfig());
            run(command, values).await.ok();
        };
        helm("webhook: {enabled: true}", &[]).await;
        assert_eq!(present(rig).await.len(), 9);
        helm("{webhook: {enabled: true}, plugins: [node-upgrade]}", &["--no-hooks"]).await;
        let mut webhooks = rig.get(CONFIGURATION, WEBHOOK).await["webhooks"].take();
        webhooks[0]["clientConfig"]["caBundle"] = "Y2E=".into();
        rig.patch(CONFIGURATION, WEBHOOK, json!({"webhooks": webhooks})).await;
        rig.phasegate(&["plugin", "push", "pod-replace", "--yes", "--no-wait"]).await.ok();

        helm("{webhook: {enabled: true}, plugins: [node-upgrade, image-prepull]}", &["--no-hooks"]).await;
        assert_eq!(covered(rig).await.len(), 3);
        assert_eq!(rig.get(CONFIGURATION, WEBHOOK).await["webhooks"].to_string().matches("Y2E=").count(), 2);
        helm("webhook: {enabled: false}", &[]).await;
        assert_eq!(present(rig).await, [""; 0]);
    }
}
