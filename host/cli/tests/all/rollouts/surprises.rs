//! The cluster is not as the host last saw it: a kind goes unserved, a backup is restored, jobs pile up unseen.

use std::sync::Arc;

use phasegate_cluster::{ApiError, Connection, Reader, RequestMetrics};
use phasegate_contract::Kind;
use phasegate_testbed::proxy::{Fault, Match, Verb};
use serde_json::{Value, json};

use super::{Job, SILENT, UPGRADE, edge_nodes, text};
use crate::harness::{Rig, Setup, eventually};

const CRD: &str = "nodeupgradejobs.operations.kubeedge.io";

#[tokio::test]
async fn a_kind_that_is_not_served_has_not_been_deleted() {
    let rig = &Rig::with(Setup { plugins: "node-upgrade", proxy: true, ..Setup::default() }).await;
    let (tasks, nodes) = (rig.record("NodeTask").await, edge_nodes(rig, "edge", 3, &[SILENT]).await);
    let job = Job::start(rig, "paused", &nodes, "").await;
    job.task("edge-0", |_| true).await;
    job.steer(json!({"paused": true})).await;
    job.finish("edge-0", "Succeeded").await;
    let rollout = job.rollout(|status| status["phase"] == "Paused" && status["totals"]["succeeded"] == 1).await;

    for (crd, version) in [(CRD, 1), ("noderollouts.phasegate.dev", 0)] {
        let serve = async |served: bool| {
            let patch = json!([{"op": "replace", "path": format!("/spec/versions/{version}/served"), "value": served}])
                .to_string();
            rig.kubectl(&["patch", "crd", crd, "--type=json", "-p", &patch]).await.ok();
        };
        let troubles = async || rig.get("Lease", crate::harness::LEASE).await["metadata"]["annotations"].to_string();
        serve(false).await;
        eventually("the host to notice", async || troubles().await.contains("does not serve")).await;
        // A host that starts now has never seen the objects.
        if crd == CRD {
            rig.start_host().await;
            job.waits_for("does not serve NodeUpgradeJob").await;
            assert!(
                rig.phasegate(&["job", "status", "nodeupgradejob/paused"]).await.failed().contains("does not serve")
            );
        }
        serve(true).await;
        eventually("the host to recover", async || !troubles().await.contains("does not serve")).await;
    }

    // As from an API server that is starting: a write, and the read after it, both get 404.
    let unserved =
        rig.proxy().inject(Match::all().of("noderollouts").when(|it| it.verb != Verb::Watch), Fault::Answer(404));
    job.steer(json!({"paused": false})).await;
    eventually("several requests to fail", async || unserved.hits() >= 3).await;
    drop(unserved);

    for node in &nodes[1..] {
        job.finish(node, "Succeeded").await;
    }
    job.ends("Completed").await;
    assert_eq!(job.rollout(|_| true).await["metadata"]["uid"], rollout["metadata"]["uid"]);
    assert_eq!(job.dispatched(&tasks).await, nodes);
}

/// As from an API server that has finished starting by the time the host asks for its CRDs.
#[tokio::test]
async fn a_404_does_not_show_that_the_cluster_lacks_a_kind() {
    struct Uncounted;
    impl RequestMetrics for Uncounted {
        fn count_request(&self, _: &str, _: Option<&ApiError>) {}
    }
    let rig = Rig::with(Setup { proxy: true, admin: true, no_host: true, ..Setup::default() }).await;
    let client = Connection::to(rig.host_kubeconfig().await).client().await.unwrap();
    let reader = Reader::new(client, Arc::new(Uncounted));
    let get = async |api_version, kind| reader.get(&Kind::new(api_version, kind), None, "default").await;

    for (api_version, kind) in [("v1", "Nothing"), ("v9", "Pod"), ("apps/v9", "Deployment"), ("no.example/v1", "Thing")]
    {
        assert!(get(api_version, kind).await.unwrap().is_none(), "{api_version} {kind}");
    }
    let _starting = rig.proxy().inject(Match::all().when(|it| it.path.ends_with("/v1")), Fault::Answer(404));
    for (api_version, kind) in [("v1", "Namespace"), ("apps/v1", "Deployment")] {
        assert!(matches!(get(api_version, kind).await, Err(ApiError::NotServed(_))), "{kind}");
    }
}

