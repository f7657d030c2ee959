//! Splits a JSON map or list into its parts, without parsing them.
//!
//! serde_json's `RawValue` can do this, but it validates what it skips, and it is slow when built for size.

/// The items of a list, or the keys and values of a map in turns. `json` must be valid.
pub fn parts(json: &str) -> Vec<&str> {
    let bytes = json.as_bytes();
    let (mut parts, mut depth, mut start, mut index) = (Vec::new(), 0, 1, 1);
    while index < bytes.len() {
        match bytes[index] {
            b'"' => index = closing_quote(bytes, index),
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth > 0 => depth -= 1,
            b',' | b':' | b'}' | b']' if depth == 0 => {
                parts.extend(json.get(start..index).map(str::trim_ascii).filter(|part| !part.is_empty()));
                start = index + 1;
            }
            _ => {}
        }
        index += 1;
    }
    parts
}

fn closing_quote(bytes: &[u8], opening: usize) -> usize {
    let mut index = opening + 1;
    while index < bytes.len() {
        match bytes[index] {
            b'"' => break,
            b'\\' => index += 2,
            _ => index += 1,
        }
    }
    index
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::{Value, json};

    const TEXT: &str = r#"[\\"{}\[\],: é\na]{0,5}"#;

    fn values() -> impl Strategy<Value = Value> {
        let plain = prop_oneof![Just(Value::Null), any::<i64>().prop_map(Value::from), TEXT.prop_map(Value::from)];
        plain.prop_recursive(3, 20, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((TEXT, inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..Config::default() })]

        #[test]
        fn the_parts_are_those_that_a_parser_finds(value in values()) {
            let expected: Vec<_> = match &value {
                Value::Array(items) => items.clone(),
                Value::Object(fields) => fields.iter().flat_map(|(key, value)| [json!(key), value.clone()]).collect(),
                _ => return Ok(()),
            };
            for text in [format!("{value}"), format!("{value:#}")] {
                let parts = super::parts(&text).into_iter().map(serde_json::from_str::<Value>);
                prop_assert_eq!(&parts.collect::<Result<Vec<_>, _>>()?, &expected);
            }
        }
    }

    #[test]
    fn the_parts_of_fuzzed_json_are_those_that_a_parser_finds() {
        let read = |part: &str| serde_json::from_str::<Value>(part).unwrap();
        phasegate_fuzz::text(
            &[r#"{"a": [1, {"b": null}], "c\"]": "é,\\"}"#, r#"[-1.5, "}", [[]], {"a": 2}]"#],
            |text| {
                let parts = super::parts(text.trim_ascii());
                match serde_json::from_str::<Value>(text) {
                    Ok(Value::Array(items)) => assert_eq!(parts.into_iter().map(read).collect::<Vec<_>>(), items),
                    Ok(Value::Object(fields)) => {
                        let field = |pair: &[&str]| (read(pair[0]).as_str().unwrap().to_owned(), read(pair[1]));
                        assert_eq!(parts.chunks(2).map(field).collect::<serde_json::Map<String, Value>>(), fields);
                    }
                    _ => return false,
                }
                true
            },
        );
    }
}
