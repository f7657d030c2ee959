//! The plugin in a cluster that keeps Kuperator. Its controllers are a stand-in, and the test writes its jobs' status.

use kube::api::{DynamicObject, Patch, PatchParams};
use serde_json::{Value, json};

use super::space::{KUPERATOR_GROUP, SERVED_GROUP, Space, is_live, name};
use super::stand_in::StandIn;
use super::stand_in::kuperator::{JOB_FINALIZER, ORIGIN_NAME, TO_REPLACE, has_ended, label};
use super::{collaset, deployment, downtime};
use crate::harness::{HOST_USER, Output, Rig, Setup, Writes, eventually, repository};
use crate::tutorial::{script_of, shell};

const THEIR_KIND: &str = "operationjobs.apps.kusionstack.io";
/// On the jobs of both controllers.
const PROTECTED: &str = "finalizer.operating.kusionstack.io/protected";

/// A cluster with nothing of ours running. Without Kuperator's own CRDs, ours stands in for its OperationJob.
async fn cluster(upstream: &'static [&'static str]) -> Rig {
    let rig = Rig::with(Setup { upstream, controller_manager: true, ..Setup::default() }).await;
    if upstream.is_empty() {
        rig.apply(&std::fs::read_to_string(repository(&format!("crds/{THEIR_KIND}.yaml"))).unwrap()).await;
    }
    rig
}

pub async fn install_beside(rig: &Rig) -> Output {
    let groups = format!("{KUPERATOR_GROUP}={SERVED_GROUP}");
    rig.phasegate(&["install", "--plugins", "pod-replace", "--no-workloads", "--serve-as", &groups]).await
}

async fn start(upstream: &'static [&'static str]) -> Rig {
    let rig = cluster(upstream).await;
    install_beside(&rig).await.ok();
    rig.start_host().await;
    rig.wait_for_plugins().await;
    rig
}

/// A job in Kuperator's group, as its controller leaves it in that state. That program's field manager is `manager`.
async fn their_job(space: &Space<'_>, job: &str, pod: &str, progress: &str) {
    let more = json!({"metadata": {"finalizers": [PROTECTED]}});
    Space { group: KUPERATOR_GROUP, ..*space }.job_with(job, &[pod], more).await;
    let mut detail = json!({"name": pod, "progress": progress, "startTime": jiff::Timestamp::now()});
    let mut status = json!({"progress": progress, "totalPodCount": 1});
    if progress == "Processing" {
        let marks = json!({"metadata": {"labels": {TO_REPLACE: "true"}, "finalizers": [JOB_FINALIZER]}});
        space.rig.patch("Pod", &space.path(pod), marks).await;
    } else if progress != "Pending" {
        // Its time to live is long over.
        (detail["endTime"], status["endTime"]) = (json!("2020-01-01T00:00:00Z"), json!("2020-01-01T00:00:00Z"));
    }
    status["targetDetails"] = json!([detail]);
    let kind = kube::core::GroupVersionKind::gvk(KUPERATOR_GROUP, "v1alpha1", "OperationJob");
    let resource = kube::core::ApiResource::from_gvk(&kind);
    let jobs = kube::Api::<DynamicObject>::namespaced_with(space.rig.client(), space.namespace, &resource);
    let writer = PatchParams { field_manager: Some("manager".into()), ..PatchParams::default() };
    jobs.patch_status(job, &writer, &Patch::Merge(json!({"status": status}))).await.unwrap();
}

/// Lets the CollaSet replace the pod, up to where only a job's finalizer keeps it. Returns the new pod's name.
async fn replace_unwatched(space: &Space<'_>, stand_in: &mut StandIn<'_>, before: &[String], origin: &str) -> String {
    let unpaired = async || {
        let pods = space.pods().await;
        let is_held = |pod: &Value| has_ended(pod) && pod["metadata"]["deletionGracePeriodSeconds"] == 0;
        let is_new = |pod: &&Value| !before.contains(&name(pod).into()) && label(pod, ORIGIN_NAME).is_none();
        let is_over = pods.iter().any(|pod| name(pod) == origin && is_held(pod));
        pods.iter().find(is_new).filter(|_| is_over).map(|pod| name(pod).to_owned())
    };
    stand_in.during(eventually(&format!("the CollaSet to replace and forget {origin}"), unpaired)).await
}

