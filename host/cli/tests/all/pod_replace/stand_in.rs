//! Runs the stand-in for Kuperator's controllers against the API server, with a kubelet that starts and stops pods.

#[path = "../../../../../plugins/kuperator/pod-replace/tests/cases/kuperator.rs"]
pub mod kuperator;

use std::collections::VecDeque;
use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::api::{DeleteParams, Patch, PatchParams, PostParams};
use serde_json::{Value, json};

use self::kuperator::{AVAILABLE, CollaSets, Request, has_ended, label};
use super::collaset::collaset;
use super::space::{Space, idle_container, is_live, is_ready, name, status};
use crate::harness::eventually;

/// The CollaSet `cart` and its controllers, which act only when the test lets them.
pub struct StandIn<'a> {
    space: &'a Space<'a>,
    collasets: CollaSets,
    /// Decided and not sent yet.
    requests: VecDeque<Request>,
}

impl<'a> StandIn<'a> {
    /// Also returns the names of the CollaSet's pods, once they are all available.
    pub async fn start(space: &'a Space<'a>, replicas: usize) -> (Self, Vec<String>) {
        let labels = json!({"app": "cart"});
        let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [idle_container()]}});
        collaset(space, json!({"replicas": replicas, "selector": {"matchLabels": labels}, "template": template})).await;
        let mut stand_in = Self { space, collasets: CollaSets::default(), requests: VecDeque::new() };
        let pods = stand_in.settle(replicas).await;
        (stand_in, pods)
    }

    /// Runs until there are this many pods and all are available, and returns their names.
    pub async fn settle(&mut self, count: usize) -> Vec<String> {
        let space = self.space;
        let settled = async || {
            let pods = space.pods().await;
            let serves = |pod: &Value| is_live(pod) && label(pod, AVAILABLE).is_some();
            (pods.len() == count && pods.iter().all(serves)).then(|| pods.iter().map(|it| name(it).into()).collect())
        };
        self.during(eventually(&format!("{count} available pods in {}", space.namespace), settled)).await
    }

    pub async fn during<T>(&mut self, work: impl Future<Output = T>) -> T {
        // A kubelet reports a deleted pod as ended before it removes the pod.
        let next_status = |pod: &Value| match (has_ended(pod), is_live(pod)) {
            (true, _) => None,
            (false, true) => (!is_ready(pod)).then(|| status(true)),
            (false, false) => Some(json!({"phase": "Failed", "conditions": null})),
        };
        let space = self.space;
        tokio::select! {
            () = space.rig.play_kubelet(space.namespace, next_status) => unreachable!("the kubelet runs for ever"),
            () = self.control() => unreachable!("the controllers run for ever"),
            result = work => result,
        }
    }

    /// One round of the controllers, without the kubelet.
    pub async fn reconcile(&mut self) {
        if self.requests.is_empty() {
            let (set, pods) = (self.space.rig.get("CollaSet", &self.space.path("cart")).await, self.space.pods().await);
            self.requests.extend(self.collasets.sync(&set, &Vec::from_iter(&pods)));
            self.requests.extend(pods.iter().filter_map(kuperator::tend));
        }
        while let Some(request) = self.requests.front()
            && self.send(request).await
        {
            self.requests.pop_front();
        }
    }

    async fn control(&mut self) {
        let mut rounds = tokio::time::interval(Duration::from_millis(100));
        loop {
            rounds.tick().await;
            self.reconcile().await;
        }
    }

    /// Whether the request is settled. One that was cut off when the stand-in paused may have been carried out already.
    async fn send(&self, request: &Request) -> bool {
        let pods = Api::<Pod>::namespaced(self.space.rig.client(), self.space.namespace);
        let result = match request {
            Request::Create(pod) => {
                pods.create(&PostParams::default(), &serde_json::from_value(pod.clone()).unwrap()).await.map(drop)
            }
            Request::Label(name, labels) => {
                let patch = Patch::Merge(json!({"metadata": {"labels": labels}}));
                pods.patch(name, &PatchParams::default(), &patch).await.map(drop)
            }
            Request::Delete(name) => pods.delete(name, &DeleteParams::default()).await.map(drop),
        };
        result.err().is_none_or(|error| matches!(phasegate_cluster::status_code(&error), Some(404 | 409)))
    }
}
