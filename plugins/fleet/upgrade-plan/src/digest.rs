//! The text that the annotation `upgrade.cattle.io/digest` adds to the hash.
//!
//! It must equal system-upgrade-controller's to the byte. That program reads a Plan into Go types and writes it out again,
//! takes only the first item of a list, and prints what is left in Go's default format.

use phasegate_sdk::{Value, json};

use crate::{PlanObject, durations, names};

/// The fields that do not come back from those types if they are false, 0 or empty text.
const DROPPED_IF_ZERO: &str = "concurrency serviceAccountName channel version exclusive cordon priorityClassName \
    force disableEviction skipWaitForDeleteTimeout ignoreUpdates key operator value effect prefix apiVersion \
    containerName timeZone user role type level";
/// Maps whose keys are the user's own.
const LABEL_MAPS: [&str; 2] = ["matchLabels", "postCompleteLabels"];

pub fn text(plan: &PlanObject) -> Result<String, String> {
    let Some(paths) = plan.annotation(names::DIGEST).filter(|paths| !paths.is_empty()) else {
        return Ok(String::new());
    };
    let (metadata, mut spec) = (&plan.metadata, plan.spec.clone());
    as_go_keeps_it(&mut spec);
    let whole = json!({"spec": spec, "metadata": {
        "name": metadata.name, "namespace": metadata.namespace, "uid": metadata.uid, "generation": metadata.generation,
        "labels": Some(&metadata.labels).filter(|labels| !labels.is_empty()), "annotations": metadata.annotations,
    }});
    let text_of = |path: &str| {
        let keys: Vec<_> = path.split('.').collect();
        let is_unsteady = match keys[..] {
            ["status" | "kind" | "apiVersion", ..] | ["metadata"] | ["metadata", "annotations"] => true,
            ["metadata", field, ..] => whole["metadata"].get(field).is_none(),
            _ => false,
        };
        if is_unsteady {
            return Err(format!("the annotation {} lists {path}, which controllers write themselves", names::DIGEST));
        }
        let value = keys.iter().fold(&whole, |value, key| &value[key]);
        let first = if value.is_array() { &value[0] } else { value };
        Ok(if first.is_null() { String::new() } else { print(first).trim().into() })
    };
    paths.split(',').map(text_of).collect()
}

fn as_go_keeps_it(value: &mut Value) {
    let fields = match value {
        Value::Array(items) => return items.iter_mut().for_each(as_go_keeps_it),
        Value::Object(fields) => fields,
        _ => return,
    };
    fields.retain(|key, value| match value {
        Value::Null => false,
        Value::Array(items) => !items.is_empty(),
        Value::Object(entries) => !(entries.is_empty() && LABEL_MAPS.contains(&key.as_str())),
        _ => !((*value == false || *value == 0 || *value == "") && DROPPED_IF_ZERO.split(' ').any(|name| name == key)),
    });
    for (key, value) in fields.iter_mut().filter(|(key, _)| !LABEL_MAPS.contains(&key.as_str())) {
        as_go_keeps_it(value);
        match (key.as_str(), value.as_str().map(durations::parse)) {
            ("postCompleteDelay", Some(Ok(delay))) => *value = durations::print(delay).into(),
            ("resourceFieldRef", _) if value.is_object() && value["divisor"].is_null() => value["divisor"] = "0".into(),
            _ => {}
        }
    }
}

fn print(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => format!("[{}]", items.iter().map(print).collect::<Vec<_>>().join(" ")),
        Value::Object(fields) => {
            let mut fields = Vec::from_iter(fields);
            fields.sort_by_key(|(key, _)| *key);
            let entries: Vec<_> = fields.into_iter().map(|(key, value)| format!("{key}:{}", print(value))).collect();
            format!("map[{}]", entries.join(" "))
        }
        other => other.to_string(),
    }
}
