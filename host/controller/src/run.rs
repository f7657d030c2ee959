//! The life of a host: stand by with the plugins compiled, lead, hand over.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use phasegate_cluster::{Candidate, Fence, SEND_TIMEOUT, TermFailure};
use phasegate_contract::EventType;
use phasegate_sandbox::{Plugin, Sandbox};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::admin::{self, Admin};
use crate::admission::{self, Admission};
use crate::host::{Host, Setup};
use crate::rollouts::Rollouts;
use crate::{jobs, loading, records};

pub struct Options {
    pub config: kube::Config,
    /// Where plugins and the lease live.
    pub namespace: String,
    /// Shown as the lease's holder.
    pub name: String,
    pub sandbox: Arc<Sandbox>,
    /// For probes and metrics.
    pub listener: TcpListener,
    /// For the admission webhook, if this host is to serve it.
    pub webhook_listener: Option<TcpListener>,
}

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(transparent)]
    Connect(#[from] phasegate_cluster::ConnectError),
    /// A host that lacks one of its tasks would look well and do only part of its work.
    #[error("one of the host's tasks has panicked, so it gave up the lease")]
    Panicked,
}

/// Runs until `stop` resolves, then hands the lease over as soon as none of our writes can still land.
pub async fn run(options: Options, stop: impl Future<Output = ()>) -> Result<(), RunError> {
    let Options { mut config, namespace, name, sandbox, listener, webhook_listener } = options;
    // The lease has connections of its own, so that no amount of work can queue in front of a renewal.
    let mut candidate = Candidate::new(phasegate_cluster::client(config.clone())?, &namespace, &name);
    let admin = Arc::new(Admin::default());
    let _admin_server = AbortOnDropHandle::new(tokio::spawn(admin::serve(listener, admin.clone())));
    let admission = webhook_listener.is_some().then(Admission::new);
    let _webhook_server = (webhook_listener.zip(admission.clone()))
        .map(|(listener, admission)| AbortOnDropHandle::new(tokio::spawn(admission::serve(listener, admission))));
    config.write_timeout = Some(SEND_TIMEOUT);
    let client = phasegate_cluster::client(config)?;
    let setup = Setup { client, namespace, sandbox, metrics: admin.metrics.clone() };
    let mut stop = std::pin::pin!(stop);
    loop {
        let (fence, mut compiled) = (Arc::new(Fence::default()), HashMap::new());
        let standby = Host::new(setup.clone(), Arc::default());
        if let Some(admission) = &admission {
            admission.answer_with(&standby);
        }
        let caught_up = || admin.ready.store(true, Ordering::Relaxed);
        tokio::select! {
            () = candidate.acquire(&fence) => standby.term.end(),
            () = loading::follow_leader(&standby, &mut compiled, caught_up) => {}
            () = &mut stop => return Ok(()),
        }
        let host = Host::new(setup.clone(), fence.clone());
        *admin.term.lock() = (Arc::downgrade(&host), Arc::downgrade(&fence));
        if let Some(admission) = &admission {
            admission.answer_with(&host);
            host.term.spawn(admission::keep_certificate(host.clone()));
        }
        drop(standby);
        if let Some((lease, since)) = candidate.vacancy() {
            let message = format!("no host has led since {since:.0}; {name} leads now");
            host.events.publish_throttled(&lease, EventType::Warning, "NoLeader", &message);
        }
        host.term.spawn(lead(host.clone(), admin.clone(), compiled));
        let exit = tokio::select! {
            () = candidate.hold(&fence, || host.troubles()) => None,
            () = &mut stop => Some(Ok(())),
            failure = host.term.failed() => match failure {
                TermFailure::Panicked => Some(Err(RunError::Panicked)),
                TermFailure::Rewound => {
                    tracing::warn!("a list is older than what was watched before it, so etcd has been restored");
                    None
                }
            },
        };
        *admin.term.lock() = Default::default();
        host.term.end();
        fence.close().await;
        admin.metrics.term_ended();
        if let Some(result) = exit {
            candidate.release().await;
            return result;
        }
    }
}

async fn lead(host: Arc<Host>, admin: Arc<Admin>, compiled: HashMap<String, Arc<Plugin>>) {
    host.registry.start_with(compiled);
    loading::start(&host).await;
    admin.ready.store(true, Ordering::Relaxed);
    let records = records::Server {
        namespace: host.namespace.clone(),
        cache: host.cache.clone(),
        writer: host.writer.clone(),
        registry: host.registry.clone(),
        records: host.records.clone(),
    };
    host.term.spawn(records::serve(records.into()));
    let (rollouts, rollout_loop) = Rollouts::new(&host);
    tokio::join!(rollout_loop, jobs::run(host, rollouts));
}
