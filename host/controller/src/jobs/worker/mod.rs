//! One job's passes: read, call the plugin, run its decision, and sleep until that could change.

mod adoption;
mod edits;
mod news;
mod pacing;
mod plan;
mod runs;
mod steering;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use phasegate_api::names::annotation;
use phasegate_api::{JobRef, JobWait, World};
use phasegate_cluster::{ApiError, Backoff, Interest};
use phasegate_contract::{Decision, EventType, Hold, Needs, ObjectRef, Passage, Refusal, Wait};
use phasegate_sandbox::{CallError, Caller, LiveJob, Notice, Stack};
use tokio::time::Instant;

use self::adoption::{adopt, is_adopted};
use self::news::News;
use self::pacing::{Pacing, Scrub};
use self::plan::{delete_rollout, ensure_rollout};
use super::effects::{Executor, check_job_patches};
use super::pace::Writer;
use super::plan_order::Place;
use super::retries::{self, Retries};
use super::writes::Writes;
use super::{JobContext, KindContext};
use crate::annotations::{self, fault, wait};
use crate::authors;
use crate::calls::Calls;
use crate::clock::{earliest, instant, until};
use crate::inputs;
use crate::metrics::Counted;
use crate::rivals::rival;

/// The longest wait before a failing plugin is called again. A change to what it read ends the wait at once.
const MAX_FAULT_BACKOFF: Duration = Duration::from_secs(300);
/// A lagging cache or a failing request is shown as a wait only once it has lasted this long.
const SHOW_DELAY_AFTER: Duration = Duration::from_secs(5);
/// A plugin that asks for a time already past is called no more often than this.
const MIN_SLEEP: Duration = Duration::from_millis(20);
const MAX_SLEEP: Duration = Duration::from_secs(365 * 86_400);

pub struct Worker {
    kind: Arc<KindContext>,
    job: JobRef,
    /// Held until the job has a rollout, or has come to rest without one, or cannot be written.
    place: Option<Place>,
    /// Effects that the API server refused, for the plugin's next call.
    refused: Vec<Refusal>,
    /// Targets of writes that got no answer. They are read again before the plugin decides again.
    in_doubt: Vec<ObjectRef>,
    /// Reason and message of the last decision's Events, which the next decision does not repeat.
    published_events: HashSet<(String, String)>,
    retries: Retries,
    pacing: Pacing,
    news: News,
    /// For passes that were cut short.
    retry_backoff: Backoff,
    fault_backoff: Backoff,
    delayed_since: Option<Instant>,
    counted: Option<Counted>,
    /// Whether the last decision left the job to another controller.
    is_served_elsewhere: Option<bool>,
    /// Whether the job's phase was final in the last pass.
    has_ended: bool,
}

/// What a job waits for after a complete pass, and when it is due again even if nothing changes.
#[derive(Default)]
struct PassResult {
    waits: Vec<JobWait>,
    wake_at: Option<Instant>,
}

/// Why a pass was cut short. None of these fails the job.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    #[error("something changed under the pass")]
    Conflict,
    /// A watch has not synced, or an older job goes first.
    #[error("{0}")]
    Delay(String),
    /// The job may not start as it is.
    #[error("{0}")]
    Held(String),
    /// The API server has refused a request of this job's, or has not answered it.
    #[error("{0}")]
    Request(ApiError),
    /// The plugin failed, or its decision was refused.
    #[error("{0}")]
    Fault(String),
}

impl From<ApiError> for Stop {
    fn from(error: ApiError) -> Self {
        if error.is_conflict() { Self::Conflict } else { Self::Request(error) }
    }
}

impl From<CallError> for Stop {
    fn from(error: CallError) -> Self {
        match error {
            CallError::Unavailable(cause) => Self::Delay(cause),
            other => Self::Fault(other.to_string()),
        }
    }
}

