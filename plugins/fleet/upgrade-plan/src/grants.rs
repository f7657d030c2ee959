//! Holds a Plan against the operator's grants, so that its conditions can name what is missing. The host enforces them.

use phasegate_sdk::{Context, Kind, Query, Result, Value};

use crate::goal::Goal;
use crate::settings::Settings;
use crate::spec::Spec;
use crate::{PlanObject, handover, pods, rollout};

pub struct Grants {
    plugin: String,
    granted: Value,
}

pub fn plugin_status() -> Kind {
    Kind::new("phasegate.dev/v1alpha1", "PluginStatus")
}

impl Grants {
    /// `None` until the host has reported them.
    pub fn read(cx: &Context<Settings>, plan: &PlanObject) -> Result<Option<Self>> {
        let is_own = |plugin: &Value| {
            let (status, kind) = (&plugin["status"], &plugin["status"]["manifest"]["job"]);
            kind["kind"] == *plan.kind
                && status["manifest"]["name"] == env!("CARGO_PKG_NAME")
                && items(&status["conditions"]).any(|it| it["type"] == "Serving" && it["status"] == "True")
        };
        let own = cx.list::<Value>(&Query::all(plugin_status()))?.into_iter().find(is_own);
        Ok(own.map(|mut own| Self {
            plugin: own["metadata"]["name"].as_str().unwrap_or_default().into(),
            granted: own["status"]["grants"].take(),
        }))
    }

    pub fn check_namespace(&self, namespace: &str) -> Result<(), String> {
        let has_account = self
            .patterns("podServiceAccounts")
            .any(|pattern| pattern.starts_with(&format!("{namespace}/")) || matches(pattern, &format!("{namespace}/")));
        if !has_account {
            return Err(self.missing(&format!("Plans in the namespace {namespace}"), "podServiceAccounts"));
        }
        let reaches =
            |grant: &Value| grant["namespaces"].is_null() || items(&grant["namespaces"]).any(|it| it == namespace);
        for read in handover::reads() {
            if !items(&self.granted["resources"]).any(|grant| grant["kind"] == *read.kind && reaches(grant)) {
                return Err(
                    self.missing(&format!("a list of {}s in the namespace {namespace}", read.kind), "resources")
                );
            }
        }
        Ok(())
    }

    /// All that can be checked before any Secret is read.
    pub fn check_spec(&self, namespace: &str, spec: &Spec) -> Result<(), String> {
        let account = format!("{namespace}/{}", spec.service_account());
        self.allow("podServiceAccounts", &account, "spec.serviceAccountName")?;
        let mut secrets =
            Vec::from_iter(spec.secrets.iter().map(|secret| ("spec.secrets".into(), secret.name.as_str())));
        secrets.extend(spec.image_pull_secrets.iter().map(|it| ("spec.imagePullSecrets".into(), it.name.as_str())));
        for (field, container) in spec.containers() {
            let of_envs = container.envs.iter().map(|variable| &variable["valueFrom"]["secretKeyRef"]["name"]);
            let named = of_envs.chain(container.env_from.iter().map(|source| &source["secretRef"]["name"]));
            secrets.extend(named.filter_map(Value::as_str).map(|name| (format!("spec.{field}"), name)));
        }
        secrets.iter().try_for_each(|(field, name)| self.allow("secrets", &format!("{namespace}/{name}"), field))
    }

    /// What depends on the version.
    pub fn check_goal(&self, plan: &PlanObject, spec: &Spec, goal: &Goal) -> Result<(), String> {
        for (field, container) in spec.containers() {
            self.allow("podImages", &pods::image(container, &goal.version), &format!("spec.{field}.image"))?;
        }
        let labels = rollout::done_labels(plan, spec, &goal.version, &goal.hash);
        labels.keys().try_for_each(|key| self.allow("nodeLabels", key, "a node's label"))
    }

    fn allow(&self, key: &str, value: &str, field: &str) -> Result<(), String> {
        let is_granted = self.patterns(key).any(|pattern| matches(pattern, value));
        if is_granted { Ok(()) } else { Err(self.missing(&format!("{value} for {field}"), key)) }
    }

    fn patterns(&self, key: &str) -> impl Iterator<Item = &str> {
        items(&self.granted[key]).filter_map(Value::as_str)
    }

    fn missing(&self, what: &str, key: &str) -> String {
        format!(
            "the operator has not granted {what}; that takes grants.{key} in `phasegate plugin config {}`",
            self.plugin
        )
    }
}

fn matches(pattern: &str, text: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == text, |start| text.starts_with(start))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
