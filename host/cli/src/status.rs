//! `phasegate status`.

use anyhow::Result;
use console::style;
use phasegate_contract::{Timestamp, truncate};
use phasegate_ops::inventory::Extent;
use phasegate_ops::overview::{Cause, HostView, Need, Overview, PluginSummary};

use crate::global::{Exit, Format, Global};
use crate::text::{self, line, section};
use crate::{job, node};

/// Not 1 or 2, which any command gives for an error or a wrong argument.
const NEEDS_A_PERSON: u8 = 3;
/// So that it stays one screen.
const MAX_OF_A_CAUSE: usize = 3;
const MAX_RUNNING: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let mirror = global.quiet_mirror(Extent::JobsAndNodes).await?;
    let overview = Overview::of(&mirror.read(), Timestamp::now());
    match args.output {
        Some(format) => format.print(&overview)?,
        None => text::print(&render(&overview))?,
    }
    match overview.needs.is_empty() {
        false => Err(Exit(NEEDS_A_PERSON).into()),
        true if is_incomplete(&overview) => Err(Exit(1).into()),
        true => Ok(()),
    }
}

fn is_incomplete(overview: &Overview) -> bool {
    !overview.problems.is_empty() || overview.host.leading.is_none()
}

fn render(overview: &Overview) -> Vec<String> {
    let mut lines = vec![
        match overview.needs.len() {
            0 if is_incomplete(overview) => {
                style("Not all could be read, so something may need a person".into()).yellow().bold()
            }
            0 => style("Nothing needs a person".to_owned()).green().bold(),
            count => style(format!("Needs a person ({count})")).red().bold(),
        }
        .to_string(),
    ];
    lines.extend(text::indent(needs(&overview.needs)));
    section(&mut lines, "Not read", overview.problems.iter().map(|problem| line(problem)).collect());
    section(&mut lines, "Host", vec![host(&overview.host)]);
    section(&mut lines, "Plugins", plugins(&overview.plugins));
    section(&mut lines, "Nodes", node::counts(&overview.nodes));
    let (shown, rest) = overview.running.split_at(overview.running.len().min(MAX_RUNNING));
    let mut running = if shown.is_empty() { vec!["no job".into()] } else { job::rows(shown) };
    running.extend((!rest.is_empty()).then(|| format!("and {} more: phasegate job list --state active", rest.len())));
    section(&mut lines, "Running", running);
    lines
}

fn needs(needs: &[Need]) -> Vec<String> {
    let mut lines = Vec::new();
    for (cause, alike) in text::group(needs.iter().map(|need| (need.cause, need))) {
        for Need { subject, reason, command, .. } in alike.iter().take(MAX_OF_A_CAUSE) {
            lines.push(format!("{}: {}", style(line(subject)).bold(), truncate(&line(reason), 240)));
            lines.push(format!("  {}", style(line(command)).cyan()));
        }
        let all = match cause {
            Cause::BrokenNode => "phasegate node list --broken",
            Cause::Plugin => "phasegate plugin list",
            Cause::Host | Cause::HeldNode | Cause::SilentAgent => "phasegate status -o yaml",
            _ => "phasegate job list --needs-person",
        };
        lines.extend(
            (alike.len() > MAX_OF_A_CAUSE)
                .then(|| format!("and {} more like that: {all}", alike.len() - MAX_OF_A_CAUSE)),
        );
    }
    lines
}

fn host(HostView { lease, name, version, warning, .. }: &HostView) -> String {
    let version = if version.is_empty() { String::new() } else { format!(", version {version},") };
    match warning {
        Some(warning) => style(line(warning)).red().to_string(),
        None => line(&format!("{name}{version} holds the Lease {lease}")),
    }
}

fn plugins(plugins: &[PluginSummary]) -> Vec<String> {
    let name = |plugin: &PluginSummary| match (plugin.serving, &plugin.trouble) {
        (false, _) => format!("{} (not serving)", plugin.name),
        (true, Some(_)) => format!("{} (see above)", plugin.name),
        (true, None) => plugin.name.clone(),
    };
    let row = |(title, are_guards): (&str, bool)| {
        let names: Vec<_> = plugins.iter().filter(|plugin| plugin.guard == are_guards).map(name).collect();
        [title.into(), if names.is_empty() { "none".into() } else { names.join(", ") }]
    };
    text::table([("kinds", false), ("guards", true)].map(row))
}
