//! Where a Plan stands: its run, what the earlier ones left, and the nodes that are still due.

use std::collections::BTreeSet;

use phasegate_sdk::{Context, Node, NodeState, Progress, Result};

use crate::assessment::Assessment;
use crate::nodes::{self, TaintedNode};
use crate::record::{Record, Stop};
use crate::settings::Settings;
use crate::{PlanObject, names};

pub struct Outlook {
    /// The latest run, whatever it was for.
    pub last_run: Option<Progress>,
    /// Whether that was for the Plan as it is now.
    pub is_current: bool,
    /// As it should be stored.
    pub record: Record,
    /// The nodes that lack the hash. They are not read while a run is going, or while failed nodes stop the Plan.
    pub due: Vec<TaintedNode>,
}

impl Outlook {
    pub fn of(cx: &Context<Settings>, plan: &PlanObject, now: &Assessment) -> Result<Self> {
        // The progress of a plan that the host has refused has no goal.
        let last_run = cx.progress()?.filter(|progress| !progress.goal.is_empty());
        let is_current = last_run.as_ref().is_some_and(|run| run.goal == now.goal.to_string());
        let mut outlook = Self { record: now.record.for_goal(&now.goal), last_run, is_current, due: Vec::new() };
        if let Some(run) = outlook.open_run() {
            outlook.record.open_run = run.goal.clone();
            return Ok(outlook);
        }
        let (record, selector) = (&mut outlook.record, nodes::due_selector(plan, &now.spec, &now.goal));
        outlook.last_run.iter().for_each(|run| record.take_in(run, &now.goal, cx.now()));
        for (names, only_if_broken) in [(&mut record.failed, false), (&mut record.failed_earlier, true)] {
            for name in std::mem::take(names) {
                let node: Option<Node> = cx.get(&Node::kind(), None, &name)?;
                let node = node.filter(|node| !only_if_broken || node.annotation(names::BROKEN).is_some());
                let is_due = node.zip(selector.as_ref()).is_some_and(|(node, it)| it.matches(&node.metadata.labels));
                names.extend(is_due.then_some(name));
            }
        }
        if record.failed.is_empty() && matches!(record.stop, None | Some(Stop::FailedNodes)) {
            let broken = record.failed_earlier.first();
            record.stop = broken.map(|_| Stop::FailedNodes);
            record.reason = broken.map(|name| format!("node {name} failed, and is still broken")).unwrap_or_default();
        }
        if record.stop != Some(Stop::FailedNodes) {
            outlook.due = nodes::list(cx, selector.as_ref())?;
            record.continues |= outlook.due.is_empty() && !plan.status.latest_hash.is_empty();
            // The work that was stopped has been done in another way, so the stop must not hold the nodes that come later.
            if outlook.due.is_empty() && record.stop.is_some() {
                *record = record.clone().retried();
            }
        }
        Ok(outlook)
    }

    pub fn open_run(&self) -> Option<&Progress> {
        self.last_run.as_ref().filter(|run| run.conclusion.is_none())
    }

    /// The nodes that are due, and that have neither failed nor been skipped by a person.
    pub fn wanted(&self) -> impl Iterator<Item = &TaintedNode> {
        let Record { failed, skipped, .. } = &self.record;
        self.due.iter().filter(|node| !failed.contains(node.name()) && !skipped.contains(node.name()))
    }

    /// Those that a guard skipped in the last run. They are asked about again when other nodes cause a run.
    pub fn skipped_by_guards(&self) -> BTreeSet<&str> {
        let nodes = self.last_run.iter().filter(|_| self.is_current).flat_map(|run| &run.nodes);
        let skipped = nodes.filter(|node| node.state == NodeState::Skipped && node.cause.is_none());
        skipped.filter(|node| !node.reason.starts_with(nodes::NOT_NOW)).map(|node| node.name.as_str()).collect()
    }

    /// The nodes of the next run.
    pub fn next_nodes(&self, now: &Assessment) -> Vec<String> {
        let may_run = now.spec.concurrency > 0 && self.record.stop.is_none();
        let ready = self.wanted().filter(|node| may_run && nodes::why_later(node, &now.spec).is_none());
        let (names, skipped): (Vec<String>, _) =
            (ready.map(|node| node.name().into()).collect(), self.skipped_by_guards());
        if names.iter().all(|name| skipped.contains(name.as_str())) { Vec::new() } else { names }
    }
}
