//! Deletes the object of a step that is over, and then the task's note of it.

use std::collections::BTreeMap;

use phasegate_api::{NodeTask, NodeTaskStatus};

use super::moves::ObjectStep;
use crate::pass::Pass;
use crate::protocol::{ErrorKind, Key, Reply, Request};
use crate::tasks::status::set_status;

/// By task name: the UID of the object that is being deleted, and whether that is done.
#[derive(Debug, Default)]
pub struct Cleanups(BTreeMap<String, (String, bool)>);

impl Cleanups {
    pub fn advance(&mut self, name: &str, task: Option<&NodeTask>, pass: &mut Pass) {
        let key = Key::StepObject(name.into());
        let is_over = |task: &&NodeTask| ObjectStep::of(task).is_none_or(|step| !step.is_noted);
        let left = task.filter(is_over).and_then(|task| Some((task, task.status.as_ref()?)));
        let Some((task, status, object)) = left.and_then(|(task, it)| Some((task, it, it.step_object.as_ref()?)))
        else {
            self.0.remove(name);
            return pass.requests.abandon(&key);
        };
        // An object that was never seen cannot be told from another. If it exists, it goes with its task.
        if object.uid.is_empty() {
            self.0.insert(name.into(), (String::new(), true));
        }
        if self.0.get(name) == Some(&(object.uid.clone(), true)) {
            pass.send(key, set_status(task, &NodeTaskStatus { step_object: None, ..status.clone() }));
        } else if pass.send(key, Request::Delete(object.clone())) {
            self.0.insert(name.into(), (object.uid.clone(), false));
        }
    }

    pub fn is_busy(&self) -> bool {
        !self.0.is_empty()
    }

    /// A delete that the host may not make is left to the garbage collector too.
    pub fn replied(&mut self, key: &Key, reply: &Reply) {
        let Key::StepObject(task) = key else { return };
        let is_final = |kind| matches!(kind, ErrorKind::NotFound | ErrorKind::Forbidden | ErrorKind::Invalid);
        if let Some((_, is_done)) = self.0.get_mut(task) {
            *is_done |= reply.as_ref().map_or_else(|error| is_final(error.kind), |_| true);
        }
    }
}
