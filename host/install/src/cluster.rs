//! The cluster as an installer sees it: reads and writes of plain JSON objects, with errors that name the object.

use std::time::Duration;

use kube::api::{ApiResource, DeleteParams, DynamicObject, ListParams, Patch, PatchParams, Preconditions};
use kube::core::GroupVersion;
use kube::{Api, Client};
use phasegate_api::names;
use phasegate_cluster::{describe, status_code};
use phasegate_contract::{Kind, ObjectRef};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use crate::event::{Event, Report};
use crate::objects::{self, INSTALLED_FOR, InvalidName, PART_OF, RBAC, text, title};
use crate::request::{self, RequestError, failed};
use crate::roles::Plurals;

/// The first version with admission policies and node-bound tokens on by default.
const OLDEST_KUBERNETES: (u32, u32) = (1, 31);
const ESTABLISH_DEADLINE: Duration = Duration::from_secs(60);
/// How often a write is tried on an object that keeps changing.
pub(crate) const MAX_ATTEMPTS: usize = 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Phasegate is not installed in this cluster; run `phasegate install`")]
    NotInstalled,
    #[error("Phasegate is installed in namespace {0}; pass -n {0}")]
    WrongNamespace(String),
    #[error("Phasegate is installed in namespace {0}, and a cluster has one host; pass -n {0}")]
    SecondInstallation(String),
    #[error("{}", describe(.0))]
    UnknownVersion(Box<kube::Error>),
    #[error(
        "this cluster runs Kubernetes {major}.{minor}; Phasegate needs {}.{} or later to confine each agent to its own node",
        OLDEST_KUBERNETES.0,
        OLDEST_KUBERNETES.1
    )]
    TooOld { major: String, minor: String },
    #[error("{crd} is not served: {message}")]
    CrdNotServed { crd: String, message: String },
    #[error("{crd} is not established after {ESTABLISH_DEADLINE:?}")]
    CrdNotEstablished { crd: String },
    #[error("{object} keeps changing, so it still has finalizer {finalizer}; run the command again")]
    FinalizerStuck { object: String, finalizer: String },
    #[error("{0} keeps changing; run the command again")]
    KeepsChanging(String),
    #[error(transparent)]
    Request(#[from] RequestError),
}

type Result<T, E = Error> = std::result::Result<T, E>;

pub struct Cluster {
    pub client: Client,
    /// The namespace of the host and its plugins.
    pub namespace: String,
    pub(crate) plurals: Plurals,
}

pub fn crd_kind() -> Kind {
    Kind::new("apiextensions.k8s.io/v1", "CustomResourceDefinition")
}

pub fn own_kind(kind: &str) -> Kind {
    Kind::new(names::API_VERSION, kind)
}

pub fn core_kind(kind: &str) -> Kind {
    Kind::new("v1", kind)
}

fn kind_of(object: &Value) -> Kind {
    Kind::new(text(object, "/apiVersion"), text(object, "/kind"))
}

impl Cluster {
    pub fn new(client: Client, namespace: &str) -> Result<Self, InvalidName> {
        objects::check_name("namespace", namespace)?;
        Ok(Self { client, namespace: namespace.into(), plurals: Plurals::default() })
    }

    fn api(&self, kind: &Kind, namespace: Option<&str>) -> Api<DynamicObject> {
        let resource = ApiResource {
            group: kind.group().into(),
            version: kind.version().into(),
            api_version: kind.api_version.clone(),
            kind: kind.kind.clone(),
            plural: self.plurals.of(kind),
        };
        match namespace {
            Some(namespace) => Api::namespaced_with(self.client.clone(), namespace, &resource),
            None => Api::all_with(self.client.clone(), &resource),
        }
    }

    fn api_of(&self, object: &Value) -> Api<DynamicObject> {
        self.api(&kind_of(object), objects::namespace(object))
    }

    pub async fn get(&self, kind: &Kind, namespace: Option<&str>, name: &str) -> Result<Option<Value>> {
        match self.api(kind, namespace).get(name).await {
            Ok(object) => Ok(Some(json!(object))),
            Err(error) if status_code(&error) == Some(404) => Ok(None),
            Err(error) => Err(failed(format!("read {} {name}", kind.kind))(error).into()),
        }
    }

    /// The stored object that has the name of this one.
    pub async fn live(&self, object: &Value) -> Result<Option<Value>> {
        self.get(&kind_of(object), objects::namespace(object), objects::name(object)).await
    }

