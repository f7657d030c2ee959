//! AwaitingApproval: each party answers in `status.approveStatus`.

use phasegate_sdk::{Decision, truncate};

use crate::job::Phase;
use crate::pass::Pass;

const ACCEPTED: &str = "JobAccepted";
const REJECTED: &str = "JobRejected";

pub fn handle(mut pass: Pass) -> Decision {
    if is_complete(&mut pass) {
        return pass.enter(Phase::Pending);
    }
    let domains = pass.job.spec.domains();
    if let Some(domain) = domains.iter().find(|domain| answer(&pass, domain) == Some(REJECTED)) {
        return pass.enter_because(Phase::ApprovalReject, REJECTED, &format!("party {domain} rejected the job"));
    }
    let mut decision = pass.write();
    for domain in domains {
        if let Some(reason) = awaited(&pass, domain) {
            decision.wait(domain, reason);
        }
    }
    decision
}

/// Accepts for those who are not asked, and says whether all parties have now accepted.
pub fn is_complete(pass: &mut Pass) -> bool {
    let spec = &pass.job.spec;
    let domains = spec.domains();
    for &domain in &domains {
        let is_asked = pass.cx.settings().enable_workload_approve || answer(pass, domain) == Some(REJECTED);
        if domain == spec.initiator || !is_asked {
            pass.status.approve_status.insert(domain.into(), ACCEPTED.into());
        }
    }
    domains.iter().all(|domain| answer(pass, domain) == Some(ACCEPTED))
}

/// Why a party's work may not start; `None` once it has accepted.
pub fn awaited(pass: &Pass, domain: &str) -> Option<String> {
    let advice = format!("set status.approveStatus.{domain} to {ACCEPTED} or {REJECTED}");
    match answer(pass, domain) {
        Some(ACCEPTED) => None,
        Some(REJECTED) => Some(format!("party {domain} has rejected the job")),
        None | Some("") => Some(format!("party {domain} has not approved; {advice}")),
        Some(other) => Some(format!("party {domain} answered {:?}; {advice}", truncate(other, 64))),
    }
}

fn answer<'a>(pass: &'a Pass, domain: &str) -> Option<&'a str> {
    pass.status.approve_status.get(domain).map(String::as_str)
}
