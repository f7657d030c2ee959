//! Runs a KusciaJob: a graph of tasks that several parties approve.
//!
//! A decision that ends or suspends a job only records the phase. That phase's handler then stops
//! the tasks, so a crash between the two loses nothing.

mod approval;
mod commands;
mod edits;
mod ended;
mod initialized;
mod job;
mod pass;
mod pending;
mod quantity;
mod resources;
mod running;
mod scheduling;
mod tasks;
#[cfg(test)]
mod tests;
mod validation;

pub use job::{Spec, Status};
use kuscia::names;
use phasegate_sdk::{
    Context, Decision, Error, Graph, Job, JobKind, Manifest, Object, Parts, Phases, Plugin, ResourceGrant, Result,
    Value, Verb,
};
use serde::Deserialize;

use crate::job::Phase;
use crate::pass::Pass;

const NAME: &str = "kuscia-job";

pub struct KusciaJob;
phasegate_sdk::export_job!(KusciaJob);

#[derive(Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Settings {
    namespace: String,
    enable_workload_approve: bool,
    /// Zero keeps completed jobs for good.
    retention_hours: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self { namespace: kuscia::DEFAULT_NAMESPACE.into(), enable_workload_approve: false, retention_hours: 720 }
    }
}

impl Plugin for KusciaJob {
    type Spec = Spec;
    type Status = Status;
    type Settings = Settings;

    fn manifest() -> Manifest {
        let kind = JobKind::new(kuscia::job_kind())
            .transition("", &["initialized", "Failed"])
            .transition("initialized", &["AwaitingApproval", "Pending", "Failed"])
            .transition("AwaitingApproval", &["Pending", "ApprovalReject", "Failed", "Cancelled"])
            .transition("Pending", &["Running", "ApprovalReject", "Failed", "Cancelled"])
            .transition("Running", &["Succeeded", "Suspended", "ApprovalReject", "Failed", "Cancelled"])
            .transition("Suspended", &["Running", "AwaitingApproval", "ApprovalReject", "Failed", "Cancelled"])
            .transition("Failed", &["Running", "AwaitingApproval", "Cancelled"])
            .exclusive_status(&["phase", "conditions", "taskStatus", "startTime", "lastReconcileTime"])
            .outcomes(&["Succeeded"], &["Failed", "Cancelled", "ApprovalReject"])
            .finalizer(kuscia::JOB_FINALIZER)
            .hears_every_failure()
            .parts(Parts::new("task", "/status/taskStatus"))
            .graph(Graph::new("/spec/tasks", "/alias").part_field("/taskID").after_field("/dependencies"));
        let task_verbs = [Verb::Get, Verb::List, Verb::Create, Verb::PatchStatus, Verb::Delete];
        Manifest::new(NAME, env!("CARGO_PKG_VERSION"), env!("CARGO_PKG_DESCRIPTION"))
            .serves(kind)
            .needs(ResourceGrant::new(kuscia::task_kind(), &task_verbs))
            .needs(ResourceGrant::new(kuscia::app_image_kind(), &[Verb::Get]))
            .needs(ResourceGrant::new(kuscia::namespace_kind(), &[Verb::Get]))
    }

    fn check_settings(settings: &Settings) -> Result<()> {
        names::check("namespace", &settings.namespace, names::MAX_LABEL)
    }
}

impl Phases for KusciaJob {
    fn handle_phase(cx: &Context<Settings>, job: &Job<Self>) -> Result<Decision> {
        let tasks = tasks::list(cx, job)?;
        let mut decision = decide(Pass::new(cx, job, &tasks))?;
        decision.append(edits::follow(job, &tasks));
        Ok(decision)
    }

    fn finalize(cx: &Context<Settings>, job: &Job<Self>) -> Result<Option<Decision>> {
        Ok(ended::finalize(job, &tasks::list(cx, job)?))
    }

    fn handle_unreadable(cx: &Context<Settings>, job: &Object<Value, Value>, error: Error) -> Result<Decision> {
        let job: Job<Self> = kuscia::without_spec(job)?;
        match job.status.phase {
            Some(phase) if phase.is_final() || phase == Phase::Failed => Self::handle_phase(cx, &job),
            _ => Ok(validation::reject(Pass::new(cx, &job, &tasks::list(cx, &job)?), &error)),
        }
    }
}

fn decide(pass: Pass) -> Result<Decision> {
    let job = pass.job;
    if job.metadata.namespace.as_ref() != Some(&pass.cx.settings().namespace) {
        return Ok(initialized::not_served(pass));
    }
    if let Some(decision) =
        commands::obey(pass.clone()).or_else(|| validation::judge(&pass)).or_else(|| approval::judge(&pass))
    {
        return Ok(decision);
    }
    let mut decision = match job.status.phase {
        None => initialized::admit(pass),
        Some(Phase::Initialized) => initialized::handle(pass),
        Some(Phase::AwaitingApproval) => approval::handle(pass),
        Some(Phase::Pending) => pending::handle(pass),
        Some(Phase::Running) => running::handle(pass)?,
        Some(Phase::Suspended) => ended::suspend(&pass),
        Some(Phase::Succeeded | Phase::Failed | Phase::Cancelled | Phase::ApprovalReject) => ended::complete(pass),
    };
    commands::explain_ignored(job, &mut decision);
    Ok(decision)
}
