//! The optional admission webhook: its objects, and one entry in its configuration for each plugin that owns a kind.
//!
//! The host may write only the entries' `caBundle`, so whoever installs or removes a plugin keeps them up.

use phasegate_api::names;
use phasegate_cluster::status_code;
use phasegate_contract::Kind;
use serde_json::{Value, json};

use crate::cluster::{Cluster, Error, MAX_ATTEMPTS};
use crate::objects::{self, text};
use crate::roles::Plurals;

/// What makes the host serve the webhook, on the port that the Service leads to.
pub(crate) const HOST_ARGUMENT: &str = "--webhook-listen=0.0.0.0:8443";
const CONFIGURATION: &str = "ValidatingWebhookConfiguration";
/// On the configuration, which may have no entry to tell it: the URL that stands in for the Service.
const URL: &str = "phasegate.dev/webhook-url";
const MAX_URL_BYTES: usize = 2048;

/// Whether there is a webhook, and how the API server reaches it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Webhook {
    #[default]
    Off,
    Service,
    /// For a host outside the cluster.
    Url(String),
}

#[derive(Debug, thiserror::Error)]
#[error(
    "write it like https://host.example.com:8443, with no user, query or fragment, in at most {MAX_URL_BYTES} bytes"
)]
pub struct InvalidUrl;

impl Webhook {
    /// Takes what the API server would, so that an installation does not fail half way.
    pub fn at(url: &str) -> Result<Self, InvalidUrl> {
        let has_host = |uri: http::Uri| uri.host().is_some_and(|host| !host.is_empty());
        let is_plain = url.starts_with("https://") && !url.contains(['@', '?', '#']) && url.len() <= MAX_URL_BYTES;
        (is_plain && url.parse().is_ok_and(has_host)).then(|| Self::Url(url.into())).ok_or(InvalidUrl)
    }

    pub(crate) async fn installed(cluster: &Cluster) -> Result<Self, Error> {
        Ok(live_configuration(cluster).await?.as_ref().map_or(Self::Off, Self::of))
    }

    fn of(configuration: &Value) -> Self {
        configuration["metadata"]["annotations"][URL].as_str().map_or(Self::Service, |url| Self::Url(url.into()))
    }

    /// Its objects, in the order in which they must be made.
    pub(crate) fn manifests(&self, namespace: &str, mut entries: Vec<Value>) -> Vec<Value> {
        let mut all = objects::from_manifest(objects::WEBHOOK, namespace, "");
        all.retain(|object| self.needs(object));
        entries.sort_by_key(|entry| text(entry, "/name").to_owned());
        if let Some(configuration) = all.iter_mut().find(|object| object["kind"] == CONFIGURATION) {
            configuration["webhooks"] = entries.into();
            if let Self::Url(url) = self {
                configuration["metadata"]["annotations"][URL] = url.as_str().into();
            }
        }
        all
    }

    fn needs(&self, object: &Value) -> bool {
        match self {
            Self::Off => false,
            Self::Service => true,
            Self::Url(_) => object["kind"] != "Service",
        }
    }

    /// The entry for a plugin that owns these kinds, if it owns any. Each is named in the version that the plugin
    /// reads, to which the API server then converts a job.
    pub(crate) fn entry(&self, namespace: &str, plugin: &str, kinds: &[Kind], plurals: &Plurals) -> Option<Value> {
        let rule = |kind: &Kind| {
            json!({
                "apiGroups": [kind.group()],
                "apiVersions": [kind.version()],
                "resources": [plurals.of(kind)],
                "operations": ["CREATE", "UPDATE"],
            })
        };
        let rules: Vec<_> = kinds.iter().map(rule).collect();
        (!rules.is_empty()).then(|| self.with_rules(namespace, &entry_name(plugin), rules.into()))
    }

    fn with_rules(&self, namespace: &str, name: &str, rules: Value) -> Value {
        let mut all = objects::from_manifest(objects::WEBHOOK, namespace, "").into_iter();
        let mut entry = all.find(|object| object["kind"] == CONFIGURATION).unwrap_or_default()["webhooks"][0].take();
        (entry["name"], entry["rules"]) = (name.into(), rules);
        if let Self::Url(url) = self {
            entry["clientConfig"] = json!({"url": url});
        }
        entry
    }

    /// Makes the cluster's webhook this one. Each plugin of `owners` that has no entry yet gets one for its kinds.
    pub(crate) async fn apply(&self, cluster: &Cluster, owners: &[(String, Vec<Kind>)]) -> Result<(), Error> {
        if *self == Self::Off {
            return remove(cluster).await;
        }
        let namespace = &cluster.namespace;
        let entry = |(plugin, kinds): &(String, Vec<Kind>)| self.entry(namespace, plugin, kinds, &cluster.plurals);
        let wanted: Vec<_> = owners.iter().filter_map(entry).collect();
        for object in self.manifests(namespace, wanted.clone()) {
            if object["kind"] != CONFIGURATION || !self.rewrite(cluster, &wanted).await? {
                cluster.apply(&object).await?;
            }
        }
        let unneeded = objects::from_manifest(objects::WEBHOOK, namespace, "").into_iter().filter(|it| !self.needs(it));
        cluster.delete_ours(unneeded).await
    }

    /// Brings a configuration that exists up to this release and address, and says whether one does.
    async fn rewrite(&self, cluster: &Cluster, wanted: &[Value]) -> Result<bool, Error> {
        let url = if let Self::Url(url) = self { Some(url) } else { None };
        edit(cluster, |live| {
            let renewed =
                |entry: &Value| self.with_rules(&cluster.namespace, text(entry, "/name"), entry["rules"].clone());
            let missing = wanted.iter().filter(|new| entries(live).all(|entry| entry["name"] != new["name"]));
            let all = entries(live).map(renewed).chain(missing.cloned()).collect();
            Some(json!({"metadata": {"annotations": {URL: url}}, "webhooks": trusted_as(live, all)}))
        })
        .await
    }
}

