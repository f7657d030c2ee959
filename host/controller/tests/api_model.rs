//! The simulation's model API server, beside a real one behind the driver's own `send`, on random requests.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{DeleteParams, Patch, PatchParams, PostParams};
use kube::runtime::wait::{await_condition, conditions};
use kube::{Api, ResourceExt};
use phasegate_api::{NodeRolloutSpec, NodeRolloutStatus, NodeTaskSpec};
use phasegate_cluster::{ApiError, Cache, Fence, Reader, RequestMetrics, Writer};
use phasegate_contract::ObjectRef;
use phasegate_controller::rollouts::send;
use phasegate_rollout::{ErrorKind, Reply, Request};
use phasegate_simulation::api::{ApiServer, BUDGET_LABEL, Resource};
use phasegate_testbed::{Cluster, Options};
use serde_json::{Value, json};

const SEEDS: u64 = 12;
const REQUESTS: usize = 100;
const NAMESPACE: &str = "default";

/// Each must come up, or the two could agree only because nothing tells them apart.
const OUTCOMES: &[&str] = &[
    "create: stored",
    "create: Other",
    "status: stored",
    "status: no change",
    "status: Conflict",
    "status: Invalid",
    "status: NotFound",
    "patch: stored",
    "patch: no change",
    "patch: removed",
    "patch: Conflict",
    "patch: Invalid",
    "patch: NotFound",
    "delete: stored",
    "delete: no change",
    "delete: removed",
    "delete: Conflict",
    "delete: NotFound",
    "evict: stored",
    "evict: InDoubt",
    "evict: Other",
    "evict: NotFound",
    "end grace: stored",
    "end grace: removed",
    "list: no change",
];

#[tokio::test]
async fn the_model_answers_and_stores_as_the_real_api_server_does() {
    let cluster = Cluster::start(Options::default()).await.unwrap();
    let real = Real::new(&cluster).await;
    let mut reached = BTreeSet::<String>::new();
    for seed in 0..SEEDS {
        let mut pair = Pair { real: &real, model: ApiServer::default(), seen: BTreeMap::new(), log: String::new() };
        let mut rng = Rng::with_seed(seed).fork();
        for _ in 0..REQUESTS {
            let may_time_out = !reached.contains("evict: InDoubt");
            reached.extend(pair.compare_one(&format!("seed{seed}"), may_time_out, &mut rng).await);
        }
    }
    let missed: Vec<_> = OUTCOMES.iter().filter(|outcome| !reached.contains(**outcome)).collect();
    assert!(missed.is_empty(), "no request ends in {missed:?}");
}

struct Real {
    reader: Reader,
    writer: Writer,
    fence: Arc<Fence>,
    pods: Api<Pod>,
    budgets: Api<PodDisruptionBudget>,
}

struct Uncounted;

impl RequestMetrics for Uncounted {
    fn count_request(&self, _: &str, _: Option<&ApiError>) {}
}

impl Real {
    async fn new(cluster: &Cluster) -> Self {
        let crds = Api::<CustomResourceDefinition>::all(cluster.client());
        for crd in phasegate_api::crds() {
            crds.create(&PostParams::default(), &crd).await.unwrap();
            await_condition(crds.clone(), &crd.name_any(), conditions::is_crd_established()).await.unwrap();
        }
        let budgets = Api::namespaced(cluster.client(), NAMESPACE);
        let spec = json!({"maxUnavailable": 1, "selector": {"matchLabels": {BUDGET_LABEL: "yes"}}});
        let budget = serde_json::from_value(json!({"metadata": {"name": "budget"}, "spec": spec})).unwrap();
        budgets.create(&PostParams::default(), &budget).await.unwrap();
        let (reader, fence) = (Reader::new(cluster.client(), Arc::new(Uncounted)), Arc::<Fence>::default());
        for resource in [Resource::Rollout, Resource::Task] {
            let kind = phasegate_contract::Kind::new(resource.api_version(), resource.kind());
            // Discovery lists a kind a moment after its CRD is established.
            while reader.resource(&kind).await.is_err() {
                tokio::task::yield_now().await;
            }
        }
        let writer =
            Writer::new(reader.clone(), Cache::new(reader.clone(), &phasegate_cluster::Term::begin()), fence.clone());
        Self { reader, writer, fence, pods: Api::namespaced(cluster.client(), NAMESPACE), budgets }
    }

    async fn send(&self, request: Request) -> Reply {
        self.fence.renewed(tokio::time::Instant::now());
        let request = match request {
            // Only a kubelet writes the status of these, and it does so by a patch.
            Request::SetStatus(target, status) if target.api_version == "v1" => {
                match self.writer.patch_status(&target, status).await {
                    Ok(_) => return Ok(Vec::new()),
                    // The same preconditions fail any patch, and `send` sorts the error as the machine would get it.
                    Err(_) => Request::Patch(target, json!({})),
                }
            }
            other => other,
        };
        send(&self.writer, &self.reader, request).await
    }