    /// A kind that the cluster does not have has no objects. One that is defined and not served may have some.
    pub async fn list(&self, kind: &Kind, namespace: Option<&str>, labels: &str) -> Result<Vec<Value>> {
        let items = match request::list(&self.api(kind, namespace), ListParams::default().labels(labels)).await {
            Err(error) if status_code(&error) == Some(404) => {
                let name = format!("{}.{}", self.plurals.of(kind), kind.group());
                if self.get(&crd_kind(), None, &name).await?.is_some() {
                    let message =
                        format!("it has no served version {}, so its objects cannot be seen", kind.api_version);
                    return Err(Error::CrdNotServed { crd: name, message });
                }
                Vec::new()
            }
            other => other.map_err(failed(format!("list {}", self.plurals.of(kind))))?,
        };
        // The items in a list of a built-in kind do not name their kind.
        let with_kind = |item: DynamicObject| {
            let mut item = json!(item);
            (item["apiVersion"], item["kind"]) = (json!(kind.api_version), json!(kind.kind));
            item
        };
        Ok(items.into_iter().map(with_kind).collect())
    }

    /// Applies on the server side, because a component would not fit in the annotation that a client-side apply
    /// writes. Returns the stored object.
    pub(crate) async fn apply(&self, object: &Value) -> Result<Value> {
        self.apply_with(object, PatchParams::apply(names::MANAGER).force()).await
    }

    /// Asks the API server what it would store, and changes nothing.
    pub(crate) async fn try_apply(&self, object: &Value) -> Result<Value> {
        self.apply_with(object, PatchParams::apply(names::MANAGER).force().dry_run()).await
    }

    async fn apply_with(&self, object: &Value, params: PatchParams) -> Result<Value> {
        match self.api_of(object).patch(objects::name(object), &params, &Patch::Apply(object)).await {
            Ok(stored) => Ok(json!(stored)),
            Err(error) => Err(failed(format!("apply {}", title(object)))(error).into()),
        }
    }

    /// Patches the version of the object that was read. Returns `None` if the object has changed or gone.
    pub(crate) async fn patch(&self, object: &Value, mut patch: Value) -> Result<Option<Value>> {
        patch["metadata"]["resourceVersion"] = object["metadata"]["resourceVersion"].clone();
        let params = PatchParams { field_manager: Some(names::MANAGER.into()), ..Default::default() };
        match self.api_of(object).patch(objects::name(object), &params, &Patch::Merge(patch)).await {
            Ok(stored) => Ok(Some(json!(stored))),
            Err(error) if matches!(status_code(&error), Some(404 | 409)) => Ok(None),
            Err(error) => Err(failed(format!("patch {}", title(object)))(error).into()),
        }
    }

    /// Deletes the object that was read, and no later one of its name.
    pub(crate) async fn delete(&self, object: &Value) -> Result<()> {
        self.delete_at(object, None).await.map(drop)
    }

    /// Deletes the version of the object that was read. Returns `false` if the object has changed.
    pub(crate) async fn delete_unchanged(&self, object: &Value) -> Result<bool> {
        self.delete_at(object, Some(text(object, "/metadata/resourceVersion").to_owned())).await
    }

    async fn delete_at(&self, object: &Value, resource_version: Option<String>) -> Result<bool> {
        let uid = Some(text(object, "/metadata/uid").to_owned());
        let params = DeleteParams::background().preconditions(Preconditions { uid, resource_version });
        match self.api_of(object).delete(objects::name(object), &params).await {
            Err(error) if status_code(&error) == Some(409) => Ok(false),
            Err(error) if status_code(&error) != Some(404) => {
                Err(failed(format!("delete {}", title(object)))(error).into())
            }
            _ => Ok(true),
        }
    }

    /// Deletes the live objects with these names, in this order, if they are ours.
    pub(crate) async fn delete_ours(&self, objects: impl IntoIterator<Item = Value>) -> Result<()> {
        let is_ours =
            |live: &Value| live["metadata"]["labels"][PART_OF] == "phasegate" || live["spec"]["group"] == names::GROUP;
        for object in objects {
            if let Some(live) = self.live(&object).await?.filter(is_ours) {
                self.delete(&live).await?;
            }
        }
        Ok(())
    }

    pub(crate) async fn check_version(&self) -> Result<()> {
        let info = self.client.apiserver_version().await.map_err(|error| Error::UnknownVersion(error.into()))?;
        check_version(&info.major, &info.minor)
    }

    /// The namespace that Phasegate is installed in. Rollouts are cluster-wide, so there is one at most.
    pub async fn installed_in(&self) -> Result<Option<String>> {
        let binding = self.get(&Kind::new(RBAC, "ClusterRoleBinding"), None, names::HOST_SERVICE_ACCOUNT).await?;
        Ok(binding.map(|binding| text(&binding, "/subjects/0/namespace").to_owned()))
    }

    pub(crate) async fn check_not_elsewhere(&self) -> Result<()> {
        match self.installed_in().await? {
            Some(other) if other != self.namespace => Err(Error::SecondInstallation(other)),
            _ => Ok(()),
        }
    }

    pub async fn check_installed(&self) -> Result<()> {
        let namespace = self.installed_in().await?.ok_or(Error::NotInstalled)?;
        if namespace == self.namespace { Ok(()) } else { Err(Error::WrongNamespace(namespace)) }
    }

