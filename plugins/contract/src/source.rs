//! Reads outside the cluster, from the `sources` in a plugin's configuration.
#![allow(clippy::exhaustive_enums, clippy::exhaustive_structs, reason = "the WIT fixes them")]

use crate::Duration;

/// What a plugin may know of a source. Its URL and credentials stay with the host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceInfo {
    pub name: String,
    /// The time from the end of one fetch to the start of the next.
    pub interval: Duration,
    /// The longest that one fetch takes.
    pub timeout: Duration,
}

/// An HTTP GET. The host escapes the path and the query, so both are plain text here.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceRequest {
    pub source: String,
    /// Below the source's URL.
    pub path: String,
    pub query: Vec<(String, String)>,
}

impl SourceRequest {
    pub fn new(source: &str, path: &str) -> Self {
        Self { source: source.into(), path: path.into(), query: Vec::new() }
    }

    /// A request for a whole URL, from whichever source has it. It follows no redirect: the body of one is the URL that
    /// it leads to. If no source has the URL, the reply is a failure that says so.
    pub fn at(url: &str) -> Self {
        Self::new("", url)
    }

    pub fn parameter(mut self, name: &str, value: &str) -> Self {
        self.query.push((name.into(), value.into()));
        self
    }

    /// The size of its path and query, before they are escaped.
    pub fn bytes(&self) -> usize {
        self.path.len() + self.query.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>()
    }
}

/// What has come of the latest fetch of a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SourceReply {
    /// The first fetch has not ended yet.
    Pending,
    /// A response with any status. `age` is the time since its request was sent.
    Answered { status: u16, body: String, age: Duration },
    /// Why there was no response.
    Failed(String),
}
