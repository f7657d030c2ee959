//! What a plugin's ConfigMap, or a kept copy of it, holds.

use std::sync::Arc;

use k8s_openapi::api::core::v1::ConfigMap;
use phasegate_api::names::key;
use phasegate_api::{GuardMode, PluginConfig, digest, yaml};
use phasegate_cluster::Object;
use phasegate_contract::Grants;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::LoadFailure;

#[derive(Clone)]
pub struct Source {
    pub object: Arc<Object>,
    /// A hash of the data alone, so that a new label or annotation reloads nothing.
    pub fingerprint: String,
    pub config_text: String,
    pub config: Result<PluginConfig, LoadFailure>,
}

impl Source {
    pub fn read(object: Arc<Object>) -> Self {
        let value = object.value();
        let fingerprint = digest(format!("{}{}", value["data"], value["binaryData"]).as_bytes());
        let bytes = entry(&object, key::CONFIG).unwrap_or_default();
        let config_text = yaml::decode(&bytes).unwrap_or_default().into_owned();
        let config = yaml::one::<PluginConfig>(&bytes)
            .map_err(|error| error.to_string())
            .and_then(|config| phasegate_rollout::validate(&config.rollout).map(|()| config))
            .map_err(|error| LoadFailure::permanent("InvalidConfig", format!("{}: {error}", key::CONFIG)));
        Self { object, fingerprint, config_text, config }
    }

    /// One key, from `data` or `binaryData`.
    pub fn entry(&self, key: &str) -> Option<Vec<u8>> {
        entry(&self.object, key)
    }

    /// The grants in force once this has replaced a configuration that gave `before`.
    pub fn grants_after(&self, before: Option<Grants>) -> Option<Grants> {
        match &self.config {
            Ok(config) => Some(config.grants.clone()),
            Err(_) => before.map(|before| still_granted(before, &self.config_text)),
        }
    }

    /// The configuration, or a guess at which kinds it guards. A guard holds even when a typo keeps its configuration from loading.
    pub fn intended_config(&self) -> PluginConfig {
        self.config.clone().unwrap_or_else(|_| guess_guard_scope(&self.config_text))
    }
}

fn entry(object: &Object, key: &str) -> Option<Vec<u8>> {
    let ConfigMap { data, binary_data, .. } = serde_json::from_str(&object.json()).ok()?;
    let binary = binary_data.and_then(|mut entries| entries.remove(key)).map(|bytes| bytes.0);
    binary.or_else(|| data?.remove(key).map(String::into_bytes))
}

/// A configuration that is not valid grants nothing new, but a typo must not undo a revocation. So of `before`, only
/// what it still spells out is kept. Text that is not YAML at all says nothing either way.
fn still_granted(before: Grants, text: &str) -> Grants {
    let Ok(config @ Value::Object(_)) = yaml::one::<Value>(text) else { return before };
    let Value::Object(fields) = json!(before) else { return before };
    let kept = fields.into_iter().filter_map(|(key, value)| {
        let now = &config["grants"][&key];
        let Value::Array(entries) = value else { return (value == *now).then_some((key, value)) };
        // Each entry is read by itself, and written again, so that the defaults are spelt alike.
        let read =
            |entry: &Value| Some(json!(serde_json::from_value::<Grants>(json!({&key: [entry]})).ok()?)[&key][0].take());
        let now: Vec<_> = now.as_array().into_iter().flatten().filter_map(read).collect();
        Some((key, entries.into_iter().filter(|entry| now.contains(entry)).collect()))
    });
    serde_json::from_value(kept.collect::<Map<_, _>>().into()).unwrap_or_default()
}

fn guess_guard_scope(text: &str) -> PluginConfig {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct GuardScope {
        applies_to: Vec<String>,
        mode: GuardMode,
    }
    let GuardScope { applies_to, mode } = yaml::one(text).unwrap_or_else(|_| {
        // Not even that much can be read: any word after the key may name a kind.
        let after_key = text.split_once("appliesTo").map_or("", |(_, rest)| rest);
        let words = after_key.split(|c: char| !c.is_ascii_alphanumeric() && !"*.".contains(c));
        GuardScope {
            applies_to: words.filter(|word| !word.is_empty()).map(Into::into).collect(),
            ..GuardScope::default()
        }
    });
    PluginConfig { applies_to, mode, ..PluginConfig::default() }
}

#[cfg(test)]
mod tests {
    use phasegate_contract::Kind;

    use super::*;

    #[test]
    fn a_broken_configuration_revokes_what_it_leaves_out_and_adds_nothing() {
        let grants = |text: &str| yaml::one::<Grants>(text).unwrap();
        let pods = "resources: [{apiVersion: v1, kind: Pod, verbs: [get], namespaces: []}]";
        let before = grants(&format!("{{actions: [check, upgrade], privilegedPods: true, {pods}}}"));
        let after = |text: &str| still_granted(before.clone(), text);

        let typo_outside = format!("{{setings: {{}}, grants: {{actions: [check, reboot], {pods}}}}}");
        assert_eq!(after(&typo_outside), grants(&format!("{{actions: [check], {pods}}}")));
        let typo_inside = "grants: {actions: [check], privilegedPods: true, secret: [a/b]}";
        assert_eq!(after(typo_inside), grants("{actions: [check], privilegedPods: true}"));
        assert_eq!(after("grants: [{"), before);
    }

    #[test]
    fn a_broken_configuration_still_says_what_it_would_guard() {
        let (named, other) = (Kind::new("example.com/v1", "Backup"), Kind::new("example.com/v1", "Restore"));
        for text in ["appliesTo: [Backup]\nsetings: {}", "appliesTo: Backup", "appliesTo: [Backup\n\tsettings: {"] {
            assert!(guess_guard_scope(text).guards(&named) && !guess_guard_scope(text).guards(&other), "{text}");
        }
        assert!(!guess_guard_scope("grants: {Backup").guards(&named));
    }

    #[test]
    fn the_guess_at_a_fuzzed_configuration_has_every_kind_that_a_full_read_finds() {
        phasegate_fuzz::text(
            &["appliesTo: [Backup, Flash.example.com]\nmode: audit\n", "appliesTo:\n- '*'\n"],
            |text| {
                let guess = guess_guard_scope(text);
                let Ok(config) = yaml::one::<PluginConfig>(text) else { return false };
                assert!(config.applies_to.iter().all(|kind| guess.applies_to.contains(kind)));
                true
            },
        );
    }
}
