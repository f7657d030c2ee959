//! `phasegate job status`.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use console::Term;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use kube::api::DynamicObject;
use kube::runtime::reflector::{Store, store::Writer};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Resource};
use phasegate_api::{NodeRollout, NodeTask};
use phasegate_rollout::Board;
use serde::de::DeserializeOwned;

use super::subject::{JobName, Subject};
use super::view::View;
use super::{node, render, text};
use crate::global::{Exit, Format, Global};

const FRAME: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    job: JobName,
    /// Follow the job to its end. The exit code is 1 if it fails
    #[arg(short, long)]
    watch: bool,
    /// Show one node's steps, their output, and who holds the node
    #[arg(long, value_name = "NAME")]
    node: Option<String>,
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let mut subject = args.job.find(global).await?;
    let mut screen = Screen { args: &args, term: Term::stdout(), shown: Vec::new() };
    if args.watch && subject.outcome().is_none() {
        follow(&mut subject, &mut screen).await?;
        // The watches run apart, so the last word comes from a fresh read.
        subject.read_rollout().await?;
    }
    screen.show(&subject, subject.board().await?.as_ref(), true).await?;
    if args.watch && subject.outcome() == Some(false) { Err(Exit(1).into()) } else { Ok(()) }
}

/// Shows each change until the job has ended.
async fn follow(subject: &mut Subject, screen: &mut Screen<'_>) -> Result<()> {
    let (client, reference) = (subject.client.clone(), subject.reference.clone());
    let named = |name: &str| watcher::Config::default().fields(&format!("metadata.name={name}"));
    let mut watches = Watches::default();
    let jobs = subject.served.as_ref().filter(|_| subject.job.is_some()).map(|served| {
        let api = served.api(&client, reference.namespace.as_deref());
        watches.add::<DynamicObject>(api, named(&reference.name), served.resource())
    });
    let rollouts = subject.has_rollouts().then(|| {
        let own = watcher::Config::default().labels(&subject.task_selector());
        let rollouts =
            watches.add::<NodeRollout>(Api::all(client.clone()), named(&NodeRollout::name_for(&reference)), ());
        (rollouts, watches.add::<NodeTask>(Api::all(client.clone()), own, ()))
    });

    let mut unlisted = watches.0.len();
    let mut changes = stream::select_all(watches.0);
    let (mut frames, mut changed) = (tokio::time::interval(FRAME), false);
    frames.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    while subject.outcome().is_none() {
        tokio::select! {
            change = changes.select_next_some() => {
                match change {
                    Ok(first_list) => (unlisted, changed) = (unlisted - usize::from(first_list), true),
                    Err(error) => screen.trouble(&error)?,
                }
                continue;
            }
            _ = frames.tick(), if changed && unlisted == 0 => changed = false,
        }
        if let Some(jobs) = &jobs {
            let job = jobs.find(|job| job.metadata.uid.as_ref() == Some(&reference.uid));
            subject.job = Some(serde_json::to_value(job.ok_or_else(|| anyhow!("{reference} was deleted"))?)?);
        }
        let rollout = rollouts.as_ref().and_then(|(rollouts, _)| rollouts.state().pop());
        subject.rollout = rollout.as_deref().cloned();
        if subject.job.is_none() && rollout.is_none() {
            bail!("the rollout of {reference} was deleted");
        }
        let board = rollout.zip(rollouts.as_ref()).map(|(rollout, (_, tasks))| Board::new(rollout, tasks.state()));
        if subject.outcome().is_none() {
            screen.show(subject, board.as_ref(), false).await?;
        }
    }
    Ok(())
}

