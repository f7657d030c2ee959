//! AppImage: a container image, and how each role runs it.

use std::collections::BTreeMap;

use phasegate_sdk::{Context, Object, Result, Value, bail};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Map;

use crate::edits::Written;
use crate::{any_object, any_objects};

/// An application that tasks can run.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct AppImage {
    pub image: Image,
    /// Files by name. Each pod gets those that it mounts, with its own values filled in.
    pub config_templates: BTreeMap<String, String>,
    /// How to run the image, by role.
    pub deploy_templates: Vec<DeployTemplate>,
}

impl AppImage {
    pub fn get<Settings>(cx: &Context<Settings>, name: &str) -> Result<Option<Written<Self>>> {
        Ok(cx.get::<Object<Written<Self>>>(&crate::app_image_kind(), None, name)?.map(|object| object.spec))
    }

    /// The first template that names the role; else the last that names none; else, for no role, the first.
    pub fn template_for(&self, role: &str) -> Result<&DeployTemplate> {
        let templates = &self.deploy_templates;
        let named = templates.iter().find(|template| template.role.split(',').any(|named| named.trim() == role));
        let general = || templates.iter().rfind(|template| template.role.is_empty());
        match named.or_else(general).or_else(|| templates.first().filter(|_| role.is_empty())) {
            Some(template) => Ok(template),
            None => bail!("none of its deployTemplates is for role {role:?}; add one, or one without a role"),
        }
    }
}

/// What every container runs, as `name:tag`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Image {
    pub name: String,
    pub tag: String,
    /// Copied to an annotation of each pod. Only Kuscia's agent verifies it.
    pub id: String,
    /// Accepted and not used.
    pub sign: String,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct DeployTemplate {
    pub name: String,
    /// The roles that use this template, separated by commas.
    pub role: String,
    /// Pods for each party. Default 1.
    pub replicas: Option<i32>,
    /// Which roles may reach which ports. It is recorded on the Services, for Kuscia's gateway.
    pub network_policy: Option<NetworkPolicy>,
    pub spec: PodSpec,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct NetworkPolicy {
    pub ingresses: Vec<Ingress>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Ingress {
    pub from: IngressSource,
    pub ports: Vec<IngressPort>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct IngressSource {
    pub roles: Vec<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct IngressPort {
    /// The name of a container's port.
    pub port: String,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    /// As in a Pod. Default `Never`.
    pub restart_policy: String,
    pub containers: Vec<Container>,
    /// As in a Pod.
    #[schemars(schema_with = "any_object")]
    pub affinity: Value,
}

/// Fields without a description are as in a Pod.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Container {
    pub name: String,
    pub command: Vec<String>,
    pub args: Vec<String>,
    pub working_dir: String,
    /// Where the rendered `configTemplates` appear.
    pub config_volume_mounts: Vec<ConfigMount>,
    /// Named ports. Their numbers are assigned.
    pub ports: Vec<Port>,
    #[schemars(schema_with = "any_objects")]
    pub env: Vec<Value>,
    #[schemars(schema_with = "any_objects")]
    pub env_from: Vec<Value>,
    #[schemars(schema_with = "any_object")]
    pub resources: Resources,
    #[schemars(schema_with = "any_object")]
    pub liveness_probe: Value,
    #[schemars(schema_with = "any_object")]
    pub readiness_probe: Value,
    #[schemars(schema_with = "any_object")]
    pub startup_probe: Value,
    /// Where metrics are served. It becomes annotations of the pod.
    pub metric_probe: Option<MetricProbe>,
    /// Default `IfNotPresent`.
    pub image_pull_policy: String,
    #[schemars(schema_with = "any_object")]
    pub security_context: Value,
}

/// Quantities by resource name. Each is a string or a number.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Resources {
    pub limits: Map<String, Value>,
    pub requests: Map<String, Value>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ConfigMount {
    /// A relative path starts at `workingDir`.
    pub mount_path: String,
    /// A key of `configTemplates`. Empty mounts them all as a folder.
    pub sub_path: String,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Port {
    pub name: String,
    /// Accepted and not used.
    pub port: Option<i32>,
    /// Default `HTTP`.
    pub protocol: Protocol,
    /// Who connects: other parties (`Cluster`), the same party (`Domain`) or the same pod (`Local`, the default).
    pub scope: Scope,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Protocol {
    #[default]
    Http,
    Grpc,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum Scope {
    Cluster,
    Domain,
    #[default]
    Local,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct MetricProbe {
    pub path: String,
    /// The name of a port.
    pub port: String,
}
