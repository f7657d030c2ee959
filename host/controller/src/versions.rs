//! Which version of each thing a pass has read or made, in a few bytes each.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

/// The version of what does not exist.
const GONE: u64 = u64::MAX;

/// By a hash of what each is the version of.
#[derive(Debug, Default)]
pub struct Versions(HashMap<u64, u64>);

impl Versions {
    pub fn object(&mut self, uid: &str, version: u64) {
        self.0.insert(hash(uid), version);
    }

    pub fn deleted(&mut self, uid: &str) {
        self.object(uid, GONE);
    }

    /// For what has no version of its own: a rollout's progress, or the reply of a source.
    pub fn content(&mut self, of: impl Hash, content: impl Hash) {
        self.0.insert(hash(of), hash(content));
    }

    pub fn iter(&self) -> impl Iterator<Item = (u64, u64)> {
        self.0.iter().map(|(subject, version)| (*subject, *version))
    }

    /// What is here and not in `later`, each as if it had been [deleted](Self::deleted).
    pub fn gone_from(&self, later: &Self) -> impl Iterator<Item = (u64, u64)> {
        self.0.keys().filter(|subject| !later.0.contains_key(subject)).map(|subject| (*subject, GONE))
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
