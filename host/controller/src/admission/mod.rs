//! The validating webhook: it tells whoever applies a job what the host would find wrong with it.
//!
//! ```text
//! API server ─▶ server ─▶ review ─▶ node_job or plain_job ─▶ outcome ─▶ a refusal, or warnings
//!     ▲            ▲
//!  caBundle      Secret ◀─ renewal, on the leader
//! ```
//!
//! Nothing depends on it. The same checks run again before work starts, so in any doubt it admits.

mod certificate;
mod examination;
mod node_job;
mod outcome;
mod plain_job;
mod renewal;
mod review;
mod server;

use std::sync::{Arc, Weak};
use std::time::Duration;

use k8s_openapi::api::core::v1::Node;
use parking_lot::Mutex;
use phasegate_api::World;
use phasegate_cluster::Interest;
use rustls::ServerConfig;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

use self::certificate::Certificate;
use self::examination::Examination;
use self::outcome::Outcome;
pub use self::renewal::keep_certificate;
use self::review::Request;
pub use self::server::serve;
use crate::host::Host;

/// The API server waits 5 s, and says nothing to the user if it gets no answer. This leaves time for a warning.
const ANSWER_DEADLINE: Duration = Duration::from_secs(4);
/// How long a check waits for what its plugins read for the first time.
const READ_DEADLINE: Duration = Duration::from_millis(1500);
/// Checks share each plugin's call slots with the live jobs, and must leave them some.
const MAX_CONCURRENT_CHECKS: usize = 2;

/// What the webhook answers with. It outlives terms, so that a change of leader closes no listener.
pub struct Admission {
    host: Mutex<Weak<Host>>,
    /// The last certificate that could be read. It serves on while its Secret is being replaced.
    tls: Mutex<Option<Arc<ServerConfig>>>,
    permits: Arc<Semaphore>,
}

impl Admission {
    pub fn new() -> Arc<Self> {
        let permits = Semaphore::new(MAX_CONCURRENT_CHECKS).into();
        Arc::new(Self { host: Mutex::default(), tls: Mutex::default(), permits })
    }

    /// From now on, answers with this host's plugins and cache, whether it leads or stands by.
    pub fn answer_with(self: &Arc<Self>, host: &Arc<Host>) {
        *self.host.lock() = Arc::downgrade(host);
        let (admission, secrets) = (self.clone(), certificate::store(host));
        let (namespace, nodes) = (host.namespace.clone(), host.cache.store_of::<Node>());
        host.term.spawn(async move {
            // A large fleet takes longer to list than a request may wait, so its watch is kept open.
            let _nodes = nodes;
            loop {
                let interest = Interest::new();
                let secret = secrets.get(Some(&namespace), phasegate_api::names::WEBHOOK_SECRET, &interest);
                let stored = secret.ok().flatten().and_then(|secret| Certificate::from_secret(&secret.value()));
                if let Some(tls) = stored.and_then(|certificate| certificate.server_config().ok()) {
                    *admission.tls.lock() = Some(tls.into());
                }
                interest.changed().await;
            }
        });
    }

    async fn decide(&self, request: Request) -> Outcome {
        let Some(host) = self.host.lock().upgrade() else { return Outcome::Unchecked("the host is starting".into()) };
        let outcome = match request.needs_check(&host.namespace) {
            true => self.check_in_time(host.clone(), request).await,
            false => Outcome::Exempt,
        };
        host.metrics.admission(outcome.label());
        outcome
    }

    async fn check_in_time(&self, host: Arc<Host>, request: Request) -> Outcome {
        let (deadline, runtime) = (Instant::now() + ANSWER_DEADLINE, Handle::current());
        let checked = async {
            let permit = self.permits.clone().acquire_owned().await.ok()?;
            // Reading thousands of nodes would keep one of the runtime's threads from renewing the lease.
            let checking = tokio::task::spawn_blocking(move || {
                let _permit = permit;
                let read_deadline = deadline.min(Instant::now() + READ_DEADLINE);
                runtime.block_on(timeout_at(deadline, check(host, request, read_deadline))).ok()
            });
            checking.await.unwrap_or_else(|_| Some(Outcome::Unchecked("the check has crashed".into())))
        };
        let late = || Outcome::Unchecked(format!("its plugins gave no answer within {ANSWER_DEADLINE:?}"));
        timeout_at(deadline, checked).await.ok().flatten().unwrap_or_else(late)
    }
}

async fn check(host: Arc<Host>, request: Request, read_deadline: Instant) -> Outcome {
    let is_edit = request.is_update();
    let examination = match Examination::new(host, request.object, read_deadline) {
        Ok(examination) => examination,
        Err(why) => return Outcome::Unchecked(why),
    };
    match examination.owner.plugin.world() {
        // The host holds a restored copy, so today's rules are no reason to fail a restore.
        _ if examination.is_restored_copy() => Outcome::Exempt,
        World::NodeJob => node_job::check(&examination, is_edit).await,
        World::Job | World::Guard => plain_job::check(&examination).await,
    }
}
