//! How a task stores the steps that use outputs.
//!
//! An agent of 0.1.0 ignores a task whose steps have a new key, so `uses` goes beside them. That agent does not see it
//! there, and an old NodeTask definition drops it. So each such step is also marked, in a way that keeps it from running
//! as it is stored.

use std::collections::BTreeMap;

use phasegate_contract::{OutputRef, Run, Step};
use serde_json::{Value, json};

/// By the name of the step that uses them.
pub type Uses = BTreeMap<String, Vec<OutputRef>>;

/// Follows an action's name. An older agent has no such action, so it fails the task at once and shows these words.
const ACTION_MARK: &str = " (uses an earlier step's output, so upgrade this agent to 0.2.0 or later)";
/// A key of an object. A pod's whole spec goes under it, which leaves a pod that the API server refuses.
const KEY_MARK: &str = "phasegate.dev/uses-outputs";

/// Takes `uses` out of the steps, and marks those that had any.
pub fn store_uses(steps: &mut [Step]) -> Uses {
    let store = |step: &mut Step| {
        match &mut step.run {
            Run::Agent { action, .. } => action.push_str(ACTION_MARK),
            Run::Pod { spec } => *spec = json!({KEY_MARK: spec}),
            Run::Object { object: Value::Object(fields), .. } => fields.extend([(KEY_MARK.into(), true.into())]),
            Run::Object { .. } | Run::Host(_) => {}
        }
        (step.name.clone(), std::mem::take(&mut step.uses))
    };
    steps.iter_mut().filter(|step| !step.uses.is_empty()).map(store).collect()
}

/// A stored step as its plugin gave it. `None` if it is marked and its `uses` are lost.
pub(crate) fn restore(stored: &Step, uses: &Uses) -> Option<Step> {
    let mut step = Step { uses: uses.get(&stored.name).cloned().unwrap_or_default(), ..stored.clone() };
    let is_marked = match &mut step.run {
        Run::Agent { action, .. } => action.strip_suffix(ACTION_MARK).map(str::to_owned).map(|bare| *action = bare),
        Run::Pod { spec } => spec.get(KEY_MARK).cloned().map(|bare| *spec = bare),
        Run::Object { object, .. } => object.as_object_mut().and_then(|fields| fields.remove(KEY_MARK)).map(drop),
        Run::Host(_) => None,
    }
    .is_some();
    (!is_marked || !step.uses.is_empty()).then_some(step)
}
