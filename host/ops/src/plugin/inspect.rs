//! What a plugin is and what it asks for.

use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, Client};
use phasegate_api::names::key;
use phasegate_api::{Limits, PluginConfig, PluginStatus, World, yaml};
use phasegate_cluster::describe;
use phasegate_contract::{Grants, Manifest};
use phasegate_install::local::{self, LocalPlugin};
use phasegate_install::objects::{self, InvalidName};
use phasegate_sandbox::{LoadError, Sandbox, Wasm, added_grants, added_requests, requests};
use serde::Serialize;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("namespace {namespace} has none; see `phasegate plugin list`")]
    NotFound { namespace: String },
    #[error("no version of it runs")]
    NotRunning,
    #[error("{}", describe(.0))]
    Request(Box<kube::Error>),
    #[error(transparent)]
    Name(#[from] InvalidName),
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error(transparent)]
    Local(#[from] local::Error),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Inspection {
    pub source: String,
    pub world: World,
    pub digest: String,
    /// Unknown for a live plugin that comes from a registry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<Size>,
    pub crds: Vec<String>,
    pub manifest: Manifest,
    /// What its configuration allows, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub granted: Option<Grants>,
}

#[derive(Serialize)]
pub struct Size {
    pub component: usize,
    pub stored: usize,
}

impl Inspection {
    /// What the plugin asks to do, one line for each.
    pub fn asked(&self) -> Vec<String> {
        let grants = requests(&self.manifest, &self.granted.clone().unwrap_or_default());
        added_requests(&Manifest::default(), &Manifest { grants, ..self.manifest.clone() })
    }

    /// What it asks to do and its configuration narrows or withholds.
    pub fn withheld(&self) -> Vec<String> {
        self.granted.as_ref().map(|granted| added_grants(granted, &self.manifest.grants)).unwrap_or_default()
    }

    pub async fn of_local(plugin: LocalPlugin, sandbox: &Sandbox) -> Result<Self, Error> {
        let (_, manifest) = plugin.compile(sandbox).await?;
        let LocalPlugin { origin, config, stored_bytes, wasm, .. } = plugin;
        Ok(Self {
            source: origin,
            world: wasm.world(),
            digest: wasm.digest().into(),
            size: Some(Size { component: wasm.bytes().len(), stored: stored_bytes }),
            crds: crd_names(&wasm)?,
            granted: config.map(|config| config.grants),
            manifest,
        })
    }

    /// Inspects the version that the host in `namespace` runs.
    pub async fn of_live(client: Client, namespace: &str, name: &str) -> Result<Self, Error> {
        objects::check_name("plugin", name)?;
        objects::check_name("namespace", namespace)?;
        let failed = |error: kube::Error| Error::Request(error.into());
        let status = Api::<PluginStatus>::namespaced(client.clone(), namespace).get_opt(name).await.map_err(failed)?;
        let state = status.and_then(|status| status.status);
        let state = state.ok_or_else(|| Error::NotFound { namespace: namespace.into() })?;
        let (manifest, world) = state.manifest.zip(state.world).ok_or(Error::NotRunning)?;

        let mut kept = None;
        if let Some(revision) = state.revisions.iter().find(|revision| revision.digest == state.digest) {
            kept =
                Api::<ConfigMap>::namespaced(client, namespace).get_opt(&revision.config_map).await.map_err(failed)?;
        }
        let ConfigMap { data, binary_data, .. } = kept.unwrap_or_default();
        let config = data.and_then(|data| yaml::one::<PluginConfig>(data.get(key::CONFIG)?).ok());
        let limits = config.map_or_else(Limits::default, |config| config.limits);
        let stored = binary_data.and_then(|mut entries| entries.remove(key::COMPONENT));
        let wasm = stored.as_ref().map(|stored| Wasm::unpack(&stored.0, &limits)).transpose()?;
        Ok(Self {
            source: format!("the live {namespace}/{name}"),
            world,
            digest: state.digest,
            crds: wasm.as_ref().map(crd_names).transpose()?.unwrap_or_default(),
            size: wasm.zip(stored).map(|(wasm, stored)| Size { component: wasm.bytes().len(), stored: stored.0.len() }),
            granted: state.grants,
            manifest,
        })
    }
}

fn crd_names(wasm: &Wasm) -> Result<Vec<String>, LoadError> {
    Ok(wasm.crds()?.iter().map(|crd| objects::name(crd).to_owned()).collect())
}