    /// Stands in for the disruption controller.
    async fn allow_disruptions(&self, count: u32) {
        let counts = json!({"currentHealthy": 0, "desiredHealthy": 0, "expectedPods": 0, "disruptionsAllowed": count});
        let mut status = json!({"observedGeneration": 1, "disruptedPods": null});
        json_patch::merge(&mut status, &counts);
        let patch = Patch::Merge(json!({"status": status}));
        self.budgets.patch_status("budget", &PatchParams::default(), &patch).await.unwrap();
    }

    async fn disruptions_allowed(&self) -> u32 {
        json!(self.budgets.get("budget").await.unwrap())["status"]["disruptionsAllowed"].as_u64().unwrap() as u32
    }
}

/// Both servers. Wherever two things are side by side, the model's comes first.
struct Pair<'a> {
    real: &'a Real,
    model: ApiServer,
    /// Every version that each object has had, since the two have different UIDs and resourceVersions.
    seen: BTreeMap<Resource, Vec<[ObjectRef; 2]>>,
    log: String,
}

impl Pair<'_> {
    /// Sends both one request about one of the objects called `name`, and names its outcome.
    async fn compare_one(&mut self, name: &str, may_time_out: bool, rng: &mut Rng) -> Option<String> {
        let resource =
            rng.choice([Resource::Node, Resource::Rollout, Resource::Task, Resource::Pod, Resource::Pod]).unwrap();
        let manifest = manifest(resource, name, rng);
        let before = self.read(&manifest).await;
        let targets = self.target(resource, rng);
        let (verb, requests) = match targets.filter(|_| rng.u8(..10) > if before[0].is_null() { 7 } else { 0 }) {
            None => ("create", Some([manifest.clone(), manifest.clone()].map(Request::Create))),
            Some(targets) => request(resource, targets, name, rng),
        };
        // A request that times out takes the real server seconds, so one of those is enough.
        let foreseen = requests.as_ref().map(|[request, _]| self.model.clone().send(request, Timestamp::now()));
        if !may_time_out && matches!(foreseen, Some(Err(error)) if error.kind == ErrorKind::InDoubt) {
            return None;
        }
        self.log += &format!("\n{verb} {:?}", requests.as_ref().map(|[request, _]| request));
        let replies = match requests {
            Some(requests) => self.send(requests, rng).await,
            None => self.end_grace(&before[0]).await,
        };
        let after = self.read(&manifest).await;

        let outcomes = [0, 1].map(|side| outcome(&replies[side], &before[side], &after[side]));
        // The real server also stores a new version for its own notes: managed fields, or an evicted pod's condition.
        let only_noted = outcomes == ["no change", "stored"];
        assert!(
            outcomes[0] == outcomes[1] || only_noted,
            "{outcomes:?} after{}\nThe real object was {}\nand is {}",
            self.log,
            before[1],
            after[1]
        );
        let found =
            replies.map(|reply| reply.unwrap_or_default().iter().map(|it| essence(&parse(it))).collect::<Vec<_>>());
        assert_eq!(found[0], found[1], "the replies differ after{}", self.log);
        assert_eq!(essence(&after[0]), essence(&after[1]), "the objects differ after{}", self.log);
        if !after[0].is_null() {
            let (seen, versions) = (self.seen.entry(resource).or_default(), after.each_ref().map(ObjectRef::of));
            seen.pop_if(|last| last[0] == versions[0]);
            seen.push(versions);
        }
        Some(format!("{verb}: {}", outcomes[1]))
    }

    /// Mostly the latest version; otherwise an older one, perhaps of an earlier object. Some go by UID alone.
    fn target(&self, resource: Resource, rng: &mut Rng) -> Option<[ObjectRef; 2]> {
        let seen = self.seen.get(&resource)?;
        let mut targets = seen[seen.len().saturating_sub(if rng.u8(..4) == 0 { rng.usize(2..5) } else { 1 })].clone();
        if rng.u8(..4) == 0 {
            targets.iter_mut().for_each(|target| target.resource_version.clear());
        }
        Some(targets)
    }

    async fn send(&mut self, [for_model, for_real]: [Request; 2], rng: &mut Rng) -> [Reply; 2] {
        let evicts = matches!(for_model, Request::Evict(..));
        if evicts {
            self.model.disruptions_allowed = rng.u32(..2);
            self.real.allow_disruptions(self.model.disruptions_allowed).await;
        }
        let replies = [self.model.send(&for_model, Timestamp::now()), self.real.send(for_real).await];
        if evicts {
            let left = self.real.disruptions_allowed().await;
            assert_eq!(self.model.disruptions_allowed, left, "the budgets differ after{}", self.log);
        }
        replies
    }

    /// What a kubelet does when a pod's containers have stopped.
    async fn end_grace(&mut self, pod: &Value) -> [Reply; 2] {
        if !pod.is_null() {
            let pod = ObjectRef::of(pod);
            self.model.delete(&pod, Some(0), Timestamp::now()).unwrap();
            self.real.pods.delete(&pod.name, &DeleteParams::default().grace_period(0)).await.unwrap();
        }
        [Ok(Vec::new()), Ok(Vec::new())]
    }

    /// The stored objects of this name, or nulls.
    async fn read(&mut self, manifest: &Value) -> [Value; 2] {
        let get = Request::Get(ObjectRef::of(manifest));
        let replies = [self.model.send(&get, Timestamp::now()), self.real.send(get).await];
        replies.map(|reply| reply.unwrap().first().map_or(Value::Null, |json| parse(json)))
    }
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap()
}

