//! Asks Prometheus's query API about a check, and reads its answers.

use std::collections::BTreeMap;

use phasegate_sdk::{Context, Duration, Hold, SourceInfo, SourceReply, SourceRequest, truncate};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::check::{Check, Settings};
use crate::promql;

/// The most points of one series over a check's duration. A longer one is sampled more thinly.
const MAX_POINTS: u64 = 240;
/// An answer that is the same as the one before wakes nobody, so a stale one is looked at again after this long.
const STALE_RETRY: Duration = Duration::from_secs(2);
const MAX_QUOTED_BYTES: usize = 200;

/// All that Prometheus says about one check.
#[derive(Default)]
pub struct Evidence {
    pub present: Vec<Series>,
    /// Over the check's duration, if it has one.
    pub past: Vec<Series>,
    /// The time between two points of `past`.
    pub step: Duration,
}

#[derive(Default)]
pub struct Series {
    pub labels: BTreeMap<String, String>,
    pub points: Vec<Point>,
}

#[derive(Clone, Copy)]
pub struct Point {
    /// Seconds since the Unix epoch.
    pub time: i64,
    pub value: f64,
}

impl Evidence {
    /// `node` goes where the query has `$node`. The error says why there is nothing to judge.
    pub fn fetch(cx: &Context<Settings>, check: &Check, node: &str) -> Result<Self, Hold> {
        let sources = cx.sources();
        let source = check.source(&sources).map_err(hold)?;
        let seconds = |duration: Duration| duration.as_millis().div_ceil(1000);
        let (duration, step) = (seconds(check.duration), seconds(source.interval));
        let step = step.max(duration.div_ceil(MAX_POINTS));
        // A range query would name its start and end, and so be a new request each time. These two stay the same.
        let (present, past) = match &check.query {
            Some(query) => {
                // Points fall on multiples of the step. With one step more, the first is at least `duration` ago.
                let window = (duration.div_ceil(step) + 1) * step;
                (query.clone(), format!("({query}\n)[{window}s:{step}s]"))
            }
            None => {
                let firing =
                    format!("ALERTS{{alertstate=\"firing\", {}\n}}", check.alerts.as_deref().unwrap_or_default());
                (firing.clone(), format!("max_over_time({firing}[{duration}s])"))
            }
        };
        let ask = |query: &str| series(cx, check, source, &promql::with_node(query, node));
        // Both are asked before either is looked at, so that the host keeps fetching both.
        let (present, past) = (ask(&present), if duration > 0 { ask(&past) } else { Ok(Vec::new()) });
        let past = past.map_err(|why| match why.reason.contains("subquery is only allowed") {
            true => hold("with `for`, the query must give an instant vector; put a scalar in vector()".into()),
            false => why,
        });
        Ok(Self { present: present?, past: past?, step: Duration::from_secs(step) })
    }

    /// Each node's own series. A port after the name, as `instance` has, is left out.
    pub fn by_node(self, check: &Check, label: &str) -> Result<BTreeMap<String, Self>, Hold> {
        // A node with no alert passes, so with a misspelt label every node would.
        let unplaced = self.present.iter().chain(&self.past).find(|series| !series.labels.contains_key(label));
        if let Some(series) = unplaced.filter(|_| check.alerts.is_some()) {
            let alert = series.labels.get("alertname").map_or("an alert", String::as_str);
            return Err(hold(format!("{alert} has no label {label}; to leave such alerts out, add {label}!=\"\"")));
        }
        let mut nodes = BTreeMap::<String, Self>::new();
        for (is_past, all) in [(false, self.present), (true, self.past)] {
            for series in all {
                let Some(node) = series.labels.get(label).and_then(|value| value.split(':').next()) else { continue };
                let own = nodes.entry(node.into()).or_insert_with(|| Self { step: self.step, ..Self::default() });
                if is_past { own.past.push(series) } else { own.present.push(series) }
            }
        }
        Ok(nodes)
    }
}

