//! Pruning and defaulting, which the API server does to each object that it writes, and to each that it reads back.

use serde_json::Value;

use super::path::{Path, Segment};

/// Every resource has these, whatever its schema says.
const RESOURCE_FIELDS: [&str; 3] = ["apiVersion", "kind", "metadata"];

/// The schema of an object's member, and the step of a path that leads to it.
pub(super) fn member<'a>(schema: &'a Value, name: &str) -> Option<(&'a Value, Segment)> {
    match schema["properties"].get(name) {
        Some(field) => Some((field, Segment::Field(name.into()))),
        None => Some((schema.get("additionalProperties")?, Segment::Key(name.into()))),
    }
}

pub(super) fn keeps_unknown_fields(schema: &Value) -> bool {
    schema["x-kubernetes-preserve-unknown-fields"] == true
}

/// The schema of a list's items, which keep unknown fields if the list does.
pub(super) fn items_of(list: &Value) -> Value {
    let mut items = list["items"].clone();
    if keeps_unknown_fields(list) && items.is_object() {
        items["x-kubernetes-preserve-unknown-fields"] = true.into();
    }
    items
}

fn is_resource_field(schema: &Value, path: &Path, name: &str) -> bool {
    RESOURCE_FIELDS.contains(&name) && (*path == Path::default() || schema["x-kubernetes-embedded-resource"] == true)
}

pub(super) fn prune(object: &mut Value, root: &Value) -> Vec<Path> {
    let mut pruned = Vec::new();
    prune_at(object, root, false, &Path::default(), &mut pruned);
    pruned
}

/// `is_open` says that the value is an item of a list that keeps unknown fields, which its items inherit.
fn prune_at(value: &mut Value, schema: &Value, is_open: bool, path: &Path, pruned: &mut Vec<Path>) {
    let is_open = is_open || keeps_unknown_fields(schema);
    match value {
        Value::Object(fields) => fields.retain(|name, value| {
            match member(schema, name) {
                _ if is_resource_field(schema, path, name) => {}
                Some((schema, segment)) => prune_at(value, schema, false, &path.join(segment), pruned),
                None if is_open => {}
                None => {
                    pruned.extend((!value.is_null()).then(|| path.join(Segment::Field(name.clone()))));
                    return false;
                }
            }
            true
        }),
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                prune_at(item, &schema["items"], is_open, &path.join(Segment::Index(index)), pruned);
            }
        }
        _ => {}
    }
}

/// Fills in what is absent. A null that the schema does not allow counts as absent.
pub(super) fn default(value: &mut Value, schema: &Value) {
    if !schema.is_object() {
        return;
    }
    if is_stray_null(value, schema) {
        *value = schema["default"].clone();
    }
    match value {
        Value::Object(fields) => {
            for (name, field) in schema["properties"].as_object().into_iter().flatten() {
                if !field["default"].is_null() && !fields.contains_key(name) {
                    fields.insert(name.clone(), field["default"].clone());
                }
            }
            fields.retain(|name, value| {
                member(schema, name).is_none_or(|(schema, _)| {
                    default(value, schema);
                    !is_stray_null(value, schema)
                })
            });
        }
        Value::Array(items) => items.iter_mut().for_each(|item| default(item, &schema["items"])),
        _ => {}
    }
}

fn is_stray_null(value: &Value, schema: &Value) -> bool {
    value.is_null() && schema.is_object() && schema["nullable"] != true
}
