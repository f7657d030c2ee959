//! One ImagePrePullJob on a fleet. Of the three kinds, it costs KubeEdge the fewest reports.

use std::path::Path;

use anyhow::{Result, ensure};
use phasegate_testbed::kubeedge::{Authorization, CloudCore};
use phasegate_testbed::{Options, Port};
use serde_json::{Value, json};

use super::{edges, measure};
use crate::bare_client::{CONCURRENCY, WORK};
use crate::site::{KUBEEDGE, NEW_KIND_DELAY, Site, jobs_end};

const KIND: &str = "ImagePrePullJob";
const OURS: &str = "kubeedge.phasegate.dev/v1alpha2";
const SERVE_AS: &str = "operations.kubeedge.io=kubeedge.phasegate.dev";
/// cloudcore sets its request rate to five times this, whatever its configuration says of the rate.
const DEFAULT_NODE_LIMIT: usize = 500;

#[derive(Clone, Copy)]
enum Contender {
    KubeEdge { node_limit: usize },
    ThroughCloudcore,
}

pub async fn compare(binary: &Path, home: &Path) -> Result<()> {
    for nodes in [30, 300] {
        let work = format!("A pre-pull on {nodes} nodes");
        for (name, contender) in [
            ("KubeEdge", Contender::KubeEdge { node_limit: DEFAULT_NODE_LIMIT }),
            ("KubeEdge, cloudcore's rate ×10", Contender::KubeEdge { node_limit: DEFAULT_NODE_LIMIT * 10 }),
            ("Phasegate and cloudcore", Contender::ThroughCloudcore),
        ] {
            with_cloudcore(binary, home, nodes, contender, [&work, name]).await?;
        }
        let site = Site::start(binary, "image-prepull").await?;
        site.add_nodes(nodes).await?;
        let (_simulator, host) = (site.simulate(&format!("{}ms", WORK.as_millis()))?, site.host(&[]).await?);
        measure(&site, [&work, "Phasegate"], &[host.id()], pull(&site, KUBEEDGE, nodes)).await?;
    }
    Ok(())
}

async fn with_cloudcore(binary: &Path, home: &Path, nodes: usize, contender: Contender, row: [&str; 2]) -> Result<()> {
    let (mut site, hub) = (Site::bare(binary, Options::default()).await?, Port::reserve()?);
    site.cluster.apply_crds(&home.join("crds")).await?;
    site.add_nodes(nodes).await?;
    let node_limit = if let Contender::KubeEdge { node_limit } = contender { node_limit } else { DEFAULT_NODE_LIMIT };
    let changes = json!({"modules": {"cloudHub": hub_settings(site.cluster.dir(), node_limit)}});
    let cloud = CloudCore::with(&site.cluster, &home.join("cloudcore"), Authorization::Off, changes).await?;
    cloud.publish(&hub)?;
    let _sessions = edges::connect(&hub, site.cluster.dir(), nodes).await?;

    if let Contender::KubeEdge { .. } = contender {
        let manager = cloud.start_controller_manager(&home.join("controllermanager")).await?;
        tokio::time::sleep(NEW_KIND_DELAY).await;
        return measure(&site, row, &[cloud.process_id()?, manager.program_id()?], pull(&site, KUBEEDGE, nodes)).await;
    }
    site.install("image-prepull", &["--serve-as", SERVE_AS]).await?;
    let host = site.host(&[]).await?;
    site.configure("image-prepull", |config| {
        config["grants"]["stepObjects"] = json!([{"apiVersion": KUBEEDGE, "kind": KIND}]);
        config["settings"] = json!({"delivery": "cloudcore"});
    })?;
    measure(&site, row, &[cloud.process_id()?, host.id()], pull(&site, OURS, nodes)).await
}

/// CloudHub uses the cluster's own keys, so that the simulated nodes need not enrol.
fn hub_settings(keys: &Path, node_limit: usize) -> Value {
    json!({
        "nodeLimit": node_limit,
        "tlsCAFile": keys.join("ca.crt"),
        "tlsCAKeyFile": keys.join("ca.key"),
        "tlsCertFile": keys.join("server.crt"),
        "tlsPrivateKeyFile": keys.join("server.key"),
    })
}

async fn pull(site: &Site, api_version: &str, nodes: usize) -> Result<()> {
    let selector = json!({"matchLabels": {"node-role.kubernetes.io/edge": ""}});
    let template = json!({"images": [edges::IMAGE], "labelSelector": selector, "concurrency": CONCURRENCY});
    let spec = json!({"imagePrePullTemplate": template});
    site.create(json!({"apiVersion": api_version, "kind": KIND, "metadata": {"name": "pull"}, "spec": spec})).await?;
    let jobs = site.api(api_version, KIND, None);
    jobs_end(jobs.clone(), 1, "phase", "Completed").await?;
    let status = jobs.get("pull").await?.data["status"].take();
    let entries = status["nodeStatus"].as_array().into_iter().flatten();
    ensure!(entries.filter(|node| node["phase"] == "Successful").count() == nodes, "not every node pulled: {status}");
    Ok(())
}
