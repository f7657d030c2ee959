//! A step's job as it is written.

use phasegate_sdk::{ObjectRef, Value, json};

use crate::names;

pub fn check(job: &Value) -> Result<(), String> {
    let (kind, metadata) = (ObjectRef::of(job).kind(), &job["metadata"]);
    if kind.api_version.is_empty() || kind.kind.is_empty() || !job["spec"].is_object() {
        return Err("its job needs an apiVersion, a kind and a spec".into());
    }
    only_keys(job, "job", &["apiVersion", "kind", "metadata", "spec"])?;
    only_keys(metadata, "job.metadata", &["namespace", "labels", "annotations"])?;
    if !(metadata["namespace"].is_null() || metadata["namespace"].is_string()) {
        return Err("job.metadata.namespace must be text".into());
    }
    for field in ["labels", "annotations"] {
        for (key, value) in entries(&metadata[field], &format!("job.metadata.{field}"))? {
            if names::is_reserved(key) {
                return Err(format!("job.metadata.{field} has {key}, which Phasegate sets itself"));
            } else if !value.is_string() {
                return Err(format!("{key} in job.metadata.{field} must be text; put it in quotes"));
            }
        }
    }
    Ok(())
}

fn only_keys(value: &Value, path: &str, known: &[&str]) -> Result<(), String> {
    match entries(value, path)?.find(|(key, _)| !known.contains(&key.as_str())) {
        Some((key, _)) => Err(format!("{path} may not have {key}; it takes {}", known.join(", "))),
        None => Ok(()),
    }
}

fn entries<'a>(
    value: &'a Value,
    path: &str,
) -> Result<impl Iterator<Item = (&'a String, &'a Value)> + use<'a>, String> {
    if value.is_null() || value.is_object() {
        Ok(value.as_object().into_iter().flatten())
    } else {
        Err(format!("{path} must be a map"))
    }
}

/// Sets the field at a JSON pointer, or with `None` removes it.
pub fn place(job: &mut Value, pointer: &str, value: Option<Value>) {
    let Some((parent, key)) = pointer.rsplit_once('/') else { return };
    let parent = parent
        .split('/')
        .skip(1)
        .try_fold(job, |value, key| Some(value.as_object_mut()?.entry(key).or_insert_with(|| json!({}))));
    let Some(Value::Object(fields)) = parent else { return };
    match value {
        Some(value) => fields.insert(key.into(), value),
        None => fields.remove(key),
    };
}

/// The path of the first field that was written and that the API server did not store, as it drops a misspelt one.
pub fn dropped_field(written: &Value, stored: &Value) -> Option<String> {
    match written {
        Value::Object(fields) => fields.iter().filter(|(_, value)| !is_blank(value)).find_map(|(key, value)| {
            let rest = stored.get(key).map_or(Some(String::new()), |stored| dropped_field(value, stored))?;
            Some(format!(".{key}{rest}"))
        }),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(index, item)| dropped_field(item, stored.get(index)?).map(|rest| format!("[{index}]{rest}"))),
        _ => None,
    }
}

/// A webhook that rewrites a job leaves such values out.
fn is_blank(value: &Value) -> bool {
    value.is_null() || *value == false || *value == 0 || *value == "" || value.as_array().is_some_and(Vec::is_empty)
}
