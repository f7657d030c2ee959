//! A CRD under which two versions of a plugin both work, for the time in which either may be the one that runs.

use serde_json::{Map, Value, json};

use super::changes::{CEL_RULES, LOWER_BOUNDS, UPPER_BOUNDS, field_names};
use super::serve::{items_of, keeps_unknown_fields};
use super::validate::{is_same, list, type_of};
use super::versions::{self, storage_version};

const KEEP_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";
const LIST_TYPE: &str = "x-kubernetes-list-type";
const LIST_KEYS: &str = "x-kubernetes-list-map-keys";
/// Keywords that neither prune nor refuse.
const NOTES: [&str; 5] = ["description", "title", "example", "externalDocs", "x-kubernetes-map-type"];

/// `new`, widened until it keeps and accepts all that `old` does. It is `new` itself if that takes nothing away.
///
/// It stores objects in the version that `old` does, since a version that was once stored cannot be taken out again.
pub fn bridge(old: &Value, new: &Value) -> Value {
    let (from, to) = (storage_version(old), storage_version(new));
    let retired = list(&old["spec"]["versions"]).iter().filter(|it| versions::named(new, name(it)).is_none());
    let bridged = list(&new["spec"]["versions"]).iter().chain(retired).map(|version| {
        let mut version = version.clone();
        let name = name(&version).to_owned();
        let before = versions::named(old, &name);
        // Without a webhook, an object passes through the schemas of both its own version and the stored one.
        let stand_in = versions::named(old, from).filter(|_| new["spec"]["conversion"]["strategy"] != "Webhook");
        let next_storage = versions::named(new, to).filter(|_| name == from && stand_in.is_some());
        if let Some(schema) = version.pointer_mut("/schema/openAPIV3Schema") {
            next_storage.inspect(|other| *schema = union(&other["schema"]["openAPIV3Schema"], schema));
            before.or(stand_in).inspect(|other| *schema = union(&other["schema"]["openAPIV3Schema"], schema));
        }
        if let Some(before) = before {
            version["served"] = (version["served"] == true || before["served"] == true).into();
            if versions::has_status_subresource(old, &name) {
                version["subresources"]["status"] = json!({});
            }
        }
        version["storage"] = (name == from).into();
        version
    });
    let mut crd = new.clone();
    crd["spec"]["versions"] = bridged.collect();
    crd
}

/// Takes out the CEL rules, which may not compile against a field that has become wider.
pub fn remove_rules(crd: &mut Value) {
    fn remove(schema: &mut Value) {
        let Some(keywords) = schema.as_object_mut() else { return };
        keywords.remove(CEL_RULES);
        for (keyword, value) in keywords {
            match (keyword.as_str(), value) {
                ("properties", Value::Object(fields)) => fields.values_mut().for_each(remove),
                ("items" | "additionalProperties", value) => remove(value),
                _ => {}
            }
        }
    }
    let versions = crd["spec"]["versions"].as_array_mut().into_iter().flatten();
    versions.filter_map(|version| version.pointer_mut("/schema/openAPIV3Schema")).for_each(remove);
}

fn name(version: &Value) -> &str {
    version["name"].as_str().unwrap_or_default()
}

fn union(old: &Value, new: &Value) -> Value {
    if is_same(old, new) {
        return new.clone();
    }
    let is_comparable = old.is_object()
        && type_of(old) == type_of(new)
        && old["x-kubernetes-embedded-resource"] == new["x-kubernetes-embedded-resource"];
    let mut both = match new.as_object().filter(|_| is_comparable) {
        Some(keywords) => {
            let widened = keywords.iter().filter_map(|(key, value)| Some((key.clone(), widen(key, &old[key], value)?)));
            let mut both = widened.collect();
            join_members(old, new, &mut both);
            both
        }
        None => Map::from_iter([(KEEP_UNKNOWN.into(), true.into())]),
    };
    if old["nullable"] == true || new["nullable"] == true {
        both.insert("nullable".into(), true.into());
    }
    // The API server writes defaults into objects, so an old one stays until the host has accepted the new version.
    if let Some(default) = old.get("default").or(new.get("default")) {
        both.insert("default".into(), default.clone());
    }
    if !identifies_items_alike(old, new) {
        both.retain(|key, value| key != LIST_KEYS && (key != LIST_TYPE || value == "atomic"));
    }
    both.into()
}

