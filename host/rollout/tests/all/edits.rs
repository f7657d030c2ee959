//! An edit before any task plans the rollout anew. A later one changes nothing.

use phasegate_api::Edition;
use phasegate_contract::{NodeSelection, Plan, Stage, Verdict};
use phasegate_rollout::{Answer, ErrorKind, JobState, Query, Request};
use serde_json::json;

use crate::host::{Fate, Host, verdicts};

/// Edits the job so that it names these nodes and has this policy. The guard rejects n0.
fn edit(host: &mut Host, nodes: &'static [&str], policy: &'static str) {
    let frozen_job = json!({"metadata": {"generation": 2, "annotations": {"phasegate.dev/rollout": policy}}});
    host.view.edition = Some(Edition::of(&frozen_job));
    host.plugins = Box::new(move |query, _| match query {
        Query::Plan => {
            let nodes = NodeSelection::Names(nodes.iter().map(ToString::to_string).collect());
            let plan = Plan::new(nodes, vec![Stage::disruptive("work")]).into();
            Some(Answer::Plan { frozen_job: frozen_job.clone(), plan })
        }
        _ => rejects_n0(query),
    });
    host.set_job(JobState::Active);
}

fn rejects_n0(query: &Query) -> Option<Answer> {
    verdicts(query, |node| if node == "n0" { Verdict::Reject("no".into()) } else { Verdict::Accept })
}

/// A job on three nodes that has been validated, and that a window which never comes holds.
fn held() -> Host {
    let mut host = Host::of(4);
    host.plugins = Box::new(|query, _| rejects_n0(query));
    host.start("job", 0..3, "{failureTolerance: 1, windows: [{start: '03:00', end: '03:01', timeZone: UTC}]}");
    host.wait("1s");
    assert_eq!((host.status("job").totals.rejected, host.busy_nodes().len()), (1, 0));
    host
}

#[test]
fn the_new_plan_keeps_a_pause_and_skipped_nodes_and_none_of_the_old_results_or_approvals() {
    let mut host = held();
    host.steer("job", json!({"paused": true, "skippedNodes": ["n1"], "approvedNodes": ["*"]}));
    edit(&mut host, &["n3", "n2", "n1"], "");
    assert_eq!(host.waits("job"), ["/: the rollout is paused; `phasegate job resume` continues it"]);
    assert!(host.api.objects().rollout_of("job").unwrap().spec.approved_nodes.is_empty());

    host.steer("job", json!({"paused": false}));
    assert_eq!(host.finish_all(), ["n3", "n2"]);
    assert_eq!((host.status("job").totals.rejected, host.status("job").totals.skipped), (0, 1));
}

#[test]
fn an_edit_that_cannot_be_planned_holds_the_job_until_it_is_corrected() {
    let mut host = held();
    edit(&mut host, &["n2"], "concurency: 2");
    let waits = host.waits("job");
    assert!(waits[0].starts_with("/: the job was edited, and cannot be planned: annotation "), "{waits:?}");
    host.wait("24h");
    assert!(host.busy_nodes().is_empty());

    edit(&mut host, &["n2"], "concurrency: 2");
    assert_eq!(host.finish_all(), ["n2"]);
}

#[test]
fn nothing_starts_while_a_new_plan_may_yet_be_stored_even_if_the_edit_is_undone() {
    let mut host = held();
    let planned = Edition::of(&host.api.objects().rollout_of("job").unwrap().spec.frozen_job);
    let is_replan = |request: &Request| matches!(request, Request::Patch(it, _) if it.kind == "NodeRollout");
    host.fate = Box::new(move |it| if is_replan(it) { Fate::Fail(ErrorKind::InDoubt) } else { Fate::Pass });
    edit(&mut host, &["n2"], "");
    host.view.edition = Some(planned);
    host.set_job(JobState::Active);
    assert!(!host.requests(is_replan).is_empty() && !host.status("job").validated);
}

#[test]
fn an_edit_after_the_first_task_leaves_the_plan_as_it_is() {
    let mut host = Host::of(4);
    host.start("job", 1..3, "");
    edit(&mut host, &["n3"], "");
    assert_eq!(host.finish_all(), ["n1", "n2"]);
    assert!(host.calls(|query| *query == Query::Plan).is_empty());
}
