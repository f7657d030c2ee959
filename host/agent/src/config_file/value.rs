//! The type that a field's text gets.

use serde_json::Value;

/// A list if it is written `{a,b}`, and else a scalar. Decimals stay text here; see [`with_decimals`].
pub(super) fn typed(text: &str) -> Value {
    if let Some(items) = list_items(text) {
        return items.iter().map(|item| scalar(item)).collect();
    }
    scalar(text.strip_prefix('\\').filter(|rest| rest.starts_with('{')).unwrap_or(text))
}

/// Makes decimals numbers, unless that would change text such as the version `1.20`. `present` is the file's value.
pub(super) fn with_decimals(value: &Value, present: Option<&Value>) -> Value {
    match (value, present) {
        (Value::String(_), Some(Value::String(_))) => value.clone(),
        (Value::String(text), _) => {
            // A Go service that wants text turns a number back into it through 32 bits.
            let is_lossless = text.parse::<f32>().is_ok_and(|number| number.to_string() == *text);
            let number = decimal(text).filter(|_| is_lossless || present.is_some_and(Value::is_number));
            number.map_or_else(|| value.clone(), Value::from)
        }
        (Value::Array(items), _) => items.iter().map(|item| with_decimals(item, None)).collect(),
        (Value::Object(map), _) => map.iter().map(|(key, item)| (key.clone(), with_decimals(item, None))).collect(),
        _ => value.clone(),
    }
}

fn decimal(text: &str) -> Option<f64> {
    let (whole, fraction) = text.strip_prefix('-').unwrap_or(text).split_once('.')?;
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    text.parse().ok().filter(|number: &f64| is_digits(whole) && is_digits(fraction) && number.is_finite())
}

/// `None` also for JSON and templates, whose quotes and inner braces no list has.
fn list_items(text: &str) -> Option<Vec<String>> {
    let mut rest = text.strip_prefix('{')?.strip_suffix('}')?.chars().peekable();
    let mut items = Vec::from_iter(rest.peek().map(|_| String::new()));
    while let Some(character) = rest.next() {
        match character {
            '{' | '}' | '"' => return None,
            ',' => items.push(String::new()),
            '\\' => items.last_mut()?.push(rest.next()?),
            other => items.last_mut()?.push(other),
        }
    }
    Some(items)
}

fn scalar(text: &str) -> Value {
    match (text.to_ascii_lowercase().as_str(), text.parse::<i64>()) {
        ("true", _) => true.into(),
        ("false", _) => false.into(),
        ("null", _) => Value::Null,
        (_, Ok(number)) if number.to_string() == text => number.into(),
        _ => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(text: &str, present: Option<Value>) -> Value {
        with_decimals(&typed(text), present.as_ref())
    }

    #[test]
    fn a_scalar_is_typed_only_if_it_reads_back_the_same() {
        let texts = ["True", "null", "0", "-12", "0.8", "-1.5", "007", "+33", "1.20", "1e3", ".5", "inf", "1.2.3", ""];
        let expected = json!([true, null, 0, -12, 0.8, -1.5, "007", "+33", "1.20", "1e3", ".5", "inf", "1.2.3", ""]);
        assert_eq!(json!(texts.map(|text| read(text, None))), expected);
        assert_eq!(read("99999999999999999999", None), "99999999999999999999");
    }

    #[test]
    fn a_decimal_takes_the_type_of_the_value_that_it_replaces() {
        assert_eq!(read("0.80", Some(json!(0.9))), json!(0.8));
        assert_eq!(read("1.0", Some(json!(1))), json!(1.0));
        assert_eq!(read("1.5", Some(json!("1.4"))), "1.5");
    }

    #[test]
    fn braces_make_a_list_of_typed_items() {
        for (text, list) in [
            ("{a}", json!(["a"])),
            ("{10.0.0.1,7,true,0.5}", json!(["10.0.0.1", 7, true, 0.5])),
            (r"{a\,b,\{c\},}", json!(["a,b", "{c}", ""])),
            ("{}", json!([])),
        ] {
            assert_eq!(read(text, None), list, "{text}");
        }
    }

    #[test]
    fn json_templates_and_an_escaped_brace_stay_text() {
        for text in [r#"{"a": 1}"#, "{{ .Name }}", "{a}b", "{a", r"{a\}", r"C:\{a}"] {
            assert_eq!(read(text, None), text);
        }
        assert_eq!(read(r"\{a}", None), "{a}");
    }

    #[test]
    fn fuzzed_text_keeps_its_spelling_and_can_be_escaped_as_an_item() {
        phasegate_fuzz::infallible(&["True", "-12", "0.8", r"{a\,b,7,0.5}", r"\{a}"], |text| {
            match read(text, None) {
                Value::String(kept) => assert!(kept == text || format!("\\{kept}") == text),
                Value::Number(number) => assert_eq!(number.as_f64(), text.parse::<f64>().ok()),
                Value::Array(_) => assert!(text.starts_with('{') && text.ends_with('}')),
                word => assert_eq!(word.to_string(), text.to_ascii_lowercase()),
            }
            let escaped: String = text.chars().flat_map(|character| ['\\', character]).collect();
            assert_eq!(typed(&format!("{{{escaped},1}}")), json!([scalar(text), 1]));
        });
    }
}
