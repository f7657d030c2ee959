//! Installs or upgrades Phasegate itself, with a choice of the bundled plugins.

use phasegate_contract::Kind;
use serde_json::Value;

use crate::cluster::{self, Cluster};
use crate::event::{Event, PluginChange, Report};
use crate::package::{Error, Package, all_crds};
use crate::{bundled, objects, package};

/// The names that `cargo xtask dist` gives its images.
const DEFAULT_IMAGE: &str = concat!("localhost/phasegate:", env!("CARGO_PKG_VERSION"));
const DEFAULT_AGENT_IMAGE: &str = concat!("localhost/phasegate-agent:", env!("CARGO_PKG_VERSION"));

pub struct Installation {
    pub plugins: Vec<Package>,
    /// `None` leaves out the host's Deployment and the agent's DaemonSet.
    pub workloads: Option<Images>,
}

/// The images that the user named. For one that is not named, the installed image stays.
#[derive(Clone)]
pub struct Images {
    pub host: Option<String>,
    pub agent: Option<String>,
}

impl Installation {
    /// Every object, in an order that `kubectl apply` can follow. This needs no cluster.
    pub fn manifests(&self, namespace: &str) -> Vec<Value> {
        let crds = all_crds(&self.plugins);
        let mut all = vec![objects::host_namespace(namespace)];
        all.extend(crds.clone());
        all.extend(objects::from_manifest(objects::ACCESS, namespace, ""));
        all.extend(self.plugins.iter().flat_map(|package| package.roles_and_config_map(namespace, &crds)));
        all.extend(self.workloads.iter().flat_map(|images| images.workloads(namespace)));
        all
    }

    /// Plugins that exist keep their configuration. Returns the host's image, if the workloads are included.
    pub async fn apply(&self, cluster: &mut Cluster, report: Report<'_>) -> Result<Option<String>, Error> {
        let namespace = cluster.namespace.clone();
        cluster.check_version().await?;
        cluster.check_not_elsewhere().await?;
        let mut upgrades = Vec::new();
        for package in &self.plugins {
            let live = package::live(cluster, &package.name).await?;
            upgrades.extend(bundled::upgrade_of(package, live.as_ref(), report).map(|package| (package, live)));
        }

        let own_namespace = objects::host_namespace(&namespace);
        if cluster.live(&own_namespace).await?.is_none() {
            cluster.apply(&own_namespace).await?;
        }
        cluster.apply_crds(&all_crds(&self.plugins), report).await?;
        for object in objects::from_manifest(objects::ACCESS, &namespace, "") {
            cluster.apply(&object).await?;
        }
        for (package, live) in upgrades {
            package.write_roles(cluster, &[], report).await?;
            let stored = package.write_config_map(cluster, live.as_ref()).await?;
            let version = |object: &Value| object["metadata"]["resourceVersion"].clone();
            let change = match live {
                None => PluginChange::Installed,
                Some(live) if version(&live) == version(&stored) => PluginChange::Unchanged,
                Some(_) => PluginChange::Upgraded,
            };
            report(Event::PluginWritten { plugin: package.name, change });
        }
        let Some(named) = &self.workloads else { return Ok(None) };
        let images = named.or_installed(cluster).await?;
        for object in images.workloads(&namespace) {
            cluster.apply(&object).await?;
        }
        Ok(Some(images.host().into()))
    }
}

impl Images {
    fn host(&self) -> &str {
        self.host.as_deref().unwrap_or(DEFAULT_IMAGE)
    }

    /// The host's image can run the agent too, and may be the only one in the operator's registry.
    fn agent(&self) -> &str {
        self.agent.as_deref().or(self.host.as_deref()).unwrap_or(DEFAULT_AGENT_IMAGE)
    }

    fn workloads(&self, namespace: &str) -> Vec<Value> {
        let host = objects::from_manifest(objects::HOST, namespace, self.host());
        [host, objects::from_manifest(objects::AGENT, namespace, self.agent())].concat()
    }

    /// A new image for the host replaces the agent's installed one too, so that the two stay at one version.
    async fn or_installed(&self, cluster: &Cluster) -> Result<Self, cluster::Error> {
        if self.host.is_some() {
            return Ok(self.clone());
        }
        let host = installed_image(cluster, "Deployment", "phasegate").await?;
        let agent = installed_image(cluster, "DaemonSet", "phasegate-agent").await?;
        Ok(Self { host, agent: self.agent.clone().or(agent) })
    }
}

async fn installed_image(cluster: &Cluster, kind: &str, name: &str) -> Result<Option<String>, cluster::Error> {
    let workload = cluster.get(&Kind::new("apps/v1", kind), Some(&cluster.namespace), name).await?;
    Ok(workload.map(|workload| objects::text(&workload, "/spec/template/spec/containers/0/image").into()))
}
