//! The page in Chromium, on a real control plane.

use phasegate_api::names::label;

use super::serve;
use crate::harness::{Browser, Rig, repository};
use crate::overview::{break_node, edge_nodes, upgrade};

/// It would load a picture and run a script, if it were ever taken for HTML.
const MARKUP: &str = "<img src=x onerror=alert(1)>";
const KIND: &str = "nodeupgradejob.operations.kubeedge.io";
const ARROW_RIGHT: &str = "\u{e014}";
const ENTER: &str = "\u{e007}";
const ESCAPE: &str = "\u{e00c}";

#[tokio::test]
#[ignore = "needs a browser"]
async fn a_fleet_is_seen_and_steered_and_the_page_says_when_it_cannot_be_believed() {
    let rig = Rig::start("node-upgrade,kuscia-job,kuscia-task").await;
    let _simulator = rig.spawn("simulate", &["dev", "simulate", "--delay", "0s"]);
    let ((mut ui, address, token), page) = (serve(&rig, "ui").await, Browser::start(&rig).await);
    page.open(&format!("{address}/#/jobs")).await;
    page.shows(&["This page is locked"]).await;
    page.check("locked").await;
    page.fill("That address", &format!("{address}/#token={token}{ENTER}")).await;
    page.shows(&["There is no job yet"]).await;
    for (tab, text) in [("Nodes", "The cluster has no nodes"), ("Overview", "Nothing needs a person")] {
        page.click(tab).await;
        page.shows(&[text, "Live"]).await;
        page.check(&format!("empty-{tab}")).await;
    }

    let mut nodes = edge_nodes(&rig, "east", 4, &[("topology.kubernetes.io/zone", "east")]).await;
    nodes.extend(
        edge_nodes(&rig, "west", 1, &[("topology.kubernetes.io/zone", "west"), (label::SIMULATE_FAIL, "Upgrade")])
            .await,
    );
    let job = upgrade("job", "v1.21.0", &nodes, "waves: [{nodes: 2, approval: true}]");
    plan(&page, &job.to_string()).await;
    rig.apply_value(&job).await;
    page.click("Overview").await;
    page.shows(&["1 thing needs a person", "phasegate job approve nodeupgradejob/job"]).await;
    page.click("NodeUpgradeJob job").await;
    page.shows(&["Wave 1"]).await;
    page.evaluate("(location.hash = '#/', dispatchEvent(new Event('redraw')))").await;
    page.shows(&["1 thing needs a person"]).await;
    page.check("drawn-while-leaving").await;
    page.click("NodeUpgradeJob job").await;
    steer_to_the_end(&rig, &page).await;
    nodes_and_plugins(&rig, &page).await;

    rig.apply(&std::fs::read_to_string(repository("examples/jobs/kuscia-job.yaml")).unwrap()).await;
    page.open(&format!("{address}/#/jobs/kusciajob.kuscia.secretflow/cross-domain/train")).await;
    page.shows(&["Graph", "follows load", "emit waits for fit", "cross-domain/train-load"]).await;
    assert_eq!(page.evaluate("document.querySelectorAll('.graph path').length").await, 3);
    page.check("graph").await;

    page.resize(360, 740).await;
    page.click("Switch between light and dark").await;
    for (place, text) in [
        ("", "Recent"),
        ("jobs", "job-revert"),
        (&format!("jobs/{KIND}/job?node=west-0"), "RollBack"),
        ("nodes/east-0", "History"),
        ("jobs/a/b", "There is no job b"),
    ] {
        page.open(&format!("{address}/#/{place}")).await;
        page.shows(&[text]).await;
        page.check(&format!("phone-{text}")).await;
    }
    assert_eq!(page.evaluate("getComputedStyle(document.body).backgroundColor").await, "rgb(12, 17, 27)");
    let elsewhere =
        "performance.getEntriesByType('resource').filter((it) => !it.name.startsWith(location.origin)).length";
    assert_eq!(page.evaluate(elsewhere).await, 0);

    page.resize(1280, 900).await;
    page.click("Overview").await;
    rig.stop_host().await;
    page.shows(&["No host", "so nothing moves"]).await;
    page.check("no-host").await;
    rig.cluster.stop_api_server();
    page.shows(&["Cluster lost"]).await;
    page.check("cluster-lost").await;
    ui.kill();
    page.shows(&["Offline", "does not answer. What you see is from"]).await;
    page.check("offline").await;
}

