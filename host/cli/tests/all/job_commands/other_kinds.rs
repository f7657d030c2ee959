//! Kinds that have no rollout, shown from what their manifests declare.

use serde_json::json;

use super::{assert_has, job_command, until_it_says};
use crate::harness::{Rig, eventually, repository};

#[tokio::test]
async fn a_kuscia_job_shows_its_tasks_and_what_each_waits_for() {
    // Without the tasks' plugin, the test decides when each task ends.
    let rig = Rig::start("kuscia-job").await;
    rig.cluster.apply_crds(&repository("crds")).await.unwrap();
    let file = repository("examples/jobs/kuscia-job.yaml").display().to_string();
    rig.kubectl(&["apply", "-f", &file]).await.ok();

    let status = until_it_says(&rig, "status kj/train -n cross-domain", "emit").await;
    let mut watch = rig.spawn("watch", &["job", "status", "-f", &file, "--watch"]);
    assert_has(&status, &["KusciaJob cross-domain/train"]);
    until_it_says(&rig, "status kj/train -n cross-domain", "TASK").await;
    let explanation = job_command(&rig, "explain kusciajob/train -n cross-domain -o json").await.json();
    let emit = explanation["waits"].as_array().unwrap().iter().find(|wait| wait["subject"] == "train-emit").unwrap();
    assert!(emit["reason"].as_str().unwrap().contains("fit") && emit["plugin"] == "kuscia-job", "{emit}");

    assert_has(&job_command(&rig, "status kj/train").await.failed(), &["no KusciaJob train in namespace default"]);
    assert_has(&job_command(&rig, "pause kj/train -n cross-domain").await.failed(), &["is not a node job"]);
    let plan = ["job", "plan", "-f", &file];
    assert_has(&rig.phasegate(&plan).await.ok(), &["train has no nodes to plan, and no guard would hold it"]);
    for (mode, words) in
        [("enforce", "It would wait audit (plugin change-freeze)"), ("audit", "the job would wait audit")]
    {
        let config = format!("{{appliesTo: [KusciaJob], mode: {mode}, settings: {{freezes: [{{reason: audit}}]}}}}");
        let guard = ["--guard", "change-freeze", "--guard-config", &rig.write("freeze.yaml", config)];
        let planned = rig.phasegate(&[plan, guard].concat()).await.ok();
        assert_has(&planned, &[words]);
        assert_eq!(planned.contains("would not start yet"), mode == "enforce");
    }

    eventually("the watch to start", async || watch.log().contains("emit")).await;
    for task in ["load", "fit", "stat", "emit"] {
        let name = format!("cross-domain/train-{task}");
        rig.wait_for("KusciaTask", &name, |_| true).await;
        rig.patch_status("KusciaTask", &name, json!({"phase": "Succeeded"})).await;
    }
    eventually("the watch to end", async || watch.check_running().is_err()).await;
    assert_eq!(watch.wait().await.unwrap().code(), Some(0));
    assert_has(&watch.log(), &["train: Succeeded", "TASK PHASE DETAIL train-emit Succeeded train-fit Succeeded"]);
}
