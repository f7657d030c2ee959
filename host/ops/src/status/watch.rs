//! Follows a job through watches until it ends.

use std::time::Duration;

use futures::stream::{BoxStream, SelectAll};
use futures::{StreamExt, TryStreamExt};
use kube::api::DynamicObject;
use kube::runtime::reflector::{Store, store::Writer};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Resource};
use phasegate_api::{JobRef, NodeRollout, NodeTask};
use phasegate_cluster::{describe, status_code};
use phasegate_install::host_state::HostState;
use phasegate_install::request::{RequestError, failed};
use phasegate_rollout::RolloutState;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::time::{Interval, MissedTickBehavior, interval};

use crate::job::Job;

/// Changes that come faster than this are merged into one update.
const UPDATE_INTERVAL: Duration = Duration::from_millis(200);
/// A host that dies changes nothing that could be watched.
const HOST_CHECK_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
pub enum WatchError {
    #[error("{0} was deleted")]
    JobDeleted(Box<JobRef>),
    #[error("the rollout of {0} was deleted")]
    RolloutDeleted(Box<JobRef>),
    #[error(transparent)]
    Request(#[from] RequestError),
}

pub enum Update {
    /// The job has changed and still runs. This holds its rollout, if it has one.
    Changed(Option<Box<RolloutState>>),
    /// The API server cannot be watched for this reason. The watch tries again by itself.
    Interrupted(String),
}

pub struct Watch {
    job: Job,
    objects: Option<Store<DynamicObject>>,
    rollouts: Option<(Store<NodeRollout>, Store<NodeTask>)>,
    streams: Streams,
    ticks: Interval,
    host_checks: Interval,
    has_changed: bool,
}

impl Watch {
    pub fn start(job: Job) -> Self {
        let (client, reference) = (&job.client, &job.reference);
        let named = |name: &str| watcher::Config::default().fields(&format!("metadata.name={name}"));
        let mut streams = Streams::default();
        let objects = job.served.as_ref().filter(|_| job.object.is_some()).map(|served| {
            streams.add(served.api(client, reference.namespace.as_deref()), named(&reference.name), served.resource())
        });
        let rollouts = job.is_node_job().then(|| {
            let rollouts = streams.add(Api::all(client.clone()), named(&NodeRollout::name_for(reference)), ());
            let own = watcher::Config::default().labels(&job.task_selector());
            (rollouts, streams.add(Api::all(client.clone()), own, ()))
        });
        let mut ticks = interval(UPDATE_INTERVAL);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut host_checks = interval(HOST_CHECK_INTERVAL);
        host_checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Self { job, objects, rollouts, streams, ticks, host_checks, has_changed: false }
    }

    /// The job as of the last update.
    pub fn job(&self) -> &Job {
        &self.job
    }

    /// Waits for the next update. Returns `None` once the job has ended.
    pub async fn next(&mut self) -> Result<Option<Update>, WatchError> {
        while self.job.succeeded().is_none() {
            tokio::select! {
                event = self.streams.all.select_next_some() => match event {
                    Ok(is_first_list) => {
                        self.streams.unlisted -= usize::from(is_first_list);
                        self.has_changed = true;
                    }
                    Err(watcher::Error::InitialListFailed(cause) | watcher::Error::WatchStartFailed(cause)) => {
                        return match status_code(&cause) {
                            Some(401 | 403 | 404) => Err(failed("watch the job")(cause).into()),
                            _ => Ok(Some(Update::Interrupted(describe(&cause)))),
                        };
                    }
                    // A watch that breaks midway resumes where it was.
                    Err(_) => {}
                },
                _ = self.host_checks.tick() => {
                    let host = HostState::read(&self.job.client, self.job.host_namespace()).await;
                    // The time that is left goes by with no change to any object.
                    self.has_changed |= self.job.rollout.is_some();
                    // A Lease that only grows older is no news.
                    if !matches!((&host, &self.job.host), (HostState::Absent(_), HostState::Absent(_))) {
                        self.has_changed |= std::mem::replace(&mut self.job.host, host) != self.job.host;
                    }
                }
                _ = self.ticks.tick(), if self.has_changed && self.streams.unlisted == 0 => {
                    self.has_changed = false;
                    let state = self.catch_up()?;
                    if self.job.succeeded().is_none() {
                        return Ok(Some(Update::Changed(state.map(Box::new))));
                    }
                }
            }
        }
        // The rollout's watch may lag behind the job's, so the final state comes from a fresh read.
        self.job.read_rollout().await?;
        Ok(None)
    }

    /// Copies what the watches have seen into the job, and returns the state of its rollout.
    fn catch_up(&mut self) -> Result<Option<RolloutState>, WatchError> {
        let job = &mut self.job;
        if let Some(objects) = &self.objects {
            let object = objects.find(|object| object.metadata.uid.as_ref() == Some(&job.reference.uid));
            job.object = Some(json!(object.ok_or_else(|| WatchError::JobDeleted(job.reference.clone().into()))?));
        }
        let rollout = self.rollouts.as_ref().and_then(|(rollouts, _)| rollouts.state().pop());
        job.rollout = rollout.as_deref().cloned();
        if job.object.is_none() && rollout.is_none() {
            return Err(WatchError::RolloutDeleted(job.reference.clone().into()));
        }
        Ok(rollout.zip(self.rollouts.as_ref()).map(|(rollout, (_, tasks))| RolloutState::new(rollout, tasks.state())))
    }
}

#[derive(Default)]
struct Streams {
    /// Each stream yields at every change. It yields `true` once, when its first list is complete.
    all: SelectAll<BoxStream<'static, watcher::Result<bool>>>,
    /// How many streams have yet to complete their first list.
    unlisted: usize,
}

impl Streams {
    fn add<K>(&mut self, api: Api<K>, config: watcher::Config, kind: K::DynamicType) -> Store<K>
    where
        K: Resource + Clone + DeserializeOwned + std::fmt::Debug + Send + Sync + 'static,
        K::DynamicType: Clone + Eq + std::hash::Hash + Send + Sync,
    {
        let (writer, mut listed) = (Writer::new(kind), false);
        let store = writer.as_reader();
        let is_first_list =
            move |event| matches!(event, watcher::Event::InitDone) && !std::mem::replace(&mut listed, true);
        self.unlisted += 1;
        self.all.push(watcher(api, config).default_backoff().reflect(writer).map_ok(is_first_list).boxed());
        store
    }
}
