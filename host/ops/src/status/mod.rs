//! What a job and its nodes are doing, once or as it changes.

mod child;
mod job;
mod node;
mod watch;

pub use phasegate_rollout::RolloutState;

pub use phasegate_rollout::{WavePhase, WaveView};

pub use self::child::ChildWatch;
pub use self::job::{JobView, Part, RolloutView};
pub use self::node::{Holder, NodeView};
pub use self::watch::{Update, Watch, WatchError};
