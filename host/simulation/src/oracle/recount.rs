//! Where a rollout stands, counted afresh from its objects by the rules of docs/rollout-policy.md and
//! docs/waves.md.

use phasegate_api::{Exclusion, NodeRollout, NodeTask, Target, TaskPhase};
use phasegate_contract::{Cause, Ending, NodeState, Policy, Ratio, StepOutcome, Totals};

use super::membership::{Candidate, WaveKind, WaveRecount, as_planned, divide, ranges};
use crate::api::Objects;
use crate::scenario::ASK;

pub struct Recount<'a> {
    pub rollout: &'a NodeRollout,
    /// In the order of `spec.targets`.
    pub rows: Vec<Row<'a>>,
    pub waves: Vec<WaveRecount>,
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

pub fn is_skipped_by_step(task: &NodeTask) -> bool {
    task.results()
        .iter()
        .any(|it| it.name == ASK && it.outcome == StepOutcome::Succeeded && it.output["skip"].is_string())
}

fn result_of(task: &NodeTask) -> NodeState {
    let status = task.status.as_ref();
    match task.phase() {
        TaskPhase::Pending | TaskPhase::Running => NodeState::Running,
        TaskPhase::Succeeded => NodeState::Succeeded,
        TaskPhase::Failed => NodeState::Failed,
        TaskPhase::Unknown | TaskPhase::TimedOut => NodeState::Unknown,
        TaskPhase::Cancelled if status.is_some_and(|it| it.cause == Some(Cause::Operator)) => NodeState::Skipped,
        TaskPhase::Cancelled if is_skipped_by_step(task) => NodeState::Skipped,
        TaskPhase::Cancelled if task.spec.cancel.is_none() => NodeState::Failed,
        TaskPhase::Cancelled => task.spec.left_out.map_or(NodeState::Cancelled, |left_out| left_out.state),
    }
}

fn took_part(task: &NodeTask) -> bool {
    !matches!(result_of(task), NodeState::Skipped | NodeState::Rejected)
}

