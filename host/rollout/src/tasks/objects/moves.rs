//! The next write of an object step, from what is known of its object.

use jiff::Timestamp;
use phasegate_api::{NodeTask, NodeTaskStatus, names};
use phasegate_contract::{Duration, ObjectRef, Reading, Run, Step, StepOutcome, WorkState};
use serde_json::{Value, json};

use crate::protocol::Sighting;
use crate::tasks::status::{HOST_CLAIM, finish_step, handed_on, refuse_step, released, step_metadata, with_reason};

/// Deleting an object need not stop its work, and nothing reports on that any more. So the task keeps its node until the
/// node has been alive for this long.
const LOST_WORK_ENDS_WITHIN: Duration = Duration::from_secs(120);

/// What this host knows of an object from its own requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    /// No host has created it.
    Unmade,
    MayExist,
    /// This host has deleted it before its work had started.
    Withdrawn,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Move {
    /// An answer is awaited. A write that has failed keeps its backoff.
    Undecided,
    Rest,
    /// Of the task.
    WriteStatus(NodeTaskStatus),
    Create(Value),
    /// Give the object its first status. The version guards it, so the work cannot be started twice.
    Start(ObjectRef, Value),
    /// Delete the object. The version guards it, so work that has started meanwhile is not missed.
    Withdraw(ObjectRef),
}

/// The object step that a task's edges have led to under the host's claim, even if it may no longer start.
pub(super) struct ObjectStep<'a> {
    pub task: &'a NodeTask,
    pub name: &'a str,
    step: &'a Step,
    pub status: &'a Value,
    /// With its UID if the task has noted that.
    pub object: ObjectRef,
    /// The task names the object.
    pub is_noted: bool,
}

impl<'a> ObjectStep<'a> {
    pub fn of(task: &'a NodeTask) -> Option<Self> {
        let stored = task.status.as_ref().filter(|_| task.claim() == Some(HOST_CLAIM))?;
        let step = task.remaining_steps().first()?;
        let Run::Object { object: template, status, .. } = &step.run else { return None };
        let (uid, attempt) = (task.metadata.uid.as_deref().unwrap_or_default(), stored.withdrawn_objects.to_string());
        let name =
            names::derived(&[&task.spec.job.name, &task.spec.node_name, &step.name], &[uid, &step.name, &attempt]);
        let noted = stored.step_object.clone().filter(|noted| noted.name == name);
        let (is_noted, object) = (noted.is_some(), noted.unwrap_or(ObjectRef { name, ..ObjectRef::of(template) }));
        Some(Self { task, name: &step.name, step, status, object, is_noted })
    }

    pub fn is_stopping(&self) -> bool {
        self.task.current_step().is_none()
    }

    /// `sighting` is `None` unless it is current. `is_settled` says that its reading has stood for as long as it asks.
    pub fn next_move(&self, fate: Fate, sighting: Option<&Sighting>, is_settled: bool, now: Timestamp) -> Move {
        match (fate, sighting) {
            (Fate::Withdrawn, _) => self.next_name(),
            (Fate::Unmade, _) if self.is_stopping() => Move::WriteStatus(released(self.task)),
            (_, None) => Move::Undecided,
            // The object of an earlier step has yet to be cleaned up.
            _ if !self.is_noted && self.stored().step_object.is_some() => Move::Rest,
            _ if !self.is_noted => self.note(&self.object),
            (Fate::Unmade, _) => self.create(now),
            (_, Some(Sighting::Blank { object, .. } | Sighting::Read { object, .. })) if self.object.uid.is_empty() => {
                self.note(object)
            }
            (_, Some(sighting)) if self.is_lost(sighting) => self.follow(&self.object, &self.loss(), is_settled, now),
            (_, Some(Sighting::Absent)) => self.next_name(),
            (_, Some(Sighting::Blank { deleting: true, .. })) => {
                self.wait(&format!("{} is being deleted", self.object))
            }
            (_, Some(Sighting::Blank { object, .. })) if self.is_stopping() => Move::Withdraw(object.clone()),
            (_, Some(Sighting::Blank { object, .. })) => Move::Start(object.clone(), self.status.clone()),
            (_, Some(Sighting::Read { object, reading })) => self.follow(object, reading, is_settled, now),
        }
    }

