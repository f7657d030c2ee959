//! The real KubeEdge beside a rig, for the tier `real_kubeedge`.

use phasegate_testbed::kubeedge::{Authorization, CloudCore, EdgeNode, Package, Release};

use super::{Rig, real};

/// cloudcore and the node `edge-1`, which runs the older of the tier's two releases.
pub struct KubeEdge {
    pub node: EdgeNode,
    pub cloud: CloudCore,
    pub installed: Release,
    pub next: Release,
}

impl KubeEdge {
    /// Applies all of KubeEdge's CRDs first, so a plugin that serves their group is installed after this.
    pub async fn start(rig: &Rig) -> Self {
        Self::with(rig, Authorization::Off).await
    }

    pub async fn with(rig: &Rig, authorization: Authorization) -> Self {
        let [installed, next] = [".", "next"].map(|folder| Release::in_folder(&real("kubeedge", folder)).unwrap());
        rig.cluster.apply_crds(&real("kubeedge", "crds")).await.unwrap();
        let cloud = CloudCore::start(&rig.cluster, &real("kubeedge", "cloudcore"), authorization).await.unwrap();
        let node = EdgeNode::join(&cloud, "edge-1", &installed).await.unwrap();
        Self { node, cloud, installed, next }
    }

    /// Pushes the next release to the node's registry. Returns a job's `spec.image`, whose tag is `next.version`.
    pub async fn push_upgrade(&self, package: Package) -> String {
        let repository = format!("installation-package/{package:?}").to_lowercase();
        let image = self.next.image(package).unwrap();
        self.node.registry.push(&format!("{repository}:{}", self.next.version), &image).await.unwrap();
        format!("{}/{repository}", self.node.registry.address())
    }

    /// Pushes a small image that the node does not have, and returns its reference.
    pub async fn push_plain(&self, name: &str) -> String {
        let image = phasegate_testbed::Image::default().file("name", name);
        self.node.registry.push(&format!("apps/{name}:1"), &image).await.unwrap().reference
    }
}

impl Drop for KubeEdge {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for log in [self.cloud.log_path(), self.node.log_path(), self.node.path("/tmp/keadm.log")] {
                eprintln!("--- the end of {}:\n{}", log.display(), phasegate_testbed::tail(&log, 25));
            }
        }
    }
}
