//! One task from its first sighting to its end: waits for an agent step, claims, and hands on to a session.

use std::convert::Infallible;
use std::sync::Arc;

use jiff::Timestamp;
use phasegate_api::{NodeTask, NodeTaskStatus};
use phasegate_contract::{Run, Step};
use tokio::sync::{Mutex, MutexGuard};
use tokio::time::Instant;
use tracing::{info, warn};

use super::entry::{ended, has_agent_claim, is_claimable};
use super::remote::{RemoteTask, TaskView};
use super::session::{REPORT_DELAY, Session};
use super::{Entry, Executor, Journal, Outcome};

pub(super) struct Worker<M> {
    pub remote: Arc<RemoteTask>,
    pub executor: Arc<M>,
    pub journal: Arc<dyn Journal>,
    /// The node's lock, if the task is disruptive.
    pub node_lock: Option<Arc<Mutex<()>>>,
}

impl<M: Executor> Worker<M> {
    pub async fn run(self, unfinished: Option<Entry>) {
        if let Some(entry) = unfinished {
            info!("resuming from the journal");
            let _node_lock = self.lock_node().await;
            self.work(entry).await;
        }
        loop {
            let view = self.remote.until(|view| (view.retired || needs_agent(view)).then(|| view.clone())).await;
            if view.retired {
                return;
            }
            let ready = async {
                self.executor.serves(&view.task).await;
                tokio::select! {
                    biased;
                    node_lock = self.lock_node() => node_lock,
                    never = self.explain_wait() => match never {},
                }
            };
            tokio::select! {
                _node_lock = ready => self.answer().await,
                () = self.remote.until(|view| (!needs_agent(view)).then_some(())) => {}
            }
        }
    }

    async fn lock_node(&self) -> Option<MutexGuard<'_, ()>> {
        Some(self.node_lock.as_ref()?.lock().await)
    }

    /// Says in the status that the task waits for the node's lock. That is rare: the host sends a second disruptive
    /// task only after an operator has released the node from the first.
    async fn explain_wait(&self) -> Infallible {
        tokio::time::sleep(REPORT_DELAY).await;
        let reason = "the agent is still busy with another disruptive task";
        let waiting = |stored: &NodeTask| {
            let status = NodeTaskStatus { reason: reason.into(), ..stored.status.clone().unwrap_or_default() };
            Some(status).filter(|_| is_claimable(stored))
        };
        self.remote.write(waiting).await;
        std::future::pending().await
    }

    async fn answer(&self) {
        let task = self.remote.view().task;
        // Our own claims last only as long as their session, so this one is from a journal that is lost.
        if let Some(claim) = task.claim() {
            warn!(claim, "the task has a claim that is not in the journal");
            let unknown = Outcome::unknown(format!(
                "the task was claimed as {claim:?}, which the agent's journal does not know; its steps may have run"
            ));
            let end = |stored: &NodeTask| has_agent_claim(stored).then(|| ended(stored, unknown.clone()));
            return self.remote.write(|stored| end(stored).filter(|_| stored.claim() == Some(claim))).await;
        }
        let entry = Entry::new(&task);
        let journalled = || self.journal.save(&entry).map_err(|error| format!("cannot write the journal: {error}"));
        match self.check_steps(&task).and_then(|()| journalled()) {
            Ok(()) => self.work(entry).await,
            Err(reason) => {
                warn!(reason, "refusing the task");
                self.remote.write(|stored| is_claimable(stored).then(|| ended(stored, Outcome::failed(&reason)))).await;
            }
        }
    }

    fn check_steps(&self, task: &NodeTask) -> Result<(), String> {
        Step::validate(&task.spec.steps)?;
        // A step whose `uses` are lost fails when its turn comes.
        task.remaining_steps().iter().filter_map(|step| task.as_planned(step)).try_for_each(|step| match &step.run {
            Run::Agent { action, input, .. } => self
                .executor
                .accepts(task, &step, action, input)
                .map_err(|why| format!("step {:?} cannot run: {why}", step.name)),
            _ => Ok(()),
        })
    }

    async fn work(&self, entry: Entry) {
        // No step has run under this entry, so the claim may not have been written yet.
        let mut checked_at = None;
        if entry.is_spent(&entry.task) {
            let began = Instant::now();
            // The node's own clock may be wrong, so the task's age and its deadline go by the API server's.
            let claimed_at = self.remote.write_dated(|stored| entry.claiming(stored)).await;
            let task = self.remote.view().task;
            if claimed_at.zip(task.spec.deadline).is_some_and(|(claimed_at, deadline)| claimed_at > deadline) {
                warn!("the task is past its deadline, so it does not start");
                self.remote.write(|stored| entry.expiring(stored)).await;
                return self.journal.remove(&entry);
            }
            checked_at = claimed_at.and_then(|claimed_at| began.checked_sub(age(&task, claimed_at)?));
        }
        let entry = Session::new(&self.remote, &*self.journal, entry).run(&*self.executor, checked_at).await;
        self.remote.write(|stored| entry.releasing(stored)).await;
        self.journal.remove(&entry);
    }
}

/// A task that is restored from a backup has a new creation time, but its deadline still tells when the host made it.
fn age(task: &NodeTask, at: Timestamp) -> Option<std::time::Duration> {
    let dispatched = task.spec.deadline?.checked_sub(task.spec.timeout.to_std()).ok()?;
    at.duration_since(dispatched.min(task.metadata.creation_timestamp.as_ref()?.0)).try_into().ok()
}

fn needs_agent(view: &TaskView) -> bool {
    !view.gone && (is_claimable(&view.task) || has_agent_claim(&view.task))
}
