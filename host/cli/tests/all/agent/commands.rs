//! NodeCommandJobs on a real agent.

use serde_json::{Value, json};

use super::node::{Node, OLD};
use crate::harness::{Rig, eventually};

const KIND: &str = "NodeCommandJob";

#[tokio::test]
async fn a_node_runs_what_it_offers_and_no_more() {
    let rig = &Rig::start("node-command").await;
    tokio::join!(arguments_and_output_stay_text(rig), what_is_not_offered_is_refused(rig), after_a_crash(rig));
}

/// Each command is a script that runs in the node's folder, with more keys for its offer.
async fn offering<'a>(rig: &'a Rig, name: &'static str, scripts: &[(&str, &str, Value)]) -> Node<'a> {
    let mut commands = json!({});
    for (command, script, keys) in scripts {
        commands[command] = json!({"run": ["sh", "-c", format!("cd \"$0\"; {script}"), rig.dir().join(name)]});
        json_patch::merge(&mut commands[command], keys);
    }
    Node::with(rig, name, json!({"commands": commands})).await
}

impl Node<'_> {
    /// `spec` is merged into that of a query.
    async fn start_job(&self, name: &str, spec: Value) {
        let mut job = json!({
            "apiVersion": "fleet.phasegate.dev/v1alpha1", "kind": KIND,
            "metadata": {"name": name, "annotations": {"phasegate.dev/rollout": "healthGate: {stableFor: 1s}"}},
            "spec": {"nodeNames": [self.name], "disruptive": false},
        });
        json_patch::merge(&mut job["spec"], &spec);
        self.rig.apply_value(&job).await;
    }

    /// The node's state, exit code and message.
    async fn result_of(&self, name: &str) -> (String, Option<u64>, String) {
        let is_final = |job: &Value| matches!(job["status"]["phase"].as_str(), Some("Succeeded" | "Failed"));
        let result = &self.rig.wait_for(KIND, name, is_final).await["status"]["results"][0];
        let text = |key| result[key].as_str().unwrap_or_default().into();
        (text("state"), result["exitCode"].as_u64(), text("message"))
    }

    async fn assert_job(&self, name: &str, spec: Value, expected: (&str, Option<u64>, &str)) {
        self.start_job(name, spec).await;
        let (state, code, message) = self.result_of(name).await;
        assert!(
            (&*state, code) == (expected.0, expected.1) && message.contains(expected.2),
            "{name}: {state} {code:?} {message}"
        );
    }
}

fn run(command: &str) -> Value {
    json!({"run": {"command": command}})
}

async fn arguments_and_output_stay_text(rig: &Rig) {
    let query = json!({"disruptive": false});
    let scripts = [
        ("show", r#"printf '[%s]' "$@""#, json!({"disruptive": false, "anyArgs": true})),
        ("noise", r"seq 100000; printf 'a\0\377z' >&2; exit 3", query.clone()),
        ("flood", "exec yes", json!({"disruptive": false, "timeout": "1s"})),
        ("patched", "echo up to date; exit 9", query),
    ];
    let node = offering(rig, "text", &scripts).await;
    let args = ["two words", "", "$(touch made)", "; touch made", "--all", "*", "it's \"so\"", "a\nb", "naïve", "\\n"];
    node.start_job("awkward", json!({"run": {"command": "show", "args": args}})).await;
    let shown = args.map(|arg| format!("[{arg}]")).concat();
    assert_eq!(node.result_of("awkward").await, ("Succeeded".into(), Some(0), shown));
    assert!(!node.file("made").exists());

    node.assert_job("noise", run("noise"), ("Failed", Some(3), "99999\n100000\na??z")).await;
    node.assert_job("flood", run("flood"), ("Failed", None, "y\ny\n")).await;
    let checked = json!({"check": {"command": "patched", "skipExitCodes": [9]}, "run": {"command": "noise"}});
    node.assert_job("needless", checked, ("Skipped", None, "patched exited with code 9: up to date")).await;
}

async fn what_is_not_offered_is_refused(rig: &Rig) {
    let count = "echo ran >>calls";
    let scripts = [("change", count, json!({})), ("look", count, json!({"disruptive": false, "allowedArgs": ["*"]}))];
    let node = offering(rig, "strict", &scripts).await;
    node.action("custom", count);
    let as_check = json!({"disruptive": true, "check": {"command": "change"}, "run": {"command": "look"}});
    for (name, spec, words) in [
        ("built-in", run("reboot"), "does not offer the command \"reboot\""),
        ("custom", run("custom"), "has change, look"),
        ("option", json!({"run": {"command": "look", "args": ["--force"]}}), "matches none of its allowedArgs"),
        ("query", json!({"check": {"command": "look"}, "run": {"command": "change"}}), "and the task is not"),
        ("check", as_check, "cannot run before the task's drain"),
    ] {
        node.assert_job(name, spec, ("Failed", None, words)).await;
    }
    assert_eq!(node.calls().len(), 0);
}

async fn after_a_crash(rig: &Rig) {
    let crash = r#"echo "$1" >>calls; [ -e "$1" ] || { touch "$1"; kill -KILL $PPID; }"#;
    let offer = |repeatable| json!({"allowedArgs": ["*"], "repeatable": repeatable});
    let mut node = offering(rig, "crashing", &[("again", crash, offer(true)), ("once", crash, offer(false))]).await;
    node.heartbeats_with(&[OLD]);
    for (name, command, repeatable, state) in
        [("both", "again", true, "Succeeded"), ("node", "again", false, "Unknown"), ("job", "once", true, "Unknown")]
    {
        let spec = json!({"disruptive": true, "repeatable": repeatable, "run": {"command": command, "args": [name]}});
        node.start_job(name, spec).await;
        eventually("the agent to be killed", async || node.agent.as_mut().unwrap().exit_status().is_some()).await;
        node.start_agent();
        assert_eq!(node.result_of(name).await.0, state, "{name}");
    }
    assert_eq!(node.calls(), ["both", "both", "node", "job"]);
}
