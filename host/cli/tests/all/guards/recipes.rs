//! Runs each configuration of docs/guards/recipes.md as the page has it.

use crate::harness::{phasegate, repository, run};

/// The first YAML block under a heading of the page.
pub fn recipe(heading: &str) -> String {
    let page = std::fs::read_to_string(repository("docs/guards/recipes.md")).unwrap();
    let (_, rest) = page.split_once(&format!("\n## {heading}\n")).expect(heading);
    let (_, block) = rest.split("\n## ").next().unwrap().split_once("```yaml\n").expect(heading);
    block.split_once("```").unwrap().0.into()
}

/// Runs one case for each line of `cases`.
async fn check(heading: &str, cases: &str) {
    let folder = tempfile::tempdir().unwrap();
    let config = folder.path().join("config.yaml");
    std::fs::write(&config, recipe(heading)).unwrap();
    let cases: Vec<_> = cases.trim().lines().map(str::trim).collect();
    let command = phasegate(&["plugin", "test", "--plugin", "rules", "--config", config.to_str().unwrap(), "-"]);
    let output = run(command, cases.join("\n---\n")).await.ok();
    assert!(output.contains(&format!("{} passed, 0 failed", cases.len())), "{output}");
}

#[tokio::test]
async fn version_allow_list() {
    let cases = "
        {job: {spec: {version: v1.22.0}}, nodes: [{metadata: {name: a}}], expect: {verdicts: {a: accept}}}
        {job: {spec: {version: v1.24.0}}, nodes: [{metadata: {name: a}}], expect: {verdicts: {a: {reject: ...not been cleared}}}}";
    check("Version allow-list", cases).await;
}

#[tokio::test]
async fn no_skipped_minor_version() {
    let rejected = "{reject: ...one minor version at a time}";
    let cases = [
        ("v1.30.2-kubeedge-v1.21.3", "v1.22.0", "accept"),
        ("v1.30.2-kubeedge-v1.22.0", "v1.22.1", "accept"),
        ("v1.30.2-kubeedge-v1.20.0", "v1.22.0", rejected),
        ("v1.30.2-kubeedge-v1.22.0", "v2.0.0", rejected),
        ("v1.33.5+k3s1", "v1.34.3+k3s1", "accept"),
        ("v1.32.9+k3s1", "v1.34.3+k3s1", rejected),
        ("unknown", "v1.22.0", "{defer: {reason: ...is not a version...}}"),
    ];
    let case = |(running, wanted, verdict)| {
        let node = format!("{{metadata: {{name: a}}, status: {{nodeInfo: {{kubeletVersion: {running}}}}}}}");
        format!("{{job: {{spec: {{version: {wanted}}}}}, nodes: [{node}], expect: {{verdicts: {{a: {verdict}}}}}}}")
    };
    check("No skipped minor version", &cases.map(case).join("\n")).await;
}

#[tokio::test]
async fn team_ownership() {
    let cases = "
        {job: {metadata: {labels: {team: shop}}}, nodes: [{metadata: {name: a, labels: {team: shop}}}], expect: {rejection: null, verdicts: {a: accept}}}
        {job: {metadata: {labels: {team: shop}}}, nodes: [{metadata: {name: a, labels: {team: bank}}}], expect: {verdicts: {a: {reject: ...another team...}}}}
        {job: {metadata: {labels: {team: shop}}}, nodes: [{metadata: {name: a}}], expect: {verdicts: {a: {reject: ...another team...}}}}
        {nodes: [{metadata: {name: a}}], expect: {rejection: ...label the job..., verdicts: {a: {reject: ...label the job...}}}}";
    check("Team ownership", cases).await;
}

#[tokio::test]
async fn business_hours() {
    // A Monday in winter, a Monday in summer, and a Saturday.
    let cases = "
        {now: 2030-01-07T07:59:30Z, expect: {passage: {closed: {until: 2030-01-07T08:00:00Z}}}}
        {now: 2030-01-07T08:00:00Z, expect: {passage: open}}
        {now: 2030-01-07T15:30:00Z, expect: {passage: open}}
        {now: 2030-07-01T07:00:00Z, expect: {passage: open}}
        {now: 2030-07-01T15:30:00Z, expect: {passage: {closed: {}}}}
        {now: 2030-01-05T10:00:00Z, expect: {passage: {closed: {}}}}";
    check("Business hours", cases).await;
}

#[tokio::test]
async fn wait_for_another_job() {
    let job = "job: {metadata: {annotations: {example.com/after: pull}}}";
    let other = "apiVersion: operations.kubeedge.io/v1alpha2, kind: ImagePrePullJob, metadata: {name: pull}";
    let waits = "expect: {passage: {closed: {reason: ...has not completed}}}";
    let cases = format!(
        "{{expect: {{passage: open}}}}
         {{{job}, {waits}}}
         {{{job}, objects: [{{{other}}}], {waits}}}
         {{{job}, objects: [{{{other}, status: {{phase: Failure}}}}], {waits}}}
         {{{job}, objects: [{{{other}, status: {{phase: Completed}}}}], expect: {{passage: open}}}}"
    );
    check("Wait for another job", &cases).await;
}

#[tokio::test]
async fn no_backup_is_running() {
    let backup = "apiVersion: velero.io/v1, kind: Backup, metadata: {namespace: velero, name: nightly}";
    let waits = "expect: {passage: {closed: {reason: ...a backup is running}}}";
    let cases = format!(
        "{{expect: {{passage: open}}}}
         {{objects: [{{{backup}}}], {waits}}}
         {{objects: [{{{backup}, status: {{phase: InProgress}}}}], {waits}}}
         {{objects: [{{{backup}, status: {{phase: Completed}}}}], expect: {{passage: open}}}}"
    );
    check("No backup is running", &cases).await;
}
