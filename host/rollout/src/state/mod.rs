//! What a rollout and its tasks add up to: each node's state, the totals, the waves and the conclusion.

mod estimate;
mod exclusions;
mod membership;
mod progress;
mod rollout;
mod row;
mod stall;
mod status;
mod summary;
mod tally;
#[cfg(test)]
mod tests;
mod tolerance;
mod waits;
mod waves;

pub use estimate::Estimate;
pub(crate) use exclusions::Excluded;
pub(crate) use membership::wave_number;
pub use progress::PROGRESS_BYTES;
pub use rollout::RolloutState;
pub(crate) use rollout::SKIPPED;
pub use summary::Summary;
pub(crate) use tolerance::Counting;
pub(crate) use waits::{CORDON_LEFT, NO_WINDOW, Waits};
pub use waves::{WavePhase, WaveView};
