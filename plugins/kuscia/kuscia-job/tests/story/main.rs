//! Random histories of a KusciaJob, its tasks and a task of its own, under both plugins.
#![allow(clippy::unwrap_used, reason = "helpers of tests fail by panicking")]

mod kubelet;
mod record;
mod users;

use std::collections::BTreeMap;

use kuscia::fixtures;
use kuscia_job::KusciaJob;
use kuscia_task::KusciaTask;
use phasegate_sdk::testing::{Change, Scene, Story, World, explore};
use phasegate_sdk::{Duration, ObjectRef, Operation, Value, json};

use self::record::Record;

const DOMAINS: [&str; 3] = ["east", "west", "north"];
/// Longer than any storm.
const LONG_LIFECYCLE: u64 = 3000;

#[test]
fn the_record_is_what_ran_and_nothing_that_succeeded_runs_again() {
    explore::<Pipeline>(0..60);
}

struct Pipeline {
    lifecycle: u64,
    /// By domain or kind, the code with which creations are refused.
    refusals: BTreeMap<&'static str, u16>,
    record: Record,
}

impl Story for Pipeline {
    const CALM: Duration = Duration::from_secs(20 * LONG_LIFECYCLE);

    fn begin(world: &mut World) -> Self {
        let needs_approval = world.dice.chance(30);
        world.serve::<KusciaJob>(json!({"enableWorkloadApprove": needs_approval, "retentionHours": 0}));
        world.serve::<KusciaTask>(json!({}));
        for name in DOMAINS {
            world.scene.add(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
        }
        let mut app_image = fixtures::app_image("app", json!([{"spec": {"containers": [fixtures::container()]}}]));
        app_image["spec"]["configTemplates"]["task.conf"] = "{{.TASK_INPUT_CONFIG}}".into();
        world.scene.add(app_image);
        let lifecycle = world.dice.one_of([30, LONG_LIFECYCLE]);
        let story = Self { lifecycle, refusals: BTreeMap::new(), record: Record::new(needs_approval, lifecycle) };
        story.submit_job(world);
        story
    }

    fn disturb(&mut self, world: &mut World) {
        self.act(world);
    }

    fn react(&mut self, world: &mut World) -> bool {
        kubelet::step(world)
    }

    fn refuse(&self, _: &Scene, operation: &Operation) -> Option<u16> {
        let Operation::Create { object } = operation else { return None };
        let target = ObjectRef::of(object);
        [target.namespace?, target.kind].iter().find_map(|key| self.refusals.get(key.as_str())).copied()
    }

    fn check(&mut self, scene: &Scene, change: &Change) {
        self.record.check(scene, change);
    }

    fn check_end(&mut self, scene: &Scene) {
        self.record.check_end(scene);
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn is_deleting(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

fn has_ended(object: &Value) -> bool {
    ["Succeeded", "Failed"].contains(&text(&object["status"]["phase"]))
}
