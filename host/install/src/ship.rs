//! The last steps of a push and of a rollback: show the grants, write the plugin, wait for the host's verdict, and
//! undo it all if that is a refusal.

use std::collections::BTreeSet;
use std::pin::pin;
use std::time::Duration;

use futures::FutureExt;
use phasegate_api::{GuardMode, PluginConfig, PluginState, Sources, Translation, declared_manifest, yaml};
use phasegate_contract::{Grants, Kind};
use phasegate_sandbox::{added_grants, added_sources, describe_grants};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::cluster::{self, Cluster};
use crate::crds::{CrdPlan, StagedCrds, Unsafe};
use crate::event::{Event, Report};
use crate::host_state::HostState;
use crate::occupant::Purpose;
use crate::package::{self, Contents, Package};
use crate::status::{LoadOutcome, owned_kinds, read_state, short_digest};
use crate::undo::{Leftovers, Undo};
use crate::{objects, required, webhook};

const MIN_POLL_INTERVAL: Duration = Duration::from_millis(100);
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(1);
/// After this long, a Lease that nobody holds means that no host is running. A standby replaces a crashed leader sooner.
const NO_HOST_TIMEOUT: Duration = Duration::from_secs(30);
/// The host tries a refused version again at least this often, if the cause may pass.
const HOST_RETRY_INTERVAL: Duration = Duration::from_secs(40);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the host refused {plugin}: {refusal}\n{}. {leftovers}", what_runs(running))]
    Refused {
        plugin: String,
        refusal: String,
        /// The version and digest that it goes on with.
        running: Option<Box<(String, String)>>,
        leftovers: Leftovers,
    },
    #[error("{}\n{leftovers}", with_causes(cause))]
    NotWritten { cause: Box<Error>, leftovers: Leftovers },
    #[error("interrupted")]
    Interrupted,
    #[error("interrupted; {plugin} is pushed, and `phasegate plugin list` shows whether the host has loaded it")]
    NotAwaited { plugin: String },
    #[error("someone else changed ConfigMap {plugin} before the host had loaded it")]
    Overwritten { plugin: String },
    #[error("{plugin} is pushed, but no host is running in namespace {namespace}; one will load it when it starts")]
    NoHost { plugin: String, namespace: String },
    #[error("{plugin} is pushed, but the host has not loaded it after {timeout}; see `phasegate plugin list`")]
    Timeout { plugin: String, timeout: phasegate_contract::Duration },
    #[error("{plugin} runs, but its CRD still fits the version before it too; run the command again")]
    NotFinished { plugin: String, source: cluster::Error },
    #[error(transparent)]
    Unsafe(#[from] Unsafe),
    #[error(transparent)]
    Upload(#[from] crate::upload::Error),
    #[error(transparent)]
    Package(#[from] package::Error),
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
}

fn what_runs(running: &Option<Box<(String, String)>>) -> String {
    match running.as_deref() {
        Some((version, digest)) => format!("It still runs version {version} ({})", short_digest(digest)),
        None => "No version of it runs".into(),
    }
}

fn with_causes(error: &Error) -> String {
    let chain = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// The host's answer to a version.
pub(crate) enum Verdict {
    Loaded(PluginState),
    Refused(String, PluginState),
}

/// A version of a plugin that is ready to be written. Preparing one changes nothing in the cluster.
pub struct Shipment {
    /// All that the plugin will be allowed to do.
    pub permissions: Vec<Permission>,
    /// The grants, sources, required guards and other keys that the version in the cluster has and this one lacks.
    pub losses: Vec<String>,
    pub crds: CrdPlan,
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
        let crds = CrdPlan::new(cluster, (&package).into(), &state).await?;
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
            replaced_bundled(&old, &package).into_iter().collect(),
            lifted,
            dependents
                .iter()
                .map(|it| format!("its force, so the jobs of {it}, which requires it, would wait"))
                .collect(),
        ];
        let permissions = permissions(&package, &granted, &old_sources, &owned);
        Ok(Self { permissions, losses: losses.concat(), crds, package, live })
    }

    pub fn plugin(&self) -> &str {
        &self.package.name
    }

    pub fn package(&self) -> &Package {
        &self.package
    }

    pub fn widens_grants(&self) -> bool {
        self.permissions.iter().any(|permission| permission.is_new)
    }

    /// Writes the CRDs, the roles and the ConfigMap. Given a timeout, it then waits until the host runs the version.
    ///
    /// A refusal or a failed write undoes it all, and so does `stop` before the ConfigMap is written. After that,
    /// `stop` only ends the wait, as the timeout does: the version stays pushed, under CRDs that fit the old one too.
    pub async fn commit(
        self,
        cluster: &mut Cluster,
        timeout: Option<phasegate_contract::Duration>,
        stop: impl Future<Output = ()>,
        report: Report<'_>,
    ) -> Result<(), Error> {
        let Self { package, live, crds, .. } = self;
        let (plugin, mut stop) = (package.name.clone(), pin!(stop));
        crds.check()?;
        if let Some(upload) = &package.upload {
            upload.run(report).await?;
        }
        // The user may have been asked, and someone else may have pushed meanwhile.
        let now = package::live(cluster, &plugin).await?;
        if now.as_ref().map(Contents::of) != live.as_ref().map(Contents::of) {
            return Err(package::Error::Conflict(plugin).into());
        }
        let crds = StagedCrds::stage(cluster, crds).await?;
        // If the host refuses this version, the one that runs still needs the roles for its own kind.
        let running_job = read_state(cluster, &plugin).await?.manifest.and_then(|manifest| manifest.job);
        let is_dropped = |kind: &Kind| package.job.as_ref().is_none_or(|job| !job.same_resource(kind));
        let dropped_kind = running_job.map(|job| job.kind()).filter(is_dropped);
        let jobs = [package.job.as_slice(), dropped_kind.as_slice()].concat();
        let roles = package.roles(cluster, &jobs).await;
        let undo = Undo::prepare(cluster, &package, now.as_ref(), &crds, &roles, &jobs).await?;

        // No request is cut short, so that each write is known to have ended when the undo begins.
        let mut go_on = || stop.as_mut().now_or_never().map_or(Ok(()), |()| Err(Error::Interrupted));
        let written = async {
            go_on()?;
            cluster.apply_crds(&crds.first(), report).await?;
            go_on()?;
            cluster.set_roles(&plugin, &roles, report).await?;
            webhook::cover(cluster, &plugin, &jobs).await?;
            go_on()?;
            Ok(package::write_config_map(cluster, package.config_map(&cluster.namespace), now.as_ref()).await?)
        };
        let stored = match written.await {
            Ok(stored) => stored,
            Err(cause) => return Err(Error::NotWritten { cause: Box::new(cause), leftovers: undo.run(cluster).await }),
        };
        let Some(timeout) = timeout else {
            crds.leave_bridges(report);
            return Ok(());
        };
        // The same ConfigMap again still has its old refusal, which the roles or CRDs just written may have mended.
        let is_repeat = now.as_ref().is_some_and(|now| Contents::of(now) == package.contents);
        let ignore_refusal_for = if is_repeat { HOST_RETRY_INTERVAL.min(timeout.to_std()) } else { Duration::ZERO };
        let verdict = tokio::select! {
            verdict = await_verdict(cluster, stored, timeout, ignore_refusal_for) => verdict,
            () = stop => Err(Error::NotAwaited { plugin: plugin.clone() }),
        };
        let version = |state: &PluginState| state.manifest.as_ref().map(|it| it.version.clone()).unwrap_or_default();
        let state = match verdict.inspect_err(|_| crds.leave_bridges(report))? {
            Verdict::Loaded(state) => state,
            Verdict::Refused(refusal, state) => {
                let running = state.is(PluginState::SERVING).then(|| (version(&state), state.digest).into());
                return Err(Error::Refused { plugin, refusal, running, leftovers: undo.run(cluster).await });
            }
        };
        crds.finish(cluster, report).await.map_err(|source| Error::NotFinished { plugin: plugin.clone(), source })?;
        if dropped_kind.is_some() {
            package.write_roles(cluster, report).await?;
        }
        report(Event::PluginReady { plugin, version: version(&state), digest: state.digest.clone() });
        let unmet = state.unmet_requirements().map(|why| Event::RequirementsUnmet(why.into()));
        unmet.into_iter().chain(state.unserved_kinds().map(|why| Event::KindsUnserved(why.into()))).for_each(report);
        Ok(())
    }
}

pub(crate) async fn await_verdict(
    cluster: &Cluster,
    mut stored: Value,
    timeout: phasegate_contract::Duration,
    ignore_refusal_for: Duration,
) -> Result<Verdict, Error> {
    let plugin = objects::name(&stored).to_owned();
    let start = Instant::now();
    loop {
        let state = read_state(cluster, &plugin).await?;
        match LoadOutcome::of(&state, &stored) {
            LoadOutcome::Ready => return Ok(Verdict::Loaded(state)),
            LoadOutcome::Refused(refusal) if start.elapsed() >= ignore_refusal_for => {
                return Ok(Verdict::Refused(refusal, state));
            }
            LoadOutcome::Refused(_) | LoadOutcome::Pending => {}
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

/// A copy of a bundled guard can be overwritten with another by a slip in its name. A bundled kind is lost to a push of
/// another kind under its name, which an earlier release may have left free.
fn replaced_bundled(old: &Contents, new: &Package) -> Option<String> {
    let (plugin, wasm) = old.bundled()?;
    let is_replaced = match plugin.is_guard {
        true => new.contents.component.is_some() && new.contents.bundled().is_none_or(|(it, _)| it.name != plugin.name),
        false => new.component.as_ref().and_then(Purpose::of).is_some_and(|it| Some(it) != Purpose::of(&wasm)),
    };
    let what = if plugin.is_guard { "guard" } else { "kind" };
    is_replaced.then(|| format!("its component, the bundled {what} {}, to another plugin", plugin.name))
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
