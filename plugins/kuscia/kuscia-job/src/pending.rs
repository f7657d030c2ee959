//! Pending: all parties share one control plane, so none is waited for.

use phasegate_sdk::Decision;

use crate::job::Phase;
use crate::pass::Pass;

const CREATE_FAILED: &str = "JobCreateStageFailed";

pub fn handle(pass: Pass) -> Decision {
    match pass.job.status.stage_status.iter().find(|(_, stage)| *stage == CREATE_FAILED) {
        Some((domain, _)) => {
            pass.enter_because(Phase::Failed, CREATE_FAILED, &format!("party {domain} could not create the job"))
        }
        None => pass.enter(Phase::Running),
    }
}