fn outcome(reply: &Reply, before: &Value, after: &Value) -> String {
    match reply {
        Err(error) => format!("{:?}", error.kind),
        Ok(_) if ObjectRef::of(before) == ObjectRef::of(after) => "no change".into(),
        Ok(_) if after.is_null() => "removed".into(),
        Ok(_) => "stored".into(),
    }
}

/// All of an object that the machine reads, without the defaults that the real server gives Nodes and Pods.
fn essence(object: &Value) -> Value {
    let (metadata, spec, status) = (&object["metadata"], &object["spec"], &object["status"]);
    let body = match object["kind"].as_str() {
        Some("Node") => json!([spec["unschedulable"], status["conditions"][0]["status"]]),
        Some("Pod") => json!([spec["nodeName"], status["phase"]]),
        _ => json!([spec, status]),
    };
    let fields = ["name", "generation", "labels", "annotations", "finalizers", "deletionGracePeriodSeconds"];
    let times = ["creationTimestamp", "deletionTimestamp"].map(|field| metadata[field].is_string());
    json!([fields.map(|field| &metadata[field]), times, body])
}

fn manifest(resource: Resource, name: &str, rng: &mut Rng) -> Value {
    let mut metadata = json!({"name": name});
    if rng.bool() {
        metadata["finalizers"] = json!(["example.com/a"]);
    }
    let spec = match resource {
        Resource::Rollout => json!(NodeRolloutSpec { frozen_job: json!({}), ..NodeRolloutSpec::default() }),
        Resource::Task => json!(NodeTaskSpec::default()),
        Resource::Pod => {
            metadata["namespace"] = NAMESPACE.into();
            if rng.u8(..4) > 0 {
                metadata["labels"] = json!({BUDGET_LABEL: "yes"});
            }
            json!({"nodeName": name, "containers": [{"name": "step", "image": "step"}]})
        }
        _ => json!({}),
    };
    let (api_version, kind, status) = (resource.api_version(), resource.kind(), status(resource, rng));
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec, "status": status})
}

/// Few values, so that many writes change nothing.
fn status(resource: Resource, rng: &mut Rng) -> Value {
    match resource {
        Resource::Node => json!({"conditions": [{"type": "Ready", "status": rng.choice(["True", "Unknown"])}]}),
        Resource::Pod => json!({"phase": rng.choice(["Running", "Running", "Running", "Failed"])}),
        // The model fills in no defaults, and the machine leaves out none.
        Resource::Rollout => json!(NodeRolloutStatus { validated: rng.bool(), ..NodeRolloutStatus::default() }),
        _ => json!({"phase": rng.choice(["Running", "Failed"])}),
    }
}

fn patch(resource: Resource, rng: &mut Rng) -> Value {
    let set = rng.bool().then_some(true);
    let finalizers = [json!([]), json!([]), json!(["example.com/a"]), json!(["example.com/a", "example.com/b"])];
    match (rng.u8(..6), resource) {
        (0, Resource::Node) => json!({"spec": {"unschedulable": set}}),
        (0, Resource::Rollout) => json!({"spec": {"paused": set}}),
        (0, Resource::Task) => json!({"spec": {"approved": set}}),
        (1, _) => json!({"status": status(resource, rng)}),
        (0 | 2, _) => json!({"metadata": {"annotations": {"note": set.map(|_| "yes")}}}),
        _ => json!({"metadata": {"finalizers": rng.choice(finalizers)}}),
    }
}

/// A verb and its request for each server. The end of a pod's grace period is no request of the machine's.
fn request(
    resource: Resource,
    targets: [ObjectRef; 2],
    node: &str,
    rng: &mut Rng,
) -> (&'static str, Option<[Request; 2]>) {
    let (status, patch) = (status(resource, rng), patch(resource, rng));
    let (verb, requests) = match rng.u8(..if resource == Resource::Pod { 14 } else { 9 }) {
        0..=2 => ("status", targets.map(|target| Request::SetStatus(target, status.clone()))),
        3..=6 => ("patch", targets.map(|target| Request::Patch(target, patch.clone()))),
        7 | 8 => ("delete", targets.map(Request::Delete)),
        9..=11 => ("evict", targets.map(|pod| Request::Evict(pod, Default::default()))),
        12 => ("list", targets.map(|_| Request::ListPods { node: node.into() })),
        _ => return ("end grace", None),
    };
    (verb, Some(requests))
}
