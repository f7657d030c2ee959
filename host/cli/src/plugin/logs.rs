//! `phasegate plugin logs`: a plugin's recent log lines and failed calls.

use std::str::FromStr;

use anyhow::{Result, ensure};
use phasegate_api::JobRef;
use phasegate_controller::records::{self, LogEntry};

use crate::global::{Format, Global, printable};
use crate::install::cluster::{Cluster, own_kind};
use crate::install::objects;

#[derive(clap::Args)]
pub struct Args {
    /// The plugin, as `phasegate plugin list` names it
    name: String,
    /// Only the lines about this job, given as KIND/NAME or KIND/NAMESPACE/NAME
    #[arg(long, value_name = "KIND/NAME")]
    job: Option<JobFilter>,
    /// Only the last lines
    #[arg(long, value_name = "LINES")]
    tail: Option<usize>,
    /// Print them as data
    #[arg(short, long)]
    output: Option<Format>,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let (name, namespace) = (&args.name, global.host_namespace());
    objects::check_name("plugin", name)?;
    let cluster = Cluster::connect(global).await?;
    let mut entries = records::ask_for_logs(global.client().await?, namespace, name).await?;
    if entries.is_empty() {
        let exists = cluster.get(&own_kind("PluginStatus"), Some(namespace), name).await?.is_some();
        ensure!(exists, "there is no plugin {name:?} in namespace {namespace}; see `phasegate plugin list`");
    }
    entries.retain(|entry| args.job.as_ref().is_none_or(|filter| filter.matches(&entry.job)));
    let entries = &entries[args.tail.map_or(0, |tail| entries.len().saturating_sub(tail))..];
    if let Some(format) = args.output {
        return format.print(&entries);
    }
    if entries.is_empty() {
        eprintln!("the host has no lines from {name}{}", if args.job.is_some() { " about that job" } else { "" });
    }
    for LogEntry { time, level, job, call, message } in entries {
        // The indent keeps a message from passing for a line of its own.
        println!("{}", printable(&format!("{time:.3} {level:5} {job} {call}: {message}").replace('\n', "\n    ")));
    }
    Ok(())
}

/// The lines outlive their job and its kind, so names are matched without asking the cluster.
#[derive(Clone, Debug)]
struct JobFilter {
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
}
