//! kill -9 of the agent in each step. The end, and the count of side effects, are those of a clean run.

use std::os::unix::fs::MetadataExt;

use phasegate_contract::{Edge, Step};
use phasegate_testbed::proxy::{Fault, Match};
use serde_json::json;

use super::node::{NEW, Node, OLD, assert_ended, cluster};
use super::{STUBBORN, step, update, upgrade, wait_for_exit};
use crate::harness::{Rig, eventually};

const UPGRADED: &str = "Succeeded: Fetch Backup Upgrade";

#[tokio::test]
async fn an_agent_that_is_killed_goes_on_from_its_journal() {
    let rig = cluster().await;
    tokio::join!(
        in_an_upgrade(&rig, "in-backup", "version"),
        in_an_upgrade(&rig, "before-restart", "restart"),
        in_an_upgrade(&rig, "after-restart", "restarted"),
        in_an_upgrade(&rig, "in-health-check", "health"),
        around_each_write(&rig),
        in_a_fetch_and_while_waiting_for_confirmation(&rig),
    );
    tokio::join!(
        after_writing_the_config(&rig),
        a_rollback_is_finished_without_the_api_server(&rig),
        a_custom_action_is_killed_and_undone(&rig),
        a_reboot_is_judged_by_the_boot_id(&rig),
        a_lost_journal_ends_the_task_unknown(&rig),
    );
}

impl Node<'_> {
    /// Begins a task, and kills the agent when one of its commands reaches `point`.
    async fn kill_at(&mut self, point: &str, steps: Vec<Step>) -> String {
        self.write(&format!("hold-{point}"), "");
        let task = self.begin(steps).await;
        self.wait_for_file(&format!("held-{point}")).await;
        self.kill_agent();
        self.remove(&format!("hold-{point}"));
        task
    }
}

async fn in_an_upgrade(rig: &Rig, name: &'static str, point: &str) {
    let mut node = Node::start(rig, name).await;
    let task = node.kill_at(point, upgrade()).await;
    node.start_agent();
    let status = node.ended(&task).await;
    assert_ended(&status, UPGRADED, "");
    assert_eq!([&status.results[2].output["previous"], &status.results[2].output["current"]], [OLD, NEW], "{name}");
    assert_eq!((node.running_version().await, node.calls().len()), (NEW.to_owned(), 1), "{name}");
}

