//! What a job would do, worked out with the live plugin and its guards. It writes nothing.

mod audit;
mod fields;
mod forecast;

use std::collections::HashMap;
use std::sync::Arc;

use kube::Client;
use phasegate_api::{JobRef, SourceUrl, World};
use phasegate_contract::{ObjectRef, Timestamp};
use phasegate_controller::Observer;
use phasegate_install::request::RequestError;
use phasegate_rollout::Fleet;
pub use phasegate_rollout::forecast::{Outcome, PlannedNode, PlannedStage};
use phasegate_sandbox::{Plugin, Sandbox};
use serde_json::{Value, json};

pub use self::audit::{Audit, Objection};
pub use self::fields::SchemaError;
use self::forecast::forecast;
pub use self::forecast::{Forecast, ForecastError};
use crate::children::Maker;
use crate::diff::{self, Candidate, Comparison};
use crate::job::{self, check_name};
use crate::kinds::Served;
use crate::node::{self, Nodes};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("plugin {0} owns a job kind, so it cannot be tried as a guard; `phasegate plugin diff` compares it")]
    NotAGuard(String),
    #[error("cannot try guard {name}")]
    Guard { name: String, source: Box<diff::Error> },
    #[error("the {kind} has no metadata.name")]
    Unnamed { kind: String },
    #[error("{job} is invalid")]
    Schema { job: Box<ObjectRef>, source: SchemaError },
    #[error(transparent)]
    Name(#[from] job::Error),
    #[error(transparent)]
    Nodes(#[from] node::Error),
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
    /// Stands in for the live plugin of its name, if there is one.
    guard: Option<Arc<Plugin>>,
    source_urls: HashMap<String, SourceUrl>,
}

impl Planner {
    /// `source_urls` are where this machine reaches the plugins' sources, by name, if not at their own URLs.
    pub async fn new(client: Client, sandbox: Sandbox, source_urls: HashMap<String, SourceUrl>) -> Result<Self, Error> {
        let nodes = Nodes::read(&client).await?;
        Ok(Self { client, sandbox: sandbox.into(), nodes, guard: None, source_urls })
    }

    /// Plans from now on as if this guard had been pushed to the host in `namespace`. Returns the grants that it asks for
    /// and lacks, which it has in the plans all the same.
    pub async fn add_guard(&mut self, namespace: &str, guard: Candidate) -> Result<Vec<String>, Error> {
        let name = guard.name.clone();
        let failed = |source| Error::Guard { name: name.clone(), source: Box::new(source) };
        let comparison = Comparison::new(self.client.clone(), namespace, &self.sandbox, guard).await.map_err(failed)?;
        if comparison.replaces_a_kind() {
            return Err(Error::NotAGuard(name));
        }
        let guard = comparison.load_candidate().await.map_err(failed)?;
        if guard.world() != World::Guard {
            return Err(Error::NotAGuard(name));
        }
        self.guard = Some(guard.into());
        Ok(comparison.grants.missing)
    }

    /// The name of the added guard, if it does not apply to this kind.
    pub fn guard_that_leaves_out(&self, served: &Served) -> Option<&str> {
        self.guard.as_ref().filter(|guard| !guard.config().guards_job(&served.kind)).map(|guard| guard.name())
    }

    pub(crate) fn fleet(&self) -> &Fleet {
        &self.nodes.fleet
    }

    /// `job` is a manifest as the user wrote it.
    pub async fn plan(&self, served: &Served, mut job: Value, maker: Maker) -> Result<Forecast, Error> {
        job["apiVersion"] = ObjectRef::of(&job).kind().in_group(served.kind.kind().group()).api_version.into();
        let reference = Box::new(ObjectRef::of(&job));
        let name = job["metadata"]["name"].as_str().or(job["metadata"]["generateName"].as_str());
        check_name(name.ok_or_else(|| Error::Unnamed { kind: reference.kind.clone() })?)?;
        fields::check(&self.client, served, &job).await.map_err(|source| Error::Schema { job: reference, source })?;
        let observer = Observer::new(self.client.clone(), &served.host_namespace, self.sandbox.clone());
        observer.reach_sources_at(self.source_urls.clone());
        let job = as_created(job, served, self.client.default_namespace());
        let mut forecast = forecast(&observer, served, job, maker, &self.nodes, self.guard.as_ref()).await?;
        // A job that has been applied already would only clash with its own objects.
        if !forecast.has_rollout && forecast.would_fail.is_some() && self.exists(served, &forecast.job).await {
            forecast.would_fail = None;
        }
        Ok(forecast)
    }

    async fn exists(&self, served: &Served, job: &JobRef) -> bool {
        let stored = served.api(&self.client, job.namespace.as_deref()).get_metadata_opt(&job.name).await;
        stored.is_ok_and(|stored| stored.is_some())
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
