//! Asks again all that a task's dispatch asked, for a task that has waited since.

use std::sync::Arc;

use phasegate_api::Ruling;
use phasegate_contract::{Passage, Step, Verdict};

use super::{Caller, Failure, FrozenJob, GatedJob, OnGuardFailure, Stack};

impl Stack {
    /// The ruling on one node. A grant that `steps` now lack and a closed gate both defer it.
    pub async fn recheck(
        &self,
        caller: &impl Caller,
        job: GatedJob,
        frozen_job: &FrozenJob,
        node: Arc<str>,
        steps: &[Step],
    ) -> Result<Ruling, Failure> {
        if let Some(owner) = &self.owner
            && let Err(denied) = owner.plugin.allows_steps(steps)
        {
            return Ok(Ruling { plugin: owner.plugin.name().into(), verdict: Verdict::defer(denied.to_string()) });
        }
        for plugin in self.gate_names() {
            if let Passage::Closed(hold) = self.gate(caller, &plugin, job.clone()).await.passage? {
                return Ok(Ruling { plugin, verdict: Verdict::Defer(hold) });
            }
        }
        Ok(self.verdicts(caller, frozen_job, &[node], OnGuardFailure::FailBatch).await?.remove(0))
    }
}
