//! From a queued node to its NodeTask: policy, gates, the ledger, a last screening, the plugin's steps, the create.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use phasegate_api::NodeTask;
use phasegate_cluster::{WRITE_TIMEOUT, Writer};
use phasegate_contract::{ObjectRef, Step};
use phasegate_rollout::{Blocked, Board, Excluded, new_task};
use tokio::sync::Notify;

use super::Rollouts;
use super::gates::Gates;
use super::operations::{Key, Operations, Outcome};
use super::screening::{Purpose, Screener};
use super::worker::{Job, JobState, Pass};
use crate::registry::Owner;

pub struct Dispatcher {
    rollouts: Arc<Rollouts>,
    gates: Gates,
    screener: Screener,
    /// The positions of the creates that are on their way.
    creating: HashSet<usize>,
    /// The board was made anew and knows nothing of those creates, so nothing starts until they have ended.
    draining: bool,
}

impl Dispatcher {
    pub fn new(rollouts: Arc<Rollouts>, waker: Arc<Notify>) -> Self {
        let (gates, screener) =
            (Gates::new(rollouts.host.clone(), waker.clone()), Screener::new(rollouts.clone(), waker));
        Self { rollouts, gates, screener, creating: HashSet::new(), draining: false }
    }

    pub fn start_over(&mut self) {
        self.screener.start_over();
        self.draining = true;
    }

    pub fn has_validated(&self) -> bool {
        self.screener.has_validated()
    }

    pub fn is_creating(&self) -> bool {
        !self.creating.is_empty()
    }

    /// Takes in the creates that have ended. One whose task is not on the board by now has made none.
    pub fn settle(&mut self, mut board: Option<&mut Board>, job_uid: &str, creates: Vec<(usize, Outcome)>) {
        for (position, outcome) in creates {
            self.creating.remove(&position);
            if outcome.is_ok() {
                self.screener.create_succeeded();
            }
            let Some(board) = board.as_deref_mut().filter(|board| board.is_starting(position)) else { continue };
            board.unpick(position, &mut self.rollouts.current().ledger);
            match outcome {
                Err(error) if matches!(error.code(), Some(400 | 413 | 422)) => {
                    board.exclude(position, Excluded::rejected(&format!("the API server refuses the task: {error}")));
                }
                Err(error) => self.screener.create_failed(position, format!("cannot create the task: {error}")),
                Ok(()) => {
                    self.screener.create_failed(position, "the task that was made does not fit the rollout".into())
                }
            }
        }
        if self.draining && self.creating.is_empty() {
            self.draining = false;
            self.rollouts.current().ledger.leave(job_uid);
        }
    }

    /// Leaves every line, so that a rollout which cannot start anything blocks no other.
    pub fn stand_down(&self, job_uid: &str) {
        let mut shared = self.rollouts.current();
        shared.ledger.withdraw(job_uid);
        shared.wake_waiting();
    }

    pub async fn run(&mut self, board: &mut Board, job: &Job, operations: &mut Operations, pass: &mut Pass) {
        if self.draining || self.dispatch(board, job, operations, pass).await.is_none() {
            self.stand_down(&job.reference.uid);
        }
    }

