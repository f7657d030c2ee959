//! Plans on a real kubelet.

use std::fs;
use std::process::Command;

use phasegate_testbed::{Image, RealNode};
use serde_json::json;

use super::*;

/// The pod's `/host` is this machine's root, in which only `/run`, `/var/lib` and `/var/log` are the node's own.
const AGENT: &str = r#"
case $1 in
prepare)
  until [ "$(kubectl get plan "$2" -o 'jsonpath={.status.applying}{.status.conditions[0].status}')" = True ]; do sleep 1; done;;
*)
  echo "$SYSTEM_UPGRADE_PLAN_NAME $SYSTEM_UPGRADE_PLAN_LATEST_VERSION on $SYSTEM_UPGRADE_NODE_NAME" >>/host/var/lib/ran
  grep -q upgrade.cattle.io/plan= /run/system-upgrade/pod/labels || exit 1
  # Its first run ends as in a reboot: the container's shim goes, and the container with it.
  if [ "$1" = reboot ] && mkdir /host/var/lib/rebooted; then kill -9 $PPID $$; fi;;
esac
"#;

/// Pushes an image with kubectl and the script above, and returns its name without the tag `v1-k3s1`.
pub async fn push_image(rig: &Rig, node: &RealNode) -> String {
    let kubectl = rig.cluster.kubectl().unwrap();
    let mut image =
        Image::busybox().unwrap().executable("bin/kubectl", fs::read(kubectl).unwrap()).file("agent.sh", AGENT);
    // Some builds of kubectl need the loader and the C library, as the machine's shell does.
    let libraries = String::from_utf8(Command::new("ldd").arg("/bin/sh").output().unwrap().stdout).unwrap();
    for path in libraries.split_whitespace().filter(|word| word.starts_with('/')) {
        image = image.executable(&path[1..], fs::read(path).unwrap());
    }
    node.registry.push("kubectl:1", &image.clone().entrypoint(&["kubectl"])).await.unwrap();
    let pushed = node.registry.push("upgrade:v1-k3s1", &image.entrypoint(&["sh", "/agent.sh"])).await.unwrap();
    rig.apply_value(&json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": {"name": "system-upgrade"},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "name": "system-upgrade", "namespace": NAMESPACE}],
    }))
    .await;
    pushed.reference.trim_end_matches(":v1-k3s1").into()
}

/// The lines that the script has written on a node.
pub fn ran(node: &RealNode) -> Vec<String> {
    let output = node.containerd.command("cat").arg("/var/lib/ran").output().unwrap();
    String::from_utf8_lossy(&output.stdout).lines().map(Into::into).collect()
}

#[tokio::test]
#[ignore = "needs root and containerd"]
async fn one_plan_polls_another_with_its_own_token_and_a_pod_that_dies_with_its_node_runs_again() {
    let rig = &start(Setup { controller_manager: true, ..Setup::default() }).await;
    let node = RealNode::start(&rig.cluster, "real", &[("pool", "both")]).await.unwrap();
    let (image, selector) = (push_image(rig, &node).await, json!({"matchLabels": {"pool": "both"}}));
    let prepare = json!({"image": image, "args": ["prepare", "servers"]});
    let agents = json!({"nodeSelector": selector, "prepare": prepare, "drain": {}, "upgrade": {"image": image}});
    rig.apply_value(&plan("agents", &agents.to_string())).await;
    rig.wait_for_list("Pod", |pods| pods.iter().any(|pod| pod["status"]["phase"] == "Running")).await;
    let servers = json!({"nodeSelector": selector, "drain": {}, "upgrade": {"image": image, "args": ["reboot"]}});
    rig.apply_value(&plan("servers", &servers.to_string())).await;

    completes(rig, "agents", &["real".into()]).await;
    assert_eq!(ran(&node), ["servers v1-k3s1 on real", "servers v1-k3s1 on real", "agents v1-k3s1 on real"]);
    assert!(!is_cordoned(rig, "real").await);
}
