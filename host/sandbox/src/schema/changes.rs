//! How one schema differs from another, field by field.

use std::collections::BTreeSet;
use std::fmt;

use regex_lite::Regex;
use serde_json::Value;

use super::formats;
use super::path::{Path, Segment};
use super::serve::{items_of, keeps_unknown_fields, member};
use super::validate::{is_same, list, type_of};

pub(super) const LOWER_BOUNDS: [&str; 4] = ["minimum", "minLength", "minItems", "minProperties"];
pub(super) const UPPER_BOUNDS: [&str; 4] = ["maximum", "maxLength", "maxItems", "maxProperties"];
pub(super) const CEL_RULES: &str = "x-kubernetes-validations";
/// Keywords that can only be told to be there, absent or different.
const RESTRICTIONS: [&str; 12] = [
    "pattern",
    "format",
    "multipleOf",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "x-kubernetes-list-type",
    "x-kubernetes-list-map-keys",
    "x-kubernetes-embedded-resource",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub field: Path,
    pub effect: Effect,
    /// Follows the field in a sentence, such as `is dropped`.
    pub what: String,
}

/// What a change can do to an object that fitted before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Harmless,
    /// It gives a default to a field that had none, and so a value to the objects that lack one.
    AddsDefault,
    Prunes,
    Retypes,
    /// It gives a type to a field that could hold anything.
    AddsType,
    Narrows,
    /// It narrows by a pattern or format that only the API server can check.
    NarrowsUnchecked,
    /// A CEL rule, which is not evaluated here.
    AddsRule,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.field, self.what)
    }
}

pub(super) fn between(old: &Value, new: &Value) -> Vec<Change> {
    let mut all = Vec::new();
    Comparison { old, new, field: Path::default(), changes: &mut all }.run();
    all
}

/// Of one field.
struct Comparison<'a> {
    old: &'a Value,
    new: &'a Value,
    field: Path,
    changes: &'a mut Vec<Change>,
}

