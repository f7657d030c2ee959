//! Pod steps on a real kubelet, with no agent.

use phasegate_testbed::{Image, RealNode, Registry};
use serde_json::{Value, json};

use super::{EDGE, PRE_PULL, UPGRADE, actions, column, job, run, text};
use crate::harness::{Rig, SYSTEM, Setup};

#[tokio::test]
#[ignore = "needs root and containerd"]
async fn pods_pull_images_upgrade_and_run_scripts_on_a_node_that_has_no_agent() {
    let setup = Setup { plugins: "node-upgrade,image-prepull", controller_manager: true, ..Setup::default() };
    let rig = Rig::with(setup).await;
    let node = RealNode::start(&rig.cluster, "bare", &[EDGE, ("agent", "none")]).await.unwrap();
    pre_pull(&rig, &node).await;
    upgrade(&rig, &node).await;
    crate::fleet::command::scripts_keep_their_text_their_exit_codes_and_their_output(&rig, &node).await;
}

async fn pre_pull(rig: &Rig, node: &RealNode) {
    let private = Registry::start_with_password().await.expect("a registry starts");
    node.containerd.expose(private.address()).expect("the node reaches it");
    // It has no program at all, so the pull can rely on none.
    let bare = private.push("data:1", &Image::default().file("data", "1")).await.expect("pushed").reference;
    rig.apply_value(&json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "pull", "namespace": SYSTEM},
        "type": "kubernetes.io/dockerconfigjson", "stringData": {".dockerconfigjson": private.docker_config()},
    }))
    .await;
    let secret = format!("{SYSTEM}/pull");
    let config = json!({
        "grants": {"podImages": [node.busybox, format!("{}/*", private.address())], "secrets": [secret]},
        "settings": {"maxUsagePercent": 100, "podSteps": {"nodes": "agent=none", "toolsImage": node.busybox}},
    });
    rig.configure("image-prepull", &config.to_string()).await;
    let pull = |name: &str, images: &[&str]| {
        let checks = ["cpu", "mem", "disk"];
        job(
            PRE_PULL,
            name,
            json!({"nodeNames": ["bare"], "images": images, "imageSecrets": secret, "checkItems": checks}),
        )
    };

    let status = run(rig, pull("good", &[&bare])).await;
    assert_eq!(status["nodeStatus"][0]["imageStatus"], json!([{"image": bare, "status": "True"}]), "{status}");
    assert!(node.containerd.images().await.expect("containerd answers").contains(&bare));

    let absent = format!("{}/absent:1", private.address());
    let status = run(rig, pull("bad", &[&absent, &bare])).await;
    assert_eq!(actions(&status["nodeStatus"][0]), "Check=True Pull=False", "{status}");
    assert_eq!(status["nodeStatus"][0]["imageStatus"], json!([{"image": absent, "status": "False"}]), "{status}");

    rig.configure("image-prepull", "settings: {maxUsagePercent: 0}").await;
    let status = run(rig, pull("full", &[&bare])).await;
    assert!(column(&status, "reason")[0].contains("which exceeds the maximum allowed usage 0.00"), "{status}");
}

async fn upgrade(rig: &Rig, node: &RealNode) {
    let installed = std::path::PathBuf::from(rig.write("host/version", "v1.0.0"));
    let repository = format!("{}/fleet/service", node.registry.address());
    let mut digests = Vec::new();
    for (tag, verdict) in [("v2.0.0", "true"), ("v3.0.0", "echo unhealthy; false")] {
        let script = format!(
            r#"printf '{{"previous":"%s","current":"%s"}}' "$(cat /host/version)" "$PHASEGATE_VERSION" > /tmp-report
            printf %s "$PHASEGATE_VERSION" > /host/version
            {verdict} && cp /tmp-report /dev/termination-log"#
        );
        let image = Image::busybox().expect("busybox is installed").file("upgrade.sh", script);
        digests.push(node.registry.push(&format!("fleet/service:{tag}"), &image).await.expect("pushed").digest);
    }
    let pod_steps = json!({
        "nodes": "agent=none", "toolsImage": node.busybox, "hostPath": installed.parent(),
        "backUp": ["cp", "/host/version", "/host/saved"],
        "upgrade": ["sh", "/upgrade.sh"],
        "rollBack": ["cp", "/host/saved", "/host/version"],
    });
    let images = [node.busybox.clone(), format!("{repository}*")];
    rig.configure(
        "node-upgrade",
        &json!({"grants": {"podImages": images}, "settings": {"podSteps": pod_steps}}).to_string(),
    )
    .await;
    let to = |name: &str, version: &str, getter: Value| {
        job(
            UPGRADE,
            name,
            json!({"nodeNames": ["bare"], "version": version, "image": repository, "imageDigestGatter": getter}),
        )
    };
    let version = || std::fs::read_to_string(&installed).expect("the file is there");
    let pinned = json!({"value": digests[0]});

    let good = rig.apply_value(&to("good", "v2.0.0", pinned)).await;
    let names_the_grant = |rollout: &Value| rollout["status"]["waits"].to_string().contains("privilegedPods");
    rig.wait_for_list("NodeRollout", |rollouts| rollouts.iter().any(names_the_grant)).await;
    assert_eq!(version(), "v1.0.0");

    rig.configure("node-upgrade", "grants: {privilegedPods: true}").await;
    let entry = super::ended(rig, &good).await["nodeStatus"][0].take();
    assert_eq!(actions(&entry), "Check=True WaitingConfirmation=True BackUp=True Upgrade=True", "{entry}");
    assert_eq!(
        [text(&entry["historicVersion"]), text(&entry["currentVersion"]), &version()],
        ["v1.0.0", "v2.0.0", "v2.0.0"]
    );

    let entry = run(rig, to("bad", "v3.0.0", json!({"value": digests[1]}))).await["nodeStatus"][0].take();
    assert!(
        actions(&entry).ends_with("Upgrade=False RollBack=True") && text(&entry["reason"]).contains("unhealthy"),
        "{entry}"
    );
    assert_eq!(version(), "v2.0.0");
}
