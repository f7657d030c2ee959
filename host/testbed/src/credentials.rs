//! The keys, certificates and tokens of one cluster, and kubeconfig files.

use std::fs;
use std::io::Write;
use std::net::SocketAddr;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, KeyUsagePurpose};
use serde_json::json;

/// The name of the cluster, user and context in every kubeconfig written here.
pub const CONTEXT_NAME: &str = "phasegate-dev";
/// Where pods reach the API server: the first address of the Service range.
pub(crate) const SERVICE_ADDRESS: &str = "10.96.0.1";
pub(crate) const SERVICE_RANGE: &str = "10.96.0.0/16";

pub(crate) struct Credentials {
    authority: String,
    pub admin_token: String,
}

impl Credentials {
    /// Writes `ca.{crt,key}`, `server.{crt,key}`, `accounts.{pub,key}` and `tokens.csv` into `dir`.
    pub fn create(dir: &Path) -> Result<Self> {
        let mut authority = named("phasegate-testbed", &[])?;
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;

        let (server_key, accounts_key) = (KeyPair::generate()?, KeyPair::generate()?);
        let mut server =
            named("kube-apiserver", &["127.0.0.1", "localhost", SERVICE_ADDRESS, "kubernetes.default.svc"])?;
        server.use_authority_key_identifier_extension = true;
        let server = server.signed_by(&server_key, &authority)?;

        // A fresh key is the source of randomness at hand.
        let admin_token = phasegate_api::digest(&KeyPair::generate()?.serialize_der()).replace(':', "-");
        for (name, content) in [
            ("ca.crt", authority.pem()),
            ("ca.key", authority.key().serialize_pem()),
            ("server.crt", server.pem()),
            ("server.key", server_key.serialize_pem()),
            ("accounts.pub", accounts_key.public_key_pem()),
            ("accounts.key", accounts_key.serialize_pem()),
            ("tokens.csv", format!("{admin_token},admin,admin,system:masters\n")),
        ] {
            write_private(&dir.join(name), &content)?;
        }
        Ok(Self { authority: authority.pem(), admin_token })
    }

    /// Writes a kubeconfig that refers to no other file.
    pub fn write_kubeconfig(&self, path: &Path, server: SocketAddr, token: &str) -> Result<()> {
        let (name, authority) = (CONTEXT_NAME, BASE64_STANDARD.encode(&self.authority));
        let cluster = json!({"server": format!("https://{server}"), "certificate-authority-data": authority});
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "current-context": name,
        });
        write_private(path, &format!("{config:#}\n"))
    }
}

fn named(common_name: &str, addresses: &[&str]) -> Result<CertificateParams> {
    let mut parameters = CertificateParams::new(addresses.iter().map(ToString::to_string).collect::<Vec<_>>())?;
    parameters.distinguished_name.push(DnType::CommonName, common_name);
    Ok(parameters)
}

fn write_private(path: &Path, content: &str) -> Result<()> {
    let file = fs::File::options().write(true).create(true).truncate(true).mode(0o600).open(path);
    let written = file.and_then(|mut file| file.write_all(content.as_bytes()));
    written.with_context(|| format!("cannot write {}", path.display()))
}
