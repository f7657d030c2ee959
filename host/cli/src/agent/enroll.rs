//! `phasegate agent enroll`: writes the identity of an agent outside a pod.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use kube::Config;
use phasegate_agent::identity::{Identity, write_private};
use phasegate_api::yaml;
use serde_json::{Value, json};

use crate::global::Global;
use crate::install::cluster::{Cluster, core_kind};
use crate::install::objects::text;
use crate::install::package::is_plain;

/// A token's lifetime in seconds, from the API server's minimum to the admission policy's maximum.
const LIFETIMES: std::ops::RangeInclusive<u64> = 600..=365 * 24 * 3600;

#[derive(clap::Args)]
pub struct Args {
    /// The Node's name
    node: String,
    /// The folder to write; copy it to /etc/phasegate/identity on the node [default: ./NODE]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The API server's address as the node reaches it [default: the one in your kubeconfig]
    #[arg(long, value_name = "URL")]
    server: Option<http::Uri>,
    /// How long each token lasts, which bounds how long the node may stay offline
    #[arg(long, value_name = "DURATION", default_value = "720h")]
    lifetime: phasegate_contract::Duration,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let Args { node, out, server, lifetime } = args;
    let seconds = lifetime.to_std().as_secs();
    ensure!(LIFETIMES.contains(&seconds), "--lifetime is {lifetime}; it must be from 10m to 8760h");
    ensure!(is_plain(&node) && node.starts_with(char::is_alphanumeric), "{node:?} cannot be the name of a node");
    let config = global.connection.config().await?;
    let server = server.unwrap_or_else(|| config.cluster_url.clone());
    ensure!(server.scheme_str() == Some("https"), "{server} is not an https:// address; name one with --server");

    let cluster = Cluster::connect(global).await?;
    cluster.check_installed().await?;
    let live = cluster.get(&core_kind("Node"), None, &node).await?;
    let live = live.with_context(|| format!("there is no node {node}; join it to the cluster first"))?;
    let node_uid = text(&live, "/metadata/uid").into();
    let identity = Identity { namespace: cluster.namespace.clone(), node, node_uid, seconds };
    let token = identity.request(&cluster.client).await?;

    let Identity { node, .. } = &identity;
    let folder = out.unwrap_or_else(|| node.into());
    let made = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
    made.with_context(|| format!("cannot make {}", folder.display()))?;
    write_private(&folder.join("token"), &token)?;
    write_private(&folder.join("kubeconfig"), &yaml::to_string(&kubeconfig(&config, &server)))?;
    write_private(&folder.join("agent.env"), &format!("NODE_NAME={node}\n"))?;

    if let Some(granted) = Identity::of(&token).filter(|granted| granted.seconds < seconds) {
        eprintln!(
            "warning: this cluster limits a token to {}",
            phasegate_contract::Duration::from_secs(granted.seconds)
        );
    }
    println!("Wrote the identity of {node} to {}. Copy it to /etc/phasegate/identity on the node.", folder.display());
    println!("If the agent's DaemonSet runs there: kubectl label node {node} phasegate.dev/no-agent-pod=true");
    Ok(())
}

/// Trusts the server as the operator's own kubeconfig does, and holds none of their credentials.
fn kubeconfig(operator: &Config, server: &http::Uri) -> Value {
    let mut cluster = json!({"server": server.to_string().trim_end_matches('/')});
    if let Some(certificates) = &operator.root_cert {
        cluster["certificate-authority-data"] =
            STANDARD.encode(certificates.iter().map(|der| pem(der)).collect::<String>()).into();
    }
    if let Some(name) = &operator.tls_server_name {
        cluster["tls-server-name"] = name.as_str().into();
    }
    if operator.accept_invalid_certs {
        eprintln!("warning: your kubeconfig does not verify the API server, so neither will the agent's");
        cluster["insecure-skip-tls-verify"] = true.into();
    }
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "cluster", "cluster": cluster}],
        // Relative to this file, so that the folder can be moved. Clients reread it as it changes.
        "users": [{"name": "agent", "user": {"tokenFile": "token"}}],
        "contexts": [{"name": "agent", "context": {"cluster": "cluster", "user": "agent"}}],
        "current-context": "agent",
    })
}

fn pem(der: &[u8]) -> String {
    let lines: Vec<_> = der.chunks(48).map(|chunk| STANDARD.encode(chunk)).collect();
    format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", lines.join("\n"))
}
