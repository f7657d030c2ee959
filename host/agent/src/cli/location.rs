//! The flags that say where an agent's settings and state are.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::inside;
use crate::{Config, Host};

#[derive(clap::Args)]
pub struct Location {
    /// The agent's settings, as YAML. Flags override it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where the journal, fetched binaries and backups are kept [default: /var/lib/phasegate]
    #[arg(long, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// In a pod: where the node's file system is mounted. All other paths but --config are below it
    #[arg(long, value_name = "DIR")]
    host_root: Option<PathBuf>,
}

impl Location {
    pub fn load(self) -> Result<(Config, Host)> {
        let mut config = self.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        config.state_dir = self.state_dir.unwrap_or(config.state_dir);
        let Some(root) = self.host_root.or(config.host_root.clone()) else { return Ok((config, Host::default())) };
        ensure!(root.is_dir(), "the host root {} is not a folder; mount the node's / there", root.display());
        Ok((config, inside::host(&std::path::absolute(root)?)))
    }
}
