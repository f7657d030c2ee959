//! Wording that messages share.

/// Such as `1 node` or `3 nodes`.
pub fn count_nodes(number: usize) -> String {
    format!("{number} node{}", if number == 1 { "" } else { "s" })
}
