//! The objects that an installation is made of, as plain JSON.

use phasegate_api::yaml;
use serde_json::{Value, json};

pub const ADMISSION: &str = "admissionregistration.k8s.io/v1";
pub const RBAC: &str = "rbac.authorization.k8s.io/v1";
/// The label, with the value `phasegate`, on everything that we install. A CRD without it is someone else's.
pub const PART_OF: &str = "app.kubernetes.io/part-of";
/// The label that names the plugin with which a role or a CRD came.
pub const INSTALLED_FOR: &str = "phasegate.dev/installed-for";

/// The label that names the role for people of which a role is a part.
pub const AGGREGATE_TO: &str = "phasegate.dev/aggregate-to";

/// The API server's limit on an object's annotations together.
const MAX_ANNOTATION_BYTES: usize = 256 << 10;
/// Room for the annotations' keys, and for what a GitOps tool adds to an object.
const ANNOTATION_MARGIN_BYTES: usize = 1 << 10;
const ARGO_SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";
const SERVER_SIDE_APPLY: &str = "ServerSideApply=true";

/// The chart's own manifests, so that `helm install` and `phasegate install` cannot drift apart.
pub const ACCESS: &str = concat!(
    include_str!("../../../deploy/chart/manifests/access.yaml"),
    "---\n",
    include_str!("../../../deploy/chart/manifests/people.yaml")
);
pub const HOST: &str = include_str!("../../../deploy/chart/manifests/host.yaml");
pub const AGENT: &str = include_str!("../../../deploy/chart/manifests/agent.yaml");
pub const WEBHOOK: &str = include_str!("../../../deploy/chart/manifests/webhook.yaml");

#[derive(Debug, thiserror::Error)]
#[error("{name:?} cannot be the name of a {what}; use up to 63 lowercase letters, digits and inner dashes")]
pub struct InvalidName {
    pub what: &'static str,
    pub name: String,
}

/// The objects of one of the chart's manifests.
pub(crate) fn from_manifest(manifest: &str, namespace: &str, image: &str) -> Vec<Value> {
    fn fill(value: &mut Value, namespace: &str, image: &str) {
        match value {
            Value::String(text) => *text = text.replace("${NAMESPACE}", namespace).replace("${IMAGE}", image),
            Value::Array(items) => items.iter_mut().for_each(|item| fill(item, namespace, image)),
            Value::Object(fields) => fields.values_mut().for_each(|field| fill(field, namespace, image)),
            _ => {}
        }
    }
    let mut objects: Vec<Value> = yaml::all(manifest).expect("the built-in manifests are valid, as a test checks");
    objects.iter_mut().for_each(|object| fill(object, namespace, image));
    objects
}

pub fn host_namespace(name: &str) -> Value {
    // The agent and pod steps mount their node's file system, which only the privileged level allows.
    let labels = json!({PART_OF: "phasegate", "pod-security.kubernetes.io/enforce": "privileged"});
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})
}

pub fn own_crds() -> Vec<Value> {
    let labelled = |mut crd: Value| {
        crd["metadata"]["labels"][PART_OF] = "phasegate".into();
        crd
    };
    phasegate_api::crds().iter().map(|crd| labelled(json!(crd))).collect()
}

/// Whether one of a plugin's objects is its part of a role for people, or the binding that confines those.
pub(crate) fn is_for_people(object: &Value) -> bool {
    object["apiVersion"] == ADMISSION || !object["metadata"]["labels"][AGGREGATE_TO].is_null()
}

pub fn labels_for(plugin: &str) -> Value {
    json!({PART_OF: "phasegate", INSTALLED_FOR: plugin})
}

/// Names go into labels, selectors and the admission policy's expressions, so they are checked first.
pub fn check_name(what: &'static str, name: &str) -> Result<(), InvalidName> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
    let is_valid = is_plain && (1..=63).contains(&name.len()) && name.trim_matches('-') == name;
    if is_valid { Ok(()) } else { Err(InvalidName { what, name: name.into() }) }
}

/// Whether a name is safe in a URL's path and in a role, where `*` would mean everything.
pub fn is_plain(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(&byte))
}

/// The text at a JSON pointer; empty if there is none.
pub fn text<'a>(object: &'a Value, pointer: &str) -> &'a str {
    object.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

pub fn name(object: &Value) -> &str {
    text(object, "/metadata/name")
}

pub fn namespace(object: &Value) -> Option<&str> {
    object["metadata"]["namespace"].as_str()
}

/// How messages name an object, such as `Role shop/reader`.
pub fn title(object: &Value) -> String {
    phasegate_contract::ObjectRef::of(object).to_string()
}

/// An object without what the API server adds, to be applied only over this version of `live`.
pub(crate) fn in_place_of(object: &Value, live: Option<&Value>) -> Value {
    let mut object = object.clone();
    object.as_object_mut().map(|fields| fields.remove("status"));
    if let Some(metadata) = object["metadata"].as_object_mut() {
        metadata.retain(|key, _| ["name", "namespace", "labels", "annotations"].contains(&key.as_str()));
        metadata.extend(live.map(|live| ("resourceVersion".into(), live["metadata"]["resourceVersion"].clone())));
    }
    object
}

/// Asks Argo CD to apply an object server-side, if a client-side apply could not copy it into an annotation.
pub(crate) fn mark_if_large(mut object: Value) -> Value {
    if object.to_string().len() + ANNOTATION_MARGIN_BYTES > MAX_ANNOTATION_BYTES {
        object["metadata"]["annotations"][ARGO_SYNC_OPTIONS] = SERVER_SIDE_APPLY.into();
    }
    object
}

/// What someone who applies the object by hand must know.
pub fn apply_note(object: &Value) -> Option<String> {
    (object["metadata"]["annotations"][ARGO_SYNC_OPTIONS] == SERVER_SIDE_APPLY)
        .then(|| format!("{} is too large for a client-side apply; use `kubectl apply --server-side`", title(object)))
}

/// A stream of YAML documents.
pub fn to_yaml(objects: &[Value]) -> String {
    let comment = |object| apply_note(object).map(|note| format!("# {note}\n")).unwrap_or_default();
    objects.iter().map(|object| format!("---\n{}{}", comment(object), yaml::to_string(object))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn manifests_are_filled_in_and_an_image_stays_text() {
        for manifest in [ACCESS, HOST, AGENT, WEBHOOK] {
            let objects = from_manifest(manifest, "123", "a\"\nb: c");
            assert!(!to_yaml(&objects).contains("${"));
            assert!(objects.iter().all(|object| object["metadata"]["labels"][PART_OF] == "phasegate"));
            assert_eq!(yaml::all::<Value>(to_yaml(&objects)).unwrap(), objects);
        }
    }

    #[test]
    fn a_name_that_could_change_a_selector_or_an_expression_is_refused() {
        assert!(check_name("plugin", "change-freeze-2").is_ok());
        for name in ["", "-a", "A", "a,b", "a'", "a/b", &"a".repeat(64)] {
            assert!(check_name("plugin", name).is_err(), "{name}");
        }
    }
}
