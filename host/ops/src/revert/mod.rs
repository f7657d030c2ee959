//! Makes the job that takes back what a finished job has changed.
//!
//! ```text
//! the job's tasks ─▶ changed: which nodes, and what each had ─▶ since: less those changed again
//!                 ─▶ document, policy: the new job ─▶ its forecast, less the nodes that plugins skip ─▶ commit
//! ```

mod changed;
mod document;
mod policy;
mod since;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use kube::api::{DynamicObject, ListParams};
use kube::{Api, ResourceExt};
use phasegate_api::JobRef;
use phasegate_api::names::label;
use phasegate_api::revert::MAX_GROUPS;
use phasegate_api::steering::Verb;
use phasegate_contract::{NodeFields, Policy};
use phasegate_install::request::{RequestError, failed, list};
use phasegate_rollout::RolloutState;
use serde::Serialize;
use serde_json::{Value, json};

use self::changed::ChangedNode;
pub use self::document::Change;
use self::document::Original;
pub(crate) use self::policy::drop_idle_waves;
use self::since::{LaterWork, last_write};
use crate::children::Maker;
use crate::copy::{self, Created, Origin};
use crate::job::{self, Job, check_name};
use crate::kinds::Served;
use crate::plan::{self, Forecast, Outcome, Planner};
use crate::signature::Signature;
use crate::words::job_argument;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} is gone or no longer served, and with it the record of what it changed")]
    Gone(Box<JobRef>),
    #[error("{0} cannot be reverted, as it is not a node job; if it has made node jobs, revert those")]
    NoNodes(Box<JobRef>),
    #[error("a {kind} cannot be reverted: its plugin, {plugin} {version}, declares no way back")]
    Irreversible { kind: String, plugin: String, version: String },
    #[error(
        "{job} has not ended; stop it with `phasegate job cancel {words}`, wait for its nodes with \
         `phasegate job status {words} --watch`, and then revert it"
    )]
    NotEnded { job: Box<JobRef>, words: String },
    #[error("{0} was edited after it ran, and only the job has its sensitive fields; undo the edit first")]
    Edited(Box<JobRef>),
    #[error("{kind} {name} is reverting that job already")]
    Underway { kind: String, name: String },
    #[error("{kind} {name} exists already; give --name to revert the nodes that it has left")]
    Exists { kind: String, name: String },
    #[error("{job} has no node to take back")]
    NothingToRevert { job: Box<JobRef>, left_out: Vec<LeftOut> },
    #[error(transparent)]
    Copy(#[from] copy::Error),
    #[error(transparent)]
    Plan(#[from] plan::Error),
    #[error(transparent)]
    Job(#[from] job::Error),
    #[error(transparent)]
    Request(#[from] RequestError),
}

/// A node of the original that the revert does not take.
#[derive(Clone, Debug, Serialize)]
pub struct LeftOut {
    pub name: String,
    pub reason: String,
}

/// A finished job of a kind that can be reverted. Finding one loads no plugin, so a refusal comes at once.
pub struct Revertible<'a> {
    job: &'a Job,
    served: &'a Served,
    object: &'a Value,
    node_fields: &'a NodeFields,
    state: RolloutState,
    name: String,
    api: Api<DynamicObject>,
}

/// A revert that is ready to be created.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Revert {
    pub original: JobRef,
    /// What the revert would do.
    #[serde(flatten)]
    pub forecast: Forecast,
    /// How its spec differs from the original's, for every node.
    pub changes: Vec<Change>,
    /// By node: what it goes back from, and to.
    pub node_changes: BTreeMap<String, Vec<Change>>,
    pub left_out: Vec<LeftOut>,
    pub manifest: Value,
    #[serde(skip)]
    origin: Origin,
}

impl<'a> Revertible<'a> {
    /// `name` is the revert's. The default is always the same for one job, so a repeated command starts nothing.
    pub async fn check(job: &'a Job, name: Option<String>) -> Result<Self, Error> {
        let reference = || Box::new(job.reference.clone());
        let (Some(served), Some(object)) = (&job.served, &job.object) else { return Err(Error::Gone(reference())) };
        let kind = job.reference.kind.clone();
        if !served.has_rollouts() {
            return Err(Error::NoNodes(reference()));
        }
        let Some(node_fields) = served.kind.node_fields.as_ref().filter(|_| !served.kind.revert.is_empty()) else {
            let version = served.state.manifest.as_ref().map(|manifest| manifest.version.clone()).unwrap_or_default();
            return Err(Error::Irreversible { kind, plugin: served.plugin.clone(), version });
        };
        let state = job.rollout_state().await?.ok_or_else(|| job.why_no_rollout())?;
        if state.rollout().conclusion().is_none() {
            return Err(Error::NotEnded { job: reference(), words: job_argument(&job.reference) });
        }
        let name = name.unwrap_or_else(|| copy::with_suffix(&job.reference.name, "-revert"));
        check_name(&name)?;
        let api = served.api(&job.client, job.reference.namespace.as_deref());
        let reverts = ListParams::default().labels(&format!("{}={}", label::REVERT_OF, job.reference.uid));
        for other in list(&api, reverts).await.map_err(failed("list the job's reverts"))? {
            if !served.kind.is_final(served.kind.phase_of(&json!(other))) {
                return Err(Error::Underway { kind, name: other.name_any() });
            } else if other.name_any() == name {
                return Err(Error::Exists { kind, name });
            }
        }
        Ok(Self { job, served, object, node_fields, state, name, api })
    }

    /// Makes the revert and its plan. It changes nothing in the cluster.
    pub async fn prepare(self, planner: &Planner) -> Result<Revert, Error> {
        let (reference, rollout) = (&self.job.reference, &self.state.rollout().spec);
        let original = Original::new(self.object, rollout, &self.served.kind, self.node_fields);
        let original = original.ok_or_else(|| Error::Edited(reference.clone().into()))?;
        let mut choice = self.choose_nodes(planner).await?;
        choice.ensure_any(reference)?;

        let policy_for = |nodes: &[ChangedNode]| {
            policy::mirrored(&rollout.policy, &rollout.wave_policies(), &nodes.iter().map(|node| node.wave).collect())
        };
        let draft = original.revert(&self.name, &choice.nodes, &policy_for(&choice.nodes))?;
        let mut forecast = planner.plan(self.served, draft.clone(), Maker::User).await?;
        let skipped = forecast.nodes.iter().filter(|node| node.outcome == Outcome::Skip);
        let skipped: HashMap<_, _> = skipped.map(|node| (node.name.as_str(), &node.reason)).collect();
        choice.leave_out(|node| skipped.get(node.name()).map(|reason| reason.to_string()));
        choice.ensure_any(reference)?;

        let policy = Policy { canary: policy::canary(&forecast), ..policy_for(&choice.nodes) };
        let mut manifest = original.revert(&self.name, &choice.nodes, &policy)?;
        copy::take_authorship(&self.job.client, &mut manifest).await?;
        if manifest != draft {
            forecast = planner.plan(self.served, manifest.clone(), Maker::User).await?;
        }
        Ok(Revert {
            original: reference.clone(),
            forecast,
            changes: original.common_changes(),
            node_changes: choice.nodes.iter().map(|node| (node.name().into(), original.changes_for(node))).collect(),
            left_out: choice.left_out,
            manifest,
            origin: Origin { api: self.api, original: reference.clone() },
        })
    }

    /// The nodes that still have the job's change, as far as stored objects tell, newest first.
    async fn choose_nodes(&self, planner: &Planner) -> Result<Choice, Error> {
        let mut choice = Choice::default();
        for (position, target) in self.state.rollout().spec.targets.iter().enumerate() {
            match ChangedNode::of(&self.state, position, &self.served.kind) {
                Ok(node) => choice.nodes.push(node),
                Err(reason) => choice.left_out.push(LeftOut { name: target.name.clone(), reason }),
            }
        }
        choice.nodes.sort_by_key(|node| Reverse(last_write(&node.task)));
        choice.leave_out(|node| match planner.fleet().get(node.name()) {
            Some(now) if now.uid == node.task.spec.node_uid => None,
            Some(_) => Some("another Node has taken its name".into()),
            None => Some("the Node was deleted".into()),
        });
        let later = LaterWork::read(&self.job.client, &self.job.reference, &choice.nodes).await?;
        choice.leave_out(|node| later.objection(&node.task));
        let groups = document::groups(&choice.nodes);
        choice.leave_out(|node| {
            let fits = groups.iter().take(MAX_GROUPS).any(|group| group.values == node.values);
            (!fits)
                .then(|| format!("one job takes nodes back to {MAX_GROUPS} different states; revert again afterwards"))
        });
        Ok(choice)
    }
}

impl Revert {
    pub async fn commit(&self, signature: &Signature) -> Result<Created, Error> {
        let JobRef { kind, name, .. } = self.forecast.job.clone();
        self.origin.create(&self.manifest, Verb::Revert, signature).await?.ok_or(Error::Exists { kind, name })
    }
}

#[derive(Default)]
struct Choice {
    nodes: Vec<ChangedNode>,
    left_out: Vec<LeftOut>,
}

impl Choice {
    fn leave_out(&mut self, reason: impl Fn(&ChangedNode) -> Option<String>) {
        self.nodes.retain(|node| {
            let Some(reason) = reason(node) else { return true };
            self.left_out.push(LeftOut { name: node.name().into(), reason });
            false
        });
    }

    fn ensure_any(&self, job: &JobRef) -> Result<(), Error> {
        match self.nodes.is_empty() {
            true => Err(Error::NothingToRevert { job: job.clone().into(), left_out: self.left_out.clone() }),
            false => Ok(()),
        }
    }
}
