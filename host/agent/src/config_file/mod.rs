//! Sets values in a YAML file by editing its text, so that comments, order and all other values stay as written.

mod known;
mod outline;
mod path;
mod value;

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, ensure};
use phasegate_api::yaml;
use serde_json::Value;

pub(crate) const MAX_BYTES: u64 = 1 << 20;
const MAX_FIELDS: usize = 1000;

/// Values to set. Maps merge; a list is replaced whole.
pub(crate) struct Patch {
    /// The keys that lead to each scalar or list.
    leaves: Vec<(Vec<String>, Value)>,
}

impl Patch {
    pub fn new(fields: &BTreeMap<String, String>) -> Result<Self> {
        ensure!(fields.len() <= MAX_FIELDS, "there are {} fields; the limit is {MAX_FIELDS}", fields.len());
        let mut patch = Self { leaves: Vec::new() };
        patch.collect(Vec::new(), path::tree(fields)?);
        Ok(patch)
    }

    fn collect(&mut self, keys: Vec<String>, value: Value) {
        match value {
            Value::Object(map) => {
                map.into_iter().for_each(|(key, value)| self.collect([&keys[..], &[key]].concat(), value))
            }
            leaf => self.leaves.push((keys, leaf)),
        }
    }

    /// Fails at the first key that none of these examples of the file has.
    pub fn check_keys(&self, examples: &[&Value]) -> Result<()> {
        self.leaves.iter().try_for_each(|(keys, value)| known::check(&outline::flow(keys, value), examples, ""))
    }

    pub fn apply(&self, file: &[u8]) -> Result<String> {
        let file = str::from_utf8(file).context("the file is not UTF-8")?;
        let (mark, text) = file.strip_prefix('\u{feff}').map_or(("", file), |text| ("\u{feff}", text));
        let mut expected: Value = yaml::one(text)?;
        let mut text = text.to_owned();
        for (keys, value) in &self.leaves {
            let present = present_value(&expected, keys)?;
            let value = &value::with_decimals(value, present);
            if present != Some(value) {
                text = outline::set(&text, keys, value)?;
                *keys.iter().fold(&mut expected, |parent, key| &mut parent[key]) = value.clone();
            }
        }
        // The editor knows only layout. Reading its work back proves that it changed what it should and no more.
        let is_exact = yaml::one::<Value>(&text).is_ok_and(|actual| actual == expected);
        ensure!(is_exact, "the change would reach other keys too, as through a YAML anchor; edit the file by hand");
        Ok(format!("{mark}{text}"))
    }
}

