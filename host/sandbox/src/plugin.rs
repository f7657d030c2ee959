//! A component with its configuration, and the calls that it answers.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use phasegate_api::{PluginConfig, Sources, Translation, World, names, yaml};
use phasegate_contract::{
    Decision, Grants, JobKind, Manifest, Passage, Plan, Reading, Refusal, Step, StepResult, Timestamp, Verdict,
};
use serde::Serialize;
use tokio::sync::Semaphore;
use wasmtime::component::{ComponentNamedList, Lift, Lower};

use crate::abi::{Export, Exports, Json, ObjectStep, Target};
use crate::check::{self, Checker, StepGrants};
use crate::engine::SLOTS_PER_PLUGIN;
use crate::reads::Reader;
use crate::record::Arguments;
use crate::redact::with_children;
use crate::rights::Rights;
use crate::session::{Session, View};
use crate::{CallError, Component, LoadError, Reads, Record, missing_grants, requests};

/// The world outside one call.
#[derive(Clone)]
pub struct Env {
    pub reads: Arc<dyn Reads>,
    pub now: Timestamp,
    /// From the manifest of the job's owner, also when a guard is called.
    pub kind: Arc<JobKind>,
}

/// A result that has passed every check, and how it came about.
#[derive(Debug)]
pub struct Call<T> {
    pub result: Result<T, CallError>,
    pub record: Record,
}

/// Why `plan-tasks` gave a node no steps.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct NoSteps {
    pub reason: String,
    /// The plugin gave steps that its grants do not allow. That says nothing about the node.
    #[serde(skip)]
    pub is_denied: bool,
    /// The plugin gave steps that do not fit the contract.
    #[serde(skip)]
    pub is_malformed: bool,
}

/// A plugin that has loaded. Clones are cheap, and share the limit on concurrent calls.
#[derive(Clone)]
pub struct Plugin(Arc<Loaded>);

#[derive(Clone)]
struct Loaded {
    name: String,
    component: Arc<Component>,
    /// In the served group, as are the rights.
    manifest: Manifest,
    translation: Arc<Translation>,
    config: PluginConfig,
    settings: Json,
    sources: Arc<Sources>,
    rights: Arc<Rights>,
    host_namespace: Arc<str>,
    /// One for each call that may run at once.
    call_permits: Arc<Semaphore>,
}

impl Plugin {
    /// Checks the manifest, the configuration, the grants and the settings, in that order.
    pub async fn load(name: &str, component: Arc<Component>, config: PluginConfig) -> Result<Self, LoadError> {
        let manifest = component.describe(&config.limits).await?;
        check::config(&config, component.world()).map_err(LoadError::Config)?;
        let translation = Translation::new(&config.serve_as, &manifest).map_err(LoadError::Config)?;
        let (manifest, granted) = (translation.served_manifest(manifest), translation.served_grants(&config.grants));
        check::step_object_grants(&manifest.grants, &granted).map_err(LoadError::Config)?;
        let missing = missing_grants(&manifest.grants, &granted);
        if !missing.is_empty() {
            return Err(LoadError::NotGranted { plugin: name.into(), missing });
        }

        let loaded = Loaded {
            name: name.into(),
            settings: json(&config.settings),
            sources: config.sources.clone().into(),
            rights: Rights::new(&requests(&manifest, &granted), &granted).into(),
            translation: translation.into(),
            host_namespace: names::DEFAULT_NAMESPACE.into(),
            call_permits: Semaphore::new(config.limits.concurrent_calls.get().min(SLOTS_PER_PLUGIN) as usize).into(),
            component,
            manifest,
            config,
        };
        let session = loaded.session(Timestamp::now(), None);
        let checked = loaded.component.off_thread(|component| {
            let (session, answer) = component.call(session, &component.exports.check_settings, ());
            Ok(answer?.map_err(|why| session.clean(&why)))
        });
        let checked = checked.await.flatten().map_err(|error| LoadError::Call { export: "check-settings", error });
        checked?.map_err(|why| LoadError::Settings(yaml::explain_position(&why, "settings", &loaded.settings)))?;
        Ok(Self(loaded.into()))
    }

