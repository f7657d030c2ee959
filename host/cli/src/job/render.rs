//! A job's view as text: a picture for a terminal, or plain lines for anything else.

use console::{Style, style};
use phasegate_api::RolloutPhase;
use phasegate_contract::{NodeProgress, NodeState, Recovery, Totals};
use phasegate_ops::status::{Estimate, JobView, WavePhase, WaveView};

use crate::text::{self, count, line, section};

const MAX_GROUPS: usize = 10;
const MAX_GRID_ROWS: usize = 10;
const MAX_STEERING: usize = 10;
const BAR_CELLS: usize = 40;
/// Room for one entry, such as `✓ 120 succeeded`.
const LEGEND_WIDTH: usize = 16;

/// `columns` is the width of the terminal, if there is one.
pub fn status(view: &JobView, columns: Option<usize>) -> Vec<String> {
    let mut lines = warnings(view);
    lines.push(headline(view));
    lines.extend((!view.reason.is_empty()).then(|| line(&view.reason)));
    match (&view.rollout, columns) {
        (Some(rollout), Some(columns)) => {
            let legend = legend(&rollout.totals, true);
            lines.push(bar(&rollout.totals, columns));
            lines.extend(time_left(view));
            lines.extend(legend.chunks((columns / LEGEND_WIDTH).max(1)).map(|row| row.join("  ")));
            lines.push(String::new());
            lines.extend(grid(&view.nodes, columns));
            section(&mut lines, "Running", running(view));
        }
        (Some(rollout), None) => {
            lines.push(format!("{}: {}", count(view.nodes.len(), "node"), legend(&rollout.totals, false).join(", ")));
            lines.extend(time_left(view));
            lines.extend(text::table(view.nodes.iter().map(node_row)));
        }
        (None, _) => lines.extend(parts(view)),
    }
    section(&mut lines, "Waves", view.rollout.as_ref().map(|rollout| waves(&rollout.waves)).unwrap_or_default());
    let is_shown = |subject: &str| view.rollout.is_none() && view.parts.iter().any(|part| part.name == subject);
    section(&mut lines, "Waiting", text::waits(view.waits.iter().filter(|wait| !is_shown(&wait.subject))));
    let broken: Vec<_> = view.nodes.iter().filter(|node| is_broken(node)).map(|node| &node.name).collect();
    section(&mut lines, "Left broken", Vec::from_iter((!broken.is_empty()).then(|| text::names(&broken))));
    section(&mut lines, "Failures", by_reason(view, NodeState::is_failure));
    section(&mut lines, "Skipped", by_reason(view, |state| state == NodeState::Skipped));
    section(&mut lines, "Steering", steering(view, columns.map_or(usize::MAX, |_| MAX_STEERING)));
    lines.extend(view.child.iter().flat_map(|child| [vec![String::new()], status(child, columns)].concat()));
    lines
}

pub fn warnings(view: &JobView) -> Vec<String> {
    view.warnings.iter().map(|warning| format!("{} {}", style("warning:").red().bold(), line(warning))).collect()
}

pub fn headline(view: &JobView) -> String {
    let phase = match view.succeeded {
        _ if view.phase.is_empty() => style("no phase".into()),
        Some(true) => style(line(&view.phase)).green(),
        Some(false) => style(line(&view.phase)).red(),
        None => style(line(&view.phase)).cyan(),
    };
    let mut headline = format!("{}: {phase}", style(line(&view.job.to_string())).bold());
    if let Some(rollout) = view.rollout.as_ref().filter(|_| view.succeeded.is_none()) {
        if matches!(rollout.phase, RolloutPhase::Paused | RolloutPhase::Stopping) {
            headline += &format!(", {}", rollout.phase).to_lowercase();
        }
        if let (2.., Some(index)) = (rollout.stages.len(), rollout.stages.iter().position(|it| *it == rollout.stage)) {
            headline += &format!(", stage {} of {} ({})", index + 1, rollout.stages.len(), line(&rollout.stage));
        }
        if let Some(wave) =
            rollout.waves.iter().rfind(|wave| matches!(wave.phase, WavePhase::Running | WavePhase::Passed))
        {
            headline += &format!(", wave {} of {}", wave.number, rollout.waves.len());
        }
    }
    headline
}

/// Such as `about 4m left, and 1 approval`.
pub fn time_left(view: &JobView) -> Option<String> {
    let Estimate { seconds, approvals, later_stages } = view.rollout.as_ref()?.estimate?;
    // A figure that changed with every node would claim too much, and would fill a log.
    let rounded = if seconds > 120 { seconds.next_multiple_of(60) } else { seconds.max(1).next_multiple_of(5) };
    let more = [(approvals, "approval"), (later_stages, "more stage")].into_iter().filter(|(number, _)| *number > 0);
    let more: String = more.map(|(number, noun)| format!(", and {}", count(number, noun))).collect();
    Some(format!("about {} left{more}", text::span(rounded)))
}

