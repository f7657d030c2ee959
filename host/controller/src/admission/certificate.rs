//! The webhook's certificate, and the Secret through which all replicas share it.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::Secret;
use phasegate_api::names;
use phasegate_cluster::{Store, kind_of, scope, use_ring};
use phasegate_sandbox::Scope;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{RootCertStore, ServerConfig};
use serde_json::{Value, json};

use crate::host::Host;

const LIFETIME: SignedDuration = SignedDuration::from_hours(365 * 24);
/// Long enough for a host that is down for weeks to come back in time.
const RENEW_BEFORE: SignedDuration = SignedDuration::from_hours(90 * 24);
/// For an API server whose clock is behind ours.
const BACKDATED_BY: SignedDuration = SignedDuration::from_hours(24);

pub type Authority = CertificateDer<'static>;

/// A serving certificate with an authority of its own. The authority's key is thrown away, so it signs nothing else.
/// It has no `Debug`, because it holds a key.
pub struct Certificate {
    pub authority: Authority,
    leaf: CertificateDer<'static>,
    key: PrivateKeyDer<'static>,
}

/// Watches the Secret and no other.
pub fn store(host: &Host) -> Arc<Store> {
    let (namespace, name) = (Some(host.namespace.clone()), Some(names::WEBHOOK_SECRET.into()));
    host.cache.store(&Scope { namespace, name, ..scope(kind_of::<Secret>()) })
}

impl Certificate {
    /// `hosts` are DNS names or IP addresses.
    pub fn issue(hosts: &[String], now: Timestamp) -> Result<Self, rcgen::Error> {
        let midnight = |time: Timestamp| {
            let date = time.to_zoned(TimeZone::UTC).date();
            rcgen::date_time_ymd(date.year().into(), date.month().unsigned_abs(), date.day().unsigned_abs())
        };
        let parameters = |common_name: &str, hosts: &[String]| {
            let mut parameters = CertificateParams::new(hosts)?;
            parameters.distinguished_name.push(DnType::CommonName, common_name);
            (parameters.not_before, parameters.not_after) = (midnight(now - BACKDATED_BY), midnight(now + LIFETIME));
            Ok::<_, rcgen::Error>(parameters)
        };
        let mut authority = parameters("phasegate-webhook-ca", &[])?;
        authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;

        let (mut leaf, key) = (parameters(names::WEBHOOK, hosts)?, KeyPair::generate()?);
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        leaf.use_authority_key_identifier_extension = true;
        let leaf = leaf.signed_by(&key, &authority)?.der().clone();
        Ok(Self { authority: authority.der().clone(), leaf, key: PrivateKeyDer::Pkcs8(key.serialize_der().into()) })
    }

    pub fn from_secret(secret: &Value) -> Option<Self> {
        let entry = |key: &str| BASE64.decode(secret["data"][key].as_str()?).ok();
        Some(Self {
            authority: CertificateDer::from_pem_slice(&entry("ca.crt")?).ok()?,
            leaf: CertificateDer::from_pem_slice(&entry("tls.crt")?).ok()?,
            key: PrivateKeyDer::from_pem_slice(&entry("tls.key")?).ok()?,
        })
    }

    /// The `data` of its Secret.
    pub fn secret_data(&self) -> Value {
        json!({
            "ca.crt": encode_bundle(std::slice::from_ref(&self.authority)),
            "tls.crt": encode_bundle(std::slice::from_ref(&self.leaf)),
            "tls.key": BASE64.encode(pem("PRIVATE KEY", self.key.secret_der())),
        })
    }

    /// Fails if the key is not the certificate's.
    pub fn server_config(&self) -> Result<ServerConfig, rustls::Error> {
        ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![self.leaf.clone()], self.key.clone_key())
    }

    /// Whether a client would accept it for each of `hosts`, both now and when its renewal is due.
    pub fn is_fit(&self, hosts: &[String], now: Timestamp) -> bool {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates([self.authority.clone()]);
        let Ok(client) = WebPkiServerVerifier::builder_with_provider(roots.into(), provider()).build() else {
            return false;
        };
        let accepts = |host: &str, time: Timestamp| {
            let time = UnixTime::since_unix_epoch(time.as_duration().unsigned_abs());
            ServerName::try_from(host)
                .is_ok_and(|name| client.verify_server_cert(&self.leaf, &[], &name, &[], time).is_ok())
        };
        self.server_config().is_ok() && hosts.iter().all(|host| accepts(host, now) && accepts(host, now + RENEW_BEFORE))
    }
}

fn provider() -> Arc<CryptoProvider> {
    use_ring();
    CryptoProvider::get_default().expect("a provider has just been installed").clone()
}

/// Certificates as a `caBundle` holds them: PEM, in base64.
pub fn encode_bundle(certificates: &[Authority]) -> String {
    BASE64.encode(certificates.iter().map(|certificate| pem("CERTIFICATE", certificate)).collect::<String>())
}

/// Leaves out whatever is not a certificate.
pub fn decode_bundle(bundle: &str) -> Vec<Authority> {
    CertificateDer::pem_slice_iter(&BASE64.decode(bundle).unwrap_or_default()).map_while(Result::ok).collect()
}

fn pem(label: &str, der: &[u8]) -> String {
    // 48 bytes make a line of 64 characters.
    let lines: String = der.chunks(48).map(|chunk| BASE64.encode(chunk) + "\n").collect();
    format!("-----BEGIN {label}-----\n{lines}-----END {label}-----\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hosts() -> Vec<String> {
        ["phasegate-webhook.ops.svc", "127.0.0.1", "::1"].map(String::from).into()
    }

    #[test]
    fn a_certificate_survives_its_secret_and_is_fit_until_its_last_ninety_days() {
        let now = Timestamp::now();
        let data = Certificate::issue(&hosts(), now).unwrap().secret_data();
        let stored = Certificate::from_secret(&json!({"data": data})).unwrap();
        let is_fit_after = |days: i64| stored.is_fit(&hosts(), now + SignedDuration::from_hours(24 * days));
        assert_eq!([-3, 0, 273, 276].map(is_fit_after), [false, true, true, false]);
        assert!(!stored.is_fit(&["elsewhere.example".into()], now));
    }

    #[test]
    fn a_secret_with_a_part_of_another_certificate_is_not_fit() {
        let [ours, other] = [(); 2].map(|()| Certificate::issue(&hosts(), Timestamp::now()).unwrap().secret_data());
        for key in ["ca.crt", "tls.crt", "tls.key"] {
            let mut data = ours.clone();
            data[key] = other[key].clone();
            assert!(!Certificate::from_secret(&json!({"data": data})).unwrap().is_fit(&hosts(), Timestamp::now()));
        }
    }
}
