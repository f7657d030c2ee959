//! Waves in `job plan` and `job status`, and `job set` within the operator's bounds.

use serde_json::json;

use super::{assert_has, job_command, until_it_says};
use crate::harness::{Output, Rig};
use crate::kubeedge::{UPGRADE, annotated, edge_nodes, ended, job};

const WAVES: &str = "waves: [{selector: role=control, concurrency: 1}, {selector: role=gpu}, {nodes: 2, soak: 1h}]";

async fn set(rig: &Rig, flags: &[&str]) -> Output {
    rig.phasegate(&[&["job", "set", "nodeupgradejob/waved"], flags].concat()).await
}

/// It gives the kind bounds, so no other job may run beside it.
pub async fn waves_are_shown_and_set_within_bounds(rig: &Rig) {
    rig.configure("node-upgrade", "rollout: {bounds: {concurrency: 3, failureTolerance: 20%}}").await;
    let names = [edge_nodes(rig, "w", 7, &[]).await, edge_nodes(rig, "cp", 1, &[("role", "control")]).await].concat();
    let manifest = annotated(job(UPGRADE, "waved", json!({"version": "v2.0.0", "nodeNames": names})), "rollout", WAVES);
    let file = rig.dir().join("waved.json");
    std::fs::write(&file, manifest.to_string()).expect("the folder is the test's own");
    let plan = job_command(rig, &format!("plan -f {}", file.display())).await.ok();
    assert_has(&plan, &["1 1 node role=control, concurrency 1", "2 matches no node", "1 cp-0 wave 1 2 w-0 wave 3"]);
    assert_has(&plan, &["bounds {concurrency: 3, failureTolerance: 0.2}"]);

    let created = rig.apply_value(&manifest).await;
    let status = until_it_says(rig, "status nodeupgradejob/waved", "wave 3 has ended and soaks until").await;
    assert_has(&status, &["wave 3 of 4", "2 Ended matches no node", "3 Passed 2 succeeded", "4 Pending 5 pending"]);
    rig.wait_for_event("waved", "wave 2 matches no node").await;

    for (flags, cause) in [
        (&["--concurrency", "4"][..], "above the operator's bound of 3"),
        (&["--failure-tolerance", "50%"], "above the operator's bound of 0.2"),
        (&["--wave", "1", "--concurrency", "2"], "wave 1 has ended"),
        (&["--waves", "[{node: 1}]"], "nodes"),
        (&["--waves", ""], "write [] for none"),
        (&["--windows", "[{start: 9pm, end: '05:00'}]"], "windows[0]: start"),
        (&["--release", "w-0"], "neither holds node w-0 nor has left it broken"),
        (&[], "--concurrency"),
    ] {
        assert_has(&set(rig, flags).await.failed(), &[cause]);
    }
    assert_has(&job_command(rig, "approve nodeupgradejob/waved --wave 3").await.failed(), &["no wave 3 that asks"]);

    let changed = set(rig, &["--concurrency", "3", "--waves", "[{nodes: 1, approval: true}]"]).await;
    assert_has(&changed.ok(), &["the concurrency is 3", "4 Pending 1 pending then approval"]);
    assert_has(&job_command(rig, "skip nodeupgradejob/waved --node w-2").await.ok(), &["skips w-2"]);
    assert_has(&set(rig, &["--wave", "3", "--soak", "0s"]).await.ok(), &["the soak of wave 3 is 0s"]);
    until_it_says(rig, "explain nodeupgradejob/waved", "wave 4 has ended; `phasegate job approve`").await;
    let waves = &job_command(rig, "status nodeupgradejob/waved -o json").await.json()["rollout"]["waves"];
    assert_eq!([&waves[3]["nodes"], &waves[4]["nodes"]], [&json!(["w-3"]), &json!(["w-4", "w-5", "w-6"])]);

    set(rig, &["--windows", "[{start: '00:00', end: '24:00', timeZoneLabel: tz}]"]).await.ok();
    assert_has(&job_command(rig, "approve nodeupgradejob/waved").await.ok(), &["approved past wave 4"]);
    until_it_says(rig, "status nodeupgradejob/waved", "w-4, w-5, w-6: the node has no label tz").await;
    set(rig, &["--windows", "[]"]).await.ok();
    assert_eq!(ended(rig, &created).await["phase"], "Completed");
    assert_has(&set(rig, &["--concurrency", "1"]).await.failed(), &["has already ended"]);
}
