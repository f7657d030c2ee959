//! What a new version would do to a job beyond what its schema prunes or refuses. Each function gives its findings.

use phasegate_contract::{JobKind, Kind};
use phasegate_sandbox::schema::{Replacement, phases};
use serde_json::Value;

use crate::objects::text;

pub(super) fn keeps_phases(old: &JobKind, new: &JobKind) -> bool {
    phases(old).is_subset(&phases(new)) && old.phase_field == new.phase_field
}

/// A job in a phase that its plugin does not know counts as ended, and one whose phase cannot be found starts again.
/// `old` is `None` if no version runs.
pub(super) fn lost_phase(old: Option<&JobKind>, new: &JobKind, job: &Value) -> Vec<String> {
    let (phase, after) = (old.unwrap_or(new).phase_of(job), phases(new));
    let was_known = old.map_or(!phase.is_empty(), |old| phases(old).contains(phase));
    match phase {
        _ if !was_known || after.contains(new.phase_of(job)) => Vec::new(),
        _ if after.contains(phase) => {
            vec![format!("the phase would be read from {:?}, which has none", new.phase_field)]
        }
        _ => vec![format!("the phase {phase:?} would go")],
    }
}

/// The CRD is written before the host answers. The version that runs would act on the new default and store it, which
/// no undo could take back. It does neither to a job that has ended.
pub(super) fn gained_defaults(replacement: &Replacement, kind: &JobKind, job: &Value) -> Vec<String> {
    if !replacement.adds_defaults() || kind.is_final(kind.phase_of(job)) {
        return Vec::new();
    }
    let fields = replacement.newly_defaulted(job).into_iter();
    fields.map(|field| format!("{field} would be set to its new default while the job runs")).collect()
}

/// A rollout plans its remaining nodes from its own copy of the job, whatever has been taken out of the job since.
pub(super) fn lost_from_frozen_job(replacement: &Replacement, kind: &JobKind, rollout: &Value) -> Vec<String> {
    let of = Kind::new(text(rollout, "/spec/job/apiVersion"), text(rollout, "/spec/job/kind"));
    if !of.same_resource(&kind.kind()) || !rollout["status"]["conclusion"].is_null() {
        return Vec::new();
    }
    // The copy's sensitive fields are redacted, so what would be refused in it says nothing.
    let pruned = replacement.harms(&rollout["spec"]["frozenJob"]).into_iter().filter(|harm| harm.is_pruned);
    pruned.map(|harm| format!("{}, and a rollout in progress plans its nodes with it", harm.what)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn kind(working: &str) -> JobKind {
        JobKind::new(Kind::new("example.com/v1", "Backup")).transition("", &[working]).transition(working, &["Done"])
    }

    fn replacement(old: Value, new: Value) -> Replacement {
        let [old, new] = [old, new].map(|fields| {
            let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
            json!({"spec": {"versions": [{"name": "v1", "storage": true, "schema": {"openAPIV3Schema": schema}}]}})
        });
        Replacement::new(&old, &new, None)
    }

    fn job(phase: &str) -> Value {
        json!({"spec": {}, "status": {"phase": phase}})
    }

    #[test]
    fn a_phase_that_goes_is_found_whether_or_not_a_version_runs() {
        for old in [Some(&kind("Running")), None] {
            assert_eq!(lost_phase(old, &kind("Working"), &job("Running")), [r#"the phase "Running" would go"#]);
            assert!(["", "Done"].iter().all(|phase| lost_phase(old, &kind("Working"), &job(phase)).is_empty()));
        }
    }

    #[test]
    fn a_new_default_counts_only_for_a_job_that_has_not_ended() {
        let change =
            replacement(json!({"mode": {"type": "string"}}), json!({"mode": {"type": "string", "default": "a"}}));
        let counts = ["", "Running", "Done"].map(|phase| gained_defaults(&change, &kind("Running"), &job(phase)).len());
        assert_eq!(counts, [1, 1, 0]);
    }

    #[test]
    fn a_field_is_in_use_while_an_unfinished_rollout_of_the_kind_has_it() {
        let change = replacement(json!({"bucket": {"type": "string"}}), json!({}));
        let found = |of: &str, conclusion: Value| {
            let job = json!({"apiVersion": "example.com/v1", "kind": of});
            let spec = json!({"job": job, "frozenJob": {"spec": {"bucket": "b"}}});
            lost_from_frozen_job(
                &change,
                &kind("Running"),
                &json!({"spec": spec, "status": {"conclusion": conclusion}}),
            )
        };
        assert!(found("Backup", Value::Null)[0].starts_with("spec.bucket would be dropped"));
        assert!(found("Backup", json!({"ending": "Succeeded"})).is_empty() && found("Other", Value::Null).is_empty());
    }
}
