//! One job of each kind at all times: it is created, ends, is deleted, and the next follows.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kube::ResourceExt;
use kube::api::{DeleteParams, DynamicObject, ListParams};
use phasegate_api::names::{self, annotation};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};

use super::POOLS;
use super::invariants::{CONCURRENCY, MAX_DISRUPTED};
use crate::site::{KUBEEDGE, Site, ZONE, poll};
use crate::{pipelines, standing};

const FLEET: &str = "fleet.phasegate.dev/v1alpha1";
/// KusciaTasks come with the KusciaJobs.
const KINDS: [&str; 9] = [
    "NodeUpgradeJob",
    "ImagePrePullJob",
    "ConfigUpdateJob",
    "NodeRebootJob",
    "NodeCommandJob",
    "Campaign",
    "Plan",
    "KusciaJob",
    "OperationJob",
];
/// A job that takes longer, or whose deletion does, is stuck.
const STUCK_AFTER: Duration = Duration::from_secs(600);

pub async fn prepare(site: &Site) -> Result<()> {
    standing::prepare(site).await?;
    pipelines::prepare(site).await?;
    let labels = json!({"app": "web"});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": "web"}]}});
    let spec = json!({"replicas": 3, "selector": {"matchLabels": labels}, "template": template});
    let metadata = json!({"name": "web", "namespace": "default"});
    site.create(json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec})).await?;
    Ok(())
}

/// Gives how many jobs of each kind succeeded and failed. It checks that the last ones leave nothing.
pub async fn run_all(site: &Site, end: Instant) -> Result<BTreeMap<&'static str, (usize, usize)>> {
    let of_kind = async |(position, kind): (usize, &'static str)| {
        let (mut succeeded, mut failed) = (0, 0);
        while Instant::now() < end {
            let round = succeeded + failed;
            // Each kind goes through the pools at its own pace, so kinds meet on a node now and then.
            let one = run_one(site, kind, round, (round + position / 2) % POOLS);
            let went_well = timeout(STUCK_AFTER, one).await.with_context(|| format!("{kind} {round} is stuck"))??;
            *if went_well { &mut succeeded } else { &mut failed } += 1;
        }
        ensure!(succeeded > failed, "{succeeded} {kind}s succeeded, and {failed} did not");
        Ok((kind, (succeeded, failed)))
    };
    let ended = futures::future::try_join_all(KINDS.into_iter().enumerate().map(of_kind)).await?;
    timeout(STUCK_AFTER, poll(async || is_clean(site).await)).await.context("the jobs have left something")??;
    Ok(ended.into_iter().collect())
}

async fn run_one(site: &Site, kind: &str, round: usize, pool: usize) -> Result<bool> {
    let job = job(site, kind, round, pool).await?;
    let api = site.api(job["apiVersion"].as_str().unwrap_or_default(), kind, job["metadata"]["namespace"].as_str());
    let (name, mut went_well) = (site.create(job).await?.name_any(), None);
    poll(async || {
        went_well = outcome(&api.get(&name).await?.data["status"]);
        Ok(went_well.is_some())
    })
    .await?;
    api.delete(&name, &DeleteParams::background()).await?;
    poll(async || Ok(api.get_opt(&name).await?.is_none())).await?;
    Ok(went_well == Some(true))
}

fn outcome(status: &Value) -> Option<bool> {
    let is_complete = |condition: &Value| condition["type"] == "Complete" && condition["status"] == "True";
    match status["phase"].as_str().or(status["progress"].as_str()) {
        Some("Completed" | "Succeeded") => Some(true),
        Some("Failure" | "Failed") => Some(false),
        Some(_) => None,
        None => status["conditions"].as_array()?.iter().any(is_complete).then_some(true),
    }
}

async fn job(site: &Site, kind: &str, round: usize, pool: usize) -> Result<Value> {
    let topology = json!([{"key": ZONE, "maxDisrupted": MAX_DISRUPTED}]);
    let policy = json!({"concurrency": CONCURRENCY, "failureTolerance": "50%", "topology": topology, "healthGate": {"stableFor": "0s"}});
    let (annotations, selector) =
        (json!({annotation::ROLLOUT: policy.to_string()}), json!({"matchLabels": {"pool": pool.to_string()}}));
    let mut metadata = json!({"name": format!("job-{round}"), "annotations": annotations});
    let upgrade = json!({"version": format!("v9.{round}.0"), "labelSelector": selector});
    let (api_version, spec) = match kind {
        "NodeUpgradeJob" => (KUBEEDGE, upgrade),
        "ImagePrePullJob" => {
            (KUBEEDGE, json!({"imagePrePullTemplate": {"images": ["busybox"], "labelSelector": selector}}))
        }
        "ConfigUpdateJob" => {
            (KUBEEDGE, json!({"updateFields": {"site": round.to_string()}, "labelSelector": selector}))
        }
        "NodeRebootJob" => (FLEET, json!({"labelSelector": selector})),
        "NodeCommandJob" => (FLEET, json!({"run": {"command": "patch"}, "labelSelector": selector})),
        "Campaign" => {
            metadata["annotations"].take();
            let job = json!({"apiVersion": KUBEEDGE, "kind": "NodeUpgradeJob", "metadata": {"annotations": annotations}, "spec": upgrade});
            (FLEET, json!({"steps": [{"name": "upgrade", "job": job}]}))
        }
        "Plan" => {
            // A Plan leaves a label of its name on each node.
            (metadata["name"], metadata["namespace"]) = ("fleet".into(), standing::NAMESPACE.into());
            let (version, upgrade) = (format!("v{round}"), json!({"image": "upgrade"}));
            let spec =
                json!({"concurrency": CONCURRENCY, "version": version, "nodeSelector": selector, "upgrade": upgrade});
            ("upgrade.cattle.io/v1", spec)
        }
        "KusciaJob" => return Ok(pipelines::job(round)),
        _ => {
            metadata = json!({"name": metadata["name"], "namespace": "default"});
            ("apps.kusionstack.io/v1alpha1", json!({"action": "Replace", "targets": [{"name": web_pod(site).await?}]}))
        }
    };
    Ok(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}))
}

/// One of the Deployment's pods, once it is at rest.
async fn web_pod(site: &Site) -> Result<String> {
    let (api, mut name) = (site.api("v1", "Pod", Some("default")), String::new());
    poll(async || {
        let pods = api.list(&ListParams::default()).await?.items;
        name = pods.first().map(ResourceExt::name_any).unwrap_or_default();
        Ok(pods.len() == 3 && pods.iter().all(|pod| pod.data["status"]["phase"] == "Running"))
    })
    .await?;
    Ok(name)
}

async fn is_clean(site: &Site) -> Result<bool> {
    let list = async |api_version, kind| site.api(api_version, kind, None).list(&ListParams::default()).await;
    let is_free = |node: &DynamicObject| node.data["spec"]["unschedulable"] != true;
    Ok(list(names::API_VERSION, "NodeRollout").await?.items.is_empty()
        && list(names::API_VERSION, "NodeTask").await?.items.is_empty()
        && list(pipelines::KUSCIA, "KusciaTask").await?.items.is_empty()
        && list("v1", "Pod").await?.items.len() == 3
        && list("v1", "Node").await?.iter().all(is_free))
}
