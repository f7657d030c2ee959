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
/// The Lease, in the host's namespace, whose holder leads.
pub const LEASE: &str = "phasegate";
/// The admission policy that proves who has steered an object, and who is a job's author.
pub const STEERING_POLICY: &str = "phasegate-steering";
/// The admission policy, and its binding, that say who may change which fields of a NodeRollout.
pub const ROLLOUT_POLICY: &str = "phasegate-rollouts";
/// The binding that puts a plugin's jobs under [`STEERING_POLICY`].
pub fn steering_binding(plugin: &str) -> String {
    format!("{STEERING_POLICY}.{plugin}")
}
/// The admission webhook's configuration, and its Service in the host's namespace.
pub const WEBHOOK: &str = "phasegate-webhook";
/// The Secret, in the host's namespace, that has the webhook's certificate and key.
pub const WEBHOOK_SECRET: &str = "phasegate-webhook-tls";

/// Where each node renews the Lease of its own name.
pub const NODE_LEASE_NAMESPACE: &str = "kube-node-lease";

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
    /// On a NodeRollout, a NodeTask and a step's pod or object: the job's UID.
    pub const JOB_UID: &str = "phasegate.dev/job-uid";
    /// On a job that `job revert` made: the UID of the job that it takes back. Anyone can write it.
    pub const REVERT_OF: &str = "phasegate.dev/revert-of";
    /// The number of a node's wave in the job that a revert takes back. No Node has it; the revert's waves select
    /// their nodes as if each did.
    pub const ORIGINAL_WAVE: &str = "phasegate.dev/original-wave";
    pub const SIMULATED: &str = "phasegate.dev/simulated";
    pub const SIMULATE_FAIL: &str = "phasegate.dev/simulate-fail";
    pub const SIMULATE_SILENT: &str = "phasegate.dev/simulate-silent";
    pub const SIMULATE_REBOOT_NEEDED: &str = "phasegate.dev/simulate-reboot-needed";
    pub const SIMULATE_STAYS_DOWN: &str = "phasegate.dev/simulate-stays-down";
    pub const SIMULATE_OUTPUT: &str = "phasegate.dev/simulate-output";
    pub const SIMULATE_EXIT_CODE: &str = "phasegate.dev/simulate-exit-code";
}

pub mod annotation {
    /// On a job: rollout policy, as YAML.
    pub const ROLLOUT: &str = "phasegate.dev/rollout";
    /// On a revert: a JSON list of [`Group`](crate::revert::Group), which says what each node goes back to.
    pub const REVERT_GROUPS: &str = "phasegate.dev/revert-groups";
    /// All that a job's author writes, beside the spec, that is frozen with the job's plan.
    pub const PLANNED: [&str; 3] = [ROLLOUT, REVERT_GROUPS, AUTHOR];
    /// On a job: the user who stands for it as it is written. Admission lets nobody write another's name.
    pub const AUTHOR: &str = "phasegate.dev/author";
    /// On a NodeRollout, a job or a node: [who has steered it](crate::steering).
    pub const STEERING: &str = "phasegate.dev/steering";
    /// On a NodeRollout that has outlived its `ttlAfterFinished`, and whose job must stay: its tasks are deleted.
    pub const TASKS_REMOVED: &str = "phasegate.dev/tasks-removed";
    /// On a job that `job retry` made: the name of the job that it is a copy of.
    pub const RETRY_OF: &str = "phasegate.dev/retry-of";
    /// On a job: a JSON list of [`JobWait`](crate::JobWait), written by the host.
    pub const WAITING: &str = "phasegate.dev/waiting";
    /// On a job: the kind, name and UID that it had when the host first saw it. A restored copy has another UID.
    pub const ADOPTED: &str = "phasegate.dev/adopted";
    /// On a node job: the latest `metadata.generation` that the host has looked at.
    pub const OBSERVED_GENERATION: &str = "phasegate.dev/observed-generation";
    /// On a node job that was edited too late: a sentence that says so.
    pub const UNAPPLIED_EDIT: &str = "phasegate.dev/unapplied-edit";
    /// On a job: any value but `false` pauses its rollout, or holds the start of a job without nodes.
    pub const PAUSED: &str = "phasegate.dev/paused";
    /// Whether this value of [`PAUSED`] pauses.
    pub fn pauses(value: &str) -> bool {
        !["", "false"].contains(&value)
    }
    /// On a node job, or a standing job: why it is cancelled.
    pub const CANCELLED: &str = "phasegate.dev/cancelled";
    /// On a standing job: `failed` or `all`. Its plugin takes the request off, as it does [`CANCELLED`].
    pub const RETRY: &str = "phasegate.dev/retry";
    /// On the frozen copy of a standing job: the goal of the run.
    pub const RUN: &str = phasegate_contract::JobRun::ANNOTATION;
    /// On a NodeRollout of a standing job: why it starts no further node. Changes that have begun go on.
    pub const OUTDATED: &str = "phasegate.dev/outdated";
    /// All that Phasegate writes on a job. It is no part of what the job asks for, so no copy has it.
    pub const HOST_WRITTEN: [&str; 9] =
        [WAITING, ADOPTED, OBSERVED_GENERATION, UNAPPLIED_EDIT, PAUSED, CANCELLED, RETRY, STEERING, RUN];
    /// On a node job that goes on with another's work: `true` lets any node be the canary if `canary.selector` matches none.
    pub const ANY_CANARY: &str = "phasegate.dev/any-canary";
    /// On a job: the field managers, with commas between, of controllers that wrote its status and have been turned off.
    pub const TAKEN_FROM: &str = "phasegate.dev/taken-from";
    /// On a step's pod or object: the step's name. Its task is its owner.
    pub const STEP: &str = "phasegate.dev/step";
    /// On a NodeRollout: the keys of its policy that `job set` has changed, with commas between. A retry keeps them.
    pub const SET_KEYS: &str = "phasegate.dev/set-keys";
    /// On a NodeRollout that was planned anew: its last resourceVersion under the plan before.
    pub const REPLANNED_FROM: &str = "phasegate.dev/replanned-from";
    /// On the host's Lease: a JSON list of [`Trouble`](crate::Trouble).
    pub const TROUBLES: &str = "phasegate.dev/troubles";
    /// On a plugin's ConfigMap, and on its PluginStatus in Git: any text that changes with each version.
    /// On the host's Lease: the version of its holder.
    pub const VERSION: &str = "phasegate.dev/version";
    /// On a CRD that a push has made wide enough for two versions of a plugin: the digest of the newer one.
    pub const BRIDGE_TO: &str = "phasegate.dev/bridge-to";
    /// On a node: the task whose cordon this is.
    pub const CORDONED_BY: &str = "phasegate.dev/cordoned-by";
    /// On a node that a task has left broken: a [`BrokenMark`](crate::BrokenMark), as JSON.
    pub const BROKEN: &str = "phasegate.dev/broken";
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
