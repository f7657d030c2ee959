//! All that the demo starts, and what it does to the cluster.

use anyhow::{Context, Result};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ObjectMeta, Patch, PatchParams, PostParams};
use kube::{Api, ResourceExt};
use phasegate_api::names::{self, key, label};
use phasegate_api::yaml;
use phasegate_testbed::{Cluster, Options, Process};
use serde_json::Value;

use super::commands::install_and_start_host;
use super::fleet::{self, Node};
use super::metrics::ErrorRatio;

/// Fields drop in this order, so the cluster outlives its clients.
pub struct Stage {
    pub job: Job,
    pub nodes: Vec<Node>,
    pub error_ratio: ErrorRatio,
    pub host: Process,
    pub cluster: Cluster,
}

/// The example NodeUpgradeJob.
pub struct Job {
    pub name: String,
    pub version: String,
    pub api: Api<DynamicObject>,
    object: DynamicObject,
}

impl Stage {
    /// The host and the agents run under their shipped roles.
    pub async fn set_up(with_garbage_collector: bool) -> Result<Self> {
        println!("Starting etcd, kube-apiserver, the host and the agents on this machine...");
        let options = Options { controller_manager: with_garbage_collector, ..Options::default() };
        let cluster = Cluster::start(options).await?;
        let host = install_and_start_host(&cluster, "node-upgrade").await?;
        let job = Job::example(&cluster)?;
        let nodes = fleet::start(&cluster, &job.version).await?;
        Ok(Self { job, nodes, error_ratio: ErrorRatio::serve().await?, host, cluster })
    }

    pub fn check_running(&mut self) -> Result<()> {
        self.cluster.check_running()?;
        self.host.check_running()?;
        self.nodes.iter_mut().try_for_each(Node::check_running)
    }

    /// Writes a guard's ConfigMap, and returns the version that its status will report on.
    pub async fn put_guard(&self, name: &str, component: &[u8], config: &Value) -> Result<String> {
        let labels = Some([(label::PLUGIN.into(), "true".into())].into());
        let config_map = ConfigMap {
            metadata: ObjectMeta { name: Some(name.into()), labels, ..ObjectMeta::default() },
            binary_data: Some([(key::COMPONENT.into(), ByteString(component.into()))].into()),
            data: Some([(key::CONFIG.into(), yaml::to_string(config))].into()),
            immutable: None,
        };
        let api = Api::<ConfigMap>::namespaced(self.cluster.client(), names::DEFAULT_NAMESPACE);
        let stored = api.patch(name, &PatchParams::apply("demo"), &Patch::Apply(config_map)).await?;
        stored.resource_version().context("the ConfigMap has no version")
    }
}

impl Job {
    fn example(cluster: &Cluster) -> Result<Self> {
        let object: DynamicObject = yaml::one(include_str!("../../../../examples/jobs/node-upgrade.yaml"))?;
        let kind = GroupVersionKind::try_from(object.types.as_ref().context("the example has no kind")?)?;
        Ok(Self {
            name: object.name_any(),
            version: object.data["spec"]["version"].as_str().context("the example has no version")?.into(),
            api: Api::all_with(cluster.client(), &ApiResource::from_gvk(&kind)),
            object,
        })
    }

    pub async fn create(&self) -> Result<()> {
        self.api.create(&PostParams::default(), &self.object).await.map(drop).context("cannot create the job")
    }
}
