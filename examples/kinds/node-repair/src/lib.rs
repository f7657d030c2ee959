//! NodeRepairJob: drains each node, reboots it, and waits until it is Ready.

pub mod api;
mod phases;

use phasegate_sdk::actions::{Action, DRAIN, Reboot};
use phasegate_sdk::{Context, Gate, Job, Manifest, NoSettings, NodeTasks, Plan, Plugin, Result, Stage, Step, Target};
use phasegate_sdk::{Drain, Duration, HealthGate};

pub struct NodeRepairJob;
phasegate_sdk::export_node_job!(NodeRepairJob);

impl Plugin for NodeRepairJob {
    type Spec = api::Spec;
    type Status = api::Status;
    type Settings = NoSettings;

    fn manifest() -> Manifest {
        Manifest::new("node-repair", env!("CARGO_PKG_VERSION"), "Drains and reboots nodes")
            .serves(phases::diagram())
            .needs_actions(&[DRAIN, Reboot::NAME])
    }
}

impl Gate for NodeRepairJob {}

impl NodeTasks for NodeRepairJob {
    fn plan_rollout(_cx: &Context<NoSettings>, job: &Job<Self>) -> Result<Option<Plan>> {
        let mut plan = Plan::new(job.spec.nodes()?, vec![Stage::disruptive("reboot")]);
        // The host puts the drain before each task, and the wait for Ready and the uncordon after it.
        plan.defaults.drain = Some(Drain::default());
        plan.defaults.health_gate = Some(HealthGate::stable_for(Duration::from_secs(5)));
        plan.defaults.timeout = Some(Duration::from_secs(15 * 60));
        Ok(Some(plan))
    }

    fn plan_task(_cx: &Context<NoSettings>, _job: &Job<Self>, _stage: &str, _target: &Target) -> Result<Vec<Step>> {
        Ok(vec![Step::agent("Reboot", Reboot::default())])
    }
}
