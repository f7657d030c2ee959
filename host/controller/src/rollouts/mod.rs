//! The rollout loop.

use std::sync::Arc;

use phasegate_api::JobRef;

use crate::host::Host;
use crate::jobs::{JobContext, Stop};

pub struct Rollouts;

impl Rollouts {
    pub fn new(_: Arc<Host>) -> Arc<Self> {
        Arc::new(Self)
    }

    pub async fn run(self: Arc<Self>) {}

    pub async fn ensure(&self, _: &JobContext) -> Result<(), Stop> {
        Err(Stop::Fault("this host does not run rollouts".into()))
    }

    pub async fn interrupt(&self, _: &JobRef) -> Result<(), Stop> {
        Ok(())
    }
}
