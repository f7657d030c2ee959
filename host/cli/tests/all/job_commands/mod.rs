//! `phasegate job`, as a user runs it.

mod other_kinds;
mod plan;
mod revert;
mod steering;
mod waves;

use serde_json::Value;

use crate::harness::{Output, Rig, eventually};

/// `phasegate job` with these words.
async fn job_command(rig: &Rig, words: &str) -> Output {
    rig.phasegate(&["job"].into_iter().chain(words.split(' ')).collect::<Vec<_>>()).await
}

/// Runs a command until it prints `expected`, and returns all that it printed.
pub async fn until_it_says(rig: &Rig, words: &str, expected: &str) -> String {
    let poll = async || {
        let output = job_command(rig, words).await;
        if output.stdout.contains(expected) { Ok(output.stdout) } else { Err(output.stdout + &output.stderr) }
    };
    eventually(&format!("`job {words}` to say {expected:?}"), poll).await
}

/// One field of each of the `nodes` that a command printed as JSON.
fn of_nodes<'a>(document: &'a Value, field: &str) -> Vec<&'a str> {
    document["nodes"].as_array().into_iter().flatten().map(|node| node[field].as_str().unwrap_or_default()).collect()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    let squeezed = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in parts {
        assert!(squeezed.contains(part), "no {part:?} in:\n{text}");
    }
}
