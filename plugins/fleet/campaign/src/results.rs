//! Takes a job's results from its NodeRollout onto its nodes, and judges its step by them.

use phasegate_sdk::{Context, Duration, NoSettings, Query, Ratio, Result, Value};

use crate::catalog::{items, text};
use crate::marks::Mark;
use crate::names;
use crate::pass::Pass;
use crate::status::{Child, Phase, StepStatus};

/// Nodes labelled in one decision, well within the host's limit on effects.
const MARKS_AT_ONCE: usize = 500;
/// The tolerance of a large fleet would let a bad version reach hundreds of newcomers.
const MAX_LATE_FAILURES: u32 = 3;
/// Without it, nodes that keep dropping out before their task would cause one job after another.
const IDLE_JOB_BACKOFF: Duration = Duration::from_secs(60);

pub struct Rollout(Value);

/// What became of one node, as far as a Campaign tells it apart.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Succeeded,
    NotNeeded,
    /// Its task failed, or its end is not known.
    Failed,
    Rejected,
    Offline,
    Skipped,
    /// It is to be sent again: it was away, and the Campaign waits for such nodes.
    Away,
    Cancelled,
}

impl Fate {
    fn of(state: &str, cause: &str, is_standing: bool) -> Self {
        match (state, cause) {
            ("Succeeded", _) => Self::Succeeded,
            ("Skipped", "") => Self::NotNeeded,
            ("Skipped" | "Rejected", "NotReady" | "Missing") if is_standing => Self::Away,
            ("Skipped", "NotReady" | "Missing") => Self::Offline,
            ("Skipped", _) => Self::Skipped,
            ("Rejected", _) => Self::Rejected,
            ("Cancelled", _) => Self::Cancelled,
            _ => Self::Failed,
        }
    }

    fn mark(self) -> Option<Mark> {
        match self {
            Self::Succeeded | Self::NotNeeded => Some(Mark::Done),
            Self::Failed | Self::Rejected => Some(Mark::Failed),
            Self::Offline => Some(Mark::Offline),
            Self::Skipped => Some(Mark::Skipped),
            Self::Away | Self::Cancelled => None,
        }
    }
}

impl Rollout {
    pub fn of(cx: &Context<NoSettings>, child: &Child) -> Result<Option<Self>> {
        let query = Query::all(names::host_kind("NodeRollout")).labels(format!("{}={}", names::JOB_UID, child.uid));
        Ok(cx.list(&query)?.pop().map(Self))
    }

    /// The host concludes a rollout only when no task of it is out, and its cordons are lifted.
    pub fn has_ended(&self) -> bool {
        !self.ending().is_empty()
    }

    pub fn is_quiet(&self) -> bool {
        self.0["status"]["totals"]["running"].as_u64().unwrap_or_default() == 0
    }

    fn ending(&self) -> &str {
        text(&self.0["status"]["conclusion"]["ending"])
    }

    fn tolerance(&self) -> Ratio {
        let written = &self.0["spec"]["policy"]["failureTolerance"];
        written.as_str().map_or_else(|| written.to_string(), Into::into).parse().unwrap_or_default()
    }

    /// One for each target, in order.
    fn fates(&self, is_standing: bool) -> Vec<Fate> {
        let mut fates = vec![Fate::Cancelled; items(&self.0["spec"]["targets"]).count()];
        for result in items(&self.0["status"]["results"]) {
            let fate = Fate::of(text(&result["state"]), text(&result["cause"]), is_standing);
            for range in text(&result["targets"]).split(',') {
                let (first, last) = range.split_once('-').unwrap_or((range, range));
                let positions = first.parse::<usize>().ok().zip(last.parse().ok());
                positions
                    .and_then(|(first, last)| fates.get_mut(first..=last))
                    .into_iter()
                    .for_each(|it| it.fill(fate));
            }
        }
        fates
    }
}

/// Labels the next of the job's nodes, and says whether those were the last.
pub fn mark_nodes(pass: &mut Pass, child: &Child, rollout: &Rollout) -> Result<bool> {
    let (marks, fates) = (pass.marks(), rollout.fates(pass.campaign.spec.new_nodes));
    let targets = items(&rollout.0["spec"]["targets"]).zip(&fates);
    for (target, fate) in targets.skip(child.marked as usize).take(MARKS_AT_ONCE) {
        let Some(mark) = fate.mark() else { continue };
        let node = (text(&target["name"]), text(&target["uid"]));
        if let Some((target, patch)) = marks.patch(pass.cx, node, child.step as usize, mark)? {
            pass.before_status.patch(target, patch);
        }
    }
    let marked = child.marked as usize + MARKS_AT_ONCE;
    pass.status.job = Some(Child { marked: marked as u32, ..child.clone() });
    Ok(marked >= fates.len())
}

