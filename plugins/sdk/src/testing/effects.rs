//! Applies decisions to a [`Scene`] in the order, and with the refusals, that the host would.

use phasegate_contract::{Decision, ObjectRef, Operation, Refusal, Verb};

use super::Scene;
use crate::{Phases, Value, json};

/// More passes than any job needs to come to rest.
const MAX_PASSES: usize = 100;

impl Scene {
    /// Decides and applies until nothing changes, and returns the last decision.
    ///
    /// # Panics
    /// If a handler fails, asks for a phase that its manifest does not allow, or never comes to rest.
    pub fn settle<P: Phases>(&mut self, job: &ObjectRef) -> Decision {
        for _ in 0..MAX_PASSES {
            let before = (self.version, self.refused.clone());
            let decision = self.pass::<P>(job);
            if before == (self.version, self.refused.clone()) {
                return decision;
            }
        }
        panic!("{job} is still changing after {MAX_PASSES} passes");
    }

    /// One pass of the job loop: holds or drops the finalizer, decides, and applies the decision.
    pub fn pass<P: Phases>(&mut self, job: &ObjectRef) -> Decision {
        let kind = P::manifest().job.expect("a job plugin's manifest names its kind");
        if self.object(job).is_null() {
            return Decision::default();
        }
        let deleting = !self.object(job)["metadata"]["deletionTimestamp"].is_null();
        if !deleting {
            self.hold_finalizer(job, kind.finalizer.as_deref(), true);
        }
        let Some(decision) = self.decide::<P>(job).unwrap_or_else(|error| panic!("{job}: {error}")) else {
            self.hold_finalizer(job, kind.finalizer.as_deref(), false);
            return Decision::default();
        };
        let mut phase = kind.phase_of(self.object(job)).to_owned();
        for effect in &decision.effects {
            if let Operation::SetStatus { status } = &effect.operation {
                let next = kind.phase_of(&json!({"status": status})).to_owned();
                assert!(kind.allows(&phase, &next), "the manifest has no transition from {phase:?} to {next:?}");
                phase = next;
            }
        }
        self.apply(job, &decision);
        decision
    }

    /// Applies a decision's effects. To play a crash, cut its effects short first.
    pub fn apply(&mut self, job: &ObjectRef, decision: &Decision) {
        let (mut refused, mut stopped_groups) = (Vec::new(), Vec::new());
        for effect in &decision.effects {
            if stopped_groups.contains(&&None) || stopped_groups.contains(&&effect.group) {
                continue;
            }
            if let Err(refusal) = self.run(job, &effect.operation) {
                refused.push(*refusal);
                stopped_groups.push(&effect.group);
            }
        }
        self.refused.insert(job.uid.clone(), refused);
    }

    pub(super) fn run(&mut self, job: &ObjectRef, operation: &Operation) -> Result<(), Box<Refusal>> {
        match operation {
            Operation::SetStatus { status } => self.change(job, |object| object["status"] = status.clone()),
            Operation::Create { object } => {
                self.admit(Verb::Create, &ObjectRef::of(object))?;
                self.add(object.clone());
            }
            Operation::Patch { target, patch } => {
                self.admit(Verb::Patch, target)?;
                self.patch(target, patch.clone());
            }
            Operation::PatchStatus { target, patch } => {
                self.admit(Verb::PatchStatus, target)?;
                self.patch(target, json!({"status": patch}));
            }
            Operation::Delete { target } => self.admit(Verb::Delete, target).map(|()| self.delete(target))?,
            Operation::Evict { target } => self.admit(Verb::Evict, target).map(|()| self.delete(target))?,
            Operation::Event { reason, message, .. } => self.events.push((reason.clone(), message.clone())),
            #[allow(unreachable_patterns, reason = "a build that includes the host sees every variant")]
            other => panic!("a Scene cannot apply {other:?}"),
        }
        Ok(())
    }

    fn admit(&self, verb: Verb, target: &ObjectRef) -> Result<(), Box<Refusal>> {
        let stored = self.object(target);
        let planned = self.refuse.iter().find(|(refused, name, _)| *refused == verb && *name == target.name);
        let (code, reason) = match planned {
            Some((_, _, code)) => (*code, "Refused"),
            None if verb == Verb::Create && !stored.is_null() => (409, "AlreadyExists"),
            None if verb != Verb::Create && stored["metadata"]["uid"] != target.uid => (404, "NotFound"),
            None => return Ok(()),
        };
        let message = format!("{verb} of {target}: {reason}");
        Err(Box::new(Refusal::new(verb, target.clone(), code, reason, &message)))
    }

    fn hold_finalizer(&mut self, job: &ObjectRef, finalizer: Option<&str>, hold: bool) {
        let Some(finalizer) = finalizer.map(Value::from) else { return };
        let mut finalizers = self.object(job)["metadata"]["finalizers"].as_array().cloned().unwrap_or_default();
        if finalizers.contains(&finalizer) != hold {
            finalizers.retain(|other| *other != finalizer);
            finalizers.extend(hold.then_some(finalizer));
            self.patch(job, json!({"metadata": {"finalizers": finalizers}}));
        }
    }
}
