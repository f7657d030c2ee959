//! ImagePrePullJob: pulls images onto each node. It disrupts nothing.
//!
//! ```text
//! Check ─▶ Pull ─▶ succeeded
//! ```

mod spec;
mod steps;
#[cfg(test)]
mod tests;

use kubeedge::{Flow, FlowStage, FlowStep, State, Status, V1alpha1, cloudcore, is_staged, step};
use phasegate_sdk::actions::{Action, Check, Pull};
use phasegate_sdk::{
    Context, Decision, Error, Gate, Job, Manifest, Node, NodeTasks, Object, ObjectStep, Passage, Phases, Plan, Plugin,
    Reading, Result, Step, Target, Value, Verdict, WorkState,
};

pub struct ImagePrePull;
phasegate_sdk::export_node_job!(ImagePrePull);

type Settings = kubeedge::Settings<steps::PodSteps>;

const KIND: &str = "ImagePrePullJob";

const FLOW: Flow = Flow {
    steps: &[
        FlowStep { name: step::CHECK, stage: "check", event: "Check", state: State::Checking },
        FlowStep { name: step::PULL, stage: "pull", event: "Pull", state: State::Pulling },
    ],
    stages: &[
        FlowStage { name: "check", state: State::Checking, disruptive: false },
        FlowStage { name: "pull", state: State::Pulling, disruptive: false },
    ],
    v1alpha1: V1alpha1::OwnList,
};

impl Plugin for ImagePrePull {
    type Spec = spec::Spec;
    type Status = Status;
    type Settings = Settings;

    fn manifest() -> Manifest {
        Manifest::new("image-prepull", env!("CARGO_PKG_VERSION"), env!("CARGO_PKG_DESCRIPTION"))
            .serves(kubeedge::job_kind(KIND, "/spec/imagePrePullTemplate"))
            .needs_actions(&[Check::NAME, Pull::NAME])
            .needs_secrets(&["*"])
            .needs_pod_images(&["*"])
            .needs_step_objects(kubeedge::kind(KIND))
    }

    fn check_settings(settings: &Settings) -> Result<()> {
        settings.validate()?;
        settings.pod_steps.as_ref().map_or(Ok(()), steps::PodSteps::validate)
    }

    fn check_config(cx: &Context<Settings>) -> Result<()> {
        cx.settings().check_delivery(cx.is_served_as())
    }
}

impl Gate for ImagePrePull {
    fn can_downstream_phase(_cx: &Context<Settings>, job: &Job<Self>) -> Result<Passage> {
        Ok(kubeedge::passage(&job.status))
    }

    fn validate_node(cx: &Context<Settings>, job: &Job<Self>, node: &Node) -> Result<Verdict> {
        Ok(cx.settings().verdict(node, is_staged(job)))
    }
}

impl NodeTasks for ImagePrePull {
    fn plan_rollout(_cx: &Context<Settings>, job: &Job<Self>) -> Result<Option<Plan>> {
        let template = &job.spec.template;
        template.targeting.plan(&FLOW, is_staged(job), template.problems()).map(Some)
    }

    fn plan_task(cx: &Context<Settings>, job: &Job<Self>, stage: &str, target: &Target) -> Result<Vec<Step>> {
        let staged = is_staged(job);
        FLOW.steps_of(stage, staged, steps::plan(cx.settings(), &job.spec.template, &target.node, staged)?)
    }

    fn read_step(_cx: &Context<Settings>, _job: &Job<Self>, step: &ObjectStep) -> Result<Reading> {
        cloudcore::read_pull(step, step::PULL, WorkState::Unknown)
    }
}

impl Phases for ImagePrePull {
    fn should_reconcile(_cx: &Context<Settings>, job: &Job<Self>) -> bool {
        !job.status.is_final()
    }

    fn handle_phase(cx: &Context<Settings>, job: &Job<Self>) -> Result<Decision> {
        // The host freezes the first generation. After an edit, the spec no longer says what was pulled.
        let images = if job.metadata.generation > 1 { Vec::new() } else { job.spec.template.images() };
        kubeedge::report(cx, job, &FLOW, &|node, entry| entry.image_status = steps::image_status(node, &images))
    }

    fn handle_unreadable(cx: &Context<Settings>, job: &Object<Value, Value>, error: Error) -> Result<Decision> {
        kubeedge::report_unreadable(cx, job, error, &FLOW, &|node, entry| {
            entry.image_status = steps::image_status(node, &[]);
        })
    }
}

#[cfg(not(target_family = "wasm"))]
pub fn crd() -> Value {
    kubeedge::crd::build::<spec::Spec>(KIND, &FLOW, &[], &["imageStatus"])
}
