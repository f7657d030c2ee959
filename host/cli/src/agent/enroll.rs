//! An identity for an agent outside a pod: a token of the agents' service account, bound to one Node.
//!
//! The API server writes the node's name into the token and stops taking it once that Node is
//! deleted. The agent trades it for a fresh one while it runs.

use std::fs::{DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use k8s_openapi::api::core::v1::ServiceAccount;
use kube::api::PostParams;
use kube::{Api, Client, Config};
use phasegate_api::{names, yaml};
use serde_json::{Value, json};

use crate::global::Global;
use crate::install::cluster::{Cluster, core_kind};
use crate::install::objects::text;
use crate::install::package::is_plain;

const DAY: u64 = 24 * 3600;
/// The API server's minimum, and the admission policy's maximum.
const LIFETIMES: std::ops::RangeInclusive<u64> = 600..=365 * DAY;
const RETRY: Duration = Duration::from_secs(60);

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

/// What a node-bound token says of itself.
#[derive(Debug, PartialEq, Eq)]
struct Identity {
    namespace: String,
    node: String,
    node_uid: String,
    seconds: u64,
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

/// Keeps an enrolled identity fresh, and does nothing for any other. Never returns.
pub async fn keep_renewed(global: &Global) {
    loop {
        match renew(global).await {
            Ok(None) => return std::future::pending().await,
            // Early, so that a node that goes offline has most of a lifetime to come back.
            Ok(Some(seconds)) => tokio::time::sleep(Duration::from_secs((seconds / 10).clamp(60, DAY))).await,
            Err(error) => {
                tracing::warn!("cannot renew this node's identity: {error:#}");
                tokio::time::sleep(RETRY).await;
            }
        }
    }
}

/// Returns the new token's lifetime in seconds, if the identity is an enrolled one.
async fn renew(global: &Global) -> Result<Option<u64>> {
    let config = global.connection.config().await?;
    let Some(path) = config.auth_info.token_file.clone().map(PathBuf::from) else { return Ok(None) };
    let token = std::fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let Some(identity) = Identity::of(&token) else { return Ok(None) };
    write_private(&path, &identity.request(&phasegate_cluster::client(config)?).await?)?;
    tracing::info!(node = identity.node, "renewed this node's identity");
    Ok(Some(identity.seconds))
}

impl Identity {
    /// `None` for a token that is bound to a pod, or to no node.
    fn of(token: &str) -> Option<Self> {
        let claims: Value = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()?;
        let bound = claims.get("kubernetes.io").filter(|bound| bound["pod"].is_null())?;
        Some(Self {
            namespace: bound["namespace"].as_str()?.into(),
            node: bound["node"]["name"].as_str()?.into(),
            node_uid: bound["node"]["uid"].as_str()?.into(),
            seconds: claims["exp"].as_u64()?.checked_sub(claims["iat"].as_u64()?)?,
        })
    }

    async fn request(&self, client: &Client) -> Result<String> {
        let node = json!({"apiVersion": "v1", "kind": "Node", "name": self.node, "uid": self.node_uid});
        let request = json!({
            "apiVersion": "authentication.k8s.io/v1",
            "kind": "TokenRequest",
            "spec": {"expirationSeconds": self.seconds, "boundObjectRef": node},
        });
        let accounts = Api::<ServiceAccount>::namespaced(client.clone(), &self.namespace);
        let answer: Value = accounts
            .create_subresource("token", names::AGENT_SERVICE_ACCOUNT, &PostParams::default(), &request)
            .await
            .map_err(|error| {
                anyhow!("cannot get a token for {}: {}", self.node, phasegate_cluster::describe(&error))
            })?;
        Ok(answer["status"]["token"].as_str().context("the API server's answer holds no token")?.into())
    }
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

/// Replaces a file in one step, for its owner's eyes only. A power cut leaves the old or the new.
fn write_private(path: &Path, text: &str) -> Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        File::open(folder)?.sync_all()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn token(bound: Value) -> String {
        let claims = json!({"iat": 1000, "exp": 4600, "kubernetes.io": bound});
        format!("header.{}.signature", URL_SAFE_NO_PAD.encode(claims.to_string()))
    }

    #[test]
    fn only_a_token_bound_to_a_node_alone_is_renewed() {
        let node = json!({"name": "edge-1", "uid": "u"});
        let expected =
            Identity { namespace: "home".into(), node: "edge-1".into(), node_uid: "u".into(), seconds: 3600 };
        assert_eq!(Identity::of(&token(json!({"namespace": "home", "node": node}))), Some(expected));
        assert_eq!(Identity::of(&token(json!({"namespace": "home", "node": node, "pod": {"name": "p"}}))), None);
        assert_eq!(Identity::of(&token(json!({"namespace": "home"}))), None);
        assert_eq!(Identity::of("a-static-token"), None);
    }
}
