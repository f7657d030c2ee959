//! What a plugin logs during one call.

use std::fmt;

use phasegate_contract::truncate;
use serde::{Deserialize, Serialize};
use wasmtime::component::{ComponentType, Lift};

use crate::redact::Secrets;

/// What each line costs beyond its text, so that empty lines are limited too.
const LINE_OVERHEAD: usize = 16;
const MAX_FATAL_BYTES: usize = 2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ComponentType, Lift)]
#[serde(rename_all = "lowercase")]
#[component(enum)]
#[repr(u8)]
pub enum Level {
    #[component(name = "debug")]
    Debug,
    #[component(name = "info")]
    Info,
    #[component(name = "warn")]
    Warn,
    #[component(name = "error")]
    Error,
    /// Why the plugin is about to trap.
    #[component(name = "fatal")]
    Fatal,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Debug => "debug",
            Self::Info => "info",
            Self::Warn => "warn",
            Self::Error => "error",
            Self::Fatal => "fatal",
        })
    }
}

/// One line, with sensitive values removed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogLine {
    pub level: Level,
    pub message: String,
}

pub(crate) struct Log {
    lines: Vec<LogLine>,
    /// `None` once the limit is reached.
    bytes_left: Option<usize>,
    fatal: Option<String>,
}

impl Log {
    pub fn new(max_bytes: usize) -> Self {
        Self { lines: Vec::new(), bytes_left: Some(max_bytes), fatal: None }
    }

    pub fn write(&mut self, level: Level, message: &str, secrets: &Secrets) {
        // The cause of a crash is kept however much was logged before it.
        if level == Level::Fatal {
            self.fatal = Some(truncate(&secrets.scrub(message), MAX_FATAL_BYTES));
            return;
        }
        let Some(bytes_left) = self.bytes_left else { return };
        let message = secrets.scrub(message);
        self.bytes_left = bytes_left.checked_sub(message.len() + LINE_OVERHEAD);
        self.lines.push(LogLine { level, message: truncate(&message, bytes_left) });
        if self.bytes_left.is_none() {
            let message = "the rest of this call's log was dropped (limits.logBytes)".into();
            self.lines.push(LogLine { level: Level::Warn, message });
        }
    }

    pub fn fatal(&self) -> Option<&str> {
        self.fatal.as_deref()
    }

    pub fn into_lines(mut self) -> Vec<LogLine> {
        self.lines.extend(self.fatal.map(|message| LogLine { level: Level::Fatal, message }));
        self.lines
    }
}
