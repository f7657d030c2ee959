//! Runs a decision's effects, in order, each guarded by the version that the plugin read.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use phasegate_cluster::{ApiError, Object, scope};
use phasegate_contract::{Effect, ObjectRef, Operation, Refusal, Verb, truncate};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::retries::{Retries, WriteId};
use super::writes::Writes;
use super::{JobContext, KindContext};
use crate::host::Host;

const MAX_REFUSAL_BYTES: usize = 2048;

/// What came of a decision.
#[derive(Default)]
pub struct EffectsResult {
    pub refused: Vec<Refusal>,
    /// Something had changed since it was read, so the plugin must decide again.
    pub conflict: bool,
    /// The first error that was neither a refusal nor a conflict.
    pub error: Option<ApiError>,
    /// Targets of writes that may or may not have happened.
    pub in_doubt: Vec<ObjectRef>,
    /// Reason and message of the Events that have been published by now.
    pub events: HashSet<(String, String)>,
    pub writes: Writes,
}

/// The sandbox has checked the decision against the plugin's own manifest. This checks its changes to jobs of other
/// kinds against theirs, and pins each job that it patches, its own too, to the version that was checked.
pub fn check_job_patches(host: &Host, cx: &JobContext, effects: &mut [Effect]) -> Result<(), String> {
    let mut patched: HashMap<String, Value> = HashMap::new();
    for effect in effects {
        let (target, patch) = match &mut effect.operation {
            Operation::Patch { target, patch } => (target, patch.clone()),
            Operation::PatchStatus { target, patch } => (target, json!({"status": patch})),
            _ => continue,
        };
        if target.uid == cx.job.uid && target.resource_version.is_empty() {
            target.resource_version = cx.job.version.to_string();
        }
        let Some(owner) = host.registry.owner_of(&target.kind()).filter(|_| target.uid != cx.job.uid) else { continue };
        let jobs = host.cache.store(&scope(owner.kind.kind()));
        let other = jobs.get(target.namespace.as_deref(), &target.name, &cx.interest).map_err(|cause| cause.0)?;
        let other = other.filter(|other| other.uid == target.uid).ok_or_else(|| format!("{target} does not exist"))?;
        if target.resource_version.is_empty() {
            target.resource_version = other.version.to_string();
        } else if target.resource_version != other.version.to_string() {
            return Err(format!("{target} has changed since it was read"));
        }
        let value = patched.entry(other.uid.clone()).or_insert_with(|| other.value());
        let from = owner.kind.phase_of(value).to_owned();
        json_patch::merge(value, &patch);
        let to = owner.kind.phase_of(value);
        if !owner.kind.allows(&from, to) {
            let name = owner.plugin.name();
            return Err(format!(
                "{target} may not go from phase {from:?} to {to:?}: plugin {name:?} has no such transition"
            ));
        }
    }
    Ok(())
}

pub struct Executor<'a> {
    kind: &'a KindContext,
    cx: &'a JobContext,
    retries: &'a mut Retries,
    /// What this decision's own writes have made of each object, by UID.
    written: HashMap<String, Arc<Object>>,
    /// Whether the API server has shown, during this decision, that the job is not being deleted.
    job_confirmed: bool,
    outcome: EffectsResult,
}

impl<'a> Executor<'a> {
    pub fn new(kind: &'a KindContext, cx: &'a JobContext, retries: &'a mut Retries) -> Self {
        retries.begin();
        let (written, outcome) = Default::default();
        Self { kind, cx, retries, written, job_confirmed: cx.job.deleting, outcome }
    }

    /// Whether [`run`](Self::run) would send anything.
    pub fn would_write(&self, effects: &[Effect], published: &HashSet<(String, String)>) -> bool {
        let job = self.cx.job.reference();
        effects.iter().any(|Effect { operation, .. }| match operation {
            Operation::Event { reason, message, .. } => !published.contains(&(reason.clone(), message.clone())),
            _ => operation.write(&job).is_some_and(|(_, target)| !self.changes_nothing(&target, operation)),
        })
    }

    /// An Event among `published` is not published again. Once `wake_at` has come, a failure ends the decision, so that
    /// many writes that each hang cannot keep the plugin from a deadline.
    pub async fn run(
        mut self,
        effects: Vec<Effect>,
        published: &HashSet<(String, String)>,
        wake_at: Option<Instant>,
    ) -> EffectsResult {
        let (mut stopped_groups, job) = (HashSet::new(), self.cx.job.reference());
        for Effect { group, operation } in effects {
            if stopped_groups.contains(&group) {
                continue;
            }
            if let Operation::Event { event_type, reason, message } = &operation {
                let event = (reason.clone(), message.clone());
                if !published.contains(&event) && !self.outcome.events.contains(&event) {
                    self.acquire_write().await;
                    self.kind.host.events.publish(&job, *event_type, reason, message).await;
                    self.outcome.writes.event();
                }
                self.outcome.events.insert(event);
            }
            let Some((verb, target)) = operation.write(&job) else { continue };
            let id = WriteId::of(verb, &target, &operation);
            let standing = self.retries.standing_error(id).cloned();
            let is_sent = standing.is_none();
            let result = match standing {
                Some(error) => Err(error),
                None => self.write(self.advance(target.clone()), operation).await,
            };
            if let Err(error) = result {
                self.outcome.in_doubt.extend((is_sent && error.is_in_doubt()).then(|| target.clone()));
                self.record_error(id, verb, target, error);
                if group.is_none() || (is_sent && wake_at.is_some_and(|time| time <= Instant::now())) {
                    break;
                }
                stopped_groups.insert(group);
            }
        }
        self.outcome
    }

