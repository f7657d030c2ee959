//! Registry credentials from `.dockerconfigjson` documents, matched as the kubelet matches them.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde::Deserialize;
use serde_json::Value;

use crate::{Error, Reference, after_prefix};

/// Credentials for one registry. The type has no `Debug`, so that it cannot reach a log.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Login {
    pub username: String,
    pub password: String,
    #[serde(rename = "identitytoken")]
    pub identity_token: String,
    #[serde(rename = "registrytoken")]
    pub registry_token: String,
    auth: String,
}

#[derive(Clone, Default)]
pub struct Keyring {
    /// Host pattern, path prefix, login.
    logins: Vec<(String, String, Login)>,
}

impl Keyring {
    /// Adds a `.dockerconfigjson` or a `.dockercfg`. No error quotes the document.
    pub fn add(&mut self, document: &[u8]) -> Result<(), Error> {
        let wrong = |why: &str| Error::Credentials(why.into());
        let document = document.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(document);
        let mut document: Value = serde_json::from_slice(document).map_err(|_| wrong("it is not JSON"))?;
        let logins = document.get_mut("auths").map(Value::take).unwrap_or(document);
        let logins: BTreeMap<String, Login> =
            serde_json::from_value(logins).map_err(|_| wrong("it needs `auths`, with a login for each registry"))?;
        for (address, mut login) in logins {
            if !login.auth.is_empty() {
                let pair = STANDARD_NO_PAD.decode(login.auth.trim().trim_end_matches('=')).ok();
                let pair = pair.and_then(|pair| String::from_utf8(pair).ok()).unwrap_or_default();
                let (username, password) =
                    pair.split_once(':').ok_or_else(|| wrong("an `auth` is not USER:PASSWORD in base64"))?;
                (login.username, login.password) = (username.into(), password.into());
            }
            let (host, path) = split_address(&address);
            self.logins.push((host, path, login));
        }
        Ok(())
    }

    /// The login with the longest matching address. Among equals, the first added.
    pub fn login_for(&self, image: &Reference) -> Option<&Login> {
        let matches = |(host, path, _): &&(String, String, Login)| {
            host_matches(host, image.registry())
                && (path.is_empty() || after_prefix(image.repository(), path).is_some())
        };
        let best =
            self.logins.iter().rev().filter(matches).max_by_key(|(host, path, _)| (path.len(), !host.contains('*')));
        best.map(|(_, _, login)| login)
    }
}

fn split_address(address: &str) -> (String, String) {
    let address = address.split_once("://").map_or(address, |(_, rest)| rest).trim_end_matches('/');
    let (host, path) = address.split_once('/').unwrap_or((address, ""));
    let path = after_prefix(path, "v1").or_else(|| after_prefix(path, "v2")).unwrap_or(path);
    let is_hub = ["index.docker.io", "registry-1.docker.io"].contains(&host);
    (if is_hub { "docker.io".into() } else { host.to_ascii_lowercase() }, path.into())
}

/// A `*` stands for one whole label of the host's name. The port must be the same.
fn host_matches(pattern: &str, host: &str) -> bool {
    let (pattern, pattern_port) = pattern.rsplit_once(':').unwrap_or((pattern, ""));
    let (host, port) = host.rsplit_once(':').unwrap_or((host, ""));
    let mut labels = pattern.split('.').zip(host.split('.'));
    pattern_port == port
        && pattern.split('.').count() == host.split('.').count()
        && labels.all(|(pattern, label)| pattern == "*" || pattern.eq_ignore_ascii_case(label))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_login_goes_only_to_its_own_registry() {
        let mut keyring = Keyring::default();
        let document = json!({"auths": {
            "https://index.docker.io/v1/": {"auth": "aHViOnA6dw=="},
            "registry.example.com": {"username": "all"},
            "registry.example.com/team": {"username": "team"},
            "*.example.org:5000": {"username": "wild"},
        }});
        keyring.add(document.to_string().as_bytes()).unwrap();
        let user = |image: &str| keyring.login_for(&image.parse().unwrap()).map(|login| login.username.as_str());

        assert_eq!(keyring.login_for(&"nginx".parse().unwrap()).unwrap().password, "p:w");
        assert_eq!(user("registry.example.com/team/app"), Some("team"));
        assert_eq!(user("registry.example.com/teammate/app"), Some("all"));
        assert_eq!(user("eu.example.org:5000/app"), Some("wild"));
        for other in ["eu.example.org/app", "a.b.example.org:5000/app", "registry.example.com.example.net/app"] {
            assert_eq!(user(other), None, "{other}");
        }
    }

    #[test]
    fn a_bad_document_is_refused_without_being_quoted() {
        for document in [r#"hunter2"#, r#"{"auths": {"a": "hunter2"}}"#, r#"{"auths": {"a": {"auth": "hunter2"}}}"#] {
            let error = Keyring::default().add(document.as_bytes()).unwrap_err().to_string();
            assert!(error.starts_with("pull secret format is not correct") && !error.contains("hunter2"), "{error}");
        }
    }
}
