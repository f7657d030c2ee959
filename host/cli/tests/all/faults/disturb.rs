//! The faults, each struck at one of the host's writes.

use std::cell::RefCell;
use std::time::Duration;

use phasegate_testbed::proxy::{Fault, Match, Verb};
use tokio_util::sync::CancellationToken;

use crate::harness::{Host, LEASE, Rig, SYSTEM, eventually};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disturbance {
    /// kill -9 once the API server has stored the write.
    Crash,
    LoseReply,
    Answer(u16),
    /// From this write on, every watch event comes late.
    DelayWatches,
    /// Events are withheld, then lost with their connections.
    DropWatches,
    ExpireWatches,
    /// Nothing is answered until a deadline of the host's own has passed.
    Mute,
    RestartApiServer,
    /// As from an API server that is starting: watches break, and every path is unknown.
    Unserved,
    /// kill -9, and a standby waits for the lease to expire.
    Failover,
    Reload,
}

impl Disturbance {
    pub const ALL: [Self; 13] = [
        Self::Crash,
        Self::LoseReply,
        Self::Answer(409),
        Self::Answer(429),
        Self::Answer(500),
        Self::DelayWatches,
        Self::Mute,
        Self::RestartApiServer,
        Self::Failover,
        Self::DropWatches,
        Self::ExpireWatches,
        Self::Reload,
        Self::Unserved,
    ];

    pub fn is_about_one_write(self) -> bool {
        matches!(self, Self::Crash | Self::LoseReply | Self::Answer(_))
    }
}

/// The writes that the host makes for jobs: not its lease, its Events, the nodes' history or its plugins' bookkeeping.
pub fn job_writes() -> Match {
    Match::writes().except("events").except("noderecords").when(|request| request.namespace != SYSTEM)
}

/// A host behind the proxy.
pub struct Stage<'a> {
    pub rig: &'a Rig,
    plugins: &'static str,
    host: RefCell<Option<Host>>,
}

impl<'a> Stage<'a> {
    pub async fn start(rig: &'a Rig, plugins: &'static str) -> Self {
        let stage = Self { rig, plugins, host: RefCell::default() };
        stage.host.replace(Some(stage.spawn_host().await));
        rig.wait_for_plugins().await;
        stage
    }

    /// Strikes at the given write, counted from now, and returns `false` if the run ends before it.
    pub async fn disturb(&self, disturbance: Disturbance, write: usize, ended: &CancellationToken) -> bool {
        let (rig, proxy, watches) = (self.rig, self.rig.proxy(), || Match::verb(Verb::Watch));
        let fault = match disturbance {
            Disturbance::LoseReply => Fault::LoseReply,
            Disturbance::Answer(code) => Fault::Answer(code),
            _ => Fault::HoldReply,
        };
        let rule = proxy.inject(job_writes().nth(write), fault);
        ended.run_until_cancelled(rule.hit()).await;
        if rule.hits() == 0 {
            return false;
        }
        match disturbance {
            Disturbance::LoseReply | Disturbance::Answer(_) => {}
            Disturbance::Crash => {
                self.host.take();
                // This spares the wait for the lease; `Failover` takes it.
                rig.delete("Lease", LEASE).await;
                self.host.replace(Some(self.spawn_host().await));
            }
            Disturbance::Failover => {
                self.host.take();
                self.host.replace(Some(self.spawn_host().await));
                ended.cancelled().await;
                eventually("the standby to lead", async || self.metric("phasegate_leader ").await == 1).await;
            }
            Disturbance::DelayWatches => {
                let _late = proxy.inject(watches(), Fault::DelayEvents(Duration::from_millis(300)));
                drop(rule);
                ended.cancelled().await;
            }
            Disturbance::DropWatches | Disturbance::ExpireWatches => {
                let withheld = proxy.inject(watches(), Fault::HoldEvents);
                drop(rule);
                // The write's own event may have passed already, and the job may need nothing more.
                ended.run_until_cancelled(withheld.hit()).await;
                match disturbance {
                    Disturbance::DropWatches => proxy.drop_watches(watches()),
                    _ => proxy.expire_watches(watches()),
                }
            }
            Disturbance::Unserved => {
                let unserved = proxy.inject(Match::all().except("leases"), Fault::Answer(404));
                proxy.drop_watches(watches());
                drop(rule);
                eventually("each watch to fail several times", async || unserved.hits() >= 40).await;
            }
            Disturbance::Mute => {
                let (_mute, unanswered) = (proxy.mute(), async || self.metric(r#"code="none""#).await);
                let before = unanswered().await;
                eventually("the host to give up on a request", async || unanswered().await > before).await;
            }
            Disturbance::RestartApiServer => {
                rig.cluster.stop_api_server();
                drop(rule);
                rig.cluster.start_api_server().await.unwrap();
            }
            Disturbance::Reload => {
                let _slow = proxy.inject(job_writes(), Fault::Delay(Duration::from_millis(100)));
                drop(rule);
                for plugin in self.plugins.split(',') {
                    let digest = crate::host::ship_anew(rig, plugin).await;
                    assert_eq!(rig.plugin_ready(plugin).await["digest"], digest);
                }
            }
        }
        true
    }

    async fn spawn_host(&self) -> Host {
        self.rig.spawn_host("host", &self.rig.host_kubeconfig().await, &[]).await
    }

    async fn metric(&self, words: &str) -> u64 {
        let url = format!("http://{}/metrics", self.host.borrow().as_ref().unwrap().port);
        crate::host::metric_at(&url, &[words]).await
    }
}
