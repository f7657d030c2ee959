//! The job's status follows its rollout, which the host runs.

use phasegate_sdk::{Context, Decision, Ending, Job, JobKind, NoSettings, Phases, Result};

use crate::api::{self, Phase, Status};

pub fn diagram() -> JobKind {
    JobKind::new(api::kind())
        .transition("", &["Running", "Succeeded", "Failed"])
        .transition("Running", &["Succeeded", "Failed"])
        .outcomes(&["Succeeded"], &["Failed"])
        .node_fields("/spec/nodeNames", "/spec/labelSelector")
}

impl Phases for crate::NodeRepairJob {
    fn should_reconcile(_cx: &Context<NoSettings>, job: &Job<Self>) -> bool {
        matches!(job.status.phase, None | Some(Phase::Running))
    }

    fn handle_phase(cx: &Context<NoSettings>, job: &Job<Self>) -> Result<Decision> {
        let mut decision = Decision::default();
        let Some(progress) = cx.progress()? else { return Ok(decision) };
        let (phase, reason) = match progress.conclusion {
            None => (Phase::Running, String::new()),
            Some(conclusion) if conclusion.ending == Ending::Succeeded => (Phase::Succeeded, String::new()),
            Some(conclusion) => (Phase::Failed, conclusion.reason),
        };
        let (succeeded_nodes, failed_nodes) = (progress.totals.succeeded, progress.totals.failures());
        let status = Status { phase: Some(phase), reason, succeeded_nodes, failed_nodes };
        if status != job.status {
            decision.set_status(&status);
        }
        Ok(decision)
    }
}
