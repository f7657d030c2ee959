//! Plans a rollout anew when its job is edited before any task has been made.
//!
//! ```text
//! dispatch stops ─▶ the status is emptied ─▶ the plugin plans ─▶ one patch replaces the plan
//! ```
//!
//! The status goes first, because it names nodes by their position in the old plan.

use phasegate_api::names::annotation;
use phasegate_api::{Edition, NodeRollout, NodeRolloutSpec};
use phasegate_contract::Hold;
use serde_json::{Value, json};

use crate::dispatch::failure_hold;
use crate::job::Job;
use crate::meta::Meta;
use crate::pass::Pass;
use crate::plan::new_rollout;
use crate::protocol::{Answer, CallId, JobState, Key, Query, Request};
use crate::state::RolloutState;

#[derive(Debug, Default)]
pub(crate) struct Replanner {
    call: Option<CallId>,
    /// The new plan, or why there is none.
    outcome: Option<Result<NodeRolloutSpec, Hold>>,
    last_hold: Option<Hold>,
    /// The version of the rollout against which a patch was sent. That patch can land for as long as the version stands.
    patched_version: Option<String>,
}

impl Replanner {
    /// Takes the new plan as far as it can go, and says whether the stored one must not be followed meanwhile.
    /// `has_tasks` counts those that are being created.
    pub fn advance(
        &mut self,
        state: &RolloutState,
        stored: &Meta,
        job: &Job,
        has_tasks: bool,
        pass: &mut Pass,
    ) -> bool {
        let rollout = state.rollout();
        let is_patching = self.patched_version.as_ref() == Some(&stored.reference.resource_version);
        let is_edited = || job.view.edition.as_ref().is_some_and(|now| *now != Edition::of(&rollout.spec.frozen_job));
        let is_open =
            rollout.conclusion().is_none() && rollout.cancel_reason().is_none() && !rollout.has_superseded_nodes();
        // An edit to a standing job is for its next run.
        let is_open = is_open && rollout.goal().is_none();
        let is_wanted = is_open && !has_tasks && (is_patching || is_edited()) && !state.has_lost_tasks();
        // Without these nothing is dispatched in any case.
        let plugins = job.view.plugins.as_deref().filter(|_| is_wanted && job.view.state == JobState::Active);

        let is_due = |hold: &Hold| hold.until.is_some_and(|until| until <= pass.now);
        let is_outdated = self.call.as_ref().is_some_and(|call| self.outcome.is_some() && pass.calls.is_stale(call))
            || matches!(&self.outcome, Some(Err(hold)) if is_due(hold));
        let Some(plugins) = plugins.filter(|_| state.has_blank_status()) else {
            self.forget(pass);
            pass.requests.abandon(&Key::Replan);
            return plugins.is_some();
        };
        if is_outdated {
            // The reason stays on show while the plugin is asked again.
            let shown = self.hold().map(|hold| Hold { until: None, ..hold.clone() });
            self.forget(pass);
            self.last_hold = shown;
        }
        let call = self.call.get_or_insert_with(|| pass.call(&job.reference, Query::Plan));
        if let Some(answer) = pass.calls.take_answer(call) {
            let planned = match answer {
                Answer::Plan { frozen_job, plan } => {
                    new_rollout(rollout.spec.job.clone(), frozen_job, &plan, &plugins.operator, &pass.shared.fleet)
                        .map_err(|error| error.to_string())
                }
                other => Err(other.into_failure().reason),
            };
            let hold = |why| failure_hold(format!("the job was edited, and cannot be planned: {why}"), pass.now);
            self.outcome = Some(planned.map(|planned| planned.spec).map_err(hold));
        }
        if let Some(Ok(planned)) = &self.outcome
            && pass.requests.is_ready(&Key::Replan, pass.now)
            && pass.send(Key::Replan, Request::Patch(stored.reference.clone(), patch(rollout, planned.clone())))
        {
            self.patched_version = Some(stored.reference.resource_version.clone());
        }
        true
    }

    /// Takes in that the stored plan is another, or that the rollout is gone.
    pub fn forget(&mut self, pass: &mut Pass) {
        self.call.take().iter().for_each(|call| pass.forget(call));
        (self.outcome, self.last_hold) = (None, None);
    }

    /// Why the edit cannot be planned, if it cannot.
    pub fn hold(&self) -> Option<&Hold> {
        self.outcome.as_ref().map_or(self.last_hold.as_ref(), |outcome| outcome.as_ref().err())
    }
}

/// A pause and skipped nodes stay. Approvals go, because they were given for something else.
fn patch(stored: &NodeRollout, planned: NodeRolloutSpec) -> Value {
    let wanted =
        NodeRolloutSpec { paused: stored.spec.paused, skipped_nodes: stored.spec.skipped_nodes.clone(), ..planned };
    // With this the patch always makes a new version, after which no earlier one can land.
    let annotations = json!({annotation::REPLANNED_FROM: stored.metadata.resource_version});
    json!({"metadata": {"annotations": annotations}, "spec": merge_patch(&json!(stored.spec), json!(wanted))})
}

/// The merge patch that turns `old` into `new`.
fn merge_patch(old: &Value, new: Value) -> Value {
    let (Value::Object(old), Value::Object(mut fields)) = (old, new.clone()) else { return new };
    for (key, before) in old {
        let patch = fields.remove(key).map_or(Value::Null, |after| merge_patch(before, after));
        fields.insert(key.clone(), patch);
    }
    fields.into()
}
