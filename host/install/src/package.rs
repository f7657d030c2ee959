//! One plugin as the cluster holds it: a ConfigMap, the CRDs that its component carries, and roles.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use phasegate_api::names::{annotation, key, label};
use phasegate_api::{Limits, PluginConfig, Translation, check_sources, digest, yaml};
use phasegate_bundle::Bundled;
use phasegate_contract::{Grants, JobKind, Kind, Manifest};
use phasegate_sandbox::Wasm;
use serde_json::{Value, json};

use crate::cluster::{self, Cluster, core_kind};
use crate::event::Report;
use crate::objects::{self, InvalidName, PART_OF, is_plain, text};
use crate::roles::{self, Plurals};
use crate::upload::Upload;
use crate::webhook::{self, Webhook};

/// The API server's limit on a ConfigMap's values together.
pub const MAX_CONFIG_MAP_BYTES: usize = 1 << 20;
const PLUGIN_STATUS: &str = include_str!("../../../deploy/gitops/plugin-status.yaml");

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the {} of {plugin}", key::CONFIG)]
    Config { plugin: String, source: yaml::Error },
    #[error("the grants of {plugin}")]
    Grants { plugin: String, source: GrantError },
    #[error("the {} of {plugin}: {why}", key::CONFIG)]
    Invalid { plugin: String, why: String },
    #[error("{plugin} carries {object}, which is not a valid CustomResourceDefinition")]
    InvalidCrd { plugin: String, object: String },
    #[error("{plugin} may not redefine {crd}")]
    RedefinesOwnCrd { plugin: String, crd: String },
    #[error("ConfigMap {namespace}/{name} is not a plugin: it has no label {}", label::PLUGIN)]
    NotAPlugin { namespace: String, name: String },
    #[error("ConfigMap {0} changed meanwhile; run the command again")]
    Conflict(String),
    #[error(transparent)]
    Name(#[from] InvalidName),
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
}

/// A grant that could make a role wider than it reads.
#[derive(Debug, thiserror::Error)]
pub enum GrantError {
    #[error("{0} is not one kind; name each by its apiVersion and kind")]
    Kind(Kind),
    #[error(transparent)]
    Namespace(#[from] InvalidName),
}

/// What a plugin's ConfigMap holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contents {
    /// The bytes as stored, which are usually compressed. `None` if the configuration names an OCI artifact.
    pub component: Option<Vec<u8>>,
    pub signature: Option<String>,
    pub config: String,
}

impl Contents {
    pub fn of(config_map: &Value) -> Self {
        let bytes = |key: &str| match config_map["data"][key].as_str() {
            Some(text) => Some(text.as_bytes().to_vec()),
            None => BASE64.decode(config_map["binaryData"][key].as_str()?).ok(),
        };
        let text = |key| {
            bytes(key)
                .map(|bytes| yaml::decode(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes)).into_owned())
        };
        Self {
            component: bytes(key::COMPONENT),
            signature: text(key::SIGNATURE),
            config: text(key::CONFIG).unwrap_or_default(),
        }
    }

    /// The bundled plugin of which this holds some release, and that release.
    pub(crate) fn bundled(&self) -> Option<(&'static Bundled, Wasm)> {
        let component = self.component.as_deref()?;
        let wasm = Wasm::unpack(component, &Limits::default()).ok()?;
        let is_it = |plugin: &&Bundled| plugin.component == component || Some(plugin.name) == wasm.bundled_as();
        Some((phasegate_bundle::PLUGINS.iter().find(is_it)?, wasm))
    }

    pub fn size(&self) -> usize {
        self.component.as_ref().map_or(0, Vec::len) + self.signature.as_ref().map_or(0, String::len) + self.config.len()
    }
}

#[derive(Clone, Debug)]
pub struct Package {
    pub name: String,
    pub contents: Contents,
    pub config: PluginConfig,
    pub crds: Vec<Value>,
    /// The kind that the plugin owns.
    pub job: Option<Kind>,
    /// The component, if it has yet to be put where the configuration says that it is.
    pub upload: Option<Upload>,
    /// All that the manifest says of that kind, if the manifest has been read.
    pub(crate) job_kind: Option<JobKind>,
    /// `None` if it is in a registry that cannot be reached from here.
    pub component: Option<Wasm>,
    pub(crate) translation: Translation,
}

