//! Whether the name in a job's annotation `phasegate.dev/author` can be believed.
//!
//! Only admission keeps a user from writing another's name there. So the name counts only on a job that was created while
//! the policy was in force for its kind.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use phasegate_api::names::annotation::{AUTHOR, ROLLOUT};
use phasegate_api::names::{self, ROLLOUT_POLICY, STEERING_POLICY};
use phasegate_cluster::{Interest, Object, Scope, Unavailable, scope};
use phasegate_contract::{Effect, Kind, Operation, Plan};
use phasegate_sandbox::Owner;
use serde_json::json;

use crate::host::Host;

/// An API server takes in a new policy within a second, and creation times have whole seconds.
const IN_FORCE_AFTER: Duration = Duration::from_secs(2);

/// Why the job may not be planned yet, if it needs an approver other than its author and its word on that is not proven.
/// A job that names no author is planned, and its rollout waits for one.
pub fn objection(
    host: &Host,
    owner: &Owner,
    job: &Object,
    plan: &Plan,
    interest: &Arc<Interest>,
) -> Result<Option<String>, Unavailable> {
    let policy = || phasegate_rollout::layer(plan, &owner.plugin.config().rollout, Some(job.annotation(ROLLOUT)));
    if job.annotation(AUTHOR).is_empty() || !policy().is_ok_and(|policy| policy.approvers.is_some()) {
        return Ok(None);
    }
    Ok(doubt(host, owner, job, interest)?.map(|why| format!("the job's author is not proven: {why}")))
}

/// Admission takes the host's word for the author of what it creates. So no plugin may name one, and the jobs that a job
/// runs get that job's own.
pub fn hand_down(
    host: &Host,
    owner: &Owner,
    job: &Object,
    effects: &mut [Effect],
    interest: &Arc<Interest>,
) -> Result<(), Unavailable> {
    for effect in effects {
        let Operation::Create { object } = &mut effect.operation else { continue };
        let named = Some(job.annotation(AUTHOR)).filter(|name| !name.is_empty() && owner.kind.children.is_some());
        let author = match named {
            Some(name) => doubt(host, owner, job, interest)?.is_none().then_some(name),
            None => None,
        };
        if author.is_some() || !object["metadata"]["annotations"][AUTHOR].is_null() {
            json_patch::merge(object, &json!({"metadata": {"annotations": {AUTHOR: author}}}));
        }
    }
    Ok(())
}

fn doubt(host: &Host, owner: &Owner, job: &Object, interest: &Arc<Interest>) -> Result<Option<String>, Unavailable> {
    let created = |object: &Object| object.string_at("/metadata/creationTimestamp").parse::<Timestamp>().ok();
    let (policy, binding) = ("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding");
    let of_kind = names::steering_binding(owner.plugin.name());
    for (kind, name) in
        [(policy, STEERING_POLICY), (binding, &of_kind), (policy, ROLLOUT_POLICY), (binding, ROLLOUT_POLICY)]
    {
        let label_selector = "app.kubernetes.io/part-of=phasegate".into();
        let ours = Scope { label_selector, ..scope(Kind::new("admissionregistration.k8s.io/v1", kind)) };
        let Some(found) = host.cache.store(&ours).get(None, name, interest)? else {
            return Ok(Some(format!("there is no {kind} {name}; run `phasegate install`, and create the job again")));
        };
        if created(&found).map(|time| time + IN_FORCE_AFTER) > created(job) {
            return Ok(Some(format!("the job is no younger than the {kind} {name}; create the job again")));
        }
    }
    Ok(None)
}
