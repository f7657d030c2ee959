//! ConfigUpdateJob: changes the service's configuration on each node, and rolls back where that fails.
//!
//! ```text
//! Check ─▶ BackUp ─▶ Update ─▶ succeeded
//!                       └─▶ RollBack ─▶ failed
//! ```

mod spec;
#[cfg(test)]
mod tests;

use kubeedge::{Flow, FlowStage, FlowStep, State, Status, V1alpha1, is_staged, revert, step};
use phasegate_sdk::actions::{Action, Backup, Check, Rollback, UpdateConfig};
use phasegate_sdk::{
    Context, Decision, Edge, Error, Gate, Job, Manifest, Node, NodeTasks, Object, Passage, Phases, Plan, Plugin,
    Result, RevertField, Step, Target, Unread, Value, Verdict, bail,
};

pub struct ConfigUpdate;
phasegate_sdk::export_node_job!(ConfigUpdate);

type Settings = kubeedge::Settings<Unread>;

const KIND: &str = "ConfigUpdateJob";

const NOTHING_KEPT: &str = "its agent kept no copy of the config for a revert, as one of 0.1.0 does not";

const FLOW: Flow = Flow {
    steps: &[
        FlowStep { name: step::CHECK, stage: "backup", event: "Check", state: State::Checking },
        FlowStep { name: step::BACK_UP, stage: "backup", event: "Backup", state: State::BackingUp },
        FlowStep { name: step::UPDATE, stage: "update", event: "Update", state: State::Upgrading },
        FlowStep { name: step::ROLL_BACK, stage: "update", event: "Rollback", state: State::RollingBack },
    ],
    stages: &[
        FlowStage { name: "backup", state: State::BackingUp, disruptive: false },
        FlowStage { name: "update", state: State::Upgrading, disruptive: true },
    ],
    v1alpha1: V1alpha1::Absent,
};

impl Plugin for ConfigUpdate {
    type Spec = spec::Spec;
    type Status = Status;
    type Settings = Settings;

    fn manifest() -> Manifest {
        let kind = kubeedge::job_kind(KIND, "/spec")
            .revert(RevertField::fixed("/spec/updateFields/*", spec::PREVIOUS))
            .revert(revert::undoes_field(step::UPDATE).or_leave_node_out(NOTHING_KEPT))
            .revert(revert::unstaged());
        Manifest::new("config-update", env!("CARGO_PKG_VERSION"), env!("CARGO_PKG_DESCRIPTION"))
            .serves(kind)
            .needs_actions(&[Check::NAME, Backup::NAME, UpdateConfig::NAME, Rollback::NAME])
    }

    fn check_settings(settings: &Settings) -> Result<()> {
        if settings.pod_steps.is_some() {
            bail!("config-update has no podSteps: its nodes need the agent");
        }
        if settings.uses_cloudcore() {
            bail!(
                "config-update cannot use delivery: cloudcore, because edgecore never reports an update that worked, \
                 and stays stopped after one with a misspelt key; its nodes need the agent"
            );
        }
        if settings.pull_secret().is_ok_and(|secret| secret.is_some()) {
            bail!("pullSecret is for the kinds that pull an image, which this one does not");
        }
        settings.validate()
    }
}

impl Gate for ConfigUpdate {
    fn can_downstream_phase(_cx: &Context<Settings>, job: &Job<Self>) -> Result<Passage> {
        Ok(kubeedge::passage(&job.status))
    }

    fn validate_node(cx: &Context<Settings>, job: &Job<Self>, node: &Node) -> Result<Verdict> {
        Ok(cx.settings().verdict(node, is_staged(job)))
    }
}

impl NodeTasks for ConfigUpdate {
    fn plan_rollout(_cx: &Context<Settings>, job: &Job<Self>) -> Result<Option<Plan>> {
        job.spec.targeting.plan(&FLOW, is_staged(job), job.spec.problems(revert::undoes(job).is_some())).map(Some)
    }

    fn plan_task(_cx: &Context<Settings>, job: &Job<Self>, stage: &str, _target: &Target) -> Result<Vec<Step>> {
        let (mut check, mut update) = (Check::default(), UpdateConfig::new(job.spec.update_fields.clone()));
        let undone = revert::undoes(job);
        if let Some(uid) = undone {
            (check.undoes, update.undoes) = (uid.into(), uid.into());
        }
        let check = Step::agent(step::CHECK, check);
        let steps = vec![
            if undone.is_some() { check.may_skip() } else { check },
            Step::agent(step::BACK_UP, Backup::default()),
            Step::agent(step::UPDATE, update).on_success(Edge::Succeed).on_failure(Edge::Next),
            Step::agent(step::ROLL_BACK, Rollback::default()).on_success(Edge::Fail).cleanup(),
        ];
        FLOW.steps_of(stage, is_staged(job), steps)
    }
}

impl Phases for ConfigUpdate {
    fn should_reconcile(_cx: &Context<Settings>, job: &Job<Self>) -> bool {
        !job.status.is_final()
    }

    fn handle_phase(cx: &Context<Settings>, job: &Job<Self>) -> Result<Decision> {
        kubeedge::report(cx, job, &FLOW, &|_, _| {})
    }

    fn handle_unreadable(cx: &Context<Settings>, job: &Object<Value, Value>, error: Error) -> Result<Decision> {
        kubeedge::report_unreadable(cx, job, error, &FLOW, &|_, _| {})
    }
}

#[cfg(not(target_family = "wasm"))]
pub fn crd() -> Value {
    kubeedge::crd::build::<spec::Spec>(KIND, &FLOW, &[], &[])
}
