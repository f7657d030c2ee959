//! The kinds that plugins serve, and the words that name them.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResource;
use kube::api::{ApiResource, DynamicObject, ListParams};
use kube::{Api, Client, ResourceExt};
use phasegate_api::{PluginState, PluginStatus, World, names, yaml};
use phasegate_cluster::status_code;
use phasegate_contract::{JobKind, Kind};
use phasegate_install::request::{RequestError, failed, list};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Phasegate is not installed in this cluster; run `phasegate install`")]
    NotInstalled,
    #[error("no plugin serves the kind {word:?}; {}", hint(word, served))]
    Unknown { word: String, served: Vec<String> },
    #[error("the API server does not serve {0}; its CRD is gone, or has `served: false`")]
    NotServed(Kind),
    #[error("{word:?} could be {first} or {second}; write KIND.GROUP/NAME")]
    Ambiguous { word: String, first: Kind, second: Kind },
    #[error(transparent)]
    Request(#[from] RequestError),
}

fn hint(word: &str, served: &[String]) -> String {
    match yaml::nearest(&word.to_lowercase(), served.iter().map(String::as_str)) {
        Some(nearest) => format!("did you mean {nearest}?"),
        None if served.is_empty() => "no job plugin has loaded; see `phasegate plugin list`".into(),
        None => format!("the kinds served are {}", served.join(", ")),
    }
}

/// A kind, as its plugin and the API server describe it.
#[derive(Clone, Debug)]
pub struct Served {
    pub plugin: String,
    pub host_namespace: String,
    pub state: PluginState,
    pub kind: JobKind,
    names: APIResource,
}

impl Served {
    pub fn has_rollouts(&self) -> bool {
        self.state.world == Some(World::NodeJob)
    }

    pub fn is_namespaced(&self) -> bool {
        self.names.namespaced
    }

    pub fn resource(&self) -> ApiResource {
        let Kind { api_version, kind } = self.kind.kind();
        let (group, version) = api_version.split_once('/').unwrap_or(("", &api_version));
        ApiResource { group: group.into(), version: version.into(), plural: self.names.name.clone(), kind, api_version }
    }

    /// `namespace` is ignored for a cluster-scoped kind.
    pub fn api(&self, client: &Client, namespace: Option<&str>) -> Api<DynamicObject> {
        match (self.is_namespaced(), namespace) {
            (true, Some(namespace)) => Api::namespaced_with(client.clone(), namespace, &self.resource()),
            (true, None) => Api::default_namespaced_with(client.clone(), &self.resource()),
            (false, _) => Api::all_with(client.clone(), &self.resource()),
        }
    }

    /// Accepts the words that kubectl accepts for a kind: singular, plural or short, in any case, with or without its group.
    fn answers_to(&self, word: &str) -> bool {
        let (name, group) = word.split_once('.').unwrap_or((word, ""));
        let resource = self.resource();
        let in_group = ["", &resource.group, &format!("{}.{}", resource.version, resource.group)].contains(&group);
        let mut names = [&resource.kind, &resource.plural].into_iter().chain(self.names.short_names.iter().flatten());
        in_group && names.any(|known| known.eq_ignore_ascii_case(name))
    }
}

pub struct Kinds {
    served: Vec<Served>,
    /// Those that have a plugin, and that the API server does not serve.
    unserved: Vec<Kind>,
}

impl Kinds {
    /// Reads the kinds from the PluginStatus objects of every host that the user may see.
    pub async fn discover(client: &Client) -> Result<Self, Error> {
        let mut plugins = list(&Api::<PluginStatus>::all(client.clone()), ListParams::default()).await;
        if plugins.as_ref().is_err_and(|error| status_code(error) == Some(403)) {
            plugins = list(&Api::namespaced(client.clone(), names::DEFAULT_NAMESPACE), ListParams::default()).await;
        }
        let plugins = plugins.map_err(|error| match status_code(&error) {
            Some(404) => Error::NotInstalled,
            _ => failed("list the plugins")(error).into(),
        })?;
        let served = futures::future::try_join_all(plugins.iter().map(|plugin| served_by(client, plugin))).await?;
        let mut served: Vec<Served> = served.into_iter().flatten().collect();
        served.sort_by_key(|served| !served.state.is(PluginState::SERVING));
        let declared =
            plugins.iter().filter_map(|it| Some(it.status.as_ref()?.manifest.as_ref()?.job.as_ref()?.kind()));
        let unserved = declared.filter(|kind| served.iter().all(|served| served.kind.kind() != *kind)).collect();
        Ok(Self { served, unserved })
    }

    pub fn of(&self, kind: &Kind) -> Option<&Served> {
        self.served.iter().find(|served| served.kind.kind().same_resource(kind))
    }

    pub fn named(&self, word: &str) -> Result<&Served, Error> {
        let mut matching = self.served.iter().filter(|served| served.answers_to(word));
        let Some(first) = matching.next() else { return Err(self.unknown(word)) };
        if let Some(other) = matching.find(|other| !other.kind.kind().same_resource(&first.kind.kind())) {
            return Err(Error::Ambiguous { word: word.into(), first: first.kind.kind(), second: other.kind.kind() });
        }
        Ok(first)
    }

    pub fn unknown(&self, word: &str) -> Error {
        if let Some(kind) = self.unserved.iter().find(|it| word.to_lowercase().starts_with(&it.kind.to_lowercase())) {
            return Error::NotServed(kind.clone());
        }
        let served = self.served.iter().map(|served| served.kind.kind.to_lowercase()).collect();
        Error::Unknown { word: word.into(), served }
    }
}

/// Returns `None` for a guard, a plugin that never loaded, and one whose CRD is gone.
async fn served_by(client: &Client, plugin: &PluginStatus) -> Result<Option<Served>, Error> {
    let state = plugin.status.clone().unwrap_or_default();
    let Some(kind) = state.manifest.clone().and_then(|manifest| manifest.job) else { return Ok(None) };
    let resources = match kind.kind().group() {
        "" => client.list_core_api_resources(&kind.api_version).await,
        _ => client.list_api_group_resources(&kind.api_version).await,
    };
    let resources = match resources {
        Err(error) if status_code(&error) == Some(404) => return Ok(None),
        other => other.map_err(failed(format!("look up {}", kind.kind())))?.resources,
    };
    let names = resources.into_iter().find(|resource| resource.kind == kind.kind && !resource.name.contains('/'));
    let host_namespace = plugin.namespace().unwrap_or_default();
    Ok(names.map(|names| Served { plugin: plugin.name_any(), host_namespace, state, kind, names }))
}
