//! The host's side of one call: what the guest may read, and how much of each limit it has used.

use std::sync::Arc;
use std::time::Instant;

use phasegate_api::{Limits, Sources, Translation};
use phasegate_contract::{JobKind, Kind, Query, SourceReply, SourceRequest, Timestamp, truncate};

use crate::log::{Level, Log};
use crate::reads::{Found, Reader, bytes_of, read_too_much};
use crate::redact::{Secrets, with_children};
use crate::system::{Output, System};
use crate::{CallError, rights};

/// Most bytes in one reason, message or error. They end up in statuses and Events.
const MAX_TEXT_BYTES: usize = 4096;
/// What each read costs beyond its answer, so that reads of nothing are limited too.
const READ_OVERHEAD: usize = 128;

// The engine's pool has this much for every slot, so no shape of component can take another's share.
pub const MAX_MEMORIES: u32 = 2;
pub const MAX_TABLES: u32 = 8;
pub const MAX_INSTANCES: u32 = 128;

/// The cluster as one call sees it.
pub struct View {
    pub reader: Reader,
    /// The kind of the job that the call is about.
    pub kind: Arc<JobKind>,
    pub translation: Arc<Translation>,
    pub sees_sensitive_fields: bool,
}

pub struct Session {
    pub limits: Limits,
    pub settings: Arc<str>,
    pub is_served_as: bool,
    pub sources: Arc<Sources>,
    pub now: Timestamp,
    pub used_time: bool,
    pub log: Log,
    pub secrets: Secrets,
    pub system: System,
    /// `None` while a plugin loads.
    pub view: Option<View>,
    started: Instant,
    memory_bytes: usize,
    read_bytes: usize,
}

impl Session {
    pub fn new(limits: Limits, settings: Arc<str>, now: Timestamp, view: Option<View>) -> Self {
        let (log, started) = (Log::new(limits.log_bytes.as_usize()), Instant::now());
        let (used_time, secrets, memory_bytes, read_bytes) = Default::default();
        let (is_served_as, sources) = Default::default();
        Self {
            system: System::new(limits.log_bytes.as_usize()),
            limits,
            settings,
            is_served_as,
            sources,
            now,
            used_time,
            log,
            secrets,
            view,
            started,
            memory_bytes,
            read_bytes,
        }
    }

    /// Restarts the clock and the count of memory, for a new instance.
    pub fn begin(&mut self) {
        (self.started, self.memory_bytes) = (Instant::now(), 0);
    }

    pub fn check_time(&self) -> Result<(), CallError> {
        if self.started.elapsed() > self.limits.time.to_std() { Err(CallError::Time(self.limits.time)) } else { Ok(()) }
    }

    pub fn now(&mut self) -> Timestamp {
        self.used_time = true;
        self.now
    }

    pub fn write_log(&mut self, level: Level, message: &str) {
        self.log_output();
        self.log.write(level, message, &self.secrets);
    }

    /// Moves what the guest has printed into the log. Returns the last of it, if that went to standard error.
    pub fn log_output(&mut self) -> Option<String> {
        let mut complaint = None;
        for (output, bytes) in self.system.take_output() {
            let text = self.secrets.scrub(&String::from_utf8_lossy(&bytes)).into_owned();
            let level = if output == Output::Error { Level::Warn } else { Level::Info };
            for line in text.lines().filter(|line| !line.trim().is_empty()) {
                self.log.write(level, line, &Secrets::default());
            }
            complaint = (output == Output::Error).then_some(text);
        }
        complaint
    }

    /// A plugin's text without sensitive values, and short enough for a status or an Event.
    pub fn clean(&self, text: &str) -> String {
        truncate(&self.secrets.scrub(text), MAX_TEXT_BYTES)
    }

    pub fn get(&mut self, kind: &Kind, namespace: Option<&str>, name: &str) -> Result<Option<Arc<str>>, CallError> {
        let kind = &self.swap_kind(kind);
        let found = self.reader()?.get(kind, namespace, name)?;
        Ok(self.deliver(kind, found.into_iter().collect(), name.len())?.pop())
    }

    pub fn list(&mut self, query: &Query) -> Result<Vec<Arc<str>>, CallError> {
        let query = &Query { kind: self.swap_kind(&query.kind), ..query.clone() };
        let limit = self.limits.read_bytes;
        let found = self.reader()?.list(query, limit)?;
        self.deliver(&query.kind, found, query.labels.len() + query.fields.len())
    }

    pub fn progress(&mut self) -> Result<Option<Arc<str>>, CallError> {
        let progress = self.reader()?.progress()?;
        self.count_read(progress.as_ref().map_or(0, |json| json.len()))?;
        Ok(progress)
    }

    pub fn fetch(&mut self, request: SourceRequest) -> Result<SourceReply, CallError> {
        let sources = self.sources.clone();
        let reply = self.reader()?.fetch(&sources, &request)?;
        self.count_read(bytes_of(&request, &reply))?;
        // A response has an age, so what was decided from it is known to hold only now.
        self.used_time |= matches!(reply, SourceReply::Answered { .. });
        Ok(reply)
    }

