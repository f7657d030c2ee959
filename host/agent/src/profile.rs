//! What the agent manages: one service's files and commands.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use phasegate_api::yaml;
use phasegate_contract::Duration;
use serde::Deserialize;
use serde_json::Value;

use crate::command::Argv;
use crate::config::read_yaml;
use crate::{Host, database};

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
    /// SQLite databases, which cannot be copied as plain files while the service writes them.
    #[serde(default)]
    pub databases: Vec<PathBuf>,
    /// Restarts the service, or starts it if it is not running.
    pub restart: Argv,
    /// Run before a rollback puts data files back.
    pub stop: Option<Argv>,
    /// Prints the service's process ID, by which a restart that did nothing, or a crash loop, shows.
    pub pid: Option<Argv>,
    /// Prints the version. `{pid}` stands for the process ID.
    pub version: Option<Argv>,
    /// The top-level key of the config into which the service writes its version when it starts.
    pub version_key: Option<String>,
    /// The text in the Node's `kubeletVersion` after which the service's version follows.
    pub version_in_node_after: Option<String>,
    /// An upgrade to a lower version needs the step's own consent.
    #[serde(default)]
    pub refuses_downgrade: bool,
    pub health: Argv,
    /// The service is the node's kubelet, so a change has worked only once the node's Lease is renewed.
    #[serde(default)]
    pub renews_lease: bool,
    pub known_keys: Option<KnownKeys>,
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

/// The config keys of a service that would ignore any other without a word.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct KnownKeys {
    /// Prints a whole config, so that the keys are those of the installed version.
    pub printed_by: Option<Argv>,
    /// More keys, in the shape of the config. `*` stands for every key of its map.
    #[serde(default)]
    pub also: Value,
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
        profile.check().with_context(|| format!("profile {name:?}"))?;
        Ok(profile)
    }

    fn check(&self) -> Result<()> {
        for path in self.files() {
            ensure!(path.is_absolute(), "{} must be an absolute path", path.display());
        }
        ensure!(
            self.version.is_some() != (self.version_key.is_some() || self.version_in_node_after.is_some()),
            "give either `version`, or one or both of `versionKey` and `versionInNodeAfter`"
        );
        ensure!(
            self.pid.is_some() || !self.version.as_ref().is_some_and(|version| version.mentions("{pid}")),
            "`version` uses {{pid}}, so the profile needs a `pid` command"
        );
        ensure!(self.config.is_some() || self.version_key.is_none(), "`versionKey` needs `config`");
        ensure!(
            self.stop.is_some() || self.databases.is_empty(),
            "`databases` needs `stop`, because a database cannot be restored while it is open"
        );
        ensure!(
            self.validate.as_ref().is_none_or(|validate| validate.mentions("{file}")),
            "`validate` needs {{file}} where the candidate's path goes"
        );
        Ok(())
    }

    /// All that a rollback puts back, or removes.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        [self.binary.clone()].into_iter().chain(self.config.clone()).chain(self.data())
    }

    /// The files that change all the time.
    pub fn data(&self) -> impl Iterator<Item = PathBuf> {
        self.data_files.iter().chain(&self.databases).cloned().chain(self.side_files())
    }

    pub fn side_files(&self) -> impl Iterator<Item = PathBuf> {
        self.databases.iter().flat_map(|path| database::side_files(path))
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

    #[test]
    fn keys_that_do_not_fit_together_are_refused() {
        for (more, cause) in [
            ("", "give either `version`"),
            ("version: [v], versionKey: v", "give either `version`"),
            ("versionKey: v", "`versionKey` needs `config`"),
            ("version: [v], databases: [/a.db]", "`databases` needs `stop`"),
            ("version: [v], stop: [s], databases: [a.db]", "a.db must be an absolute path"),
        ] {
            let profile: Profile = yaml::one(format!("{{binary: /b, restart: [r], health: [h], {more}}}")).unwrap();
            let error = profile.check().unwrap_err().to_string();
            assert!(error.contains(cause), "{more}: {error}");
        }
    }

    /// k3s's unit never gives up on a start, so only the profile's limits let a failure be reported as one.
    #[test]
    fn a_k3s_restart_and_its_check_end_well_within_a_tasks_default_300_seconds() {
        for name in ["k3s", "k3s-agent"] {
            let profile = Profile::load(name, &Host::default()).unwrap();
            let waits = [profile.restart_timeout, profile.health_timeout, profile.stable_for];
            assert!(waits.iter().map(|wait| wait.to_std().as_secs()).sum::<u64>() <= 200);
        }
    }
}
