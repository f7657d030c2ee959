//! The rules and defaults of a spec. They are here and not in the CRD, so they hold on any CRD.

use std::collections::BTreeSet;

use phasegate_sdk::Duration;

use crate::api::{Problem, Reason, Spec, Target};

pub const MAX_TARGETS: usize = 1000;
pub const MAX_NAME_BYTES: usize = 253;

impl Spec {
    pub fn check(&self) -> Result<(), Problem> {
        self.check_fields().map_err(|message| Reason::InvalidSpec.because(message))?;
        match self.action.as_str() {
            "Replace" => Ok(()),
            action => Err(Reason::UnsupportedAction.because(format!("spec.action is {action:?}; write Replace"))),
        }
    }

    pub fn deadline(&self) -> Duration {
        positive_or(self.active_deadline_seconds, 10_800)
    }

    pub fn time_to_live(&self) -> Duration {
        positive_or(self.ttl_seconds_after_finished, 1800)
    }

    pub fn delay(&self) -> Duration {
        positive_or(self.operation_delay_seconds, 0)
    }

    /// How many targets may have started.
    pub fn allowed(&self) -> usize {
        self.partition.map_or(usize::MAX, |partition| usize::try_from(partition).unwrap_or_default())
    }

    fn check_fields(&self) -> Result<(), String> {
        if self.action.is_empty() {
            return Err("spec.action is missing; write Replace".into());
        }
        if !(1..=MAX_TARGETS).contains(&self.targets.len()) {
            return Err(format!("spec.targets names {} pods; name 1 to {MAX_TARGETS}", self.targets.len()));
        }
        for (field, value, least) in [
            ("partition", self.partition, 0),
            ("activeDeadlineSeconds", self.active_deadline_seconds, 1),
            ("TTLSecondsAfterFinished", self.ttl_seconds_after_finished, 1),
            ("operationDelaySeconds", self.operation_delay_seconds, 0),
        ] {
            if let Some(value) = value.filter(|value| *value < least) {
                return Err(format!("spec.{field} is {value}; it must be at least {least}"));
            }
        }
        let mut pods = BTreeSet::new();
        for (index, Target { name, containers }) in self.targets.iter().enumerate() {
            if !is_pod_name(name) {
                return Err(format!("spec.targets[{index}].name is not a pod's name: {name:?}"));
            }
            if !pods.insert(name) {
                return Err(format!("spec.targets names pod {name} twice"));
            }
            let mut seen = BTreeSet::new();
            if let Some(container) = containers.iter().find(|container| !seen.insert(*container)) {
                return Err(format!("spec.targets[{index}].containers names {container:?} twice"));
            }
        }
        Ok(())
    }
}

fn is_pod_name(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'))
}

fn positive_or(seconds: Option<i32>, default: u64) -> Duration {
    Duration::from_secs(seconds.filter(|seconds| *seconds > 0).map_or(default, |seconds| seconds.unsigned_abs().into()))
}
