//! Labels, annotations, finalizers and object names that are part of the public surface.

pub const GROUP: &str = "phasegate.dev";
pub const API_VERSION: &str = "phasegate.dev/v1alpha1";
pub const DEFAULT_NAMESPACE: &str = "phasegate-system";
/// The field manager of the host's and the command line's writes.
pub const MANAGER: &str = "phasegate";
pub const HOST_SERVICE_ACCOUNT: &str = "phasegate";
pub const AGENT_SERVICE_ACCOUNT: &str = "phasegate-agent";
/// The ConfigMap, in the host's namespace, whose values are the public keys that plugins must be signed with.
pub const SIGNING_KEYS: &str = "phasegate-signing-keys";

/// Keys of a plugin's ConfigMap.
pub mod key {
    pub const COMPONENT: &str = "plugin.wasm";
    pub const CONFIG: &str = "config.yaml";
    pub const SIGNATURE: &str = "plugin.wasm.sig";
}

pub mod label {
    /// `"true"` makes a ConfigMap a plugin.
    pub const PLUGIN: &str = "phasegate.dev/plugin";
    /// On a kept revision: the plugin's name.
    pub const REVISION_OF: &str = "phasegate.dev/revision-of";
    /// On a NodeRollout, a NodeTask and a step's pod: the job's UID.
    pub const JOB_UID: &str = "phasegate.dev/job-uid";
    pub const SIMULATED: &str = "phasegate.dev/simulated";
    pub const SIMULATE_FAIL: &str = "phasegate.dev/simulate-fail";
    pub const SIMULATE_SILENT: &str = "phasegate.dev/simulate-silent";
}

pub mod annotation {
    /// On a job: rollout policy, as YAML.
    pub const ROLLOUT: &str = "phasegate.dev/rollout";
    /// On a job: a JSON list of [`JobWait`](crate::JobWait), written by the host.
    pub const WAITING: &str = "phasegate.dev/waiting";
    /// On a node: the task whose cordon this is.
    pub const CORDONED_BY: &str = "phasegate.dev/cordoned-by";
    /// kubectl's copy of a whole manifest, sensitive fields included.
    pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
}

/// On every NodeRollout and NodeTask, and on a node job whose manifest names no finalizer.
pub const FINALIZER: &str = "phasegate.dev/rollout";

/// A valid object name made of readable words and a hash of `identity`, which makes it unique.
pub fn derived(words: &[&str], identity: &[&str]) -> String {
    let clean = |word: &&str| -> String {
        let word: String = word
            .chars()
            .take(40)
            .map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' })
            .collect();
        word.trim_matches('-').to_owned()
    };
    let hash = crate::digest(identity.join("\0").as_bytes())["sha256:".len()..][..12].to_owned();
    words.iter().map(clean).filter(|word| !word.is_empty()).chain([hash]).collect::<Vec<_>>().join("-")
}

#[cfg(test)]
mod tests {
    use super::derived;

    #[test]
    fn derived_names_are_valid_and_differ_by_identity() {
        let name = derived(&["Upgrade", "edge.example.com", "..."], &["a", "b"]);
        assert!(name.starts_with("upgrade-edge-example-com-"), "{name}");
        assert_ne!(name, derived(&["Upgrade", "edge.example.com", "..."], &["ab", ""]));
        assert_eq!(derived(&[&"n".repeat(253)], &[]).len(), 53);
    }
}
