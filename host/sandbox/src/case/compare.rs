//! Compares an answer with what a case expects.

use phasegate_contract::Timestamp;
use serde_json::Value;

use crate::REDACTED;

const ANYTHING: &str = "...";

/// The part of `actual` that `expected` speaks of, with all that matches written as `expected` writes it.
/// So the two are equal if the answer is right, and otherwise differ only where it is wrong.
pub fn project(expected: &Value, actual: &Value, exact: bool) -> Value {
    match (expected, actual) {
        (Value::Object(expected), Value::Object(actual)) => {
            let is_absent = |key: &String| !actual.contains_key(key) && !expected[key].is_null();
            // Where a key is missing, the ones that are there show what was meant.
            let show_all = exact || expected.keys().any(is_absent);
            let present = actual.iter().filter_map(|(key, value)| match expected.get(key) {
                Some(expected) => Some((key.clone(), project(expected, value, exact))),
                None => show_all.then(|| (key.clone(), value.clone())),
            });
            let absent = expected.iter().filter(|(key, value)| value.is_null() && !actual.contains_key(*key));
            present.chain(absent.map(|(key, _)| (key.clone(), Value::Null))).collect()
        }
        (Value::Array(expected), Value::Array(actual)) => {
            let item = |(index, item)| match expected.get(index) {
                Some(expected) => project(expected, item, exact),
                None => Value::clone(item),
            };
            actual.iter().enumerate().map(item).collect()
        }
        (Value::String(pattern), _) if pattern == ANYTHING && !actual.is_null() => expected.clone(),
        (Value::String(pattern), Value::String(text)) if matches(pattern, text) => expected.clone(),
        (Value::Number(a), Value::Number(b)) if (a.is_f64() || b.is_f64()) && a.as_f64() == b.as_f64() => {
            expected.clone()
        }
        _ => actual.clone(),
    }
}

pub fn contains(words: &str, text: &str) -> bool {
    text.contains(words) || matches(&format!("{ANYTHING}{words}{ANYTHING}"), text)
}

/// A recorded answer was made from values that the replay does not have, so those match anything too.
fn matches(pattern: &str, text: &str) -> bool {
    if pattern == text {
        return true;
    }
    if let (Ok(expected), Ok(actual)) = (pattern.parse::<Timestamp>(), text.parse::<Timestamp>()) {
        return expected == actual;
    }
    let pattern = pattern.replace(REDACTED, ANYTHING);
    let pieces: Vec<_> = pattern.split(ANYTHING).collect();
    let [first, middle @ .., last] = &pieces[..] else { return false };
    let Some(mut rest) = text.strip_prefix(first) else { return false };
    for piece in middle {
        let Some((_, after)) = rest.split_once(piece) else { return false };
        rest = after;
    }
    rest.ends_with(last)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_is_written_is_compared() {
        let actual = json!({"phase": "Done", "at": "2030-01-01T01:00:00Z", "parts": [{"a": 1, "b": 2}, "x y z"]});
        let agrees = |expected: Value| project(&expected, &actual, false) == expected;
        assert!(agrees(json!({"phase": "Done", "reason": null, "at": "2030-01-01T02:00:00+01:00"})));
        assert!(agrees(json!({"parts": [{"a": 1.0}, "x...z"]})) && agrees(json!({"parts": ["...", "x [redacted]"]})));
        for wrong in [
            json!({"phase": "Don"}),
            json!({"phase": null}),
            json!({"reason": "..."}),
            json!({"parts": [{"a": 1}]}),
            json!({"parts": [{}, "x y...y z"]}),
            json!({"parts": [{}, "...", {}]}),
        ] {
            assert!(!agrees(wrong.clone()), "{wrong}");
        }
        assert_ne!(project(&json!({"phase": "Done"}), &actual, true), json!({"phase": "Done"}));
    }

    #[test]
    fn every_text_matches_itself() {
        for text in ["", "...", "....", "a.....b", "wait...", "[redacted].", ".[redacted]"] {
            assert!(matches(text, text) && contains(text, text), "{text}");
        }
    }

    #[test]
    fn a_fuzzed_pattern_matches_only_a_text_that_has_its_pieces() {
        let text = "3 of 12 nodes failed: größe";
        phasegate_fuzz::text(&["3 of ... nodes...größe", "... failed: [redacted]"], |pattern| {
            let is_match = matches(pattern, text);
            assert!(!is_match || pattern.replace(REDACTED, ANYTHING).split(ANYTHING).all(|piece| text.contains(piece)));
            is_match
        });
    }
}
