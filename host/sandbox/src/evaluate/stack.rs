//! The plugins that decide about one kind of job.

use std::sync::Arc;

use phasegate_api::GuardMode;
use phasegate_contract::{JobKind, Reading, Step};

use super::input::finalizer_of;
use super::reverts::{Revert, Share};
use super::{Caller, Failure, FrozenJob, StageTarget};
use crate::{CallError, ObjectStep, Plugin};

/// The plugin that owns a kind.
#[derive(Clone)]
pub struct Owner {
    pub plugin: Arc<Plugin>,
    pub kind: Arc<JobKind>,
    /// Its ConfigMap is gone: nothing is dispatched, and only `finalize` and `read-step` are called.
    pub removed: bool,
}

impl Owner {
    /// `None` for a guard.
    pub fn new(plugin: Arc<Plugin>) -> Option<Self> {
        Some(Self { kind: Arc::new(plugin.manifest().job.clone()?), plugin, removed: false })
    }

    /// The finalizer that the kind's jobs carry, if they need one.
    pub fn finalizer(&self) -> Option<&str> {
        finalizer_of(&self.kind, self.plugin.world())
    }

    /// For each target, in order: its steps in `stage`, or why it is rejected. No targets cost no call.
    ///
    /// Steps outside the grants fail the call and reject no node, because grants can be given back.
    pub async fn steps(
        &self,
        caller: &impl Caller,
        job: &FrozenJob,
        stage: &str,
        targets: Vec<StageTarget>,
    ) -> Result<Vec<Result<Vec<Step>, String>>, Failure> {
        let Some(revert) = Revert::of(&job.json(), &self.kind) else {
            return self.planned_steps(caller, job, stage, targets).await;
        };
        let mut tasks = vec![Err("the revert does not say what the node goes back to".to_owned()); targets.len()];
        let shares = revert.shares(targets.iter().map(|(node, _)| node));
        for Share { job, positions } in shares {
            let Ok(view) = job else { continue };
            let targets = positions.iter().map(|position| targets[*position].clone()).collect();
            let planned = self.planned_steps(caller, &view, stage, targets).await?;
            positions.into_iter().zip(planned).for_each(|(position, task)| tasks[position] = task);
        }
        Ok(tasks)
    }

    async fn planned_steps(
        &self,
        caller: &impl Caller,
        job: &FrozenJob,
        stage: &str,
        targets: Vec<StageTarget>,
    ) -> Result<Vec<Result<Vec<Step>, String>>, Failure> {
        if targets.is_empty() {
            return Ok(Vec::new());
        }
        let call = self.plugin.plan_tasks(caller.env(), job.json(), stage, targets).await;
        let failed = |error| Failure::reported(caller, self.plugin.name(), error);
        let tasks = caller.finish(&self.plugin, call).map_err(failed)?;
        if let Some(denied) = tasks.iter().filter_map(|task| task.as_ref().err()).find(|why| why.is_denied) {
            return Err(failed(CallError::Denied(denied.reason.clone())));
        }
        Ok(tasks.into_iter().map(|task| task.map_err(|why| why.reason)).collect())
    }

    pub async fn reading(&self, caller: &impl Caller, job: &FrozenJob, step: ObjectStep) -> Result<Reading, Failure> {
        let view =
            Revert::of(&job.json(), &self.kind).and_then(|it| it.shares([&step.node].into_iter()).pop()?.job.ok());
        let call = self.plugin.read_step(caller.env(), view.as_ref().unwrap_or(job).json(), step).await;
        caller.finish(&self.plugin, call).map_err(|error| Failure::reported(caller, self.plugin.name(), error))
    }
}

/// A plugin that can hold jobs and nodes of kinds that it does not own.
#[derive(Clone)]
pub struct Guard {
    pub name: String,
    pub mode: GuardMode,
    /// Or why no version of it runs, in which case it holds.
    pub plugin: Result<Arc<Plugin>, String>,
}

impl Guard {
    pub fn running(plugin: Arc<Plugin>) -> Self {
        Self { name: plugin.name().into(), mode: plugin.config().mode, plugin: Ok(plugin) }
    }

    pub fn absent(name: &str, mode: GuardMode, why: &str) -> Self {
        Self { name: name.into(), mode, plugin: Err(format!("guard {name:?} is not running: {why}")) }
    }
}

/// A kind's owner and the guards that apply to it.
#[derive(Clone, Default)]
pub struct Stack {
    pub owner: Option<Owner>,
    /// In name order.
    pub guards: Vec<Guard>,
}

/// The owner or a guard, as far as the two are asked alike.
pub(super) struct Member<'a> {
    pub name: &'a str,
    pub is_owner: bool,
    pub mode: GuardMode,
    pub plugin: Result<&'a Plugin, &'a str>,
}

impl Stack {
    /// The owner, then each guard.
    pub(super) fn members(&self) -> Vec<Member<'_>> {
        let owner = self.owner.iter().map(|Owner { plugin, .. }| Member {
            name: plugin.name(),
            is_owner: true,
            mode: GuardMode::Enforce,
            plugin: Ok(plugin),
        });
        let guards = self.guards.iter().map(|Guard { name, mode, plugin }| Member {
            name,
            is_owner: false,
            mode: *mode,
            plugin: plugin.as_deref().map_err(String::as_str),
        });
        owner.chain(guards).collect()
    }
}
