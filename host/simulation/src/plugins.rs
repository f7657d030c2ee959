//! The job kind's plugin and one guard: what they would say now, as faults have set it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use phasegate_api::{Edition, JobRef, Target};
use phasegate_contract::{Duration, Passage, Policy, Reading, Verdict, WorkState};
use phasegate_rollout::{
    self as rollout, Answer, CallFailure, JobState, JobView, Query, Ruling, Sighting, StepObjectQuery,
};
use serde_json::{Value, json};

use crate::api::{Key, Object, Objects, Resource};
use crate::scenario::JobPlan;

pub const OWNER: &str = "owner";
pub const GUARD: &str = "guard";
pub const HELD: &str = "the guard holds the job";
pub const DEFERRED: &str = "the guard defers the node";
pub const OBJECTION: &str = "a plugin objects to the node";
pub const DENIED: &str = "the grants do not allow the steps";
pub const TRAPPED: &str = "the plugin trapped";

#[derive(Clone, Debug, Default)]
pub struct Plugins {
    /// The kind's plugin has been removed.
    pub removed: bool,
    pub guard_loaded: bool,
    /// While it is loaded, a soak counts only when its gate is open.
    pub guard_judges_health: bool,
    pub operator: Policy,
    /// By job UID.
    pub jobs: BTreeMap<String, JobRules>,
}

#[derive(Clone, Debug)]
pub struct JobRules {
    pub plan: JobPlan,
    pub gate: Gate,
    /// By node name. Other nodes are accepted.
    pub nodes: BTreeMap<String, NodeRule>,
}

/// The guard's gate for one job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    Open,
    Closed,
    /// Closed between two times. Nothing tells the host when that begins.
    Freeze(Timestamp, Timestamp),
    Failing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeRule {
    Defer(Option<Timestamp>),
    Skip,
    Reject,
    /// The guard fails on every batch that has this node.
    GuardFails,
    /// The kind's plugin gives no steps for the node.
    NoSteps,
    /// The kind's plugin has lost a grant that the node's steps need, so it fails to plan every batch that has the node.
    PlanFails,
}

impl Plugins {
    /// Whether the job's plugin is there and every gate is open.
    pub fn lets_pass(&self, job_uid: &str, now: Timestamp) -> bool {
        !self.removed && matches!(self.gate(job_uid, now), Some(Passage::Open))
    }

    pub fn judge_health(&self) -> bool {
        self.guard_loaded && self.guard_judges_health
    }

    /// `None` if the guard fails.
    pub fn gate(&self, job_uid: &str, now: Timestamp) -> Option<Passage> {
        match self.jobs[job_uid].gate {
            Gate::Failing => None,
            Gate::Closed => Some(Passage::closed(HELD)),
            Gate::Freeze(from, until) if (from..until).contains(&now) => Some(Passage::closed_until(HELD, until)),
            Gate::Open | Gate::Freeze(..) => Some(Passage::Open),
        }
    }

    /// The rule that is in force for a node.
    pub fn rule(&self, job_uid: &str, node: &str, now: Timestamp) -> Option<NodeRule> {
        let rule = self.jobs[job_uid].nodes.get(node).copied();
        rule.filter(|rule| !matches!(rule, NodeRule::Defer(Some(until)) if *until <= now))
    }

    /// Takes away the guard and all its rules.
    pub fn remove_guard(&mut self) {
        self.guard_loaded = false;
        for job in self.jobs.values_mut() {
            job.gate = Gate::Open;
            job.nodes.retain(|_, rule| matches!(rule, NodeRule::NoSteps | NodeRule::PlanFails));
        }
    }

    /// Whether some call fails each time, so that the host never stops retrying.
    pub fn are_failing(&self) -> bool {
        self.jobs.values().any(|job| job.gate == Gate::Failing || job.nodes.values().any(|rule| rule.fails()))
    }

    pub fn stop_failing(&mut self) {
        for job in self.jobs.values_mut() {
            job.nodes.retain(|_, rule| !rule.fails());
            if job.gate == Gate::Failing {
                job.gate = Gate::Open;
            }
        }
    }

