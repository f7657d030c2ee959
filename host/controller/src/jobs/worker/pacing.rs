//! Feeds a job's [`Pace`] with what its passes read and write, and reports the job while it is slowed.

use std::sync::Arc;

use phasegate_api::JobWait;
use phasegate_contract::EventType;
use phasegate_sandbox::Plugin;
use phasegate_sandbox::settling::Differ;
use tokio::time::Instant;

use super::JobContext;
use crate::annotations::wait;
use crate::host::Host;
use crate::jobs::pace::{Pace, Writer};
use crate::jobs::writes::Writes;
use crate::slowed::SlowedJob;

/// Takes the sensitive values that a call has seen out of a text.
pub type Scrub<'a> = &'a (dyn Fn(&str) -> String + Sync);

#[derive(Default)]
pub struct Pacing {
    pace: Pace,
    /// The plugin that the pace is about, and whether the job was being deleted.
    subject: Option<(Arc<Plugin>, bool)>,
    report: Option<SlowedJob>,
}

impl Pacing {
    /// Another version or configuration of the plugin gets a fresh start, and so does the job's deletion.
    pub fn begin(&mut self, cx: &JobContext) {
        let (plugin, deleting) = (&cx.owner.plugin, cx.job.deleting);
        if !self.subject.as_ref().is_some_and(|(last, was)| Arc::ptr_eq(last, plugin) && *was == deleting) {
            *self = Self { subject: Some((plugin.clone(), deleting)), ..Self::default() };
        }
    }

    /// Called when the pass has made its calls. It does nothing the second time.
    pub fn read(&mut self, cx: &JobContext) {
        if let Some(mut versions) = cx.calls.take_versions() {
            versions.object(&cx.job.uid, cx.job.version);
            self.pace.read(versions, Instant::now());
        }
    }

    pub fn is_slowed(&self) -> bool {
        self.pace.cause().is_some()
    }

    pub fn hold(&mut self, writer: Writer) -> Option<Instant> {
        self.pace.hold(writer, Instant::now())
    }

    pub fn settles_at(&self) -> Option<Instant> {
        self.pace.settles_at()
    }

    pub fn wrote(&mut self, host: &Host, cx: &JobContext, writer: Writer, writes: &Writes, scrub: Scrub) {
        if writes.count() == 0 {
            return;
        }
        let differ = Differ { job_uid: &cx.job.uid, kind: &cx.owner.kind, scrub };
        self.pace.wrote(writer, writes.count(), &writes.versions, || writes.changes(&differ), Instant::now());
        let Some(message) = self.pace.cause().map(|cause| message(&cx.reference.to_string(), cause)) else { return };
        if self.report.as_ref().is_none_or(|report| report.message != message) {
            tracing::warn!(plugin = cx.owner.plugin.name(), "{message}");
            host.events.publish_throttled(&cx.job.reference(), EventType::Warning, "Slowed", &message);
            self.report = Some(host.slowed.report(cx.owner.plugin.name(), message));
        }
    }

    pub fn wait(&self, cx: &JobContext) -> Option<JobWait> {
        Some(wait(cx.owner.plugin.name(), message("the job", self.pace.cause()?)))
    }
}

fn message(job: &str, cause: &str) -> String {
    format!("{job} is slowed to one write a second, because it keeps changing only through its own writes: {cause}")
}
