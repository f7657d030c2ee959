//! The consecutive agent steps that run under one claim.

mod attempt;
mod checkpoint;

use std::io;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use parking_lot::Mutex;
use phasegate_api::NodeTask;
use phasegate_cluster::Backoff;
use phasegate_contract::{Run, Step};
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};
use tracing::{debug, warn};

pub use self::attempt::Attempt;
use super::entry::{Wait, is_agents, result_of};
use super::remote::{MAX_RETRY_DELAY, RemoteTask, TaskView};
use super::{Entry, Executor, Journal, Outcome, Started};

/// How long a step runs before the status says so. Quicker steps then cost no write of their own.
pub(super) const REPORT_DELAY: Duration = Duration::from_secs(1);

pub(super) struct Session<'a> {
    pub remote: &'a RemoteTask,
    journal: &'a dyn Journal,
    entry: Mutex<Entry>,
    pub wait: watch::Sender<Wait>,
    /// A person has confirmed the task on the node itself.
    confirmed_on_node: AtomicBool,
}

impl<'a> Session<'a> {
    pub fn new(remote: &'a RemoteTask, journal: &'a dyn Journal, entry: Entry) -> Self {
        Self {
            remote,
            journal,
            entry: Mutex::new(entry),
            wait: watch::Sender::default(),
            confirmed_on_node: false.into(),
        }
    }

    /// Runs the steps, and returns the entry with the results that are to be reported.
    /// `checked_at` is when the host dispatched the task, if that is known.
    pub async fn run(self, executor: &impl Executor, mut checked_at: Option<Instant>) -> Entry {
        let interrupted = {
            let mut entry = self.entry.lock();
            // Every change is noted before it is made. One without a note has not begun, and the task may have been
            // stopped or held since the crash, so it starts as new work does.
            let is_change = entry.started_step().is_some_and(|step| entry.task.begins_change(step));
            entry.started.take_if(|started| is_change && started.note.is_null());
            entry.started_step().cloned().zip(entry.started.as_ref().map(|started| started.note.clone()))
        };
        if let Some((step, note)) = interrupted {
            let outcome = self.attempt(executor, &step, Some(note)).await;
            self.finish(&step, outcome);
        }
        while let Some(step) = self.remote.until(|view| self.next_step(view)).await {
            if !self.may_start(&step, &mut checked_at).await {
                continue;
            }
            let outcome = match self.journal_start(&step).await {
                Ok(()) => self.attempt(executor, &step, None).await,
                Err(error) => Outcome::failed(format!("cannot write the journal, so the step did not start: {error}")),
            };
            self.finish(&step, outcome);
        }
        self.entry.into_inner()
    }

    /// A cleanup step waits until the journal can be written: the full disk that failed the change must not also keep
    /// it from being undone.
    async fn journal_start(&self, step: &Step) -> io::Result<()> {
        let save = || self.save(|entry| entry.started = Some(Started { step: step.name.clone(), note: Value::Null }));
        let error = match save() {
            Err(error) if step.cleanup => error,
            saved => return saved,
        };
        let reason = format!("{} starts when the journal can be written: {error}", step.name);
        self.wait.send_replace(Wait { reason, approval: false });
        let retry = async {
            let mut backoff = Backoff::up_to(MAX_RETRY_DELAY);
            while save().is_err() {
                sleep(backoff.next_delay()).await;
            }
        };
        tokio::select! {
            () = retry => Ok(()),
            never = self.report_progress(true) => match never {},
        }
    }

    /// The next step, if there is one. The outer `None` means that it is not known yet: after a restart, new work
    /// waits until the API server has said that it is still wanted.
    fn next_step(&self, view: &TaskView) -> Option<Option<Step>> {
        if view.fresh && self.entry.lock().is_spent(&view.task) {
            return Some(None);
        }
        let step = self.task(view).current_step().filter(|step| is_agents(step)).cloned();
        (view.fresh || step.as_ref().is_some_and(|step| step.cleanup)).then_some(step)
    }

    /// The task, with the results that we have not reported yet.
    pub fn task(&self, view: &TaskView) -> NodeTask {
        self.entry.lock().applied_to(&view.task, view.gone)
    }

    async fn attempt(&self, executor: &impl Executor, step: &Step, resumed: Option<Value>) -> Outcome {
        let task = &self.task(&self.remote.view());
        let run = match task.run_of(step) {
            Ok(run) => run,
            // An earlier run of the step had the outputs, so it may have done its work.
            Err(why) if resumed.as_ref().is_some_and(|note| !note.is_null()) => return Outcome::unknown(why),
            Err(why) => return Outcome::failed(why),
        };
        let Run::Agent { action, input, secrets } = &run else {
            return Outcome::unknown("the journal names a step that is not the agent's");
        };
        debug!(step = step.name, action, resumed = resumed.is_some(), "step started");
        let attempt = Attempt { task, step, action, input, secrets, resumed, session: self };
        let was_waiting = self.wait.send_replace(Wait::default()) != Wait::default();
        tokio::select! {
            biased;
            outcome = executor.run(&attempt) => outcome,
            never = self.report_progress(was_waiting) => match never {},
        }
    }

    /// Runs beside the step, so that an API server that is out of reach never holds up the node.
    async fn report_progress(&self, at_once: bool) -> std::convert::Infallible {
        let mut waits = self.wait.subscribe();
        if !at_once && *waits.borrow() == Wait::default() {
            let _ = tokio::time::timeout(REPORT_DELAY, waits.changed()).await;
        }
        loop {
            waits.mark_unchanged();
            self.remote.write(|stored| self.entry.lock().progress(stored, &self.wait.borrow())).await;
            waits.changed().await.expect("`self` holds the sender");
        }
    }

    fn finish(&self, step: &Step, outcome: Outcome) {
        debug!(step = step.name, outcome = ?outcome.outcome, detail = outcome.message, "step ended");
        let saved = self.save(|entry| {
            entry.started = None;
            entry.results.push(result_of(step, outcome));
        });
        if let Err(error) = saved {
            warn!(%error, "cannot write the step's result to the journal");
        }
    }

    pub fn save(&self, change: impl FnOnce(&mut Entry)) -> io::Result<()> {
        let mut entry = self.entry.lock();
        change(&mut entry);
        entry.remember(&self.remote.view().task);
        self.journal.save(&entry)
    }
}
