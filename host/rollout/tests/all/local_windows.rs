//! Windows that follow each node's own time zone. The tests start at 08:00 UTC, in January.

use phasegate_contract::{HostAction, Step, StepOutcome};
use phasegate_simulation::api::Resource;
use serde_json::json;

use crate::host::Host;

const NIGHTS: &str = "windows: [{start: '02:00', end: '04:00', timeZoneLabel: tz}]";

#[test]
fn each_node_runs_in_its_own_night_and_one_without_a_zone_says_so() {
    let mut host = Host::with_nodes(&["tz: Europe.Berlin", "tz: Asia.Tokyo", "tz: America.New_York", "", "tz: Berlin"]);
    host.start("job", 0..5, NIGHTS);
    assert_eq!(host.finish_all(), ["n2"]);
    let waits = [
        "n0/: outside the node's own maintenance window; the next opens at 2027-01-16T01:00:00Z",
        "n1/: outside the node's own maintenance window; the next opens at 2027-01-15T17:00:00Z",
        "n3/: the node has no label tz, and the window has no timeZone for such nodes",
        "n4/: the node's label tz is \"Berlin\", which is no time zone; write it like Europe.Berlin",
    ];
    assert_eq!(host.waits("job"), waits);
    host.patch(Resource::Node, "n4", json!({"metadata": {"labels": {"tz": "America.Chicago"}}}));
    assert_eq!(host.finish_all(), ["n4"]);
    host.wait("9h");
    assert_eq!(host.finish_all(), ["n1"]);
    host.wait("8h");
    assert_eq!(host.finish_all(), ["n0"]);
}

#[test]
fn the_operators_local_windows_bind_too_and_a_node_without_the_label_has_the_windows_zone() {
    let mut host = Host::with_nodes(&["tz: Asia.Tokyo", ""]);
    let windows = "windows: [{start: '02:00', end: '04:00', timeZoneLabel: tz, timeZone: America/New_York}]";
    host.view.plugins.as_mut().unwrap().operator = phasegate_api::yaml::one(windows).unwrap();
    host.start("job", 0..2, "");
    assert_eq!(host.finish_all(), ["n1"]);
}

#[test]
fn a_task_that_has_waited_past_its_nodes_window_is_held_until_the_next() {
    let mut host = Host::with_nodes(&["tz: America.New_York"]);
    host.steps.insert(0, Step::host("Ask", HostAction::Approval));
    host.start("job", 0..1, NIGHTS);
    host.wait("2h");
    host.steer("job", json!({"approvedNodes": ["n0"]}));
    let hold = "outside the node's own maintenance window; the next opens at 2027-01-16T07:00:00Z";
    assert_eq!(host.task_on("n0").spec.hold.as_deref(), Some(hold));
    host.wait("21h1s");
    assert_eq!(host.task_on("n0").spec.hold, None);
}

#[test]
fn a_node_that_another_job_leaves_not_ready_is_rejected_without_waiting_for_its_window() {
    let mut host = Host::with_nodes(&["tz: Asia.Tokyo"]);
    host.start("first", 0..1, "");
    host.set_ready("n0", false);
    host.start("second", 0..1, &format!("{{superseded: run, {NIGHTS}}}"));
    host.finish("n0", StepOutcome::Succeeded);
    host.wait("2s");
    assert_eq!(host.status("second").totals.rejected, 1);
}
