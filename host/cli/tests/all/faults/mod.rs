//! Runs each kind through faults between the host and the real API server.
//!
//! A job goes from creation to deletion, once undisturbed and then once for each fault. Its end state
//! and its side effects must be those of the clean run. By default each kind gets a seeded share of
//! the faults; with `PHASEGATE_FAULTS=all` it gets every one, and those on writes at each write in turn.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

mod agent_kills;
mod campaign;
mod disturb;
mod fleet_jobs;
mod invariants;
mod node_jobs;
mod plans;
mod pod_jobs;
mod retrying;

use std::collections::BTreeMap;

use phasegate_testbed::proxy::{Verb, Write};
use serde_json::Value;

use self::campaign::Campaign;
use self::disturb::{Disturbance, Stage};
use self::fleet_jobs::FleetJob;
use self::node_jobs::NodeJob;
use self::plans::UpgradePlan;
use self::pod_jobs::{KusciaJob, KusciaTask, Replacement};
use crate::harness::{Rig, SYSTEM, Setup};

const KINDS: usize = 10;

trait Scenario {
    fn setup(&self) -> Setup;
    fn kind(&self) -> &'static str;
    /// Where the phase is, and the phases that end a job.
    fn phases(&self) -> (&'static str, &'static [&'static str]);
    async fn prepare(&self, rig: &Rig);
    /// Takes a job of this name from creation to deletion, and returns how it ended.
    async fn run(&self, rig: &Rig, name: &str) -> Value;
    /// Plays the kubelet, for ever.
    async fn play_nodes(&self, _rig: &Rig) {
        std::future::pending().await
    }
}

#[tokio::test]
async fn a_node_upgrade_survives_faults() {
    survives(0, NodeJob::UPGRADE).await;
}

#[tokio::test]
async fn an_image_prepull_survives_faults() {
    survives(1, NodeJob::PREPULL).await;
}

#[tokio::test]
async fn a_config_update_survives_faults() {
    survives(2, NodeJob::CONFIG_UPDATE).await;
}

#[tokio::test]
async fn a_kuscia_job_survives_faults() {
    survives(3, KusciaJob).await;
}

#[tokio::test]
async fn a_kuscia_task_survives_faults() {
    survives(4, KusciaTask).await;
}

#[tokio::test]
async fn a_pod_replacement_survives_faults() {
    survives(5, Replacement).await;
}

#[tokio::test]
async fn a_node_reboot_survives_faults() {
    survives(6, FleetJob::REBOOT).await;
}

#[tokio::test]
async fn a_node_command_survives_faults() {
    survives(7, FleetJob::COMMAND).await;
}

#[tokio::test]
async fn a_campaign_survives_faults() {
    survives(8, Campaign).await;
}

#[tokio::test]
async fn an_upgrade_plan_survives_faults() {
    survives(9, UpgradePlan).await;
}

async fn survives(position: usize, scenario: impl Scenario) {
    let rig = Rig::with(Setup { proxy: true, no_host: true, ..scenario.setup() }).await;
    let stage = Stage::start(&rig, scenario.setup().plugins).await;
    scenario.prepare(&rig).await;
    let watcher = invariants::Watcher::start(&rig, scenario.kind(), scenario.phases()).await;
    let trials = async {
        let mut trials = Trials { stage: &stage, scenario: &scenario, clean: None, runs: 0, struck: 0 };
        let writes = trials.clean_run().await;
        let every_fault = std::env::var("PHASEGATE_FAULTS").is_ok_and(|value| value == "all");
        let seed: usize = std::env::var("PHASEGATE_FAULT_SEED").map_or(1, |seed| seed.parse().unwrap());
        for (index, disturbance) in Disturbance::ALL.into_iter().enumerate() {
            if every_fault && disturbance.is_about_one_write() {
                let mut write = 1;
                while trials.run(disturbance, write).await {
                    write += 1;
                }
            } else if every_fault || disturbance == Disturbance::Crash || (index + seed) % KINDS == position {
                // Status writes are coalesced, so a run may end before the write that was drawn.
                let mut write = 1 + (seed * 7919 + index * 104_729 + position * 613) % writes;
                while !trials.run(disturbance, write).await {
                    write /= 2;
                    assert!(write > 0, "the host wrote nothing");
                }
            }
        }
        println!("{}: {writes} writes in a clean run, {} faults survived", scenario.kind(), trials.struck);
    };
    tokio::select! {
        () = trials => {}
        () = scenario.play_nodes(&rig) => {}
    }
    watcher.check().await;
}

#[derive(Debug, PartialEq)]
struct Outcome {
    end_state: Value,
    side_effects: BTreeMap<String, usize>,
}

struct Trials<'a, S> {
    stage: &'a Stage<'a>,
    scenario: &'a S,
    clean: Option<Outcome>,
    runs: usize,
    struck: usize,
}

impl<S: Scenario> Trials<'_, S> {
    /// Returns how many writes it took.
    async fn clean_run(&mut self) -> usize {
        let (outcome, writes) = self.observe("clean").await;
        assert!(!outcome.side_effects.is_empty(), "{outcome:?}");
        self.clean = Some(outcome);
        writes
    }

    /// Returns whether the run came as far as that write.
    async fn run(&mut self, disturbance: Disturbance, write: usize) -> bool {
        self.runs += 1;
        let (name, ended) = (format!("run-{}", self.runs), tokio_util::sync::CancellationToken::new());
        println!("{name}: {disturbance:?} at write {write}");
        let observe = async {
            let outcome = self.observe(&name).await.0;
            ended.cancel();
            outcome
        };
        let (struck, outcome) = tokio::join!(biased; self.stage.disturb(disturbance, write, &ended), observe);
        assert_eq!(Some(outcome), self.clean, "after {disturbance:?} at write {write}");
        self.struck += usize::from(struck);
        struck
    }

    async fn observe(&self, name: &str) -> (Outcome, usize) {
        let rig = self.stage.rig;
        let earlier = rig.proxy().write_count();
        let end_state = self.scenario.run(rig, name).await;
        let mut writes = rig.proxy().writes_from(earlier);
        writes.retain(|write| disturb::job_writes().covers(&write.request));
        let mut side_effects = BTreeMap::new();
        for effect in writes.iter().filter(|write| write.succeeded()).filter_map(side_effect) {
            *side_effects.entry(effect).or_default() += 1;
        }
        (Outcome { end_state: comparable(end_state, name), side_effects }, writes.len())
    }
}

/// A write that would do harm if it were made twice.
fn side_effect(Write { request, body, .. }: &Write) -> Option<String> {
    match request.verb {
        Verb::Create if request.namespace != SYSTEM => {
            Some(format!("create {} {}", request.resource, request.subresource))
        }
        Verb::Patch if request.resource == "nodes" && body["spec"]["unschedulable"] == true => Some("cordon".into()),
        _ => None,
    }
}

/// Without the times and the run's name, which differ from run to run.
fn comparable(value: Value, name: &str) -> Value {
    match value {
        Value::String(text) if text.parse::<jiff::Timestamp>().is_ok() => "TIME".into(),
        Value::String(text) => text.replace(name, "NAME").into(),
        Value::Array(items) => items.into_iter().map(|item| comparable(item, name)).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, field)| (key.replace(name, "NAME"), comparable(field, name))).collect()
        }
        other => other,
    }
}
