//! Builds the input of plugin calls from what the cache holds.

use std::collections::HashMap;
use std::sync::Arc;

use k8s_openapi::api::core::v1::Node;
use phasegate_api::{JobRef, NodeRollout, World};
use phasegate_contract::{JobKind, Progress};
use phasegate_sandbox::{LiveJob, RemainingWork};

use crate::host::Host;
use phasegate_cluster::{Interest, Object};

pub fn live_job(object: &Object, kind: &Arc<JobKind>, owner_world: World) -> LiveJob {
    LiveJob {
        json: object.json(),
        kind: kind.clone(),
        owner_world,
        phase: object.string_at(&kind.phase_field),
        deleting: object.deleting,
        finalizers: object.finalizers.clone(),
    }
}

/// The unfinished nodes of a job's rollout, with their results so far. `None` if the job has no rollout.
///
/// Beyond `max_nodes`, the last targets are kept, as they are the most likely still to be asked about.
pub fn remaining_work(host: &Host, job: &JobRef, max_nodes: usize) -> Option<RemainingWork> {
    let rollout = host.cache.store_of::<NodeRollout>().peek(None, &NodeRollout::name_for(job))?;
    let rollout = rollout.view::<NodeRollout>().ok()?;
    let progress = host.progress.read(&job.uid, &Interest::new());
    let progress: Progress = progress.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
    let progress: HashMap<_, _> = progress.nodes.iter().map(|node| (&node.name, node)).collect();
    let nodes = host.cache.store_of::<Node>();
    let unfinished = rollout.spec.targets.iter().filter_map(|target| {
        let results = match progress.get(&target.name) {
            Some(node) if node.state.is_final() => return None,
            Some(node) => node.results.clone(),
            None => Vec::new(),
        };
        let node = nodes.peek(None, &target.name).filter(|node| node.uid == target.uid)?;
        Some((node.json(), results))
    });
    let mut targets: Vec<_> = unfinished.rev().take(max_nodes).collect();
    targets.reverse();
    Some(RemainingWork::new(&rollout.spec, targets))
}
