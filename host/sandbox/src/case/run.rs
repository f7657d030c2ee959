//! Runs a case through the sandbox.

use std::sync::Arc;

use phasegate_api::{PluginConfig, World};
use phasegate_contract::{JobKind, Kind, ObjectRef, Refusal, Timestamp};
use serde_json::{Map, Value};

use super::{Case, CaseError, CaseStep, Cluster, Function, compare, name_of};
use crate::{Component, Env, FrozenJob, LoadError, LogLine, ObjectStep, Plugin, Question, Record};

/// 2030-01-01T00:00:00Z.
pub(super) const DEFAULT_TIME: Timestamp = Timestamp::constant(1_893_456_000, 0);

#[derive(Debug)]
pub struct Report {
    /// `None` if the case passed.
    pub mismatch: Option<Mismatch>,
    pub logs: Vec<LogLine>,
}

/// Two documents that differ only where the answer is wrong.
#[derive(Debug)]
pub struct Mismatch {
    pub expected: Value,
    pub actual: Value,
}

impl Case {
    /// Loads the component with `config`, as the case changes it, and makes the case's calls.
    pub async fn run(&self, component: &Arc<Component>, config: &PluginConfig) -> Result<Report, CaseError> {
        let functions = self.functions(component.world())?;
        let (mut actual, mut logs) = (Map::new(), Vec::new());
        match self.load(component, self.configure(config)).await {
            Err(LoadError::Settings(why)) if functions == [Function::CheckSettings] => {
                actual.insert("error".into(), why.into());
            }
            loaded => {
                let plugin = loaded?;
                for function in functions {
                    let Some(record) = self.call_plugin(function, &plugin).await? else { continue };
                    actual.extend(record.answer_as_expected());
                    logs.extend(record.logs);
                }
            }
        }
        Ok(Report { mismatch: self.compare(actual, &logs), logs })
    }

    pub(super) fn configure(&self, config: &PluginConfig) -> PluginConfig {
        let mut config = config.clone();
        config.settings = self.settings.clone().unwrap_or(config.settings);
        config.serve_as.clone_from(&self.serve_as);
        self.sources.iter().for_each(|(name, source)| source.configure(name, &mut config.sources));
        config
    }

    pub(super) fn cluster(&self, plugin: &Plugin) -> Result<(Cluster, Arc<JobKind>), CaseError> {
        let own = plugin.manifest().job.clone();
        let cluster = Cluster::of(self, &own.as_ref().map_or(Kind::new("example.com/v1", "Job"), JobKind::kind))?;
        let kind = Arc::new(own.unwrap_or_else(|| JobKind::new(ObjectRef::of(&cluster.job).kind())));
        Ok((cluster, kind))
    }

    pub(super) fn only_checks_settings(&self) -> bool {
        self.call == Some(Function::CheckSettings)
    }

    pub(super) fn is_about_deletion(&self) -> bool {
        let is_marked = self.job.get("metadata").is_some_and(|metadata| !metadata["deletionTimestamp"].is_null());
        is_marked || self.call == Some(Function::Finalize) || self.expect.finalized.is_some()
    }

    /// Whether `expect.waits` gives the reason of each of these.
    pub(super) fn expects_wait_for(&self, denied: &[Refusal]) -> bool {
        let reasons = || self.expect.waits.iter().flatten().filter_map(|wait| wait["reason"].as_str());
        denied.iter().all(|denied| reasons().any(|words| compare::contains(words, &denied.message)))
    }

    pub(super) async fn load(&self, component: &Arc<Component>, mut config: PluginConfig) -> Result<Plugin, LoadError> {
        // A case may grant less than a load needs, as when an operator revokes a grant.
        if self.grants.is_some() {
            config.grants = component.describe(&config.limits).await?.grants;
        }
        let plugin = Plugin::load("under-test", component.clone(), config).await?;
        let plugin = self.grants.clone().map_or(plugin.clone(), |grants| plugin.with_grants(grants));
        Ok(self.host_namespace.as_ref().map_or(plugin.clone(), |namespace| plugin.in_namespace(namespace)))
    }

