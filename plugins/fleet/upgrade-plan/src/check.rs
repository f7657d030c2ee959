//! What is wrong with a Plan as it is written.

use phasegate_sdk::{LabelSelector, Labels};

use crate::goal::Goal;
use crate::spec::Spec;
use crate::{PlanObject, names, rollout};

/// Each Secret is a watch of the host's.
const MAX_SECRETS: usize = 64;

/// The error names the field.
pub fn plan(plan: &PlanObject, spec: &Spec) -> Result<(), String> {
    label(&names::hash_label(plan.name()), "")
        .map_err(|_| "metadata.name must have at most 63 characters, as it names a label".to_owned())?;
    if let Some(selector) = &spec.node_selector {
        selector.validate().map_err(|why| format!("spec.nodeSelector: {why}"))?;
    }
    if let Some((field, _)) = spec.containers().find(|(_, container)| container.image.trim().is_empty()) {
        return Err(format!("spec.{field}.image is missing"));
    }
    if spec.secrets.len() > MAX_SECRETS {
        return Err(format!("spec.secrets has {} entries; the limit is {MAX_SECRETS}", spec.secrets.len()));
    }
    let is_name = |name: &str| {
        name.starts_with(char::is_alphanumeric)
            && name.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'))
    };
    if let Some(secret) = spec.secrets.iter().find(|secret| !is_name(&secret.name)) {
        return Err(format!("spec.secrets has {:?}, which is not the name of a Secret", secret.name));
    }
    rollout::delay(spec)?;
    rollout::policy(spec).map(drop)
}

/// The labels that a node gets when it is done can only be checked once the version is known.
pub fn labels(plan: &PlanObject, spec: &Spec, goal: &Goal) -> Result<(), String> {
    let labels = rollout::done_labels(plan, spec, &goal.version, &goal.hash);
    labels
        .iter()
        .try_for_each(|(key, value)| label(key, value))
        .map_err(|why| format!("spec.postCompleteLabels: {why}"))
}

pub fn label(key: &str, value: &str) -> Result<(), String> {
    LabelSelector { match_labels: Labels::from([(key.into(), value.into())]), ..LabelSelector::default() }.validate()
}
