//! A guard that holds jobs, and defers nodes, while Prometheus says that things are not well.
//!
//! ```text
//! Check ─▶ promql: its queries ─▶ prometheus: their series ─▶ judge: an objection, or none
//! ```
//!
//! Whatever is not a value within bounds is an objection: no data, NaN, an error, an old answer.

mod check;
mod judge;
mod prometheus;
mod promql;

use phasegate_sdk::{Context, Error, Gate, Hold, Job, Manifest, Node, Passage, Plugin, Result, Unread, Verdict};

use crate::check::{Check, Scope, Settings};
use crate::prometheus::Evidence;

pub struct MetricGate;
phasegate_sdk::export_guard!(MetricGate);

impl Plugin for MetricGate {
    type Spec = Unread;
    type Status = Unread;
    type Settings = Settings;

    fn manifest() -> Manifest {
        let description = "Holds jobs and nodes while Prometheus says that things are not well";
        Manifest::new("metric-gate", env!("CARGO_PKG_VERSION"), description).judges_health()
    }

    fn check_config(cx: &Context<Settings>) -> Result<()> {
        cx.settings().validate(&cx.sources()).map_err(Error::new)
    }
}

impl Gate for MetricGate {
    fn can_downstream_phase(cx: &Context<Settings>, _job: &Job<Self>) -> Result<Passage> {
        let for_job = cx.settings().checks().filter(|check| check.scope() == Scope::Job);
        let objections = for_job.filter_map(|check| objection(check, Evidence::fetch(cx, check, "").as_ref()));
        Ok(together(objections).map_or(Passage::Open, Passage::Closed))
    }

    fn validate_nodes(cx: &Context<Settings>, _job: &Job<Self>, nodes: &[Node]) -> Result<Vec<Verdict>> {
        let mut objections = vec![Vec::new(); nodes.len()];
        for check in cx.settings().checks() {
            let each = nodes.iter().map(|node| node.metadata.name.as_str()).zip(&mut objections);
            match check.scope() {
                Scope::Job => {}
                Scope::QueryForEachNode => {
                    each.for_each(|(node, found)| {
                        found.extend(objection(check, Evidence::fetch(cx, check, node).as_ref()))
                    });
                }
                Scope::NodesByLabel(label) => {
                    let by_node = Evidence::fetch(cx, check, "").and_then(|evidence| evidence.by_node(check, label));
                    let none = Evidence::default();
                    for (node, found) in each {
                        found.extend(objection(check, by_node.as_ref().map(|all| all.get(node).unwrap_or(&none))));
                    }
                }
            }
        }
        Ok(objections.into_iter().map(|found| together(found).map_or(Verdict::Accept, Verdict::Defer)).collect())
    }
}

fn objection(check: &Check, evidence: Result<&Evidence, &Hold>) -> Option<Hold> {
    let (why, until) = match evidence {
        Ok(evidence) => (judge::objection(check, evidence)?, None),
        Err(hold) => (hold.reason.clone(), hold.until),
    };
    Some(Hold { reason: format!("check {}: {why}", check.name), until })
}

fn together(objections: impl IntoIterator<Item = Hold>) -> Option<Hold> {
    objections.into_iter().reduce(|first, next| Hold {
        reason: format!("{}; {}", first.reason, next.reason),
        until: first.until.into_iter().chain(next.until).min(),
    })
}
