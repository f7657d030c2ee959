//! Follows one plugin's ConfigMap. Any failure leaves the running version in place and says why.

use std::sync::Arc;
use std::time::Duration;

use phasegate_api::{NodeTask, PluginState, World, names};
use phasegate_cluster::{ApiError, Backoff, Filter, Interest, Object, Store, Unavailable, scope};
use phasegate_contract::{EventType, Grants};
use phasegate_sandbox::Plugin;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::definition::CrdCheck;
use super::report::{self, condition, stored_state};
use super::revisions::Revisions;
use super::source::Source;
use super::{LoadFailure, candidate, trial};
use crate::clock::until;
use crate::host::Host;

const MAX_RETRY_BACKOFF: Duration = Duration::from_secs(30);
/// How long a removed plugin waits for the list of its jobs, before it reports that there is none.
const LIST_WAIT: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Stores {
    pub config_maps: Arc<Store>,
    pub statuses: Arc<Store>,
    pub keys: Arc<Store>,
}

pub struct Loader {
    host: Arc<Host>,
    name: String,
    stores: Stores,
    revisions: Option<Revisions>,
    /// The grants of the latest valid configuration, less what later ones have taken. They apply to whichever version runs.
    grants: Option<Grants>,
    /// Where the running version came from.
    running: Option<Source>,
    /// The version of the signing keys that the last good version was checked against.
    restored_under: Option<u64>,
    attempt: Option<Attempt>,
    crd: CrdCheck,
    backoff: Backoff,
    retry_at: Option<Instant>,
}

/// How the latest load of the ConfigMap went.
struct Attempt {
    fingerprint: String,
    keys_version: u64,
    result: Result<(), LoadFailure>,
}

enum Flow {
    Continue,
    /// The plugin is gone, and so is all that the loader kept for it.
    Ended,
}

impl Loader {
    /// Starts from the stored PluginStatus, which has the kind that the plugin served in earlier terms and its grants.
    pub fn new(host: &Arc<Host>, name: &str, stores: &Stores) -> Self {
        let stored = stored_state(stores.statuses.peek(Some(&host.namespace), name).as_ref());
        let source = stores.config_maps.peek(Some(&host.namespace), name).map(Source::read);
        host.registry.update(name, |slot| {
            slot.problem = "it is loading".into();
            slot.intended_config = source.as_ref().map(Source::intended_config).unwrap_or_default();
            if source.is_some() {
                slot.reserved = stored.manifest.as_ref().and_then(|manifest| Some(manifest.job.as_ref()?.kind()));
            }
            // Until its last good version is back, we cannot tell what that one guarded.
            if source.is_some() && stored.world == Some(World::Guard) && !is_current(&stored, source.as_ref()) {
                (slot.intended_config.applies_to, slot.intended_config.mode) = (vec!["*".into()], Default::default());
            }
        });
        Self {
            host: host.clone(),
            name: name.into(),
            stores: stores.clone(),
            revisions: None,
            grants: stored.grants,
            running: None,
            restored_under: None,
            attempt: None,
            crd: CrdCheck::default(),
            backoff: Backoff::up_to(MAX_RETRY_BACKOFF),
            retry_at: None,
        }
    }

    pub async fn run(mut self) {
        let namespace = self.host.namespace.clone();
        loop {
            let (inputs, waker) = (Interest::new(), Arc::<Notify>::default());
            let others = Interest::waking(&waker);
            let config_map = self.stores.config_maps.get(Some(&namespace), &self.name, &inputs);
            let keys = self.stores.keys.get(Some(&namespace), names::SIGNING_KEYS, &inputs);
            // A ConfigMap that cannot be seen has not been removed.
            let (Ok(config_map), Ok(keys)) = (config_map, keys) else {
                inputs.changed().await;
                continue;
            };
            let step = tokio::select! {
                step = self.step(config_map.map(Source::read), keys.as_deref(), &others) => step,
                // A newer version replaces one that is still loading.
                () = inputs.changed() => continue,
            };
            match step {
                Ok(Flow::Ended) => return,
                Ok(Flow::Continue) if self.retry_at.is_none() => self.backoff.reset(),
                Ok(Flow::Continue) => {}
                Err(error) => {
                    tracing::warn!(%error, "cannot record the plugin's state; trying again");
                    self.retry_later();
                }
            }
            tokio::select! {
                () = inputs.changed() => self.backoff.reset(),
                () = waker.notified() => {}
                () = until(self.retry_at) => {}
                () = self.crd.changed(&self.host) => {}
            }
        }
    }

