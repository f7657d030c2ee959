//! The demo's display: one picture that is redrawn on a terminal, and a line for each change elsewhere.

use std::collections::HashMap;
use std::time::Instant;

use console::{Style, Term, style, truncate_str};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use phasegate_api::{NodeTask, PluginState, TaskPhase};
use phasegate_contract::StepOutcome;

use super::fleet::{OLD_VERSION, PINNED};
use super::snapshot::Snapshot;
use super::stage::Stage;
use crate::global::printable;

const SPINNER: [char; 4] = ['◐', '◓', '◑', '◒'];
const CELLS_PER_NODE: usize = 5;

pub struct Screen {
    live: ProgressBar,
    title: String,
    nodes: Vec<String>,
    acts: &'static [&'static str],
    /// A remark for each act that has passed.
    passed: Vec<String>,
    has_failed: bool,
    /// Off a terminal: the last line printed on each subject.
    printed: HashMap<String, String>,
    start: Instant,
}

/// One thing on the screen: a node or a plugin.
struct Row {
    mark: char,
    colour: Style,
    name: String,
    version: String,
    state: String,
}

impl Screen {
    pub fn new(stage: &Stage, acts: &'static [&'static str]) -> Self {
        let live = ProgressBar::with_draw_target(None, ProgressDrawTarget::stdout());
        live.set_style(ProgressStyle::with_template("{msg}").expect("the template is valid"));
        Self {
            live,
            title: format!("NodeUpgradeJob/{}", stage.job.name),
            nodes: stage.nodes.iter().map(|node| node.name.clone()).collect(),
            acts,
            passed: Vec::new(),
            has_failed: false,
            printed: HashMap::new(),
            start: Instant::now(),
        }
    }

    pub fn show(&mut self, now: &Snapshot) {
        if !self.live.is_hidden() {
            return self.live.set_message(self.picture(now));
        }
        for Row { name, version, state, .. } in self.node_rows(now).into_iter().chain(plugin_rows(now)) {
            let line = format!("{name} {version} {state}");
            if self.printed.insert(name, line.clone()).as_ref() != Some(&line) {
                self.print(&line);
            }
        }
    }

    pub fn passed(&mut self, remark: &str) {
        if self.live.is_hidden() {
            let remark = if remark.is_empty() { String::new() } else { format!(" ({remark})") };
            self.print(&format!("ok: {}{remark}", self.acts[self.passed.len()]));
        }
        self.passed.push(remark.into());
    }

    pub fn close(&mut self, now: &Snapshot, has_passed: bool) {
        self.has_failed = !has_passed;
        if !self.live.is_hidden() {
            self.live.finish_and_clear();
            println!("{}", self.picture(now));
        }
    }

    fn print(&self, line: &str) {
        println!("{:5.1}s {}", self.start.elapsed().as_secs_f32(), printable(line));
    }

    fn spinner(&self) -> char {
        SPINNER[(self.start.elapsed().as_millis() / 200) as usize % SPINNER.len()]
    }

    fn picture(&self, now: &Snapshot) -> String {
        let nodes = self.node_rows(now);
        let cells = |row: &Row| row.colour.apply_to("━".repeat(CELLS_PER_NODE)).to_string();
        let bar: String = nodes.iter().map(cells).collect();
        let done = now.tasks.len() - now.in_flight() + usize::from(now.exclusion.is_some());
        let seconds = style(format!("{} s", self.start.elapsed().as_secs())).dim();
        let mut lines = vec![
            format!("{}  {}  {seconds}", style(&self.title).bold(), now.job_phase()),
            format!("{bar}  {done}/{}", nodes.len()),
        ];
        let draw = |Row { mark, colour, name, version, state }: Row| {
            let state = colour.apply_to(printable(&state).replace('\n', " "));
            format!("{} {name:<14} {version:<8} {state}", colour.apply_to(mark))
        };
        lines.extend(nodes.into_iter().map(draw));
        lines.push(String::new());
        lines.extend(plugin_rows(now).map(draw));
        lines.push(String::new());
        lines.extend(self.acts.iter().enumerate().map(|(position, act)| match self.passed.get(position) {
            Some(remark) => format!("{} {act}  {}", style('✓').green(), style(remark).dim()),
            None if position > self.passed.len() => style(format!("· {act}")).dim().to_string(),
            None if self.has_failed => style(format!("✗ {act}")).red().to_string(),
            None => format!("{} {}", style(self.spinner()).cyan(), style(act).bold()),
        }));
        let width = usize::from(Term::stdout().size().1).saturating_sub(3);
        lines.iter().map(|line| format!("\n  {}", truncate_str(line, width, "…"))).collect()
    }

    fn node_rows(&self, now: &Snapshot) -> Vec<Row> {
        let row = |name: &String| {
            let task = now.task(name);
            let status = task.and_then(|task| task.status.clone()).unwrap_or_default();
            let failure = status.results.iter().find(|result| result.outcome != StepOutcome::Succeeded);
            let cause =
                failure.map_or(&status.reason, |failure| &failure.message).rsplit(": ").next().unwrap_or_default();
            let (mark, colour, state) = match (task, status.phase, now.hold()) {
                (None, ..) if let Some(reason) = now.exclusion.as_ref().filter(|_| name == PINNED) => {
                    ('○', Style::new().blue(), format!("skipped: {reason}"))
                }
                (None, _, Some(reason)) => ('‖', Style::new().magenta(), format!("held: {reason}")),
                (None, ..) => ('·', Style::new().dim(), "queued".into()),
                (_, TaskPhase::Pending, _) => (self.spinner(), Style::new().cyan(), "starting".into()),
                (_, TaskPhase::Running, _) if failure.is_none() => {
                    (self.spinner(), Style::new().cyan(), status.step.clone())
                }
                (_, TaskPhase::Running, _) => {
                    (self.spinner(), Style::new().yellow(), format!("{}: {cause}", status.step))
                }
                (_, TaskPhase::Succeeded, _) => ('✓', Style::new().green(), "upgraded".into()),
                _ if status.results.last() != failure => ('✗', Style::new().red(), format!("rolled back: {cause}")),
                (_, phase, _) => ('✗', Style::new().red(), format!("{phase}: {cause}")),
            };
            Row {
                mark,
                colour,
                name: name.clone(),
                version: task.and_then(version).unwrap_or(OLD_VERSION).into(),
                state,
            }
        };
        self.nodes.iter().map(row).collect()
    }
}

/// The last that the node's service reported.
fn version(task: &NodeTask) -> Option<&str> {
    task.results().iter().rev().find_map(|result| result.output["current"].as_str())
}

fn plugin_rows(now: &Snapshot) -> impl Iterator<Item = Row> {
    now.plugins.iter().map(|(name, plugin)| {
        let (mark, colour, state) = match plugin.condition(PluginState::READY) {
            Some(ready) if ready.status == "True" => ('●', Style::new().green(), "plugin running".into()),
            Some(ready) if ready.status == "False" => {
                ('●', Style::new().yellow(), format!("update refused: {}", ready.message))
            }
            _ => ('○', Style::new().dim(), "loading".into()),
        };
        let version = plugin.revisions.first().map_or_else(String::new, |revision| format!("rev {}", revision.number));
        Row { mark, colour, name: name.clone(), version, state }
    })
}
