//! Asks a job's plugin and its guards whether it may send work, no more often than their answers can change.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use phasegate_api::GuardMode;
use phasegate_cluster::{Interest, Object};
use phasegate_contract::{Duration, EventType, Hold, Passage};
use phasegate_sandbox::{CallError, Plugin};
use tokio::sync::Notify;

use super::worker::{Job, Pass};
use crate::calls::Calls;
use crate::host::Host;
use crate::registry::{Guard, Owner};

/// A plugin that failed is asked again after this long, if nothing that it read changes first.
pub const RETRY_AFTER: Duration = Duration::from_secs(10);
/// A plugin that names a time already past is asked no more often than this.
pub const MIN_HOLD: Duration = Duration::from_millis(100);

pub struct Gates {
    host: Arc<Host>,
    waker: Arc<Notify>,
    /// The job and plugins that the answers are about.
    basis: Option<Arc<Interest>>,
    /// By plugin name.
    answers: HashMap<String, Answer>,
}

struct Answer {
    interest: Arc<Interest>,
    hold: Option<Hold>,
    used_time: bool,
}

/// The owner, as the first of the guards.
pub fn judges(job: &Job, owner: &Owner) -> Vec<Guard> {
    let owner = Guard { name: owner.plugin.name().into(), mode: GuardMode::Enforce, plugin: Ok(owner.plugin.clone()) };
    [owner].into_iter().chain(job.stack.guards.iter().cloned()).collect()
}

impl Gates {
    pub fn new(host: Arc<Host>, waker: Arc<Notify>) -> Self {
        Self { host, waker, basis: None, answers: HashMap::new() }
    }

    /// Ends the subscriptions of a rollout that will not ask again.
    pub fn rest(&mut self) {
        self.answers.clear();
    }

    /// `has_slot` says that a task would start now, so an open answer must be true of this very moment.
    pub async fn are_open(
        &mut self,
        job: &Job,
        owner: &Owner,
        object: &Object,
        has_slot: bool,
        pass: &mut Pass,
    ) -> bool {
        if self.basis.replace(job.interest.clone()).is_none_or(|basis| !Arc::ptr_eq(&basis, &job.interest)) {
            self.answers.clear();
        }
        let mut open = true;
        for Guard { name, mode, plugin } in judges(job, owner) {
            let reusable = |answer: &Answer| match &answer.hold {
                _ if answer.interest.is_stale() => false,
                Some(hold) => hold.until.is_none_or(|until| Timestamp::now() < until),
                None => !(answer.used_time && has_slot),
            };
            let answer = match (self.answers.remove(&name).filter(reusable), plugin) {
                (Some(answer), _) => answer,
                (None, Ok(plugin)) => self.ask(job, owner, object, &plugin).await,
                (None, Err(reason)) => Answer {
                    interest: job.interest.clone(),
                    hold: Some(Hold { reason, until: None }),
                    used_time: false,
                },
            };
            match (&answer.hold, mode) {
                (None, _) => {}
                (Some(hold), GuardMode::Audit) => {
                    let message = format!("guard {name:?} would hold this job: {}", hold.reason);
                    self.host.events.say(&object.reference(), EventType::Warning, "GuardAudit", &message);
                }
                (Some(hold), GuardMode::Enforce) => {
                    pass.waits.add("", &name, &hold.reason);
                    pass.wake_at(hold.until);
                    open = false;
                }
            }
            self.answers.insert(name, answer);
        }
        open
    }

    async fn ask(&self, job: &Job, owner: &Owner, object: &Object, plugin: &Plugin) -> Answer {
        let interest = Interest::waking(&self.waker);
        let calls = Calls::new(&self.host, &job.reference, &owner.kind, &interest);
        let call = plugin.can_downstream_phase(&calls.env, object.json()).await;
        let (used_time, now) = (call.record.used_time(), Timestamp::now());
        let hold = match calls.finish(plugin, call) {
            Ok(Passage::Open) => None,
            Ok(Passage::Closed(hold)) => {
                Some(Hold { until: hold.until.map(|until| until.max(MIN_HOLD.after(now))), ..hold })
            }
            Err(error) => {
                if !matches!(error, CallError::Unavailable(_)) {
                    self.host.events.say(&object.reference(), EventType::Warning, "PluginFailed", &error.to_string());
                }
                Some(Hold { reason: error.to_string(), until: Some(RETRY_AFTER.after(now)) })
            }
        };
        Answer { interest, hold, used_time }
    }
}
