//! Checks of object steps, and of what a plugin reads from their objects.

use phasegate_contract::{Duration, JobKind, ObjectRef, Reading, Run};
use serde_json::Value;

use super::{Checker, is_dns_label, malformed, parse};
use crate::CallError;

/// The output is stored in the task.
const MAX_READING_BYTES: usize = 256 << 10;
const MAX_ALIVE_FOR: Duration = Duration::from_secs(3600);

/// Checks the shape of an object step, and passes any other. `job` is the plugin's kind as it is served.
pub(super) fn check(run: &Run, job: &JobKind, reads_steps: bool) -> Result<(), String> {
    let Run::Object { object, status, .. } = run else { return Ok(()) };
    let (reference, metadata) = (ObjectRef::of(object), &object["metadata"]);
    let is_hosts = |key: &&String| !["namespace", "labels", "annotations"].contains(&key.as_str());
    if !reads_steps {
        return Err("an object step needs read-step; build the plugin for version 0.2.0 of the contract".into());
    }
    if reference.api_version.is_empty() || reference.kind.is_empty() {
        return Err("an object step's object needs an apiVersion and a kind".into());
    }
    if reference.kind().same_resource(&job.kind()) {
        return Err(format!("an object step creates {}, which is the plugin's own kind; use serveAs", job.kind()));
    }
    let is_map = |value: &Value| value.is_null() || value.is_object();
    if ![metadata, &metadata["labels"], &metadata["annotations"]].into_iter().all(is_map) {
        return Err("an object step's metadata must be an object, as must its labels and annotations".into());
    }
    if let Some(key) = metadata.as_object().into_iter().flat_map(|fields| fields.keys()).find(is_hosts) {
        return Err(format!("an object step's metadata takes namespace, labels and annotations, and not {key:?}"));
    }
    if let Some(namespace) = reference.namespace.filter(|namespace| !is_dns_label(namespace)) {
        return Err(format!("an object step's object is in {namespace:?}, which is no namespace"));
    }
    let has_fields = |value: &Value| value.as_object().is_some_and(|fields| !fields.is_empty());
    if !object["status"].is_null() || !(status.is_null() || has_fields(status)) {
        return Err("an object step's status goes beside its object, and must be an object with some field".into());
    }
    Ok(())
}

impl Checker<'_> {
    pub fn reading(&self, json: &str) -> Result<Reading, CallError> {
        if json.len() > MAX_READING_BYTES {
            return Err(malformed("reading", format!("it has {} bytes; the limit is {MAX_READING_BYTES}", json.len())));
        }
        let reading: Reading = parse(json, "reading")?;
        if let Some(time) = reading.alive_for.filter(|time| *time > MAX_ALIVE_FOR) {
            return Err(malformed("reading", format!("aliveFor is {time}; the limit is {MAX_ALIVE_FOR}")));
        }
        Ok(Reading { message: self.session.clean(&reading.message), ..reading })
    }
}
