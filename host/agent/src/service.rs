//! The managed service, through its profile's commands.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use phasegate_api::yaml;
use phasegate_contract::{Version, truncate};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::command::Argv;
use crate::config_file::{self, Patch};
use crate::own_node::OwnNode;
use crate::profile::Profile;
use crate::{Host, files};

/// The time limit of the profile's commands that change nothing.
pub(crate) const QUERY_TIMEOUT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// For a check that asks the API server.
const SLOW_POLL_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub(crate) struct Service<'a> {
    pub profile: &'a Profile,
    pub host: &'a Host,
    pub node: OwnNode<'a>,
}

/// What the service must show after a restart.
#[derive(Clone, Copy)]
pub(crate) struct Expected<'a> {
    pub version: Option<&'a str>,
    /// Whether it must also renew the node's Lease.
    pub renewal: bool,
}

/// Listens for one renewal of the node's Lease by one process.
#[derive(Default)]
struct Renewal {
    /// The process, and what the Lease said when that was first seen. An earlier renewal may be another process's.
    first_seen: Option<(Option<u32>, Option<MicroTime>)>,
    is_heard: bool,
}

impl Renewal {
    async fn check(&mut self, pid: Option<u32>, node: OwnNode<'_>) -> Result<()> {
        match &self.first_seen {
            Some((same, _)) if *same == pid && self.is_heard => {}
            Some((same, first)) if *same == pid => {
                self.is_heard = node.last_renewal().await?.is_some_and(|last| Some(&last) != first.as_ref());
            }
            _ => *self = Self { first_seen: Some((pid, node.last_renewal().await?)), is_heard: false },
        }
        ensure!(self.is_heard, "the service runs but does not reach the cluster: the node's Lease is not renewed");
        Ok(())
    }
}

impl<'a> Service<'a> {
    /// The config's path, as the profile names it.
    pub fn config_name(self) -> Result<&'a Path> {
        self.profile.config.as_deref().context("the agent's profile names no config file")
    }

    /// The service's process ID. `None` if the profile cannot tell, or the service is not running.
    pub async fn pid(self) -> Option<u32> {
        let printed = self.profile.pid.as_ref()?.check(self.host, QUERY_TIMEOUT).await.ok()?;
        printed.trim().parse().ok().filter(|pid| *pid != 0)
    }

    pub async fn version(self) -> Result<String> {
        if let Some(command) = &self.profile.version {
            return self.printed_version(command.clone()).await;
        }
        // The config comes first, because it can be read while the node is cut off.
        if let Some(version) = self.recorded_version()? {
            return Ok(version);
        }
        let Some(marker) = &self.profile.version_in_node_after else {
            bail!("the service has not written its version into its config");
        };
        // The Node keeps the version of the last process that reached the cluster.
        ensure!(self.profile.pid.is_none() || self.pid().await.is_some(), "the service is not running");
        let reported = self.node.kubelet_version().await?;
        let version = reported.split_once(marker.as_str()).and_then(|(_, own)| find_version(own)).map(str::to_owned);
        version.with_context(|| format!("the Node's kubeletVersion {reported:?} has no version after {marker:?}"))
    }

    /// What the service has written under the profile's `versionKey`.
    pub fn recorded_version(self) -> Result<Option<String>> {
        let (Some(key), Some(name)) = (&self.profile.version_key, &self.profile.config) else { return Ok(None) };
        let config = files::read(&self.host.path(name), config_file::MAX_BYTES)?;
        let config: Value = yaml::one(config).with_context(|| name.display().to_string())?;
        Ok(config[key].as_str().and_then(find_version).map(str::to_owned))
    }

    async fn printed_version(self, mut command: Argv) -> Result<String> {
        if command.mentions("{pid}") {
            command = command.with("{pid}", &self.pid().await.context("the service is not running")?.to_string());
        }
        let printed = command.check(self.host, QUERY_TIMEOUT).await?;
        let version = find_version(&printed).map(str::to_owned);
        version.with_context(|| format!("{command} printed no version, but {:?}", truncate(printed.trim(), 200)))
    }

    /// Fails if the patch sets a key that the service would ignore.
    pub async fn check_keys(self, patch: &Patch) -> Result<()> {
        let Some(known) = &self.profile.known_keys else { return Ok(()) };
        let mut printed = Value::Null;
        if let Some(command) = &known.printed_by {
            let output = command.read_all(config_file::MAX_BYTES as usize, self.host, QUERY_TIMEOUT).await?;
            printed = yaml::one(output).with_context(|| format!("{command} printed no config"))?;
        }
        patch.check_keys(&[&printed, &known.also])
    }

    pub async fn stop(self) -> Result<()> {
        if let Some(stop) = &self.profile.stop {
            stop.check(self.host, self.profile.restart_timeout.to_std()).await?;
        }
        Ok(())
    }

    pub async fn restart(self) -> Result<()> {
        self.profile.restart.check(self.host, self.profile.restart_timeout.to_std()).await.map(drop)
    }

    /// Waits until one process, other than `replaced`, has been healthy and as `expected` for long enough.
    pub async fn settle(self, expected: Expected<'_>, replaced: Option<u32>) -> Result<()> {
        let deadline = Instant::now() + self.profile.health_timeout.to_std();
        let mut healthy: Option<(Option<u32>, Instant)> = None;
        let mut renewal = Renewal::default();
        let asks_the_cluster = expected.renewal || self.profile.version_in_node_after.is_some();
        loop {
            let probed = match self.probe(expected.version, replaced).await {
                Ok(pid) if expected.renewal => renewal.check(pid, self.node).await.map(|()| pid),
                probed => probed,
            };
            let now = Instant::now();
            healthy = match (probed, healthy) {
                (Ok(pid), Some((same, since))) if pid == same => Some((pid, since)),
                (Ok(pid), earlier) => {
                    ensure!(earlier.is_none() || now < deadline, "the service keeps restarting");
                    Some((pid, now))
                }
                (Err(error), _) if now >= deadline => return Err(error),
                (Err(_), _) => None,
            };
            if healthy.is_some_and(|(_, since)| now - since >= self.profile.stable_for.to_std()) {
                return Ok(());
            }
            sleep(if asks_the_cluster { SLOW_POLL_INTERVAL } else { POLL_INTERVAL }).await;
        }
    }

    /// Checks the service's health once, and returns the ID of the healthy process.
    pub async fn probe(self, version: Option<&str>, replaced: Option<u32>) -> Result<Option<u32>> {
        self.profile.health.check(self.host, QUERY_TIMEOUT).await.context("the service is not healthy")?;
        if let Some(wanted) = version {
            let running = self.version().await?;
            ensure!(is_same_version(&running, wanted), "the service runs {running}, not {wanted}");
        }
        let pid = self.pid().await;
        ensure!(pid.is_some() || self.profile.pid.is_none(), "the service is not running");
        ensure!(pid.is_none() || pid != replaced, "the service did not restart: its old process still runs");
        Ok(pid)
    }
}

