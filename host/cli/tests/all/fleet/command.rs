//! NodeCommandJob and `job logs`, on a real agent and on simulated nodes.

use phasegate_api::names::label;
use phasegate_testbed::RealNode;
use serde_json::{Value, json};

use super::{ended, example, node_job};
use crate::agent::node::{Node, OLD};
use crate::harness::{Rig, eventually};

const KIND: &str = "NodeCommandJob";
/// What no shell or kubelet may read as anything but text.
const TEXT: &str = r#"$(PHASEGATE_NODE) $$ "a b"; `id` \n"#;

async fn run(rig: &Rig, name: &str, spec: Value) -> Value {
    rig.apply_value(&node_job(KIND, name, "healthGate: {stableFor: 0s}", spec)).await;
    ended(rig, KIND, name).await
}

async fn logs(rig: &Rig, job: &str, flags: &[&str]) -> String {
    rig.phasegate(&[&["job", "logs", KIND, job], flags].concat()).await.ok()
}

#[tokio::test]
async fn a_node_runs_only_what_it_offers_and_its_answers_can_be_read() {
    let rig = &Rig::start("node-command").await;
    let shell = |script: &str| json!({"run": ["sh", "-c", script, "sh"], "anyArgs": true, "disruptive": false});
    let commands = json!({
        "kernel": shell(r"printf '6.6\033[2J\302\233'"),
        "exit": shell(r#"echo "exits with $1"; exit "$1""#),
        "write": shell(r#"printf %s "$2" >"$1""#),
        "hang": shell(r#"echo ran >>"$1"; exec sleep 600"#),
    });
    let mut node = Node::with(rig, "real", json!({"commands": commands})).await;
    node.heartbeats_with(&[OLD]);
    rig.simulated_nodes("sim", 2, &[(label::SIMULATE_OUTPUT, "6.1")]).await;
    rig.simulate("10ms");

    a_query_is_grouped(rig).await;
    check_verify_and_undo_decide(rig, &node).await;
    a_crash_repeats_nothing(rig, &mut node).await;
    nothing_else_runs(rig).await;
}

async fn a_query_is_grouped(rig: &Rig) {
    rig.kubectl(&["apply", "-f", &example("node-query.yaml")]).await.ok();
    let status = ended(rig, KIND, "kernels").await;
    let answer = json!({"count": 2, "nodes": ["sim-0", "sim-1"], "state": "Succeeded", "step": "Run", "exitCode": 0, "message": "6.1"});
    assert_eq!(status["results"][0], answer, "{status}");
    let expected = "2 nodes: Succeeded\n  sim-0, sim-1\n  Run: Succeeded, exit code 0\n    | 6.1\n\n\
                    1 node: Succeeded\n  real\n  Run: Succeeded, exit code 0\n    | 6.6\u{fffd}[2J\u{fffd}\n";
    assert_eq!(logs(rig, "kernels", &["--group"]).await, expected);
    for format in ["json", "yaml"] {
        let printed = logs(rig, "kernels", &["--node", "real", "-o", format]).await;
        assert!(!printed.contains(['\u{1b}', '\u{9b}']), "{printed:?}");
        let read: Value = phasegate_api::yaml::one(&printed).unwrap();
        assert_eq!(read[0]["steps"][0]["message"], "6.6\u{1b}[2J\u{9b}");
    }
    for (flag, words) in [("--node", "did you mean real?"), ("--step", "they have Run")] {
        let error = rig.phasegate(&["job", "logs", KIND, "kernels", flag, "reel"]).await.failed();
        assert!(error.contains(words), "{error}");
    }
}

async fn check_verify_and_undo_decide(rig: &Rig, node: &Node<'_>) {
    let job = async |name: &str, check: &str, verify: &str| {
        let write = |text| json!({"command": "write", "args": [node.file(name), text]});
        let spec = json!({
            "nodeNames": ["real"],
            "check": {"command": "exit", "args": [check], "skipExitCodes": [10]},
            "run": write(TEXT),
            "verify": {"command": "exit", "args": [verify]},
            "undo": write("undone"),
        });
        let status = run(rig, name, spec).await;
        let group = &status["results"][0];
        json!([status["phase"], group["state"], group["step"], group["exitCode"], node.read(name)])
    };
    assert_eq!(job("good", "0", "0").await, json!(["Succeeded", "Succeeded", "Run", 0, TEXT]));
    assert_eq!(job("needless", "10", "0").await, json!(["Succeeded", "Skipped", null, null, ""]));
    assert_eq!(job("unfit", "2", "0").await, json!(["Failed", "Failed", "Check", 2, ""]));
    assert_eq!(job("bad", "0", "3").await, json!(["Failed", "Failed", "Verify", 3, "undone"]));
    let expected = "real: Failed\n  Verify: Failed, exit code 3\n    | exits with 3\n";
    assert_eq!(logs(rig, "bad", &["--step", "verify"]).await, expected);
}

async fn a_crash_repeats_nothing(rig: &Rig, node: &mut Node<'_>) {
    let spec = json!({"nodeNames": ["real"], "run": {"command": "hang", "args": [node.file("runs")]}});
    rig.apply_value(&node_job(KIND, "crash", "", spec)).await;
    eventually("the command to start", async || node.read("runs") == "ran\n").await;
    node.start_agent();
    assert_eq!(ended(rig, KIND, "crash").await["results"][0]["state"], "Unknown");
    assert_eq!(node.read("runs"), "ran\n");
}

async fn nothing_else_runs(rig: &Rig) {
    let status = run(rig, "unoffered", json!({"nodeNames": ["real"], "run": {"command": "reboot"}})).await;
    assert!(status["results"][0]["message"].as_str().unwrap().contains("does not offer"), "{status}");

    let script = json!({"nodeNames": ["real"], "run": {"script": "id", "image": "busybox", "privileged": true}});
    let job = node_job(KIND, "script", "", script);
    let plan = rig.phasegate(&["job", "plan", "-f", &rig.write("script.json", job.to_string())]).await.failed();
    assert!(plan.contains("(podImages)"), "{plan}");
    rig.apply_value(&job).await;
    let waits_for = async |grant: &str| {
        let explain = async || rig.phasegate(&["job", "explain", KIND, "script"]).await.ok();
        eventually(grant, async || explain().await.contains(grant)).await;
    };
    waits_for("(podImages)").await;
    rig.configure("node-command", "grants: {podImages: [busybox]}").await;
    waits_for("(privilegedPods)").await;
    assert_eq!(rig.list("Pod").await, [Value::Null; 0]);

    rig.kubectl(&["apply", "--dry-run=server", "-f", &example("node-command.yaml")]).await.ok();
    let both = json!({"nodeNames": ["real"], "run": {"command": "a", "script": "b", "image": "c"}});
    let refusal = rig.try_apply_value(&node_job(KIND, "both", "", both)).await.unwrap_err();
    assert!(refusal.contains("give either a command or a script"), "{refusal}");
}

/// For a test that has a real kubelet, whose node is named `bare`.
pub async fn scripts_keep_their_text_their_exit_codes_and_their_output(rig: &Rig, node: &RealNode) {
    rig.install("node-command").await;
    let config = json!({
        "grants": {"podImages": [node.busybox], "privilegedPods": true},
        "settings": {"allowPrivilegedQueries": true},
    });
    rig.configure("node-command", &config.to_string()).await;
    let script = |script: &str, argument: &str| json!({"script": script, "args": [argument], "image": node.busybox});
    let mut reads_host = script(r#"cat "/host$1"; exit 3"#, &rig.write("on-the-host", "from the host"));
    reads_host["privileged"] = true.into();
    let echo = script(r#"printf '%s\n' "$PHASEGATE_NODE" "$1" '$$'; ! test -e /host"#, TEXT);
    let mut check = script("echo done already; exit $1", "10");
    check["skipExitCodes"] = json!([10]);
    let (failed, skipped) = tokio::join!(
        run(rig, "scripts", json!({"nodeNames": ["bare"], "disruptive": false, "run": echo, "verify": reads_host})),
        run(rig, "skipped", json!({"nodeNames": ["bare"], "disruptive": false, "check": check, "run": echo})),
    );
    let expected = json!([
        {"name": "Run", "outcome": "Succeeded", "exitCode": 0, "message": format!("bare\n{TEXT}\n$$")},
        {"name": "Verify", "outcome": "Failed", "exitCode": 3, "message": "from the host"},
    ]);
    assert_eq!(rig.phasegate(&["job", "logs", KIND, "scripts", "-o", "json"]).await.json()[0]["steps"], expected);
    assert_eq!((&failed["phase"], &failed["results"][0]["message"]), (&json!("Failed"), &json!("from the host")));
    assert_eq!((&skipped["phase"], &skipped["summary"]["skipped"]), (&json!("Succeeded"), &json!(1)), "{skipped}");
}
