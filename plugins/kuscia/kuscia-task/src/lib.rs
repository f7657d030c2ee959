//! Runs a KusciaTask as pods, Services and rendered config for each party.
//!
//! The status records each fact as it becomes true: what the pods are made from, that each was made, and how it ended.
//! A finalizer holds each pod until the last of those is stored, so no pod is made twice and no result is lost.

mod config;
mod creation;
mod finish;
mod layout;
mod objects;
mod owned;
mod pass;
mod platform;
mod pod_state;
mod ports;
mod reservation;
mod resolve;
mod roll_up;
mod running;
mod template;
#[cfg(test)]
mod tests;

use kuscia::edits::Written;
use kuscia::task::{Phase, Spec, Status};
use kuscia::{key, names};
use phasegate_sdk::{
    Context, Decision, Error, Job, JobKind, Manifest, Object, Parts, Phases, Plugin, ResourceGrant, Result, Value, Verb,
};
use serde::Deserialize;

use crate::owned::Owned;
use crate::pass::Pass;

const NAME: &str = "kuscia-task";
const UNSCHEDULABLE: &str = key!("task-unschedulable");

pub struct KusciaTask;
phasegate_sdk::export_job!(KusciaTask);

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    namespace: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self { namespace: kuscia::DEFAULT_NAMESPACE.into() }
    }
}

impl Plugin for KusciaTask {
    type Spec = Written<Spec>;
    type Status = Status;
    type Settings = Settings;

    fn manifest() -> Manifest {
        let kind = JobKind::new(kuscia::task_kind())
            .transition("", &["Pending", "Failed"])
            .transition("Pending", &["Running", "Failed"])
            .transition("Running", &["Succeeded", "Failed"])
            .exclusive_status(&["phase", "conditions", "podStatuses", "startTime", "lastReconcileTime"])
            .outcomes(&["Succeeded"], &["Failed"])
            .finalizer(kuscia::TASK_FINALIZER)
            .hears_every_failure()
            .foreign_kind(reservation::kind())
            .parts(Parts::new("pod", "/status/podStatuses").phase_field("/podPhase").reason_field("/reason"));
        let ours = |kind, verbs: &[Verb]| {
            ResourceGrant::new(kind, verbs).selecting(format!("{}={}", names::CONTROLLER, owned::CONTROLLER))
        };
        let verbs = [Verb::Get, Verb::List, Verb::Create, Verb::Delete];
        Manifest::new(NAME, env!("CARGO_PKG_VERSION"), env!("CARGO_PKG_DESCRIPTION"))
            .serves(kind)
            .needs(ours(Owned::Pod.kind(), &verbs))
            .needs(ours(Owned::Service.kind(), &verbs))
            .needs(ours(Owned::ConfigMap.kind(), &verbs))
            .needs(ours(reservation::kind(), &[Verb::Get, Verb::Create, Verb::Delete]).optional())
            .needs(ResourceGrant::new(kuscia::app_image_kind(), &[Verb::Get]))
            .needs(ResourceGrant::new(kuscia::namespace_kind(), &[Verb::Get]))
            .needs_pod_images(&["*"])
            // Asked for so that an operator can allow them to AppImages. The default grants do not.
            .needs_secrets(&["*"])
            .needs_privileged_pods()
    }

    fn check_settings(settings: &Settings) -> Result<()> {
        names::check("namespace", &settings.namespace, names::MAX_LABEL)
    }
}

impl Phases for KusciaTask {
    fn should_reconcile(_: &Context<Settings>, task: &Job<Self>) -> bool {
        task.status.completion_time.is_none() || !resolve::report_edit(task).effects.is_empty()
    }

    fn handle_phase(cx: &Context<Settings>, task: &Job<Self>) -> Result<Decision> {
        let pass = Pass::new(cx, task)?;
        let mut decision = match task.status.phase {
            _ if task.status.completion_time.is_some() => Decision::default(),
            Some(Phase::Succeeded | Phase::Failed) => finish::handle(pass)?,
            _ if task.status.reason == names::JOB_STOPPED => running::stop(pass),
            _ if task.metadata.namespace.as_ref() != Some(&cx.settings().namespace) => running::not_served(pass),
            _ if task.label(UNSCHEDULABLE) == Some("true") => {
                running::hold(&pass, format!("held by the label {UNSCHEDULABLE}=true"))
            }
            None | Some(Phase::Pending | Phase::Running | Phase::Unknown) => running::handle(pass)?,
        };
        decision.append(resolve::report_edit(task));
        Ok(decision)
    }

    fn finalize(cx: &Context<Settings>, task: &Job<Self>) -> Result<Option<Decision>> {
        finish::finalize(Pass::new(cx, task)?)
    }

    fn handle_unreadable(cx: &Context<Settings>, task: &Object<Value, Value>, error: Error) -> Result<Decision> {
        let task: Job<Self> = kuscia::without_spec(task)?;
        match task.status.phase {
            _ if task.status.completion_time.is_some() => Ok(Decision::default()),
            Some(phase) if phase.is_finished() => finish::handle(Pass::new(cx, &task)?),
            _ => Ok(creation::give_up(Pass::new(cx, &task)?, &error.to_string())),
        }
    }
}
