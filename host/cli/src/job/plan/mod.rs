//! `phasegate job plan`: runs the live plugin and its guards here, and writes nothing.

mod render;

use std::path::PathBuf;

use anyhow::Result;
use phasegate_contract::ObjectRef;
use phasegate_install::host_state::HostState;
use phasegate_ops::kinds::Kinds;
use phasegate_ops::manifest::jobs_in;
use phasegate_ops::plan::Planner;

use super::text;
use crate::global::{Exit, Format, Global, read_input, warn};
use crate::sandbox;

#[derive(clap::Args)]
pub struct Args {
    /// The job's manifest; - reads standard input
    #[arg(short, long, value_name = "FILE")]
    filename: PathBuf,
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let client = global.client().await?;
    let kinds = Kinds::discover(&client).await?;
    let jobs = jobs_in(&read_input(&args.filename)?, &kinds, global.namespace.as_deref())?;
    if let Some(namespace) = jobs.first().map(|(served, _)| &served.host_namespace) {
        HostState::read(&client, namespace).await.warning(namespace).iter().for_each(|warning| warn(warning));
    }
    let planner = Planner::new(client, sandbox::start()?).await?;
    let mut would_fail = false;
    for (index, (served, job)) in jobs.into_iter().enumerate() {
        let (written, group) = (ObjectRef::of(&job), served.kind.kind().group().to_owned());
        if written.kind().group() != group {
            warn(&format!(
                "{written} is written for {}. Phasegate runs it only if you apply it with apiVersion {}",
                written.kind().group(),
                written.kind().in_group(&group).api_version
            ));
        }
        let forecast = planner.plan(served, job).await?;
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
