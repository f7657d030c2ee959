//! Checks of a decision's effects.

use phasegate_api::names::{annotation, label};
use phasegate_contract::{Decision, Effect, Labels, ObjectRef, Operation, Policy, Refusal, Verb, truncate};
use serde_json::{Value, json};

use super::phases::Phases;
use super::{Checker, is_dns_label, is_path_segment, malformed, parse, pods, protected};
use crate::CallError;
use crate::rights::{ScopedGrant, is_secret};

/// The API server's limits for an Event.
const MAX_EVENT_REASON_BYTES: usize = 128;
const MAX_EVENT_MESSAGE_BYTES: usize = 1024;

impl Checker<'_> {
    pub fn decision(&mut self, json: &str) -> Result<Decision, CallError> {
        let mut decision: Decision = parse(&self.session.swap(json.into()), "decision")?;
        let (count, limit) = (decision.effects.len(), self.session.limits.effects);
        if count > limit as usize {
            return Err(CallError::Limit(format!(
                "the plugin's decision has {count} effects, over its limit of {limit} (limits.effects)"
            )));
        }
        if count > 0 {
            self.effects(&mut decision)?;
        }
        for effect in &mut decision.effects {
            if let Operation::Event { reason, message, .. } = &mut effect.operation {
                *reason = truncate(&self.session.clean(reason), MAX_EVENT_REASON_BYTES);
                *message = truncate(&self.session.clean(message), MAX_EVENT_MESSAGE_BYTES);
            }
        }
        if let Some(end) = &mut decision.end_run {
            end.reason = truncate(&self.session.clean(&end.reason), MAX_EVENT_MESSAGE_BYTES);
        }
        for wait in &mut decision.waits {
            (wait.subject, wait.reason) = (self.session.clean(&wait.subject), self.session.clean(&wait.reason));
        }
        Ok(decision)
    }

    /// An effect outside the grants refuses the decision, unless the kind hears every failure. It then fails alone, as
    /// if the API server had refused it.
    fn effects(&mut self, decision: &mut Decision) -> Result<(), CallError> {
        let job: Value = serde_json::from_str(self.job).map_err(|error| CallError::Host(error.to_string()))?;
        let (own, mut phases) = (ObjectRef::of(&job), Phases::of(self.kind, &job));
        let (mut stopped_groups, mut is_kept) = (Vec::new(), Vec::new());
        for effect in &decision.effects {
            let is_stopped = |groups: &[_]| groups.contains(&&None) || groups.contains(&&effect.group);
            if !is_stopped(&stopped_groups)
                && let Err(error) = self.effect(effect, &own, &mut phases)
            {
                let (CallError::Denied(why), true, Some((verb, target))) =
                    (&error, self.kind.hears_every_failure, effect.operation.write(&own))
                else {
                    return Err(error);
                };
                decision.not_granted.push(Refusal::new(verb, target, 403, "NotGranted", &self.session.clean(why)));
                stopped_groups.push(&effect.group);
            }
            is_kept.push(!is_stopped(&stopped_groups));
        }
        let mut is_kept = is_kept.into_iter();
        decision.effects.retain(|_| is_kept.next() == Some(true));
        for Refusal { target, message, .. } in decision.not_granted.clone() {
            decision.wait(target.name, message);
        }
        Ok(())
    }

    fn effect<'e>(&mut self, effect: &'e Effect, job: &ObjectRef, phases: &mut Phases<'e>) -> Result<(), CallError> {
        let group = effect.group.as_deref();
        let is_job = |target: &ObjectRef| {
            (&target.uid, &target.name, &target.namespace) == (&job.uid, &job.name, &job.namespace)
                && !target.uid.is_empty()
                && (target.kind() == job.kind() || target.kind() == self.kind.kind())
        };
        match &effect.operation {
            Operation::Event { reason, .. } if reason.is_empty() => Err(invalid("an event needs a reason")),
            Operation::Event { .. } => Ok(()),
            Operation::SetStatus { status } => phases.set_status(group, object(status, "a status")?),
            Operation::Create { object } => self.create(object),
            Operation::Patch { target, patch } => {
                check_patch(target, patch)?;
                pods::check(patch, target.namespace.as_deref(), self.rights)?;
                if !is_job(target) {
                    let verb = if self.only_lets_go(target, patch)? { Verb::Delete } else { Verb::Patch };
                    return self.write(verb, target, Some(patch), job);
                }
                // The annotation sets policy just as a plan does.
                let policy = patch["metadata"]["annotations"][annotation::ROLLOUT].as_str();
                if let Some(Ok(policy)) = policy.map(phasegate_api::yaml::one::<Policy>) {
                    self.policy(&policy)?;
                }
                patch.get("status").map_or(Ok(()), |status| phases.patch_status(group, status, true))
            }
            Operation::PatchStatus { target, patch } if is_job(target) => {
                phases.patch_status(group, object(patch, "a patch")?, false)
            }
            Operation::PatchStatus { target, patch } => {
                object(patch, "a patch")?;
                self.write(Verb::PatchStatus, target, None, job)
            }
            Operation::Delete { target } if is_job(target) => Ok(()),
            Operation::Delete { target } => self.write(Verb::Delete, target, None, job),
            Operation::Evict { target } if (&*target.api_version, &*target.kind) != ("v1", "Pod") => {
                Err(invalid(format!("only pods can be evicted, not {target}")))
            }
            Operation::Evict { target } => self.write(Verb::Evict, target, None, job),
        }
    }

    fn create(&mut self, created: &Value) -> Result<(), CallError> {
        let target = ObjectRef::of(object(created, "a created object")?);
        if target.name.is_empty() && created["metadata"]["generateName"].is_string() {
            return Err(invalid(format!(
                "a created {} needs a name; with generateName, a create whose answer is lost would be made twice",
                target.kind
            )));
        }
        let grants = grants_for(self, Verb::Create, &target)?;
        let labels = labels_of(created);
        check_config_map(Verb::Create, &target, &labels)?;
        if !grants.iter().any(|grant| grant.selector.matches(&labels)) {
            return Err(outside_selector(Verb::Create, &target, &grants));
        }
        // Kubernetes would fill such a Secret with the token of any account that it names.
        if is_secret(&target.kind()) && created["type"] == "kubernetes.io/service-account-token" {
            return Err(forbidden(Verb::Create, &target, "it would hold a service account's token"));
        }
        pods::check(created, target.namespace.as_deref(), self.rights)
    }

    /// Whether the patch only takes the manifest's finalizer off an object that the plugin may create and delete. That
    /// completes a deletion, so it needs no `patch` grant.
    fn only_lets_go(&mut self, target: &ObjectRef, patch: &Value) -> Result<bool, CallError> {
        let mut grants = self.rights.within(Verb::Delete, &target.kind(), target.namespace.as_deref());
        grants.retain(|grant| grant.allows(Verb::Create));
        let (Some(finalizer), false, true) =
            (&self.kind.finalizer, grants.is_empty(), patch["metadata"]["finalizers"].is_array())
        else {
            return Ok(false);
        };
        let found = self.session.reader()?.target(target, &grants)?;
        let current: Value = found.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
        let held = current["metadata"]["finalizers"].as_array().into_iter().flatten();
        let others: Vec<_> = held.filter(|name| *name != finalizer).collect();
        Ok(current["metadata"]["resourceVersion"] == *target.resource_version
            && *patch == json!({"metadata": {"finalizers": others}}))
    }

    /// A write to an object that exists and is not the job.
    fn write(
        &mut self,
        verb: Verb,
        target: &ObjectRef,
        patch: Option<&Value>,
        job: &ObjectRef,
    ) -> Result<(), CallError> {
        let grants = grants_for(self, verb, target)?;
        if target.uid.is_empty() {
            return Err(invalid(format!("to {verb} {target}, it must give the uid that it read")));
        }
        if target.uid == job.uid {
            return Err(invalid(format!("{target} has the uid of {job}; name the job exactly as it was given")));
        }
        let is_unconditional = grants.iter().any(|grant| grant.scope.label_selector.is_empty());
        let may_change_pods = patch.is_some_and(pods::may_change_pods) && !is_secret(&target.kind());
        let may_be_step_pod =
            protected::is_pod(&target.kind()) && target.namespace.as_deref() == Some(self.host_namespace);
        if is_unconditional && !may_change_pods && !may_be_step_pod && !protected::is_config_map(&target.kind()) {
            return Ok(());
        }
        let found = self.session.reader()?.target(target, &grants)?;
        let current = found.and_then(|json| serde_json::from_str::<Value>(&json).ok());
        let mut current = match current.filter(|current| current["metadata"]["uid"] == *target.uid) {
            Some(current) => current,
            // It is gone, so the API server will refuse the uid.
            None if is_unconditional => Value::Null,
            None => return Err(outside_selector(verb, target, &grants)),
        };
        let before = labels_of(&current);
        if may_be_step_pod && before.contains_key(label::JOB_UID) {
            return Err(forbidden(verb, target, "it is the host's own"));
        }
        if let Some(patch) = patch {
            json_patch::merge(&mut current, patch);
            pods::check_patched(patch, &current, target.namespace.as_deref(), self.rights)?;
        }
        let after = labels_of(&current);
        check_config_map(verb, target, &before).and(check_config_map(verb, target, &after))?;
        match grants.iter().any(|grant| grant.selector.matches(&before) && grant.selector.matches(&after)) {
            true => Ok(()),
            false => Err(outside_selector(verb, target, &grants)),
        }
    }
}

