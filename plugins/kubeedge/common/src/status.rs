//! A job's status: the fields of both API versions and of all three kinds.

use serde::{Deserialize, Serialize};

/// Derives what every status type needs, and leaves its empty fields out of the stored object.
macro_rules! status_struct {
    ($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$about])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name {
            $($(#[$doc])* #[serde(skip_serializing_if = "phasegate_sdk::is_default")] pub $field: $type,)*
        }
    };
}

macro_rules! status_enum {
    ($(#[$about:meta])* $name:ident { $($variant:ident),* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
        pub enum $name { $($variant),* }
    };
}

status_enum!(Phase { Init, InProgress, Completed, Failure });
status_enum!(NodePhase { Pending, InProgress, Successful, Failure, Unknown });
status_enum!(Condition { True, False });
status_enum!(Outcome { Success, Failure });
status_enum!(
    /// v1alpha1's states, in the order in which work passes through them.
    State { Init, Checking, BackingUp, Pulling, Upgrading, RollingBack, Successful, Failed }
);

status_struct!(
    /// How far the job has come.
    Status {
        /// Completed and Failure are final.
        phase: Option<Phase>,
        /// Why the job failed, and which nodes it has left broken.
        reason: String,
        /// One entry for each node, but none for a pending node in Init. A very large job leaves out detail, successes first.
        node_status: Vec<NodeEntry>,
        /// Exact counts, whatever nodeStatus leaves out.
        summary: Option<Summary>,
        /// v1alpha1: the state that every unfinished node has reached.
        state: Option<State>,
        /// v1alpha1: what was last reported.
        event: String,
        /// v1alpha1: how that went.
        action: Option<Outcome>,
        /// v1alpha1: when it was reported.
        time: String,
        /// v1alpha1: one entry for each node.
        status: Vec<LegacyEntry>,
    }
);

status_struct!(Summary {
    /// All of the job's nodes.
    nodes: Option<u32>,
    /// Nodes that did all of their work.
    succeeded: Option<u32>,
    /// Nodes that failed, timed out or did not qualify.
    failed: Option<u32>,
    /// Nodes that were left out. They count as neither.
    skipped: Option<u32>,
});

status_struct!(NodeEntry {
    /// The node.
    node_name: String,
    /// Unknown if the node timed out or was left out.
    phase: Option<NodePhase>,
    /// Why the node failed, was left out, or waits.
    reason: String,
    /// The node's finished actions, in order.
    action_flow: Vec<ActionEntry>,
    /// The version that the node last reported running.
    current_version: String,
    /// The version that it replaced.
    historic_version: String,
    /// One entry for each image.
    image_status: Vec<ImageStatus>,
    /// v1alpha1: the node's state.
    state: Option<State>,
    /// v1alpha1: what the node last reported.
    event: String,
    /// v1alpha1: how that went.
    action: Option<Outcome>,
    /// v1alpha1: when it was reported.
    time: String,
});

status_struct!(ActionEntry {
    /// Such as Check or BackUp.
    action: String,
    /// Whether the action succeeded.
    status: Option<Condition>,
    /// Why it did not.
    reason: String,
    /// When it ended, by the node's clock.
    time: String,
});

status_struct!(ImageStatus {
    /// As the job names it.
    image: String,
    /// Whether the node has the image.
    status: Option<Condition>,
    /// v1alpha1: Successful or Failed.
    state: Option<State>,
    /// Why the pull failed.
    reason: String,
});

status_struct!(LegacyEntry {
    /// The node's state.
    node_status: NodeEntry,
    /// One entry for each image.
    image_status: Vec<ImageStatus>,
});

impl From<bool> for Condition {
    fn from(holds: bool) -> Self {
        if holds { Self::True } else { Self::False }
    }
}

impl Status {
    pub fn is_final(&self) -> bool {
        matches!(self.phase, Some(Phase::Completed | Phase::Failure))
    }

    /// What KubeEdge's own definitions keep of this status.
    pub(crate) fn pruned(mut self) -> Self {
        self.summary = None;
        for entry in &mut self.node_status {
            (entry.action, entry.time) = Default::default();
        }
        self
    }

    pub(crate) fn drop_v1alpha1(&mut self) {
        (self.state, self.event, self.action, self.time) = Default::default();
        for entry in &mut self.node_status {
            (entry.state, entry.event, entry.action, entry.time) = Default::default();
        }
    }
}

impl NodeEntry {
    /// Moves v1alpha1's fields into an entry of their own.
    pub(crate) fn split_legacy(&mut self) -> LegacyEntry {
        let image = |image: &ImageStatus| ImageStatus {
            state: Some(if image.status == Some(Condition::True) { State::Successful } else { State::Failed }),
            status: None,
            ..image.clone()
        };
        let node_status = Self {
            node_name: self.node_name.clone(),
            reason: self.reason.clone(),
            state: self.state.take(),
            event: std::mem::take(&mut self.event),
            action: self.action.take(),
            time: std::mem::take(&mut self.time),
            ..Self::default()
        };
        LegacyEntry { node_status, image_status: self.image_status.iter().map(image).collect() }
    }
}