    /// Brings the plugin in line with its ConfigMap and reports the result. It may be cancelled at any await.
    async fn step(
        &mut self,
        source: Option<Source>,
        keys: Option<&Object>,
        interest: &Arc<Interest>,
    ) -> Result<Flow, ApiError> {
        if self.retry_at.take_if(|time| *time <= Instant::now()).is_some() {
            self.attempt.take_if(|attempt| attempt.result.as_ref().is_err_and(|failure| failure.is_transient));
        }
        if let Some(source) = &source {
            self.grants = source.grants_after(self.grants.take());
        }
        if let Some(running) = self.host.registry.slot(&self.name).running {
            self.run_plugin(Some(running), source.is_none());
        }
        if self.revisions.is_none() {
            self.revisions = Some(Revisions::read(&self.host, &self.name).await?);
        }
        self.restore(source.as_ref(), keys).await;
        let ready = match &source {
            Some(source) => self.load(source, keys).await,
            None => {
                let message = match self.jobs_that_need_it(interest).await {
                    Ok(0) => return self.end().await.map(|()| Flow::Ended),
                    Ok(count) => format!("the ConfigMap is gone; the last good version still finalizes {count} jobs"),
                    Err(Unavailable(cause)) => format!(
                        "the ConfigMap is gone, and no job of its kind can be cleaned up, because {cause}; \
                         install the plugin again with its roles, delete its jobs, and then remove it"
                    ),
                };
                self.attempt = None;
                Err(LoadFailure::permanent(PluginState::REMOVED, message))
            }
        };
        let running = self.host.registry.slot(&self.name).running;
        let mut kept = Ok(());
        if let (Some(revisions), Some(source), Some(plugin)) = (&mut self.revisions, &self.running, &running) {
            kept = revisions.keep(&self.host, source, plugin).await;
        }
        // Ready promises that this version survives a restart, which needs its revision.
        let ready = ready.and(kept.clone().map_err(|error| {
            LoadFailure::transient("RevisionNotKept", format!("it runs, but a copy cannot be stored: {error}"))
        }));
        if kept.as_ref().is_err_and(|error| !matches!(error.code(), Some(403 | 422))) {
            return kept.map(|()| Flow::Continue);
        }
        self.report(source.as_ref(), running.as_deref(), ready, interest).await?;
        kept.map(|()| Flow::Continue)
    }

    /// Brings back the last good version at the start of a term, and checks it again when the keys change.
    async fn restore(&mut self, current: Option<&Source>, keys: Option<&Object>) {
        let keys_version = version(keys);
        if self.restored_under == Some(keys_version) {
            return;
        }
        let last_good = self.running.clone().or_else(|| self.revisions.as_ref()?.newest.clone());
        let is_next = |source: &Source| current.is_some_and(|current| current.fingerprint == source.fingerprint);
        // Keys that cannot be read refuse every load, but stop nothing that runs.
        if let (Some(source), Ok(keys)) = (last_good, candidate::signing_keys(keys))
            && (self.running.is_some() || !is_next(&source))
        {
            let built = candidate::build(&self.host, &self.name, &source, keys).await;
            match built
                .and_then(|plugin| Ok(self.host.registry.swap(self.with_current_grants(plugin), current.is_none())?))
            {
                Ok(()) => self.running = Some(source),
                Err(failure) if failure.is_transient => return self.retry_later(),
                Err(failure) => {
                    tracing::warn!(%failure, "the last good version may not run");
                    self.running = None;
                    self.run_plugin(None, false);
                }
            }
        }
        self.restored_under = Some(keys_version);
    }

