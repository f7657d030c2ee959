//! The login that `docker login` left for a registry: in Docker's `config.json`, or with a credential helper.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::input::{self, Input};

/// Long enough to unlock a keychain.
const HELPER_TIMEOUT: Duration = Duration::from_secs(60);
/// The name under which Docker keeps the login of `docker.io`.
const DOCKER_HUB: &str = "https://index.docker.io/v1/";

/// No error quotes the configuration or a helper's answer, which hold passwords.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {why}", path.display())]
    Config { path: PathBuf, why: String },
    #[error("Docker's credential helper {program} {why}")]
    Helper { program: String, why: String },
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    auths: BTreeMap<String, Value>,
    creds_store: String,
    cred_helpers: BTreeMap<String, String>,
}

/// A `.dockerconfigjson` with the login for `registry`, or with none.
pub async fn find(registry: &str) -> Result<Vec<u8>, Error> {
    let config = read_config()?;
    let server = if registry == "docker.io" { DOCKER_HUB } else { registry };
    let from_helper = match config.helper_for(server) {
        Some(helper) => ask_helper(helper, server).await?,
        None => None,
    };
    let auths = from_helper.map_or_else(|| config.logins_for(server), |login| [(server.into(), login)].into());
    Ok(json!({"auths": auths}).to_string().into())
}

impl Config {
    fn helper_for(&self, server: &str) -> Option<&str> {
        Some(self.cred_helpers.get(server).unwrap_or(&self.creds_store).as_str()).filter(|name| !name.is_empty())
    }

    /// Docker leaves an empty entry for a login that a helper keeps.
    fn logins_for(&self, server: &str) -> BTreeMap<String, Value> {
        let has_secret = |login: &Value| {
            let keys = ["auth", "password", "identitytoken", "registrytoken"];
            keys.iter().any(|key| login[key].as_str().is_some_and(|text| !text.is_empty()))
        };
        let mut logins = self.auths.clone();
        logins.retain(|address, login| host_of(address) == host_of(server) && has_secret(login));
        logins
    }
}

fn host_of(address: &str) -> &str {
    address.split_once("://").map_or(address, |(_, rest)| rest).split('/').next().unwrap_or_default()
}

fn read_config() -> Result<Config, Error> {
    let chosen = std::env::var_os("DOCKER_CONFIG").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let path = chosen.or_else(|| Some(std::env::home_dir()?.join(".docker"))).map(|folder| folder.join("config.json"));
    let Some(path) = path.filter(|path| path.exists()) else { return Ok(Config::default()) };
    let why = match Input::file(&path) {
        Ok(input) => match serde_json::from_slice(&input.bytes) {
            Ok(config) => return Ok(config),
            Err(error) => format!("line {} is not as Docker writes it", error.line()),
        },
        Err(input::Error::Read { source, .. }) => source.to_string(),
        Err(error) => error.to_string(),
    };
    Err(Error::Config { path, why })
}

async fn ask_helper(name: &str, server: &str) -> Result<Option<Value>, Error> {
    let program = format!("docker-credential-{name}");
    let failed = |why: &str| Error::Helper { program: program.clone(), why: why.into() };
    if name.contains('/') {
        return Err(failed("is a path, not a name"));
    }
    let ask = async {
        let mut command = Command::new(&program);
        let mut child = command.arg("get").stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
        if let Some(mut stdin) = child.stdin.take() {
            // A helper may answer without reading.
            let _ = stdin.write_all(server.as_bytes()).await;
        }
        child.wait_with_output().await
    };
    let output = match tokio::time::timeout(HELPER_TIMEOUT, ask).await {
        Ok(Ok(output)) => output,
        Ok(Err(error)) if error.kind() == io::ErrorKind::NotFound => return Err(failed("is not on PATH")),
        Ok(Err(error)) => return Err(failed(&format!("cannot be run: {error}"))),
        Err(_) => return Err(failed(&format!("gave no answer in {} s", HELPER_TIMEOUT.as_secs()))),
    };
    if !output.status.success() {
        let has_none = String::from_utf8_lossy(&output.stdout).contains("credentials not found");
        return if has_none { Ok(None) } else { Err(failed(&format!("failed ({})", output.status))) };
    }
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    match (answer["Username"].as_str(), answer["Secret"].as_str()) {
        (_, Some("")) => Ok(None),
        (Some("<token>"), Some(token)) => Ok(Some(json!({"identitytoken": token}))),
        (Some(username), Some(password)) => Ok(Some(json!({"username": username, "password": password}))),
        _ => Err(failed("answered with no Username and Secret")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_registry_gets_its_own_helper_and_logins_and_no_others() {
        let config = json!({
            "auths": {"https://a.example/v1/": {"auth": "dTpw"}, "a.example:5000": {"auth": "dTpx"}, "b.example": {}},
            "credsStore": "desktop",
            "credHelpers": {"c.example": "cloud", "a.example": ""},
            "proxies": {},
        });
        let config: Config = serde_json::from_value(config).unwrap();
        let servers = ["a.example", "b.example", "c.example"];
        assert_eq!(servers.map(|server| config.helper_for(server)), [None, Some("desktop"), Some("cloud")]);
        assert_eq!(servers.map(|server| config.logins_for(server).len()), [1, 0, 0]);
    }
}
