//! A guard whose policy is CEL in its settings.
//!
//! ```text
//!                        job rule: reject, skip     job rule: defer    node rule
//! reject-job             rejects a plain job
//! can-downstream-phase   holds if it cannot be run  holds
//! validate-nodes         decides every node                            decides its node
//! ```

mod comparisons;
mod document;
mod evaluator;
mod expression;
mod library;
mod lint;
mod outline;
mod reads;
mod rule_set;
mod settings;
#[cfg(test)]
mod tests;

use phasegate_sdk::{Context, Gate, Job, Manifest, Passage, Plugin, Result, Unread, Value, Verb, Verdict};

use crate::evaluator::Evaluator;
use crate::rule_set::{RuleSet, Subject};
use crate::settings::{Rule, Settings};

pub struct Rules;
phasegate_sdk::export_guard!(Rules);

impl Plugin for Rules {
    type Spec = Value;
    /// Calls about nodes get no status, and a rule must mean the same in every call.
    type Status = Unread;
    type Settings = Settings;

    fn manifest() -> Manifest {
        Manifest::new("rules", env!("CARGO_PKG_VERSION"), "Checks jobs and nodes against rules written in CEL")
            .needs_on_granted_kinds(&[Verb::Get, Verb::List])
    }

    fn check_settings(settings: &Settings) -> Result<()> {
        settings.check()?;
        settings.rules().iter().try_for_each(lint::check)
    }
}

impl Gate for Rules {
    fn reject_job(cx: &Context<Settings>, job: &Job<Self>) -> Result<Option<String>> {
        Ok(match judge_job(cx, job, Subject::Job)? {
            Verdict::Reject(reason) | Verdict::Skip(reason) => Some(reason),
            // A rule that cannot be evaluated holds the job at the gate.
            Verdict::Accept | Verdict::Defer(_) => None,
        })
    }

    fn can_downstream_phase(cx: &Context<Settings>, job: &Job<Self>) -> Result<Passage> {
        Ok(match judge_job(cx, job, Subject::Gate)? {
            Verdict::Defer(hold) => Passage::Closed(hold),
            _ => Passage::Open,
        })
    }

    fn validate_raw_nodes(cx: &Context<Settings>, job: &Job<Self>, nodes: &[String]) -> Result<Vec<Verdict>> {
        let for_all = judge_job(cx, job, Subject::Job)?;
        let mut rules = RuleSet::new(cx, |rule| !rule.is_about_job())?;
        if for_all != Verdict::Accept || rules.is_empty() {
            return Ok(vec![for_all; nodes.len()]);
        }
        let mut evaluator = Evaluator::new(cx, job)?;
        let verdicts = nodes.iter().map(|node| rules.verdict(&mut evaluator, Subject::Node(node))).collect();
        rules.log_audits(cx);
        Ok(verdicts)
    }
}

fn judge_job(cx: &Context<Settings>, job: &Job<Rules>, subject: Subject) -> Result<Verdict> {
    let mut rules = RuleSet::new(cx, if subject == Subject::Gate { Rule::is_about_job } else { Rule::excludes_job })?;
    if rules.is_empty() {
        return Ok(Verdict::Accept);
    }
    let verdict = rules.verdict(&mut Evaluator::new(cx, job)?, subject);
    rules.log_audits(cx);
    Ok(verdict)
}
