//! What each crate must not know. Dependencies of tests do not count.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::workspace_root;

const TERMINALS: &[&str] = &["clap", "console", "indicatif", "phasegate-process"];
const ASYNC_IO: &[&str] = &["tokio", "futures", "reqwest", "phasegate-cluster"];
const WASM: &[&str] = &["wasmtime", "phasegate-sandbox", "phasegate-bundle"];

/// Crates that these may not name as dependencies. The libraries below them may: `cluster` has the connection's flags.
const NOT_DIRECTLY: &[(&str, &[&str])] = &[
    ("phasegate-ops", TERMINALS),
    ("phasegate-install", TERMINALS),
    ("phasegate-project", TERMINALS),
    ("phasegate-sandbox", &["kube", "k8s-openapi"]),
    ("phasegate", &["phasegate-rollout"]),
    ("phasegate-web", TERMINALS),
    ("phasegate-web", &["phasegate-rollout", "phasegate-controller"]),
];

/// Crates that these may not reach, even through other crates of the workspace.
const NOT_AT_ALL: &[(&str, &[&str])] = &[
    ("phasegate-api", ASYNC_IO),
    ("phasegate-cluster", WASM),
    ("phasegate-cluster", &["phasegate-rollout"]),
    ("phasegate-sandbox", &["phasegate-cluster"]),
    ("phasegate-rollout", ASYNC_IO),
    ("phasegate-rollout", WASM),
    ("phasegate-controller", &["phasegate-bundle"]),
    ("phasegate-agent", WASM),
    ("phasegate-agent", &["phasegate-testbed"]),
];

/// The workspace's packages by name, each with its folder and the names of its dependencies.
struct Workspace(BTreeMap<String, (PathBuf, BTreeSet<String>)>);

impl Workspace {
    fn read() -> Self {
        let mut command = phasegate_toolchain::cargo();
        command.args(["metadata", "--no-deps", "--offline", "--format-version=1"]).current_dir(workspace_root());
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
        let name = |value: &Value| value["name"].as_str().unwrap().to_owned();
        let entry = |package: &Value| {
            let folder = Path::new(package["manifest_path"].as_str().unwrap()).parent().unwrap().into();
            let dependencies = package["dependencies"].as_array().unwrap().iter().filter(|it| it["kind"] != "dev");
            (name(package), (folder, dependencies.map(name).collect()))
        };
        Self(metadata["packages"].as_array().unwrap().iter().map(entry).collect())
    }

    fn direct(&self, package: &str) -> &BTreeSet<String> {
        &self.0[package].1
    }

    fn reachable(&self, package: &str) -> BTreeSet<String> {
        let ours = self.direct(package).iter().filter(|name| self.0.contains_key(*name));
        ours.flat_map(|name| self.reachable(name)).chain(self.direct(package).clone()).collect()
    }

    fn under(&self, folder: &str) -> Vec<&str> {
        let is_inside = |path: &Path| path.starts_with(workspace_root().join(folder));
        let names: Vec<_> = self.0.iter().filter(|(_, (path, _))| is_inside(path)).map(|(name, _)| &**name).collect();
        assert!(!names.is_empty(), "there is no package under {folder}");
        names
    }
}

#[track_caller]
fn assert_none(package: &str, dependencies: &BTreeSet<String>, forbidden: &[&str]) {
    let found: Vec<_> = forbidden.iter().filter(|name| dependencies.contains(**name)).collect();
    assert!(found.is_empty(), "{package} must not depend on {found:?}");
}

#[test]
fn no_crate_depends_on_what_it_must_not_know() {
    let workspace = Workspace::read();
    for (package, forbidden) in NOT_DIRECTLY {
        assert_none(package, workspace.direct(package), forbidden);
    }
    for (package, forbidden) in NOT_AT_ALL {
        assert_none(package, &workspace.reachable(package), forbidden);
    }
}

#[test]
fn plugins_do_not_know_the_host_and_the_host_knows_no_plugin() {
    let workspace = Workspace::read();
    let (host, mut plugins) = (workspace.under("host"), workspace.under("plugins"));
    for plugin in &plugins {
        assert_none(plugin, workspace.direct(plugin), &host);
    }
    plugins.retain(|name| !["phasegate-contract", "phasegate-sdk", "phasegate-bundle"].contains(name));
    for package in &host {
        assert_none(package, workspace.direct(package), &plugins);
    }
}

/// The Rust files under a folder of the workspace that hold any of these texts, relative to that folder.
fn files_with(folder: &str, texts: &[&str]) -> Vec<PathBuf> {
    let root = workspace_root().join(folder);
    let (mut found, mut next) = (Vec::new(), vec![root.clone()]);
    while let Some(path) = next.pop() {
        if path.extension().is_none() {
            next.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if texts.iter().any(|text| fs::read_to_string(&path).unwrap().contains(text)) {
            found.push(path.strip_prefix(&root).unwrap().into());
        }
    }
    found
}

#[test]
fn only_the_run_command_names_the_controller() {
    assert_eq!(files_with("host/cli/src", &["phasegate_controller"]), [Path::new("run.rs")]);
}

#[test]
fn the_libraries_behind_the_commands_neither_print_nor_prompt_nor_exit() {
    let texts = ["print!", "println!", "stdin()", "stdout()", "stderr()", "process::exit"];
    for folder in ["host/ops/src", "host/install/src", "host/project/src"] {
        assert_eq!(files_with(folder, &texts), [] as [PathBuf; 0], "in {folder}");
    }
}
