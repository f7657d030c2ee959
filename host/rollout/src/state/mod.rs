//! What a rollout and its tasks add up to: each node's state, the totals, the waves and the conclusion.

mod exclusions;
mod progress;
mod rollout;
mod row;
mod status;
mod summary;
mod tally;
#[cfg(test)]
mod tests;
mod waits;
mod waves;

pub(crate) use exclusions::Excluded;
pub use progress::PROGRESS_BYTES;
pub use rollout::RolloutState;
pub(crate) use rollout::SKIPPED;
pub use summary::Summary;
pub(crate) use waits::Waits;
pub use waves::WaveState;
