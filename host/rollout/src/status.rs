//! The status that a rollout should have.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use phasegate_api::{JobWait, NodeRolloutStatus, RolloutPhase};
use phasegate_contract::{Conclusion, Ending, Totals, truncate};

use crate::{Board, CanaryState, Survey, exclusions};

const MAX_NODE_WAITS: usize = 32;
const MAX_REASON_BYTES: usize = 512;

/// What a rollout waits for. It keeps every wait of the job as a whole and the first few of single nodes.
#[derive(Clone, Debug, Default)]
pub struct Waits {
    job: Vec<JobWait>,
    nodes: Vec<JobWait>,
    more: usize,
}

impl Waits {
    /// `node` is empty for the job as a whole, and `plugin` for a wait of the host's own.
    pub fn add(&mut self, node: &str, plugin: &str, reason: &str) {
        self.add_with(node, plugin, || reason.to_owned());
    }

    pub fn add_with(&mut self, node: &str, plugin: &str, reason: impl FnOnce() -> String) {
        let list = if node.is_empty() { &mut self.job } else { &mut self.nodes };
        if !node.is_empty() && list.len() == MAX_NODE_WAITS {
            self.more += 1;
        } else {
            list.push(JobWait {
                subject: node.into(),
                reason: truncate(&reason(), MAX_REASON_BYTES),
                plugin: plugin.into(),
            });
        }
    }

    pub fn extend(&mut self, other: Waits) {
        for wait in other.job.iter().chain(&other.nodes) {
            self.add(&wait.subject, &wait.plugin, &wait.reason);
        }
        self.more += other.more;
    }

    pub fn is_empty(&self) -> bool {
        self.job.is_empty() && self.nodes.is_empty()
    }

    fn into_list(self) -> Vec<JobWait> {
        let more =
            (self.more > 0).then(|| JobWait { reason: format!("{} more nodes wait", self.more), ..JobWait::default() });
        self.job.into_iter().chain(self.nodes).chain(more).collect()
    }
}

impl Board {
    /// The status to store. It equals the stored one unless something has changed.
    pub fn status(&self, survey: &Survey, validated: bool, waits: Waits, now: Timestamp) -> NodeRolloutStatus {
        let mut status = self.rollout.status.clone().unwrap_or_default();
        status.waits = waits.into_list();
        if status.conclusion.is_some() {
            return status;
        }
        status.validated |= validated;
        status.stage = self.stage_name(survey);
        status.excluded = exclusions::merge(&status.excluded, &self.unstored, self.rows.len());
        status.conclusion.clone_from(&survey.conclusion);
        if survey.canary == CanaryState::Passed {
            status.canaries_passed_at.get_or_insert(now);
        }
        status.totals = survey.totals;
        if self.has_unstored() {
            status.totals = Totals::default();
            for position in 0..self.rows.len() {
                status.totals.add(self.unstored.get(&position).map_or(self.state(position), |excluded| excluded.state));
            }
        }
        if status.conclusion.is_some() {
            status.totals.cancelled += std::mem::take(&mut status.totals.pending);
        }
        status.failures = status.totals.failures();
        status.phase = self.phase(survey, &status);
        status.message = match (survey.conclusion.as_ref().or(survey.halt.as_ref()), status.waits.first()) {
            (Some(conclusion), _) => truncate(&conclusion.reason, MAX_REASON_BYTES),
            (None, Some(wait)) if wait.subject.is_empty() => wait.reason.clone(),
            (None, Some(wait)) => format!("{}: {}", wait.subject, wait.reason),
            (None, None) => String::new(),
        };
        status.conditions = conditions(&status.conditions, status.conclusion.as_ref(), now);
        status
    }

    pub(crate) fn stage_name(&self, survey: &Survey) -> String {
        self.rollout.spec.stages.get(survey.stage).map(|stage| stage.name.clone()).unwrap_or_default()
    }

    fn phase(&self, survey: &Survey, status: &NodeRolloutStatus) -> RolloutPhase {
        match survey.conclusion.as_ref().map(|conclusion| conclusion.ending) {
            Some(Ending::Succeeded) => RolloutPhase::Succeeded,
            Some(Ending::Cancelled) => RolloutPhase::Cancelled,
            Some(_) => RolloutPhase::Failed,
            None if survey.halt.is_some() => RolloutPhase::Stopping,
            None if self.rollout.spec.paused => RolloutPhase::Paused,
            None if !status.validated => RolloutPhase::Validating,
            None if survey.in_flight == 0 && !status.waits.is_empty() => RolloutPhase::Waiting,
            None => RolloutPhase::Running,
        }
    }
}

fn conditions(stored: &[Condition], conclusion: Option<&Conclusion>, now: Timestamp) -> Vec<Condition> {
    let succeeded = conclusion.map(|conclusion| conclusion.ending == Ending::Succeeded);
    let condition = |(name, holds): (&str, bool)| {
        let status = if holds { "True" } else { "False" };
        let unchanged = stored.iter().find(|old| old.type_ == name && old.status == status);
        Condition {
            type_: name.into(),
            status: status.into(),
            reason: conclusion.map_or_else(|| "InProgress".into(), |conclusion| format!("{:?}", conclusion.ending)),
            message: conclusion.map(|it| truncate(&it.reason, MAX_REASON_BYTES)).unwrap_or_default(),
            last_transition_time: unchanged.map_or(Time(now), |old| old.last_transition_time.clone()),
            observed_generation: None,
        }
    };
    [("Complete", succeeded.is_some()), ("Succeeded", succeeded == Some(true)), ("Failed", succeeded == Some(false))]
        .map(condition)
        .into()
}