impl Worker {
    pub fn new(kind: Arc<KindContext>, job: JobRef, place: Place) -> Box<Self> {
        Box::new(Self {
            kind,
            job,
            place: Some(place),
            refused: Vec::new(),
            in_doubt: Vec::new(),
            published_events: HashSet::new(),
            retries: Retries::default(),
            pacing: Pacing::default(),
            news: News::default(),
            retry_backoff: Backoff::up_to(retries::MAX_BACKOFF),
            fault_backoff: Backoff::up_to(MAX_FAULT_BACKOFF),
            delayed_since: None,
            counted: None,
            is_served_elsewhere: None,
            has_ended: false,
        })
    }

    pub async fn run(mut self: Box<Self>) {
        loop {
            let (interest, queued) = (Interest::new(), self.kind.host.metrics.queued(&self.job.kind()));
            // Most workers sleep for good, and would otherwise each keep the room for a pass.
            let wake_at = match Box::pin(self.pass(&interest)).await {
                Ok(wake_at) => wake_at,
                Err(error) if error.is_conflict() => Some(Instant::now()),
                Err(error) => {
                    tracing::debug!(%error, "trying again");
                    Some(Instant::now() + self.retry_backoff.next_delay())
                }
            };
            drop(queued);
            self.sleep(&interest, wake_at).await;
        }
    }

    /// A job that was slowed and has settled gets one more pass, which takes the report off it.
    async fn sleep(&mut self, interest: &Interest, wake_at: Option<Instant>) {
        loop {
            tokio::select! {
                biased;
                () = until(self.pacing.settles_at()) => {
                    if std::mem::take(&mut self.pacing).is_slowed() {
                        return;
                    }
                }
                () = interest.changed() => return,
                () = until(wake_at) => return,
            }
        }
    }

    async fn pass(&mut self, interest: &Arc<Interest>) -> Result<Option<Instant>, ApiError> {
        while let Some(target) = self.in_doubt.last() {
            match self.kind.writer.refresh(target).await {
                // A plugin may create what it has no right to read.
                Err(error) if error.code() != Some(403) => return Err(error),
                _ => self.in_doubt.pop(),
            };
        }
        let stack = self.kind.host.registry.stack(&self.job.kind(), interest);
        // While the kind cannot be listed there is nothing to act on, and the interest hears when it can again.
        let job = self.kind.jobs.get(self.job.namespace.as_deref(), &self.job.name, interest).unwrap_or_default();
        let (Some(owner), Some(job)) = (stack.owner.clone(), job.filter(|job| job.uid == self.job.uid)) else {
            return Ok(None);
        };
        let live = inputs::live_job(&job, &owner.kind, owner.plugin.world());
        let phase = live.phase.clone();
        let declared = owner.kind.transitions.iter().any(|(from, to)| *from == phase || to.contains(&phase));
        self.counted = Some(self.kind.host.metrics.job(&self.job.kind(), if declared { &phase } else { "other" }));

        let calls = Calls::new(&self.kind.host, &self.job, &owner.kind, interest).noting_versions();
        let cx = JobContext { job, reference: self.job.clone(), phase, owner, calls, interest: interest.clone() };
        self.news.publish(&self.kind, &cx);
        let began = Instant::now();
        self.pacing.begin(&cx);
        let result =
            if live.deleting { self.finalize(&cx, &live).await } else { self.handle(&cx, &live, &stack).await };
        self.pacing.read(&cx);
        let delayed_since = self.delayed_since.take();
        let result = match result {
            Ok(result) => {
                self.fault_backoff.reset();
                self.place.take_if(|_| !interest.is_stale());
                result
            }
            Err(Stop::Conflict) => return Ok(Some(Instant::now() + self.retry_backoff.next_delay())),
            Err(stop @ (Stop::Delay(_) | Stop::Request(_))) => {
                let wake_at = Some(Instant::now() + self.retry_backoff.next_delay());
                if self.delayed_since.insert(delayed_since.unwrap_or(began)).elapsed() < SHOW_DELAY_AFTER {
                    return Ok(wake_at);
                }
                // A job that cannot be written could stay so for good, and must not hold up the younger ones.
                self.place.take_if(|_| matches!(stop, Stop::Request(_)));
                let is_refused = matches!(&stop, Stop::Request(error) if error.code().is_some_and(is_refusal));
                PassResult { waits: vec![if is_refused { fault("", stop) } else { wait("", stop) }], wake_at }
            }
            Err(Stop::Held(reason)) => {
                // It could wait for good, and must not hold up the younger jobs.
                self.place = None;
                PassResult { waits: vec![fault("", reason)], wake_at: None }
            }
            // The decision rested on something that has changed, which may be why it failed.
            Err(Stop::Fault(_)) if interest.is_stale() => return Ok(None),
            Err(Stop::Fault(cause)) => {
                self.place = None;
                let plugin = cx.owner.plugin.name();
                cx.calls.notify(Notice::PluginFailed(cause.clone()));
                PassResult {
                    waits: vec![fault(plugin, cause)],
                    wake_at: Some(Instant::now() + self.fault_backoff.next_delay()),
                }
            }
        };
        let waits: Vec<_> = self.pacing.wait(&cx).into_iter().chain(result.waits).collect();
        let had_ended = std::mem::replace(&mut self.has_ended, cx.owner.kind.is_final(&cx.phase));
        match (had_ended, self.has_ended) {
            (false, true) => self.kind.host.records.job_has_ended(&self.job.uid),
            (true, true) => self.kind.host.records.ended_job_was_called(&self.job.uid),
            (_, false) => {}
        }
        self.news.count_needs(&self.kind, &cx, &waits);
        Ok(earliest(result.wake_at, self.annotate(&cx, &waits).await?))
    }