impl Comparison<'_> {
    fn note(&mut self, effect: Effect, what: impl Into<String>) {
        self.changes.push(Change { field: self.field.clone(), effect, what: what.into() });
    }

    fn note_at(&mut self, name: &str, effect: Effect, what: &str) {
        self.changes.push(Change { field: self.field.join(Segment::Field(name.into())), effect, what: what.into() });
    }

    fn descend(&mut self, segment: Segment, old: &Value, new: &Value) {
        Comparison { old, new, field: self.field.join(segment), changes: self.changes }.run();
    }

    fn run(&mut self) {
        let (old, new) = (self.old, self.new);
        if old == new {
            return;
        }
        let types = (type_of(old), type_of(new));
        if types.0 != types.1 {
            let is_wider = matches!(
                types,
                (_, None) | (Some("integer"), Some("number")) | (Some("integer" | "string"), Some("integer or string"))
            );
            let [from, to] = [types.0, types.1].map(|name| name.unwrap_or("any type").escape_debug());
            let effect = match types.0 {
                _ if is_wider => Effect::Harmless,
                Some(_) => Effect::Retypes,
                None => Effect::AddsType,
            };
            self.note(effect, format!("goes from {from} to {to}"));
            if effect == Effect::Retypes {
                return;
            }
        }
        self.values();
        self.bounds();
        self.restrictions();
        self.members();
        if new["items"].is_object() {
            self.descend(Segment::Every, &items_of(old), &items_of(new));
        }
    }

    fn values(&mut self) {
        let (old, new) = (self.old, self.new);
        let (before, after) = (list(&old["enum"]), list(&new["enum"]));
        let only_in = |these: &[Value], those: &[Value]| {
            let values = these.iter().filter(|value| !those.iter().any(|other| is_same(value, other)));
            Some(values.map(Value::to_string).collect::<Vec<_>>().join(", ")).filter(|text| !text.is_empty())
        };
        match (before, after) {
            ([], []) => {}
            ([], _) => self.note(Effect::Narrows, format!("takes only {}", new["enum"])),
            (_, []) => self.note(Effect::Harmless, "takes any value"),
            _ => {
                only_in(before, after).inspect(|gone| self.note(Effect::Narrows, format!("no longer takes {gone}")));
                only_in(after, before).inspect(|added| self.note(Effect::Harmless, format!("also takes {added}")));
            }
        }
        match (old["nullable"] == true, new["nullable"] == true) {
            (true, false) => self.note(Effect::Narrows, "may no longer be null"),
            (false, true) => self.note(Effect::Harmless, "may be null"),
            _ => {}
        }
        match &new["default"] {
            default if is_same(default, &old["default"]) => {}
            Value::Null => self.note(Effect::Harmless, "loses its default"),
            default if old["default"].is_null() => {
                self.note(Effect::AddsDefault, format!("gets the default {default}"))
            }
            default => self.note(Effect::Harmless, format!("gets the default {default}")),
        }
    }

    fn bounds(&mut self) {
        for keyword in LOWER_BOUNDS.into_iter().chain(UPPER_BOUNDS) {
            match (self.old[keyword].as_f64(), self.new[keyword].as_f64()) {
                (before, after) if before == after => {}
                (before, Some(after)) => {
                    let is_wider = before.is_some_and(|before| (after < before) == LOWER_BOUNDS.contains(&keyword));
                    let effect = if is_wider { Effect::Harmless } else { Effect::Narrows };
                    self.note(effect, format!("gets {keyword} {after}"));
                }
                (_, None) => self.note(Effect::Harmless, format!("loses its {keyword}")),
            }
        }
    }

    fn restrictions(&mut self) {
        let (old, new) = (self.old, self.new);
        let restricts = |value: &Value| !value.is_null() && *value != false && *value != "atomic";
        for keyword in RESTRICTIONS.into_iter().filter(|keyword| !is_same(&old[keyword], &new[keyword])) {
            let effect = match (keyword, new[keyword].as_str()) {
                ("pattern", Some(pattern)) if Regex::new(pattern).is_err() => Effect::NarrowsUnchecked,
                ("format", Some(format)) if formats::is_unchecked(format) => Effect::NarrowsUnchecked,
                ("format", Some(format)) if format != "int32" && formats::check_for(format).is_none() => {
                    Effect::Harmless
                }
                _ => Effect::Narrows,
            };
            if restricts(&new[keyword]) {
                self.note(effect, format!("gets {keyword} {}", new[keyword]));
            } else if restricts(&old[keyword]) {
                // Only an embedded resource keeps its apiVersion, kind and metadata unasked.
                let effect =
                    if keyword == "x-kubernetes-embedded-resource" { Effect::Prunes } else { Effect::Harmless };
                self.note(effect, format!("loses its {keyword}"));
            }
        }
        for (these, those, effect, verb) in
            [(new, old, Effect::AddsRule, "gets"), (old, new, Effect::Harmless, "loses")]
        {
            let is_shared = |rule: &Value| list(&those[CEL_RULES]).iter().any(|other| other["rule"] == rule["rule"]);
            for rule in list(&these[CEL_RULES]).iter().filter(|rule| !is_shared(rule)) {
                self.note(effect, format!("{verb} the CEL rule {}", rule["rule"]));
            }
        }
    }

    fn members(&mut self) {
        let (old, new) = (self.old, self.new);
        for name in field_names(old).union(&field_names(new)) {
            match (member(old, name), member(new, name)) {
                _ if self.field == Path::default() && ["apiVersion", "kind"].contains(name) => {}
                (Some((old, _)), Some((new, _))) => self.descend(Segment::Field((*name).into()), old, new),
                (Some(_), None) if self.field == Path::default() && *name == "metadata" => {}
                (Some(_), None) if keeps_unknown_fields(new) => self.note_at(name, Effect::Harmless, "takes any value"),
                (Some(_), None) => self.note_at(name, Effect::Prunes, "is dropped"),
                // Objects may have had anything there.
                (None, Some((new, _))) if is_open(old) => {
                    self.descend(Segment::Field((*name).into()), &Value::Null, new);
                }
                (None, _) => self.note_at(name, Effect::Harmless, "is added"),
            }
        }
        let takes_any_name =
            |schema: &Value| keeps_unknown_fields(schema) || schema.get("additionalProperties").is_some();
        match (takes_any_name(old) || old.is_null(), takes_any_name(new)) {
            (true, false) if type_of(new) == Some("object") => {
                self.note(Effect::Prunes, "keeps only the fields that it names")
            }
            (false, true) if type_of(old) == type_of(new) => self.note(Effect::Harmless, "keeps fields of any name"),
            (true, true)
                if new["additionalProperties"].is_boolean()
                    && old["additionalProperties"] != new["additionalProperties"] =>
            {
                self.note(Effect::Prunes, "keeps no fields within its values");
            }
            (true, true) if new["additionalProperties"].is_object() => {
                self.descend(Segment::Every, &old["additionalProperties"], &new["additionalProperties"]);
            }
            _ => {}
        }
        for (these, those, effect, what) in
            [(new, old, Effect::Narrows, "becomes required"), (old, new, Effect::Harmless, "is no longer required")]
        {
            let only_here = list(&these["required"]).iter().filter(|name| !list(&those["required"]).contains(name));
            for name in only_here.filter_map(Value::as_str) {
                let is_always_there =
                    self.field == Path::default() && ["apiVersion", "kind", "metadata"].contains(&name);
                let is_dropped = effect == Effect::Harmless && member(new, name).is_none();
                if !is_always_there && !is_dropped {
                    self.note_at(name, effect, what);
                }
            }
        }
    }
}

/// Below a field that keeps unknown fields there is no schema at all.
fn is_open(schema: &Value) -> bool {
    !schema.is_object() || keeps_unknown_fields(schema)
}

pub(super) fn field_names(schema: &Value) -> BTreeSet<&str> {
    schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect()
}
