//! Why a plugin was refused, and why a call gave no answer.

use phasegate_api::Bytes;
use phasegate_contract::Duration;

/// Why a component or its configuration cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LoadError {
    #[error("{0}")]
    TooLarge(String),
    /// Not WebAssembly, or damaged.
    #[error("{0}")]
    Corrupt(String),
    /// WebAssembly, but not a plugin for this host.
    #[error("{0}")]
    WrongContract(String),
    #[error("{0}")]
    Keys(String),
    #[error("{0}")]
    Signature(String),
    #[error("{0}")]
    Compile(String),
    /// A call that loading makes did not return.
    #[error("{export} failed: {error}")]
    Call { export: &'static str, error: CallError },
    #[error("the manifest is invalid: {0}")]
    Manifest(String),
    #[error("the configuration is invalid: {0}")]
    Config(String),
    #[error(
        "plugin {plugin:?} asks to {}, which its grants do not allow; add that under grants in its config.yaml",
        missing.join(" and to ")
    )]
    NotGranted { plugin: String, missing: Vec<String> },
    /// `check-settings` refused, with this message.
    #[error("the plugin refuses its settings: {}", phasegate_api::yaml::explain_unknown_key(.0, ""))]
    Settings(String),
    /// The machine's fault, not the plugin's, so another try may work.
    #[error("{0}")]
    Host(String),
}

impl LoadError {
    /// For conditions and Events.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::TooLarge(_) => "TooLarge",
            Self::Corrupt(_) => "InvalidComponent",
            Self::WrongContract(_) => "WrongContract",
            Self::Keys(_) => "InvalidSigningKeys",
            Self::Signature(_) => "SignatureRefused",
            Self::Compile(_) => "CompileFailed",
            Self::Call { .. } => "CallFailed",
            Self::Manifest(_) => "InvalidManifest",
            Self::Config(_) => "InvalidConfig",
            Self::NotGranted { .. } => "NotGranted",
            Self::Settings(_) => "InvalidSettings",
            Self::Host(_) => "HostError",
        }
    }
}

/// Why a call has no result. Nothing that the call asked for may be done.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CallError {
    /// A read is not cached yet. This is no fault: call again once it is.
    #[error("{0}")]
    Unavailable(String),
    /// The plugin returned this error.
    #[error("{0}")]
    Plugin(String),
    #[error("the plugin ran past its time limit of {0} (limits.time)")]
    Time(Duration),
    #[error("the plugin needs more than its memory limit of {0} (limits.memory)")]
    Memory(Bytes),
    /// The plugin read, returned or asked for too much.
    #[error("{0}")]
    Limit(String),
    #[error("the plugin crashed: {0}")]
    Trap(String),
    /// What it returned or passed to the host does not fit the contract.
    #[error("{0}")]
    Malformed(String),
    /// A read, effect or plan outside its grants.
    #[error("{0}")]
    Denied(String),
    #[error(
        "the plugin would move the job from phase {from:?} to {to:?}, which its manifest's transitions do not allow"
    )]
    Transition { from: String, to: String },
    /// The host's own failure.
    #[error("{0}")]
    Host(String),
}

impl CallError {
    /// Whether the same call can succeed later without any change to the plugin or the job.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unavailable(_))
    }

    /// For metrics.
    pub fn label(&self) -> &'static str {
        match self {
            Self::Unavailable(_) => "unavailable",
            Self::Plugin(_) => "error",
            Self::Time(_) => "time",
            Self::Memory(_) => "memory",
            Self::Limit(_) => "limit",
            Self::Trap(_) => "trap",
            Self::Malformed(_) => "malformed",
            Self::Denied(_) => "denied",
            Self::Transition { .. } => "transition",
            Self::Host(_) => "host",
        }
    }

    /// The refusal of something that a plugin "asks to" do.
    pub(crate) fn denied(what: impl std::fmt::Display) -> Self {
        Self::Denied(format!("the plugin asks to {what}, which its grants do not allow"))
    }

    /// Every part of the error that a plugin may have written.
    pub(crate) fn texts_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::Time(_) | Self::Memory(_) => Vec::new(),
            Self::Transition { from, to } => vec![from, to],
            Self::Unavailable(text)
            | Self::Plugin(text)
            | Self::Limit(text)
            | Self::Trap(text)
            | Self::Malformed(text)
            | Self::Denied(text)
            | Self::Host(text) => vec![text],
        }
    }
}
