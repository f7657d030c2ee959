//! All that went into one call and came out of it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use phasegate_api::{Sources, Translation};
use phasegate_contract::{JobKind, Timestamp, Verb};

use crate::abi::{Json, ObjectStep, Target};
use crate::reads::{Seen, bytes_of};
use crate::redact::Secrets;
use crate::rights::Rights;
use crate::{CallError, LogLine};

/// One call, with enough to make it again. It shares its objects with the cache that they came from.
#[derive(Clone)]
pub struct Record {
    pub(crate) export: &'static str,
    pub(crate) kind: Arc<JobKind>,
    pub(crate) job: Json,
    pub(crate) arguments: Arguments,
    pub(crate) now: Timestamp,
    pub(crate) settings: Json,
    pub(crate) sources: Arc<Sources>,
    pub(crate) rights: Arc<Rights>,
    /// All else in the record names kinds as the cluster does.
    pub(crate) translation: Arc<Translation>,
    pub(crate) host_namespace: Arc<str>,
    pub(crate) seen: Seen,
    pub(crate) secrets: Secrets,
    pub(crate) logs: Vec<LogLine>,
    pub(crate) used_time: bool,
    pub(crate) duration: Duration,
    /// The checked result, as JSON.
    pub(crate) answer: Result<String, CallError>,
}

/// What a call was given besides the job.
#[derive(Clone)]
pub(crate) enum Arguments {
    None,
    Nodes(Vec<Json>),
    Refused(Vec<Json>),
    Targets { stage: String, targets: Vec<Target> },
    Step(ObjectStep),
}

impl Record {
    /// The function's name in the WIT, such as `handle-phase`.
    pub fn export(&self) -> &'static str {
        self.export
    }

    pub fn logs(&self) -> &[LogLine] {
        &self.logs
    }

    /// Whether the plugin asked for the time.
    pub fn used_time(&self) -> bool {
        self.used_time
    }

    /// The time that the call was given.
    pub fn time(&self) -> Timestamp {
        self.now
    }

    /// From making the instance to the end of the checks. Waiting for a slot does not count.
    pub fn duration(&self) -> Duration {
        self.duration
    }

    pub fn error(&self) -> Option<&CallError> {
        self.answer.as_ref().err()
    }

    /// Whether the answer could be another once other objects or a source have changed. A plugin that looks for what it has
    /// made itself, and finds nothing, has learnt only that the job is new.
    pub fn depends_on_other_objects(&self) -> bool {
        let may_create = |kind| self.rights.anywhere(Verb::Create, kind).next().is_some();
        self.seen.has_missed_object
            || !self.seen.replies.is_empty()
            || self.seen.objects.iter().any(|(kind, found)| !found.is_empty() || !may_create(kind))
    }

    /// A text without the sensitive values that the call has seen.
    pub fn scrub(&self, text: &str) -> String {
        self.secrets.scrub(text).into_owned()
    }

    /// As [`scrub`](Self::scrub), for use after the record has been handed on.
    pub fn scrubber(&self) -> impl Fn(&str) -> String + Send + Sync + use<> {
        let secrets = self.secrets.clone();
        move |text| secrets.scrub(text).into_owned()
    }

    /// About how much memory the record keeps alive.
    pub fn bytes(&self) -> usize {
        const PER_OBJECT: usize = 128;
        let arguments: usize = match &self.arguments {
            Arguments::None => 0,
            Arguments::Nodes(items) | Arguments::Refused(items) => items.iter().map(|json| json.len()).sum(),
            Arguments::Targets { stage, targets } => {
                stage.len() + targets.iter().map(|target| target.node.len() + target.earlier.len()).sum::<usize>()
            }
            Arguments::Step(step) => step.object.len() + step.node.len(),
        };
        let objects = self.seen.objects.values().flat_map(|objects| objects.values());
        let read: usize = objects.chain(self.seen.progress.iter().flatten()).map(|json| json.len() + PER_OBJECT).sum();
        let fetched: usize = self.seen.replies.iter().map(|(request, reply)| bytes_of(request, reply)).sum();
        let logs: usize = self.logs.iter().map(|line| line.message.len() + size_of::<LogLine>()).sum();
        let answer = self.answer.as_ref().map_or(0, String::len);
        size_of::<Self>() + self.job.len() + self.settings.len() + arguments + read + fetched + logs + answer
    }
}

/// Leaves out the objects, which may be sensitive.
impl fmt::Debug for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Record").field("export", &self.export).field("logs", &self.logs).finish_non_exhaustive()
    }
}
