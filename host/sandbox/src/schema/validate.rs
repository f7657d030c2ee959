//! Checks an object against the keywords of a structural schema.

use std::collections::{BTreeMap, BTreeSet};

use regex_lite::Regex;
use serde_json::{Map, Value};

use super::formats;
use super::path::{Path, Segment};
use super::serve::member;

/// Why the API server would refuse one value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Refusal {
    pub path: Path,
    /// The schema's keyword, such as `enum` or `required`.
    pub keyword: &'static str,
    /// Follows the path in a sentence, such as `must be at most 10`.
    pub why: String,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.path, self.why)
    }
}

/// A schema's patterns, compiled once. The few that only Go can read, such as `\pL`, are left out and refuse nothing.
#[derive(Clone, Debug, Default)]
pub(super) struct Patterns(BTreeMap<String, Regex>);

impl Patterns {
    pub fn of(root: &Value) -> Self {
        let (mut patterns, mut pending) = (BTreeMap::new(), vec![root]);
        while let Some(value) = pending.pop() {
            if let Some(pattern) = value["pattern"].as_str().filter(|it| !patterns.contains_key(*it)) {
                patterns.extend(Regex::new(pattern).ok().map(|regex| (pattern.to_owned(), regex)));
            }
            pending.extend(value.as_object().into_iter().flat_map(Map::values).chain(list(value)));
        }
        Self(patterns)
    }
}

pub(super) fn refusals(object: &Value, root: &Value, patterns: &Patterns) -> Vec<Refusal> {
    let mut check = Check { patterns, refusals: Vec::new() };
    check.value(object, root, &Path::default());
    check.refusals
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// As `==`, but `1` is `1.0`, as it is to the API server.
pub(super) fn is_same(one: &Value, other: &Value) -> bool {
    one == other || (one.is_f64() != other.is_f64() && one.as_f64() == other.as_f64())
}

/// The type that a schema asks for, if it asks for one.
pub(super) fn type_of(schema: &Value) -> Option<&str> {
    if schema["x-kubernetes-int-or-string"] == true { Some("integer or string") } else { schema["type"].as_str() }
}

struct Check<'a> {
    patterns: &'a Patterns,
    refusals: Vec<Refusal>,
}

