//! What the loops share during one term of leadership.

use std::sync::Arc;

use phasegate_api::Trouble;
use phasegate_cluster::{Cache, Fence, Reader, Term, Writer};
use phasegate_sandbox::Sandbox;

use crate::events::Events;
use crate::metrics::Metrics;
use crate::progress::ProgressStore;
use crate::records::Records;
use crate::registry::Registry;
use crate::slowed::SlowedJobs;
use crate::sources::Subscriptions;

/// What outlives a term.
#[derive(Clone)]
pub struct Setup {
    pub client: kube::Client,
    /// Where plugins live.
    pub namespace: String,
    pub sandbox: Arc<Sandbox>,
    pub metrics: Arc<Metrics>,
}

/// Each term starts with an empty cache, so a new leader lists everything afresh.
pub struct Host {
    pub namespace: String,
    pub sandbox: Arc<Sandbox>,
    pub metrics: Arc<Metrics>,
    pub reader: Reader,
    pub writer: Writer,
    pub cache: Arc<Cache>,
    pub sources: Subscriptions,
    pub registry: Arc<Registry>,
    pub progress: ProgressStore,
    pub slowed: Arc<SlowedJobs>,
    pub events: Events,
    pub records: Arc<Records>,
    pub term: Term,
}

impl Host {
    /// Behind a fence that is never renewed, a host only reads.
    pub fn new(setup: Setup, fence: Arc<Fence>) -> Arc<Self> {
        let Setup { client, namespace, sandbox, metrics } = setup;
        let reader = Reader::new(client, metrics.clone());
        let term = Term::begin();
        let cache = Cache::new(reader.clone(), &term);
        let writer = Writer::new(reader.clone(), cache.clone(), fence);
        Arc::new(Self {
            sources: Subscriptions::new(&reader, &namespace, &metrics, &term),
            namespace,
            sandbox,
            metrics,
            reader,
            events: Events::new(writer.clone()),
            writer,
            cache,
            registry: Arc::default(),
            progress: ProgressStore::default(),
            slowed: Arc::default(),
            records: Arc::default(),
            term,
        })
    }

    /// What the host cannot read or write.
    pub fn troubles(&self) -> Vec<Trouble> {
        self.cache.troubles().into_iter().chain(self.writer.troubles()).take(Trouble::MAX_SHOWN).collect()
    }
}
