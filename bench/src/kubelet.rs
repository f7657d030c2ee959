//! Plays the default scheduler, and the kubelet of every pod. A server's pod becomes Ready at once, and any other succeeds.

use std::time::Duration;

use futures::StreamExt;
use kube::ResourceExt;
use kube::api::{DeleteParams, DynamicObject, ListParams, Patch, PatchParams, PostParams, Preconditions};
use serde_json::{Value, json};

use crate::site::{Site, versions};

/// It runs for as long as the watch of pods does.
pub async fn play(site: &Site) {
    let play = async |pod: DynamicObject| match advance(site, &pod).await {
        Err(error) if !is_overtaken(&error) => eprintln!("cannot play pod {}: {error}", pod.name_any()),
        _ => {}
    };
    versions(site.api("v1", "Pod", None)).for_each_concurrent(64, play).await;
}

/// Plays it for as long as `work` takes.
pub async fn during<T>(site: &Site, work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    tokio::select! {
        result = work => result,
        () = play(site) => anyhow::bail!("the watch of pods ended"),
    }
}

/// The API server deletes a pod in two writes, and stops between them if the client dies. A kubelet then finishes.
///
/// [`play`] leaves this out: every deletion shows that first write, so it would add a request to each that is measured.
pub async fn finish_deletions(site: &Site) -> anyhow::Result<()> {
    let is_half_deleted =
        |pod: &DynamicObject| pod.metadata.deletion_grace_period_seconds == Some(0) && pod.finalizers().is_empty();
    loop {
        tokio::time::sleep(Duration::from_secs(10)).await;
        for pod in site.api("v1", "Pod", None).list(&ListParams::default()).await?.into_iter().filter(is_half_deleted) {
            let same_pod = Preconditions { uid: pod.uid(), resource_version: None };
            let params = DeleteParams::default().grace_period(0).preconditions(same_pod);
            match site.api("v1", "Pod", pod.metadata.namespace.as_deref()).delete(&pod.name_any(), &params).await {
                Err(error) if !is_overtaken(&error) => return Err(error.into()),
                _ => {}
            }
        }
    }
}

/// The pod has gone, or has changed since it was read.
fn is_overtaken(error: &kube::Error) -> bool {
    matches!(phasegate_cluster::status_code(error), Some(404 | 409))
}

async fn advance(site: &Site, pod: &DynamicObject) -> kube::Result<()> {
    let (api, name) = (site.api("v1", "Pod", pod.metadata.namespace.as_deref()), pod.name_any());
    if pod.metadata.deletion_grace_period_seconds.is_some_and(|seconds| seconds > 0) {
        api.delete(&name, &DeleteParams::default().grace_period(0)).await.map(drop)
    } else if pod.data["spec"]["nodeName"].is_null() {
        if pod.data["spec"]["schedulerName"] != "default-scheduler" {
            return Ok(());
        }
        let binding = json!({"metadata": {"name": name}, "target": {"kind": "Node", "name": "node"}});
        api.create_subresource::<_, Value>("binding", &name, &PostParams::default(), &binding).await.map(drop)
    } else if pod.data["status"]["phase"] == "Pending" {
        let condition = |name| json!({"type": name, "status": "True", "lastTransitionTime": jiff::Timestamp::now()});
        let status = match pod.data["spec"]["restartPolicy"] == "Always" {
            true => json!({"phase": "Running", "conditions": [condition("ContainersReady"), condition("Ready")]}),
            false => json!({"phase": "Succeeded"}),
        };
        api.patch_status(&name, &PatchParams::default(), &Patch::Strategic(json!({"status": status}))).await.map(drop)
    } else {
        Ok(())
    }
}
