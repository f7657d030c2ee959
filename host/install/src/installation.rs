//! Installs or upgrades Phasegate itself, with a choice of the bundled plugins.

use phasegate_api::names;
use phasegate_contract::{Kind, ObjectRef};
use serde_json::Value;

use crate::bundled::{Choice, Error};
use crate::cluster::Cluster;
use crate::event::{Event, PluginChange, Report};
use crate::package::{Package, all_crds};
use crate::status::{owned_kinds, read_state};
use crate::webhook::Webhook;
use crate::workloads::Workloads;
use crate::{finalizers, objects, roles};

pub struct Installation {
    pub plugins: Choice,
    /// `None` leaves out the host's Deployment and the agent's DaemonSet.
    pub workloads: Option<Workloads>,
    /// `None` keeps what is installed.
    pub webhook: Option<Webhook>,
}

impl Installation {
    /// Every object, in an order that `kubectl apply` can follow. This needs no cluster.
    pub async fn manifests(&self, namespace: &str) -> Result<Vec<Value>, Error> {
        let packages = self.plugins.packages().await?;
        let crds = all_crds(&packages);
        let mut all = vec![objects::host_namespace(namespace)];
        all.extend(crds.clone());
        all.extend(objects::from_manifest(objects::ACCESS, namespace, ""));
        all.extend(packages.iter().flat_map(|package| package.roles_and_config_map(namespace, &crds)));
        let webhook = self.webhook.clone().unwrap_or_default();
        let entries = packages.iter().filter_map(|package| package.webhook_entry(&webhook, namespace, &crds));
        all.extend(webhook.manifests(namespace, entries.collect()));
        all.extend(self.workloads_for(&webhook).iter().flat_map(|workloads| workloads.manifests(namespace, &[])));
        Ok(all)
    }

    fn workloads_for(&self, webhook: &Webhook) -> Option<Workloads> {
        self.workloads.clone().map(|workloads| Workloads { webhook: *webhook != Webhook::Off, ..workloads })
    }

    /// Plugins that exist keep their configuration. Returns the host's image, if the workloads are included.
    pub async fn apply(&self, cluster: &mut Cluster, report: Report<'_>) -> Result<Option<String>, Error> {
        let namespace = cluster.namespace.clone();
        cluster.check_version().await?;
        cluster.check_not_elsewhere().await?;
        let (packages, live): (Vec<_>, Vec<_>) = self.plugins.upgrades(cluster, report).await?.into_iter().unzip();
        for package in &packages {
            check_no_job_is_left_behind(cluster, package).await?;
        }

        let own_namespace = objects::host_namespace(&namespace);
        if cluster.live(&own_namespace).await?.is_none() {
            cluster.apply(&own_namespace).await?;
        }
        cluster.apply_crds(&all_crds(&packages), report).await?;
        for object in objects::from_manifest(objects::ACCESS, &namespace, "") {
            cluster.apply(&object).await?;
        }
        // It comes before the plugins, each of which then writes its own entry.
        let installed = Webhook::installed(cluster).await?;
        let webhook = self.webhook.as_ref().unwrap_or(&installed);
        if self.webhook.is_some() || installed != Webhook::Off {
            let owners = owners(cluster).await?;
            webhook.apply(cluster, &owners).await?;
        }
        for (package, live) in packages.into_iter().zip(live) {
            package.write_roles(cluster, &[], report).await?;
            let stored = package.write_config_map(cluster, live.as_ref()).await?;
            let version = |object: &Value| object["metadata"]["resourceVersion"].clone();
            let change = match live {
                None => PluginChange::Installed,
                Some(live) if version(&live) == version(&stored) => PluginChange::Unchanged,
                Some(_) => PluginChange::Upgraded,
            };
            report(Event::PluginWritten { plugin: package.name.clone(), change });
            if change == PluginChange::Installed && package.job.is_none() {
                report(Event::GuardNeedsSettings { plugin: package.name });
            }
        }
        self.plugins.upgrade_guards(cluster, report).await?;
        upgrade_other_roles(cluster).await?;
        let Some(workloads) = self.workloads_for(webhook) else { return Ok(None) };
        Ok(Some(workloads.apply(cluster).await?))
    }
}

/// Each installed plugin that has rights, with the kinds that it owns.
async fn owners(cluster: &mut Cluster) -> Result<Vec<(String, Vec<Kind>)>, Error> {
    let mut owners = Vec::new();
    for role in cluster.list(&Kind::new(objects::RBAC, "ClusterRole"), None, objects::INSTALLED_FOR).await? {
        let plugin = role["metadata"]["labels"][objects::INSTALLED_FOR].as_str().unwrap_or_default();
        let mut kinds = owned_kinds(cluster, plugin).await?;
        for kind in &kinds {
            cluster.discover(kind).await;
        }
        // Before a plugin has run, only its role tells its own kind from the others whose CRDs it carries.
        kinds.retain(|kind| {
            let (group, resource) = (kind.group(), format!("{}/finalizers", cluster.plurals.of(kind)));
            let mut rules = role["rules"].as_array().into_iter().flatten();
            rules.any(|rule| rule["apiGroups"][0] == group && rule["resources"][0] == resource)
        });
        owners.push((plugin.to_owned(), kinds));
    }
    Ok(owners)
}

/// Keeps the plugins that were pushed under an earlier release working.
async fn upgrade_other_roles(cluster: &Cluster) -> Result<(), Error> {
    for mut role in cluster.roles(objects::INSTALLED_FOR).await? {
        let is_plugins = objects::name(&role).starts_with(&format!("{}:plugin:", names::HOST_SERVICE_ACCOUNT));
        if let Some(rules) = roles::upgraded_rules(&role).filter(|_| is_plugins) {
            role["rules"] = rules;
            role["metadata"]["managedFields"] = Value::Null;
            cluster.apply(&role).await?;
        }
    }
    Ok(())
}

/// The host would refuse such a move too, but by then it would have lost the role by which it lets those jobs go.
async fn check_no_job_is_left_behind(cluster: &mut Cluster, package: &Package) -> Result<(), Error> {
    if package.config.serve_as.is_empty() {
        return Ok(());
    }
    let held = finalizers::held_by(&read_state(cluster, &package.name).await?);
    let Some((kind, finalizer)) =
        held.filter(|(kind, _)| package.job.as_ref().is_some_and(|it| !it.same_resource(kind)))
    else {
        return Ok(());
    };
    match finalizers::holders(cluster, &kind, &finalizer).await?.first() {
        Some(job) => Err(Error::JobsLeftBehind { plugin: package.name.clone(), job: ObjectRef::of(job).into() }),
        None => Ok(()),
    }
}
