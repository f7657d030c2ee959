//! Jobs that keep changing only through their own writes, beside jobs that honestly change as fast.

use std::time::Instant;

use serde_json::{Value, json};

use super::{component, config_map, done, script, start, waiting, waits_for};
use crate::harness::{History, Rig, SYSTEM, eventually, phasegate, run};

const TOKEN: &str = "do-not-print-me";

/// Each job's name, which is also its mistake, and what is said to keep changing.
const LOOPS: [(&str, &str); 6] = [
    ("time-in-status", "status.checkedAt"),
    ("time-on-timer", "status.checkedAt"),
    ("time-in-annotation", "example.com/[redacted]"),
    ("time-in-child", "data.at of ConfigMap default/time-in-child"),
    ("time-in-wait", "the waits of the job"),
    ("makes-and-deletes", "the deletion of ConfigMap default/makes-and-deletes"),
];

async fn settles(rig: &Rig) -> Option<Value> {
    let mut status = rig.get("PluginStatus", &format!("{SYSTEM}/scripted")).await;
    status["status"]["conditions"].as_array_mut()?.drain(..).find(|condition| condition["type"] == "Settles")
}

async fn writes(histories: &[&History], name: &str) -> usize {
    let mut count = 0;
    for history in histories {
        count += history.changes().await.iter().filter(|change| change.object["metadata"]["name"] == name).count();
    }
    count
}

#[tokio::test]
async fn a_job_that_never_settles_is_slowed_and_explained_and_fast_progress_is_not() {
    let rig = &start().await;
    let (jobs, children) = (&rig.record("Script").await, &rig.record("ConfigMap").await);
    for (name, field) in LOOPS {
        script(rig, name, json!({"busy": name, "token": TOKEN})).await;
        waits_for(rig, name, field).await;
    }
    let explained = rig.phasegate(&["job", "explain", "script/time-in-status", "-n", "default"]).await.ok();
    assert!(explained.contains("one write a second") && explained.contains("status.checkedAt"), "{explained}");
    let reported = eventually("PluginStatus to say so", async || {
        settles(rig).await.filter(|it| it["message"].to_string().contains("other jobs")).ok_or(Value::Null)
    });
    let message = reported.await["message"].to_string();
    assert!(message.contains("time-in-status") && message.contains("status.checkedAt"), "{message}");
    assert!(rig.phasegate(&["plugin", "list"]).await.ok().contains("status.checkedAt"));

    let (reports, began, mut before) = (rig.record("PluginStatus").await, Instant::now(), Vec::new());
    for (name, _) in LOOPS {
        before.push(writes(&[jobs, children], name).await);
    }
    let reported = reports.changes().await.len();
    fast_progress_is_left_alone(rig).await;
    for ((name, _), before) in LOOPS.into_iter().zip(before) {
        let since = async || writes(&[jobs, children], name).await - before;
        eventually("the slowed job to go on", async || since().await >= 4).await;
        let count = since().await;
        assert!(count as u64 <= began.elapsed().as_secs() + 2, "{name}: {count} writes in {:?}", began.elapsed());
    }
    assert_eq!(reports.changes().await.len(), reported);
    assert!(!rig.host_log().contains(TOKEN));

    the_report_goes_with_the_loop(rig).await;
}

async fn fast_progress_is_left_alone(rig: &Rig) {
    script(rig, "makes-children", json!({"busy": "makes-children"})).await;
    script(rig, "follows", json!({"busy": "follows"})).await;
    rig.apply_value(&config_map("follows")).await;
    for count in 1..=100 {
        rig.patch("ConfigMap", "follows", json!({"data": {"count": count.to_string()}})).await;
    }
    rig.wait_for("Script", "follows", |job| job["status"]["count"] == 100).await;
    done(rig, "makes-children").await;
    let log = rig.host_log();
    let slowed = |name: &str| log.contains(&format!("{name} is slowed"));
    assert!(slowed("time-in-status") && !slowed("follows") && !slowed("makes-children"), "{log}");
}

async fn the_report_goes_with_the_loop(rig: &Rig) {
    rig.patch("Script", "time-in-status", json!({"spec": {"busy": null}})).await;
    rig.wait_for("Script", "time-in-status", |job| job["status"]["phase"] == "Done" && waiting(job).is_empty()).await;
    rig.delete("Script", "time-on-timer").await;
    rig.wait_gone("Script", "time-on-timer").await;
    let names_the_next = |it: Value| it["message"].to_string().contains("time-in-annotation");
    eventually("the report to move on", async || settles(rig).await.is_some_and(names_the_next)).await;

    rig.configure("scripted", "settings: {mended: true}").await;
    eventually("the report to go", async || settles(rig).await.is_none()).await;
    rig.wait_for_list("Script", |jobs| jobs.iter().all(|job| waiting(job).is_empty())).await;
}

#[tokio::test]
async fn plugin_test_finds_the_same_loops_beforehand() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("plugin.wasm"), component().await).unwrap();
    let case = |name: &str| {
        let job = json!({"metadata": {"name": name, "namespace": "default"}, "spec": {"busy": name, "token": TOKEN}});
        format!("{}\n---\n", json!({"name": name, "job": job, "expect": {"phase": "Running"}}))
    };
    let cases: String = LOOPS.iter().map(|(name, _)| *name).chain(["makes-children", "follows"]).map(case).collect();
    let output = run(phasegate(&["plugin", "test", "--plugin", folder.path().to_str().unwrap(), "-"]), cases).await;
    for (report, (name, field)) in output.stdout.split("FAIL").skip(1).zip(LOOPS) {
        assert!([name, "never settles", field].iter().all(|words| report.contains(words)), "{report}");
    }
    assert!(output.stdout.contains("2 passed, 6 failed") && !output.stdout.contains(TOKEN), "{output:?}");
}
