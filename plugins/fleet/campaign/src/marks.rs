//! The labels by which a node remembers each step, such as `campaign.phasegate.dev/edge.2: done.1-9f3c2a`.
//!
//! A value names its run, so a new run needs no write to forget the last. A node that joins again has none.

use phasegate_sdk::{Context, NoSettings, Node, ObjectRef, Value, json};

use crate::names;
use crate::spec::CampaignObject;
use crate::status::Run;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    /// It succeeded, or had no need of the step. Any other mark keeps the node from all further steps.
    Done,
    Failed,
    /// It was not Ready, and the job left it out.
    Offline,
    /// An operator skipped it, or a younger job had changed it.
    Skipped,
}

pub struct Marks<'a> {
    campaign: &'a CampaignObject,
    pub run_id: String,
    retries: u32,
}

pub fn key(campaign: &CampaignObject, step: usize) -> String {
    format!("{}{}.{}", names::LABEL_PREFIX, campaign.name(), step + 1)
}

/// A target that only the UID guards, since every heartbeat changes a node's version.
pub fn any_version(node: &Node) -> ObjectRef {
    ObjectRef { resource_version: String::new(), ..node.reference() }
}

impl<'a> Marks<'a> {
    pub fn new(campaign: &'a CampaignObject, run: &Run) -> Self {
        let run_id = format!("{}-{}", run.number, &names::digest(&campaign.metadata.uid)[10..]);
        Self { campaign, run_id, retries: run.retries }
    }

    /// A retry makes the marks of failed and offline nodes void.
    fn value(&self, mark: Mark) -> String {
        let Self { run_id, retries, .. } = self;
        match mark {
            Mark::Done => format!("done.{run_id}"),
            Mark::Skipped => format!("skipped.{run_id}"),
            Mark::Failed => format!("failed.{run_id}.{retries}"),
            Mark::Offline => format!("offline.{run_id}.{retries}"),
        }
    }

    pub fn has(&self, node: &Node, step: usize, mark: Mark) -> bool {
        node.label(&key(self.campaign, step)) == Some(&self.value(mark))
    }

    /// Selects the nodes that have neither had the step nor dropped out. So the others' heartbeats cause no call.
    pub fn unfinished(&self, step: usize) -> String {
        // A node that was left out as offline before `newNodes` was turned on is a late node like any other.
        let offline = (!self.campaign.spec.new_nodes).then_some(Mark::Offline);
        let marks = [Mark::Failed, Mark::Skipped].into_iter().chain(offline);
        let dropped_out = marks.map(|mark| self.value(mark)).collect::<Vec<_>>().join(",");
        let term = |index| format!("{} notin ({dropped_out}),", key(self.campaign, index));
        let still_in: String = (0..self.campaign.spec.steps.len()).map(term).collect();
        format!("{still_in}{}!={}", key(self.campaign, step), self.value(Mark::Done))
    }

    /// The patch that marks a node, unless it has the mark, is gone, or is another node of the same name.
    pub fn patch(
        &self,
        cx: &Context<NoSettings>,
        (name, uid): (&str, &str),
        step: usize,
        mark: Mark,
    ) -> phasegate_sdk::Result<Option<(ObjectRef, Value)>> {
        let node: Option<Node> = cx.get(&Node::kind(), None, name)?;
        let node = node.filter(|node| node.metadata.uid == uid && !self.has(node, step, mark));
        Ok(node.map(|node| {
            (any_version(&node), json!({"metadata": {"labels": {key(self.campaign, step): self.value(mark)}}}))
        }))
    }
}
