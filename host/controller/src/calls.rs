//! Calls into a plugin about one job, with every read tracked.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::Timestamp;
use parking_lot::Mutex;
use phasegate_api::{JobRef, NodeRollout, Source};
use phasegate_cluster::{Filter, Interest};
use phasegate_contract::{EventType, FieldSelector, JobKind, Kind, LabelSelector, SourceReply, SourceRequest};
use phasegate_sandbox::{CallError, Caller, Env, Found, Listed, Notice, Plugin, Reads, Record, Scope, Unavailable};
use tokio::time::{Instant, timeout_at};

use crate::host::Host;
use crate::versions::Versions;

/// The host's side of some calls about one job. All that they read goes to one [`Interest`].
///
/// ```text
/// let calls = Calls::new(&host, &job, &kind, &interest);
/// let answer = stack.gate(&calls, "change-freeze", json).await;
/// ```
pub struct Calls {
    pub env: Env,
    reads: Arc<TrackedReads>,
    /// A dry run leaves no trace: no Event, metric, log line or record.
    is_dry_run: bool,
}

impl Calls {
    pub fn new(host: &Arc<Host>, job: &JobRef, kind: &Arc<JobKind>, interest: &Arc<Interest>) -> Self {
        let reads = Arc::new(TrackedReads {
            host: host.clone(),
            job: job.clone(),
            interest: interest.clone(),
            missed_cache: AtomicBool::new(false),
            versions: Mutex::default(),
        });
        let env = Env { reads: reads.clone(), now: Timestamp::now(), kind: kind.clone() };
        Self { env, reads, is_dry_run: false }
    }

    /// Notes the version of all that is read from now on, until [`take_versions`](Self::take_versions).
    pub(crate) fn noting_versions(self) -> Self {
        *self.reads.versions.lock() = Some(Versions::default());
        self
    }

    pub(crate) fn take_versions(&self) -> Option<Versions> {
        self.reads.versions.lock().take()
    }
}

impl Caller for Calls {
    fn env(&self) -> &Env {
        &self.env
    }

    /// Counts and logs the call, and keeps it for `plugin logs` and `job explain --record`.
    fn record(&self, plugin: &Plugin, record: Record) {
        if self.is_dry_run {
            return;
        }
        let TrackedReads { host, job, .. } = &*self.reads;
        let (name, digest, export) = (plugin.name(), plugin.digest(), record.export());
        host.metrics.call(name, export, record.error().map_or("ok", CallError::label), record.duration());
        crate::records::log(plugin, job, &record);
        match record.error() {
            Some(error) if error.is_transient() => return,
            Some(error) => tracing::warn!(%job, plugin = name, digest, export, %error, "a plugin call failed"),
            None => {}
        }
        host.records.keep(plugin, job, record);
    }

    fn notify(&self, notice: Notice) {
        if self.is_dry_run {
            return;
        }
        let (reason, message) = match &notice {
            Notice::GuardAudit(message) => ("GuardAudit", message),
            Notice::PluginFailed(message) => ("PluginFailed", message),
        };
        self.reads.host.events.publish_throttled(&self.reads.job.clone().into(), EventType::Warning, reason, message);
    }
}

/// Makes calls that leave no trace, and repeats them until all that they read is cached or `deadline` has passed.
///
/// The first read of a kind only starts its watch, and that of a source its fetch. A live job is woken when the answer
/// has come; a dry run has no later pass, so it waits here.
pub async fn dry_run<T, F: Future<Output = T>>(
    host: &Arc<Host>,
    job: &JobRef,
    kind: &Arc<JobKind>,
    deadline: Instant,
    make_calls: impl Fn(Arc<Calls>) -> F,
) -> T {
    loop {
        let interest = Interest::new();
        let calls = Arc::new(Calls { is_dry_run: true, ..Calls::new(host, job, kind, &interest) });
        let answer = make_calls(calls.clone()).await;
        let missed_cache = calls.reads.missed_cache.load(Ordering::Relaxed);
        if !missed_cache || timeout_at(deadline, interest.changed()).await.is_err() {
            return answer;
        }
    }
}

