//! What an evaluation needs from whoever runs it, and what it tells them.

use crate::{Call, CallError, Env, Plugin, Record};

/// Supplies the surroundings of some calls about one job, and hears how each went.
pub trait Caller: Sync {
    fn env(&self) -> &Env;

    /// Receives the record of every call, failed ones included.
    fn record(&self, plugin: &Plugin, record: Record);

    /// Receives what the job's user should be told.
    fn notify(&self, notice: Notice);

    /// Passes a call's record to [`Self::record`] and returns its result.
    fn finish<T>(&self, plugin: &Plugin, Call { result, record }: Call<T>) -> Result<T, CallError> {
        self.record(plugin, record);
        result
    }
}

/// A warning about a job, which the live host publishes as an Event.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    /// What a guard in audit mode would have done.
    GuardAudit(String),
    PluginFailed(String),
}

/// A call that gave no answer, and whose it was.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{error}")]
pub struct Failure {
    pub plugin: String,
    pub error: CallError,
}

impl Failure {
    /// Tells the job's user of the failure, unless it is transient and so not the plugin's fault.
    pub(super) fn reported(caller: &impl Caller, plugin: &str, error: CallError) -> Self {
        if !error.is_transient() {
            caller.notify(Notice::PluginFailed(error.to_string()));
        }
        Self { plugin: plugin.into(), error }
    }
}
