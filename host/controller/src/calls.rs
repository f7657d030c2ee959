//! Calls into a plugin about one job, with every read tracked.

use std::sync::Arc;

use jiff::Timestamp;
use phasegate_api::{JobRef, NodeRollout};
use phasegate_contract::{FieldSelector, JobKind, LabelSelector};
use phasegate_sandbox::{Call, CallError, Env, Found, Plugin, Reads, Scope, Unavailable};

use crate::cache::{Filter, Interest};
use crate::host::Host;

/// The setting of some calls about one job. All that they read goes to one [`Interest`].
///
/// ```text
/// let calls = Calls::new(&host, &job, &kind, &interest);
/// let passage = calls.finish(&plugin, plugin.can_downstream_phase(&calls.env, json).await)?;
/// ```
pub struct Calls {
    pub env: Env,
    reads: Arc<TrackedReads>,
}

impl Calls {
    pub fn new(host: &Arc<Host>, job: &JobRef, kind: &Arc<JobKind>, interest: &Arc<Interest>) -> Self {
        let reads = Arc::new(TrackedReads { host: host.clone(), job: job.clone(), interest: interest.clone() });
        Self { env: Env { reads: reads.clone(), now: Timestamp::now(), kind: kind.clone() }, reads }
    }

    /// Counts, logs and records a call, and gives its result.
    pub fn finish<T>(&self, plugin: &Plugin, Call { result, record }: Call<T>) -> Result<T, CallError> {
        let TrackedReads { host, job, .. } = &*self.reads;
        let (name, digest, export) = (plugin.name(), plugin.digest(), record.export());
        host.metrics.call(name, export, result.as_ref().err().map_or("ok", CallError::label), record.duration());
        crate::records::log(plugin, job, &record);
        match &result {
            Err(CallError::Unavailable(_)) => return result,
            Err(error) => tracing::warn!(%job, plugin = name, digest, export, %error, "a plugin call failed"),
            Ok(_) => {}
        }
        host.records.keep(plugin, job, record);
        result
    }
}

struct TrackedReads {
    host: Arc<Host>,
    job: JobRef,
    interest: Arc<Interest>,
}

impl Reads for TrackedReads {
    fn get(&self, scope: &Scope, namespace: Option<&str>, name: &str) -> Result<Option<Arc<str>>, Unavailable> {
        Ok(self.host.cache.store(scope).get(namespace, name, &self.interest)?.map(|object| object.json()))
    }

    fn list(
        &self,
        scope: &Scope,
        namespace: Option<&str>,
        labels: &LabelSelector,
        fields: &FieldSelector,
    ) -> Result<Vec<Found>, Unavailable> {
        let filter = Filter { namespace: namespace.map(Into::into), labels: labels.clone(), fields: fields.clone() };
        let objects = self.host.cache.store(scope).list(&filter, &self.interest)?;
        let found = objects.iter().map(|object| Found {
            namespace: object.namespace.clone(),
            name: object.name.clone(),
            json: object.json(),
        });
        Ok(found.collect())
    }

    fn progress(&self) -> Result<Option<Arc<str>>, Unavailable> {
        if let Some(progress) = self.host.board.read(&self.job.uid, &self.interest) {
            return Ok(Some(progress));
        }
        // At the start of a term, progress that exists but has not been worked out again must not read as none.
        let rollouts = self.host.cache.store_of::<NodeRollout>();
        let stored = rollouts.get(None, &NodeRollout::name_for(&self.job), &self.interest)?;
        let is_validated = |rollout: Arc<NodeRollout>| rollout.status.as_ref().is_some_and(|status| status.validated);
        match stored.filter(|rollout| rollout.view().map_or(true, is_validated)) {
            Some(rollout) => Err(Unavailable(format!("the host has not read NodeRollout {} yet", rollout.name))),
            None => Ok(None),
        }
    }
}
