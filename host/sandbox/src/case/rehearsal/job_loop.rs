//! Carries out a plugin's decisions, moves the clock and asks again, until the job settles or is found not to.

use jiff::SignedDuration;
use phasegate_contract::{Decision, ObjectRef, Operation, Timestamp};
use serde_json::Value;

use super::effects::Server;
use super::{Cluster, Rehearser, text};
use crate::settling::{Change, Differ, QUIET, Rounds};

/// Between two calls. A time in whole seconds, or in whole milliseconds, is another one after it.
const TICK: SignedDuration = SignedDuration::from_millis(1001);
/// As long as a live pass takes. It is for what may honestly change each second: a timer, or a countdown in a wait.
const SHORT_TICK: SignedDuration = SignedDuration::from_millis(20);
const MAX_DECISIONS: usize = 500;

impl Rehearser<'_> {
    /// Calls `handle-phase`, or for a job that `is_deleted` `finalize`. Gives the time at which it stopped.
    pub(super) async fn settle(&mut self, cluster: &mut Cluster, mut now: Timestamp, is_deleted: bool) -> Timestamp {
        let call = if is_deleted { "finalize" } else { "handle-phase" };
        let is_cases_own = is_deleted == self.case.is_about_deletion();
        let mut refused = if is_cases_own { self.case.refused.clone() } else { Vec::new() };
        let (job_uid, mut rounds) = (ObjectRef::of(&cluster.job).uid, Rounds::default());
        let (mut last, mut written_at) = (Decision::default(), now);
        for _ in 0..MAX_DECISIONS {
            let (env, job) = (self.env(cluster, now), text(&cluster.job));
            let (result, record) = if is_deleted {
                let call = self.plugin.finalize(&env, job, &refused).await;
                (call.result, call.record)
            } else {
                let call = self.plugin.handle_phase(&env, job, &refused).await;
                (call.result.map(Some), call.record)
            };
            let Some(decision) = self.answer(call, result).flatten() else { return now };
            // Such an effect fails alone and becomes a wait, so a case that lists the waits knows of it.
            if !self.expects_denials && !self.case.expects_wait_for(&decision.not_granted) {
                decision.not_granted.iter().for_each(|denied| self.note(format!("{call}: {}", denied.message)));
            }

            let server = Server { cluster, kind: &self.kind, definition: self.definition.as_ref(), now };
            let mut applied = server.apply(&decision.effects);
            applied.refused.extend(decision.not_granted.iter().cloned());
            let differ = Differ { job_uid: &job_uid, kind: &self.kind, scrub: &|text| record.scrub(text) };
            let mut changes: Vec<_> = applied.writes.iter().flat_map(|[old, new]| differ.changes(old, new)).collect();
            applied.mistakes.iter().for_each(|mistake| self.note(format!("{call}: {}", record.scrub(mistake))));
            if !is_live(&cluster.job, is_deleted) {
                return now;
            }

            let has_written = !changes.is_empty();
            changes.extend((decision.waits != last.waits).then_some(Change::WAITS));
            changes.extend(events(&decision).any(|new| events(&last).all(|old| old != new)).then_some(Change::EVENT));
            let is_quiet = changes.is_empty();
            if !is_quiet {
                written_at = now;
                rounds.note(changes);
            }
            if let Some(cause) = rounds.cause() {
                self.note(format!(
                    "{call} never settles, so the host would slow the job; it keeps changing only through its own \
                     writes: {cause}"
                ));
                return now;
            }

            let after = |tick| now.saturating_add(tick).unwrap_or(now);
            now = match decision.wake_at {
                _ if is_quiet && !applied.refused.is_empty() && applied.refused != refused => after(SHORT_TICK),
                Some(time) if is_quiet && time.max(now).duration_since(written_at).unsigned_abs() < QUIET => {
                    time.max(after(SHORT_TICK))
                }
                _ if is_quiet => return now,
                Some(time) if time <= after(TICK * 2) => after(SHORT_TICK),
                _ => after(if has_written { TICK } else { SHORT_TICK }),
            };
            (last, refused) = (decision, applied.refused);
        }
        self.note(format!("{call} never settles: after {MAX_DECISIONS} decisions, it still makes something new"));
        now
    }
}

/// Whether the job still gets the same call.
fn is_live(job: &Value, is_deleted: bool) -> bool {
    !job.is_null() && (is_deleted || job["metadata"]["deletionTimestamp"].is_null())
}

fn events(decision: &Decision) -> impl Iterator<Item = &Operation> {
    decision.effects.iter().map(|effect| &effect.operation).filter(|it| matches!(it, Operation::Event { .. }))
}
