//! Whether a node gets its task now, later or never.

use jiff::Timestamp;
use phasegate_api::{NodeRollout, Ruling, Target};
use phasegate_contract::{Cause, Hold, NodeState, Unavailable, Verdict};

use super::holds::local_window_hold;
use crate::fleet::NodeFacts;
use crate::plan::{DEFAULT_UNAVAILABLE_DEADLINE, Windows};
use crate::protocol::Plugins;
use crate::state::Excluded;

/// The time that follows these words is when the wait is given up, and not when the node is expected.
pub(super) const NOT_READY_YET: &str = "the node is not ready; it has until";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Qualification {
    Accept,
    /// `plugin` is empty when the wait is the host's own.
    Defer {
        hold: Hold,
        plugin: String,
    },
    Exclude(Excluded),
}

/// The result for a target that is not in the cluster. `namesake` is the node that has its name now.
pub(super) fn missing(target: &Target, namesake: Option<&NodeFacts>) -> Qualification {
    let reason = match namesake {
        _ if target.uid.is_empty() => "the node does not exist",
        Some(_) => "the node was replaced by another of the same name",
        None => "the node was deleted",
    };
    exclude(NodeState::Rejected, Some(Cause::Missing), reason)
}

/// Judges a node by its plugins' verdict, then by whether it is available, and then by its own windows.
///
/// `busy` says that another job's task has the node, which excuses its not being Ready.
pub(crate) fn qualify(
    rollout: &NodeRollout,
    plugins: &Plugins,
    node: &NodeFacts,
    Ruling { plugin, verdict }: Ruling,
    busy: bool,
    now: Timestamp,
) -> Qualification {
    let qualification = match verdict {
        Verdict::Skip(reason) => exclude(NodeState::Skipped, None, &reason),
        Verdict::Reject(reason) => exclude(NodeState::Rejected, None, &reason),
        Verdict::Defer(hold) => Qualification::Defer { hold, plugin },
        Verdict::Accept if node.is_ready() || busy => Qualification::Accept,
        Verdict::Accept => unavailable(rollout, now),
    };
    // An excused node is judged when its turn comes. As a deferral, nothing would wake it when the other task ends.
    let is_excused = busy && !node.is_ready();
    if qualification == Qualification::Accept
        && !is_excused
        && let Some(hold) = local_window_hold(Windows::of(&rollout.spec.policy, &plugins.operator), node, now)
    {
        return Qualification::Defer { hold, plugin: String::new() };
    }
    qualification
}

/// What the policy makes of a node that is not Ready.
pub(super) fn unavailable(rollout: &NodeRollout, now: Timestamp) -> Qualification {
    let policy = &rollout.spec.policy;
    let allowed = policy.unavailable_deadline.unwrap_or(DEFAULT_UNAVAILABLE_DEADLINE);
    let deadline = allowed.after(rollout.metadata.creation_timestamp.as_ref().map_or(now, |time| time.0));
    let not_ready = |state, reason: &str| exclude(state, Some(Cause::NotReady), reason);
    match policy.unavailable.unwrap_or_default() {
        Unavailable::Try => Qualification::Accept,
        Unavailable::Fail => not_ready(NodeState::Rejected, "the node is not ready"),
        Unavailable::Skip => not_ready(NodeState::Skipped, "the node is not ready"),
        Unavailable::Wait if now >= deadline => {
            not_ready(NodeState::Rejected, &format!("the node did not become ready within {allowed}"))
        }
        Unavailable::Wait => {
            let reason = format!("{NOT_READY_YET} {deadline:.0}");
            Qualification::Defer { hold: Hold { reason, until: Some(deadline) }, plugin: String::new() }
        }
    }
}

fn exclude(state: NodeState, cause: Option<Cause>, reason: &str) -> Qualification {
    Qualification::Exclude(Excluded::new(state, cause, reason))
}
