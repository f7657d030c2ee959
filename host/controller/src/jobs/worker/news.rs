//! Tells of what has happened to a job since its last pass: that it has failed, and who has steered it.

use phasegate_api::NodeRollout;
use phasegate_api::names::annotation::STEERING;
use phasegate_api::steering::{self, Verb};
use phasegate_contract::{Ending, EventType};

use super::{JobContext, KindContext};

/// How the job stood at its last pass. Both fields are `None` before the first.
#[derive(Default)]
pub struct News {
    had_failed: Option<bool>,
    steering: Option<String>,
}

impl News {
    pub fn publish(&mut self, KindContext { host, rollouts, .. }: &KindContext, cx: &JobContext) {
        let (job, log) = (cx.job.reference(), cx.job.annotation(STEERING));
        host.events.publish_steering(&job, &job.uid, self.steering.replace(log.into()).as_deref(), log);

        let has_failed = cx.owner.kind.failed.contains(&cx.phase);
        if self.had_failed.replace(has_failed) != Some(false) || !has_failed {
            return;
        }
        let rollout = rollouts.of(&cx.reference).and_then(|rollout| rollout.view::<NodeRollout>().ok());
        let conclusion = rollout.as_ref().and_then(|rollout| rollout.conclusion());
        let is_cancelled = steering::read(log, &job.uid).last().is_some_and(|it| it.action == Verb::Cancel);
        if !is_cancelled && conclusion.is_none_or(|conclusion| conclusion.ending != Ending::Cancelled) {
            host.metrics.job_failures(&cx.owner.kind.kind()).inc();
            // A job's own words may quote a field that must not reach an Event.
            let message = format!("the job has ended as {}; `phasegate job status` says why", cx.phase);
            host.events.publish_throttled(&job, EventType::Warning, "JobFailed", &message);
        }
    }
}
