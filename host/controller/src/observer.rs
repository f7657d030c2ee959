//! Sees the cluster and its plugins as the host does, and can write nothing.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use kube::api::ListParams;
use phasegate_api::{JobRef, PluginState, PluginStatus, SourceUrl, World};
use phasegate_cluster::kind_of;
use phasegate_contract::JobKind;
use phasegate_sandbox::{Guard, Installed, Owner, Plugin, Sandbox, Stack};
use tokio::time::Instant;

use crate::calls::{self, Calls};
use crate::host::{Host, Setup};
use crate::loading::{self, LoadFailure, Objection, Proposal};

/// How long a call waits for the watches that it needs.
const SYNC_DEADLINE: Duration = Duration::from_secs(15);

/// For commands that try plugins on live objects, with the user's own rights.
pub struct Observer {
    pub host: Arc<Host>,
}

impl Observer {
    pub fn new(client: kube::Client, namespace: &str, sandbox: Arc<Sandbox>) -> Self {
        let setup = Setup { client, namespace: namespace.into(), sandbox, metrics: Arc::default() };
        Self { host: Host::new(setup, Arc::default()) }
    }

    /// Reaches the sources of these names at other URLs. For the others, an error then says that one can.
    pub fn reach_sources_at(&self, urls: HashMap<String, SourceUrl>) {
        self.host.sources.reach_at(urls);
    }

    /// Every plugin's name and state, in name order.
    pub async fn states(&self) -> Result<Vec<(String, PluginState)>, LoadFailure> {
        let namespace = Some(self.host.namespace.as_str());
        let statuses = self.host.reader.list(&kind_of::<PluginStatus>(), namespace, ListParams::default()).await?;
        Ok(statuses.iter().map(|status| (status.name.clone(), loading::stored_state(Some(status)))).collect())
    }

    /// The version of a plugin that the host runs, under its current grants.
    pub async fn plugin(&self, name: &str) -> Result<Arc<Plugin>, LoadFailure> {
        let status = self.host.reader.get(&kind_of::<PluginStatus>(), Some(&self.host.namespace), name).await?;
        loading::load_live(&self.host, name, &loading::stored_state(status.as_ref())).await
    }

    /// Makes the host's load checks and its trial on a version that has not been pushed.
    pub async fn preflight(&self, proposal: Proposal<'_>) -> Result<(), Objection> {
        loading::preflight(&self.host, proposal, &self.states().await?).await
    }

    /// The owner of a kind and its guards, as the host runs them.
    pub async fn stack(&self, kind: &JobKind) -> Result<Stack, LoadFailure> {
        self.stack_with(kind, None).await
    }

    /// The same, as it would be if the guard `candidate` had been pushed.
    pub async fn stack_with(&self, kind: &JobKind, candidate: Option<&Arc<Plugin>>) -> Result<Stack, LoadFailure> {
        let (mut stack, mut installed) = (Stack::default(), BTreeMap::new());
        for (name, state) in self.states().await? {
            if candidate.is_some_and(|candidate| candidate.name() == name) {
                continue;
            }
            let served = state.manifest.as_ref().and_then(|manifest| manifest.job.as_ref());
            if served.is_some_and(|served| served.kind().same_resource(&kind.kind())) {
                stack.owner = Owner::new(loading::load_live(&self.host, &name, &state).await?);
            }
            let found = match state.world {
                Some(World::Guard) => Installed::Running(loading::load_live(&self.host, &name, &state).await?),
                Some(World::Job | World::NodeJob) => Installed::JobKind,
                None => {
                    stack.guards.extend(loading::absent_guard(&self.host, &name, &state, kind).await?);
                    Installed::NotRunning(loading::why_not_running(&state).into())
                }
            };
            installed.insert(name, found);
        }
        installed.extend(candidate.map(|guard| (guard.name().into(), Installed::Running(guard.clone()))));
        stack.guards.extend(installed.values().filter_map(|found| match found {
            Installed::Running(guard) if guard.config().guards_job(kind) => Some(Guard::running(guard.clone())),
            _ => None,
        }));
        Ok(stack.hold_for_required(|name| installed.get(name).cloned().unwrap_or(Installed::Nothing)))
    }

    /// Makes calls about a job that leave no trace, and repeats them until all that they read is cached.
    /// A plugin that reads its job's progress gets what has been published on `self.host.progress`.
    pub async fn dry_run<T, F: Future<Output = T>>(
        &self,
        job: &JobRef,
        kind: &Arc<JobKind>,
        make_calls: impl Fn(Arc<Calls>) -> F,
    ) -> T {
        calls::dry_run(&self.host, job, kind, Instant::now() + SYNC_DEADLINE, make_calls).await
    }
}
