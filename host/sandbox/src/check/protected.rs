//! What no grant makes writable, because it would let a plugin widen its own rights.

use phasegate_api::names::{self, label};
use phasegate_contract::{Kind, Labels, ObjectRef};

/// The label of a ConfigMap through which the command line asks the host for records.
pub const RECORD_REQUEST: &str = "phasegate.dev/record-request";

pub fn is_own_kind(kind: &Kind) -> bool {
    kind.group() == names::GROUP
        && ["NodeRecord", "NodeRollout", "NodeTask", "PluginStatus"]
            .iter()
            .any(|own| kind.kind.eq_ignore_ascii_case(own))
}

/// The host's own kinds and those built into Kubernetes.
pub fn is_reserved(kind: &Kind) -> bool {
    let group = kind.group();
    is_own_kind(kind) || !group.contains('.') || group.ends_with(".k8s.io")
}

pub fn is_config_map(kind: &Kind) -> bool {
    kind.group().is_empty() && kind.kind.eq_ignore_ascii_case("ConfigMap")
}

pub fn is_pod(kind: &Kind) -> bool {
    kind.group().is_empty() && kind.kind.eq_ignore_ascii_case("Pod")
}

/// The host's and the agents' workloads and pods, their accounts, roles and policies, our definitions, and the Lease.
pub fn is_installed_object(target: &ObjectRef, host_namespace: &str) -> bool {
    let (kind, name) = (target.kind(), target.name.as_str());
    let has_our_name =
        name.strip_prefix("phasegate").is_some_and(|rest| rest.is_empty() || rest.starts_with(['-', ':']))
            || name.ends_with(".phasegate.dev");
    match target.namespace.as_deref() {
        Some(namespace) if namespace == host_namespace => {
            kind.group() == "coordination.k8s.io" || (has_our_name && is_reserved(&kind))
        }
        Some(_) => false,
        None if kind.group().is_empty() => kind.kind.eq_ignore_ascii_case("Namespace") && name == host_namespace,
        None => has_our_name && is_reserved(&kind),
    }
}

/// In any namespace, since another host may live there.
pub fn is_host_config_map(name: &str, labels: &Labels) -> bool {
    name == names::SIGNING_KEYS
        || [label::PLUGIN, label::REVISION_OF, RECORD_REQUEST].iter().any(|key| labels.contains_key(*key))
}
