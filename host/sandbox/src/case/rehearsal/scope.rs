//! Which kinds have namespaces. A live host asks the API server, and refuses a write that does not fit.

use phasegate_contract::ObjectRef;

const NAMESPACED_GROUPS: [&str; 5] = ["apps", "autoscaling", "batch", "coordination.k8s.io", "policy"];
const CLUSTER_SCOPED_CORE_KINDS: [&str; 3] = ["Namespace", "Node", "PersistentVolume"];

/// Why the host would refuse to write to `target`. Only the commonest groups of Kubernetes are known.
pub(super) fn misplaced(target: &ObjectRef) -> Option<String> {
    let is_namespaced = match target.kind().group() {
        "" => !CLUSTER_SCOPED_CORE_KINDS.contains(&target.kind.as_str()),
        group if NAMESPACED_GROUPS.contains(&group) => true,
        _ => return None,
    };
    let need = if is_namespaced { "needs a namespace" } else { "takes no namespace" };
    (is_namespaced != target.namespace.is_some()).then(|| format!("{target} {need}"))
}