    /// What the driver would answer, from the objects in its cache.
    pub fn answer(&self, job: &JobRef, query: &Query, cache: &Objects, now: Timestamp) -> Answer {
        let failed = |plugin: &str, reason: &str, transient| {
            Answer::Failed(CallFailure { plugin: plugin.into(), reason: reason.into(), transient })
        };
        let rule = |node: &Target| {
            cache.with_uid(Resource::Node, &node.uid).and_then(|_| self.rule(&job.uid, &node.name, now))
        };
        match query {
            Query::Job => Answer::Job(self.view(job, cache)),
            Query::StepObject(query) => Answer::Sighting(sighting(query, cache).into()),
            _ if self.removed => failed(OWNER, "the plugin is not loaded", true),
            Query::Plan => match cache.with_uid(Resource::Job, &job.uid) {
                Some(live) => Answer::Plan { frozen_job: frozen(live), plan: self.jobs[&job.uid].plan.plan().into() },
                None => failed(OWNER, "the job is gone", true),
            },
            Query::Gate { plugin } if plugin == OWNER => Answer::Gate { passage: Passage::Open, used_time: false },
            Query::Gate { .. } => match self.gate(&job.uid, now) {
                Some(passage) => {
                    Answer::Gate { passage, used_time: matches!(self.jobs[&job.uid].gate, Gate::Freeze(..)) }
                }
                None => failed(GUARD, TRAPPED, false),
            },
            Query::Verdicts { nodes, pass_over_failing_guards, .. } => {
                let guard_fails = nodes.iter().any(|node| rule(node) == Some(NodeRule::GuardFails));
                if guard_fails && !pass_over_failing_guards {
                    return failed(GUARD, TRAPPED, false);
                }
                Answer::Verdicts(nodes.iter().map(|node| ruling(rule(node).filter(|_| !guard_fails))).collect())
            }
            Query::Recheck { tasks, .. } => {
                let recheck = |(node, _): &(Target, _)| match (self.gate(&job.uid, now), rule(node)) {
                    (_, Some(NodeRule::PlanFails)) => {
                        Some(Ruling { plugin: OWNER.into(), verdict: Verdict::defer(DENIED) })
                    }
                    (Some(Passage::Closed(hold)), _) => {
                        Some(Ruling { plugin: GUARD.into(), verdict: Verdict::Defer(hold) })
                    }
                    (None, _) | (_, Some(NodeRule::GuardFails)) => None,
                    (Some(Passage::Open), rule) => Some(ruling(rule)),
                };
                tasks
                    .iter()
                    .map(recheck)
                    .collect::<Option<_>>()
                    .map_or_else(|| failed(GUARD, TRAPPED, false), Answer::Verdicts)
            }
            Query::Health { .. } => Answer::Verdicts(vec![match self.gate(&job.uid, now) {
                Some(Passage::Open) => ruling(None),
                Some(Passage::Closed(hold)) => Ruling { plugin: GUARD.into(), verdict: Verdict::Defer(hold) },
                None => return failed(GUARD, TRAPPED, false),
            }]),
            Query::Steps { nodes, .. } if nodes.iter().any(|(node, _)| rule(node) == Some(NodeRule::PlanFails)) => {
                failed(OWNER, TRAPPED, false)
            }
            Query::Steps { nodes, stage, .. } => {
                let program = self.jobs[&job.uid].plan.program(stage).expect("the stage is one of the plan's");
                let steps = |node: &Target| match rule(node) {
                    Some(NodeRule::NoSteps) => Err(OBJECTION.into()),
                    _ => Ok(program.steps(&node.name)),
                };
                Answer::Steps(nodes.iter().map(|(node, _)| steps(node)).collect())
            }
        }
    }

    fn view(&self, job: &JobRef, cache: &Objects) -> JobView {
        let state = match cache.with_uid(Resource::Job, &job.uid) {
            None => JobState::Gone,
            Some(job) if job.is_deleting() => JobState::Deleting,
            Some(job) if job.has_ended() => JobState::Final,
            Some(_) => JobState::Active,
        };
        let gates = [OWNER].into_iter().chain(self.guard_loaded.then_some(GUARD)).map(String::from).collect();
        let plugins = rollout::Plugins { gates, operator: self.operator.clone(), judge_health: self.judge_health() };
        JobView {
            would_return: false,
            state,
            edition: cache.with_uid(Resource::Job, &job.uid).map(|job| Edition::of(&job.value)),
            plugins: (!self.removed).then(|| Box::new(plugins)),
        }
    }
}

fn sighting(query: &StepObjectQuery, cache: &Objects) -> Sighting {
    let Some(order) = cache.get(&Key::of(&query.object)) else { return Sighting::Absent };
    let not_started = |reason| Reading::new(WorkState::NotStarted, reason).alive_for(Duration::from_secs(2));
    let reading = match order.phase() {
        "Succeeded" => Reading::new(WorkState::Succeeded, ""),
        "Failed" => Reading::new(WorkState::Failed, "the order has failed"),
        "Running" => Reading::new(WorkState::Running, "the order is at work"),
        "Undelivered" => not_started("the node is away"),
        _ if query.stopping => not_started("the order is to be withdrawn"),
        _ => Reading::new(WorkState::Running, "the order has yet to be delivered"),
    };
    Sighting::if_blank(query, &order.value).unwrap_or(Sighting::Read { object: order.versioned_reference(), reading })
}

/// A job as its rollout keeps it.
pub fn frozen(job: &Object) -> Value {
    json!({"metadata": job.value["metadata"], "spec": job.value["spec"]})
}

impl NodeRule {
    pub fn fails(self) -> bool {
        matches!(self, Self::GuardFails | Self::PlanFails)
    }
}

fn ruling(rule: Option<NodeRule>) -> Ruling {
    let verdict = match rule {
        Some(NodeRule::Defer(None)) => Verdict::defer(DEFERRED),
        Some(NodeRule::Defer(Some(until))) => Verdict::defer_until(DEFERRED, until),
        Some(NodeRule::Skip) => Verdict::Skip(OBJECTION.into()),
        Some(NodeRule::Reject) => Verdict::Reject(OBJECTION.into()),
        _ => return Ruling { plugin: OWNER.into(), verdict: Verdict::Accept },
    };
    Ruling { plugin: GUARD.into(), verdict }
}
