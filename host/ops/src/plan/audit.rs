//! What a guard in audit mode would do to a job if it enforced.

use phasegate_api::{MAX_BATCH, Target};
use phasegate_contract::Verdict;
use phasegate_rollout::forecast::{Outcome, hold_of};
use phasegate_rollout::{Answer, Query};
use serde::Serialize;

#[derive(Serialize)]
pub struct Audit {
    pub guard: String,
    /// Why it would hold the whole job.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hold: Option<String>,
    /// The nodes that it would not accept.
    pub nodes: Vec<Objection>,
}

#[derive(Serialize)]
pub struct Objection {
    pub name: String,
    pub outcome: Outcome,
    pub reason: String,
}

/// `ask` puts a query to the guard alone, as if it enforced. `targets` are the nodes that would take part.
pub(super) async fn audit<F: Future<Output = Answer>>(
    guard: &str,
    frozen_job: &str,
    targets: &[Target],
    ask: impl Fn(Query) -> F,
) -> Audit {
    let hold = hold_of(ask(Query::Gate { plugin: guard.into() }).await);
    let mut nodes = Vec::new();
    for batch in targets.chunks(MAX_BATCH) {
        let query =
            Query::Verdicts { frozen_job: frozen_job.into(), nodes: batch.into(), pass_over_failing_guards: false };
        let verdicts = match ask(query).await {
            Answer::Verdicts(rulings) => rulings.into_iter().map(|ruling| ruling.verdict).collect(),
            other => vec![Verdict::defer(other.into_failure().reason); batch.len()],
        };
        for (target, verdict) in batch.iter().zip(verdicts) {
            let (outcome, reason) = match verdict {
                Verdict::Accept => continue,
                Verdict::Defer(hold) => (Outcome::Wait, hold.reason),
                Verdict::Skip(reason) => (Outcome::Skip, reason),
                Verdict::Reject(reason) => (Outcome::Reject, reason),
            };
            nodes.push(Objection { name: target.name.clone(), outcome, reason });
        }
    }
    Audit { guard: guard.into(), hold, nodes }
}