    async fn handle(&mut self, cx: &JobContext, live: &LiveJob, stack: &Stack) -> Result<PassResult, Stop> {
        let plugin = &cx.owner.plugin;
        if cx.owner.removed {
            let reason = format!("plugin {:?} was removed; install it again, or delete the job", plugin.name());
            let unfinished = !cx.owner.kind.is_final(&cx.phase);
            return Ok(PassResult { waits: Vec::from_iter(unfinished.then(|| fault("", reason))), wake_at: None });
        }
        if let Some(reason) = annotations::restored_copy(&cx.job).filter(|_| !cx.owner.kind.is_final(&cx.phase)) {
            return Ok(PassResult { waits: vec![fault("", reason)], wake_at: None });
        }
        if let Some(reason) = rival(&cx.job, &cx.owner.kind) {
            self.kind.host.events.publish_throttled(
                &cx.job.reference(),
                EventType::Warning,
                "OtherController",
                &reason,
            );
            return Ok(PassResult { waits: vec![fault("", reason)], wake_at: None });
        }
        let (mut next_run, has_runs) = (None, runs::has_runs(cx));
        if !has_runs {
            adopt(&self.kind, cx).await?;
        }
        if plugin.world() == World::NodeJob {
            if is_adopted(cx) {
                ensure_rollout(&self.kind, cx, &mut self.place).await?;
            }
            if has_runs {
                next_run = runs::make_way(&self.kind, cx).await?;
            }
        } else if live.awaits_start()
            && let Some(held) = self.hold_start(cx, stack).await?
        {
            return Ok(held);
        }
        let call = plugin.handle_phase(&cx.calls.env, cx.job.json(), &self.refused).await;
        let scrub = call.record.scrubber();
        let mut decision = cx.calls.finish(plugin, call)?;
        self.is_served_elsewhere = Some(has_runs && decision.served_elsewhere);
        if has_runs && !decision.served_elsewhere {
            adopt(&self.kind, cx).await?;
        }
        if let Some(end) = decision.end_run.take() {
            runs::end(&self.kind, cx, &end).await?;
        }
        let mut result = self.execute(cx, decision, &scrub).await?;
        if let Some(Hold { reason, until }) = next_run {
            result.waits.push(wait("", reason));
            result.wake_at = earliest(result.wake_at, until.map(wake_time));
        }
        Ok(result)
    }

