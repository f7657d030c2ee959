//! Carries out a decision on a case's objects, as the host and the API server would.

use phasegate_contract::{Effect, JobKind, ObjectRef, Operation, Refusal, Timestamp};
use serde_json::{Value, json};

use super::Cluster;
use super::definition::Definition;
use super::scope::misplaced;

pub(super) struct Server<'a> {
    pub cluster: &'a mut Cluster,
    pub kind: &'a JobKind,
    pub definition: Option<&'a Definition>,
    pub now: Timestamp,
}

#[derive(Default)]
pub(super) struct Applied {
    /// Each object before and after a write. Null stands for one that does not exist.
    pub writes: Vec<[Value; 2]>,
    pub refused: Vec<Refusal>,
    pub mistakes: Vec<String>,
}

impl Server<'_> {
    pub fn apply(mut self, effects: &[Effect]) -> Applied {
        let (job, mut applied, mut stopped_groups) = (ObjectRef::of(&self.cluster.job), Applied::default(), Vec::new());
        // A case may leave out its job's namespace, and what the plugin makes beside the job then has none either.
        let knows_namespace = job.namespace.is_some() || self.definition.is_some_and(|it| it.is_cluster_scoped);
        for Effect { group, operation } in effects {
            let is_stopped = stopped_groups.contains(&&None) || stopped_groups.contains(&group);
            let Some((verb, target)) = operation.write(&job).filter(|_| !is_stopped) else { continue };
            applied.mistakes.extend(misplaced(&target).filter(|_| knows_namespace));
            if let Err((code, reason)) = self.write(&target, target.uid == job.uid, operation, &mut applied) {
                let message = format!("cannot {verb} {target}: {reason}");
                applied.refused.push(Refusal::new(verb, target, code, reason, &message));
                stopped_groups.push(group);
            }
        }
        applied
    }

    /// An error is the API server's code and reason.
    fn write(
        &mut self,
        target: &ObjectRef,
        is_job: bool,
        operation: &Operation,
        applied: &mut Applied,
    ) -> Result<(), (u16, &'static str)> {
        let mut before = if is_job { self.cluster.job.clone() } else { self.cluster.find(target) };
        let definition = self.definition.filter(|_| target.kind() == self.kind.kind());
        definition.iter().for_each(|definition| definition.serve(&mut before));
        let mut after = self.written(&before, target, operation)?;
        if target.kind() == self.kind.kind() && !before.is_null() && !after.is_null() {
            // The sandbox has followed the job's own phase. The live host checks that of its other jobs.
            let (from, to) = (self.kind.phase_of(&before), self.kind.phase_of(&after));
            if !is_job && !self.kind.allows(from, to) {
                applied.mistakes.push(format!("{target} may not go from phase {from:?} to {to:?}"));
            }
        }
        if let Some(definition) = definition.filter(|_| !after.is_null()) {
            let is_status = matches!(operation, Operation::SetStatus { .. } | Operation::PatchStatus { .. });
            if !definition.admit(&before, &mut after, is_status, &mut applied.mistakes) {
                return Err((422, "Invalid"));
            }
        }
        if after != before {
            self.cluster.store(target, is_job, &mut after);
            applied.writes.push([before, after]);
        }
        Ok(())
    }

    fn written(&self, before: &Value, target: &ObjectRef, operation: &Operation) -> Result<Value, (u16, &'static str)> {
        let mut after = before.clone();
        match operation {
            Operation::Create { .. } if !before.is_null() => return Err((409, "AlreadyExists")),
            Operation::Create { object } => {
                let metadata = json!({"uid": self.cluster.next_uid(), "creationTimestamp": format!("{:.0}", self.now)});
                after = object.clone();
                json_patch::merge(&mut after, &json!({"metadata": metadata}));
            }
            _ if before["metadata"]["uid"] != *target.uid => return Err((404, "NotFound")),
            Operation::SetStatus { status } => after["status"] = status.clone(),
            Operation::PatchStatus { patch, .. } => json_patch::merge(&mut after, &json!({"status": patch})),
            Operation::Patch { patch, .. } => json_patch::merge(&mut after, patch),
            Operation::Delete { .. } | Operation::Evict { .. } => Cluster::mark_deleted(&mut after, self.now),
            Operation::Event { .. } => {}
        }
        let metadata = &after["metadata"];
        let has_finalizers = metadata["finalizers"].as_array().is_some_and(|finalizers| !finalizers.is_empty());
        // The job has the host's finalizer, whether or not the case says so.
        let is_held = has_finalizers || metadata["uid"] == self.cluster.job["metadata"]["uid"];
        Ok(if metadata["deletionTimestamp"].is_null() || is_held { after } else { Value::Null })
    }
}