/// Counts a job's nodes, and moves the run on or fails it. `failure` says why the job did not succeed, if it did not.
pub fn judge(pass: &mut Pass, child: &Child, rollout: Option<&Rollout>, failure: Option<String>, job_exists: bool) {
    let is_standing = pass.campaign.spec.new_nodes;
    let fates = rollout.map(|rollout| rollout.fates(is_standing)).unwrap_or_default();
    let step = &mut pass.status.steps[child.step as usize];
    step.done += count(&fates, &[Fate::Succeeded, Fate::NotNeeded]);
    step.failed += count(&fates, &[Fate::Failed, Fate::Rejected]);
    step.offline += count(&fates, &[Fate::Offline]);
    if !child.stop.is_empty() {
        return;
    }
    // A kind may fail a job whose rollout has tolerated its failures, as a query does in which no node answered.
    let failed_on_nodes = |rollout: &&Rollout| match rollout.ending() {
        "Succeeded" => fates.iter().any(|fate| matches!(fate, Fate::Failed | Fate::Rejected | Fate::Away)),
        ending => matches!(ending, "ToleranceExceeded" | "CanaryFailed"),
    };
    let failure = match (failure, rollout.filter(failed_on_nodes).filter(|_| is_standing && job_exists)) {
        (Some(why), Some(rollout)) => judge_batch(step, rollout, &fates, why),
        (failure, _) => failure,
    };
    if let Some(why) = failure {
        return pass.fail_step(child.step, &why);
    }
    if count(&fates, &[Fate::Succeeded]) > 0 && rollout.is_some_and(|rollout| rollout.ending() == "Succeeded") {
        step.late_failures = 0;
    }
    // Nodes that the job did not get to have their turn before the next step.
    if !(is_standing && fates.contains(&Fate::Cancelled)) {
        (step.phase, step.passed) =
            (Phase::Succeeded, step.passed || step.done > 0 || !is_standing || fates.is_empty());
        pass.status.run.turn = child.step + 1;
    }
    if is_standing && rollout.is_some() && fates.iter().all(|fate| fate.mark().is_none()) {
        pass.status.run.not_before = Some(IDLE_JOB_BACKOFF.after(pass.now));
    }
}

/// Why a batch that failed ends a Campaign with `newNodes`, if it does. A job of one node fails with that node, and a job
/// also counts the nodes that went offline, so its own verdict is too harsh.
fn judge_batch(step: &mut StepStatus, rollout: &Rollout, fates: &[Fate], why: String) -> Option<String> {
    if count(fates, &[Fate::Failed, Fate::Rejected]) == 0 {
        return None;
    }
    let (tolerance, judged) = (rollout.tolerance(), step.done + step.failed);
    let is_exceeded = tolerance.is_exceeded_by(step.failed as usize, judged as usize);
    if !step.passed {
        let was_halted = rollout.ending() == "CanaryFailed" || fates.contains(&Fate::Cancelled);
        return (is_exceeded || was_halted || !fates.contains(&Fate::Away)).then_some(why);
    }
    step.late_failures += count(fates, &[Fate::Failed]);
    if is_exceeded {
        let failed = step.failed;
        Some(format!(
            "{failed} of {judged} nodes have failed, which exceeds the failure tolerance of {tolerance}; {why}"
        ))
    } else {
        (step.late_failures >= MAX_LATE_FAILURES)
            .then(|| format!("{} late nodes have failed; {why}", step.late_failures))
    }
}

fn count(fates: &[Fate], wanted: &[Fate]) -> u32 {
    fates.iter().filter(|fate| wanted.contains(fate)).count() as u32
}

#[cfg(test)]
mod tests {
    use phasegate_sdk::json;

    use super::*;

    #[test]
    fn fuzzed_positions_give_each_target_one_fate_whatever_their_order() {
        let fates = |positions: &str| {
            let results = json!([{"state": "Succeeded", "targets": positions}]);
            Rollout(json!({"spec": {"targets": vec![json!({}); 10]}, "status": {"results": results}})).fates(false)
        };
        phasegate_fuzz::text(&["0-4,7", "9,3-5", "8"], |positions| {
            let (found, reversed) = (fates(positions), positions.rsplit(',').collect::<Vec<_>>().join(","));
            assert!(found.len() == 10 && found == fates(&reversed));
            found.contains(&Fate::Succeeded)
        });
    }
}
