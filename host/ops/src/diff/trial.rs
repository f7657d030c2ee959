//! Makes the calls that the host would make about one job, with two versions of a plugin.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Node;
use phasegate_api::{GuardMode, JobRef, NodeRollout, World};
use phasegate_cluster::{Object, Store, kind_of, scope};
use phasegate_contract::{JobKind, Kind, ObjectRef};
use phasegate_controller::{Calls, Observer, inputs, rollouts};
use phasegate_sandbox::schema::Preview;
use phasegate_sandbox::{Env, Plugin, Question};
use serde_json::{Value, json};
use tokio::time::error::Elapsed;
use tokio::time::timeout;

const LIST_DEADLINE: Duration = Duration::from_secs(30);
/// How often a difference is tried again because the cluster changed between the two calls.
const RETRIES: usize = 3;

/// Why the live jobs could not be tried.
#[derive(Debug, thiserror::Error)]
pub enum JobsError {
    #[error("cannot list {kind}: {why}")]
    Unlisted { kind: Kind, why: String },
    #[error("cannot list NodeTasks")]
    TasksUnlisted(#[source] Elapsed),
    /// Something that the plugin reads about this job could not be listed.
    #[error("cannot try {job}: {why}")]
    Unreadable { job: String, why: String },
}

pub struct Versions {
    pub live: Option<Plugin>,
    pub candidate: Plugin,
}

impl Versions {
    pub fn concern(&self, kind: &JobKind) -> bool {
        self.live.iter().chain([&self.candidate]).any(|plugin| takes_part(plugin, kind))
    }
}

/// Whether a plugin owns the kind, or guards it with answers that count.
fn takes_part(plugin: &Plugin, kind: &JobKind) -> bool {
    match &plugin.manifest().job {
        Some(own) => own.kind().same_resource(&kind.kind()),
        None => plugin.config().mode == GuardMode::Enforce && plugin.config().guards_job(kind),
    }
}

pub struct Change {
    pub call: String,
    pub live: Value,
    pub candidate: Value,
}

/// A live job that both versions are asked about.
pub struct TriedJob<'a> {
    pub job: JobRef,
    object: Arc<Object>,
    kind: Arc<JobKind>,
    /// Of the kind's owner.
    world: World,
    preview: Option<&'a Preview>,
}

impl<'a> TriedJob<'a> {
    pub async fn all(
        observer: &Observer,
        kind: &Arc<JobKind>,
        world: World,
        preview: Option<&'a Preview>,
    ) -> Result<Vec<Self>, JobsError> {
        let mut jobs = listed(observer, preview.map_or_else(|| kind.kind(), |it| it.listed_as.clone())).await?.all();
        jobs.sort_by_key(|job| job.key());
        let subject =
            |object: Arc<Object>| Self { job: object.reference().into(), object, kind: kind.clone(), world, preview };
        Ok(jobs.into_iter().map(subject).collect())
    }

    /// `kinds` are all job kinds, whose sensitive fields must not be printed.
    pub async fn changes(
        &self,
        observer: &Observer,
        versions: &Versions,
        kinds: &[Arc<JobKind>],
    ) -> Result<Vec<Change>, JobsError> {
        let mut changes = Vec::new();
        for (question, as_served) in self.questions(observer, versions.candidate.world()).await? {
            let now = Timestamp::now();
            let ask = async |plugin, question| self.ask(observer, plugin, question, now, kinds).await;
            let mut live = ask(versions.live.as_ref(), &question).await?;
            for retry in 0..=RETRIES {
                let candidate = ask(Some(&versions.candidate), &as_served).await?;
                if candidate == live {
                    break;
                }
                let earlier = std::mem::replace(&mut live, ask(versions.live.as_ref(), &question).await?);
                if earlier == live || retry == RETRIES {
                    changes.push(Change { call: title(&question), live, candidate });
                    break;
                }
            }
        }
        Ok(changes)
    }

    /// Each question for the live version, and the same for the candidate.
    async fn questions(&self, observer: &Observer, asked: World) -> Result<Vec<(Question, Question)>, JobsError> {
        let job = inputs::live_job(&self.object, &self.kind, self.world);
        let mut work = None;
        if self.world == World::NodeJob {
            let rollouts = listed(observer, kind_of::<NodeRollout>()).await?;
            let published = timeout(LIST_DEADLINE, rollouts::publish_stored(&observer.host, &self.job)).await;
            published.map_err(JobsError::TasksUnlisted)?;
            if job.may_dispatch() && rollouts.peek(None, &NodeRollout::name_for(&self.job)).is_some() {
                let _nodes = listed(observer, kind_of::<Node>()).await?;
                work = inputs::remaining_work(&observer.host, &self.job, usize::MAX);
            }
        }
        let served = self.preview.map_or_else(|| job.clone(), |preview| job.served_under(preview));
        Ok(job.questions(asked, work.as_ref()).into_iter().zip(served.questions(asked, work.as_ref())).collect())
    }

    async fn ask(
        &self,
        observer: &Observer,
        plugin: Option<&Plugin>,
        question: &Question,
        now: Timestamp,
        kinds: &[Arc<JobKind>],
    ) -> Result<Value, JobsError> {
        let Some(plugin) = plugin.filter(|plugin| takes_part(plugin, &self.kind)) else {
            return Ok(outcome_without_plugin(question));
        };
        let ask = |calls: Arc<Calls>| async move { question.ask(plugin, &Env { now, ..calls.env.clone() }).await };
        let record = observer.dry_run(&self.job, &self.kind, ask).await.record;
        match record.error() {
            Some(error) if error.is_transient() => {
                Err(JobsError::Unreadable { job: self.job.to_string(), why: error.to_string() })
            }
            _ => Ok(record.outcome(kinds).into()),
        }
    }
}

fn title(question: &Question) -> String {
    let stage = question.stage().map(|stage| format!(" for stage {stage}")).unwrap_or_default();
    format!("{}{stage}", question.function())
}

/// What stands in for the answer of a version that does not exist, or that has no part in the job.
fn outcome_without_plugin(question: &Question) -> Value {
    match question {
        Question::CanDownstreamPhase { .. } => json!({"passage": "open"}),
        Question::RejectJob { .. } => json!({"rejection": null}),
        Question::ValidateNodes { nodes, .. } => {
            let name = |node: &str| ObjectRef::of(&serde_json::from_str(node).unwrap_or_default()).name;
            json!({"verdicts": nodes.iter().map(|node| (name(node), "accept")).collect::<Value>()})
        }
        _ => json!({}),
    }
}

async fn listed(observer: &Observer, kind: Kind) -> Result<Arc<Store>, JobsError> {
    let store = observer.host.cache.store(&scope(kind.clone()));
    if timeout(LIST_DEADLINE, store.synced()).await.is_err() {
        return Err(JobsError::Unlisted {
            kind,
            why: store.unavailable(&phasegate_cluster::Interest::new()).map(|cause| cause.0).unwrap_or_default(),
        });
    }
    Ok(store)
}
