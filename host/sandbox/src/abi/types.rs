//! The contract's WIT types.
//!
//! They are written out so that cached JSON goes into a guest without a copy on the way.
//! wasmtime checks them against each component when it loads.

use std::sync::Arc;

use phasegate_contract::{self as contract, Timestamp};
use wasmtime::component::{ComponentType, Lift, Lower};

use crate::session::Session;

pub type Json = Arc<str>;

#[derive(ComponentType, Lift)]
#[component(record)]
pub struct Kind {
    #[component(name = "api-version")]
    api_version: String,
    kind: String,
}

#[derive(ComponentType, Lift)]
#[component(record)]
pub struct Query {
    kind: Kind,
    namespace: Option<String>,
    labels: String,
    fields: String,
}

#[derive(ComponentType, Lift)]
#[component(record)]
pub struct Hold {
    reason: String,
    until: Option<u64>,
}

#[derive(ComponentType, Lift)]
#[component(variant)]
pub enum Passage {
    #[component(name = "open")]
    Open,
    #[component(name = "closed")]
    Closed(Hold),
}

#[derive(ComponentType, Lift)]
#[component(variant)]
pub enum Verdict {
    #[component(name = "accept")]
    Accept,
    #[component(name = "defer")]
    Defer(Hold),
    #[component(name = "skip")]
    Skip(String),
    #[component(name = "reject")]
    Reject(String),
}

#[derive(Clone, ComponentType, Lower)]
#[component(record)]
pub struct Target {
    pub node: Json,
    pub earlier: Json,
}

/// Since 0.2.0.
#[derive(Clone, ComponentType, Lower)]
#[component(record)]
pub struct ObjectStep {
    pub name: String,
    pub object: Json,
    pub node: Json,
    pub stopping: bool,
}

/// Since 0.2.0, as are the three types that follow.
#[derive(ComponentType, Lower)]
#[component(record)]
pub struct Source {
    name: String,
    interval: u64,
    timeout: u64,
}

#[derive(ComponentType, Lift)]
#[component(record)]
pub struct Request {
    source: String,
    path: String,
    query: Vec<(String, String)>,
}

#[derive(ComponentType, Lower)]
#[component(record)]
pub struct Response {
    status: u16,
    body: String,
    age: u64,
}

#[derive(ComponentType, Lower)]
#[component(variant)]
pub enum Reply {
    #[component(name = "pending")]
    Pending,
    #[component(name = "answered")]
    Answered(Response),
    #[component(name = "failed")]
    Failed(String),
}

impl Source {
    pub fn new(name: &str, source: &phasegate_api::Source) -> Self {
        Self { name: name.into(), interval: source.interval.as_millis(), timeout: source.timeout.as_millis() }
    }
}

impl From<Request> for contract::SourceRequest {
    fn from(Request { source, path, query }: Request) -> Self {
        Self { source, path, query }
    }
}

impl From<contract::SourceReply> for Reply {
    fn from(reply: contract::SourceReply) -> Self {
        match reply {
            contract::SourceReply::Pending => Self::Pending,
            contract::SourceReply::Answered { status, body, age } => {
                Self::Answered(Response { status, body, age: age.as_millis() })
            }
            contract::SourceReply::Failed(why) => Self::Failed(why),
        }
    }
}

impl From<Query> for contract::Query {
    fn from(Query { kind, namespace, labels, fields }: Query) -> Self {
        Self { kind: kind.into(), namespace, labels, fields }
    }
}

impl From<Kind> for contract::Kind {
    fn from(Kind { api_version, kind }: Kind) -> Self {
        Self { api_version, kind }
    }
}

impl Hold {
    fn convert(self, session: &Session) -> contract::Hold {
        let time = |millis| i64::try_from(millis).ok().and_then(|millis| Timestamp::from_millisecond(millis).ok());
        // A time beyond the calendar never comes.
        contract::Hold { reason: session.clean(&self.reason), until: self.until.and_then(time) }
    }
}

impl Passage {
    pub fn convert(self, session: &Session) -> contract::Passage {
        match self {
            Self::Open => contract::Passage::Open,
            Self::Closed(hold) => contract::Passage::Closed(hold.convert(session)),
        }
    }
}

impl Verdict {
    pub fn convert(self, session: &Session) -> contract::Verdict {
        match self {
            Self::Accept => contract::Verdict::Accept,
            Self::Defer(hold) => contract::Verdict::Defer(hold.convert(session)),
            Self::Skip(reason) => contract::Verdict::Skip(session.clean(&reason)),
            Self::Reject(reason) => contract::Verdict::Reject(session.clean(&reason)),
        }
    }
}