async fn plan(page: &Browser, manifest: &str) {
    page.click("Plan").await;
    page.fill("A job's manifest", &format!("kind: [\"{MARKUP}\"")).await;
    page.press(&format!("\u{e004}{ENTER}")).await;
    page.shows(&["the manifest: "]).await;
    page.check("plan-refused").await;
    page.fill("A job's manifest", manifest).await;
    page.press(&format!("\u{e004}{ENTER}")).await;
    page.shows(&["NodeUpgradeJob job would run on 5 of 5 nodes", "Check → Fetch"]).await;
    page.check("plan").await;
}

/// Gives a command that has no form, or whose form has been sent.
async fn confirm(page: &Browser, consequence: &str, reason: &str) {
    page.shows(&[consequence]).await;
    page.fill("Why?", &format!("{reason}{ENTER}")).await;
}

async fn steer_to_the_end(rig: &Rig, page: &Browser) {
    page.shows(&["2 of 5 nodes done", "Wave 1", "then approval"]).await;
    page.click("Pause").await;
    confirm(page, "leaves 3 nodes waiting", MARKUP).await;
    page.shows(&[&format!("paused: {MARKUP}"), "the rollout is paused"]).await;

    page.click("Set").await;
    page.fill("Concurrency", &format!("many{ENTER}")).await;
    page.shows(&["The concurrency: "]).await;
    page.check("set-refused").await;
    page.fill("Concurrency", &format!("2{ENTER}")).await;
    confirm(page, "This sets the concurrency to 2", "").await;
    page.shows(&["changed the concurrency to 2"]).await;

    page.click("east-2: pending").await;
    page.shows(&["It has no task"]).await;
    page.press(&format!("{ARROW_RIGHT}{ENTER}")).await;
    crate::harness::eventually("the next node", async || {
        page.evaluate("document.querySelector('.panel h2').innerText").await == "east-3"
    })
    .await;
    page.press(ESCAPE).await;
    page.click("Skip").await;
    page.fill("Nodes to leave out", &format!("east-3{ENTER}")).await;
    confirm(page, "leaves out east-3", "").await;
    page.shows(&["skipped east-3"]).await;
    page.click("Resume").await;
    confirm(page, "The job goes on", "").await;
    page.shows(&["resumed"]).await;
    page.click("Approve").await;
    page.shows(&["2 of its 2 nodes succeeded"]).await;
    page.check("confirmation").await;
    confirm(page, "starts wave 2", "fine").await;
    rig.wait_for_event("job", "approved wave 1: fine").await;

    page.shows(&["Failures 1 node: rolled back: simulated failure of Upgrade west-0", "Revert"]).await;
    page.click("By zone").await;
    page.click("west-0: failed").await;
    page.shows(&["east 4 nodes", "Upgrade Failed", "RollBack Succeeded"]).await;
    page.check("job").await;
    assert_eq!(page.evaluate("document.querySelectorAll('main img').length").await, 0);

    page.click("Revert").await;
    confirm(page, "takes 3 nodes back", "").await;
    page.shows(&["job-revert", "reverted job as job-revert", "Needs approval"]).await;
    page.click("Cancel").await;
    confirm(page, "stops for good", "").await;
    page.shows(&["Cancelled", "Retry"]).await;
    page.click("Retry").await;
    page.press(&format!(" {ENTER}")).await;
    confirm(page, "job-revert-retry-1 is created", "").await;
    rig.wait_for_phase("NodeUpgradeJob", "job-revert-retry-1", "Completed").await;
}

async fn nodes_and_plugins(rig: &Rig, page: &Browser) {
    break_node(rig, "east-0", "none").await;
    page.click("Nodes").await;
    page.shows(&["5 nodes", "v1.31.0-kubeedge-v1.20.0 5", "Broken"]).await;
    page.check("nodes").await;
    page.click("east-0").await;
    page.shows(&["v1.20.0 → v1.21.0", "v1.21.0 → v1.20.0"]).await;
    page.click("Release").await;
    confirm(page, "its disk is gone", "a new disk").await;
    page.shows(&["released east-0: a new disk", "Ready"]).await;
    page.check("node").await;

    let config = rig.phasegate(&["plugin", "config", "node-upgrade"]).await.ok();
    rig.put_config("node-upgrade", &format!("{config}\n\"{MARKUP}\": 1")).await;
    rig.plugin_refused("node-upgrade").await;
    rig.set_config("node-upgrade", &config).await;
    page.click("Plugins").await;
    page.click("node-upgrade").await;
    page.shows(&["Serving", "Revisions", "Last refusal", MARKUP, "Grants in force", "grants: "]).await;
    page.check("plugin").await;
}
