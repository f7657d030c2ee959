//! What the `kuscia-job` and `kuscia-task` plugins share.
//!
//! ```text
//! KusciaJob ─▶ KusciaTask ─▶ for each party, in its namespace: ConfigMaps, pods, Services
//!                  └─ reads ─ AppImage
//! ```

pub mod app_image;
pub mod edits;
#[cfg(not(target_family = "wasm"))]
pub mod fixtures;
pub mod names;
pub mod status;
pub mod task;

use phasegate_sdk::{Context, Error, Kind, Object, Result, Value, bail};
use schemars::{Schema, SchemaGenerator, json_schema};
use serde::de::DeserializeOwned;

pub const API_VERSION: &str = "kuscia.secretflow/v1alpha1";

/// Where jobs and tasks are served unless the settings say otherwise.
pub const DEFAULT_NAMESPACE: &str = "cross-domain";

/// Each plugin holds its finalizer on its own kind, and on what it makes until it has recorded how that ended.
pub const JOB_FINALIZER: &str = "phasegate.dev/kuscia-job";
pub const TASK_FINALIZER: &str = "phasegate.dev/kuscia-task";

/// The most parties that one task may have.
pub const MAX_PARTIES: usize = 128;

pub fn job_kind() -> Kind {
    Kind::new(API_VERSION, "KusciaJob")
}

pub fn task_kind() -> Kind {
    Kind::new(API_VERSION, "KusciaTask")
}

pub fn app_image_kind() -> Kind {
    Kind::new(API_VERSION, "AppImage")
}

pub fn namespace_kind() -> Kind {
    Kind::new("v1", "Namespace")
}

/// The domain's namespace, which must exist. Users or Kuscia create it; the plugins never do.
pub fn domain_namespace<Settings>(cx: &Context<Settings>, domain: &str) -> Result<Object> {
    match cx.get(&namespace_kind(), None, domain)? {
        Some(namespace) => Ok(namespace),
        None => bail!("domain {domain:?} has no namespace; create one of that name"),
    }
}

/// Checks the domain and role of each of a task's parties.
pub fn check_parties(parties: &[(&str, &str)]) -> Result<()> {
    if !(1..=MAX_PARTIES).contains(&parties.len()) {
        bail!("there are {} parties; list 1 to {MAX_PARTIES}", parties.len());
    }
    for (index, &(domain, role)) in parties.iter().enumerate() {
        names::check("domainID", domain, names::MAX_LABEL)?;
        if !role.is_empty() {
            names::check("role", role, names::MAX_LABEL)?;
        }
        if parties[..index].contains(&(domain, role)) {
            bail!("party {} is listed twice; give each entry its own role", names::party(domain, role));
        }
    }
    Ok(())
}

/// Prefixes an error with the place in the spec that it is about.
pub fn within(place: impl std::fmt::Display) -> impl FnOnce(Error) -> Error {
    move |error| Error::new(format!("{place}: {error}"))
}

/// Reads a value by way of text, so that a component holds one parser for each type and not two.
pub fn read<T: DeserializeOwned>(value: &Value) -> serde_json::Result<T> {
    serde_json::from_str(&value.to_string())
}

/// An object whose spec cannot be read, with an empty spec in its place, so that it can still be ended.
pub fn without_spec<Spec: Default, Status: DeserializeOwned + Default>(
    object: &Object<Value, Value>,
) -> Result<Object<Spec, Status>> {
    Ok(Object {
        api_version: object.api_version.clone(),
        kind: object.kind.clone(),
        metadata: object.metadata.clone(),
        spec: Spec::default(),
        status: read::<Option<Status>>(&object.status)?.unwrap_or_default(),
    })
}

/// Drops an object's own fields that are null or empty.
pub fn without_empty(mut object: Value) -> Value {
    if let Value::Object(fields) = &mut object {
        fields.retain(|_, value| !is_empty(value));
    }
    object
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// The schema of an object that the API server keeps whole.
pub fn any_object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

/// The schema of a list of such objects.
pub fn any_objects(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "array", "items": any_object(generator)})
}
