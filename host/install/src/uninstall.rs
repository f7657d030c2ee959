//! Takes Phasegate out of a cluster. It needs no host, and can be run again after a failure: the objects that
//! say what to undo go last.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt, stream};
use phasegate_api::NodeTask;
use phasegate_api::names::{self, annotation, label};
use phasegate_contract::{Kind, ObjectRef, Verb};
use serde_json::{Value, json};

use crate::cluster::{self, Cluster, MAX_ATTEMPTS, core_kind, crd_kind, own_kind};
use crate::event::{Event, Report};
use crate::finalizers;
use crate::objects::{self, INSTALLED_FOR, PART_OF, text};
use crate::package::defined_kind;
use crate::status::state_of;
use crate::webhook;
use crate::workloads::{self, Workloads};

const CONCURRENT_WRITES: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("finalizers or cordons keep coming back; stop every `phasegate run`, then run this again")]
    HostStillWrites,
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
}

type Result<T, E = Error> = std::result::Result<T, E>;

/// With `purge`, the job kinds' CRDs go too, with all their jobs, and so does the namespace if Phasegate made it.
pub async fn uninstall(cluster: &mut Cluster, purge: bool, report: Report<'_>) -> Result<()> {
    cluster.check_not_elsewhere().await?;
    let namespace = cluster.namespace.clone();
    let job_crds = cluster.list(&crd_kind(), None, INSTALLED_FOR).await?;
    let sites = finalizer_sites(cluster, &job_crds).await?;
    let rollouts = cluster.list(&own_kind("NodeRollout"), None, "").await?;

    webhook::remove(cluster).await?;
    // Without its workloads and roles, neither the host nor an agent can start anything.
    let installed = workloads::installed(cluster).await?;
    cluster.delete_ours(Workloads::default().manifests(&namespace, &installed)).await?;
    let (bindings, rest): (Vec<_>, _) = objects::from_manifest(objects::ACCESS, &namespace, "")
        .into_iter()
        .partition(|object| text(object, "/kind").ends_with("RoleBinding") || !object["aggregationRule"].is_null());
    // People's own bindings stay, so their roles go before the policies that confine those.
    cluster.delete_ours(bindings).await?;
    delete_all(cluster, &cluster.roles(INSTALLED_FOR).await?).await?;
    // This also stops a host that runs outside the cluster with other rights.
    delete_all(cluster, &cluster.list(&core_kind("ConfigMap"), Some(&namespace), label::PLUGIN).await?).await?;

    report_unfinished_work(cluster, &rollouts, report).await?;
    undo(cluster, &sites, report).await?;

    cluster.delete_ours(objects::own_crds()).await?;
    delete_all(cluster, &cluster.list(&core_kind("ConfigMap"), Some(&namespace), label::REVISION_OF).await?).await?;
    let mut leases = cluster.list(&Kind::new("coordination.k8s.io/v1", "Lease"), Some(&namespace), "").await?;
    leases.retain(|lease| objects::name(lease) == names::MANAGER);
    delete_all(cluster, &leases).await?;
    cluster.delete_ours(rest).await?;

    if purge {
        delete_all(cluster, &job_crds).await?;
        let own = cluster.get(&core_kind("Namespace"), None, &namespace).await?;
        delete_all(cluster, own.filter(|own| own["metadata"]["labels"][PART_OF] == "phasegate").as_slice()).await?;
    }
    Ok(())
}

/// Where finalizers of ours may be.
#[derive(Default)]
struct FinalizerSites {
    /// The host's own and those that manifests declare, by kind.
    declared: BTreeSet<(Kind, String)>,
    /// Kinds on which a plugin may have put others.
    patched: BTreeSet<Kind>,
}

async fn finalizer_sites(cluster: &Cluster, job_crds: &[Value]) -> Result<FinalizerSites> {
    let mut sites = FinalizerSites::default();
    sites.declared.extend(["NodeRollout", "NodeTask"].map(|kind| (own_kind(kind), names::FINALIZER.into())));
    // The pods of steps have a finalizer of ours, and so may the jobs of a plugin whose status is lost.
    sites.patched.extend(job_crds.iter().map(defined_kind).chain([core_kind("Pod")]));
    for status in cluster.list(&own_kind("PluginStatus"), Some(&cluster.namespace), "").await? {
        let state = state_of(&status);
        sites.declared.extend(finalizers::held_by(&state));
        let asked = finalizers::requested_resources(&state).into_iter();
        sites.patched.extend(asked.filter(|grant| grant.verbs.contains(&Verb::Patch)).map(|grant| grant.kind()));
        sites.declared.extend(finalizers::held_on_children(&state));
    }
    Ok(sites)
}

