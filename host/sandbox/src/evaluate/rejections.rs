//! Asks whether a guard rejects a job that has no nodes.

use std::sync::Arc;

use phasegate_api::{GuardMode, World};
use phasegate_contract::{Duration, Hold};

use super::{Caller, Failure, Stack};
use crate::{CallError, Plugin};

/// How long a rejection stands if the guard read the clock to give it.
const TIMED_REJECTION: Duration = Duration::from_secs(60);

/// Why a job may not run as it is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rejection {
    pub guard: String,
    pub reason: String,
}

impl Stack {
    /// The first rejection by an enforcing guard. Without one, the first failure of such a guard.
    ///
    /// A node job has none, because guards reject its nodes: see [`Stack::verdicts`]. A guard that is not running is
    /// left out, because it holds the job at its gate.
    pub async fn rejection(&self, caller: &impl Caller, job: Arc<str>) -> Result<Option<Rejection>, Failure> {
        let mut failure = None;
        for guard in self.guards.iter().filter(|guard| guard.mode == GuardMode::Enforce) {
            let Some(plugin) = guard.plugin.as_ref().ok().filter(|plugin| self.may_reject(plugin)) else { continue };
            match caller.finish(plugin, plugin.reject_job(caller.env(), job.clone()).await) {
                Ok(Some(reason)) => return Ok(Some(Rejection { guard: guard.name.clone(), reason })),
                Ok(None) => {}
                Err(error) => failure = failure.or(Some(Failure::reported(caller, &guard.name, error))),
            }
        }
        failure.map_or(Ok(None), Err)
    }

    /// Only its owner can end a job without nodes, so a guard's rejection holds it.
    pub(super) async fn hold_if_rejected(
        &self,
        caller: &impl Caller,
        guard: &Plugin,
        job: Arc<str>,
    ) -> Result<Option<Hold>, CallError> {
        if !self.may_reject(guard) {
            return Ok(None);
        }
        let call = guard.reject_job(caller.env(), job).await;
        let until = call.record.used_time().then(|| TIMED_REJECTION.after(call.record.time()));
        Ok(caller.finish(guard, call)?.map(|reason| Hold { reason: format!("the job is rejected: {reason}"), until }))
    }

    fn may_reject(&self, guard: &Plugin) -> bool {
        let has_no_nodes = self.owner.as_ref().is_some_and(|owner| owner.plugin.world() == World::Job);
        has_no_nodes && guard.component().exports.reject_job.exists()
    }
}
