//! A proxy that makes the real API server look unreliable to one client.
//!
//! ```text
//! client ──TLS──▶ rules ──▶ API server      a rule pairs a Match with a Fault,
//!        ◀─────── watch events ◀──┘         and holds until it is dropped
//! ```
//!
//! Bearer tokens pass through, so the client keeps its identity and its roles.

mod request;
mod rules;
mod server;
mod watches;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::broadcast;

pub use self::request::{Match, Request, Verb};
use self::rules::Rules;
pub use self::rules::{Fault, Rule};
use self::watches::Ending;
use crate::background::Background;
use crate::{Cluster, Port};

/// A write that the client sent.
#[derive(Clone, Debug)]
pub struct Write {
    pub request: Request,
    /// Null if it was not JSON.
    pub body: Value,
    /// The API server's own answer. `None` if the write has not reached it, or got no answer.
    pub code: Option<u16>,
}

impl Write {
    /// Whether the API server took it, whatever the client was told.
    pub fn succeeded(&self) -> bool {
        self.code.is_some_and(|code| code < 300)
    }
}

struct Shared {
    rules: Rules,
    writes: Mutex<Vec<Write>>,
    endings: broadcast::Sender<(Match, Ending)>,
}

pub struct FaultProxy {
    _server: Background,
    shared: Arc<Shared>,
    port: Port,
}

impl FaultProxy {
    pub fn start(cluster: &Cluster) -> Result<Self> {
        let endings = broadcast::channel(1024).0;
        let shared = Arc::new(Shared { rules: Rules::default(), writes: Mutex::default(), endings });
        let port = Port::reserve()?;
        Ok(Self { _server: server::spawn(cluster, &port, shared.clone())?, shared, port })
    }

    /// A kubeconfig that leads through the proxy, with the identity of one that the cluster wrote.
    pub fn kubeconfig(&self, cluster: &Cluster, direct: &Path) -> Result<PathBuf> {
        let config: Value = phasegate_api::yaml::one(std::fs::read(direct)?)?;
        let token = config["users"][0]["user"]["token"].as_str();
        cluster.kubeconfig_with(self.port.address(), token.context("the proxy needs a kubeconfig with a token")?)
    }

    /// Applies `fault` to the matching requests until the rule is dropped. Of several rules, the oldest applies.
    pub fn inject(&self, requests: Match, fault: Fault) -> Rule {
        self.shared.rules.add(requests, fault)
    }

    /// Answers nothing and delivers no events, with connections left open, until the rules are dropped.
    #[must_use = "the proxy is mute only while the rules are kept"]
    pub fn mute(&self) -> [Rule; 2] {
        [self.inject(Match::all(), Fault::Hold), self.inject(Match::all(), Fault::HoldEvents)]
    }

    /// Breaks the connections of the matching watches that are open. Their undelivered events are lost.
    pub fn drop_watches(&self, watches: Match) {
        let _ = self.shared.endings.send((watches, Ending::Drop));
    }

    /// Ends the matching watches that are open with 410, so that their clients must list afresh.
    /// Their undelivered events are lost.
    pub fn expire_watches(&self, watches: Match) {
        let _ = self.shared.endings.send((watches, Ending::Expire));
    }

    /// Every write so far, in the order of arrival.
    pub fn writes(&self) -> Vec<Write> {
        self.writes_from(0)
    }

    /// Leaves out the first `start` writes, which in a long test are too many to copy each time.
    pub fn writes_from(&self, start: usize) -> Vec<Write> {
        self.shared.writes.lock()[start..].to_vec()
    }

    pub fn write_count(&self) -> usize {
        self.shared.writes.lock().len()
    }
}
