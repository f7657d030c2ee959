//! What a Plan remembers of its earlier runs. Its status has no room for that, so it is in an annotation.

use std::collections::BTreeSet;

use phasegate_sdk::{
    Cause, Decision, Ending, NodeProgress, NodeState, Progress, Timestamp, is_default, json, truncate,
};
use serde::{Deserialize, Serialize};

use crate::goal::Goal;
use crate::{PlanObject, names};

/// Of each list. Names are at most 253 bytes, and all annotations together 256 KiB.
const MAX_NODES: usize = 300;
const MAX_REASON_BYTES: usize = 1024;
/// The reason of a run that this plugin has ended.
pub const OUTDATED: &str = "the Plan has changed";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    /// When the last Job of system-upgrade-controller that has been accounted for ended.
    #[serde(skip_serializing_if = "is_default")]
    pub taken_over: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub retries: u32,
    /// The goal of a run that has been seen going, until its end has been taken in.
    #[serde(skip_serializing_if = "is_default")]
    pub open_run: String,
    /// The next three hold for this hash.
    pub hash: String,
    /// Some node has had the hash.
    #[serde(skip_serializing_if = "is_default")]
    pub continues: bool,
    /// By `phasegate job skip`.
    #[serde(skip_serializing_if = "is_default")]
    pub skipped: BTreeSet<String>,
    /// Nodes whose failure has stopped an earlier edition. An edit repairs no node, so each stops the Plan while it is
    /// broken.
    #[serde(skip_serializing_if = "is_default")]
    pub failed_earlier: BTreeSet<String>,
    /// The rest holds for this edition too, since an edit may be the repair.
    pub edition: String,
    #[serde(skip_serializing_if = "is_default")]
    pub failed: BTreeSet<String>,
    /// What went wrong on one of those nodes, or why the run was stopped.
    #[serde(skip_serializing_if = "is_default")]
    pub reason: String,
    #[serde(skip_serializing_if = "is_default")]
    pub stop: Option<Stop>,
    /// Since when run after run has timed out in `prepare`.
    #[serde(skip_serializing_if = "is_default")]
    pub preparing_since: Option<Timestamp>,
}

/// Why no further run starts.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Stop {
    /// It lasts while any of the failed nodes is due.
    FailedNodes,
    Failed,
    Cancelled,
}

impl Record {
    pub fn of(plan: &PlanObject) -> Self {
        plan.annotation(names::RECORD).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    /// `answered` are the annotations whose requests the record has taken in.
    pub fn store(&self, plan: &PlanObject, answered: &[&str], decision: &mut Decision) {
        let mut annotations = json!({names::RECORD: json!(self).to_string()});
        answered.iter().for_each(|key| annotations[key] = json!(null));
        decision.patch(plan.reference(), json!({"metadata": {"annotations": annotations}}));
    }

    /// Without what no longer holds.
    pub fn for_goal(&self, goal: &Goal) -> Self {
        let Self { taken_over, retries, open_run, continues, skipped, mut failed_earlier, .. } = self.clone();
        let Goal { hash, edition, .. } = goal.clone();
        let blank = Self { taken_over, retries, open_run, hash, edition, ..Self::default() };
        match (self.hash == blank.hash, self.edition == blank.edition) {
            (true, true) => self.clone(),
            (true, false) => {
                failed_earlier.extend(self.failed.iter().filter(|_| self.stop == Some(Stop::FailedNodes)).cloned());
                Self { continues, skipped, failed_earlier, ..blank }
            }
            (false, _) => blank,
        }
    }

    pub fn retried(self) -> Self {
        let Self { taken_over, retries, open_run, hash, continues, edition, .. } = self;
        Self { taken_over, retries: retries + 1, open_run, hash, continues, edition, ..Self::default() }
    }

    pub fn cancelled(self, reason: &str) -> Self {
        Self { stop: Some(Stop::Cancelled), reason: truncate(reason, MAX_REASON_BYTES), ..self }
    }

    /// Takes in a run that has ended. Doing so twice changes nothing.
    pub fn take_in(&mut self, run: &Progress, goal: &Goal, now: Timestamp) {
        let (Some(conclusion), Some(of_run)) = (&run.conclusion, Goal::parse(&run.goal)) else { return };
        let has_just_ended = std::mem::take(&mut self.open_run) == run.goal;
        self.continues |= of_run.hash == goal.hash && run.totals.succeeded > 0;
        if (&of_run.hash, of_run.retries) != (&goal.hash, goal.retries) {
            return;
        }
        let skipped = run.nodes.iter().filter(|node| node.cause == Some(Cause::Operator));
        self.skipped.extend(skipped.map(|node| node.name.clone()));
        let failures = run.nodes.iter().filter(|node| node.state.is_failure() && node.cause != Some(Cause::Missing));
        let (late, failed): (Vec<_>, Vec<_>) = failures.partition(|node| has_only_waited(node));
        let stop = match conclusion.ending {
            Ending::Succeeded | Ending::NoNodes => None,
            Ending::Cancelled => (conclusion.reason != OUTDATED).then_some(Stop::Cancelled),
            _ if run.totals.failures() == 0 => Some(Stop::Failed),
            _ => (!failed.is_empty()).then_some(Stop::FailedNodes),
        };
        let names = failed.iter().map(|node| node.name.clone());
        match stop {
            _ if self.stop == Some(Stop::Cancelled) => {}
            _ if of_run == *goal => {
                self.preparing_since = (!late.is_empty()).then(|| self.preparing_since.unwrap_or(now));
                self.failed.extend(names);
                let reason = match (stop, failed.first()) {
                    (Some(Stop::Cancelled | Stop::Failed), _) => Some(conclusion.reason.clone()),
                    (_, node) => node.map(|node| format!("node {} failed: {}", node.name, node.reason)),
                };
                reason.into_iter().for_each(|reason| self.reason = truncate(&reason, MAX_REASON_BYTES));
                self.stop = stop;
            }
            // The edit came first, so it cannot have been an answer to these.
            Some(Stop::Cancelled) if has_just_ended => *self = self.clone().cancelled(&conclusion.reason),
            Some(Stop::FailedNodes) if has_just_ended => self.failed_earlier.extend(names),
            _ => {}
        }
        // A node that is not remembered would be run again unasked.
        if [&self.failed, &self.skipped, &self.failed_earlier].iter().any(|nodes| nodes.len() > MAX_NODES) {
            for nodes in [&mut self.failed, &mut self.skipped, &mut self.failed_earlier] {
                *nodes = nodes.iter().take(MAX_NODES).cloned().collect();
            }
            let first = self.reason.rsplit_once("; over ").map_or(self.reason.as_str(), |(first, _)| first);
            self.reason = format!("{first}; over {MAX_NODES} nodes have failed or were skipped");
            self.stop = Some(Stop::Failed);
        }
    }
}

/// A `prepare` that waits for another Plan has changed nothing, and is no failure of its node. The step's results may
/// have been shed from the progress, and the start of the reason never is.
fn has_only_waited(node: &NodeProgress) -> bool {
    (node.state, node.cause) == (NodeState::Unknown, Some(Cause::TimedOut))
        && node.reason.split(':').next().is_some_and(|it| it.ends_with(&format!("in step {}", names::PREPARE_STEP)))
}
