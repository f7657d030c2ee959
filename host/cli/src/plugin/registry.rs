//! The flags of `plugin push` that say where a component goes if it does not fit a ConfigMap.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use phasegate_install::input::Input;
use phasegate_install::objects::is_plain;
use phasegate_install::push::RegistryOptions;

/// Enough for a bundle of every public authority.
const MAX_CA_BYTES: u64 = 512 << 10;

#[derive(clap::Args)]
#[command(next_help_heading = "For a component over 1 MiB (the next push remembers these)")]
pub struct RegistryFlags {
    /// Upload it to the repository HOST/PATH/NAME, with the login that `docker login` left
    #[arg(long, value_name = "HOST/PATH", env = "PHASEGATE_REGISTRY")]
    registry: Option<String>,
    /// The registry speaks HTTP, not HTTPS
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    plain_http: Option<bool>,
    /// The certificate of the registry's private CA, as PEM
    #[arg(long, value_name = "FILE")]
    registry_ca: Option<PathBuf>,
    /// The dockerconfigjson Secret in the host's namespace with which the host pulls, or '' for none
    #[arg(long, value_name = "NAME")]
    pull_secret: Option<String>,
}

impl RegistryFlags {
    pub fn read(&self) -> Result<RegistryOptions> {
        let mut ca = None;
        if let Some(path) = &self.registry_ca {
            let (text, path) = (Input::file_within(path, MAX_CA_BYTES)?.text()?, path.display());
            // The text goes into a ConfigMap.
            ensure!(!text.contains("PRIVATE KEY-----"), "{path} holds a private key; give only the CA's certificate");
            ensure!(text.contains("-----BEGIN CERTIFICATE-----"), "{path} holds no PEM certificate");
            ca = Some(text);
        }
        if let Some(name) = self.pull_secret.as_ref().filter(|name| !name.is_empty()) {
            ensure!(is_plain(name), "{name:?} cannot be the name of a Secret");
        }
        let prefix = self.registry.clone().filter(|prefix| !prefix.is_empty());
        Ok(RegistryOptions { prefix, plain_http: self.plain_http, ca, pull_secret: self.pull_secret.clone() })
    }
}
