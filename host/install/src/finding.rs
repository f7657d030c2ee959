//! What a new version would do to some of the stored objects.

use std::collections::BTreeMap;
use std::fmt;

use phasegate_contract::ObjectRef;
use serde_json::Value;

const MAX_OBJECTS_NAMED: usize = 5;
/// Fields that an open schema kept have names of the users' choosing, so there can be any number of them.
const MAX_FINDINGS: usize = 20;

/// It names fields and objects, and never a field's value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Finding {
    pub what: String,
    /// The first few.
    pub objects: Vec<ObjectRef>,
    /// 0 if the objects could not be read.
    pub count: usize,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.what)?;
        let named: Vec<_> = self.objects.iter().map(ObjectRef::to_string).collect();
        match (self.count, self.count - named.len()) {
            (0, _) => Ok(()),
            (1, _) => write!(f, ": {}", named.concat()),
            (count, 0) => write!(f, ": {count} objects, {}", named.join(", ")),
            (count, more) => write!(f, ": {count} objects, {} and {more} more", named.join(", ")),
        }
    }
}

#[derive(Default)]
pub(crate) struct Findings {
    by_text: BTreeMap<String, Finding>,
    others: Finding,
}

impl Findings {
    /// `all` is what is wrong with this object, each once.
    pub fn add(&mut self, object: &Value, all: impl IntoIterator<Item = String>) {
        let count_in = |finding: &mut Finding| {
            finding.count += 1;
            finding.objects.extend((finding.count <= MAX_OBJECTS_NAMED).then(|| ObjectRef::of(object)));
        };
        let mut has_others = false;
        for what in all {
            match self.by_text.len() < MAX_FINDINGS || self.by_text.contains_key(&what) {
                true => count_in(self.by_text.entry(what).or_default()),
                false => has_others = true,
            }
        }
        if has_others {
            count_in(&mut self.others);
        }
    }

    pub fn into_list(self) -> Vec<Finding> {
        let others = (self.others.count > 0).then(|| ("further fields do not fit".to_owned(), self.others));
        self.by_text.into_iter().chain(others).map(|(what, finding)| Finding { what, ..finding }).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn both_the_objects_and_the_fields_that_are_named_are_bounded_and_counted() {
        let mut findings = Findings::default();
        for index in 0..30 {
            let job = json!({"kind": "Job", "metadata": {"name": format!("j{index}")}});
            findings.add(&job, ["common".to_owned(), format!("own {index}")]);
        }
        let lines: Vec<_> = findings.into_list().iter().map(Finding::to_string).collect();
        assert_eq!(lines.len(), MAX_FINDINGS + 1);
        assert_eq!(lines[0], "common: 30 objects, Job j0, Job j1, Job j2, Job j3, Job j4 and 25 more");
        assert_eq!(lines[1], "own 0: Job j0");
        assert!(lines[MAX_FINDINGS].starts_with("further fields do not fit: 11 objects, Job j19"), "{lines:?}");
    }
}
