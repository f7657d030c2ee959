//! Makes a job's one NodeRollout from its first plan.

use std::sync::Arc;
use std::time::Duration;

use phasegate_api::NodeRollout;
use phasegate_api::names::{self, annotation};
use phasegate_cluster::Object;
use phasegate_contract::{Conclusion, Ending, EventType, Progress, truncate};
use phasegate_rollout::freeze;
use phasegate_sandbox::CallError;
pub use phasegate_sandbox::frozen_job;
use serde_json::{Value, json};

use super::Rollouts;
use crate::jobs::{JobContext, Stop};

const SYNC_PATIENCE: Duration = Duration::from_secs(1);
const MAX_REASON_BYTES: usize = 2048;

impl Rollouts {
    /// Plans the job's rollout, unless it has one or has ended. A plan that is refused
    /// makes no rollout, and the job reads the reason as the conclusion of its progress.
    pub(crate) async fn ensure(self: &Arc<Self>, cx: &JobContext) -> Result<(), Stop> {
        if cx.owner.kind.is_final(&cx.phase) {
            return Ok(());
        }
        let _ = tokio::time::timeout(SYNC_PATIENCE, self.stores.synced()).await;
        if let Some(cause) = self.stores.essential().iter().find_map(|store| store.unavailable()) {
            return Err(Stop::Delay(cause.0));
        }
        let (host, plugin, name) = (&self.host, &cx.owner.plugin, NodeRollout::name_for(&cx.reference));
        if let Some(rollout) = self.stores.rollouts.peek(None, &name) {
            self.warn_of_edits(cx, &rollout);
            return Ok(());
        }
        let plan = match cx.calls.finish(plugin, plugin.plan_rollout(&cx.calls.env, cx.job.json()).await) {
            Err(CallError::Plugin(reason)) => return self.refuse(cx, &reason),
            other => other?,
        };
        let Some(plan) = plan else {
            host.board.withdraw(&cx.reference.uid);
            return Ok(());
        };
        let job = frozen_job(cx.job.value(), &cx.owner.kind);
        let policy = job["metadata"]["annotations"][annotation::ROLLOUT].as_str().map(str::to_owned);
        let operator = &plugin.config().rollout;
        let frozen = freeze(cx.reference.clone(), job, &plan, operator, policy.as_deref(), &self.current().fleet);
        let mut rollout = match frozen {
            Ok(spec) => NodeRollout::new(&name, spec),
            Err(error) => return self.refuse(cx, &error.to_string()),
        };
        rollout.metadata.labels = Some([(names::label::JOB_UID.into(), cx.reference.uid.clone())].into());
        rollout.metadata.finalizers = Some(vec![names::FINALIZER.into()]);
        host.board.withdraw(&cx.reference.uid);
        match host.writer.create(&json!(rollout)).await {
            Err(error) if matches!(error.code(), Some(400 | 413 | 422)) => {
                self.refuse(cx, &format!("the API server refuses the job's rollout: {error}"))
            }
            Err(error) if !error.is_already_exists() => Err(error.into()),
            _ => Ok(()),
        }
    }

    fn refuse(&self, cx: &JobContext, reason: &str) -> Result<(), Stop> {
        let conclusion = Conclusion { ending: Ending::Invalid, reason: truncate(reason, MAX_REASON_BYTES) };
        self.host.board.publish(&cx.reference.uid, &Progress { conclusion: Some(conclusion), ..Progress::default() });
        Ok(())
    }

    fn warn_of_edits(&self, cx: &JobContext, rollout: &Object) {
        let Ok(rollout) = rollout.view::<NodeRollout>() else { return };
        let (planned, now) = (&rollout.spec.frozen_job, frozen_job(cx.job.value(), &cx.owner.kind));
        let policy = |job: &Value| job["metadata"]["annotations"][annotation::ROLLOUT].clone();
        if planned["spec"] != now["spec"] || policy(planned) != policy(&now) {
            let message = "the job was edited after its rollout began, which goes on as planned; \
                           to apply the edit, cancel the job and create another";
            self.host.events.say(&cx.job.reference(), EventType::Warning, "SpecChanged", message);
        }
    }
}
