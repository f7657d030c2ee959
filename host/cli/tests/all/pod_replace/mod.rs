//! The compiled pod-replace plugin, on a real API server with the real controller manager.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

mod beside;
mod collaset;
mod deployment;
mod downtime;
mod races;
mod real_kuperator;
mod root;
mod soak;
mod space;
mod stand_in;

use self::space::Space;
use crate::harness::{Rig, Setup, phasegate, repository, run};

async fn start(upstream: &'static [&'static str]) -> Rig {
    Rig::with(Setup { plugins: "pod-replace", upstream, controller_manager: true, ..Setup::default() }).await
}

async fn main_paths(rig: &Rig) {
    tokio::join!(
        collaset::is_replaced_by_label(rig),
        collaset::is_released_by_the_last_job_to_go(rig),
        deployment::surges_under_a_budget(rig),
        deployment::rolls_back_at_the_deadline(rig),
        downtime::a_stateful_set_takes_turns(rig),
        bad_jobs_fail_with_their_reason(rig),
    );
}

#[tokio::test]
async fn pods_of_each_owner_are_replaced_and_the_host_may_die_midway() {
    let rig = start(&[]).await;
    main_paths(&rig).await;
    tokio::join!(
        deployment::waits_for_a_budget_that_forbids_the_eviction(&rig),
        deployment::rolls_back_when_the_job_is_deleted(&rig),
        deployment::follows_a_scale_down(&rig),
        deployment::makes_way_for_a_rolling_update(&rig),
        deployment::goes_with_its_owner(&rig),
        deployment::is_not_detached_from_a_service_that_selects_the_hash(&rig),
        downtime::a_daemon_set_s_pod_comes_back_on_its_node(&rig),
    );
    deployment::outlives_the_host(&rig).await;
}

#[tokio::test]
async fn the_page_has_the_manifest_s_diagram() {
    let diagram = run(phasegate(&["plugin", "inspect", "--mermaid", "pod-replace"]), "").await.ok();
    let page = std::fs::read_to_string(repository("docs/kinds/pod-replace.md")).unwrap();
    assert!(page.contains(&format!("```mermaid\n{diagram}```")), "{diagram}");
}

async fn bad_jobs_fail_with_their_reason(rig: &Rig) {
    let example = rig.apply(&std::fs::read_to_string(repository("examples/jobs/pod-replace.yaml")).unwrap()).await;
    let first_failed = |job: &serde_json::Value| job["status"]["targetDetails"][0]["error"]["reason"] == "PodNotFound";
    let example = rig.wait_for("OperationJob", space::name(&example), first_failed).await;
    assert_eq!(example["status"]["targetDetails"][1]["progress"], "Pending");

    let space = Space::new(rig, "invalid").await;
    space.job("twice", &["a", "a"], serde_json::json!({"TTLSecondsAfterFinished": 1})).await;
    rig.wait_for_event("twice", "InvalidSpec: spec.targets names pod a twice").await;
    space.wait_gone("OperationJob", "twice").await;
}

mod upstream {
    #[tokio::test]
    #[ignore = "needs PHASEGATE_UPSTREAM"]
    async fn the_main_paths_run_on_kuperator_s_own_crd() {
        let rig = super::start(&["kuperator"]).await;
        let crd = rig.get("CustomResourceDefinition", "operationjobs.apps.kusionstack.io").await;
        assert!(crd["metadata"]["annotations"]["controller-gen.kubebuilder.io/version"].is_string());
        super::main_paths(&rig).await;
    }

    #[tokio::test]
    #[ignore = "needs PHASEGATE_UPSTREAM"]
    async fn jobs_run_under_another_group_beside_kuperator_s_own_crds() {
        super::beside::run_under_another_group(&["kuperator"]).await;
    }

    #[tokio::test]
    #[ignore = "needs PHASEGATE_UPSTREAM"]
    async fn the_switching_page_runs_on_kuperator_s_own_crds() {
        super::beside::follow_the_page(&["kuperator"]).await;
    }
}
