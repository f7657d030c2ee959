//! The API server's own record of writes.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

pub(crate) const POLICY: &str = "\
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: None, users: ['system:apiserver']}
  - {level: Metadata, verbs: [create, update, patch, delete, deletecollection]}
";

/// One request to change something, whether or not it succeeded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Write {
    /// `admin`, or such as `system:serviceaccount:phasegate-system:phasegate`.
    pub user: String,
    pub verb: String,
    /// The plural, such as `nodetasks`.
    pub resource: String,
    pub subresource: String,
    pub namespace: String,
    pub name: String,
    pub code: u16,
}

pub(crate) fn read(log: &Path) -> Result<Vec<Write>> {
    let text = std::fs::read_to_string(log).context("no audit log; start the cluster with `audit`")?;
    // The last line may be half written.
    let events = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let write = |event: Value| {
        let text = |pointer| event.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
        Write {
            user: text("/user/username"),
            verb: text("/verb"),
            resource: text("/objectRef/resource"),
            subresource: text("/objectRef/subresource"),
            namespace: text("/objectRef/namespace"),
            name: text("/objectRef/name"),
            code: event["responseStatus"]["code"].as_u64().unwrap_or_default() as u16,
        }
    };
    Ok(events.map(write).collect())
}
