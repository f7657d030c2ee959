//! What a plugin returns is checked whole before any of it is used.

mod decision;
mod loading;
mod object_steps;
mod phases;
mod plan;
mod pods;
mod protected;
#[cfg(test)]
mod tests;

use phasegate_contract::JobKind;
use serde::de::DeserializeOwned;

pub use self::loading::{config, manifest, step_object_grants};
pub use self::plan::StepGrants;
pub use self::protected::{RECORD_REQUEST, is_own_kind};
use crate::CallError;
use crate::names::{is_dns_label, is_path_segment};
use crate::rights::Rights;
use crate::session::Session;

/// All that the answer of one call is checked against.
pub struct Checker<'a> {
    pub session: &'a mut Session,
    pub rights: &'a Rights,
    pub host_namespace: &'a str,
    pub kind: &'a JobKind,
    pub job: &'a str,
}

pub fn one_each<T>(answers: Vec<T>, nodes: usize) -> Result<Vec<T>, CallError> {
    if answers.len() != nodes {
        return Err(CallError::Malformed(format!("the plugin gave {} answers for {nodes} nodes", answers.len())));
    }
    Ok(answers)
}

pub fn explain(error: &serde_json::Error) -> String {
    phasegate_api::yaml::explain_unknown_key(&error.to_string(), "")
}

fn parse<T: DeserializeOwned>(json: &str, what: &str) -> Result<T, CallError> {
    serde_json::from_str(json).map_err(|error| malformed(what, explain(&error)))
}

fn malformed(what: &str, why: impl std::fmt::Display) -> CallError {
    CallError::Malformed(format!("the plugin's {what} is malformed: {why}"))
}
