//! Finds the job that a command is about, and its rollout.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use kube::api::ListParams;
use kube::{Api, Client};
use phasegate_api::{JobRef, NodeRollout, NodeTask, names, yaml};
use phasegate_contract::ObjectRef;
use phasegate_rollout::Board;
use serde_json::Value;

use super::kinds::{Kinds, Served, failed, list};
use crate::global::{Global, read_input};

#[derive(clap::Args)]
pub struct JobName {
    /// The job, as KIND/NAME or KIND NAME, or its NodeRollout/NAME
    #[arg(value_name = "KIND/NAME", num_args = 1..=2, required_unless_present = "filename")]
    words: Vec<String>,
    /// The job's manifest in place of its name; - reads standard input
    #[arg(short, long, value_name = "FILE", conflicts_with = "words")]
    filename: Option<PathBuf>,
}

/// A job and its rollout, as they were when read.
pub struct Subject {
    pub client: Client,
    pub reference: JobRef,
    /// `None` if a rollout was named and no plugin serves its job's kind any more.
    pub served: Option<Served>,
    /// `None` if a rollout was named and its job is gone.
    pub job: Option<Value>,
    pub rollout: Option<NodeRollout>,
}

impl JobName {
    pub async fn find(&self, global: &Global) -> Result<Subject> {
        let client = global.client().await?;
        let kinds = Kinds::discover(&client).await?;
        if let Some(path) = &self.filename {
            let mut jobs = jobs_in(path, &kinds, global)?;
            ensure!(jobs.len() == 1, "{} holds {} jobs; name one as KIND/NAME", path.display(), jobs.len());
            let (served, job) = jobs.remove(0);
            let ObjectRef { namespace, name, .. } = ObjectRef::of(&job);
            return Subject::of_job(client, served, namespace.as_deref(), &name).await;
        }
        let (kind, name) = match self.words.as_slice() {
            [kind, name] => (kind.as_str(), name.as_str()),
            [word] => word.split_once('/').with_context(|| format!("write the job as KIND/{word}"))?,
            _ => bail!("name the job as KIND/NAME"),
        };
        let short = kind.to_lowercase().replace(&format!(".{}", names::GROUP), "");
        match short.as_str() {
            "noderollout" | "noderollouts" => Subject::of_rollout(client, &kinds, name).await,
            _ => Subject::of_job(client, kinds.named(kind)?, global.namespace.as_deref(), name).await,
        }
    }
}

/// The documents of a file that are jobs, each with the namespace that kubectl would give it.
pub fn jobs_in<'a>(path: &Path, kinds: &'a Kinds, global: &Global) -> Result<Vec<(&'a Served, Value)>> {
    let documents: Vec<Value> = yaml::all(read_input(path)?).with_context(|| path.display().to_string())?;
    let unlisted = |document: Value| match &document["items"] {
        Value::Array(items) => items.clone(),
        _ => vec![document],
    };
    let (mut jobs, mut other_kind) = (Vec::new(), None);
    for mut document in documents.into_iter().flat_map(unlisted) {
        let reference = ObjectRef::of(&document);
        let is_object = !reference.kind.is_empty() && !reference.api_version.is_empty();
        ensure!(is_object, "{}: a document has no apiVersion or no kind", path.display());
        let Some(served) = kinds.of(&reference.kind()) else {
            other_kind = Some(format!("{}.{}", reference.kind, reference.kind().group()));
            continue;
        };
        ensure!(document["metadata"].is_object(), "{}: the {} has no metadata", path.display(), reference.kind);
        match (&reference.namespace, global.namespace.as_ref().filter(|_| served.is_namespaced())) {
            (Some(own), Some(flag)) if own != flag => bail!("{reference} is not in the namespace {flag} that -n names"),
            (None, Some(flag)) => document["metadata"]["namespace"] = flag.as_str().into(),
            _ => {}
        }
        jobs.push((served, document));
    }
    match other_kind {
        _ if !jobs.is_empty() => Ok(jobs),
        Some(kind) => Err(kinds.unknown(kind.trim_end_matches('.')).into()),
        None => bail!("{} holds no job", path.display()),
    }
}

/// Names go into request paths, where they must stay names.
pub fn check_name(name: &str) -> Result<()> {
    let is_plain = name.chars().all(|character| matches!(character, 'a'..='z' | '0'..='9' | '.' | '-'));
    let is_valid = is_plain && name.starts_with(char::is_alphanumeric);
    ensure!(is_valid, "{name:?} is not a valid name; use lower-case letters, digits, - and .");
    Ok(())
}

