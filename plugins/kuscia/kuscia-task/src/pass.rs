//! One pass over a task, and the status that it leads to.

use kuscia::status;
use kuscia::task::{Phase, Status};
use phasegate_sdk::{Context, Decision, EventType, Job, Timestamp};

use crate::{KusciaTask, Settings};

pub struct Pass<'a> {
    pub cx: &'a Context<'a, Settings>,
    pub task: &'a Job<KusciaTask>,
    pub now: Timestamp,
    /// The status to write. It starts as a copy of the task's.
    pub status: Status,
}

impl<'a> Pass<'a> {
    pub fn new(cx: &'a Context<'a, Settings>, task: &'a Job<KusciaTask>) -> Self {
        let (now, mut status) = (status::now(cx), task.status.clone());
        status.start_time.get_or_insert(now);
        Self { cx, task, now, status }
    }

    /// Writes the status if it has changed.
    pub fn write(&self) -> Decision {
        status::write(self.now, &self.task.status, &self.status)
    }

    pub fn explain(&mut self, reason: &str, message: &str) {
        (self.status.reason, self.status.message) = (reason.into(), status::brief(message));
    }

    /// Records the failure. The clean-up follows in the next pass.
    pub fn fail(mut self, reason: &str, message: &str) -> Decision {
        self.status.phase = Some(Phase::Failed);
        self.explain(reason, message);
        let mut decision = self.write();
        decision.event(EventType::Warning, reason, self.status.message);
        decision
    }
}
