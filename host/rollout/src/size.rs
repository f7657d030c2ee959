//! How large a value is once stored.

/// The bytes that `value` takes in etcd. The API server writes `<`, `>` and `&` as six-byte escapes.
pub(crate) fn stored_size(value: &impl serde::Serialize) -> usize {
    let json = serde_json::to_string(value).unwrap_or_default();
    json.len() + ['<', '>', '&', '\u{2028}', '\u{2029}'].iter().map(|&c| 5 * json.matches(c).count()).sum::<usize>()
}