    /// What the plugin reads, or what the host must assume of an object that someone else has deleted.
    pub fn reading(&self, fate: Fate, sighting: &Sighting) -> Option<Reading> {
        match sighting {
            _ if fate == Fate::MayExist && self.is_lost(sighting) => Some(self.loss()),
            Sighting::Read { reading, .. } => Some(reading.clone()),
            _ => None,
        }
    }

    /// An object that needs a status and was never seen cannot have started anything, so it is no loss.
    fn is_lost(&self, sighting: &Sighting) -> bool {
        let was_seen = !self.object.uid.is_empty();
        match sighting {
            Sighting::Absent => was_seen || self.status.is_null(),
            Sighting::Blank { object, .. } | Sighting::Read { object, .. } => was_seen && object.uid != self.object.uid,
        }
    }

    fn loss(&self) -> Reading {
        let message = format!("{} was deleted before its work had ended", self.object);
        Reading::new(WorkState::Unknown, message).alive_for(LOST_WORK_ENDS_WITHIN)
    }

    fn follow(&self, object: &ObjectRef, reading: &Reading, is_settled: bool, now: Timestamp) -> Move {
        match reading.state {
            WorkState::Running => self.wait(&reading.message),
            _ if !is_settled => self.wait(&reading.message),
            WorkState::NotStarted => Move::Withdraw(object.clone()),
            WorkState::Succeeded => self.end(StepOutcome::Succeeded, reading, now),
            WorkState::Failed | WorkState::RolledBack => self.end(StepOutcome::Failed, reading, now),
            WorkState::Unknown => self.end(StepOutcome::Unknown, reading, now),
        }
    }

    fn stored(&self) -> NodeTaskStatus {
        self.task.status.clone().unwrap_or_default()
    }

    fn create(&self, now: Timestamp) -> Move {
        let mut object = match self.task.run_of(self.step) {
            Ok(Run::Object { object, .. }) => object,
            Ok(_) => return Move::Rest,
            Err(why) => return Move::WriteStatus(refuse_step(self.task, &why, now)),
        };
        json_patch::merge(&mut object, &json!({"metadata": step_metadata(self.task, self.name, &self.object.name)}));
        Move::Create(object)
    }

    fn note(&self, object: &ObjectRef) -> Move {
        let step_object = Some(ObjectRef { uid: object.uid.clone(), ..self.object.clone() });
        Move::WriteStatus(NodeTaskStatus { step_object, ..self.stored() })
    }

    /// A late report for the old name must not land on the new object.
    fn next_name(&self) -> Move {
        let stored = self.stored();
        let withdrawn_objects = stored.withdrawn_objects.saturating_add(1);
        Move::WriteStatus(NodeTaskStatus { step_object: None, withdrawn_objects, ..stored })
    }

    fn wait(&self, reason: &str) -> Move {
        with_reason(self.task, reason).map_or(Move::Rest, Move::WriteStatus)
    }

    fn end(&self, outcome: StepOutcome, reading: &Reading, now: Timestamp) -> Move {
        let message = match (reading.message.as_str(), outcome) {
            ("", StepOutcome::Failed | StepOutcome::Unknown) => format!("{} gives no reason", self.object),
            (message, _) => message.into(),
        };
        let mut status = finish_step(self.task, outcome, &message, reading.output.clone(), now);
        status.rolled_back = reading.state == WorkState::RolledBack;
        Move::WriteStatus(handed_on(&NodeTask { status: Some(status), ..self.task.clone() }))
    }
}
