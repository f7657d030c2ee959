//! Works out what `job set` does to a job as it stands.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Node;
use kube::{Api, ResourceExt};
use phasegate_api::names::annotation;
use phasegate_api::{BrokenMark, JobRef, NodeRollout, NodeRolloutSpec};
use phasegate_contract::is_default;
use phasegate_install::request::{RequestError, failed};
pub use phasegate_rollout::Amendment;
use phasegate_rollout::{RolloutState, WaveView};
use serde_json::{Value, json};

use crate::job::{self, Job, position};
use crate::node::{self, Nodes};

/// The keys of the policy that can be set.
const KEYS: [&str; 5] = ["concurrency", "failureTolerance", "windows", "canary", "waves"];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot change {job}: {why}")]
    Refused { job: Box<JobRef>, why: String },
    #[error("node {0} is still at work; `phasegate job skip` ends its task and releases it")]
    AtWork(String),
    #[error("the job neither holds node {0} nor has left it broken")]
    NotHeld(String),
    #[error("someone else has just steered the job, so nothing was changed; look at it, and try again")]
    SteeredMeanwhile,
    #[error("the job has just moved on to another wave, so nothing was changed; look at it, and try again")]
    WaveMovedOn,
    #[error(transparent)]
    Job(#[from] job::Error),
    #[error(transparent)]
    Node(#[from] node::Error),
    #[error(transparent)]
    Request(#[from] RequestError),
}

/// What the user asks for. It is done whole or not at all.
#[derive(Clone, Default)]
pub struct Changes {
    pub policy: Amendment,
    pub release: Vec<String>,
}

/// A policy that was checked against the job and the operator's bounds.
#[derive(Clone, Debug, PartialEq)]
pub struct NewPolicy {
    pub asked: Amendment,
    /// The waves as they will be.
    pub waves: Vec<WaveView>,
    /// Why the job stops at once under it, if it does.
    pub stops: Option<String>,
    /// The rollout's generation that it was made from. It may not be written over another.
    generation: Option<i64>,
    /// The wave that ran or was next then.
    wave: u32,
    pub(crate) patch: Value,
}

impl NewPolicy {
    /// `None` if nothing of the policy is to change.
    pub(crate) async fn prepare(job: &Job, state: &RolloutState, asked: Amendment) -> Result<Option<Self>, Error> {
        if is_default(&asked) {
            return Ok(None);
        }
        let nodes = if asked.waves.is_some() { Nodes::read(&job.client).await? } else { Nodes::default() };
        let bounds = job.served.as_ref().and_then(|served| served.state.bounds.as_ref());
        let refused = |why| Error::Refused { job: job.reference.clone().into(), why };
        let spec = asked.apply(state, bounds, &nodes.fleet).map_err(refused)?;
        let (patch, generation) = (patch(&spec), state.rollout().metadata.generation);
        let after = state.with_spec(spec);
        Ok(Some(Self {
            asked,
            waves: after.waves(),
            stops: after.summary().halt.map(|it| it.reason),
            generation,
            wave: open_wave(state.rollout()),
            patch,
        }))
    }

    /// Each change in a few words, such as `the concurrency of wave 2 to 5`.
    pub fn changes(&self) -> Vec<String> {
        let Amendment { wave, concurrency, failure_tolerance, soak, windows, waves } = &self.asked;
        let whose = wave.map(|wave| format!(" of wave {wave}")).unwrap_or_default();
        let changes = [
            concurrency.map(|amount| format!("the concurrency{whose} to {amount}")),
            failure_tolerance.map(|share| format!("the failure tolerance{whose} to {share}")),
            soak.map(|time| format!("the soak{whose} to {time}")),
            windows.as_ref().map(|windows| format!("the windows to {}", json!(windows))),
            waves.as_ref().map(|waves| format!("the waves that had not begun to {}", json!(waves))),
        ];
        changes.into_iter().flatten().collect()
    }

    /// The value of the rollout's [`SET_KEYS`](annotation::SET_KEYS) once this is written.
    pub(crate) fn set_keys(&self, rollout: &NodeRollout) -> String {
        let before = json!(rollout.spec.policy);
        let changed = KEYS.into_iter().filter(|&key| self.patch["policy"][key] != before[key]);
        Vec::from_iter(BTreeSet::from_iter(changed.chain(set_keys(rollout)))).join(",")
    }

    /// New waves that were planned before a wave began would take that one's nodes from it.
    pub(crate) fn check_still_fits(&self, rollout: &NodeRollout) -> Result<(), Error> {
        if self.generation != rollout.metadata.generation {
            Err(Error::SteeredMeanwhile)
        } else if self.asked.waves.is_some() && self.wave != open_wave(rollout) {
            Err(Error::WaveMovedOn)
        } else {
            Ok(())
        }
    }
}

/// The keys of a rollout's policy that `job set` has changed.
pub(crate) fn set_keys(rollout: &NodeRollout) -> impl Iterator<Item = &'static str> {
    let listed = rollout.annotations().get(annotation::SET_KEYS).map_or("", String::as_str);
    KEYS.into_iter().filter(move |key| listed.split(',').any(|it| it == *key))
}

/// A rollout without a status is about to begin its first.
fn open_wave(rollout: &NodeRollout) -> u32 {
    rollout.status.as_ref().and_then(|status| status.wave).unwrap_or(1)
}

/// A key that is now absent is written as null, which removes it.
fn patch(spec: &NodeRolloutSpec) -> Value {
    let policy = json!(spec.policy);
    let policy: Value = KEYS.into_iter().map(|key| (key, policy[key].clone())).collect();
    json!({"policy": policy, "waves": spec.waves, "approvedWaves": spec.approved_waves})
}

/// What it takes to put a node back into service.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Release {
    pub node: String,
    /// A task of the job has ended and still has the node, as its runner never reported.
    pub is_held: bool,
    pub is_broken: bool,
}

