//! A plugin's recent log lines and failed calls, which the host keeps in memory.

use std::str::FromStr;

use phasegate_api::JobRef;
pub use phasegate_controller::records::LogEntry;
use phasegate_controller::records::{self, AskError};
use phasegate_install::cluster::{self, Cluster, own_kind};
use phasegate_install::objects::{self, InvalidName};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no plugin {plugin:?} in namespace {namespace}; see `phasegate plugin list`")]
    NotFound { plugin: String, namespace: String },
    #[error(transparent)]
    Name(#[from] InvalidName),
    #[error(transparent)]
    Host(#[from] AskError),
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
}

/// The entries, oldest first: only those about `job` if it is given, and only the last `tail` of them.
pub async fn fetch(
    cluster: &Cluster,
    plugin: &str,
    job: Option<&JobFilter>,
    tail: Option<usize>,
) -> Result<Vec<LogEntry>, Error> {
    objects::check_name("plugin", plugin)?;
    let namespace = &cluster.namespace;
    let mut entries = records::ask_for_logs(cluster.client.clone(), namespace, plugin).await?;
    if entries.is_empty() && cluster.get(&own_kind("PluginStatus"), Some(namespace), plugin).await?.is_none() {
        return Err(Error::NotFound { plugin: plugin.into(), namespace: namespace.clone() });
    }
    entries.retain(|entry| job.is_none_or(|filter| filter.matches(&entry.job)));
    Ok(entries.split_off(tail.map_or(0, |tail| entries.len().saturating_sub(tail))))
}

/// Names a job. Log entries outlive their job and its kind, so the name is matched without asking the cluster.
#[derive(Clone, Debug)]
pub struct JobFilter {
    kind: String,
    namespace: Option<String>,
    name: String,
}

impl FromStr for JobFilter {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (kind, namespace, name) = match text.split('/').collect::<Vec<_>>()[..] {
            [kind, name] => (kind, None, name),
            [kind, namespace, name] => (kind, Some(namespace.into()), name),
            _ => return Err("write it as KIND/NAME or KIND/NAMESPACE/NAME"),
        };
        Ok(Self { kind: kind.to_lowercase(), namespace, name: name.into() })
    }
}

impl JobFilter {
    fn matches(&self, job: &JobRef) -> bool {
        let (kind, group) = self.kind.split_once('.').unwrap_or((&self.kind, ""));
        let singular = job.kind.to_lowercase();
        let is_plural = kind.strip_prefix(&singular).is_some_and(|ending| ["s", "es"].contains(&ending))
            || singular.strip_suffix('y').is_some_and(|stem| kind == format!("{stem}ies"));
        (kind == singular || is_plural)
            && (group.is_empty() || group == job.kind().group())
            && (self.namespace.is_none() || self.namespace == job.namespace)
            && self.name == job.name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_is_named_as_kubectl_names_it() {
        let (api_version, kind) = ("example.com/v1".into(), "Backup".into());
        let job = JobRef { api_version, kind, namespace: Some("a".into()), name: "b.c".into(), uid: String::new() };
        let matches = |text: &&str| text.parse::<JobFilter>().unwrap().matches(&job);
        assert!(["Backup/b.c", "backups/b.c", "backup.example.com/b.c", "backup/a/b.c"].iter().all(matches));
        assert!(!["Back/b.c", "backup/b", "backup.other.com/b.c", "backup/z/b.c"].iter().any(matches));
    }

    #[test]
    fn a_fuzzed_filter_matches_only_a_job_that_it_names() {
        let (api_version, kind) = ("example.com/v1".into(), "Policy".into());
        let job = JobRef { api_version, kind, namespace: Some("a".into()), name: "b.c".into(), uid: String::new() };
        phasegate_fuzz::text(&["Policy/b.c", "policies.example.com/a/b.c"], |text| {
            let Ok(filter) = text.parse::<JobFilter>() else { return false };
            assert!(!filter.matches(&job) || (text.to_lowercase().starts_with("polic") && text.ends_with("/b.c")));
            true
        });
    }
}
