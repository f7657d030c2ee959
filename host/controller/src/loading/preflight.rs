//! The host's load checks and its trial, run by a command before it writes anything.
//!
//! It refuses only what the host would. What cannot be told from here, with the user's rights, is left to the host.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{ConfigMap, Node};
use phasegate_api::{NodeRollout, NodeTask, PluginState, World, names};
use phasegate_cluster::{Object, Store, kind_of, scope};
use phasegate_contract::{JobKind, Kind};
use phasegate_sandbox::schema::Preview;
use phasegate_sandbox::{Plugin, Wasm};
use serde_json::Value;
use tokio::time::timeout;

use super::live::config_map;
use super::source::Source;
use super::trial::{self, Running, SYNC_DEADLINE, TriedKind};
use super::{LoadFailure, candidate};
use crate::host::Host;
use crate::registry::KindClaimed;
use crate::rollouts;

/// A version that has not been pushed.
pub struct Proposal<'a> {
    pub name: &'a str,
    /// As it would be written.
    pub config_map: Value,
    pub component: &'a Wasm,
    /// Of its own kind, if the CRD is to change.
    pub preview: Option<Preview>,
}

#[derive(Debug, thiserror::Error)]
pub enum Objection {
    /// The host would refuse the version.
    #[error(transparent)]
    Refused(LoadFailure),
    /// Why the rest is left to the host.
    #[error("{0}")]
    Undecided(String),
}

impl From<LoadFailure> for Objection {
    fn from(failure: LoadFailure) -> Self {
        if failure.is_transient { Self::Undecided(failure.message) } else { Self::Refused(failure) }
    }
}

/// `states` are those of all plugins.
pub async fn preflight(
    host: &Arc<Host>,
    proposal: Proposal<'_>,
    states: &[(String, PluginState)],
) -> Result<(), Objection> {
    let candidate = load(host, &proposal).await?;
    let serving = || states.iter().filter(|(_, state)| state.is(PluginState::SERVING));
    if let Some(kind) = candidate.manifest().job.as_ref().map(JobKind::kind) {
        let claims = |state| state_kind(state).is_some_and(|(job, _)| job.kind().same_resource(&kind));
        let mut others = serving().filter(|(name, state)| name != proposal.name && state.removal().is_none());
        if let Some((plugin, _)) = others.find(|(_, state)| claims(state)) {
            return Err(Objection::Refused(KindClaimed { kind, plugin: plugin.clone() }.into()));
        }
    }
    let Some((_, state)) = serving().find(|(name, _)| name == proposal.name) else { return Ok(()) };
    let running = running(host, state, &candidate).await?;

    // A store that nobody holds stops watching.
    let mut stores = Vec::new();
    if let Some((kind, _)) = trial::dropped_finalizer(&candidate, &running) {
        stores.push(listed(host, kind).await?);
        trial::check_finalizer_is_kept(host, &candidate, &running).map_err(Objection::Refused)?;
    }
    if running.world == World::NodeJob {
        stores.push(listed(host, kind_of::<NodeTask>()).await?);
        trial::check_object_steps_are_read(host, &candidate, &running).map_err(Objection::Refused)?;
    }
    if running.is_unchanged && proposal.preview.is_none() {
        return Ok(());
    }
    let owned = match &candidate.manifest().job {
        Some(own) => vec![(own, candidate.world())],
        None => {
            let served = serving().filter_map(|(_, state)| state_kind(state));
            served.filter(|(kind, _)| candidate.config().guards_job(kind)).collect()
        }
    };
    let mut kinds = Vec::new();
    for (kind, owner_world) in owned {
        let preview = proposal.preview.clone();
        let jobs = listed(host, preview.as_ref().map_or_else(|| kind.kind(), |it| it.listed_as.clone())).await?.all();
        // They are addresses inside the cluster, which from here lead nowhere or to something else.
        if !jobs.is_empty() && !candidate.config().sources.is_empty() {
            return Err(Objection::Undecided("it reads sources, which a push does not call".into()));
        }
        if !jobs.is_empty() && owner_world == World::NodeJob {
            for kind in [kind_of::<NodeRollout>(), kind_of::<NodeTask>(), kind_of::<Node>()] {
                stores.push(listed(host, kind).await?);
            }
            for job in &jobs {
                let job = job.reference().into();
                let published = timeout(SYNC_DEADLINE, rollouts::publish_stored(host, &job)).await;
                published.map_err(|_| Objection::Undecided(format!("cannot read the rollout of {job}")))?;
            }
        }
        kinds.push(TriedKind { kind: kind.clone().into(), owner_world, jobs, preview });
    }
    Ok(trial::try_on_jobs(host, &candidate, &running, &kinds).await?)
}

async fn load(host: &Host, proposal: &Proposal<'_>) -> Result<Arc<Plugin>, LoadFailure> {
    let mut object = proposal.config_map.clone();
    object["metadata"]["resourceVersion"] = "0".into();
    let object = Object::parse(&kind_of::<ConfigMap>().into(), &object.to_string());
    let source = Source::read(object.map_err(|error| LoadFailure::transient("Unreadable", error.to_string()))?);
    // The component at hand may only stand in for the one in the registry, whose signature the host checks.
    if source.config.clone()?.oci.is_some() {
        return candidate::load(host, proposal.name, &source, proposal.component).await;
    }
    // Keys that the user may not read are the host's to apply.
    let keys = config_map(host, names::SIGNING_KEYS).await.unwrap_or_default();
    candidate::build(host, proposal.name, &source, candidate::signing_keys(keys.as_deref())?).await
}

async fn running(host: &Host, state: &PluginState, candidate: &Plugin) -> Result<Running, LoadFailure> {
    let mut is_unchanged = false;
    if let Some(revision) = state.revisions.first().filter(|_| state.digest == candidate.digest()) {
        let config = config_map(host, &revision.config_map).await?.and_then(|kept| Source::read(kept).config.ok());
        is_unchanged = config.is_some_and(|config| config.settings == candidate.config().settings);
    }
    Ok(Running {
        job: state_kind(state).map(|(kind, _)| kind.clone()),
        world: state.world.unwrap_or(World::Guard),
        is_unchanged,
        plugin: Default::default(),
        // On the host, the new grants bind the running version too, before the trial.
        state: PluginState { grants: Some(candidate.config().grants.clone()), ..state.clone() },
    })
}

fn state_kind(state: &PluginState) -> Option<(&JobKind, World)> {
    state.manifest.as_ref()?.job.as_ref().zip(state.world)
}

async fn listed(host: &Host, kind: Kind) -> Result<Arc<Store>, Objection> {
    let store = host.cache.store(&scope(kind.clone()));
    match timeout(SYNC_DEADLINE, store.try_sync()).await {
        Ok(Ok(())) => Ok(store),
        Ok(Err(cause)) => Err(Objection::Undecided(cause.0.trim_start_matches("the host ").into())),
        Err(_) => Err(Objection::Undecided(format!("cannot list {kind} in {SYNC_DEADLINE:?}"))),
    }
}