impl Package {
    /// The first of `crds` defines the plugin's own kind.
    pub fn new(name: &str, contents: Contents, mut crds: Vec<Value>) -> Result<Self, Error> {
        objects::check_name("plugin", name)?;
        let config: PluginConfig =
            yaml::one(&contents.config).map_err(|source| Error::Config { plugin: name.into(), source })?;
        check_grants(&config).map_err(|source| Error::Grants { plugin: name.into(), source })?;
        check_sources(&config.sources).map_err(|why| Error::Invalid { plugin: name.into(), why })?;
        let own = objects::own_crds();
        for crd in &mut crds {
            // A component is not trusted: whatever it carries is applied with the operator's rights.
            let crd_name = objects::name(crd).to_owned();
            let is_valid = crd["kind"] == "CustomResourceDefinition"
                && crd_name == format!("{}.{}", text(crd, "/spec/names/plural"), text(crd, "/spec/group"))
                && is_plain(&crd_name)
                && is_custom(text(crd, "/spec/group"));
            if !is_valid {
                return Err(Error::InvalidCrd { plugin: name.into(), object: objects::title(crd) });
            }
            if own.iter().any(|own| objects::name(own) == crd_name) {
                return Err(Error::RedefinesOwnCrd { plugin: name.into(), crd: crd_name });
            }
            let mut metadata = json!({"name": crd_name, "labels": objects::labels_for(name)});
            if let Some(annotations) = crd["metadata"].get("annotations") {
                metadata["annotations"] = annotations.clone();
            }
            *crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": crd["kind"], "metadata": metadata, "spec": crd["spec"]});
        }
        let job = crds.first().map(defined_kind);
        let (job_kind, component, upload, translation) = Default::default();
        Ok(Self { name: name.into(), job, job_kind, component, upload, contents, config, crds, translation })
    }

    /// Moves the definitions, the job kind and the roles as the configuration's `serveAs` says. `manifest` is the
    /// component's own.
    pub(crate) fn translate(&mut self, manifest: &Manifest) -> Result<(), Error> {
        let invalid = |why| Error::Invalid { plugin: self.name.clone(), why };
        self.translation = Translation::new(&self.config.serve_as, manifest).map_err(invalid)?;
        self.crds.iter_mut().for_each(|crd| self.translation.serve_crd(crd));
        self.job_kind = self.translation.served_manifest(manifest.clone()).job;
        self.job = self.job_kind.as_ref().map(JobKind::kind);
        Ok(())
    }

    /// The operator's grants, with their kinds in the group that they are served under.
    pub(crate) fn grants(&self) -> Grants {
        self.translation.served_grants(&self.config.grants)
    }

