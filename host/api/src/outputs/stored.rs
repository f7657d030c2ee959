//! How a task stores the steps that use outputs, and those that may skip their node.
//!
//! An agent of 0.1.0 ignores a task whose steps have a new key, so `uses` goes beside them. That agent does not see it
//! there, and an old NodeTask definition drops it. So each such step is also marked, in a way that keeps it from running
//! as it is stored. For `maySkip` such a mark is all that is stored, so no definition can drop it.

use std::collections::BTreeMap;

use phasegate_contract::{OutputRef, Run, Step};
use serde_json::{Value, json};

/// By the name of the step that uses them.
pub type Uses = BTreeMap<String, Vec<OutputRef>>;

/// Follows an action's name. An older agent has no such action, so it fails the task at once and shows these words.
const ACTION_MARK: &str = " (uses an earlier step's output, so upgrade this agent to 0.2.0 or later)";
/// A key of an object. A pod's whole spec goes under it, which leaves a pod that the API server refuses.
const KEY_MARK: &str = "phasegate.dev/uses-outputs";
const SKIP_ACTION_MARK: &str = " (may skip the node, so upgrade this agent to 0.2.0 or later)";
const SKIP_KEY_MARK: &str = "phasegate.dev/may-skip";

/// Turns each `maySkip` into a mark. It comes before [`store_uses`], whose marks go around these.
pub fn store_skips(steps: &mut [Step]) {
    for step in steps {
        match (std::mem::take(&mut step.may_skip), &mut step.run) {
            (true, Run::Agent { action, .. }) => action.push_str(SKIP_ACTION_MARK),
            (true, Run::Pod { spec }) => *spec = json!({SKIP_KEY_MARK: spec}),
            _ => {}
        }
    }
}

pub(super) fn has_skip_mark(step: &Step) -> bool {
    match &step.run {
        Run::Agent { action, .. } => action.contains(SKIP_ACTION_MARK),
        Run::Pod { spec } => [spec, &spec[KEY_MARK]].iter().any(|spec| spec.get(SKIP_KEY_MARK).is_some()),
        Run::Object { .. } | Run::Host(_) => false,
    }
}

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
    let is_marked = unmark(&mut step.run, ACTION_MARK, KEY_MARK);
    step.may_skip = unmark(&mut step.run, SKIP_ACTION_MARK, SKIP_KEY_MARK);
    step.preparation |= step.may_skip;
    (!is_marked || !step.uses.is_empty()).then_some(step)
}

/// Takes a mark off, and says whether it was there.
fn unmark(run: &mut Run, action_mark: &str, key_mark: &str) -> bool {
    match run {
        Run::Agent { action, .. } => action.strip_suffix(action_mark).map(str::to_owned).map(|bare| *action = bare),
        Run::Pod { spec } => spec.get(key_mark).cloned().map(|bare| *spec = bare),
        Run::Object { object, .. } => object.as_object_mut().and_then(|fields| fields.remove(key_mark)).map(drop),
        Run::Host(_) => None,
    }
    .is_some()
}
