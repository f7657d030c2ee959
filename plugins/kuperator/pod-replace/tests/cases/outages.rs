//! A CollaSet carries a replacement through one write at a time, and the host is down for every stretch of those writes.

use std::collections::VecDeque;

use phasegate_sdk::{Value, json};

use crate::kuperator::{self, CollaSets, Request, has_ended, is_terminating, label};
use crate::world::*;

/// Stands for a pod's grace period.
const KUBELET: &str = "example.com/kubelet";

#[derive(Clone, Default)]
struct Cluster {
    world: World,
    collasets: CollaSets,
    requests: VecDeque<Request>,
}

impl Cluster {
    /// `bag` has the instance IDs that `cart` has and will get, and its pods come first in every list.
    fn new(naming: &str) -> Self {
        let mut cluster = Self::default();
        for (name, replicas) in [("bag", 4), ("cart", 2)] {
            let spec = json!({
                "replicas": replicas,
                "namingStrategy": {"podNamingSuffixPolicy": naming},
                "template": {"metadata": {"finalizers": [KUBELET]}, "spec": {}},
            });
            cluster.world.put("apps.kusionstack.io/v1alpha1", "CollaSet", name, spec);
        }
        while cluster.step() {}
        cluster
    }

    /// One write by Kuperator or, if that has nothing to do, by the kubelet.
    fn step(&mut self) -> bool {
        let pods = self.world.all("Pod");
        if self.requests.is_empty() {
            let sets = self.world.all("CollaSet");
            self.requests.extend(sets.iter().flat_map(|set| self.collasets.sync(set, &pods)));
        }
        let request = self.requests.pop_front().or_else(|| pods.iter().find_map(|pod| kuperator::tend(pod)));
        if let Some(request) = request {
            send(&mut self.world, request);
            return true;
        }
        let finalizers = |pod: &Value| pod["metadata"]["finalizers"].as_array().unwrap().clone();
        let has_work = |pod: &&Value| match is_terminating(pod) {
            true => finalizers(pod).contains(&json!(KUBELET)),
            false => !is_ready(pod),
        };
        let Some(pod) = pods.into_iter().find(has_work).cloned() else { return false };
        let name = pod["metadata"]["name"].as_str().unwrap();
        if !is_terminating(&pod) {
            self.world.set_ready(name, true);
        } else if !has_ended(&pod) {
            self.world.end(name);
        } else {
            let others = Vec::from_iter(finalizers(&pod).into_iter().filter(|it| it != KUBELET));
            self.world.edit("Pod", name, json!({"metadata": {"finalizers": others}}));
        }
        true
    }

    fn pods_of_cart(&self) -> Vec<String> {
        self.world.pod_names().into_iter().filter(|name| name.starts_with("cart")).map(Into::into).collect()
    }
}

#[test]
fn a_replacement_is_finished_whichever_part_of_it_the_host_missed() {
    for naming in ["Random", "PersistentSequence"] {
        let mut start = Cluster::new(naming);
        let before = start.pods_of_cart();
        let job = start.world.job("j", &[&before[0]], json!({"activeDeadlineSeconds": 60}));
        start.world.run(&job);
        let mut unwatched = start.clone();
        let writes = std::iter::from_fn(|| unwatched.step().then_some(())).count();
        assert!(writes >= 9, "a replacement took only {writes} writes");

        for (down, up) in (0..=writes).flat_map(|down| (down..=writes).map(move |up| (down, up))) {
            let mut cluster = start.clone();
            for step in 0.. {
                if step == up && up == writes {
                    // The replacement is over, so it no longer matters how late the host comes back.
                    cluster.world.advance_seconds(600);
                }
                if !(down..up).contains(&step) {
                    cluster.world.run(&job);
                }
                if !cluster.step() && step >= up {
                    break;
                }
            }
            let (world, case) = (&cluster.world, format!("{naming} names, down from write {down} to {up}"));
            assert_eq!(world.state(&job, &before[0]), "Succeeded", "{case}");
            let new_pod = world.detail(&job, &before[0])["extraInfo"]["NewPod"].as_str().unwrap();
            assert_eq!(cluster.pods_of_cart(), [&before[1], new_pod], "{case}");
            assert_eq!(cluster.collasets.made, start.collasets.made + 1, "{case}");
            assert!(world.is_clean() && label(world.pod(new_pod), ORIGIN_NAME).is_none(), "{case}");
        }
    }
}

#[test]
fn a_replacement_that_was_cancelled_at_any_point_is_finished_by_the_next_job() {
    for (cancelled_at, resumed_after) in (0..6).flat_map(|at| (0..8).map(move |after| (at, after))) {
        let mut cluster = Cluster::new("Random");
        let origin = cluster.pods_of_cart().remove(0);
        let first = cluster.world.job("first", &[&origin], json!({}));
        cluster.world.run(&first);
        (0..cancelled_at).for_each(|_| _ = cluster.step());
        cluster.world.delete(&first);
        cluster.world.run(&first);
        (0..resumed_after).for_each(|_| _ = cluster.step());

        let case = format!("cancelled after {cancelled_at} writes, asked again after {resumed_after} more");
        if !cluster.world.pod(&origin).is_null() {
            let second = cluster.world.job("second", &[&origin], json!({}));
            cluster.world.run(&second);
            while cluster.step() {
                cluster.world.run(&second);
            }
            assert_eq!(cluster.world.state(&second, &origin), "Succeeded", "{case}");
        }
        assert!(cluster.pods_of_cart().len() == 2 && cluster.world.is_clean(), "{case}");
    }
}
