//! docs/month.md, run as its reader would.

use crate::harness::repository;
use crate::tutorial::{script_of, shell, shown_in};

#[tokio::test]
async fn the_manual_s_month_prints_what_it_shows_in_that_order() {
    let dir = tempfile::tempdir().expect("a folder can be made");
    let page = std::fs::read_to_string(repository("docs/month.md")).expect("the page is in the repository");
    let printed = shell(dir.path(), &script_of(&page)).await.ok();
    let mut rest = printed.as_str();
    for words in shown_in(&page) {
        rest = rest.split_once(words).unwrap_or_else(|| panic!("no {words} at its place in:\n{printed}")).1;
    }
    let late_tasks: Vec<_> = printed.lines().filter(|line| line.contains("-edge-7-")).collect();
    let jobs: Vec<_> = late_tasks.iter().filter_map(|line| line.split_whitespace().nth(1)).collect();
    assert_eq!(jobs, ["edge-pull-2-2", "edge-upgrade-2-2", "monthly-patch-patch-1-2"], "{printed}");
}
