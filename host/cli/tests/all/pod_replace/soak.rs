//! Rounds in which jobs meet scaling, rollouts, pauses, quotas, budgets and evictions, under the real controllers.
//!
//! Each round starts and ends with the workload at rest. Its bounds are checked at every stored version of every pod.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::space::{Space, idle_container, is_live, is_ready, name, workload};
use crate::harness::{Rig, Soak, eventually};

const MAX_SURGE: usize = 2;
const NODES: usize = 5;

#[tokio::test]
async fn no_workload_is_worse_off_for_its_jobs() {
    let rig = super::races::start().await;
    for index in 0..NODES {
        rig.node(&format!("node-{index}"), &[("index", &index.to_string())]).await;
    }
    tokio::join!(
        soak(&rig, 0, "Deployment", "first"),
        soak(&rig, 1, "Deployment", "second"),
        soak(&rig, 2, "StatefulSet", "stateful"),
        soak(&rig, 3, "DaemonSet", "daemon"),
    );
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    Job,
    DeleteJob,
    Scale(usize),
    RollOut,
    Pause,
    Evict,
}

struct Workload<'a> {
    space: Space<'a>,
    kind: &'static str,
    soak: Soak,
    size: usize,
    /// How many targets ended each way.
    endings: BTreeMap<String, usize>,
}

async fn soak(rig: &Rig, stream: u64, kind: &'static str, namespace: &'static str) {
    let (space, kubelet) = (Space::new(rig, namespace).await, Space::new(rig, namespace).await);
    let mut more = match kind {
        "Deployment" => {
            json!({"replicas": NODES, "strategy": {"rollingUpdate": {"maxSurge": MAX_SURGE, "maxUnavailable": 0}}})
        }
        "StatefulSet" => json!({"replicas": NODES, "serviceName": "web"}),
        _ => json!({}),
    };
    (more["revisionHistoryLimit"], more["template"]) =
        (0.into(), json!({"spec": {"terminationGracePeriodSeconds": 30}}));
    space.put("apps/v1", kind, "web", workload(idle_container()), json!({"spec": more})).await;
    let mut workload = Workload { space, kind, soak: Soak::new(stream), size: NODES, endings: BTreeMap::new() };
    let rounds = async {
        workload.rest().await;
        for round in 0..workload.soak.rounds {
            workload.round(round).await;
        }
    };
    kubelet.with_kubelet(rounds).await;
    println!("{kind} in {namespace}: {} rounds, whose targets ended {:?}", workload.soak.rounds, workload.endings);
    assert!(workload.endings.contains_key("Succeeded"));
}

