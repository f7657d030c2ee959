//! The sources of a case: what a plugin knows of each, and the replies that it gets.

use std::collections::BTreeMap;

use phasegate_api::{Source, Sources};
use phasegate_contract::{Duration, SourceReply, SourceRequest, is_default};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Nothing is ever sent there. It stands in where a case has a source that the configuration lacks.
const UNUSED_URL: &str = "http://case.invalid";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CaseSource {
    /// In place of the configuration's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval: Option<Duration>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Duration>,
    /// A request gets the first that fits it. With none, it is pending.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replies: Vec<CaseReply>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CaseReply {
    /// The request's path. Without it, any fits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The request's whole query, with a list for a name that repeats. Without it, any fits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query: Option<BTreeMap<String, Values>>,
    /// Default 200.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// Text, or a document that the plugin gets as JSON.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub body: Value,
    #[serde(skip_serializing_if = "is_default")]
    pub age: Duration,
    /// In place of a response: why the fetch failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "text in quotes, or a list of texts")]
pub enum Values {
    One(String),
    Many(Vec<String>),
}

impl CaseSource {
    /// The source as a call saw it. Its URL, its headers and the name of its Secret stay out of the record.
    pub(super) fn recorded(name: &str, source: &Source, seen: &BTreeMap<SourceRequest, SourceReply>) -> Self {
        let own = seen.iter().filter(|(request, _)| request.source == name);
        let replies = own.filter_map(|(request, reply)| CaseReply::recorded(request, reply)).collect();
        Self { interval: Some(source.interval), timeout: Some(source.timeout), replies }
    }

    pub(super) fn configure(&self, name: &str, sources: &mut Sources) {
        let unconfigured = || Source::at(UNUSED_URL.parse().expect("it is a URL"));
        let source = sources.entry(name.into()).or_insert_with(unconfigured);
        source.interval = self.interval.unwrap_or(source.interval);
        source.timeout = self.timeout.unwrap_or(source.timeout);
    }

    pub(super) fn reply_to(&self, request: &SourceRequest) -> SourceReply {
        let query = query_of(request);
        let fits = |reply: &&CaseReply| {
            let is_same = |path: &String| path.trim_start_matches('/') == request.path.trim_start_matches('/');
            reply.path.as_ref().is_none_or(is_same) && reply.query.as_ref().is_none_or(|own| *own == query)
        };
        let Some(CaseReply { status, body, age, error, .. }) = self.replies.iter().find(fits).cloned() else {
            return SourceReply::Pending;
        };
        let body = match body {
            Value::Null => String::new(),
            Value::String(text) => text,
            document => document.to_string(),
        };
        error.map_or(SourceReply::Answered { status: status.unwrap_or(200), body, age }, SourceReply::Failed)
    }
}

impl CaseReply {
    fn recorded(request: &SourceRequest, reply: &SourceReply) -> Option<Self> {
        let asked = Self { path: Some(request.path.clone()), query: Some(query_of(request)), ..Self::default() };
        match reply.clone() {
            SourceReply::Pending => None,
            SourceReply::Answered { status, body, age } => {
                Some(Self { status: Some(status), body: body.into(), age, ..asked })
            }
            SourceReply::Failed(why) => Some(Self { error: Some(why), ..asked }),
        }
    }
}

fn query_of(request: &SourceRequest) -> BTreeMap<String, Values> {
    let mut query = BTreeMap::<_, Vec<_>>::new();
    request.query.iter().cloned().for_each(|(name, value)| query.entry(name).or_default().push(value));
    let values = |mut all: Vec<String>| if all.len() == 1 { Values::One(all.remove(0)) } else { Values::Many(all) };
    query.into_iter().map(|(name, all)| (name, values(all))).collect()
}
