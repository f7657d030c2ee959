//! Why a version of a plugin does not run.

use phasegate_cluster::ApiError;
use phasegate_sandbox::LoadError;

use crate::registry::KindClaimed;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct LoadFailure {
    /// The reason of the `Ready` condition.
    pub reason: &'static str,
    pub message: String,
    /// Whether the same source might load if tried again.
    pub is_transient: bool,
}

impl LoadFailure {
    pub fn permanent(reason: &'static str, message: String) -> Self {
        Self { reason, message, is_transient: false }
    }

    pub fn transient(reason: &'static str, message: String) -> Self {
        Self { reason, message, is_transient: true }
    }
}

impl From<LoadError> for LoadFailure {
    fn from(error: LoadError) -> Self {
        Self { reason: error.reason(), message: error.to_string(), is_transient: matches!(error, LoadError::Host(_)) }
    }
}

impl From<ApiError> for LoadFailure {
    fn from(error: ApiError) -> Self {
        Self::transient("ApiError", error.to_string())
    }
}

impl From<KindClaimed> for LoadFailure {
    fn from(error: KindClaimed) -> Self {
        Self::transient("KindClaimed", error.to_string())
    }
}
