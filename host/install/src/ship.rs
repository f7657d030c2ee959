//! The last steps of a push and of a rollback: show the grants, write the plugin, and wait for the host's verdict.

use std::collections::BTreeSet;
use std::time::Duration;

use phasegate_api::{GuardMode, PluginConfig, PluginState, Sources, Translation, declared_manifest, yaml};
use phasegate_contract::{Grants, Kind};
use phasegate_sandbox::{added_grants, added_sources, describe_grants};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::cluster::{self, Cluster};
use crate::event::{Event, Report};
use crate::host_state::HostState;
use crate::package::{self, Contents, Package};
use crate::status::{LoadOutcome, owned_kinds, read_state, short_digest};
use crate::{objects, remove, required};

const MIN_POLL_INTERVAL: Duration = Duration::from_millis(100);
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(1);
/// After this long, a Lease that nobody holds means that no host is running. A standby replaces a crashed leader sooner.
const NO_HOST_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the host refused {plugin}: {refusal}\nNo version of it runs. If it is a guard, it holds its jobs until one does"
    )]
    Refused { plugin: String, refusal: String },
    #[error(
        "the host refused {plugin}: {refusal}\nIt still runs version {version} ({}); \
         `phasegate plugin rollback {plugin}` puts that back in the ConfigMap",
        short_digest(digest)
    )]
    UpdateRefused { plugin: String, refusal: String, version: String, digest: String },
    #[error("the host refused {plugin}: {refusal}\nIt was the plugin's first version, so it has been removed again")]
    FirstRefused { plugin: String, refusal: String },
    #[error(
        "the host refused {plugin}: {refusal}\nIt cannot be removed again, and if it is a guard it holds its jobs until \
         `phasegate plugin remove {plugin}`"
    )]
    NotWithdrawn { plugin: String, refusal: String, source: Box<remove::Error> },
    #[error("someone else changed ConfigMap {plugin} before the host had loaded it")]
    Overwritten { plugin: String },
    #[error("{plugin} is pushed, but no host is running in namespace {namespace}; one will load it when it starts")]
    NoHost { plugin: String, namespace: String },
    #[error("{plugin} is pushed, but the host has not loaded it after {timeout}; see `phasegate plugin list`")]
    Timeout { plugin: String, timeout: phasegate_contract::Duration },
    #[error(transparent)]
    Upload(#[from] crate::upload::Error),
    #[error(transparent)]
    Package(#[from] package::Error),
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
}

/// A version of a plugin that is ready to be written. Preparing one changes nothing in the cluster.
pub struct Shipment {
    /// All that the plugin will be allowed to do.
    pub permissions: Vec<Permission>,
    /// The grants, sources, required guards and other keys that the version in the cluster has and this one lacks.
    pub losses: Vec<String>,
    package: Package,
    /// The ConfigMap that the package replaces.
    live: Option<Value>,
}

pub struct Permission {
    pub description: String,
    /// The version in the cluster does not have it.
    pub is_new: bool,
}

impl Shipment {
    pub(crate) async fn prepare(
        cluster: &Cluster,
        package: Package,
        live: Option<Value>,
    ) -> Result<Self, cluster::Error> {
        let state = read_state(cluster, &package.name).await?;
        let required = required::guards_of(&state, live.as_ref()).into_iter();
        let lifted = required.filter(|guard| !package.config.requires.contains(guard));
        let lifted =
            lifted.map(|guard| format!("its required guard {guard}, so that its jobs can run without it")).collect();
        let (granted, serve_as) = match live.as_ref().map(|live| yaml::one::<PluginConfig>(Contents::of(live).config)) {
            Some(Ok(config)) => (config.grants, config.serve_as),
            Some(Err(_)) => (state.grants.unwrap_or_default(), package.config.serve_as.clone()),
            None => Default::default(),
        };
        let granted = match serve_as == package.config.serve_as {
            true => package.translation.served_grants(&granted),
            false => {
                let manifest = state.manifest.map(declared_manifest).unwrap_or_default();
                Translation::new(&serve_as, &manifest).unwrap_or_default().served_grants(&granted)
            }
        };
        let owned = owned_kinds(cluster, &package.name).await?;
        let old = live.as_ref().map(Contents::of).unwrap_or_default();
        let mut dependents = BTreeSet::new();
        if package.config.mode == GuardMode::Audit {
            dependents = required::dependents(cluster, &package.name).await?;
        }
        let (old_sources, sources) =
            (yaml::one::<PluginConfig>(&old.config).unwrap_or_default().sources, &package.config.sources);
        let losses = [
            added_grants(&package.grants(), &granted),
            added_sources(sources, &old_sources),
            dropped_keys(&old.config, &package.contents.config),
            replaced_guard(&old, &package.contents).into_iter().collect(),
            lifted,
            dependents
                .iter()
                .map(|it| format!("its force, so the jobs of {it}, which requires it, would wait"))
                .collect(),
        ];
        let permissions = permissions(&package, &granted, &old_sources, &owned);
        Ok(Self { permissions, losses: losses.concat(), package, live })
    }

    pub fn plugin(&self) -> &str {
        &self.package.name
    }

    pub fn widens_grants(&self) -> bool {
        self.permissions.iter().any(|permission| permission.is_new)
    }

    /// Writes the CRDs, the roles and the ConfigMap. Given a timeout, it then waits until the host runs the version.
    pub async fn commit(
        self,
        cluster: &mut Cluster,
        timeout: Option<phasegate_contract::Duration>,
        report: Report<'_>,
    ) -> Result<(), Error> {
        let Self { package, live, .. } = self;
        if let Some(upload) = &package.upload {
            upload.run(report).await?;
        }
        cluster.apply_crds(&package.crds, report).await?;
        // If the host refuses this version, the one that runs still needs the roles for its own kind.
        let running_job = read_state(cluster, &package.name).await?.manifest.and_then(|manifest| manifest.job);
        let is_dropped = |kind: &Kind| package.job.as_ref().is_none_or(|job| !job.same_resource(kind));
        let dropped_kind = running_job.map(|job| job.kind()).filter(is_dropped);
        package.write_roles(cluster, dropped_kind.as_slice(), report).await?;
        let stored = package.write_config_map(cluster, live.as_ref()).await?;
        let Some(timeout) = timeout else { return Ok(()) };
        match wait_until_loaded(cluster, stored, timeout, report).await {
            // A guard that has never loaded holds every job that it might be meant for.
            Err(Error::Refused { plugin, refusal }) if live.is_none() => {
                return Err(match remove::remove(cluster, &plugin, false, report).await {
                    Ok(_) => Error::FirstRefused { plugin, refusal },
                    Err(error) => Error::NotWithdrawn { plugin, refusal, source: error.into() },
                });
            }
            other => other?,
        }
        if dropped_kind.is_some() {
            package.write_roles(cluster, &[], report).await?;
        }
        Ok(())
    }
}

async fn wait_until_loaded(
    cluster: &Cluster,
    mut stored: Value,
    timeout: phasegate_contract::Duration,
    report: Report<'_>,
) -> Result<(), Error> {
    let plugin = objects::name(&stored).to_owned();
    let start = Instant::now();
    loop {
        let state = read_state(cluster, &plugin).await?;
        let version = state.manifest.as_ref().map(|manifest| manifest.version.clone()).unwrap_or_default();
        match LoadOutcome::of(&state, &stored) {
            LoadOutcome::Ready => {
                let unmet = state.unmet_requirements().map(|why| Event::RequirementsUnmet(why.into()));
                report(Event::PluginReady { plugin, version, digest: state.digest.clone() });
                let unserved = state.unserved_kinds().map(|why| Event::KindsUnserved(why.into()));
                unmet.into_iter().chain(unserved).for_each(report);
                return Ok(());
            }
            LoadOutcome::Refused(refusal) if state.is(PluginState::SERVING) => {
                return Err(Error::UpdateRefused { plugin, refusal, version, digest: state.digest });
            }
            LoadOutcome::Refused(refusal) => return Err(Error::Refused { plugin, refusal }),
            LoadOutcome::Pending => {}
        }
        // A new label or annotation makes a new resource version, and the host reports only on the latest.
        match cluster.live(&stored).await? {
            Some(live) if Contents::of(&live) == Contents::of(&stored) => stored = live,
            _ => return Err(Error::Overwritten { plugin }),
        }
        if start.elapsed() >= NO_HOST_TIMEOUT
            && let HostState::Absent(_) = HostState::read(&cluster.client, &cluster.namespace).await
        {
            return Err(Error::NoHost { plugin, namespace: cluster.namespace.clone() });
        }
        if start.elapsed() >= timeout.to_std() {
            return Err(Error::Timeout { plugin, timeout });
        }
        sleep((start.elapsed() / 5).clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL)).await;
    }
}

