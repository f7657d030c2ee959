//! Our pruning, defaulting and validation beside the real API server's, on every pair of a schema and a value.

use futures::StreamExt;
use kube::api::{DynamicObject, PostParams};
use phasegate_api::yaml;
use phasegate_sandbox::schema::{Replacement, Schema, bridge};
use serde_json::{Map, Value, json};

use super::crd;
use crate::harness::{Rig, eventually};

const SCHEMAS: &str = r#"
- {type: string}
- {type: string, nullable: true}
- {type: string, default: a}
- {type: string, enum: [a, b]}
- {type: string, enum: [b, é], nullable: true}
- {type: string, minLength: 1, maxLength: 1}
- {type: string, pattern: '^\w+$'}
- {type: string, format: date-time}
- {type: string, format: date}
- {type: string, format: byte}
- {type: string, format: uuid}
- {type: string, format: ipv4}
- {type: string, format: ipv6}
- {type: string, format: cidr}
- {type: string, format: of-our-own}
- {type: boolean}
- {type: integer, format: int64}
- {type: integer, minimum: 0, maximum: 4, exclusiveMinimum: true}
- {type: integer, multipleOf: 2}
- {type: number, maximum: 4, exclusiveMaximum: true}
- {x-kubernetes-int-or-string: true}
- {x-kubernetes-preserve-unknown-fields: true}
- {type: array, items: {type: string}, minItems: 1, maxItems: 1}
- {type: array, items: {type: string, default: a}, x-kubernetes-list-type: set}
- {type: array, items: {type: object, properties: {a: {type: string}, b: {type: integer, default: 1}}}}
- type: array
  x-kubernetes-list-type: map
  x-kubernetes-list-map-keys: [a]
  items: {type: object, required: [a], properties: {a: {type: string}, b: {type: integer}}}
- {type: array, x-kubernetes-preserve-unknown-fields: true, items: {type: object, properties: {a: {type: string}}}}
- {type: object}
- {type: object, required: [a], properties: {a: {type: string}}}
- {type: object, required: [b], properties: {a: {type: object}, b: {type: integer, default: 1}}}
- {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {a: {type: object}}}
- {type: object, additionalProperties: {type: string}, maxProperties: 1}
- {type: object, additionalProperties: {type: object, properties: {b: {type: integer, default: 1}}}}
- {type: object, additionalProperties: true}
- {type: object, properties: {a: {type: string}, b: {type: integer}}, oneOf: [{required: [a]}, {required: [b]}]}
- {type: string, anyOf: [{enum: [a]}, {minLength: 5}], not: {pattern: ':'}}
- {type: object, x-kubernetes-embedded-resource: true, properties: {a: {type: string}}}
"#;

const VALUES: &str = r#"[
    null, true, 0, 1, 4, 5, 1.5, -0.5, "", "a", "é", "YQ==", "2030-01-01", "2030-02-30", "2030-01-01T00:00:00.5+01:00",
    "2030-01-01T00:00", "10.0.0.1", "::1", "10.0.0.0/8", "123e4567-e89b-12d3-a456-426614174000",
    [], ["a"], ["a", "a"], ["a", null], [{"a": "x", "c": 1}], [{"a": "x", "b": 1}, {"a": "x", "b": 2}], [{"b": 2}],
    {}, {"a": "x"}, {"a": null}, {"a": "x", "b": 2}, {"a": {"b": 2, "c": 3}, "c": {"d": 1}},
    {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "c": 1}
]"#;

fn inputs() -> (Vec<Value>, Vec<Value>) {
    (yaml::one(SCHEMAS).unwrap(), serde_json::from_str(VALUES).unwrap())
}

/// Its spec has the fields `f0`, `f1` and so on.
fn crd_of<'a>(kind: &str, fields: impl Iterator<Item = &'a Value>) -> Value {
    let fields: Map<_, _> = fields.enumerate().map(|(index, schema)| (format!("f{index}"), schema.clone())).collect();
    crd(kind, json!({"spec": {"type": "object", "properties": fields}}))
}

