//! Each language's SDK, templates and manual, as an author uses them. The same cases hold in all.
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
    for (example, cases) in [("guards/busy-nodes", 4), ("kinds/node-repair", 1)] {
        let (example, component) = (format!("examples/{example}"), dir.path().join("plugin.wasm"));
        std::fs::write(&component, build_plugin(&example).await).unwrap();
        assert_passes(&component, &example, cases).await;
    }
}

mod tools {
    use std::fs;

    use phasegate_project::Language;

    use crate::harness::repository;
    use crate::tutorial::{a_field_is_renamed_under_a_running_job, script_of, shell, tutorial_cluster};

    /// The compiler lowers its own priority, so beside other tests a Python component would run into its time limit.
    /// Only root may raise it again.
    const OFFSET_NICENESS: &str = "renice -n -5 -p $$ >&2 || true";

    /// What an author runs in a project: its formatter, linter and type checker, and then its native tests.
    fn checks(language: Language) -> [&'static str; 2] {
        match language {
            Language::Go => [r#"test -z "$(gofmt -l .)"; go vet ./..."#, "go test ./..."],
            Language::TypeScript => ["npm run check", "npm test"],
            Language::Python => ["ruff format --check; ruff check; mypy", "pytest"],
            Language::Rust => unreachable!("the tests of the tutorial cover Rust"),
        }
    }

    /// Starts with the manual's guard. Both kinds then run their example jobs, and the guard holds one node back.
    fn live_script(language: Language) -> String {
        let (name, [lint, test]) = (language.name(), checks(language));
        let page = fs::read_to_string(repository(&format!("docs/languages/{name}.md"))).unwrap();
        let (cluster, manual, cases) =
            (tutorial_cluster(), script_of(&page), repository("examples/guards/busy-nodes/cases"));
        format!(
            r#"{cluster}{OFFSET_NICENESS}
{manual}
            cd "$start/busy-nodes"; {lint}; phasegate plugin test '{}'
            cd "$start"; kubectl run train --image=train --labels=example.com/do-not-disturb=true \
                --overrides='{{"spec": {{"nodeName": "edge-1"}}}}'
            for world in job node-job; do
                phasegate plugin new "first copy/my-$world" --$world --lang {name}
                git -C "first copy/my-$world" init -q; git -C "first copy/my-$world" add .
                git -C "first copy/my-$world" -c user.name=a -c user.email=a@example.com commit -qm a
                git clone -q "first copy/my-$world" "second copy/my-$world"; rm -rf 'first copy'
                cd "second copy/my-$world"
                phasegate plugin build; {lint}; {test}; phasegate plugin test
                phasegate plugin push --yes --plain-http; kubectl apply -f job.yaml
                cd "$start"
            done
            kubectl wait myjob/first --for=jsonpath='{{.status.phase}}'=Succeeded --timeout=3m
            kubectl wait configmap/first --for=jsonpath='{{.data.message}}'=hello
            kubectl wait mynodejob/first --for=jsonpath='{{.status.succeededNodes}}'=1 --timeout=3m
            phasegate job status mynodejob/first
            kubectl delete pod train --force
            kubectl wait mynodejob/first --for=jsonpath='{{.status.phase}}'=Succeeded --timeout=3m
            "#,
            cases.display()
        )
    }

    /// Checks a new guard, and then puts in the one from `tests/languages`, which uses the language's own library.
    fn ordinary_script(language: Language) -> String {
        let (name, entry, [lint, test]) = (language.name(), language.entry(), checks(language));
        let (folder, file) = (repository("host/cli/tests/languages"), entry.trim_start_matches("src/"));
        let source = fs::read_to_string(folder.join(file)).unwrap();
        let line = 1 + source.lines().position(|line| line.contains("This line crashes.")).unwrap();
        let (folder, install) = (folder.display(), if language == Language::TypeScript { "npm install" } else { "" });
        format!(
            "phasegate plugin new ordinary --guard --lang {name}; cd ordinary
            {install}
            {lint}; {test}
            rm -f main_test.go test_plugin.py; [ ! -d test ] || echo 'export {{}};' > test/plugin.test.ts
            cp '{folder}/{file}' {entry}; {lint}; phasegate plugin build
            sed 's/%crash%/{file}:{line}/' '{folder}/cases.yaml' | phasegate plugin test --verbose -"
        )
    }

    async fn an_author_s_whole_path_works(language: Language) {
        let dir = tempfile::tempdir().unwrap();
        let printed = shell(dir.path(), &(live_script(language) + &ordinary_script(language))).await.ok();
        let status = printed.split("condition met").nth(3).unwrap();
        assert!(status.contains("it runs Pod default/train"), "{printed}");
        assert!(printed.contains("\n4 passed, 0 failed") && printed.contains("\n9 passed, 0 failed"), "{printed}");
        let draws: Vec<_> = printed.lines().filter(|line| line.contains("log info: drew")).collect();
        assert!(matches!(draws[..], [first, again, other] if first == again && first != other), "{draws:?}");
    }

    #[tokio::test]
    #[ignore = "needs tools"]
    async fn a_guard_and_both_kinds_in_go_pass_the_common_cases_and_run_from_config_maps() {
        an_author_s_whole_path_works(Language::Go).await;
    }

    #[tokio::test]
    #[ignore = "needs tools"]
    async fn a_guard_and_both_kinds_in_typescript_pass_the_common_cases_and_run_from_config_maps() {
        an_author_s_whole_path_works(Language::TypeScript).await;
    }

    #[tokio::test]
    #[ignore = "needs tools"]
    async fn a_guard_and_both_kinds_in_python_pass_the_common_cases_and_run_from_a_registry() {
        an_author_s_whole_path_works(Language::Python).await;
    }

    #[tokio::test]
    #[ignore = "needs tools"]
    async fn the_manual_s_commands_rename_a_field_under_a_running_job_in_go() {
        a_field_is_renamed_under_a_running_job("Go").await;
    }

    #[tokio::test]
    #[ignore = "needs tools"]
    async fn every_branch_of_the_bindings_for_go_crosses_the_boundary() {
        let (dir, probe) = (tempfile::tempdir().unwrap(), repository("plugins/sdk-go/probe"));
        let script = format!(
            "phasegate plugin new probe --guard --lang go; cd probe; rm main_test.go
            cp '{0}/main.go' '{0}/config.yaml' .; phasegate plugin build
            '{0}/pressure.sh' | phasegate plugin test '{0}/cases' -",
            probe.display()
        );
        assert!(shell(dir.path(), &script).await.ok().contains(" passed, 0 failed"));
    }
}
