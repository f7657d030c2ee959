//! Reasons not to detach a pod.

use phasegate_sdk::{Kind, LabelSelector, Labels, Object, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::HASH;
use super::workload::{Replicas, Workload};
use crate::api::{Problem, Reason};
use crate::objects::{Pod, is_controlled_by, kinds};
use crate::pass::Pass;

/// Something in the job's namespace that chooses pods by label.
pub struct Selector {
    /// The object that has this selector, as `Kind/name`.
    of: String,
    labels: LabelSelector,
    /// Whether the object is a controller, which adopts any matching pod that has no controller.
    adopts: bool,
}

#[derive(Default, Deserialize)]
struct Selecting<T> {
    selector: Option<T>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NetworkPolicySpec {
    pod_selector: LabelSelector,
    ingress: Vec<Rule>,
    egress: Vec<Rule>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Rule {
    #[serde(rename = "from", alias = "to")]
    peers: Vec<Peer>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Peer {
    pod_selector: Option<LabelSelector>,
}

pub fn find(pass: &mut Pass, workload: &Workload, replicas: &Replicas, origin: &Pod) -> Result<Option<Problem>> {
    let cannot = |why: String| Ok(Some(Reason::CannotDetach.because(why)));
    let set = replicas.set.name();
    if !replicas.set.spec.selector.match_labels.contains_key(HASH) {
        return cannot(format!("ReplicaSet/{set} does not select by {HASH}, so it would keep the pod"));
    }
    if !is_controlled_by(origin, &replicas.set.metadata.uid)
        || !replicas.set.spec.selector.matches(&origin.metadata.labels)
    {
        return cannot(format!("it has left ReplicaSet/{set}"));
    }
    if workload.max_surge() == 0 {
        let rule = if workload.recreates() { "the strategy Recreate" } else { "maxSurge: 0" };
        return cannot(format!("{} has {rule}, so its pods must not overlap", workload.name()));
    }

    if pass.selectors.is_none() {
        pass.selectors = Some(selectors(pass)?);
    }
    let mut detached = origin.metadata.labels.clone();
    detached.remove(HASH);
    for Selector { of, labels, adopts } in pass.selectors.iter().flatten() {
        if *adopts && labels.matches(&detached) {
            return cannot(format!("{of} would adopt it"));
        }
        if !*adopts && labels.matches(&origin.metadata.labels) != labels.matches(&detached) {
            return cannot(format!("{of} selects by {HASH}, which a detached pod does not have"));
        }
    }
    Ok(None)
}

fn selectors(pass: &Pass) -> Result<Vec<Selector>> {
    let whole = |spec: Selecting<LabelSelector>| Vec::from_iter(spec.selector);
    let plain = |spec: Selecting<Labels>| {
        Vec::from_iter(spec.selector.map(|match_labels| LabelSelector { match_labels, ..LabelSelector::default() }))
    };
    let with_peers = |spec: NetworkPolicySpec| {
        let peers = spec.ingress.into_iter().chain(spec.egress).flat_map(|rule| rule.peers);
        peers.filter_map(|peer| peer.pod_selector).chain([spec.pod_selector]).collect()
    };
    let all = [
        read(pass, kinds::service(), false, plain)?,
        read(pass, kinds::disruption_budget(), false, whole)?,
        read(pass, kinds::network_policy(), false, with_peers)?,
        read(pass, kinds::replica_set(), true, whole)?,
        read(pass, kinds::daemon_set(), true, whole)?,
        read(pass, kinds::replication_controller(), true, plain)?,
    ];
    Ok(all.into_iter().flatten().collect())
}

fn read<Spec: DeserializeOwned + Default>(
    pass: &Pass,
    kind: Kind,
    adopts: bool,
    selectors_of: fn(Spec) -> Vec<LabelSelector>,
) -> Result<Vec<Selector>> {
    let mut found = Vec::new();
    for Object { metadata, spec, .. } in pass.cx.list::<Object<Spec>>(&pass.query(kind.clone()))? {
        let of = format!("{}/{}", kind.kind, metadata.name);
        found.extend(selectors_of(spec).into_iter().map(|labels| Selector { of: of.clone(), labels, adopts }));
    }
    Ok(found)
}
