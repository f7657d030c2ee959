//! Puts outputs into a step. Each goes to one named place, and no text is ever searched for references.

use phasegate_contract::{OutputRef, Run, Step, StepOutcome, StepResult};
use serde_json::{Value, json};

use super::{CONTAINER_LISTS, MAX_VALUE_BYTES, split_pointer};

/// From here on, a number that has been through a float may have lost digits.
const MAX_EXACT_FLOAT: f64 = (1u64 << 53) as f64;

/// What a step runs after these results, or why it cannot start. No error repeats a value.
pub(crate) fn fill(Step { name, mut run, uses, .. }: Step, results: &[StepResult]) -> Result<Run, String> {
    for used in &uses {
        let filled = text_of(used, results).and_then(|text| match &mut run {
            Run::Agent { input: body, .. } | Run::Object { object: body, .. } => {
                place(body, &used.at).map(|place| *place = text.into())
            }
            Run::Pod { spec } => {
                set_variable(spec, &used.env, &text);
                Ok(())
            }
            Run::Host(_) => Err("a step that the host runs takes no output".into()),
        });
        let OutputRef { step, field, .. } = used;
        filled.map_err(|why| {
            format!("step {name:?} did not run: it uses {field} of the output of {step:?}, but {why}")
        })?;
    }
    Ok(run)
}

fn text_of(used: &OutputRef, results: &[StepResult]) -> Result<String, String> {
    let result = results.iter().find(|result| result.name == used.step);
    let text = match result.and_then(|result| result.output.pointer(&used.field)) {
        None | Some(Value::Null) => return used.default.clone().ok_or_else(|| why_missing(result).into()),
        Some(Value::Array(_) | Value::Object(_)) => return Err("that is a list or a map, and not text".into()),
        Some(Value::Number(it)) if it.is_f64() && it.as_f64().is_some_and(|it| it.abs() >= MAX_EXACT_FLOAT) => {
            return Err("that number is too large to be exact; have the step give it as text".into());
        }
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
    };
    match text.len() {
        size if size > MAX_VALUE_BYTES => Err(format!("that has {size} bytes; the limit is {MAX_VALUE_BYTES}")),
        _ if text.contains('\0') => Err("that holds a NUL".into()),
        _ => Ok(text),
    }
}

fn why_missing(result: Option<&StepResult>) -> &'static str {
    match result {
        None => "that step has not run",
        Some(result) if !result.output.is_null() => "that output has no such field",
        Some(StepResult { outcome: StepOutcome::Succeeded, .. }) => "that step gave no output",
        Some(StepResult { outcome: StepOutcome::Failed, .. }) => "that step failed and gave no output",
        Some(StepResult { outcome: StepOutcome::Unknown, .. }) => "that step was interrupted and gave no output",
    }
}

/// The value at a pointer, which may be a new key of a map. An output never adds or replaces structure.
pub(super) fn place<'a>(body: &'a mut Value, pointer: &str) -> Result<&'a mut Value, String> {
    let (parent, key) =
        split_pointer(pointer).ok_or_else(|| format!("at {pointer:?} must be a JSON pointer, such as /path"))?;
    if body.is_null() {
        *body = json!({});
    }
    let found = match body.pointer_mut(parent) {
        Some(Value::Object(fields)) => Some(fields.entry(key).or_insert(Value::Null)),
        Some(Value::Array(items)) => key.parse().ok().and_then(|index: usize| items.get_mut(index)),
        _ => None,
    };
    match found {
        Some(value) if value.is_null() || value.is_string() => Ok(value),
        Some(_) => Err(format!("{pointer} holds something other than text")),
        None => Err(format!("the step has no map, or item of a list, for {pointer}")),
    }
}

/// The variable comes first, so that the container's own can refer to it.
fn set_variable(spec: &mut Value, name: &str, text: &str) {
    // The kubelet expands `$(VAR)` in a value, which could read a Secret's variable. It turns `$$` back into `$`.
    let variable = json!({"name": name, "value": text.replace('$', "$$")});
    for list in CONTAINER_LISTS {
        let containers = spec.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
        for container in containers.filter_map(Value::as_object_mut) {
            match container.entry("env").or_insert(Value::Null) {
                Value::Array(variables) => variables.insert(0, variable.clone()),
                absent => *absent = json!([variable]),
            }
        }
    }
}
