//! The writes that start a step's work and have not been answered for certain: the create of a pod or an object, and
//! an object's first status.
//!
//! A write that got no answer can still be stored. Sending it again could run the step twice, since the first pod may
//! be gone by the time that the other lands, and letting go of the task could run it on a node that is not ours. So the
//! task waits until its pod is seen, or until the write can no longer land and a read has shown whether it did.

use std::collections::BTreeMap;

use jiff::Timestamp;
use phasegate_contract::ObjectRef;

use super::pod_spec;
use crate::pass::Pass;
use crate::protocol::{ErrorKind, Key, Reply, Request};
use crate::time::Delay;

/// By task name.
#[derive(Debug, Default)]
pub(super) struct Starts(BTreeMap<String, Start>);

#[derive(Debug)]
struct Start {
    target: ObjectRef,
    /// While the write is in doubt: the time for which it can still land.
    doubt: Option<Delay>,
}

impl Starts {
    pub fn sent(&mut self, task: &str, target: ObjectRef) {
        self.0.insert(task.into(), Start { target, doubt: None });
    }

    /// Whether it is not yet certain that the task's write has been stored or never will be.
    pub fn is_pending(&self, task: &str) -> bool {
        self.0.contains_key(task)
    }

    pub fn pod_seen(&mut self, task: &str, place: &str) {
        if self.0.get(task).is_some_and(|start| pod_spec::place_of(&start.target) == place) {
            self.forget(task);
        }
    }

    pub fn forget(&mut self, task: &str) {
        self.0.remove(task);
    }

    /// Takes in any reply of the run, and acts on those to such a write or to the read that follows one.
    pub fn replied(&mut self, key: &Key, reply: &Reply, pass: &mut Pass) {
        let (Key::Task(task) | Key::Doubt { task, .. }) = key else { return };
        if matches!(key, Key::Doubt { .. }) {
            // A read that fails is tried again after another delay, and not by the key's backoff.
            pass.requests.abandon(key);
        }
        let Some(start) = self.0.get_mut(task) else { return };
        let is_in_doubt = match (key, start.doubt) {
            (Key::Task(_), None) => reply.as_ref().is_err_and(|error| error.kind == ErrorKind::InDoubt),
            (Key::Doubt { target, .. }, Some(_)) if *target == start.target.name => reply.is_err(),
            _ => return,
        };
        if is_in_doubt {
            start.doubt = Some(Delay::new(pass.now, pass.shared.config.write_timeout));
        } else {
            self.forget(task);
        }
    }

    /// Reads the target once the write can no longer land. Until then, gives the time from which it cannot.
    pub fn check(&mut self, task: &str, pass: &mut Pass) -> Option<Timestamp> {
        let Start { target, doubt: Some(doubt) } = self.0.get_mut(task)? else { return None };
        let end = doubt.wait_out(pass.now);
        if end.is_none() {
            pass.send(Key::Doubt { task: task.into(), target: target.name.clone() }, Request::Refresh(target.clone()));
        }
        end
    }
}
