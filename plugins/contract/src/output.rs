//! How a step takes a value from the output of an earlier one.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One value of an earlier step's output, and where it goes, as text. It needs either `at` or `env`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "host"), non_exhaustive)]
pub struct OutputRef {
    /// The name of an earlier step of the same task.
    pub step: String,
    /// A JSON pointer into that step's output, such as `/path`.
    pub field: String,
    /// A JSON pointer into an agent step's `input`, or into the `spec` of an object step's `object`, such as `/spec/path`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub at: String,
    /// An environment variable for each container of a pod step.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub env: String,
    /// Stands in for a value that is missing. Without it, the step then fails before it runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
}

impl OutputRef {
    /// ```
    /// # use phasegate_contract::{OutputRef, Step};
    /// # use serde_json::json;
    /// let path = OutputRef::new("Dump", "/path");
    /// Step::custom("Upload", "upload", json!({"bucket": "backups"})).uses(path.at("/file"));
    /// ```
    pub fn new(step: &str, field: &str) -> Self {
        Self { step: step.into(), field: field.into(), ..Self::default() }
    }

    /// For an agent step or an object step.
    pub fn at(&self, pointer: &str) -> Self {
        Self { at: pointer.into(), ..self.clone() }
    }

    /// For a pod step.
    pub fn env(&self, name: &str) -> Self {
        Self { env: name.into(), ..self.clone() }
    }

    /// For a cleanup step, which may follow a step that gave no output.
    pub fn or(&self, default: &str) -> Self {
        Self { default: Some(default.into()), ..self.clone() }
    }
}
