//! The newest known copy of one task, and guarded writes to it.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kube::api::{ObjectMeta, PostParams};
use kube::{Api, Client, ResourceExt};
use phasegate_api::{NodeTask, NodeTaskStatus, names};
use phasegate_cluster::{Backoff, REQUEST_DEADLINE, describe, is_absent, status_code};
use serde::Serialize;
use tokio::sync::watch;
use tokio::time::sleep;
use tracing::warn;

/// The longest delay between two tries of a request to the API server.
pub(crate) const MAX_RETRY_DELAY: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(super) struct TaskView {
    pub task: Arc<NodeTask>,
    /// Whether the copy came from the API server. It is false while the only copy is the journal's.
    pub fresh: bool,
    pub gone: bool,
    /// The watch itself has shown the task's end, so no older event is still to come.
    pub retired: bool,
    /// A list has begun since the copy was taken, so what it shows is newer, even if a restore has lowered its version.
    predates_list: bool,
}

pub(super) struct RemoteTask {
    api: Api<NodeTask>,
    view: watch::Sender<TaskView>,
}

impl RemoteTask {
    pub fn new(client: Client, task: NodeTask, fresh: bool) -> Self {
        let view =
            TaskView { task: without_managed_fields(task), fresh, gone: false, retired: false, predates_list: false };
        Self { api: Api::all(client), view: watch::Sender::new(view) }
    }

    pub fn view(&self) -> TaskView {
        self.view.borrow().clone()
    }

    /// Waits for a view, the current one or a later one, for which `pick` returns a value.
    pub async fn until<T>(&self, mut pick: impl FnMut(&TaskView) -> Option<T>) -> T {
        let mut changes = self.view.subscribe();
        loop {
            let view = changes.borrow_and_update().clone();
            if let Some(picked) = pick(&view) {
                return picked;
            }
            changes.changed().await.expect("`self` holds the sender");
        }
    }

    pub fn list_began(&self) {
        self.view.send_modify(|view| view.predates_list = true);
    }

    pub fn watched(&self, task: NodeTask) {
        self.view.send_modify(|view| {
            view.retired = !task.holds_node();
            if std::mem::take(&mut view.predates_list) || !view.fresh || !is_older(&task, &view.task) {
                view.task = without_managed_fields(task);
            }
            view.fresh = true;
        });
    }

    pub fn deleted(&self) {
        self.view.send_modify(|view| (view.fresh, view.gone, view.retired) = (true, true, true));
    }

    /// Writes the status that `wanted` makes of the newest copy, until that works, there is nothing to
    /// write, or the task is gone. A write whose reply was lost shows in the copy that `wanted` gets next.
    pub async fn write(&self, wanted: impl Fn(&NodeTask) -> Option<NodeTaskStatus>) {
        self.write_dated(wanted).await;
    }

    /// As [`write`](Self::write). If a write was made and answered, it gives the time at which the API server stored it.
    pub async fn write_dated(&self, wanted: impl Fn(&NodeTask) -> Option<NodeTaskStatus>) -> Option<Timestamp> {
        let mut backoff = Backoff::up_to(MAX_RETRY_DELAY);
        loop {
            let TaskView { task, gone, .. } = self.until(|view| view.fresh.then(|| view.clone())).await;
            let status = wanted(&task).filter(|status| !gone && task.status.as_ref() != Some(status))?;
            let answer = match self.put(&task, &status).await {
                Ok(written) => {
                    let time = time_of_our_write(&written);
                    self.answered(&task, written);
                    return time;
                }
                Err(Failure::Conflict) if !Arc::ptr_eq(&task, &self.view().task) => continue,
                Err(Failure::Conflict) => within_deadline(self.api.get(&task.name_any())).await,
                Err(other) => Err(other),
            };
            match answer {
                Ok(newer) if newer.metadata.uid == task.metadata.uid => self.answered(&task, newer),
                Ok(_) | Err(Failure::NotFound) => self.view.send_modify(|view| view.gone = true),
                Err(Failure::Conflict) => sleep(backoff.next_delay()).await,
                Err(Failure::Other(error)) => {
                    warn!(error, "cannot write the task's status; retrying");
                    sleep(backoff.next_delay()).await;
                }
            }
        }
    }

    async fn put(&self, task: &NodeTask, status: &NodeTaskStatus) -> Result<NodeTask, Failure> {
        // The status subresource ignores the spec, so it need not travel.
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Body<'a> {
            api_version: &'a str,
            kind: &'a str,
            metadata: &'a ObjectMeta,
            status: &'a NodeTaskStatus,
        }
        let body = Body { api_version: names::API_VERSION, kind: "NodeTask", metadata: &task.metadata, status };
        let params = PostParams { field_manager: Some(names::AGENT_SERVICE_ACCOUNT.into()), dry_run: false };
        within_deadline(self.api.replace_subresource("status", &task.name_any(), &params, &body)).await
    }

    /// Takes the answer to a request that was made when `asked` was the newest copy.
    fn answered(&self, asked: &Arc<NodeTask>, task: NodeTask) {
        self.view.send_modify(|view| {
            if Arc::ptr_eq(asked, &view.task) || !is_older(&task, &view.task) {
                (view.task, view.predates_list) = (without_managed_fields(task), false);
            }
        });
    }
}

/// The API server dates each manager's latest write by its own clock, in whole seconds.
fn time_of_our_write(task: &NodeTask) -> Option<Timestamp> {
    let ours = task.managed_fields().iter().filter(|it| it.manager.as_deref() == Some(names::AGENT_SERVICE_ACCOUNT));
    ours.filter_map(|entry| Some(entry.time.as_ref()?.0)).max()
}

/// Drops `managedFields`, which are half of a task's size and would be in every copy and in the journal.
fn without_managed_fields(mut task: NodeTask) -> Arc<NodeTask> {
    task.metadata.managed_fields = None;
    Arc::new(task)
}

/// Compares resource versions, because the watch may lag behind the answers to our own writes.
fn is_older(task: &NodeTask, than: &NodeTask) -> bool {
    let version = |task: &NodeTask| task.metadata.resource_version.as_ref()?.parse::<u128>().ok();
    version(task).zip(version(than)).is_some_and(|(version, other)| version < other)
}

enum Failure {
    Conflict,
    NotFound,
    Other(String),
}

/// The client's own deadline ends with the headers; this one covers the body too.
async fn within_deadline<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, Failure> {
    let answer = tokio::time::timeout(REQUEST_DEADLINE * 2, request).await;
    let answer = answer.map_err(|_| Failure::Other("the API server did not finish its answer".into()))?;
    answer.map_err(|error| match status_code(&error) {
        Some(409) => Failure::Conflict,
        _ if is_absent(&error) => Failure::NotFound,
        _ => Failure::Other(describe(&error)),
    })
}