/// The grants that reach `target`, their selectors aside. There is at least one.
fn grants_for<'a>(checker: &Checker<'a>, verb: Verb, target: &ObjectRef) -> Result<Vec<&'a ScopedGrant>, CallError> {
    let (kind, namespace) = (target.kind(), target.namespace.as_deref());
    if !is_path_segment(&target.name) || !namespace.is_none_or(is_dns_label) {
        return Err(invalid(format!("{:?} is not a valid name to {verb}", target.to_string())));
    }
    if protected::is_own_kind(&kind) || protected::is_installed_object(target, checker.host_namespace) {
        return Err(forbidden(verb, target, "it is the host's own"));
    }
    let grants = checker.rights.within(verb, &kind, namespace);
    if grants.is_empty() {
        return Err(CallError::denied(format_args!("{verb} {target} ({})", target.api_version)));
    }
    if is_secret(&kind) && !checker.rights.allows_secret(namespace.unwrap_or("*"), &target.name) {
        return Err(CallError::denied(format_args!("{verb} {target} (secrets)")));
    }
    Ok(grants)
}

fn check_patch(target: &ObjectRef, patch: &Value) -> Result<(), CallError> {
    let Some(metadata) = object(patch, "a patch")?.get("metadata") else { return Ok(()) };
    object(metadata, "a patch's metadata")?;
    let namespace = target.namespace.as_deref().unwrap_or_default();
    for (key, own) in [("name", &*target.name), ("namespace", namespace), ("uid", &*target.uid)] {
        if metadata.get(key).is_some_and(|value| value != own) {
            return Err(invalid(format!("a patch cannot change the {key} of {target}")));
        }
    }
    Ok(())
}

