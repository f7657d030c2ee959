//! `phasegate job revert`.

use anyhow::{Result, anyhow, ensure};
use phasegate_ops::plan::Planner;
use phasegate_ops::revert::{Change, Error, LeftOut, Revert, Revertible};

use super::name::JobName;
use super::plan;
use crate::global::{Exit, Format, Global, Why, confirm, warn};
use crate::sandbox;
use crate::sources::LocalSources;
use crate::text;
use crate::text::section;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: JobName,
    /// The revert's name [default: NAME-revert]
    #[arg(long)]
    name: Option<String>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Show the plan and create nothing
    #[arg(long)]
    dry_run: bool,
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
    #[command(flatten)]
    local_sources: LocalSources,
    #[command(flatten)]
    why: Why,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let job = args.job.find(global).await?;
    let signature = args.why.signed(job.client()).await?;
    let revertible = Revertible::check(&job, args.name).await?;
    let planner = Planner::new(global.client().await?, sandbox::start()?, args.local_sources.urls()).await?;
    let revert = revertible.prepare(&planner).await.map_err(with_reasons)?;
    let asks = !args.yes && !args.dry_run;
    match args.output {
        None => text::print(&render(&revert))?,
        // Standard output is for the document alone.
        Some(_) if asks => eprintln!("{}", render(&revert).join("\n")),
        Some(_) => {}
    }
    let (name, forecast) = (text::line(&revert.forecast.job.to_string()), &revert.forecast);
    if !args.dry_run {
        let taken = forecast.nodes.iter().filter(|node| node.outcome.takes_part()).count();
        ensure!(taken > 0, "every node would be rejected, so {name} was not created");
        if asks {
            confirm(&format!("take {} back", text::count(taken, "node"))).await?;
        }
        revert.commit(&signature).await?.warning.iter().for_each(|warning| warn(warning));
    }
    match args.output {
        Some(format) => format.print(&revert)?,
        None if args.dry_run => {}
        None => text::print(&[String::new(), format!("{name} created")])?,
    }
    if args.dry_run && forecast.would_fail.is_some() { Err(Exit(1).into()) } else { Ok(()) }
}

fn with_reasons(error: Error) -> anyhow::Error {
    match &error {
        Error::NothingToRevert { left_out, .. } => {
            anyhow!("{error}\n{}", Vec::from_iter(text::indent(reasons(left_out))).join("\n"))
        }
        _ => error.into(),
    }
}

fn render(revert: &Revert) -> Vec<String> {
    let notes = |node: &str| revert.node_changes.get(node).into_iter().flatten().map(Change::to_string).collect();
    let mut lines = plan::render::forecast_with_notes(&revert.forecast, notes);
    section(
        &mut lines,
        "Changed for every node",
        revert.changes.iter().map(|it| text::line(&it.to_string())).collect(),
    );
    section(&mut lines, "Not taken back", reasons(&revert.left_out));
    lines
}

fn reasons(left_out: &[LeftOut]) -> Vec<String> {
    let by_reason = text::group(left_out.iter().map(|node| (&node.reason, &node.name)));
    by_reason.iter().map(|(reason, names)| text::line(&format!("{}: {reason}", text::names(names)))).collect()
}
