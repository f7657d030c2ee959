//! One OperationJob that replaces every pod of a workload, all at once.

use std::path::Path;

use anyhow::Result;
use kube::ResourceExt;
use kube::api::{DynamicObject, ListParams};
use phasegate_testbed::Kuperator;
use serde_json::json;

use super::{measure, with_controller_manager};
use crate::kubelet;
use crate::site::{NEW_KIND_DELAY, Site, jobs_end, until_so_many};

const THEIRS: &str = "apps.kusionstack.io/v1alpha1";
const OURS: &str = "kuperator.phasegate.dev/v1alpha1";

pub async fn compare(binary: &Path, home: &Path) -> Result<()> {
    for pods in [10, 100] {
        let work = format!("Replacing {pods} pods of a CollaSet");
        for api_version in [THEIRS, OURS] {
            let mut site = Site::bare(binary, with_controller_manager()).await?;
            let kuperator = Kuperator::start(&site.cluster, home).await?;
            let (mut processes, mut host) = (vec![kuperator.process_id()?], None);
            if api_version == OURS {
                site.install("pod-replace", &["--serve-as", "apps.kusionstack.io=kuperator.phasegate.dev"]).await?;
                processes.push(host.insert(site.host(&[]).await?).id());
            }
            tokio::time::sleep(NEW_KIND_DELAY).await;
            let name = if host.is_some() { "Phasegate and Kuperator" } else { "Kuperator" };
            let targets = start_workload(&site, THEIRS, "CollaSet", pods).await?;
            kubelet::during(&site, measure(&site, [&work, name], &processes, replace(&site, api_version, targets)))
                .await?;
        }
        let site = Site::with(binary, "pod-replace", with_controller_manager()).await?;
        let (host, targets) = (site.host(&[]).await?, start_workload(&site, "apps/v1", "Deployment", pods).await?);
        let row = [&*format!("Replacing {pods} pods of a Deployment"), "Phasegate"];
        kubelet::during(&site, measure(&site, row, &[host.id()], replace(&site, THEIRS, targets))).await?;
    }
    Ok(())
}

/// Gives its pods' names, once they serve.
async fn start_workload(site: &Site, api_version: &str, kind: &str, replicas: usize) -> Result<Vec<String>> {
    let labels = json!({"app": "shop"});
    let template =
        json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": "shop:1"}]}});
    let mut spec = json!({"replicas": replicas, "selector": {"matchLabels": labels}, "template": template});
    if kind == "Deployment" {
        spec["strategy"] = json!({"rollingUpdate": {"maxSurge": "100%"}});
    }
    let metadata = json!({"name": "shop", "namespace": "default"});
    site.create(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})).await?;
    let is_available = |workload: &DynamicObject| Ok(workload.data["status"]["availableReplicas"] == replicas);
    kubelet::during(site, until_so_many(site.api(api_version, kind, None), 1, is_available)).await?;
    let pods = site.api("v1", "Pod", None).list_metadata(&ListParams::default()).await?;
    Ok(pods.iter().map(ResourceExt::name_any).collect())
}

async fn replace(site: &Site, api_version: &str, pods: Vec<String>) -> Result<()> {
    let spec = json!({"action": "Replace", "targets": Vec::from_iter(pods.iter().map(|pod| json!({"name": pod})))});
    let metadata = json!({"name": "replace", "namespace": "default"});
    site.create(json!({"apiVersion": api_version, "kind": "OperationJob", "metadata": metadata, "spec": spec})).await?;
    jobs_end(site.api(api_version, "OperationJob", None), 1, "progress", "Succeeded").await
}
