//! Goes on from a case as the live host would, to find the mistakes that the case's `expect` does not ask about.
//!
//! It carries out decisions until the job settles, and makes the other calls that such a job gets. Nothing but the plugin
//! acts, so no pod starts and no task ends. A call that fails by the plugin's own error is no mistake here, since a case
//! may leave out what its own call does not need.

mod definition;
mod effects;
mod job_loop;
mod scope;

use std::sync::Arc;

use phasegate_api::{PluginConfig, World};
use phasegate_contract::actions::check_input;
use phasegate_contract::{JobKind, NodeSelection, Plan, Run, Stage, Step, Timestamp, Verdict};
use serde_json::{Value, json};

use self::definition::Definition;
use super::run::{DEFAULT_TIME, text};
use super::{Case, CaseError, Cluster, name_of};
use crate::{CallError, Component, Env, ObjectStep, Plugin, frozen_job, missing_grants};

/// What came of going on from a case.
#[derive(Debug, Default)]
pub struct Rehearsal {
    /// What a live host, or its API server, would refuse or slow. Each is a sentence.
    pub mistakes: Vec<String>,
    pub plan: Option<Plan>,
    /// The steps of each task that the plan would lead to.
    pub tasks: Vec<(Stage, Vec<Step>)>,
}

struct Rehearser<'a> {
    case: &'a Case,
    plugin: Plugin,
    kind: Arc<JobKind>,
    definition: Option<Definition>,
    /// The case takes a grant away, so a denial is what it is about.
    expects_denials: bool,
    found: Rehearsal,
}

impl Case {
    /// For a case that has passed. `crds` are those that the component carries.
    pub async fn rehearse(
        &self,
        component: &Arc<Component>,
        config: &PluginConfig,
        crds: &[Value],
    ) -> Result<Rehearsal, CaseError> {
        if self.rehearse == Some(false) || self.expect.error.is_some() || self.only_checks_settings() {
            return Ok(Rehearsal::default());
        }
        let plugin = self.load(component, self.configure(config)).await?;
        let (cluster, kind) = self.cluster(&plugin)?;
        let expects_denials = self.grants.as_ref().is_some_and(|own| !missing_grants(&config.grants, own).is_empty());
        let (definition, found) = (Definition::of(crds, &kind), Rehearsal::default());
        let mut rehearser = Rehearser { case: self, plugin, kind, definition, expects_denials, found };
        rehearser.run(cluster).await;
        Ok(rehearser.found)
    }
}

