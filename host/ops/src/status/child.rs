//! Follows whichever child a job runs, for a view of its parent.

use phasegate_api::{JobRef, current_child};

use super::job::JobView;
use super::watch::{Update, Watch};
use crate::children;
use crate::job::{Error, Job};

#[derive(Default)]
pub struct ChildWatch {
    child: Option<JobRef>,
    watch: Option<Watch>,
    view: Option<JobView>,
}

impl ChildWatch {
    /// Turns to the child that `parent` names now, if that is another.
    pub async fn follow(&mut self, parent: &Job) -> Result<(), Error> {
        let named = parent.served.as_ref().zip(parent.object.as_ref());
        let child = named.and_then(|(served, object)| current_child(&served.kind, object));
        if child != self.child {
            *self = Self { child, ..Self::default() };
            if let Some(job) = children::current(parent).await? {
                self.view = Some(JobView::of_child(&job, job.rollout_state().await?.as_ref()));
                self.watch = Some(Watch::start(job));
            }
        }
        Ok(())
    }

    pub fn view(&self) -> Option<Box<JobView>> {
        self.view.clone().map(Box::new)
    }

    /// Resolves when the view has changed. The parent tells of its child's end or deletion, so those do not count.
    pub async fn changed(&mut self) {
        while let Some(watch) = &mut self.watch {
            match watch.next().await {
                Ok(Some(Update::Changed(state))) => {
                    self.view = Some(JobView::of_child(watch.job(), state.as_deref()));
                    return;
                }
                Ok(Some(Update::Interrupted(_))) => {}
                Ok(None) | Err(_) => self.watch = None,
            }
        }
        std::future::pending().await
    }
}
