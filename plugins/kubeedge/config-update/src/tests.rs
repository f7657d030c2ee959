use kubeedge::testing::{actions, edge_node};
use phasegate_sdk::{Ending, Stage, Value, json};

type Bench = kubeedge::testing::Bench<crate::ConfigUpdate>;

fn job(fields: Value) -> Bench {
    Bench::new(json!({"nodeNames": ["kiln"], "updateFields": fields}))
}

#[test]
fn fields_reach_the_agent_as_they_were_written() {
    let fields = json!({"modules.edgeStream.enable": "true", "labels.a\\.b": "x,y=z", "servers[0]": "$(id)"});
    let bench = job(fields.clone());
    assert_eq!(bench.plan().stages, [Stage::disruptive("update")]);
    assert_eq!(json!(bench.steps("update", &edge_node("kiln"))[2].run)["agent"]["input"], json!({"fields": fields}));
}

#[test]
fn missing_malformed_and_oversized_fields_are_refused() {
    assert!(job(json!({})).refusal().contains("set the field updateFields"));
    assert_eq!(job(json!({"a..b": "1"})).refusal(), "the updateFields path \"a..b\" has an empty key");
    assert!(job(json!({"a": "x".repeat(200_000)})).refusal().contains("the limit is 131072"));
}

#[test]
fn a_failed_update_rolls_back_and_fails_the_node_either_way() {
    for (failing, expected, phase) in [
        (&[][..], "Check=True BackUp=True Update=True", "Successful"),
        (&["BackUp"], "Check=True BackUp=False", "Failure"),
        (&["Update"], "Check=True BackUp=True Update=False RollBack=True", "Failure"),
        (&["Update", "RollBack"], "Check=True BackUp=True Update=False RollBack=False", "Failure"),
    ] {
        for mut bench in [job(json!({"a": "1"})), job(json!({"a": "1"})).staged()] {
            let node = bench.run(&edge_node("kiln"), failing, |_| Value::Null);
            let entry = &bench.status(vec![node], None)["nodeStatus"][0];
            assert_eq!((actions(entry).as_str(), entry["phase"].as_str()), (expected, Some(phase)));
        }
    }
}

#[test]
fn the_status_has_none_of_v1alpha1s_fields() {
    let mut bench = job(json!({"a": "1"}));
    let node = bench.run(&edge_node("kiln"), &[], |_| Value::Null);
    let status = bench.status(vec![node], Some(Ending::Succeeded));
    let fields =
        |object: &Value| object.as_object().unwrap().keys().cloned().collect::<std::collections::BTreeSet<_>>();
    assert_eq!(fields(&status), ["nodeStatus", "phase", "summary"].map(String::from).into());
    assert_eq!(fields(&status["nodeStatus"][0]), ["actionFlow", "nodeName", "phase"].map(String::from).into());
}

#[test]
fn delivery_through_cloudcore_is_refused_with_its_reason() {
    let mut scene = phasegate_sdk::testing::Scene::default();
    (scene.is_served_as, scene.settings) = (true, phasegate_sdk::json!({"delivery": "cloudcore"}));
    assert!(scene.check_settings::<crate::ConfigUpdate>().unwrap_err().to_string().contains("never reports"));
}

#[test]
fn a_revert_names_the_job_to_undo_and_shows_guards_no_value_that_the_node_will_not_get() {
    let revert = |fields| {
        let mut bench = job(fields);
        bench.scene.patch(&bench.job, json!({"metadata": {"annotations": {"phasegate.dev/undoes": "uid"}}}));
        bench
    };
    let steps = revert(json!({"a": "[previous]"})).steps("update", &edge_node("kiln"));
    assert!(steps[0].may_skip && json!(steps[0].run)["agent"]["input"]["undoes"] == "uid");
    assert_eq!(json!(steps[2].run)["agent"]["input"], json!({"fields": {"a": "[previous]"}, "undoes": "uid"}));
    assert!(revert(json!({"a": "[previous]", "b": "allowed"})).refusal().starts_with("updateFields \"b\""));
    assert!(job(json!({"a": "[previous]"})).refusal().contains("phasegate.dev/undoes"));
}
