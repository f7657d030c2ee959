//! NodeRepairJob: drains each node for a repair by hand, and puts it back once that is confirmed.

pub mod api;
mod phases;

use phasegate_sdk::actions::{Action, Confirm, DRAIN};
use phasegate_sdk::{Context, Gate, Job, Manifest, NoSettings, NodeTasks, Plan, Plugin, Result, Stage, Step, Target};
use phasegate_sdk::{Duration, HostAction};

pub struct NodeRepairJob;
phasegate_sdk::export_node_job!(NodeRepairJob);

impl Plugin for NodeRepairJob {
    type Spec = api::Spec;
    type Status = api::Status;
    type Settings = NoSettings;

    fn manifest() -> Manifest {
        Manifest::new("node-repair", env!("CARGO_PKG_VERSION"), "Drains nodes for a repair")
            .serves(phases::diagram())
            .needs_actions(&[DRAIN, Confirm::NAME])
    }
}

impl Gate for NodeRepairJob {}

impl NodeTasks for NodeRepairJob {
    fn plan_rollout(_cx: &Context<NoSettings>, job: &Job<Self>) -> Result<Option<Plan>> {
        let mut plan = Plan::new(job.spec.nodes()?, vec![Stage::disruptive("repair")]);
        // A job's own rollout policy overrides a default. This timeout does not run while a task waits for a person.
        plan.defaults.timeout = Some(Duration::from_secs(2 * 60));
        Ok(Some(plan))
    }

    fn plan_task(_cx: &Context<NoSettings>, _job: &Job<Self>, _stage: &str, _target: &Target) -> Result<Vec<Step>> {
        let (stable_for, timeout) = (Duration::from_secs(5), Duration::from_secs(15 * 60));
        Ok(vec![
            Step::host("Cordon", HostAction::Cordon),
            Step::host("Drain", HostAction::Drain { timeout }),
            Step::agent("Repair", Confirm::default()),
            Step::host("Ready", HostAction::WaitReady { stable_for, timeout }),
            Step::host("Uncordon", HostAction::Uncordon),
        ])
    }
}
