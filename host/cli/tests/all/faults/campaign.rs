//! A Campaign of two steps on three nodes, of which one fails the first step.

use phasegate_api::names::label;
use serde_json::{Value, json};

use super::{Scenario, retrying};
use crate::fleet::campaign::{campaign, grant_both_steps, pull_step, upgrade_step};
use crate::harness::{Rig, Setup};

const EDGE: (&str, &str) = ("node-role.kubernetes.io/edge", "");

pub struct Campaign;

impl Scenario for Campaign {
    fn setup(&self) -> Setup {
        Setup { plugins: "campaign,image-prepull,node-upgrade", ..Setup::default() }
    }

    fn kind(&self) -> &'static str {
        "Campaign"
    }

    fn phases(&self) -> (&'static str, &'static [&'static str]) {
        ("/status/phase", &["Succeeded", "Failed"])
    }

    async fn prepare(&self, rig: &Rig) {
        grant_both_steps(rig).await;
        rig.simulated_nodes("good", 2, &[EDGE]).await;
        rig.simulated_nodes("bad", 1, &[EDGE, (label::SIMULATE_FAIL, "pull")]).await;
        rig.simulate("30ms");
    }

    async fn run(&self, rig: &Rig, name: &str) -> Value {
        rig.apply_value(&campaign(name, json!({"steps": [pull_step(), upgrade_step("v9.9.9", "drain: {}")]}))).await;
        let has_ended = |it: &Value| it["status"]["phase"] == "Succeeded" || it["status"]["phase"] == "Failed";
        let status = retrying::until_one(rig, self.kind(), name, has_ended).await["status"].take();
        assert_eq!([&status["steps"][0]["message"], &status["steps"][1]["message"]], ["2 done, 1 failed", "2 done"]);
        retrying::delete(rig, self.kind(), "", name).await;
        for kind in [self.kind(), "ImagePrePullJob", "NodeUpgradeJob", "NodeRollout", "NodeTask"] {
            retrying::until(rig, kind, <[_]>::is_empty).await;
        }
        let is_clean =
            |node: &Value| node["spec"]["unschedulable"] != true && !node["metadata"].to_string().contains("campaign.");
        retrying::until(rig, "Node", |nodes| nodes.iter().all(is_clean)).await;
        json!([status["phase"], status["message"], status["steps"]])
    }
}
