//! An idle agent watches only its NodeRecord, through which the host wakes it.

use phasegate_testbed::proxy::{Fault, Match, Verb};
use serde_json::json;

use super::node::{Node, OLD};
use crate::harness::{Rig, Setup, eventually};

#[tokio::test]
async fn an_idle_agent_watches_no_tasks_and_misses_none() {
    let rig = Rig::with(Setup { plugins: "config-update", proxy: true, ..Setup::default() }).await;
    rig.configure("config-update", "settings: {eligibleNodes: kubernetes.io/os}").await;
    let mut node = Node::start(&rig, "dozing").await;
    node.heartbeats_with(&[OLD]);
    let task_watches = || Match::verb(Verb::Watch).of("nodetasks");

    wait_until_idle(&rig).await;
    let opened = node.proxy.inject(task_watches(), Fault::Delay(std::time::Duration::ZERO));
    begin(&rig, "woken").await;
    rig.wait_for_phase("ConfigUpdateJob", "woken", "Completed").await;
    wait_until_idle(&rig).await;
    assert_eq!(opened.hits(), 1);

    // The host dies between the task and the write that would have woken the agent.
    let wake = rig.proxy().inject(Match::writes().of("noderecords"), Fault::Hold);
    begin(&rig, "orphaned").await;
    wake.hit().await;
    rig.kill_host();
    drop(wake);
    rig.start_host().await;
    rig.wait_for_phase("ConfigUpdateJob", "orphaned", "Completed").await;
    wait_until_idle(&rig).await;

    rig.delete("NodeRecord", "dozing").await;
    begin(&rig, "unrecorded").await;
    rig.wait_for_phase("ConfigUpdateJob", "unrecorded", "Completed").await;
    wait_until_idle(&rig).await;

    // The roles of 0.1.0 refuse the record's watch, and its host wakes nobody.
    let _no_wakes = rig.proxy().inject(Match::writes().of("noderecords"), Fault::Answer(403));
    let _refused = node.proxy.inject(Match::all().of("noderecords"), Fault::Answer(403));
    node.proxy.drop_watches(Match::all().of("noderecords"));
    begin(&rig, "unannounced").await;
    rig.wait_for_phase("ConfigUpdateJob", "unannounced", "Completed").await;
}

#[tokio::test]
async fn an_agent_cannot_put_itself_to_sleep() {
    let rig = super::node::cluster().await;
    let node = Node::start(&rig, "lazy").await;
    rig.wait_for("NodeRecord", "lazy", |_| true).await;
    let (identity, path) = (node.file("identity/kubeconfig"), "/apis/phasegate.dev/v1alpha1/noderecords/lazy");
    let client = phasegate_cluster::client(config_of(&identity).await).unwrap();
    let is_refused = async || {
        let patch = http::Request::patch(format!("{path}?dryRun=All"))
            .header("content-type", "application/merge-patch+json")
            .body(json!({"spec": {"hasTasks": false}}).to_string().into_bytes());
        let answer = client.request_text(patch.unwrap()).await;
        answer.is_err_and(|error| error.to_string().contains("may only write spec.agent"))
    };
    eventually("the admission policy to refuse it", is_refused).await;
}

async fn config_of(kubeconfig: &std::path::Path) -> kube::Config {
    let file = kube::config::Kubeconfig::read_from(kubeconfig).unwrap();
    kube::Config::from_custom_kubeconfig(file, &Default::default()).await.unwrap()
}

async fn begin(rig: &Rig, name: &str) {
    let spec = json!({"nodeNames": ["dozing"], "updateFields": {"site": name}});
    let api_version = "operations.kubeedge.io/v1alpha2";
    rig.apply_value(
        &json!({"apiVersion": api_version, "kind": "ConfigUpdateJob", "metadata": {"name": name}, "spec": spec}),
    )
    .await;
}

/// Until the record says that there are no tasks, and only the host watches them.
async fn wait_until_idle(rig: &Rig) {
    rig.wait_for("NodeRecord", "dozing", |record| record["spec"]["hasTasks"] == false).await;
    let watches = async || {
        let page = rig.kubectl(&["get", "--raw", "/metrics"]).await.ok();
        let is_it =
            |line: &&str| ["apiserver_longrunning_requests", "nodetasks", "WATCH"].iter().all(|it| line.contains(it));
        let line = page.lines().find(is_it).unwrap_or_default();
        if line.ends_with(" 1") { Ok(()) } else { Err(line.to_owned()) }
    };
    eventually("the agent to end its watch of tasks", watches).await;
}
