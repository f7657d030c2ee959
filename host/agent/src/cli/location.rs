//! The flags that say where an agent's settings and state are.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::inside;
use crate::{Config, Host};

const DEFAULT_CONFIG: &str = "/etc/phasegate/agent.yaml";

#[derive(clap::Args)]
pub struct Location {
    /// The agent's settings, as YAML. Flags override it [default: the node's /etc/phasegate/agent.yaml, if it exists]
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
        let mut config = match &self.config {
            Some(file) => Config::read(file)?,
            None => default_config(&host_at(self.host_root.as_deref())?)?,
        };
        config.state_dir = self.state_dir.unwrap_or(config.state_dir);
        let host = host_at(self.host_root.as_deref().or(config.host_root.as_deref()))?;
        Ok((config, host))
    }
}

fn host_at(root: Option<&Path>) -> Result<Host> {
    let Some(root) = root else { return Ok(Host::default()) };
    ensure!(root.is_dir(), "the host root {} is not a folder; mount the node's / there", root.display());
    Ok(inside::host(&std::path::absolute(root)?))
}

/// The node's own file, if it has one. That is how an agent in a pod gets settings that differ between nodes.
fn default_config(host: &Host) -> Result<Config> {
    let file = host.path(Path::new(DEFAULT_CONFIG));
    if !file.try_exists().with_context(|| format!("cannot look for {}", file.display()))? {
        return Ok(Config::default());
    }
    // Whoever can write the file chooses what runs as root.
    for path in file.ancestors().take(2) {
        let is_open = path.metadata()?.permissions().mode() & 0o002 != 0;
        ensure!(!is_open, "anyone may write to {}; chmod o-w it", host.name_of(path).display());
    }
    Config::read(&file)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn an_agent_in_a_pod_reads_the_nodes_file_if_there_is_one() {
        let root = tempfile::tempdir().unwrap();
        let load = || Location { config: None, state_dir: None, host_root: Some(root.path().into()) }.load();
        assert!(load().unwrap().0.commands.is_empty());

        let file = root.path().join("etc/phasegate/agent.yaml");
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, "commands: {kernel: {run: [uname, -r]}}").unwrap();
        assert!(load().unwrap().0.commands["kernel"].disruptive);

        fs::set_permissions(&file, PermissionsExt::from_mode(0o666)).unwrap();
        assert!(load().unwrap_err().to_string().starts_with("anyone may write to /etc/phasegate/agent.yaml"));
    }
}
