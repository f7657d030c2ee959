//! Tells of what has happened to a job since its last pass: that it has failed, that it needs a person, and who
//! has steered it.

use phasegate_api::JobWait;
use phasegate_api::names::annotation::STEERING;
use phasegate_api::steering::{self, Verb};
use phasegate_contract::{Ending, EventType, Needs};

use super::{JobContext, KindContext};
use crate::metrics::{Alert, Counted};

/// How the job stood at its last pass. All is `None` before the first.
#[derive(Default)]
pub struct News {
    had_failed: Option<bool>,
    steering: Option<String>,
    need: Option<(Needs, Counted)>,
}

impl News {
    /// Counts the job for an alert while one of its waits needs a person, and says so in an Event when that begins.
    pub fn count_needs(&mut self, KindContext { host, .. }: &KindContext, cx: &JobContext, waits: &[JobWait]) {
        let is_over = cx.owner.kind.is_final(&cx.phase) && !cx.job.deleting;
        let first = waits.iter().find_map(|wait| Some((wait.needs?, wait))).filter(|_| !is_over);
        if first.map(|(needs, _)| needs) == self.need.as_ref().map(|(needs, _)| *needs) {
            return;
        }
        self.need = first.map(|(needs, wait)| {
            let alert = if needs == Needs::Approval { Alert::NeedsApproval } else { Alert::NeedsRepair };
            host.events.publish_throttled(&cx.job.reference(), alert.event_type(), alert.reason(), &wait.to_string());
            (needs, host.metrics.alert(alert, &cx.owner.kind.kind()))
        });
    }

    pub fn publish(&mut self, KindContext { host, rollouts, .. }: &KindContext, cx: &JobContext) {
        let (job, log) = (cx.job.reference(), cx.job.annotation(STEERING));
        host.events.publish_steering(&job, &job.uid, self.steering.replace(log.into()).as_deref(), log);

        let has_failed = cx.owner.kind.failed.contains(&cx.phase);
        if self.had_failed.replace(has_failed) != Some(false) || !has_failed {
            return;
        }
        let rollout = rollouts.read(&cx.reference, cx.owner.kind.is_final(&cx.phase));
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
