//! Writes a plugin's PluginStatus.

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use phasegate_api::{PluginState, PluginStatus, names};
use phasegate_cluster::{ApiError, Object};
use phasegate_contract::truncate;
use phasegate_sandbox::Stack;
use serde_json::json;

use crate::host::Host;

const MAX_MESSAGE_BYTES: usize = 4096;

/// What a stored PluginStatus says; nothing if it cannot be read.
pub fn stored_state(status: Option<&Arc<Object>>) -> PluginState {
    status.and_then(|object| object.view::<PluginStatus>().ok()?.status.clone()).unwrap_or_default()
}

pub fn condition(name: &str, holds: bool, reason: &str, message: &str) -> Condition {
    Condition {
        type_: name.into(),
        status: if holds { "True" } else { "False" }.into(),
        reason: reason.into(),
        message: truncate(message, MAX_MESSAGE_BYTES),
        last_transition_time: Time(Timestamp::now()),
        observed_generation: None,
    }
}

/// Whether every guard that the stack's owner requires is in force.
pub fn guarded(stack: &Stack) -> Condition {
    match stack.unmet_requirements().as_slice() {
        [] => condition(PluginState::GUARDED, true, "InForce", "every required guard is in force"),
        unmet => condition(PluginState::GUARDED, false, "GuardNotInForce", &unmet.join(". ")),
    }
}

/// Makes the stored status say `state`, writing only if it does not already.
pub async fn write(
    host: &Host,
    name: &str,
    stored: Option<Arc<Object>>,
    mut state: PluginState,
) -> Result<(), ApiError> {
    let before = stored_state(stored.as_ref());
    for condition in &mut state.conditions {
        if let Some(earlier) = before.condition(&condition.type_).filter(|earlier| earlier.status == condition.status) {
            condition.last_transition_time = earlier.last_transition_time.clone();
        }
    }
    let refusal =
        state.condition(PluginState::READY).filter(|ready| ready.status == "False" && state.removal().is_none());
    let is_known =
        |refusal: &&Condition| before.condition(PluginState::READY) == Some(*refusal) && before.last_refusal.is_some();
    let news = refusal
        .filter(|it| !is_known(it))
        .map(|it| Condition { last_transition_time: Time(Timestamp::now()), ..it.clone() });
    state.last_refusal = news.or(before.last_refusal.clone());
    if state == before {
        return Ok(());
    }
    let metadata = json!({"name": name, "namespace": host.namespace});
    let empty = json!({"apiVersion": names::API_VERSION, "kind": "PluginStatus", "metadata": metadata, "spec": {}});
    let stored = match stored {
        Some(stored) => stored,
        None => host.writer.create(&empty).await?,
    };
    host.writer.set_status(&stored.reference(), json!(state)).await.map(drop)
}