async fn around_each_write(rig: &Rig) {
    let mut node = Node::start(rig, "at-writes").await;
    node.action("once", "echo once >>calls");
    for (count, (nth, fault)) in
        [(1, Fault::Hold), (1, Fault::HoldReply), (2, Fault::Hold), (2, Fault::HoldReply)].into_iter().enumerate()
    {
        let rule = node.proxy.inject(Match::writes().of("nodetasks").nth(nth), fault);
        let task = node.begin(vec![step("once")]).await;
        rule.hit().await;
        // On a slow machine the second write may be one of progress.
        if nth == 2 {
            node.wait_for_journal(r#""outcome":"Succeeded""#).await;
        }
        node.kill_agent();
        drop(rule);
        node.start_agent();
        assert_ended(&node.ended(&task).await, "Succeeded: once", "");
        assert_eq!(node.calls().len(), count + 1);
        eventually("an empty journal", async || node.file("state/journal").read_dir().unwrap().count() == 1).await;
    }
}

async fn in_a_fetch_and_while_waiting_for_confirmation(rig: &Rig) {
    let mut node = Node::start(rig, "in-fetch").await;
    let mend = node.stall_fetch();
    let mut steps = upgrade();
    steps.insert(1, step("confirm"));
    let task = node.begin(steps).await;
    node.wait_for_journal(r#""started":{"step":"Fetch""#).await;
    node.kill_agent();
    mend();

    node.start_agent();
    node.status_when(&task, |status| status.awaiting_approval).await;
    node.kill_agent();
    rig.patch("NodeTask", &task, json!({"spec": {"approved": true}})).await;
    node.start_agent();
    assert_ended(&node.ended(&task).await, "Succeeded: Fetch confirm Backup Upgrade", "");
    assert_eq!((node.running_version().await, node.calls().len()), (NEW.to_owned(), 1));
}

async fn after_writing_the_config(rig: &Rig) {
    let mut node = Node::start(rig, "in-update").await;
    for (count, point) in ["restart", "restarted"].into_iter().enumerate() {
        let task = node.kill_at(point, update("site", point)).await;
        assert!(node.read("config.yaml").contains(&format!("site: \"{point}\" # keep")));
        // Were the update applied again, it would undo this edit.
        node.write("config.yaml", "site: edited\n");
        let inode = node.file("config.yaml").metadata().unwrap().ino();
        node.start_agent();
        assert_ended(&node.ended(&task).await, "Succeeded: Backup Update", "");
        assert_eq!((node.file("config.yaml").metadata().unwrap().ino(), node.calls().len()), (inode, count + 1));
        node.write("config.yaml", super::node::CONFIG);
    }
}

async fn a_rollback_is_finished_without_the_api_server(rig: &Rig) {
    let mut node = Node::start(rig, "in-rollback").await;
    node.write("config.yaml", "legacyMode: true\n");
    let task = node.kill_at("health", upgrade()).await;
    let mute = node.proxy.mute();
    node.write("hold-restart", "");
    node.start_agent();
    node.wait_for_file("held-restart").await;
    node.kill_agent();
    node.remove("hold-restart");
    node.start_agent();
    node.wait_for_journal(r#"{"name":"Rollback","outcome":"Succeeded""#).await;
    assert_eq!((node.running_version().await, node.calls().len()), (OLD.to_owned(), 2));
    drop(mute);
    assert_ended(&node.ended(&task).await, "Failed: Fetch Backup Upgrade! Rollback", "legacyMode");
}

async fn a_custom_action_is_killed_and_undone(rig: &Rig) {
    let mut node = Node::start(rig, "in-custom").await;
    node.action("stubborn", STUBBORN);
    node.action("undo", "echo undo >>calls");
    let change = step("stubborn").on_failure(Edge::Goto("undo".into()));
    let task = node.begin(vec![change, step("backup").on_success(Edge::Succeed), step("undo").cleanup()]).await;
    node.wait_for_file("child").await;
    node.wait_for_journal("startTicks").await;
    node.start_agent();
    assert_ended(&node.ended(&task).await, "Unknown: stubborn? undo", "does not repeat it");
    wait_for_exit(&node.read("child")).await;
    assert_eq!(node.calls(), ["stubborn", "undo"]);
}

async fn a_reboot_is_judged_by_the_boot_id(rig: &Rig) {
    let mut node = Node::start(rig, "rebooting").await;
    let task = node.begin(vec![step("reboot"), step("backup")]).await;
    node.wait_for_file("calls").await;
    node.status_when(&task, |status| status.reason == "rebooting").await;
    node.kill_agent();
    node.write("boot-id", "second\n");
    node.start_agent();
    assert_ended(&node.ended(&task).await, "Succeeded: reboot backup", "");
    assert_eq!(node.calls(), ["reboot"]);

    let mut node = Node::with(rig, "not-rebooting", json!({"reboot": {"timeout": "4s"}})).await;
    let task = node.kill_at("reboot", vec![step("reboot")]).await;
    node.start_agent();
    assert_ended(&node.ended(&task).await, "Unknown: reboot?", "boot ID is unchanged");
    assert_ended(&node.run(vec![step("reboot")]).await, "Failed: reboot!", "boot ID is unchanged");
    node.write("fail-reboot", "");
    assert_ended(&node.run(vec![step("reboot")]).await, "Failed: reboot!", "reboot is broken");
    assert_eq!(node.calls(), ["reboot"]);
}

async fn a_lost_journal_ends_the_task_unknown(rig: &Rig) {
    let mut node = Node::start(rig, "forgetful").await;
    let task = node.kill_at("version", update("site", "new")).await;
    std::fs::remove_dir_all(node.file("state")).unwrap();
    node.start_agent();
    assert_ended(&node.ended(&task).await, "Unknown: Backup?", "journal does not know");
    assert_eq!(node.calls().len(), 0);
}
