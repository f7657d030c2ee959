//! `phasegate job status`.

use anyhow::Result;
use phasegate_ops::children;
use phasegate_ops::job::Job;
use phasegate_ops::status::{ChildWatch, JobView, NodeView, RolloutState, Update, Watch};

use super::name::JobName;
use super::{node, render};
use crate::global::{Exit, Format, Global};
use crate::screen::Screen;
use crate::text;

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
    let mut display = Display { args: &args, screen: Screen::default(), child: ChildWatch::default() };
    if !args.watch || job.succeeded().is_some() {
        return display.finish(&job).await;
    }
    let mut watch = Watch::start(job);
    loop {
        tokio::select! {
            update = watch.next() => match update? {
                Some(Update::Changed(state)) => display.show(watch.job(), state.as_deref(), false).await?,
                Some(Update::Interrupted(why)) => display.screen.interrupted(&why),
                None => return display.finish(watch.job()).await,
            },
            () = display.child.changed() => display.show(watch.job(), None, false).await?,
        }
    }
}

struct Display<'a> {
    args: &'a Args,
    screen: Screen,
    child: ChildWatch,
}

impl Display<'_> {
    async fn finish(&mut self, job: &Job) -> Result<()> {
        self.show(job, job.rollout_state().await?.as_ref(), true).await?;
        if self.args.watch && job.succeeded() == Some(false) { Err(Exit(1).into()) } else { Ok(()) }
    }

    async fn show(&mut self, job: &Job, state: Option<&RolloutState>, is_last: bool) -> Result<()> {
        let columns = self.screen.columns();
        let lines = match (&self.args.node, state) {
            (Some(_), None) if !is_last && job.is_node_job() => return Ok(()),
            (Some(name), _) => {
                let view = NodeView::of(job, state, name).await?;
                if let Some(format) = self.args.output {
                    return self.screen.document(format, &view);
                }
                node::lines(&view)
            }
            (None, _) => {
                self.child.follow(job).await?;
                let view = JobView { child: self.child.view(), ..JobView::of(job, state) };
                match self.args.output {
                    Some(format) => return self.screen.document(format, &view),
                    None if columns.is_none() && !is_last => log_lines(&view),
                    None => render::status(&view, columns),
                }
            }
        };
        self.screen.show(lines, is_last)
    }
}

/// Lines that each stand alone, and change only when their subject does.
fn log_lines(view: &JobView) -> Vec<String> {
    let nodes = view.nodes.iter().map(render::node_row).filter(|[_, state, _]| state != "Pending");
    let rows = nodes.chain(render::part_rows(view)).map(|row| text::line(&row.join(" ")));
    let waits = text::waits(&view.waits).into_iter().map(|wait| format!("waiting: {wait}"));
    let own = render::warnings(view).into_iter().chain([render::headline(view)]).chain(rows).chain(waits);
    let own = own.chain(render::time_left(view)).chain(render::steering(view, usize::MAX));
    own.chain(view.child.iter().flat_map(|child| log_lines(child))).collect()
}
