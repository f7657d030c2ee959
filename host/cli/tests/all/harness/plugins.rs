//! Builds plugins, puts them into ConfigMaps, and waits for the host's answer.

use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use phasegate_api::names::{key, label};
use phasegate_api::yaml;
use phasegate_toolchain::WasmRust;
use serde_json::{Value, json};

use super::{Rig, SYSTEM, eventually, repository};

/// The component, not compressed, of the crate in a folder of the checkout.
pub async fn build_plugin(dir: impl AsRef<Path>) -> Vec<u8> {
    let manifest = repository("").join(dir).join("Cargo.toml");
    let build = move || phasegate_toolchain::build_plugin(&manifest, &WasmRust::any()?);
    tokio::task::spawn_blocking(build).await.unwrap().unwrap().component
}

fn ready_condition(status: &Value) -> &Value {
    let conditions = status["conditions"].as_array().into_iter().flatten();
    conditions.into_iter().find(|condition| condition["type"] == "Ready").unwrap_or(&Value::Null)
}

impl Rig {
    /// Writes a plugin's ConfigMap, and no roles. It does not wait.
    pub async fn put_plugin(&self, name: &str, component: &[u8], config: &str) {
        self.apply_value(&json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": name, "namespace": SYSTEM, "labels": {label::PLUGIN: "true"}},
            "binaryData": {key::COMPONENT: BASE64_STANDARD.encode(component)},
            "data": {key::CONFIG: config},
        }))
        .await;
    }

    /// Has a bundled plugin run as release 0.1.0 built it, until the next `install`.
    pub async fn use_first_release(&self, name: &str) {
        let files = ["0.1.0", "0.1.0-pod-jobs"]
            .map(|folder| repository(&format!("host/cli/tests/releases/{folder}/{name}.wasm.zst")));
        let component =
            BASE64_STANDARD.encode(std::fs::read(files.iter().find(|file| file.exists()).unwrap()).unwrap());
        self.patch("ConfigMap", &format!("{SYSTEM}/{name}"), json!({"binaryData": {key::COMPONENT: component}})).await;
        self.plugin_ready(name).await;
    }

    /// Replaces a plugin's `config.yaml`. It does not wait.
    pub async fn put_config(&self, name: &str, config: &str) {
        self.patch("ConfigMap", &format!("{SYSTEM}/{name}"), json!({"data": {key::CONFIG: config}})).await;
    }

    /// Replaces a plugin's `config.yaml` and waits until that runs.
    pub async fn set_config(&self, name: &str, config: &str) -> Value {
        self.put_config(name, config).await;
        self.plugin_ready(name).await
    }

    /// Merges YAML, such as `settings: {a: 1}`, into a plugin's `config.yaml` and waits until that runs.
    pub async fn configure(&self, name: &str, changes: &str) -> Value {
        let config_map = self.get("ConfigMap", &format!("{SYSTEM}/{name}")).await;
        let mut config: Value = yaml::one(config_map["data"][key::CONFIG].as_str().unwrap_or_default()).unwrap();
        json_patch::merge(&mut config, &yaml::one(changes).unwrap());
        self.set_config(name, &yaml::to_string(&config)).await
    }

    /// Waits until the ConfigMap as it stands is what runs, and returns the PluginStatus's `status`.
    pub async fn plugin_ready(&self, name: &str) -> Value {
        self.plugin_status(name, |ready| ready["status"] == "True").await
    }

    /// Waits until the host has refused the ConfigMap as it stands, and returns `Reason: message`.
    pub async fn plugin_refused(&self, name: &str) -> String {
        let status = self.plugin_status(name, |ready| ready["status"] == "False").await;
        let text = |key| ready_condition(&status)[key].as_str().unwrap_or_default();
        format!("{}: {}", text("reason"), text("message"))
    }

    /// Waits until every plugin in the host's namespace is ready.
    pub async fn wait_for_plugins(&self) {
        for plugin in self.list_labelled("ConfigMap", &format!("{}=true", label::PLUGIN)).await {
            self.plugin_ready(plugin["metadata"]["name"].as_str().unwrap()).await;
        }
    }

    async fn plugin_status(&self, name: &str, check: impl Fn(&Value) -> bool) -> Value {
        let path = format!("{SYSTEM}/{name}");
        let version = self.get("ConfigMap", &path).await["metadata"]["resourceVersion"].take();
        assert!(version.is_string(), "there is no ConfigMap {path}");
        let poll = async || {
            if let Some(host) = self.host.lock().as_mut() {
                host.process.check_running().unwrap();
            }
            let status = self.get("PluginStatus", &path).await["status"].take();
            let ready = ready_condition(&status).clone();
            if status["observedResourceVersion"] == version && check(&ready) { Ok(status) } else { Err(ready) }
        };
        eventually(&format!("the host's answer to plugin {name}"), poll).await
    }
}
