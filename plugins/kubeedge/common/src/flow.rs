//! A kind's steps and stages, and the names that KubeEdge gives them.

use phasegate_sdk::{Error, Object, Result, Stage, Step};

use crate::State;

/// The names of steps. All but `FETCH`, which is part of `Check`, are KubeEdge's actions.
pub mod step {
    pub const CHECK: &str = "Check";
    pub const FETCH: &str = "Fetch";
    pub const CONFIRM: &str = "WaitingConfirmation";
    pub const BACK_UP: &str = "BackUp";
    /// Stands in the stage `backup` for a node that makes its backup within the upgrade.
    pub const AWAIT_BACK_UP: &str = "BackUp-later";
    pub const UPGRADE: &str = "Upgrade";
    pub const UPDATE: &str = "Update";
    pub const ROLL_BACK: &str = "RollBack";
    pub const PULL: &str = "Pull";
}

/// Whether the job asks for v1alpha1's barrier between stages and its node filter.
pub fn is_staged<Spec, Status>(job: &Object<Spec, Status>) -> bool {
    job.annotation("phasegate.dev/staged") == Some("true")
}

pub struct Flow {
    /// The kind's steps, in the order in which a node takes them when the job has no stages.
    pub steps: &'static [FlowStep],
    /// The stages of a staged job. Any other job has only the last, which then holds every step.
    pub stages: &'static [FlowStage],
    pub v1alpha1: V1alpha1,
}

/// Where a kind's v1alpha1 status lists its nodes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum V1alpha1 {
    /// The kind has no v1alpha1.
    Absent,
    /// In `nodeStatus`, as v1alpha2 does.
    SameList,
    /// In `status`.
    OwnList,
}

pub struct FlowStep {
    pub name: &'static str,
    /// The stage that this step belongs to in a staged job.
    pub stage: &'static str,
    /// v1alpha1's name for this step's result.
    pub event: &'static str,
    /// v1alpha1's state while this step runs.
    pub state: State,
}

pub struct FlowStage {
    pub name: &'static str,
    pub state: State,
    pub disruptive: bool,
}

impl Flow {
    pub(crate) fn plan_stages(&self, staged: bool) -> Vec<Stage> {
        let first = if staged { 0 } else { self.stages.len() - 1 };
        let plan = |stage: &FlowStage| match stage.disruptive {
            true => Stage::disruptive(stage.name),
            false => Stage::harmless(stage.name),
        };
        self.stages[first..].iter().map(plan).collect()
    }

    /// Keeps only those of a node's steps that run in `stage`.
    pub fn steps_of(&self, stage: &str, staged: bool, mut steps: Vec<Step>) -> Result<Vec<Step>> {
        if !self.plan_stages(staged).iter().any(|known| known.name == stage) {
            return Err(Error::new(format!("this kind has no stage {stage:?}")));
        }
        steps.retain(|step| !staged || self.step(&step.name).is_some_and(|known| known.stage == stage));
        Ok(steps)
    }

    /// A further try of a step is named `Pull-2`. The host's own steps are not found.
    pub(crate) fn step(&self, name: &str) -> Option<&FlowStep> {
        let name = name.split_once('-').map_or(name, |(name, _)| name);
        self.steps.iter().find(|step| step.name == name)
    }

    /// The state of the stage that is `ahead` places after the named one.
    pub(crate) fn stage_state(&self, name: &str, ahead: usize) -> Option<State> {
        let index = self.stages.iter().position(|stage| stage.name == name)?;
        self.stages.get(index + ahead).map(|stage| stage.state)
    }
}