impl Release {
    /// It releases only what this job has done, and never stops work that is going on.
    pub(crate) async fn prepare(job: &Job, state: &RolloutState, node: String) -> Result<Self, Error> {
        let tasks: Vec<_> = state.tasks_of(position(state, &node)?).collect();
        if tasks.iter().any(|task| !task.phase().is_final()) {
            return Err(Error::AtWork(node));
        }
        let mut is_broken = false;
        if !tasks.is_empty() {
            let stored = Api::<Node>::all(job.client.clone()).get_metadata_opt(&node).await;
            let stored = stored.map_err(failed("read the node"))?;
            let mark = stored.and_then(|stored| Some(BrokenMark::read(stored.annotations().get(annotation::BROKEN)?)));
            is_broken = mark.is_some_and(|mark| tasks.iter().any(|task| task.name_any() == mark.task));
        }
        let is_held = tasks.iter().any(|task| task.locks_node());
        if is_held || is_broken { Ok(Self { node, is_held, is_broken }) } else { Err(Error::NotHeld(node)) }
    }
}

#[cfg(test)]
mod tests {
    use phasegate_api::NodeRolloutStatus;

    use super::*;

    #[test]
    fn new_waves_are_not_written_once_another_wave_has_begun_and_other_changes_are() {
        let in_wave = |wave| NodeRollout {
            status: Some(NodeRolloutStatus { wave: Some(wave), ..Default::default() }),
            ..NodeRollout::new("a", NodeRolloutSpec::default())
        };
        let asking = |waves| NewPolicy {
            asked: Amendment { waves, ..Default::default() },
            waves: Vec::new(),
            stops: None,
            generation: None,
            wave: 1,
            patch: Value::Null,
        };
        assert!(asking(Some(Vec::new())).check_still_fits(&in_wave(1)).is_ok());
        assert!(matches!(asking(Some(Vec::new())).check_still_fits(&in_wave(2)), Err(Error::WaveMovedOn)));
        assert!(asking(None).check_still_fits(&in_wave(2)).is_ok());
    }
}
