//! Registry credentials from `.dockerconfigjson` documents, matched as the kubelet matches them.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde::Deserialize;
use serde_json::Value;

use crate::{Error, Reference, after_prefix, split_port};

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

    /// Every login whose address matches, in the order in which to try them: the longest first, and then as added.
    pub fn logins_for(&self, image: &Reference) -> Vec<Login> {
        let matches = |(host, path, _): &&(String, String, Login)| {
            host_matches(host, image.registry()) && image.repository().starts_with(path)
        };
        let mut matching: Vec<_> = self.logins.iter().filter(matches).collect();
        matching.sort_by_key(|(host, path, _)| (std::cmp::Reverse(path.len()), host.contains('*')));
        matching.into_iter().map(|(_, _, login)| login.clone()).collect()
    }
}

fn split_address(address: &str) -> (String, String) {
    let address = address.split_once("://").map_or(address, |(_, rest)| rest).trim_end_matches('/');
    let (host, path) = address.split_once('/').unwrap_or((address, ""));
    let path = after_prefix(path, "v1").or_else(|| after_prefix(path, "v2")).unwrap_or(path);
    let is_hub = ["index.docker.io", "registry-1.docker.io"].contains(&host);
    (if is_hub { "docker.io".into() } else { host.to_ascii_lowercase() }, path.into())
}

/// Each label of the pattern is a glob for one label of the host's name. The port must be the same.
fn host_matches(pattern: &str, host: &str) -> bool {
    let host = host.to_ascii_lowercase();
    let ((pattern, pattern_port), (host, port)) = (split_port(pattern), split_port(&host));
    let fits = |(pattern, label)| glob::Pattern::new(pattern).is_ok_and(|pattern| pattern.matches(label));
    let is_like =
        pattern.split('.').count() == host.split('.').count() && pattern.split('.').zip(host.split('.')).all(fits);
    pattern_port == port && (pattern == host || is_like)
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
            "app*.example.net": {"username": "glob"},
            "[fd00::1]": {"username": "six"},
        }});
        keyring.add(document.to_string().as_bytes()).unwrap();
        let logins = |image: &str| keyring.logins_for(&crate::parse_reference(image).unwrap());
        let users = |image: &str| logins(image).into_iter().map(|login| login.username).collect::<Vec<_>>().join(" ");

        assert_eq!(logins("nginx")[0].password, "p:w");
        for (image, expected) in [
            ("registry.example.com/team/app", "team all"),
            ("registry.example.com/other/app", "all"),
            ("eu.example.org:5000/app", "wild"),
            ("app1.example.net/app", "glob"),
            ("[fd00::1]/app", "six"),
            ("[fd00::1]:5000/app", ""),
            ("web.example.net/app", ""),
            ("eu.example.org/app", ""),
            ("a.b.example.org:5000/app", ""),
            ("registry.example.com.example.net/app", ""),
        ] {
            assert_eq!(users(image), expected, "{image}");
        }
    }

    #[test]
    fn a_bad_document_is_refused_without_being_quoted() {
        for document in [r#"hunter2"#, r#"{"auths": {"a": "hunter2"}}"#, r#"{"auths": {"a": {"auth": "hunter2"}}}"#] {
            let error = Keyring::default().add(document.as_bytes()).unwrap_err().to_string();
            assert!(error.starts_with("pull secret format is not correct") && !error.contains("hunter2"), "{error}");
        }
    }

    #[test]
    fn a_fuzzed_document_is_never_quoted_and_gives_a_stranger_no_login() {
        let stranger = Reference::with_tag("a.b.invalid:4711".into(), "app".into(), "v1".into());
        let examples = [
            r#"{"auths":{"https://index.docker.io/v1/":{"auth":"aHViOnA6dw==","password":"hunter2"}}}"#,
            r#"{"*.*.org:4711/app":{"password":"hunter2"},"[fd00::1]":{"username":"six"}}"#,
        ];
        phasegate_fuzz::text(&examples, |document| {
            let mut keyring = Keyring::default();
            if let Err(error) = keyring.add(document.as_bytes()) {
                assert!(!error.to_string().contains("hunter2"));
                return false;
            }
            let admits_any_domain = keyring.logins.iter().any(|(host, ..)| host.ends_with("*:4711"));
            assert!(keyring.logins_for(&stranger).is_empty() || admits_any_domain);
            true
        });
    }
}