    /// An object of `kind` as this call may see it. Sensitive values that it does see are noted.
    pub fn reveal(&mut self, kind: &Kind, json: Arc<str>) -> Arc<str> {
        if rights::is_secret(kind) {
            self.secrets.take_from_secret(&mut serde_json::from_str(&json).unwrap_or_default());
        }
        match &self.view {
            Some(view) if view.kind.kind == kind.kind && view.kind.kind().same_resource(kind) => self.reveal_job(json),
            _ => json,
        }
    }

    pub fn reveal_job(&mut self, json: Arc<str>) -> Arc<str> {
        match &self.view {
            Some(view) if !view.sees_sensitive_fields => Secrets::default().take_from_job_text(&json, &view.kind),
            Some(view) => {
                self.secrets.take_from_job_text(&json, &view.kind);
                json
            }
            None => json,
        }
    }

    pub fn reader(&mut self) -> Result<&mut Reader, CallError> {
        let while_loading =
            || CallError::Denied("describe and check-settings may not read the cluster or a source".into());
        self.view.as_mut().map(|view| &mut view.reader).ok_or_else(while_loading)
    }

    fn deliver(&mut self, kind: &Kind, found: Vec<Found>, asked_bytes: usize) -> Result<Vec<Arc<str>>, CallError> {
        self.count_read(asked_bytes + found.iter().map(|object| object.json.len()).sum::<usize>())?;
        let job_kind = match &self.view {
            Some(view) if !view.sees_sensitive_fields && !found.is_empty() => view.reader.job_kind(kind)?,
            _ => None,
        };
        let shown = |object: Found| {
            // A guard may be granted the jobs of any kind, not only of the one that it is asked about.
            let kind_of = |kind: &Kind| self.view.as_ref()?.reader.job_kind(kind).ok().flatten();
            let json = job_kind.iter().fold(object.json, |json, kind| {
                Secrets::default().take_from_job_text(&json, &with_children(kind, &json, kind_of))
            });
            let json = self.reveal(kind, json);
            self.swap(json)
        };
        Ok(found.into_iter().map(shown).collect())
    }

    /// A document as the other side of the boundary names its kinds.
    pub fn swap(&self, json: Arc<str>) -> Arc<str> {
        self.view.iter().fold(json, |json, view| view.translation.swap(json))
    }

    fn swap_kind(&self, kind: &Kind) -> Kind {
        self.view.as_ref().map_or_else(|| kind.clone(), |view| view.translation.swap_kind(kind))
    }

    pub fn count_read(&mut self, bytes: usize) -> Result<(), CallError> {
        self.read_bytes = self.read_bytes.saturating_add(bytes).saturating_add(READ_OVERHEAD);
        let limit = self.limits.read_bytes;
        if self.read_bytes > limit.as_usize() {
            return Err(read_too_much(limit));
        }
        self.check_time()
    }

    /// Ends the call instead of refusing the memory, which a guest would report as a mere crash.
    pub fn count_memory(&mut self, bytes: usize) -> Result<(), CallError> {
        self.memory_bytes = self.memory_bytes.saturating_add(bytes);
        if self.memory_bytes > self.limits.memory.as_usize() {
            return Err(CallError::Memory(self.limits.memory));
        }
        Ok(())
    }
}

impl wasmtime::ResourceLimiter for Session {
    fn memory_growing(&mut self, current: usize, desired: usize, _maximum: Option<usize>) -> wasmtime::Result<bool> {
        self.count_memory(desired.saturating_sub(current))?;
        Ok(true)
    }

    fn table_growing(&mut self, current: usize, desired: usize, _maximum: Option<usize>) -> wasmtime::Result<bool> {
        self.count_memory(desired.saturating_sub(current).saturating_mul(size_of::<usize>()))?;
        Ok(true)
    }

    fn instances(&self) -> usize {
        MAX_INSTANCES as usize
    }

    fn tables(&self) -> usize {
        MAX_TABLES as usize
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::system::Handle;

    #[test]
    fn a_sensitive_value_is_scrubbed_from_output_however_it_was_cut_into_writes_and_lines() {
        let mut session = Session::new(Limits::default(), "{}".into(), Timestamp::UNIX_EPOCH, None);
        session.secrets.take_from_secret(&mut serde_json::json!({"data": {"key": "dG9wCnNlY3JldA=="}}));
        let stream = session.system.open(Handle::Stream(Output::Error));
        for part in ["key: to", "p\n", "secret\n"] {
            session.system.write(stream, part.as_bytes());
        }
        assert_eq!(session.log_output().as_deref(), Some("key: [redacted]\n"));
        assert_eq!(session.log.into_lines()[0].message, "key: [redacted]");
    }
}
