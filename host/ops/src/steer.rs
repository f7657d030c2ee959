//! Pause, resume, approve, skip, set and cancel. Each sets fields of the spec of the job's NodeRollout.

use std::collections::BTreeSet;

use kube::api::Patch;
use kube::{Api, ResourceExt};
use phasegate_api::steering::Verb;
use phasegate_api::{Approvals, Edition, JobRef, NodeRollout, NodeRolloutSpec, WavePool, names};
use phasegate_cluster::status_code;
use phasegate_contract::{NodeState, is_default};
use phasegate_install::request::{RequestError, failed};
use phasegate_rollout::{RolloutState, WavePhase, WaveView};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::job::{self, Job, position};
use crate::node;
use crate::set::{self, Changes, NewPolicy, Release};
use crate::signature::{CONFLICT_TIMEOUT, Signature};
use crate::words::some_names;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "{0} has approvers, so an approval is for the one wave or the nodes that wait now, and cannot be given ahead"
    )]
    NotAhead(Box<JobRef>),
    #[error("{0} has already ended")]
    Ended(Box<JobRef>),
    #[error("{0} is left to another controller, which may take an annotation for an edit and start its work anew: {1}")]
    ServedElsewhere(Box<JobRef>, String),
    #[error(
        "{0} has no run now, and this is for the nodes or waves of one; `phasegate job pause` holds the next, and the kind's page says how to leave a node out"
    )]
    BetweenRuns(Box<JobRef>),
    #[error("nothing in {0} waits for approval now; --node, --wave or --all approves ahead")]
    NothingToApprove(Box<JobRef>),
    #[error("{}", phasegate_api::NO_AUTHOR)]
    NoAuthor,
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
#[derive(Clone)]
pub enum Action {
    Pause,
    Resume,
    Cancel,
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
    Cancel,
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
        release: Vec<Release>,
    },
}

/// An action that was checked against the job and is ready to be written.
pub struct Steering {
    pub job: Job,
    pub effect: Effect,
    /// As they stood when the action was checked.
    pub waves: Vec<WaveView>,
}

impl Steering {
    /// Works out what the action would do. It changes nothing in the cluster.
    pub async fn prepare(mut job: Job, action: Action) -> Result<Self, Error> {
        let gets_none = |job: &Job| !job.is_node_job() || job.is_standing() || job.succeeded().is_some();
        job.wait_for_host(|job| job.rollout.is_some() || gets_none(job)).await?;
        let has_run = job.rollout.as_ref().is_some_and(|rollout| rollout.conclusion().is_none());
        let explain = |error| match job.is_standing() && job.is_node_job() && !has_run {
            true => Error::BetweenRuns(job.reference.clone().into()),
            false => error,
        };
        let state = job.rollout_state().await?.ok_or_else(|| explain(job.why_no_rollout().into()))?;
        let effect = Effect::of(action, &job, &state).await.map_err(explain)?;
        if state.rollout().spec.policy.approvers.is_some() {
            effect.keep_to_what_waits(&mut job, &state).await?;
        }
        Ok(Self { effect, job, waves: state.waves() })
    }

    pub fn has_begun(&self, wave: u32) -> bool {
        self.waves.iter().any(|view| view.number == wave && view.phase != WavePhase::Pending)
    }

    pub async fn commit(&mut self, signature: &Signature) -> Result<(), Error> {
        self.write_rollout(signature).await?;
        if let Effect::Set { release, .. } = &self.effect {
            for Release { node, .. } in release.iter().filter(|release| release.is_broken) {
                node::release(self.job.client.clone(), node, signature).await?;
            }
        }
        Ok(())
    }

    async fn write_rollout(&mut self, signature: &Signature) -> Result<(), Error> {
        let (api, deadline) = (Api::<NodeRollout>::all(self.job.client.clone()), Instant::now() + CONFLICT_TIMEOUT);
        let prepared_for = self.job.rollout.as_ref().map(plan_of);
        loop {
            self.job.read_rollout().await?;
            let rollout = self.job.rollout.as_ref().ok_or(Error::RolloutDeleted)?;
            let Some(spec) = self.effect.patch(&rollout.spec, signature) else { return Ok(()) };
            let (verb, detail) = self.effect.for_the_log(rollout);
            if verb == Verb::Approve && prepared_for != Some(plan_of(rollout)) {
                return Err(set::Error::SteeredMeanwhile.into());
            }
            let mut metadata = signature.entry_for(&rollout.metadata, verb, &detail);
            if let Effect::Set { policy: Some(policy), .. } = &self.effect {
                policy.check_still_fits(rollout)?;
                metadata["annotations"][names::annotation::SET_KEYS] = policy.set_keys(rollout).into();
            }
            let patch = Patch::Merge(json!({"metadata": metadata, "spec": spec}));
            match api.patch_metadata(&rollout.name_any(), &signature.patch_parameters(), &patch).await {
                Ok(_) => return Ok(()),
                Err(error) if status_code(&error) == Some(409) && Instant::now() < deadline => {}
                Err(error) => return Err(failed("change the job's NodeRollout")(error).into()),
            }
        }
    }
}