#[tokio::test]
async fn after_a_restore_of_etcd_the_running_host_and_agents_see_new_jobs() {
    let rig = &Rig::start("node-upgrade").await;
    rig.simulate("10ms");
    let nodes = edge_nodes(rig, "edge", 1, &[]).await;
    rig.cluster.snapshot_etcd().unwrap();
    for revision in 0..600 {
        rig.patch("Node", "edge-0", json!({"metadata": {"labels": {"revision": revision.to_string()}}})).await;
    }
    Job::start(rig, "lost", &nodes, "").await.ends("Completed").await;

    rig.cluster.restore_etcd().await.unwrap();
    Job::start(rig, "new", &nodes, "timeout: 30s").await.ends("Completed").await;
    assert!(rig.get(UPGRADE, "lost").await.is_null() && rig.host_log().contains("etcd has been restored"));
}

#[tokio::test]
async fn jobs_that_were_restored_or_that_piled_up_never_take_a_node_back() {
    let rig = &Rig::start("node-upgrade").await;
    let tasks = rig.record("NodeTask").await;
    rig.simulate("10ms");
    let nodes = edge_nodes(rig, "edge", 12, &[]).await;

    // The younger job comes first by name, and starts from the other end.
    rig.stop_host().await;
    let older = Job::start(rig, "z-older", &nodes, "concurrency: 2").await;
    await_next_second(rig, "z-older").await;
    let reversed: Vec<_> = nodes.iter().rev().cloned().collect();
    let mut manifest = Job::manifest("a-younger", &reversed, "concurrency: 12");
    manifest["spec"]["version"] = "v9.1.0".into();
    let younger = Job::create(rig, manifest).await;
    rig.start_host().await;
    tokio::join!(older.ends("Completed"), younger.ends("Completed"));
    let changes = tasks.changes().await;
    for node in &nodes {
        let first = changes.iter().find(|change| change.object["spec"]["nodeName"] == **node).unwrap();
        assert!(older.owns(&first.object), "the younger job went first on {node}");
    }

    // What a backup tool writes: all but the status and the server's own fields.
    let backup = |mut object: Value| {
        let metadata = json!({"uid": null, "resourceVersion": null, "managedFields": null, "creationTimestamp": null});
        json_patch::merge(&mut object, &json!({"status": null, "metadata": metadata}));
        object
    };
    let (saved, mut saved_task) =
        (backup(rig.get(UPGRADE, "z-older").await), backup(older.task("edge-0", |_| true).await));
    // The backup is a minute old, so the task's deadline has yet to come.
    let deadline: jiff::Timestamp = text(&saved_task["spec"]["deadline"]).parse().unwrap();
    saved_task["spec"]["deadline"] = json!(deadline - jiff::SignedDuration::from_mins(1));
    older.delete().await;
    older.leaves_nothing().await;
    rig.apply_value(&saved_task).await;
    let restored = Job::create(rig, saved).await;
    let said = restored.explains(&["restored copy"]).await;
    older.leaves_nothing().await;
    let ran_again = |change: &crate::harness::Change| {
        older.owns(&change.object) && change.object["status"]["results"].to_string().contains(r#""Upgrade""#)
    };
    assert!(
        !tasks
            .changes()
            .await
            .iter()
            .filter(|it| !changes.iter().any(|old| old.object["metadata"]["uid"] == it.object["metadata"]["uid"]))
            .any(ran_again)
    );
    assert!(restored.own("NodeRollout").await.is_empty());

    let command = said.split('`').nth(1).unwrap();
    rig.kubectl(&command.split(' ').skip(1).collect::<Vec<_>>()).await.ok();
    restored.ends("Completed").await;
    restored.delete().await;
    Job::start(rig, "z-older", &nodes[..1], "").await.ends("Completed").await;
}

#[tokio::test]
async fn an_older_job_that_is_resumed_does_not_take_a_node_back() {
    let rig = &Rig::start("node-upgrade").await;
    let nodes = edge_nodes(rig, "edge", 3, &[SILENT]).await;
    let older = Job::start(rig, "older", &nodes, "").await;
    older.task("edge-0", |_| true).await;
    older.command("pause").await;
    older.finish("edge-0", "Succeeded").await;
    await_next_second(rig, "older").await;
    let younger = Job::start(rig, "younger", &nodes[1..2], "").await;
    younger.finish("edge-1", "Succeeded").await;
    younger.ends("Completed").await;
    younger.delete().await;
    younger.leaves_nothing().await;

    older.command("resume").await;
    older.finish("edge-2", "Succeeded").await;
    older.ends("Failure").await;
    assert!(!older.command("explain").await.contains("job retry"));
    let refusal = rig.phasegate(&["job", "retry", "nodeupgradejob/older"]).await.failed();
    assert!(refusal.contains("a retry might undo that"), "{refusal}");
    assert!(older.command("status").await.contains("NodeUpgradeJob younger is newer and has changed the node"));
    assert_eq!(older.own("NodeTask").await.len(), 2);
}

#[tokio::test]
async fn an_edit_does_not_make_a_job_forget_that_it_was_superseded() {
    let rig = &Rig::start("node-upgrade").await;
    rig.simulate("10ms");
    let nodes = edge_nodes(rig, "edge", 2, &[]).await;
    let later = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(48);
    let closed = format!("windows: [{{days: [{}], start: '01:00', end: '02:00'}}]", later.strftime("%a"));
    let older = Job::start(rig, "older", &nodes, &closed).await;
    older.waits_for("outside the maintenance window").await;
    await_next_second(rig, "older").await;
    let younger = Job::start(rig, "younger", &nodes[..1], "").await;
    younger.ends("Completed").await;
    rig.wait_for_list("NodeRollout", |all| json!(all).to_string().contains("Superseded")).await;
    younger.delete().await;
    younger.leaves_nothing().await;

    rig.patch(UPGRADE, "older", json!({"metadata": {"annotations": {"phasegate.dev/rollout": null}}})).await;
    older.explains(&["the edit was not applied"]).await;
    assert!(older.own("NodeTask").await.is_empty());
}

/// Creation times have whole seconds.
async fn await_next_second(rig: &Rig, job: &str) {
    let created = text(&rig.get(UPGRADE, job).await["metadata"]["creationTimestamp"]).to_owned();
    eventually("the next second", async || format!("{:.0}", jiff::Timestamp::now()) > created).await;
}

#[tokio::test]
async fn a_job_that_waits_to_be_planned_is_not_written_again_as_the_line_moves() {
    let rig = &Rig::with(Setup { plugins: "node-upgrade", proxy: true, ..Setup::default() }).await;
    let (versions, nodes) = (rig.record(UPGRADE).await, edge_nodes(rig, "edge", 1, &[SILENT]).await);
    let creates = Match::verb(Verb::Create).of("noderollouts");
    let _slow = rig.proxy().inject(creates, Fault::Delay(std::time::Duration::from_secs(2)));
    for name in ["a", "b", "c", "d", "e", "f", "g", "h", "i"] {
        Job::start(rig, name, &nodes, "").await;
    }
    rig.wait_for_list("NodeRollout", |all| all.len() == 9).await;
    let shown = versions.values("i", "/metadata/annotations/phasegate.dev~1waiting").await;
    assert_eq!(shown.iter().filter(|waits| waits.contains("planned first")).count(), 1, "{shown:?}");
}
