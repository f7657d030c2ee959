//! Joins the protocol to the actions: how the agent of a real node runs a step.

use std::sync::Arc;

use anyhow::Result;
use k8s_openapi::api::core::v1::Node;
use kube::Api;
use phasegate_api::NodeTask;
use phasegate_cluster::{Backoff, describe};
use phasegate_contract::Step;
use serde_json::Value;
use tokio::time::sleep;
use tracing::{info, warn};

use crate::actions::Call;
use crate::agent::Agent;
use crate::protocol::{self, Attempt, Executor, MAX_RETRY_DELAY, Outcome};
use crate::report;

impl Agent {
    /// Runs the node's tasks, and returns only if it cannot start. It is safe to drop at any point: the next run
    /// goes on from the journal.
    pub async fn serve(self) -> Result<()> {
        let _lock = self.journal.lock()?;
        let unfinished = self.journal.entries()?;
        info!(node = self.config.node, profile = self.config.profile, unfinished = unfinished.len(), "agent started");
        let (client, journal) = (self.client.clone(), Arc::new(self.journal.clone()));
        let (node, profile) = (self.config.node.clone(), self.config.profile.clone().unwrap_or_default());
        let report = report::keep(client.clone(), node.clone(), profile, self.node_uid.clone());
        tokio::join!(report, protocol::serve(client, Some(&node), Arc::new(self), journal, unfinished));
        Ok(())
    }
}

impl Executor for Agent {
    fn report_again(&self) {
        self.node_uid.send_replace(None);
    }

    /// Reads the Node for each task, as a node may be deleted and registered again under a running agent.
    async fn serves(&self, task: &NodeTask) {
        let mut backoff = Backoff::up_to(MAX_RETRY_DELAY);
        loop {
            match Api::<Node>::all(self.client.clone()).get_metadata_opt(&self.config.node).await {
                Ok(Some(node)) if node.metadata.uid.as_ref() == Some(&task.spec.node_uid) => {
                    return drop(self.node_uid.send_replace(Some(task.spec.node_uid.clone())));
                }
                Ok(_) => break,
                Err(error) => warn!(error = describe(&error), "cannot read this node; retrying"),
            }
            sleep(backoff.next_delay()).await;
        }
        warn!(uid = task.spec.node_uid, "leaving a task that is for another node of this name");
        std::future::pending().await
    }

    fn accepts(&self, task: &NodeTask, step: &Step, action: &str, input: &Value) -> Result<(), String> {
        Call::new(self, task, step, action, input).map(drop).map_err(|error| format!("{error:#}"))
    }

    async fn run(&self, attempt: &Attempt<'_>) -> Outcome {
        match Call::new(self, attempt.task, attempt.step, attempt.action, attempt.input) {
            // Boxed, so that a task that only waits does not carry the largest action's state.
            Ok(call) => Box::pin(call.run(self, attempt)).await,
            Err(error) if attempt.earlier_note::<Value>().is_some_and(|note| !note.is_null()) => {
                Outcome::unknown(format!("the step was interrupted and cannot go on: {error:#}"))
            }
            Err(error) => Outcome::failed(error),
        }
    }
}
