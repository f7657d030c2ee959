//! Every command of the manual is run. The scripts in `tests/manual` have those that no page's own test runs.
#![allow(clippy::unwrap_used, reason = "a panic fails the test")]

use std::fs;

use phasegate_testbed::Port;

use crate::harness::repository;
use crate::push::padded_guard;
use crate::tutorial::shell;

const SCRIPT_FOLDER: &str = "host/cli/tests/manual";

/// Each has a test below.
const SCRIPTS: [&str; 4] = ["fleet.sh", "kinds.sh", "plugins.sh", "shipping.sh"];

/// The pages whose `sh` blocks another test runs as they stand.
const RUN_ELSEWHERE: [&str; 10] = [
    "docs/changing-a-kind.md",
    "docs/languages/go.md",
    "docs/languages/python.md",
    "docs/languages/typescript.md",
    "docs/month.md",
    "docs/switching/kubeedge.md",
    "docs/switching/kuperator.md",
    "docs/switching/kuscia.md",
    "docs/switching/system-upgrade-controller.md",
    "docs/tutorial.md",
];

/// Words of the commands that no script runs, and why.
const EXCEPTIONS: [(&str, &str); 8] = [
    ("cargo xtask test", "it is what runs these tests"),
    ("cargo xtask demo", "`.ci/run` runs it after the tests"),
    ("cargo xtask bench", "it makes a release build and measures for minutes"),
    ("cargo xtask simulate", "it makes a build of its own; the tests of `host/simulation` play the same histories"),
    ("cargo install", "it makes a release build"),
    ("phasegate plugin build", "it compiles Rust, as `tutorial::each_new_project_passes_its_tests_…` does"),
    ("docker login", "it needs Docker; `shipping::tools` pushes with the file that it writes"),
    ("systemctl enable", "it needs systemd, and would change this machine"),
];

