//! Whether a node gets its task now, later or never.

use jiff::Timestamp;
use phasegate_api::Target;
use phasegate_contract::{Cause, Hold, NodeState, Policy, Unavailable, Verdict};

use crate::policy::DEFAULT_UNAVAILABLE_DEADLINE;
use crate::{Excluded, NodeFacts};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Screening {
    Accept,
    /// `plugin` is empty when the wait is the host's own.
    Defer {
        hold: Hold,
        plugin: String,
    },
    Exclude(Excluded),
}

/// Judges one node: that it exists, then the plugins' verdicts, then that it is available.
///
/// `node` is the node that has the target's name now. `verdicts` are by plugin, the owner's first. `began` is
/// when the rollout was made. `busy` says that another job's task has the node, which excuses its not being Ready.
pub fn screen<'a>(
    target: &Target,
    node: Option<&NodeFacts>,
    verdicts: impl IntoIterator<Item = (&'a str, &'a Verdict)>,
    policy: &Policy,
    busy: bool,
    began: Timestamp,
    now: Timestamp,
) -> Screening {
    let exclude = |state, cause, reason: &str| Screening::Exclude(Excluded::new(state, cause, reason));
    let missing = |reason| exclude(NodeState::Rejected, Some(Cause::Missing), reason);
    let node = match node {
        Some(node) if node.uid == target.uid => node,
        _ if target.uid.is_empty() => return missing("the node does not exist"),
        Some(_) => return missing("the node was replaced by another of the same name"),
        None => return missing("the node was deleted"),
    };
    let mut deferral = None;
    for (plugin, verdict) in verdicts {
        match verdict {
            Verdict::Accept => {}
            Verdict::Defer(hold) => deferral = deferral.or(Some((hold, plugin))),
            Verdict::Skip(reason) => return exclude(NodeState::Skipped, None, reason),
            Verdict::Reject(reason) => return exclude(NodeState::Rejected, None, reason),
        }
    }
    if let Some((hold, plugin)) = deferral {
        return Screening::Defer { hold: hold.clone(), plugin: plugin.into() };
    }
    if node.is_ready() || busy {
        return Screening::Accept;
    }
    let patience = policy.unavailable_deadline.unwrap_or(DEFAULT_UNAVAILABLE_DEADLINE);
    let deadline = patience.after(began);
    let not_ready = |state, reason: &str| exclude(state, Some(Cause::NotReady), reason);
    match policy.unavailable.unwrap_or_default() {
        Unavailable::Try => Screening::Accept,
        Unavailable::Fail => not_ready(NodeState::Rejected, "the node is not ready"),
        Unavailable::Skip => not_ready(NodeState::Skipped, "the node is not ready"),
        Unavailable::Wait if now >= deadline => {
            not_ready(NodeState::Rejected, &format!("the node did not become ready within {patience}"))
        }
        Unavailable::Wait => {
            let reason = format!("the node is not ready; it has until {deadline:.0}");
            Screening::Defer { hold: Hold { reason, until: Some(deadline) }, plugin: String::new() }
        }
    }
}
