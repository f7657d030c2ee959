//! Every job of every kind, in a line each.

use std::cmp::Reverse;
use std::collections::HashSet;

use phasegate_api::names::{annotation, label};
use phasegate_api::steering::{self, Verb};
use phasegate_api::{JobRef, NodeRollout, current_child};
use phasegate_contract::{Duration, Ending, Kind, LabelSelector, Needs, Timestamp, Totals, truncate};
use serde::Serialize;

use super::needs::{Cause, NEWS_FOR, Need};
use crate::inventory::{Inventory, JobRow};
use crate::status::explanation;
use crate::words::{count_nodes, job_argument, some_names};

/// The host takes a job in well within this time.
const TAKEN_IN_AFTER: Duration = Duration::from_secs(60);
const MAX_MESSAGE_BYTES: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum JobState {
    Active,
    Succeeded,
    Failed,
    Cancelled,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct JobSummary {
    pub job: JobRef,
    /// In the kind's own words.
    pub phase: String,
    pub state: JobState,
    pub created_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Timestamp>,
    /// Of its rollout, or of the rollout of the job that it runs now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub totals: Option<Totals>,
    /// What it waits for, or why it ended as it did.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<JobRef>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub need: Option<Need>,
    /// Why the job that it runs now needs a person.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub child_needs: Option<Cause>,
}

/// A job must pass each test that is set.
#[derive(Default)]
pub struct JobFilter {
    pub kinds: Vec<Kind>,
    pub states: Vec<JobState>,
    pub labels: LabelSelector,
    /// A node among its targets.
    pub node: Option<String>,
    pub needs_person: bool,
    pub parent_uid: Option<String>,
}

/// Those that have not ended come first, and in each half the newest.
pub fn jobs(inventory: &Inventory, filter: &JobFilter, now: Timestamp) -> Vec<JobSummary> {
    let followed_up = FollowedUp::of(inventory);
    let targets = |row: &JobRow, node: &String| {
        inventory.rollout_of(row).is_some_and(|rollout| rollout.spec.targets.iter().any(|target| target.name == *node))
    };
    let is_wanted = |row: &&JobRow| {
        (filter.kinds.is_empty() || filter.kinds.contains(&row.reference.kind()))
            && filter.labels.matches(&row.labels)
            && filter.node.as_ref().is_none_or(|node| targets(row, node))
            && (filter.parent_uid.is_none() || filter.parent_uid == row.owner_uid)
    };
    let mut jobs: Vec<_> =
        inventory.jobs().filter(is_wanted).map(|row| JobSummary::of(inventory, row, &followed_up, now)).collect();
    jobs.retain(|job| {
        (filter.states.is_empty() || filter.states.contains(&job.state)) && (job.need.is_some() || !filter.needs_person)
    });
    jobs.sort_by_cached_key(|job| {
        (job.state != JobState::Active, Reverse(job.ended_at.unwrap_or(job.created_at)), job.job.name.clone())
    });
    jobs
}

/// The jobs that have been retried or reverted: by kind, namespace and name, or by UID.
pub(super) struct FollowedUp<'a>(HashSet<(&'a str, Option<&'a str>, &'a str)>);

impl<'a> FollowedUp<'a> {
    pub fn of(inventory: &'a Inventory) -> Self {
        let originals = inventory.jobs().flat_map(|row| {
            let named =
                [row.annotation(annotation::RETRY_OF), row.labels.get(label::REVERT_OF).map_or("", String::as_str)];
            named
                .into_iter()
                .filter(|it| !it.is_empty())
                .map(|it| (&*row.reference.kind, row.reference.namespace.as_deref(), it))
        });
        Self(originals.collect())
    }

    fn has(&self, job: &JobRef) -> bool {
        [&job.name, &job.uid].iter().any(|word| self.0.contains(&(&job.kind, job.namespace.as_deref(), word)))
    }
}

impl JobSummary {
    pub(super) fn of(inventory: &Inventory, row: &JobRow, followed_up: &FollowedUp, now: Timestamp) -> Self {
        let rollout = inventory.rollout_of(row).map(AsRef::as_ref);
        let child = current_child(&row.served.kind, &row.object).and_then(|child| inventory.job_by_uid(&child.uid));
        let at_work = rollout.or(child.and_then(|child| inventory.rollout_of(child)).map(AsRef::as_ref));
        let mut summary = Self {
            job: row.reference.clone(),
            phase: row.served.kind.phase_of(&row.object).into(),
            state: state(row, rollout),
            created_at: row.created_at,
            ended_at: ended_at(inventory, row, rollout),
            totals: at_work.and_then(|rollout| Some(rollout.status.as_ref()?.totals)),
            message: truncate(&message(row, rollout), MAX_MESSAGE_BYTES),
            parent: row
                .owner_uid
                .as_ref()
                .and_then(|uid| inventory.job_by_uid(uid))
                .map(|parent| parent.reference.clone()),
            need: None,
            child_needs: child
                .filter(|child| child.served.kind.children.is_none())
                .and_then(|child| Some(Self::of(inventory, child, followed_up, now).need?.cause)),
        };
        // A standing job that has failed does no more work until someone sees to it.
        let is_news = row.served.kind.standing || summary.ended_at.is_none_or(|time| now < NEWS_FOR.after(time));
        let asks = match summary.state {
            JobState::Active => summary.blocked(row, rollout, now),
            // A parent reports its children's failures as its own.
            JobState::Failed if is_news && summary.parent.is_none() && !followed_up.has(&summary.job) => {
                Some((Cause::Failed, format!("it has failed: {}", summary.message), "explain"))
            }
            JobState::Succeeded if row.served.kind.standing => need_of_waits(row),
            _ => None,
        };
        summary.need = asks.map(|(cause, reason, command)| {
            let command = format!("phasegate job {command} {}", job_argument(&row.reference));
            let reason = reason.trim_end_matches([':', ' ']).into();
            Need { job: Some(row.reference.clone()), ..Need::new(cause, row.reference.to_string(), reason, command) }
        });
        summary
    }

