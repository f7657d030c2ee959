//! The check before a checkpoint. It asks all that dispatch asked, with the same code, so the two cannot disagree.

use std::collections::BTreeSet;

use phasegate_api::NodeTask;
use phasegate_contract::{Duration, Hold, Stage};

use super::inquiries::Inquiries;
use crate::dispatch::{Qualification, plugin_hold, policy_hold, qualify};
use crate::fleet::NodeFacts;
use crate::job::Job;
use crate::locks::{Applicant, Refusal};
use crate::pass::Pass;
use crate::protocol::{JobState, Plugins};
use crate::state::{Excluded, RolloutState};

/// A task at its lock step is in no queue, so nothing wakes it when an older job leaves one.
const LOOK_BEHIND_OLDER: Duration = Duration::from_secs(1);

/// Whether a task may pass its checkpoint.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Clearance {
    /// A call is out, or the job is about to be cancelled.
    Pending,
    Granted,
    /// `plugin` is empty when the wait is the host's own.
    Held {
        hold: Hold,
        plugin: String,
    },
    /// The node no longer qualifies.
    LeftOut(Excluded),
    /// The rollout has stopped, for this reason.
    Halted(String),
}

#[derive(Debug, Default)]
pub(super) struct Rechecks {
    /// The names of all tasks that are at a checkpoint.
    tasks: BTreeSet<String>,
    /// For those of them that nothing else holds.
    pub inquiries: Inquiries,
}

impl Rechecks {
    pub fn tasks(&self) -> impl Iterator<Item = &String> {
        self.tasks.iter()
    }

    pub fn forget(&mut self, task: &str, pass: &mut Pass) {
        self.inquiries.forget(task, pass);
        self.tasks.remove(task);
    }

    pub fn decide(
        &mut self,
        task: &NodeTask,
        node: &NodeFacts,
        state: Option<&RolloutState>,
        job: Option<&Job>,
        pass: &mut Pass,
    ) -> Clearance {
        let name = task.metadata.name.as_deref().unwrap_or_default();
        self.tasks.insert(name.into());
        let (Some(state), Some(job)) = (state, job) else { return Clearance::Pending };
        let plugins = match hosts_own_checks(task, node, state, job, pass) {
            Ok(plugins) => plugins,
            Err(clearance) => {
                self.inquiries.forget(name, pass);
                return clearance;
            }
        };
        // The plugins are asked at the next step, which is the first checkpoint.
        if task.is_at_lock() {
            return Clearance::Granted;
        }
        let Some((ruling, is_outdated)) = self.inquiries.ruling(name, task, node, pass) else {
            return Clearance::Pending;
        };
        match qualify(state.rollout(), plugins, node, ruling, false, pass.now) {
            Qualification::Accept => Clearance::Granted,
            // What would have woken the task has happened already, so only a timer can. The hold may be the host's own.
            Qualification::Defer { hold, plugin } if is_outdated => {
                Clearance::Held { hold: plugin_hold(Hold { until: Some(pass.now), ..hold }, pass.now), plugin }
            }
            Qualification::Defer { hold, plugin } => Clearance::Held { hold, plugin },
            Qualification::Exclude(excluded) => Clearance::LeftOut(excluded),
        }
    }
}

/// The rollout, the job, the windows and the zones. The error is the result of the first that does not let the task by.
fn hosts_own_checks<'a>(
    task: &NodeTask,
    node: &NodeFacts,
    state: &RolloutState,
    job: &'a Job,
    pass: &mut Pass,
) -> Result<&'a Plugins, Clearance> {
    let held = |reason, until| Clearance::Held { hold: Hold { reason, until }, plugin: String::new() };
    let (rollout, summary) = (state.rollout(), state.summary());
    if let Some(halt) = summary.halt {
        return Err(Clearance::Halted(halt.reason));
    }
    let plugins = match (&job.view.state, job.view.plugins.as_deref()) {
        (JobState::Active, Some(plugins)) => plugins,
        (JobState::Active, None) => return Err(held(format!("no plugin serves {}", job.reference.kind), None)),
        (JobState::Unknown(cause), _) => return Err(held(cause.clone(), None)),
        (JobState::Gone, _) => return Err(held(format!("the host does not see {}", job.reference), None)),
        (JobState::Final | JobState::Deleting, _) => return Err(Clearance::Pending),
    };
    if let Some(Hold { reason, until }) = policy_hold(state, &summary, plugins, pass.now) {
        return Err(held(reason, until));
    }
    let (locks, fleet) = (&mut pass.shared.locks, &pass.shared.fleet);
    let obstacle = if task.is_at_lock() {
        let stage = Stage::disruptive(&task.spec.stage);
        locks.lock_late(&Applicant::new(rollout, &job.reference, &stage, &plugins.operator), task, node, fleet).err()
    } else {
        let limits = rollout.spec.policy.topology.iter().chain(&plugins.operator.topology);
        locks.recheck_zones(pass.run, node, limits.filter(|_| task.spec.disruptive && !task.is_unlocked()))
    };
    let Some((resource, refusal)) = obstacle else { return Ok(plugins) };
    Err(match refusal.deadline(rollout) {
        Some(deadline) if deadline <= pass.now => {
            Clearance::LeftOut(Excluded::rejected(&refusal.rejection(&resource, rollout)))
        }
        _ if matches!(refusal, Refusal::Behind(_)) => {
            held(refusal.reason(&resource, rollout), Some(LOOK_BEHIND_OLDER.after(pass.now)))
        }
        deadline => held(refusal.reason(&resource, rollout), deadline),
    })
}
