//! An identity for an agent outside a pod: a token of the agents' service account, bound to one Node.
//!
//! The API server writes the node's name into the token and stops taking it once that Node is
//! deleted. The agent trades it for a fresh one while it runs.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use k8s_openapi::api::core::v1::ServiceAccount;
use kube::api::PostParams;
use kube::{Api, Client};
use phasegate_api::names;
use phasegate_cluster::Connection;
use serde_json::{Value, json};

const DAY: u64 = 24 * 3600;
const RETRY_DELAY: Duration = Duration::from_secs(60);

/// What a node-bound token says of itself.
#[derive(Debug, PartialEq, Eq)]
pub struct Identity {
    pub namespace: String,
    pub node: String,
    pub node_uid: String,
    /// The token's lifetime.
    pub seconds: u64,
}

/// Keeps an enrolled identity fresh, and does nothing for any other. Never returns.
pub(crate) async fn keep_renewed(connection: &Connection) {
    loop {
        match renew(connection).await {
            Ok(None) => return std::future::pending().await,
            // Renew early, so that a node that goes offline has most of a lifetime to come back.
            Ok(Some(seconds)) => tokio::time::sleep(Duration::from_secs((seconds / 10).clamp(60, DAY))).await,
            Err(error) => {
                tracing::warn!("cannot renew this node's identity: {error:#}");
                tokio::time::sleep(RETRY_DELAY).await;
            }
        }
    }
}

/// Returns the new token's lifetime in seconds, if the identity is an enrolled one.
async fn renew(connection: &Connection) -> Result<Option<u64>> {
    let config = connection.config().await?;
    let Some(path) = config.auth_info.token_file.clone().map(PathBuf::from) else { return Ok(None) };
    let token = std::fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let Some(identity) = Identity::of(&token) else { return Ok(None) };
    write_private(&path, &identity.request(&phasegate_cluster::client(config)?).await?)?;
    tracing::info!(node = identity.node, "renewed this node's identity");
    Ok(Some(identity.seconds))
}

impl Identity {
    /// Reads a token's claims. `None` for a token that is bound to a pod, or to no node.
    pub fn of(token: &str) -> Option<Self> {
        let claims: Value = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()?;
        let bound = claims.get("kubernetes.io").filter(|bound| bound["pod"].is_null())?;
        Some(Self {
            namespace: bound["namespace"].as_str()?.into(),
            node: bound["node"]["name"].as_str()?.into(),
            node_uid: bound["node"]["uid"].as_str()?.into(),
            seconds: claims["exp"].as_u64()?.checked_sub(claims["iat"].as_u64()?)?,
        })
    }

    /// Asks the API server for a token with this identity.
    pub async fn request(&self, client: &Client) -> Result<String> {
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

/// Replaces a file in one step, readable only by its owner. A power cut leaves the old content or the new.
pub fn write_private(path: &Path, text: &str) -> Result<()> {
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

    #[test]
    fn fuzzed_claims_give_no_lifetime_beyond_their_expiry() {
        let example = r#"{"iat":1000,"exp":4600,"kubernetes.io":{"namespace":"a","node":{"name":"b","uid":"c"}}}"#;
        phasegate_fuzz::text(&[example], |claims| {
            let Some(identity) = Identity::of(&format!("header.{}.signature", URL_SAFE_NO_PAD.encode(claims))) else {
                return false;
            };
            let claims: Value = serde_json::from_str(claims).unwrap();
            assert!(identity.seconds <= claims["exp"].as_u64().unwrap());
            true
        });
    }
}
