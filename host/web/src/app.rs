//! What every request shares.

use std::collections::HashMap;

use anyhow::Result;
use kube::Client;
use phasegate_api::SourceUrl;
use phasegate_ops::inventory::Mirror;
use phasegate_ops::plan::Planner;
use phasegate_sandbox::Sandbox;
use serde::Deserialize;

pub struct Options {
    pub client: Client,
    /// The API server's address, which the page shows so that nobody steers the wrong cluster.
    pub server: String,
    /// It must hold [everything](phasegate_ops::inventory::Extent::Everything).
    pub mirror: Mirror,
    /// For plans, which run the live plugins on this machine.
    pub sandbox: phasegate_sandbox::Options,
    pub source_urls: HashMap<String, SourceUrl>,
}

pub(crate) struct App {
    pub options: Options,
    pub user: String,
}

impl App {
    pub async fn planner(&self) -> Result<Planner> {
        let Options { client, sandbox, source_urls, .. } = &self.options;
        Ok(Planner::new(client.clone(), Sandbox::new(sandbox.clone())?, source_urls.clone()).await?)
    }
}

/// How a request names a job.
#[derive(Deserialize)]
pub(crate) struct JobName {
    /// Any word that kubectl takes for it.
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
}
