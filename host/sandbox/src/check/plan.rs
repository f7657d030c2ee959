//! Checks of plans and steps.

use phasegate_api::{check_skips, check_uses};
use phasegate_contract::actions::DRAIN;
use phasegate_contract::{HostAction, LabelSelector, NodeSelection, ObjectRef, Plan, Policy, Run, SecretRef, Step};

use super::{Checker, is_dns_label, is_path_segment, malformed, object_steps, parse, pods};
use crate::CallError;
use crate::rights::Rights;

const MAX_STAGES: usize = 16;
const MAX_STAGE_NAME_BYTES: usize = 30;
/// A task holds its steps and their results, and must fit in etcd.
const MAX_STEPS_BYTES: usize = 512 << 10;

impl Checker<'_> {
    pub fn plan(&self, json: &str) -> Result<Plan, CallError> {
        let plan: Plan = parse(json, "plan")?;
        let invalid = |why: String| malformed("plan", why);
        if !(1..=MAX_STAGES).contains(&plan.stages.len()) {
            return Err(invalid(format!("it has {} stages; it needs 1 to {MAX_STAGES}", plan.stages.len())));
        }
        for (index, stage) in plan.stages.iter().enumerate() {
            let name = &stage.name;
            let is_repeated = plan.stages[..index].iter().any(|earlier| earlier.name == *name);
            if !is_dns_label(name) || name.len() > MAX_STAGE_NAME_BYTES || is_repeated {
                return Err(invalid(format!(
                    "stage name {name:?} must be unique and have 1 to {MAX_STAGE_NAME_BYTES} of a-z, 0-9 and '-'"
                )));
            }
        }
        if let NodeSelection::Selector(selector) = &plan.nodes {
            selector.validate().map_err(invalid)?;
        }
        for policy in [&plan.policy, &plan.defaults] {
            let of_waves = policy.waves.iter().map(|wave| &wave.selector);
            for selector in policy.canary.iter().map(|canary| &canary.selector).chain(of_waves) {
                selector.parse::<LabelSelector>().map_err(invalid)?;
            }
            self.policy(policy)?;
        }
        Ok(plan)
    }

    pub(super) fn policy(&self, policy: &Policy) -> Result<(), CallError> {
        if policy.drain.as_ref().is_some_and(|drain| drain.enabled) { self.grants().action(DRAIN) } else { Ok(()) }
    }

    /// `reads_steps` says whether the component has `read-step`.
    pub fn steps(&self, json: &str, reads_steps: bool) -> Result<Vec<Step>, CallError> {
        if json.len() > MAX_STEPS_BYTES {
            return Err(malformed("task", format!("it has {} bytes; the limit is {MAX_STEPS_BYTES}", json.len())));
        }
        let steps: Vec<Step> = parse(json, "task")?;
        let checked = Step::validate(&steps).and_then(|()| check_uses(&steps)).and_then(|()| check_skips(&steps));
        checked.map_err(|why| malformed("task", why))?;
        for step in &steps {
            object_steps::check(&step.run, self.kind, reads_steps).map_err(|why| malformed("task", why))?;
        }
        self.grants().allow(&steps)?;
        Ok(steps)
    }

    fn grants(&self) -> StepGrants<'_> {
        StepGrants { rights: self.rights, host_namespace: self.host_namespace }
    }
}

/// What steps are checked against: when they are planned, and again when their task has waited.
pub struct StepGrants<'a> {
    pub rights: &'a Rights,
    pub host_namespace: &'a str,
}

impl StepGrants<'_> {
    pub fn allow(&self, steps: &[Step]) -> Result<(), CallError> {
        steps.iter().try_for_each(|step| self.run(&step.run))
    }

    fn run(&self, run: &Run) -> Result<(), CallError> {
        match run {
            Run::Agent { action, secrets, .. } => {
                self.action(action)?;
                secrets.iter().try_for_each(|secret| self.step_secret(secret))
            }
            Run::Pod { spec } if !spec.is_object() => Err(malformed("task", "a pod step's spec must be an object")),
            Run::Pod { spec } => {
                // The accounts of the host's namespace are not for plugins to borrow.
                let mut accounts = ["serviceAccountName", "serviceAccount"].iter().filter_map(|key| spec[key].as_str());
                if accounts.any(|account| !["", "default"].contains(&account)) && !self.rights.allows_privilege() {
                    return Err(CallError::denied("run a pod step with serviceAccountName (privilegedPods)"));
                }
                pods::check(spec, Some(self.host_namespace), self.rights)
            }
            Run::Object { object, secrets, .. } => {
                let object = ObjectRef::of(object);
                if !self.rights.allows_step_object(&object.kind(), object.namespace.as_deref()) {
                    let place = object.namespace.as_ref().map(|it| format!(" in {it}")).unwrap_or_default();
                    let kind = object.kind();
                    return Err(CallError::denied(format_args!(
                        "create {kind}{place} in an object step (stepObjects)"
                    )));
                }
                secrets.iter().try_for_each(|secret| self.step_secret(secret))
            }
            Run::Host(HostAction::Cordon | HostAction::Drain { .. } | HostAction::Uncordon) => self.action(DRAIN),
            Run::Host(HostAction::Approval | HostAction::WaitReady { .. }) => Ok(()),
        }
    }

    fn action(&self, action: &str) -> Result<(), CallError> {
        match self.rights.allows_action(action) {
            true => Ok(()),
            false => Err(CallError::denied(format_args!("run action {action:?} (actions)"))),
        }
    }

    fn step_secret(&self, secret: &SecretRef) -> Result<(), CallError> {
        if !is_dns_label(&secret.namespace) || !is_path_segment(&secret.name) {
            return Err(malformed("task", format!("{:?} is not the namespace/name of a Secret", secret.to_string())));
        }
        match self.rights.allows_secret(&secret.namespace, &secret.name) {
            true => Ok(()),
            false => Err(CallError::denied(format_args!("use Secret {secret} (secrets)"))),
        }
    }
}
