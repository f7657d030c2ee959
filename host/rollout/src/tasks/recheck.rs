//! The check before a checkpoint. It asks all that dispatch asked, with the same code, so the two cannot disagree.

use std::collections::BTreeMap;

use phasegate_api::{NodeTask, Ruling, Target};
use phasegate_contract::{Duration, Hold, Run, Step, Verdict};

use crate::dispatch::{POLICY_STEP_PREFIX, Qualification, failure_hold, plugin_hold, policy_hold, qualify};
use crate::fleet::NodeFacts;
use crate::job::Job;
use crate::pass::Pass;
use crate::protocol::{Answer, CallId, JobState, Plugins, Query};
use crate::state::{Excluded, RolloutState};
use crate::time::Delay;

/// A gate may close by the time alone, so a yes whose write has had to wait is asked for again.
const ACCEPTANCE_LASTS: Duration = Duration::from_secs(1);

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

/// By task name: every task that is at a checkpoint, with its call if nothing else holds it.
#[derive(Debug, Default)]
pub(super) struct Rechecks {
    by_task: BTreeMap<String, Option<Inquiry>>,
    by_call: BTreeMap<CallId, String>,
}

#[derive(Debug)]
struct Inquiry {
    call: CallId,
    /// With the time for which it lasts, unless it is a deferral, which names its own.
    answer: Option<(Ruling, Delay)>,
}

impl Rechecks {
    pub fn tasks(&self) -> impl Iterator<Item = &String> {
        self.by_task.keys()
    }

    pub fn task_of(&self, call: &CallId) -> Option<&String> {
        self.by_call.get(call)
    }

    pub fn forget(&mut self, task: &str, pass: &mut Pass) {
        self.end_inquiry(task, pass);
        self.by_task.remove(task);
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
        self.by_task.entry(name.into()).or_default();
        let (Some(state), Some(job)) = (state, job) else { return Clearance::Pending };
        let plugins = match hosts_own_checks(task, node, state, job, pass) {
            Ok(plugins) => plugins,
            Err(clearance) => {
                self.end_inquiry(name, pass);
                return clearance;
            }
        };
        let Some(ruling) = self.ruling(name, task, state, job, pass) else { return Clearance::Pending };
        match qualify(state.rollout(), plugins, node, ruling, false, pass.now) {
            Qualification::Accept => Clearance::Granted,
            Qualification::Defer { hold, plugin } => Clearance::Held { hold, plugin },
            Qualification::Exclude(excluded) => Clearance::LeftOut(excluded),
        }
    }

    /// The plugins' ruling, or `None` while they are being asked.
    fn ruling(
        &mut self,
        name: &str,
        task: &NodeTask,
        state: &RolloutState,
        job: &Job,
        pass: &mut Pass,
    ) -> Option<Ruling> {
        if let Some(Some(Inquiry { call, answer })) = self.by_task.get_mut(name) {
            match answer {
                // An answer counts once even if it is stale, or a job whose status keeps changing would never get one.
                None => {
                    let mut ruling = ruling_from(pass.calls.take_answer(call)?, pass);
                    // Its subscription is spent, so only a timer can end such a hold.
                    if let (Verdict::Defer(hold), true) = (&mut ruling.verdict, pass.calls.is_stale(call)) {
                        *hold = plugin_hold(Hold { until: Some(pass.now), ..hold.clone() }, pass.now);
                    }
                    return Some(answer.insert((ruling, Delay::new(pass.now, ACCEPTANCE_LASTS))).0.clone());
                }
                Some((ruling, age)) if !pass.calls.is_stale(call) && still_holds(ruling, *age, pass) => {
                    return Some(ruling.clone());
                }
                Some(_) => self.end_inquiry(name, pass),
            }
        }
        // The policy's own steps need no grant of the plugin's.
        let is_policys = |step: &Step| step.name.starts_with(POLICY_STEP_PREFIX) && matches!(step.run, Run::Host(_));
        let query = Query::Recheck {
            frozen_job: state.rollout().spec.frozen_job.to_string().into(),
            node: Target { name: task.spec.node_name.clone(), uid: task.spec.node_uid.clone() },
            steps: task
                .remaining_steps()
                .iter()
                .filter(|step| !is_policys(step))
                .filter_map(|step| task.as_planned(step))
                .collect(),
        };
        let call = pass.call(&job.reference, query);
        self.by_call.insert(call.clone(), name.into());
        self.by_task.insert(name.into(), Some(Inquiry { call, answer: None }));
        None
    }

    fn end_inquiry(&mut self, task: &str, pass: &mut Pass) {
        if let Some(Inquiry { call, .. }) = self.by_task.get_mut(task).and_then(Option::take) {
            self.by_call.remove(&call);
            pass.forget(&call);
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
    let limits = rollout.spec.policy.topology.iter().chain(&plugins.operator.topology).filter(|_| task.spec.disruptive);
    let Some((zone, refusal)) = pass.shared.locks.recheck_zones(pass.run, node, limits) else { return Ok(plugins) };
    Err(match refusal.deadline(rollout) {
        Some(deadline) if deadline <= pass.now => {
            Clearance::LeftOut(Excluded::rejected(&refusal.rejection(&zone, rollout)))
        }
        deadline => held(refusal.reason(&zone, rollout), deadline),
    })
}

/// A plugin that gives no answer holds the task.
fn ruling_from(answer: Answer, pass: &Pass) -> Ruling {
    match answer {
        Answer::Verdicts(mut rulings) if rulings.len() == 1 => match rulings.remove(0) {
            Ruling { plugin, verdict: Verdict::Defer(hold) } => {
                Ruling { plugin, verdict: Verdict::Defer(plugin_hold(hold, pass.now)) }
            }
            ruling => ruling,
        },
        other => {
            let failure = other.into_failure();
            Ruling { plugin: failure.plugin, verdict: Verdict::Defer(failure_hold(failure.reason, pass.now)) }
        }
    }
}

fn still_holds(ruling: &Ruling, age: Delay, pass: &Pass) -> bool {
    match &ruling.verdict {
        Verdict::Defer(hold) => hold.until.is_none_or(|until| pass.now < until),
        _ => !age.is_over(pass.now),
    }
}
