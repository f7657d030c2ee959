//! All that a handler can learn.

use phasegate_contract::{Kind, Progress, Query, Refusal, SourceInfo, SourceReply, SourceRequest, Timestamp};
use serde::de::DeserializeOwned;

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    Debug,
    Info,
    Warn,
    Error,
}

/// The host's imports, or a test's stand-in. Documents are JSON text.
pub(crate) trait Imports {
    fn get(&self, kind: &Kind, namespace: Option<&str>, name: &str) -> Option<String>;
    fn list(&self, query: &Query) -> Vec<String>;
    fn progress(&self) -> Option<String>;
    fn now(&self) -> Timestamp;
    fn settings(&self) -> String;
    fn is_served_as(&self) -> bool;
    fn sources(&self) -> Vec<SourceInfo>;
    fn fetch(&self, request: &SourceRequest) -> SourceReply;
    fn log(&self, level: Level, message: &str);
}

/// A component calls its host directly, so that it carries and imports only the functions that it uses.
#[cfg(target_family = "wasm")]
pub(crate) use crate::export::bindings::Host;
#[cfg(not(target_family = "wasm"))]
pub(crate) type Host = dyn Imports;

/// The cluster, the time and the operator's settings, for one call.
///
/// Every read is a subscription: the host calls again when its answer changes. A read fails only
/// if the object does not fit the type asked for.
pub struct Context<'a, Settings> {
    host: &'a Host,
    settings: Settings,
    refused: Vec<Refusal>,
}

impl<'a, Settings: DeserializeOwned> Context<'a, Settings> {
    pub(crate) fn new(host: &'a Host, refused: Vec<Refusal>) -> Result<Self> {
        // The error keeps its position, from which the host names the setting.
        let settings = serde_json::from_str(&host.settings());
        let settings = settings.map_err(|error| Error::new(format!("cannot read the settings: {error}")))?;
        Ok(Self { host, settings, refused })
    }
}

impl<Settings> Context<'_, Settings> {
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Constant within a call. Time passing wakes nobody: ask for that with `wake_at` or `until`.
    pub fn now(&self) -> Timestamp {
        self.host.now()
    }

    pub fn get<T: DeserializeOwned>(&self, kind: &Kind, namespace: Option<&str>, name: &str) -> Result<Option<T>> {
        self.host.get(kind, namespace, name).map(|json| parse(&json, &kind.kind)).transpose()
    }

    /// Sorted by namespace and name.
    pub fn list<T: DeserializeOwned>(&self, query: &Query) -> Result<Vec<T>> {
        self.host.list(query).iter().map(|json| parse(json, &query.kind.kind)).collect()
    }

    /// This job's rollout, once it has one.
    pub fn progress(&self) -> Result<Option<Progress>> {
        self.host.progress().map(|json| parse(&json, "the progress")).transpose()
    }

    /// Whether `serveAs` has moved this plugin's kinds to another API group.
    pub fn is_served_as(&self) -> bool {
        self.host.is_served_as()
    }

    /// The sources that the operator has configured, by name.
    pub fn sources(&self) -> Vec<SourceInfo> {
        self.host.sources()
    }

    /// The latest reply to a request under one of the sources. It never waits: the host fetches in the background.
    pub fn fetch(&self, request: &SourceRequest) -> SourceReply {
        self.host.fetch(request)
    }

    /// The effects of this job's previous decision that the API server refused.
    pub fn refused(&self) -> &[Refusal] {
        &self.refused
    }

    pub fn log(&self, level: Level, message: impl AsRef<str>) {
        self.host.log(level, message.as_ref());
    }
}

pub(crate) fn parse<T: DeserializeOwned>(json: &str, what: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| {
        // The position is in JSON that the host made, which would only mislead a user.
        let message = error.to_string();
        let message = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
        Error::new(format!("cannot read {what}: {message}"))
    })
}
