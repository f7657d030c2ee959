//! What the agent manages: one service's files and commands.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use phasegate_api::yaml;
use phasegate_contract::Duration;
use serde::Deserialize;

use crate::Host;
use crate::command::Argv;
use crate::config::read_yaml;

const SHIPPED: [(&str, &str); 3] = [
    ("edgecore", include_str!("../profiles/edgecore.yaml")),
    ("k3s", include_str!("../profiles/k3s.yaml")),
    ("k3s-agent", include_str!("../profiles/k3s-agent.yaml")),
];

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Profile {
    pub binary: PathBuf,
    /// Where the image holds the binary. By default, at the same path as on the node.
    pub binary_in_image: Option<PathBuf>,
    pub config: Option<PathBuf>,
    #[serde(default)]
    pub data_files: Vec<PathBuf>,
    /// Restarts the service, or starts it if it is not running.
    pub restart: Argv,
    /// Run before a rollback puts data files back.
    pub stop: Option<Argv>,
    /// Prints the service's process ID, by which a restart that did nothing, or a crash loop, shows.
    pub pid: Option<Argv>,
    /// Prints the version. `{pid}` stands for the process ID.
    pub version: Argv,
    pub health: Argv,
    /// Judges a candidate config, whose path replaces `{file}`.
    pub validate: Option<Argv>,
    #[serde(default = "seconds::<300>")]
    pub restart_timeout: Duration,
    /// How long the service has to turn healthy.
    #[serde(default = "seconds::<60>")]
    pub health_timeout: Duration,
    /// How long the service must then stay healthy.
    #[serde(default = "seconds::<10>")]
    pub stable_for: Duration,
}

fn seconds<const SECONDS: u64>() -> Duration {
    Duration::from_secs(SECONDS)
}

impl Profile {
    pub fn load(name: &str, host: &Host) -> Result<Self> {
        let profile: Self = match SHIPPED.iter().find(|(shipped, _)| *shipped == name) {
            Some((_, text)) => yaml::one(text)?,
            None => {
                let path = host.path(Path::new(name));
                let shipped = SHIPPED.map(|(name, _)| name).join(", ");
                ensure!(path.exists(), "profile {name:?} is neither a file nor one of {shipped}");
                read_yaml(&path)?
            }
        };
        for path in profile.files() {
            ensure!(path.is_absolute(), "profile {name:?}: {} must be an absolute path", path.display());
        }
        ensure!(
            profile.pid.is_some() || !profile.version.mentions("{pid}"),
            "profile {name:?}: `version` uses {{pid}}, so the profile needs a `pid` command"
        );
        ensure!(
            profile.validate.as_ref().is_none_or(|validate| validate.mentions("{file}")),
            "profile {name:?}: `validate` needs {{file}} where the candidate's path goes"
        );
        Ok(profile)
    }

    /// All that a backup holds.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.binary].into_iter().chain(&self.config).chain(&self.data_files)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shipped_profiles_load_and_a_wrong_name_lists_them() {
        for (name, _) in SHIPPED {
            assert!(Profile::load(name, &Host::default()).unwrap().config.is_some());
        }
        assert!(Profile::load("edgecor", &Host::default()).unwrap_err().to_string().contains("edgecore, k3s"));
    }
}
