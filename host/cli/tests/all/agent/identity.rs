//! What the API server refuses a node's identity, even for that node's own tasks.

use phasegate_contract::{HostAction, Step};
use serde_json::{Value, json};

use super::node::{Node, cluster};
use super::step;
use crate::harness::eventually;

/// The API server's refusal, or nothing. The write is a dry run, so that the next one meets the same task.
async fn refusal(node: &Node<'_>, task: &str, status: Value) -> String {
    let (identity, mut task) = (node.file("identity/kubeconfig"), node.rig.get("NodeTask", task).await);
    json_patch::merge(&mut task, &json!({"status": status}));
    let flags = ["--kubeconfig", identity.to_str().unwrap(), "--subresource=status", "--dry-run=server"];
    let replace = [&["replace", "--validate=false", "-f", "-"], &flags[..]].concat();
    node.rig.kubectl_with_input(&replace, &task.to_string()).await.stderr
}

#[tokio::test]
async fn a_node_can_neither_take_its_task_back_nor_stall_the_hosts_steps() {
    let rig = cluster().await;
    let mut node = Node::start(&rig, "liar").await;
    let ended = node.begin(vec![step("check"), step("backup")]).await;
    let results = json!(node.ended(&ended).await.results);
    let at_host = node.begin(vec![step("check"), Step::host("approve", HostAction::Approval)]).await;
    node.status_when(&at_host, |status| status.step == "approve" && status.claim.is_none()).await;
    node.kill_agent();
    let open = node.begin(vec![step("check")]).await;

    let is_in_force = async || {
        let refusal = refusal(&node, &ended, json!({"phase": "Pending"})).await;
        if refusal.contains("keeps its phase") { Ok(()) } else { Err(refusal) }
    };
    eventually("the admission policy to be in force", is_in_force).await;
    for (task, status, words) in [
        (&ended, json!({"claim": "agent/again"}), "cannot be claimed again"),
        (&ended, json!({"results": null}), "may only add results"),
        (&ended, json!({"results": [results[1], results[0]]}), "may only add results"),
        (&ended, json!({"results": [results[0], results[1], results[0]]}), "may only add results"),
        (&at_host, json!({"awaitingApproval": true}), "a step that the host runs"),
        (&open, json!({"phase": "Cancelled", "cause": "Operator"}), "only the host sets"),
        (&open, json!({"stepStartedAt": "2099-01-01T00:00:00Z"}), "only the host sets"),
    ] {
        let refusal = refusal(&node, task, status.clone()).await;
        assert!(refusal.contains(words), "{status} gave {refusal:?}");
    }
    assert_eq!(refusal(&node, &open, json!({"phase": "Running", "claim": "agent/liar"})).await, "");
}