impl Check<'_> {
    fn refuse(&mut self, path: &Path, keyword: &'static str, why: String) {
        self.refusals.push(Refusal { path: path.clone(), keyword, why });
    }

    fn value(&mut self, value: &Value, schema: &Value, path: &Path) {
        if !schema.is_object() {
            return;
        }
        match type_of(schema) {
            _ if value.is_null() && schema["nullable"] == true => {}
            Some(_) if value.is_null() => return self.refuse(path, "nullable", "must not be null".into()),
            Some(name) if !has_type(value, name) => {
                return self.refuse(path, "type", format!("must be of type {}", name.escape_debug()));
            }
            _ => {}
        }
        let allowed = list(&schema["enum"]);
        if !allowed.is_empty() && !allowed.iter().any(|other| is_same(other, value)) {
            self.refuse(path, "enum", format!("must be one of {}", schema["enum"]));
        }
        match value {
            Value::Null => return,
            Value::Bool(_) => {}
            Value::Number(number) => self.number(number.as_f64().unwrap_or_default(), schema, path),
            Value::String(text) => self.text(text, schema, path),
            Value::Array(items) => self.items(items, schema, path),
            Value::Object(fields) => self.fields(fields, schema, path),
        }
        self.alternatives(value, schema, path);
    }

    fn number(&mut self, number: f64, schema: &Value, path: &Path) {
        for (keyword, exclusive, sign, inclusive_words, exclusive_words) in [
            ("minimum", "exclusiveMinimum", -1.0, "at least", "more than"),
            ("maximum", "exclusiveMaximum", 1.0, "at most", "less than"),
        ] {
            let Some(bound) = schema[keyword].as_f64() else { continue };
            let is_exclusive = schema[exclusive] == true;
            if (number - bound) * sign > 0.0 || (is_exclusive && number == bound) {
                let words = if is_exclusive { exclusive_words } else { inclusive_words };
                self.refuse(path, keyword, format!("must be {words} {bound}"));
            }
        }
        if let Some(factor) = schema["multipleOf"].as_f64()
            && (number / factor - (number / factor).round()).abs() > 1e-9
        {
            self.refuse(path, "multipleOf", format!("must be a multiple of {factor}"));
        }
        if schema["format"] == "int32" && !(f64::from(i32::MIN)..=f64::from(i32::MAX)).contains(&number) {
            self.refuse(path, "format", "must have the format int32".into());
        }
    }

    fn text(&mut self, text: &str, schema: &Value, path: &Path) {
        self.size(text.chars().count(), ["minLength", "maxLength"], "characters", schema, path);
        if let Some(pattern) = schema["pattern"].as_str()
            && self.patterns.0.get(pattern).is_some_and(|regex| !regex.is_match(text))
        {
            self.refuse(path, "pattern", format!("must match {}", schema["pattern"]));
        }
        if let Some(format) = schema["format"].as_str()
            && formats::check_for(format).is_some_and(|has_format| !has_format(text))
        {
            self.refuse(path, "format", format!("must have the format {format}"));
        }
    }

    fn items(&mut self, items: &[Value], schema: &Value, path: &Path) {
        self.size(items.len(), ["minItems", "maxItems"], "items", schema, path);
        for (index, item) in items.iter().enumerate() {
            self.value(item, &schema["items"], &path.join(Segment::Index(index)));
        }
        let keys = &schema["x-kubernetes-list-map-keys"];
        let (identities, why): (BTreeSet<String>, String) = match schema["x-kubernetes-list-type"].as_str() {
            Some("set") => (items.iter().map(Value::to_string).collect(), "must not have an item twice".into()),
            Some("map") => {
                let identity = |item: &Value| {
                    Value::from_iter(list(keys).iter().filter_map(Value::as_str).map(|key| item[key].clone()))
                };
                let identities = items.iter().map(|item| identity(item).to_string()).collect();
                (identities, format!("must not have two items with the same {keys}"))
            }
            _ => return,
        };
        if identities.len() < items.len() {
            self.refuse(path, "x-kubernetes-list-type", why);
        }
    }

    fn fields(&mut self, fields: &Map<String, Value>, schema: &Value, path: &Path) {
        self.size(fields.len(), ["minProperties", "maxProperties"], "fields", schema, path);
        let is_resource = schema["x-kubernetes-embedded-resource"] == true;
        let implied = ["apiVersion", "kind"].into_iter().filter(|_| is_resource);
        for name in list(&schema["required"]).iter().filter_map(Value::as_str).chain(implied) {
            if !fields.contains_key(name) {
                self.refuse(&path.join(Segment::Field(name.into())), "required", "is required".into());
            }
        }
        for (name, value) in fields {
            match member(schema, name) {
                Some((Value::Bool(false), segment)) => {
                    self.refuse(&path.join(segment), "additionalProperties", "is not allowed".into());
                }
                Some((schema, segment)) => self.value(value, schema, &path.join(segment)),
                None => {}
            }
        }
    }

    fn size(&mut self, size: usize, [min, max]: [&'static str; 2], unit: &str, schema: &Value, path: &Path) {
        if let Some(bound) = schema[min].as_u64().filter(|bound| (size as u64) < *bound) {
            self.refuse(path, min, format!("must have at least {bound} {unit}"));
        }
        if let Some(bound) = schema[max].as_u64().filter(|bound| size as u64 > *bound) {
            self.refuse(path, max, format!("must have at most {bound} {unit}"));
        }
    }

    fn alternatives(&mut self, value: &Value, schema: &Value, path: &Path) {
        list(&schema["allOf"]).iter().for_each(|schema| self.value(value, schema, path));
        let patterns = self.patterns;
        let fits = |schema: &&Value| refusals(value, schema, patterns).is_empty();
        let [any, one] = ["anyOf", "oneOf"].map(|keyword| list(&schema[keyword]));
        if !any.is_empty() && !any.iter().any(|schema| fits(&schema)) {
            self.refuse(path, "anyOf", "must fit one of the schemas under anyOf".into());
        }
        if !one.is_empty() && one.iter().filter(fits).count() != 1 {
            self.refuse(path, "oneOf", "must fit exactly one of the schemas under oneOf".into());
        }
        if schema.get("not").as_ref().is_some_and(fits) {
            self.refuse(path, "not", "must not fit the schema under not".into());
        }
    }
}

fn has_type(value: &Value, name: &str) -> bool {
    let is_integer = value.as_f64().is_some_and(|number| number.fract() == 0.0);
    match name {
        "array" => value.is_array(),
        "boolean" => value.is_boolean(),
        "integer" => is_integer,
        "integer or string" => is_integer || value.is_string(),
        "number" => value.is_number(),
        "object" => value.is_object(),
        "string" => value.is_string(),
        _ => true,
    }
}
