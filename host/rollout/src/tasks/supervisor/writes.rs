//! The supervisor's writes: to a task, and to the pod or object of its step.

use jiff::Timestamp;
use phasegate_api::NodeTask;
use phasegate_contract::{ObjectRef, Run, StepOutcome};
use serde_json::{Value, json};

use super::Supervisor;
use crate::fleet::NodeFacts;
use crate::meta::Meta;
use crate::pass::Pass;
use crate::protocol::{Key, Request};
use crate::tasks::objects::Move;
use crate::tasks::status::{end_step, set_status};

const OLD_DEFINITION: &str = "the API server drops fields of the task, as its NodeTask definition is older than the host; run `phasegate install`";

impl Supervisor {
    /// Whether the pod of an earlier step may still be running.
    pub(super) fn may_have_pod(&self, name: &str, task: &NodeTask, pass: &Pass) -> bool {
        let has_pod_steps = || task.spec.steps.iter().any(|step| matches!(step.run, Run::Pod { .. }));
        self.pods.any_may_run(name, task) || (pass.shared.pods_unknown.is_some() && has_pod_steps())
    }

    pub(super) fn tend_pod(&mut self, name: &str, task: &NodeTask, pass: &mut Pass) {
        let tend = || self.pods.tend(name, task, &pass.shared.config.namespace, pass.now);
        match pass.shared.pods_unknown.is_none().then(tend).flatten() {
            Some(Request::Create(pod)) => {
                let reference = ObjectRef::of(&pod);
                if self.send_step(name, task, "cannot create the step's pod", Request::Create(pod), pass) {
                    self.starts.sent(name, reference);
                }
            }
            Some(Request::SetStatus(target, status)) if status["retry"].is_object() => {
                self.write_fields(name, task, Request::SetStatus(target, status), pass);
            }
            other => pass.want(Key::Task(name.into()), other),
        }
    }

    /// Gives the time at which to look again.
    pub(super) fn tend_object(
        &mut self,
        name: &str,
        task: &NodeTask,
        node: &NodeFacts,
        pass: &mut Pass,
    ) -> Option<Timestamp> {
        let (next, look_at) = self.objects.tend(name, task, node, &mut self.heartbeats, pass);
        // What the plugin makes of a timeout comes at once, and may show that the node is broken.
        if task.phase().is_final() && next != Move::Rest && !self.objects.has_failed(name) {
            self.recovering.insert(name.into());
        }
        let key = Key::Task(name.into());
        let (failure, target, request) = match next.clone() {
            Move::Create(it) => ("cannot create the step's object", ObjectRef::of(&it), Request::Create(it)),
            Move::Start(it, status) => {
                ("cannot give the step's object its status", it.clone(), Request::SetStatus(it, status))
            }
            Move::Withdraw(object) => {
                if pass.send(key, Request::Delete(object)) {
                    self.objects.sent(name, &next);
                }
                return look_at;
            }
            Move::WriteStatus(status) => {
                self.write_fields(name, task, set_status(task, &status), pass);
                return look_at;
            }
            Move::Rest => {
                pass.requests.abandon(&key);
                return look_at;
            }
            Move::Undecided => return look_at,
        };
        if self.send_step(name, task, failure, request, pass) {
            self.starts.sent(name, target);
            self.objects.sent(name, &next);
            self.objects.look(name, task, true, None, pass);
        }
        look_at
    }

    pub(super) fn patch_spec(&mut self, name: &str, task: &NodeTask, spec: Value, pass: &mut Pass) {
        self.write_fields(name, task, Request::Patch(Meta::of_task(task).reference, json!({"spec": spec})), pass);
    }

    /// A write that was stored and changed nothing is not sent again, as that would go on for ever.
    fn write_fields(&mut self, name: &str, task: &NodeTask, write: Request, pass: &mut Pass) {
        let key = Key::Task(name.into());
        if self.field_writes.get(name) == Some(&write) && !pass.requests.is_unanswered(&key) {
            self.waits.show(name, task, "", OLD_DEFINITION);
        } else if pass.send(key, write.clone()) {
            self.field_writes.insert(name.into(), write);
        }
    }

    /// Sends the request that a step consists of, and says whether it did. A refusal would only be repeated, so it
    /// fails the step with `failure` instead.
    pub(super) fn send_step(
        &mut self,
        name: &str,
        task: &NodeTask,
        failure: &'static str,
        request: Request,
        pass: &mut Pass,
    ) -> bool {
        let key = Key::Task(name.into());
        if let Some(error) = pass.requests.take_refusal(&key, failure, pass.now) {
            self.refusals.insert(name.into(), format!("{failure}: {error}"));
        }
        let Some(refusal) = self.refusals.get(name) else { return pass.send_for(key, failure, request) };
        pass.send(key, set_status(task, &end_step(task, StepOutcome::Failed, refusal, pass.now)));
        false
    }
}
