//! Steps that use the outputs of earlier ones, from a plugin through the host to a real agent and to pods.

use phasegate_contract::{Edge, OutputRef, Step};
use serde_json::{Value, json};

use super::{Job, assert_holds, text};
use crate::agent::node::Node;
use crate::harness::{Rig, SYSTEM, Setup};
use crate::sandbox::{PUPPET_CONFIG, PUPPET_CRD, puppet_bytes};

/// What no shell, kubelet or host may read as anything but text.
const PATH: &str = r#"/backups/$(HOME) $$ "a b"; `id` {"step": "Dump"}"#;

async fn start(setup: Setup) -> Rig {
    let rig = Rig::with(Setup { plugins: "config-update", ..setup }).await;
    rig.apply(PUPPET_CRD).await;
    let (file, config) = (rig.write("puppet.wasm", puppet_bytes().await), rig.write("puppet.yaml", PUPPET_CONFIG));
    for namespace in ["a", "b"] {
        rig.namespace(namespace).await;
    }
    rig.phasegate(&["plugin", "push", &file, "--config", &config, "--yes"]).await.ok();
    rig
}

async fn job<'a>(rig: &'a Rig, name: &str, node: &str, steps: &[Step]) -> Job<'a> {
    let spec = json!({"plan": {"nodes": {"names": [node]}, "stages": [{"name": "only"}]}, "steps": [steps]});
    let metadata = json!({"name": name});
    Job::create(rig, json!({"apiVersion": "test.example.com/v1", "kind": "Puppet", "metadata": metadata, "spec": spec}))
        .await
}

fn stamp(name: &str) -> Step {
    Step::custom(name, "stamp", json!({"literal": "$(Dump.path) {{ Dump.path }}"}))
}

#[tokio::test]
async fn outputs_pass_between_an_agent_and_a_pod_through_restarts_of_host_and_agent() {
    let rig = &start(Setup::default()).await;
    let mut node = Node::start(rig, "edge").await;
    node.action("stamp", "cat >$PHASEGATE_STEP.in; cat $PHASEGATE_STEP.out");
    node.write("Dump.out", &json!({"path": PATH}).to_string());
    ["Upload.out", "Install.out", "Tidy.out"].iter().for_each(|file| node.write(file, ""));
    let (path, serial) = (OutputRef::new("Dump", "/path"), OutputRef::new("Sign", "/certificate/serial"));
    let input = |node: &Node, step: &str| serde_json::from_str::<Value>(&node.read(&format!("{step}.in"))).ok();

    let sign = Step::pod("Sign", json!({"containers": [{"name": "sign", "image": "registry.example/sign"}]}));
    let install = stamp("Install").uses(path.at("/file")).uses(serial.at("/serial"));
    let steps = [stamp("Dump"), stamp("Upload").uses(path.at("/file")), sign.uses(path.env("FILE")), install];
    let fed = job(rig, "fed", "edge", &steps).await;
    let pod = fed.find("Pod", |_| true).await;
    assert_eq!(pod["spec"]["containers"][0]["env"], json!([{"name": "FILE", "value": PATH.replace('$', "$$")}]));
    let literal = "$(Dump.path) {{ Dump.path }}";
    assert_eq!(input(&node, "Upload"), Some(json!({"literal": literal, "file": PATH})));

    rig.kill_host();
    node.kill_agent();
    let ended = json!({"terminated": {"exitCode": 0, "message": r#"{"certificate": {"serial": 4711}}"#}});
    let container =
        json!({"name": "sign", "image": "", "imageID": "", "ready": false, "restartCount": 0, "state": ended});
    let name = format!("{SYSTEM}/{}", text(&pod["metadata"]["name"]));
    rig.patch_status("Pod", &name, json!({"phase": "Succeeded", "containerStatuses": [container]})).await;
    rig.start_host().await;
    node.start_agent();
    fed.task_in("edge", "Succeeded").await;
    assert_eq!(input(&node, "Install"), Some(json!({"literal": literal, "file": PATH, "serial": "4711"})));

    let absent = OutputRef::new("Dump", "/absent");
    let tidy = stamp("Tidy").uses(path.at("/file")).uses(OutputRef::new("Never", "/id").or("none").at("/id"));
    let never = stamp("Never").uses(absent.at("/file")).on_success(Edge::Succeed).on_failure(Edge::Next);
    let starved = job(rig, "starved", "edge", &[stamp("Dump"), never, tidy.cleanup().on_success(Edge::Fail)]).await;
    let task = starved.task_in("edge", "Failed").await;
    assert_holds(&task["status"]["reason"], r#"it uses /absent of the output of "Dump", but that output has no such"#);
    assert_eq!(input(&node, "Never"), None);
    assert_eq!(input(&node, "Tidy"), Some(json!({"literal": literal, "file": PATH, "id": "none"})));
}

mod root {
    use phasegate_testbed::RealNode;

    use super::*;

    #[tokio::test]
    #[ignore = "needs root and containerd"]
    async fn a_kubelet_gives_a_pod_the_output_of_another_unchanged() {
        let rig = &start(Setup { controller_manager: true, ..Setup::default() }).await;
        let node = RealNode::start(&rig.cluster, "bare", &[]).await.unwrap();
        rig.configure("puppet", &json!({"grants": {"podImages": [node.busybox]}}).to_string()).await;
        let says = |name: &str, argument: &str| {
            let command = ["sh", "-c", r#"printf %s "$1" >/dev/termination-log"#, "sh", argument];
            Step::pod(name, json!({"containers": [{"name": "main", "image": node.busybox, "command": command}]}))
        };
        let (path, dumped) = (OutputRef::new("Dump", "/path"), json!({"path": format!("{PATH} $(OTHER)")}));
        let dump = says("Dump", &dumped.to_string().replace('$', "$$"));
        let echo = says("Echo", "got $(FILE)").uses(path.env("FILE")).uses(path.env("OTHER"));
        let task = job(rig, "echo", "bare", &[dump, echo]).await.task_in("bare", "Succeeded").await;
        assert_eq!(task["status"]["results"][1]["message"], format!("got {PATH} $(OTHER)"));
    }
}
