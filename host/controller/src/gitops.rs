//! Tells a job that somebody would create again, if it were deleted, from one that would stay away.

use phasegate_cluster::Object;

/// Labels and annotations by which these tools know their own objects.
const TRACKING_KEYS: [&str; 11] = [
    // Argo CD from 3.0, and before.
    "argocd.argoproj.io/tracking-id",
    "argocd.argoproj.io/instance",
    "app.kubernetes.io/instance",
    // Flux.
    "kustomize.toolkit.fluxcd.io/name",
    "helm.toolkit.fluxcd.io/name",
    // Helm, and any tool that follows its convention.
    "meta.helm.sh/release-name",
    "app.kubernetes.io/managed-by",
    // Rancher's Fleet, Config Sync, kapp, and `kubectl apply --prune`.
    "objectset.rio.cattle.io/hash",
    "config.k8s.io/owning-inventory",
    "kapp.k14s.io/app",
    "applyset.kubernetes.io/part-of",
];

pub fn would_return(job: &Object) -> bool {
    let is_tracked = |key: &&str| job.labels.contains_key(*key) || job.annotations().contains_key(*key);
    TRACKING_KEYS.iter().any(is_tracked) || !job.string_at("/metadata/ownerReferences/0/uid").is_empty()
}

#[cfg(test)]
mod tests {
    use phasegate_contract::Kind;
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_job_returns_if_a_tool_tracks_it_or_it_has_an_owner() {
        let returns = |mut metadata: Value| {
            json_patch::merge(&mut metadata, &json!({"name": "a", "uid": "1", "resourceVersion": "1"}));
            let text = json!({"metadata": metadata}).to_string();
            would_return(&Object::parse(&Kind::new("example.com/v1", "Backup").into(), &text).unwrap())
        };
        assert!(returns(json!({"labels": {"kustomize.toolkit.fluxcd.io/name": "fleet"}})));
        assert!(returns(json!({"annotations": {"argocd.argoproj.io/tracking-id": "fleet:a"}})));
        assert!(returns(json!({"ownerReferences": [{"uid": "2"}]})));
        assert!(!returns(json!({"annotations": {phasegate_api::names::annotation::LAST_APPLIED: "{}"}})));
    }
}
