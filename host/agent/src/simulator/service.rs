//! The version that a simulated node's service runs, and how its Node shows that.

use std::collections::HashMap;

use k8s_openapi::api::core::v1::Node;
use kube::api::{Patch, PatchParams};
use kube::{Api, Client};
use parking_lot::Mutex;
use phasegate_contract::StepOutcome;
use phasegate_contract::actions::{Action, Backup, Check, Rollback, UpdateConfig, Upgrade, Versions};
use serde::Deserialize;
use serde_json::json;
use tracing::warn;

use crate::actions::undo::{naming_the_job, skip_unless_running};
use crate::protocol::{Attempt, Outcome};

/// In a Node's `kubeletVersion`, edgecore's own version follows this.
const EDGECORE_MARK: &str = "-kubeedge-";

pub(super) struct Services {
    /// `None` if Nodes are left as they are.
    nodes: Option<Api<Node>>,
    /// By node UID: the version that a step has installed, for as long as the Node shows no other than it did.
    installed: Mutex<HashMap<String, String>>,
}

impl Services {
    pub fn new(client: Client, shows_versions: bool) -> Self {
        Self { nodes: shows_versions.then(|| Api::all(client)), installed: Mutex::default() }
    }

    /// Takes in that a Node shows another version. From then on that one counts, whoever wrote it.
    pub fn follow_node(&self, uid: &str) {
        self.installed.lock().remove(uid);
    }

    /// Adds what the step would do and report on a real node. `shown` is the Node's `kubeletVersion`.
    pub async fn act(&self, attempt: &Attempt<'_>, shown: &str, outcome: Outcome) -> Outcome {
        let (kubernetes, own) = shown.split_at(shown.find(EDGECORE_MARK).map_or(0, |at| at + EDGECORE_MARK.len()));
        let running = self.installed.lock().get(&attempt.task.spec.node_uid).map_or(own, String::as_str).to_owned();
        let has_failed = outcome.outcome != StepOutcome::Succeeded;
        let next = match attempt.action {
            Upgrade::NAME if !has_failed => Some(Upgrade::deserialize(attempt.input).unwrap_or_default().version),
            Rollback::NAME if !has_failed => {
                let outputs = attempt.task.results().iter().map(|result| &result.output);
                let upgrade = outputs.filter(|output| output["job"].is_string()).find(|it| it["current"].is_string());
                upgrade.map(|output| output["previous"].as_str().unwrap_or_default().to_owned())
            }
            Backup::NAME | Upgrade::NAME | Rollback::NAME => None,
            UpdateConfig::NAME => return naming_the_job(outcome, attempt),
            Check::NAME if !has_failed => {
                let expected = Check::deserialize(attempt.input).unwrap_or_default().version;
                return skip_unless_running(&expected, &running).filter(|_| !expected.is_empty()).unwrap_or(outcome);
            }
            _ => return outcome,
        };
        let Some(next) = next else {
            return outcome.with_output(Versions { previous: String::new(), current: running });
        };
        self.installed.lock().insert(attempt.task.spec.node_uid.clone(), next.clone());
        self.show(attempt, format!("{kubernetes}{next}")).await;
        let outcome = outcome.with_output(Versions { previous: running, current: next });
        if attempt.action == Upgrade::NAME { naming_the_job(outcome, attempt) } else { outcome }
    }

    async fn show(&self, attempt: &Attempt<'_>, version: String) {
        let (Some(nodes), spec) = (&self.nodes, &attempt.task.spec) else { return };
        let status = json!({"metadata": {"uid": spec.node_uid}, "status": {"nodeInfo": {"kubeletVersion": version}}});
        if let Err(error) = nodes.patch_status(&spec.node_name, &PatchParams::default(), &Patch::Merge(status)).await {
            warn!(node = spec.node_name, %error, "cannot show the node's new version");
        }
    }
}
