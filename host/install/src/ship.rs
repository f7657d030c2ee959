//! The last steps of a push and of a rollback: show the grants, write the plugin, and wait for the host's verdict.

use std::time::Duration;

use phasegate_api::{PluginConfig, PluginState, yaml};
use phasegate_contract::{Grants, Kind};
use phasegate_sandbox::{added_grants, describe_grants};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::cluster::{self, Cluster};
use crate::event::{Event, Report};
use crate::objects;
use crate::package::{self, Contents, Package};
use crate::status::{LoadOutcome, owned_kinds, read_state, short_digest};

const MIN_POLL_INTERVAL: Duration = Duration::from_millis(100);
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(1);
/// After this long with no renewal of the lease, no host is running. A standby replaces a crashed leader sooner.
const NO_HOST_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the host refused {plugin}: {refusal}")]
    Refused { plugin: String, refusal: String },
    #[error(
        "the host refused {plugin}: {refusal}\nIt still runs version {version} ({}); \
         `phasegate plugin rollback {plugin}` puts that back in the ConfigMap",
        short_digest(digest)
    )]
    UpdateRefused { plugin: String, refusal: String, version: String, digest: String },
    #[error("someone else changed ConfigMap {plugin} before the host had loaded it")]
    Overwritten { plugin: String },
    #[error("{plugin} is pushed, but no host is running in namespace {namespace}; one will load it when it starts")]
    NoHost { plugin: String, namespace: String },
    #[error("{plugin} is pushed, but the host has not loaded it after {timeout}; see `phasegate plugin list`")]
    Timeout { plugin: String, timeout: phasegate_contract::Duration },
    #[error(transparent)]
    Package(#[from] package::Error),
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
}

/// A version of a plugin that is ready to be written. Preparing one changes nothing in the cluster.
pub struct Shipment {
    /// All that the plugin will be allowed to do.
    pub permissions: Vec<Permission>,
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
        let granted = match live.as_ref().map(|live| yaml::one::<PluginConfig>(Contents::of(live).config)) {
            Some(Ok(config)) => config.grants,
            Some(Err(_)) => read_state(cluster, &package.name).await?.grants.unwrap_or_default(),
            None => Grants::default(),
        };
        let owned = owned_kinds(cluster, &package.name).await?;
        Ok(Self { permissions: permissions(&package, &granted, &owned), package, live })
    }

    pub fn plugin(&self) -> &str {
        &self.package.name
    }

    /// Whether the user should confirm it first.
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
        cluster.apply_crds(&package.crds, report).await?;
        // If the host refuses this version, the one that runs still needs the roles for its own kind.
        let running_job = read_state(cluster, &package.name).await?.manifest.and_then(|manifest| manifest.job);
        let is_dropped = |kind: &Kind| package.job.as_ref().is_none_or(|job| !job.same_resource(kind));
        let dropped_kind = running_job.map(|job| job.kind()).filter(is_dropped);
        package.write_roles(cluster, dropped_kind.as_slice(), report).await?;
        let stored = package.write_config_map(cluster, live.as_ref()).await?;
        let Some(timeout) = timeout else { return Ok(()) };
        wait_until_loaded(cluster, stored, timeout, report).await?;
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
    let (start, mut lease) = (Instant::now(), LeaseProbe::default());
    loop {
        let state = read_state(cluster, &plugin).await?;
        let version = state.manifest.as_ref().map(|manifest| manifest.version.clone()).unwrap_or_default();
        match LoadOutcome::of(&state, &stored) {
            LoadOutcome::Ready => {
                report(Event::PluginReady { plugin, version, digest: state.digest });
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
        if !lease.was_renewed(cluster).await? && start.elapsed() >= NO_HOST_TIMEOUT {
            return Err(Error::NoHost { plugin, namespace: cluster.namespace.clone() });
        }
        if start.elapsed() >= timeout.to_std() {
            return Err(Error::Timeout { plugin, timeout });
        }
        sleep((start.elapsed() / 5).clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL)).await;
    }
}

/// Finds out whether a host renews its lease. It looks for a change, since the host's clock may differ from ours.
#[derive(Default)]
struct LeaseProbe {
    first: Option<Vec<Value>>,
    was_renewed: bool,
}

impl LeaseProbe {
    async fn was_renewed(&mut self, cluster: &Cluster) -> Result<bool, cluster::Error> {
        if !self.was_renewed {
            let leases =
                cluster.list(&Kind::new("coordination.k8s.io/v1", "Lease"), Some(&cluster.namespace), "").await?;
            self.was_renewed = *self.first.get_or_insert_with(|| leases.clone()) != leases;
        }
        Ok(self.was_renewed)
    }
}

/// `granted` and `owned` describe the version in the cluster.
fn permissions(package: &Package, granted: &Grants, owned: &[Kind]) -> Vec<Permission> {
    let own_kind = package.job.as_ref().map(|job| Permission {
        description: format!("run, change and delete every {job}"),
        is_new: !owned.iter().any(|kind| kind.same_resource(job)),
    });
    let added = added_grants(granted, &package.config.grants);
    let mut kept = describe_grants(&package.config.grants);
    kept.retain(|description| !added.contains(description));
    let kept = kept.into_iter().map(|description| Permission { description, is_new: false });
    let added = added.into_iter().map(|description| Permission { description, is_new: true });
    own_kind.into_iter().chain(kept).chain(added).collect()
}