/// The value of one of the new schema's keywords under which the old schema's objects pass too, if there is one.
fn widen(keyword: &str, old: &Value, new: &Value) -> Option<Value> {
    let shared = |is_shared: &dyn Fn(&Value, &Value) -> bool| {
        let kept = list(new).iter().filter(|item| list(old).iter().any(|other| is_shared(item, other)));
        Some(kept.cloned().collect::<Value>()).filter(|kept| !list(kept).is_empty() || list(new).is_empty())
    };
    match keyword {
        _ if is_same(old, new)
            || NOTES.contains(&keyword)
            || *new == false
            || (keyword == LIST_TYPE && *new == "atomic") =>
        {
            Some(new.clone())
        }
        "required" => shared(&|name, other| name == other),
        CEL_RULES => shared(&|rule, other| rule["rule"] == other["rule"]),
        _ if old.is_null() => None,
        "enum" => {
            Some(list(new).iter().chain(list(old).iter().filter(|it| !list(new).contains(it))).cloned().collect())
        }
        _ if LOWER_BOUNDS.contains(&keyword) => Some(if old.as_f64() < new.as_f64() { old } else { new }.clone()),
        _ if UPPER_BOUNDS.contains(&keyword) => Some(if old.as_f64() > new.as_f64() { old } else { new }.clone()),
        _ => None,
    }
}

fn join_members(old: &Value, new: &Value, both: &mut Map<String, Value>) {
    both.retain(|key, _| key != "properties" && key != "additionalProperties");
    if new["items"].is_object() {
        both.insert("items".into(), union(&items_of(old), &items_of(new)));
    }
    let maps = (old.get("additionalProperties"), new.get("additionalProperties"));
    if let (Some(old), Some(new)) = maps {
        both.insert("additionalProperties".into(), union(old, new));
    }
    // A schema cannot have both named fields and a map's.
    let is_half_map = maps.0.is_some() != maps.1.is_some();
    if is_half_map || keeps_unknown_fields(old) || keeps_unknown_fields(new) {
        both.insert(KEEP_UNKNOWN.into(), true.into());
    }
    let field = |name: &str| match (old["properties"].get(name), new["properties"].get(name)) {
        (Some(old), Some(new)) => Some(union(old, new)),
        // The other schema lets the field hold anything.
        (Some(_), None) if is_half_map || keeps_unknown_fields(new) => None,
        (None, Some(_)) if is_half_map || keeps_unknown_fields(old) => None,
        (old, new) => old.or(new).cloned(),
    };
    let names = &field_names(old) | &field_names(new);
    let fields: Map<_, _> = names.into_iter().filter_map(|name| Some((name.to_owned(), field(name)?))).collect();
    if !fields.is_empty() || new["properties"] == json!({}) {
        both.insert("properties".into(), fields.into());
    }
}

/// The API server has rules for the items of a set and for the keys of a map, which wider ones might break.
fn identifies_items_alike(old: &Value, new: &Value) -> bool {
    let key_schema =
        |of: &Value, key: &Value| of["items"]["properties"][key.as_str().unwrap_or_default()]["type"].clone();
    let is_required = |of: &Value, key: &Value| list(&of["items"]["required"]).contains(key);
    let is_same_key =
        |key| key_schema(old, key) == key_schema(new, key) && is_required(old, key) == is_required(new, key);
    old[LIST_TYPE] == new[LIST_TYPE]
        && old[LIST_KEYS] == new[LIST_KEYS]
        && type_of(&old["items"]) == type_of(&new["items"])
        && list(&new[LIST_KEYS]).iter().all(is_same_key)
}
