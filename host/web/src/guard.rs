//! Keeps other sites and other users of this machine out.
//!
//! The token is sent in a header and never as a cookie. A browser would give a cookie to every port on loopback, and
//! would add it to requests that other sites make.

use std::net::IpAddr;

use anyhow::{Result, anyhow};
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use phasegate_api::digest;
use ring::rand::{SecureRandom, SystemRandom};

use crate::failure::Failure;

/// Trusted Types with no policy make the browser refuse any string as HTML, so text can only ever be text.
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                              base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
                              require-trusted-types-for 'script'; trusted-types 'none'";
const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", CONTENT_POLICY),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

#[derive(Clone)]
pub(crate) struct Token(String);

impl Token {
    pub fn new() -> Result<Self> {
        Ok(Self(random_word()?))
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// Digests are compared, so the time that it takes says nothing about the token.
    fn is_in(&self, headers: &HeaderMap) -> bool {
        let given = headers.get(AUTHORIZATION).and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
        given.is_some_and(|given| digest(given) == digest(self.0.as_bytes()))
    }
}

pub(crate) fn random_word() -> Result<String> {
    let mut bytes = [0; 24];
    SystemRandom::new().fill(&mut bytes).map_err(|_| anyhow!("the system gives no random numbers"))?;
    Ok(hex::encode(bytes))
}

pub(crate) async fn require_token(State(token): State<Token>, request: Request, next: Next) -> Response {
    if token.is_in(request.headers()) {
        return next.run(request).await;
    }
    Failure(StatusCode::UNAUTHORIZED, "open the address that `phasegate ui` printed; it has this run's token".into())
        .into_response()
}

pub(crate) async fn keep_local(request: Request, next: Next) -> Response {
    let mut response = match objection(request.headers()) {
        Some(why) => Failure(StatusCode::FORBIDDEN, why.into()).into_response(),
        None => next.run(request).await,
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Another site can point a name of its own at loopback, so the name must be ours. Any port will do, for `ssh -L`.
fn objection(headers: &HeaderMap) -> Option<&'static str> {
    let host = headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let is_loopback = |name: &str| {
        name == "localhost" || name.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    };
    if host.contains('@') || !host.parse().is_ok_and(|authority: Authority| is_loopback(authority.host())) {
        return Some("this page answers only as localhost or a loopback address");
    }
    let is_foreign = headers.get_all(ORIGIN).iter().any(|origin| *origin != *format!("http://{host}"));
    is_foreign.then_some("this page answers no other site")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_let_in(host: &str, origin: Option<&str>) -> bool {
        let pairs = [(HOST, Some(host)), (ORIGIN, origin)].into_iter();
        objection(&pairs.filter_map(|(name, value)| Some((name, value?.parse().unwrap()))).collect()).is_none()
    }

    #[test]
    fn only_a_loopback_name_with_its_own_origin_is_let_in() {
        for host in ["127.0.0.1:8642", "localhost:9000", "[::1]:8642"] {
            assert!(is_let_in(host, None) && is_let_in(host, Some(&format!("http://{host}"))), "{host}");
        }
        for host in
            ["", "example.com:8642", "localhost.example.com", "127.0.0.1.example.com", "a@localhost", "10.0.0.1"]
        {
            assert!(!is_let_in(host, None), "{host}");
        }
        for origin in ["null", "http://127.0.0.1:9000", "http://example.com", "https://127.0.0.1:8642"] {
            assert!(!is_let_in("127.0.0.1:8642", Some(origin)), "{origin}");
        }
    }
}
