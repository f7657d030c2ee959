//! Real agent processes against the real API server, with NodeTasks made directly.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

mod actions;
mod binary;
mod commands;
mod crashes;
mod full_disk;
mod identity;
mod idle;
pub mod node;
mod profiles;
mod protocol;
mod reboots;
mod registries;
mod simulator;

use phasegate_contract::actions::{Backup, Fetch, Rollback, UpdateConfig, Upgrade};
use phasegate_contract::{Edge, Step};
use serde_json::Value;

use self::node::NEW;

fn fetch(image: &str) -> Step {
    Step::agent("Fetch", Fetch { image: image.into(), ..Fetch::default() })
}

/// Back up, change, and roll back if that fails.
fn guarded(change: Step) -> Vec<Step> {
    vec![
        Step::agent("Backup", Backup {}),
        change.on_success(Edge::Succeed).on_failure(Edge::Next),
        Step::agent("Rollback", Rollback {}).on_success(Edge::Fail).cleanup(),
    ]
}

fn upgrade() -> Vec<Step> {
    [vec![fetch("team/beacon:v1.21.0")], guarded(Step::agent("Upgrade", Upgrade::new(NEW)))].concat()
}

fn update(key: &str, value: &str) -> Vec<Step> {
    guarded(Step::agent("Update", UpdateConfig::new([(key.into(), value.into())].into())))
}

/// A step that is named after its action and has no input.
fn step(action: &str) -> Step {
    Step::custom(action, action, Value::Null)
}

/// A script that starts a child which ignores SIGTERM, records its ID in `child`, and waits.
const STUBBORN: &str =
    "echo stubborn >>calls; echo working; (trap '' TERM; exec sleep 600) & echo $! >new; mv new child; wait";

async fn wait_for_exit(pid: &str) {
    let is_gone = async || std::fs::read_link(format!("/proc/{}/exe", pid.trim())).is_err();
    crate::harness::eventually("the action's child to be killed", is_gone).await;
}
