//! Object steps. The host claims the task first, and lets go only when the plugin reads that the work is over.
//!
//! ```text
//! claim ─▶ note the name ─▶ create ─▶ note the UID ─▶ write the status ─▶ read ─▶ result ─▶ delete
//!              ▲                                                            │
//!              └──────────── next name ◀── withdraw ◀── not started ────────┘
//! ```
//!
//! Each note in the task comes before the write that it is about, so no host can start the same work again.

mod cleanup;
mod inquiry;
mod moves;
mod vigil;

use std::collections::BTreeMap;

use jiff::Timestamp;
use phasegate_api::{NodeTask, NodeTaskStatus};
use phasegate_contract::{Reading, WorkState};

pub(super) use self::cleanup::Cleanups;
use self::inquiry::Inquiry;
pub(super) use self::moves::Move;
use self::moves::{Fate, ObjectStep};
use self::vigil::Vigil;
use super::heartbeats::Heartbeats;
use crate::fleet::NodeFacts;
use crate::pass::Pass;
use crate::protocol::{CallId, ErrorKind, Key, Reply, Sighting};
use crate::state::RolloutState;
use crate::time::earliest;

/// By task name: the tasks that the host has claimed for an object step.
#[derive(Debug, Default)]
pub(super) struct StepObjects(BTreeMap<String, Followed>);

#[derive(Debug)]
struct Followed {
    object: String,
    fate: Fate,
    /// The fate that the request which is out gives the object, if it is stored and if it is certainly not.
    fates_after_reply: Option<(Fate, Fate)>,
    inquiry: Inquiry,
    vigil: Option<Vigil>,
}

impl Followed {
    fn reading(&self, step: &ObjectStep) -> Option<Reading> {
        step.reading(self.fate, self.inquiry.latest()?)
    }
}

impl StepObjects {
    pub fn follows(&self, task: &str) -> bool {
        self.0.contains_key(task)
    }

    pub fn task_of(&self, call: &CallId) -> Option<&String> {
        self.0.iter().find(|(_, followed)| followed.inquiry.is(call)).map(|(task, _)| task)
    }

    pub fn forget(&mut self, task: &str, pass: &mut Pass) {
        self.0.remove(task).iter_mut().for_each(|followed| followed.inquiry.reset(pass));
    }

    /// Brings what is known of the task's object up to date, unless a write that starts its work `is_out`.
    pub fn look(&mut self, name: &str, task: &NodeTask, is_out: bool, state: Option<&RolloutState>, pass: &mut Pass) {
        let step = ObjectStep::of(task);
        if self.0.get(name).map(|it| &it.object) != step.as_ref().map(|it| &it.object.name) {
            self.forget(name, pass);
        }
        let Some(step) = step else { return };
        let followed = self.0.entry(name.into()).or_insert_with(|| Followed {
            object: step.object.name.clone(),
            fate: if step.is_noted { Fate::MayExist } else { Fate::Unmade },
            fates_after_reply: None,
            inquiry: Inquiry::default(),
            vigil: None,
        });
        if is_out {
            followed.inquiry.reset(pass);
        } else {
            followed.inquiry.advance(&step, state, pass);
        }
        if followed.fate == Fate::Unmade && followed.inquiry.latest().is_some_and(|it| *it != Sighting::Absent) {
            followed.fate = Fate::MayExist;
        }
    }

    /// Whether all that is known says that the step's work has yet to be started.
    pub fn awaits_start(&self, name: &str, task: &NodeTask) -> bool {
        let Some(followed) = self.0.get(name) else { return false };
        match followed.inquiry.latest() {
            _ if followed.fate == Fate::Unmade => true,
            Some(sighting) => matches!(sighting, Sighting::Blank { .. }),
            None => task.spec.hold.is_some(),
        }
    }

    /// The status that takes back the note of an object that was never made. A task that is held must not keep that,
    /// or the next host could not tell its object from one that has been deleted.
    pub fn without_idle_note(&self, name: &str, task: &NodeTask) -> Option<NodeTaskStatus> {
        let is_idle = self.0.get(name)?.fate == Fate::Unmade && ObjectStep::of(task)?.is_noted;
        task.status.clone().filter(|_| is_idle).map(|status| NodeTaskStatus { step_object: None, ..status })
    }

    /// Whether the last question about the task's object got no answer.
    pub fn has_failed(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|followed| followed.inquiry.failure().is_some())
    }

    /// What the step waits for, if the task's own reason cannot say.
    pub fn obstacle(&self, name: &str, task: &NodeTask) -> Option<String> {
        let followed = self.0.get(name)?;
        let reason = match (followed.inquiry.failure(), followed.reading(&ObjectStep::of(task)?)) {
            (Some(failure), _) => format!("the step's object cannot be read: {failure}"),
            (None, Some(reading)) if task.phase().is_final() => reading.message,
            _ => return None,
        };
        Some(match task.phase().is_final() {
            true => format!(
                "the task has ended, but its work may go on ({reason}); `phasegate job set --release` frees the node"
            ),
            false => reason,
        })
    }

    /// The next write for the task, and the time at which to look again.
    pub fn tend(
        &mut self,
        name: &str,
        task: &NodeTask,
        node: &NodeFacts,
        heartbeats: &mut Heartbeats,
        pass: &mut Pass,
    ) -> (Move, Option<Timestamp>) {
        let (Some(followed), Some(step)) = (self.0.get_mut(name), ObjectStep::of(task)) else {
            return (Move::Undecided, None);
        };
        let reading = followed.reading(&step).filter(|reading| reading.state != WorkState::Running);
        let wanted = reading.and_then(|reading| Some((reading.state, reading.alive_for?)));
        if followed.vigil.as_ref().map(Vigil::subject) != wanted {
            heartbeats.stop(name, pass);
            followed.vigil = wanted.map(|(state, time)| Vigil::new(state, time, pass.now));
        }
        let vigil = followed.vigil.as_mut().map(|vigil| vigil.keep(name, node, step.is_stopping(), heartbeats, pass));
        let (is_settled, look_at) = vigil.unwrap_or((true, None));
        let next = step.next_move(followed.fate, followed.inquiry.current(), is_settled, pass.now);
        (next, earliest([look_at, followed.inquiry.retry_at()]))
    }

    /// Takes in that a move has been sent.
    pub fn sent(&mut self, name: &str, sent: &Move) {
        let Some(followed) = self.0.get_mut(name) else { return };
        followed.fates_after_reply = match sent {
            Move::Create(_) => Some((Fate::MayExist, Fate::Unmade)),
            Move::Withdraw(_) => Some((Fate::Withdrawn, Fate::MayExist)),
            _ => return,
        };
        followed.fate = Fate::MayExist;
    }

    pub fn replied(&mut self, key: &Key, reply: &Reply) {
        let Key::Task(task) = key else { return };
        let Some(followed) = self.0.get_mut(task) else { return };
        match (followed.fates_after_reply.take(), reply) {
            (Some((stored, _)), Ok(_)) => followed.fate = stored,
            (Some((_, unstored)), Err(error)) if error.kind != ErrorKind::InDoubt => followed.fate = unstored,
            _ => {}
        }
    }
}
