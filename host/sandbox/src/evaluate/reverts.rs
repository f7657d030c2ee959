//! Shows plugins a revert as it applies to each group of its nodes, so that they judge what will really run.

use std::collections::BTreeMap;
use std::sync::Arc;

use phasegate_api::names::annotation::REVERT_GROUPS;
use phasegate_api::revert::{Group, node_id};
use phasegate_contract::{JobKind, ObjectRef, Verdict};
use serde_json::Value;

use super::{Caller, FrozenJob};
use crate::schema::Schema;
use crate::{CallError, Plugin};

const IN_NO_GROUP: &str = "it is not the Node that the reverted job changed";

/// Some nodes of a batch, and the job that applies to them.
pub(super) struct Share {
    /// Or what becomes of nodes to which none applies.
    pub job: Result<FrozenJob, Verdict>,
    /// Their positions in the batch.
    pub positions: Vec<usize>,
}

pub(super) struct Revert<'a> {
    job: Value,
    kind: &'a JobKind,
    groups: Result<Vec<Group>, String>,
}

impl<'a> Revert<'a> {
    /// `None` for any other job. Nearly all of those are not parsed, since every call passes through here.
    pub fn of(job: &str, kind: &'a JobKind) -> Option<Self> {
        let job = serde_json::from_str(Some(job).filter(|job| job.contains(REVERT_GROUPS))?).ok()?;
        Some(Self { groups: Group::all_of(&job, kind)?, job, kind })
    }

    /// The job as each group has it. `None` if the groups cannot be read, in which case every node is rejected.
    pub fn views(&self) -> Option<Vec<Arc<str>>> {
        Some(self.groups.as_ref().ok()?.iter().map(|group| self.view(group)).collect())
    }

    /// Sorts a batch of Nodes by their group.
    pub fn shares<'n>(&self, nodes: impl Iterator<Item = &'n Arc<str>>) -> Vec<Share> {
        let groups = match &self.groups {
            Ok(groups) => groups,
            Err(why) => {
                return vec![Share { job: Err(Verdict::Reject(why.clone())), positions: (0..nodes.count()).collect() }];
            }
        };
        let group_of = Group::index(groups);
        let mut by_group = BTreeMap::<_, Vec<_>>::new();
        for (position, node) in nodes.enumerate() {
            let uid = ObjectRef::of(&serde_json::from_str(node).unwrap_or_default()).uid;
            by_group.entry(group_of.get(node_id(&uid)).copied()).or_default().push(position);
        }
        let share = |(group, positions): (Option<usize>, _)| {
            let job = group.map(|group| self.view(&groups[group]).into());
            Share { job: job.ok_or_else(|| Verdict::Skip(IN_NO_GROUP.into())), positions }
        };
        by_group.into_iter().map(share).collect()
    }

    fn view(&self, group: &Group) -> Arc<str> {
        group.view(&self.job, self.kind).to_string().into()
    }

    /// A group's values have passed neither the API server nor `plan-rollout`, as an ordinary job's have. This gives them
    /// both checks, and returns what becomes of the group's nodes if they do not pass.
    pub async fn objection(
        &self,
        caller: &impl Caller,
        owner: &Plugin,
        view: &FrozenJob,
    ) -> Result<Option<Verdict>, CallError> {
        let invalid = |why| Some(Verdict::Reject(format!("the job is invalid with this node's values: {why}")));
        if let Some(why) = self.schema_refusal(owner, view) {
            return Ok(invalid(why));
        }
        match caller.finish(owner, owner.plan_rollout(caller.env(), view.json()).await) {
            Ok(Some(_)) => Ok(None),
            Ok(None) => Ok(Some(Verdict::defer("the plugin has no plan for the job with this node's values"))),
            Err(CallError::Plugin(why)) => Ok(invalid(why)),
            Err(error) => Err(error),
        }
    }

    /// What the job as it is stored shares, such as a redacted field that fits no pattern, does not count.
    fn schema_refusal(&self, owner: &Plugin, view: &FrozenJob) -> Option<String> {
        let schema = Schema::of(&owner.own_crd()?, self.kind.kind().version())?;
        let refusals = |mut job: Value| {
            schema.prune_and_default(&mut job);
            schema.refusals(&job)
        };
        let mut found = refusals(serde_json::from_str(&view.json()).ok()?);
        if !found.is_empty() {
            let shared = refusals(self.job.clone());
            found.retain(|refusal| !shared.contains(refusal));
        }
        found.first().map(ToString::to_string)
    }
}
