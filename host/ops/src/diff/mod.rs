//! What a push would change, tried on the live jobs. It writes nothing.
//!
//! [`Comparison::new`] compares grants and policy, and [`Comparison::plan_crds`] the CRDs.
//! [`Comparison::try_on_jobs`] then compares decisions.

mod trial;

use std::collections::HashMap;
use std::sync::Arc;

use phasegate_api::{JobRef, PluginConfig, PluginState, SourceUrl, Translation};
use phasegate_contract::{JobKind, Manifest, Policy};
use phasegate_controller::LoadFailure;
use phasegate_controller::Observer;
use phasegate_install::cluster::{self, Cluster};
use phasegate_install::crds::{CrdPlan, NewVersion};
use phasegate_install::local::{self, LocalPlugin};
use phasegate_install::package::{self, Contents, Package};
use phasegate_sandbox::schema::Preview;
use phasegate_sandbox::{
    Component, LoadError, Plugin, Sandbox, added_grants, added_requests, added_sources, missing_grants,
};
use serde_json::Value;

pub use self::trial::{Change, JobsError};
use self::trial::{TriedJob, Versions};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no version of plugin {0:?} runs, so name a component to compare")]
    NoComponent(String),
    #[error("the host would refuse the candidate")]
    Refused(#[source] LoadError),
    #[error(transparent)]
    Live(#[from] LoadFailure),
    #[error(transparent)]
    Local(#[from] local::Error),
    #[error(transparent)]
    Package(#[from] package::Error),
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
    #[error(transparent)]
    Trial(#[from] JobsError),
}

/// The version that would be pushed. What it leaves out is taken from the live plugin.
pub struct Candidate {
    /// The name of the live plugin to compare with.
    pub name: String,
    pub component: Option<LocalPlugin>,
    pub config: Option<PluginConfig>,
}

/// The grants that a candidate adds, one line for each.
pub struct GrantChanges {
    /// Its manifest asks for these, and the live version's does not.
    pub asked: Vec<String>,
    /// Its configuration allows these, and the live version's does not.
    pub allowed: Vec<String>,
    /// It asks for these and is not allowed them, so the host would refuse it.
    pub missing: Vec<String>,
}

/// How many live jobs were tried, and for how many of them a decision would change.
#[derive(Default)]
pub struct Tally {
    pub jobs: usize,
    pub changed: usize,
}

/// A compiled candidate beside the live version.
pub struct Comparison {
    pub grants: GrantChanges,
    /// The operator's policy for new rollouts: the live one, then the candidate's.
    pub policies: (Policy, Policy),
    /// The guards that the live version requires, then those that the candidate does.
    pub requires: (Vec<String>, Vec<String>),
    name: String,
    namespace: String,
    observer: Observer,
    states: Vec<(String, PluginState)>,
    live: Option<Plugin>,
    component: Arc<Component>,
    config: PluginConfig,
    /// The candidate's kind and the CRDs that it carries, in the group that they are served under.
    job: Option<JobKind>,
    crds: Vec<Value>,
}

impl Comparison {
    /// `namespace` is the host's.
    pub async fn new(
        client: kube::Client,
        namespace: &str,
        sandbox: &Sandbox,
        Candidate { name, component, config }: Candidate,
    ) -> Result<Self, Error> {
        let observer = Observer::new(client, namespace, sandbox.clone().into());
        let states = observer.states().await?;
        let live = match states.iter().any(|(known, state)| *known == name && state.is(PluginState::SERVING)) {
            true => Some(Plugin::clone(&*observer.plugin(&name).await?)),
            false => None,
        };
        let config = config.or_else(|| Some(live.as_ref()?.config().clone()));
        let (component, crds, manifest, mut config) = match (component, &live) {
            (Some(local), _) => {
                let (component, manifest) = local.compile(sandbox).await?;
                let config = config.unwrap_or_else(|| local.config_or_default(&manifest));
                (component, local.wasm.crds().map_err(Error::Refused)?, manifest, config)
            }
            (None, Some(live)) => {
                let manifest = live.component().describe(&live.config().limits).await.map_err(Error::Refused)?;
                (live.component().clone(), live.component().crds(), manifest, config.unwrap_or_default())
            }
            (None, None) => return Err(Error::NoComponent(name)),
        };
        let translation =
            Translation::new(&config.serve_as, &manifest).map_err(|why| Error::Refused(LoadError::Config(why)))?;
        let manifest = translation.served_manifest(manifest);
        let mut crds = Package::new(&name, Contents::default(), crds)?.crds;
        crds.iter_mut().for_each(|crd| translation.serve_crd(crd));
        config.grants = translation.served_grants(&config.grants);
        let grants = GrantChanges::between(live.as_ref(), &manifest, &config);
        if !grants.missing.is_empty() {
            grant_what_is_asked(&mut config, &manifest);
        }
        let live_policy = live.as_ref().map(|live| live.config().rollout.clone()).unwrap_or_default();
        let policies = (live_policy, config.rollout.clone());
        let live_requires = live.as_ref().map(|live| live.config().requires.clone()).unwrap_or_default();
        let requires = (live_requires, config.requires.clone());
        Ok(Self {
            grants,
            policies,
            requires,
            name,
            namespace: namespace.into(),
            observer,
            states,
            live,
            component,
            config,
            job: manifest.job,
            crds,
        })
    }

    /// What the candidate's CRDs and phases would do to the stored objects.
    pub async fn plan_crds(&self, cluster: &Cluster) -> Result<CrdPlan, Error> {
        let running = self.states.iter().find(|(name, _)| *name == self.name).map(|(_, state)| state.clone());
        let version = NewVersion {
            plugin: &self.name,
            digest: self.component.digest(),
            crds: &self.crds,
            job: self.job.as_ref(),
        };
        Ok(CrdPlan::new(cluster, version, &running.unwrap_or_default()).await?)
    }

    /// The entries of the candidate's `appliesTo` that would guard nothing.
    pub fn unserved_kinds(&self) -> Option<String> {
        let served: Vec<_> = self.states.iter().filter_map(|(_, state)| state.manifest.as_ref()?.job.clone()).collect();
        self.config.unserved_kinds(&served)
    }

    /// Whether a version of the plugin runs. If none does, the candidate is compared with having no plugin.
    pub fn has_live_version(&self) -> bool {
        self.live.is_some()
    }

    /// Whether the version that runs owns a job kind.
    pub(crate) fn replaces_a_kind(&self) -> bool {
        self.live.as_ref().is_some_and(|live| live.manifest().job.is_some())
    }

    /// The candidate as the host would run it.
    pub(crate) async fn load_candidate(&self) -> Result<Plugin, Error> {
        let candidate = Plugin::load(&self.name, self.component.clone(), self.config.clone()).await;
        Ok(candidate.map_err(Error::Refused)?.in_namespace(&self.namespace))
    }

    /// Calls both versions about every live job that either owns or guards, and reports each answer that differs.
    /// `source_urls` are where this machine reaches their sources, by name, if not at their own URLs. The candidate gets
    /// the jobs of its own kind through `preview`.
    pub async fn try_on_jobs(
        self,
        source_urls: HashMap<String, SourceUrl>,
        preview: Option<Preview>,
        mut report: impl FnMut(&JobRef, &Change),
    ) -> Result<Tally, Error> {
        self.observer.reach_sources_at(source_urls);
        let versions = Versions { candidate: self.load_candidate().await?, live: self.live };
        let served =
            self.states.iter().filter_map(|(_, state)| Some((state.manifest.as_ref()?.job.clone()?, state.world?)));
        let own = versions.candidate.manifest().job.clone().map(|kind| (kind, versions.candidate.world()));
        let mut kinds: Vec<(Arc<JobKind>, _)> = Vec::new();
        for (kind, world) in own.into_iter().chain(served) {
            if kinds.iter().all(|(known, _)| !known.kind().same_resource(&kind.kind())) {
                kinds.push((kind.into(), world));
            }
        }
        let all_kinds: Vec<_> = kinds.iter().map(|(kind, _)| kind.clone()).collect();
        let mut tally = Tally::default();
        for (kind, world) in kinds.iter().filter(|(kind, _)| versions.concern(kind)) {
            let preview = preview.as_ref().filter(|_| self.job.as_ref() == Some(kind));
            for tried in TriedJob::all(&self.observer, kind, *world, preview).await? {
                let changes = tried.changes(&self.observer, &versions, &all_kinds).await?;
                changes.iter().for_each(|change| report(&tried.job, change));
                tally.jobs += 1;
                tally.changed += usize::from(!changes.is_empty());
            }
        }
        Ok(tally)
    }
}

impl GrantChanges {
    fn between(live: Option<&Plugin>, manifest: &Manifest, config: &PluginConfig) -> Self {
        let (asked, granted) = live.map(|live| (live.manifest().clone(), live.granted().clone())).unwrap_or_default();
        let sources = live.map(|live| live.config().sources.clone()).unwrap_or_default();
        Self {
            asked: added_requests(&asked, manifest),
            allowed: [added_grants(&granted, &config.grants), added_sources(&sources, &config.sources)].concat(),
            missing: missing_grants(&manifest.grants, &config.grants),
        }
    }
}

/// Lets a candidate load for the trial. The operator's namespaces and selectors stay, so that only the new verbs
/// make a difference.
fn grant_what_is_asked(config: &mut PluginConfig, manifest: &Manifest) {
    for ask in &manifest.grants.resources {
        match config.grants.resources.iter_mut().find(|grant| grant.kind().same_resource(&ask.kind())) {
            Some(grant) => grant.verbs.extend(&ask.verbs),
            None => config.grants.resources.push(ask.clone()),
        }
    }
    config.grants.actions.extend(manifest.grants.actions.iter().cloned());
}