impl Row<'_> {
    /// The task that gave the node its result, if one did.
    fn last_task(&self) -> Option<&NodeTask> {
        self.tasks.get(self.stage).copied().flatten().filter(|_| self.exclusion.is_none())
    }

    pub fn cause(&self) -> Option<Cause> {
        let of_task = |task: &NodeTask| {
            let left_out = task.spec.left_out.filter(|_| task.phase() == TaskPhase::Cancelled);
            let timed_out = (task.phase() == TaskPhase::TimedOut).then_some(Cause::TimedOut);
            task.status.as_ref()?.cause.or(timed_out).or(left_out.and_then(|left_out| left_out.cause))
        };
        self.exclusion.and_then(|exclusion| exclusion.cause).or(self.last_task().and_then(of_task))
    }

    fn has_failed_task(&self) -> bool {
        let phase = self.last_task().map(NodeTask::phase);
        matches!(phase, Some(TaskPhase::Failed | TaskPhase::Unknown | TaskPhase::TimedOut))
    }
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
        let mut recount = Self { rollout, rows: spec.targets.iter().enumerate().map(row).collect(), waves: Vec::new() };
        let candidate = |row: &Row| match row.tasks[recount.wave_stage()] {
            Some(task) => Candidate { started_in: task.spec.wave, takes_part: took_part(task) },
            None => Candidate { started_in: None, takes_part: !row.state.is_final() },
        };
        recount.waves = divide(spec, &recount.rows.iter().map(candidate).collect::<Vec<_>>());
        recount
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

    /// The most tasks that may be in flight now.
    pub fn concurrency(&self, operator: &Policy) -> usize {
        let size = |wave: &WaveRecount| as_planned(&self.rollout.spec)[wave.number as usize - 1].members.len();
        let of_wave = self.open_wave().and_then(|wave| Some(wave.policy.concurrency?.of(size(wave))));
        let of_job = self.rollout.spec.policy.concurrency.map_or(1, |amount| amount.of(self.rows.len()));
        let bound = operator.bounds.as_ref().and_then(|bounds| bounds.concurrency);
        of_wave.unwrap_or(of_job).min(bound.map_or(usize::MAX, |bound| bound.of(self.rows.len())))
    }

    pub fn has_free_slot(&self, operator: &Policy) -> bool {
        self.in_flight() < self.concurrency(operator)
    }

    /// Whether the job or one of its waves tolerates more than the operator allows.
    pub fn is_over_bound(&self, operator: &Policy) -> bool {
        let Some(bound) = operator.bounds.as_ref().and_then(|bounds| bounds.failure_tolerance) else { return false };
        self.waves
            .iter()
            .filter_map(|wave| wave.policy.failure_tolerance)
            .chain([self.tolerance()])
            .any(|it| it > bound)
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

    pub fn wave_stage(&self) -> usize {
        let stages = &self.rollout.spec.stages;
        stages.iter().position(|stage| stage.disruptive).unwrap_or(stages.len() - 1)
    }

    /// Whether the node has a task in its wave, which it has not dropped out of.
    pub fn has_started(&self, position: usize) -> bool {
        self.rows[position].tasks[self.wave_stage()].is_some_and(took_part)
    }

    pub fn has_ended(&self, wave: &WaveRecount) -> bool {
        let mut rows = wave.members.iter().map(|at| &self.rows[*at]);
        rows.all(|row| row.state.is_final() || row.stage > self.wave_stage())
    }

    /// The wave that runs or is next, while the rollout is in the stage that has waves.
    pub fn open_wave(&self) -> Option<&WaveRecount> {
        self.waves.iter().find(|wave| !self.has_ended(wave)).filter(|_| self.open_stage() == Some(self.wave_stage()))
    }

    /// The waves whose soak and approval hold the open one: those before it that no node has followed yet.
    pub fn waves_just_ended(&self) -> &[WaveRecount] {
        let Some(open) = self.open_wave().map(|wave| wave.number as usize - 1) else { return &[] };
        let has_begun = |wave: &WaveRecount| wave.members.iter().any(|at| self.has_started(*at));
        &self.waves[self.waves[..=open].iter().rposition(has_begun).unwrap_or(0)..open]
    }

    pub fn awaits_approval(&self, wave: &WaveRecount) -> bool {
        let spec = &self.rollout.spec;
        let is_approved =
            spec.approved_waves.contains(&wave.number) || wave.kind == WaveKind::Canaries && spec.canary_approved;
        wave.policy.approval && !is_approved
    }

    fn tolerance(&self) -> Ratio {
        self.rollout.spec.policy.failure_tolerance.unwrap_or_default()
    }

    fn is_exceeded(&self, tolerance: Ratio, positions: &[usize], fails: fn(&Row) -> bool) -> bool {
        let rows = || positions.iter().map(|at| &self.rows[*at]).filter(|row| row.state != NodeState::Skipped);
        tolerance.is_exceeded_by(rows().filter(|row| fails(row)).count(), rows().count())
    }

    fn is_wave_over_tolerance(&self, wave: &WaveRecount, fails: fn(&Row) -> bool) -> bool {
        let tolerance = wave.policy.failure_tolerance.unwrap_or(self.tolerance());
        matches!(wave.kind, WaveKind::Counted | WaveKind::Whole)
            && self.is_exceeded(tolerance, &wave.answers_for, fails)
    }

    /// A wave that stops the job by its own rules.
    pub fn failed_wave(&self) -> Option<&WaveRecount> {
        let is_failure = |at: &usize| self.rows[*at].state.is_failure();
        let has_failed_canary = |wave: &&WaveRecount| {
            let failed_in_wave = |at: &usize| is_failure(at) && self.rows[*at].stage == self.wave_stage();
            wave.kind == WaveKind::Canaries && wave.members.iter().any(failed_in_wave)
        };
        let may_not_be_followed = |wave: &&WaveRecount| {
            let has_count = matches!(wave.kind, WaveKind::Canaries | WaveKind::Counted);
            has_count && wave.members.is_empty() && wave.dropouts.iter().any(is_failure)
                || self.is_wave_over_tolerance(wave, |row| row.state.is_failure())
        };
        let canaries = self.waves.iter().find(has_failed_canary);
        canaries
            .or_else(|| self.waves_just_ended().iter().find(may_not_be_followed))
            .or_else(|| self.waves.iter().find(|wave| self.is_wave_over_tolerance(wave, |row| row.has_failed_task())))
    }

    /// The job's tolerance leaves out the waves that have one of their own.
    fn is_over_tolerance(&self, fails: fn(&Row) -> bool) -> bool {
        let shared = self.waves.iter().filter(|wave| wave.policy.failure_tolerance.is_none());
        let positions: Vec<_> = shared.flat_map(|wave| &wave.answers_for).copied().collect();
        self.is_exceeded(self.tolerance(), &positions, fails)
            || self.waves.iter().any(|wave| self.is_wave_over_tolerance(wave, fails))
    }

    /// Why no further task may start, if none may.
    pub fn halt(&self) -> Option<Ending> {
        let cut_short = self.rows.iter().any(|row| !row.state.is_final() || row.state == NodeState::Cancelled);
        match self.failed_wave() {
            Some(wave) if wave.kind == WaveKind::Canaries => Some(Ending::CanaryFailed),
            Some(_) => Some(Ending::ToleranceExceeded),
            None if self.is_over_tolerance(|row| row.has_failed_task()) => Some(Ending::ToleranceExceeded),
            None => (self.rollout.cancel_reason().is_some() && cut_short).then_some(Ending::Cancelled),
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
        let wave = self.open_wave();
        let rows = self.rows.iter().enumerate().filter(|(at, _)| wave.is_none_or(|wave| wave.members.contains(at)));
        rows.map(|(_, row)| row).filter(|row| row.state == NodeState::Pending && row.stage == stage).collect()
    }
}
