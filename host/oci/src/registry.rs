//! Requests to one repository of a registry: logging in, and trying again.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use jiff::Timestamp;
use reqwest::header::{ACCEPT, RANGE, RETRY_AFTER, WWW_AUTHENTICATE};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode};
use serde::Deserialize;
use tokio::sync::Mutex;

use crate::http::{client_for, innermost};
use crate::{Error, Login, Reference, manifest};

/// How long a registry may say nothing.
pub(crate) const SILENCE_TIMEOUT: Duration = Duration::from_secs(30);
const FIRST_RETRY_DELAY: Duration = Duration::from_millis(500);
/// A registry that asks for a longer wait than this is taken at its word, and not tried again.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(120);
const MAX_TOKEN_BYTES: u64 = 1 << 20;
const MAX_ERROR_BYTES: u64 = 4096;

pub(crate) struct Registry {
    client: Client,
    reference: Reference,
    access: Access,
    is_plain_http: bool,
    /// In the order in which they are tried.
    logins: Vec<Login>,
    /// What the registry last accepted.
    authorization: Mutex<Authorization>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Pull,
    /// The client's read timeout would run while a blob is still being sent, so each request brings its own.
    Push,
}

#[derive(Clone)]
enum Authorization {
    None,
    Basic(Login),
    Bearer(String),
}

/// Why one try has failed.
pub(crate) enum Failure {
    /// With how long the server has asked us to wait.
    Transient(Error, Option<Duration>),
    Permanent(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Permanent(error)
    }
}

/// The waits between the tries of one request. They have jitter, so that a fleet does not come back all at once.
pub(crate) struct Retries(ExponentialBackoff);

impl Retries {
    pub fn up_to(count: usize) -> Self {
        Self(ExponentialBuilder::new().with_min_delay(FIRST_RETRY_DELAY).with_max_times(count).with_jitter().build())
    }

    /// Waits for the next try, or gives the error if there is none.
    pub async fn after(&mut self, failure: Failure) -> Result<(), Error> {
        match (failure, self.0.next()) {
            (Failure::Transient(_, asked), Some(delay)) if asked.is_none_or(|asked| asked <= MAX_RETRY_AFTER) => {
                tokio::time::sleep(delay + asked.unwrap_or_default()).await;
                Ok(())
            }
            (Failure::Transient(error, _) | Failure::Permanent(error), _) => Err(error),
        }
    }
}

impl Registry {
    /// `authorities` is PEM, and adds to the machine's own, of which there may be none.
    pub fn new(
        reference: Reference,
        access: Access,
        is_plain_http: bool,
        authorities: &[u8],
        logins: Vec<Login>,
    ) -> Result<Self, Error> {
        let no_certificate =
            || Error::Malformed(format!("the CA for {} holds no PEM certificate", reference.registry()));
        let client = client_for(crate::split_port(reference.registry()).0, authorities).ok_or_else(no_certificate)?;
        let client = client.connect_timeout(SILENCE_TIMEOUT);
        let client = if access == Access::Pull { client.read_timeout(SILENCE_TIMEOUT) } else { client };
        let client = client.build().map_err(|error| registry_error(&reference, innermost(&error)))?;
        Ok(Self { client, reference, access, is_plain_http, logins, authorization: Mutex::new(Authorization::None) })
    }

    /// One try at a manifest, by tag or digest.
    pub async fn manifest(&self, name: &str) -> Result<Vec<u8>, Failure> {
        let accepted = manifest::ACCEPTED.join(", ");
        let response = self
            .send(Method::GET, &self.url(&format!("manifests/{name}")), |request| request.header(ACCEPT, &accepted))
            .await?;
        self.read(response, manifest::MAX_BYTES).await
    }

    /// One try at a blob from `offset` on. The status says whether the registry has honoured the offset.
    pub async fn blob(&self, digest: &str, offset: u64) -> Result<Response, Failure> {
        let from_offset = |request: RequestBuilder| match offset {
            0 => request,
            _ => request.header(RANGE, format!("bytes={offset}-")),
        };
        self.send(Method::GET, &self.url(&format!("blobs/{digest}")), from_offset).await
    }

    pub fn broken(&self, error: reqwest::Error) -> Failure {
        self.connection_failure(innermost(&error.without_url()))
    }

    /// A connection that fails is worth another try, unless it is the server's certificate that is refused.
    fn connection_failure(&self, why: String) -> Failure {
        match why.contains("certificate") {
            true => Failure::Permanent(registry_error(&self.reference, why)),
            false => Failure::Transient(registry_error(&self.reference, why), None),
        }
    }

    pub fn url(&self, path: &str) -> String {
        let scheme = if self.is_plain_http { "http" } else { "https" };
        // Docker Hub's images are named after another host than the one that serves them.
        let host =
            Some(self.reference.registry()).filter(|host| *host != "docker.io").unwrap_or("registry-1.docker.io");
        format!("{scheme}://{host}/v2/{}/{path}", self.reference.repository())
    }

