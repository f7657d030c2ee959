//! On a real kubelet, scheduler and containerd.

use phasegate_testbed::RealNode;

use super::*;

#[tokio::test]
#[ignore = "needs root and containerd"]
async fn two_parties_run_four_tasks_on_a_real_node_through_a_suspension() {
    let rig = Rig::with(Setup { plugins: PLUGINS, controller_manager: true, ..Setup::default() }).await;
    let node = RealNode::start(&rig.cluster, "real", &[]).await.unwrap();
    rig.configure("kuscia-job", "settings: {enableWorkloadApprove: true}").await;
    let (name, tag) = node.busybox.rsplit_once(':').unwrap();
    let local = |file| example(file).replace("name: busybox", &format!("name: {name}")).replace("1.37", tag);
    let history = rig.record("Pod").await;

    // The first `fit` runs until it is stopped.
    rig.apply(&local("kuscia-job.yaml").replace(r#""fit", "seconds": 1"#, r#""fit", "seconds": 3600"#)).await;
    answer(&rig, TRAIN, "JobAccepted").await;
    completed(&rig, TASK, "cross-domain/train-stat", "Succeeded").await;
    rig.wait_for_phase(TASK, "cross-domain/train-fit", "Running").await;
    command(&rig, TRAIN, "Suspend").await;
    rig.wait_for_list("Pod", <[Value]>::is_empty).await;
    rig.apply(&local("kuscia-job.yaml")).await;
    command(&rig, TRAIN, "Restart").await;
    completed(&rig, JOB, TRAIN, "Succeeded").await;

    for step in ["load", "fit", "stat", "emit"] {
        let status = completed(&rig, TASK, &format!("cross-domain/train-{step}"), "Succeeded").await;
        for party in ["alice", "bob"] {
            let read =
                format!("container main: {party} does {step} on port 20000\nbob is at train-{step}-0-peer.bob.svc\n");
            assert_eq!(status["podStatuses"][format!("{party}/train-{step}-0")]["terminationLog"], read);
        }
    }
    let mut succeeded = Vec::new();
    for change in history.changes().await {
        let (metadata, status) = (&change.object["metadata"], &change.object["status"]);
        let task = metadata["annotations"]["kuscia.secretflow/task-id"].as_str().unwrap().to_owned();
        let needed = match task.as_str() {
            "train-load" => None,
            "train-emit" => Some("train-fit"),
            _ => Some("train-load"),
        };
        for party in ["alice", "bob"] {
            let has_succeeded = |needed: &str| succeeded.contains(&(json!(party), needed.to_owned()));
            assert!(needed.is_none_or(has_succeeded), "{task} had a pod before {party} had done {needed:?}");
        }
        if status["phase"] == "Succeeded" {
            succeeded.push((metadata["namespace"].clone(), task));
        }
    }
    eventually("the job's resources to go", async || resources(&rig).await.is_empty()).await;
    delete_and_find_nothing_left(&rig, JOB, TRAIN).await;

    rig.apply(&local("kuscia-task.yaml")).await;
    completed(&rig, TASK, "cross-domain/roll-call", "Succeeded").await;
    delete_and_find_nothing_left(&rig, TASK, "cross-domain/roll-call").await;
}

#[tokio::test]
#[ignore = "needs root and containerd"]
async fn of_pods_that_exit_cleanly_and_go_while_no_host_runs_only_those_that_had_finished_succeed() {
    let rig = Rig::with(Setup { plugins: PLUGINS, controller_manager: true, ..Setup::default() }).await;
    let node = RealNode::start(&rig.cluster, "real", &[]).await.unwrap();
    let (name, tag) = node.busybox.rsplit_once(':').unwrap();
    record::domains(&rig).await;
    // Each pod runs until it is told to stop, or until the time in END.
    let script = "trap 'exit 0' TERM; while [ $(date +%s) -lt $END ]; do sleep 0.2; done";
    let container = json!({"name": "main", "command": ["sh", "-c", script]});
    let spec = json!({"image": {"name": name, "tag": tag}, "deployTemplates": [{"spec": {"containers": [container]}}]});
    rig.apply_value(&record::object("AppImage", "app", spec)).await;
    let cases =
        [("done-deleted", 15, false), ("done-evicted", 15, true), ("deleted", 3600, false), ("evicted", 3600, true)];
    for (task, seconds, _) in cases {
        let end = (jiff::Timestamp::now().as_second() + seconds).to_string();
        let template = json!({"spec": {"containers": [{"env": [{"name": "END", "value": end}]}]}});
        let parties = json!([{"domainID": "alice", "appImageRef": "app", "template": template}]);
        rig.apply_value(&record::object(TASK, task, json!({"initiator": "alice", "parties": parties}))).await;
    }
    for (task, ..) in cases {
        created(&rig, task).await;
    }
    rig.kill_host();
    for (task, seconds, is_evicted) in cases {
        let pod = format!("alice/{task}-0");
        rig.wait_for_phase("Pod", &pod, if seconds == 3600 { "Running" } else { "Succeeded" }).await;
        if is_evicted {
            assert!(rig.evict(&pod).await);
        } else {
            rig.delete("Pod", &pod).await;
        }
        let has_gone =
            |pod: &Value| pod["status"]["phase"] == "Succeeded" && pod["metadata"]["deletionGracePeriodSeconds"] == 0;
        rig.wait_for("Pod", &pod, has_gone).await;
    }
    rig.start_host().await;
    for (task, seconds, _) in cases {
        completed(&rig, TASK, &format!("cross-domain/{task}"), if seconds == 3600 { "Failed" } else { "Succeeded" })
            .await;
    }
    rig.wait_for_list("Pod", <[Value]>::is_empty).await;
}
