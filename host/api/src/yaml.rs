//! The one reader of the YAML and JSON that users write.
//!
//! It takes a byte order mark, UTF-16, CRLF, comments and several documents. A misspelt key is an
//! error with its line and the nearest valid name.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use crate::abridge;

/// Most bytes in one file.
pub const MAX_BYTES: usize = 32 << 20;

/// What is wrong with a file, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// Reads a file that holds one document. An empty file is an empty map.
pub fn one<T: DeserializeOwned>(bytes: impl AsRef<[u8]>) -> Result<T, Error> {
    let mut documents = all(bytes)?;
    match documents.len() {
        0 => serde_json::from_str("{}").map_err(|_| Error("the file is empty".into())),
        1 => Ok(documents.remove(0)),
        count => Err(Error(format!("the file holds {count} YAML documents; it takes one"))),
    }
}

/// Reads every document that is not empty.
pub fn all<T: DeserializeOwned>(bytes: impl AsRef<[u8]>) -> Result<Vec<T>, Error> {
    let text = decode(bytes.as_ref())?;
    refuse_tags(&text)?;
    let mut options = serde_saphyr::Options::default();
    options.with_snippet = false;
    // As in YAML 1.2, `no`, `on` and `y` are text.
    options.strict_booleans = true;
    serde_saphyr::from_multiple_with_options(&text, options).map_err(|error| explain(&error))
}

/// # Panics
/// If `value` cannot be YAML, which no type of ours is.
pub fn to_string(value: &impl Serialize) -> String {
    serde_saphyr::to_string(value).expect("the value is YAML")
}

/// The text of a file, without its byte order mark.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    if bytes.len() > MAX_BYTES {
        return Err(Error(format!("the file has {} bytes; the limit is {MAX_BYTES}", bytes.len())));
    }
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = rest.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16(&units).map(Cow::Owned).map_err(|_| Error("the file is not valid UTF-16".into()))
    };
    match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => str::from_utf8(rest).map(Cow::Borrowed).map_err(|error| {
            let line = 1 + rest[..error.valid_up_to()].iter().filter(|byte| **byte == b'\n').count();
            Error(format!("line {line}: the file is not UTF-8; save it as UTF-8"))
        }),
    }
}

/// A key whose entries are all commented out is null, and means the same as no key.
pub(crate) fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// The valid name that `word` most likely stands for.
pub fn nearest<'a>(word: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let scored = names.into_iter().map(|name| (strsim::jaro_winkler(&word, &name.to_lowercase()), name));
    scored.filter(|(score, _)| *score > 0.7).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// Whether at most this many slips of the finger turn `right` into `typed`.
pub fn is_typo(typed: &str, right: &str, slips: usize) -> bool {
    strsim::osa_distance(typed, right) <= slips
}

/// Rewords serde's position in one line of `json` as the keys that lead there. Other messages are unchanged.
pub fn explain_position(message: &str, root: &str, json: &str) -> String {
    let position = message.rsplit_once(" at line 1 column ");
    let Some((cause, Ok(column))) = position.map(|(cause, column)| (cause, column.parse::<usize>())) else {
        return message.into();
    };
    let (mut path, mut value) = (root.to_owned(), json);
    let holds_column = |part: &str| {
        let start = part.as_ptr().addr() - json.as_ptr().addr();
        (start + 1..=start + part.len()).contains(&column)
    };
    while let Some((step, part)) = parts(value).into_iter().find(|(_, part)| holds_column(part)) {
        (path, value) = (path + &step, part);
    }
    format!("{cause}, at {path}")
}

/// The members of an object or a list, as slices of it, each with the step that leads to it.
fn parts(json: &str) -> Vec<(String, &str)> {
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(json).unwrap_or_default();
    let items: Vec<&RawValue> = serde_json::from_str(json).unwrap_or_default();
    let fields = fields.into_iter().map(|(key, part)| (format!(".{key}"), part.get()));
    fields.chain(items.into_iter().enumerate().map(|(index, part)| (format!("[{index}]"), part.get()))).collect()
}

/// Rewords serde's "unknown field" message, such as a plugin gives for its settings, to name the
/// nearest valid key and, if `source` holds the key, its line. Other messages are unchanged.
pub fn explain_unknown_key(message: &str, source: &str) -> String {
    let Some((_, rest)) = message.split_once("unknown field `") else { return message.into() };
    let mut names = rest.split('`').step_by(2);
    let key = names.next().unwrap_or_default();
    let holds_key = |line: &str| line.contains(&format!("{key}:")) || line.contains(&format!("{key}\":"));
    let line = source.lines().position(|line| !line.trim_start().starts_with('#') && holds_key(line));
    let place = line.map(|index| format!("line {}: ", index + 1)).unwrap_or_default();
    format!("{place}{}", unknown_key(key, &names.collect::<Vec<_>>()))
}

/// YAML takes the start of `!has(a) && b`, or of the selector `!canary`, for a tag, and would drop it without a word.
fn refuse_tags(text: &str) -> Result<(), Error> {
    if !text.contains('!') {
        return Ok(());
    }
    let mut events = serde_saphyr::granit_parser::Parser::new_from_str(text).map_while(Result::ok);
    match events.find(|(event, _)| event.tag().is_some_and(|tag| tag.original_handle() != "!!")) {
        Some((_, span)) => Err(Error(format!(
            "line {}: a value that starts with ! needs quotes",
            span.tag_start.unwrap_or(span.start).line()
        ))),
        None => Ok(()),
    }
}

