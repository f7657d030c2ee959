//! Derives a kind's CustomResourceDefinition from its Rust types. Native only: the definition
//! travels with a component as data.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::{Kind, Value, json};

/// A definition under construction.
#[derive(Clone, Debug)]
pub struct Crd {
    kind: Kind,
    plural: String,
    namespaced: bool,
    short_names: Vec<String>,
    other_versions: Vec<String>,
    columns: Vec<Value>,
    schema: Value,
}

impl Crd {
    /// A cluster-scoped kind with a status subresource.
    pub fn new<Spec: JsonSchema, Status: JsonSchema>(kind: Kind, plural: &str) -> Self {
        let schema = json!({
            "type": "object",
            "required": ["spec"],
            "properties": {"spec": structural::<Spec>(), "status": structural::<Status>()},
        });
        let (short_names, other_versions, columns) = Default::default();
        Self { kind, plural: plural.into(), namespaced: false, short_names, other_versions, columns, schema }
    }

    pub fn namespaced(self) -> Self {
        Self { namespaced: true, ..self }
    }

    pub fn short_name(mut self, name: &str) -> Self {
        self.short_names.push(name.into());
        self
    }

    /// Serves another version with the same schema. Objects are stored in the kind's own.
    pub fn also_serves(mut self, version: &str) -> Self {
        self.other_versions.push(version.into());
        self
    }

    /// A column of `kubectl get`, before the age. `column_type` is `string`, `integer` or `date`.
    pub fn column(mut self, name: &str, column_type: &str, json_path: &str) -> Self {
        self.columns.push(json!({"name": name, "type": column_type, "jsonPath": json_path}));
        self
    }

    pub fn build(mut self) -> Value {
        self.columns.push(json!({"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}));
        let (group, stored) = self.kind.api_version.split_once('/').unwrap_or_default();
        let versions = self.other_versions.iter().map(String::as_str).chain([stored]).map(|version| {
            json!({
                "name": version,
                "served": true,
                "storage": version == stored,
                "subresources": {"status": {}},
                "additionalPrinterColumns": self.columns,
                "schema": {"openAPIV3Schema": self.schema},
            })
        });
        let mut names =
            json!({"kind": self.kind.kind, "plural": self.plural, "singular": self.kind.kind.to_lowercase()});
        if !self.short_names.is_empty() {
            names["shortNames"] = json!(self.short_names);
        }
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{}.{group}", self.plural)},
            "spec": {
                "group": group,
                "names": names,
                "scope": if self.namespaced { "Namespaced" } else { "Cluster" },
                "versions": versions.collect::<Vec<_>>(),
            },
        })
    }
}

/// For `#[schemars(schema_with = …)]`: an object that the API server keeps whole.
pub fn any_object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

fn structural<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    make_structural(&mut schema);
    schema
}

/// Rewrites JSON Schema into the subset that Kubernetes takes: one type for each value, and no alternatives.
fn make_structural(schema: &mut Value) {
    if !schema.is_object() {
        *schema = json!({});
    }
    let Value::Object(keys) = schema else { return };
    if let Some(Value::Array(mut choices)) = keys.remove("anyOf").or_else(|| keys.remove("oneOf")) {
        choices.retain(|choice| choice["type"] != "null");
        choices.iter_mut().for_each(make_structural);
        if let [Value::Object(only)] = choices.as_mut_slice() {
            only.append(keys);
            keys.append(only);
        } else if let Some(names) =
            choices.iter().map(|choice| choice["enum"].as_array().cloned()).collect::<Option<Vec<_>>>()
        {
            keys.extend([("type".into(), "string".into()), ("enum".into(), names.concat().into())]);
        }
    }
    if let Some(only) = keys.remove("const") {
        keys.insert("enum".into(), json!([only]));
    }
    if let Some(Value::Array(names)) = keys.get_mut("enum") {
        names.retain(|name| !name.is_null());
    }
    if let Some(Value::Array(types)) = keys.get("type").cloned() {
        keys.remove("type");
        if let [only] = types.iter().filter(|name| *name != "null").collect::<Vec<_>>()[..] {
            keys.insert("type".into(), only.clone());
        }
    }
    // Defaults are the plugin's to apply, so that it behaves alike on a definition from elsewhere.
    keys.retain(|key, _| !matches!(key.as_str(), "$schema" | "title" | "default" | "uniqueItems"));
    if keys.get("format").is_some_and(|format| !["int32", "int64", "date-time"].iter().any(|known| format == known)) {
        keys.remove("format");
    }
    let open = keys.get("additionalProperties") == Some(&Value::Bool(true));
    keys.retain(|key, value| key != "additionalProperties" || !value.is_boolean());
    if open || !(keys.contains_key("type") || keys.contains_key("x-kubernetes-int-or-string")) {
        keys.insert("x-kubernetes-preserve-unknown-fields".into(), true.into());
    }
    for (key, value) in keys {
        match (key.as_str(), value) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(make_structural),
            ("items" | "additionalProperties", value) => make_structural(value),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(JsonSchema)]
    #[expect(dead_code, reason = "only the schema is used")]
    enum Mode {
        /// Documented, so schemars lists it apart.
        Fast,
        Slow,
    }

    #[derive(JsonSchema)]
    #[expect(dead_code, reason = "only the schema is used")]
    #[serde(deny_unknown_fields)]
    struct Spec {
        mode: Option<Mode>,
        count: Option<u32>,
        extra: Value,
    }

    #[test]
    fn options_enums_and_free_values_become_structural() {
        let expected = json!({
            "type": "object",
            "required": ["extra"],
            "properties": {
                "mode": {"type": "string", "enum": ["Slow", "Fast"]},
                "count": {"type": "integer", "minimum": 0},
                "extra": {"x-kubernetes-preserve-unknown-fields": true},
            },
        });
        assert_eq!(structural::<Spec>(), expected);
    }
}