    async fn load(&mut self, source: &Source, keys: Option<&Object>) -> Result<(), LoadFailure> {
        let same =
            |attempt: &&Attempt| attempt.fingerprint == source.fingerprint && attempt.keys_version == version(keys);
        if let Some(attempt) = self.attempt.as_ref().filter(same) {
            return attempt.result.clone();
        }
        if self.running.is_none() {
            self.host.registry.update(&self.name, |slot| slot.intended_config = source.intended_config());
        }
        let result = async {
            let plugin = candidate::build(&self.host, &self.name, source, candidate::signing_keys(keys)?).await?;
            trial::run(&self.host, &plugin, self.host.registry.slot(&self.name).running.as_ref()).await?;
            self.host.registry.swap(plugin.clone(), false)?;
            Ok::<_, LoadFailure>(plugin)
        }
        .await;
        self.host.metrics.load(&self.name, result.is_ok());
        let about = source.object.reference();
        match &result {
            Ok(plugin) => {
                tracing::info!(digest = plugin.digest(), version = plugin.manifest().version, "loaded");
                self.host.events.publish_throttled(&about, EventType::Normal, "Loaded", &describe(plugin));
                (self.running, self.retry_at) = (Some(source.clone()), None);
                self.restored_under = Some(version(keys));
            }
            Err(failure) => {
                tracing::warn!(reason = failure.reason, %failure, "refused");
                self.host.events.publish_throttled(&about, EventType::Warning, failure.reason, &failure.message);
                self.host.registry.update(&self.name, |slot| {
                    slot.problem = failure.message.clone();
                    slot.reserved.take_if(|_| !failure.is_transient);
                });
                if failure.is_transient {
                    self.retry_later();
                }
            }
        }
        let result = result.map(drop);
        let (fingerprint, keys_version) = (source.fingerprint.clone(), version(keys));
        self.attempt = Some(Attempt { fingerprint, keys_version, result: result.clone() });
        result
    }

    /// How many jobs need this plugin's `finalize` or `read-step`, and would get it from no other.
    async fn jobs_that_need_it(&self, interest: &Arc<Interest>) -> Result<usize, Unavailable> {
        let Some(owner) = self.host.registry.slot(&self.name).owner else {
            // A version that may yet be restored is waited for.
            return Ok(usize::from(self.restored_under.is_none()));
        };
        let kind = owner.kind.kind();
        let has_successor = self.host.registry.stack(&kind, interest).owner.is_some_and(|current| !current.removed);
        let Some(finalizer) = owner.finalizer().filter(|_| !has_successor) else { return Ok(0) };
        let jobs = self.host.cache.store(&scope(kind.clone()));
        let _ = tokio::time::timeout(LIST_WAIT, jobs.synced()).await;
        let holding = |jobs: Vec<Arc<Object>>| jobs.iter().filter(|job| job.has_finalizer(finalizer)).count();
        let holders = match jobs.list(&Filter::default(), interest) {
            // The plugin's roles may have gone with it. If it left no job behind, that is the end of it.
            Err(_) if jobs.was_listed() && holding(jobs.all()) == 0 => Ok(0),
            listed => listed.map(holding),
        }?;
        if holders > 0 || !owner.plugin.component().reads_steps() {
            return Ok(holders);
        }
        let tasks = self.host.cache.store_of::<NodeTask>();
        let _ = tokio::time::timeout(LIST_WAIT, tasks.synced()).await;
        Ok(trial::jobs_with_object_steps(tasks.list(&Filter::default(), interest)?, &kind).len())
    }

    async fn end(&mut self) -> Result<(), ApiError> {
        self.host.registry.remove(&self.name);
        (self.running, self.attempt) = (None, None);
        if let Some(revisions) = &mut self.revisions {
            revisions.prune(&self.host, 0).await?;
        }
        if let Some(status) = self.stores.statuses.peek(Some(&self.host.namespace), &self.name) {
            self.host.writer.delete(&status.reference()).await?;
        }
        self.host.metrics.plugin_removed(&self.name);
        tracing::info!("removed");
        Ok(())
    }

