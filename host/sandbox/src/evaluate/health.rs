//! Asks the guards that judge health whether a job's wave may go on soaking.

use std::sync::Arc;

use phasegate_api::{GuardMode, MAX_BATCH, Ruling};
use phasegate_contract::{Hold, ObjectRef, Passage, Verdict};

use super::{Caller, Failure, FrozenJob, GatedJob, Guard, OnGuardFailure, Stack};

impl Stack {
    /// Whether a wave's soak counts only while [`health`](Self::health) accepts.
    pub fn judges_health(&self) -> bool {
        self.guards.iter().any(judges_health)
    }

    /// The first objection of such a guard, to the job or to one of the wave's nodes, as a deferral.
    pub async fn health(
        &self,
        caller: &impl Caller,
        job: GatedJob,
        frozen_job: &FrozenJob,
        nodes: &[Arc<str>],
    ) -> Result<Ruling, Failure> {
        let judges = Self { owner: None, guards: self.guards.iter().filter(|it| judges_health(it)).cloned().collect() };
        for plugin in judges.gate_names() {
            if let Passage::Closed(hold) = judges.gate(caller, &plugin, job.clone()).await.passage? {
                return Ok(Ruling { plugin, verdict: Verdict::Defer(hold) });
            }
        }
        for batch in nodes.chunks(MAX_BATCH) {
            let rulings = judges.verdicts(caller, frozen_job, batch, OnGuardFailure::FailBatch).await?;
            for (node, Ruling { plugin, verdict }) in batch.iter().zip(rulings) {
                let (reason, until) = match verdict {
                    Verdict::Accept | Verdict::Skip(_) => continue,
                    Verdict::Defer(hold) => (hold.reason, hold.until),
                    Verdict::Reject(reason) => (reason, None),
                };
                let node = ObjectRef::of(&serde_json::from_str(node).unwrap_or_default()).name;
                let hold = Hold { reason: format!("node {node}: {reason}"), until };
                return Ok(Ruling { plugin, verdict: Verdict::Defer(hold) });
            }
        }
        Ok(Ruling { plugin: String::new(), verdict: Verdict::Accept })
    }
}

/// A guard that is not running may be one that does, and it is what the job waits for in any case.
fn judges_health(guard: &Guard) -> bool {
    guard.mode == GuardMode::Enforce && guard.plugin.as_ref().ok().is_none_or(|plugin| plugin.manifest().judges_health)
}