/// What an approval is given for.
fn plan_of(rollout: &NodeRollout) -> (Edition, Vec<WavePool>) {
    (Edition::of(&rollout.spec.frozen_job), rollout.spec.waves.clone())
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
            Action::Cancel if spec.cancelled => Self::AlreadyCancelled,
            _ if state.rollout().conclusion().is_some() => return Err(Error::Ended(spec.job.clone().into())),
            Action::Cancel => Self::Cancel,
            Action::Pause if spec.paused => Self::AlreadyPaused,
            Action::Pause => Self::Pause { in_flight: state.summary().in_flight },
            Action::Resume if spec.paused => Self::Resume,
            Action::Resume => Self::NotPaused,
            Action::ApproveAll | Action::ApproveNodes(_) | Action::ApproveWaves(_) | Action::ApproveWaiting
                if state.rollout().lacks_author() =>
            {
                return Err(Error::NoAuthor);
            }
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
                let Approvals { mut waves, mut nodes } = state.awaited_approvals(&state.summary());
                if waves.is_empty() && nodes.is_empty() {
                    return Err(Error::NothingToApprove(spec.job.clone().into()));
                } else if spec.policy.approvers.is_some() {
                    waves.truncate(1);
                    nodes.truncate(Approvals::MAX_STORED_NODES);
                }
                Self::Approve { waves, nodes }
            }
        })
    }

    async fn of_changes(Changes { policy, release }: Changes, job: &Job, state: &RolloutState) -> Result<Self, Error> {
        if state.rollout().conclusion().is_some() && !is_default(&policy) {
            return Err(Error::Ended(job.reference.clone().into()));
        }
        let mut releases = Vec::new();
        for node in BTreeSet::from_iter(release) {
            releases.push(Release::prepare(job, state, node).await?);
        }
        Ok(Self::Set { policy: NewPolicy::prepare(job, state, policy).await?.map(Box::new), release: releases })
    }

    /// Refuses to approve ahead, as admission would. That goes by the rollout's status, so this waits for the host to write it.
    async fn keep_to_what_waits(&self, job: &mut Job, state: &RolloutState) -> Result<(), Error> {
        let not_ahead = Error::NotAhead(job.reference.clone().into());
        let (waves, nodes) = match self {
            Self::Approve { waves, nodes } => (waves, nodes),
            Self::ApproveAll => return Err(not_ahead),
            _ => return Ok(()),
        };
        let are_among = |awaited: Approvals| {
            waves.iter().all(|wave| awaited.waves.contains(wave))
                && nodes.iter().all(|node| awaited.nodes.contains(node))
        };
        if waves.len() > 1 || !are_among(state.awaited_approvals(&state.summary())) {
            return Err(not_ahead);
        }
        Ok(job.wait_for_host(|job| job.rollout.as_ref().is_some_and(|it| are_among(it.awaited_approvals()))).await?)
    }

    /// The verb and the detail of its entry.
    fn for_the_log(&self, rollout: &NodeRollout) -> (Verb, String) {
        match self {
            Self::Pause { .. } | Self::AlreadyPaused => (Verb::Pause, String::new()),
            Self::Resume | Self::NotPaused => (Verb::Resume, String::new()),
            Self::Cancel | Self::AlreadyCancelled => (Verb::Cancel, String::new()),
            Self::ApproveAll => (Verb::Approve, "every wave and node".into()),
            Self::Approve { waves, nodes } => {
                let waves = waves.iter().map(|&wave| rollout.subject_of_approval(wave));
                (Verb::Approve, some_names(&Vec::from_iter(waves.chain(nodes.iter().cloned()))))
            }
            Self::Skip { nodes } => (Verb::Skip, some_names(nodes)),
            Self::Set { policy, release } => {
                let released: Vec<_> = release.iter().map(|release| &release.node).collect();
                match policy {
                    None => (Verb::Release, some_names(&released)),
                    Some(policy) => {
                        let mut changes = policy.changes();
                        changes.extend((!released.is_empty()).then(|| format!("release {}", some_names(&released))));
                        (Verb::Set, changes.join("; "))
                    }
                }
            }
        }
    }

    /// The merge patch for the rollout's spec, if there is anything to write.
    fn patch(&self, spec: &NodeRolloutSpec, signature: &Signature) -> Option<Value> {
        // Admission finds the new names by their place at the end.
        let union = |old: &[String], new: &[String]| {
            let mut seen = BTreeSet::new();
            json!(Vec::from_iter(old.iter().chain(new).filter(|name| seen.insert(*name))))
        };
        Some(match self {
            Self::Cancel | Self::AlreadyCancelled if spec.cancelled => return None,
            Self::Pause { .. } | Self::AlreadyPaused if spec.paused => return None,
            Self::Resume | Self::NotPaused if !spec.paused => return None,
            Self::Pause { .. } | Self::AlreadyPaused => json!({"paused": true}),
            Self::Resume | Self::NotPaused => json!({"paused": false}),
            Self::Cancel | Self::AlreadyCancelled => {
                json!({"cancelled": true, "cancelReason": signature.cancel_reason()})
            }
            Self::ApproveAll => {
                json!({"canaryApproved": true, "approvedWaves": waves_with_approval(spec), "approvedNodes": ["*"]})
            }
            Self::Approve { waves, nodes } => json!({
                "canaryApproved": spec.canary_approved || (spec.canaries.is_some() && waves.contains(&1)),
                "approvedWaves": spec.approved_waves.iter().chain(waves).collect::<BTreeSet<_>>(),
                "approvedNodes": union(&spec.approved_nodes, nodes),
            }),
            Self::Skip { nodes } => json!({"skippedNodes": union(&spec.skipped_nodes, nodes)}),
            Self::Set { policy, release } => {
                let held = release.iter().filter(|release| release.is_held).map(|release| release.node.clone());
                let mut patch = policy.as_ref().map_or_else(|| json!({}), |policy| policy.patch.clone());
                patch["skippedNodes"] = union(&spec.skipped_nodes, &Vec::from_iter(held));
                patch
            }
        })
    }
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
