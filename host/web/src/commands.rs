//! Steering, in two requests. The first works out what would happen and keeps that. The second does just that, so what a
//! person has confirmed is what is done, whatever the job has done in between.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use parking_lot::Mutex;
use phasegate_api::{JobRef, yaml};
use phasegate_contract::ObjectRef;
use phasegate_ops::copy::Created;
use phasegate_ops::job::Job;
use phasegate_ops::retry::{self, Retry};
use phasegate_ops::revert::{Revert, Revertible};
use phasegate_ops::set::{Amendment, Changes};
use phasegate_ops::signature::Signature;
use phasegate_ops::steer::{Action, Steering};
use phasegate_ops::{node, standing};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::app::App;
use crate::consequences;
use crate::failure::Failure;
use crate::guard::random_word;

const CONFIRM_WITHIN: Duration = Duration::from_secs(600);
const MAX_PENDING: usize = 16;

#[derive(Deserialize)]
#[serde(tag = "command", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(crate) enum Request {
    Pause {
        job: JobRef,
    },
    Resume {
        job: JobRef,
    },
    Cancel {
        job: JobRef,
    },
    /// Without either, it approves what waits now.
    Approve {
        job: JobRef,
        #[serde(default)]
        waves: Vec<u32>,
        #[serde(default)]
        nodes: Vec<String>,
    },
    Skip {
        job: JobRef,
        nodes: Vec<String>,
    },
    Set {
        job: JobRef,
        fields: Box<Fields>,
    },
    /// `everything` is `--unfinished`, or `--all` for a job that runs other jobs.
    Retry {
        job: JobRef,
        everything: bool,
    },
    Revert {
        job: JobRef,
    },
    /// With the job that still holds the node, if one does.
    Release {
        node: String,
        job: Option<JobRef>,
    },
}

/// The form of `set`, as it was typed. An empty field changes nothing.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Fields {
    wave: String,
    concurrency: String,
    failure_tolerance: String,
    soak: String,
    windows: String,
    waves: String,
}

enum Prepared {
    Steering(Steering),
    Standing(Job, Action),
    RetryInPlace { job: Job, all: bool },
    Retry(Retry),
    Revert(Revert),
    Release(String),
}

/// What has been prepared and not confirmed, oldest first, each with its ID.
#[derive(Default)]
pub(crate) struct Pending(Mutex<VecDeque<(String, Instant, Box<Prepared>)>>);

#[derive(Serialize)]
pub(crate) struct Proposal {
    id: String,
    /// What will happen, in sentences.
    consequences: Vec<String>,
}

#[derive(Deserialize)]
pub(crate) struct Confirmation {
    id: String,
    #[serde(default)]
    reason: String,
}

#[derive(Default, Serialize)]
pub(crate) struct Done {
    created: Option<JobRef>,
    warning: Option<String>,
}

pub(crate) async fn prepare(
    State(app): State<Arc<App>>,
    Extension(pending): Extension<Arc<Pending>>,
    Json(request): Json<Request>,
) -> Result<Json<Proposal>, Failure> {
    let ((consequences, mut prepared), id) = (Prepared::of(&app, request).await?, random_word()?);
    // Nobody is asked to confirm what the API server would refuse them.
    prepared.commit(&app, &Signature::for_dry_run(&app.options.client).await?).await?;
    let mut pending = pending.0.lock();
    pending.push_back((id.clone(), Instant::now(), prepared.into()));
    if pending.len() > MAX_PENDING {
        pending.pop_front();
    }
    Ok(Json(Proposal { id, consequences }))
}

pub(crate) async fn commit(
    State(app): State<Arc<App>>,
    Extension(pending): Extension<Arc<Pending>>,
    Json(Confirmation { id, reason }): Json<Confirmation>,
) -> Result<Json<Done>, Failure> {
    let signature = Signature::new(&app.options.client, &reason).await?;
    let prepared = {
        let mut pending = pending.0.lock();
        let place = pending.iter().position(|(known, since, _)| *known == id && since.elapsed() < CONFIRM_WITHIN);
        place.and_then(|place| pending.remove(place))
    };
    let gone =
        || Failure(StatusCode::GONE, "this confirmation is too old or has been used; close it, and ask again".into());
    Ok(Json(prepared.ok_or_else(gone)?.2.commit(&app, &signature).await?))
}