async fn wait_until_asked(space: &Space<'_>, pod: &str) -> Value {
    space.wait_for("Pod", pod, |pod| label(pod, TO_REPLACE).is_some()).await
}

pub async fn run_under_another_group(upstream: &'static [&'static str]) {
    let rig = start(upstream).await;
    tokio::join!(
        leaves_kuperator_s_jobs_alone(&rig),
        shares_a_pod_with_kuperator_s_job(&rig),
        a_deleted_job_cancels_its_replacement(&rig),
        collaset::is_released_by_the_last_job_to_go(&rig),
        deployment::surges_under_a_budget(&rig),
        downtime::a_stateful_set_takes_turns(&rig),
    );
    finishes_what_ended_while_the_host_was_down(&rig).await;
}

#[tokio::test]
async fn jobs_run_under_another_group_and_leave_kuperator_s_alone() {
    run_under_another_group(&[]).await;
}

async fn leaves_kuperator_s_jobs_alone(rig: &Rig) {
    let space = Space::new(rig, "both").await;
    let (mut stand_in, pods) = StandIn::start(&space, 2).await;
    // Each would be written if it were ours: one started, one deleted for its age, and one finalized.
    Space { group: KUPERATOR_GROUP, ..space }.job("same", &[&pods[1]], json!({})).await;
    their_job(&space, "expired", "gone", "Succeeded").await;
    their_job(&space, "deleted", "gone", "Failed").await;
    rig.delete(THEIR_KIND, &space.path("deleted")).await;
    let theirs = async || {
        let jobs = rig.list(THEIR_KIND).await.into_iter().filter(|job| job["metadata"]["namespace"] == "both");
        (Vec::from_iter(jobs), space.pod(&pods[1]).await)
    };
    let before = theirs().await;
    assert_eq!(before.0.len(), 3);

    space.job("same", &[&pods[0]], json!({})).await;
    let detail = stand_in.during(space.expect_end("same", "Succeeded")).await;
    assert_eq!(stand_in.settle(2).await, [&pods[1], detail["extraInfo"]["NewPod"].as_str().unwrap()]);

    let status = async |job: &str| rig.phasegate(&["job", "status", "-n", "both", job]).await;
    assert!(status(&format!("operationjob.{SERVED_GROUP}/same")).await.ok().contains("Succeeded"));
    assert!(status("opj/same").await.failed().contains("both exist"));
    assert!(status("operationjob/expired").await.failed().contains("is not Phasegate's job"));
    space.delete_job("same").await;
    assert_eq!(theirs().await, before);
    for verb in ["list", "patch", "delete"] {
        let answer = rig.kubectl(&["auth", "can-i", verb, THEIR_KIND, "-n", "both", "--as", HOST_USER]).await;
        assert_eq!(answer.stdout.trim(), "no", "{verb}");
    }
}

async fn shares_a_pod_with_kuperator_s_job(rig: &Rig) {
    let space = Space::new(rig, "one-pod").await;
    let (mut stand_in, pods) = StandIn::start(&space, 1).await;
    their_job(&space, "theirs", &pods[0], "Processing").await;
    let is_held_by_both = |pod: &Value| pod["metadata"]["finalizers"].as_array().is_some_and(|all| all.len() == 2);
    space.job("cancelled", &[&pods[0]], json!({})).await;
    space.wait_for("Pod", &pods[0], is_held_by_both).await;
    space.delete_job("cancelled").await;
    let pod = space.pod(&pods[0]).await;
    assert_eq!((label(&pod, TO_REPLACE), &pod["metadata"]["finalizers"]), (Some("true"), &json!([JOB_FINALIZER])));

    // Deleting Kuperator's job takes the label and its finalizer off, and ours asks again.
    space.job("ours", &[&pods[0]], json!({})).await;
    space.wait_for("Pod", &pods[0], is_held_by_both).await;
    let release = json!({"labels": {TO_REPLACE: null}, "finalizers": ["phasegate.dev/replace-protected"]});
    rig.patch("Pod", &space.path(&pods[0]), json!({"metadata": release})).await;
    let detail = stand_in.during(space.expect_end("ours", "Succeeded")).await;
    assert_eq!(stand_in.settle(1).await, [detail["extraInfo"]["NewPod"].as_str().unwrap()]);
    space.assert_nothing_of_ours_is_left().await;
}

