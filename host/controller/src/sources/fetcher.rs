//! One GET from a source, within its URL and its limits.

use phasegate_api::Source;
use phasegate_contract::SourceRequest;
use phasegate_oci::http::{client_for, innermost};
use reqwest::header::{AUTHORIZATION, LOCATION};
use reqwest::redirect::{Attempt, Policy};
use reqwest::{Client, StatusCode};
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;

use super::credentials::{Credentials, Login};

const MAX_REDIRECTS: usize = 5;

pub(super) struct Fetcher {
    pub source: Source,
    credentials: Option<Credentials>,
    /// Added to the error for a server that cannot be reached.
    advice: String,
    client: OnceCell<Client>,
    /// For requests of a whole URL, which follow no redirect.
    direct_client: OnceCell<Client>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Response {
    pub status: u16,
    pub body: String,
}

impl Fetcher {
    pub fn new(source: Source, credentials: Option<Credentials>, advice: String) -> Self {
        Self { source, credentials, advice, client: OnceCell::new(), direct_client: OnceCell::new() }
    }

    /// The response does not hold the credentials, even if the server repeats them.
    pub async fn fetch(&self, request: &SourceRequest) -> Result<Response, String> {
        let login = match &self.credentials {
            Some(credentials) => Some(credentials.current().await?),
            None => None,
        };
        let timeout = self.source.timeout;
        let answer = tokio::time::timeout(timeout.to_std(), self.send(request, login.as_ref())).await;
        let Response { status, body } = answer.map_err(|_| format!("no answer within {timeout}{}", self.advice))??;
        if let Some(credentials) = self.credentials.as_ref().filter(|_| status == StatusCode::UNAUTHORIZED) {
            credentials.refused().await;
        }
        let body = login.map(|login| login.scrub(&body, (200..300).contains(&status))).unwrap_or(body);
        Ok(Response { status, body })
    }

    async fn send(&self, request: &SourceRequest, login: Option<&Login>) -> Result<Response, String> {
        let is_direct = self.source.url.whole(&request.path).is_some();
        let mut get = self.client(is_direct).await?.get(self.source.url.join(request)?);
        for (name, value) in &self.source.headers {
            get = get.header(name, value);
        }
        if let Some(login) = login {
            get = get.header(AUTHORIZATION, login.header.clone());
        }
        let failed = |error: reqwest::Error| match error.is_connect() {
            true => format!("cannot reach it: {}{}", innermost(&error), self.advice),
            false => innermost(&error.without_url()),
        };
        let mut response = get.send().await.map_err(failed)?;
        let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
        if let Some(target) = location.and_then(|location| response.url().join(location.to_str().ok()?).ok()) {
            return Ok(Response { status: response.status().as_u16(), body: target.into() });
        }
        let (mut body, limit) = (Vec::new(), self.source.max_response_bytes);
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            if body.len() + chunk.len() > limit.as_usize() {
                return Err(format!("the response is over the limit of {limit} (maxResponseBytes)"));
            }
            body.extend(chunk);
        }
        Ok(Response { status: response.status().as_u16(), body: String::from_utf8_lossy(&body).into() })
    }

    async fn client(&self, is_direct: bool) -> Result<&Client, String> {
        // Making one reads the machine's certificates from disk.
        let make = async || {
            let source = self.source.clone();
            spawn_blocking(move || new_client(source, is_direct)).await.map_err(|error| error.to_string())?
        };
        if is_direct { &self.direct_client } else { &self.client }.get_or_try_init(make).await
    }
}

fn new_client(Source { url, ca, .. }: Source, is_direct: bool) -> Result<Client, String> {
    let client = client_for(url.host(), ca.as_bytes()).ok_or("its ca holds no PEM certificate that can be read")?;
    let follow = move |redirect: Attempt| {
        if is_direct {
            redirect.stop()
        } else if !url.contains(redirect.url()) {
            redirect.error("it redirects to a place outside its url")
        } else if redirect.previous().len() > MAX_REDIRECTS {
            redirect.error(format!("it redirects more than {MAX_REDIRECTS} times"))
        } else {
            redirect.follow()
        }
    };
    client.redirect(Policy::custom(follow)).build().map_err(|error| innermost(&error))
}
