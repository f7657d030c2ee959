//! What really ran, and the invariants that compare the statuses with it.

use std::collections::BTreeSet;

use super::kubelet::{DID_ITS_WORK, HANGS, OUTCOME};
use super::*;

const UNAPPLIED: &str = "phasegate.dev/unapplied-edit";

#[derive(Default)]
pub struct Record {
    needs_approval: bool,
    /// With a short deadline, a pod may be given up on and still succeed.
    has_long_deadline: bool,
    accepted: BTreeSet<String>,
    /// By name, the input that each task was last created with.
    given: BTreeMap<String, Value>,
    /// By the task's UID.
    runs: BTreeMap<String, Run>,
}

#[derive(Default)]
struct Run {
    name: String,
    needed: usize,
    /// The pods, by domain.
    made: BTreeSet<String>,
    succeeded: BTreeSet<String>,
    /// The image of its first pod.
    image: Option<Value>,
}

fn task_uid(pod: &Value) -> &str {
    text(&pod["metadata"]["labels"]["kuscia.secretflow/task-uid"])
}

impl Record {
    pub fn new(needs_approval: bool, lifecycle: u64) -> Self {
        Self { needs_approval, has_long_deadline: lifecycle == LONG_LIFECYCLE, ..Self::default() }
    }

    fn has_done_its_work(&self, name: &str) -> bool {
        self.runs.values().any(|run| run.name == name && run.succeeded.len() >= run.needed)
    }

    pub fn check(&mut self, scene: &Scene, change: &Change) {
        match text(&change.after["kind"]) {
            "KusciaJob" => self.check_job(change),
            "KusciaTask" if change.before.is_null() => self.check_new_task(scene, change),
            "KusciaTask" => self.check_task(change),
            "Pod" => self.check_pod(change),
            _ => {}
        }
    }

    fn check_job(&mut self, change: &Change) {
        let (job, status) = (&change.after, &change.after["status"]);
        if change.by_plugin {
            self.accepted.insert(text(&job["metadata"]["annotations"][kuscia::names::INITIATOR]).into());
        } else {
            let is_new =
                |domain: &&str| status["approveStatus"][domain] != change.before["status"]["approveStatus"][domain];
            self.accepted.extend(DOMAINS.into_iter().filter(is_new).map(String::from));
        }
        for (id, phase) in status["taskStatus"].as_object().into_iter().flatten() {
            assert!(phase != "Succeeded" || self.has_done_its_work(id), "the job says that {id} has succeeded");
        }
    }

    fn check_new_task(&mut self, scene: &Scene, change: &Change) {
        let (ObjectRef { name, uid, .. }, spec) = (ObjectRef::of(&change.after), &change.after["spec"]);
        if change.by_plugin {
            assert!(!self.has_long_deadline || !self.has_done_its_work(&name), "{name} has succeeded, and runs again");
            for domain in items(&spec["parties"]).map(|party| text(&party["domainID"])) {
                assert!(!self.needs_approval || self.accepted.contains(domain), "{domain} has not approved {name}");
            }
            let planned = items(&scene.find("KusciaJob", "job")["spec"]["tasks"]).find(|task| task["taskID"] == name);
            let is_first_done = || self.has_done_its_work("t0");
            assert!(planned.is_none_or(|task| task["dependencies"][0].is_null() || is_first_done()), "{name} is early");
        }
        let threshold = spec["scheduleConfig"]["minReservedMembers"].as_i64().unwrap();
        let needed = kuscia::task::quorum(threshold, items(&spec["parties"]).count());
        self.given.insert(name.clone(), spec["taskInputConfig"].clone());
        self.runs.insert(uid, Run { name, needed, ..Run::default() });
    }

