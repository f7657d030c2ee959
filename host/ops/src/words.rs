//! Wording that messages share, and the grouping of what they say about many nodes.

use std::collections::HashMap;
use std::hash::Hash;

use phasegate_api::JobRef;

const MAX_NAMES: usize = 8;

/// The first few names, and how many more there are.
pub fn some_names(names: &[impl AsRef<str>]) -> String {
    let shown = names.iter().take(MAX_NAMES).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(MAX_NAMES) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// The words by which a command names a job.
pub fn job_argument(JobRef { kind, namespace, name, .. }: &JobRef) -> String {
    let namespace = namespace.as_ref().map(|namespace| format!(" -n {namespace}")).unwrap_or_default();
    format!("{}/{name}{namespace}", kind.to_lowercase())
}

/// Such as `1 node` or `3 nodes`.
pub fn count_nodes(number: usize) -> String {
    format!("{number} node{}", if number == 1 { "" } else { "s" })
}

/// Values by key, in the order in which the keys first appear.
pub fn group<K: Clone + Eq + Hash, V>(pairs: impl IntoIterator<Item = (K, V)>) -> Vec<(K, Vec<V>)> {
    let (mut groups, mut places) = (Vec::<(K, Vec<V>)>::new(), HashMap::new());
    for (key, value) in pairs {
        let place = *places.entry(key.clone()).or_insert(groups.len());
        if place == groups.len() {
            groups.push((key, Vec::new()));
        }
        groups[place].1.push(value);
    }
    groups
}
