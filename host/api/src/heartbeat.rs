//! A Node's heartbeat: a new version in which nothing but the times of its conditions' reports has changed.
//!
//! A fleet sends these all the time, and few plugins care. So each is shown to them late, and several as one.

use std::hash::{DefaultHasher, Hasher};

use phasegate_contract::Duration;

/// Heartbeats alone make a plugin look at a node no more often than this.
pub const INTERVAL: Duration = Duration::from_secs(60);

/// Is the same for two versions of a Node, in compact JSON, that differ only by heartbeats.
pub fn fingerprint(node: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    for part in without_values(node, r#""resourceVersion":""#) {
        without_values(part, r#""lastHeartbeatTime":""#).for_each(|text| hasher.write(text.as_bytes()));
    }
    hasher.finish()
}

/// The text around each key and its value. A quote within a text is escaped, so a key is never found there.
fn without_values<'a>(json: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let mut parts = json.split(key);
    parts.next().into_iter().chain(parts.map(|part| part.split_once('"').map_or(part, |(_, rest)| rest)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_change_but_a_heartbeat_gives_another_fingerprint() {
        let node = |version: &str, beat: &str, status: &str, note: &str| {
            let condition = json!({"lastHeartbeatTime": beat, "status": status});
            let metadata = json!({"annotations": {"note": json!({"lastHeartbeatTime": note}).to_string()}, "resourceVersion": version});
            fingerprint(&json!({"metadata": metadata, "status": {"conditions": [condition, condition]}}).to_string())
        };
        let first = node("9", "10:00", "True", "a");
        assert_eq!(first, node("10", "10:05", "True", "a"));
        assert_ne!(first, node("9", "10:00", "False", "a"));
        assert_ne!(first, node("9", "10:00", "True", "b"));
    }

    #[test]
    fn no_fuzzed_annotation_hides_a_change_or_shows_a_heartbeat() {
        phasegate_fuzz::infallible(&[r#"{"resourceVersion":"9","lastHeartbeatTime":"10:00"}"#], |text| {
            let node = |note: &str, beat: &str| {
                let metadata = json!({"annotations": {"note": note}, "resourceVersion": beat});
                let conditions = json!([{"lastHeartbeatTime": beat}]);
                fingerprint(&json!({"metadata": metadata, "status": {"conditions": conditions}}).to_string())
            };
            assert_eq!(node(text, "1"), node(text, "22"));
            assert_ne!(node(text, "1"), node(&format!("{text}x"), "1"));
            // Nor may text that is no JSON cause a panic.
            fingerprint(text);
        });
    }
}
