//! Runs the Plans of system-upgrade-controller: a pod on each node that does not yet have the Plan's hash.
//!
//! ```text
//! version, Secrets ─▶ hash ─▶ nodes without it ─▶ run ─▶ prepare ─▶ drain ─▶ upgrade ─▶ health gate ─▶ label
//!                                    ▲───────────────────────────────────────────────────────────────────┘
//! ```
//!
//! A Plan is a standing job. What each node has had is in its own label, so a run can end at any time and the next takes
//! the nodes that are left.

mod assessment;
mod channel;
mod check;
#[cfg(not(target_family = "wasm"))]
mod crd;
mod digest;
mod durations;
mod goal;
mod grants;
mod handover;
mod hash;
mod names;
mod nodes;
mod outlook;
mod pods;
mod record;
mod report;
mod rollout;
mod settings;
mod spec;
mod status;
mod window;

use phasegate_sdk::actions::DRAIN;
use phasegate_sdk::{
    Context, Decision, Error, Gate, Job, JobKind, Manifest, Node, NodeTasks, Passage, Phases, Plan, Plugin,
    ResourceGrant, Result, Step, Target, Value, Verb, Verdict,
};

use crate::assessment::{Assessment, Obstacle};
#[cfg(not(target_family = "wasm"))]
pub use crate::crd::crd;
use crate::goal::Goal;
use crate::outlook::Outlook;
use crate::settings::Settings;
use crate::spec::Spec;
use crate::status::{Status, reason};

pub struct UpgradePlan;
phasegate_sdk::export_node_job!(UpgradePlan);

/// Its spec stays as it is stored, since the hash can cover any part of it.
type PlanObject = Job<UpgradePlan>;

impl Plugin for UpgradePlan {
    type Spec = Value;
    type Status = Status;
    type Settings = Settings;

    fn manifest() -> Manifest {
        // A Plan has no phase. The reason of its condition Complete, which is kept first, serves as one.
        let kind = JobKind::new(names::plan_kind())
            .phase_field("/status/conditions/0/reason")
            .standing(&reason::ALL)
            .outcomes(&[reason::COMPLETE], &[reason::FAILED, reason::CANCELLED]);
        let manifest = Manifest::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"), env!("CARGO_PKG_DESCRIPTION"))
            .serves(kind)
            .needs(ResourceGrant::new(Node::kind(), &[Verb::Get, Verb::List, Verb::Patch]))
            .needs(ResourceGrant::new(grants::plugin_status(), &[Verb::List]))
            .needs_actions(&[DRAIN])
            .needs_pod_service_accounts(&["*"])
            .needs_secrets(&["*"])
            .needs_pod_images(&["*"])
            .needs_node_labels(&["*"])
            .needs_privileged_pods();
        handover::reads().into_iter().fold(manifest, Manifest::needs)
    }

    fn check_settings(settings: &Settings) -> Result<()> {
        settings.check()
    }
}

impl Gate for UpgradePlan {
    fn can_downstream_phase(cx: &Context<Settings>, plan: &PlanObject) -> Result<Passage> {
        Ok(match Assessment::of(cx, plan)? {
            Err(obstacle) => Passage::Closed(obstacle.into_hold()),
            // The status is the last thing to follow a change, so by then the run from before it has been ended.
            Ok(now) if !plan.status.latest_hash.is_empty() && plan.status.latest_hash != now.goal.hash => {
                Passage::closed("the Plan's hash has changed, and its status has yet to say so")
            }
            Ok(_) => Passage::Open,
        })
    }

    fn validate_raw_nodes(_cx: &Context<Settings>, plan: &PlanObject, nodes: &[String]) -> Result<Vec<Verdict>> {
        let (spec, goal) = (Spec::of(plan).map_err(Error::new)?, Goal::of_run(plan)?);
        nodes.iter().map(|node| Ok(nodes::verdict(&serde_json::from_str(node)?, plan, &spec, &goal))).collect()
    }
}

impl NodeTasks for UpgradePlan {
    fn plan_rollout(cx: &Context<Settings>, plan: &PlanObject) -> Result<Option<Plan>> {
        let now = match Assessment::of(cx, plan)? {
            Ok(now) => now,
            Err(Obstacle::NotServed(why) | Obstacle::Invalid(why) | Obstacle::Unresolved(why)) => {
                return Err(Error::new(why));
            }
            Err(_) => return Ok(None),
        };
        let outlook = Outlook::of(cx, plan, &now)?;
        // The next run takes the place of the last, so what came of that must be stored first.
        let is_unstored = outlook.last_run.is_some() && outlook.record != now.record;
        if outlook.open_run().is_some() || is_unstored || plan.annotation(names::CANCELLED).is_some() {
            return Ok(None);
        }
        rollout::plan(&now, outlook.next_nodes(&now), outlook.record.continues).map(Some).map_err(Error::new)
    }

    fn plan_task(cx: &Context<Settings>, plan: &PlanObject, _stage: &str, target: &Target) -> Result<Vec<Step>> {
        let (spec, goal) = (Spec::of(plan).map_err(Error::new)?, Goal::of_run(plan)?);
        rollout::steps(&pods::Pods { plan, spec: &spec, goal: &goal, node: &target.node, settings: cx.settings() })
            .map_err(Error::new)
    }
}

impl Phases for UpgradePlan {
    fn handle_phase(cx: &Context<Settings>, plan: &PlanObject) -> Result<Decision> {
        match Assessment::of(cx, plan)? {
            Ok(now) => report::work(cx, plan, &now),
            Err(obstacle) => report::obstacle(cx, plan, obstacle),
        }
    }
}
