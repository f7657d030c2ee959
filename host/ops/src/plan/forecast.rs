//! Puts a job to its plugins and the scheduler, as the host would at its start.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use phasegate_api::{GuardMode, JobRef, JobWait, NodeRollout, NodeRolloutSpec, names};
use phasegate_contract::{NodeState, ObjectRef, Passage, Policy, Timestamp, Verdict};
use phasegate_controller::Observer;
use phasegate_controller::registry::{Guard, Owner};
use phasegate_controller::rollouts::frozen_job;
use phasegate_rollout::{Board, Excluded, Fleet, Screening, Waits, freeze, new_task, screen, windows};
use phasegate_sandbox::{CallError, Plugin, guard_passage, guard_verdicts};
use serde::Serialize;
use serde_json::Value;

use crate::kinds::Served;

/// Nodes in one call, which keeps each within a plugin's limits.
const BATCH: usize = 100;

pub struct Nodes {
    pub fleet: Fleet,
    pub json: HashMap<String, Arc<str>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Forecast {
    pub job: JobRef,
    pub plugin: String,
    pub guards: Vec<String>,
    pub policy: Policy,
    /// The operator's windows and topology limits, which bind as well.
    pub operator_limits: Policy,
    /// What would hold the whole job if it started now.
    pub waits: Vec<JobWait>,
    /// In the order in which they would run.
    pub nodes: Vec<PlannedNode>,
    /// Why the job would fail even if all of its work went well.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub would_fail: Option<String>,
}

#[derive(Serialize)]
pub struct PlannedNode {
    pub name: String,
    pub outcome: Outcome,
    pub canary: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// The plugin that gave the reason; empty for the host.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub plugin: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stages: Vec<PlannedStage>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct PlannedStage {
    pub name: String,
    pub steps: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Outcome {
    Run,
    Wait,
    Skip,
    Reject,
}

impl Outcome {
    pub fn takes_part(self) -> bool {
        matches!(self, Self::Run | Self::Wait)
    }
}

pub struct Forecaster<'a> {
    observer: &'a Observer,
    owner: Owner,
    guards: Vec<Guard>,
    reference: JobRef,
    job: Value,
    json: Arc<str>,
    now: Timestamp,
}

impl<'a> Forecaster<'a> {
    pub async fn new(observer: &'a Observer, served: &Served, job: Value) -> Result<Self> {
        let mut stack = observer.stack(&served.kind.kind()).await.context("cannot load the live plugins")?;
        stack.guards.retain(|guard| guard.mode == GuardMode::Enforce);
        let owner = stack.owner.with_context(|| format!("plugin {} is not running", served.plugin))?;
        let (reference, json) = (ObjectRef::of(&job).into(), job.to_string().into());
        Ok(Self { observer, owner, guards: stack.guards, reference, job, json, now: Timestamp::now() })
    }

    pub async fn forecast(&self, nodes: &Nodes) -> Result<Forecast> {
        let spec = self.freeze(&nodes.fleet).await?;
        let mut planned = Vec::new();
        for start in (0..spec.targets.len()).step_by(BATCH) {
            let mut batch = self.screen(&spec, start, nodes).await?;
            self.add_steps(&spec, start, nodes, &mut batch).await?;
            planned.append(&mut batch);
        }
        let operator = &self.owner.plugin.config().rollout;
        let mut operator_limits = Policy::default();
        (operator_limits.windows, operator_limits.topology) = (operator.windows.clone(), operator.topology.clone());
        let (waits, policy) = (self.holds(&spec.policy).await, spec.policy.clone());
        Ok(Forecast {
            job: self.reference.clone(),
            plugin: self.owner.plugin.name().into(),
            guards: self.guards.iter().map(|guard| guard.name.clone()).collect(),
            policy,
            operator_limits,
            waits,
            would_fail: self.schedule(spec, &mut planned),
            nodes: planned,
        })
    }