fn series(cx: &Context<Settings>, check: &Check, source: &SourceInfo, query: &str) -> Result<Vec<Series>, Hold> {
    let (name, max_age) = (&source.name, check.max_age(source));
    match cx.fetch(&SourceRequest::new(name, "/api/v1/query").parameter("query", query)) {
        SourceReply::Pending => Err(hold(format!("source {name} has not answered yet"))),
        SourceReply::Failed(why) => Err(hold(format!("source {name} failed: {why}"))),
        SourceReply::Answered { age, .. } if age > max_age => Err(Hold {
            reason: format!("the answer from source {name} is stale, being older than {max_age}"),
            until: Some(STALE_RETRY.after(cx.now())),
        }),
        SourceReply::Answered { status, body, .. } => {
            read(status, &body).map_err(|why| hold(format!("source {name} {why}")))
        }
    }
}

fn hold(reason: String) -> Hold {
    Hold { reason, until: None }
}

#[derive(Deserialize)]
struct Envelope<'a> {
    status: &'a str,
    #[serde(default)]
    error: String,
    warnings: Option<Vec<String>>,
    #[serde(borrow)]
    data: Option<Data<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Data<'a> {
    result_type: &'a str,
    #[serde(borrow)]
    result: &'a RawValue,
}

/// A time and a number, which comes as text.
type Sample<'a> = (f64, &'a str);

#[derive(Default, Deserialize)]
struct Row<'a> {
    metric: BTreeMap<String, String>,
    #[serde(borrow)]
    value: Option<Sample<'a>>,
    #[serde(borrow, default)]
    values: Vec<Sample<'a>>,
}

/// The error completes "source NAME …".
fn read(status: u16, body: &str) -> Result<Vec<Series>, String> {
    let unexpected = || {
        let start =
            truncate(&body.split_whitespace().take(MAX_QUOTED_BYTES).collect::<Vec<_>>().join(" "), MAX_QUOTED_BYTES);
        match status {
            200 => format!("gave an answer that is not from Prometheus's query API: {start}"),
            _ => format!("answered with HTTP {status}: {start}"),
        }
    };
    let envelope: Envelope = serde_json::from_str(body).map_err(|_| unexpected())?;
    if envelope.status == "error" {
        return Err(format!("refused the query: {}", truncate(&envelope.error, MAX_QUOTED_BYTES)));
    }
    let data = envelope.data.filter(|_| status == 200 && envelope.status == "success").ok_or_else(unexpected)?;
    // A server that lacks part of its data still succeeds, and says so only here. Notes on a query's style do no harm.
    if let Some(warning) = envelope.warnings.iter().flatten().find(|warning| !warning.starts_with("PromQL info")) {
        return Err(format!("warns about its answer: {}", truncate(warning, MAX_QUOTED_BYTES)));
    }
    let rows = match data.result_type {
        "vector" | "matrix" => serde_json::from_str(data.result.get()),
        "scalar" => serde_json::from_str(data.result.get()).map(|value| vec![Row { value, ..Row::default() }]),
        other => return Err(format!("gave a {other}, not numbers")),
    };
    let series = |Row { metric, value, values }: Row| {
        let point = |(time, value): Sample| Some(Point { time: time as i64, value: value.parse().ok()? });
        let points = value.into_iter().chain(values).map(point).collect::<Option<Vec<_>>>();
        let points = points.filter(|points| !points.is_empty()).ok_or("gave a series that is not plain numbers")?;
        Ok(Series { labels: metric, points })
    };
    rows.map_err(|_| unexpected())?.into_iter().map(series).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fuzzed_answer_counts_only_if_it_is_a_success_with_points_in_every_series() {
        let answer = |kind: &str, result: &str| {
            format!(r#"{{"status":"success","data":{{"resultType":"{kind}","result":{result}}}}}"#)
        };
        let answers = [
            answer("vector", r#"[{"metric":{"node":"a"},"value":[1700000000.5,"0.25"]}]"#),
            answer("matrix", r#"[{"metric":{},"values":[[10,"1"],[20,"NaN"]]}]"#),
            answer("scalar", r#"[10,"+Inf"]"#),
        ];
        phasegate_fuzz::text(&answers.each_ref().map(String::as_str), |body| {
            assert!(read(503, body).is_err());
            let Ok(all) = read(200, body) else { return false };
            assert!(body.contains(r#""success""#) && all.iter().all(|series| !series.points.is_empty()));
            true
        });
    }
}
