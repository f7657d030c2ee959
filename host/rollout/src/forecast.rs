//! What a rollout would do if it began now.
//!
//! A [`Machine`] validates the nodes as the host's would, and none of its writes are made. The forecast then asks
//! what the machine would ask later: every guard's gate, and the steps of every node and stage.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use phasegate_api::{JobWait, MAX_BATCH, NodeRollout, NodeTask, Ruling, Target};
use phasegate_contract::{Duration, NodeState, Passage, Step, Verdict};
use serde::Serialize;
use serde_json::json;

use crate::dispatch::new_task;
use crate::machine::Machine;
use crate::pass::Config;
use crate::plan::Windows;
use crate::protocol::{Answer, CallFailure, Command, Event, JobState, JobView, Plugins, Query, Watched};
use crate::run_id::RunId;
use crate::state::{Counting, Excluded, RolloutState, Waits, WaveView};

/// How often one batch may be halved. It finds a few nodes at fault, and bounds the wait for a plugin that always fails.
const MAX_HALVINGS: usize = 32;

#[derive(Debug)]
pub struct Forecast {
    /// What would hold the whole job.
    pub waits: Vec<JobWait>,
    /// In the order of the rollout's targets, which is the order in which each wave's nodes would run.
    pub nodes: Vec<PlannedNode>,
    pub waves: Vec<WaveView>,
    /// Why the job would fail even if all of its work went well.
    pub would_fail: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct PlannedNode {
    pub name: String,
    pub outcome: Outcome,
    pub canary: bool,
    /// The number of its wave, if the job has waves and the node takes part.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wave: Option<u32>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// The plugin that gave the reason; empty for the host.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub plugin: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stages: Vec<PlannedStage>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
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

/// The job's own plugin gave no answer, so there is no forecast.
#[derive(Debug, thiserror::Error)]
pub enum ForecastError {
    #[error("plugin {} cannot judge the nodes: {}", .0.plugin, .0.reason)]
    Verdicts(CallFailure),
    #[error("plugin {} cannot plan the steps: {}", .0.plugin, .0.reason)]
    Steps(CallFailure),
}

/// Forecasts a rollout that has not been created. `nodes` has each Node's JSON by name, and `ask` answers every query
/// but [`Query::Job`].
pub async fn forecast<F: Future<Output = Answer>>(
    rollout: &NodeRollout,
    nodes: &HashMap<String, Arc<str>>,
    plugins: &Plugins,
    now: Timestamp,
    ask: impl Fn(Query) -> F,
) -> Result<Forecast, ForecastError> {
    let frozen_job = rollout.spec.frozen_job.to_string().into();
    let forecaster = Forecaster { rollout, frozen_job, plugins, now, ask };
    let mut planned = forecaster.validate(nodes).await?;
    forecaster.add_steps(&mut planned).await?;
    Ok(forecaster.conclude(planned).await)
}

/// A forecast without steps, which is much quicker.
#[derive(Debug)]
pub struct Screening {
    pub forecast: Forecast,
    /// Why the plugins' rejections would fail the job, even if every other node were there and ready.
    pub fails_by_verdicts: Option<String>,
}

/// As [`forecast`], but it asks for no steps.
pub async fn screen<F: Future<Output = Answer>>(
    rollout: &NodeRollout,
    nodes: &HashMap<String, Arc<str>>,
    plugins: &Plugins,
    now: Timestamp,
    ask: impl Fn(Query) -> F,
) -> Result<Screening, ForecastError> {
    let frozen_job = rollout.spec.frozen_job.to_string().into();
    let forecaster = Forecaster { rollout, frozen_job, plugins, now, ask };
    let planned = forecaster.validate(nodes).await?;
    let is_ruled_out = |node: &PlannedNode| !node.outcome.takes_part() && !node.plugin.is_empty();
    let is_any_rejected = planned.iter().any(|node| is_ruled_out(node) && node.outcome == Outcome::Reject);
    let state = is_any_rejected.then(|| forecaster.state_without(&planned, is_ruled_out));
    let fails_by_verdicts = state.as_ref().and_then(why_it_would_fail);
    Ok(Screening { forecast: forecaster.conclude(planned).await, fails_by_verdicts })
}

struct Forecaster<'a, Ask> {
    rollout: &'a NodeRollout,
    frozen_job: Arc<str>,
    plugins: &'a Plugins,
    now: Timestamp,
    ask: Ask,
}

impl<F: Future<Output = Answer>, Ask: Fn(Query) -> F> Forecaster<'_, Ask> {
    fn owner(&self) -> &str {
        self.plugins.gates.first().map_or("", String::as_str)
    }

