//! A guard that defers nodes while they run pods with a given label.

use phasegate_sdk::{Context, Gate, Job, Kind, LabelSelector, Manifest, Node, Object, Plugin, Query};
use phasegate_sdk::{ResourceGrant, Result, Unread, Verb, Verdict, bail};
use serde::Deserialize;

pub struct BusyNodes;
phasegate_sdk::export_guard!(BusyNodes);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Settings {
    /// `key` or `key=value`.
    pod_label: String,
}

/// Only the fields named here are parsed.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodSpec {
    node_name: String,
}

impl Plugin for BusyNodes {
    type Spec = Unread;
    type Status = Unread;
    type Settings = Settings;

    fn manifest() -> Manifest {
        Manifest::new("busy-nodes", env!("CARGO_PKG_VERSION"), "Defers nodes that run labelled pods")
            .needs(ResourceGrant::new(Kind::new("v1", "Pod"), &[Verb::List]))
    }

    fn check_settings(Settings { pod_label }: &Settings) -> Result<()> {
        if pod_label.is_empty() || pod_label.parse::<LabelSelector>().is_err() {
            bail!("podLabel must be key or key=value");
        }
        Ok(())
    }
}

impl Gate for BusyNodes {
    // The list is also a subscription: when a pod ends, the host asks again.
    fn validate_nodes(cx: &Context<Settings>, _job: &Job<Self>, nodes: &[Node]) -> Result<Vec<Verdict>> {
        let labelled = Query::all(Kind::new("v1", "Pod")).labels(&cx.settings().pod_label);
        let pods: Vec<Object<PodSpec>> = cx.list(&labelled.fields("status.phase!=Succeeded,status.phase!=Failed"))?;
        let verdict = |node: &Node| match pods.iter().find(|pod| pod.spec.node_name == node.name()) {
            Some(pod) => Verdict::defer(format!("it runs {}", pod.reference())),
            None => Verdict::Accept,
        };
        Ok(nodes.iter().map(verdict).collect())
    }
}

#[cfg(test)]
mod tests {
    use phasegate_sdk::{Verdict, json, testing::Scene};

    #[test]
    fn a_node_waits_until_its_labelled_pod_ends() {
        let mut scene = Scene::default();
        scene.settings = json!({"podLabel": "busy"});
        let (job, node) = (scene.add(json!({"metadata": {"name": "job"}})), json!({"metadata": {"name": "edge-1"}}));
        let metadata = json!({"name": "train", "namespace": "ml", "labels": {"busy": ""}});
        let pod = scene.add(json!({"kind": "Pod", "metadata": metadata, "spec": {"nodeName": "edge-1"}}));
        assert_eq!(scene.verdict::<super::BusyNodes>(&job, &node), Ok(Verdict::defer("it runs Pod ml/train")));
        scene.patch(&pod, json!({"status": {"phase": "Succeeded"}}));
        assert_eq!(scene.verdict::<super::BusyNodes>(&job, &node), Ok(Verdict::Accept));
    }
}
