//! Wording that messages share, and the grouping of what they say about many nodes.

use std::collections::HashMap;
use std::hash::Hash;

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
