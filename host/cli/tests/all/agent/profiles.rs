//! The keys of a profile on which those for edgecore and k3s rely, with the tests' own service.

use phasegate_contract::Step;
use phasegate_contract::actions::Upgrade;
use serde_json::json;

use super::node::{CONFIG, NEW, Node, OLD, assert_ended, beacon, cluster};
use super::{fetch, guarded, update, upgrade};
use crate::harness::Rig;

#[tokio::test]
async fn a_profile_decides_what_is_refused_and_what_is_healthy() {
    let rig = cluster().await;
    tokio::join!(
        a_downgrade_needs_the_steps_consent(&rig),
        an_unknown_key_is_refused_before_the_restart(&rig),
        a_version_that_does_not_renew_the_lease_is_rolled_back(&rig),
        a_release_that_records_no_version_is_not_taken_for_the_one_before(&rig),
    );
    nothing_changes_while_the_lease_cannot_be_read(&rig).await;
}

async fn a_downgrade_needs_the_steps_consent(rig: &Rig) {
    let mut node = Node::start(rig, "downgrading").await;
    node.change_profile(json!({"refusesDowngrade": true}));
    assert_ended(&node.run(upgrade()).await, "Succeeded: Fetch Backup Upgrade", "");
    let mut images = phasegate_oci::layout::Writer::create(&node.file("images/team/older")).unwrap();
    images.add_executable(OLD, "/bin/beacon", beacon(OLD).as_bytes()).unwrap();
    let back = |allow_downgrade| {
        let change = Step::agent("Upgrade", Upgrade { allow_downgrade, ..Upgrade::new(OLD) });
        [vec![fetch("team/older:v1.20.0")], guarded(change)].concat()
    };

    let refusal = "v1.20.0 is lower than the running v1.21.0";
    assert_ended(&node.run(back(false)).await, "Failed: Fetch Backup Upgrade! Rollback", refusal);
    assert_eq!((node.read("beacon"), node.calls().len()), (beacon(NEW), 1));
    assert_ended(&node.run(back(true)).await, "Succeeded: Fetch Backup Upgrade", "");
    assert_eq!(node.running_version().await, OLD);
}

async fn an_unknown_key_is_refused_before_the_restart(rig: &Rig) {
    let mut node = Node::start(rig, "strict").await;
    // More than the output of other commands is kept.
    node.write("defaults.yaml", &format!("{}site: none\n", "# a comment\n".repeat(2000)));
    let printed_by = json!(["cat", node.file("defaults.yaml")]);
    node.change_profile(json!({"knownKeys": {"printedBy": printed_by, "also": {"labels": {"*": true}}}}));

    assert_ended(&node.run(update("sight", "a")).await, "Failed: Backup Update! Rollback", "no key sight");
    assert_eq!((node.read("config.yaml").as_str(), node.calls().len()), (CONFIG, 0));
    for key in ["site", "labels.floor"] {
        assert_ended(&node.run(update(key, "a")).await, "Succeeded: Backup Update", "");
    }
}

async fn a_version_that_does_not_renew_the_lease_is_rolled_back(rig: &Rig) {
    let mut node = Node::start(rig, "renewing").await;
    node.change_profile(json!({"renewsLease": true, "healthTimeout": "15s"}));
    node.heartbeats_with(&[OLD]);
    assert_ended(&node.run(update("site", "a")).await, "Succeeded: Backup Update", "");
    assert_ended(&node.run(upgrade()).await, "Failed: Fetch Backup Upgrade! Rollback", "Lease is not renewed");
    assert_eq!(node.running_version().await, OLD);
}

async fn a_release_that_records_no_version_is_not_taken_for_the_one_before(rig: &Rig) {
    let mut node = Node::start(rig, "recording").await;
    node.write("config.yaml", &format!("ranAs: {OLD}\n"));
    let sources =
        json!({"version": null, "versionKey": "ranAs", "versionInNodeAfter": "-beacon-", "healthTimeout": "2m"});
    node.change_profile(sources);
    let task = node.begin(upgrade()).await;
    node.wait_for_journal("checking").await;
    rig.patch_status("Node", node.name, json!({"nodeInfo": {"kubeletVersion": format!("v1.31.2-beacon-{NEW}")}})).await;
    let status = node.ended(&task).await;
    assert_ended(&status, "Succeeded: Fetch Backup Upgrade", "");
    assert_eq!([&status.results[2].output["previous"], &status.results[2].output["current"]], [OLD, NEW]);
}

/// As under the role of release 0.1.0.
async fn nothing_changes_while_the_lease_cannot_be_read(rig: &Rig) {
    let mut rules = rig.get("ClusterRole", "phasegate-agent").await["rules"].take();
    rules.as_array_mut().unwrap().retain(|rule| rule["resources"] != json!(["leases"]));
    rig.patch("ClusterRole", "phasegate-agent", json!({"rules": rules})).await;
    let mut node = Node::start(rig, "blind").await;
    node.change_profile(json!({"renewsLease": true}));
    let status = node.run(upgrade()).await;
    assert_ended(&status, "Failed: Fetch Backup Upgrade! Rollback", "cannot read Lease kube-node-lease/blind");
    assert_eq!((node.read("beacon"), node.calls().len()), (beacon(OLD), 0));
}
