//! NodeCommandJob: runs a command that each node offers, or a script in a pod.
//!
//! ```text
//! Check ─▶ Run ─▶ Verify ─▶ succeeded
//!   │       └───────┴─▶ Undo ─▶ failed
//!   └─▶ skipped, or failed with nothing changed
//! ```

mod script;
mod spec;
mod steps;

use fleet::Status;
use phasegate_sdk::actions::{Action, Command};
use phasegate_sdk::{
    Amount, Context, Decision, Duration, Error, Gate, HealthGate, Job, Manifest, NodeTasks, Object, Passage, Phases,
    Plan, Plugin, Result, Stage, Step, Superseded, Target, Value,
};
use serde::Deserialize;

pub struct NodeCommand;
phasegate_sdk::export_node_job!(NodeCommand);

const KIND: &str = "NodeCommandJob";
/// A timeout kills the command, which is worse for a change than a long wait.
const CHANGE_TIMEOUT: Duration = Duration::from_secs(30 * 60);
const QUERY_CONCURRENCY: u32 = 100;

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Settings {
    allow_privileged_queries: bool,
}

impl Plugin for NodeCommand {
    type Spec = spec::Spec;
    type Status = Status;
    type Settings = Settings;

    fn manifest() -> Manifest {
        Manifest::new("node-command", env!("CARGO_PKG_VERSION"), env!("CARGO_PKG_DESCRIPTION"))
            .serves(fleet::node_job_kind(KIND))
            .needs_actions(&[Command::NAME])
            .needs_pod_images(&["*"])
            .needs_privileged_pods()
    }
}

impl Gate for NodeCommand {
    fn can_downstream_phase(_cx: &Context<Settings>, job: &Job<Self>) -> Result<Passage> {
        Ok(fleet::passage(&job.status))
    }

    /// Asked before each task, so that a setting which is taken back also stops a job that runs.
    fn reject_job(cx: &Context<Settings>, job: &Job<Self>) -> Result<Option<String>> {
        let passes_the_lock = job.spec.is_privileged() && !job.spec.is_disruptive();
        Ok((passes_the_lock && !cx.settings().allow_privileged_queries).then(|| {
            "a job with a privileged script is disruptive, unless the plugin's settings have allowPrivilegedQueries; \
             remove `disruptive: false`"
                .into()
        }))
    }
}

impl NodeTasks for NodeCommand {
    fn plan_rollout(cx: &Context<Settings>, job: &Job<Self>) -> Result<Option<Plan>> {
        job.spec.validate()?;
        if let Some(reason) = Self::reject_job(cx, job)? {
            return Err(Error::new(reason));
        }
        let stage = if job.spec.is_disruptive() { Stage::disruptive("run") } else { Stage::harmless("run") };
        let mut plan = Plan::new(job.spec.nodes.selection()?, vec![stage]);
        if job.spec.is_disruptive() {
            plan.defaults.timeout = Some(CHANGE_TIMEOUT);
            plan.defaults.health_gate = Some(HealthGate::default());
        } else {
            plan.defaults.concurrency = Some(Amount::Count(QUERY_CONCURRENCY));
            // In a query, a failure is one more answer, and no reason to stop asking.
            plan.defaults.failure_tolerance = "100%".parse().ok();
        }
        // Two jobs of this kind seldom have more in common than the kind.
        plan.defaults.superseded = Some(Superseded::Run);
        Ok(Some(plan))
    }

    fn plan_task(_cx: &Context<Settings>, job: &Job<Self>, _stage: &str, target: &Target) -> Result<Vec<Step>> {
        Ok(steps::plan(&job.spec, job.name(), target.node.name()))
    }
}

impl Phases for NodeCommand {
    fn handle_phase(cx: &Context<Settings>, job: &Job<Self>) -> Result<Decision> {
        fleet::report(cx, &job.status, Some(steps::RUN))
    }

    fn handle_unreadable(cx: &Context<Settings>, job: &Object<Value, Value>, error: Error) -> Result<Decision> {
        fleet::report_unreadable(cx, job, error, Some(steps::RUN))
    }
}

#[cfg(not(target_family = "wasm"))]
pub fn crd() -> Value {
    let description = "Runs a command that each of its nodes offers, or a script in a pod, and keeps the results.";
    let columns = [["Command", "string", ".spec.run.command"], ["Image", "string", ".spec.run.image"]];
    let mut crd = fleet::crd::node_job::<spec::Spec>(KIND, description, &columns);
    spec::add_rules(&mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]);
    crd
}
