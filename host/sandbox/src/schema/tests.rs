use phasegate_api::yaml;
use phasegate_contract::{JobKind, Kind};
use serde_json::{Value, json};

use super::{Replacement, Schema, bridge, mismatches, remove_rules, storage_version};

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

/// With one version, whose spec has these fields.
fn crd(version: &str, fields: Value) -> Value {
    let status = json!({"type": "object", "properties": {"phase": {"type": "string"}}});
    let root =
        json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}, "status": status}});
    json!({
        "spec": {
            "scope": "Cluster",
            "names": {"kind": "Job"},
            "versions": [{"name": version, "served": true, "storage": true, "schema": {"openAPIV3Schema": root}}],
        },
        "status": {"storedVersions": [version]},
    })
}

fn harms(old: Value, new: Value, spec: Value) -> Vec<String> {
    let replacement = Replacement::new(&crd("v1", old), &crd("v1", new), Some("v1"));
    replacement.harms(&json!({"spec": spec})).into_iter().map(|harm| harm.what).collect()
}

#[test]
fn each_way_to_narrow_a_field_harms_only_an_object_that_no_longer_fits() {
    for (old, new, fits, unfit, what) in [
        ("{type: string}", "{type: integer}", "null", "a", "spec.f must be of type integer"),
        ("{type: string, enum: [a, b]}", "{type: string, enum: [a]}", "a", "b", r#"spec.f must be one of ["a"]"#),
        ("{type: integer}", "{type: integer, minimum: 2}", "2", "1", "spec.f must be at least 2"),
        ("{type: integer}", "{type: integer, format: int32}", "1", "3000000000", "spec.f must have the format int32"),
        ("{type: string}", "{type: string, maxLength: 1}", "a", "ab", "spec.f must have at most 1 characters"),
        ("{type: string}", "{type: string, pattern: ^a}", "a", "b", r#"spec.f must match "^a""#),
        (
            "{type: array, items: {type: string, nullable: true}}",
            "{type: array, items: {type: string}}",
            "[a]",
            "[null, null]",
            "spec.f[*] must not be null",
        ),
        (
            "{type: array, items: {type: string}}",
            "{type: array, items: {type: string}, x-kubernetes-list-type: set}",
            "[a, b]",
            "[a, a]",
            "spec.f must not have an item twice",
        ),
        (
            "{type: object, properties: {a: {type: string}}}",
            "{type: object, properties: {a: {type: string}}, required: [a]}",
            "{a: b}",
            "{}",
            "spec.f.a is required",
        ),
        (
            "{type: object, properties: {a: {type: integer, default: 1}}}",
            "{type: object}",
            "{a: 1}",
            "{a: 2}",
            "spec.f.a would be dropped",
        ),
        (
            "{type: string}",
            "{type: string, format: email}",
            "null",
            "a",
            r#"spec.f gets format "email", which only the API server can check"#,
        ),
    ] {
        let [old, new, fits, unfit] =
            [old, new, fits, unfit].map(|text| yaml::one::<Value>(format!("f: {text}")).unwrap());
        assert_eq!(harms(old.clone(), new.clone(), fits), [""; 0], "{what}");
        assert_eq!(harms(old, new, unfit), [what]);
    }
}

#[test]
fn a_value_that_broke_the_old_schema_is_not_the_new_ones_fault() {
    let at_most = |bound: u8| json!({"f": {"type": "integer", "maximum": bound}});
    assert_eq!(harms(at_most(5), at_most(3), json!({"f": 9, "hidden": 1})), [""; 0]);
}

#[test]
fn a_wider_schema_needs_no_bridge_and_no_look_at_the_objects_and_a_new_rule_is_only_listed() {
    let old = crd("v1", json!({"mode": {"type": "string", "enum": ["a"], "maxLength": 5}}));
    let mut new = crd("v1", json!({"mode": {"type": "string", "enum": ["a", "b"]}, "size": {"type": "integer"}}));
    assert_eq!(bridge(&old, &new), new);
    new["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["x-kubernetes-validations"] = json!([{"rule": "true"}]);
    let replacement = Replacement::new(&old, &new, None);
    let changes = [
        r#"the object gets the CEL rule "true""#,
        r#"spec.mode also takes "b""#,
        "spec.mode loses its maxLength",
        "spec.size is added",
    ];
    assert_eq!(replacement.changes, changes);
    assert!(replacement.adds_rules && !replacement.can_harm());
    assert!(!bridge(&old, &new).to_string().contains("rule"));
    remove_rules(&mut new);
    assert!(!Replacement::new(&old, &new, None).adds_rules);
}

#[test]
fn a_stored_version_cannot_go_and_a_new_one_is_stored_only_after_the_bridge() {
    let (old, mut new) = (crd("v1", json!({"a": {"type": "string"}})), crd("v2", json!({"b": {"type": "string"}})));
    assert!(Replacement::new(&old, &new, Some("v2")).obstacles[0].starts_with(r#"version "v1" cannot go"#));

    let mut kept = old["spec"]["versions"][0].clone();
    kept["storage"] = false.into();
    new["spec"]["versions"].as_array_mut().unwrap().push(kept);
    let replacement = Replacement::new(&old, &new, Some("v2"));
    assert!(replacement.obstacles.is_empty());
    assert_eq!(replacement.harms(&json!({"spec": {"a": "x"}})).first().unwrap().what, "spec.a would be dropped");

    let both = bridge(&old, &new);
    assert_eq!(storage_version(&both), "v1");
    for version in ["v1", "v2"] {
        let mut object = json!({"spec": {"a": "x", "b": "y"}});
        assert_eq!(Schema::of(&both, version).unwrap().prune_and_default(&mut object), []);
    }
}

#[test]
fn another_controllers_crd_may_lack_a_field_but_not_a_phase_or_the_version() {
    let kind = JobKind::new(Kind::new("example.com/v1", "Job")).transition("", &["Done"]);
    let (own, mut other) = (crd("v1", json!({"a": {"type": "string"}})), crd("v1", json!({"b": {"type": "string"}})));
    assert_eq!(mismatches(&own, &other, &kind), ["spec.a is dropped"]);
    other["metadata"]["annotations"]["controller-gen.kubebuilder.io/version"] = "v0.17.0".into();
    assert_eq!(mismatches(&own, &other, &kind), [""; 0]);
    let untyped = crd("v1", json!({"b": {"x-kubernetes-preserve-unknown-fields": true}}));
    assert_eq!(mismatches(&untyped, &other, &kind), [""; 0]);
    let phase = "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/phase";
    other.pointer_mut(phase).unwrap()["enum"] = json!(["Over"]);
    assert_eq!(mismatches(&own, &other, &kind), [r#"the phase "Done" cannot be stored"#]);
    assert_eq!(mismatches(&own, &crd("v2", json!({})), &kind), [r#"version "v1" is not served"#]);
}

#[test]
fn a_new_default_is_found_only_where_an_object_lacks_a_field_that_the_old_schema_has() {
    let steps = |mode: Value| json!({"type": "array", "items": {"type": "object", "properties": {"mode": mode}}});
    let defaulted = json!({"type": "string", "default": "fast"});
    let old = crd("v1", json!({"steps": steps(json!({"type": "string"}))}));
    let new = crd("v1", json!({"steps": steps(defaulted.clone()), "added": defaulted}));
    let replacement = Replacement::new(&old, &new, None);
    let found = |steps: Value| {
        let fields = replacement.newly_defaulted(&json!({"spec": {"steps": steps}}));
        fields.iter().map(ToString::to_string).collect::<Vec<_>>()
    };
    assert!(replacement.adds_defaults() && !replacement.can_harm());
    assert_eq!(found(json!([{"mode": "slow"}, {}])), ["spec.steps[*].mode"]);
    assert!(found(json!([{"mode": "slow"}])).is_empty());
}

const FUZZED_SPEC: &str = r#"{"type":"object","required":["size"],"properties":{
"size":{"type":"integer","default":3,"maximum":10,"multipleOf":1},
"tags":{"type":"array","x-kubernetes-list-type":"set","items":{"type":"string","pattern":"^a","maxLength":4}},
"zones":{"additionalProperties":{"properties":{"on":{"nullable":true,"anyOf":[{"enum":[1]}]}}}}}}"#;
const FUZZED_OBJECT: &str =
    r#"{"kind":"Job","spec":{"size":2,"tags":["a","ab"],"zones":{"a/b":{"on":1,"odd":2}}},"x":1}"#;

#[test]
fn a_fuzzed_object_is_pruned_and_defaulted_once_and_for_all() {
    let schema = with_spec(serde_json::from_str(FUZZED_SPEC).unwrap());
    phasegate_fuzz::text(&[FUZZED_OBJECT], |text| {
        let Ok(mut object) = serde_json::from_str::<Value>(text) else { return false };
        schema.prune_and_default(&mut object);
        let mut again = object.clone();
        assert!(schema.prune_and_default(&mut again).is_empty());
        assert_eq!(again, object);
        schema.refusals(&object).is_empty()
    });
}

#[test]
fn a_fuzzed_schema_names_as_pruned_only_what_was_there() {
    let before: Value = serde_json::from_str(FUZZED_OBJECT).unwrap();
    phasegate_fuzz::text(&[FUZZED_SPEC], |text| {
        let Ok(spec) = serde_json::from_str::<Value>(text) else { return false };
        let (schema, mut object) = (with_spec(spec), before.clone());
        for path in schema.prune_and_default(&mut object) {
            assert!(before.pointer(&path.pointer()).is_some() && object.pointer(&path.pointer()).is_none(), "{path}");
        }
        schema.refusals(&object).is_empty()
    });
}

#[test]
fn fuzzed_text_has_a_format_only_if_it_is_one_plain_word() {
    for (format, example) in [
        ("cidr", "10.96.0.0/12"),
        ("date", "2026-03-04"),
        ("date-time", "2026-03-04T12:30:00.25+01:00"),
        ("uuid", "123e4567-e89b-12d3-a456-426614174000"),
    ] {
        let has_format = super::formats::check_for(format).unwrap();
        phasegate_fuzz::text(&[example], |text| {
            let is_accepted = has_format(text);
            assert!(!is_accepted || text.chars().all(|it| it.is_ascii_alphanumeric() || "+-./:".contains(it)));
            is_accepted
        });
    }
}
