//! Kuperator's own manager, unmodified, with its webhooks. It needs root.
//!
//! The manager listens on every address, so it has a network namespace of its own.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::path::Path;

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Namespace;
use kube::Api;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, PostParams};
use serde_json::{Value, json};

use super::namespaces::Namespaces;
use super::wait_for_controllers;
use crate::{Cluster, Port, Process, Scratch};

const WEBHOOKS: SocketAddr = SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 9443));

pub struct Kuperator {
    // Dropped in this order.
    process: Process,
    _namespaces: Namespaces,
    _port: Port,
    _dir: Scratch,
}

impl Kuperator {
    /// Returns once its controllers work. `home` holds `manager`, `crds/` and `webhook.yaml`.
    pub async fn start(cluster: &Cluster, home: &Path) -> Result<Self> {
        let (dir, port) = (Scratch::new()?, Port::reserve()?);
        let namespaces = Namespaces::create(dir.path(), "").await?;
        namespaces.relay(cluster.address(), cluster.address())?;
        namespaces.publish(WEBHOOKS, &port)?;
        cluster.apply_crds(&home.join("crds")).await?;
        let namespace = serde_json::from_value(json!({"metadata": {"name": "kusionstack-system"}}))?;
        Api::<Namespace>::all(cluster.client()).create(&PostParams::default(), &namespace).await?;
        for webhooks in phasegate_api::yaml::all(fs::read(home.join("webhook.yaml"))?)? {
            register(cluster, webhooks, &port).await?;
        }

        let mut command = namespaces.command(home.join("manager"));
        command.args(["--cert-dir=certificates", "--dns-name=localhost"]).env("KUBECONFIG", cluster.kubeconfig());
        let log = dir.path().join("manager.log");
        let mut process = Process::spawn("kuperator", &mut command, log)?;
        wait_for_controllers(&mut process, &["collaset", "operationjob"]).await?;
        Ok(Self { process, _namespaces: namespaces, _port: port, _dir: dir })
    }

    pub fn process_id(&self) -> Result<u32> {
        self.process.program_id()
    }
}

/// Under the name by which the manager adds its certificate, and with a URL in place of each Service.
async fn register(cluster: &Cluster, mut configuration: Value, port: &Port) -> Result<()> {
    let name = configuration["metadata"]["name"].as_str().context("a webhook configuration has no name")?;
    configuration["metadata"]["name"] = format!("kusionstack-{name}").into();
    for webhook in configuration["webhooks"].as_array_mut().into_iter().flatten() {
        let path = webhook["clientConfig"]["service"]["path"].as_str().unwrap_or_default();
        webhook["clientConfig"] = json!({"url": format!("https://localhost:{}{path}", port.number())});
    }
    let kind = configuration["kind"].as_str().unwrap_or_default();
    let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("admissionregistration.k8s.io", "v1", kind));
    let api = Api::<DynamicObject>::all_with(cluster.client(), &resource);
    api.create(&PostParams::default(), &serde_json::from_value(configuration)?).await?;
    Ok(())
}
