//! Tells a job that goes round in circles from one that gets on fast. The live host and `plugin test` share this rule.
//!
//! A *round* is the writes of one decision that nothing prompted but the job's earlier writes, or the time. It is
//! progress if it does something that no round before it did: it enters a phase, changes a field of some object, takes a
//! count or a list's length to a new value, deletes an object, or leaves more children than ever. Enough rounds in a row
//! without progress are a loop.

mod change;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

pub use self::change::{Change, Differ};
use self::change::{MAX_FIELDS, What};

/// A job that has wanted no write for this long has settled. A timer of one second is just slow enough.
pub const QUIET: Duration = Duration::from_millis(900);
/// This many rounds in a row without progress are a loop.
pub const MAX_REPEATS: usize = 16;
/// Further objects are no progress, so a job that makes new ones without end is a loop too.
const MAX_OBJECTS: usize = 10_000;
/// A cursor cannot be told from a count that rises by mistake, so only this many of its values are progress.
const MAX_REACHED: usize = 256;
const MAX_NAMED: usize = 3;

/// A job's rounds since it last rested, or was prompted from outside.
#[derive(Debug, Default)]
pub struct Rounds {
    /// By kind and name, with `None` for the job.
    touched: BTreeMap<Option<(String, String)>, Touched>,
    /// How many of the objects that the rounds made are there now, and the most that there have been.
    children: usize,
    most_children: usize,
    repeats: usize,
    /// How often each change came in those repeats.
    tally: BTreeMap<Change, usize>,
    cause: Option<String>,
}

#[derive(Debug, Default)]
struct Touched {
    changes: BTreeSet<What>,
    /// How many of those are [`What::Reached`].
    reached: usize,
    is_child: bool,
    /// It only took the place of a child that was deleted, so nothing that is done to it is progress.
    is_replacement: bool,
}

impl Rounds {
    /// Takes in one round, and says whether it was progress.
    pub fn note(&mut self, changes: Vec<Change>) -> bool {
        let is_progress = changes.iter().fold(false, |any, change| self.touch(change) | any);
        if is_progress {
            (self.repeats, self.tally) = Default::default();
            return true;
        }
        self.repeats += 1;
        for change in changes.into_iter().filter(|change| !matches!(change.what, What::Phase(_) | What::Reached(..))) {
            *self.tally.entry(change).or_default() += 1;
        }
        if self.repeats == MAX_REPEATS {
            self.cause = Some(describe(&std::mem::take(&mut self.tally)));
            self.repeats = 0;
        }
        false
    }

    /// What keeps changing, once the rounds have been found to be a loop. The words stay the same while the loop does.
    pub fn cause(&self) -> Option<&str> {
        self.cause.as_deref()
    }

    /// Remembers a change, and says whether it is progress.
    fn touch(&mut self, Change { object, what }: &Change) -> bool {
        if self.touched.len() >= MAX_OBJECTS && !self.touched.contains_key(object) {
            return false;
        }
        let touched = self.touched.entry(object.clone()).or_default();
        if *what == What::Created && !std::mem::replace(&mut touched.is_child, true) {
            self.children += 1;
            touched.is_replacement = self.children <= self.most_children;
            self.most_children = self.most_children.max(self.children);
        }
        let has_room = match what {
            What::Field(_) => touched.changes.len() - touched.reached < MAX_FIELDS,
            What::Reached(..) => touched.reached < MAX_REACHED,
            _ => true,
        };
        let is_progress = !touched.is_replacement && has_room && touched.changes.insert(what.clone());
        touched.reached += usize::from(is_progress && matches!(what, What::Reached(..)));
        if *what == What::Deleted && std::mem::take(&mut touched.is_child) {
            self.children -= 1;
            if touched.is_replacement {
                self.touched.remove(object);
            }
        }
        is_progress
    }
}

fn describe(tally: &BTreeMap<Change, usize>) -> String {
    let recurring = tally.iter().filter(|(_, count)| **count > 1).map(|(change, _)| change.to_string());
    let mut names: Vec<_> = recurring.collect();
    if names.is_empty() {
        names.extend(tally.keys().map(Change::vicinity).collect::<BTreeSet<_>>());
    }
    match names.len() {
        0 => "a write that changes nothing, as when the CRD prunes its field".into(),
        count if count <= MAX_NAMED => names.join(", "),
        _ => format!("{} and more", names[..MAX_NAMED].join(", ")),
    }
}
