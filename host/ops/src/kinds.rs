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
    /// The same kind in the group that its plugin declares, if `serveAs` has moved it and the cluster has that too.
    declared: Option<APIResource>,
}

impl Served {
    pub fn has_rollouts(&self) -> bool {
        self.state.world == Some(World::NodeJob)
    }

    pub fn is_namespaced(&self) -> bool {
        self.names.namespaced
    }

    pub fn resource(&self) -> ApiResource {
        resource(&self.kind.kind(), &self.names)
    }

    /// `namespace` is ignored for a cluster-scoped kind.
    pub fn api(&self, client: &Client, namespace: Option<&str>) -> Api<DynamicObject> {
        api(client, &self.kind.kind(), &self.names, namespace)
    }

    /// The other controller's objects of this kind, if the cluster has them beside ours.
    pub fn declared_api(&self, client: &Client, namespace: Option<&str>) -> Option<Api<DynamicObject>> {
        Some(api(client, &self.kind.declared_kind()?, self.declared.as_ref()?, namespace))
    }

    /// Accepts the words that kubectl accepts for a kind: singular, plural or short, in any case, with or without its
    /// group. That may be the declared one.
    fn answers_to(&self, word: &str) -> bool {
        let name = word.split('.').next().unwrap_or_default();
        let in_group = name == word
            || self.is_in_group(word)
            || self.kind.declared_kind().is_some_and(|declared| names_group(word, &declared));
        let short = [&self.names].into_iter().chain(&self.declared).flat_map(|it| it.short_names.iter().flatten());
        in_group && [&self.kind.kind, &self.names.name].into_iter().chain(short).any(|it| it.eq_ignore_ascii_case(name))
    }

    /// Whether a word such as `KIND.GROUP` names the group that the kind is served under.
    pub fn is_in_group(&self, word: &str) -> bool {
        names_group(word, &self.kind.kind())
    }
}

fn names_group(word: &str, kind: &Kind) -> bool {
    let (group, version) = kind.api_version.split_once('/').unwrap_or_default();
    word.split_once('.').is_some_and(|(_, named)| named == group || named == format!("{version}.{group}"))
}

fn resource(kind: &Kind, names: &APIResource) -> ApiResource {
    let Kind { api_version, kind } = kind.clone();
    let (group, version) = api_version.split_once('/').unwrap_or(("", &api_version));
    ApiResource { group: group.into(), version: version.into(), plural: names.name.clone(), kind, api_version }
}

fn api(client: &Client, kind: &Kind, names: &APIResource, namespace: Option<&str>) -> Api<DynamicObject> {
    let resource = &resource(kind, names);
    match (names.namespaced, namespace) {
        (true, Some(namespace)) => Api::namespaced_with(client.clone(), namespace, resource),
        (true, None) => Api::default_namespaced_with(client.clone(), resource),
        (false, _) => Api::all_with(client.clone(), resource),
    }
}

pub struct Kinds {
    served: Vec<Served>,
    /// Those that have a plugin, and that the API server does not serve.
    unserved: Vec<Kind>,
    /// Where the plugins are, if there is one.
    pub(crate) host_namespace: Option<String>,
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
        Ok(Self { served, unserved, host_namespace: plugins.first().and_then(ResourceExt::namespace) })
    }

    pub fn of(&self, kind: &Kind) -> Option<&Served> {
        self.served.iter().find(|served| served.kind.kind().same_resource(kind))
    }

    /// The kind that a manifest is for: as it is served, or else as its plugin declares it.
    pub fn of_manifest(&self, kind: &Kind) -> Option<&Served> {
        let is_declared = |served: &&Served| served.kind.declared_kind().is_some_and(|it| it.same_resource(kind));
        self.of(kind).or_else(|| self.served.iter().find(is_declared))
    }

    /// Each kind once, with the plugin that is in charge of it.
    pub fn all(&self) -> impl Iterator<Item = &Served> {
        self.served.iter().filter(|served| self.of(&served.kind.kind()).is_some_and(|it| std::ptr::eq(it, *served)))
    }

    /// Each kind that a word can mean, once. There are several if it has no group, and groups share the name.
    pub fn named(&self, word: &str) -> Vec<&Served> {
        let matching: Vec<_> = self.all().filter(|it| it.answers_to(word)).collect();
        matching.iter().find(|served| served.is_in_group(word)).map(|exact| vec![*exact]).unwrap_or(matching)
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
    let Some(names) = look_up(client, &kind.kind()).await? else { return Ok(None) };
    let declared = match kind.declared_kind() {
        Some(declared) => look_up(client, &declared).await?,
        None => None,
    };
    let host_namespace = plugin.namespace().unwrap_or_default();
    Ok(Some(Served { plugin: plugin.name_any(), host_namespace, state, kind, names, declared }))
}

async fn look_up(client: &Client, kind: &Kind) -> Result<Option<APIResource>, Error> {
    let resources = match client.list_api_group_resources(&kind.api_version).await {
        Err(error) if status_code(&error) == Some(404) => return Ok(None),
        other => other.map_err(failed(format!("look up {kind}")))?.resources,
    };
    Ok(resources.into_iter().find(|resource| resource.kind == kind.kind && !resource.name.contains('/')))
}