    /// `None` if the rollout did not get as far as the ledger.
    async fn dispatch(
        &mut self,
        board: &mut Board,
        job: &Job,
        operations: &mut Operations,
        pass: &mut Pass,
    ) -> Option<()> {
        board.apply_skips();
        let survey = board.survey();
        if survey.halt.is_some() || survey.conclusion.is_some() {
            self.screener.rest();
            self.gates.rest();
            return None;
        }
        let (owner, object) = match (job.stack.owner.as_ref().filter(|owner| !owner.removed), &job.state) {
            (Some(owner), JobState::Active(object)) => (owner, object),
            (None, _) if survey.totals.pending > 0 => {
                pass.waits.add("", "", &format!("no plugin serves {}", job.reference.kind));
                return None;
            }
            (_, JobState::Unknown(cause)) => {
                pass.waits.add("", "", cause);
                return None;
            }
            _ => return None,
        };
        self.screener.review(board, job, owner, pass).await;
        let picked = async {
            let operator = &owner.plugin.config().rollout;
            let allowed = |pass: &mut Pass| match board.may_dispatch(&survey, operator, Timestamp::now()) {
                Err(Blocked::Held(hold)) => {
                    pass.waits.add("", "", &hold.reason);
                    pass.wake_at(hold.until);
                    false
                }
                other => other.is_ok(),
            };
            let has_slot = board.free_slots(&survey) > 0;
            let open = self.screener.has_validated()
                && allowed(pass)
                && self.gates.are_open(job, owner, object, has_slot, pass).await
                && !self.screener.is_backing_off();
            if !open || !has_slot {
                return None;
            }
            let shared = &mut *self.rollouts.current();
            let (most, deferred) = (self.screener.batch_size(), |position| self.screener.is_deferred(position));
            let picks = board.pick(&survey, &mut shared.ledger, &shared.fleet, &operator.topology, most, deferred);
            shared.wake_waiting();
            pass.again |= picks.start.len() == most;
            pass.waits.extend(picks.waits);
            Some(picks.start)
        };
        let picked = picked.await;
        if let Some(picked) = picked.as_ref().filter(|picked| !picked.is_empty()) {
            self.start(board, job, owner, survey.stage, picked, operations, pass).await;
        }
        self.screener.explain(board, pass);
        picked.map(drop)
    }

    #[expect(clippy::too_many_arguments, reason = "the parts of one worker, borrowed apart")]
    async fn start(
        &mut self,
        board: &mut Board,
        job: &Job,
        owner: &Owner,
        stage: usize,
        picked: &[usize],
        operations: &mut Operations,
        pass: &mut Pass,
    ) {
        let rollout = board.rollout().clone();
        let stage = &rollout.spec.stages[stage];
        let accepted = self.screener.screen(board, job, owner, picked, Purpose::Dispatch).await;
        let planned = self.screener.plan_tasks(board, job, owner, &stage.name, accepted).await;
        let mut planned: HashMap<usize, Result<Vec<Step>, String>> = planned.into_iter().collect();
        // The plugins may have taken their time. What was decided meanwhile comes first.
        let overtaken = self.rollouts.current().mailboxes.get(&job.reference.uid).is_some_and(|mailbox| {
            let newer = mailbox.mail.rollout.as_ref().map(|newer| newer.as_ref().map(|it| it.generation));
            newer.is_some_and(|generation| generation != rollout.metadata.generation)
        });
        for &position in picked {
            let target = &rollout.spec.targets[position];
            let steps = planned.remove(&position).filter(|_| !overtaken);
            match steps.map(|steps| new_task(&rollout.spec, target, stage, steps?, Timestamp::now())) {
                Some(Ok(task)) => {
                    self.creating.insert(position);
                    operations.start(Key::Create(position), create(self.rollouts.host.writer.clone(), task));
                    continue;
                }
                Some(Err(reason)) => board.exclude(position, Excluded::rejected(&reason)),
                None => {}
            }
            let mut shared = self.rollouts.current();
            board.unpick(position, &mut shared.ledger);
            shared.wake_waiting();
            pass.again = true;
        }
    }
}

/// Ends only when it is certain whether the task exists, and if it does, it is in the cache.
async fn create(writer: Writer, task: NodeTask) -> Outcome {
    let task = serde_json::to_value(task)?;
    let Err(error) = writer.create(&task).await else { return Ok(()) };
    if error.is_in_doubt() {
        loop {
            tokio::time::sleep(WRITE_TIMEOUT).await;
            if writer.refresh(&ObjectRef::of(&task)).await.is_ok() {
                break;
            }
        }
    }
    Err(error)
}
