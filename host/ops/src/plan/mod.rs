//! What a job would do, worked out with the live plugin and its guards. It writes nothing.

mod forecast;

pub use self::forecast::{Forecast, Forecaster, Nodes, Outcome, PlannedNode, PlannedStage};
