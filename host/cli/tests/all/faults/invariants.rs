//! An independent watcher, on a connection of its own, that checks every moment of every run.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::node_jobs::CONCURRENCY;
use crate::harness::{History, Rig};

const TASK_ENDS: &[&str] = &["Succeeded", "Failed", "Unknown", "TimedOut", "Cancelled"];

pub struct Watcher {
    jobs: History,
    job_phases: (&'static str, &'static [&'static str]),
    tasks: History,
}

impl Watcher {
    pub async fn start(rig: &Rig, kind: &str, job_phases: (&'static str, &'static [&'static str])) -> Self {
        Self { jobs: rig.record(kind).await, job_phases, tasks: rig.record("NodeTask").await }
    }

    pub async fn check(self) {
        let ended_jobs = final_results_never_change(&self.jobs, self.job_phases).await;
        assert!(ended_jobs >= 2, "the watcher saw {ended_jobs} jobs end, but a clean run and a disturbed one did");
        final_results_never_change(&self.tasks, ("/status/phase", TASK_ENDS)).await;
        self.tasks.at_each_moment(policy_and_node_locks_hold).await;
        self.no_step_runs_twice().await;
    }

    async fn no_step_runs_twice(&self) {
        let mut tasks = HashMap::new();
        for change in self.tasks.changes().await {
            let (task, spec) = (&change.object, &change.object["spec"]);
            let results = task["status"]["results"].as_array().cloned().unwrap_or_default();
            let names: HashSet<_> = results.iter().map(|result| &result["name"]).collect();
            assert_eq!(names.len(), results.len(), "a step ran twice in {task}");
            let work = [&spec["job"]["uid"], &spec["nodeName"], &spec["stage"]].map(Value::clone);
            if let Some((uid, earlier)) = tasks.insert(work, (task["metadata"]["uid"].clone(), results.clone())) {
                assert_eq!(uid, task["metadata"]["uid"], "a task was made twice");
                assert!(results.starts_with(&earlier), "a step's result changed in {task}");
            }
        }
    }
}

/// Returns how many objects reached a final phase.
async fn final_results_never_change(history: &History, (pointer, ends): (&str, &[&str])) -> usize {
    let mut ended = HashMap::new();
    for change in history.changes().await {
        let phase = change.object.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
        let uid = change.object["metadata"]["uid"].clone();
        assert!(ended.get(&uid).is_none_or(|end| *end == phase), "a final phase changed in {}", change.object);
        if ends.contains(&phase.as_str()) {
            ended.insert(uid, phase);
        }
    }
    ended.len()
}

fn policy_and_node_locks_hold(tasks: &[&Value]) {
    let (mut in_flight, mut locked) = (HashMap::<_, usize>::new(), HashSet::new());
    for task in tasks {
        let unfinished = !TASK_ENDS.iter().any(|end| task["status"]["phase"] == *end);
        let count = in_flight.entry(&task["spec"]["job"]["uid"]).or_default();
        *count += usize::from(unfinished);
        assert!(*count <= CONCURRENCY, "more tasks in flight than the policy allows: {tasks:#?}");
        if task["spec"]["disruptive"] == true && (unfinished || task["status"]["claim"].is_string()) {
            assert!(locked.insert(&task["spec"]["nodeName"]), "two disruptive tasks on one node: {tasks:#?}");
        }
    }
}
