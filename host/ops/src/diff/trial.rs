//! Makes the calls that the host would make about one job, with two versions of a plugin.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Node;
use phasegate_api::{GuardMode, JobRef, NodeRollout, World};
use phasegate_cluster::{Interest, Object, Store, kind_of, scope};
use phasegate_contract::{JobKind, Kind, Progress, StepResult};
use phasegate_controller::{Observer, rollouts};
use phasegate_sandbox::{Call, CallError, Env, Plugin};
use serde_json::{Value, json};
use tokio::time::timeout;

const LIST_DEADLINE: Duration = Duration::from_secs(30);
/// Nodes in one call, so that a large fleet stays within a plugin's limits.
const BATCH: usize = 200;
/// How often a difference is tried again because the cluster changed between the two calls.
const RETRIES: usize = 3;

pub struct Versions {
    pub live: Option<Plugin>,
    pub candidate: Plugin,
}

impl Versions {
    pub fn concern(&self, kind: &JobKind) -> bool {
        self.live.iter().chain([&self.candidate]).any(|plugin| has_a_say(plugin, kind))
    }
}

fn has_a_say(plugin: &Plugin, kind: &JobKind) -> bool {
    match &plugin.manifest().job {
        Some(own) => own.kind().same_resource(&kind.kind()),
        None => plugin.config().mode == GuardMode::Enforce && plugin.config().guards(&kind.kind()),
    }
}

pub struct Change {
    pub call: String,
    pub live: Value,
    pub candidate: Value,
}

/// A live job.
pub struct Subject {
    pub job: JobRef,
    object: Arc<Object>,
    kind: Arc<JobKind>,
    /// Of the kind's owner.
    world: World,
}

type Target = (Arc<Object>, Vec<StepResult>);

enum Question {
    Phase,
    Passage,
    Plan,
    Verdicts { frozen: Arc<str>, targets: Vec<Target> },
    Tasks { frozen: Arc<str>, targets: Vec<Target>, stage: String },
}

impl Subject {
    pub async fn all(observer: &Observer, kind: &Arc<JobKind>, world: World) -> Result<Vec<Self>> {
        let mut jobs = listed(observer, kind.kind()).await?.all();
        jobs.sort_by_key(|job| job.key());
        let subject = |object: Arc<Object>| Self { job: object.reference().into(), object, kind: kind.clone(), world };
        Ok(jobs.into_iter().map(subject).collect())
    }

