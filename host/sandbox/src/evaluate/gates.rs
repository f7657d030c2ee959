//! Asks whether a job may go on.

use std::sync::Arc;

use phasegate_api::{GuardMode, World};
use phasegate_contract::{Hold, Passage};

use super::reverts::Revert;
use super::{Caller, Failure, GatedJob, Notice, Stack};
use crate::{CallError, Plugin};

/// What one plugin's gate means for the job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GateAnswer {
    /// A failure holds the job too.
    pub passage: Result<Passage, Failure>,
    /// The plugin read the clock, so an open gate is known to be open only at the time of the call.
    pub used_time: bool,
}

impl Stack {
    /// The plugins whose gates must all be open before a task starts: the owner, then each guard.
    pub fn gate_names(&self) -> Vec<String> {
        self.members().iter().map(|member| member.name.into()).collect()
    }

    /// Asks the plugin called `name` about the job.
    ///
    /// A guard that is not running holds, and so does one that rejects a job without nodes. A guard in audit mode is
    /// always open, and what it would have done becomes a [`Notice`]. A name that is not in the stack has no gate, and
    /// so holds nothing.
    pub async fn gate(&self, caller: &impl Caller, name: &str, job: impl Into<GatedJob>) -> GateAnswer {
        // From the back, since a kind that requires its own plugin has a stand-in of that name after the owner.
        let Some(member) = self.members().into_iter().rfind(|member| member.name == name) else {
            return GateAnswer { passage: Ok(Passage::Open), used_time: false };
        };
        let (passage, used_time) = match member.plugin {
            Ok(plugin) => {
                let GatedJob { live, as_planned } = job.into();
                let job = if plugin.world() == World::Guard { as_planned } else { live };
                let (passage, used_time) = self.passage(caller, plugin, job).await;
                (passage.map_err(|error| Failure::reported(caller, name, error)), used_time)
            }
            Err(why_absent) => (Ok(Passage::closed(why_absent)), false),
        };
        if member.mode == GuardMode::Enforce {
            return GateAnswer { passage, used_time };
        }
        let would_hold = match passage {
            Ok(Passage::Open) => None,
            Ok(Passage::Closed(Hold { reason, .. })) => Some(reason),
            Err(failure) => Some(failure.to_string()),
        };
        if let Some(reason) = would_hold {
            caller.notify(Notice::GuardAudit(format!("guard {name:?} would hold this job: {reason}")));
        }
        GateAnswer { passage: Ok(Passage::Open), used_time }
    }

    /// One plugin's answer, and whether it read the clock. A revert passes only if it does for each group of its nodes.
    async fn passage(
        &self,
        caller: &impl Caller,
        plugin: &Plugin,
        job: Arc<str>,
    ) -> (Result<Passage, CallError>, bool) {
        match self.hold_if_rejected(caller, plugin, job.clone()).await {
            Ok(None) => {}
            Ok(Some(hold)) => return (Ok(Passage::Closed(hold)), false),
            Err(error) => return (Err(error), false),
        }
        let views = Revert::of(&job, &caller.env().kind).and_then(|revert| revert.views());
        let mut used_time = false;
        for job in views.unwrap_or_else(|| vec![job]) {
            let call = plugin.can_downstream_phase(caller.env(), job).await;
            used_time |= call.record.used_time();
            match caller.finish(plugin, call) {
                Ok(Passage::Open) => {}
                other => return (other, used_time),
            }
        }
        (Ok(Passage::Open), used_time)
    }
}