/// What would be stored, or `None` if it would be refused.
fn stored_under(schema: &Schema, mut object: Value) -> Option<Value> {
    schema.prune_and_default(&mut object);
    schema.refusals(&object).is_empty().then_some(object)
}

#[tokio::test]
async fn the_api_server_prunes_defaults_and_refuses_as_we_say_and_takes_every_bridge() {
    let (rig, (schemas, values)) = (Rig::bare().await, inputs());
    let definition = crd_of("Sample", schemas.iter());
    rig.apply_value(&definition).await;
    let sample = |spec: Value| json!({"apiVersion": "example.com/v1", "kind": "Sample", "metadata": {"name": "a", "namespace": "default"}, "spec": spec});
    eventually("the kind to be served", async || rig.try_apply_value(&sample(json!({}))).await).await;
    rig.delete("Sample", "a").await;
    let resource = kube::api::ApiResource::from_gvk(&kube::api::GroupVersionKind::gvk("example.com", "v1", "Sample"));
    let api = kube::Api::<DynamicObject>::namespaced_with(rig.client(), "default", &resource);

    let schema = Schema::of(&definition, "v1").unwrap();
    let compare = async |(index, value): (usize, &Value)| {
        let object = sample(json!({format!("f{index}"): value}));
        let dry_run = PostParams { dry_run: true, ..PostParams::default() };
        let theirs = match api.create(&dry_run, &serde_json::from_value(object.clone()).unwrap()).await {
            Ok(mut stored) => Some(stored.data["spec"].take()),
            Err(kube::Error::Api(status)) if matches!(status.code, 400 | 422) => None,
            Err(error) => panic!("{value} under {}: {error}", schemas[index]),
        };
        let ours = stored_under(&schema, object).map(|mut stored| stored["spec"].take());
        (ours != theirs).then(|| format!("{value} under {}: we say {ours:?}, and it {theirs:?}", schemas[index]))
    };
    let pairs = (0..schemas.len()).flat_map(|index| values.iter().map(move |value| (index, value)));
    // The API server forgets to check the type of a list where text with a format belongs. No plugin could read one.
    let pairs = pairs.filter(|(index, value)| !(value.is_array() && schemas[*index]["format"].is_string()));
    let differences: Vec<_> =
        futures::stream::iter(pairs).map(compare).buffered(8).filter_map(async |it| it).collect().await;
    assert!(differences.is_empty(), "{}", differences.join("\n"));

    let old = crd_of("Bridge", schemas.iter().flat_map(|old| schemas.iter().map(move |_| old)));
    let new = crd_of("Bridge", schemas.iter().cycle().take(schemas.len().pow(2)));
    rig.apply_value(&bridge(&old, &new)).await;
}

#[test]
fn a_bridge_keeps_what_either_schema_does_and_no_harm_is_missed_by_the_comparison() {
    let (schemas, values) = inputs();
    let crds: Vec<_> = schemas.iter().map(|schema| crd_of("Sample", [schema].into_iter())).collect();
    let schema = |crd: &Value| Schema::of(crd, "v1").unwrap();
    let stored_by = |crd: &Value| -> Vec<Value> {
        let schema = schema(crd);
        values.iter().filter_map(|value| stored_under(&schema, json!({"spec": {"f0": value}}))).collect()
    };
    let stored: Vec<_> = crds.iter().map(stored_by).collect();
    for (old, new) in (0..crds.len()).flat_map(|old| (0..crds.len()).map(move |new| (old, new))) {
        let pair = format!("from {} to {}", schemas[old], schemas[new]);
        let both = schema(&bridge(&crds[old], &crds[new]));
        for mut object in stored[old].iter().chain(&stored[new]).cloned() {
            assert_eq!(both.prune_and_default(&mut object), [], "{object} {pair}");
            assert_eq!(both.refusals(&object), [], "{object} {pair}");
        }
        let replacement = Replacement::new(&crds[old], &crds[new], None);
        for (object, harm) in
            stored[old].iter().flat_map(|it| replacement.harms(it).into_iter().map(move |harm| (it, harm)))
        {
            assert!(
                replacement.can_harm() && (replacement.can_prune() || !harm.is_pruned),
                "{object} {pair}: {harm:?}"
            );
        }
    }
}
