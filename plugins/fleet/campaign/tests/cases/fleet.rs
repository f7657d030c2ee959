//! One Campaign named `edge`, and its nodes, for a case that is written out.

use campaign::Campaign;
use phasegate_sdk::testing::Scene;
use phasegate_sdk::{Decision, ObjectRef, Value, json};

use crate::host::{self, Work, name, text};

pub struct Fleet {
    pub scene: Scene,
    pub campaign: ObjectRef,
    log: Vec<Work>,
}

impl Fleet {
    pub fn new(nodes: &[&str], spec: Value) -> Self {
        let mut scene = Scene::default();
        host::install(&mut scene);
        nodes.iter().for_each(|node| drop(host::add_node(&mut scene, node, json!({}))));
        Self { campaign: host::add_campaign(&mut scene, spec), scene, log: Vec::new() }
    }

    /// Lets the plugin come to rest, while its jobs stand still.
    pub fn settle(&mut self) -> Decision {
        self.scene.settle::<Campaign>(&self.campaign)
    }

    /// Goes on until this many more nodes have had a task.
    pub fn run_for(&mut self, tasks: usize) {
        let end = self.log.len().saturating_add(tasks);
        self.settle();
        while self.log.len() < end && host::step(&mut self.scene, &mut self.log) {
            self.settle();
        }
    }

    /// Goes on until all is at rest, and returns the work since the last call, as `step:node`.
    pub fn run(&mut self) -> String {
        self.run_for(usize::MAX);
        let show = |work: Work| format!("{}:{}", text(&work.job["spec"]["work"]), name(&work.node));
        self.log.drain(..).map(show).collect::<Vec<_>>().join(" ")
    }

    pub fn status(&self) -> &Value {
        &self.scene.object(&self.campaign)["status"]
    }

    /// The phase, and the message after a colon.
    pub fn state(&self) -> String {
        format!("{}: {}", text(&self.status()["phase"]), text(&self.status()["message"]))
    }

    #[track_caller]
    pub fn assert_state(&self, phase: &str, words: &str) {
        let state = self.state();
        assert!(state.starts_with(phase) && state.contains(words), "{state}");
    }

    pub fn edit(&mut self, spec: Value) {
        self.scene.patch(&self.campaign, json!({"spec": spec}));
    }

    pub fn annotate(&mut self, key: &str, value: Option<&str>) {
        self.scene.patch(&self.campaign, json!({"metadata": {"annotations": {key: value}}}));
    }

    pub fn reference(&self, kind: &str, name: &str) -> ObjectRef {
        ObjectRef::of(self.scene.find(kind, name))
    }

    pub fn join(&mut self, node: &str, labels: Value) {
        host::add_node(&mut self.scene, node, labels);
    }

    pub fn label(&mut self, node: &str, labels: Value) {
        self.scene.patch(&self.reference("Node", node), json!({"metadata": {"labels": labels}}));
    }

    pub fn set_ready(&mut self, node: &str, is_ready: bool) {
        self.scene.patch(&self.reference("Node", node), host::readiness(is_ready));
    }

    pub fn jobs(&self) -> Vec<&str> {
        self.scene.all("Patch").into_iter().map(name).collect()
    }
}