    /// Asks the API server for the plural of a kind. For a kind that it does not serve, the plural is guessed.
    pub(crate) async fn discover(&mut self, kind: &Kind) {
        let Ok(version) = kind.api_version.parse::<GroupVersion>() else { return };
        if let Ok((resource, _)) = kube::discovery::pinned_kind(&self.client, &version.with_kind(&kind.kind)).await {
            self.plurals.learn(kind.group(), &kind.kind, &resource.plural);
        }
    }

    /// Applies the definitions that are ours to write, and waits until all are served.
    pub(crate) async fn apply_crds(&mut self, crds: &[Value], report: Report<'_>) -> Result<()> {
        for crd in crds {
            let owner = |crd: &Value| crd["metadata"]["labels"][INSTALLED_FOR].clone();
            match self.live(crd).await? {
                Some(live) if owner(&live) != owner(crd) => {
                    if owner(&live).is_null() {
                        report(Event::ForeignCrdKept(ObjectRef::of(crd)));
                    }
                    self.plurals.learn_crd(&live);
                }
                _ => {
                    self.apply(crd).await?;
                    self.plurals.learn_crd(crd);
                }
            }
        }
        let deadline = Instant::now() + ESTABLISH_DEADLINE;
        for crd in crds {
            self.wait_until_established(crd, deadline).await?;
        }
        Ok(())
    }

    async fn wait_until_established(&self, crd: &Value, deadline: Instant) -> Result<()> {
        loop {
            let live = self.live(crd).await?.unwrap_or_default();
            let conditions = live["status"]["conditions"].as_array().map_or(&[][..], Vec::as_slice);
            let find =
                |name: &str, status: &str| conditions.iter().find(|c| c["type"] == name && c["status"] == status);
            if let Some(condition) = find("NamesAccepted", "False").or(find("Terminating", "True")) {
                return Err(Error::CrdNotServed { crd: title(crd), message: text(condition, "/message").into() });
            }
            if find("Established", "True").is_some() {
                return Ok(());
            }
            if Instant::now() >= deadline {
                return Err(Error::CrdNotEstablished { crd: title(crd) });
            }
            sleep(Duration::from_millis(50)).await;
        }
    }

    /// Every role and binding with these labels, bindings first.
    pub(crate) async fn roles(&self, labels: &str) -> Result<Vec<Value>> {
        let mut found = Vec::new();
        for kind in ["ClusterRoleBinding", "RoleBinding", "ClusterRole", "Role"] {
            found.extend(self.list(&Kind::new(RBAC, kind), None, labels).await?);
        }
        match self.admission_bindings(labels).await? {
            // They confine some of those roles, so they go after them.
            Some(bindings) => found.extend(bindings),
            None => found.retain(|role| !objects::is_for_people(role)),
        }
        Ok(found)
    }

    /// `None` for a user who may not see them, as a pipeline that was set up for 0.1.0 may not. Such a user leaves all
    /// that is [for people](objects::is_for_people) as it is.
    pub(crate) async fn admission_bindings(&self, labels: &str) -> Result<Option<Vec<Value>>> {
        match self.list(&Kind::new(objects::ADMISSION, "ValidatingAdmissionPolicyBinding"), None, labels).await {
            Err(Error::Request(error)) if phasegate_cluster::status_code(&error.cause) == Some(403) => Ok(None),
            listed => listed.map(Some),
        }
    }

    /// Makes `roles` the only roles of a plugin.
    pub(crate) async fn set_roles(&self, plugin: &str, roles: &[Value], report: Report<'_>) -> Result<()> {
        for role in roles {
            match objects::namespace(role) {
                Some(name) if self.get(&core_kind("Namespace"), None, name).await?.is_none() => {
                    if role["kind"] == "Role" {
                        report(Event::NamespaceMissing { plugin: plugin.into(), namespace: name.into() });
                    }
                }
                _ => drop(self.apply(role).await?),
            }
        }
        for live in self.roles(&format!("{INSTALLED_FOR}={plugin}")).await? {
            if !roles.iter().any(|role| title(role) == title(&live)) {
                self.delete(&live).await?;
            }
        }
        Ok(())
    }
}

fn check_version(major: &str, minor: &str) -> Result<()> {
    // Managed clusters say "31+".
    let number = |text: &str| text.trim_end_matches('+').parse::<u32>().ok();
    match number(major).zip(number(minor)) {
        Some(version) if version < OLDEST_KUBERNETES => Err(Error::TooOld { major: major.into(), minor: minor.into() }),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::check_version;

    #[test]
    fn kubernetes_before_1_31_is_refused() {
        assert!(check_version("1", "30+").unwrap_err().to_string().contains("needs 1.31 or later"));
        assert!(check_version("1", "4").is_err());
        assert!(check_version("1", "31+").is_ok() && check_version("2", "0").is_ok());
    }
}
