//! Leaves out the nodes that need no upgrade.

use kubeedge::ALREADY_AT_VERSION;
use phasegate_sdk::{Node, Verdict};

use crate::Settings;
use crate::version::Version;

/// v1alpha1's mark on a node that is being upgraded.
const UPGRADING_LABEL: &str = "nodeupgradejob.operations.kubeedge.io/status";

pub fn verdict(settings: &Settings, node: &Node, target: &str, staged: bool) -> Verdict {
    let general = settings.verdict(node, staged);
    if general != Verdict::Accept {
        return general;
    }
    let reported = node.status.node_info.kubelet_version.as_str();
    // edgecore reports `<Kubernetes version>-kubeedge-<its own>`. k3s and others report only their own.
    let edgecore = reported.split_once("-kubeedge-").map(|(_, own)| own);
    let current = edgecore.unwrap_or(reported);
    if current == target {
        return Verdict::Skip(format!("{ALREADY_AT_VERSION} {target}"));
    }
    if !staged {
        return Verdict::Accept;
    }
    // On KubeEdge's nodes, a bare Kubernetes version says nothing about edgecore.
    let is_comparable = edgecore.is_some() || target.contains('+') || settings.other_fleet().is_some();
    match Version::parse(current).filter(|_| is_comparable) {
        None => Verdict::Skip(format!("the node's kubeletVersion {reported:?} names no version to compare")),
        version if version >= Version::parse(target) => Verdict::Skip(format!("{ALREADY_AT_VERSION} {current}")),
        _ if node.label(UPGRADING_LABEL).is_some() => {
            Verdict::Skip(format!("the node has the label {UPGRADING_LABEL}"))
        }
        _ => Verdict::Accept,
    }
}
