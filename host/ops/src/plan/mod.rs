//! What a job would do, worked out with the live plugin and its guards. It writes nothing.

mod fields;
mod forecast;

use std::sync::Arc;

use k8s_openapi::api::core::v1::Node;
use kube::api::ListParams;
use kube::{Api, Client};
use phasegate_contract::{ObjectRef, Timestamp};
use phasegate_controller::Observer;
use phasegate_install::request::{RequestError, failed, list};
pub use phasegate_rollout::forecast::{Outcome, PlannedNode, PlannedStage};
use phasegate_rollout::{Fleet, NodeFacts};
use phasegate_sandbox::Sandbox;
use serde_json::{Value, json};

pub use self::fields::SchemaError;
pub use self::forecast::{Forecast, ForecastError};
use self::forecast::{Nodes, forecast};
use crate::job::{self, check_name};
use crate::kinds::Served;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} is not a node job, so it has no nodes to plan")]
    NotANodeJob(Box<ObjectRef>),
    #[error("the {kind} has no metadata.name")]
    Unnamed { kind: String },
    #[error("{job} is invalid")]
    Schema { job: Box<ObjectRef>, source: SchemaError },
    #[error(transparent)]
    Name(#[from] job::Error),
    #[error(transparent)]
    MalformedNode(#[from] serde_json::Error),
    #[error(transparent)]
    Forecast(#[from] ForecastError),
    #[error(transparent)]
    Request(#[from] RequestError),
}

/// Plans jobs against one reading of the cluster's nodes.
pub struct Planner {
    client: Client,
    sandbox: Arc<Sandbox>,
    nodes: Nodes,
}

impl Planner {
    pub async fn new(client: Client, sandbox: Sandbox) -> Result<Self, Error> {
        let all = list(&Api::<Node>::all(client.clone()), ListParams::default()).await;
        let (mut nodes, now) = (Nodes { fleet: Fleet::default(), json: Default::default() }, Timestamp::now());
        for mut node in all.map_err(failed("list the nodes"))? {
            node.metadata.managed_fields = None;
            let json = serde_json::to_string(&node)?;
            let facts = NodeFacts::parse(&json, now)?;
            nodes.json.insert(facts.name.clone(), json.into());
            nodes.fleet.insert(facts);
        }
        Ok(Self { client, sandbox: sandbox.into(), nodes })
    }

    /// `job` is a manifest as the user wrote it.
    pub async fn plan(&self, served: &Served, mut job: Value) -> Result<Forecast, Error> {
        job["apiVersion"] = ObjectRef::of(&job).kind().in_group(served.kind.kind().group()).api_version.into();
        let reference = Box::new(ObjectRef::of(&job));
        if !served.has_rollouts() {
            return Err(Error::NotANodeJob(reference));
        }
        let name = job["metadata"]["name"].as_str().or(job["metadata"]["generateName"].as_str());
        check_name(name.ok_or_else(|| Error::Unnamed { kind: reference.kind.clone() })?)?;
        fields::check(&self.client, served, &job).await.map_err(|source| Error::Schema { job: reference, source })?;
        let observer = Observer::new(self.client.clone(), &served.host_namespace, self.sandbox.clone());
        let job = as_created(job, served, self.client.default_namespace());
        Ok(forecast(&observer, served, job, &self.nodes).await?)
    }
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
