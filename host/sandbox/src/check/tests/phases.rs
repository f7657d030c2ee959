use super::*;

#[test]
fn a_phase_changes_only_along_the_transitions_whichever_effects_run() {
    let fixture = Fixture::new("", &[]);
    let set = |phase: &str| json!({"op": "set-status", "status": {"phase": phase}});
    let grouped = |group: &str, phase: &str| json!({"group": group, "op": "set-status", "status": {"phase": phase}});
    let patch_status = |patch| json!({"op": "patch-status", "target": target("show"), "patch": patch});
    for legal in [
        json!([set("Running"), set("Running"), set("Done")]),
        json!([set("Running"), patch_status(json!({"note": "x"})), patch_status(json!({"phase": "Failed"}))]),
        json!([grouped("a", "Running"), grouped("a", "Done")]),
    ] {
        assert!(fixture.decide(legal.clone()).is_ok(), "{legal}");
    }
    for (illegal, from, to) in [
        (json!([set("Done")]), "", "Done"),
        (json!([set("Running"), set("Done"), set("Failed")]), "Done", "Failed"),
        (json!([set("Running"), {"op": "set-status", "status": {}}]), "Running", ""),
        (json!([set("Running"), patch_status(json!({"phase": null}))]), "Running", ""),
        (json!([patch("show", json!({"status": {"phase": "Done"}}))]), "", "Done"),
        (json!([patch("show", json!({"status": {"phase": "Running"}})), set("Done")]), "", "Done"),
        (json!([grouped("a", "Running"), grouped("b", "Done")]), "", "Done"),
    ] {
        assert_eq!(fixture.decide(illegal), Err(CallError::Transition { from: from.into(), to: to.into() }));
    }
}