    async fn freeze(&self, fleet: &Fleet) -> Result<NodeRolloutSpec> {
        let (job, plugin) = (&self.reference, &self.owner.plugin);
        let plan =
            self.observer.call(job, &self.owner.kind, async |env| plugin.plan_rollout(env, self.json.clone()).await);
        let plan = match plan.await.result {
            Ok(plan) => {
                plan.with_context(|| format!("plugin {} has no plan for a new {} yet", plugin.name(), job.kind))
            }
            Err(CallError::Plugin(why)) => Err(anyhow!("{job} is invalid: {why}")),
            Err(error) => Err(anyhow!("plugin {} cannot plan {job}: {error}", plugin.name())),
        }?;
        let annotation = self.job["metadata"]["annotations"][names::annotation::ROLLOUT].as_str();
        freeze(
            job.clone(),
            frozen_job(self.job.clone(), &self.owner.kind),
            &plan,
            &plugin.config().rollout,
            annotation,
            fleet,
        )
        .with_context(|| format!("{job} is invalid"))
    }

    async fn verdicts(&self, plugin: &Plugin, nodes: &[Arc<str>]) -> Result<Vec<Verdict>, CallError> {
        let call = async |env: &_| plugin.validate_nodes(env, self.json.clone(), nodes.to_vec()).await;
        self.observer.call(&self.reference, &self.owner.kind, call).await.result
    }

    /// Judges the batch of targets from `start`.
    async fn screen(&self, spec: &NodeRolloutSpec, start: usize, nodes: &Nodes) -> Result<Vec<PlannedNode>> {
        let targets = || spec.targets.iter().skip(start).take(BATCH);
        let present: Vec<Arc<str>> = targets().filter_map(|target| nodes.json.get(&target.name).cloned()).collect();
        let owner = self.owner.plugin.name();
        let own = self.verdicts(&self.owner.plugin, &present).await;
        let mut answers = vec![(owner, own.with_context(|| format!("plugin {owner} cannot judge the nodes"))?)];
        for guard in &self.guards {
            let verdicts = match &guard.plugin {
                Ok(plugin) => guard_verdicts(&guard.name, self.verdicts(plugin, &present).await, present.len()),
                Err(why) => vec![Verdict::defer(why); present.len()],
            };
            answers.push((&guard.name, verdicts));
        }

        let mut next = 0;
        let judge = |target: &phasegate_api::Target| {
            let facts = nodes.fleet.get(&target.name).map(AsRef::as_ref);
            let index = facts.map(|_| next).inspect(|_| next += 1);
            let verdicts = || answers.iter().filter_map(move |(plugin, all)| Some((*plugin, all.get(index?)?)));
            let (outcome, reason, plugin) =
                match screen(target, facts, verdicts(), &spec.policy, false, self.now, self.now) {
                    Screening::Accept => (Outcome::Run, String::new(), String::new()),
                    Screening::Defer { hold, plugin } => (Outcome::Wait, hold.reason, plugin),
                    Screening::Exclude(Excluded { state, reason, .. }) => {
                        let said =
                            verdicts().find(|(_, verdict)| matches!(verdict, Verdict::Skip(_) | Verdict::Reject(_)));
                        let outcome = if state == NodeState::Skipped { Outcome::Skip } else { Outcome::Reject };
                        (outcome, reason, said.map(|(plugin, _)| plugin.into()).unwrap_or_default())
                    }
                };
            PlannedNode { name: target.name.clone(), outcome, canary: false, reason, plugin, stages: Vec::new() }
        };
        Ok(targets().map(judge).collect())
    }

