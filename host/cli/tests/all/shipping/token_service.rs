//! The token service of a private registry. The real registry verifies the JWTs that it signs.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::{Json, Router, routing};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

/// `USER:PASSWORD` of the account that may pull and push.
pub const AUTHOR: &str = "author:writes";
/// That of the account that may only pull.
pub const READER: &str = "reader:reads";
const ISSUER: &str = "token-service";
const SERVICE: &str = "registry";

type Identity = rcgen::CertifiedKey<rcgen::KeyPair>;

pub struct TokenService {
    address: SocketAddr,
    identity: Arc<Identity>,
    _server: AbortOnDropHandle<()>,
}

impl TokenService {
    pub async fn start() -> Self {
        let signing_key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
        let cert = rcgen::CertificateParams::new([ISSUER.into()]).unwrap().self_signed(&signing_key).unwrap();
        let identity = Arc::new(Identity { cert, signing_key });
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let routes = Router::new().route("/token", routing::get(grant)).with_state(identity.clone());
        let server = tokio::spawn(async { axum::serve(listener, routes).await.unwrap() });
        Self { address, identity, _server: AbortOnDropHandle::new(server) }
    }

    /// As PEM.
    pub fn certificate(&self) -> String {
        self.identity.cert.pem()
    }

    /// The `auth` of a registry's configuration.
    pub fn registry_auth(&self, certificate_file: &str) -> Value {
        let realm = format!("http://{}/token", self.address);
        json!({"token": {"realm": realm, "service": SERVICE, "issuer": ISSUER, "rootcertbundle": certificate_file}})
    }
}

/// As public services do, it answers a request for more than the account may do with a token for less.
async fn grant(
    State(identity): State<Arc<Identity>>,
    Query(query): Query<Vec<(String, String)>>,
    headers: HeaderMap,
) -> Result<Json<Value>, StatusCode> {
    let is = |account: &str| headers[header::AUTHORIZATION] == format!("Basic {}", BASE64_STANDARD.encode(account));
    let allowed: &[&str] = match headers.get(header::AUTHORIZATION) {
        None => &[],
        Some(_) if is(AUTHOR) => &["pull", "push"],
        Some(_) if is(READER) => &["pull"],
        Some(_) => return Err(StatusCode::UNAUTHORIZED),
    };
    let access = |scope: &str| {
        let (name, actions) = scope.strip_prefix("repository:")?.rsplit_once(':')?;
        let actions: Vec<_> = actions.split(',').filter(|action| allowed.contains(action)).collect();
        Some(json!({"type": "repository", "name": name, "actions": actions}))
    };
    let access: Vec<_> =
        query.iter().filter(|(key, _)| key == "scope").filter_map(|(_, scope)| access(scope)).collect();
    let now = jiff::Timestamp::now().as_second();
    let claims = json!({"iss": ISSUER, "aud": SERVICE, "sub": "user", "nbf": now, "exp": now + 300, "access": access});
    Ok(Json(json!({"token": sign(&identity, &claims)})))
}

fn sign(identity: &Identity, claims: &Value) -> String {
    let header = json!({"typ": "JWT", "alg": "ES256", "x5c": [BASE64_STANDARD.encode(identity.cert.der())]});
    let signed = [&header, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let (random, key) = (SystemRandom::new(), identity.signing_key.serialize_der());
    let key = EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, &key, &random).unwrap();
    format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(key.sign(&random, signed.as_bytes()).unwrap()))
}
