//! The job's behaviour, with the test playing its tasks. Every step is also tried with a crash after each effect.

mod admission;
mod commands;
mod scheduling;

use kuscia::fixtures;
use phasegate_sdk::testing::Scene;
use phasegate_sdk::{Decision, ObjectRef, Value, json};

use crate::KusciaJob;

/// A task of `east` and `west` whose ID is not its alias.
fn task(alias: &str, dependencies: &[&str]) -> Value {
    json!({
        "alias": alias,
        "taskID": format!("id-{alias}"),
        "dependencies": dependencies,
        "appImage": "app",
        "parties": [{"domainID": "east"}, {"domainID": "west"}],
    })
}

/// `fit` and `stat` need `load`; `emit` needs `fit`.
fn graph(mode: &str, parallelism: u32) -> Value {
    let tasks = [task("load", &[]), task("fit", &["load"]), task("stat", &["load"]), task("emit", &["fit"])];
    json!({"initiator": "east", "scheduleMode": mode, "maxParallelism": parallelism, "tasks": tasks})
}

fn of_tasks(tasks: &[Value]) -> Value {
    json!({"initiator": "east", "tasks": tasks})
}

struct Run {
    scene: Scene,
    job: ObjectRef,
}

impl Run {
    fn start(spec: Value) -> Self {
        Self::start_in(fixtures::scene(), spec)
    }

    fn start_in(mut scene: Scene, spec: Value) -> Self {
        let metadata = json!({"name": "job", "namespace": "cross-domain"});
        let job = json!({"apiVersion": kuscia::API_VERSION, "kind": "KusciaJob", "metadata": metadata, "spec": spec});
        let mut run = Self { job: scene.add(job), scene };
        run.settle();
        run
    }

    fn needing_approval(spec: Value) -> Self {
        let mut scene = fixtures::scene();
        scene.settings = json!({"enableWorkloadApprove": true});
        Self::start_in(scene, spec)
    }

    fn settle(&mut self) -> Decision {
        fixtures::settle_through_crashes::<KusciaJob>(&mut self.scene, &self.job);
        self.scene.pass::<KusciaJob>(&self.job)
    }

    fn patch(&mut self, patch: Value) -> &mut Self {
        self.scene.patch(&self.job, patch);
        self.settle();
        self
    }

    fn command(&mut self, command: &str) -> &mut Self {
        self.patch(json!({"metadata": {"labels": {crate::commands::STAGE: command}}}))
    }

    fn task(&self, alias: &str) -> &Value {
        self.scene.find("KusciaTask", &format!("id-{alias}"))
    }

    fn patch_task(&mut self, alias: &str, patch: Value) -> &mut Self {
        self.scene.patch(&ObjectRef::of(self.task(alias)), patch);
        self.settle();
        self
    }

    fn set(&mut self, alias: &str, phase: &str) -> &mut Self {
        self.patch_task(alias, json!({"status": {"phase": phase}}))
    }

    fn object(&self) -> &Value {
        self.scene.object(&self.job)
    }

    fn status(&self) -> &Value {
        &self.object()["status"]
    }

    fn phase(&self) -> &str {
        self.status()["phase"].as_str().unwrap_or_default()
    }

    /// The aliases of the tasks that exist, in alphabetical order.
    fn created(&self) -> Vec<&str> {
        let tasks = self.scene.all("KusciaTask").into_iter();
        let mut aliases: Vec<_> =
            tasks.filter_map(|task| task["metadata"]["annotations"][kuscia::key!("task-alias")].as_str()).collect();
        aliases.sort_unstable();
        aliases
    }

    /// Each as `subject: reason`.
    fn waits(&mut self) -> Vec<String> {
        self.settle().waits.iter().map(|wait| format!("{}: {}", wait.subject, wait.reason)).collect()
    }
}