    fn functions(&self, world: World) -> Result<Vec<Function>, CaseError> {
        let invalid = |why: String| Err(CaseError::Invalid(why));
        let expected = self.expect_as_map();
        if expected.is_empty() && self.call != Some(Function::CheckSettings) {
            return invalid("expect is empty, so the case would test nothing".into());
        }
        let expects = |keys: &[&str]| keys.iter().any(|key| expected.contains_key(*key));
        let implied = [
            (Function::CanDownstreamPhase, expects(&["passage"])),
            (Function::ValidateNodes, expects(&["verdicts"])),
            (Function::RejectJob, expects(&["rejection"])),
            (
                Function::HandlePhase,
                expects(&["phase", "status", "effects", "waits", "wakeAt"]) && !expects(&["finalized"]),
            ),
            (Function::Finalize, expects(&["finalized"])),
            (Function::PlanRollout, expects(&["plan"])),
            (Function::PlanTasks, expects(&["steps"])),
            (Function::ReadStep, expects(&["reading"])),
        ];
        let mut functions: Vec<_> = match self.call {
            Some(function) => vec![function],
            None => implied.into_iter().filter_map(|(function, is_implied)| is_implied.then_some(function)).collect(),
        };
        if functions.is_empty() {
            functions.push(if world == World::Guard { Function::CanDownstreamPhase } else { Function::HandlePhase });
        }
        for function in &functions {
            let is_gate =
                matches!(function, Function::CanDownstreamPhase | Function::ValidateNodes | Function::RejectJob);
            let is_phases = matches!(function, Function::HandlePhase | Function::Finalize);
            let is_exported = match world {
                _ if *function == Function::CheckSettings => true,
                World::Guard => is_gate,
                World::Job => is_phases,
                World::NodeJob => true,
            };
            let name = serde_json::json!(function);
            if !is_exported {
                return invalid(format!("the case calls {name}, which a {world} plugin does not have"));
            }
            let needs_nodes = matches!(function, Function::ValidateNodes | Function::PlanTasks | Function::ReadStep);
            if needs_nodes && self.nodes.is_empty() {
                return invalid(format!("the case calls {name}, so it needs nodes"));
            }
        }
        Ok(functions)
    }

    async fn call_plugin(&self, function: Function, plugin: &Plugin) -> Result<Option<Record>, CaseError> {
        let (cluster, kind) = self.cluster(plugin)?;
        let (job, frozen) = (text(&cluster.job), FrozenJob::freeze(cluster.job.clone(), &kind));
        let cluster = Arc::new(cluster);
        let env = &Env { reads: cluster.clone(), now: self.now.unwrap_or(DEFAULT_TIME), kind };
        let question = match function {
            Function::CheckSettings => return Ok(None),
            Function::CanDownstreamPhase => Question::CanDownstreamPhase { job },
            Function::ValidateNodes => {
                Question::ValidateNodes { job: frozen, nodes: cluster.nodes.iter().map(text).collect() }
            }
            Function::RejectJob => Question::RejectJob { job },
            Function::HandlePhase => Question::HandlePhase { job, refused: self.refused.clone() },
            Function::Finalize => Question::Finalize { job, refused: self.refused.clone() },
            Function::PlanRollout => Question::PlanRollout { job },
            Function::PlanTasks => {
                let stage = match &self.stage {
                    Some(stage) => stage.clone(),
                    None => first_stage(plugin, env, job).await?,
                };
                let earlier = |node| self.earlier.get(name_of(node)).cloned().unwrap_or_default();
                let targets = cluster.nodes.iter().map(|node| (text(node), earlier(node))).collect();
                Question::PlanTasks { job: frozen, stage, targets }
            }
            Function::ReadStep => {
                let missing = || CaseError::Invalid("the case calls \"read-step\", so it needs objectStep".into());
                let CaseStep { name, object, stopping } = self.object_step.clone().ok_or_else(missing)?;
                let step = ObjectStep { name, object: text(&object.into()), node: text(&cluster.nodes[0]), stopping };
                Question::ReadStep { job: frozen, step }
            }
        };
        Ok(Some(question.ask(plugin, env).await.record))
    }

    fn compare(&self, mut actual: Map<String, Value>, logs: &[LogLine]) -> Option<Mismatch> {
        let expected = self.expect_as_map();
        // An error that was not expected is always shown.
        actual.retain(|key, _| expected.contains_key(key) || key == "error");
        if let (Some(words), Some(Value::String(error))) = (&self.expect.error, actual.get_mut("error"))
            && compare::contains(words, error)
        {
            error.clone_from(words);
        }
        for (key, value) in &mut actual {
            if let Some(expected) = expected.get(key) {
                *value = compare::project(expected, value, self.exact);
            }
        }
        if !self.expect.logs.is_empty() {
            let is_logged = |words: &&String| logs.iter().any(|line| compare::contains(words, &line.message));
            actual.insert("logs".into(), self.expect.logs.iter().filter(is_logged).cloned().collect());
        }
        (expected != actual).then(|| Mismatch { expected: expected.into(), actual: actual.into() })
    }
}

async fn first_stage(plugin: &Plugin, env: &Env, job: Arc<str>) -> Result<String, CaseError> {
    let why = match plugin.plan_rollout(env, job).await.result {
        Ok(Some(mut plan)) => return Ok(plan.stages.swap_remove(0).name),
        Ok(None) => "gives no plan for this job".into(),
        Err(error) => format!("fails: {error}"),
    };
    Err(CaseError::Invalid(format!("the case needs a stage, because plan-rollout {why}")))
}

pub(super) fn text(object: &Value) -> Arc<str> {
    object.to_string().into()
}
