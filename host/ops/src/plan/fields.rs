//! Finds the misspelt fields that kubectl would refuse, and that a plugin would silently ignore.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{Api, Client};
use phasegate_api::yaml;
use serde_json::{Value, json};

use crate::kinds::Served;

const MAX_PROBLEMS: usize = 8;

#[derive(Debug, thiserror::Error)]
pub enum SchemaError {
    #[error("the cluster does not serve {written}; write {served}")]
    Version { written: Value, served: String },
    #[error("{}", .0.join("; "))]
    Fields(Vec<String>),
}

/// A user who may not read the kind's definition gets no check.
pub async fn check(client: &Client, served: &Served, job: &Value) -> Result<(), SchemaError> {
    let resource = served.resource();
    let name = format!("{}.{}", resource.plural, resource.group);
    let Ok(crd) = Api::<CustomResourceDefinition>::all(client.clone()).get(&name).await else { return Ok(()) };
    let is_used = |version: &str| job["apiVersion"] == format!("{}/{version}", resource.group);
    let Some(version) = crd.spec.versions.iter().find(|version| version.served && is_used(&version.name)) else {
        return Err(SchemaError::Version { written: job["apiVersion"].clone(), served: resource.api_version });
    };
    let schema = json!(version.schema);
    let mut problems = Vec::new();
    walk(&job["spec"], &schema["openAPIV3Schema"]["properties"]["spec"], "spec", &mut problems);
    problems.truncate(MAX_PROBLEMS);
    if problems.is_empty() { Ok(()) } else { Err(SchemaError::Fields(problems)) }
}

fn walk(value: &Value, schema: &Value, path: &str, problems: &mut Vec<String>) {
    let expected = schema["type"].as_str().unwrap_or_default();
    match (value, expected) {
        (Value::Null, _) | (_, "") | (Value::String(_), "string") | (Value::Bool(_), "boolean") => {}
        (Value::Number(number), "integer" | "number") if expected == "number" || !number.is_f64() => {}
        (Value::Array(items), "array") => {
            for (index, item) in items.iter().enumerate() {
                walk(item, &schema["items"], &format!("{path}[{index}]"), problems);
            }
        }
        (Value::Object(fields), "object") => {
            for (name, value) in fields {
                match schema["properties"].get(name).or(schema.get("additionalProperties")) {
                    Some(schema) => walk(value, schema, &format!("{path}.{name}"), problems),
                    None if schema["x-kubernetes-preserve-unknown-fields"] == true => {}
                    None => problems.push(unknown(name, schema, path)),
                }
            }
        }
        (Value::Bool(_) | Value::Number(_), "string") => {
            problems.push(format!("{path} must be text: write \"{value}\""))
        }
        _ => problems.push(format!("{path} must be of type {expected}")),
    }
}

fn unknown(name: &str, schema: &Value, path: &str) -> String {
    let known: Vec<&str> = schema["properties"].as_object().into_iter().flatten().map(|(it, _)| it.as_str()).collect();
    match yaml::nearest(name, known.iter().copied()) {
        Some(nearest) => format!("{path} has no field {name:?}; did you mean {nearest}?"),
        None => format!("{path} has no field {name:?}; its fields are {}", known.join(", ")),
    }
}
