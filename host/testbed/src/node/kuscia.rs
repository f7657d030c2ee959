//! Kuscia's own program, unmodified, as one domain of a cluster. It needs root.
//!
//! It runs in autonomy mode, so each instance has an agent with the process runtime, and one that wins the elections
//! runs the controllers and the scheduler for all. The cluster stands in for its k3s. Nothing stands in for Envoy's
//! routing, so the pods of two domains cannot reach each other.

use std::fs;
use std::net::SocketAddr;
use std::path::Path;

use anyhow::Result;
use k8s_openapi::api::core::v1::Node;
use kube::Api;

use super::kubelet::is_ready;
use super::namespaces::Namespaces;
use crate::{Cluster, Process, Scratch};

/// Where Kuscia looks for its k3s.
const API_SERVER: &str = "127.0.0.1:6443";

pub struct Kuscia {
    // Dropped in this order.
    process: Process,
    _namespaces: Namespaces,
    dir: Scratch,
}

impl Kuscia {
    /// The one image that pods can run. It has no files: its commands are this machine's.
    pub const IMAGE: &str = "busybox:1.37";

    /// Returns once the domain's node, which has the domain's name, is Ready. `home` holds `bin/kuscia`, `crds/` and
    /// `etc/`. Start one instance at a time, as each applies the CRDs.
    pub async fn start(cluster: &Cluster, home: &Path, domain: &str) -> Result<Self> {
        let dir = Scratch::new()?;
        let namespaces = Namespaces::create(dir.path(), "").await?;
        namespaces.relay(API_SERVER.parse::<SocketAddr>()?, cluster.address())?;
        let kubeconfig = fs::read_to_string(cluster.kubeconfig())?.replace(&cluster.address().to_string(), API_SERVER);
        fs::write(dir.path().join("kubeconfig"), kubeconfig)?;

        let mut command = namespaces.command("sh");
        command.args(["-c", include_str!("kuscia.sh")]).env("DOMAIN", domain).env("IMAGE", Self::IMAGE);
        command.env("UPSTREAM", home).env("CLUSTER", cluster.dir()).env("KUBECTL", cluster.kubectl()?);
        let mut process = Process::spawn("kuscia", &mut command, dir.path().join("kuscia.log"))?;
        let nodes = Api::<Node>::all(cluster.client());
        let started = process.wait_until(|| async { nodes.get(domain).await.is_ok_and(is_ready) }).await;
        let kuscia = Self { process, _namespaces: namespaces, dir };
        started.map_err(|error| error.context(kuscia.log(25)))?;
        Ok(kuscia)
    }

    /// The last lines of Kuscia's log.
    pub fn log(&self, lines: usize) -> String {
        crate::tail(&self.dir.path().join("home/kuscia/var/logs/kuscia.log"), lines)
    }

    pub fn process_id(&self) -> Result<u32> {
        self.process.program_id()
    }

    /// An error if Kuscia has exited.
    pub fn check_running(&mut self) -> Result<()> {
        self.process.check_running()
    }
}