    fn check_task(&self, change: &Change) {
        let (run, status) = (&self.runs[text(&change.after["metadata"]["uid"])], &change.after["status"]);
        for (key, entry) in status["podStatuses"].as_object().into_iter().flatten() {
            let (domain, earlier) = (text(&entry["namespace"]), &change.before["status"]["podStatuses"][key]);
            let has_succeeded = run.succeeded.contains(domain);
            assert!(entry["podPhase"] != "Succeeded" || has_succeeded, "{key} passes for a success");
            let is_lost = entry["podPhase"] == "Failed" && entry["reason"] != "NotCreated" && has_succeeded;
            assert!(!is_lost, "the success of {key} was lost");
            assert!(entry["createTime"].is_null() || run.made.contains(domain), "{key} was never made");
            assert!(earlier["podPhase"] != "Succeeded" || entry == earlier, "the result of {key} has changed");
        }
        assert!(status["phase"] != "Succeeded" || run.succeeded.len() >= run.needed, "{} has not succeeded", run.name);
    }

    fn check_pod(&mut self, change: &Change) {
        let pod = &change.after;
        let (run, domain) = (self.runs.get_mut(task_uid(pod)).unwrap(), text(&pod["metadata"]["namespace"]));
        assert!(run.made.insert(domain.into()) || !change.before.is_null(), "{domain}/{} is made twice", run.name);
        let image = &pod["spec"]["containers"][0]["image"];
        assert_eq!(run.image.get_or_insert(image.clone()), image, "the parties of {} run different images", run.name);
        if pod["status"][OUTCOME] == DID_ITS_WORK {
            run.succeeded.insert(domain.into());
        }
    }

    pub fn check_end(&self, scene: &Scene) {
        let (job, tasks, pods) = (scene.find("KusciaJob", "job"), scene.all("KusciaTask"), scene.all("Pod"));
        for object in tasks.iter().chain(&pods).chain([&job]) {
            assert!(!is_deleting(object), "{} never goes", ObjectRef::of(object));
        }
        for object in ["Pod", "Service", "ConfigMap"].iter().flat_map(|kind| scene.all(kind)) {
            let task = tasks.iter().find(|task| task["metadata"]["uid"] == task_uid(object));
            let is_stopped = object["kind"] != "Pod" || has_ended(object);
            assert!(task.is_some_and(|task| !has_ended(task) || is_stopped), "{} is left", ObjectRef::of(object));
        }
        for task in &tasks {
            let name = text(&task["metadata"]["name"]);
            let hangs =
                pods.iter().any(|pod| task["metadata"]["uid"] == task_uid(pod) && pod["status"][OUTCOME] == HANGS);
            assert!(task["status"]["completionTime"].is_string() || hangs, "{name} waits with no deadline");
            let planned = items(&job["spec"]["tasks"]).find(|planned| planned["taskID"] == name);
            let is_wanted = name == "own" || (planned.is_some() && job["status"]["phase"] == "Running");
            assert!(has_ended(task) || is_wanted, "{name} runs on");
            let ran = scene.all("ConfigMap").into_iter().find(|it| task["metadata"]["uid"] == task_uid(it));
            let has_begun = !self.runs[text(&task["metadata"]["uid"])].made.is_empty();
            if let Some(ran) = ran.filter(|_| has_begun) {
                let is_edited = !text(&ran["data"]["task.conf"]).starts_with(text(&task["spec"]["taskInputConfig"]));
                assert_eq!(task["metadata"]["annotations"][UNAPPLIED].is_string(), is_edited, "the edit of {name}");
            }
        }
        let status = &job["status"];
        let is_waiting = match text(&status["phase"]) {
            "Running" => self.needs_approval || tasks.iter().any(|task| !has_ended(task)),
            phase => ["AwaitingApproval", "Suspended"].contains(&phase),
        };
        assert!(job.is_null() || is_waiting || status["completionTime"].is_string(), "the job is stuck");
        let is_rejected = items(&job["spec"]["tasks"])
            .flat_map(|task| items(&task["parties"]))
            .any(|party| status["approveStatus"][text(&party["domainID"])] == "JobRejected");
        assert!(!is_rejected || status["completionTime"].is_string(), "a rejection is ignored");
        let is_edited = items(&job["spec"]["tasks"]).any(|planned| {
            let given = self.given.get(text(&planned["taskID"]));
            status["taskStatus"][text(&planned["taskID"])].is_string() && given != Some(&planned["taskInputConfig"])
        });
        assert!(
            !is_edited || job["metadata"]["annotations"][UNAPPLIED].is_string(),
            "the job shows an input that never ran"
        );
    }
}