    /// Steps a machine until it has validated every node. Its gates get no answer, so it goes no further.
    async fn validate(&self, nodes: &HashMap<String, Arc<str>>) -> Result<Vec<PlannedNode>, ForecastError> {
        let mut machine = Machine::new(Config { namespace: String::new(), write_timeout: Duration::from_secs(0) });
        let stored = |kind, name: &str, json| Event::Changed { kind, name: name.into(), json: Some(json) };
        let mut events: Vec<_> = nodes.iter().map(|(name, json)| stored(Watched::Node, name, json.clone())).collect();
        let name = NodeRollout::name_for(&self.rollout.spec.job);
        events.push(stored(Watched::Rollout, &name, json!(self.rollout).to_string().into()));
        let mut ruled_by = HashMap::new();
        while !events.is_empty() {
            for command in machine.step(self.now, std::mem::take(&mut events)) {
                let Command::Call(call, _, query) = command else { continue };
                let answer = match query {
                    Query::Job => Answer::Job(JobView {
                        would_return: false,
                        state: JobState::Active,
                        edition: None,
                        plugins: Some(self.plugins.clone().into()),
                    }),
                    Query::Verdicts { nodes, .. } => {
                        let rulings = self.rulings(&nodes).await?;
                        let exclusions = nodes.into_iter().zip(&rulings).filter(|(_, ruling)| excludes(ruling));
                        ruled_by.extend(exclusions.map(|(node, ruling)| (node.name, ruling.plugin.clone())));
                        Answer::Verdicts(rulings)
                    }
                    Query::Plan
                    | Query::Gate { .. }
                    | Query::Steps { .. }
                    | Query::Recheck { .. }
                    | Query::Health { .. }
                    | Query::StepObject(_) => continue,
                };
                events.push(Event::Answered(call, answer));
            }
        }
        let run = machine.run(&RunId::of_job(&self.rollout.spec.job.uid));
        let planned = self.rollout.spec.targets.iter().enumerate().map(|(position, Target { name, .. })| {
            let (excluded, deferral) = run.map_or((None, None), |run| run.held_back(position));
            let (outcome, reason, plugin) = match (excluded, deferral) {
                (Some(Excluded { state, reason, .. }), _) => {
                    let outcome = if *state == NodeState::Skipped { Outcome::Skip } else { Outcome::Reject };
                    (outcome, reason.clone(), ruled_by.remove(name).unwrap_or_default())
                }
                (None, Some(deferral)) => (Outcome::Wait, deferral.hold.reason.clone(), deferral.plugin.clone()),
                (None, None) => (Outcome::Run, String::new(), String::new()),
            };
            PlannedNode { name: name.clone(), outcome, canary: false, wave: None, reason, plugin, stages: Vec::new() }
        });
        Ok(planned.collect())
    }

    /// Validation passes over a guard that fails, but that guard then defers each node at its turn. Here it does so now.
    async fn rulings(&self, nodes: &[Target]) -> Result<Vec<Ruling>, ForecastError> {
        let mut all = Vec::new();
        for (part, answer) in in_halves(nodes, |part| self.verdicts(part, false)).await {
            all.extend(match answer {
                Err(failure) if failure.plugin != self.owner() => {
                    let mut rulings = self.verdicts(part, true).await.map_err(ForecastError::Verdicts)?;
                    defer_accepted(&mut rulings, &failure.plugin, &failure.reason);
                    rulings
                }
                other => other.map_err(ForecastError::Verdicts)?,
            });
        }
        Ok(all)
    }

    async fn steps(&self, nodes: &[Target], stage: &str) -> Result<Vec<Result<Vec<Step>, String>>, CallFailure> {
        let nodes = nodes.iter().map(|target| (target.clone(), Vec::new())).collect();
        match (self.ask)(Query::Steps { frozen_job: self.frozen_job.clone(), stage: stage.into(), nodes }).await {
            Answer::Steps(steps) => Ok(steps),
            other => Err(other.into_failure()),
        }
    }

    async fn verdicts(&self, nodes: &[Target], pass_over_failing_guards: bool) -> Result<Vec<Ruling>, CallFailure> {
        let (frozen_job, nodes) = (self.frozen_job.clone(), nodes.to_vec());
        match (self.ask)(Query::Verdicts { frozen_job, nodes, pass_over_failing_guards }).await {
            Answer::Verdicts(rulings) => Ok(rulings),
            other => Err(other.into_failure()),
        }
    }

    /// Later stages may depend on earlier results, so only the first can reject a node here.
    async fn add_steps(&self, planned: &mut [PlannedNode]) -> Result<(), ForecastError> {
        let spec = &self.rollout.spec;
        for (index, stage) in spec.stages.iter().enumerate() {
            let taking_part = planned.iter_mut().zip(&spec.targets).filter(|(node, _)| node.outcome.takes_part());
            for batch in taking_part.collect::<Vec<_>>().chunks_mut(MAX_BATCH) {
                let nodes: Vec<_> = batch.iter().map(|(_, target)| Target::clone(target)).collect();
                let mut answers = Vec::new();
                for (_, answer) in in_halves(&nodes, |part| self.steps(part, &stage.name)).await {
                    answers.extend(answer.map_err(ForecastError::Steps)?);
                }
                for ((node, target), steps) in batch.iter_mut().zip(answers) {
                    let steps = match steps.and_then(|steps| new_task(self.rollout, target, stage, steps, self.now)) {
                        Ok(task) => task.spec.steps.into_iter().map(|step| step.name).collect(),
                        Err(why) if index > 0 => vec![format!("(not known yet: {why})")],
                        Err(why) => {
                            (node.outcome, node.reason, node.plugin) = (Outcome::Reject, why, self.owner().into());
                            continue;
                        }
                    };
                    node.stages.push(PlannedStage { name: stage.name.clone(), steps });
                }
            }
        }
        Ok(())
    }

