//! Reboots and commands on four nodes, of which one fails and one does not exist. The command's check skips a third.

use phasegate_api::names::label;
use serde_json::{Value, json};

use super::node_jobs::{CONCURRENCY, delete_and_leave_nothing};
use super::{Scenario, retrying};
use crate::fleet::node_job;
use crate::harness::{Rig, Setup};

pub struct FleetJob {
    plugin: &'static str,
    kind: &'static str,
    failing_step: &'static str,
    spec: fn() -> Value,
    skipped: usize,
}

impl FleetJob {
    pub const REBOOT: Self = Self {
        plugin: "node-reboot",
        kind: "NodeRebootJob",
        failing_step: "Reboot",
        // With `onlyIfNeeded`, each run would depend on the simulator having seen a label that was put back just before.
        spec: || json!({}),
        skipped: 0,
    };
    pub const COMMAND: Self = Self {
        plugin: "node-command",
        kind: "NodeCommandJob",
        failing_step: "Verify",
        spec: || {
            json!({
                "check": {"command": "look", "skipExitCodes": [10]},
                "run": {"command": "patch"},
                "verify": {"command": "test"},
                "undo": {"command": "restore"},
            })
        },
        skipped: 1,
    };
}

impl Scenario for FleetJob {
    fn setup(&self) -> Setup {
        Setup { plugins: self.plugin, ..Setup::default() }
    }

    fn kind(&self) -> &'static str {
        self.kind
    }

    fn phases(&self) -> (&'static str, &'static [&'static str]) {
        ("/status/phase", &["Succeeded", "Failed"])
    }

    async fn prepare(&self, rig: &Rig) {
        rig.simulated_nodes("good", 1, &[]).await;
        rig.simulated_nodes("done", 1, &[(label::SIMULATE_EXIT_CODE, "10")]).await;
        rig.simulated_nodes("bad", 1, &[(label::SIMULATE_FAIL, self.failing_step)]).await;
        rig.simulate("30ms");
    }

    async fn run(&self, rig: &Rig, name: &str) -> Value {
        let mut spec = (self.spec)();
        spec["nodeNames"] = json!(["good-0", "missing", "bad-0", "done-0"]);
        let policy = format!("{{concurrency: {CONCURRENCY}, failureTolerance: 70%, healthGate: {{stableFor: 0s}}}}");
        rig.apply_value(&node_job(self.kind, name, &policy, spec)).await;
        let mut job = retrying::until_one(rig, self.kind, name, |job| job["status"]["phase"] == "Succeeded").await;
        let summary =
            json!({"nodes": 4, "succeeded": 2 - self.skipped, "skipped": self.skipped, "failed": 2, "cancelled": 0});
        assert_eq!(job["status"]["summary"], summary, "{job}");
        delete_and_leave_nothing(rig, self.kind, name).await;
        job["status"].take()
    }
}
