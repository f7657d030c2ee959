//! The other controller, which carries the orders of object steps to their nodes.
//!
//! An order waits for the phase `Pending`, unless it is eager. It then turns `Running`, or `Undelivered` if its node is
//! away. Deleting it stops its work.

use jiff::Timestamp;
use phasegate_api::{NodeTask, names};
use phasegate_contract::StepOutcome;
use phasegate_rollout::Request;
use serde_json::json;

use super::{Happening, StepFault, World, facts};
use crate::api::{Change, Key, Object, Resource};
use crate::oracle::{Actor, Check};

/// The work of one order.
pub(super) struct Errand {
    task: NodeTask,
    step: String,
    ends: Timestamp,
    outcome: StepOutcome,
}

impl World {
    pub(super) fn order_changed(&mut self, change: &Change) {
        match (&change.old, &change.new) {
            (Some(gone), None) => self.end_errand(gone, Some(StepOutcome::Failed)),
            _ => self.wake_courier(&change.key),
        }
    }

    /// So that the orders of a task that is gone are collected.
    pub(super) fn wake_couriers(&mut self) {
        let keys: Vec<_> = self.stored().all(Resource::Order).map(|order| order.key.clone()).collect();
        keys.iter().for_each(|key| self.wake_courier(key));
    }

    fn wake_courier(&mut self, key: &Key) {
        let latency = self.latency();
        self.schedule(latency, Happening::CourierTurn(key.clone()));
    }

    pub(super) fn courier_turn(&mut self, key: &Key) -> Check {
        let Some(order) = self.stored().get(key).cloned() else { return Ok(()) };
        if order.owner_task().is_none_or(|(_, uid)| self.stored().with_uid(Resource::Task, uid).is_none()) {
            return self.write(Actor::Courier, &Request::Delete(order.reference()));
        }
        let phase = match (order.phase(), self.errands.get(&order.uid)) {
            ("Pending", _) => self.deliver(&order)?,
            ("", _) if order.value["spec"]["eager"] == true => self.deliver(&order)?,
            (_, Some(errand)) if errand.ends <= self.now => {
                let phase = if errand.outcome == StepOutcome::Succeeded { "Succeeded" } else { "Failed" };
                self.end_errand(&order, None);
                phase
            }
            _ => return Ok(()),
        };
        self.write(Actor::Courier, &Request::SetStatus(order.versioned_reference(), json!({"phase": phase})))
    }

    /// Gives the order's next phase.
    fn deliver(&mut self, order: &Object) -> Check<&'static str> {
        let (ends, fault) = self.plan_step();
        let is_away = self.server.silent_since.contains_key(order.node_name());
        let work = order.owner_task().zip(order.annotation(names::annotation::STEP));
        let Some(((_, task_uid), step)) = work.filter(|_| !is_away && fault != Some(StepFault::CannotPull)) else {
            self.reached.insert("order: undelivered");
            return Ok("Undelivered");
        };
        self.log(|| format!("Courier: starts {}", order.key));
        self.reached.insert("order: ran");
        let task = self.oracle.check_start(facts!(self), task_uid, step)?;
        let outcome = if fault == Some(StepFault::Fails) { StepOutcome::Failed } else { StepOutcome::Succeeded };
        self.errands.insert(order.uid.clone(), Errand { task, step: step.into(), ends, outcome });
        self.schedule_at(ends, Happening::CourierTurn(order.key.clone()));
        Ok("Running")
    }

    fn end_errand(&mut self, order: &Object, cut_short: Option<StepOutcome>) {
        if let Some(Errand { task, step, outcome, .. }) = self.errands.remove(&order.uid) {
            self.oracle.note_work_ended(&task, &step, cut_short.unwrap_or(outcome));
        }
    }
}
