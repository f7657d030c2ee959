//! The job loop, the only writer of a job's status.
//!
//! Each served kind has a task that gives each of its jobs a worker. A worker sleeps until something
//! that its last pass read changes or its wake time comes, so a settled job costs nothing.

mod effects;
mod pace;
mod plan_order;
mod rate_limit;
mod retries;
mod worker;
mod writes;

use std::collections::HashMap;
use std::sync::Arc;

use phasegate_api::{JobRef, names};
use phasegate_cluster::{Change, Interest, Object, Store, Writer, scope};
use phasegate_contract::Kind;
use phasegate_sandbox::Owner;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use self::plan_order::PlanOrder;
use self::rate_limit::RateLimiter;
use self::worker::Worker;
use crate::calls::Calls;
use crate::host::Host;
use crate::rollouts::Rollouts;

/// What the workers of one kind share.
struct KindContext {
    pub host: Arc<Host>,
    pub rollouts: Arc<Rollouts>,
    pub jobs: Arc<Store>,
    /// The kind's own, so that writes that hang delay no other kind.
    pub writer: Writer,
    pub write_limiter: RateLimiter,
}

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
            let start = || AbortOnDropHandle::new(host.term.spawn(serve(host.clone(), rollouts.clone(), kind.clone())));
            served.entry(kind.clone()).or_insert_with(start);
        }
        interest.changed().await;
    }
}

async fn serve(host: Arc<Host>, rollouts: Arc<Rollouts>, kind: Kind) {
    host.metrics.add_kind(&kind);
    let jobs = host.cache.store(&scope(kind));
    // Until the first list, the store holds only what our own writes have put there.
    jobs.synced().await;
    let (mut changes, writer) = (jobs.changes(), host.writer.with_own_slots());
    let shared =
        Arc::new(KindContext { host: host.clone(), rollouts, jobs, writer, write_limiter: RateLimiter::default() });
    let (mut workers, mut batch, plan_order) = (HashMap::new(), Vec::new(), Arc::<PlanOrder>::default());
    while changes.recv_many(&mut batch, usize::MAX).await > 0 {
        // All take their places before any runs.
        let mut new_workers = HashMap::new();
        for Change { old, new } in batch.drain(..) {
            if let Some(gone) = old.filter(|old| new.as_ref().is_none_or(|new| new.uid != old.uid)) {
                workers.remove(&gone.uid);
                new_workers.remove(&gone.uid);
                host.records.forget(&gone.uid);
                host.progress.withdraw(&gone.uid);
            }
            if let Some(job) = new.filter(|job| !workers.contains_key(&job.uid) && !is_step_object(job)) {
                let reference = JobRef::from(job.reference());
                let span = tracing::info_span!("job", job = %reference);
                let start = || Worker::new(shared.clone(), reference, plan_order.join(&job)).run().instrument(span);
                new_workers.entry(job.uid.clone()).or_insert_with(start);
            }
        }
        workers.extend(
            new_workers.into_iter().map(|(uid, worker)| (uid, AbortOnDropHandle::new(host.term.spawn(worker)))),
        );
    }
}

/// Another plugin's object step made it for another controller. As a job it would wait for its own task's node.
fn is_step_object(object: &Object) -> bool {
    object.labels.contains_key(names::label::JOB_UID) && !object.annotation(names::annotation::STEP).is_empty()
}
