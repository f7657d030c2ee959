//! One pass over a job, and the status that it leads to.

use kuscia::status;
use phasegate_sdk::{Context, Decision, EventType, Job, Timestamp};

use crate::job::{Phase, Status};
use crate::tasks::{self, LiveTask};
use crate::{KusciaJob, Settings, scheduling};

#[derive(Clone)]
pub struct Pass<'a> {
    pub cx: &'a Context<'a, Settings>,
    pub job: &'a Job<KusciaJob>,
    pub now: Timestamp,
    pub tasks: &'a [LiveTask],
    /// The status to write. It starts as a copy of the job's, with the phases that its tasks now have.
    pub status: Status,
}

impl<'a> Pass<'a> {
    pub fn new(cx: &'a Context<'a, Settings>, job: &'a Job<KusciaJob>, tasks: &'a [LiveTask]) -> Self {
        let (now, mut status) = (status::now(cx), job.status.clone());
        status.start_time.get_or_insert(now);
        status.task_status = tasks::observe(&job.status.task_status, tasks);
        Self { cx, job, now, tasks, status }
    }

    /// Writes the status if it has changed.
    pub fn write(&self) -> Decision {
        status::write(self.now, &self.job.status, &self.status)
    }

    /// Moves on to a phase that needs no explanation.
    pub fn enter(self, phase: Phase) -> Decision {
        self.enter_because(phase, "", "")
    }

    pub fn enter_because(mut self, phase: Phase, reason: &str, message: &str) -> Decision {
        self.status.phase = Some(phase);
        self.status.conditions.remove(scheduling::HELD);
        (self.status.reason, self.status.message) = (reason.into(), status::brief(message));
        let mut decision = self.write();
        if !reason.is_empty() {
            let is_bad = matches!(phase, Phase::Failed | Phase::ApprovalReject);
            decision.event(if is_bad { EventType::Warning } else { EventType::Normal }, reason, self.status.message);
        }
        decision
    }

    /// Records for every party how a command went, such as `JobStopStageSucceeded`.
    pub fn set_stage(&mut self, stage: &str) {
        for domain in self.job.spec.domains() {
            self.status.stage_status.insert(domain.into(), stage.into());
        }
    }
}