    async fn write(&mut self, target: ObjectRef, operation: Operation) -> Result<(), ApiError> {
        if self.changes_nothing(&target, &operation) {
            return Ok(());
        }
        self.acquire_write().await;
        let (writer, guards_job) =
            (&self.kind.writer, target.uid == self.cx.job.uid && !target.resource_version.is_empty());
        let before = self.kind.host.cache.find(&target);
        let is_create = matches!(operation, Operation::Create { .. });
        let object = match operation {
            Operation::SetStatus { status } => Some(writer.set_status(&target, status).await?),
            Operation::Create { object } => {
                self.confirm_job().await?;
                Some(writer.create(&object).await?)
            }
            Operation::Patch { patch, .. } => Some(writer.patch(&target, patch).await?),
            Operation::PatchStatus { patch, .. } => Some(writer.patch_status(&target, patch).await?),
            Operation::Delete { .. } => writer.delete(&target).await?,
            Operation::Evict { .. } => {
                writer.evict(&target, None).await.map(|()| self.kind.host.cache.find(&target))?
            }
            Operation::Event { .. } => None,
        };
        self.job_confirmed |= guards_job;
        // What a write has changed in an object that no watch has is not known.
        let before = if is_create { None } else { before.or(object.clone()) };
        self.outcome.writes.object(before, object.clone());
        self.written.extend(object.map(|object| (object.uid.clone(), object)));
        Ok(())
    }

    /// Moves a target's version past this decision's own writes.
    fn advance(&self, mut target: ObjectRef) -> ObjectRef {
        if let Some(written) = self.written.get(&target.uid).filter(|_| !target.resource_version.is_empty()) {
            target.resource_version = written.version.to_string();
        }
        target
    }

    fn changes_nothing(&self, target: &ObjectRef, operation: &Operation) -> bool {
        let as_read = |object: &Arc<Object>| object.version.to_string() == target.resource_version;
        let Some(object) = self.kind.host.cache.find(target).filter(as_read) else { return false };
        let is_merged = |value: &Value, patch| {
            let mut patched = value.clone();
            json_patch::merge(&mut patched, patch);
            patched == *value
        };
        match operation {
            Operation::SetStatus { status } => object.value()["status"] == *status,
            Operation::Patch { patch, .. } => is_merged(&object.value(), patch),
            Operation::PatchStatus { patch, .. } => is_merged(&object.value()["status"], patch),
            Operation::Delete { .. } | Operation::Evict { .. } => object.deleting,
            Operation::Create { .. } | Operation::Event { .. } => false,
        }
    }

    /// A create has no version to guard it. Without this, a cache that lags behind a job's deletion
    /// would have its children made again as fast as they are collected.
    async fn confirm_job(&mut self) -> Result<(), ApiError> {
        if !self.job_confirmed {
            let job = self.cx.job.reference();
            let live = self.kind.writer.refresh(&job).await.map_err(|error| ApiError::NoAnswer(error.to_string()))?;
            if live.is_none_or(|live| live.version != self.cx.job.version) {
                let message = format!("{job} has changed since it was read");
                return Err(ApiError::Answered { code: 409, reason: "Conflict".into(), message });
            }
            self.job_confirmed = true;
        }
        Ok(())
    }

    fn record_error(&mut self, id: WriteId, verb: Verb, target: ObjectRef, error: ApiError) {
        if error.is_conflict() {
            self.outcome.conflict = true;
            return;
        }
        self.retries.record(id, error.clone());
        let (code, reason) = match &error {
            ApiError::Answered { code, reason, .. } => (*code, reason.as_str()),
            _ => (504, "NoAnswer"),
        };
        if is_refusal(verb, &error) || (self.cx.owner.kind.hears_every_failure && error != ApiError::Fenced) {
            let message = truncate(&error.to_string(), MAX_REFUSAL_BYTES);
            self.outcome.refused.push(Refusal::new(verb, target, code, reason, &message));
        } else {
            self.outcome.error.get_or_insert(error);
        }
    }

    async fn acquire_write(&self) {
        self.kind.write_limiter.acquire(self.cx.owner.plugin.config().limits.writes_per_second).await;
    }
}

/// Whether asking again could only get the same answer, unless the cluster changes.
fn is_refusal(verb: Verb, error: &ApiError) -> bool {
    match error.code() {
        Some(400 | 403 | 404 | 405 | 409 | 413 | 422) => true,
        Some(429) => verb == Verb::Evict,
        _ => error.has_several_budgets(),
    }
}
