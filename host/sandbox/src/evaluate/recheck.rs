//! Asks again all that dispatch asked, for tasks that have waited since.

use std::sync::Arc;

use phasegate_api::Ruling;
use phasegate_contract::{Passage, Step, Verdict};

use super::{Caller, Failure, FrozenJob, GatedJob, OnGuardFailure, Stack};

impl Stack {
    /// One ruling for each task, which is a Node with the steps that remain. A grant that those now lack defers the
    /// task, and a closed gate defers all.
    pub async fn recheck(
        &self,
        caller: &impl Caller,
        job: GatedJob,
        frozen_job: &FrozenJob,
        tasks: Vec<(Arc<str>, Vec<Step>)>,
    ) -> Result<Vec<Ruling>, Failure> {
        let denials: Vec<_> = tasks.iter().map(|(_, steps)| self.denial(frozen_job, steps)).collect();
        let allowed = tasks.into_iter().zip(&denials).filter(|(_, denial)| denial.is_none());
        let nodes: Vec<_> = allowed.map(|((node, _), _)| node).collect();
        let mut rulings = self.gates_and_verdicts(caller, job, frozen_job, &nodes).await?.into_iter();
        Ok(denials.into_iter().filter_map(|denial| denial.or_else(|| rulings.next())).collect())
    }

    fn denial(&self, frozen_job: &FrozenJob, steps: &[Step]) -> Option<Ruling> {
        let plugin = &self.owner.as_ref()?.plugin;
        let denied = plugin.allows_steps(&frozen_job.json(), steps).err()?;
        Some(Ruling { plugin: plugin.name().into(), verdict: Verdict::defer(denied.to_string()) })
    }

    async fn gates_and_verdicts(
        &self,
        caller: &impl Caller,
        job: GatedJob,
        frozen_job: &FrozenJob,
        nodes: &[Arc<str>],
    ) -> Result<Vec<Ruling>, Failure> {
        if nodes.is_empty() {
            return Ok(Vec::new());
        }
        for plugin in self.gate_names() {
            if let Passage::Closed(hold) = self.gate(caller, &plugin, job.clone()).await.passage? {
                return Ok(vec![Ruling { plugin, verdict: Verdict::Defer(hold) }; nodes.len()]);
            }
        }
        self.verdicts(caller, frozen_job, nodes, OnGuardFailure::FailBatch).await
    }
}
