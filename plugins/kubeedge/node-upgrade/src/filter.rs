//! Leaves out the nodes that need no upgrade, and refuses those that must not go back.

use kubeedge::{ALREADY_AT_VERSION, is_staged};
use phasegate_sdk::{Job, Node, Verdict, Version};

use crate::revert::from_version;
use crate::{NodeUpgrade, Settings};

/// v1alpha1's mark on a node that is being upgraded.
const UPGRADING_LABEL: &str = "nodeupgradejob.operations.kubeedge.io/status";
const CONTROL_PLANE: &str = "node-role.kubernetes.io/control-plane";
/// An annotation, because KubeEdge's own CRD would drop a field.
const ALLOW_DOWNGRADE: &str = "phasegate.dev/allow-downgrade";

pub fn allows_downgrade(job: &Job<NodeUpgrade>) -> bool {
    job.annotation(ALLOW_DOWNGRADE) == Some("true")
}

/// edgecore reports `<Kubernetes version>-kubeedge-<its own>`.
fn edgecore_version(node: &Node) -> Option<&str> {
    node.status.node_info.kubelet_version.split_once("-kubeedge-").map(|(_, own)| own)
}

/// The version of what an upgrade replaces. k3s and others report only their own.
pub fn running_version(node: &Node) -> &str {
    edgecore_version(node).unwrap_or(&node.status.node_info.kubelet_version)
}

pub fn runs_k3s(node: &Node) -> bool {
    Version::parse(running_version(node)).is_some_and(|version| version.is_k3s())
}

pub fn verdict(settings: &Settings, job: &Job<NodeUpgrade>, node: &Node) -> Verdict {
    let (target, staged) = (job.spec.version.as_str(), is_staged(job));
    let general = settings.verdict(node, staged);
    if general != Verdict::Accept {
        return general;
    }
    let (edgecore, current) = (edgecore_version(node), running_version(node));
    let (running, wanted) = (Version::parse(current), Version::parse(target));
    if current == target || (running.is_some() && running == wanted) {
        return Verdict::Skip(format!("{ALREADY_AT_VERSION} {target}"));
    }
    let is_k3s = runs_k3s(node);
    // Any other Node may show the version of a kubelet that is not the service, so only its agent can tell.
    if let Some(from) = from_version(job).filter(|_| edgecore.is_some() || is_k3s) {
        if current != from && (running.is_none() || running != Version::parse(from)) {
            return Verdict::Skip(format!("the node has changed since: it shows {current}, not {from}"));
        }
        let minor = |version: &Option<Version>| version.as_ref().map(|it| (it.numbers()[0], it.numbers()[1]));
        if is_k3s && minor(&running) > minor(&wanted) && node.label(CONTROL_PLANE).is_some() {
            return Verdict::Reject(format!(
                "a k3s server needs a snapshot of its datastore to go back a minor version, to {target}"
            ));
        }
    }
    let is_unasked_downgrade = running > wanted && !allows_downgrade(job);
    if !staged && is_k3s && is_unasked_downgrade {
        return Verdict::Reject(format!(
            "{target} is lower than the node's {current}; to downgrade k3s, annotate the job {ALLOW_DOWNGRADE}=true"
        ));
    }
    if !staged {
        return Verdict::Accept;
    }
    // On KubeEdge's nodes, a bare Kubernetes version says nothing about edgecore.
    let is_comparable = edgecore.is_some() || is_k3s || target.contains('+') || settings.other_fleet().is_some();
    if running.is_none() || !is_comparable {
        let reported = &node.status.node_info.kubelet_version;
        Verdict::Skip(format!("the node's kubeletVersion {reported:?} names no version to compare"))
    } else if is_unasked_downgrade {
        Verdict::Skip(format!("{ALREADY_AT_VERSION} {current}"))
    } else if node.label(UPGRADING_LABEL).is_some() {
        Verdict::Skip(format!("the node has the label {UPGRADING_LABEL}"))
    } else {
        Verdict::Accept
    }
}
