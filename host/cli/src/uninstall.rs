//! `phasegate uninstall`. It needs no host, and can be run again after a failure: the objects that
//! say what to undo go last.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use futures::{StreamExt, TryStreamExt, stream};
use phasegate_api::NodeTask;
use phasegate_api::names::{self, annotation, label};
use phasegate_contract::{Kind, Verb};
use serde_json::{Value, json};

use crate::global::{Global, printable};
use crate::install::cluster::{Cluster, core_kind, crd_kind, own_kind};
use crate::install::finalizers::{self, ATTEMPTS};
use crate::install::objects::{self, INSTALLED_FOR, PART_OF, text, title};
use crate::install::package::defined_kind;

const WRITES_AT_ONCE: usize = 16;

#[derive(clap::Args)]
pub struct Args {
    /// Also delete the job kinds' CRDs with all their jobs, and the namespace, if Phasegate made them
    #[arg(long)]
    purge: bool,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let mut cluster = Cluster::connect(global).await?;
    cluster.check_not_elsewhere().await?;
    let namespace = cluster.namespace.clone();
    let job_crds = cluster.list(&crd_kind(), None, INSTALLED_FOR).await?;
    let held = held_finalizers(&cluster, &job_crds).await?;
    let rollouts = cluster.list(&own_kind("NodeRollout"), None, "").await?;

    // Without its workloads and roles, neither the host nor an agent can start anything.
    for manifest in [objects::HOST, objects::AGENT] {
        delete_named(&cluster, objects::from_manifest(manifest, &namespace, "")?).await?;
    }
    let (bindings, rest): (Vec<_>, _) = objects::from_manifest(objects::ACCESS, &namespace, "")?
        .into_iter()
        .partition(|object| text(object, "/kind").ends_with("RoleBinding"));
    delete_named(&cluster, bindings).await?;
    delete_all(&cluster, &cluster.roles(INSTALLED_FOR).await?).await?;
    // This also stops a host that runs outside the cluster with other rights.
    delete_all(&cluster, &cluster.list(&core_kind("ConfigMap"), Some(&namespace), label::PLUGIN).await?).await?;

    warn_of_unfinished_work(&cluster, &rollouts).await?;
    undo(&mut cluster, &held).await?;

    delete_named(&cluster, objects::own_crds()).await?;
    delete_all(&cluster, &cluster.list(&core_kind("ConfigMap"), Some(&namespace), label::REVISION_OF).await?).await?;
    let leases = cluster.list(&Kind::new("coordination.k8s.io/v1", "Lease"), Some(&namespace), "").await?;
    delete_all(&cluster, leases.iter().filter(|lease| objects::name(lease) == names::MANAGER)).await?;
    delete_named(&cluster, rest).await?;

    if args.purge {
        delete_all(&cluster, &job_crds).await?;
        let own = cluster.get(&core_kind("Namespace"), None, &namespace).await?;
        delete_all(&cluster, own.iter().filter(|own| own["metadata"]["labels"][PART_OF] == "phasegate")).await?;
        println!("Phasegate is uninstalled.");
    } else {
        println!(
            "Phasegate is uninstalled. Jobs, their CRDs and namespace {namespace} are kept; --purge deletes them."
        );
    }
    Ok(())
}

/// Where finalizers of ours may be.
#[derive(Default)]
struct Held {
    /// The host's own and those that manifests declare, by kind.
    declared: BTreeSet<(Kind, String)>,
    /// Kinds on which a plugin may have put others.
    patched: BTreeSet<Kind>,
}

