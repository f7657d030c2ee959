//! The step pods that are being created.
//!
//! A create that got no answer can still be stored. Sending it again could run the step twice, since the first pod may
//! be gone by the time that the other lands, and letting go of the task could run it on a node that is not ours. So the
//! task waits until its pod is seen, or until the create can no longer land and a read has shown that it did not.

use std::collections::BTreeMap;

use jiff::Timestamp;
use phasegate_contract::ObjectRef;

use crate::pass::Pass;
use crate::protocol::{ErrorKind, Key, Reply, Request};
use crate::time::Delay;

/// By task name.
#[derive(Debug, Default)]
pub(super) struct PodCreates(BTreeMap<String, PodCreate>);

#[derive(Debug)]
struct PodCreate {
    pod: ObjectRef,
    /// While the create is in doubt: the time for which it can still land.
    doubt: Option<Delay>,
}

impl PodCreates {
    pub fn sent(&mut self, task: &str, pod: ObjectRef) {
        self.0.insert(task.into(), PodCreate { pod, doubt: None });
    }

    /// Whether it is not yet certain that the task's pod exists or never will.
    pub fn is_pending(&self, task: &str) -> bool {
        self.0.contains_key(task)
    }

    pub fn pod_seen(&mut self, task: &str, pod: &str) {
        if self.0.get(task).is_some_and(|create| create.pod.name == pod) {
            self.forget(task);
        }
    }

    pub fn forget(&mut self, task: &str) {
        self.0.remove(task);
    }

    /// Takes in any reply of the run, and acts on those to a create or to the read that follows one.
    pub fn replied(&mut self, key: &Key, reply: &Reply, pass: &Pass) {
        let (Key::Task(task) | Key::StepPod { task, .. }) = key else { return };
        let Some(create) = self.0.get_mut(task) else { return };
        let is_in_doubt = match (key, create.doubt) {
            (Key::Task(_), None) => reply.as_ref().is_err_and(|error| error.kind == ErrorKind::InDoubt),
            (Key::StepPod { pod, .. }, Some(_)) if *pod == create.pod.name => reply.is_err(),
            _ => return,
        };
        if is_in_doubt {
            create.doubt = Some(Delay::new(pass.now, pass.shared.config.write_timeout));
        } else {
            self.forget(task);
        }
    }

    /// Reads the pod once its create can no longer land. Until then, gives the time from which it cannot.
    pub fn check(&mut self, task: &str, pass: &mut Pass) -> Option<Timestamp> {
        let PodCreate { pod, doubt: Some(doubt) } = self.0.get_mut(task)? else { return None };
        let end = doubt.wait_out(pass.now);
        if end.is_none() {
            pass.send(Key::StepPod { task: task.into(), pod: pod.name.clone() }, Request::Refresh(pod.clone()));
        }
        end
    }
}
