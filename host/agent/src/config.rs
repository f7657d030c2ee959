//! The agent's configuration file.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use phasegate_api::yaml;
use phasegate_contract::Duration;
use phasegate_oci::Mirror;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::command::Argv;
use crate::files;
use crate::offer::Offer;

/// With `host_root`, every other path is the node's, and is taken below that folder.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Config {
    pub node: String,
    pub state_dir: PathBuf,
    /// A shipped profile's name, or a file.
    pub profile: Option<String>,
    pub actions_dir: PathBuf,
    pub action_timeout: Duration,
    pub cri_socket: Option<PathBuf>,
    pub host_root: Option<PathBuf>,
    pub max_usage_percent: Thresholds,
    /// The file system that the disk check measures.
    pub disk_path: PathBuf,
    pub mirrors: Vec<Mirror>,
    pub reboot: Reboot,
    /// All that `phasegate/command` can run, by name.
    pub commands: BTreeMap<String, Offer>,
    /// For how many jobs the fetched binary and the backup are kept.
    pub keep_jobs: NonZeroUsize,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Thresholds {
    pub cpu: f64,
    pub mem: f64,
    pub disk: f64,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Reboot {
    pub command: Argv,
    pub boot_id_file: PathBuf,
    /// How long the node may take to go down.
    pub timeout: Duration,
    pub sentinel_file: Option<PathBuf>,
    pub sentinel_command: Option<Argv>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            node: String::new(),
            state_dir: "/var/lib/phasegate".into(),
            profile: None,
            actions_dir: "/etc/phasegate/actions".into(),
            action_timeout: Duration::from_secs(3600),
            cri_socket: None,
            host_root: None,
            max_usage_percent: Thresholds::default(),
            disk_path: "/".into(),
            mirrors: Vec::new(),
            reboot: Reboot::default(),
            commands: BTreeMap::new(),
            keep_jobs: NonZeroUsize::new(3).expect("3 is not 0"),
        }
    }
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { cpu: 80.0, mem: 80.0, disk: 80.0 }
    }
}

impl Default for Reboot {
    fn default() -> Self {
        Self {
            command: Argv::new("systemctl", ["reboot"]),
            boot_id_file: crate::command::BOOT_ID.into(),
            timeout: Duration::from_secs(600),
            sentinel_file: None,
            sentinel_command: None,
        }
    }
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        read_yaml(path)
    }

    pub(crate) fn validate(&self) -> Result<()> {
        ensure!(!self.node.is_empty(), "the agent needs its node's name; pass --node or set NODE_NAME");
        // The name goes into a field selector.
        let is_valid = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || matches!(c, '-' | '.');
        ensure!(
            self.node.len() <= 253 && self.node.chars().all(is_valid),
            "{:?} is not a node's name, which has only lowercase letters, digits, `-` and `.`",
            self.node
        );
        let Thresholds { cpu, mem, disk } = self.max_usage_percent;
        for (item, percent) in [("cpu", cpu), ("mem", mem), ("disk", disk)] {
            ensure!((0.0..=100.0).contains(&percent), "maxUsagePercent.{item} is {percent}; it takes 0 to 100");
        }
        ensure!(
            self.reboot.sentinel_file.is_none() || self.reboot.sentinel_command.is_none(),
            "reboot takes `sentinelFile` or `sentinelCommand`, not both"
        );
        for (name, offer) in &self.commands {
            offer.validate(name).with_context(|| format!("command {name:?}"))?;
        }
        for Mirror { prefix, registry, layout, .. } in &self.mirrors {
            ensure!(registry.is_none() || layout.is_none(), "mirror {prefix:?} takes `registry` or `layout`, not both");
            for name in [Some(prefix), registry.as_ref()].into_iter().flatten() {
                ensure!(
                    !name.is_empty() && !name.contains("://"),
                    "mirror {prefix:?}: write {name:?} as HOST[:PORT][/PATH], and set plainHttp for HTTP"
                );
            }
        }
        Ok(())
    }
}

pub(crate) fn read_yaml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let bytes = files::read(path, yaml::MAX_BYTES as u64)?;
    yaml::one(bytes).with_context(|| path.display().to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(text: &str) -> String {
        let checked = yaml::one::<Config>(text).map_err(Into::into).and_then(|config| config.validate());
        format!("{:#}", checked.unwrap_err())
    }

    #[test]
    fn a_mistake_is_named() {
        assert!(refusal("node: a\nmirror: []").contains("mirrors"));
        assert!(refusal("node: a,spec.x=b").contains("not a node's name"));
        assert!(refusal("node: a\nmaxUsagePercent: {disk: 800}").contains("maxUsagePercent.disk"));
        assert!(refusal("node: a\nreboot: {command: []}").contains("program"));
        assert!(refusal("node: a\nmirrors: [{prefix: a, registry: 'http://b'}]").contains("plainHttp"));
        assert!(refusal("node: a\nreboot: {sentinelFile: /a, sentinelCommand: [b]}").contains("not both"));
        assert!(refusal("node: a\ncommands: {a/b: {run: [b]}}").contains("command \"a/b\": a name has"));
        assert!(refusal("node: a\ncommands: {a: {run: [b], allowedArgs: ['[']}}").contains("allowedArgs has"));
    }
}
