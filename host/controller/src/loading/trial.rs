//! Tries a new version on the live jobs and their stages before it replaces the running one.
//!
//! Its answers are discarded. It is refused only for a failure that the running version does not
//! share, so that one bad job cannot block the reload that might mend it.

use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use phasegate_api::{JobRef, NodeTask, PluginState, World};
use phasegate_cluster::{Interest, Object, scope};
use phasegate_contract::{JobKind, Kind};
use phasegate_sandbox::schema::Preview;
use phasegate_sandbox::{Answer, CallError, Owner, Plugin, Question, finalizer_of};
use tokio::sync::OnceCell;
use tokio::time::{Instant, timeout};

use super::live::load_live;
use super::{LoadFailure, definition};
use crate::calls::{self, Calls};
use crate::host::Host;
use crate::inputs;

/// Most jobs tried, unfinished ones first.
const MAX_JOBS: usize = 1000;
/// Nodes tried for each job.
const MAX_NODES: usize = 5;
/// How long a trial waits for watches that the new version is the first to need.
pub(super) const SYNC_DEADLINE: Duration = Duration::from_secs(10);

/// The version that a candidate would replace.
pub(super) struct Running {
    pub job: Option<JobKind>,
    pub world: World,
    /// The candidate has its bytes and its settings.
    pub is_unchanged: bool,
    /// A command compiles it only once the candidate has failed on some job, from what `state` names.
    pub plugin: OnceCell<Arc<Plugin>>,
    pub state: PluginState,
}

/// A kind whose jobs a candidate is tried on.
pub(super) struct TriedKind {
    pub kind: Arc<JobKind>,
    pub owner_world: World,
    pub jobs: Vec<Arc<Object>>,
    pub preview: Option<Preview>,
}

pub async fn run(host: &Arc<Host>, candidate: &Arc<Plugin>, running: Option<&Arc<Plugin>>) -> Result<(), LoadFailure> {
    let claim = Owner::new(candidate.clone());
    if let Some(claim) = &claim {
        let jobs = host.cache.store(&scope(claim.kind.kind()));
        if timeout(SYNC_DEADLINE, jobs.synced()).await.is_err() {
            let cause = jobs.unavailable(&phasegate_cluster::Interest::new()).map(|cause| cause.0).unwrap_or_default();
            let message = format!("{cause}; `phasegate plugin push` applies the role that a plugin needs");
            return Err(LoadFailure::transient("JobsUnreadable", message));
        }
    }
    let Some(running) = running else { return Ok(()) };
    let running = Running {
        job: running.manifest().job.clone(),
        world: running.world(),
        is_unchanged: candidate.digest() == running.digest()
            && candidate.config().settings == running.config().settings,
        plugin: running.clone().into(),
        state: PluginState::default(),
    };
    check_finalizer_is_kept(host, candidate, &running)?;
    check_object_steps_are_read(host, candidate, &running)?;
    if running.is_unchanged {
        return Ok(());
    }
    let preview = definition::preview(host, candidate).await;
    let owners = claim.map(|claim| vec![claim]).unwrap_or_else(|| {
        let served = host.registry.owners(&Interest::new()).into_iter();
        served.filter(|owner| candidate.config().guards_job(&owner.kind)).collect()
    });
    let tried = |owner: Owner| TriedKind {
        jobs: host.cache.store(&scope(owner.kind.kind())).all(),
        owner_world: owner.plugin.world(),
        kind: owner.kind,
        preview: preview.clone(),
    };
    try_on_jobs(host, candidate, &running, &owners.into_iter().map(tried).collect::<Vec<_>>()).await
}

pub(super) async fn try_on_jobs(
    host: &Arc<Host>,
    candidate: &Plugin,
    running: &Running,
    kinds: &[TriedKind],
) -> Result<(), LoadFailure> {
    let mut trials = Vec::new();
    for of in kinds {
        for job in &of.jobs {
            let finished = of.kind.is_final(&job.string_at(&of.kind.phase_field));
            trials.push(Trial { host, of, job, finished });
        }
    }
    trials.sort_by_key(|trial| trial.finished);
    trials.truncate(MAX_JOBS);
    let deadline = Instant::now() + SYNC_DEADLINE;
    let concurrency = candidate.config().limits.concurrent_calls.get() as usize;
    let trials: Vec<_> = trials.into_iter().map(|trial| trial.compare(candidate, running, deadline)).collect();
    futures::stream::iter(trials).buffer_unordered(concurrency).try_collect().await
}

