//! Finds the keys that a service would ignore.

use anyhow::{Result, bail};
use serde_json::Value;

/// Stands for every key, in a map whose keys the user chooses.
const ANY_KEY: &str = "*";

/// Fails at the first key in `value` that none of the `examples` has at the same place, which is `path`.
/// A list's items are checked against the examples' items.
pub(super) fn check(value: &Value, examples: &[&Value], path: &str) -> Result<()> {
    match value {
        Value::Object(map) => {
            for (key, child) in map {
                let child_path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
                let below: Vec<&Value> = examples.iter().filter_map(|it| it.get(key).or(it.get(ANY_KEY))).collect();
                if below.is_empty() {
                    bail!("the service has no key {child_path}{}", suggestion(key, examples));
                }
                check(child, &below, &child_path)?;
            }
            Ok(())
        }
        Value::Array(items) => {
            let below: Vec<&Value> = examples.iter().filter_map(|example| example.as_array()).flatten().collect();
            items.iter().enumerate().try_for_each(|(index, item)| check(item, &below, &format!("{path}[{index}]")))
        }
        _ => Ok(()),
    }
}

fn suggestion(key: &str, examples: &[&Value]) -> String {
    let known = examples.iter().filter_map(|example| example.as_object()).flat_map(|map| map.keys());
    let distance = |other: &str| strsim::damerau_levenshtein(&key.to_lowercase(), &other.to_lowercase());
    let nearest = known.map(|other| (distance(other), other)).min().filter(|(distance, _)| *distance <= 2);
    nearest.map(|(_, other)| format!("; did you mean {other}?")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::config_file::Patch;

    fn refusal(path: &str) -> Option<String> {
        let printed = json!({"hub": {"heartbeat": 15, "limits": {"cpu": 1}}, "dns": ["a"]});
        let also = json!({"hub": {"token": null, "limits": {"*": null}}, "taints": [{"key": null, "effect": null}]});
        let patch = Patch::new(&[(path.into(), "1".into())].into()).unwrap();
        patch.check_keys(&[&printed, &also]).err().map(|error| error.to_string())
    }

    #[test]
    fn a_key_of_either_example_is_known() {
        for path in ["hub.heartbeat", "hub.token", r"hub.limits.example\.com/gpu", "dns[0]", "taints[0].effect"] {
            assert_eq!(refusal(path), None, "{path}");
        }
    }

    #[test]
    fn any_other_key_is_named_with_the_nearest_known_one() {
        for (path, words) in [
            ("hub.haertbeat", "hub.haertbeat; did you mean heartbeat?"),
            ("HUB.heartbeat", "HUB; did you mean hub?"),
            ("taints[0].efect", "taints[0].efect; did you mean effect?"),
            ("hub.heartbeat.seconds", "hub.heartbeat.seconds"),
            ("dns[0].address", "dns[0].address"),
            ("hub.limits.example.com/gpu", "hub.limits.example.com/gpu"),
            ("something", "something"),
        ] {
            assert_eq!(refusal(path), Some(format!("the service has no key {words}")));
        }
    }
}
