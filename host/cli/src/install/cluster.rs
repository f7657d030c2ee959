//! Reads and writes of the commands that install things, with errors that name the object.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use kube::api::{ApiResource, DeleteParams, DynamicObject, ListParams, Patch, PatchParams, Preconditions};
use kube::core::GroupVersion;
use kube::{Api, Client};
use phasegate_api::names;
use phasegate_cluster::{describe, status_code};
use phasegate_contract::Kind;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::objects::{self, INSTALLED_FOR, RBAC, text, title};
use super::roles::Plurals;
use crate::global::Global;

/// The first version with admission policies and node-bound tokens on by default.
const OLDEST_KUBERNETES: (u32, u32) = (1, 31);
const ESTABLISH_DEADLINE: Duration = Duration::from_secs(60);
const PAGE: u32 = 500;

pub struct Cluster {
    pub client: Client,
    /// The host's.
    pub namespace: String,
    pub plurals: Plurals,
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
    pub async fn connect(global: &Global) -> Result<Self> {
        objects::check_name("namespace", global.host_namespace())?;
        Ok(Self {
            client: global.client().await?,
            namespace: global.host_namespace().into(),
            plurals: Plurals::default(),
        })
    }

    fn api(&self, kind: &Kind, namespace: Option<&str>) -> Api<DynamicObject> {
        let resource = ApiResource {
            group: kind.group().into(),
            version: kind.api_version.rsplit('/').next().unwrap_or_default().into(),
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
            Err(error) => bail!("cannot read {} {name}: {}", kind.kind, describe(&error)),
        }
    }

    /// The stored object that has the name of this one.
    pub async fn live(&self, object: &Value) -> Result<Option<Value>> {
        self.get(&kind_of(object), objects::namespace(object), objects::name(object)).await
    }

