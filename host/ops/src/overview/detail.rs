//! All that a job's page shows, without a request to the cluster.

use phasegate_api::names::annotation::{PAUSED, pauses};
use phasegate_api::{HistoryEntry, current_child};
use phasegate_contract::{NodeState, Timestamp};
use phasegate_rollout::RolloutState;
use serde::Serialize;

use super::jobs::{FollowedUp, JobFilter, JobSummary, jobs};
use super::nodes::ZONE_LABEL;
use crate::inventory::{Inventory, JobRow};
use crate::job::Job;
use crate::retry::is_worth_retrying;
use crate::status::JobView;

const MAX_CHILDREN: usize = 50;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct JobDetail {
    pub summary: JobSummary,
    /// Its nodes have no step results.
    pub view: JobView,
    /// One for each of the view's nodes.
    pub places: Vec<Place>,
    /// The names of the `job` commands that apply now.
    pub commands: Vec<&'static str>,
    /// What a retry can take besides the failed nodes, if anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wider_retry: Option<&'static str>,
    /// The newest of the jobs that it has made.
    pub children: Vec<JobSummary>,
    /// The one that it runs now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current: Option<Box<JobDetail>>,
}

/// Where a node is, and when the job worked on it, in milliseconds since 1970.
#[derive(Serialize)]
pub struct Place {
    #[serde(skip_serializing_if = "Option::is_none")]
    zone: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    start: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    end: Option<i64>,
}

/// `kind` is any word that kubectl takes for it.
pub fn job_detail(
    inventory: &Inventory,
    kind: &str,
    namespace: Option<&str>,
    name: &str,
    now: Timestamp,
) -> Option<JobDetail> {
    let row = inventory.job_named(kind, namespace, name)?;
    let child = current_child(&row.served.kind, &row.object).and_then(|child| inventory.job_by_uid(&child.uid));
    Some(JobDetail {
        current: child.map(|child| JobDetail::of(inventory, child, now).into()),
        ..JobDetail::of(inventory, row, now)
    })
}

impl JobDetail {
    fn of(inventory: &Inventory, row: &JobRow, now: Timestamp) -> Self {
        let (job, state) = inventory.open(row);
        let mut view = JobView::of_child(&job, state.as_ref());
        view.nodes.iter_mut().for_each(|node| node.results.clear());
        let mut summary = JobSummary::of(inventory, row, &FollowedUp::of(inventory), now);
        summary.totals = view.rollout.as_ref().map(|rollout| rollout.totals).or(summary.totals);
        let mut children =
            jobs(inventory, &JobFilter { parent_uid: Some(row.reference.uid.clone()), ..JobFilter::default() }, now);
        children.truncate(MAX_CHILDREN);
        let places =
            state.iter().flat_map(|state| (0..view.nodes.len()).map(|at| Place::of(inventory, state, at))).collect();
        let mut commands =
            state.as_ref().map(|state| commands(&job, &view, state, summary.parent.is_some())).unwrap_or_default();
        if job.is_standing() {
            commands.retain(|name| !["resume", "pause", "cancel", "retry"].contains(name));
            commands.extend(commands_of_standing(row));
        }
        let wider_retry = match (job.is_standing(), job.is_node_job()) {
            (true, true) => None,
            (true, false) => Some("Start a new run, for all nodes"),
            (false, _) => Some("Also take the nodes that the job did not finish"),
        };
        Self { summary, view, places, commands, wider_retry, children, current: None }
    }
}

impl Place {
    fn of(inventory: &Inventory, state: &RolloutState, position: usize) -> Self {
        let node = inventory.nodes.get(&state.target(position).name);
        let began =
            state.tasks_of(position).find_map(|task| task.metadata.creation_timestamp.as_ref()).map(|time| time.0);
        let last = state.tasks_of(position).filter_map(|task| HistoryEntry::of(task)).last();
        Self {
            zone: node.and_then(|node| node.labels.get(ZONE_LABEL).cloned()),
            start: began.map(Timestamp::as_millisecond),
            end: last.filter(|_| state.state(position).is_final()).map(|(_, entry)| entry.ended_at.as_millisecond()),
        }
    }
}

fn commands(job: &Job, view: &JobView, state: &RolloutState, has_parent: bool) -> Vec<&'static str> {
    let (rollout, summary) = (state.rollout(), state.summary());
    let has_ended = rollout.conclusion().is_some();
    let is_open = !has_ended && rollout.cancel_reason().is_none();
    let is_unfinished = view.nodes.iter().any(|node| is_worth_retrying(node) || node.state == NodeState::Cancelled);
    let can_revert = job.served.as_ref().is_some_and(|served| !served.kind.revert.is_empty()) && !rollout.sheds_tasks();
    offered([
        ("approve", !state.awaited_approvals(&summary).is_empty()),
        ("resume", is_open && rollout.spec.paused),
        ("pause", is_open && !rollout.spec.paused),
        ("set", is_open && summary.halt.is_none()),
        ("skip", is_open || state.live_tasks().next().is_some()),
        ("cancel", is_open),
        ("retry", has_ended && is_unfinished && !has_parent),
        ("revert", has_ended && can_revert && summary.totals.succeeded > 0),
    ])
}

fn commands_of_standing(row: &JobRow) -> Vec<&'static str> {
    let (is_paused, has_ended) = (pauses(row.annotation(PAUSED)), row.succeeded.is_some());
    offered([("resume", is_paused), ("pause", !is_paused), ("cancel", !has_ended), ("retry", has_ended)])
}

fn offered<const N: usize>(commands: [(&'static str, bool); N]) -> Vec<&'static str> {
    commands.into_iter().filter_map(|(name, applies)| applies.then_some(name)).collect()
}
