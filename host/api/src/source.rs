//! The `sources` in a plugin's configuration: all that it can read outside the cluster.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use phasegate_contract::{Duration, SourceRequest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::Bytes;
use crate::yaml::or_default;

const MAX_SOURCES: usize = 16;
const MAX_URL_BYTES: usize = 32 << 10;
const MIN_INTERVAL: Duration = Duration::from_secs(1);
const MAX_TIMEOUT: Duration = Duration::from_secs(120);
/// The first three carry credentials, and `Host` would send the request to another server behind the same address.
const RESERVED_HEADERS: [&str; 4] = ["authorization", "proxy-authorization", "cookie", "host"];

pub type Sources = BTreeMap<String, Source>;

/// An HTTP server, or a part of one, from which a plugin may GET.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Source {
    /// Every request and every redirect stays at or below it.
    #[schemars(with = "String")]
    pub url: SourceUrl,
    /// The time from the end of one fetch of a request to the start of the next.
    #[serde(default = "Source::default_interval")]
    pub interval: Duration,
    /// The time for one fetch, from connecting to the last byte.
    #[serde(default = "Source::default_timeout")]
    pub timeout: Duration,
    /// A Secret in the host's namespace, with a `token`, or with a `username` and a `password`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
    /// Further certificate authorities, as PEM.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub ca: String,
    /// Sent with every request, for example to name a tenant. They are not secret.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty", deserialize_with = "or_default")]
    pub headers: BTreeMap<String, String>,
    #[serde(default = "Source::default_max_response_bytes")]
    pub max_response_bytes: Bytes,
    /// Distinct requests at one time.
    #[serde(default = "Source::default_max_requests")]
    pub max_requests: usize,
}

impl Source {
    /// With every default.
    pub fn at(url: SourceUrl) -> Self {
        Self {
            url,
            interval: Self::default_interval(),
            timeout: Self::default_timeout(),
            secret: None,
            ca: String::new(),
            headers: BTreeMap::new(),
            max_response_bytes: Self::default_max_response_bytes(),
            max_requests: Self::default_max_requests(),
        }
    }

    fn default_interval() -> Duration {
        Duration::from_secs(15)
    }

    fn default_timeout() -> Duration {
        Duration::from_secs(10)
    }

    fn default_max_response_bytes() -> Bytes {
        Bytes::mebi(8)
    }

    fn default_max_requests() -> usize {
        20_000
    }

    fn check(&self) -> Result<(), String> {
        if self.interval < MIN_INTERVAL {
            return Err(format!("interval is {}; the least is {MIN_INTERVAL}", self.interval));
        }
        if self.timeout == Duration::default() || self.timeout > MAX_TIMEOUT {
            return Err(format!("timeout is {}; it must be above 0s and at most {MAX_TIMEOUT}", self.timeout));
        }
        if !self.ca.is_empty() && !self.ca.contains("-----BEGIN CERTIFICATE-----") {
            return Err("ca holds no PEM certificate; paste the certificate itself, not a path or base64".into());
        }
        if let Some(name) = self.secret.as_ref().filter(|name| !is_name(name)) {
            return Err(format!("secret {name:?} is not the name of a Secret in the host's namespace"));
        }
        for (name, value) in &self.headers {
            if RESERVED_HEADERS.contains(&name.to_lowercase().as_str()) {
                return Err(format!("the header {name} cannot be set; credentials come from `secret`"));
            }
            if !is_name(name) || value.contains(char::is_control) {
                return Err(format!("the header {name:?} has a name or a value that HTTP does not allow"));
            }
        }
        Ok(())
    }
}

/// All that decides where requests go and what they carry, so that any such change shows in a push.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} every {}", self.url, self.interval)?;
        if let Some(secret) = &self.secret {
            write!(f, ", with the credentials in Secret {secret}")?;
        }
        if !self.ca.is_empty() {
            write!(f, ", trusting the CA {:.19}", crate::digest(self.ca.as_bytes()))?;
        }
        self.headers.iter().try_for_each(|(name, value)| write!(f, ", with the header {name}: {value}"))
    }
}

pub fn check_sources(sources: &Sources) -> Result<(), String> {
    if sources.len() > MAX_SOURCES {
        return Err(format!("sources has {} entries; the limit is {MAX_SOURCES}", sources.len()));
    }
    sources.iter().try_for_each(|(name, source)| match is_name(name) {
        true => source.check().map_err(|why| format!("sources.{name}: {why}")),
        false => Err(format!("sources has {name:?}; a name is letters, digits, '-', '_' and '.'")),
    })
}

fn is_name(text: &str) -> bool {
    (1..=253).contains(&text.len()) && text.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it))
}

/// An HTTP or HTTPS URL that has a path at most.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct SourceUrl(Url);

impl SourceUrl {
    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
    }

    /// Where a request goes. Its path and query are escaped, so they cannot be read as anything else.
    pub fn join(&self, SourceRequest { path, query, .. }: &SourceRequest) -> Result<Url, String> {
        let mut url = self.whole(path).map_or_else(|| self.below(path), Ok)?;
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        match url.as_str().len() {
            ..=MAX_URL_BYTES => Ok(url),
            bytes => Err(format!("the request's URL has {bytes} bytes; the limit is {MAX_URL_BYTES}")),
        }
    }

    fn below(&self, path: &str) -> Result<Url, String> {
        let (mut url, relative) = (self.0.clone(), path.strip_prefix('/').unwrap_or(path));
        if leads_up(relative) || path.contains(char::is_control) {
            return Err(format!("the path {path:?} would leave the source"));
        }
        if let Some(mut segments) = url.path_segments_mut().ok().filter(|_| !path.is_empty()) {
            segments.pop_if_empty().extend(relative.split('/'));
        }
        Ok(url)
    }

    /// A request's path as a whole URL, if it is one within this source and has no credentials of its own.
    pub fn whole(&self, path: &str) -> Option<Url> {
        Url::parse(path).ok().filter(|url| self.contains(url) && url.username().is_empty() && url.password().is_none())
    }

    /// Whether a redirect to `url` stays within the source.
    pub fn contains(&self, url: &Url) -> bool {
        let rest = url.path().strip_prefix(self.0.path().trim_end_matches('/'));
        let is_below = rest.is_some_and(|rest| (rest.is_empty() || rest.starts_with('/')) && !leads_up(rest));
        url.origin() == self.0.origin() && is_below
    }
}

