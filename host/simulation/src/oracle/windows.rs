//! Whether a job's windows and the operator's are open. A scenario's windows are daily.

use jiff::{SignedDuration, Timestamp};
use phasegate_contract::{Policy, Window};

use crate::api::Object;
use crate::scenario::TIME_ZONES;

/// Whether the windows that are the same on every node let the job start any.
pub fn are_open_for_job(job: &Policy, operator: &Policy, now: Timestamp) -> bool {
    let is_local = |window: &Window| window.time_zone_label.is_some();
    [job, operator].iter().all(|it| it.windows.iter().any(is_local) || is_any_open(&it.windows, None, now))
}

pub fn are_open_for_node(job: &Policy, operator: &Policy, node: &Object, now: Timestamp) -> bool {
    [job, operator].iter().all(|policy| is_any_open(&policy.windows, Some(node), now))
}

fn is_any_open(windows: &[Window], node: Option<&Object>, now: Timestamp) -> bool {
    let is_open = |window: &Window| {
        let Some(offset) = offset_from_utc(window, node) else { return false };
        let (time, Window { start, end, .. }) = ((now + offset).strftime("%H:%M").to_string(), window);
        if start < end { *start <= time && time < *end } else { *start <= time || time < *end }
    };
    windows.is_empty() || windows.iter().any(is_open)
}

/// `None` if the window has no time zone on this node.
fn offset_from_utc(window: &Window, node: Option<&Object>) -> Option<SignedDuration> {
    let name = match &window.time_zone_label {
        Some(key) => node?.label(key).or(window.time_zone.as_deref())?,
        None => window.time_zone.as_deref().unwrap_or("UTC"),
    };
    TIME_ZONES.iter().find(|(known, _)| *known == name).map(|(_, minutes)| SignedDuration::from_mins(*minutes))
}