/// The value at `keys`, if there is one. It is an error if something other than a map is on the way.
fn present_value<'a>(mut value: &'a Value, keys: &[String]) -> Result<Option<&'a Value>> {
    for (depth, key) in keys.iter().enumerate() {
        let map = match value {
            Value::Null => return Ok(None),
            Value::Object(map) => map,
            _ if depth == 0 => return Err(anyhow!("the file does not hold a map")),
            _ => return Err(anyhow!("{} is not a map, so it cannot hold {key}", keys[..depth].join("."))),
        };
        let Some(child) = map.get(key) else { return Ok(None) };
        value = child;
    }
    Ok(Some(value))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn apply(file: &str, fields: &[(&str, &str)]) -> Result<String> {
        let fields = fields.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
        Patch::new(&fields)?.apply(file.as_bytes())
    }

    const FILE: &str = "# größe\nmodules:\n  edgeStream:\n    enable: false # off\n    mode: 0644\n  \
        list:\n  - a\n  - b: 1\n  text: |\n    one\n    two\n  empty:\n  flow: {a: [1], b: {}}\n\n# end\nlast: yes\n";

    #[test]
    fn only_the_named_values_change() {
        for (key, value, old, new) in [
            ("modules.edgeStream.enable", "true", "false # off", "true # off"),
            ("modules.edgeStream.port", "10004", "0644\n", "0644\n    port: 10004\n"),
            ("modules.new.deep", "a,b=c", "{}}\n", "{}}\n  new:\n    deep: \"a,b=c\"\n"),
            ("modules.list[0].x", "007", "\n  - a\n  - b: 1", " [{\"x\":\"007\"}]"),
            ("modules.text", "null", "|\n    one\n    two", "null"),
            ("modules.empty.key", "-5", "empty:", "empty: {\"key\":-5}"),
            ("modules.flow.b.c", "no", "b: {}", "b: {\"c\": \"no\"}"),
            (r"example\.com/zone", "x\ny: 1", "yes\n", "yes\nexample.com/zone: \"x\\ny: 1\"\n"),
            ("modules.list", "{c,0.8}", "\n  - a\n  - b: 1", " [\"c\",0.8]"),
            ("modules.edgeStream.ratio", "0.8", "0644\n", "0644\n    ratio: 0.8\n"),
            ("last", "yes", "", ""),
        ] {
            let expected = FILE.replacen(old, new, 1);
            assert_eq!(apply(FILE, &[(key, value)]).unwrap(), expected, "{key}");
            let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
            assert_eq!(apply(&windows(FILE), &[(key, value)]).unwrap(), windows(&expected), "{key}");
        }
    }

    #[test]
    fn an_empty_file_and_a_json_file_keep_their_kind() {
        assert_eq!(apply("", &[("a.b", "1")]).unwrap(), "a:\n  b: 1\n");
        assert_eq!(apply("---\n# nothing", &[("a", "1")]).unwrap(), "---\n# nothing\na: 1\n");
        assert_eq!(apply(r#"{"a": 1}"#, &[("a", "2"), ("b.c", "x")]).unwrap(), r#"{"b": {"c":"x"}, "a": 2}"#);
    }

    #[test]
    fn a_change_that_would_lose_something_is_refused() {
        let refusal = |file, key| format!("{:#}", apply(file, &[(key, "2")]).unwrap_err());
        assert_eq!(refusal(FILE, "last.key"), "last is not a map, so it cannot hold key");
        assert!(refusal("a: &shared {x: 1}\nb: *shared\n", "a.x").contains("anchor"));
        assert!(refusal("a: &shared {x: 1, y: 1}\nb: *shared\n", "b.x").contains("anchor"));
        assert!(refusal("a: 1\n---\nb: 1\n", "a").contains("2 YAML documents"));
        assert!(refusal(FILE, "modules.list[1]").contains("replaced whole"));
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_text_can_be_set_and_setting_it_again_changes_nothing(
            key in "(modules\\.(edgeStream\\.|empty\\.|flow\\.)?)?[A-Z #:'\"{é-]{1,6}",
            value in "[ -~é\\n\\t]{0,12}",
        ) {
            let once = apply(FILE, &[(&key, &value)]).unwrap();
            prop_assert_eq!(apply(&once, &[(&key, &value)]).unwrap(), once);
        }

        #[test]
        fn no_path_or_file_causes_a_panic(key in "[ab.\\[\\]01\\\\]{0,8}", file in "[ab:\\- \\n#{}\\[\\]|?é]{0,24}") {
            let _ = apply(&file, &[(&key, "1")]);
        }
    }

    #[test]
    fn a_fuzzed_file_is_refused_or_differs_by_the_fields_alone() {
        let read = |file: &str| yaml::one::<Value>(file.strip_prefix('\u{feff}').unwrap_or(file)).unwrap();
        let examples = [FILE, "\u{feff}modules:\r\n  text: 'é' # why\r\n", r#"{"modules": {"text": [1], "flow": {}}}"#];
        phasegate_fuzz::text(&examples, |file| {
            let Ok(edited) = apply(file, &[("modules.text", "7"), ("modules.flow.new", "x")]) else { return false };
            let mut expected = read(file);
            expected["modules"]["text"] = 7.into();
            expected["modules"]["flow"]["new"] = "x".into();
            assert_eq!(read(&edited), expected);
            true
        });
    }
}
