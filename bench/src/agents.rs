//! The watches that a fleet's agents hold, made by the agent's own code. They take no task.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use kube::ResourceExt;
use kube::api::ListParams;
use phasegate_agent::protocol::{self, Attempt, Executor, Outcome};
use phasegate_agent::simulator::NoJournal;
use phasegate_api::{AgentReport, NodeRecord, NodeRecordSpec, NodeTask};
use phasegate_sdk::Step;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use crate::site::{Site, node_name, poll};
use crate::usage::metric;

/// So many start at a time, since each begins with a list.
const STARTING: usize = 100;

/// The agents stop when this is dropped.
pub struct Agents {
    _running: Vec<AbortOnDropHandle<()>>,
}

impl Agents {
    /// Gives each of the first `count` nodes a record and an agent, and returns when all of those are idle.
    pub async fn start(site: &Site, count: usize) -> Result<Self> {
        let files = getrlimit(Resource::Nofile);
        setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files })?;
        let nodes = site.api("v1", "Node", None).list_metadata(&ListParams::default()).await?;
        let uids: HashMap<_, _> = nodes.iter().map(|node| (node.name_any(), node.uid().unwrap_or_default())).collect();
        let record = |name: String| {
            let version = env!("CARGO_PKG_VERSION").into();
            let agent = AgentReport { version, profile: String::new(), started_at: jiff::Timestamp::now() };
            let spec = NodeRecordSpec { agent: Some(agent), has_tasks: Some(false), ..Default::default() };
            json!(NodeRecord::of_node(&name, uids.get(&name).map_or("none", String::as_str), spec))
        };
        site.create_all((0..count).map(node_name).map(record)).await?;
        site.wait_for_task_cache().await?;

        let mut running = Vec::new();
        for name in (0..count).map(node_name) {
            let client = site.cluster.client();
            let agent =
                async move { protocol::serve(client, Some(&name), Arc::new(Idler), Arc::new(NoJournal), vec![]).await };
            running.push(AbortOnDropHandle::new(tokio::spawn(agent)));
            if running.len() % STARTING == 0 || running.len() == count {
                poll(async || Ok(watches(site).await? >= running.len())).await?;
            }
        }
        Ok(Self { _running: running })
    }
}

/// Of NodeRecords, as the API server counts them.
async fn watches(site: &Site) -> Result<usize> {
    let counts = |line: &str| line.contains("noderecords") && line.contains("WATCH");
    Ok(metric(&site.api_server_metrics().await?, "apiserver_longrunning_requests", counts) as usize)
}

/// Leaves every task to the simulator or the bare client.
struct Idler;

impl Executor for Idler {
    async fn serves(&self, _: &NodeTask) {
        std::future::pending().await
    }

    fn accepts(&self, _: &NodeTask, _: &Step, _: &str, _: &Value) -> Result<(), String> {
        Err("this agent only watches".into())
    }

    async fn run(&self, _: &Attempt<'_>) -> Outcome {
        std::future::pending().await
    }
}
