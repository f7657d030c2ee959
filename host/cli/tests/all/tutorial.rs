//! A plugin author's path: `plugin new`, `build`, `test` and `push`, outside the checkout.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use phasegate_toolchain::Program;

use crate::harness::{Output, Rig, phasegate, repository, run};

/// Stops at the first failure, and then shows the logs. What the script left running ends with it.
const PRELUDE: &str = r#"
start=$PWD
finish() { status=$?; set +ex; [ $status = 0 ] || tail -n 20 "$start"/*.log >&2; kill $(jobs -p) 2>&-; wait; exit $status; }
trap finish EXIT
set -ex
"#;

/// The page's `sh` blocks as one script. A block marked `file=PATH` becomes a command that writes that file.
pub fn script_of(page: &str) -> String {
    let blocks = page.split("\n```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    let command = |(info, text): (&str, &str)| match info.split_once(" file=") {
        Some((_, path)) => format!("cat > {path} <<'END OF FILE'\n{text}\nEND OF FILE\n"),
        None if info == "sh" => format!("{text}\n"),
        None => String::new(),
    };
    blocks.map(command).collect()
}

/// The page's `console` blocks, which show what its commands print.
pub fn shown_in(page: &str) -> impl Iterator<Item = &str> {
    page.split("```console\n").skip(1).map(|block| block.split("```").next().unwrap())
}

/// Runs a script in `dir` as a user with `phasegate` and `kubectl` installed. All projects share a target folder.
pub async fn shell(dir: &Path, script: &str) -> Output {
    let programs = tempfile::tempdir().unwrap();
    for (name, path) in
        [("phasegate", env!("CARGO_BIN_EXE_phasegate").into()), ("kubectl", Program::Kubectl.find().unwrap())]
    {
        std::os::unix::fs::symlink::<PathBuf, _>(path, programs.path().join(name)).unwrap();
    }
    let mut bash = Command::new("bash");
    bash.args(["-c", &format!("{PRELUDE}{script}")]).current_dir(dir);
    bash.env("PATH", format!("{}:{}", programs.path().display(), std::env::var("PATH").unwrap())).env("NO_COLOR", "1");
    bash.env("KUBECONFIG", "/nonexistent/kubeconfig").env_remove("KUBERNETES_SERVICE_HOST");
    bash.env("KUBECACHEDIR", dir.join("kubectl-cache"));
    bash.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("projects"));
    // A host then finds the code that `plugin test` has compiled.
    bash.env("PHASEGATE_CACHE_DIR", phasegate_toolchain::cache_dir().unwrap().join("compiled"));
    run(bash, "").await
}

#[tokio::test]
async fn the_tutorial_s_commands_end_in_the_example_plugins_running_a_job() {
    let dir = tempfile::tempdir().unwrap();
    let page = fs::read_to_string(repository("docs/tutorial.md")).unwrap();
    let printed = shell(dir.path(), &script_of(&page)).await.ok();
    let after_waits: Vec<_> = printed.split("condition met").skip(1).collect();
    assert_eq!(after_waits[0].matches("SchedulingDisabled").count(), 1, "{printed}");
    assert!(after_waits[1].contains("it runs Pod default/train"), "{printed}");

    let read = |path: PathBuf| fs::read_to_string(path).unwrap();
    let shared = ["src/lib.rs", "config.yaml", "cases/basic.yaml"];
    let kind = [&shared[..], &["src/api.rs", "src/phases.rs", "examples/crds.rs", "job.yaml"]].concat();
    for (folder, name, files) in [("guards", "busy-nodes", &shared[..]), ("kinds", "node-repair", &kind)] {
        for file in files {
            let example = read(repository(&format!("examples/{folder}/{name}/{file}")));
            let before_tests = example.split("\n#[cfg(test)]").next().unwrap();
            assert_eq!(read(dir.path().join(name).join(file)), before_tests, "{name}/{file}");
        }
    }
}

/// The text under one of a page's `##` headings.
fn section(page: &str, heading: &str) -> String {
    let page = fs::read_to_string(repository(page)).unwrap();
    page.split("\n## ").find(|section| section.starts_with(heading)).unwrap().to_owned()
}

/// The commands that start the tutorial's cluster, host and nodes.
pub fn tutorial_cluster() -> String {
    script_of(&section("docs/tutorial.md", "1. "))
}

/// Runs one language's walk through docs/changing-a-kind.md, on the tutorial's cluster.
pub async fn a_field_is_renamed_under_a_running_job(language: &str) {
    let dir = tempfile::tempdir().unwrap();
    let walk = section("docs/changing-a-kind.md", &format!("Renaming a field in {language}"));
    let script = tutorial_cluster() + &script_of(&walk);
    let printed = shell(dir.path(), &script).await.ok();
    for words in shown_in(&walk).chain(["diff gave 1", "push gave 1", "It said hello."]) {
        assert!(printed.contains(words), "no {words} in:\n{printed}");
    }
}

#[tokio::test]
async fn the_manual_s_commands_rename_a_field_under_a_running_job_in_rust() {
    a_field_is_renamed_under_a_running_job("Rust").await;
}

#[tokio::test]
async fn each_new_project_passes_its_tests_from_a_clone_and_runs_its_example_job() {
    let rig = Rig::start("pod-replace").await;
    rig.simulated_nodes("edge", 2, &[("ops.example.com/pool", "trial")]).await;
    rig.simulate("10ms");
    let kubeconfig = rig.cluster.kubeconfig().display();
    for world in ["guard", "job", "node-job"] {
        let script = format!(
            "phasegate plugin new 'first copy/my-{world}' --{world} --group ops.example.com
            (cd 'first copy/my-{world}'; git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm a)
            git clone -q 'first copy/my-{world}' 'second copy/my-{world}'; rm -rf 'first copy'; cd 'second copy/my-{world}'
            cargo test --quiet; phasegate plugin build; phasegate plugin test
            export KUBECONFIG='{kubeconfig}'; phasegate plugin push --yes; [ ! -f job.yaml ] || kubectl apply -f job.yaml"
        );
        let output = shell(rig.dir(), &script).await;
        assert!(!output.stderr.contains("warning:"), "{}", output.stderr);
        let printed = output.ok();
        let passed = |line: &str| line.starts_with("test result: ok.") && !line.contains(" 0 passed");
        assert!(printed.lines().any(passed) && printed.contains("ok   cases/basic.yaml"), "{printed}");
    }
    rig.wait_for_phase("MyJob", "first", "Succeeded").await;
    assert_eq!(rig.get("ConfigMap", "first").await["data"]["message"], "hello");
    assert_eq!(rig.wait_for_phase("MyNodeJob", "first", "Succeeded").await["status"]["succeededNodes"], 2);
}

#[tokio::test]
async fn new_and_build_refuse_bad_input_and_leave_the_folder_as_it_was() {
    let dir = tempfile::tempdir().unwrap();
    fs::create_dir(dir.path().join("taken")).unwrap();
    fs::write(dir.path().join("taken/notes"), "mine").unwrap();
    for (arguments, cause) in [
        (&["new", "taken", "--guard"][..], "taken already exists"),
        (&["new", "My_Guard", "--guard"], "lower-case words"),
        (&["new", "fine"], "--guard|--job|--node-job"),
        (&["new", "fine", "--guard", "--job"], "cannot be used with"),
        (&["new", "fine", "--job", "--group", "ops"], "domain name"),
        (&["build", "taken"], "taken is not a plugin's project"),
    ] {
        let mut command = phasegate(&[&["plugin"], arguments].concat());
        command.current_dir(dir.path());
        let error = run(command, "").await.failed();
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!([dir.path(), &dir.path().join("taken")].map(|dir| fs::read_dir(dir).unwrap().count()), [1, 1]);
}
