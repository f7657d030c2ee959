//! A new job whose spec is valid: admit it, then ask its parties.

use kuscia::{key, names, status};
use phasegate_sdk::{Decision, EventType, json};

use crate::job::Phase;
use crate::pass::Pass;
use crate::{approval, validation};

/// The job is not failed, so that it runs if its namespace comes to be served.
pub fn not_served(mut pass: Pass) -> Decision {
    let message = status::not_served(crate::NAME, &pass.cx.settings().namespace);
    let mut decision = Decision::default();
    if pass.status.phase.is_none() && pass.status.message != message {
        (pass.status.reason, pass.status.message) = (status::NAMESPACE_NOT_SERVED.into(), message.clone());
        pass.status.start_time = None;
        decision.append(pass.write()).event(EventType::Warning, status::NAMESPACE_NOT_SERVED, &message);
    }
    if pass.status.completion_time.is_none() {
        decision.wait("", message);
    }
    decision
}

pub fn admit(mut pass: Pass) -> Decision {
    let (job, spec) = (pass.job, &pass.job.spec);
    pass.status.conditions.affirm(validation::CONDITION, pass.now);
    let annotations = json!({
        names::INITIATOR: spec.initiator,
        key!("self-cluster-as-initiator"): "true",
        key!("interconn-self-parties"): spec.domains().join("_"),
    });
    let mut decision = Decision::default();
    decision.patch(job.reference(), json!({"metadata": {"annotations": annotations}}));
    decision.append(pass.enter(Phase::Initialized));
    decision
}

pub fn handle(mut pass: Pass) -> Decision {
    pass.set_stage("JobCreateStageSucceeded");
    approval::accept_for_initiator(&mut pass);
    let phase = if approval::is_complete(&mut pass) { Phase::Pending } else { Phase::AwaitingApproval };
    pass.enter(phase)
}
