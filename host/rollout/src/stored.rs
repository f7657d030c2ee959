//! A NodeRollout as the API server has it.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use phasegate_api::{NodeRollout, names};
use serde::Deserialize;

use crate::meta::Meta;
use crate::run_id::RunId;

#[derive(Debug)]
pub(crate) struct StoredRollout {
    pub run: RunId,
    pub meta: Meta,
    /// Or why it cannot be read.
    pub rollout: Result<Arc<NodeRollout>, String>,
    pub json: Arc<str>,
}

impl StoredRollout {
    /// `None` for a NodeRollout that is no run's, such as a copy under another name.
    pub fn read(json: Arc<str>) -> serde_json::Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Unreadable {
            metadata: ObjectMeta,
        }
        let meta = |metadata| Meta::new(names::API_VERSION, "NodeRollout", metadata);
        Ok(match serde_json::from_str::<NodeRollout>(&json) {
            Ok(rollout) if rollout.metadata.name != Some(NodeRollout::name_for(&rollout.spec.job)) => None,
            Ok(rollout) => {
                let (run, meta) = (RunId::of_job(&rollout.spec.job.uid), meta(&rollout.metadata));
                Some(Self { run, meta, rollout: Ok(Arc::new(rollout)), json })
            }
            Err(error) => {
                let Unreadable { metadata } = serde_json::from_str(&json)?;
                let job_uid = metadata.labels.as_ref().and_then(|labels| labels.get(names::label::JOB_UID));
                let (meta, rollout) = (meta(&metadata), Err(error.to_string()));
                job_uid.map(|uid| Self { run: RunId::of_job(uid), meta, rollout, json })
            }
        })
    }
}
