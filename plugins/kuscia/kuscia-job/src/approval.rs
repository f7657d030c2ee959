//! Each party answers in `status.approveStatus`.

use kuscia::names;
use phasegate_sdk::{Decision, Needs, truncate};

use crate::job::Phase;
use crate::pass::Pass;

const ACCEPTED: &str = "JobAccepted";
const REJECTED: &str = "JobRejected";

/// A rejection ends the job, whenever it comes. A job that has failed meets it if it is restarted.
pub fn judge(pass: &Pass) -> Option<Decision> {
    let phase = pass.job.status.phase?;
    let is_open = matches!(phase, Phase::AwaitingApproval | Phase::Pending | Phase::Running | Phase::Suspended);
    let domain =
        pass.job.spec.domains().into_iter().find(|domain| is_open && answer(pass, domain) == Some(REJECTED))?;
    Some(pass.clone().enter_because(Phase::ApprovalReject, REJECTED, &format!("party {domain} rejected the job")))
}

pub fn handle(mut pass: Pass) -> Decision {
    if is_complete(&mut pass) {
        return pass.enter(Phase::Pending);
    }
    let mut decision = pass.write();
    for domain in pass.job.spec.domains() {
        if let Some(reason) = awaited(&pass, domain) {
            decision.wait_for(Needs::Approval, domain, reason);
        }
    }
    decision
}

/// Happens once, for the initiator that the job was admitted with. An edit of `spec.initiator` answers for nobody.
pub fn accept_for_initiator(pass: &mut Pass) {
    let spec = &pass.job.spec;
    if pass.job.annotation(names::INITIATOR) == Some(&spec.initiator) && spec.domains().contains(&&*spec.initiator) {
        accept(pass, &spec.initiator);
    }
}

/// Accepts for all if parties are not asked, and says whether all have now accepted.
pub fn is_complete(pass: &mut Pass) -> bool {
    let domains = pass.job.spec.domains();
    if !pass.cx.settings().enable_workload_approve {
        domains.iter().for_each(|domain| accept(pass, domain));
    }
    domains.iter().all(|domain| answer(pass, domain) == Some(ACCEPTED))
}

fn accept(pass: &mut Pass, domain: &str) {
    if answer(pass, domain) != Some(REJECTED) {
        pass.status.approve_status.insert(domain.into(), ACCEPTED.into());
    }
}

/// Why a party's work may not start; `None` once it has accepted.
pub fn awaited(pass: &Pass, domain: &str) -> Option<String> {
    let advice = format!("set status.approveStatus.{domain} to {ACCEPTED} or {REJECTED}");
    match answer(pass, domain) {
        Some(ACCEPTED) => None,
        None | Some("") => Some(format!("party {domain} has not approved; {advice}")),
        Some(other) => Some(format!("party {domain} answered {:?}; {advice}", truncate(other, 64))),
    }
}

fn answer<'a>(pass: &'a Pass, domain: &str) -> Option<&'a str> {
    pass.status.approve_status.get(domain).map(String::as_str)
}
