//! A job in a [`Scene`], for the native tests of the three plugins.

use std::marker::PhantomData;

use phasegate_sdk::testing::Scene;
use phasegate_sdk::{
    Conclusion, Ending, Next, NodeProgress, NodeState, NodeTasks, ObjectRef, Plan, Progress, Reading, Run, Step,
    StepOutcome, StepResult, Timestamp, Value, Verdict, json,
};

pub struct Bench<P> {
    pub scene: Scene,
    pub job: ObjectRef,
    plugin: PhantomData<P>,
}

impl<P: NodeTasks> Bench<P> {
    pub fn new(spec: Value) -> Self {
        let mut scene = Scene::default();
        let kind = P::manifest().job.expect("the plugin serves a kind");
        let job = json!({"apiVersion": kind.api_version, "kind": kind.kind, "metadata": {"name": "job"}, "spec": spec});
        Self { job: scene.add(job), scene, plugin: PhantomData }
    }

    pub fn staged(mut self) -> Self {
        self.scene.patch(&self.job, json!({"metadata": {"annotations": {"phasegate.dev/staged": "true"}}}));
        self
    }

    pub fn with_settings(mut self, settings: Value) -> Self {
        self.scene.settings = settings;
        self.scene.check_settings::<P>().expect("the settings are valid");
        self
    }

    /// With `delivery: cloudcore`.
    pub fn delivered(mut self) -> Self {
        self.scene.is_served_as = true;
        self.with_settings(json!({"delivery": "cloudcore"}))
    }

    /// What the plugin reads when cloudcore has written `entry` to the step's job.
    pub fn reading(&self, step: &Step, entry: Value, node: &Value, stopping: bool) -> Reading {
        let mut job = upstream_job(step);
        job["status"]["nodeStatus"] = json!([entry]);
        self.scene.reading::<P>(&self.job, &step.name, &job, node, stopping).expect("the job can be read")
    }

    pub fn plan(&self) -> Plan {
        self.scene.plan::<P>(&self.job).expect("the job is valid").expect("there is a plan")
    }

    /// Why the job is invalid.
    pub fn refusal(&self) -> String {
        self.scene.plan::<P>(&self.job).expect_err("the job is invalid").to_string()
    }

    pub fn verdict(&self, node: &Value) -> Verdict {
        self.scene.verdict::<P>(&self.job, node).expect("there is a verdict")
    }

    pub fn steps(&self, stage: &str, node: &Value) -> Vec<Step> {
        let steps = self.scene.steps::<P>(&self.job, stage, node).expect("there are steps");
        Step::validate(&steps).expect("the steps are well formed");
        steps
    }

    /// Follows the edges of every stage on one node. Steps named in `failing` fail; `output` gives each step's output.
    pub fn run(&self, node: &Value, failing: &[&str], output: impl Fn(&str) -> Value) -> NodeProgress {
        let mut progress = node_in(node["metadata"]["name"].as_str().unwrap_or_default(), NodeState::Succeeded);
        for stage in self.plan().stages {
            let (steps, mut results) = (self.steps(&stage.name, node), Vec::new());
            while let Next::Run(index) = Next::after(&steps, &results) {
                let name = steps[index].name.as_str();
                let mut result = result(name, !failing.contains(&name));
                result.output = output(name);
                results.push(result);
            }
            progress.stage = stage.name;
            progress.results.extend(results.iter().cloned());
            if Next::after(&steps, &results) != Next::End(StepOutcome::Succeeded) {
                let cause = results.into_iter().find(|result| result.outcome != StepOutcome::Succeeded);
                (progress.state, progress.reason) = (NodeState::Failed, cause.expect("a step failed").message);
                break;
            }
        }
        progress
    }

    /// The job's status once it has settled on this progress.
    pub fn status(&mut self, nodes: Vec<NodeProgress>, ending: Option<Ending>) -> Value {
        self.scene.progress = Some(progress(nodes, ending));
        self.scene.settle::<P>(&self.job);
        self.scene.object(&self.job)["status"].clone()
    }
}

/// The one-node job of a delivered step, with its first status.
pub fn upstream_job(step: &Step) -> Value {
    let Run::Object { object, status, .. } = &step.run else { panic!("{} is no object step", step.name) };
    let mut job = object.clone();
    job["status"] = status.clone();
    job
}

/// A node's entry as cloudcore writes it. `flow` is like `Check=True Pull=False`.
pub fn upstream_entry(phase: &str, flow: &str) -> Value {
    let action = |(action, status): (&str, &str)| {
        let reason = if status == "False" { format!("{action} went wrong") } else { String::new() };
        json!({"action": action, "status": status, "reason": reason, "time": "2027-01-15T08:00:00Z"})
    };
    let actions = flow.split_whitespace().filter_map(|word| word.split_once('=')).map(action);
    json!({"phase": phase, "actionFlow": Vec::from_iter(actions)})
}

/// A Ready edge node.
pub fn edge_node(name: &str) -> Value {
    json!({
        "metadata": {"name": name, "labels": {"node-role.kubernetes.io/edge": ""}},
        "status": {
            "conditions": [{"type": "Ready", "status": "True"}],
            "nodeInfo": {"architecture": "arm64", "kubeletVersion": "v1.31.2-kubeedge-v2.3.0"},
        },
    })
}

pub fn node_in(name: &str, state: NodeState) -> NodeProgress {
    let mut node = NodeProgress::default();
    (node.name, node.state) = (name.into(), state);
    node
}

pub fn result(step: &str, succeeded: bool) -> StepResult {
    let mut result = StepResult::new(step, StepOutcome::Succeeded, Timestamp::constant(1_800_000_000, 123_000_000));
    if !succeeded {
        (result.outcome, result.message) = (StepOutcome::Failed, format!("{step} went wrong"));
    }
    result
}

pub fn progress(nodes: Vec<NodeProgress>, ending: Option<Ending>) -> Progress {
    let mut progress = Progress::default();
    nodes.iter().for_each(|node| progress.totals.add(node.state));
    progress.stage = nodes.iter().map(|node| node.stage.clone()).rfind(|stage| !stage.is_empty()).unwrap_or_default();
    progress.started = nodes.iter().any(|node| !node.results.is_empty() || node.state == NodeState::Running);
    progress.conclusion = ending.map(|ending| Conclusion::new(ending, "the host's reason"));
    progress.nodes = nodes;
    progress
}

/// An entry's `actionFlow`, as `Check=True Pull=False`.
pub fn actions(entry: &Value) -> String {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let actions = entry["actionFlow"].as_array().into_iter().flatten();
    actions
        .map(|action| format!("{}={}", text(&action["action"]), text(&action["status"])))
        .collect::<Vec<_>>()
        .join(" ")
}
