//! Where an output may go. It comes from a node, so it must never choose what the grants bound.

use phasegate_contract::actions::{self, Action, UpdateConfig};
use phasegate_contract::{OutputRef, Run, Step};
use serde_json::Value;

use super::fill::place;
use super::{CONTAINER_LISTS, MAX_VALUE_BYTES};

const MAX_USES_PER_STEP: usize = 16;
const MAX_NAME_BYTES: usize = 256;

/// The host does not know a custom resource's schema, so it goes by the names of fields, as the check of pods does.
/// A name counts if it holds one of these words in any case.
const BOUND_WORDS: [&str; 9] =
    ["image", "secret", "namespace", "serviceaccount", "container", "volume", "hostpath", "privileged", "security"];
/// These count only as a whole name. In the last three, Kubernetes would expand `$(VAR)`.
const BOUND_NAMES: [&str; 7] = ["kind", "apiversion", "action", "nodename", "command", "args", "env"];

/// Checks that each step uses only the outputs of earlier ones, in places that can take them.
pub fn check_uses(steps: &[Step]) -> Result<(), String> {
    for (index, step) in steps.iter().enumerate() {
        let (name, count) = (&step.name, step.uses.len());
        if count > MAX_USES_PER_STEP {
            return Err(format!("step {name:?} uses {count} outputs; the limit is {MAX_USES_PER_STEP}"));
        }
        for (position, used) in step.uses.iter().enumerate() {
            let is_taken = step.uses[..position].iter().any(|other| (&other.at, &other.env) == (&used.at, &used.env));
            let checked = check_source(used, &steps[..index]).and_then(|()| match is_taken {
                true => Err("another output goes to the same place".into()),
                false => check_place(used, &step.run),
            });
            checked.map_err(|why| format!("step {name:?} cannot use the output of {:?}: {why}", used.step))?;
        }
    }
    Ok(())
}

fn check_source(used: &OutputRef, earlier: &[Step]) -> Result<(), String> {
    if [&used.field, &used.at, &used.env].iter().any(|name| name.len() > MAX_NAME_BYTES) {
        return Err(format!("field, at and env may have {MAX_NAME_BYTES} bytes each"));
    }
    if used.default.as_ref().is_some_and(|text| text.len() > MAX_VALUE_BYTES || text.contains('\0')) {
        return Err(format!("its default may have {MAX_VALUE_BYTES} bytes, and no NUL"));
    }
    match earlier.iter().find(|step| step.name == used.step).map(|step| &step.run) {
        None => Err("that is not an earlier step of the task".into()),
        Some(Run::Host(_)) => Err("the host runs that step, and it has no output".into()),
        Some(_) if !used.field.starts_with('/') => {
            Err(format!("field {:?} must be a JSON pointer, such as /path", used.field))
        }
        Some(_) => Ok(()),
    }
}

fn check_place(used: &OutputRef, run: &Run) -> Result<(), String> {
    let OutputRef { at, env, .. } = used;
    match run {
        Run::Host(_) => Err("a step that the host runs takes no output".into()),
        Run::Pod { .. } if env.is_empty() || !at.is_empty() => {
            Err("a pod step takes it as an environment variable; give env, and not at".into())
        }
        Run::Pod { spec } => check_variable(env, spec),
        _ if at.is_empty() || !env.is_empty() => Err("only a pod step has an environment; give at, and not env".into()),
        Run::Agent { action, .. } if action == UpdateConfig::NAME && !at.starts_with("/fields/") => {
            Err(format!("{action} takes an output only under /fields"))
        }
        Run::Agent { action, .. } if action != UpdateConfig::NAME && actions::BUILT_IN.contains(&action.as_str()) => {
            Err(format!("the built-in action {action} takes no output; only update-config and custom actions do"))
        }
        Run::Agent { input, .. } => place(&mut input.clone(), at).map(drop),
        Run::Object { .. } if !at.starts_with("/spec/") => Err("an object takes an output only under /spec".into()),
        Run::Object { object, .. } => match at.split('/').find(|name| is_bound(name)) {
            Some(name) => Err(format!("an output comes from a node, so it may not choose {name:?} in {at}")),
            None => place(&mut object.clone(), at).map(drop),
        },
    }
}

fn check_variable(name: &str, spec: &Value) -> Result<(), String> {
    let is_word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if !is_word || name.starts_with(|first: char| first.is_ascii_digit()) {
        return Err(format!("env {name:?} must be letters, digits and '_', and not start with a digit"));
    }
    let containers = CONTAINER_LISTS.iter().filter_map(|list| spec[list].as_array()).flatten();
    match containers.filter_map(|container| container["env"].as_array()).flatten().any(|own| own["name"] == name) {
        true => Err(format!("a container sets {name} itself")),
        false => Ok(()),
    }
}

fn is_bound(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    BOUND_NAMES.contains(&name.as_str()) || BOUND_WORDS.iter().any(|word| name.contains(word))
}
