//! Finds a job of any kind, and its rollout.

use futures::future::OptionFuture;
use kube::api::ListParams;
use kube::{Api, Client};
use phasegate_api::names::annotation;
use phasegate_api::{JobRef, NodeRollout, NodeTask, names, yaml};
use phasegate_cluster::status_code;
use phasegate_contract::{Ending, JobKind, ObjectRef};
use phasegate_install::host_state::HostState;
use phasegate_install::request::{RequestError, failed, list};
use phasegate_rollout::RolloutState;
use serde_json::{Value, json};
use tokio::time::{Duration, Instant, sleep};

use crate::kinds::{self, Kinds, Served};

/// How long a command waits for the host to take in a job that was applied a moment ago.
const HOST_LAG_TIMEOUT: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0:?} is not a valid name; use lower-case letters, digits, - and .")]
    InvalidName(String),
    #[error(
        "there is no {kind} {name}{}{}",
        namespace.as_ref().map(|name| format!(" in namespace {name}")).unwrap_or_default(),
        rollout.as_ref().map(|name| format!("; its noderollout/{name} remains")).unwrap_or_default()
    )]
    NotFound { kind: String, name: String, namespace: Option<String>, rollout: Option<String> },
    #[error("{ours} and {theirs} both exist, and only the first is Phasegate's; to mean that one, name it so")]
    Ambiguous { ours: String, theirs: String },
    #[error("several groups have a job of that name; write {}", .0.join(" or "))]
    InSeveralGroups(Vec<String>),
    #[error("{theirs} is not Phasegate's job; Phasegate serves that kind in the group {group}")]
    NotOurs { theirs: String, group: String },
    #[error("{0} is not a node job, so it has no rollout; its own spec steers it")]
    NotANodeJob(Box<JobRef>),
    #[error("{job} runs no job now; {}", match latest.as_slice() {
        [] => "`phasegate job status` says why".into(),
        names => format!("its latest were {}", names.join(", ")),
    })]
    NoChild { job: Box<JobRef>, latest: Vec<String> },
    #[error("{0} ended without a rollout; `phasegate job status` says why")]
    EndedWithoutRollout(Box<JobRef>),
    #[error("{0} has no rollout yet; `phasegate job explain` says what it waits for")]
    NoRolloutYet(Box<JobRef>),
    #[error(
        "{job} has no node {node:?}{}",
        nearest.as_ref().map(|name| format!("; did you mean {name}?")).unwrap_or_default()
    )]
    NoSuchNode { job: Box<JobRef>, node: String, nearest: Option<String> },
    #[error(transparent)]
    Kind(#[from] kinds::Error),
    #[error(transparent)]
    Request(#[from] RequestError),
}

/// A job and its rollout, as they were when last read.
pub struct Job {
    pub reference: JobRef,
    /// `None` if a rollout was named and no plugin serves its job's kind any more.
    pub served: Option<Served>,
    /// `None` if a rollout was named and its job is gone.
    pub object: Option<Value>,
    pub rollout: Option<NodeRollout>,
    pub host: HostState,
    pub(crate) client: Client,
}

impl Job {
    /// `kind` is any word that kubectl takes for the job's kind. With `noderollout`, `name` is that of a rollout.
    pub async fn find(
        client: Client,
        kinds: &Kinds,
        kind: &str,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Self, Error> {
        match kind.to_lowercase().replace(&format!(".{}", names::GROUP), "").as_str() {
            "noderollout" | "noderollouts" => Self::of_rollout(client, kinds, name).await,
            _ => Self::of_any(client, kinds, kind, namespace, name).await,
        }
    }

    /// Where kinds of several groups answer to a word, it means the one that has a job of this name. So a command goes
    /// on working when a plugin is added for a kind of the same name.
    async fn of_any(
        client: Client,
        kinds: &Kinds,
        word: &str,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Self, Error> {
        let (mut found, mut misses) = (Vec::new(), Vec::new());
        for served in kinds.named(word) {
            match Self::named(client.clone(), served, word, namespace, name).await {
                Ok(job) => found.push(job),
                Err(miss @ Error::NotFound { .. }) => misses.push(miss),
                // A user who may not read a group's jobs cannot have meant one.
                Err(Error::Request(error)) if status_code(&error.cause) == Some(403) => misses.push(error.into()),
                Err(error) => return Err(error),
            }
        }
        if found.len() > 1 {
            let in_full =
                |job: &Self| format!("{}.{}/{name}", job.reference.kind.to_lowercase(), job.reference.kind().group());
            return Err(Error::InSeveralGroups(found.iter().map(in_full).collect()));
        }
        misses.sort_by_key(|miss| match miss {
            Error::NotFound { rollout: Some(_), .. } => 0,
            Error::Request(_) => 1,
            _ => 2,
        });
        found.pop().ok_or_else(|| misses.into_iter().next().unwrap_or_else(|| kinds.unknown(word).into()))
    }

    /// The job that a word for its kind names. Unless the word has the served group, the other controller must have no
    /// job of that name, since the user could have meant that one.
    pub async fn named(
        client: Client,
        served: &Served,
        word: &str,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Self, Error> {
        let found = Self::get(client.clone(), served, namespace, name).await;
        let is_read = matches!(found, Ok(_) | Err(Error::NotFound { .. }));
        let declared = served.declared_api(&client, namespace).filter(|_| is_read && !served.is_in_group(word));
        // A user who may not read the other controller's jobs cannot have meant one.
        let Some(Ok(Some(_))) = OptionFuture::from(declared.as_ref().map(|api| api.get_opt(name))).await else {
            return found;
        };
        let in_full = |group: &str| format!("{}.{group}/{name}", served.kind.kind.to_lowercase());
        let (group, theirs) = (served.kind.kind().group().to_owned(), in_full(&served.kind.declared_group));
        Err(if found.is_ok() {
            Error::Ambiguous { ours: in_full(&group), theirs }
        } else {
            Error::NotOurs { theirs, group }
        })
    }

    pub(crate) async fn get(
        client: Client,
        served: &Served,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Self, Error> {
        namespace.into_iter().chain([name]).try_for_each(check_name)?;
        let kind = &served.kind.kind;
        let object = served.api(&client, namespace).get_opt(name).await;
        let Some(object) = object.map_err(failed(format!("read {kind} {name}")))? else {
            let namespace = served.is_namespaced().then(|| namespace.unwrap_or(client.default_namespace()).into());
            let rollouts = list(&Api::<NodeRollout>::all(client), ListParams::default()).await.unwrap_or_default();
            let left = rollouts
                .into_iter()
                .find(|it| it.spec.job.name == name && it.spec.job.kind().same_resource(&served.kind.kind()));
            let rollout = left.and_then(|rollout| rollout.metadata.name);
            return Err(Error::NotFound { kind: kind.clone(), name: name.into(), namespace, rollout });
        };
        let object = json!(object);
        let reference = ObjectRef::of(&object).into();
        let host = HostState::read(&client, &served.host_namespace).await;
        let mut job =
            Self { client, reference, served: Some(served.clone()), object: Some(object), rollout: None, host };
        job.read_rollout().await?;
        Ok(job)
    }

    async fn of_rollout(client: Client, kinds: &Kinds, name: &str) -> Result<Self, Error> {
        check_name(name)?;
        let rollout =
            Api::<NodeRollout>::all(client.clone()).get(name).await.map_err(failed("read the NodeRollout"))?;
        let reference = rollout.spec.job.clone();
        let served = kinds.of(&reference.kind()).cloned();
        let host = HostState::read(&client, host_namespace(served.as_ref())).await;
        let mut job = Self { client, reference, served, object: None, rollout: Some(rollout), host };
        job.read_object().await?;
        Ok(job)
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    pub fn is_deleting(&self) -> bool {
        self.object.as_ref().is_some_and(|object| object["metadata"]["deletionTimestamp"].is_string())
    }

    pub(crate) fn host_namespace(&self) -> &str {
        host_namespace(self.served.as_ref())
    }

    /// What to say before anything else, unless a host is known to lead.
    pub fn host_warning(&self) -> Option<String> {
        self.host.warning(self.host_namespace())
    }

    pub(crate) async fn read_object(&mut self) -> Result<(), RequestError> {
        let Some(served) = &self.served else { return Ok(()) };
        let JobRef { namespace, name, uid, .. } = &self.reference;
        let object = served.api(&self.client, namespace.as_deref()).get_opt(name).await;
        let object = object.map_err(failed(format!("read {}", self.reference)))?;
        self.object = object.filter(|object| object.metadata.uid.as_ref() == Some(uid)).map(|object| json!(object));
        Ok(())
    }

    pub(crate) async fn read_rollout(&mut self) -> Result<(), RequestError> {
        if self.is_node_job() {
            let rollout = Api::all(self.client.clone()).get_opt(&NodeRollout::name_for(&self.reference)).await;
            self.rollout = rollout.map_err(failed("read the job's NodeRollout"))?;
        }
        Ok(())
    }

    pub fn is_node_job(&self) -> bool {
        self.served.as_ref().is_none_or(Served::has_rollouts)
    }

    pub fn has_children(&self) -> bool {
        self.served.as_ref().is_some_and(|served| served.kind.children.is_some())
    }

    pub fn is_standing(&self) -> bool {
        self.served.as_ref().is_some_and(|served| served.kind.standing)
    }

    pub(crate) fn task_selector(&self) -> String {
        format!("{}={}", names::label::JOB_UID, self.reference.uid)
    }

    /// Reads the rollout's tasks as they are now. Returns `None` if the job has no rollout.
    pub async fn rollout_state(&self) -> Result<Option<RolloutState>, RequestError> {
        let Some(rollout) = self.rollout.clone() else { return Ok(None) };
        let own = ListParams::default().labels(&self.task_selector());
        let tasks = list(&Api::<NodeTask>::all(self.client.clone()), own).await;
        Ok(Some(RolloutState::new(rollout, tasks.map_err(failed("list the job's NodeTasks"))?)))
    }

    /// The error for an operation that needs a rollout, when the job has none.
    pub(crate) fn why_no_rollout(&self) -> Error {
        let job = self.reference.clone().into();
        match self.succeeded() {
            _ if !self.is_node_job() => Error::NotANodeJob(job),
            Some(_) => Error::EndedWithoutRollout(job),
            None => Error::NoRolloutYet(job),
        }
    }

    pub fn phase(&self) -> &str {
        self.served.as_ref().zip(self.object.as_ref()).map_or("", |(served, object)| served.kind.phase_of(object))
    }

    /// Reads the job again until the host has caught up with it, for a command that follows `kubectl apply` at once.
    pub(crate) async fn wait_for_host(&mut self, has_caught_up: impl Fn(&Self) -> bool) -> Result<(), Error> {
        let deadline = Instant::now() + HOST_LAG_TIMEOUT;
        while !has_caught_up(self) && Instant::now() < deadline {
            sleep(POLL_INTERVAL).await;
            self.read_object().await?;
            self.read_rollout().await?;
        }
        Ok(())
    }

    /// Whether the plugin of a standing job has taken in all that was asked of it.
    pub(crate) fn is_answered(&self) -> bool {
        !self.phase().is_empty() && !self.object.as_ref().is_some_and(has_unanswered_request)
    }

    /// Whether the job succeeded, or `None` until it has ended.
    pub fn succeeded(&self) -> Option<bool> {
        let (Some(served), Some(object)) = (&self.served, &self.object) else {
            return Some(self.rollout.as_ref()?.conclusion()?.ending == Ending::Succeeded);
        };
        succeeded(&served.kind, object)
    }
}

/// Whether a job succeeded, or `None` until it has ended.
pub(crate) fn succeeded(kind: &JobKind, job: &Value) -> Option<bool> {
    if kind.standing && has_unanswered_request(job) {
        return None;
    }
    let phase = kind.phase_of(job).to_owned();
    let has_ended = kind.is_final(&phase) || kind.succeeded.contains(&phase);
    if kind.failed.contains(&phase) { Some(false) } else { has_ended.then_some(true) }
}

/// A standing job can run again, so its phase says nothing while an edit or a request has yet to be taken in.
fn has_unanswered_request(job: &Value) -> bool {
    let metadata = &job["metadata"];
    let by_host = metadata["annotations"][annotation::OBSERVED_GENERATION].as_str().and_then(|it| it.parse().ok());
    let observed: Option<i64> = job["status"]["observedGeneration"].as_i64().or(by_host);
    observed.is_some_and(|observed| metadata["generation"] != observed)
        || [annotation::RETRY, annotation::CANCELLED].iter().any(|key| !metadata["annotations"][key].is_null())
}

fn host_namespace(served: Option<&Served>) -> &str {
    served.map_or(names::DEFAULT_NAMESPACE, |served| &served.host_namespace)
}

/// Names go into request paths, so one must not be able to change the path.
pub(crate) fn check_name(name: &str) -> Result<(), Error> {
    let is_plain = name.chars().all(|character| matches!(character, 'a'..='z' | '0'..='9' | '.' | '-'));
    if is_plain && name.starts_with(char::is_alphanumeric) { Ok(()) } else { Err(Error::InvalidName(name.into())) }
}

/// A node's position among a rollout's targets.
pub(crate) fn position(state: &RolloutState, node: &str) -> Result<usize, Error> {
    state.position(node).ok_or_else(|| {
        let spec = &state.rollout().spec;
        let nearest = yaml::nearest(node, spec.targets.iter().map(|target| target.name.as_str())).map(Into::into);
        Error::NoSuchNode { job: spec.job.clone().into(), node: node.into(), nearest }
    })
}
