//! Each job's recent plugin calls and each plugin's recent log lines, kept in memory within fixed bounds.
//!
//! ```text
//! call ─▶ Records ─▶ serve ─▶ request ConfigMap ─▶ ask ─▶ `plugin logs`, `job explain --record`
//! ```

mod exchange;
mod recent;
mod seal;

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use phasegate_api::JobRef;
use phasegate_sandbox::{Level, Plugin, Record};
use serde::{Deserialize, Serialize};

pub use self::exchange::{AskError, ask_for_cases, ask_for_logs};
pub(crate) use self::exchange::{Server, serve};
use self::recent::Recent;

const LOG_BYTES_PER_PLUGIN: usize = 256 << 10;
/// Beyond this many plugins, the log that has been quiet longest is dropped.
const MAX_LOGGED_PLUGINS: usize = 64;

#[derive(Default)]
pub struct Records {
    calls: Mutex<Recent<Arc<Record>>>,
    logs: Mutex<HashMap<String, Log>>,
}

/// A line that a plugin logged, or the error with which its call failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogEntry {
    pub time: Timestamp,
    pub level: Level,
    pub job: JobRef,
    /// The function that was called.
    pub call: String,
    pub message: String,
}

#[derive(Default)]
struct Log {
    entries: VecDeque<LogEntry>,
    bytes: usize,
}

impl Records {
    pub fn keep(&self, plugin: &Plugin, job: &JobRef, record: Record) {
        let lines = record.logs().iter().filter(|line| line.level != Level::Fatal);
        let lines = lines.map(|line| (line.level, line.message.clone()));
        // A fatal line is part of the error.
        for (level, message) in lines.chain(record.error().map(|error| (Level::Error, error.to_string()))) {
            let entry =
                LogEntry { time: record.time(), level, job: job.clone(), call: record.export().into(), message };
            self.append(plugin.name(), entry);
        }
        self.calls.lock().keep(&job.uid, plugin.name(), record.export(), record.bytes(), Arc::new(record));
    }

    pub fn job_has_ended(&self, job_uid: &str) {
        self.calls.lock().job_has_ended(job_uid);
    }

    pub fn ended_job_was_called(&self, job_uid: &str) {
        self.calls.lock().ended_job_was_called(job_uid);
    }

    pub fn forget(&self, job_uid: &str) {
        self.calls.lock().forget(job_uid);
    }

    /// Oldest first.
    fn logs(&self, plugin: &str) -> Vec<LogEntry> {
        self.logs.lock().get(plugin).map(|log| log.entries.iter().cloned().collect()).unwrap_or_default()
    }

    fn append(&self, plugin: &str, entry: LogEntry) {
        let size = |entry: &LogEntry| size_of::<LogEntry>() + entry.message.len() + entry.job.name.len();
        let mut logs = self.logs.lock();
        if logs.len() >= MAX_LOGGED_PLUGINS && !logs.contains_key(plugin) {
            let quietest = logs.iter().min_by_key(|(_, log)| log.entries.back().map(|entry| entry.time));
            let quietest = quietest.map(|(name, _)| name.clone()).unwrap_or_default();
            logs.remove(&quietest);
        }
        let log = logs.entry(plugin.into()).or_default();
        log.bytes += size(&entry);
        log.entries.push_back(entry);
        while log.bytes > LOG_BYTES_PER_PLUGIN
            && let Some(oldest) = log.entries.pop_front()
        {
            log.bytes -= size(&oldest);
        }
    }
}

/// Passes a call's log lines on to the host's log, under the target `plugin`.
pub fn log(plugin: &Plugin, job: &JobRef, record: &Record) {
    let (digest, plugin) = (plugin.digest(), plugin.name());
    for line in record.logs() {
        // A field is quoted and escaped, so a plugin cannot forge a line of the host's.
        let text = line.message.as_str();
        match line.level {
            Level::Debug => tracing::debug!(target: "plugin", %job, plugin, digest, text, "a plugin logged"),
            Level::Info => tracing::info!(target: "plugin", %job, plugin, digest, text, "a plugin logged"),
            Level::Warn | Level::Error | Level::Fatal => {
                tracing::warn!(target: "plugin", %job, plugin, digest, text, "a plugin logged");
            }
        }
    }
}