impl Workload<'_> {
    async fn round(&mut self, round: u64) {
        let (dice, before) = (&mut self.soak.dice, self.size);
        let size = dice.usize(1..=if self.kind == "Deployment" { 30 } else { NODES });
        let chances = [(Action::Job, 100), (Action::Job, 50), (Action::DeleteJob, 15), (Action::Scale(size), 50)];
        let chances = chances.into_iter().chain([(Action::RollOut, 30), (Action::Pause, 15), (Action::Evict, 30)]);
        let mut actions: Vec<_> = chances.filter(|(_, percent)| dice.u8(..100) < *percent).map(|it| it.0).collect();
        dice.shuffle(&mut actions);
        let after = if actions.contains(&Action::Scale(size)) { size } else { before };
        // Under a tight quota, a rollout spends minutes in its own ReplicaSet's backoff.
        let (has_quota, has_budget) = (dice.u8(..3) == 0 && !actions.contains(&Action::RollOut), dice.bool());
        let what = format!(
            "{} round {round}: {before} pods, quota {has_quota}, budget {has_budget}, {actions:?}",
            self.space.namespace
        );
        println!("{what}");
        self.space.rig.limit_pods(self.space.namespace, if has_quota { before.max(after) + 1 } else { 999 }).await;
        self.space.budget(json!({"minAvailable": if has_budget { before.min(after) - 1 } else { 0 }})).await;

        let history = self.space.rig.record("Pod").await;
        let (pods, mut jobs) = (self.space.pods().await, Vec::new());
        for action in &actions {
            self.act(*action, round, &pods, &mut jobs).await;
            self.soak.dawdle().await;
        }
        if self.kind == "Deployment" {
            self.space.edit(self.kind, json!({"paused": false})).await;
        }
        for job in jobs {
            self.await_job(&job).await;
        }
        self.rest().await;
        self.space.assert_nothing_of_ours_is_left().await;

        let happened = |action| usize::from(actions.contains(&action));
        // A rollout that begins while pods are detached adds its own surge, until the job has handed them back.
        let (may_lose, may_add) = match self.kind {
            "Deployment" => (happened(Action::Evict), MAX_SURGE * (1 + happened(Action::RollOut))),
            // A job that is deleted while its pod is down leaves a DaemonSet's turn to the next.
            _ => (1 + happened(Action::Evict) + happened(Action::RollOut) + happened(Action::DeleteJob), 0),
        };
        let fewest = self.space.fewest_ready(&history, before).await;
        assert!(fewest + may_lose >= before.min(after), "only {fewest} pods were Ready in {what}");
        let most =
            history.most_at_once(|pod| pod["metadata"]["namespace"] == self.space.namespace && is_live(pod)).await;
        assert!(most <= before.max(after) + may_add, "there were {most} pods in {what}");
    }

    async fn act(&mut self, action: Action, round: u64, pods: &[Value], jobs: &mut Vec<String>) {
        let (space, dice) = (&self.space, &mut self.soak.dice);
        match (action, self.kind) {
            (Action::Job, _) => {
                let count = dice.usize(1..=4);
                let targets = dice.choose_multiple(pods.iter().map(name), count);
                let job = format!("job-{round}-{}", dice.u32(..));
                let opt_in = json!({"metadata": {"annotations": {"phasegate.dev/allow-downtime": "true"}}});
                space.job_with(&job, &targets, opt_in).await;
                jobs.push(job);
            }
            (Action::DeleteJob, _) => {
                if let Some(job) = jobs.pop() {
                    space.delete_job(&job).await;
                }
            }
            (Action::Scale(size), "DaemonSet") => {
                self.size = size;
                // A taint takes the pods off a node without a change of template.
                for index in 0..NODES {
                    let taints = Vec::from_iter((index >= size).then(|| json!({"key": "off", "effect": "NoExecute"})));
                    space.rig.patch("Node", &format!("node-{index}"), json!({"spec": {"taints": taints}})).await;
                }
            }
            (Action::Scale(size), kind) => {
                self.size = size;
                space.edit(kind, json!({"replicas": size})).await;
            }
            (Action::RollOut, kind) => space.change_template(kind, &round.to_string()).await,
            (Action::Pause, "Deployment") => space.edit(self.kind, json!({"paused": true})).await,
            (Action::Pause, _) => {}
            (Action::Evict, _) => _ = space.rig.evict(&space.path(name(dice.choice(pods).unwrap()))).await,
        }
    }

    async fn await_job(&mut self, job: &str) {
        let ended = self.space.wait_for("OperationJob", job, |job| job["status"]["endTime"].is_string()).await;
        for target in ended["status"]["targetDetails"].as_array().unwrap() {
            let ending = target["error"]["reason"].as_str().unwrap_or("Succeeded");
            assert!(["Succeeded", "PodNotFound", "OwnerStalled"].contains(&ending), "{target}");
            *self.endings.entry(ending.into()).or_default() += 1;
        }
        self.space.delete_job(job).await;
    }

    /// An owner that has stopped working never gets there.
    async fn rest(&self) {
        let is_at_rest = async || {
            let (owner, pods) = (self.space.rig.get(self.kind, &self.space.path("web")).await, self.space.pods().await);
            let version = &owner["spec"]["template"]["metadata"]["labels"]["version"];
            let is_current = |pod: &Value| is_ready(pod) && pod["metadata"]["labels"]["version"] == *version;
            let is_seen = owner["status"]["observedGeneration"] == owner["metadata"]["generation"];
            let is_whole = pods.len() == self.size && pods.iter().all(is_current);
            if is_seen && is_whole { Ok(()) } else { Err(format!("{} pods; {}", pods.len(), owner["status"])) }
        };
        eventually(&format!("{} to rest", self.space.namespace), is_at_rest).await;
    }
}
