//! A source's credentials, from a Secret that may be replaced at any time.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use k8s_openapi::api::core::v1::Secret;
use phasegate_cluster::{Reader, kind_of};
use phasegate_sandbox::REDACTED;
use reqwest::header::HeaderValue;
use tokio::sync::Mutex;
use tokio::time::Instant;

/// How long one read of the Secret serves, so that thousands of fetches do not each cost one.
const REREAD_AFTER: Duration = Duration::from_secs(10);
/// The same for a Secret that is missing or that the server has refused, and so is likely to change soon.
const RETRY_AFTER: Duration = Duration::from_secs(1);

/// A shorter password, such as `prometheus`, may be a word of the data itself. To blank it would corrupt the data, and
/// give the password away.
const MIN_SCRUBBED_BYTES: usize = 16;

pub(super) struct Credentials {
    reader: Reader,
    namespace: String,
    secret: String,
    latest: Mutex<Option<Reading>>,
}

struct Reading {
    login: Result<Login, String>,
    at: Instant,
    serves_for: Duration,
}

#[derive(Clone)]
pub(super) struct Login {
    /// The value of `Authorization`.
    pub header: HeaderValue,
    /// The token or the password.
    secret: String,
}

impl Credentials {
    pub fn new(reader: &Reader, namespace: &str, secret: &str) -> Self {
        Self { reader: reader.clone(), namespace: namespace.into(), secret: secret.into(), latest: Mutex::default() }
    }

    pub async fn current(&self) -> Result<Login, String> {
        let mut latest = self.latest.lock().await;
        if let Some(reading) = latest.as_ref().filter(|reading| reading.at.elapsed() < reading.serves_for) {
            return reading.login.clone();
        }
        let login = self.read().await.map_err(|why| format!("Secret {}/{} {why}", self.namespace, self.secret));
        let serves_for = if login.is_ok() { REREAD_AFTER } else { RETRY_AFTER };
        latest.insert(Reading { login, at: Instant::now(), serves_for }).login.clone()
    }

    /// Takes in that the server has refused them.
    pub async fn refused(&self) {
        self.latest.lock().await.iter_mut().for_each(|reading| reading.serves_for = RETRY_AFTER);
    }

    async fn read(&self) -> Result<Login, String> {
        let found = self.reader.get(&kind_of::<Secret>(), Some(&self.namespace), &self.secret).await;
        let secret = found.map_err(|error| format!("cannot be read: {error}"))?.ok_or("does not exist")?;
        Login::of(&serde_json::from_str(&secret.json()).unwrap_or_default())
    }
}

impl Login {
    fn of(secret: &Secret) -> Result<Self, String> {
        // A value that was made from a file ends in a line break, which is no part of it.
        let text = |key: &str| {
            let text = String::from_utf8_lossy(&secret.data.as_ref()?.get(key)?.0);
            Some(text.trim_end_matches(['\r', '\n']).to_owned()).filter(|text| !text.is_empty())
        };
        let (header, secret) = match (text("token"), text("username").zip(text("password"))) {
            (Some(token), _) => (format!("Bearer {token}"), token),
            (None, Some((username, password))) => {
                (format!("Basic {}", BASE64_STANDARD.encode(format!("{username}:{password}"))), password)
            }
            (None, None) => return Err("has neither a `token` nor a `username` and a `password`".into()),
        };
        let mut header =
            HeaderValue::try_from(header).map_err(|_| "has a `token` with a line break or control character")?;
        header.set_sensitive(true);
        Ok(Self { header, secret })
    }

    /// Takes the credentials out of a response that repeats them.
    pub fn scrub(&self, body: &str, is_success: bool) -> String {
        let header = String::from_utf8_lossy(self.header.as_bytes());
        let sent = header.strip_prefix("Basic ").unwrap_or(&header);
        let body = body.replace(sent, REDACTED);
        if is_success && self.secret.len() < MIN_SCRUBBED_BYTES { body } else { body.replace(&self.secret, REDACTED) }
    }
}
