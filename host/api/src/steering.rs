//! Who has steered a rollout, a job or a node: the annotation [`STEERING`](crate::names::annotation::STEERING).
//!
//! It has one line for each command, with tabs between the user, the action, the object's UID, the time, what was done
//! and why. That is a shape which an admission policy can read. The policy lets a user add one line in their own name,
//! and change no other. It cannot judge what an object is created with, so a line counts only on the object whose UID it has.

use std::fmt;

use jiff::Timestamp;
use kube::core::ObjectMeta;
use phasegate_contract::truncate;
use serde::{Deserialize, Serialize};

use crate::names::annotation::STEERING;

/// The admission policy `phasegate-steering` has the same number.
pub const MAX_ENTRIES: usize = 100;
pub const MAX_REASON_BYTES: usize = 512;
const MAX_DETAIL_BYTES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    Approve,
    Pause,
    Resume,
    Cancel,
    Skip,
    Set,
    Retry,
    Revert,
    Release,
}

impl Verb {
    /// As the reason of an Event has it.
    pub fn past_tense(self) -> &'static str {
        match self {
            Self::Approve => "Approved",
            Self::Pause => "Paused",
            Self::Resume => "Resumed",
            Self::Cancel => "Cancelled",
            Self::Skip => "Skipped",
            Self::Set => "Changed",
            Self::Retry => "Retried",
            Self::Revert => "Reverted",
            Self::Release => "Released",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Entry {
    /// As the API server authenticated them.
    pub by: String,
    pub action: Verb,
    /// By the user's own clock.
    pub at: Timestamp,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub detail: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
}

/// The entries of the object with this UID, oldest first.
pub fn read(annotation: &str, uid: &str) -> Vec<Entry> {
    let entry = |line: &str| {
        let [by, action, of, at, detail, reason] = *line.split('\t').collect::<Vec<_>>() else { return None };
        let (action, at) = (serde_json::from_value(action.into()).ok()?, at.parse().ok()?);
        (of == uid).then(|| Entry { by: by.into(), action, at, detail: detail.into(), reason: reason.into() })
    };
    annotation.split('\n').filter_map(entry).collect()
}

/// The annotation with one more entry, and without its oldest if it is full.
pub fn append(annotation: &str, uid: &str, Entry { by, action, at, detail, reason }: &Entry) -> String {
    let is_full = annotation.matches('\n').count() >= MAX_ENTRIES;
    let kept = annotation.split_once('\n').filter(|_| is_full).map_or(annotation, |(_, rest)| rest);
    let field = |text: &str, limit| truncate(&text.replace(char::is_control, " "), limit);
    let (detail, reason) = (field(detail, MAX_DETAIL_BYTES), field(reason, MAX_REASON_BYTES));
    let action = format!("{action:?}").to_lowercase();
    let end_of_line = if kept.is_empty() || kept.ends_with('\n') { "" } else { "\n" };
    format!("{kept}{end_of_line}{by}\t{action}\t{uid}\t{at:.3}\t{detail}\t{reason}\n")
}

/// Such as `alice approved wave 2: the graphs look fine`.
impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.by, self.action.past_tense().to_lowercase())?;
        [(" ", &self.detail), (": ", &self.reason)]
            .into_iter()
            .filter(|(_, text)| !text.is_empty())
            .try_for_each(|(before, text)| write!(f, "{before}{text}"))
    }
}

/// The text of an object's log.
pub fn log_of(object: &ObjectMeta) -> &str {
    object.annotations.as_ref().and_then(|all| all.get(STEERING)).map_or("", String::as_str)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(reason: &str) -> Entry {
        let (by, detail) = ("a@example.com".into(), "wave 1".into());
        Entry { by, action: Verb::Approve, at: Timestamp::UNIX_EPOCH, detail, reason: reason.into() }
    }

    #[test]
    fn a_reason_cannot_forge_a_line_and_a_copied_log_counts_for_nothing() {
        let log = append("", "1", &entry(&format!("ok\n{}", append("", "1", &entry("forged")))));
        let entries = read(&log, "1");
        assert_eq!(entries.len(), 1);
        assert!(entries[0].to_string().starts_with("a@example.com approved wave 1: ok a@example.com approve 1"));
        assert_eq!(read(&log, "2"), []);
    }

    #[test]
    fn a_full_log_loses_its_oldest_entry() {
        let log = (0..=MAX_ENTRIES).fold(String::new(), |log, number| append(&log, "1", &entry(&number.to_string())));
        let entries = read(&log, "1");
        assert_eq!((entries.len(), &entries[0]), (MAX_ENTRIES, &entry("1")));
    }

    #[test]
    fn a_fuzzed_log_and_reason_give_one_more_entry_at_most() {
        let example = append("", "1", &entry("größe"));
        phasegate_fuzz::text(&[example.as_str()], |log| {
            let (before, after) = (read(log, "1"), read(&append(log, "1", &entry(log)), "1"));
            let (added, kept) = after.split_last().unwrap();
            assert!(before.ends_with(kept));
            assert!(added.by == "a@example.com" && added.reason.len() <= MAX_REASON_BYTES);
            !before.is_empty()
        });
    }
}
