//! Holds what Prometheus says against a check's bounds.

use std::collections::BTreeSet;

use phasegate_sdk::{Duration, Timestamp, truncate};

use crate::check::{Check, Scope};
use crate::prometheus::{Evidence, Point, Series};

const MAX_LABELS_BYTES: usize = 120;
const MAX_NAMED_ALERTS: usize = 3;

/// Why the check does not pass, if it does not.
pub fn objection(check: &Check, evidence: &Evidence) -> Option<String> {
    if check.alerts.is_some() {
        let earlier = || Some(format!("{} fired within the last {}", alerts(&evidence.past)?, check.duration));
        return alerts(&evidence.present).map(|names| format!("firing: {names}")).or_else(earlier);
    }
    if evidence.present.is_empty() {
        return Some(match check.scope() {
            Scope::NodesByLabel(label) => format!("no data, as no series names the node in its label {label}"),
            _ => "no data".into(),
        });
    }
    let mut breaches = breaches(check, &evidence.present);
    if let Some((series, _, what)) = breaches.next() {
        let others = match breaches.count() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        return Some(format!("{what}{}{others}", place(series)));
    }
    let past = past_objection(check, evidence).filter(|_| check.duration > Duration::default())?;
    Some(format!("it must hold for {}, and {past}", check.duration))
}

fn past_objection(check: &Check, Evidence { past, step, .. }: &Evidence) -> Option<String> {
    if let Some((series, point, what)) = breaches(check, past).max_by_key(|(_, point, _)| point.time) {
        return Some(format!("at {}, {what}{}", Timestamp::from_second(point.time).unwrap_or_default(), place(series)));
    }
    // Series may come and go, as pods do, but there must be no moment without any.
    let times: BTreeSet<_> = past.iter().flat_map(|series| &series.points).map(|point| point.time).collect();
    let covered = Duration::from_millis(times.len().saturating_sub(1) as u64 * step.as_millis());
    (covered < check.duration).then(|| format!("there is data for only {covered} of that"))
}

/// The latest point of each series that is not within the bounds, and what is wrong with it.
fn breaches<'a>(check: &'a Check, all: &'a [Series]) -> impl Iterator<Item = (&'a Series, Point, String)> {
    all.iter().filter_map(|series| {
        series.points.iter().rev().find_map(|point| Some((series, *point, breach(check, point.value)?)))
    })
}

fn breach(check: &Check, value: f64) -> Option<String> {
    match (check.min, check.max) {
        _ if value.is_nan() => Some("the value is NaN".into()),
        (Some(min), _) if value < min => Some(format!("{} is below min {min}", rounded(value, min))),
        (_, Some(max)) if value > max => Some(format!("{} is above max {max}", rounded(value, max))),
        _ => None,
    }
}

/// To four digits, or to a whole number, unless that would hide on which side of the bound it is.
fn rounded(value: f64, bound: f64) -> f64 {
    let short = if value.abs() < 1000.0 { format!("{value:.3e}").parse().unwrap_or(value) } else { value.round() };
    if short.partial_cmp(&bound) == value.partial_cmp(&bound) { short } else { value }
}

fn place(series: &Series) -> String {
    let labels = series.labels.iter().filter(|(name, _)| *name != "__name__");
    let labels = labels.map(|(name, value)| format!("{name}={value:?}")).collect::<Vec<_>>().join(", ");
    if labels.is_empty() { labels } else { format!(" for {{{}}}", truncate(&labels, MAX_LABELS_BYTES)) }
}

fn alerts(firing: &[Series]) -> Option<String> {
    let name = |series: &'_ Series| series.labels.get("alertname").cloned().unwrap_or_else(|| "an alert".into());
    let names: Vec<_> = firing.iter().map(name).collect::<BTreeSet<_>>().into_iter().collect();
    match names.split_at_checked(MAX_NAMED_ALERTS) {
        _ if names.is_empty() => None,
        Some((first, rest)) if !rest.is_empty() => Some(format!("{} and {} more", first.join(", "), rest.len())),
        _ => Some(names.join(", ")),
    }
}
