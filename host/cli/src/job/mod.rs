//! `phasegate job`: see and steer jobs of any kind that a plugin serves.

mod explain;
mod list;
mod logs;
mod name;
mod node;
mod plan;
mod render;
mod retry;
mod revert;
mod set;
mod standing;
mod status;
mod steer;

use anyhow::Result;
use phasegate_ops::steer::Action;

pub use self::list::rows;
use crate::global::Global;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the jobs of every kind, those that have not ended first
    List(list::Args),
    /// Show which nodes a job would run on, in what order, and why the others would not. Writes nothing
    Plan(plan::Args),
    /// Show a job's progress, its nodes or parts, and its failures
    Status(status::Args),
    /// Say what a job waits for, and which plugin said so
    Explain(explain::Args),
    /// Show what the steps of a node job printed and returned, by node or in groups of equal results
    Logs(logs::Args),
    /// Start no more nodes. Those that are running finish
    Pause(name::Target),
    /// Go on after a pause
    Resume(name::Target),
    /// Let the waves and the nodes that now wait for approval go on
    Approve(steer::ApproveArgs),
    /// Leave nodes out of a job, and release any that it still holds
    Skip(steer::SkipArgs),
    /// Change a running job's concurrency, tolerance, windows or remaining waves, or skip or release nodes
    Set(set::Args),
    /// Stop a job for good, and ask its running nodes to stop
    Cancel(name::Target),
    /// Make a copy of a finished job for its failed nodes, or have a job that runs other jobs try them again
    Retry(retry::Args),
    /// Make a job that takes the nodes which a finished job changed back to what each had before
    Revert(revert::Args),
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    match args.command {
        Command::List(args) => list::run(global, args).await,
        Command::Plan(args) => plan::run(global, args).await,
        Command::Status(args) => status::run(global, args).await,
        Command::Explain(args) => explain::run(global, args).await,
        Command::Logs(args) => logs::run(global, args).await,
        Command::Pause(job) => steer::run(global, &job, Action::Pause).await,
        Command::Resume(job) => steer::run(global, &job, Action::Resume).await,
        Command::Approve(args) => steer::approve(global, args).await,
        Command::Skip(args) => steer::skip(global, args).await,
        Command::Set(args) => steer::run(global, &args.job, Action::Set(args.changes())).await,
        Command::Cancel(job) => steer::run(global, &job, Action::Cancel).await,
        Command::Retry(args) => retry::run(global, args).await,
        Command::Revert(args) => revert::run(global, args).await,
    }
}