    pub fn config_map(&self, namespace: &str) -> Value {
        let labels = json!({PART_OF: "phasegate", label::PLUGIN: "true"});
        let mut object = json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": self.name, "namespace": namespace, "labels": labels},
            "data": {key::CONFIG: self.contents.config},
        });
        if let Some(signature) = &self.contents.signature {
            object["data"][key::SIGNATURE] = signature.as_str().into();
        }
        if let Some(component) = &self.contents.component {
            object["binaryData"][key::COMPONENT] = BASE64.encode(component).into();
        }
        object
    }

    /// The manifests and a PluginStatus, for Git. A health check passes the PluginStatus only once the host has answered
    /// for the ConfigMap that has the same version annotation.
    pub fn manifests_for_git(&self, namespace: &str) -> Vec<Value> {
        let version = digest(self.config_map(namespace).to_string().as_bytes());
        let mut status = yaml::one::<Value>(PLUGIN_STATUS).expect("the template is YAML");
        json_patch::merge(&mut status, &json!({"metadata": {"name": self.name, "namespace": namespace}}));
        let mut all = [self.manifests(namespace), vec![status]].concat();
        for object in all.iter_mut().filter(|it| it["kind"] == "ConfigMap" || it["kind"] == "PluginStatus") {
            object["metadata"]["annotations"][annotation::VERSION] = version.as_str().into();
        }
        all
    }

    /// The CRDs, the roles and the ConfigMap, worked out with no cluster.
    pub fn manifests(&self, namespace: &str) -> Vec<Value> {
        [self.crds.clone(), self.roles_and_config_map(namespace, &self.crds)].concat()
    }

    /// The roles and the ConfigMap, worked out with no cluster.
    pub(crate) fn roles_and_config_map(&self, namespace: &str, crds: &[Value]) -> Vec<Value> {
        let mut plurals = Plurals::default();
        crds.iter().for_each(|crd| plurals.learn_crd(crd));
        let roles = roles::for_plugin(&self.name, namespace, self.job.as_slice(), &self.grants(), &plurals);
        roles.into_iter().chain([objects::mark_if_large(self.config_map(namespace))]).collect()
    }

    /// Its entry in the webhook's configuration, worked out with no cluster.
    pub(crate) fn webhook_entry(&self, webhook: &Webhook, namespace: &str, crds: &[Value]) -> Option<Value> {
        let mut plurals = Plurals::default();
        crds.iter().for_each(|crd| plurals.learn_crd(crd));
        webhook.entry(namespace, &self.name, self.job.as_slice(), &plurals)
    }

    /// The roles for the grants and for the job kinds `jobs`.
    pub(crate) async fn roles(&self, cluster: &mut Cluster, jobs: &[Kind]) -> Vec<Value> {
        let grants = &self.grants();
        for kind in granted_kinds(grants).map(|(kind, _)| kind).chain(jobs.to_vec()) {
            cluster.discover(&kind).await;
        }
        let mut roles = roles::for_plugin(&self.name, &cluster.namespace, jobs, grants, &cluster.plurals);
        if matches!(cluster.admission_bindings(objects::INSTALLED_FOR).await, Ok(None)) {
            roles.retain(|role| !objects::is_for_people(role));
        }
        roles
    }

    /// Gives the host its rights for the plugin, and has the webhook cover the plugin's kind.
    pub(crate) async fn write_roles(&self, cluster: &mut Cluster, report: Report<'_>) -> Result<(), cluster::Error> {
        let roles = self.roles(cluster, self.job.as_slice()).await;
        cluster.set_roles(&self.name, &roles, report).await?;
        webhook::cover(cluster, &self.name, self.job.as_slice()).await
    }
}

/// Fails if the ConfigMap has changed since it was read as `live`. Returns it as stored.
pub(crate) async fn write_config_map(
    cluster: &Cluster,
    mut object: Value,
    live: Option<&Value>,
) -> Result<Value, Error> {
    let Some(live) = live else { return Ok(cluster.apply(&object).await?) };
    let places = ["data", "binaryData"].into_iter();
    let keys = places.flat_map(|place| [key::COMPONENT, key::CONFIG, key::SIGNATURE].map(|key| (place, key)));
    let stale: Vec<_> =
        keys.filter(|&(place, key)| !live[place][key].is_null() && object[place][key].is_null()).collect();
    if stale.is_empty() {
        object["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"].clone();
        return Ok(cluster.apply(&object).await?);
    }
    // Apply cannot remove a key that kubectl or Helm wrote.
    for (place, key) in stale {
        object[place][key] = Value::Null;
    }
    let stored = cluster.patch(live, object).await?;
    stored.ok_or_else(|| Error::Conflict(objects::name(live).into()))
}

/// The host checks grants too, but only after they have become roles.
fn check_grants(PluginConfig { grants, .. }: &PluginConfig) -> Result<(), GrantError> {
    for (kind, _) in granted_kinds(grants) {
        let is_word = !kind.kind.is_empty() && !kind.kind.contains('.') && is_plain(&kind.kind);
        let is_kind = is_word && kind.api_version.splitn(2, '/').all(is_plain);
        if !is_kind {
            return Err(GrantError::Kind(kind));
        }
    }
    let of_secrets = grants.secrets.iter().filter_map(|pattern| Some(pattern.split_once('/')?.0));
    let of_resources = granted_kinds(grants).flat_map(|(_, namespaces)| namespaces).map(String::as_str);
    Ok(of_secrets.chain(of_resources).try_for_each(|namespace| objects::check_name("namespace", namespace))?)
}