/// `granted`, `old_sources` and `owned` describe the version in the cluster.
fn permissions(package: &Package, granted: &Grants, old_sources: &Sources, owned: &[Kind]) -> Vec<Permission> {
    let own_kind = package.job.as_ref().map(|job| Permission {
        description: format!("run, change and delete every {job}"),
        is_new: !owned.iter().any(|kind| kind.same_resource(job)),
    });
    let (grants, sources) = (package.grants(), &package.config.sources);
    let added = [added_grants(granted, &grants), added_sources(old_sources, sources)].concat();
    let mut kept = [describe_grants(&grants), added_sources(&Sources::new(), sources)].concat();
    kept.retain(|description| !added.contains(description));
    let kept = kept.into_iter().map(|description| Permission { description, is_new: false });
    let added = added.into_iter().map(|description| Permission { description, is_new: true });
    own_kind.into_iter().chain(kept).chain(added).collect()
}

/// A copy of one bundled guard can be overwritten with another by a slip in its name.
fn replaced_guard(old: &Contents, new: &Contents) -> Option<String> {
    let guard_in = |contents: &Contents| contents.bundled_guard().map(|(guard, _)| guard.name);
    let guard = guard_in(old).filter(|guard| new.component.is_some() && guard_in(new) != Some(guard))?;
    Some(format!("its component, the bundled guard {guard}, to another plugin"))
}

/// A new config.yaml replaces the old one whole, which someone who only meant to add a key does not expect.
fn dropped_keys(before: &str, after: &str) -> Vec<String> {
    let [before, after] = [before, after].map(|text| yaml::one::<Value>(text).unwrap_or_default());
    let is_dropped = |key: &&str| !before[*key].is_null() && after[*key].is_null();
    ["appliesTo", "serveAs", "rollout", "settings", "limits"]
        .into_iter()
        .filter(is_dropped)
        .map(|key| format!("its `{key}`"))
        .collect()
}
