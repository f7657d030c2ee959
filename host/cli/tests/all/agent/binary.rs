//! What the small binary leaves out, and what it shares with `phasegate agent`.

use std::process::Command;

use crate::harness::{phasegate, repository, run};

const LARGE: &str = env!("CARGO_BIN_EXE_phasegate");
const SMALL: &str = env!("CARGO_BIN_EXE_phasegate-agent");

#[tokio::test]
async fn the_agent_depends_on_neither_wasmtime_nor_the_testbed() {
    let mut tree = phasegate_toolchain::cargo();
    tree.args(["tree", "--offline", "--package=phasegate-agent", "--edges=normal", "--prefix=none"]);
    tree.current_dir(repository(""));
    let tree = run(tree, "").await.ok();
    let has = |name: &str| tree.lines().any(|line| line.starts_with(name));
    assert!(has("kube-client "), "{tree}");
    for name in ["wasmtime", "cranelift", "phasegate-sandbox", "phasegate-testbed", "phasegate-bundle"] {
        assert!(!has(name), "the agent depends on {name}:\n{tree}");
    }
}

/// Both binaries are targets of one package, so the dependency tree alone does not prove this.
#[tokio::test]
async fn only_the_large_binary_links_wasmtime() {
    for (binary, grep_code) in [(LARGE, 0), (SMALL, 1)] {
        let mut grep = Command::new("grep");
        grep.args(["-q", "-e", "wasmtime", "-e", "cranelift", binary]);
        assert_eq!(run(grep, "").await.code, Some(grep_code), "{binary}");
    }
}

#[tokio::test]
async fn both_binaries_refuse_bad_input_in_the_same_words() {
    let state = tempfile::tempdir().unwrap();
    std::fs::create_dir(state.path().join("journal")).unwrap();
    for (arguments, cause) in [
        (&["agent", "--host-root=/nonexistent"][..], "the host root /nonexistent is not a folder"),
        (&["agent", "confirm", "--state-dir", state.path().to_str().unwrap()], "no task on this node is waiting"),
    ] {
        let mut small = Command::new(SMALL);
        small.args(arguments);
        let error = run(small, "").await.failed();
        assert!(error.contains(cause), "{error}");
        assert_eq!(run(phasegate(arguments), "").await.failed(), error);
    }
}
