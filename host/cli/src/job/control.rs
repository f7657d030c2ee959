//! `phasegate job pause|resume|approve|skip|cancel`. Each sets a field of the NodeRollout's spec.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use kube::api::{Patch, PatchParams};
use kube::{Api, ResourceExt};
use phasegate_api::{NodeRollout, names};
use phasegate_cluster::status_code;
use phasegate_rollout::{Board, CanaryState};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::kinds::failed;
use super::subject::{JobName, Subject, position};
use super::text;
use crate::global::Global;

/// How long a command waits for the rollout of a job that was applied a moment ago, or for its turn to write.
const PATIENCE: Duration = Duration::from_secs(10);
const MAX_REASON_BYTES: usize = 512;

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

pub async fn set_paused(global: &Global, job: &JobName, paused: bool) -> Result<()> {
    let (subject, board) = open(global, job).await?;
    ensure_running(&board)?;
    let done = match (paused, board.rollout().spec.paused) {
        (true, true) => "was already paused".into(),
        (true, false) => format!("paused, with {} still at work", text::count(board.survey().in_flight, "node")),
        (false, true) => "resumed".into(),
        (false, false) => "was not paused".into(),
    };
    change(subject, &done, |_| json!({"paused": paused})).await
}

pub async fn cancel(global: &Global, args: CancelArgs) -> Result<()> {
    ensure!(args.reason.len() <= MAX_REASON_BYTES, "--reason takes at most {MAX_REASON_BYTES} bytes");
    let (subject, board) = open(global, &args.job).await?;
    if board.rollout().spec.cancelled {
        return report(&subject, "was already cancelled");
    }
    ensure_running(&board)?;
    change(subject, "cancelled", |_| json!({"cancelled": true, "cancelReason": args.reason})).await
}

pub async fn approve(global: &Global, args: ApproveArgs) -> Result<()> {
    let (subject, board) = open(global, &args.job).await?;
    ensure_running(&board)?;
    if args.all {
        let everything = json!({"canaryApproved": true, "approvedNodes": ["*"]});
        return change(subject, "approved for all nodes", |_| everything.clone()).await;
    }
    for node in &args.nodes {
        position(&board, node)?;
    }
    let canaries = args.nodes.is_empty() && canaries_await_approval(&board);
    let nodes = if args.nodes.is_empty() { nodes_awaiting_approval(&board) } else { args.nodes };
    let done = match (canaries, nodes.is_empty()) {
        (false, true) => {
            bail!("nothing in {} waits for approval now; --node or --all approves ahead", subject.reference)
        }
        (true, _) => "approved past its canaries".into(),
        (false, false) => format!("approved for {}", text::names(&nodes)),
    };
    let patch = |rollout: &NodeRollout| {
        let spec = &rollout.spec;
        json!({"canaryApproved": canaries || spec.canary_approved, "approvedNodes": union(&spec.approved_nodes, &nodes)})
    };
    change(subject, &done, patch).await
}

/// Works after the rollout's end too, when a node that never reported is still held.
pub async fn skip(global: &Global, args: SkipArgs) -> Result<()> {
    let (subject, board) = open(global, &args.job).await?;
    for node in &args.nodes {
        let position = position(&board, node)?;
        let (state, is_held) = (board.state(position), board.tasks_of(position).any(|task| task.holds_node()));
        let can_change = !state.is_final() || is_held || board.rollout().spec.skipped_nodes.contains(node);
        ensure!(can_change, "node {node} has already ended as {state:?}, and the job does not hold it");
    }
    let done = format!("skips {}", text::names(&args.nodes));
    change(subject, &done, |rollout| json!({"skippedNodes": union(&rollout.spec.skipped_nodes, &args.nodes)})).await
}

pub fn canaries_await_approval(board: &Board) -> bool {
    let spec = &board.rollout().spec;
    let needs_approval = spec.policy.canary.as_ref().is_some_and(|canary| canary.approval) && !spec.canary_approved;
    needs_approval && board.survey().canary == CanaryState::Passed
}

pub fn nodes_awaiting_approval(board: &Board) -> Vec<String> {
    board.nodes().filter(|node| node.awaiting_approval).map(|node| node.name).collect()
}

pub fn why_no_rollout(subject: &Subject) -> String {
    let job = &subject.reference;
    match subject.outcome() {
        _ if !subject.has_rollouts() => {
            format!("{job} is not a node job, so it has no rollout; its own spec steers it")
        }
        Some(_) => format!("{job} ended without a rollout; `phasegate job status` says why"),
        None => format!("{job} has no rollout yet; `phasegate job explain` says what it waits for"),
    }
}

async fn open(global: &Global, job: &JobName) -> Result<(Subject, Board)> {
    let (mut subject, deadline) = (job.find(global).await?, Instant::now() + PATIENCE);
    while subject.rollout.is_none()
        && subject.has_rollouts()
        && subject.outcome().is_none()
        && Instant::now() < deadline
    {
        sleep(Duration::from_millis(100)).await;
        subject.read_job().await?;
        subject.read_rollout().await?;
    }
    let board = subject.board().await?.with_context(|| why_no_rollout(&subject))?;
    Ok((subject, board))
}

fn ensure_running(board: &Board) -> Result<()> {
    let rollout = board.rollout();
    ensure!(rollout.conclusion().is_none(), "{} has already ended", rollout.spec.job);
    Ok(())
}

/// Merges `spec` into the rollout. A list is written only over the version that it was made from.
async fn change(mut subject: Subject, done: &str, spec: impl Fn(&NodeRollout) -> Value) -> Result<()> {
    let parameters = PatchParams { field_manager: Some(names::MANAGER.into()), ..PatchParams::default() };
    let (api, deadline) = (Api::<NodeRollout>::all(subject.client.clone()), Instant::now() + PATIENCE);
    loop {
        let rollout = subject.rollout.as_ref().context("the job's rollout was deleted")?;
        let spec = spec(rollout);
        let mut metadata = json!({"uid": rollout.uid()});
        if spec.as_object().is_some_and(|fields| fields.values().any(Value::is_array)) {
            metadata["resourceVersion"] = rollout.resource_version().into();
        }
        let patch = Patch::Merge(json!({"metadata": metadata, "spec": spec}));
        match api.patch(&rollout.name_any(), &parameters, &patch).await {
            Ok(_) => return report(&subject, done),
            Err(error) if status_code(&error) == Some(409) && Instant::now() < deadline => {
                subject.read_rollout().await?
            }
            Err(error) => return Err(failed("change the job's NodeRollout", &error)),
        }
    }
}

fn report(subject: &Subject, done: &str) -> Result<()> {
    text::print(&[text::line(&format!("{} {done}", subject.reference))])
}

fn union<'a>(old: &'a [String], new: &'a [String]) -> BTreeSet<&'a String> {
    old.iter().chain(new).collect()
}
