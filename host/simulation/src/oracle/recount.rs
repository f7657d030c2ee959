//! Where a rollout stands, counted afresh from its objects by the rules of docs/rollout-policy.md.

use phasegate_api::{Exclusion, NodeRollout, NodeTask, Target, TaskPhase};
use phasegate_contract::{Cause, Ending, NodeState, Totals};

use crate::api::Objects;

pub struct Recount<'a> {
    pub rollout: &'a NodeRollout,
    /// In the order of `spec.targets`.
    pub rows: Vec<Row<'a>>,
}

pub struct Row<'a> {
    pub target: &'a Target,
    /// By stage.
    pub tasks: Vec<Option<&'a NodeTask>>,
    pub exclusion: Option<&'a Exclusion>,
    /// Pending also for a node that the rollout's end has cut off.
    pub state: NodeState,
    /// The stage that it runs or waits for.
    pub stage: usize,
}

pub fn positions(exclusion: &Exclusion) -> impl Iterator<Item = usize> {
    ranges(&exclusion.targets)
}

fn ranges(text: &str) -> impl Iterator<Item = usize> {
    text.split_terminator(',').flat_map(|range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let number = |text: &str| text.parse::<usize>().expect("an exclusion lists positions");
        number(first)..=number(last)
    })
}

fn result_of(task: &NodeTask) -> NodeState {
    let status = task.status.as_ref();
    match task.phase() {
        TaskPhase::Pending | TaskPhase::Running => NodeState::Running,
        TaskPhase::Succeeded => NodeState::Succeeded,
        TaskPhase::Failed => NodeState::Failed,
        TaskPhase::Unknown | TaskPhase::TimedOut => NodeState::Unknown,
        TaskPhase::Cancelled if status.is_some_and(|it| it.cause == Some(Cause::Operator)) => NodeState::Skipped,
        TaskPhase::Cancelled if task.spec.cancel.is_none() => NodeState::Failed,
        TaskPhase::Cancelled => task.spec.left_out.map_or(NodeState::Cancelled, |left_out| left_out.state),
    }
}

fn took_part(task: &NodeTask) -> bool {
    !matches!(result_of(task), NodeState::Skipped | NodeState::Rejected)
}

impl<'a> Recount<'a> {
    pub fn new(rollout: &'a NodeRollout, objects: &'a Objects) -> Self {
        let spec = &rollout.spec;
        let own: Vec<_> = objects.tasks().filter(|task| task.spec.job.uid == spec.job.uid).collect();
        let row = |(position, target): (usize, &'a Target)| {
            let task_in =
                |stage: &str| own.iter().find(|it| it.spec.node_name == target.name && it.spec.stage == stage);
            let tasks: Vec<_> = spec.stages.iter().map(|stage| task_in(&stage.name).copied()).collect();
            let mut exclusions = rollout.status.iter().flat_map(|status| &status.excluded);
            let exclusion = exclusions.find(|entry| positions(entry).any(|at| at == position));
            let succeeded = |task: &&Option<&NodeTask>| task.is_some_and(|task| task.phase() == TaskPhase::Succeeded);
            let stage = tasks.iter().take_while(succeeded).count();
            let state = match (exclusion, tasks.get(stage)) {
                (Some(exclusion), _) => exclusion.state,
                (None, None) => NodeState::Succeeded,
                (None, Some(None)) => NodeState::Pending,
                (None, Some(Some(task))) => result_of(task),
            };
            Row { target, tasks, exclusion, state, stage }
        };
        Self { rollout, rows: spec.targets.iter().enumerate().map(row).collect() }
    }

    pub fn position(&self, node: &str) -> Option<usize> {
        self.rows.iter().position(|row| row.target.name == node)
    }

