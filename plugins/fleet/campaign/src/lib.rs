//! Runs a Campaign: jobs of any kind in order, for late nodes too, or on a schedule.
//!
//! ```text
//! creation, edit, schedule, retry ─▶ run ─▶ next step with nodes ─▶ child job ─▶ marks on its nodes ─┐
//!                                                     ▲──────────────────────────────────────────────┘
//! ```
//!
//! A run has one child at a time. What each node has had is in its own labels, so the status does not grow with the
//! fleet. No phase is final, since an edit or a retry can always start more work.

mod catalog;
mod child;
mod cleanup;
mod marks;
mod names;
mod pass;
mod report;
mod results;
mod runs;
mod schedule;
mod spec;
mod status;
mod steps;
mod template;
mod zone;

use phasegate_sdk::{
    Context, Decision, Graph, Job, JobKind, Manifest, NoSettings, Node, Parts, Phases, Plugin, ResourceGrant, Result,
    Verb,
};

use crate::catalog::Catalog;
use crate::pass::{Hindrance, Pass};
use crate::schedule::Timetable;
pub use crate::spec::Spec;
pub use crate::status::Status;

pub const KIND: &str = names::KIND;

pub struct Campaign;
phasegate_sdk::export_job!(Campaign);

impl Plugin for Campaign {
    type Spec = Spec;
    type Status = Status;
    type Settings = NoSettings;

    fn manifest() -> Manifest {
        let phases = ["Waiting", "Running", "Paused", "Stopping", "Idle", "Succeeded", "Failed"];
        let kind = JobKind::new(fleet::kind(KIND))
            .standing(&phases)
            .outcomes(&["Succeeded", "Idle"], &["Failed"])
            .finalizer(names::FINALIZER)
            .hears_every_failure()
            .parts(
                Parts::new("step", "/status/steps").name_field("/name").phase_field("/phase").reason_field("/message"),
            )
            .graph(Graph::new("/spec/steps", "/name"))
            .children("/spec/steps/*/job", "/status/job", "/spec/newNodes");
        // The host holds a step's job to the last three if it embeds a pod. The shipped configuration grants none of them.
        Manifest::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"), env!("CARGO_PKG_DESCRIPTION"))
            .serves(kind)
            .needs(ResourceGrant::new(Node::kind(), &[Verb::Get, Verb::List, Verb::Patch]))
            .needs(ResourceGrant::new(names::host_kind("NodeRollout"), &[Verb::List]))
            .needs(ResourceGrant::new(names::host_kind("PluginStatus"), &[Verb::List]))
            .needs_on_granted_kinds(&[Verb::Get, Verb::List, Verb::Create, Verb::Patch, Verb::Delete])
            .needs_secrets(&["*"])
            .needs_pod_images(&["*"])
            .needs_privileged_pods()
    }
}

impl Phases for Campaign {
    fn handle_phase(cx: &Context<NoSettings>, campaign: &Job<Self>) -> Result<Decision> {
        let mut pass = Pass::new(cx, campaign);
        let timetable = check(&pass).unwrap_or_else(|problem| {
            pass.hindrance = Some(Hindrance::Invalid(problem));
            None
        });
        runs::follow_requests(&mut pass);
        // A Campaign that is refused without a read is refused by the webhook too.
        if pass.hindrance.is_none() || pass.status.job.is_some() {
            work(&mut pass, timetable.as_ref())?;
        }
        report::describe(&mut pass);
        Ok(pass.into_decision())
    }

    fn finalize(cx: &Context<NoSettings>, campaign: &Job<Self>) -> Result<Option<Decision>> {
        cleanup::finalize(cx, campaign)
    }
}

fn check(pass: &Pass) -> Result<Option<Timetable>, String> {
    spec::check(pass.campaign)?;
    pass.campaign.spec.schedule.as_ref().map(|schedule| Timetable::new(schedule, pass.now)).transpose()
}

fn work(pass: &mut Pass, timetable: Option<&Timetable>) -> Result<()> {
    let catalog = Catalog::read(pass.cx)?;
    let steps = if pass.hindrance.is_none() && pass.is_active() { steps::check(pass, &catalog)? } else { Vec::new() };
    runs::stop_if_reverted(pass, &steps)?;
    child::follow(pass, &catalog)?;
    if let Some(timetable) = timetable {
        runs::follow_schedule(pass, timetable);
    }
    steps::start_next(pass, &steps)?;
    cleanup::trim_history(pass, &catalog)
}