/// Refuses a version that would leave jobs with a finalizer that nothing removes.
pub(super) fn check_finalizer_is_kept(host: &Host, candidate: &Plugin, running: &Running) -> Result<(), LoadFailure> {
    let Some((kind, finalizer)) = dropped_finalizer(candidate, running) else { return Ok(()) };
    match host.cache.store(&scope(kind)).all().iter().find(|job| job.has_finalizer(finalizer)) {
        Some(job) => Err(LoadFailure::transient(
            "FinalizerOrphaned",
            format!("the new version would never lift finalizer {finalizer:?}, which {} still has", job.reference()),
        )),
        None => Ok(()),
    }
}

pub(super) fn dropped_finalizer<'a>(candidate: &Plugin, running: &'a Running) -> Option<(Kind, &'a str)> {
    let job = running.job.as_ref()?;
    let finalizer = finalizer_of(job, running.world)?;
    let claim = candidate.manifest().job.as_ref().filter(|claim| claim.kind().same_resource(&job.kind()));
    (claim.and_then(|claim| finalizer_of(claim, candidate.world())) != Some(finalizer)).then(|| (job.kind(), finalizer))
}

/// Refuses a version that could not follow work which is out to its end.
pub(super) fn check_object_steps_are_read(
    host: &Host,
    candidate: &Plugin,
    running: &Running,
) -> Result<(), LoadFailure> {
    let Some(kind) = running.job.as_ref().map(|job| job.kind()) else { return Ok(()) };
    let keeps_kind = candidate.manifest().job.as_ref().is_some_and(|job| job.kind().same_resource(&kind));
    if keeps_kind && candidate.component().reads_steps() {
        return Ok(());
    }
    match jobs_with_object_steps(host.cache.store_of::<NodeTask>().all(), &kind).first() {
        Some(job) => Err(LoadFailure::transient(
            "ObjectStepsOrphaned",
            format!("the new version could not read the object steps that {job} still has"),
        )),
        None => Ok(()),
    }
}

/// The jobs of a kind whose tasks still need its plugin. They may have been deleted.
pub(super) fn jobs_with_object_steps(tasks: Vec<Arc<Object>>, kind: &Kind) -> Vec<JobRef> {
    let tasks = tasks.iter().filter_map(|task| serde_json::from_str::<NodeTask>(&task.json()).ok());
    let open = tasks.filter(|task| task.has_object_steps_left() && task.spec.job.kind().same_resource(kind));
    let mut jobs: Vec<_> = open.map(|task| task.spec.job).collect();
    jobs.sort_by(|a, b| a.uid.cmp(&b.uid));
    jobs.dedup();
    jobs
}

struct Trial<'a> {
    host: &'a Arc<Host>,
    of: &'a TriedKind,
    job: &'a Object,
    finished: bool,
}

impl Trial<'_> {
    async fn compare(self, candidate: &Plugin, running: &Running, deadline: Instant) -> Result<(), LoadFailure> {
        let job = inputs::live_job(self.job, &self.of.kind, self.of.owner_world);
        let served = self.of.preview.as_ref().map_or_else(|| job.clone(), |preview| job.served_under(preview));
        let reference = JobRef::from(self.job.reference());
        let work = job.may_dispatch().then(|| inputs::remaining_work(self.host, &reference, MAX_NODES)).flatten();
        let failures =
            self.failures(candidate, &served.trial_questions(candidate.world(), work.as_ref()), deadline).await;
        if failures.is_empty() {
            return Ok(());
        }
        let load = || load_live(self.host, candidate.name(), &running.state);
        let running = running.plugin.get_or_try_init(load).await;
        let running = running.map_err(|failure| LoadFailure { is_transient: true, ..failure })?;
        let shared = self.failures(running, &job.trial_questions(running.world(), work.as_ref()), deadline).await;
        match failures.into_iter().find(|(call, _)| shared.iter().all(|(other, _)| other != call)) {
            Some((call, error)) => {
                let message = format!("the new version fails in {call} on {}: {error}", self.job.reference());
                Err(LoadFailure { reason: "TrialFailed", message, is_transient: error.is_transient() })
            }
            None => Ok(()),
        }
    }

    /// Each call that fails, by name. Giving a node no steps counts as a failure.
    async fn failures(&self, plugin: &Plugin, questions: &[Question], deadline: Instant) -> Vec<(String, CallError)> {
        let ask_all = |calls: Arc<Calls>| async move {
            let mut failures = Vec::new();
            for question in questions {
                let Answer { record, first_rejection } = question.ask(plugin, &calls.env).await;
                let error = record.error().cloned().or(first_rejection.map(CallError::Plugin));
                let stage = question.stage().map(|stage| format!(" for stage {stage:?}")).unwrap_or_default();
                failures.extend(error.map(|error| (format!("{}{stage}", question.function()), error)));
            }
            failures
        };
        calls::dry_run(self.host, &self.job.reference().into(), &self.of.kind, deadline, ask_all).await
    }
}