    pub fn tasks(&self) -> impl Iterator<Item = &'a NodeTask> {
        self.rows.iter().flat_map(|row| row.tasks.iter().flatten().copied())
    }

    pub fn in_flight(&self) -> usize {
        self.tasks().filter(|task| !task.phase().is_final()).count()
    }

    pub fn concurrency(&self) -> usize {
        self.rollout.spec.policy.concurrency.map_or(1, |amount| amount.of(self.rows.len()))
    }

    /// The earliest stage that some node has yet to finish.
    pub fn open_stage(&self) -> Option<usize> {
        self.rows.iter().filter(|row| !row.state.is_final()).map(|row| row.stage).min()
    }

    /// A node's state as users see it.
    pub fn shown_state(&self, row: &Row) -> NodeState {
        if row.state == NodeState::Pending && self.rollout.conclusion().is_some() {
            NodeState::Cancelled
        } else {
            row.state
        }
    }

    pub fn totals(&self) -> Totals {
        let mut totals = Totals::default();
        self.rows.iter().for_each(|row| totals.add(self.shown_state(row)));
        totals
    }

    /// Whether tasks may be missing because the rollout is being torn down.
    pub fn is_dismantled(&self) -> bool {
        self.rollout.metadata.deletion_timestamp.is_some() && self.rollout.conclusion().is_some()
    }

    pub fn canary_stage(&self) -> usize {
        let stages = &self.rollout.spec.stages;
        stages.iter().position(|stage| stage.disruptive).unwrap_or(stages.len() - 1)
    }

    /// A node that drops out before its task in the canary stage, or is skipped in it, gives way to the next.
    pub fn canaries(&self) -> Vec<&Row<'a>> {
        let Some(rule) = &self.rollout.spec.canaries else { return Vec::new() };
        let takes_part = |row: &&Row| match row.tasks[self.canary_stage()] {
            Some(task) => took_part(task),
            None => !row.state.is_final(),
        };
        self.possible_canaries().filter(takes_part).take(rule.count as usize).collect()
    }

    fn possible_canaries(&self) -> impl Iterator<Item = &Row<'a>> {
        let rule = self.rollout.spec.canaries.iter();
        rule.flat_map(|rule| (0..rule.among as usize).chain(ranges(&rule.reserves)))
            .map(|position| &self.rows[position])
    }

    pub fn canaries_succeeded(&self) -> bool {
        self.canaries().iter().all(|row| row.stage > self.canary_stage())
    }

    pub fn is_canary(&self, row: &Row) -> bool {
        self.canaries().iter().any(|canary| canary.target == row.target)
    }

    /// Whether the canaries are done, and no other node has followed them yet.
    pub fn is_after_canaries(&self) -> bool {
        let stage = self.canary_stage();
        let followed = |row: &Row| row.tasks[stage].is_some_and(took_part) && !self.is_canary(row);
        self.rollout.spec.canaries.is_some()
            && self.open_stage() == Some(stage)
            && self.canaries_succeeded()
            && !self.rows.iter().any(followed)
    }

    fn canary_failed(&self) -> bool {
        let (stage, canaries) = (self.canary_stage(), self.canaries());
        let none_could_run = canaries.is_empty() && self.possible_canaries().any(|row| row.state.is_failure());
        canaries.iter().any(|row| row.stage == stage && row.state.is_failure())
            || none_could_run && self.is_after_canaries()
    }

    fn is_over_tolerance(&self, fails: impl Fn(&Row) -> bool) -> bool {
        let counted = self.rows.iter().filter(|row| row.state != NodeState::Skipped).count();
        let tolerance = self.rollout.spec.policy.failure_tolerance.unwrap_or_default();
        tolerance.is_exceeded_by(self.rows.iter().filter(|row| fails(row)).count(), counted)
    }

    /// Why no further task may start, if none may.
    pub fn halt(&self) -> Option<Ending> {
        let task_failed = |row: &Row| {
            let task = row.tasks.get(row.stage).copied().flatten().filter(|_| row.exclusion.is_none());
            task.is_some_and(|task| {
                matches!(task.phase(), TaskPhase::Failed | TaskPhase::Unknown | TaskPhase::TimedOut)
            })
        };
        let cut_short = self.rows.iter().any(|row| !row.state.is_final() || row.state == NodeState::Cancelled);
        if self.canary_failed() {
            Some(Ending::CanaryFailed)
        } else if self.is_over_tolerance(task_failed) {
            Some(Ending::ToleranceExceeded)
        } else {
            (self.rollout.cancel_reason().is_some() && cut_short).then_some(Ending::Cancelled)
        }
    }

    /// How the rollout ends, if it is over.
    pub fn ending(&self) -> Option<Ending> {
        match self.halt() {
            _ if self.in_flight() > 0 => None,
            Some(ending) => Some(ending),
            None if self.open_stage().is_some() => None,
            None if self.rows.is_empty() => Some(Ending::NoNodes),
            None if self.is_over_tolerance(|row| row.state.is_failure()) => Some(Ending::ToleranceExceeded),
            None if self.rows.iter().any(|row| row.state == NodeState::Cancelled) => Some(Ending::Cancelled),
            None => Some(Ending::Succeeded),
        }
    }

    /// The nodes that are next, were there slots for them.
    pub fn candidates(&self) -> Vec<&Row<'a>> {
        let Some(stage) = self.open_stage().filter(|_| self.halt().is_none() && self.rollout.conclusion().is_none())
        else {
            return Vec::new();
        };
        let only_canaries = stage == self.canary_stage() && !self.canaries_succeeded();
        let is_due = |row: &&Row| row.state == NodeState::Pending && row.stage == stage;
        self.rows.iter().filter(is_due).filter(|row| !only_canaries || self.is_canary(row)).collect()
    }
}