    /// The gate of the job's own plugin is not asked: it speaks of phases that the job has yet to enter.
    async fn waits(&self) -> Vec<JobWait> {
        let mut waits = Waits::default();
        for guard in self.plugins.gates.iter().skip(1) {
            if let Some(reason) = hold_of((self.ask)(Query::Gate { plugin: guard.clone() }).await) {
                waits.add_job(guard, &reason);
            }
        }
        match Windows::of(&self.rollout.spec.policy, &self.plugins.operator).next_open(self.now) {
            Some(time) if time <= self.now => {}
            Some(time) => waits.add_job("", &format!("the next window opens at {time:.0}")),
            None => waits.add_job("", "no window opens in the next two weeks"),
        }
        waits.into_list()
    }

    async fn conclude(&self, mut planned: Vec<PlannedNode>) -> Forecast {
        let state = self.state_without(&planned, |node| !node.outcome.takes_part());
        let waves = state.waves();
        for wave in &waves {
            for position in wave.nodes.iter().filter_map(|name| state.position(name)) {
                (planned[position].canary, planned[position].wave) = (wave.canary, Some(wave.number));
            }
        }
        Forecast { waits: self.waits().await, nodes: planned, waves, would_fail: why_it_would_fail(&state) }
    }

    /// The rollout as it would stand once its status records the nodes that are left out.
    fn state_without(&self, planned: &[PlannedNode], is_left_out: impl Fn(&PlannedNode) -> bool) -> RolloutState {
        let mut state = RolloutState::new(self.rollout.clone(), Vec::<NodeTask>::new());
        for (position, node) in planned.iter().enumerate().filter(|(_, node)| is_left_out(node)) {
            let result = if node.outcome == Outcome::Skip { NodeState::Skipped } else { NodeState::Rejected };
            state.exclude(position, Excluded::new(result, None, &node.reason));
        }
        let status = Some(state.status(&state.summary(), true, Waits::default(), self.now));
        state.update(Arc::new(NodeRollout { status, ..self.rollout.clone() }));
        state
    }
}

/// Why a gate's answer holds the job. A failure does too.
pub fn hold_of(answer: Answer) -> Option<String> {
    match answer {
        Answer::Gate { passage: Passage::Open, .. } => None,
        Answer::Gate { passage: Passage::Closed(hold), .. } => Some(hold.reason),
        other => Some(other.into_failure().reason),
    }
}

/// Makes the nodes that all accept wait, for a guard that gives no verdicts.
fn defer_accepted(rulings: &mut [Ruling], guard: &str, reason: &str) {
    for ruling in rulings.iter_mut().filter(|ruling| ruling.verdict == Verdict::Accept) {
        *ruling = Ruling { plugin: guard.into(), verdict: Verdict::defer(reason) };
    }
}

/// Asks about a batch, and halves it where a plugin fails, as dispatch does. Gives each part with its answer, in order.
async fn in_halves<'a, T, F: Future<Output = Result<T, CallFailure>>>(
    nodes: &'a [Target],
    ask: impl Fn(&'a [Target]) -> F,
) -> Vec<(&'a [Target], Result<T, CallFailure>)> {
    let (mut parts, mut answers, mut halvings) = (vec![nodes], Vec::new(), 0);
    while let Some(part) = parts.pop() {
        match ask(part).await {
            Err(failure) if !failure.transient && part.len() > 1 && halvings < MAX_HALVINGS => {
                let (first, second) = part.split_at(part.len() / 2);
                parts.extend([second, first]);
                halvings += 1;
            }
            answer => answers.push((part, answer)),
        }
    }
    answers
}

fn excludes(ruling: &Ruling) -> bool {
    matches!(ruling.verdict, Verdict::Skip(_) | Verdict::Reject(_))
}

fn why_it_would_fail(state: &RolloutState) -> Option<String> {
    // A standing job with no node due gets no run.
    if state.rollout().goal().is_some() && state.rollout().spec.targets.is_empty() {
        return None;
    }
    let summary = state.summary();
    match summary.halt {
        _ if summary.totals.nodes == 0 => Some("no node matches it".into()),
        Some(halt) => Some(halt.reason),
        None => state.excess(Counting::All).map(|excess| excess.describe("are rejected")),
    }
}