impl Subject {
    async fn of_job(client: Client, served: &Served, namespace: Option<&str>, name: &str) -> Result<Self> {
        namespace.into_iter().chain([name]).try_for_each(check_name)?;
        let kind = &served.kind.kind;
        let job = served.api(&client, namespace).get_opt(name).await;
        let Some(job) = job.map_err(|error| failed(&format!("read {kind} {name}"), &error))? else {
            let namespace = namespace.unwrap_or(client.default_namespace());
            let place = if served.is_namespaced() { format!(" in namespace {namespace}") } else { String::new() };
            let rollouts = list(&Api::<NodeRollout>::all(client), ListParams::default()).await.unwrap_or_default();
            let left = rollouts.into_iter().find(|it| (&it.spec.job.kind, it.spec.job.name.as_str()) == (kind, name));
            let hint = left.and_then(|it| it.metadata.name).map(|it| format!("; its noderollout/{it} remains"));
            bail!("there is no {kind} {name}{place}{}", hint.unwrap_or_default());
        };
        let job = serde_json::to_value(job)?;
        let reference = ObjectRef::of(&job).into();
        let mut subject = Self { client, reference, served: Some(served.clone()), job: Some(job), rollout: None };
        subject.read_rollout().await?;
        Ok(subject)
    }

    async fn of_rollout(client: Client, kinds: &Kinds, name: &str) -> Result<Self> {
        check_name(name)?;
        let rollout = Api::<NodeRollout>::all(client.clone()).get(name).await;
        let rollout = rollout.map_err(|error| failed("read the NodeRollout", &error))?;
        let reference = rollout.spec.job.clone();
        let served = kinds.of(&reference.kind()).cloned();
        let mut subject = Self { client, reference, served, job: None, rollout: Some(rollout) };
        subject.read_job().await?;
        Ok(subject)
    }

    pub async fn read_job(&mut self) -> Result<()> {
        let Some(served) = &self.served else { return Ok(()) };
        let JobRef { namespace, name, uid, .. } = &self.reference;
        let job = served.api(&self.client, namespace.as_deref()).get_opt(name).await;
        let job = job.map_err(|error| failed(&format!("read {}", self.reference), &error))?;
        self.job = job.filter(|job| job.metadata.uid.as_ref() == Some(uid)).map(serde_json::to_value).transpose()?;
        Ok(())
    }

    pub async fn read_rollout(&mut self) -> Result<()> {
        if self.has_rollouts() {
            let rollout = Api::all(self.client.clone()).get_opt(&NodeRollout::name_for(&self.reference)).await;
            self.rollout = rollout.map_err(|error| failed("read the job's NodeRollout", &error))?;
        }
        Ok(())
    }

    pub fn has_rollouts(&self) -> bool {
        self.served.as_ref().is_none_or(Served::has_rollouts)
    }

    pub fn task_selector(&self) -> String {
        format!("{}={}", names::label::JOB_UID, self.reference.uid)
    }

    /// The rollout with its tasks as they are now.
    pub async fn board(&self) -> Result<Option<Board>> {
        let Some(rollout) = self.rollout.clone() else { return Ok(None) };
        let own = ListParams::default().labels(&self.task_selector());
        let tasks = list(&Api::<NodeTask>::all(self.client.clone()), own).await;
        Ok(Some(Board::new(rollout, tasks.map_err(|error| failed("list the job's NodeTasks", &error))?)))
    }

    pub fn phase(&self) -> &str {
        self.served.as_ref().zip(self.job.as_ref()).map_or("", |(served, job)| served.kind.phase_of(job))
    }

    /// Whether the job succeeded, once it has come to an end.
    pub fn outcome(&self) -> Option<bool> {
        let (Some(served), Some(_)) = (&self.served, &self.job) else {
            return Some(self.rollout.as_ref()?.conclusion()?.ending == phasegate_contract::Ending::Succeeded);
        };
        let (kind, phase) = (&served.kind, self.phase().to_owned());
        let has_ended = kind.is_final(&phase) || kind.succeeded.contains(&phase);
        if kind.failed.contains(&phase) { Some(false) } else { has_ended.then_some(true) }
    }

    /// How to name it in a further command.
    pub fn argument(&self) -> String {
        let JobRef { kind, namespace, name, .. } = &self.reference;
        match (&self.job, namespace) {
            (None, _) => format!("noderollout/{}", NodeRollout::name_for(&self.reference)),
            (Some(_), None) => format!("{}/{name}", kind.to_lowercase()),
            (Some(_), Some(namespace)) => format!("{}/{name} -n {namespace}", kind.to_lowercase()),
        }
    }
}

/// Where a node is in a job's rollout.
pub fn position(board: &Board, node: &str) -> Result<usize> {
    board.position(node).with_context(|| {
        let spec = &board.rollout().spec;
        let nearest = yaml::nearest(node, spec.targets.iter().map(|target| target.name.as_str()));
        let hint = nearest.map(|name| format!("; did you mean {name}?")).unwrap_or_default();
        format!("{} has no node {node:?}{hint}", spec.job)
    })
}
