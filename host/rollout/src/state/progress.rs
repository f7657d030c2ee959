//! What the job's plugin sees of its rollout, within a byte budget.

use phasegate_contract::{NodeProgress, NodeState, Progress, truncate};

use super::rollout::RolloutState;
use crate::size::stored_size;

/// Small enough that a plugin can restate all of it in a status under etcd's limit of 1.5 MiB.
pub const PROGRESS_BYTES: usize = 600 << 10;
/// A reason shorter than this says nothing, so entries are dropped instead.
const MIN_REASON_BYTES: usize = 48;
const REASON_KEY_BYTES: usize = r#","reason":"""#.len();

/// What users need most comes first.
fn importance(state: NodeState) -> u8 {
    match state {
        NodeState::Failed | NodeState::Unknown => 0,
        NodeState::Running => 1,
        NodeState::Rejected => 2,
        NodeState::Skipped | NodeState::Cancelled => 3,
        NodeState::Pending => 4,
        NodeState::Succeeded => 5,
    }
}

impl RolloutState {
    /// `None` until the stored status says that every node is validated, or that the rollout is over.
    ///
    /// Totals are exact. To fit `budget` bytes of JSON, step results are shed first, then the ends
    /// of reasons, then whole entries; in each round successes go first and failures last.
    pub fn progress(&self, budget: usize) -> Option<Progress> {
        let status = self.rollout.status.as_ref().filter(|status| status.validated || status.conclusion.is_some())?;
        let summary = self.summary();
        let mut progress = Progress {
            totals: if status.conclusion.is_some() { status.totals } else { summary.totals },
            goal: self.rollout.goal().unwrap_or_default().into(),
            stage: self.stage_name(&summary),
            started: self.last_stage_run.is_some(),
            conclusion: status.conclusion.clone(),
            nodes: Vec::new(),
        };
        let mut left = budget.saturating_sub(stored_size(&progress));
        let mut order: Vec<usize> = (0..self.rows.len()).collect();
        order.sort_by_key(|&position| importance(self.state(position)));

        let reason_bytes = self.reason_share(left);
        let mut entries = Vec::new();
        for &position in &order {
            let mut node = self.brief(position);
            node.reason = truncate(&node.reason, reason_bytes);
            let size = stored_size(&node) + 1;
            let Some(rest) = left.checked_sub(size) else { break };
            left = rest;
            entries.push((position, size, node));
        }
        for (position, size, node) in &mut entries {
            let full = self.node(*position);
            let Some(rest) = (left + *size).checked_sub(stored_size(&full) + 1) else { break };
            (left, *node) = (rest, full);
        }
        entries.sort_by_key(|(position, ..)| *position);
        progress.nodes = entries.into_iter().map(|(.., node)| node).collect();
        Some(progress)
    }

    /// How long each reason may be if every node is to have an entry.
    fn reason_share(&self, budget: usize) -> usize {
        let (mut bare, mut lengths) = (0, Vec::new());
        for position in 0..self.rows.len() {
            let node = self.brief(position);
            if !node.reason.is_empty() {
                bare += REASON_KEY_BYTES;
                lengths.push(node.reason.len());
            }
            bare += stored_size(&NodeProgress { reason: String::new(), ..node }) + 1;
        }
        // A tenth is kept back for escapes, and so that the first few failures can be shown in full.
        let mut left = budget.saturating_sub(bare) / 10 * 9;
        lengths.sort_unstable();
        for (index, length) in lengths.iter().enumerate() {
            let share = left / (lengths.len() - index);
            if *length > share {
                return share.max(MIN_REASON_BYTES);
            }
            left -= length;
        }
        usize::MAX
    }
}
