//! Sees the cluster and its plugins as the host does, and can write nothing.

use std::sync::Arc;
use std::time::Duration;

use kube::api::ListParams;
use phasegate_api::{JobRef, PluginState, PluginStatus, World};
use phasegate_contract::{JobKind, Kind};
use phasegate_sandbox::{Call, CallError, Env, Plugin, Sandbox};
use tokio::time::{Instant, timeout_at};

use crate::cache::{Interest, kind_of};
use crate::calls::Calls;
use crate::host::{Host, Setup};
use crate::registry::{self, Guard, LoadFailure, Owner, Stack};

/// How long a call waits for the watches that it needs.
const SYNC_DEADLINE: Duration = Duration::from_secs(15);

/// For commands that try plugins on live objects, with the user's own rights.
pub struct Observer {
    pub host: Arc<Host>,
}

impl Observer {
    pub fn new(client: kube::Client, namespace: &str, sandbox: Arc<Sandbox>) -> Self {
        let setup = Setup { client, namespace: namespace.into(), sandbox, download_dir: None, metrics: Arc::default() };
        Self { host: Host::new(setup, Arc::default()) }
    }

    /// Every plugin's name and state, in name order.
    pub async fn states(&self) -> Result<Vec<(String, PluginState)>, LoadFailure> {
        let namespace = Some(self.host.namespace.as_str());
        let statuses = self.host.reader.list(&kind_of::<PluginStatus>(), namespace, ListParams::default()).await?;
        Ok(statuses.iter().map(|status| (status.name.clone(), registry::stored_state(Some(status)))).collect())
    }

    /// The version of a plugin that the host runs, under its current grants.
    pub async fn plugin(&self, name: &str) -> Result<Arc<Plugin>, LoadFailure> {
        let status = self.host.reader.get(&kind_of::<PluginStatus>(), Some(&self.host.namespace), name).await?;
        registry::load_live(&self.host, name, &registry::stored_state(status.as_ref())).await
    }

    /// The owner of a kind and its guards, as the host runs them.
    pub async fn stack(&self, kind: &Kind) -> Result<Stack, LoadFailure> {
        let mut stack = Stack::default();
        for (name, state) in self.states().await? {
            let served = state.manifest.as_ref().and_then(|manifest| manifest.job.as_ref());
            if served.is_some_and(|served| served.kind().same_resource(kind)) {
                stack.owner = Owner::new(registry::load_live(&self.host, &name, &state).await?);
            } else if state.world == Some(World::Guard) {
                let plugin = registry::load_live(&self.host, &name, &state).await?;
                let (applies, mode) = (plugin.config().guards(kind), plugin.config().mode);
                stack.guards.extend(applies.then_some(Guard { name, mode, plugin: Ok(plugin) }));
            } else if state.world.is_none() {
                stack.guards.extend(registry::absent_guard(&self.host, &name, &state, kind).await?);
            }
        }
        Ok(stack)
    }

    /// Makes a call about a job, again and again until all that it reads has been listed.
    /// `progress` answers with what has been published on `self.host.board`.
    pub async fn call<T>(&self, job: &JobRef, kind: &Arc<JobKind>, call: impl AsyncFn(&Env) -> Call<T>) -> Call<T> {
        let deadline = Instant::now() + SYNC_DEADLINE;
        loop {
            let interest = Interest::new();
            let made = call(&Calls::new(&self.host, job, kind, &interest).env).await;
            let incomplete = matches!(made.result, Err(CallError::Unavailable(_)));
            if !incomplete || timeout_at(deadline, interest.changed()).await.is_err() {
                return made;
            }
        }
    }
}