struct TrackedReads {
    host: Arc<Host>,
    job: JobRef,
    interest: Arc<Interest>,
    /// Some read had no answer yet.
    missed_cache: AtomicBool,
    versions: Mutex<Option<Versions>>,
}

impl TrackedReads {
    /// Watches and indexes are counted by job kind. A guard can hold the kinds that it guards in any case.
    fn reader(&self) -> Arc<str> {
        self.job.kind().to_string().into()
    }

    fn note(&self, note: impl FnOnce(&mut Versions)) {
        if let Some(versions) = &mut *self.versions.lock() {
            note(versions);
        }
    }

    fn miss(&self, why: String) -> Unavailable {
        self.missed_cache.store(true, Ordering::Relaxed);
        Unavailable(why)
    }
}

impl Reads for TrackedReads {
    fn get(&self, scope: &Scope, namespace: Option<&str>, name: &str) -> Result<Option<Arc<str>>, Unavailable> {
        let store = self.host.cache.store_for(&self.reader(), scope)?;
        let object = store.get(namespace, name, &self.interest).map_err(|cause| self.miss(cause.0))?;
        self.note(|versions| object.iter().for_each(|object| versions.object(&object.uid, object.version)));
        Ok(object.map(|object| object.json()))
    }

    fn list(
        &self,
        scope: &Scope,
        namespace: Option<&str>,
        labels: &LabelSelector,
        fields: &FieldSelector,
    ) -> Result<Listed, Unavailable> {
        let filter = Filter {
            namespace: namespace.map(Into::into),
            labels: labels.clone(),
            fields: fields.clone(),
            reader: self.reader(),
        };
        let objects = self.host.cache.store(scope).list(&filter, &self.interest).map_err(|cause| self.miss(cause.0))?;
        self.note(|versions| objects.iter().for_each(|object| versions.object(&object.uid, object.version)));
        let found = objects.into_iter().map(|object| Found {
            namespace: object.namespace.clone(),
            name: object.name.clone(),
            json: object.json(),
        });
        Ok(Box::new(found))
    }

    fn job_kind(&self, kind: &Kind) -> Result<Option<Arc<JobKind>>, Unavailable> {
        self.host.registry.job_kind(kind, &self.interest).map_err(|why| self.miss(why))
    }

    fn progress(&self) -> Result<Option<Arc<str>>, Unavailable> {
        if let Some(progress) = self.host.progress.read(&self.job.uid, &self.interest) {
            self.note(|versions| versions.content("progress", &progress));
            return Ok(Some(progress));
        }
        // At the start of a term, progress that exists but has not been worked out again must not read as none.
        let rollouts = self.host.cache.store_of::<NodeRollout>();
        let stored = rollouts
            .get(None, &NodeRollout::name_for(&self.job), &self.interest)
            .map_err(|cause| self.miss(cause.0))?;
        let has_progress =
            |it: Arc<NodeRollout>| it.status.as_ref().is_some_and(|it| it.validated || it.conclusion.is_some());
        match stored.filter(|rollout| rollout.view().map_or(true, has_progress)) {
            Some(rollout) => Err(self.miss(format!("the host has not read NodeRollout {} yet", rollout.name))),
            None => Ok(None),
        }
    }

    fn check_place(&self, scope: &Scope, namespaced: Option<bool>) -> Result<(), Unavailable> {
        let store = self.host.cache.store_for(&self.reader(), scope)?;
        let kind = &scope.kind;
        Err(Unavailable(match (store.is_namespaced(&self.interest).map_err(|cause| self.miss(cause.0))?, namespaced) {
            (None, _) => format!("the cluster has no kind {} in {}", kind.kind, kind.api_version),
            (Some(true), Some(false)) => format!("{kind} is namespaced, and the read names no namespace"),
            (Some(false), Some(true)) => format!("{kind} has no namespace, and the read names one"),
            _ => return Ok(()),
        }))
    }

    fn fetch(&self, plugin: &str, source: &Source, request: &SourceRequest) -> SourceReply {
        let reply = self.host.sources.read(plugin, source, request, &self.interest);
        self.missed_cache.fetch_or(reply == SourceReply::Pending, Ordering::Relaxed);
        if let SourceReply::Answered { status, body, .. } = &reply {
            self.note(|versions| versions.content(request, (status, body)));
        }
        reply
    }
}