fn check_config_map(verb: Verb, target: &ObjectRef, labels: &Labels) -> Result<(), CallError> {
    if protected::is_config_map(&target.kind()) && protected::is_host_config_map(&target.name, labels) {
        return Err(forbidden(verb, target, "it is or would become a plugin, a revision or the signing keys"));
    }
    Ok(())
}

/// The API server reads a label that is null as an empty one.
fn labels_of(object: &Value) -> Labels {
    let labels = object["metadata"]["labels"].as_object().into_iter().flatten();
    labels.map(|(key, value)| (key.clone(), value.as_str().unwrap_or_default().into())).collect()
}

fn object<'v>(value: &'v Value, what: &str) -> Result<&'v Value, CallError> {
    if value.is_object() { Ok(value) } else { Err(invalid(format!("{what} must be a JSON object"))) }
}

fn invalid(why: impl std::fmt::Display) -> CallError {
    malformed("decision", why)
}

fn forbidden(verb: Verb, target: &ObjectRef, why: &str) -> CallError {
    CallError::Denied(format!("the plugin asks to {verb} {target}, which no grant allows: {why}"))
}

fn outside_selector(verb: Verb, target: &ObjectRef, grants: &[&ScopedGrant]) -> CallError {
    let selectors: Vec<_> = grants.iter().map(|grant| grant.scope.label_selector.as_str()).collect();
    CallError::Denied(format!(
        "the plugin asks to {verb} {target}, which its grants allow only for objects that are and stay labelled {}",
        selectors.join(" or ")
    ))
}
