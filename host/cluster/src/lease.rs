//! Who may write: the holder of one Lease.
//!
//! The lease crates report only whether we lead. The [`Fence`] needs to know when each successful
//! renewal was sent, so the few requests are made here. No clock is compared with another host's:
//! a lease has expired when we have seen it unchanged for its duration.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta};
use kube::api::{Api, PostParams};
use phasegate_api::Trouble;
use phasegate_api::names::{LEASE as LEASE_NAME, annotation};
use phasegate_contract::ObjectRef;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};

use crate::error::describe;
use crate::fence::{Fence, LEASE_DURATION};
use crate::object::parse_version;

const POLL_INTERVAL: Duration = Duration::from_millis(500);
const RENEW_INTERVAL: Duration = Duration::from_secs(2);
/// The time limit of a request for the lease. It is short enough for a second try before the fence closes.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(3);

pub struct Candidate {
    leases: Api<Lease>,
    identity: String,
    /// The lease as we last wrote it, while we believe that we hold it.
    held: Option<Lease>,
    /// When the holder before us last renewed, by its own clock, if we took the lease over from one.
    predecessor_renewed: Option<Timestamp>,
}

impl Candidate {
    /// `name` is for people; a random suffix keeps two runs under one name apart.
    pub fn new(client: kube::Client, namespace: &str, name: &str) -> Self {
        let random = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), Timestamp::now());
        let (leases, identity) = (Api::namespaced(client, namespace), format!("{name}_{random:016x}"));
        Self { leases, identity, held: None, predecessor_renewed: None }
    }

    /// The lease that we have just acquired and since when nobody had renewed it, if that was longer than it lasts. This
    /// compares two clocks, so it is only for telling people.
    pub fn vacancy(&self) -> Option<(ObjectRef, Timestamp)> {
        let since = self.predecessor_renewed.filter(|since| *since + LEASE_DURATION <= Timestamp::now())?;
        Some((ObjectRef::of(&json!(self.held.as_ref()?)), since))
    }

    /// Resolves when we hold the lease and no earlier holder can still write, with the fence open.
    pub async fn acquire(&mut self, fence: &Fence) {
        // The version of another's lease, and when we first saw it.
        let mut observed: Option<(Option<String>, Instant)> = None;
        let mut last_problem = String::new();
        loop {
            let attempt = async {
                let lease = request(self.leases.get_opt(LEASE_NAME)).await?;
                let version = lease.as_ref().and_then(|lease| lease.metadata.resource_version.clone());
                match lease.as_ref().map(holder) {
                    Some(None) => observed = None,
                    Some(Some(holder)) if holder == self.identity => observed = None,
                    Some(Some(holder)) if observed.as_ref().is_none_or(|(seen, _)| *seen != version) => {
                        if observed.is_none() {
                            tracing::info!(holder, "standing by");
                        }
                        observed = Some((version, Instant::now()));
                    }
                    // A lease that was deleted under its holder is waited out like any other.
                    _ => {}
                }
                let expired = observed.as_ref().is_none_or(|(_, since)| since.elapsed() >= LEASE_DURATION);
                if expired { self.take(lease, fence, &[]).await.map(|()| true) } else { Ok(false) }
            };
            match attempt.await {
                Ok(true) => return tracing::info!(identity = self.identity, "leading"),
                Err(problem) if problem != last_problem => {
                    tracing::warn!(problem, "cannot take the lease");
                    last_problem = problem;
                }
                _ => {}
            }
            sleep(POLL_INTERVAL).await;
        }
    }

    /// Renews the lease, and resolves when another host has it or the cluster has gone back to an earlier state. While
    /// renewals fail, the fence closes by itself. Each renewal publishes the host's `troubles`.
    pub async fn hold(&mut self, fence: &Fence, troubles: impl Fn() -> Vec<Trouble>) {
        let (mut pause, mut written) = (RENEW_INTERVAL, 0);
        loop {
            sleep(pause).await;
            pause = POLL_INTERVAL;
            written = self.held.as_ref().map_or(written, version);
            let lease = match self.held.take() {
                Some(lease) => lease,
                None => match request(self.leases.get_opt(LEASE_NAME)).await {
                    Ok(Some(lease)) if version(&lease) < written => {
                        return tracing::warn!("the lease is older than our last renewal, so etcd has been restored");
                    }
                    Ok(Some(lease)) if holder(&lease) == Some(&self.identity) => lease,
                    Ok(_) => return tracing::warn!("the lease is no longer ours"),
                    Err(_) => continue,
                },
            };
            match self.take(Some(lease), fence, &troubles()).await {
                Ok(()) => pause = RENEW_INTERVAL,
                Err(problem) => tracing::warn!(problem, "cannot renew the lease"),
            }
        }
    }

    /// Hands the lease to whoever asks next. Close the fence first.
    pub async fn release(&mut self) {
        let release = async {
            let mut lease = request(self.leases.get(LEASE_NAME)).await?;
            if holder(&lease) == Some(&self.identity) {
                lease.spec.get_or_insert_default().holder_identity = None;
                request(self.leases.replace(LEASE_NAME, &PostParams::default(), &lease)).await?;
            }
            Ok::<_, String>(())
        };
        if let Err(problem) = release.await {
            tracing::warn!(problem, "cannot release the lease; it will expire");
        }
    }

    /// Writes our name into the lease, guarded by the version that was read.
    async fn take(&mut self, current: Option<Lease>, fence: &Fence, troubles: &[Trouble]) -> Result<(), String> {
        let (exists, now, sent) = (current.is_some(), Some(MicroTime(Timestamp::now())), Instant::now());
        let metadata = ObjectMeta { name: Some(LEASE_NAME.into()), ..Default::default() };
        let mut lease = current.unwrap_or(Lease { metadata, spec: None });
        let annotations = lease.metadata.annotations.get_or_insert_default();
        annotations.insert(annotation::VERSION.into(), env!("CARGO_PKG_VERSION").into());
        annotations.remove(annotation::TROUBLES);
        annotations.extend((!troubles.is_empty()).then(|| (annotation::TROUBLES.into(), json!(troubles).to_string())));
        let spec: &mut LeaseSpec = lease.spec.get_or_insert_default();
        if spec.holder_identity.replace(self.identity.clone()).as_ref() != Some(&self.identity) {
            self.predecessor_renewed = spec.renew_time.as_ref().map(|time| time.0);
            spec.acquire_time = now.clone();
            spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        }
        (spec.renew_time, spec.lease_duration_seconds) = (now, Some(LEASE_DURATION.as_secs() as i32));
        let params = PostParams::default();
        self.held = Some(match exists {
            true => request(self.leases.replace(LEASE_NAME, &params, &lease)).await?,
            false => request(self.leases.create(&params, &lease)).await?,
        });
        fence.renewed(sent);
        Ok(())
    }
}

fn version(lease: &Lease) -> u64 {
    lease.metadata.resource_version.as_deref().and_then(|version| parse_version(version).ok()).unwrap_or_default()
}

fn holder(lease: &Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref().filter(|holder| !holder.is_empty())
}

async fn request<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, String> {
    let answer = timeout(REQUEST_TIMEOUT, request).await.map_err(|_| "no answer from the API server in time")?;
    answer.map_err(|error| describe(&error))
}
