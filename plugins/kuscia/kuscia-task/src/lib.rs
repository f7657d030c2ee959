//! Runs a KusciaTask as pods, Services and rendered config for each party.
//!
//! Until its resources exist, a task follows its spec and AppImages. From then on its status lists
//! the pods, and is all that the roll-up needs.

mod config;
mod finish;
mod layout;
mod objects;
mod owned;
mod pass;
mod pending;
mod pod_state;
mod running;
mod template;
#[cfg(test)]
mod tests;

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
    type Spec = Spec;
    type Status = Status;
    type Settings = Settings;

    fn manifest() -> Manifest {
        let kind = JobKind::new(kuscia::task_kind())
            .transition("", &["Pending", "Failed"])
            .transition("Pending", &["Running", "Failed"])
            .transition("Running", &["Succeeded", "Failed"])
            .outcomes(&["Succeeded"], &["Failed"])
            .finalizer("phasegate.dev/kuscia-task")
            .parts(Parts::new("pod", "/status/podStatuses").phase_field("/podPhase").reason_field("/reason"));
        let ours =
            |owned: Owned| {
                ResourceGrant::new(owned.kind(), &[Verb::Get, Verb::List, Verb::Create, Verb::Delete])
                    .selecting(format!("{}={}", names::CONTROLLER, owned::CONTROLLER))
            };
        Manifest::new(NAME, env!("CARGO_PKG_VERSION"), env!("CARGO_PKG_DESCRIPTION"))
            .serves(kind)
            .needs(ours(Owned::Pod))
            .needs(ours(Owned::Service))
            .needs(ours(Owned::ConfigMap))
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
        task.status.completion_time.is_none()
    }

    fn handle_phase(cx: &Context<Settings>, task: &Job<Self>) -> Result<Decision> {
        let pass = Pass::new(cx, task);
        match task.status.phase {
            Some(Phase::Failed) => finish::handle(pass),
            _ if task.metadata.namespace.as_ref() != Some(&cx.settings().namespace) => Ok(pending::not_served(pass)),
            _ if task.label(UNSCHEDULABLE) == Some("true") => {
                let mut decision = Decision::default();
                decision.wait("", format!("held by the label {UNSCHEDULABLE}=true"));
                Ok(decision)
            }
            None | Some(Phase::Pending | Phase::Unknown) => pending::handle(pass),
            Some(Phase::Running) => running::handle(pass),
            Some(Phase::Succeeded) => finish::handle(pass),
        }
    }

    fn finalize(cx: &Context<Settings>, task: &Job<Self>) -> Result<Option<Decision>> {
        finish::finalize(&Pass::new(cx, task))
    }

    fn handle_unreadable(cx: &Context<Settings>, task: &Object<Value, Value>, error: Error) -> Result<Decision> {
        let task: Job<Self> = kuscia::without_spec(task)?;
        match task.status.phase {
            _ if !Self::should_reconcile(cx, &task) => Ok(Decision::default()),
            Some(phase) if phase.is_finished() => finish::handle(Pass::new(cx, &task)),
            _ => Ok(pending::give_up(Pass::new(cx, &task), &error.to_string())),
        }
    }
}
