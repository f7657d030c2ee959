//! The managed service, through its profile's commands.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use phasegate_contract::truncate;
use tokio::time::{Instant, sleep};

use crate::Host;
use crate::profile::Profile;

/// The time limit of the profile's commands that change nothing.
pub(crate) const QUERY_TIMEOUT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Clone, Copy)]
pub(crate) struct Service<'a> {
    pub profile: &'a Profile,
    pub host: &'a Host,
}

impl Service<'_> {
    /// The service's process ID. `None` if the profile cannot tell, or the service is not running.
    pub async fn pid(self) -> Option<u32> {
        let printed = self.profile.pid.as_ref()?.check(self.host, QUERY_TIMEOUT).await.ok()?;
        printed.trim().parse().ok().filter(|pid| *pid != 0)
    }

    pub async fn version(self) -> Result<String> {
        let mut command = self.profile.version.clone();
        if command.mentions("{pid}") {
            command = command.with("{pid}", &self.pid().await.context("the service is not running")?.to_string());
        }
        let printed = command.check(self.host, QUERY_TIMEOUT).await?;
        let version = find_version(&printed).map(str::to_owned);
        version.with_context(|| format!("{command} printed no version, but {:?}", truncate(printed.trim(), 200)))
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

    /// Waits until one process, other than `replaced`, has been healthy at `version` for long enough.
    pub async fn settle(self, version: Option<&str>, replaced: Option<u32>) -> Result<()> {
        let deadline = Instant::now() + self.profile.health_timeout.to_std();
        let mut healthy: Option<(Option<u32>, Instant)> = None;
        loop {
            let probed = self.probe(version, replaced).await;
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
            sleep(POLL_INTERVAL).await;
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
fn is_same_version(one: &str, other: &str) -> bool {
    let plain = |version: &str| version.trim_start_matches('v').replace('+', "-");
    plain(one) == plain(other)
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
}
