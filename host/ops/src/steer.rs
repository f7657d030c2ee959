//! Pause, resume, approve, skip, set and cancel. Each sets fields of the spec of the job's NodeRollout.

use std::collections::BTreeSet;
use std::time::Duration;

use kube::api::{Patch, PatchParams};
use kube::{Api, ResourceExt};
use phasegate_api::{JobRef, NodeRollout, NodeRolloutSpec, names};
use phasegate_cluster::status_code;
use phasegate_contract::{NodeState, is_default};
use phasegate_install::request::{RequestError, failed};
use phasegate_rollout::RolloutState;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::job::{self, Job, position};
use crate::node;
use crate::set::{self, Changes, NewPolicy, Release};

/// How long to retry a write that conflicts with the host's.
const CONFLICT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REASON_BYTES: usize = 512;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("--reason takes at most {MAX_REASON_BYTES} bytes")]
    ReasonTooLong,
    #[error("{0} has already ended")]
    Ended(Box<JobRef>),
    #[error("nothing in {0} waits for approval now; --node, --wave or --all approves ahead")]
    NothingToApprove(Box<JobRef>),
    #[error("node {node} has already ended as {state:?}, and the job does not hold it")]
    NodeEnded { node: String, state: NodeState },
    #[error("the job's rollout was deleted")]
    RolloutDeleted,
    #[error("{job} has no wave {wave} that asks for approval")]
    NoSuchApproval { job: Box<JobRef>, wave: u32 },
    #[error(transparent)]
    Set(#[from] set::Error),
    #[error(transparent)]
    Node(#[from] node::Error),
    #[error(transparent)]
    Job(#[from] job::Error),
    #[error(transparent)]
    Request(#[from] RequestError),
}

/// What the user asks for.
pub enum Action {
    Pause,
    Resume,
    Cancel(Reason),
    /// Approves the waves and the nodes that wait for approval now.
    ApproveWaiting,
    /// Approves these nodes, whether or not they wait yet.
    ApproveNodes(Vec<String>),
    /// Lets the next wave follow each of these, whether or not it has ended yet.
    ApproveWaves(Vec<u32>),
    /// Approves every wave and every node, now and later.
    ApproveAll,
    /// Works after the rollout's end too, to release a node that never reported.
    Skip(Vec<String>),
    Set(Changes),
}

/// Why a job is cancelled, short enough for its status.
pub struct Reason(pub(crate) String);

impl Reason {
    pub fn new(text: String) -> Result<Self, Error> {
        if text.len() <= MAX_REASON_BYTES { Ok(Self(text)) } else { Err(Error::ReasonTooLong) }
    }
}

/// What an action does to the job as it stands.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// The nodes in flight finish.
    Pause {
        in_flight: usize,
    },
    AlreadyPaused,
    Resume,
    NotPaused,
    Cancel {
        reason: String,
    },
    AlreadyCancelled,
    Approve {
        waves: Vec<u32>,
        nodes: Vec<String>,
    },
    ApproveAll,
    Skip {
        nodes: Vec<String>,
    },
    Set {
        policy: Option<Box<NewPolicy>>,
        skip: Vec<String>,
        release: Vec<Release>,
    },
}

/// An action that was checked against the job and is ready to be written.
pub struct Steering {
    pub job: Job,
    pub effect: Effect,
}

impl Steering {
    /// Works out what the action would do. It changes nothing in the cluster.
    pub async fn prepare(mut job: Job, action: Action) -> Result<Self, Error> {
        job.wait_for_host(|job| job.rollout.is_some() || !job.is_node_job() || job.succeeded().is_some()).await?;
        let state = job.rollout_state().await?.ok_or_else(|| job.why_no_rollout())?;
        Ok(Self { effect: Effect::of(action, &job, &state).await?, job })
    }

    pub async fn commit(&mut self) -> Result<(), Error> {
        self.write_rollout().await?;
        if let Effect::Set { release, .. } = &self.effect {
            for Release { node, .. } in release.iter().filter(|release| release.is_broken) {
                node::release(self.job.client.clone(), node).await?;
            }
        }
        Ok(())
    }

    async fn write_rollout(&mut self) -> Result<(), Error> {
        let parameters = PatchParams { field_manager: Some(names::MANAGER.into()), ..PatchParams::default() };
        let (api, deadline) = (Api::<NodeRollout>::all(self.job.client.clone()), Instant::now() + CONFLICT_TIMEOUT);
        loop {
            let rollout = self.job.rollout.as_ref().ok_or(Error::RolloutDeleted)?;
            let Some(spec) = self.effect.patch(&rollout.spec) else { return Ok(()) };
            let mut metadata = json!({"uid": rollout.uid()});
            if let Effect::Set { policy: Some(policy), .. } = &self.effect {
                policy.check_still_fits(rollout)?;
                metadata["annotations"][names::annotation::SET_KEYS] = policy.set_keys(rollout).into();
            }
            // A merge patch replaces a list whole, so a list is written only over the version that it was made from.
            if spec.as_object().is_some_and(|fields| fields.values().any(Value::is_array)) {
                metadata["resourceVersion"] = rollout.resource_version().into();
            }
            let patch = Patch::Merge(json!({"metadata": metadata, "spec": spec}));
            match api.patch(&rollout.name_any(), &parameters, &patch).await {
                Ok(_) => return Ok(()),
                Err(error) if status_code(&error) == Some(409) && Instant::now() < deadline => {
                    self.job.read_rollout().await?;
                }
                Err(error) => return Err(failed("change the job's NodeRollout")(error).into()),
            }
        }
    }
}

impl Effect {
    async fn of(action: Action, job: &Job, state: &RolloutState) -> Result<Self, Error> {
        let spec = &state.rollout().spec;
        Ok(match action {
            Action::Skip(nodes) => {
                nodes.iter().try_for_each(|node| check_can_skip(state, node))?;
                Self::Skip { nodes }
            }
            Action::Set(changes) => Self::of_changes(changes, job, state).await?,
            Action::Cancel(_) if spec.cancelled => Self::AlreadyCancelled,
            _ if state.rollout().conclusion().is_some() => return Err(Error::Ended(spec.job.clone().into())),
            Action::Cancel(Reason(reason)) => Self::Cancel { reason },
            Action::Pause if spec.paused => Self::AlreadyPaused,
            Action::Pause => Self::Pause { in_flight: state.summary().in_flight },
            Action::Resume if spec.paused => Self::Resume,
            Action::Resume => Self::NotPaused,
            Action::ApproveAll => Self::ApproveAll,
            Action::ApproveNodes(nodes) => {
                nodes.iter().try_for_each(|node| position(state, node).map(drop))?;
                Self::Approve { waves: Vec::new(), nodes }
            }
            Action::ApproveWaves(waves) => {
                let asking = waves_with_approval(spec);
                if let Some(&wave) = waves.iter().find(|wave| !asking.contains(wave)) {
                    return Err(Error::NoSuchApproval { job: spec.job.clone().into(), wave });
                }
                Self::Approve { waves, nodes: Vec::new() }
            }
            Action::ApproveWaiting => {
                pending_approval(state).ok_or_else(|| Error::NothingToApprove(spec.job.clone().into()))?
            }
        })
    }

    async fn of_changes(
        Changes { policy, skip, release }: Changes,
        job: &Job,
        state: &RolloutState,
    ) -> Result<Self, Error> {
        if state.rollout().conclusion().is_some() && !is_default(&policy) {
            return Err(Error::Ended(job.reference.clone().into()));
        }
        skip.iter().try_for_each(|node| check_can_skip(state, node))?;
        let mut releases = Vec::new();
        for node in BTreeSet::from_iter(release) {
            releases.push(Release::prepare(job, state, node).await?);
        }
        Ok(Self::Set { policy: NewPolicy::prepare(job, state, policy).await?.map(Box::new), skip, release: releases })
    }

    /// The merge patch for the rollout's spec, if there is anything to write.
    fn patch(&self, spec: &NodeRolloutSpec) -> Option<Value> {
        let union = |old: &[String], new: &[String]| json!(old.iter().chain(new).collect::<BTreeSet<_>>());
        Some(match self {
            Self::AlreadyCancelled => return None,
            Self::Pause { .. } | Self::AlreadyPaused => json!({"paused": true}),
            Self::Resume | Self::NotPaused => json!({"paused": false}),
            Self::Cancel { reason } => json!({"cancelled": true, "cancelReason": reason}),
            Self::ApproveAll => {
                json!({"canaryApproved": true, "approvedWaves": waves_with_approval(spec), "approvedNodes": ["*"]})
            }
            Self::Approve { waves, nodes } => json!({
                "canaryApproved": spec.canary_approved || (spec.canaries.is_some() && waves.contains(&1)),
                "approvedWaves": spec.approved_waves.iter().chain(waves).collect::<BTreeSet<_>>(),
                "approvedNodes": union(&spec.approved_nodes, nodes),
            }),
            Self::Skip { nodes } => json!({"skippedNodes": union(&spec.skipped_nodes, nodes)}),
            Self::Set { policy, skip, release } => {
                let held = release.iter().filter(|release| release.is_held).map(|release| release.node.clone());
                let mut patch = policy.as_ref().map_or_else(|| json!({}), |policy| policy.patch.clone());
                patch["skippedNodes"] = union(&spec.skipped_nodes, &[skip.clone(), held.collect()].concat());
                patch
            }
        })
    }
}

/// The approval that the rollout waits for now, if any.
pub(crate) fn pending_approval(state: &RolloutState) -> Option<Effect> {
    let waves = state.unapproved_waves(&state.summary());
    let nodes: Vec<_> = state.nodes().filter(|node| node.awaiting_approval).map(|node| node.name).collect();
    (!waves.is_empty() || !nodes.is_empty()).then_some(Effect::Approve { waves, nodes })
}

/// By number.
fn waves_with_approval(spec: &NodeRolloutSpec) -> Vec<u32> {
    (1..).zip(spec.wave_policies()).filter_map(|(number, wave)| wave.approval.then_some(number)).collect()
}

fn check_can_skip(state: &RolloutState, node: &String) -> Result<(), Error> {
    let position = position(state, node)?;
    let (node_state, is_held) = (state.state(position), state.tasks_of(position).any(|task| task.locks_node()));
    let can_skip = !node_state.is_final() || is_held || state.rollout().spec.skipped_nodes.contains(node);
    if can_skip { Ok(()) } else { Err(Error::NodeEnded { node: node.clone(), state: node_state }) }
}