/// The first word such as `v1.2.3`, `1.2` or `v1.34.3+k3s1`.
fn find_version(text: &str) -> Option<&str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !".+-_".contains(c));
    words.map(|word| word.trim_end_matches('.')).filter(|word| word.len() <= 128).find(|word| {
        let (major, rest) = word.strip_prefix('v').unwrap_or(word).split_once('.').unwrap_or_default();
        major.parse::<u64>().is_ok() && rest.starts_with(|c: char| c.is_ascii_digit())
    })
}

/// An image tag cannot hold a `+`, so people write such a version with a `-` too.
pub(crate) fn is_same_version(one: &str, other: &str) -> bool {
    let plain = |version: &str| version.trim_start_matches('v').replace('+', "-");
    plain(one) == plain(other)
}

/// Versions that have no order, such as `2.4`, are never one.
pub(crate) fn is_downgrade(from: &str, to: &str) -> bool {
    let [from, to] = [from, to].map(|version| format!("v{}", version.trim_start_matches('v')));
    Version::parse(&from).zip(Version::parse(&to)).is_some_and(|(from, to)| to < from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_is_found_in_what_services_print() {
        assert_eq!(find_version("KubeEdge v1.23.0-beta.0\n"), Some("v1.23.0-beta.0"));
        assert_eq!(find_version("k3s version v1.34.3+k3s1 (0a1b2c3d)\ngo version go1.24.3"), Some("v1.34.3+k3s1"));
        assert_eq!(find_version(r#"{"version":"2.4"}"#), Some("2.4"));
        assert_eq!(find_version("no such file: app.v2"), None);
    }

    #[test]
    fn versions_are_compared_whole() {
        assert!(is_same_version("1.34.3+k3s1", "v1.34.3-k3s1"));
        assert!(!is_same_version("v1.2.30", "v1.2.3") && !is_same_version("v1.2.3-rc.1", "v1.2.3"));
    }

    #[test]
    fn another_spelling_of_a_version_is_no_downgrade() {
        assert!(is_downgrade("v1.34.3+k3s2", "v1.34.3-k3s1") && is_downgrade("1.34.0+k3s1", "v1.33.9+k3s1"));
        assert!(!is_downgrade("v1.34.3+k3s1", "v1.34.3-k3s1") && !is_downgrade("v1.34.9+k3s1", "v1.34.10-k3s1"));
        assert!(!is_downgrade("", "v1.0.0"));
    }

    #[test]
    fn a_version_in_fuzzed_output_is_one_short_word() {
        phasegate_fuzz::text(
            &["KubeEdge v1.23.0-beta.0\n", "k3s version v1.34.3+k3s1 (0a1b)", r#"{"v":"2.4"}"#],
            |text| {
                let Some(version) = find_version(text) else { return false };
                assert!(version.len() <= 128 && version.bytes().all(|byte| byte.is_ascii_graphic()));
                assert_eq!(find_version(version), Some(version));
                true
            },
        );
    }
}
