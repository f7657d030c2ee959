//! NodeRebootJob: drains each node, reboots it, and waits until it is back.
//!
//! ```text
//! NeedsReboot ─▶ cordon ─▶ drain ─▶ Reboot ─▶ health gate ─▶ uncordon ─▶ succeeded
//!      └─▶ skipped
//! ```
//!
//! The steps in lower case come from the rollout policy.

use fleet::{Nodes, Status};
use phasegate_sdk::actions::{Action, DRAIN, NeedsReboot, Reboot};
use phasegate_sdk::{
    Context, Decision, Drain, Duration, Error, Gate, HealthGate, Job, Manifest, NoSettings, NodeTasks, Object, Passage,
    Phases, Plan, Plugin, Result, Stage, Step, Superseded, Target, Value,
};
use serde::Deserialize;

pub struct NodeReboot;
phasegate_sdk::export_node_job!(NodeReboot);

const KIND: &str = "NodeRebootJob";
/// By default the agent gives its node 10 minutes to go down. This leaves as long to come up.
const TIMEOUT: Duration = Duration::from_secs(20 * 60);

/// Which nodes to reboot. The annotation phasegate.dev/rollout sets the pace.
#[derive(Debug, Default, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    #[serde(flatten)]
    nodes: Nodes,
    /// Asks each node first, by the file or command in its agent's configuration, and skips it if it needs no reboot.
    only_if_needed: bool,
}

impl Plugin for NodeReboot {
    type Spec = Spec;
    type Status = Status;
    type Settings = NoSettings;

    fn manifest() -> Manifest {
        Manifest::new("node-reboot", env!("CARGO_PKG_VERSION"), env!("CARGO_PKG_DESCRIPTION"))
            .serves(fleet::node_job_kind(KIND))
            .needs_actions(&[Reboot::NAME, NeedsReboot::NAME, DRAIN])
    }
}

impl Gate for NodeReboot {
    fn can_downstream_phase(_cx: &Context<NoSettings>, job: &Job<Self>) -> Result<Passage> {
        Ok(fleet::passage(&job.status))
    }
}

impl NodeTasks for NodeReboot {
    fn plan_rollout(_cx: &Context<NoSettings>, job: &Job<Self>) -> Result<Option<Plan>> {
        let mut plan = Plan::new(job.spec.nodes.selection()?, vec![Stage::disruptive("reboot")]);
        plan.defaults.timeout = Some(TIMEOUT);
        plan.defaults.drain = Some(Drain::default());
        // A later layer can change the gate's times but cannot remove it, so every reboot ends with a fresh heartbeat.
        plan.defaults.health_gate = Some(HealthGate::default());
        // A younger job supersedes this one even where its reboot failed, so a skip could hide a node that never rebooted.
        plan.defaults.superseded = Some(Superseded::Run);
        Ok(Some(plan))
    }

    fn plan_task(_cx: &Context<NoSettings>, job: &Job<Self>, _stage: &str, _target: &Target) -> Result<Vec<Step>> {
        let question = job.spec.only_if_needed.then(|| Step::agent("NeedsReboot", NeedsReboot::default()).may_skip());
        Ok(question.into_iter().chain([Step::agent("Reboot", Reboot::default())]).collect())
    }
}

impl Phases for NodeReboot {
    fn handle_phase(cx: &Context<NoSettings>, job: &Job<Self>) -> Result<Decision> {
        fleet::report(cx, &job.status, None)
    }

    fn handle_unreadable(cx: &Context<NoSettings>, job: &Object<Value, Value>, error: Error) -> Result<Decision> {
        fleet::report_unreadable(cx, job, error, None)
    }
}

#[cfg(not(target_family = "wasm"))]
pub fn crd() -> Value {
    let description = "Drains each of its nodes, reboots it, and waits for a new boot ID and a fresh heartbeat.";
    fleet::crd::node_job::<Spec>(KIND, description, &[["If-Needed", "boolean", ".spec.onlyIfNeeded"]])
}
