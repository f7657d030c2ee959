//! One step, as an executor sees it.

use std::io;
use std::sync::atomic::Ordering;

use phasegate_api::NodeTask;
use phasegate_contract::{SecretRef, Step};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Session;
use crate::protocol::Outcome;
use crate::protocol::entry::Wait;
use crate::protocol::remote::TaskView;

/// A step that is running.
pub struct Attempt<'a> {
    /// The task as it stood when the step began.
    pub task: &'a NodeTask,
    pub step: &'a Step,
    pub action: &'a str,
    pub input: &'a Value,
    pub secrets: &'a [SecretRef],
    pub(super) resumed: Option<Value>,
    pub(super) session: &'a Session<'a>,
}

impl Attempt<'_> {
    /// Journals what a later run needs in order to settle this step after a crash.
    pub fn note(&self, note: &impl Serialize) -> io::Result<()> {
        let note = serde_json::to_value(note)?;
        self.session.save(|entry| {
            if let Some(started) = &mut entry.started {
                started.note = note;
            }
        })
    }

    /// The last note of an earlier run of this step that a crash interrupted.
    pub fn earlier_note<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_value(self.resumed.clone()?).ok()
    }

    /// Resolves to the step's failure when the task is told to stop. It never does in a cleanup step.
    pub async fn stopped(&self) -> Outcome {
        if self.step.cleanup {
            return std::future::pending().await;
        }
        let reason = self.session.remote.until(|view| self.session.task(view).stop_reason().map(str::to_owned)).await;
        Outcome::failed(format!("stopped: {reason}"))
    }

    /// Whether a step that a crash has interrupted may start again. Only a cleanup step need not hear that first.
    pub async fn is_still_wanted(&self) -> bool {
        let is_wanted = |view: &TaskView| view.fresh.then(|| self.session.task(view).stop_reason().is_none());
        self.step.cleanup || self.session.remote.until(is_wanted).await
    }

    /// Runs work that is safe to drop when the task is told to stop.
    pub async fn unless_stopped<E>(&self, work: impl Future<Output = Result<Outcome, E>>) -> Result<Outcome, E> {
        tokio::select! {
            biased;
            outcome = self.stopped() => Ok(outcome),
            outcome = work => outcome,
        }
    }

    /// Shows what the step waits for.
    pub fn waits_for(&self, reason: &str) {
        self.session.wait.send_replace(Wait { reason: reason.into(), approval: false });
    }

    /// Notes that a person has confirmed the task on the node, which lets it go on even if the node is offline.
    pub fn confirmed_on_node(&self) {
        self.session.confirmed_on_node.store(true, Ordering::Relaxed);
    }

    /// Resolves when the task is approved. Until then the task says so, which pauses its timeout.
    pub async fn approval(&self) {
        if !self.session.remote.view().task.spec.approved {
            let reason = "waiting for `phasegate job approve`, or `phasegate agent confirm` on the node".into();
            self.session.wait.send_replace(Wait { reason, approval: true });
            self.session.remote.until(|view| view.task.spec.approved.then_some(())).await;
        }
    }
}