async fn held_finalizers(cluster: &Cluster, job_crds: &[Value]) -> Result<Held> {
    let mut held = Held::default();
    held.declared.extend(["NodeRollout", "NodeTask"].map(|kind| (own_kind(kind), names::FINALIZER.into())));
    // Pods for their steps, and jobs in case their plugin's status is lost.
    held.patched.extend(job_crds.iter().map(defined_kind).chain([core_kind("Pod")]));
    for status in cluster.list(&own_kind("PluginStatus"), Some(&cluster.namespace), "").await? {
        let state = finalizers::state_of(&status);
        held.declared.extend(finalizers::held_by(&state));
        let asked = state.manifest.iter().flat_map(|manifest| &manifest.grants.resources);
        held.patched.extend(asked.filter(|grant| grant.verbs.contains(&Verb::Patch)).map(|grant| grant.kind()));
    }
    Ok(held)
}

async fn warn_of_unfinished_work(cluster: &Cluster, rollouts: &[Value]) -> Result<()> {
    for rollout in rollouts.iter().filter(|rollout| rollout["status"]["conclusion"].is_null()) {
        let job = format!("{} {}", text(rollout, "/spec/job/kind"), text(rollout, "/spec/job/name"));
        eprintln!("warning: {} is unfinished; delete it before you install again, or it starts over", printable(&job));
    }
    let tasks = cluster.list(&own_kind("NodeTask"), None, "").await?;
    let tasks = tasks.into_iter().filter_map(|task| serde_json::from_value::<NodeTask>(task).ok());
    for task in tasks.filter(|task| task.claim().is_some()) {
        let work = format!("node {} was in the middle of {}", task.spec.node_name, task.spec.job);
        eprintln!("warning: {}; check it", printable(&work));
    }
    Ok(())
}

/// Repeats until a pass finds nothing, since a host may have had writes in flight.
async fn undo(cluster: &mut Cluster, held: &Held) -> Result<()> {
    for _ in 0..ATTEMPTS {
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
        for (kind, finalizer) in &held.declared {
            let holders = finalizers::holders(cluster, kind, finalizer).await?;
            let writes = stream::iter(&holders).map(|holder| finalizers::release(cluster, holder, finalizer));
            writes.buffer_unordered(WRITES_AT_ONCE).try_collect::<()>().await?;
            found += holders.len();
        }
        for kind in &held.patched {
            cluster.discover(kind).await;
            for object in cluster.list(kind, None, "").await? {
                // Any second one goes in the next pass.
                if let Some(finalizer) = finalizers::added_by_host(&object).next() {
                    finalizers::release(cluster, &object, finalizer).await?;
                    found += 1;
                }
            }
        }
        found += lift_cordons(cluster).await?;
        if found == 0 {
            return Ok(());
        }
    }
    bail!("finalizers or cordons keep coming back; stop every `phasegate run`, then run this again")
}

/// Only a cordon of ours carries the annotation. Returns how many there were.
async fn lift_cordons(cluster: &Cluster) -> Result<usize> {
    let mut nodes = cluster.list(&core_kind("Node"), None, "").await?;
    nodes.retain(|node| !node["metadata"]["annotations"][annotation::CORDONED_BY].is_null());
    for node in &nodes {
        let lift =
            json!({"metadata": {"annotations": {annotation::CORDONED_BY: null}}, "spec": {"unschedulable": null}});
        if cluster.patch(node, lift).await?.is_some() {
            println!("{} uncordoned", title(node));
        }
    }
    Ok(nodes.len())
}

async fn delete_all<'a>(cluster: &Cluster, objects: impl IntoIterator<Item = &'a Value>) -> Result<()> {
    stream::iter(objects).map(|object| cluster.delete(object)).buffer_unordered(WRITES_AT_ONCE).try_collect().await
}

/// Deletes the live objects with these names, if they are ours.
async fn delete_named(cluster: &Cluster, objects: Vec<Value>) -> Result<()> {
    for object in objects {
        let live = cluster.live(&object).await?;
        let ours =
            |live: &&Value| live["metadata"]["labels"][PART_OF] == "phasegate" || live["spec"]["group"] == names::GROUP;
        delete_all(cluster, live.iter().filter(ours)).await?;
    }
    Ok(())
}