    async fn finalize(&mut self, cx: &JobContext, live: &LiveJob) -> Result<PassResult, Stop> {
        let plugin = &cx.owner.plugin;
        let Some(finalizer) = live.pending_finalizer() else {
            return Ok(PassResult::default());
        };
        if plugin.world() == World::NodeJob {
            delete_rollout(&self.kind, &self.job).await?;
        }
        let call = plugin.finalize(&cx.calls.env, cx.job.json(), &self.refused).await;
        let scrub = call.record.scrubber();
        match cx.calls.finish(plugin, call)? {
            Some(decision) => self.execute(cx, decision, &scrub).await,
            None => Ok(self.kind.writer.remove_finalizer(&cx.job, finalizer).await.map(|_| PassResult::default())?),
        }
    }

    /// Guards and a pause hold a node job's dispatch, and any other job's start.
    async fn hold_start(&mut self, cx: &JobContext, stack: &Stack) -> Result<Option<PassResult>, Stop> {
        let mut result = PassResult::default();
        result.waits.extend(steering::start_hold(cx).map(|reason| wait("", reason)));
        for guard in &stack.guards {
            let (hold, wake_at) = match stack.gate(&cx.calls, &guard.name, cx.job.json()).await.passage {
                Ok(Passage::Open) => continue,
                Ok(Passage::Closed(Hold { reason, until })) => (wait(&guard.name, reason), until.map(wake_time)),
                Err(failure) if failure.error.is_transient() => return Err(failure.error.into()),
                Err(failure) => (fault(&guard.name, failure), Some(Instant::now() + retries::MAX_BACKOFF)),
            };
            result.waits.push(hold);
            result.wake_at = earliest(result.wake_at, wake_at);
        }
        Ok(Some(result).filter(|result| !result.waits.is_empty()))
    }

    async fn execute(&mut self, cx: &JobContext, mut decision: Decision, scrub: Scrub<'_>) -> Result<PassResult, Stop> {
        check_job_patches(&self.kind.host, cx, &mut decision.effects).map_err(Stop::Fault)?;
        authors::hand_down(&self.kind.host, &cx.owner, &cx.job, &mut decision.effects, &cx.interest)
            .map_err(|cause| Stop::Delay(cause.0))?;
        let wake_at = decision.wake_at.map(wake_time);
        let plugin = cx.owner.plugin.name();
        let signed = |Wait { subject, reason, needs }| JobWait { subject, reason, plugin: plugin.into(), needs };
        let waits = decision.waits.into_iter().map(signed);
        let executor = Executor::new(&self.kind, cx, &mut self.retries);
        self.pacing.read(cx);
        if self.pacing.is_slowed()
            && executor.would_write(&decision.effects, &self.published_events)
            && let Some(due) = self.pacing.hold(Writer::Plugin)
        {
            // The decision is dropped. The plugin decides again when its turn has come, or when there is news.
            return Ok(PassResult { waits: waits.collect(), wake_at: Some(due) });
        }
        let mut outcome = executor.run(decision.effects, &self.published_events, wake_at).await;
        // The API server quotes the values that it refuses, and a plugin may put its words into a status.
        outcome.refused.iter_mut().for_each(|refusal| refusal.message = scrub(&refusal.message));
        self.pacing.wrote(&self.kind.host, cx, Writer::Plugin, &outcome.writes, scrub);
        self.in_doubt = outcome.in_doubt;
        let has_failed = outcome.error.is_some() || !outcome.refused.is_empty() || !decision.not_granted.is_empty();
        let retry_at = has_failed.then(|| self.retries.schedule());
        if outcome.conflict || outcome.error.is_some() {
            // The decision was only partly carried out, so the plugin gets the earlier refusals again.
            self.refused.retain(|earlier| !outcome.refused.iter().any(|later| same_effect(earlier, later)));
            self.refused.extend(outcome.refused);
            self.published_events.extend(outcome.events);
            return Err(outcome.error.map_or(Stop::Conflict, Stop::from));
        }
        let mut result = PassResult { waits: waits.collect(), wake_at: earliest(wake_at, retry_at) };
        let is_repeated = |refusal: &&Refusal| self.refused.iter().any(|earlier| same_effect(earlier, refusal));
        for Refusal { verb, target, code, message, .. } in outcome.refused.iter().filter(is_repeated) {
            let reason = format!("the API server refuses to {verb} {target}: {message}");
            let needs = is_refusal(*code).then_some(Needs::Repair);
            result.waits.push(JobWait { subject: target.name.clone(), needs, ..wait("", reason) });
        }
        self.retry_backoff.reset();
        if !has_failed && self.refused.is_empty() {
            self.retries = Retries::default();
        }
        outcome.refused.append(&mut decision.not_granted);
        (self.refused, self.published_events) = (outcome.refused, outcome.events);
        Ok(result)
    }