/// Each stream yields at every change, and `true` once: when its first list is complete.
#[derive(Default)]
struct Watches(Vec<BoxStream<'static, watcher::Result<bool>>>);

impl Watches {
    fn add<K>(&mut self, api: Api<K>, config: watcher::Config, kind: K::DynamicType) -> Store<K>
    where
        K: Resource + Clone + DeserializeOwned + std::fmt::Debug + Send + Sync + 'static,
        K::DynamicType: Clone + Eq + std::hash::Hash + Send + Sync,
    {
        let (writer, mut listed) = (Writer::new(kind), false);
        let store = writer.as_reader();
        let is_first_list =
            move |event| matches!(event, watcher::Event::InitDone) && !std::mem::replace(&mut listed, true);
        self.0.push(watcher(api, config).default_backoff().reflect(writer).map_ok(is_first_list).boxed());
        store
    }
}

struct Screen<'a> {
    args: &'a Args,
    term: Term,
    /// The last frame.
    shown: Vec<String>,
}

impl Screen<'_> {
    async fn show(&mut self, subject: &Subject, board: Option<&Board>, is_last: bool) -> Result<()> {
        let columns = self.term.is_term().then(|| usize::from(self.term.size().1));
        let lines = match (&self.args.node, board) {
            (Some(_), None) if !is_last && subject.has_rollouts() => return Ok(()),
            (Some(name), _) => {
                let view = node::NodeView::of(subject, board, name).await?;
                if let Some(format) = self.args.output {
                    return self.document(format, &view);
                }
                view.lines()
            }
            (None, _) => {
                let view = View::of(subject, board);
                match self.args.output {
                    Some(format) => return self.document(format, &view),
                    None if columns.is_none() && !is_last => log_lines(&view),
                    None => render::status(&view, columns),
                }
            }
        };
        match columns {
            Some(columns) => self.redraw(lines, columns, is_last),
            None if is_last && !self.shown.is_empty() => text::print(&[vec![String::new()], lines].concat()),
            None => self.append(lines),
        }
    }

    fn document(&mut self, format: Format, view: &impl serde::Serialize) -> Result<()> {
        let frame = vec![serde_json::to_string(view)?];
        if frame != self.shown {
            if format == Format::Yaml && !self.shown.is_empty() {
                text::print(&["---".into()])?;
            }
            format.print(view)?;
        }
        self.shown = frame;
        Ok(())
    }

    /// Prints the lines that the last frame did not have.
    fn append(&mut self, lines: Vec<String>) -> Result<()> {
        let seen: HashSet<&String> = self.shown.iter().collect();
        text::print(&lines.iter().filter(|line| !seen.contains(line)).cloned().collect::<Vec<_>>())?;
        self.shown = lines;
        Ok(())
    }

    /// A frame that wrapped or scrolled could not be erased, so all but the last are cut to the window.
    fn redraw(&mut self, mut lines: Vec<String>, columns: usize, is_last: bool) -> Result<()> {
        if !is_last {
            lines.truncate(usize::from(self.term.size().0).saturating_sub(1));
            let fit = |line: &String| console::truncate_str(line.trim_end(), columns, "…").into_owned();
            lines = lines.iter().map(fit).collect();
        }
        let term = Term::buffered_stdout();
        term.clear_last_lines(self.shown.len())?;
        lines.iter().try_for_each(|line| term.write_line(line.trim_end()))?;
        self.shown = lines;
        Ok(term.flush()?)
    }

    /// A watch recovers by itself from all but a refusal.
    fn trouble(&mut self, error: &watcher::Error) -> Result<()> {
        let (watcher::Error::InitialListFailed(cause) | watcher::Error::WatchStartFailed(cause)) = error else {
            return Ok(());
        };
        if matches!(phasegate_cluster::status_code(cause), Some(401 | 403 | 404)) {
            return Err(super::kinds::failed("watch the job", cause));
        }
        eprintln!("{}; trying again", text::line(&phasegate_cluster::describe(cause)));
        if self.term.is_term() {
            self.shown.clear();
        }
        Ok(())
    }
}

/// Lines that each stand alone, and change only when their subject does.
fn log_lines(view: &View) -> Vec<String> {
    let nodes = view.nodes.iter().map(render::node_row).filter(|[_, state, _]| state != "Pending");
    let rows = nodes.chain(render::part_rows(view)).map(|row| text::line(&row.join(" ")));
    let waits = text::waits(&view.waits).into_iter().map(|wait| format!("waiting: {wait}"));
    [render::headline(view)].into_iter().chain(rows).chain(waits).collect()
}