async fn report_unfinished_work(cluster: &Cluster, rollouts: &[Value], report: Report<'_>) -> Result<()> {
    for rollout in rollouts.iter().filter(|rollout| rollout["status"]["conclusion"].is_null()) {
        let (kind, name) = (text(rollout, "/spec/job/kind").into(), text(rollout, "/spec/job/name").into());
        report(Event::JobUnfinished { kind, name });
    }
    let tasks = cluster.list(&own_kind("NodeTask"), None, "").await?;
    let tasks = tasks.into_iter().filter_map(|task| serde_json::from_value::<NodeTask>(task).ok());
    for task in tasks.filter(|task| task.claim().is_some()) {
        report(Event::NodeInterrupted { node: task.spec.node_name, job: task.spec.job });
    }
    for node in cluster.list(&core_kind("Node"), None, "").await? {
        if !node["metadata"]["annotations"][annotation::BROKEN].is_null() {
            report(Event::NodeStaysBroken(ObjectRef::of(&node)));
        }
    }
    Ok(())
}

/// Deletes rollouts, tasks and their pods, and lifts our finalizers and cordons. It repeats until a pass finds
/// nothing, since a host may have had writes in flight.
async fn undo(cluster: &mut Cluster, sites: &FinalizerSites, report: Report<'_>) -> Result<()> {
    for _ in 0..MAX_ATTEMPTS {
        let mut found = 0;
        let namespace = Some(cluster.namespace.as_str());
        // Rollouts first: a task that goes before its rollout could be made again.
        for (kind, namespace, labels) in [
            (own_kind("NodeRollout"), None, ""),
            (own_kind("NodeTask"), None, ""),
            (core_kind("Pod"), namespace, label::JOB_UID),
        ] {
            let mut objects = cluster.list(&kind, namespace, labels).await?;
            objects.retain(|object| object["metadata"]["deletionTimestamp"].is_null());
            delete_all(cluster, &objects).await?;
            found += objects.len();
        }
        for (kind, finalizer) in &sites.declared {
            let holders = finalizers::holders(cluster, kind, finalizer).await?;
            write_all(holders.iter().map(|holder| finalizers::release(cluster, holder, finalizer)).collect()).await?;
            found += holders.len();
        }
        for kind in &sites.patched {
            cluster.discover(kind).await;
            for object in cluster.list(kind, None, "").await? {
                // A second finalizer of ours on the same object goes in the next pass.
                if let Some(finalizer) = finalizers::added_by_host(&object).next() {
                    finalizers::release(cluster, &object, finalizer).await?;
                    found += 1;
                }
            }
        }
        found += lift_cordons(cluster, report).await?;
        if found == 0 {
            return Ok(());
        }
    }
    Err(Error::HostStillWrites)
}

/// Only a cordon of ours carries the annotation. A node that is marked broken keeps both. Returns how many were lifted.
async fn lift_cordons(cluster: &Cluster, report: Report<'_>) -> Result<usize> {
    let mut nodes = cluster.list(&core_kind("Node"), None, "").await?;
    let has = |node: &Value, key: &str| !node["metadata"]["annotations"][key].is_null();
    nodes.retain(|node| has(node, annotation::CORDONED_BY) && !has(node, annotation::BROKEN));
    for node in &nodes {
        let lift =
            json!({"metadata": {"annotations": {annotation::CORDONED_BY: null}}, "spec": {"unschedulable": null}});
        if cluster.patch(node, lift).await?.is_some() {
            report(Event::NodeUncordoned(ObjectRef::of(node)));
        }
    }
    Ok(nodes.len())
}

async fn write_all(writes: Vec<impl Future<Output = Result<(), cluster::Error>>>) -> Result<()> {
    Ok(stream::iter(writes).buffer_unordered(CONCURRENT_WRITES).try_collect().await?)
}

async fn delete_all(cluster: &Cluster, objects: &[Value]) -> Result<()> {
    write_all(objects.iter().map(|object| cluster.delete(object)).collect()).await
}
