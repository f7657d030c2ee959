//! `phasegate job status`.

use std::collections::HashSet;

use anyhow::Result;
use console::Term;
use phasegate_ops::children;
use phasegate_ops::job::Job;
use phasegate_ops::status::{ChildWatch, JobView, NodeView, RolloutState, Update, Watch};

use super::name::JobName;
use super::{node, render, text};
use crate::global::{Exit, Format, Global};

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
    let job = match args.node {
        Some(_) => children::at_work(args.job.find(global).await?).await?,
        None => args.job.read(global).await?,
    };
    let mut screen = Screen { args: &args, term: Term::stdout(), shown: Vec::new(), child: ChildWatch::default() };
    if !args.watch || job.succeeded().is_some() {
        return screen.finish(&job).await;
    }
    let mut watch = Watch::start(job);
    loop {
        tokio::select! {
            update = watch.next() => match update? {
                Some(Update::Changed(state)) => screen.show(watch.job(), state.as_deref(), false).await?,
                Some(Update::Interrupted(why)) => screen.interrupted(&why),
                None => return screen.finish(watch.job()).await,
            },
            () = screen.child.changed() => screen.show(watch.job(), None, false).await?,
        }
    }
}

struct Screen<'a> {
    args: &'a Args,
    term: Term,
    /// The last frame.
    shown: Vec<String>,
    child: ChildWatch,
}

impl Screen<'_> {
    async fn finish(&mut self, job: &Job) -> Result<()> {
        self.show(job, job.rollout_state().await?.as_ref(), true).await?;
        if self.args.watch && job.succeeded() == Some(false) { Err(Exit(1).into()) } else { Ok(()) }
    }

    async fn show(&mut self, job: &Job, state: Option<&RolloutState>, is_last: bool) -> Result<()> {
        let columns = self.term.is_term().then(|| usize::from(self.term.size().1));
        let lines = match (&self.args.node, state) {
            (Some(_), None) if !is_last && job.is_node_job() => return Ok(()),
            (Some(name), _) => {
                let view = NodeView::of(job, state, name).await?;
                if let Some(format) = self.args.output {
                    return self.document(format, &view);
                }
                node::lines(&view)
            }
            (None, _) => {
                self.child.follow(job).await?;
                let view = JobView { child: self.child.view(), ..JobView::of(job, state) };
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

    /// On a terminal, the next frame starts below the message.
    fn interrupted(&mut self, why: &str) {
        eprintln!("{}; trying again", text::line(why));
        if self.term.is_term() {
            self.shown.clear();
        }
    }
}

/// Lines that each stand alone, and change only when their subject does.
fn log_lines(view: &JobView) -> Vec<String> {
    let nodes = view.nodes.iter().map(render::node_row).filter(|[_, state, _]| state != "Pending");
    let rows = nodes.chain(render::part_rows(view)).map(|row| text::line(&row.join(" ")));
    let waits = text::waits(&view.waits).into_iter().map(|wait| format!("waiting: {wait}"));
    let own = render::warnings(view).into_iter().chain([render::headline(view)]).chain(rows).chain(waits);
    own.chain(view.child.iter().flat_map(|child| log_lines(child))).collect()
}
