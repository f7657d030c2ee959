//! An HTTP client for servers that an operator has named: registries, and the sources of plugins.

use reqwest::{Certificate, Client, ClientBuilder};

/// For requests to `host`, which has no port. `authorities` is PEM, and adds to the machine's own, of which there may be
/// none. `None` if it holds no certificate.
pub fn client_for(host: &str, authorities: &[u8]) -> Option<ClientBuilder> {
    // reqwest needs a TLS provider. An error only says that this process has installed one already.
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it is the one provider that we link")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let own = Certificate::from_pem_bundle(authorities).unwrap_or_default();
    if own.is_empty() && !authorities.is_empty() {
        return None;
    }
    let native = rustls_native_certs::load_native_certs().certs;
    let is_usable =
        |der: &&rustls::pki_types::CertificateDer| rustls::RootCertStore::empty().add((*der).clone()).is_ok();
    let native = native.iter().filter(is_usable).filter_map(|der| Certificate::from_der(der).ok());
    let client = Client::builder().tls_certs_only(native.chain(own));
    let client = client.user_agent(concat!("phasegate/", env!("CARGO_PKG_VERSION")));
    Some(if is_loopback(host) { client.no_proxy() } else { client })
}

/// The cause at the bottom of an error, which is the one that a user can act on.
pub fn innermost(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    causes.last().unwrap_or(error).to_string()
}

/// Like containerd, we never reach such a server through a proxy.
fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.trim_matches(['[', ']']).parse::<std::net::IpAddr>().is_ok_and(|it| it.is_loopback())
}