    /// Shows what the job waits for, and what became of an edit to it. If the job is slowed and that has to wait, gives
    /// the time at which to try again.
    async fn annotate(&mut self, cx: &JobContext, waits: &[JobWait]) -> Result<Option<Instant>, ApiError> {
        // The next pass follows at once and will know better. A refusal is shown even if the job never rests.
        if cx.interest.is_stale() && self.refused.is_empty() {
            return Ok(None);
        }
        // Another controller may take a new annotation for an edit, and start its work anew.
        if self.is_served_elsewhere.unwrap_or_else(|| runs::has_runs(cx) && !is_adopted(cx)) {
            for wait in waits.iter().filter(|wait| wait.plugin.is_empty()) {
                self.kind.host.events.publish_throttled(
                    &cx.job.reference(),
                    EventType::Warning,
                    "Waiting",
                    &wait.reason,
                );
            }
            return Ok(None);
        }
        let Some(job) = self.kind.host.cache.find(&cx.job.reference()) else { return Ok(None) };
        let edit = edits::observe(&self.kind.rollouts, cx);
        if let Some((_, message)) =
            edit.iter().find(|(key, text)| *key == annotation::UNAPPLIED_EDIT && !text.is_empty())
            && job.annotation(annotation::UNAPPLIED_EDIT) != message
        {
            self.kind.host.events.publish_throttled(&job.reference(), EventType::Warning, "SpecChanged", message);
        }
        let wanted = edit.into_iter().chain([(annotation::WAITING, annotations::waiting(waits))]);
        let Some(patch) = annotations::patch(&job, wanted) else { return Ok(None) };
        if let Some(due) = self.pacing.hold(Writer::Host) {
            return Ok(Some(due));
        }
        self.kind.write_limiter.acquire(cx.owner.plugin.config().limits.writes_per_second).await;
        let (patched, mut writes) = (self.kind.writer.patch(&job.reference(), patch).await?, Writes::default());
        writes.object(Some(job), Some(patched));
        self.pacing.wrote(&self.kind.host, cx, Writer::Host, &writes, &str::to_owned);
        Ok(None)
    }
}

/// Whether the API server would give this answer again, however long the job waited.
fn is_refusal(code: u16) -> bool {
    matches!(code, 400 | 403 | 405 | 413 | 422)
}

fn same_effect(a: &Refusal, b: &Refusal) -> bool {
    (a.verb, a.code, &a.target.kind, &a.target.namespace, &a.target.name)
        == (b.verb, b.code, &b.target.kind, &b.target.namespace, &b.target.name)
}

fn wake_time(time: Timestamp) -> Instant {
    instant(time, MAX_SLEEP).max(Instant::now() + MIN_SLEEP)
}
