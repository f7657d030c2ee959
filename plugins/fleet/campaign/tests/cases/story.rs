//! Random histories, with a cache that lags, lost answers and crashes.

use std::collections::BTreeMap;

use campaign::Campaign;
use phasegate_sdk::testing::{Change, Scene, Story, World, explore};
use phasegate_sdk::{ObjectRef, Value, json};

use crate::host::{self, CANCELLED, PAUSED, RETRY, Work, backup_step, has, is_ready, name, patch_step, text};

const NODES: [&str; 5] = ["a", "b", "c", "d", "e"];
const STEPS: [&str; 2] = ["pull", "boot"];

#[test]
fn no_node_gets_a_step_twice_or_out_of_order_and_none_is_forgotten() {
    explore::<Month>(0..150);
}

struct Month {
    campaign: ObjectRef,
    /// By run, step and node's UID: how its last task ended.
    results: BTreeMap<(String, String, String), &'static str>,
    has_retried: bool,
    /// The results of a deleted job may be lost, so a retry may repeat its work.
    has_deleted_a_job: bool,
}

fn steps(edition: usize) -> Value {
    let mut steps = json!([patch_step("pull", "0.5"), backup_step("save"), patch_step("boot", "0.5")]);
    steps[0]["job"]["spec"]["edition"] = edition.into();
    steps
}

fn join(world: &mut World, node: &str) {
    let fates = STEPS.map(|_| world.dice.one_of(["", "", "", "", "", "fail", "skip", "operator"]));
    host::add_node(&mut world.scene, node, json!({STEPS[0]: fates[0], STEPS[1]: fates[1]}));
}

impl Month {
    fn note(&mut self, Work { job, node, state }: Work) {
        let run = text(&job["metadata"]["labels"]["campaign.phasegate.dev/run"]);
        let key = |step: &str| (run.to_owned(), step.to_owned(), text(&node["metadata"]["uid"]).to_owned());
        let step = text(&job["spec"]["work"]);
        if step == "boot" {
            assert!(matches!(self.results.get(&key("pull")), Some(&("Succeeded" | "Skipped"))), "{node} had no pull");
        }
        if let Some(before) = self.results.insert(key(step), state) {
            // A Backup that is cancelled is deleted, whatever it has done.
            let may_repeat = before == "Failed" || self.has_deleted_a_job || node.is_null();
            assert!(self.has_retried && may_repeat, "{} got {step} twice", name(&node));
        }
    }
}

impl Story for Month {
    fn begin(world: &mut World) -> Self {
        world.serve::<Campaign>(json!({}));
        host::install(&mut world.scene);
        NODES[..3].iter().for_each(|node| join(world, node));
        let mut spec =
            json!({"steps": steps(1), "newNodes": world.dice.chance(70), "historyLimit": world.dice.below(2)});
        if world.dice.chance(25) {
            spec["schedule"] = json!({"cron": "*/20 * * * *", "startingDeadlineSeconds": 60});
        }
        let campaign = host::add_campaign(&mut world.scene, spec);
        Self { campaign, results: BTreeMap::new(), has_retried: false, has_deleted_a_job: false }
    }

    fn disturb(&mut self, world: &mut World) {
        if world.scene.object(&self.campaign).is_null() {
            return;
        }
        let annotation = |key: &str, value: Option<&str>| json!({"metadata": {"annotations": {key: value}}});
        let node_name = world.dice.one_of(NODES);
        let node = ObjectRef::of(world.scene.find("Node", node_name));
        match world.dice.below(40) {
            0..20 if node.uid.is_empty() => join(world, node_name),
            0..16 => world.scene.patch(&node, host::readiness(world.dice.chance(65))),
            16..20 => world.scene.delete(&node),
            20..27 => world.scene.patch(&self.campaign, annotation(PAUSED, world.dice.chance(30).then_some("true"))),
            27..30 => world.scene.patch(&self.campaign, json!({"spec": {"steps": steps(1 + world.dice.below(3))}})),
            30..32 => world.scene.patch(&self.campaign, annotation(CANCELLED, Some("a user said so"))),
            32..37 => {
                self.has_retried = true;
                world
                    .scene
                    .patch(&self.campaign, annotation(RETRY, Some(world.dice.one_of(["failed", "failed", "all"]))));
            }
            37..39 => {
                let job = world.dice.pick(world.scene.all("Patch")).map(ObjectRef::of);
                self.has_deleted_a_job |= job.is_some();
                job.iter().for_each(|job| world.scene.delete(job));
            }
            _ => world.scene.delete(&self.campaign),
        }
    }

    fn react(&mut self, world: &mut World) -> bool {
        let mut log = Vec::new();
        let has_acted = host::step(&mut world.scene, &mut log);
        log.into_iter().for_each(|work| self.note(work));
        has_acted
    }

    fn check(&mut self, scene: &Scene, _: &Change) {
        let jobs = ["Patch", "Backup"].into_iter().flat_map(|kind| scene.all(kind));
        let unfinished: Vec<_> = jobs.filter(|job| job["status"].is_null() && !has(job, PAUSED)).map(name).collect();
        assert!(unfinished.len() <= 1, "{unfinished:?} run at once");
    }

    fn check_end(&mut self, scene: &Scene) {
        let (campaign, nodes) = (scene.object(&self.campaign), scene.all("Node"));
        if campaign.is_null() {
            assert!(nodes.iter().all(|node| !node["metadata"]["labels"].to_string().contains("campaign")), "{nodes:?}");
            assert!(scene.all("Patch").iter().all(|job| has(job, PAUSED)), "a recorded job has outlived its Campaign");
            return;
        }
        let (status, is_standing) = (&campaign["status"], campaign["spec"]["newNodes"] == true);
        let phase = text(&status["phase"]);
        assert!(["Succeeded", "Idle", "Failed"].contains(&phase) || has(campaign, PAUSED), "{status}");
        assert!(!has(campaign, CANCELLED) && !has(campaign, RETRY), "{campaign}");
        if is_standing && text(&status["message"]).contains("waits for new nodes") {
            for labels in nodes.into_iter().filter(|node| is_ready(node)).map(|node| &node["metadata"]["labels"]) {
                let mark = |step| text(&labels[format!("campaign.phasegate.dev/edge.{step}")]);
                let is_marked = |step| mark(step).contains(&format!(".{}-", status["run"]["number"]));
                assert!(is_marked(1) && (is_marked(3) || !mark(1).starts_with("done")), "{labels} in {status}");
            }
        }
    }
}