/// The author, and the latest entries of who has steered the job.
pub fn steering(view: &JobView, at_most: usize) -> Vec<String> {
    let (earlier, shown) = view.steering.split_at(view.steering.len().saturating_sub(at_most));
    let author = (!view.author.is_empty()).then(|| line(&format!("{} is its author", view.author)));
    let earlier = (!earlier.is_empty()).then(|| format!("{} earlier; -o json lists all", earlier.len()));
    author
        .into_iter()
        .chain(earlier)
        .chain(shown.iter().map(|entry| line(&format!("{:.0} {entry}", entry.at))))
        .collect()
}

/// One row for each wave: how it stands, and its own keys.
pub fn waves(waves: &[WaveView]) -> Vec<String> {
    let row = |wave: &WaveView| {
        let nodes = wave.empty.map(String::from).into_iter().chain(legend(&wave.totals, false));
        [wave.number.to_string(), format!("{:?}", wave.phase), nodes.collect::<Vec<_>>().join(", "), wave_keys(wave)]
    };
    text::table(waves.iter().map(row))
}

/// What sets a wave apart, in a few words.
pub fn wave_keys(WaveView { canary, policy, .. }: &WaveView) -> String {
    let keys = [
        canary.then(|| "canaries".into()),
        Some(policy.selector.clone()).filter(|selector| !selector.is_empty()),
        policy.concurrency.map(|amount| format!("concurrency {amount}")),
        policy.failure_tolerance.map(|share| format!("tolerance {share}")),
        policy.soak.map(|time| format!("then a soak of {time}")),
        policy.approval.then(|| "then approval".into()),
    ];
    keys.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// A node's name, its state, and its step or reason.
pub fn node_row(node: &NodeProgress) -> [String; 3] {
    let detail: Vec<&str> = [node.step.as_str(), &node.reason].into_iter().filter(|text| !text.is_empty()).collect();
    [node.name.clone(), format!("{:?}", node.state), detail.join(": ")]
}

fn is_broken(node: &NodeProgress) -> bool {
    node.recovery == Some(Recovery::Broken)
}

/// The nodes at work, by step.
pub fn running(view: &JobView) -> Vec<String> {
    let nodes = view.nodes.iter().filter(|node| node.state == NodeState::Running);
    let by_step = text::group(nodes.map(|node| (&node.step, &node.name)));
    let step = |step: &String| if step.is_empty() { "sent".into() } else { step.clone() };
    text::table(by_step.into_iter().map(|(name, nodes)| [step(name), text::names(&nodes)]))
}

/// The commonest reason comes first.
pub fn by_reason(view: &JobView, is_wanted: impl Fn(NodeState) -> bool) -> Vec<String> {
    let nodes = view.nodes.iter().filter(|node| is_wanted(node.state));
    let mut groups = text::group(nodes.map(|node| (&node.reason, &node.name)));
    groups.sort_by_key(|(_, nodes)| std::cmp::Reverse(nodes.len()));
    let rest: usize = groups.iter().skip(MAX_GROUPS).map(|(_, nodes)| nodes.len()).sum();
    let describe = |(reason, nodes): &(&String, Vec<&String>)| {
        let reason = phasegate_contract::truncate(&line(reason), 500);
        [format!("{}: {reason}", count(nodes.len(), "node")), format!("  {}", text::names(nodes))]
    };
    let more = (rest > 0).then(|| format!("{} with other reasons; -o json lists all", count(rest, "node")));
    groups.iter().take(MAX_GROUPS).flat_map(describe).chain(more).collect()
}

/// Each part's name, its phase, and its reason or what it waits for.
pub fn part_rows(view: &JobView) -> impl Iterator<Item = [String; 3]> {
    view.parts.iter().map(|part| {
        let waits = view.waits.iter().filter(|wait| wait.subject == part.name && wait.reason != part.reason);
        let detail = [&part.reason].into_iter().chain(waits.map(|wait| &wait.reason)).filter(|text| !text.is_empty());
        [part.name.clone(), part.phase.clone(), detail.cloned().collect::<Vec<_>>().join("; ")]
    })
}

fn parts(view: &JobView) -> Vec<String> {
    if view.parts.is_empty() {
        return Vec::new();
    }
    let header = [view.noun.to_uppercase(), "PHASE".into(), "DETAIL".into()];
    [vec![String::new()], text::table([header].into_iter().chain(part_rows(view)))].concat()
}

/// Each state's mark differs in shape too, for terminals without colour.
fn mark_and_style(state: NodeState) -> (char, Style) {
    match state {
        NodeState::Succeeded => ('✓', Style::new().green()),
        NodeState::Running => ('▶', Style::new().cyan()),
        NodeState::Pending => ('·', Style::new().dim()),
        NodeState::Failed => ('✗', Style::new().red()),
        NodeState::Unknown => ('?', Style::new().red()),
        NodeState::Rejected => ('!', Style::new().yellow()),
        NodeState::Skipped => ('-', Style::new().dim()),
        NodeState::Cancelled => ('○', Style::new().yellow()),
    }
}

fn mark(state: NodeState) -> String {
    let (mark, style) = mark_and_style(state);
    style.apply_to(mark).to_string()
}

/// Finished states first, as the bar fills.
fn counts(totals: &Totals) -> [(NodeState, u32); 8] {
    [
        (NodeState::Succeeded, totals.succeeded),
        (NodeState::Skipped, totals.skipped),
        (NodeState::Failed, totals.failed),
        (NodeState::Unknown, totals.unknown),
        (NodeState::Rejected, totals.rejected),
        (NodeState::Cancelled, totals.cancelled),
        (NodeState::Running, totals.running),
        (NodeState::Pending, totals.pending),
    ]
}

fn legend(totals: &Totals, with_marks: bool) -> Vec<String> {
    let entry = |(state, nodes): (NodeState, u32)| {
        let words = format!("{nodes} {state:?}").to_lowercase();
        if with_marks { format!("{} {words}", mark(state)) } else { words }
    };
    counts(totals).into_iter().filter(|(_, nodes)| *nodes > 0).map(entry).collect()
}

fn bar(totals: &Totals, columns: usize) -> String {
    let cells = BAR_CELLS.min(columns.saturating_sub(20));
    let (mut bar, mut nodes, mut drawn) = (String::new(), 0, 0);
    for (state, count) in counts(totals) {
        nodes += count as usize;
        let end = nodes * cells / totals.nodes.max(1) as usize;
        let cell = match state {
            NodeState::Pending => "░",
            NodeState::Running => "▒",
            _ => "█",
        };
        bar += &mark_and_style(state).1.apply_to(cell.repeat(end - drawn)).to_string();
        drawn = end;
    }
    format!("{bar} {}/{} done", totals.nodes - totals.running - totals.pending, totals.nodes)
}

/// Names while they fit, then one mark for each node, then one for several.
fn grid(nodes: &[NodeProgress], columns: usize) -> Vec<String> {
    let width = nodes.iter().map(|node| node.name.chars().count()).max().unwrap_or(0);
    let across = (columns / (width + 4)).max(1);
    if nodes.len() <= across * MAX_GRID_ROWS {
        let cell = |node: &NodeProgress| format!("{} {:width$}  ", mark(node.state), line(&node.name));
        return nodes.chunks(across).map(|row| row.iter().map(cell).collect()).collect();
    }
    let across = columns.clamp(1, 100);
    let per_mark = nodes.len().div_ceil(across * MAX_GRID_ROWS);
    let urgency = |state: &NodeState| (state.is_failure(), *state == NodeState::Running, !state.is_final());
    let states = nodes.chunks(per_mark).filter_map(|some| some.iter().map(|node| node.state).max_by_key(urgency));
    let marks: Vec<String> = states.map(mark).collect();
    let scale = (per_mark > 1).then(|| format!("each mark is the worst of {per_mark} nodes"));
    marks.chunks(across).map(<[String]>::concat).chain(scale).collect()
}

#[cfg(test)]
mod tests {
    use phasegate_ops::status::RolloutView;

    use super::*;

    fn view(nodes: impl IntoIterator<Item = (NodeState, String)>) -> JobView {
        let mut rollout = RolloutView::default();
        let node = |(index, (state, reason))| {
            rollout.totals.add(state);
            NodeProgress { name: format!("node-{index}"), state, reason, ..NodeProgress::default() }
        };
        JobView {
            nodes: nodes.into_iter().enumerate().map(node).collect(),
            rollout: Some(rollout),
            ..JobView::default()
        }
    }

    fn picture(view: &JobView, columns: Option<usize>) -> String {
        console::strip_ansi_codes(&status(view, columns).join("\n")).into()
    }

    #[test]
    fn a_huge_job_fits_a_screen_and_its_one_failure_shows() {
        let state = |index| if index == 4321 { NodeState::Failed } else { NodeState::Succeeded };
        let picture = picture(&view((0..5000).map(|index| (state(index), "broke".into()))), Some(80));
        assert!(picture.lines().count() <= 24 && picture.lines().all(|line| line.chars().count() <= 80), "{picture}");
        assert_eq!(picture.matches('✗').count(), 2, "in the legend and in the grid: {picture}");
        assert!(picture.ends_with("1 node: broke\n    node-4321"), "{picture}");
    }

    #[test]
    fn failures_are_grouped_with_the_commonest_first_and_none_goes_uncounted() {
        let reasons = (0..12).map(|index| format!("rare {index}")).chain(vec!["common".to_owned(); 20]);
        let groups = by_reason(&view(reasons.map(|reason| (NodeState::Failed, reason))), NodeState::is_failure);
        assert_eq!(groups[0], "20 nodes: common");
        assert!(groups[1].ends_with("node-19 and 12 more"));
        assert_eq!(groups[20], "3 nodes with other reasons; -o json lists all");
    }

    #[test]
    fn a_nodes_words_cannot_drive_the_terminal_or_forge_a_line() {
        let view = view([(NodeState::Failed, "a\u{1b}[2J\nnode-9 Succeeded".into())]);
        for columns in [None, Some(0), Some(80)] {
            let text = status(&view, columns).join("\n");
            assert!(!text.contains("\u{1b}[2J") && !text.contains("\nnode-9"), "{text}");
        }
    }
}
