//! Whether a plugin can work under a CRD that is not the one that its component carries.

use std::collections::BTreeSet;

use phasegate_contract::JobKind;
use serde_json::{Value, json};

use super::changes::Effect;
use super::version_schema::Schema;
use super::versions;

/// On a CRD that was generated from a Go controller's own types.
const GENERATED: &str = "controller-gen.kubebuilder.io/version";
/// On all that Phasegate writes or prints.
const PART_OF: &str = "app.kubernetes.io/part-of";

/// What the component's `own` CRD has for its kind, and the one `in_cluster` would prune or refuse, as sentences.
///
/// Another controller's CRD is that kind's real definition, to which a plugin may add fields that it can do without.
/// So only its version, its phases and the types of its fields count.
pub fn mismatches(own: &Value, in_cluster: &Value, kind: &JobKind) -> Vec<String> {
    let resource = kind.kind();
    let version = resource.version();
    let is_served = versions::named(in_cluster, version).is_some_and(|version| version["served"] == true);
    let Some(schema) = Schema::of(in_cluster, version).filter(|_| is_served) else {
        return vec![format!("version {version:?} is not served")];
    };
    let metadata = &in_cluster["metadata"];
    let is_theirs = metadata["annotations"].get(GENERATED).is_some() && metadata["labels"][PART_OF] != "phasegate";
    let counts = |effect| match effect {
        Effect::Retypes => true,
        Effect::Prunes | Effect::AddsType | Effect::Narrows | Effect::NarrowsUnchecked => !is_theirs,
        Effect::Harmless | Effect::AddsDefault | Effect::AddsRule => false,
    };
    let unfit = phases(kind).into_iter().filter(|phase| !keeps_phase(&schema, &kind.phase_field, phase));
    let mut found: Vec<_> = unfit.map(|phase| format!("the phase {phase:?} cannot be stored")).collect();
    let names_phases = !found.is_empty();
    let changes = Schema::of(own, version).map(|own| own.changes_to(&schema)).unwrap_or_default();
    let changes =
        changes.iter().filter(|it| counts(it.effect) && !(names_phases && it.field.pointer() == kind.phase_field));
    found.extend(changes.map(ToString::to_string));
    if versions::has_status_subresource(own, version) && !versions::has_status_subresource(in_cluster, version) {
        found.push("there is no status subresource".into());
    }
    found
}

/// Every phase that a job of the kind can be in, once it has one.
pub fn phases(kind: &JobKind) -> BTreeSet<&str> {
    let named = kind.transitions.keys().chain(kind.transitions.values().flatten());
    named.map(String::as_str).filter(|phase| !phase.is_empty()).collect()
}

/// The pointer may lead through the first item of a list, such as that of the conditions.
fn keeps_phase(schema: &Schema, pointer: &str, phase: &str) -> bool {
    let keys = pointer.rsplit('/').filter(|key| !key.is_empty()).map(|key| key.replace("~1", "/").replace("~0", "~"));
    let mut job = keys.fold(json!(phase), |value, key| if key == "0" { json!([value]) } else { json!({key: value}) });
    schema.prune_and_default(&mut job).is_empty() && schema.refusals(&job).iter().all(|it| it.path.pointer() != pointer)
}
