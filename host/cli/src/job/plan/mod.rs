//! `phasegate job plan`: runs the live plugin and its guards here, and writes nothing.

pub(super) mod render;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use phasegate_contract::ObjectRef;
use phasegate_install::host_state::HostState;
use phasegate_install::push::Source;
use phasegate_ops::children;
use phasegate_ops::kinds::Kinds;
use phasegate_ops::manifest::jobs_in;
use phasegate_ops::plan::Planner;

use crate::global::{Exit, Format, Global, read_input, warn};
use crate::sources::LocalSources;
use crate::text;
use crate::{candidate, sandbox};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("candidate").multiple(true))]
pub struct Args {
    /// The job's manifest; - reads standard input
    #[arg(short, long, value_name = "FILE")]
    filename: PathBuf,
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
    /// Plan as if this guard had been pushed: a bundled guard's name, a component or a project folder
    #[arg(long, value_name = "GUARD", group = "candidate")]
    guard: Option<PathBuf>,
    /// That guard's name. Without --guard, the live guard that is to get --guard-config
    #[arg(long, value_name = "NAME", group = "candidate")]
    guard_name: Option<String>,
    /// That guard's config.yaml [default: the folder's, else the one in the cluster]
    #[arg(long, value_name = "FILE", requires = "candidate")]
    guard_config: Option<PathBuf>,
    #[command(flatten)]
    local_sources: LocalSources,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let guard = read_guard(&args)?;
    let client = global.client().await?;
    let kinds = Kinds::discover(&client).await?;
    let jobs = jobs_in(&read_input(&args.filename)?, &kinds, global.namespace.as_deref())?;
    let jobs = children::with_templates(jobs, &kinds)?;
    if let Some(namespace) = jobs.first().map(|(served, ..)| &served.host_namespace) {
        HostState::read(&client, namespace).await.warning(namespace).iter().for_each(|warning| warn(warning));
    }
    let mut planner = Planner::new(client, sandbox::start()?, args.local_sources.urls()).await?;
    if let Some((guard, (served, ..))) = guard.zip(jobs.first()) {
        let guard = candidate::resolve(guard, None).await?;
        for grant in planner.add_guard(&served.host_namespace, guard).await? {
            warn(&format!("the host would refuse the guard until it is allowed to {grant}"));
        }
    }
    let mut would_fail = false;
    for (index, (served, job, maker)) in jobs.into_iter().enumerate() {
        let (written, group) = (ObjectRef::of(&job), served.kind.kind().group().to_owned());
        if written.kind().group() != group {
            warn(&format!(
                "{written} is written for {}. Phasegate runs it only if you apply it with apiVersion {}",
                written.kind().group(),
                written.kind().in_group(&group).api_version
            ));
        }
        if let Some(guard) = planner.guard_that_leaves_out(served) {
            warn(&format!("guard {guard} has no say in this plan: its appliesTo leaves out {}", written.kind));
        }
        let forecast = planner.plan(served, job, maker).await?;
        would_fail |= forecast.would_fail.is_some();
        match (index, args.output) {
            (0, _) | (_, Some(Format::Json)) => {}
            (_, Some(Format::Yaml)) => text::print(&["---".into()])?,
            (_, None) => text::print(&[String::new()])?,
        }
        match args.output {
            Some(format) => format.print(&forecast)?,
            None => text::print(&render::forecast(&forecast))?,
        }
    }
    if would_fail { Err(Exit(1).into()) } else { Ok(()) }
}

fn read_guard(Args { filename, guard, guard_name, guard_config, .. }: &Args) -> Result<Option<Source>> {
    if guard.is_none() && guard_name.is_none() {
        return Ok(None);
    }
    ensure!(guard.is_some() || guard_config.is_some(), "--guard-name needs --guard or --guard-config");
    ensure!(guard_config.as_ref() != Some(filename), "the job and the guard's configuration need a file each");
    candidate::read(guard.as_deref(), guard_name.as_deref(), guard_config.as_deref(), "--guard-name").map(Some)
}
