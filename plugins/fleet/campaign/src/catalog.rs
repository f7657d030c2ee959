//! The kinds that plugins serve and those that the operator has granted to this one, as the PluginStatuses have them.

use phasegate_sdk::{Context, Kind, NoSettings, Query, Result, Value};

use crate::names;

const VERBS: [&str; 5] = ["get", "list", "create", "patch", "delete"];

pub struct Catalog {
    /// Only those that serve a kind now.
    plugins: Vec<Value>,
}

/// A kind, as its plugin describes it.
#[derive(Clone, Copy)]
pub struct Served<'a> {
    pub is_node_job: bool,
    manifest: &'a Value,
}

impl Catalog {
    pub fn read(cx: &Context<NoSettings>) -> Result<Self> {
        let mut plugins: Vec<Value> = cx.list(&Query::all(names::host_kind("PluginStatus")))?;
        plugins.retain(|plugin| {
            items(&plugin["status"]["conditions"]).any(|it| it["type"] == "Serving" && it["status"] == "True")
        });
        Ok(Self { plugins })
    }

    pub fn is_served(&self, kind: &Kind) -> bool {
        self.plugin_of(kind).is_some()
    }

    /// The kind, if jobs of it can be made and read in this namespace. The error says what the operator must do.
    pub fn reach(&self, kind: &Kind, namespace: Option<&str>) -> Result<Served<'_>, String> {
        let plugin = self.plugin_of(kind).ok_or_else(|| self.why_not_served(kind))?;
        let own =
            self.plugin_of(&fleet::kind(names::KIND)).ok_or("the host has not reported this plugin's grants yet")?;
        let grants = || items(&own["status"]["grants"]["resources"]).filter(|grant| is_about(grant, kind));
        let reaches = |grant: &Value| {
            grant["namespaces"].is_null() || items(&grant["namespaces"]).any(|name| name.as_str() == namespace)
        };
        let has_verb =
            |verb: &&str| grants().any(|grant| reaches(grant) && items(&grant["verbs"]).any(|it| it == verb));
        if !VERBS.iter().all(has_verb) {
            return Err(how_to_grant(text(&own["metadata"]["name"]), kind, namespace));
        }
        Ok(Served { is_node_job: plugin["status"]["world"] == "node-job", manifest: job_kind(plugin) })
    }

    fn plugin_of(&self, kind: &Kind) -> Option<&Value> {
        self.plugins.iter().find(|plugin| is_about(job_kind(plugin), kind))
    }

    fn why_not_served(&self, kind: &Kind) -> String {
        match self.plugins.iter().map(job_kind).find(|served| served["kind"] == *kind.kind) {
            Some(served) => format!("no plugin serves {kind}; write apiVersion {}", text(&served["apiVersion"])),
            None => format!("no plugin serves {kind}; `phasegate plugin list` shows the kinds"),
        }
    }
}

fn how_to_grant(plugin: &str, Kind { api_version, kind }: &Kind, namespace: Option<&str>) -> String {
    let (verbs, namespaces) = (VERBS.join(", "), namespace.map(|name| format!(", namespaces: [{name}]")));
    format!(
        "Campaigns have not been granted {kind}. To allow it, run `phasegate plugin config {plugin} > config.yaml`, add \
         `- {{apiVersion: {api_version}, kind: {kind}, verbs: [{verbs}]{}}}` under grants.resources, and run \
         `phasegate plugin push --name {plugin} --config config.yaml`",
        namespaces.unwrap_or_default()
    )
}

impl<'a> Served<'a> {
    /// Pointers to where a job names its nodes and where it selects them. The second may be empty.
    pub fn node_fields(self) -> Option<(&'a str, &'a str)> {
        let fields = &self.manifest["nodeFields"];
        Some((fields["names"].as_str().filter(|_| self.is_node_job)?, text(&fields["selector"])))
    }

    pub fn has_children(self) -> bool {
        !self.manifest["children"].is_null()
    }

    pub fn is_standing(self) -> bool {
        self.manifest["standing"] == true
    }

    pub fn phase_of(self, job: &Value) -> &str {
        job.pointer(text(&self.manifest["phaseField"])).map_or("", text)
    }

    /// Whether the job has succeeded, or `None` until it has ended.
    pub fn succeeded(self, job: &Value) -> Option<bool> {
        let phase = self.phase_of(job);
        let is_among = |key: &str| items(&self.manifest[key]).any(|listed| listed == phase);
        let is_final = items(&self.manifest["transitions"][phase]).next().is_none();
        if is_among("failed") { Some(false) } else { (is_final || is_among("succeeded")).then_some(true) }
    }
}

fn job_kind(plugin: &Value) -> &Value {
    &plugin["status"]["manifest"]["job"]
}

fn is_about(entry: &Value, kind: &Kind) -> bool {
    entry["apiVersion"] == *kind.api_version && entry["kind"] == *kind.kind
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().map_or(&[][..], Vec::as_slice).iter()
}