    async fn report(
        &mut self,
        source: Option<&Source>,
        running: Option<&Plugin>,
        ready: Result<(), LoadFailure>,
        interest: &Arc<Interest>,
    ) -> Result<(), ApiError> {
        self.host.metrics.plugin_state(&self.name, ready.is_ok(), running.is_some());
        let runs = running.map_or("no version runs".into(), describe);
        let mut conditions = vec![
            match &ready {
                Ok(()) => condition(PluginState::READY, true, "Loaded", &runs),
                Err(failure) => condition(PluginState::READY, false, failure.reason, &failure.message),
            },
            condition(
                PluginState::SERVING,
                running.is_some(),
                if running.is_some() { "Running" } else { "NotLoaded" },
                &runs,
            ),
        ];
        let requires = running.map(|plugin| plugin.config().requires.clone()).unwrap_or_default();
        if let Some(job) = running.and_then(|plugin| plugin.manifest().job.as_ref()).filter(|_| !requires.is_empty()) {
            conditions.push(report::guarded(&self.host.registry.stack(&job.kind(), interest)));
        }
        if let Some(guard) = running.filter(|plugin| plugin.world() == World::Guard) {
            let unserved = guard.config().unserved_kinds(&self.host.registry.job_kinds(interest));
            conditions.extend(unserved.map(|why| condition(PluginState::APPLIES, false, "KindNotServed", &why)));
        }
        let slowed = self.host.slowed.summary(&self.name, interest);
        conditions.extend(slowed.map(|why| condition(PluginState::SETTLES, false, "JobSlowed", &why)));
        let mismatch = self.crd.mismatch(&self.host, running).await;
        conditions.extend(mismatch.map(|why| condition(PluginState::CRD_MATCHES, false, "CrdDiffers", &why)));
        let state = PluginState {
            // The write carries it over from the stored status.
            last_refusal: None,
            requires,
            bounds: running.and_then(|plugin| plugin.config().rollout.bounds.clone()),
            digest: running.map(|plugin| plugin.digest().into()).unwrap_or_default(),
            world: running.map(Plugin::world),
            manifest: running.map(|plugin| plugin.manifest().clone()),
            grants: self.grants.clone(),
            observed_resource_version: source.map(|source| source.object.version.to_string()).unwrap_or_default(),
            observed_version: source
                .map(|it| it.object.annotation(names::annotation::VERSION).to_owned())
                .unwrap_or_default(),
            revisions: self.revisions.as_ref().map(Revisions::list).unwrap_or_default(),
            conditions,
        };
        let stored = self.stores.statuses.get(Some(&self.host.namespace), &self.name, interest);
        let stored = stored.map_err(|cause| ApiError::NoAnswer(cause.0))?;
        report::write(&self.host, &self.name, stored, state).await
    }

    fn with_current_grants(&self, plugin: Arc<Plugin>) -> Arc<Plugin> {
        match &self.grants {
            Some(grants) if *grants != plugin.config().grants => Arc::new(plugin.with_grants(grants.clone())),
            _ => plugin,
        }
    }

    /// Changes what runs, under the current grants, waking its jobs only if that is a change.
    fn run_plugin(&self, plugin: Option<Arc<Plugin>>, removed: bool) {
        let (slot, plugin) =
            (self.host.registry.slot(&self.name), plugin.map(|plugin| self.with_current_grants(plugin)));
        let same = slot.running.as_ref().map(Arc::as_ptr) == plugin.as_ref().map(Arc::as_ptr);
        if !same || slot.removed != removed {
            self.host.registry.update(&self.name, |slot| slot.run(plugin, removed));
        }
    }

    fn retry_later(&mut self) {
        self.retry_at = self.retry_at.or_else(|| Some(Instant::now() + self.backoff.next_delay()));
    }
}

fn is_current(stored: &PluginState, source: Option<&Source>) -> bool {
    stored.is(PluginState::READY)
        && source.is_some_and(|source| source.object.version.to_string() == stored.observed_resource_version)
}

fn version(keys: Option<&Object>) -> u64 {
    keys.map_or(0, |keys| keys.version)
}

fn describe(plugin: &Plugin) -> String {
    format!("version {} ({}) runs", plugin.manifest().version, plugin.digest())
}
