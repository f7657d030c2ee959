//! The job loop, the only writer of a job's status.
//!
//! Each served kind has a task that gives each of its jobs a worker. A worker sleeps until something
//! that its last pass read changes or its wake time comes, so a settled job costs nothing.

mod effects;
mod rate_limit;
mod waits;
mod worker;

use std::collections::HashMap;
use std::sync::Arc;

use phasegate_api::JobRef;
use phasegate_cluster::{Change, Interest, Object, scope};
use phasegate_contract::Kind;
use phasegate_sandbox::Owner;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use self::rate_limit::RateLimiter;
use self::worker::Worker;
use crate::calls::Calls;
use crate::host::Host;
use crate::rollouts::Rollouts;

/// A job in the middle of a pass.
struct JobContext {
    pub job: Arc<Object>,
    pub reference: JobRef,
    pub phase: String,
    pub owner: Owner,
    /// What these calls read wakes the job.
    pub calls: Calls,
    pub interest: Arc<Interest>,
}

/// Starts and stops kinds as plugins come and go.
pub async fn run(host: Arc<Host>, rollouts: Arc<Rollouts>) {
    let mut served = HashMap::new();
    loop {
        let interest = Interest::new();
        let kinds: Vec<_> = host.registry.owners(&interest).iter().map(|owner| owner.kind.kind()).collect();
        served.retain(|kind, _| kinds.contains(kind));
        for kind in kinds {
            let start = || AbortOnDropHandle::new(host.spawn(serve(host.clone(), rollouts.clone(), kind.clone())));
            served.entry(kind.clone()).or_insert_with(start);
        }
        interest.changed().await;
    }
}

async fn serve(host: Arc<Host>, rollouts: Arc<Rollouts>, kind: Kind) {
    let jobs = host.cache.store(&scope(kind));
    // Until the first list, the store holds only what our own writes have put there.
    jobs.synced().await;
    let (mut changes, write_limiter) = (jobs.changes(), Arc::new(RateLimiter::default()));
    let mut workers = HashMap::new();
    while let Some(Change { old, new }) = changes.recv().await {
        if let Some(gone) = old.filter(|old| new.as_ref().is_none_or(|new| new.uid != old.uid)) {
            workers.remove(&gone.uid);
            host.records.forget(&gone.uid);
            host.progress.withdraw(&gone.uid);
        }
        if let Some(job) = new {
            workers.entry(job.uid.clone()).or_insert_with(|| {
                let job = JobRef::from(job.reference());
                let span = tracing::info_span!("job", %job);
                let worker = Worker::new(host.clone(), rollouts.clone(), jobs.clone(), write_limiter.clone(), job);
                AbortOnDropHandle::new(host.spawn(worker.run().instrument(span)))
            });
        }
    }
}
