//! `phasegate job pause|resume|approve|skip|cancel`.

use anyhow::Result;
use phasegate_ops::steer::{Action, Effect, Reason, Steering};

use super::name::JobName;
use super::text;
use crate::global::Global;

#[derive(clap::Args)]
pub struct ApproveArgs {
    #[command(flatten)]
    job: JobName,
    /// Approve only these nodes, whether or not they wait yet
    #[arg(long = "node", value_name = "NAME", value_delimiter = ',')]
    nodes: Vec<String>,
    /// Approve the canary gate and every node, now and later
    #[arg(long, conflicts_with = "nodes")]
    all: bool,
}

#[derive(clap::Args)]
pub struct SkipArgs {
    #[command(flatten)]
    job: JobName,
    /// The nodes to leave out
    #[arg(long = "node", value_name = "NAME", value_delimiter = ',', required = true)]
    nodes: Vec<String>,
}

#[derive(clap::Args)]
pub struct CancelArgs {
    #[command(flatten)]
    job: JobName,
    /// Why, for the job's status
    #[arg(long, value_name = "TEXT", default_value = "an operator cancelled the job")]
    reason: String,
}

pub async fn cancel(global: &Global, args: CancelArgs) -> Result<()> {
    run(global, &args.job, Action::Cancel(Reason::new(args.reason)?)).await
}

pub async fn approve(global: &Global, ApproveArgs { job, nodes, all }: ApproveArgs) -> Result<()> {
    let action = match all {
        true => Action::ApproveAll,
        false if nodes.is_empty() => Action::ApproveWaiting,
        false => Action::ApproveNodes(nodes),
    };
    run(global, &job, action).await
}

pub async fn skip(global: &Global, args: SkipArgs) -> Result<()> {
    run(global, &args.job, Action::Skip(args.nodes)).await
}

pub async fn run(global: &Global, job: &JobName, action: Action) -> Result<()> {
    let mut steering = Steering::prepare(job.find(global).await?, action).await?;
    steering.commit().await?;
    let done = match &steering.effect {
        Effect::Pause { in_flight } => &format!("paused, with {} still at work", text::count(*in_flight, "node")),
        Effect::AlreadyPaused => "was already paused",
        Effect::Resume => "resumed",
        Effect::NotPaused => "was not paused",
        Effect::Cancel { .. } => "cancelled",
        Effect::AlreadyCancelled => "was already cancelled",
        Effect::Approve { canaries: true, .. } => "approved past its canaries",
        Effect::Approve { nodes, .. } => &format!("approved for {}", text::names(nodes)),
        Effect::ApproveAll => "approved for all nodes",
        Effect::Skip { nodes } => &format!("skips {}", text::names(nodes)),
    };
    text::print(&[text::line(&format!("{} {done}", steering.job.reference))])
}