    /// The same plugin under other grants, even if they are too few for it to load.
    pub fn with_grants(&self, grants: Grants) -> Self {
        let granted = self.0.translation.served_grants(&grants);
        let rights = Rights::new(&requests(&self.0.manifest, &granted), &granted).into();
        let config = PluginConfig { grants, ..self.0.config.clone() };
        Self(Arc::new(Loaded { rights, config, ..Loaded::clone(&self.0) }))
    }

    /// The same plugin on a host outside the default namespace. Pod steps run there and use its Secrets.
    pub fn in_namespace(&self, host_namespace: &str) -> Self {
        Self(Arc::new(Loaded { host_namespace: host_namespace.into(), ..Loaded::clone(&self.0) }))
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn digest(&self) -> &str {
        self.0.component.digest()
    }

    pub fn world(&self) -> World {
        self.0.component.world()
    }

    /// With its kinds in the group that they are served under.
    pub fn manifest(&self) -> &Manifest {
        &self.0.manifest
    }

    pub fn config(&self) -> &PluginConfig {
        &self.0.config
    }

    /// The operator's grants, with their kinds in the group that they are served under.
    pub fn granted(&self) -> &Grants {
        &self.0.rights.granted
    }

    /// The CRD that its component carries for its job kind, in the group that the kind is served under.
    pub fn own_crd(&self) -> Option<serde_json::Value> {
        let kind = self.0.manifest.job.as_ref()?.kind();
        let mut crds = self.0.component.crds();
        crds.retain(|crd| crd["spec"]["names"]["kind"] == *kind.kind && crd["metadata"].is_object());
        crds.iter_mut().for_each(|crd| self.0.translation.serve_crd(crd));
        crds.into_iter().find(|crd| crd["spec"]["group"] == kind.group())
    }

    pub fn component(&self) -> &Arc<Component> {
        &self.0.component
    }

    pub async fn can_downstream_phase(&self, env: &Env, job: Arc<str>) -> Call<Passage> {
        let request = Request { job, arguments: Arguments::None, sees_sensitive_fields: false };
        let finish = |answer: Result<crate::abi::Passage, _>, checker: Checker| {
            Ok(answer.map_err(CallError::Plugin)?.convert(checker.session))
        };
        self.call(env, request, |exports| &exports.can_downstream_phase, |job| (job,), finish).await
    }

    /// Why a job without nodes may not run. A component that lacks the function rejects nothing.
    pub async fn reject_job(&self, env: &Env, job: Arc<str>) -> Call<Option<String>> {
        let export = &self.0.component.exports.reject_job;
        if !export.exists() {
            let blank = self.0.blank_record(env, export.name, job, Arguments::None);
            return Call { result: Ok(None), record: Record { answer: Ok("null".into()), ..blank } };
        }
        let request = Request { job, arguments: Arguments::None, sees_sensitive_fields: false };
        let finish = |answer: Result<Option<String>, _>, checker: Checker| {
            Ok(answer.map_err(CallError::Plugin)?.map(|reason| checker.session.clean(&reason)))
        };
        self.call(env, request, |exports| &exports.reject_job, |job| (job,), finish).await
    }

    /// One verdict for each node, in order.
    pub async fn validate_nodes(&self, env: &Env, job: Arc<str>, nodes: Vec<Arc<str>>) -> Call<Vec<Verdict>> {
        let count = nodes.len();
        let request = Request { job, arguments: Arguments::Nodes(nodes.clone()), sees_sensitive_fields: false };
        let finish = move |answer: Result<Vec<crate::abi::Verdict>, _>, checker: Checker| {
            let verdicts = check::one_each(answer.map_err(CallError::Plugin)?, count)?;
            Ok(verdicts.into_iter().map(|verdict| verdict.convert(checker.session)).collect())
        };
        self.call(env, request, |exports| &exports.validate_nodes, move |job| (job, nodes), finish).await
    }

    pub async fn handle_phase(&self, env: &Env, job: Arc<str>, refused: &[Refusal]) -> Call<Decision> {
        let (request, refused) = self.with_refusals(job, refused);
        let finish =
            |answer: Result<String, _>, mut checker: Checker| checker.decision(&answer.map_err(CallError::Plugin)?);
        self.call(env, request, |exports| &exports.handle_phase, move |job| (job, refused), finish).await
    }

    pub async fn finalize(&self, env: &Env, job: Arc<str>, refused: &[Refusal]) -> Call<Option<Decision>> {
        let (request, refused) = self.with_refusals(job, refused);
        let finish = |answer: Result<Option<String>, _>, mut checker: Checker| {
            answer.map_err(CallError::Plugin)?.map(|decision| checker.decision(&decision)).transpose()
        };
        self.call(env, request, |exports| &exports.finalize, move |job| (job, refused), finish).await
    }

    /// The request as it is recorded, and the refusals as the component reads them.
    fn with_refusals(&self, job: Arc<str>, refused: &[Refusal]) -> (Request, Vec<Json>) {
        let refused: Vec<_> = refused.iter().map(json).collect();
        let shown = refused.iter().map(|refusal| self.0.translation.swap(refusal.clone())).collect();
        (Request { job, arguments: Arguments::Refused(refused), sees_sensitive_fields: true }, shown)
    }

    pub async fn plan_rollout(&self, env: &Env, job: Arc<str>) -> Call<Option<Plan>> {
        let request = Request { job, arguments: Arguments::None, sees_sensitive_fields: false };
        let finish = |answer: Result<Option<String>, _>, checker: Checker| {
            answer.map_err(CallError::Plugin)?.map(|plan| checker.plan(&plan)).transpose()
        };
        self.call(env, request, |exports| &exports.plan_rollout, |job| (job,), finish).await
    }

    /// Checks steps that were planned earlier against the grants as they are now.
    pub fn allows_steps(&self, job: &str, steps: &[Step]) -> Result<(), CallError> {
        StepGrants { rights: &self.0.rights, host_namespace: &self.0.host_namespace, job }.allow(steps)
    }

    /// For each node and its earlier results: its steps, or why it has none.
    pub async fn plan_tasks(
        &self,
        env: &Env,
        job: Arc<str>,
        stage: &str,
        targets: Vec<(Arc<str>, Vec<StepResult>)>,
    ) -> Call<Vec<Result<Vec<Step>, NoSteps>>> {
        let targets: Vec<_> = targets.into_iter().map(|(node, done)| Target { node, earlier: json(&done) }).collect();
        let (stage, count) = (stage.to_owned(), targets.len());
        let arguments = Arguments::Targets { stage: stage.clone(), targets: targets.clone() };
        let request = Request { job, arguments, sees_sensitive_fields: false };
        let reads_steps = self.0.component.reads_steps();
        let finish = move |answers: Vec<Result<String, String>>, checker: Checker| {
            let task = |answer: Result<String, String>| {
                let steps = answer.map_err(CallError::Plugin).and_then(|steps| checker.steps(&steps, reads_steps));
                steps.map_err(|error| NoSteps {
                    reason: checker.session.clean(&error.to_string()),
                    is_denied: matches!(error, CallError::Denied(_)),
                    is_malformed: matches!(error, CallError::Malformed(_)),
                })
            };
            Ok(check::one_each(answers, count)?.into_iter().map(task).collect())
        };
        let params = move |job| (job, stage, targets);
        self.call(env, request, |exports| &exports.plan_tasks, params, finish).await
    }

    pub async fn read_step(&self, env: &Env, job: Arc<str>, step: ObjectStep) -> Call<Reading> {
        let request = Request { job, arguments: Arguments::Step(step.clone()), sees_sensitive_fields: false };
        let finish = |answer: Result<String, _>, checker: Checker| checker.reading(&answer.map_err(CallError::Plugin)?);
        self.call(env, request, |exports| &exports.read_step, move |job| (job, step), finish).await
    }

    /// Runs one export once, on a blocking thread and under the plugin's limits. `finish` checks its answer.
    async fn call<
        Params: ComponentNamedList + Lower + 'static,
        Answer: Lift + 'static,
        T: Serialize + Send + 'static,
    >(
        &self,
        env: &Env,
        request: Request,
        export: fn(&Exports) -> &Export<Params, Answer>,
        params: impl FnOnce(Json) -> Params + Send + 'static,
        finish: impl FnOnce(Answer, Checker) -> Result<T, CallError> + Send + 'static,
    ) -> Call<T> {
        let Request { job, arguments, sees_sensitive_fields } = request;
        let kind = with_children(&env.kind, &job, |kind| env.reads.job_kind(kind).ok().flatten());
        let env = &Env { kind, ..env.clone() };
        let (plugin, name) = (self.0.clone(), export(&self.0.component.exports).name);
        let mut record = plugin.blank_record(env, name, job.clone(), arguments);
        let mut reader = Reader::new(env.reads.clone(), &plugin.name, plugin.rights.clone());
        reader.checks_places = !plugin.manifest.on_granted_kinds.is_empty();
        let translation = plugin.translation.clone();
        let view = View { reader, kind: env.kind.clone(), translation, sees_sensitive_fields };

        let permit = plugin.call_permits.clone().acquire_owned().await;
        let running = self.0.component.off_thread(move |component| {
            // The thread goes on if this future is dropped, so it must be the one to hold the permit.
            let (_permit, started) = (permit, Instant::now());
            let mut session = plugin.session(record.now, Some(view));
            session.system.seed_from(record.job.clone());
            let shown = plugin.translation.swap(session.reveal_job(record.job.clone()));
            let (mut session, answer) = component.call(session, export(&component.exports), params(shown));
            let (rights, host_namespace) = (&*plugin.rights, &*plugin.host_namespace);
            let checker =
                Checker { session: &mut session, rights, host_namespace, kind: &record.kind, job: &record.job };
            let mut result = answer.and_then(|answer| finish(answer, checker));
            if let Err(error) = &mut result {
                error.texts_mut().into_iter().for_each(|text| *text = session.clean(text));
            }
            record.duration = started.elapsed();
            record.answer = result.as_ref().map(json_text).map_err(Clone::clone);
            record.seen = session.view.map(|view| view.reader.seen).unwrap_or_default();
            (record.secrets, record.used_time) = (session.secrets, session.used_time);
            record.logs = session.log.into_lines();
            Call { result, record }
        });
        running.await.unwrap_or_else(|error| {
            let record = Record { answer: Err(error.clone()), ..self.0.blank_record(env, name, job, Arguments::None) };
            Call { result: Err(error), record }
        })
    }
}

impl Loaded {
    fn session(&self, now: Timestamp, view: Option<View>) -> Session {
        let mut session = Session::new(self.config.limits.clone(), self.settings.clone(), now, view);
        (session.is_served_as, session.sources) = (!self.config.serve_as.is_empty(), self.sources.clone());
        session
    }

    fn blank_record(&self, env: &Env, export: &'static str, job: Json, arguments: Arguments) -> Record {
        Record {
            export,
            kind: env.kind.clone(),
            job,
            arguments,
            now: env.now,
            settings: self.settings.clone(),
            sources: self.sources.clone(),
            rights: self.rights.clone(),
            translation: self.translation.clone(),
            host_namespace: self.host_namespace.clone(),
            seen: Default::default(),
            secrets: Default::default(),
            logs: Vec::new(),
            used_time: false,
            duration: Duration::ZERO,
            answer: Ok(String::new()),
        }
    }
}

impl fmt::Debug for Plugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Plugin({}, {})", self.name(), self.digest())
    }
}

struct Request {
    job: Json,
    arguments: Arguments,
    sees_sensitive_fields: bool,
}

fn json(value: &impl Serialize) -> Json {
    json_text(value).into()
}

fn json_text(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("contract types are JSON")
}