impl Rehearser<'_> {
    async fn run(&mut self, given: Cluster) {
        let (world, now) = (self.plugin.world(), self.case.now.unwrap_or(DEFAULT_TIME));
        if world != World::Job {
            self.ask_gates(&given, now).await;
        }
        if world == World::Guard {
            return;
        }
        let (mut cluster, is_deleted) = (given.clone(), self.case.is_about_deletion());
        let later = if is_deleted { now } else { self.settle(&mut cluster, now, false).await };
        if world == World::NodeJob && !is_deleted {
            // A plugin may give its plan only once the job has left its first phase.
            for (cluster, now) in [(&given, now), (&cluster, later)] {
                if self.found.plan.is_none() && !self.kind.is_final(self.kind.phase_of(&cluster.job)) {
                    self.plan(cluster, now).await;
                }
            }
        }
        if is_deleted || world == World::NodeJob || self.kind.finalizer.is_some() {
            cluster.begin_deletion(later);
            self.settle(&mut cluster, later, true).await;
        }
    }

    async fn ask_gates(&mut self, cluster: &Cluster, now: Timestamp) {
        let (env, job) = (self.env(cluster, now), text(&cluster.job));
        let passage = self.plugin.can_downstream_phase(&env, job.clone()).await.result;
        self.answer("can-downstream-phase", passage);
        let (live, job) = (job, text(&frozen_job(cluster.job.clone(), &self.kind)));
        // A standing job's own plugin is asked about nodes only within a run.
        let needs_run = self.kind.standing && self.plugin.world() == World::NodeJob;
        if self.plugin.world() == World::Guard && cluster.nodes.is_empty() {
            let rejection = self.plugin.reject_job(&env, live).await.result;
            self.answer("reject-job", rejection);
            self.accepted(&env, job, vec![stand_in(&NodeSelection::Names(Vec::new()))]).await;
        } else if !cluster.nodes.is_empty() && !needs_run {
            self.accepted(&env, job, cluster.nodes.clone()).await;
        }
    }

    /// The nodes that may get a task.
    async fn accepted(&mut self, env: &Env, job: Arc<str>, nodes: Vec<Value>) -> Vec<Value> {
        let verdicts = self.plugin.validate_nodes(env, job, nodes.iter().map(text).collect()).await.result;
        let verdicts = self.answer("validate-nodes", verdicts).unwrap_or_default();
        let may_run = |verdict: &Verdict| matches!(verdict, Verdict::Accept | Verdict::Defer(_));
        nodes.into_iter().zip(verdicts).filter(|(_, verdict)| may_run(verdict)).map(|(node, _)| node).collect()
    }

    async fn plan(&mut self, cluster: &Cluster, now: Timestamp) {
        let env = self.env(cluster, now);
        let plan = self.plugin.plan_rollout(&env, text(&cluster.job)).await.result;
        let Some(plan) = self.answer("plan-rollout", plan).flatten() else { return };
        let mut nodes = if cluster.nodes.is_empty() { vec![stand_in(&plan.nodes)] } else { cluster.nodes.clone() };
        let expected = self.case.expect.steps.as_ref();
        nodes.retain(|node| expected.and_then(|steps| steps.get(name_of(node))?.get("reject")).is_none());
        let job = text(&phasegate_api::with_run(frozen_job(cluster.job.clone(), &self.kind), &plan));
        let nodes = self.accepted(&env, job.clone(), nodes).await;
        for stage in plan.stages.iter().filter(|_| !nodes.is_empty()) {
            let earlier = |node| self.case.earlier.get(name_of(node)).cloned().unwrap_or_default();
            let targets = nodes.iter().map(|node| (text(node), earlier(node))).collect();
            let tasks = self.plugin.plan_tasks(&env, job.clone(), &stage.name, targets).await.result;
            let call = format!("plan-tasks for stage {}", stage.name);
            for (node, task) in nodes.iter().zip(self.answer(&call, tasks).unwrap_or_default()) {
                match task {
                    Ok(steps) => {
                        steps.iter().filter_map(wrong_input).for_each(|why| self.note(format!("{call}: {why}")));
                        self.read_object_steps(&env, &job, node, &steps).await;
                        self.found.tasks.push((stage.clone(), steps));
                    }
                    Err(why) if why.is_malformed || (why.is_denied && !self.expects_denials) => {
                        self.note(format!("{call}: {}", why.reason));
                    }
                    Err(_) => {}
                }
            }
        }
        self.found.plan = Some(plan);
    }

    /// Asks about each step's object as it is before its controller has acted.
    async fn read_object_steps(&mut self, env: &Env, job: &Arc<str>, node: &Value, steps: &[Step]) {
        for step in steps {
            let Run::Object { object, status, .. } = &step.run else { continue };
            let mut object = object.clone();
            let stored = json!({"metadata": {"name": "example", "uid": "uid-step"}, "status": status});
            json_patch::merge(&mut object, &stored);
            let step = ObjectStep { name: step.name.clone(), object: text(&object), node: text(node), stopping: false };
            let reading = self.plugin.read_step(env, job.clone(), step).await.result;
            self.answer("read-step", reading);
        }
    }

    fn env(&self, cluster: &Cluster, now: Timestamp) -> Env {
        Env { reads: Arc::new(cluster.clone()), now, kind: self.kind.clone() }
    }

    /// A call's answer. If the host has refused it, that is a mistake.
    fn answer<T>(&mut self, call: &str, result: Result<T, CallError>) -> Option<T> {
        match &result {
            Err(CallError::Denied(_)) if self.expects_denials => {}
            Err(error @ (CallError::Denied(_) | CallError::Malformed(_) | CallError::Transition { .. })) => {
                self.note(format!("{call}: {error}"));
            }
            _ => {}
        }
        result.ok()
    }

    fn note(&mut self, mistake: String) {
        if !self.found.mistakes.contains(&mistake) {
            self.found.mistakes.push(mistake);
        }
    }
}

/// Why an agent would refuse a task with this step.
fn wrong_input(step: &Step) -> Option<String> {
    let Run::Agent { action, input, .. } = &step.run else { return None };
    let error = check_input(action, input).err()?;
    Some(format!("the input of step {:?} is wrong: {}", step.name, crate::check::explain(&error)))
}

/// A Ready node that the plan selects, for a case that gives none.
fn stand_in(selection: &NodeSelection) -> Value {
    let (name, labels) = match selection {
        NodeSelection::Names(names) => (names.first().map(String::as_str), json!({})),
        NodeSelection::Selector(selector) => (None, json!(selector.match_labels)),
    };
    let metadata = json!({"name": name.unwrap_or("example"), "uid": "uid-node", "labels": labels});
    let status = json!({"conditions": [{"type": "Ready", "status": "True"}]});
    json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status})
}
