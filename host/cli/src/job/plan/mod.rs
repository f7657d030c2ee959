//! `phasegate job plan`: runs the live plugin and its guards here, and writes nothing.

mod fields;
mod render;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::Node;
use kube::Api;
use kube::api::ListParams;
use phasegate_contract::{ObjectRef, Timestamp};
use phasegate_controller::Observer;
use phasegate_rollout::{Fleet, NodeFacts};
use serde_json::{Value, json};

use super::kinds::{Kinds, Served, failed, list};
use super::subject::{check_name, jobs_in};
use super::text;
use crate::global::{Exit, Format, Global};
use phasegate_ops::plan::{Forecaster, Nodes};

#[derive(clap::Args)]
pub struct Args {
    /// The job's manifest; - reads standard input
    #[arg(short, long, value_name = "FILE")]
    filename: PathBuf,
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let client = global.client().await?;
    let kinds = Kinds::discover(&client).await?;
    let jobs = jobs_in(&args.filename, &kinds, global)?;
    let (nodes, sandbox) = (read_nodes(&client).await?, Arc::new(crate::plugin::local::sandbox()?));
    let mut would_fail = false;
    for (index, (served, job)) in jobs.into_iter().enumerate() {
        let name = ObjectRef::of(&job);
        ensure!(served.has_rollouts(), "{name} is not a node job, so it has no nodes to plan");
        let written = job["metadata"]["name"].as_str().or(job["metadata"]["generateName"].as_str());
        check_name(written.with_context(|| format!("the {} has no metadata.name", name.kind))?)?;
        fields::check(&client, served, &job).await.with_context(|| format!("{name} is invalid"))?;
        let observer = Observer::new(client.clone(), &served.host_namespace, sandbox.clone());
        let job = as_created(job, served, client.default_namespace());
        let forecast = Forecaster::new(&observer, served, job).await?.forecast(&nodes).await?;
        would_fail |= forecast.would_fail.is_some();
        match (index, args.output) {
            (0, _) | (_, Some(Format::Json)) => {}
            (_, Some(Format::Yaml)) => text::print(&["---".into()])?,
            (_, None) => text::print(&[String::new()])?,
        }
        match args.output {
            Some(format) => format.print(&forecast)?,
            None => text::print(&render::forecast(&forecast))?,
        }
    }
    if would_fail { Err(Exit(1).into()) } else { Ok(()) }
}

async fn read_nodes(client: &kube::Client) -> Result<Nodes> {
    let all = list(&Api::<Node>::all(client.clone()), ListParams::default()).await;
    let (mut nodes, now) = (Nodes { fleet: Fleet::default(), json: Default::default() }, Timestamp::now());
    for mut node in all.map_err(|error| failed("list the nodes", &error))? {
        node.metadata.managed_fields = None;
        let json = serde_json::to_string(&node)?;
        let facts = NodeFacts::parse(&json, now)?;
        nodes.json.insert(facts.name.clone(), json.into());
        nodes.fleet.insert(facts);
    }
    Ok(nodes)
}

/// The job as the host would first see it. Its UID is one that no job has, so it finds no rollout.
fn as_created(mut job: Value, served: &Served, default_namespace: &str) -> Value {
    let namespace = job["metadata"]["namespace"].as_str().unwrap_or(default_namespace);
    let metadata = json!({
        "namespace": served.is_namespaced().then_some(namespace),
        "uid": "00000000-0000-0000-0000-000000000000",
        "generation": 1,
        "creationTimestamp": format!("{:.0}", Timestamp::now()),
    });
    // Merging into nothing drops null fields, as the API server does.
    let mut created = json!({});
    json_patch::merge(&mut job, &json!({"apiVersion": served.kind.api_version, "metadata": metadata, "status": null}));
    json_patch::merge(&mut created, &job);
    created
}