async fn a_deleted_job_cancels_its_replacement(rig: &Rig) {
    let space = Space::new(rig, "cancel").await;
    let (mut stand_in, pods) = StandIn::start(&space, 1).await;
    space.job("j", &[&pods[0]], json!({})).await;
    wait_until_asked(&space, &pods[0]).await;
    // The new pod stays unready, since no kubelet runs.
    let paired = async || {
        stand_in.reconcile().await;
        space.pods().await.len() == 2
    };
    eventually("the CollaSet to make a pod", paired).await;
    space.wait_for_new_pod("j").await;
    space.delete_job("j").await;
    stand_in.reconcile().await;
    assert_eq!(stand_in.settle(1).await, pods);
    space.assert_nothing_of_ours_is_left().await;
}

async fn finishes_what_ended_while_the_host_was_down(rig: &Rig) {
    let space = Space::new(rig, "outage").await;
    let (mut stand_in, pods) = StandIn::start(&space, 2).await;
    space.job("j", &[&pods[0]], json!({})).await;
    wait_until_asked(&space, &pods[0]).await;
    rig.kill_host();
    let new_pod = replace_unwatched(&space, &mut stand_in, &pods, &pods[0]).await;
    assert!(space.wait_for_target("j", |_| true).await["extraInfo"]["NewPod"].is_null());

    rig.start_host().await;
    assert_eq!(stand_in.during(space.expect_end("j", "Succeeded")).await["extraInfo"]["NewPod"], new_pod);
    assert_eq!(stand_in.settle(2).await, [pods[1].clone(), new_pod]);
    space.assert_nothing_of_ours_is_left().await;
}

#[tokio::test]
async fn a_replacement_that_the_first_release_missed_under_another_group_is_finished_after_the_upgrade() {
    let rig = start(&[]).await;
    rig.use_first_release("pod-replace").await;
    let space = Space::new(&rig, "shop").await;
    let (mut stand_in, pods) = StandIn::start(&space, 1).await;
    space.job("j", &[&pods[0]], json!({})).await;
    assert_eq!(wait_until_asked(&space, &pods[0]).await["metadata"]["finalizers"], json!([JOB_FINALIZER]));
    rig.kill_host();
    let new_pod = replace_unwatched(&space, &mut stand_in, &pods, &pods[0]).await;

    // An upgrade that does not repeat `--serve-as` keeps it.
    rig.install("pod-replace").await;
    rig.start_host().await;
    assert_eq!(space.expect_end("j", "Succeeded").await["extraInfo"]["NewPod"], new_pod);
    assert_eq!(stand_in.settle(1).await, [new_pod]);
}

#[tokio::test]
async fn in_kuperator_s_group_a_job_that_its_controller_began_is_held_until_it_is_taken_over() {
    let rig = super::start(&[]).await;
    let space = Space::new(&rig, "shop").await;
    let (mut stand_in, pods) = StandIn::start(&space, 1).await;
    rig.kill_host();
    their_job(&space, "j", &pods[0], "Processing").await;
    let before = space.pod(&pods[0]).await;
    rig.start_host().await;
    space.wait_for_reason("j", "To run beside it, use `serveAs`").await;
    rig.wait_for_event("j", "another controller, \"manager\"").await;
    assert_eq!(space.pod(&pods[0]).await, before);

    rig.kubectl(&["annotate", "-n", "shop", THEIR_KIND, "j", "phasegate.dev/taken-from=manager"]).await.ok();
    let detail = stand_in.during(space.expect_end("j", "Succeeded")).await;
    assert_eq!(stand_in.settle(1).await, [detail["extraInfo"]["NewPod"].as_str().unwrap()]);
}

