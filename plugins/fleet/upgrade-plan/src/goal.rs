//! What a run is for. When any part of it changes, the run ends and another takes the nodes that are left.

use std::fmt;

use phasegate_sdk::{Error, JobRun, Result};

use crate::{PlanObject, hash, names};

#[derive(Clone, PartialEq)]
pub struct Goal {
    pub version: String,
    pub hash: String,
    /// Changes with each edit of the spec, the rollout policy or the author.
    pub edition: String,
    /// How often `phasegate job retry` was given.
    pub retries: u32,
}

impl Goal {
    pub fn new(plan: &PlanObject, version: String, hash: String, retries: u32) -> Self {
        let planned = [names::ROLLOUT, names::AUTHOR].map(|key| plan.annotation(key).unwrap_or_default());
        let edition = format!("{}-{:.8}", plan.metadata.generation, hash::of(&planned.join("\0")));
        Self { version, hash, edition, retries }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let [version, hash, edition, retries] = text.split(' ').collect::<Vec<_>>()[..] else { return None };
        Some(Self {
            version: version.into(),
            hash: hash.into(),
            edition: edition.into(),
            retries: retries.parse().ok()?,
        })
    }

    /// Of the run that froze this copy of the Plan.
    pub fn of_run(plan: &PlanObject) -> Result<Self> {
        plan.annotation(JobRun::ANNOTATION).and_then(Self::parse).ok_or_else(|| Error::new("the Plan has no run"))
    }
}

impl fmt::Display for Goal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {} {}", self.version, self.hash, self.edition, self.retries)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fuzzed_goal_reads_back() {
        phasegate_fuzz::text(&["v1.34.3-k3s1 9f3c2a 2-0a1b2c3d 0"], |text| {
            let Some(goal) = Goal::parse(text) else { return false };
            assert!(Goal::parse(&goal.to_string()) == Some(goal));
            true
        });
    }
}