    /// `kinds` are all job kinds, whose sensitive fields must not be printed.
    pub async fn changes(
        &self,
        observer: &Observer,
        versions: &Versions,
        kinds: &[Arc<JobKind>],
    ) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        for question in self.questions(observer, versions.candidate.world() == World::Guard).await? {
            let now = Timestamp::now();
            let ask = async |plugin| self.ask(observer, plugin, &question, now, kinds).await;
            let mut live = ask(versions.live.as_ref()).await?;
            for retry in 0..=RETRIES {
                let candidate = ask(Some(&versions.candidate)).await?;
                if candidate == live {
                    break;
                }
                let earlier = std::mem::replace(&mut live, ask(versions.live.as_ref()).await?);
                if earlier == live || retry == RETRIES {
                    changes.push(Change { call: self.title(&question), live, candidate });
                    break;
                }
            }
        }
        Ok(changes)
    }

    async fn questions(&self, observer: &Observer, is_guard: bool) -> Result<Vec<Question>> {
        let job = self.object.value();
        let phase = self.kind.phase_of(&job);
        let is_open = !self.kind.is_final(phase) && !self.object.deleting;
        let mut questions: Vec<_> = (!is_guard).then_some(Question::Phase).into_iter().collect();
        if self.world != World::NodeJob {
            // A guard holds only the start of such a job.
            questions.extend((is_guard && is_open && phase.is_empty()).then_some(Question::Passage));
            return Ok(questions);
        }
        let stored = listed(observer, kind_of::<NodeRollout>()).await?.peek(None, &NodeRollout::name_for(&self.job));
        let published = timeout(LIST_DEADLINE, rollouts::publish_stored(&observer.host, &self.job)).await;
        published.context("cannot list NodeTasks")?;
        if !is_open {
            return Ok(questions);
        }
        questions.push(Question::Passage);
        let Some(rollout) = stored.map(|rollout| rollout.view::<NodeRollout>()).transpose()? else {
            questions.extend((!is_guard).then_some(Question::Plan));
            return Ok(questions);
        };
        let frozen: Arc<str> = rollout.spec.frozen_job.to_string().into();
        for targets in self.unfinished_targets(observer, &rollout).await?.chunks(BATCH) {
            questions.push(Question::Verdicts { frozen: frozen.clone(), targets: targets.into() });
            for stage in rollout.spec.stages.iter().filter(|_| !is_guard) {
                let (frozen, targets, stage) = (frozen.clone(), targets.into(), stage.name.clone());
                questions.push(Question::Tasks { frozen, targets, stage });
            }
        }
        Ok(questions)
    }

    async fn unfinished_targets(&self, observer: &Observer, rollout: &NodeRollout) -> Result<Vec<Target>> {
        let nodes = listed(observer, kind_of::<Node>()).await?;
        let progress = observer.host.board.read(&self.job.uid, &Interest::new());
        let progress: Progress = progress.map(|json| serde_json::from_str(&json)).transpose()?.unwrap_or_default();
        let known: std::collections::HashMap<_, _> = progress.nodes.iter().map(|node| (&node.name, node)).collect();
        let targets = rollout.spec.targets.iter().filter_map(|target| match known.get(&target.name) {
            Some(node) if node.state.is_final() => None,
            node => Some((nodes.peek(None, &target.name)?, node.map(|node| node.results.clone()).unwrap_or_default())),
        });
        Ok(targets.collect())
    }

    async fn ask(
        &self,
        observer: &Observer,
        plugin: Option<&Plugin>,
        question: &Question,
        now: Timestamp,
        kinds: &[Arc<JobKind>],
    ) -> Result<Value> {
        let Some(plugin) = plugin.filter(|plugin| has_a_say(plugin, &self.kind)) else { return Ok(silence(question)) };
        let call = async |env: &Env| {
            let (env, job) = (&Env { now, ..env.clone() }, self.object.json());
            match question {
                Question::Phase if self.object.deleting => untyped(plugin.finalize(env, job, &[]).await),
                Question::Phase => untyped(plugin.handle_phase(env, job, &[]).await),
                Question::Passage => untyped(plugin.can_downstream_phase(env, job).await),
                Question::Plan => untyped(plugin.plan_rollout(env, job).await),
                Question::Verdicts { frozen, targets } => {
                    let nodes = targets.iter().map(|(node, _)| node.json()).collect();
                    untyped(plugin.validate_nodes(env, frozen.clone(), nodes).await)
                }
                Question::Tasks { frozen, targets, stage } => {
                    let targets = targets.iter().map(|(node, earlier)| (node.json(), earlier.clone())).collect();
                    untyped(plugin.plan_tasks(env, frozen.clone(), stage, targets).await)
                }
            }
        };
        match observer.call(&self.job, &self.kind, call).await {
            Call { result: Err(CallError::Unavailable(why)), .. } => bail!("cannot try {}: {why}", self.job),
            Call { record, .. } => Ok(record.outcome(kinds).into()),
        }
    }

    fn title(&self, question: &Question) -> String {
        match question {
            Question::Phase if self.object.deleting => "finalize".into(),
            Question::Phase => "handle-phase".into(),
            Question::Passage => "can-downstream-phase".into(),
            Question::Plan => "plan-rollout".into(),
            Question::Verdicts { .. } => "validate-nodes".into(),
            Question::Tasks { stage, .. } => format!("plan-tasks for stage {stage}"),
        }
    }
}

/// What holds when a plugin has no say.
fn silence(question: &Question) -> Value {
    match question {
        Question::Passage => json!({"passage": "open"}),
        Question::Verdicts { targets, .. } => {
            json!({"verdicts": targets.iter().map(|(node, _)| (node.name.clone(), "accept")).collect::<Value>()})
        }
        Question::Phase | Question::Plan | Question::Tasks { .. } => json!({}),
    }
}

fn untyped<T>(Call { result, record }: Call<T>) -> Call<()> {
    Call { result: result.map(drop), record }
}

async fn listed(observer: &Observer, kind: Kind) -> Result<Arc<Store>> {
    let store = observer.host.cache.store(&scope(kind.clone()));
    if timeout(LIST_DEADLINE, store.synced()).await.is_err() {
        bail!("cannot list {kind}: {}", store.unavailable().map(|cause| cause.0).unwrap_or_default());
    }
    Ok(store)
}
