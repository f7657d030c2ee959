//! What holds work back, and when to look again.

use jiff::Timestamp;
use phasegate_api::{APPROVE_COMMAND, NO_AUTHOR, PAUSED};
use phasegate_contract::{Duration, Hold};

use crate::fleet::NodeFacts;
use crate::plan::{Windows, bounds};
use crate::protocol::Plugins;
use crate::state::{NO_WINDOW, RolloutState, Summary, wave_number};

/// Windows are searched only two weeks ahead, so a search that finds none is repeated after this long.
const WINDOW_SEARCH_INTERVAL: Duration = Duration::from_secs(24 * 3600);
/// A plugin that failed is asked again after this long, if nothing that it read changes first.
const RETRY_FAILED_PLUGIN: Duration = Duration::from_secs(10);
/// A plugin that names a time already past is asked no more often than this.
const MIN_PLUGIN_HOLD: Duration = Duration::from_millis(100);

/// What keeps the whole rollout from starting tasks: a pause, a wave's soak or approval, a policy that may not be
/// followed, or a closed window.
pub(crate) fn policy_hold(state: &RolloutState, summary: &Summary, plugins: &Plugins, now: Timestamp) -> Option<Hold> {
    let spec = &state.rollout().spec;
    if spec.paused {
        return held(PAUSED.into(), None);
    }
    if state.rollout().lacks_author() {
        return held(NO_AUTHOR.into(), None);
    }
    if state.approval_before_start().is_some() {
        let why = "the job has approvers, and no approval lies between two of its waves";
        return held(format!("{why}, so one is due first; {APPROVE_COMMAND} starts it"), None);
    }
    if let Some(hold) = wave_hold(state, summary, plugins, now) {
        return Some(hold);
    }
    if spec.waves.len() != spec.policy.waves.len() {
        let cause =
            "its NodeRollout definition is older than the host; run `phasegate install`, and create the job again";
        return held(format!("the API server has dropped the nodes of the job's waves, as {cause}"), None);
    }
    let bounds = plugins.operator.bounds.as_ref();
    if let Err(why) = bounds::check_tolerance(&spec.policy, bounds) {
        let index = spec.policy.waves.iter().position(|wave| bounds::is_above(wave.failure_tolerance, bounds));
        let flag = index.map(|index| format!(" --wave {}", wave_number(spec.canary_waves() + index)));
        return held(format!("{why}; `phasegate job set{}` lowers it", flag.unwrap_or_default()), None);
    }
    let windows = Windows::of(&spec.policy, &plugins.operator);
    window_hold(windows.next_open(now), "the maintenance window", now)
}

/// What keeps one node back, where windows follow each node's own time zone.
pub(crate) fn local_window_hold(windows: Windows, node: &NodeFacts, now: Timestamp) -> Option<Hold> {
    match windows.next_open_on(node, now) {
        Ok(opens) => window_hold(opens, "the node's own maintenance window", now),
        Err(why) => held(why, None),
    }
}

fn window_hold(opens: Option<Timestamp>, window: &str, now: Timestamp) -> Option<Hold> {
    match opens {
        Some(opens) if opens == now => None,
        Some(opens) => held(format!("outside {window}; the next opens at {opens:.0}"), Some(opens)),
        None => held(NO_WINDOW.into(), Some(WINDOW_SEARCH_INTERVAL.after(now))),
    }
}

/// The soak or the approval of a wave that has ended.
pub(super) fn wave_hold(state: &RolloutState, summary: &Summary, plugins: &Plugins, now: Timestamp) -> Option<Hold> {
    if let Some((wave, _)) = watched_soak(state, summary, plugins) {
        let (ended, their) = (how_it_ended(state, wave), if state.is_canary(wave) { "their" } else { "its" });
        return held(format!("{ended}, and {their} soak counts only while {their} checks pass"), None);
    }
    if let Some((wave, soak)) = state.soak(summary).filter(|_| !plugins.judge_health) {
        let end = soak.after(state.stored_end(wave).map_or(now, |(ended_at, _)| ended_at));
        if now < end {
            let soaks = if state.is_canary(wave) { "soak" } else { "soaks" };
            return held(format!("{} and {soaks} until {end:.0}", how_it_ended(state, wave)), Some(end));
        }
    }
    let wave = summary.passed.clone().find(|&wave| state.lacks_approval(wave))?;
    let next = if state.rollout().spec.waves.is_empty() { "the rest" } else { "the next wave" };
    held(format!("{}; {APPROVE_COMMAND} starts {next}", how_it_ended(state, wave)), None)
}

fn how_it_ended(state: &RolloutState, wave: usize) -> String {
    match (state.is_canary(wave), state.why_empty(wave)) {
        (true, None) => "the canaries have succeeded".into(),
        (true, Some(_)) => "the canaries were all skipped".into(),
        (false, why) => format!("wave {} {}", wave_number(wave), why.unwrap_or("has ended")),
    }
}

/// A wave and its soak, if guards watch that and the stored count has not reached it.
pub(super) fn watched_soak(state: &RolloutState, summary: &Summary, plugins: &Plugins) -> Option<(usize, Duration)> {
    state.soak(summary).filter(|&(wave, soak)| plugins.judge_health && stored_soak(state, wave) < soak)
}

pub(super) fn stored_soak(state: &RolloutState, wave: usize) -> Duration {
    state.stored_end(wave).map(|(_, soaked)| soaked).unwrap_or_default()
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
