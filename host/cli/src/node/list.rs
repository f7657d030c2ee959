//! `phasegate node list`.

use std::cmp::Reverse;
use std::io::IsTerminal;

use anyhow::Result;
use phasegate_contract::{LabelSelector, Timestamp};
use phasegate_ops::inventory::Extent;
use phasegate_ops::overview::{Agent, AgentState, NodeCounts, NodeSummary, nodes};
use phasegate_ops::words::job_argument;
use serde::Serialize;

use crate::global::{Exit, Format, Global};
use crate::text::{self, count, or_dash};

/// On a terminal, without `--all`.
const MAX_ROWS: usize = 40;
const MAX_VERSIONS: usize = 8;
const HEADER: [&str; 7] = ["NODE", "STATE", "VERSION", "AGENT", "CORDONED BY", "TASK", "LAST RESULT"];

#[derive(clap::Args)]
pub struct Args {
    /// Only nodes with these labels
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<LabelSelector>,
    /// Only nodes whose version has this text in it
    #[arg(long, value_name = "TEXT")]
    version: Option<String>,
    /// Only nodes whose agent stands so
    #[arg(long, value_name = "STATE", value_parser = ["current", "outdated", "silent", "simulated", "none"])]
    agent: Option<String>,
    /// Only nodes that a job has left broken
    #[arg(long)]
    broken: bool,
    /// On a terminal too, show every node
    #[arg(long)]
    all: bool,
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

/// What `-o` prints.
#[derive(Serialize)]
struct Document {
    counts: NodeCounts,
    nodes: Vec<NodeSummary>,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let mirror = global.mirror(Extent::Nodes).await?;
    let mut nodes = nodes(&mirror.read(), Timestamp::now());
    nodes.retain(|node| {
        args.selector.as_ref().is_none_or(|selector| selector.matches(&node.labels))
            && args.version.as_ref().is_none_or(|text| node.version.contains(text))
            && args.agent.as_ref().is_none_or(|state| *state == word(node.agent.state))
            && (node.broken.is_some() || !args.broken)
    });
    let totals = NodeCounts::of(&nodes);
    match args.output {
        Some(format) => format.print(&Document { counts: totals, nodes })?,
        None if nodes.is_empty() => eprintln!("No nodes found."),
        None => {
            let at_most = if args.all || !std::io::stdout().is_terminal() { usize::MAX } else { MAX_ROWS };
            text::print(&[rows(nodes, at_most), vec![String::new()], counts(&totals)].concat())?;
        }
    }
    if mirror.read().problems().is_empty() { Ok(()) } else { Err(Exit(1).into()) }
}

/// If not all fit, those that stand out come first.
fn rows(mut nodes: Vec<NodeSummary>, at_most: usize) -> Vec<String> {
    let left_out = nodes.len().saturating_sub(at_most);
    if left_out > 0 {
        nodes.sort_by_key(|node| (node.broken.is_none(), !node.is_notable()));
    }
    let mut lines = text::table([HEADER.map(Into::into)].into_iter().chain(nodes.iter().take(at_most).map(cells)));
    lines.extend((left_out > 0).then(|| format!("and {left_out} more; --all shows every node")));
    lines
}

fn cells(node: &NodeSummary) -> [String; 7] {
    let state =
        [if node.ready { "Ready" } else { "NotReady" }].into_iter().chain(node.broken.as_ref().map(|_| "Broken"));
    let task = node.tasks.first().map(|task| {
        let doing = if task.step.is_empty() || task.unreported { task.phase.to_string() } else { task.step.clone() };
        let more = (node.tasks.len() > 1).then(|| format!(" and {} more", node.tasks.len() - 1));
        format!("{} ({doing}){}", job_argument(&task.job), more.unwrap_or_default())
    });
    let last = node
        .last
        .as_ref()
        .map(|it| format!("{} ({}, {} ago)", it.result(), job_argument(&it.job), text::age(it.ended_at)));
    [
        node.name.clone(),
        Vec::from_iter(state).join(","),
        or_dash(Some(node.version.clone())),
        agent(&node.agent),
        or_dash(node.cordon.as_ref().map(|cordon| cordon.owner.clone())),
        or_dash(task),
        or_dash(last),
    ]
}

fn word(state: AgentState) -> String {
    format!("{state:?}").to_lowercase()
}

fn agent(Agent { state, version }: &Agent) -> String {
    match (state, version) {
        (AgentState::None, _) => "-".into(),
        (AgentState::Current, Some(version)) => version.clone(),
        (_, Some(version)) => format!("{version} ({})", word(*state)),
        (_, None) => word(*state),
    }
}

/// A few lines: how the nodes stand, their agents, and how many have each version.
pub fn counts(counts: &NodeCounts) -> Vec<String> {
    let states = [(counts.not_ready, "not ready"), (counts.cordoned, "cordoned"), (counts.broken, "broken")];
    let states: String =
        states.iter().filter(|(number, _)| *number > 0).map(|(number, what)| format!(", {number} {what}")).collect();
    let agents = counts.agents.iter().filter(|(state, _)| **state != AgentState::None);
    let agents: Vec<_> = agents.map(|(state, number)| format!("{number} {}", word(*state))).collect();
    let agents = if agents.is_empty() { String::new() } else { format!("; agents: {}", agents.join(", ")) };
    let mut versions = Vec::from_iter(&counts.versions);
    versions.sort_by_key(|(_, number)| Reverse(**number));
    let (shown, rest) = versions.split_at(versions.len().min(MAX_VERSIONS));
    let others = (rest.iter().map(|(_, number)| **number).sum::<usize>(), count(rest.len(), "other version"));
    let shown = shown
        .iter()
        .map(|(version, number)| (**number, or_dash(Some(version.to_string()))))
        .chain((!rest.is_empty()).then_some(others));
    let rows = shown.map(|(number, version)| format!("{number:>6}  {}", text::line(&version)));
    [format!("{}{states}{agents}", count(counts.total, "node"))].into_iter().chain(rows).collect()
}
