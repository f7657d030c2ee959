//! `phasegate job pause|resume|approve|skip|set|cancel`.

use anyhow::Result;
use phasegate_ops::steer::{Action, Effect, Steering};
use phasegate_ops::{children, standing};

use super::name::Target;
use super::set;
use crate::global::Global;
use crate::text;

#[derive(clap::Args)]
pub struct ApproveArgs {
    #[command(flatten)]
    job: Target,
    /// Approve only these nodes, whether or not they wait yet
    #[arg(long = "node", value_name = "NAME", value_delimiter = ',')]
    nodes: Vec<String>,
    /// Let the next wave follow these, whether or not they have ended yet
    #[arg(long = "wave", value_name = "NUMBER", value_delimiter = ',', conflicts_with = "nodes")]
    waves: Vec<u32>,
    /// Approve every wave and every node, now and later
    #[arg(long, conflicts_with_all = ["nodes", "waves"])]
    all: bool,
}

#[derive(clap::Args)]
pub struct SkipArgs {
    #[command(flatten)]
    job: Target,
    /// The nodes to leave out
    #[arg(long = "node", value_name = "NAME", value_delimiter = ',', required = true)]
    nodes: Vec<String>,
}

pub async fn approve(global: &Global, ApproveArgs { job, nodes, waves, all }: ApproveArgs) -> Result<()> {
    let action = match all {
        true => Action::ApproveAll,
        false if !waves.is_empty() => Action::ApproveWaves(waves),
        false if nodes.is_empty() => Action::ApproveWaiting,
        false => Action::ApproveNodes(nodes),
    };
    run(global, &job, action).await
}

pub async fn skip(global: &Global, args: SkipArgs) -> Result<()> {
    run(global, &args.job, Action::Skip(args.nodes)).await
}

pub async fn run(global: &Global, Target { name, why }: &Target, action: Action) -> Result<()> {
    let job = name.find(global).await?;
    let signature = why.signed(job.client()).await?;
    if standing::takes(&job, &action) {
        return super::standing::steer(job, action, &signature).await;
    }
    let mut steering = Steering::prepare(children::at_work(job).await?, action).await?;
    steering.commit(&signature).await?;
    let mut details = Vec::new();
    let done = match &steering.effect {
        Effect::Pause { in_flight } => &format!("paused, with {} still at work", text::count(*in_flight, "node")),
        Effect::AlreadyPaused => "was already paused",
        Effect::Resume => "resumed",
        Effect::NotPaused => "was not paused",
        Effect::Cancel => "cancelled",
        Effect::AlreadyCancelled => "was already cancelled",
        Effect::Approve { waves, nodes } => &approved(waves, nodes, &steering),
        Effect::ApproveAll => "approved for all nodes",
        Effect::Skip { nodes } => &format!("skips {}", text::names(nodes)),
        Effect::Set { policy, release } => {
            details = set::report(policy.as_deref(), release);
            "is changed:"
        }
    };
    text::print(&[vec![text::line(&format!("{} {done}", steering.job.reference))], details].concat())
}

fn approved(waves: &[u32], nodes: &[String], steering: &Steering) -> String {
    let spec = steering.job.rollout.as_ref().map(|rollout| &rollout.spec);
    let has_canaries = spec.is_some_and(|spec| spec.canaries.is_some());
    // Approvers cannot approve ahead, so a wave that has not run was due before the start.
    let has_approvers = spec.is_some_and(|spec| spec.policy.approvers.is_some());
    let past = |&wave: &u32| match wave {
        _ if has_approvers && !steering.has_begun(wave) => "to start".into(),
        1 if has_canaries => "past its canaries".into(),
        _ => format!("past wave {wave}"),
    };
    let for_nodes = (!nodes.is_empty()).then(|| format!("for {}", text::names(nodes)));
    format!("approved {}", waves.iter().map(past).chain(for_nodes).collect::<Vec<_>>().join(" and "))
}
