//! What a Campaign asks for, and what is wrong with that whatever the cluster holds.

use phasegate_sdk::{Object, Value, truncate};
use serde::Deserialize;

use crate::status::Status;
use crate::{names, template};

pub const MAX_STEPS: usize = 16;
/// A label's name has 63 characters, and a mark's ends in a dot and the step's number.
pub const MAX_NAME: usize = 60;
const MAX_STEP_NAME: usize = 30;
const MAX_HISTORY: u32 = 20;
const DEFAULT_HISTORY: u32 = 3;

pub type CampaignObject = Object<Spec, Status>;

/// Jobs that run one after another.
#[derive(Default, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    /// In order; up to 16. An edit of them starts a new run.
    pub(crate) steps: Vec<Step>,
    /// Whether nodes that join, come to match or come back online later get the steps too.
    pub(crate) new_nodes: bool,
    /// When runs start. Without it, one starts at once.
    pub(crate) schedule: Option<Schedule>,
    /// How many earlier runs are kept, with their jobs. Default 3.
    #[cfg_attr(not(target_family = "wasm"), schemars(range(max = MAX_HISTORY)))]
    history_limit: Option<u32>,
}

#[derive(Default, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Step {
    /// Up to 30 lower-case letters, digits and dashes.
    pub name: String,
    /// A whole job, less its name.
    #[cfg_attr(not(target_family = "wasm"), schemars(schema_with = "phasegate_sdk::crd::any_object"))]
    pub job: Value,
}

#[derive(Default, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Schedule {
    /// Minute, hour, day of the month, month and day of the week, such as "0 2 * * SUN".
    pub cron: String,
    /// An IANA name, such as Europe/Berlin. Default UTC.
    pub time_zone: Option<String>,
    /// How late a run may still start. After that it is missed. Default 3600.
    #[cfg_attr(not(target_family = "wasm"), schemars(range(max = u32::MAX)))]
    pub starting_deadline_seconds: Option<u32>,
}

impl Spec {
    /// Of the steps alone, so that an edit of anything else redoes no work.
    pub(crate) fn digest(&self) -> String {
        names::digest(&self.steps.iter().map(|step| format!("{}={};", step.name, step.job)).collect::<String>())
    }

    pub(crate) fn history_limit(&self) -> u32 {
        self.history_limit.unwrap_or(DEFAULT_HISTORY).min(MAX_HISTORY)
    }
}

pub fn check(campaign: &CampaignObject) -> Result<(), String> {
    let steps = &campaign.spec.steps;
    if campaign.name().len() > MAX_NAME {
        return Err(format!("a Campaign's name has at most {MAX_NAME} characters, because labels are named from it"));
    }
    if campaign.annotation(names::ROLLOUT).is_some() {
        return Err(format!("a Campaign has no rollout of its own; move {} to its steps' jobs", names::ROLLOUT));
    }
    if !(1..=MAX_STEPS).contains(&steps.len()) {
        return Err(format!("spec.steps has {} steps; it needs 1 to {MAX_STEPS}", steps.len()));
    }
    for (index, Step { name, job }) in steps.iter().enumerate() {
        let is_plain = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        if !is_plain || !(1..=MAX_STEP_NAME).contains(&name.len()) {
            let name = truncate(name, 2 * MAX_STEP_NAME);
            return Err(format!(
                "step name \"{name}\" must be 1 to {MAX_STEP_NAME} lower-case letters, digits and dashes"
            ));
        }
        if steps[..index].iter().any(|earlier| earlier.name == *name) {
            return Err(format!("two steps are named {name}"));
        }
        template::check(job).map_err(|problem| format!("step {name}: {problem}"))?;
    }
    Ok(())
}
