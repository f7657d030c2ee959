//! A test plugin that does whatever its job says. It uses no SDK, so it can also break the contract.
//!
//! Every call runs the commands in `spec.do`, and then returns the field of the spec that is named
//! after its answer: `decision`, `plan` or `steps`. A text is returned as it is, anything else as JSON.
#![cfg(target_family = "wasm")]
#![allow(unsafe_code, reason = "generated bindings use the canonical ABI")]

use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};

use exports::phasegate::plugin::{about, gate, node_tasks, phases};
use phasegate::plugin::log::{self, Level};
use phasegate::plugin::{cluster, types};
use serde_json::{Value, json};

wit_bindgen::generate!({ path: "../../../../../wit/0.1.0", world: "node-job" });
export!(Puppet);

struct Puppet;

static CALLS: AtomicU32 = AtomicU32::new(0);

/// Runs the job's commands and returns its spec. Each command is a list, and what it learns is logged.
fn perform(json: &str) -> Result<Value, String> {
    let mut job: Value = serde_json::from_str(json).map_err(|error| error.to_string())?;
    for command in job["spec"]["do"].as_array().cloned().unwrap_or_default() {
        let text = |index: usize| command[index].as_str().unwrap_or_default().to_owned();
        let number = command[1].as_u64().unwrap_or_default() as usize;
        let kind = || types::Kind { api_version: text(1), kind: text(2) };
        let say = |message: &str| log::write(Level::Info, message);
        match text(0).as_str() {
            "loop" => loop {
                black_box(());
            },
            "recurse" => say(&recurse(black_box(0)).to_string()),
            "allocate" => drop(black_box(Vec::<u8>::with_capacity(number << 20))),
            "trap" => std::arch::wasm32::unreachable(),
            "fatal" => log::write(Level::Fatal, &text(1)),
            "fail" => return Err(text(1)),
            "fail-with-job" => return Err(json.into()),
            "flood" => (0..number).for_each(|_| say(&text(2))),
            "say-job" => say(json),
            "count-calls" => say(&format!("call {}", CALLS.fetch_add(1, Ordering::Relaxed) + 1)),
            "now" => say(&cluster::now().to_string()),
            "progress" => say(&cluster::progress().unwrap_or("no progress".into())),
            "get" => say(&cluster::get(&kind(), command[3].as_str(), &text(4)).unwrap_or("absent".into())),
            "list" => {
                let namespace = command[3].as_str().map(Into::into);
                let found =
                    cluster::list(&cluster::Query { kind: kind(), namespace, labels: text(4), fields: text(5) });
                let objects = found.iter().filter_map(|json| serde_json::from_str::<Value>(json).ok());
                say(&format!("found {}", objects.map(|object| object["metadata"]["name"].clone()).collect::<Value>()));
            }
            "huge" => job["spec"]["decision"] = " ".repeat(number << 20).into(),
            "write-forever" => {
                let writes = job["status"]["writes"].as_u64().unwrap_or_default() + 1;
                job["spec"]["decision"] = json!({"effects": [{"op": "set-status", "status": {"writes": writes}}]});
            }
            other => return Err(format!("unknown command {other}")),
        }
    }
    Ok(job["spec"].take())
}

/// Uses the machine's stack and not the one in linear memory.
#[inline(never)]
fn recurse(depth: u64) -> u64 {
    if depth == u64::MAX { 0 } else { recurse(depth + 1).rotate_left(1) ^ depth }
}

fn answer(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(raw) => Some(raw.clone()),
        other => Some(other.to_string()),
    }
}

impl about::Guest for Puppet {
    fn describe() -> String {
        include_str!("../manifest.json").into()
    }

    /// The settings are performed like a job's spec.
    fn check_settings() -> Result<(), String> {
        perform(&format!(r#"{{"spec": {}}}"#, cluster::settings())).map(drop)
    }
}

impl gate::Guest for Puppet {
    fn can_downstream_phase(job: String) -> Result<gate::Passage, String> {
        perform(&job).map(|_| gate::Passage::Open)
    }

    fn validate_nodes(job: String, nodes: Vec<String>) -> Result<Vec<gate::Verdict>, String> {
        let count = perform(&job)?["verdicts"].as_u64().map_or(nodes.len(), |count| count as usize);
        Ok(vec![gate::Verdict::Accept; count])
    }
}

impl phases::Guest for Puppet {
    fn handle_phase(job: String, _refused: Vec<String>) -> Result<String, String> {
        Ok(answer(&perform(&job)?["decision"]).unwrap_or("{}".into()))
    }

    fn finalize(job: String, _refused: Vec<String>) -> Result<Option<String>, String> {
        Ok(answer(&perform(&job)?["decision"]))
    }
}

impl node_tasks::Guest for Puppet {
    fn plan_rollout(job: String) -> Result<Option<String>, String> {
        Ok(answer(&perform(&job)?["plan"]))
    }

    fn plan_tasks(job: String, _stage: String, targets: Vec<node_tasks::Target>) -> Vec<Result<String, String>> {
        let spec = perform(&job);
        let steps = |index| answer(&spec.clone()?["steps"][index]).ok_or("no steps for this node".into());
        (0..targets.len()).map(steps).collect()
    }
}