    /// Tries what worked last, and then each login in turn, as the kubelet does.
    pub async fn send(
        &self,
        method: Method,
        url: &str,
        complete: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, Failure> {
        // A blob may be served from elsewhere or uploaded to there, and that server must not get the registry's logins.
        let origin_of = |url: &str| reqwest::Url::parse(url).ok().map(|url| url.origin());
        let origin = origin_of(&self.url(""));
        let send = async |authorization: &Authorization| {
            let request = self.client.request(method.clone(), url);
            let request = match authorization {
                _ if origin_of(url) != origin => request,
                Authorization::None => request,
                Authorization::Basic(login) => request.basic_auth(&login.username, Some(&login.password)),
                Authorization::Bearer(token) => request.bearer_auth(token),
            };
            complete(request).send().await.map_err(|error| self.broken(error))
        };
        let mut accepted = self.authorization.lock().await;
        let mut response = send(&accepted).await?;
        let is_registrys = Some(response.url().origin()) == origin;
        if response.status() == StatusCode::UNAUTHORIZED && is_registrys {
            let challenge = response.headers().get(WWW_AUTHENTICATE).and_then(|value| value.to_str().ok());
            let challenge = challenge.unwrap_or_default().to_owned();
            let anonymous = self.logins.is_empty().then_some(None);
            for login in self.logins.iter().map(Some).chain(anonymous) {
                let Some(authorization) = self.authorize(&challenge, login).await? else { continue };
                response = send(&authorization).await?;
                if response.status().is_success() {
                    *accepted = authorization;
                }
                if !is_denial(response.status()) && response.status() != StatusCode::NOT_FOUND {
                    break;
                }
            }
        }
        match response.status() {
            status if status.is_success() => Ok(response),
            status if is_denial(status) => {
                let who = if self.logins.is_empty() { "a pull without credentials" } else { "the credentials" };
                Err(Error::Denied { registry: self.reference.registry().into(), who }.into())
            }
            StatusCode::NOT_FOUND => {
                let place = format!("the registry {}", self.reference.registry());
                Err(Error::NotFound { what: self.reference.whole(), place }.into())
            }
            _ => Err(self.refusal("it", response).await),
        }
    }

    /// Answers a challenge. `None` if this login is of no use for it.
    async fn authorize(&self, challenge: &str, login: Option<&Login>) -> Result<Option<Authorization>, Failure> {
        #[derive(Deserialize)]
        struct Grant {
            token: Option<String>,
            access_token: Option<String>,
        }
        if let Some(login) = login.filter(|login| !login.registry_token.is_empty()) {
            return Ok(Some(Authorization::Bearer(login.registry_token.clone())));
        }
        let challenges = http_auth::parse_challenges(challenge).unwrap_or_default();
        let bearer = challenges.iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case("Bearer"));
        let parameter =
            |name: &str| Some(bearer?.params.iter().find(|it| it.0.eq_ignore_ascii_case(name))?.1.to_unescaped());
        let Some(realm) = parameter("realm") else { return Ok(login.cloned().map(Authorization::Basic)) };

        let actions = if self.access == Access::Pull { "pull" } else { "pull,push" };
        let scope =
            parameter("scope").unwrap_or_else(|| format!("repository:{}:{actions}", self.reference.repository()));
        let mut fields = vec![("scope", scope)];
        fields.extend(parameter("service").map(|service| ("service", service)));
        let request = match login {
            None => self.client.get(realm).query(&fields),
            Some(login) if login.identity_token.is_empty() => {
                self.client.get(realm).query(&fields).basic_auth(&login.username, Some(&login.password))
            }
            Some(login) => {
                let exchange = [
                    ("grant_type", "refresh_token"),
                    ("client_id", "phasegate"),
                    ("refresh_token", &login.identity_token),
                ];
                fields.extend(exchange.map(|(name, value)| (name, value.into())));
                self.client.post(realm).form(&fields)
            }
        };
        let response = request.timeout(SILENCE_TIMEOUT).send().await.map_err(|error| {
            self.connection_failure(format!("its token service cannot be reached: {}", innermost(&error.without_url())))
        })?;
        match response.status() {
            status if status.is_success() => {
                let grant = serde_json::from_slice::<Grant>(&self.read(response, MAX_TOKEN_BYTES).await?).ok();
                let token = grant.and_then(|grant| grant.token.or(grant.access_token));
                let missing = || registry_error(&self.reference, "its token service gave no token".into());
                Ok(Some(Authorization::Bearer(token.ok_or_else(missing)?)))
            }
            status if is_denial(status) || status == StatusCode::BAD_REQUEST => Ok(None),
            _ => Err(self.refusal("its token service", response).await),
        }
    }

    async fn refusal(&self, who: &str, response: Response) -> Failure {
        let (status, wait) = (response.status(), retry_after(&response));
        let body = self.read(response, MAX_ERROR_BYTES).await.unwrap_or_default();
        let body: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
        let said = body["errors"][0]["message"].as_str().map(|message| format!(": {message}")).unwrap_or_default();
        let asked = wait.map(|wait| format!(", and asks for a wait of {} s", wait.as_secs())).unwrap_or_default();
        let error = registry_error(&self.reference, format!("{who} answers {status}{asked}{said}"));
        match status.as_u16() {
            408 | 429 | 500 | 502..=504 => Failure::Transient(error, wait),
            _ => Failure::Permanent(error),
        }
    }

    /// Reads a body, and stops as soon as it is over `limit`, so that the caller can tell.
    async fn read(&self, mut response: Response, limit: u64) -> Result<Vec<u8>, Failure> {
        let mut bytes = Vec::new();
        while bytes.len() as u64 <= limit
            && let Some(chunk) = response.chunk().await.map_err(|error| self.broken(error))?
        {
            bytes.extend(chunk);
        }
        Ok(bytes)
    }
}

fn is_denial(status: StatusCode) -> bool {
    matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
}

/// The header gives seconds or a date.
fn retry_after(response: &Response) -> Option<Duration> {
    let text = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    let until = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok();
    text.parse().ok().map(Duration::from_secs).or_else(|| until()?.duration_since(Timestamp::now()).try_into().ok())
}

fn registry_error(reference: &Reference, why: String) -> Error {
    Error::Registry { registry: reference.registry().into(), why: why.chars().take(500).collect() }
}
