//! The example plugins pass their cases, in each language that they are written in.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

use std::path::Path;

use crate::harness::{build_plugin, phasegate, repository, run};

/// Runs a component through the cases of a Rust example, with that example's configuration.
async fn assert_passes(component: &Path, example: &str, cases: usize) {
    let mut test = phasegate(&["plugin", "test", "--config", "config.yaml", "cases", "--plugin"]);
    test.arg(component).current_dir(repository(example));
    let report = run(test, "").await.ok();
    assert!(report.contains(&format!("{cases} passed, 0 failed")), "{report}");
}

#[tokio::test]
async fn the_rust_examples_pass_their_cases() {
    let dir = tempfile::tempdir().unwrap();
    for (example, cases) in [("guards/busy-nodes", 4), ("kinds/node-reboot", 1)] {
        let (example, component) = (format!("examples/{example}"), dir.path().join("plugin.wasm"));
        std::fs::write(&component, build_plugin(&example).await).unwrap();
        assert_passes(&component, &example, cases).await;
    }
}

mod tools {
    use std::path::Path;
    use std::process::Command;

    use crate::harness::{repository, run};

    /// Works in a copy under the target folder, where the installed packages last from run to run.
    async fn build_and_test(example: &str, script: &str) {
        let copy = Path::new(env!("CARGO_TARGET_TMPDIR")).join(example);
        let folder = format!("examples/guards/{example}");
        for part in ["wit/0.1.0", &folder] {
            std::fs::create_dir_all(copy.join(part)).unwrap();
            let entries = std::fs::read_dir(repository(part)).unwrap().map(Result::unwrap);
            for file in entries.filter(|entry| entry.path().is_file()) {
                std::fs::copy(file.path(), copy.join(part).join(file.file_name())).unwrap();
            }
        }
        let mut build = Command::new("sh");
        build.args(["-ec", &format!("rm -f plugin.wasm; {script}")]).current_dir(copy.join(&folder));
        run(build, "").await.ok();
        super::assert_passes(&copy.join(folder).join("plugin.wasm"), "examples/guards/busy-nodes", 4).await;
    }

    #[tokio::test]
    #[ignore = "needs tools"]
    async fn the_javascript_guard_is_checked_and_passes_the_rust_guard_s_cases() {
        build_and_test("busy-nodes-js", "npm install --no-audit --no-fund; npm run check; npm run build").await;
    }

    #[tokio::test]
    #[ignore = "needs tools"]
    async fn the_python_guard_is_checked_and_passes_the_rust_guard_s_cases() {
        build_and_test("busy-nodes-py", "./build.sh").await;
    }
}