    /// Later stages may depend on earlier results, so only the first can reject a node here.
    async fn add_steps(
        &self,
        spec: &NodeRolloutSpec,
        start: usize,
        nodes: &Nodes,
        batch: &mut [PlannedNode],
    ) -> Result<()> {
        let plugin = &self.owner.plugin;
        for (index, stage) in spec.stages.iter().enumerate() {
            let taking_part =
                batch.iter_mut().zip(&spec.targets[start..]).filter(|(node, _)| node.outcome.takes_part());
            let taking_part: Vec<_> = taking_part.collect();
            let targets: Vec<_> =
                taking_part.iter().map(|(node, _)| (nodes.json[&node.name].clone(), Vec::new())).collect();
            let call = async |env: &_| plugin.plan_tasks(env, self.json.clone(), &stage.name, targets.clone()).await;
            let answers = self.observer.call(&self.reference, &self.owner.kind, call).await.result;
            let answers = answers.with_context(|| format!("plugin {} cannot plan the steps", plugin.name()))?;
            for ((node, target), steps) in taking_part.into_iter().zip(answers) {
                let steps = match steps.and_then(|steps| new_task(spec, target, stage, steps, self.now)) {
                    Ok(task) => task.spec.steps.into_iter().map(|step| step.name).collect(),
                    Err(why) if index > 0 => vec![format!("(not known yet: {why})")],
                    Err(why) => {
                        (node.outcome, node.reason, node.plugin) = (Outcome::Reject, why, plugin.name().into());
                        continue;
                    }
                };
                node.stages.push(PlannedStage { name: stage.name.clone(), steps });
            }
        }
        Ok(())
    }

    /// The owner's own gate is not asked: it speaks of phases that the job has yet to enter.
    async fn holds(&self, policy: &Policy) -> Vec<JobWait> {
        let mut waits = Vec::new();
        for guard in &self.guards {
            let passage = match &guard.plugin {
                Ok(plugin) => {
                    let call = async |env: &_| plugin.can_downstream_phase(env, self.json.clone()).await;
                    guard_passage(&guard.name, self.observer.call(&self.reference, &self.owner.kind, call).await.result)
                }
                Err(why) => Passage::closed(why),
            };
            if let Passage::Closed(hold) = passage {
                waits.push(JobWait { reason: hold.reason, plugin: guard.name.clone(), ..JobWait::default() });
            }
        }
        let closed = match windows::next_open(&[&policy.windows, &self.owner.plugin.config().rollout.windows], self.now)
        {
            Some(time) if time <= self.now => None,
            Some(time) => Some(format!("the next window opens at {time:.0}")),
            None => Some("no window opens in the next two weeks".into()),
        };
        waits.extend(closed.map(|reason| JobWait { reason, ..JobWait::default() }));
        waits
    }

    /// Marks the canaries that the scheduler would pick, and says why the job could not succeed.
    fn schedule(&self, spec: NodeRolloutSpec, nodes: &mut [PlannedNode]) -> Option<String> {
        let tolerance = spec.policy.failure_tolerance.unwrap_or_default();
        let mut rollout = NodeRollout::new("plan", spec);
        let mut board = Board::new(rollout.clone(), Vec::<phasegate_api::NodeTask>::new());
        for (position, node) in nodes.iter().enumerate().filter(|(_, node)| !node.outcome.takes_part()) {
            let state = if node.outcome == Outcome::Skip { NodeState::Skipped } else { NodeState::Rejected };
            board.exclude(position, Excluded::new(state, None, &node.reason));
        }
        rollout.status = Some(board.status(&board.survey(), true, Waits::default(), self.now));
        board.update(rollout.into());
        board.canaries().into_iter().for_each(|position| nodes[position].canary = true);

        let survey = board.survey();
        let (rejected, counted) = (survey.totals.failures() as usize, survey.totals.counted() as usize);
        match survey.halt {
            _ if nodes.is_empty() => Some("no node matches it".into()),
            Some(halt) => Some(halt.reason),
            None => tolerance.is_exceeded_by(rejected, counted).then(|| {
                format!(
                    "{rejected} of {counted} nodes are rejected, which exceeds the failure tolerance of {tolerance}"
                )
            }),
        }
    }
}