fn explain(error: &serde_saphyr::Error) -> Error {
    Error(abridge(&match error.without_snippet() {
        serde_saphyr::Error::SerdeUnknownField { field, expected, location } => {
            format!("line {}: {}", location.line(), unknown_key(field, expected))
        }
        other => other.render_with_formatter(&serde_saphyr::UserMessageFormatter),
    }))
}

fn unknown_key(key: &str, valid: &[&str]) -> String {
    match nearest(key, valid.iter().copied()) {
        Some(name) => format!("unknown key {key:?}; did you mean {name:?}?"),
        None if valid.is_empty() => format!("unknown key {key:?}; no keys are taken here"),
        None => format!("unknown key {key:?}; the keys here are {}", valid.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use phasegate_contract::Amount;

    use super::*;
    use crate::PluginConfig;

    const CONFIG: &str =
        "# ours\n---\nrollout:\n  concurrency: 2 # for now\n  windows: [{start: 21:00, end: 05:00}]\n---\n";

    #[test]
    fn files_are_taken_as_editors_save_them() {
        let windows = format!("\u{feff}{}", CONFIG.replace('\n', "\r\n"));
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [CONFIG.as_bytes(), windows.as_bytes(), &utf16] {
            let policy = one::<PluginConfig>(bytes).unwrap().rollout;
            assert_eq!((policy.concurrency, policy.windows[0].end.as_str()), (Some(Amount::Count(2)), "05:00"));
        }
        assert_eq!(one::<PluginConfig>("# nothing yet\n"), Ok(PluginConfig::default()));
        assert_eq!(one::<PluginConfig>("grants:\nsettings:\n"), Ok(PluginConfig::default()));
    }

    #[test]
    fn a_misspelt_key_gets_its_line_and_the_nearest_name() {
        let error = one::<PluginConfig>(CONFIG.replace("concurrency", "concurency")).unwrap_err();
        assert_eq!(error.to_string(), r#"line 4: unknown key "concurency"; did you mean "concurrency"?"#);

        let message = "unknown field `untill`, expected `reason` or `until` at line 1 column 9";
        let explained = explain_unknown_key(message, "settings:\n  untill: never\n");
        assert_eq!(explained, r#"line 2: unknown key "untill"; did you mean "until"?"#);
    }

    #[test]
    fn a_value_that_starts_with_a_negation_is_never_read_without_it() {
        for value in ["!has(a.b) && c", "! has(a.b)", "!canary", "[!a, b]"] {
            let error = one::<PluginConfig>(format!("settings:\n  rule: {value}\n  next: 1\n")).unwrap_err();
            assert_eq!(error.to_string(), "line 2: a value that starts with ! needs quotes", "{value}");
        }
        let settings = one::<PluginConfig>("settings: {a: '!b', c: d != e, f: !!str 1} # !").unwrap().settings;
        assert_eq!(serde_json::json!(settings), serde_json::json!({"a": "!b", "c": "d != e", "f": "1"}));
    }

    #[test]
    fn a_position_in_json_becomes_a_path() {
        let json = r#"{"checks":[{"max":1},{"max":"1%"}]}"#;
        let error = serde_json::from_str::<BTreeMap<String, Vec<BTreeMap<String, f64>>>>(json).unwrap_err();
        assert_eq!(
            explain_position(&error.to_string(), "settings", json),
            r#"invalid type: string "1%", expected f64, at settings.checks[1].max"#
        );
    }

    #[test]
    fn a_bad_value_gets_its_line() {
        let error = one::<PluginConfig>("mode: audit\nlimits:\n  time: soon\n").unwrap_err().to_string();
        assert!(error.contains("not a duration") && error.contains("line 3"), "{error}");
    }

    #[test]
    fn a_fuzzed_configuration_reads_back_or_gets_a_short_error() {
        let utf16: Vec<u8> = "\u{feff}mode: audit\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let settings = "limits: {time: 1s}\nsettings:\n  a: &x [1, '!b', {c: null}]\n  d: *x\n  e: |\n    text\n";
        phasegate_fuzz::bytes(&[CONFIG.as_bytes(), settings.as_bytes(), utf16.as_slice()], |bytes| {
            match one::<PluginConfig>(bytes) {
                Ok(config) => {
                    assert_eq!(one::<PluginConfig>(to_string(&config)), Ok(config));
                    true
                }
                Err(error) => {
                    assert!(error.to_string().lines().all(|line| line.len() <= 1500));
                    false
                }
            }
        });
    }

    #[test]
    fn a_position_in_fuzzed_json_becomes_a_path() {
        phasegate_fuzz::text(&[r#"{"checks":[{"max":1},{"größe":"1%"}]}"#], |text| {
            let Ok(value) = serde_json::from_str::<serde_json::Value>(text) else { return false };
            let json = value.to_string();
            let Err(error) = serde_json::from_str::<BTreeMap<String, Vec<BTreeMap<String, f64>>>>(&json) else {
                return false;
            };
            assert!(explain_position(&error.to_string(), "settings", &json).contains(", at settings"));
            true
        });
    }

    #[test]
    fn a_fuzzed_message_is_reworded_only_if_it_is_about_an_unknown_field() {
        phasegate_fuzz::text(&["unknown field `untill`, expected `reason` or `until` at line 1 column 9"], |message| {
            let is_reworded = explain_unknown_key(message, "settings:\n  untill: never\n") != message;
            assert_eq!(is_reworded, message.contains("unknown field `"));
            is_reworded
        });
    }
}