impl Prepared {
    async fn of(app: &App, request: Request) -> Result<(Vec<String>, Self)> {
        let (reference, action) = match request {
            Request::Pause { job } => (job, Action::Pause),
            Request::Resume { job } => (job, Action::Resume),
            Request::Cancel { job } => (job, Action::Cancel),
            Request::Approve { job, waves, .. } if !waves.is_empty() => (job, Action::ApproveWaves(waves)),
            Request::Approve { job, nodes, .. } if !nodes.is_empty() => (job, Action::ApproveNodes(nodes)),
            Request::Approve { job, .. } => (job, Action::ApproveWaiting),
            Request::Skip { job, nodes } => {
                ensure!(!nodes.is_empty(), "name at least one node");
                (job, Action::Skip(nodes))
            }
            Request::Set { job, fields } => (job, Action::Set(fields.changes()?)),
            Request::Retry { job, everything } => return Self::retry(find(app, &job).await?, everything).await,
            Request::Revert { job } => {
                let job = find(app, &job).await?;
                let revert = Revertible::check(&job, None).await?.prepare(&app.planner().await?).await?;
                return Ok((consequences::of_revert(&revert)?, Self::Revert(revert)));
            }
            Request::Release { node, job: Some(job) } => {
                (job, Action::Set(Changes { release: vec![node], ..Changes::default() }))
            }
            Request::Release { node, job: None } => {
                let broken = node::broken(&app.options.client, &node).await?;
                return Ok((consequences::of_release(&node, &broken), Self::Release(node)));
            }
        };
        let job = find(app, &reference).await?;
        if standing::takes(&job, &action) {
            return Ok((consequences::for_standing(&job, &action), Self::Standing(job, action)));
        }
        let steering = Steering::prepare(job, action).await?;
        Ok((consequences::of_steering(&steering), Self::Steering(steering)))
    }

    async fn retry(job: Job, everything: bool) -> Result<(Vec<String>, Self)> {
        if job.is_standing() {
            return Ok((consequences::of_retry_in_place(everything), Self::RetryInPlace { job, all: everything }));
        }
        let retry = Retry::prepare(&job, retry::Options { with_unfinished: everything, name: None }).await?;
        Ok((consequences::of_retry(&retry), Self::Retry(retry)))
    }

    async fn commit(&mut self, app: &App, signature: &Signature) -> Result<Done> {
        let made = |Created { job, warning }| Done { created: Some(ObjectRef::of(&json!(job)).into()), warning };
        match self {
            Self::Steering(steering) => steering.commit(signature).await?,
            Self::Standing(job, action) => drop(standing::steer(job, action.clone(), signature).await?),
            Self::RetryInPlace { job, all } => standing::retry(job, *all, signature).await?,
            Self::Retry(retry) => return Ok(made(retry.commit(signature).await?)),
            Self::Revert(revert) => return Ok(made(revert.commit(signature).await?)),
            Self::Release(name) => drop(node::release(app.options.client.clone(), name, signature).await?),
        }
        Ok(Done::default())
    }
}

/// The very job that the page showed, as the cluster has it now.
async fn find(app: &App, reference: &JobRef) -> Result<Job> {
    let kinds = app.options.mirror.read().kinds.clone();
    let kind = format!("{}.{}", reference.kind, reference.kind().group());
    let job =
        Job::find(app.options.client.clone(), &kinds, &kind, reference.namespace.as_deref(), &reference.name).await?;
    ensure!(
        job.reference.uid == reference.uid,
        "{reference} was deleted, and another job has its name; look at that one first"
    );
    Ok(job)
}

impl Fields {
    fn changes(&self) -> Result<Changes> {
        let policy = Amendment {
            wave: field("the wave", &self.wave)?,
            concurrency: field("the concurrency", &self.concurrency)?,
            failure_tolerance: field("the failure tolerance", &self.failure_tolerance)?,
            soak: field("the soak", &self.soak)?,
            windows: field("the windows", &self.windows)?,
            waves: field("the waves", &self.waves)?,
        };
        ensure!(policy != Amendment { wave: policy.wave, ..Amendment::default() }, "fill in what is to change");
        ensure!(
            policy.wave.is_none() || policy.waves.is_none(),
            "change one wave or replace the waves, not both at once"
        );
        Ok(Changes { policy, ..Changes::default() })
    }
}

fn field<T: DeserializeOwned>(name: &str, text: &str) -> Result<Option<T>> {
    let given = Some(text.trim()).filter(|text| !text.is_empty());
    given.map(yaml::one).transpose().map_err(|error| anyhow!("{error}")).with_context(|| name.to_owned())
}