/// Makes `kinds` all that a plugin's entry covers, if the webhook is on.
pub(crate) async fn cover(cluster: &Cluster, plugin: &str, kinds: &[Kind]) -> Result<(), Error> {
    let change = |live: &Value| {
        let new = Webhook::of(live).entry(&cluster.namespace, plugin, kinds, &cluster.plurals);
        let (own, others): (Vec<_>, Vec<_>) = entries(live).cloned().partition(|it| it["name"] == entry_name(plugin));
        let is_concerned = new.is_some() || !own.is_empty();
        is_concerned.then(|| json!({"webhooks": trusted_as(live, others.into_iter().chain(new).collect())}))
    };
    edit(cluster, change).await.map(drop)
}

/// A plugin's entry as it stands.
pub(crate) async fn entry_of(cluster: &Cluster, plugin: &str) -> Result<Option<Value>, Error> {
    let live = live_configuration(cluster).await?.unwrap_or_default();
    Ok(entries(&live).find(|entry| entry["name"] == entry_name(plugin)).cloned())
}

/// Puts the entry from `before` back, if the plugin's entry is still what [`cover`] made of `kinds`.
pub(crate) async fn restore(
    cluster: &Cluster,
    plugin: &str,
    kinds: &[Kind],
    before: Option<&Value>,
) -> Result<(), Error> {
    let covered = |entry: Option<&Value>| -> Vec<_> {
        let rules = entry.and_then(|entry| entry["rules"].as_array()).into_iter().flatten();
        rules.map(|rule| ["apiGroups", "apiVersions", "resources"].map(|key| rule[key].clone())).collect()
    };
    let change = |live: &Value| {
        let written = covered(Webhook::of(live).entry(&cluster.namespace, plugin, kinds, &cluster.plurals).as_ref());
        let (own, others): (Vec<_>, Vec<_>) = entries(live).cloned().partition(|it| it["name"] == entry_name(plugin));
        (covered(own.first()) == written && covered(before) != written)
            .then(|| json!({"webhooks": trusted_as(live, others.into_iter().chain(before.cloned()).collect())}))
    };
    edit(cluster, change).await.map(drop)
}

/// Takes the host's rights away before the policy that confines them, and the configuration last: it is how a later
/// command knows that there is something left to remove.
pub(crate) async fn remove(cluster: &Cluster) -> Result<(), Error> {
    let all = objects::from_manifest(objects::WEBHOOK, &cluster.namespace, "").into_iter().rev();
    let (configuration, rest): (Vec<_>, Vec<_>) = all.partition(|object| object["kind"] == CONFIGURATION);
    let metadata = json!({"name": names::WEBHOOK_SECRET, "namespace": cluster.namespace});
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata});
    cluster.delete_ours(rest.into_iter().chain([secret]).chain(configuration)).await
}

/// Someone who may not read webhook configurations can still install and push, as if there were none.
async fn live_configuration(cluster: &Cluster) -> Result<Option<Value>, Error> {
    match cluster.get(&Kind::new(crate::objects::ADMISSION, CONFIGURATION), None, names::WEBHOOK).await {
        Err(Error::Request(error)) if status_code(&error.cause) == Some(403) => Ok(None),
        other => other,
    }
}

/// Patches the configuration as `change` says, and says whether there is one. The host may be writing its CA meanwhile.
async fn edit(cluster: &Cluster, change: impl Fn(&Value) -> Option<Value>) -> Result<bool, Error> {
    for _ in 0..MAX_ATTEMPTS {
        let Some(live) = live_configuration(cluster).await? else { return Ok(false) };
        let Some(patch) = change(&live) else { return Ok(true) };
        if cluster.patch(&live, patch).await?.is_some() {
            return Ok(true);
        }
    }
    Err(Error::KeepsChanging(format!("{CONFIGURATION} {}", names::WEBHOOK)))
}

fn entry_name(plugin: &str) -> String {
    format!("{plugin}.{}", names::GROUP)
}

fn entries(configuration: &Value) -> impl Iterator<Item = &Value> {
    configuration["webhooks"].as_array().into_iter().flatten()
}

/// The entries in name order, each with the CA that the host has written, so that none waits for it to do so again.
fn trusted_as(live: &Value, mut all: Vec<Value>) -> Vec<Value> {
    if let Some(bundle) = entries(live).find_map(|entry| entry["clientConfig"].get("caBundle")) {
        all.iter_mut().for_each(|entry| entry["clientConfig"]["caBundle"] = bundle.clone());
    }
    all.sort_by_key(|entry| text(entry, "/name").to_owned());
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_that_the_api_server_would_refuse_is_refused_first() {
        assert!(Webhook::at("https://[::1]:8443/hook").is_ok());
        for url in
            ["", "http://a", "https://", "https://:1", "https://me@a", "https://a?b", "https://a#b", "https://a b"]
        {
            assert!(Webhook::at(url).is_err(), "{url}");
        }
    }

    #[test]
    fn the_service_leads_to_the_port_that_the_hosts_pods_listen_on() {
        let all = Webhook::Service.manifests("ops", Vec::new());
        let service = &all.iter().find(|object| object["kind"] == "Service").unwrap()["spec"];
        let pod = &objects::from_manifest(objects::HOST, "ops", "")[0]["spec"]["template"];
        assert!(service["selector"].as_object().unwrap().iter().all(|(key, it)| pod["metadata"]["labels"][key] == *it));
        assert!(HOST_ARGUMENT.ends_with(&format!(":{}", service["ports"][0]["targetPort"])));
    }
}