#[tokio::test]
async fn an_installation_moves_out_of_kuperator_s_group_only_when_no_job_there_has_its_finalizer() {
    let rig = super::start(&[]).await;
    let space = Space::new(&rig, "shop").await;
    space.job("ours", &["a"], json!({"partition": 0})).await;
    space.wait_for_reason("ours", "spec.partition is 0").await;
    assert!(install_beside(&rig).await.failed().contains("such as OperationJob shop/ours"));
    // The host still has the role for it.
    space.delete_job("ours").await;

    their_job(&space, "theirs", "gone", "Pending").await;
    assert!(install_beside(&rig).await.failed().contains("plugin remove pod-replace --force"));
    rig.phasegate(&["plugin", "remove", "pod-replace", "--force"]).await.ok();
    install_beside(&rig).await.ok();
    let space = Space::new(&rig, "moved").await;
    space.job("j", &["a"], json!({})).await;
    assert_eq!(space.expect_end("j", "Failed").await["error"]["reason"], "PodNotFound");
    assert_eq!(space.group, SERVED_GROUP);
    assert_eq!(rig.get(THEIR_KIND, "shop/theirs").await["status"]["progress"], "Pending");
}

/// Has a webhook whose server is down refuse one operation on pods, and waits until it refuses this command.
async fn refuse(rig: &Rig, operation: &str, command: &[&str]) {
    let condition = &format!("request.operation == '{operation}'");
    drop(rig.hang(Writes { group: "", resource: "pods", condition }, "Fail").await);
    let dry_run = [command, &["--dry-run=server"]].concat();
    let is_refused = async || rig.kubectl(&dry_run).await.stderr.contains("failed calling webhook");
    eventually("the webhook to be in force", is_refused).await;
}

#[tokio::test]
async fn a_job_waits_out_a_pod_webhook_that_is_down_and_its_evictions_pass_one_for_deletions() {
    let rig = start(&[]).await;
    let space = Space::new(&rig, "shop").await;
    let (mut stand_in, pods) = StandIn::start(&space, 1).await;
    refuse(&rig, "UPDATE", &["label", "-n", "shop", "pod", &pods[0], "a=b"]).await;
    space.job("j", &[&pods[0]], json!({})).await;
    space.wait_for_reason("j", "failed calling webhook").await;
    rig.delete("ValidatingWebhookConfiguration", "trouble").await;
    assert!(stand_in.during(space.expect_end("j", "Succeeded")).await["error"].is_null());

    let space = Space::new(&rig, "native").await;
    let pods = space.deployment(1, json!({})).await;
    refuse(&rig, "DELETE", &["delete", "-n", "native", "pod", &pods[0]]).await;
    space.job("k", &[&pods[0]], json!({})).await;
    space.set_ready(&space.wait_for_new_pod("k").await, true).await;
    space.expect_end("k", "Succeeded").await;
}

pub async fn follow_the_page(upstream: &'static [&'static str]) {
    let rig = cluster(upstream).await;
    let space = Space::new(&rig, "default").await;
    let (mut stand_in, pods) = StandIn::start(&space, 2).await;
    their_job(&space, "earlier", "gone", "Succeeded").await;
    let installation = async || {
        let mut objects = vec![rig.get(THEIR_KIND, "earlier").await, rig.get("CollaSet", "cart").await];
        objects.extend(rig.list("CustomResourceDefinition").await);
        // The API server settles a definition's status in its own time.
        for key in ["resourceVersion", "managedFields"] {
            objects.iter_mut().for_each(|it| it["metadata"][key] = Value::Null);
        }
        objects.iter().map(|it| json!([it["metadata"], it["spec"]])).collect::<Vec<_>>()
    };
    let before = installation().await;

    let page = std::fs::read_to_string(repository("docs/switching/kuperator.md")).unwrap();
    let script = format!("export KUBECONFIG='{}'\n{}", rig.cluster.kubeconfig().display(), script_of(&page));
    let printed = stand_in.during(shell(rig.dir(), &script)).await.ok();

    let after = stand_in.settle(2).await;
    assert!(after[0] == pods[1] && printed.contains(&format!("{} {}", pods[0], after[1])), "{after:?} {printed}");
    let listed = format!("\noperationjob.{KUPERATOR_GROUP}/earlier\noperationjob.{SERVED_GROUP}/replace-cart\n");
    assert!(printed.contains(&listed), "{printed}");
    assert_eq!(installation().await, before);
    assert!(space.pods().await.iter().all(is_live));
    space.assert_nothing_of_ours_is_left().await;
    rig.wait_gone("Namespace", crate::harness::SYSTEM).await;
}

#[tokio::test]
async fn the_switching_page_s_commands_replace_a_pod_and_leave_kuperator_as_it_was() {
    follow_the_page(&[]).await;
}
