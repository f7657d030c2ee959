//! OperationJob with the action Replace.
//!
//! ```text
//! Pending ──▶ Processing ──▶ Succeeded     Each target goes this way, and the job follows them.
//!    └────────────┴────────▶ Failed        A failed target is released: our writes to its pod are undone.
//! ```
//!
//! How a pod is replaced depends on its owner: see `collaset`, `surge` and `downtime`.
//!
//! Every decision writes the status before it touches a pod, so after a crash the status names every
//! pod that may carry something of ours.

pub mod api;
mod claims;
mod collaset;
mod downtime;
mod holders;
mod job;
mod objects;
mod outcome;
mod pass;
mod surge;
mod target;
mod validate;

use phasegate_sdk::Verb::{Evict, Get, List, Patch};
use phasegate_sdk::{
    Context, Decision, Job, JobKind, Manifest, NoSettings, Parts, Phases, Plugin, ResourceGrant, Result,
};

use crate::api::Progress;
use crate::objects::kinds;
use crate::pass::Pass;

pub struct PodReplace;
phasegate_sdk::export_job!(PodReplace);

impl Plugin for PodReplace {
    type Spec = api::Spec;
    type Status = api::Status;
    type Settings = NoSettings;

    fn manifest() -> Manifest {
        let job = JobKind::new(api::kind())
            .phase_field("/status/progress")
            .transition("", &["Pending", "Processing", "Failed"])
            .transition("Pending", &["Processing", "Failed"])
            .transition("Processing", &["Succeeded", "Failed"])
            .exclusive_status(&["progress", "targetDetails", "startTime"])
            .outcomes(&["Succeeded"], &["Failed"])
            .finalizer("finalizer.operating.kusionstack.io/protected")
            .parts(
                Parts::new("pod", "/status/targetDetails")
                    .name_field("/name")
                    .phase_field("/progress")
                    .reason_field("/error/message"),
            );
        Manifest::new("pod-replace", env!("CARGO_PKG_VERSION"), "Replaces pods, starting each replacement first")
            .serves(job)
            .needs(ResourceGrant::new(kinds::pod(), &[Get, List, Patch, Evict]))
            .needs(ResourceGrant::new(api::kind(), &[Get, List]))
            .needs(ResourceGrant::new(kinds::replica_set(), &[Get, List]))
            .needs(ResourceGrant::new(kinds::deployment(), &[Get]))
            .needs(ResourceGrant::new(kinds::stateful_set(), &[Get]))
            .needs(ResourceGrant::new(kinds::daemon_set(), &[Get, List]))
            .needs(ResourceGrant::new(kinds::replication_controller(), &[List]))
            .needs(ResourceGrant::new(kinds::service(), &[List]))
            .needs(ResourceGrant::new(kinds::disruption_budget(), &[List]))
            .needs(ResourceGrant::new(kinds::network_policy(), &[List]))
    }
}

impl Phases for PodReplace {
    fn handle_phase(cx: &Context<NoSettings>, job: &Job<Self>) -> Result<Decision> {
        let pass = Pass::new(cx, job);
        match job.status.progress {
            None | Some(Progress::Pending | Progress::Processing) => job::run(pass),
            Some(Progress::Succeeded | Progress::Failed) => job::expire(pass),
        }
    }

    fn finalize(cx: &Context<NoSettings>, job: &Job<Self>) -> Result<Option<Decision>> {
        let decision = job::abandon(Pass::new(cx, job))?;
        Ok((decision != Decision::default()).then_some(decision))
    }
}
