use serde_json::{Value, json};

use super::Schema;

fn with_spec(spec: Value) -> Schema {
    Schema::new(json!({"type": "object", "properties": {"spec": spec}}))
}

#[test]
fn unknown_fields_are_pruned_and_named_but_for_those_of_every_resource() {
    let item = json!({"type": "object", "properties": {"name": {"type": "string"}}});
    let schema = with_spec(json!({"type": "object", "properties": {
        "steps": {"type": "array", "items": item},
        "byZone": {"type": "object", "additionalProperties": item},
        "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
    }}));
    let mut object = json!({"kind": "Job", "metadata": {"name": "a"}, "status": {}, "spec": {
        "steps": [{"name": "a", "odd\u{1b}": 1}], "byZone": {"a/b": {"size": 1}}, "free": {"any": 1}, "empty": null,
    }});
    let mut pruned = schema.prune_and_default(&mut object);
    pruned.sort();
    let shown: Vec<String> = pruned.iter().map(ToString::to_string).collect();
    assert_eq!(shown, [r#"spec.byZone["a/b"].size"#, r#"spec.steps[0]["odd\u{1b}"]"#, "status"]);
    assert_eq!(pruned[0].pointer(), "/spec/byZone/a~1b/size");
    assert_eq!(pruned[0].field().to_string(), "spec.byZone[*].size");
    let spec = json!({"steps": [{"name": "a"}], "byZone": {"a/b": {}}, "free": {"any": 1}});
    assert_eq!(object, json!({"kind": "Job", "metadata": {"name": "a"}, "spec": spec}));
}

#[test]
fn defaults_fill_what_is_absent_or_wrongly_null_from_the_top_down() {
    let schema = with_spec(json!({"type": "object", "default": {}, "properties": {
        "size": {"type": "integer", "default": 3},
        "note": {"type": "string"},
        "maybe": {"type": "string", "nullable": true, "default": "x"},
    }}));
    for (mut object, spec) in [
        (json!({}), json!({"size": 3, "maybe": "x"})),
        (json!({"spec": {"size": null, "note": null, "maybe": null}}), json!({"size": 3, "maybe": null})),
    ] {
        assert_eq!(schema.prune_and_default(&mut object), []);
        assert_eq!(object["spec"], spec);
    }
}

#[test]
fn a_refusal_names_the_field_and_the_rule_and_never_the_value() {
    let schema = with_spec(json!({"type": "object", "required": ["name"], "properties": {
        "mode": {"type": "string", "enum": ["Fast"]},
        "size": {"type": "integer", "maximum": 10},
        "tags": {"type": "array", "items": {"type": "string", "pattern": "^a"}},
        "when": {"type": "string", "format": "date-time"},
    }}));
    let object = json!({"spec": {"mode": "hunter2", "size": 11, "tags": ["a", "hunter2", 1], "when": "hunter2"}});
    let mut refusals: Vec<String> = schema.refusals(&object).iter().map(ToString::to_string).collect();
    refusals.sort();
    let expected = [
        r#"spec.mode must be one of ["Fast"]"#,
        "spec.name is required",
        "spec.size must be at most 10",
        r#"spec.tags[1] must match "^a""#,
        "spec.tags[2] must be of type string",
        "spec.when must have the format date-time",
    ];
    assert_eq!(refusals, expected);
}

#[test]
fn a_crd_has_a_schema_for_each_of_its_versions_alone() {
    let crd = json!({"spec": {"versions": [{"name": "v1", "schema": {"openAPIV3Schema": {"type": "object"}}}]}});
    assert!(Schema::of(&crd, "v1").is_some());
    assert!(Schema::of(&crd, "v2").is_none());
}
