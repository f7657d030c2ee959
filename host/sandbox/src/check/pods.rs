//! Finds images, privilege and Secrets wherever a pod's spec, or a piece of one, appears.
//!
//! The search goes by field names at any depth, so it also covers templates in kinds that the host
//! has never heard of, and patches that hold a single field.

use phasegate_api::names;
use serde_json::Value;

use crate::CallError;
use crate::rights::Rights;

/// What the Pod Security Standards' baseline lets a container add.
const HARMLESS_CAPABILITIES: &[&str] = &[
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

/// `namespace` is where the pods would run. Without one, only a grant for all Secrets covers a Secret.
pub fn check(value: &Value, namespace: Option<&str>, rights: &Rights) -> Result<(), CallError> {
    match value {
        Value::Array(items) => items.iter().try_for_each(|item| check(item, namespace, rights)),
        Value::Object(fields) => fields.iter().try_for_each(|(key, value)| {
            check_field(key, value, namespace, rights)?;
            check(value, namespace, rights)
        }),
        _ => Ok(()),
    }
}

/// Whether a merge patch reaches beyond an object's own metadata and status.
pub fn may_change_pods(patch: &Value) -> bool {
    patch.as_object().into_iter().flatten().any(|(key, _)| key != "metadata" && key != "status")
}

/// Checks, whole, each pod spec that a merge patch changes. A plain container in a pod that already mounts the node's
/// disk has as much power as a privileged one.
pub fn check_patched(patch: &Value, result: &Value, namespace: Option<&str>, rights: &Rights) -> Result<(), CallError> {
    if result.get("containers").is_some() {
        return check(result, namespace, rights);
    }
    let mut fields = patch.as_object().into_iter().flatten();
    fields.try_for_each(|(key, patch)| check_patched(patch, &result[key], namespace, rights))
}

fn check_field(key: &str, value: &Value, namespace: Option<&str>, rights: &Rights) -> Result<(), CallError> {
    if let Some(image) = images(key, value).find(|image| !rights.allows_image(image)) {
        return Err(CallError::denied(format_args!("run a pod with image {image:?} (podImages)")));
    }
    if is_privileged(key, value) && !rights.allows_privilege() {
        return Err(CallError::denied(format_args!("run a pod with {key} (privilegedPods)")));
    }
    if matches!(key, "serviceAccountName" | "serviceAccount")
        && (value == names::HOST_SERVICE_ACCOUNT || value == names::AGENT_SERVICE_ACCOUNT)
    {
        return Err(CallError::Denied(format!("the plugin asks to run a pod as {value}, which no grant allows")));
    }
    for name in secrets(key, value) {
        // Pods ignore a reference's own namespace and other kinds obey it, so both must be granted.
        let own = value["namespace"].as_str().filter(|own| !own.is_empty());
        let mut places = [namespace.unwrap_or("*")].into_iter().chain(own);
        if let Some(place) = places.find(|place| !rights.allows_secret(place, name)) {
            return Err(CallError::denied(format_args!("use Secret {place}/{name} (secrets)")));
        }
    }
    Ok(())
}

fn images<'a>(key: &str, value: &'a Value) -> impl Iterator<Item = &'a str> {
    let pointer = match key {
        "containers" | "initContainers" | "ephemeralContainers" => Some("/image"),
        "volumes" => Some("/image/reference"),
        _ => None,
    };
    pointer.into_iter().flat_map(|pointer| items(value).filter_map(move |item| item.pointer(pointer)?.as_str()))
}

fn secrets<'a>(key: &str, value: &'a Value) -> Vec<&'a str> {
    let names = match key {
        "secretName" => vec![value],
        "imagePullSecrets" => items(value).map(|item| &item["name"]).collect(),
        "secret" | "secretRef" | "secretKeyRef" => vec![&value["name"]],
        _ if key.ends_with("SecretRef") => vec![&value["name"]],
        _ => Vec::new(),
    };
    names.into_iter().filter_map(Value::as_str).filter(|name| !name.is_empty()).collect()
}

fn is_privileged(key: &str, value: &Value) -> bool {
    let is_set = |value: &Value| value.as_str().is_some_and(|text| !text.is_empty());
    match key {
        "privileged" | "hostNetwork" | "hostPID" | "hostIPC" | "hostProcess" => value == true,
        "hostPath" => value.is_object(),
        "hostPort" => value.as_f64().is_some_and(|port| port != 0.0),
        "procMount" => value == "Unmasked",
        "seccompProfile" | "appArmorProfile" => value["type"] == "Unconfined",
        "capabilities" => items(&value["add"]).any(|added| !HARMLESS_CAPABILITIES.iter().any(|name| added == name)),
        "seLinuxOptions" => {
            let confined = ["container_t", "container_init_t", "container_kvm_t", "container_engine_t"];
            is_set(&value["user"])
                || is_set(&value["role"])
                || (is_set(&value["type"]) && !confined.iter().any(|name| value["type"] == *name))
        }
        _ => key.starts_with("container.apparmor.security.beta.kubernetes.io/") && value == "unconfined",
    }
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
