//! Writes the identity of an agent outside a pod: a token that is bound to its Node, and a kubeconfig that uses it.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use kube::Config;
use phasegate_agent::identity::{Identity, write_private};
use phasegate_api::yaml;
use phasegate_contract::Duration;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};

use crate::cluster::{self, Cluster, core_kind};
use crate::event::{Event, Report};
use crate::input::{self, Input};
use crate::objects::{is_plain, text};

/// A token's lifetime in seconds, from the API server's minimum to the admission policy's maximum.
const LIFETIMES: std::ops::RangeInclusive<u64> = 600..=365 * 24 * 3600;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("--lifetime is {0}; it must be from 10m to 8760h")]
    Lifetime(Duration),
    #[error("{0:?} cannot be the name of a node")]
    InvalidName(String),
    #[error("{0} is not an https:// address; name one with --server")]
    NotHttps(http::Uri),
    #[error("{0} holds no PEM certificate")]
    NoCertificate(String),
    #[error(transparent)]
    Input(#[from] input::Error),
    #[error("there is no node {0}; join it to the cluster first")]
    NoSuchNode(String),
    #[error("cannot make {}", path.display())]
    Folder { path: PathBuf, source: std::io::Error },
    /// The token could not be had, or could not be written.
    #[error(transparent)]
    Identity(Box<dyn std::error::Error + Send + Sync>),
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
}

/// A checked request for a node's identity.
pub struct Enrollment {
    node: String,
    seconds: u64,
}

impl Enrollment {
    pub fn new(node: &str, lifetime: Duration) -> Result<Self, Error> {
        let seconds = lifetime.to_std().as_secs();
        if !LIFETIMES.contains(&seconds) {
            return Err(Error::Lifetime(lifetime));
        }
        if !is_plain(node) || !node.starts_with(char::is_alphanumeric) {
            return Err(Error::InvalidName(node.into()));
        }
        Ok(Self { node: node.into(), seconds })
    }

    /// Requests a token and writes the identity into `folder`. `server` is the API server's address as the node
    /// reaches it, if that differs from the one in the `operator`'s configuration.
    pub async fn write(
        self,
        cluster: &Cluster,
        operator: &Config,
        server: Option<http::Uri>,
        folder: &Path,
        report: Report<'_>,
    ) -> Result<(), Error> {
        let Self { node, seconds } = self;
        let server = server.unwrap_or_else(|| operator.cluster_url.clone());
        if server.scheme_str() != Some("https") {
            return Err(Error::NotHttps(server));
        }
        cluster.check_installed().await?;
        let live =
            cluster.get(&core_kind("Node"), None, &node).await?.ok_or_else(|| Error::NoSuchNode(node.clone()))?;
        let node_uid = text(&live, "/metadata/uid").into();
        let identity = Identity { namespace: cluster.namespace.clone(), node, node_uid, seconds };
        let token = identity.request(&cluster.client).await.map_err(|error| Error::Identity(error.into()))?;

        let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
        made.map_err(|source| Error::Folder { path: folder.into(), source })?;
        let write =
            |name, text: &str| write_private(&folder.join(name), text).map_err(|error| Error::Identity(error.into()));
        write("token", &token)?;
        write("kubeconfig", &yaml::to_string(&kubeconfig(operator, &server)))?;
        write("agent.env", &format!("NODE_NAME={}\n", identity.node))?;

        if operator.accept_invalid_certs {
            report(Event::ServerNotVerified);
        }
        if let Some(granted) = Identity::of(&token).filter(|granted| granted.seconds < seconds) {
            report(Event::TokenLifetimeLimited(Duration::from_secs(granted.seconds)));
        }
        Ok(())
    }
}

/// For a node that reaches the API server through a gateway. What the operator's kubeconfig says about TLS is for another server.
pub fn trust_only(operator: &mut Config, authorities: &Input) -> Result<(), Error> {
    let text = authorities.text()?;
    let certificates: Vec<_> =
        CertificateDer::pem_slice_iter(text.as_bytes()).flatten().map(|der| der.to_vec()).collect();
    if certificates.is_empty() {
        return Err(Error::NoCertificate(authorities.origin.clone()));
    }
    (operator.root_cert, operator.tls_server_name, operator.accept_invalid_certs) = (Some(certificates), None, false);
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
