//! What a job and its nodes are doing, once or as it changes.

mod child;
mod job;
mod node;
mod parts;
mod watch;

pub use phasegate_rollout::RolloutState;

pub use phasegate_rollout::{Estimate, WavePhase, WaveView};

pub use self::child::ChildWatch;
pub use self::job::{JobView, RolloutView};
pub(crate) use self::job::{explanation, own_waits, served_elsewhere_wait};
pub use self::node::{Holder, NodeView};
pub use self::parts::{Part, Vertex};
pub use self::watch::{Update, Watch, WatchError};
