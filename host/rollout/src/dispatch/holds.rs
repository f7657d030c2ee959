//! What holds work back, and when to look again.

use jiff::Timestamp;
use phasegate_contract::{Duration, Hold};

use crate::plan::next_open;
use crate::protocol::Plugins;
use crate::state::{RolloutState, Summary, WaveState};

/// Windows are searched only two weeks ahead, so a search that finds none is repeated after this long.
const WINDOW_SEARCH_INTERVAL: Duration = Duration::from_secs(24 * 3600);
/// A plugin that failed is asked again after this long, if nothing that it read changes first.
const RETRY_FAILED_PLUGIN: Duration = Duration::from_secs(10);
/// A plugin that names a time already past is asked no more often than this.
const MIN_PLUGIN_HOLD: Duration = Duration::from_millis(100);

/// What keeps the whole rollout from starting tasks: a pause, the canaries' soak or approval, or a closed window.
pub(crate) fn policy_hold(state: &RolloutState, summary: &Summary, plugins: &Plugins, now: Timestamp) -> Option<Hold> {
    let spec = &state.rollout().spec;
    if spec.paused {
        return held("the rollout is paused; `phasegate job resume` continues it".into(), None);
    }
    if let Some(hold) = canary_hold(state, summary, plugins, now) {
        return Some(hold);
    }
    match next_open(&[&spec.policy.windows, &plugins.operator.windows], now) {
        Some(opens) if opens == now => None,
        Some(opens) => held(format!("outside the maintenance window; the next opens at {opens:.0}"), Some(opens)),
        None => {
            held("the job's windows and the operator's do not overlap".into(), Some(WINDOW_SEARCH_INTERVAL.after(now)))
        }
    }
}

pub(super) fn canary_hold(state: &RolloutState, summary: &Summary, plugins: &Plugins, now: Timestamp) -> Option<Hold> {
    let (spec, status) = (&state.rollout().spec, state.rollout().status.as_ref());
    let canary = spec.policy.canary.as_ref().filter(|_| summary.wave == WaveState::Passed)?;
    let passed_at = status.and_then(|status| status.canaries_passed_at).unwrap_or(now);
    let ended = if state.canaries().is_empty() { "were all skipped" } else { "have succeeded" };
    if is_soaking(state, summary, plugins) {
        return held(format!("the canaries {ended}, and their soak counts only while their checks pass"), None);
    }
    match canary.soak.map(|soak| soak.after(passed_at)).filter(|end| now < *end && !plugins.judge_health) {
        Some(end) => held(format!("the canaries {ended} and soak until {end:.0}"), Some(end)),
        None if canary.approval && !spec.canary_approved => {
            held(format!("the canaries {ended}; `phasegate job approve` starts the rest"), None)
        }
        None => None,
    }
}

/// Whether the canaries have a soak that guards watch, and the stored count has not reached it.
pub(super) fn is_soaking(state: &RolloutState, summary: &Summary, plugins: &Plugins) -> bool {
    plugins.judge_health && summary.wave == WaveState::Passed && state.stored_soak() < state.required_soak()
}

fn held(reason: String, until: Option<Timestamp>) -> Option<Hold> {
    Some(Hold { reason, until })
}

/// A plugin's own hold, with a time at which it is worth asking again.
pub(crate) fn plugin_hold(hold: Hold, now: Timestamp) -> Hold {
    Hold { until: hold.until.map(|until| until.max(MIN_PLUGIN_HOLD.after(now))), ..hold }
}

/// A plugin that gives no answer holds what it was asked about.
pub(crate) fn failure_hold(reason: String, now: Timestamp) -> Hold {
    Hold { reason, until: Some(RETRY_FAILED_PLUGIN.after(now)) }
}
