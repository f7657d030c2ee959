//! A simulated node offers every command. Its labels say what each prints, and how it exits.

use phasegate_api::names::label::{SIMULATE_EXIT_CODE, SIMULATE_OUTPUT};
use phasegate_contract::Labels;
use phasegate_contract::actions::{Command, Exited};
use serde::Deserialize;
use serde_json::Value;

use crate::exited;
use crate::protocol::Outcome;

pub(super) fn is_steered_by(label: &str) -> bool {
    label.starts_with(SIMULATE_OUTPUT) || label.starts_with(SIMULATE_EXIT_CODE)
}

/// `failure` is the message of a step that the node is set to fail.
pub(super) fn run(input: &Value, labels: &Labels, failure: Option<String>) -> Outcome {
    let command = Command::deserialize(input).unwrap_or_default();
    if let Some(failure) = failure {
        return Outcome::failed(failure).with_output(Exited { exit_code: Some(1), ..Exited::default() });
    }
    let label = |key: &str| labels.get(&format!("{key}.{}", command.name)).or_else(|| labels.get(key));
    let Ok(code) = label(SIMULATE_EXIT_CODE).map_or(Ok(0), |code| code.parse()) else {
        return Outcome::failed(format!("the label {SIMULATE_EXIT_CODE} takes 0 to 255"))
            .with_output(Exited::default());
    };
    let printed = label(SIMULATE_OUTPUT).cloned().unwrap_or_else(|| format!("simulated {}", command.name));
    exited::outcome(&command, code, printed)
}
