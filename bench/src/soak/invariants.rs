//! Checks each stored version of each NodeTask, beside all the others that are stored then.

use std::cell::Cell;
use std::collections::HashMap;
use std::hash::Hash;

use anyhow::{Result, bail, ensure};
use futures::TryStreamExt;
use kube::runtime::watcher::{self, Event};
use kube::{Api, ResourceExt};
use phasegate_api::NodeTask;

use super::ZONES;
use crate::site::{Site, node_index};

pub const CONCURRENCY: usize = 2;
pub const MAX_DISRUPTED: usize = 3;

/// Returns only with an error. The nodes below `oldest_node` are gone, and count in no zone.
pub async fn check(site: &Site, oldest_node: &Cell<usize>) -> Result<()> {
    let events = watcher::watcher(Api::<NodeTask>::all(site.cluster.client()), watcher::Config::default());
    let (mut events, mut tasks) = (std::pin::pin!(events), HashMap::new());
    while let Some(event) = events.try_next().await? {
        match event {
            Event::InitApply(task) | Event::Apply(task) => {
                if let Some(before) = tasks.insert(task.name_any(), task.clone()) {
                    follows(&before, &task)?;
                }
                hold_together(&tasks, oldest_node.get())?;
            }
            Event::Delete(task) => drop(tasks.remove(&task.name_any())),
            Event::Init | Event::InitDone => {}
        }
    }
    bail!("the watch of tasks ended")
}

fn follows(before: &NodeTask, task: &NodeTask) -> Result<()> {
    ensure!(!before.phase().is_final() || before.phase() == task.phase(), "a final phase changed in {task:?}");
    ensure!(task.results().starts_with(before.results()), "a step's result changed in {task:?}");
    ensure!(most_alike(task.results().iter().map(|result| &result.name)) <= 1, "a step ran twice in {task:?}");
    Ok(())
}

fn hold_together(tasks: &HashMap<String, NodeTask>, oldest_node: usize) -> Result<()> {
    let unfinished = tasks.values().filter(|task| !task.phase().is_final());
    ensure!(most_alike(unfinished.map(|task| &task.spec.job.uid)) <= CONCURRENCY, "too many in flight: {tasks:?}");
    let disruptive = tasks.values().filter(|task| task.spec.disruptive && task.holds_node() && !task.is_unlocked());
    let nodes = disruptive.map(|task| node_index(&task.spec.node_name)).collect::<Result<Vec<_>>>()?;
    ensure!(most_alike(nodes.iter()) <= 1, "a node has two disruptive tasks: {tasks:?}");
    let zones = nodes.iter().filter(|index| **index >= oldest_node).map(|index| index % ZONES);
    ensure!(most_alike(zones) <= MAX_DISRUPTED, "a zone is over its limit: {tasks:?}");
    Ok(())
}

fn most_alike<T: Hash + Eq>(items: impl Iterator<Item = T>) -> usize {
    let mut counts = HashMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts.into_values().max().unwrap_or_default()
}
