//! `job plan`.

use serde_json::json;

use super::{assert_has, of_nodes, until_it_says};
use crate::harness::{Output, Rig, Setup, build_plugin, run};
use crate::kubeedge::{UPGRADE, annotated, edge_nodes, job, report_version};

async fn plan(rig: &Rig, manifest: impl AsRef<[u8]>, more: &[&str]) -> Output {
    run(rig.command(&[&["job", "plan", "-f", "-"], more].concat()), manifest).await
}

#[tokio::test]
async fn a_plan_foretells_the_rollout_and_writes_nothing() {
    let rig = Rig::with(Setup { plugins: "node-upgrade", audit: true, ..Setup::default() }).await;
    edge_nodes(&rig, "late", 1, &[("wave", "10")]).await;
    edge_nodes(&rig, "early", 3, &[("wave", "9")]).await;
    report_version(&rig, "early-0", "v2.0.0").await;
    rig.set_node_ready("early-2", false).await;
    rig.node("cloud", &[]).await;
    let freeze = "{appliesTo: ['*'], settings: {freezes: [{reason: stocktaking}]}}";
    rig.put_plugin("freeze", crate::harness::CHANGE_FREEZE.component, freeze).await;
    rig.plugin_ready("freeze").await;

    let spec = json!({"version": "v2.0.0", "labelSelector": {}, "failureTolerate": "0.5"});
    let manifest =
        annotated(job(UPGRADE, "up", spec), "rollout", "{orderBy: wave, canary: {}, unavailable: wait, drain: {}}");
    let own_writes = || rig.cluster.writes().unwrap().iter().filter(|write| !write.user.starts_with("system:")).count();
    let before = own_writes();
    let forecast = plan(&rig, manifest.to_string(), &["-o", "json"]).await.json();
    let expected = [
        "would run on 3 of 5 nodes",
        "Check, Fetch, policy/cordon, policy/drain, BackUp, Upgrade, policy/uncordon, RollBack",
        "1 early-1 canary 2 early-2 waits: the node is not ready",
        "3 late-0 Left out",
        "early-0 skipped the node is already at version v2.0.0 (plugin node-upgrade)",
        "cloud rejected the node is not an edge node",
        "It would wait stocktaking (plugin freeze)",
    ];
    assert_has(&plan(&rig, manifest.to_string(), &[]).await.ok(), &expected);
    assert!(before > 0 && own_writes() == before);

    rig.apply_value(&manifest).await;
    until_it_says(&rig, "explain nodeupgradejob/up", "stocktaking (plugin freeze)").await;
    until_it_says(&rig, "status nodeupgradejob/up", "1 skipped, 1 rejected, 3 pending").await;
    let status = super::job_command(&rig, "status nodeupgradejob/up -o json").await.json();
    assert_eq!(of_nodes(&forecast, "name"), of_nodes(&status, "name"));

    rig.put_plugin("broken", b"not a component", "appliesTo: ['*']").await;
    until_it_says(&rig, "explain nodeupgradejob/up", "guard \"broken\" is not running").await;
    let one_node = job(UPGRADE, "held", json!({"version": "v2.0.0", "nodeNames": ["late-0"]})).to_string();
    let held = plan(&rig, one_node, &["-o", "json"]).await.json();
    assert_eq!((&held["nodes"][0]["outcome"], &held["nodes"][0]["plugin"]), (&json!("Wait"), &json!("broken")));

    let with = |spec| job(UPGRADE, "bad", spec).to_string();
    let doomed = plan(&rig, with(json!({"version": "v2.0.0", "nodeNames": ["late-0", "absent"]})), &[]).await;
    assert_eq!(doomed.code, Some(1));
    assert_has(&doomed.stdout, &["absent rejected the node does not exist", "It would fail 1 of 2 nodes are rejected"]);
    for (manifest, message) in [
        (with(json!({"version": "2", "nodeNames": ["a"]})), "NodeUpgradeJob bad is invalid: invalid version 2"),
        (with(json!({"concurency": 2})), "did you mean concurrency?"),
        (with(json!({"failureTolerate": 0.5})), "spec.failureTolerate must be text: write \"0.5\""),
        (job(UPGRADE, "My Job", json!({})).to_string(), "\"My Job\" is not a valid name"),
        ("{apiVersion: v1, kind: Pod}".into(), "no plugin serves the kind \"Pod\""),
        ("- a list".into(), "has no apiVersion or no kind"),
        (String::new(), "holds no job"),
    ] {
        assert_has(&plan(&rig, manifest, &[]).await.failed(), &[message]);
    }
}

#[tokio::test]
async fn a_guard_is_tried_on_the_fleet_before_it_is_pushed() {
    let picky = build_plugin("host/rollout/tests/guests/picky-guard").await;
    let rig = Rig::start("node-upgrade").await;
    for verdict in ["accept", "defer", "reject", "skip"] {
        edge_nodes(&rig, verdict, 1, &[("verdict", verdict)]).await;
    }
    let manifest = job(UPGRADE, "up", json!({"version": "v2.0.0", "labelSelector": {}, "failureTolerate": "0.5"}));
    let plan = async |more: &[&str]| plan(&rig, manifest.to_string(), more).await;
    let (file, audit) = (rig.write("picky.wasm", &picky), rig.write("audit.yaml", "{appliesTo: ['*'], mode: audit}"));

    let tried = plan(&["--guard", &file, "--guard-name", "house", "-o", "json"]).await.json();
    assert_eq!(of_nodes(&tried, "outcome"), ["Run", "Wait", "Reject", "Skip"]);
    assert_eq!(of_nodes(&tried, "plugin"), ["", "house", "house", "house"]);
    assert_eq!(rig.list("PluginStatus").await.len(), 1);

    rig.phasegate(&["plugin", "push", &file, "--name", "house", "--config", &audit]).await.ok();
    let audited = [
        "would run on 4 of 4 nodes",
        "Guard house only audits. If it enforced defer-0 would wait not yet",
        "reject-0 would be rejected not fit skip-0 would be skipped not needed",
    ];
    assert_has(&plan(&[]).await.ok(), &audited);
    let reconfigured =
        async |config| plan(&["--guard-name", "house", "--guard-config", &rig.write("new.yaml", config)]).await;
    let enforced = reconfigured("appliesTo: ['*']").await.ok();
    assert!(enforced.contains("would run on 2 of 4 nodes") && !enforced.contains("audits"), "{enforced}");
    assert_has(&reconfigured("appliesTo: [Other]").await.stderr, &["its appliesTo leaves out NodeUpgradeJob"]);

    rig.configure("node-upgrade", "requires: [change-freeze]").await;
    assert_has(&plan(&[]).await.ok(), &["which is not installed"]);
    assert!(!plan(&["--guard", "change-freeze"]).await.ok().contains("requires"));

    let dated = rig.write("dated.yaml", "{appliesTo: ['*'], settings: {freezes: [{reason: x, from: 2030-01-01}]}}");
    for (arguments, message) in [
        (&["--guard", "change-freeze", "--guard-config", &dated][..], "has no time of day"),
        (&["--guard", "change-freeze", "--guard-name", "node-upgrade"], "owns a job kind"),
        (&["--guard-name", "absent", "--guard-config", &audit], "no version of plugin \"absent\" runs"),
        (&["--guard-name", "house"], "needs --guard or --guard-config"),
        (&["--guard-config", &audit], "--guard <GUARD>"),
    ] {
        assert_has(&plan(arguments).await.failed(), &[message]);
    }
}
