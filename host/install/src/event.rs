//! What an operation has to tell the user while it runs.

use phasegate_api::{JobRef, yaml};
use phasegate_contract::{Duration, ObjectRef};

use crate::finding::Finding;

/// Receives each event as it happens, so that the user sees what was done even if a later step fails.
pub type Report<'a> = &'a (dyn Fn(Event) + Sync);

#[derive(Debug)]
pub enum Event {
    /// A CRD that someone else installed was not overwritten.
    ForeignCrdKept(ObjectRef),
    /// An installation left a CRD as it is, because these objects do not fit that of the component which runs.
    CrdKept {
        crd: String,
        findings: Vec<Finding>,
    },
    /// A CRD still fits both versions of its plugin: for the sake of these objects, or else because the host has not
    /// accepted the new one yet.
    BridgeLeft {
        crd: String,
        findings: Vec<Finding>,
    },
    /// A plugin's grants name a namespace that does not exist, so it got no role there.
    NamespaceMissing {
        plugin: String,
        namespace: String,
    },
    /// An installation did not replace a plugin with the bundled one.
    UpgradeSkipped {
        plugin: String,
        reason: SkipReason,
    },
    /// An installation went on without one of the plugins that `all` stands for.
    LeftOut {
        plugin: &'static str,
        why: String,
    },
    /// An upgrade kept the operator's grants, which lack some of the bundled defaults.
    GrantsKept {
        plugin: String,
        lacking: Vec<String>,
    },
    /// An installation wrote a bundled plugin.
    PluginWritten {
        plugin: String,
        change: PluginChange,
    },
    /// A bundled guard got its default configuration, under which it holds nothing.
    GuardNeedsSettings {
        plugin: String,
    },
    /// A new plugin got the `serveAs` that an installed one has for the same group.
    ServeAsInherited {
        plugin: String,
        group: String,
    },
    /// The chart's hook put the component into a plugin's ConfigMap.
    ComponentAdded {
        plugin: String,
    },
    /// A component cannot be pulled from this machine. The host may still reach its registry.
    PullFailed {
        reference: String,
        has_local_copy: bool,
        cause: Box<dyn std::error::Error + Send + Sync>,
    },
    /// A component that does not fit a ConfigMap is now in a registry.
    Uploaded {
        reference: String,
        bytes: usize,
    },
    /// A configuration that was saved from the cluster names this component, which the plugin no longer has.
    SavedReferenceIgnored(String),
    /// The operator's own `oci` names this component, which is shipped in place of the different local one.
    LocalComponentIgnored(String),
    /// A new guard came without a configuration, so it applies to every kind.
    GuardAppliesToAll,
    /// The host runs the version that was shipped.
    PluginReady {
        plugin: String,
        version: String,
        digest: String,
    },
    /// The jobs of the kind that was shipped wait for a guard that it requires, as the host explains here.
    RequirementsUnmet(String),
    /// The guard that was shipped names kinds that no plugin serves, as the host explains here.
    KindsUnserved(String),
    /// A plugin whose ConfigMap had been deleted got the `requires` that it still ran with.
    RequirementsKept {
        plugin: String,
        guards: Vec<String>,
    },
    RolloutCancelled(ObjectRef),
    /// These jobs lost their plugin's finalizer without its clean-up.
    CleanUpSkipped(Vec<ObjectRef>),
    /// A job had not ended when Phasegate was uninstalled.
    JobUnfinished {
        kind: String,
        name: String,
    },
    /// A node had a claimed task when Phasegate was uninstalled, or its plugin was removed by force.
    NodeInterrupted {
        node: String,
        job: JobRef,
    },
    NodeUncordoned(ObjectRef),
    /// Uninstalling leaves the mark and the cordon on a broken node.
    NodeStaysBroken(ObjectRef),
    /// An enrolled agent will not verify the API server, because the operator's kubeconfig does not.
    ServerNotVerified,
    /// The API server gave an enrolled agent a shorter-lived token than was asked for.
    TokenLifetimeLimited(Duration),
}

#[derive(Debug)]
pub enum SkipReason {
    UnreadableConfig(yaml::Error),
    FromRegistry,
    /// It has a bundled guard's name, and its component is no release of that guard.
    OtherPlugin,
    /// The signature would not fit the bundled component.
    Signed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PluginChange {
    Installed,
    Upgraded,
    Unchanged,
}