/// Servers differ in what they take for a step up: `..;`, a backslash, or escapes that they undo once or twice.
fn leads_up(path: &str) -> bool {
    let escapes = [("%25", "%"), ("%2e", "."), ("%2f", "/"), ("%5c", "/"), ("\\", "/")];
    let plain = escapes.iter().fold(path.to_lowercase(), |path, (escape, plain)| path.replace(escape, plain));
    plain.split('/').any(|segment| segment.starts_with(".."))
}

/// No error quotes the text, which may hold a password.
impl FromStr for SourceUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or("a source's url is written like http://prometheus.monitoring:9090")?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err("a source's url may hold no credentials; put them in a Secret, and name it as `secret`".into());
        }
        if url.query().is_some() || url.fragment().is_some() {
            return Err("a source's url ends with its path; the plugin gives the query".into());
        }
        Ok(Self(url))
    }
}

impl TryFrom<String> for SourceUrl {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<SourceUrl> for String {
    fn from(url: SourceUrl) -> Self {
        url.0.into()
    }
}

impl fmt::Display for SourceUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::yaml;

    fn joined(base: &str, path: &str) -> Result<String, String> {
        base.parse::<SourceUrl>()?.join(&SourceRequest::new("s", path)).map(String::from)
    }

    #[test]
    fn a_path_and_a_query_stay_text_below_the_url() {
        for base in ["http://h/team", "http://h/team/"] {
            assert_eq!(joined(base, "/api/v1").unwrap(), "http://h/team/api/v1");
            assert_eq!(joined(base, "a?b#c%41").unwrap(), "http://h/team/a%3Fb%23c%2541");
            assert_eq!(joined(base, "").unwrap(), base);
        }
        let request = SourceRequest::new("s", "q").parameter("a&b", "1+1=2#");
        let url = "https://h".parse::<SourceUrl>().unwrap().join(&request).unwrap();
        assert_eq!(url.as_str(), "https://h/q?a%26b=1%2B1%3D2%23");
    }

    #[test]
    fn no_path_leaves_the_url() {
        for path in ["..", "a/../../b", "..;/b", "a\\..\\..", "%2e%2e/b", "%252E%252e", "a%2f..%2f..", ".\t./b"] {
            assert!(joined("http://h/team", path).unwrap_err().contains("would leave"), "{path}");
        }
        for path in ["//other/b", "http://other/b", "@other"] {
            assert!(joined("http://h/team", path).unwrap().starts_with("http://h/team/"), "{path}");
        }
        assert!(joined("http://h", &"a".repeat(MAX_URL_BYTES)).unwrap_err().contains("the limit is"));
    }

    #[test]
    fn a_redirect_stays_on_the_same_server_and_below_the_path() {
        let source: SourceUrl = "https://h/team/".parse().unwrap();
        let contains = |url: &str| source.contains(&url.parse().unwrap());
        assert!(["https://h/team", "https://h:443/team/a?b"].into_iter().all(contains));
        let outside =
            ["http://h/team/a", "https://h:8443/team", "https://o/team", "https://h/teams", "https://h/team/..%2fb"];
        assert_eq!(outside.into_iter().find(|url| contains(url)), None);
    }

    #[test]
    fn a_source_that_cannot_work_is_refused_with_the_cause() {
        for (entry, cause) in [
            ("url: 'prometheus:9090'", "written like"),
            ("url: 'http://me:pw@h'", "no credentials"),
            ("url: 'http://h/?a=b'", "ends with its path"),
            ("url: 'http://h', interval: 10ms", "the least is 1s"),
            ("url: 'http://h', timeout: 0s", "above 0s"),
            ("url: 'http://h', ca: /etc/ca.crt", "no PEM"),
            ("url: 'http://h', secret: monitoring/login", "host's namespace"),
            ("url: 'http://h', headers: {Authorization: x}", "come from `secret`"),
        ] {
            let sources = yaml::one::<Sources>(format!("s: {{{entry}}}")).map_err(|error| error.to_string());
            let error = sources.and_then(|sources| check_sources(&sources)).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_fuzzed_url_reads_back_and_holds_no_credentials() {
        phasegate_fuzz::text(&["http://prometheus.monitoring:9090", "https://[fd00::1]/team/a"], |text| {
            let Ok(url) = text.parse::<SourceUrl>() else { return false };
            assert!(url.0.username().is_empty() && url.0.password().is_none() && !url.host().is_empty());
            assert_eq!(url.0.as_str().parse::<SourceUrl>().as_ref(), Ok(&url));
            true
        });
    }

    #[test]
    fn no_fuzzed_path_leaves_the_url() {
        phasegate_fuzz::text(&["/api/v1/query", "a/./b/.%2f/c", "https://h/team/a/.b?c"], |path| {
            let Ok(url) = joined("https://h/team/", path) else { return false };
            let rest = url.strip_prefix("https://h/team").unwrap();
            assert!(rest.is_empty() || rest.starts_with(['/', '?', '#']), "{url}");
            true
        });
    }
}