    /// A kind that the cluster does not serve has no objects.
    pub async fn list(&self, kind: &Kind, namespace: Option<&str>, labels: &str) -> Result<Vec<Value>> {
        let mut params = ListParams::default().labels(labels).limit(PAGE);
        let mut found = Vec::new();
        loop {
            let page = match self.api(kind, namespace).list(&params).await {
                Ok(page) => page,
                Err(error) if status_code(&error) == Some(404) => return Ok(found),
                Err(error) => bail!("cannot list {}: {}", self.plurals.of(kind), describe(&error)),
            };
            found.extend(page.items.iter().map(|item| {
                // The items of a built-in kind's list do not name it.
                let mut item = json!(item);
                (item["apiVersion"], item["kind"]) = (json!(kind.api_version), json!(kind.kind));
                item
            }));
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(found);
            }
        }
    }

    /// Server-side apply, which has no annotation to outgrow. Returns the stored object.
    pub async fn apply(&self, object: &Value) -> Result<Value> {
        let params = PatchParams::apply(names::MANAGER).force();
        match self.api_of(object).patch(objects::name(object), &params, &Patch::Apply(object)).await {
            Ok(stored) => Ok(json!(stored)),
            Err(error) => bail!("cannot apply {}: {}", title(object), describe(&error)),
        }
    }

    /// A merge patch of the very version that was read. `None` if the object has changed or gone.
    pub async fn patch(&self, object: &Value, mut patch: Value) -> Result<Option<Value>> {
        patch["metadata"]["resourceVersion"] = object["metadata"]["resourceVersion"].clone();
        let params = PatchParams { field_manager: Some(names::MANAGER.into()), ..Default::default() };
        match self.api_of(object).patch(objects::name(object), &params, &Patch::Merge(patch)).await {
            Ok(stored) => Ok(Some(json!(stored))),
            Err(error) if matches!(status_code(&error), Some(404 | 409)) => Ok(None),
            Err(error) => bail!("cannot patch {}: {}", title(object), describe(&error)),
        }
    }

    /// Deletes the object that was read, and no later one of its name.
    pub async fn delete(&self, object: &Value) -> Result<()> {
        let uid = Some(text(object, "/metadata/uid").to_owned());
        let params = DeleteParams::background().preconditions(Preconditions { uid, resource_version: None });
        match self.api_of(object).delete(objects::name(object), &params).await {
            Err(error) if !matches!(status_code(&error), Some(404 | 409)) => {
                bail!("cannot delete {}: {}", title(object), describe(&error))
            }
            _ => Ok(()),
        }
    }

    pub async fn check_version(&self) -> Result<()> {
        let info = self.client.apiserver_version().await.map_err(|error| anyhow!(describe(&error)))?;
        check_version(&info.major, &info.minor)
    }

    /// The namespace that Phasegate is installed in. Rollouts are cluster-wide, so there is one at most.
    pub async fn installed_in(&self) -> Result<Option<String>> {
        let binding = self.get(&Kind::new(RBAC, "ClusterRoleBinding"), None, names::HOST_SERVICE_ACCOUNT).await?;
        Ok(binding.map(|binding| text(&binding, "/subjects/0/namespace").to_owned()))
    }

    pub async fn check_not_elsewhere(&self) -> Result<()> {
        match self.installed_in().await? {
            Some(other) if other != self.namespace => {
                bail!("Phasegate is installed in namespace {other}, and a cluster has one host; pass -n {other}")
            }
            _ => Ok(()),
        }
    }

    pub async fn check_installed(&self) -> Result<()> {
        let namespace = self.installed_in().await?;
        let namespace = namespace.context("Phasegate is not installed in this cluster; run `phasegate install`")?;
        ensure!(namespace == self.namespace, "Phasegate is installed in namespace {namespace}; pass -n {namespace}");
        Ok(())
    }

    /// Asks the API server for the plural of a kind. One that it does not serve keeps the guess.
    pub async fn discover(&mut self, kind: &Kind) {
        let Ok(version) = kind.api_version.parse::<GroupVersion>() else { return };
        if let Ok((resource, _)) = kube::discovery::pinned_kind(&self.client, &version.with_kind(&kind.kind)).await {
            self.plurals.learn(kind.group(), &kind.kind, &resource.plural);
        }
    }

    /// Applies the definitions that are ours to write, and waits until all are served.
    pub async fn apply_crds(&mut self, crds: &[Value]) -> Result<()> {
        for crd in crds {
            let owner = |crd: &Value| crd["metadata"]["labels"][INSTALLED_FOR].clone();
            match self.live(crd).await? {
                Some(live) if owner(&live) != owner(crd) => {
                    if owner(&live).is_null() {
                        eprintln!("note: leaving {} as it is, since someone else installed it", title(crd));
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
            self.established(crd, deadline).await?;
        }
        Ok(())
    }

    async fn established(&self, crd: &Value, deadline: Instant) -> Result<()> {
        loop {
            let live = self.live(crd).await?.unwrap_or_default();
            let conditions = live["status"]["conditions"].as_array().map_or(&[][..], Vec::as_slice);
            let find =
                |name: &str, status: &str| conditions.iter().find(|c| c["type"] == name && c["status"] == status);
            if let Some(condition) = find("NamesAccepted", "False").or(find("Terminating", "True")) {
                bail!("{} is not served: {}", title(crd), text(condition, "/message"));
            }
            if find("Established", "True").is_some() {
                return Ok(());
            }
            ensure!(Instant::now() < deadline, "{} is not established after {ESTABLISH_DEADLINE:?}", title(crd));
            sleep(Duration::from_millis(50)).await;
        }
    }

    /// Every role and binding with these labels, bindings first.
    pub async fn roles(&self, labels: &str) -> Result<Vec<Value>> {
        let mut found = Vec::new();
        for kind in ["ClusterRoleBinding", "RoleBinding", "ClusterRole", "Role"] {
            found.extend(self.list(&Kind::new(RBAC, kind), None, labels).await?);
        }
        Ok(found)
    }

    /// Makes `roles` the only roles of a plugin.
    pub async fn set_roles(&self, plugin: &str, roles: &[Value]) -> Result<()> {
        for role in roles {
            match objects::namespace(role) {
                Some(name) if self.get(&core_kind("Namespace"), None, name).await?.is_none() => {
                    if role["kind"] == "Role" {
                        eprintln!(
                            "warning: the grants of {plugin} name namespace {name}, which does not exist; push again once it does"
                        );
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
    let (oldest_major, oldest_minor) = OLDEST_KUBERNETES;
    ensure!(
        number(major).zip(number(minor)).is_none_or(|version| version >= OLDEST_KUBERNETES),
        "this cluster runs Kubernetes {major}.{minor}; Phasegate needs {oldest_major}.{oldest_minor} or later \
         to confine each agent to its own node"
    );
    Ok(())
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
