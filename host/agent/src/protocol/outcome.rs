//! How a step ended.

use std::fmt::Display;

use phasegate_contract::StepOutcome;
use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub outcome: StepOutcome,
    pub message: String,
    pub output: Value,
}

impl Outcome {
    pub fn succeeded() -> Self {
        Self { outcome: StepOutcome::Succeeded, message: String::new(), output: Value::Null }
    }

    /// A failure whose message holds the error and its causes.
    pub fn failed(why: impl Display) -> Self {
        Self { outcome: StepOutcome::Failed, message: format!("{why:#}"), output: Value::Null }
    }

    pub fn unknown(why: impl Display) -> Self {
        Self { outcome: StepOutcome::Unknown, ..Self::failed(why) }
    }

    pub fn with_output(self, output: impl Serialize) -> Self {
        Self { output: serde_json::to_value(output).expect("outputs are JSON"), ..self }
    }
}

impl<E: Display> From<Result<(), E>> for Outcome {
    fn from(result: Result<(), E>) -> Self {
        result.map_or_else(Self::failed, |()| Self::succeeded())
    }
}
