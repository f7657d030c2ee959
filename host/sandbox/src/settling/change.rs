//! What a write has changed, by name and never by value.

use std::collections::BTreeSet;
use std::fmt;

use phasegate_api::names::annotation;
use phasegate_contract::{JobKind, ObjectRef, truncate};
use serde_json::Value;

/// The most fields of one object that are told apart.
pub(super) const MAX_FIELDS: usize = 256;
const MAX_KEY_BYTES: usize = 64;
/// A larger number is more likely a time than a count.
const MAX_COUNT: u64 = 1_000_000;
/// The API server changes these with every write.
const BOOKKEEPING: [&str; 3] = ["metadata.resourceVersion", "metadata.generation", "metadata.managedFields"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Change {
    /// Its kind and name. `None` is the job itself.
    pub(super) object: Option<(String, String)>,
    pub(super) what: What,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum What {
    Field(String),
    /// A list has reached this length, or a count has reached this value. It comes beside the change of its field.
    Reached(String, u64),
    /// The job has entered this phase.
    Phase(String),
    Created,
    Deleted,
    Waits,
    Event,
}

/// Names the changes that one job's writes make.
pub struct Differ<'a> {
    pub job_uid: &'a str,
    pub kind: &'a JobKind,
    /// Takes sensitive values out of a name or a key.
    pub scrub: &'a (dyn Fn(&str) -> String + Sync),
}

impl Differ<'_> {
    /// Null stands for an object that does not exist.
    pub fn changes(&self, before: &Value, after: &Value) -> Vec<Change> {
        let ObjectRef { kind, namespace, name, uid, .. } = ObjectRef::of(if after.is_null() { before } else { after });
        let name = namespace.map_or(name.clone(), |namespace| format!("{namespace}/{name}"));
        let object = (uid != self.job_uid).then(|| (kind, (self.scrub)(&name)));
        let is_live = |object: &Value| !object.is_null() && object["metadata"]["deletionTimestamp"].is_null();
        let mut found = Vec::new();
        match (is_live(before), is_live(after)) {
            (false, true) => found.push(What::Created),
            (true, false) => found.push(What::Deleted),
            _ => self.fields("", before, after, &mut found),
        }
        let phase = self.kind.phase_of(after);
        found.extend((object.is_none() && phase != self.kind.phase_of(before)).then(|| What::Phase(phase.into())));
        found.into_iter().map(|what| Change { object: object.clone(), what }).collect()
    }

    fn fields(&self, path: &str, before: &Value, after: &Value, found: &mut Vec<What>) {
        match (before, after) {
            _ if before == after || found.len() >= MAX_FIELDS || BOOKKEEPING.contains(&path) => {}
            (Value::Object(_) | Value::Null, Value::Object(_) | Value::Null) => {
                let keys = [before, after].into_iter().filter_map(Value::as_object).flat_map(|fields| fields.keys());
                for key in keys.collect::<BTreeSet<_>>().into_iter().filter(|key| before[key] != after[key]) {
                    match path == "metadata.annotations" && key == annotation::WAITING {
                        true => found.push(What::Waits),
                        false => self.fields(&self.join(path, key), &before[key], &after[key], found),
                    }
                }
            }
            (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
                for (index, (old, new)) in old.iter().zip(new).enumerate().filter(|(_, (old, new))| old != new) {
                    self.fields(&format!("{path}[{index}]"), old, new, found);
                }
            }
            _ => {
                let count = after.as_array().map(|items| items.len() as u64).or(after.as_u64());
                found.push(What::Field(path.into()));
                found.extend(count.filter(|count| *count <= MAX_COUNT).map(|count| What::Reached(path.into(), count)));
            }
        }
    }

    fn join(&self, path: &str, key: &str) -> String {
        let key = truncate(&(self.scrub)(key), MAX_KEY_BYTES);
        match !key.is_empty() && key.chars().all(|it| it.is_ascii_alphanumeric() || matches!(it, '-' | '_')) {
            true if path.is_empty() => key,
            true => format!("{path}.{key}"),
            false => format!("{path}[{key:?}]"),
        }
    }
}

impl Change {
    /// The job has got an Event that the decision before did not have.
    pub const EVENT: Self = Self { object: None, what: What::Event };
    /// The job's waits are worded anew.
    pub const WAITS: Self = Self { object: None, what: What::Waits };

    /// Where the change is, for one whose own name is different each time.
    pub(super) fn vicinity(&self) -> String {
        match (&self.object, &self.what) {
            (Some((kind, _)), _) => format!("one {kind} after another"),
            (None, What::Field(path)) => {
                format!("ever new keys in {}", path.rsplit_once('[').or(path.rsplit_once('.')).map_or("it", |it| it.0))
            }
            (None, _) => self.to_string(),
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let object = self.object.as_ref().map_or("the job".into(), |(kind, name)| format!("{kind} {name}"));
        match &self.what {
            What::Field(path) | What::Reached(path, _) if self.object.is_none() => f.write_str(path),
            What::Field(path) | What::Reached(path, _) => write!(f, "{path} of {object}"),
            What::Phase(_) => f.write_str("its phase"),
            What::Created => write!(f, "the creation of {object}"),
            What::Deleted => write!(f, "the deletion of {object}"),
            What::Waits => write!(f, "the waits of {object}"),
            What::Event => f.write_str("the text of an Event"),
        }
    }
}
