//! Plays the scheduler and the kubelet for the pods of a namespace.

use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::api::{DeleteParams, ListParams, Patch, PatchParams, PostParams, Preconditions};
use serde_json::{Value, json};

use super::Rig;

impl Rig {
    /// Runs for ever. Ten times a second it binds each new pod, gives each bound one the status that `next` returns,
    /// and removes the terminating ones for which it returns none. A request that fails is made again in the next round.
    pub async fn play_kubelet(&self, namespace: &str, mut next: impl FnMut(&Value) -> Option<Value>) {
        let api = Api::<Pod>::namespaced(self.client(), namespace);
        let mut rounds = tokio::time::interval(Duration::from_millis(100));
        loop {
            rounds.tick().await;
            for pod in api.list(&ListParams::default()).await.into_iter().flatten().map(|pod| json!(pod)) {
                let (metadata, spec) = (&pod["metadata"], &pod["spec"]);
                let name = metadata["name"].as_str().unwrap();
                if spec["nodeName"].is_null() {
                    // A DaemonSet names the node in its pod's affinity.
                    let terms = &spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
                    let node = terms["nodeSelectorTerms"][0]["matchFields"][0]["values"][0].as_str().unwrap_or("node");
                    let binding = json!({"metadata": {"name": name}, "target": {"kind": "Node", "name": node}});
                    let _: kube::Result<Value> =
                        api.create_subresource("binding", name, &PostParams::default(), &binding).await;
                } else if let Some(mut status) = next(&pod) {
                    status["observedGeneration"] = metadata["generation"].clone();
                    let patch = json!({"metadata": {"resourceVersion": metadata["resourceVersion"]}, "status": status});
                    let _ = api.patch_status(name, &PatchParams::default(), &Patch::Merge(patch)).await;
                } else if metadata["deletionGracePeriodSeconds"].as_u64().is_some_and(|seconds| seconds > 0) {
                    let uid = Preconditions { uid: metadata["uid"].as_str().map(Into::into), resource_version: None };
                    let _ = api.delete(name, &DeleteParams::default().grace_period(0).preconditions(uid)).await;
                }
            }
        }
    }

    /// Whether the API server took the eviction.
    pub async fn evict(&self, pod: &str) -> bool {
        let (namespace, name) = pod.split_once('/').unwrap();
        Api::<Pod>::namespaced(self.client(), namespace).evict(name, &kube::api::EvictParams::default()).await.is_ok()
    }

    /// Limits a namespace's pods, and waits until the quota is in force.
    pub async fn limit_pods(&self, namespace: &str, pods: usize) {
        let (metadata, hard) = (json!({"name": "pods", "namespace": namespace}), json!({"pods": pods.to_string()}));
        self.apply_value(
            &json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": {"hard": hard}}),
        )
        .await;
        self.wait_for("ResourceQuota", &format!("{namespace}/pods"), |quota| quota["status"]["hard"] == hard).await;
    }
}