    /// What keeps a job that has not ended from going on by itself, the weightiest first, and the command for that.
    fn blocked(
        &self,
        row: &JobRow,
        rollout: Option<&NodeRollout>,
        now: Timestamp,
    ) -> Option<(Cause, String, &'static str)> {
        let has_stood_since = |time: Timestamp| TAKEN_IN_AFTER.after(time) <= now;
        let is_paused_by_annotation = annotation::pauses(row.annotation(annotation::PAUSED));
        let has_children = row.served.kind.children.is_some();
        if is_paused_by_annotation && row.served.kind.standing {
            return Some((Cause::Paused, "it is paused".into(), "resume"));
        }
        if let Some(need) = need_of_waits(row) {
            return Some(need);
        }
        if let Some(rollout) = rollout {
            return self.blocked_in(rollout, is_paused_by_annotation, now);
        }
        if is_paused_by_annotation && self.phase.is_empty() {
            return Some((Cause::Paused, self.message.clone(), "explain"));
        }
        if self.phase.is_empty() && row.waits.is_empty() && has_stood_since(row.created_at) {
            return Some((Cause::Repair, "the host has not acted on it".into(), "explain"));
        }
        let runs_nothing = has_children && current_child(&row.served.kind, &row.object).is_none();
        (runs_nothing && row.written_at.is_some_and(has_stood_since))
            .then(|| (Cause::Stalled, format!("it starts no job: {}", self.message), "explain"))
    }

    fn blocked_in(
        &self,
        rollout: &NodeRollout,
        is_paused_by_annotation: bool,
        now: Timestamp,
    ) -> Option<(Cause, String, &'static str)> {
        if rollout.conclusion().is_some() || rollout.cancel_reason().is_some() {
            return None;
        }
        let (awaited, and_paused) =
            (rollout.awaited_approvals(), if rollout.spec.paused { "; the job is also paused" } else { "" });
        if let Some(wave) = awaited.waves.first() {
            let what = rollout.subject_of_approval(*wave);
            return Some((Cause::Approval, format!("{what} waits for approval{and_paused}"), "approve"));
        }
        if !awaited.nodes.is_empty() {
            let (count, names) = (count_nodes(awaited.nodes.len()), some_names(&awaited.nodes));
            return Some((Cause::Approval, format!("approval is due for {count}: {names}{and_paused}"), "approve"));
        }
        if rollout.spec.paused {
            // A parent that has passed its pause on asks for the person itself.
            let is_parents = self.parent.is_some() && is_paused_by_annotation;
            return (!is_parents).then(|| (Cause::Paused, "it is paused".into(), "resume"));
        }
        if rollout.lacks_author() {
            return Some((Cause::Repair, self.message.clone(), "explain"));
        }
        let has_stalled = rollout.stalls_at().is_some_and(|time| time <= now);
        has_stalled.then(|| (Cause::Stalled, format!("it makes no progress: {}", self.message), "explain"))
    }
}

fn need_of_waits(row: &JobRow) -> Option<(Cause, String, &'static str)> {
    let wait = row.waits.iter().find(|wait| wait.needs.is_some())?;
    let cause = if wait.needs == Some(Needs::Approval) { Cause::Approval } else { Cause::Repair };
    Some((cause, wait.to_string(), "explain"))
}

/// A job that runs other jobs, and rests without having made one, has nothing behind it.
fn ended_at(inventory: &Inventory, row: &JobRow, rollout: Option<&NodeRollout>) -> Option<Timestamp> {
    let is_its_child = |job: &JobRow| job.owner_uid.as_ref() == Some(&row.reference.uid);
    let has_not_run = row.succeeded? && row.served.kind.children.is_some() && !inventory.jobs().any(is_its_child);
    rollout.and_then(NodeRollout::ended_at).or(row.written_at).filter(|_| !has_not_run)
}

fn state(row: &JobRow, rollout: Option<&NodeRollout>) -> JobState {
    let last_command = || steering::read(row.annotation(annotation::STEERING), &row.reference.uid).pop();
    let is_cancelled = || match rollout.and_then(NodeRollout::conclusion) {
        Some(conclusion) => conclusion.ending == Ending::Cancelled,
        None => {
            row.served.kind.phase_of(&row.object) == "Cancelled"
                || last_command().is_some_and(|it| it.action == Verb::Cancel)
        }
    };
    match row.succeeded {
        None => JobState::Active,
        Some(true) => JobState::Succeeded,
        Some(false) if is_cancelled() => JobState::Cancelled,
        Some(false) => JobState::Failed,
    }
}

fn message(row: &JobRow, rollout: Option<&NodeRollout>) -> String {
    let of_rollout = rollout.map(|rollout| match rollout.conclusion() {
        Some(conclusion) => conclusion.reason.clone(),
        None => rollout.standing_waits().first().map(|wait| wait.to_string()).unwrap_or_default(),
    });
    let own_wait =
        row.waits.first().filter(|_| row.succeeded.is_none() || row.served.kind.standing).map(ToString::to_string);
    // The last run of a standing job may be long past.
    let is_past = row.served.kind.standing && rollout.is_some_and(|rollout| rollout.conclusion().is_some());
    [of_rollout.filter(|_| !is_past), Some(explanation(&row.served.kind, &row.object)), own_wait]
        .into_iter()
        .flatten()
        .find(|text| !text.is_empty())
        .unwrap_or_default()
}
