//! What `phasegate job set` does: it reads the job, amends its policy, and writes that some time later.

use phasegate_api::NodeRollout;
use phasegate_rollout::{Amendment, Fleet, NodeFacts, Request, RolloutState};
use serde_json::{Value, json};

use super::{Happening, World, facts};
use crate::api::{Object, Resource};
use crate::oracle::{Actor, Check};

pub(super) struct PolicyChange {
    rollout_uid: String,
    /// The generation that it was made from.
    generation: Option<i64>,
    spec: Value,
}

impl World {
    /// The rollout as a command reads it.
    pub fn state_of(&self, rollout: &NodeRollout) -> RolloutState {
        let tasks = self.stored().tasks().filter(|task| task.spec.job.uid == rollout.spec.job.uid);
        RolloutState::new(rollout.clone(), tasks.cloned())
    }

    /// The change lands `delay_millis` later, when the job may have moved on.
    pub fn set_policy(&mut self, object: &Object, asked: &Amendment, delay_millis: u64) -> Check {
        let (rollout, mut fleet) = (object.rollout(), Fleet::default());
        for node in self.stored().all(Resource::Node) {
            fleet.insert(NodeFacts::parse(&node.json(), self.now).expect("a stored node can be read"));
        }
        let spec = match asked.apply(&self.state_of(rollout), self.plugins.operator.bounds.as_ref(), &fleet) {
            Ok(spec) => spec,
            Err(why) => {
                self.log(|| format!("User: job set is refused: {why}"));
                self.reached.insert("set: refused");
                return Ok(());
            }
        };
        self.oracle.check_amendment(facts!(self), rollout, asked, &spec, &fleet)?;
        let policy = json!(spec.policy);
        let keys = ["concurrency", "failureTolerance", "windows", "canary", "waves"];
        let policy: Value = keys.into_iter().map(|key| (key, policy[key].clone())).collect();
        let change = PolicyChange {
            rollout_uid: object.uid.clone(),
            generation: rollout.metadata.generation,
            spec: json!({"policy": policy, "waves": spec.waves, "approvedWaves": spec.approved_waves}),
        };
        if delay_millis == 0 {
            return self.write_policy(&change);
        }
        self.schedule(delay_millis, Happening::PolicySet(change.into()));
        Ok(())
    }

    /// After a conflict the command writes again over the new version, unless the spec has changed.
    pub(super) fn write_policy(&mut self, change: &PolicyChange) -> Check {
        let stored = self.stored().with_uid(Resource::Rollout, &change.rollout_uid);
        let Some(stored) = stored.filter(|it| it.rollout().metadata.generation == change.generation).cloned() else {
            self.reached.insert("set: steered meanwhile");
            return Ok(());
        };
        self.note_disturbance();
        self.reached.insert("set: written");
        self.log(|| format!("User: job set writes {}", change.spec));
        self.write(Actor::User, &Request::Patch(stored.versioned_reference(), json!({"spec": change.spec})))
    }
}