/// What a page has for the reader's own address or path, and what a script has in its place.
const PLACEHOLDERS: [(&str, &str); 7] = [
    ("registry.example.com", r#""$registry""#),
    ("https://api.example.com:6443", r#""$server""#),
    ("127.0.0.1:8443", r#""$ADDRESS""#),
    ("/tmp/", r#""$PWD"/"#),
    ("/etc/", r#""$PWD"/etc/"#),
    ("noderollout/NAME", r#"noderollout/"$rollout""#),
    (":VERSION", ":next"),
];

fn read(path: &str) -> String {
    fs::read_to_string(repository(path)).unwrap()
}

/// The Markdown files in a folder of the checkout, and below it.
fn pages_in(folder: &str) -> Vec<String> {
    let mut pages = Vec::new();
    for entry in fs::read_dir(repository(folder)).unwrap() {
        let path = format!("{folder}/{}", entry.unwrap().file_name().to_str().unwrap());
        if repository(&path).is_dir() {
            pages.extend(pages_in(&path));
        } else if path.ends_with(".md") {
            pages.push(path);
        }
    }
    pages
}

/// The commands in a page's blocks of one language, each with its further lines and without its comment.
/// In a `console` block they follow `$ `. A block that starts with `#!` shows a file, and has none.
fn commands_in(page: &str, language: &str) -> Vec<String> {
    let prompt = if language == "console" { "$ " } else { "" };
    let blocks = page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    let mut commands = Vec::new();
    for (_, text) in blocks.filter(|(info, text)| *info == language && !text.starts_with("#!")) {
        let mut lines = text.lines();
        while let Some(line) = lines.next() {
            let Some(line) = line.strip_prefix(prompt) else { continue };
            let mut command = line.split(" # ").next().unwrap().trim().to_owned();
            while command.ends_with('\\') {
                command = format!("{command}\n{}", lines.next().unwrap());
            }
            if let Some((_, end)) = line.split_once("<<") {
                let end = end.trim_matches('\'');
                let document: Vec<_> = lines.by_ref().take_while(|line| *line != end).collect();
                command = format!("{command}\n{}\n{end}", document.join("\n"));
            }
            if !command.is_empty() && !command.starts_with('#') {
                commands.push(command);
            }
        }
    }
    commands
}

/// Whether a script has the whole command, with no further argument.
fn has(script: &str, command: &str) -> bool {
    let command = PLACEHOLDERS.iter().fold(command.to_owned(), |command, &(from, to)| command.replace(from, to));
    ["\n", "\nexits 1 ", "\nexits 3 "].iter().any(|before| {
        ["\n", " | ", " > ", " 2>&1 ", " &\n"].iter().any(|after| script.contains(&format!("{before}{command}{after}")))
    })
}

#[test]
fn every_command_of_the_manual_is_run_or_is_an_exception() {
    let scripts = SCRIPTS.map(|name| read(&format!("{SCRIPT_FOLDER}/{name}"))).concat();
    let mut pages = pages_in("docs");
    pages.push("README.md".to_owned());
    for page in RUN_ELSEWHERE {
        assert!(repository(page).is_file(), "{page} is gone; take it out of RUN_ELSEWHERE");
    }

    let mut not_run = Vec::new();
    for page in &pages {
        let text = read(page);
        let mut commands = commands_in(&text, "console");
        if !RUN_ELSEWHERE.contains(&page.as_str()) {
            commands.extend(commands_in(&text, "sh"));
        }
        not_run.extend(commands.into_iter().filter(|it| !has(&scripts, it)).map(|it| format!("{page}: {it}")));
    }
    for (words, reason) in EXCEPTIONS {
        let before = not_run.len();
        not_run.retain(|command| !command.contains(words));
        assert!(not_run.len() < before, "no command needs the exception `{words}` ({reason}); take it out");
    }
    assert!(not_run.is_empty(), "add these to a script in {SCRIPT_FOLDER}:\n{}", not_run.join("\n"));
}

#[test]
fn a_command_counts_only_if_a_script_has_all_of_it_and_no_more() {
    let page = "```console\n$ a \\\n  b\nprinted\n$ c <<END\nd\nEND\n```\n\n```sh\ne   # why\n\n```\n";
    assert_eq!(commands_in(page, "console"), ["a \\\n  b", "c <<END\nd\nEND"]);
    assert_eq!(commands_in(page, "sh"), ["e"]);
    assert!(has("\nexits 1 a b | shows c\n", "a b"));
    assert!(!has("\na b --flag\n# a b\n", "a b"));
}

#[test]
fn the_readme_s_index_names_every_page() {
    let readme = read("README.md");
    for page in pages_in("docs") {
        assert!(readme.contains(&format!("]({page})")), "README.md has no link to {page}");
    }
}

/// Runs a script with what `common.sh` says that it gets.
async fn run_script(name: &str) {
    let (dir, port) = (tempfile::tempdir().unwrap(), Port::reserve().unwrap());
    fs::write(dir.path().join("guard.wasm"), padded_guard(0)).unwrap();
    fs::write(dir.path().join("large.wasm"), padded_guard(1 << 20)).unwrap();
    let script = format!(
        "REPOSITORY='{}' AGENT='{}' ADDRESS={port}\n{}{}",
        repository("").display(),
        env!("CARGO_BIN_EXE_phasegate-agent"),
        read(&format!("{SCRIPT_FOLDER}/common.sh")),
        read(&format!("{SCRIPT_FOLDER}/{name}")),
    );
    shell(dir.path(), &script).await.ok();
}

#[tokio::test]
async fn the_commands_that_run_a_fleet_do_what_their_pages_say() {
    run_script("fleet.sh").await;
}

#[tokio::test]
async fn the_commands_of_the_bundled_kinds_do_what_their_pages_say() {
    run_script("kinds.sh").await;
}

#[tokio::test]
async fn the_commands_for_rules_and_plugins_do_what_their_pages_say() {
    run_script("plugins.sh").await;
}

mod tools {
    #[tokio::test]
    #[ignore = "needs tools"]
    async fn the_commands_that_install_and_ship_do_what_their_pages_say() {
        super::run_script("shipping.sh").await;
    }
}
