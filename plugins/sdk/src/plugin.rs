//! The traits that authors implement.

use phasegate_contract::{Decision, Manifest, Passage, Plan, Reading, Step, StepResult, Verdict};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::context::parse;
use crate::{Context, Error, Job, Node, Object, Result, Value};

/// What every plugin declares.
pub trait Plugin: Sized {
    /// The job's spec; [`Unread`](crate::Unread) for a guard that needs only its metadata.
    type Spec: DeserializeOwned + Default;
    type Status: DeserializeOwned + Default;
    /// `settings` in the plugin's configuration. With `#[serde(deny_unknown_fields)]`, a typo refuses the load.
    type Settings: DeserializeOwned;

    fn manifest() -> Manifest;

    /// Checks what the settings' type cannot. An error refuses the load.
    fn check_settings(_settings: &Self::Settings) -> Result<()> {
        Ok(())
    }

    /// Checks the settings against the rest of the configuration: [`Context::sources`] and [`Context::is_served_as`].
    /// An error refuses the load, and so does any read or fetch.
    fn check_config(_cx: &Context<Self::Settings>) -> Result<()> {
        Ok(())
    }
}

/// The settings of a plugin that takes none.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(clippy::exhaustive_structs, reason = "it stays empty")]
pub struct NoSettings {}

/// May a job send work downstream, and to which nodes? An error holds the job.
pub trait Gate: Plugin {
    fn can_downstream_phase(_cx: &Context<Self::Settings>, _job: &Job<Self>) -> Result<Passage> {
        Ok(Passage::Open)
    }

    /// Why the job may not run as it is written, where waiting would not help. A node job then has every node
    /// rejected. A guard cannot end any other job, so that one is held.
    fn reject_job(_cx: &Context<Self::Settings>, _job: &Job<Self>) -> Result<Option<String>> {
        Ok(None)
    }

    /// Asked when the rollout starts, and again just before each of the node's tasks.
    /// `job` is the rollout's frozen copy, so its status is the default.
    fn validate_node(_cx: &Context<Self::Settings>, _job: &Job<Self>, _node: &Node) -> Result<Verdict> {
        Ok(Verdict::Accept)
    }

    /// Override this to share one read among many nodes.
    fn validate_nodes(cx: &Context<Self::Settings>, job: &Job<Self>, nodes: &[Node]) -> Result<Vec<Verdict>> {
        nodes.iter().map(|node| Self::validate_node(cx, job, node)).collect()
    }

    /// Override this to read fields that [`Node`] leaves out. Each node is JSON text. The override alone then decides
    /// about nodes, without [`reject_job`](Self::reject_job) or the two methods above.
    fn validate_raw_nodes(cx: &Context<Self::Settings>, job: &Job<Self>, nodes: &[String]) -> Result<Vec<Verdict>> {
        if let Some(reason) = Self::reject_job(cx, job)? {
            return Ok(vec![Verdict::Reject(reason); nodes.len()]);
        }
        let nodes: Vec<_> = nodes.iter().map(|node| parse(node, "the node")).collect::<Result<_>>()?;
        Self::validate_nodes(cx, job, &nodes)
    }
}

/// What each phase of a job does. An error changes nothing: users see it, and the host tries again later.
pub trait Phases: Plugin {
    /// `false` settles the job without calling [`handle_phase`](Self::handle_phase).
    fn should_reconcile(_cx: &Context<Self::Settings>, _job: &Job<Self>) -> bool {
        true
    }

    fn handle_phase(cx: &Context<Self::Settings>, job: &Job<Self>) -> Result<Decision>;

    /// Called while the job is being deleted, until it returns `None`. It needs a finalizer in the manifest.
    fn finalize(_cx: &Context<Self::Settings>, _job: &Job<Self>) -> Result<Option<Decision>> {
        Ok(None)
    }

    /// Called in place of `handle_phase` for a job that does not fit the plugin's types, to fail it
    /// with the reason. Such a job is finalized with an empty spec.
    fn handle_unreadable(_cx: &Context<Self::Settings>, _job: &Object<Value, Value>, error: Error) -> Result<Decision> {
        Err(error)
    }
}

/// What a job sends to nodes.
pub trait NodeTasks: Gate + Phases {
    /// Called until it gives a plan. An error means that the job is invalid: it comes back as the
    /// conclusion of [`Context::progress`], for `handle_phase` to write into the status.
    fn plan_rollout(cx: &Context<Self::Settings>, job: &Job<Self>) -> Result<Option<Plan>>;

    /// The steps of one node in one stage. `job` is the frozen copy. An error rejects the node.
    fn plan_task(cx: &Context<Self::Settings>, job: &Job<Self>, stage: &str, target: &Target) -> Result<Vec<Step>>;

    /// What the object of an object step says of the work. It is called again when the object or the node changes.
    /// `job` is the frozen copy. After an error the step goes on waiting, and keeps its node.
    fn read_step(_cx: &Context<Self::Settings>, _job: &Job<Self>, step: &ObjectStep) -> Result<Reading> {
        Err(Error::new(format!("step {} is an object step, so the plugin must implement read_step", step.name)))
    }
}

/// An object step in progress.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ObjectStep {
    pub name: String,
    /// As the cluster has it now.
    pub object: Value,
    pub node: Node,
    /// The task has been cancelled or has timed out.
    pub stopping: bool,
}

/// A node that is about to get a task.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Target {
    pub node: Node,
    /// Its results from earlier stages.
    pub earlier: Vec<StepResult>,
}
