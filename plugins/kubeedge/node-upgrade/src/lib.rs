//! NodeUpgradeJob: upgrades the service on each node, and rolls back where that fails.
//!
//! ```text
//! Check ─▶ Fetch ─▶ WaitingConfirmation ─▶ BackUp ─▶ Upgrade ─▶ succeeded
//!                                                       └─▶ RollBack ─▶ failed
//! ```

mod delivered;
mod filter;
mod revert;
mod spec;
mod steps;
#[cfg(test)]
mod tests;

use kubeedge::{Flow, FlowStage, FlowStep, NodeEntry, State, Status, V1alpha1, is_staged, step};
use phasegate_sdk::actions::{Action, Backup, Check, Confirm, Fetch, Rollback, Upgrade, Versions};
use phasegate_sdk::{
    Context, Decision, Error, Gate, Job, Manifest, Node, NodeProgress, NodeTasks, Object, ObjectStep, Passage, Phases,
    Plan, Plugin, Reading, Result, Step, Target, Value, Verdict,
};
use serde::Deserialize;

pub struct NodeUpgrade;
phasegate_sdk::export_node_job!(NodeUpgrade);

type Settings = kubeedge::Settings<steps::PodSteps>;

const KIND: &str = "NodeUpgradeJob";

const FLOW: Flow = Flow {
    steps: &[
        FlowStep { name: step::CHECK, stage: "check", event: "Check", state: State::Checking },
        FlowStep { name: step::FETCH, stage: "init", event: "Init", state: State::Checking },
        FlowStep { name: step::CONFIRM, stage: "check", event: "Confirm", state: State::Checking },
        FlowStep { name: step::BACK_UP, stage: "backup", event: "Backup", state: State::BackingUp },
        FlowStep { name: step::UPGRADE, stage: "upgrade", event: "Upgrade", state: State::Upgrading },
        FlowStep { name: step::ROLL_BACK, stage: "upgrade", event: "Rollback", state: State::RollingBack },
    ],
    stages: &[
        FlowStage { name: "init", state: State::Init, disruptive: false },
        FlowStage { name: "check", state: State::Checking, disruptive: false },
        FlowStage { name: "backup", state: State::BackingUp, disruptive: false },
        FlowStage { name: "upgrade", state: State::Upgrading, disruptive: true },
    ],
    v1alpha1: V1alpha1::SameList,
};

impl Plugin for NodeUpgrade {
    type Spec = spec::Spec;
    type Status = Status;
    type Settings = Settings;

    fn manifest() -> Manifest {
        let kind = kubeedge::job_kind(KIND, "/spec").sensitive("/spec/imageDigestGatter/registryAPI/token");
        Manifest::new("node-upgrade", env!("CARGO_PKG_VERSION"), env!("CARGO_PKG_DESCRIPTION"))
            .serves(revert::declare(kind))
            .needs_actions(&[Check::NAME, Fetch::NAME, Confirm::NAME, Backup::NAME, Upgrade::NAME, Rollback::NAME])
            .needs_secrets(&["*"])
            .needs_pod_images(&["*"])
            .needs_privileged_pods()
            .needs_step_objects(kubeedge::kind(KIND))
            .needs_step_objects(kubeedge::kind(kubeedge::cloudcore::PRE_PULL_KIND))
    }

    fn check_settings(settings: &Settings) -> Result<()> {
        settings.validate()?;
        delivered::check_settings(settings)?;
        settings.pod_steps.as_ref().map_or(Ok(()), steps::PodSteps::validate)
    }

    fn check_config(cx: &Context<Settings>) -> Result<()> {
        cx.settings().check_delivery(cx.is_served_as())
    }
}

impl Gate for NodeUpgrade {
    fn can_downstream_phase(_cx: &Context<Settings>, job: &Job<Self>) -> Result<Passage> {
        Ok(kubeedge::passage(&job.status))
    }

    fn validate_node(cx: &Context<Settings>, job: &Job<Self>, node: &Node) -> Result<Verdict> {
        Ok(filter::verdict(cx.settings(), job, node))
    }
}

impl NodeTasks for NodeUpgrade {
    fn plan_rollout(cx: &Context<Settings>, job: &Job<Self>) -> Result<Option<Plan>> {
        let mut problems = job.spec.problems();
        if cx.settings().uses_cloudcore() && cx.settings().pod_steps.is_none() {
            problems.note(delivered::check_spec(&job.spec));
        }
        job.spec.targeting.plan(&FLOW, is_staged(job), problems).map(Some)
    }

    fn plan_task(cx: &Context<Settings>, job: &Job<Self>, stage: &str, target: &Target) -> Result<Vec<Step>> {
        FLOW.steps_of(stage, is_staged(job), steps::plan(cx.settings(), job, &target.node)?)
    }

    fn read_step(_cx: &Context<Settings>, _job: &Job<Self>, step: &ObjectStep) -> Result<Reading> {
        delivered::read(step)
    }
}

impl Phases for NodeUpgrade {
    fn should_reconcile(_cx: &Context<Settings>, job: &Job<Self>) -> bool {
        !job.status.is_final()
    }

    fn handle_phase(cx: &Context<Settings>, job: &Job<Self>) -> Result<Decision> {
        kubeedge::report(cx, job, &FLOW, &add_versions)
    }

    fn handle_unreadable(cx: &Context<Settings>, job: &Object<Value, Value>, error: Error) -> Result<Decision> {
        kubeedge::report_unreadable(cx, job, error, &FLOW, &add_versions)
    }
}

/// The versions are what the service last said, never what the job asked for.
fn add_versions(node: &NodeProgress, entry: &mut NodeEntry) {
    let mut reported = node.results.iter().rev().filter_map(|result| Versions::deserialize(&result.output).ok());
    if let Some(Versions { previous, current, .. }) = reported.find(|versions| *versions != Versions::default()) {
        (entry.historic_version, entry.current_version) = (previous, current);
    }
}

#[cfg(not(target_family = "wasm"))]
pub fn crd() -> Value {
    let details = ["currentVersion", "historicVersion"];
    kubeedge::crd::build::<spec::Spec>(KIND, &FLOW, &[("Version", ".spec.version")], &details)
}