/// Each kind that the grants name, with its namespaces.
fn granted_kinds(grants: &Grants) -> impl Iterator<Item = (Kind, &Vec<String>)> {
    let resources = grants.resources.iter().map(|grant| (grant.kind(), &grant.namespaces));
    resources.chain(grants.step_objects.iter().map(|grant| (grant.kind(), &grant.namespaces)))
}

/// Whether an API group is outside Kubernetes' own.
pub(crate) fn is_custom(group: &str) -> bool {
    group.contains('.') && !group.ends_with(".k8s.io") && is_plain(group)
}

/// A plugin's ConfigMap. One of that name that is no plugin is an error, so that it is never overwritten.
pub async fn live(cluster: &Cluster, name: &str) -> Result<Option<Value>, Error> {
    objects::check_name("plugin", name)?;
    let live = cluster.get(&core_kind("ConfigMap"), Some(&cluster.namespace), name).await?;
    if live.as_ref().is_some_and(|live| live["metadata"]["labels"].get(label::PLUGIN).is_none()) {
        return Err(Error::NotAPlugin { namespace: cluster.namespace.clone(), name: name.into() });
    }
    Ok(live)
}

/// Every plugin's ConfigMap.
pub async fn all_live(cluster: &Cluster) -> Result<Vec<Value>, cluster::Error> {
    cluster.list(&core_kind("ConfigMap"), Some(&cluster.namespace), &format!("{}=true", label::PLUGIN)).await
}

/// Phasegate's own CRDs, then those of the packages, each once.
pub(crate) fn all_crds(packages: &[Package]) -> Vec<Value> {
    let mut crds = objects::own_crds();
    // A CRD that several plugins carry is taken from the plugin that owns the kind, which carries it first.
    let owned = packages.iter().flat_map(|package| package.crds.first());
    for crd in owned.chain(packages.iter().flat_map(|package| &package.crds)) {
        if crds.iter().all(|known| objects::name(known) != objects::name(crd)) {
            crds.push(crd.clone());
        }
    }
    crds
}

/// The kind that a CRD defines, in the version that it stores.
pub(crate) fn defined_kind(crd: &Value) -> Kind {
    let stored = crd["spec"]["versions"].as_array().into_iter().flatten().find(|version| version["storage"] == true);
    let version = stored.map_or("", |version| text(version, "/name"));
    Kind::new(format!("{}/{version}", text(crd, "/spec/group")), text(crd, "/spec/names/kind"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn crd(plural: &str, group: &str) -> Value {
        json!({
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.{group}")},
            "spec": {"group": group, "names": {"kind": "Thing", "plural": plural}, "versions": [{"name": "v1", "storage": true}]},
        })
    }

    #[test]
    fn contents_survive_their_config_map() {
        let contents =
            Contents { component: Some(vec![0, 255]), signature: Some("c2ln".into()), config: "mode: audit\n".into() };
        let package = Package::new("p", contents.clone(), vec![crd("things", "a.example")]).unwrap();
        assert_eq!(Contents::of(&package.config_map("home")), contents);
        assert_eq!(package.job, Some(Kind::new("a.example/v1", "Thing")));
    }

    #[test]
    fn grants_cannot_smuggle_a_wildcard_or_a_path_into_a_role() {
        for grants in [
            "resources: [{apiVersion: '*/v1', kind: Pod, verbs: [get]}]",
            "resources: [{apiVersion: v1, kind: Pod, verbs: [get], namespaces: ['a/../b']}]",
            "resources: [{apiVersion: v1, kind: Pod., verbs: [get]}]",
            "secrets: ['*/key']",
        ] {
            let contents = Contents { config: format!("grants: {{{grants}}}"), ..Contents::default() };
            let error = Package::new("p", contents, Vec::new()).unwrap_err();
            assert_eq!(error.to_string(), "the grants of p");
        }
    }

    #[test]
    fn a_component_may_carry_only_definitions_of_its_own() {
        let binding = json!({"kind": "ClusterRoleBinding", "metadata": {"name": "admin"}});
        for object in [binding, crd("nodetasks", "phasegate.dev"), crd("*", "a.example"), crd("secrets", "")] {
            assert!(Package::new("p", Contents::default(), vec![object.clone()]).is_err(), "{object}");
        }
    }
}
