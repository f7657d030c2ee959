//! `phasegate job logs`.

use anyhow::Result;
use console::style;
use phasegate_ops::children;
use phasegate_ops::logs::{self, Group, Log, NodeLog, StepLog};

use super::name::JobName;
use crate::global::{Format, Global, printable};
use crate::text::{self, count, indent, line};

const MAX_GROUPS: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: JobName,
    /// Show only this node
    #[arg(long, value_name = "NAME")]
    node: Option<String>,
    /// Show only this step
    #[arg(long, value_name = "NAME")]
    step: Option<String>,
    /// Put nodes with equal results together, the largest group first
    #[arg(long, conflicts_with = "node")]
    group: bool,
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let job = children::at_work(args.job.find(global).await?).await?;
    let logs = logs::read(&job, args.node.as_deref(), args.step.as_deref()).await?;
    match (args.output, args.group) {
        (Some(format), true) => format.print(&logs::group(logs)),
        (Some(format), false) => format.print(&logs),
        (None, true) => text::print(&by_group(&logs::group(logs))),
        (None, false) => text::print(&by_node(&logs)),
    }
}

fn by_node(logs: &[NodeLog]) -> Vec<String> {
    logs.iter().flat_map(|NodeLog { node, log }| entry(&line(node), None, log)).collect()
}

fn by_group(groups: &[Group]) -> Vec<String> {
    let (shown, rest) = groups.split_at(groups.len().min(MAX_GROUPS));
    let describe = |group: &Group| entry(&count(group.count, "node"), Some(text::names(&group.nodes)), &group.log);
    let mut paragraphs: Vec<_> = shown.iter().map(describe).collect();
    if !rest.is_empty() {
        let nodes = count(rest.iter().map(|group| group.count).sum(), "node");
        let failed: usize = rest.iter().filter(|group| group.log.state.is_failure()).map(|group| group.count).sum();
        let groups = count(rest.len(), "more group");
        paragraphs.push(vec![format!("{nodes} in {groups}, of which {failed} failed; -o json lists all")]);
    }
    paragraphs.join(&String::new())
}

fn entry(who: &str, names: Option<String>, log: &Log) -> Vec<String> {
    let reason = if log.reason.is_empty() { String::new() } else { format!(": {}", line(&log.reason)) };
    let title = format!("{}: {:?}{reason}", style(who).bold(), log.state);
    let step = |step: &StepLog| [line(&format!("{}: {}", step.name, step.ending()))].into_iter().chain(said(step));
    [title].into_iter().chain(indent(names.into_iter().chain(log.steps.iter().flat_map(step)).collect())).collect()
}

/// What a step printed and returned. Each line is marked, so that none can pass for one of ours.
pub fn said(step: &StepLog) -> Vec<String> {
    let printed = step.message.lines().map(|text| format!("  | {}", printable(text)));
    printed.chain((!step.output.is_null()).then(|| format!("  = {}", line(&step.output.to_string())))).collect()
}

#[cfg(test)]
mod tests {
    use phasegate_contract::{NodeState, StepOutcome};

    use super::*;

    fn printing(node: &str, state: NodeState, message: &str) -> NodeLog {
        let (name, message, output) = ("Run".into(), message.into(), serde_json::Value::Null);
        let steps = vec![StepLog { name, outcome: StepOutcome::Succeeded, exit_code: Some(0), message, output }];
        NodeLog { node: node.into(), log: Log { state, reason: String::new(), steps } }
    }

    #[test]
    fn five_thousand_nodes_with_many_answers_stay_short_and_none_goes_uncounted() {
        let node = |index: usize| match index {
            4999 => printing("last", NodeState::Failed, "rare"),
            1000.. => printing(&format!("n{index}"), NodeState::Succeeded, "common"),
            _ => printing(&format!("n{index}"), NodeState::Succeeded, &index.to_string()),
        };
        let lines = by_group(&logs::group((0..5000).map(node).collect()));
        assert_eq!(console::strip_ansi_codes(&lines[0]), "3999 nodes: Succeeded");
        assert!(lines[1].ends_with("n1007 and 3991 more"));
        assert_eq!(lines[2..4], ["  Run: Succeeded, exit code 0", "    | common"]);
        assert_eq!(lines[100..], ["982 nodes in 982 more groups, of which 1 failed; -o json lists all"]);
    }

    #[test]
    fn what_a_node_printed_cannot_drive_the_terminal_or_forge_a_line() {
        let lines = by_node(&[printing("a", NodeState::Succeeded, "\u{1b}[2J\u{9b}2J\rx\nb: Succeeded")]);
        assert_eq!(lines[2..], ["    | \u{fffd}[2J\u{fffd}2J\u{fffd}x", "    | b: Succeeded"]);
    }
}
