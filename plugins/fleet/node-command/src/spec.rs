//! A job's spec, and what is checked before any node sees it.

use fleet::Nodes;
use phasegate_sdk::{Error, Result};
use serde::Deserialize;

/// Every node's task holds a copy of all four programs.
const MAX_SCRIPT_BYTES: usize = 16 << 10;
const MAX_ARGS_BYTES: usize = 8 << 10;
const MAX_ARGS: usize = 64;
const MAX_NAME_BYTES: usize = 512;

/// What to run, and where. The annotation phasegate.dev/rollout sets the pace. Every agent can read all of this, so it
/// must hold no secret.
#[derive(Debug, Default, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    #[serde(flatten)]
    pub nodes: Nodes,
    /// Runs first, before any drain, and must change nothing. If it fails, so does the node.
    pub check: Option<Check>,
    /// The work itself.
    pub run: Program,
    /// Runs after run has succeeded, and must change nothing.
    pub verify: Option<Program>,
    /// Runs if run, verify or the health gate fails, or if run is interrupted. If it fails too, the node is broken.
    pub undo: Option<Program>,
    /// Whether the job needs each node to itself, and counts in zone limits. Default true. A query says false.
    disruptive: Option<bool>,
    /// Whether the commands of run and undo may run again after a crash of the agent. Default false: the node's result
    /// is then Unknown.
    pub repeatable: bool,
}

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Check {
    #[serde(flatten)]
    pub program: Program,
    /// Exit codes that mean that there is nothing to do here. The node is then Skipped.
    #[cfg_attr(not(target_family = "wasm"), schemars(length(max = 255), inner(range(min = 1))))]
    pub skip_exit_codes: Vec<u8>,
}

#[derive(Debug, Default, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Program {
    /// The name of one of the commands in the configuration of the node's agent. Give this or script.
    #[cfg_attr(not(target_family = "wasm"), schemars(length(min = 1, max = MAX_NAME_BYTES)))]
    pub command: String,
    /// A script for the image's /bin/sh, of at most 16 KiB. It runs in a pod on the node. Give this or command.
    #[cfg_attr(not(target_family = "wasm"), schemars(length(min = 1, max = MAX_SCRIPT_BYTES)))]
    pub script: String,
    /// The arguments of the command or the script, 8 KiB at most in all. Each stays one argument, whatever it holds.
    #[cfg_attr(not(target_family = "wasm"), schemars(length(max = MAX_ARGS)))]
    pub args: Vec<String>,
    /// The script's image, which needs sh, tee, tail, tr and sed. The plugin's grants.podImages must cover it.
    #[cfg_attr(not(target_family = "wasm"), schemars(length(min = 1, max = MAX_NAME_BYTES)))]
    pub image: String,
    /// Runs the script as root, in the node's own namespaces, with the node's files at /host. It needs the plugin's
    /// grants.privilegedPods.
    pub privileged: bool,
}

impl Spec {
    pub fn is_disruptive(&self) -> bool {
        self.disruptive.unwrap_or(true)
    }

    pub fn is_privileged(&self) -> bool {
        self.programs().any(|(_, program)| program.privileged)
    }

    pub fn validate(&self) -> Result<()> {
        if self.check.as_ref().is_some_and(|check| check.skip_exit_codes.contains(&0)) {
            return Err(Error::new("check.skipExitCodes has 0, which is the code that lets the node go on"));
        }
        let problem = |(field, program): (&str, &Program)| Some(format!("{field} {}", program.problem()?));
        let problems: Vec<_> = self.programs().filter_map(problem).collect();
        if problems.is_empty() { Ok(()) } else { Err(Error::new(problems.join("; "))) }
    }

    /// Each with the name of its field.
    fn programs(&self) -> impl Iterator<Item = (&'static str, &Program)> {
        let check = self.check.as_ref().map(|check| &check.program);
        [("check", check), ("run", Some(&self.run)), ("verify", self.verify.as_ref()), ("undo", self.undo.as_ref())]
            .into_iter()
            .filter_map(|(field, program)| Some((field, program?)))
    }
}

impl Program {
    fn problem(&self) -> Option<String> {
        let is_script = !self.script.is_empty();
        let sizes = [
            (self.script.len(), "bytes of script", MAX_SCRIPT_BYTES),
            (self.args.len(), "args", MAX_ARGS),
            (self.args.iter().map(String::len).sum(), "bytes of args", MAX_ARGS_BYTES),
            (self.command.len(), "bytes of command", MAX_NAME_BYTES),
            (self.image.len(), "bytes of image", MAX_NAME_BYTES),
        ];
        if let Some((size, what, limit)) = sizes.into_iter().find(|(size, _, limit)| size > limit) {
            return Some(format!("has {size} {what}; the limit is {limit}"));
        }
        let problem = if is_script != self.command.is_empty() {
            "needs either a command or a script"
        } else if is_script && self.image.is_empty() {
            "has a script, so it needs an image"
        } else if !is_script && (self.privileged || !self.image.is_empty()) {
            "has a command, which the node's agent runs; image and privileged are for a script"
        } else if self.command.contains(char::is_whitespace) {
            "has a command with a space; give the name under which the node offers it, and put the rest in args"
        } else if self.args.iter().chain([&self.script]).any(|text| text.contains('\0')) {
            "holds a NUL character, which no program can be given"
        } else {
            return None;
        };
        Some(problem.into())
    }
}

/// Has the API server refuse the commonest mistakes, so that `kubectl apply` names them.
#[cfg(not(target_family = "wasm"))]
pub fn add_rules(schema: &mut phasegate_sdk::Value) {
    use phasegate_sdk::json;

    schema["required"] = json!(["run"]);
    for field in ["check", "run", "verify", "undo"] {
        schema["properties"][field]["x-kubernetes-validations"] = json!([
            {"rule": "has(self.command) != has(self.script)", "message": "give either a command or a script"},
            {"rule": "has(self.image) == has(self.script)", "message": "a script needs an image, and a command takes none"},
        ]);
    }
}
