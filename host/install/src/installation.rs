//! Installs or upgrades Phasegate itself, with a choice of the bundled plugins.

use phasegate_api::names;
use phasegate_contract::{Duration, Kind, ObjectRef};
use serde_json::Value;

use crate::bundled::{Choice, Error};
use crate::cluster::Cluster;
use crate::crds::{Action, CrdPlan, NewVersion, StagedCrds};
use crate::event::{Event, PluginChange, Report};
use crate::host_state::HostState;
use crate::package::{Package, all_crds, write_config_map};
use crate::ship::{Verdict, await_verdict};
use crate::status::{owned_kinds, read_state};
use crate::webhook::Webhook;
use crate::workloads::Workloads;
use crate::{finalizers, objects, roles};

const LOAD_WAIT: Duration = Duration::from_secs(60);

pub struct Installation {
    pub plugins: Choice,
    /// `None` leaves out the host's Deployment and the agent's DaemonSet.
    pub workloads: Option<Workloads>,
    /// `None` keeps what is installed.
    pub webhook: Option<Webhook>,
    /// Whether a plugin's CRD may be replaced with one that its objects do not fit.
    pub allow_data_loss: bool,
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
        let staged = self.stage_crds(cluster, &packages, report).await?;

        let own_namespace = objects::host_namespace(&namespace);
        if cluster.live(&own_namespace).await?.is_none() {
            cluster.apply(&own_namespace).await?;
        }
        let crds: Vec<_> = objects::own_crds().into_iter().chain(staged.iter().flat_map(StagedCrds::first)).collect();
        cluster.apply_crds(&crds, report).await?;
        for object in objects::from_manifest(objects::ACCESS, &namespace, "") {
            cluster.apply(&object).await?;
        }
        // It comes before the plugins, each of which then writes its own entry.
        let installed = Webhook::installed(cluster).await?;
        let webhook = self.webhook.as_ref().unwrap_or(&installed);
        let owners = owners(cluster).await?;
        if self.webhook.is_some() || installed != Webhook::Off {
            webhook.apply(cluster, &owners).await?;
        }
        // A plugin that was pushed under 0.1.0 has none of these.
        for object in owners.iter().flat_map(|(plugin, kinds)| roles::for_people(plugin, kinds, &cluster.plurals)) {
            cluster.apply(&object).await?;
        }
        let mut bridged = Vec::new();
        for ((package, live), crds) in packages.into_iter().zip(live).zip(staged) {
            package.write_roles(cluster, report).await?;
            let stored = write_config_map(cluster, package.config_map(&namespace), live.as_ref()).await?;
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
            bridged.extend(crds.has_bridge().then_some((crds, stored)));
        }
        self.plugins.upgrade_guards(cluster, report).await?;
        upgrade_other_roles(cluster).await?;
        let image = match self.workloads_for(webhook) {
            Some(workloads) => Some(workloads.apply(cluster).await?),
            None => None,
        };
        for (crds, config_map) in bridged {
            finish_crds(cluster, &crds, config_map, report).await?;
        }
        Ok(image)
    }

    /// Checks every package's CRDs against the stored objects, before any is written.
    async fn stage_crds(
        &self,
        cluster: &mut Cluster,
        packages: &[Package],
        report: Report<'_>,
    ) -> Result<Vec<StagedCrds>, Error> {
        let (chosen, mut staged) = (all_crds(packages), Vec::new());
        for package in packages {
            let crds: Vec<_> = package.crds.iter().filter(|crd| chosen.contains(crd)).cloned().collect();
            let running = read_state(cluster, &package.name).await?;
            let mut plan = CrdPlan::new(cluster, NewVersion { crds: &crds, ..package.into() }, &running).await?;
            if self.allow_data_loss {
                plan.allow_data_loss();
            }
            plan.check()?;
            for kept in plan.crds.iter().filter(|crd| crd.action == Action::Keep) {
                report(Event::CrdKept { crd: kept.name.clone(), findings: kept.findings.clone() });
            }
            staged.push(StagedCrds::stage(cluster, plan).await?);
        }
        Ok(staged)
    }
}

/// Narrows a plugin's CRDs once the host runs its new version. A host that is itself being replaced may refuse that at
/// first, so a refusal is waited out, and nothing is undone.
async fn finish_crds(cluster: &Cluster, crds: &StagedCrds, config_map: Value, report: Report<'_>) -> Result<(), Error> {
    let has_host = !matches!(HostState::read(&cluster.client, &cluster.namespace).await, HostState::Absent(_));
    if has_host && let Ok(Verdict::Loaded(_)) = await_verdict(cluster, config_map, LOAD_WAIT, LOAD_WAIT.to_std()).await
    {
        return Ok(crds.finish(cluster, report).await?);
    }
    crds.leave_bridges(report);
    Ok(())
}

/// Each installed plugin that has rights, with the kinds that it owns.
async fn owners(cluster: &mut Cluster) -> Result<Vec<(String, Vec<Kind>)>, Error> {
    let mut owners = Vec::new();
    for role in cluster.list(&Kind::new(objects::RBAC, "ClusterRole"), None, objects::INSTALLED_FOR).await? {
        let Some(plugin) = objects::name(&role).strip_prefix(&format!("{}:plugin:", names::HOST_SERVICE_ACCOUNT))
        else {
            continue;
        };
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
