//! Checks of plans and steps.

use phasegate_api::{check_skips, check_uses};
use phasegate_contract::actions::DRAIN;
use phasegate_contract::{
    HostAction, LabelSelector, Labels, NodeSelection, ObjectRef, Plan, PodMetadata, Policy, Run, SecretRef, Step,
};
use serde_json::{Value, json};

use super::{Checker, is_dns_label, is_path_segment, malformed, object_steps, parse, pods};
use crate::CallError;
use crate::rights::Rights;

const MAX_STAGES: usize = 16;
const MAX_STAGE_NAME_BYTES: usize = 30;
/// A task holds its steps and their results, and must fit in etcd.
const MAX_STEPS_BYTES: usize = 512 << 10;
const MAX_GOAL_BYTES: usize = 1024;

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
        if plan.run.is_some() != self.kind.standing {
            return Err(invalid("it must have a `run` if its kind is standing, and otherwise none".into()));
        }
        if plan.run.as_ref().is_some_and(|run| !(1..=MAX_GOAL_BYTES).contains(&run.goal.len())) {
            return Err(invalid(format!("its run's goal must have 1 to {MAX_GOAL_BYTES} bytes")));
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
        checked.and_then(|()| check_options(&steps)).map_err(|why| malformed("task", why))?;
        for step in &steps {
            object_steps::check(&step.run, self.kind, reads_steps).map_err(|why| malformed("task", why))?;
        }
        self.grants().allow(&steps)?;
        Ok(steps)
    }

    fn grants(&self) -> StepGrants<'_> {
        StepGrants { rights: self.rights, host_namespace: self.host_namespace, job: self.job }
    }
}

/// Checks the keys that only some steps may have.
fn check_options(steps: &[Step]) -> Result<(), String> {
    for (index, step) in steps.iter().enumerate() {
        let has_edges = step.on_success.is_some() || step.on_failure.is_some();
        let is_last = index > 0 && steps[index..].iter().all(|step| step.afterwards);
        let why = match &step.run {
            _ if step.afterwards && (has_edges || step.cleanup || !is_last) => {
                "comes afterwards, so it must follow all other steps, and have no edges and no cleanup".into()
            }
            _ if step.retries > Step::MAX_RETRIES => format!("has more than {} retries", Step::MAX_RETRIES),
            Run::Pod { .. } => continue,
            _ if step.retries > 0 || step.in_job_namespace.is_some() => {
                "is no pod step, so it can have neither retries nor inJobNamespace".into()
            }
            Run::Host(HostAction::Lock) => "is a lock, which only the host adds; set locksLate on the stage".into(),
            Run::Host(HostAction::Label { labels, unless }) => {
                let written = LabelSelector { match_labels: labels.clone(), ..LabelSelector::default() };
                let Err(why) = written.validate().and(unless.parse::<LabelSelector>()) else { continue };
                format!("has a label that is not valid: {why}")
            }
            _ => continue,
        };
        return Err(format!("step {:?} {why}", step.name));
    }
    Ok(())
}

/// What steps are checked against: when they are planned, and again when their task has waited.
pub struct StepGrants<'a> {
    pub rights: &'a Rights,
    pub host_namespace: &'a str,
    /// As JSON.
    pub job: &'a str,
}

impl StepGrants<'_> {
    pub fn allow(&self, steps: &[Step]) -> Result<(), CallError> {
        steps.iter().try_for_each(|step| match (&step.run, &step.in_job_namespace) {
            (Run::Pod { spec }, Some(metadata)) if spec.is_object() => self.pod_in_job_namespace(spec, metadata),
            (run, _) => self.run(run),
        })
    }

    fn pod_in_job_namespace(&self, spec: &Value, metadata: &PodMetadata) -> Result<(), CallError> {
        let namespace = ObjectRef::of(&serde_json::from_str(self.job).unwrap_or_default()).namespace;
        let namespace =
            namespace.ok_or_else(|| malformed("task", "inJobNamespace needs a job that has a namespace"))?;
        if namespace == self.host_namespace {
            let why = "the plugin asks to run a pod as an account of the host's namespace, which no grant allows";
            return Err(CallError::Denied(why.into()));
        }
        let account = spec["serviceAccountName"].as_str().filter(|name| !name.is_empty()).unwrap_or("default");
        if !self.rights.allows_service_account(&namespace, account) {
            return Err(CallError::denied(format_args!("run a pod as {namespace}/{account} (podServiceAccounts)")));
        }
        pods::check(&json!([spec, metadata.annotations]), Some(&namespace), self.rights)
    }

    fn node_labels(&self, labels: &Labels) -> Result<(), CallError> {
        let denied = labels.keys().find(|key| !self.rights.allows_node_label(key));
        denied.map_or(Ok(()), |key| Err(CallError::denied(format_args!("label a node with {key} (nodeLabels)"))))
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
            Run::Host(HostAction::Label { labels, .. }) => self.node_labels(labels),
            Run::Host(HostAction::Approval | HostAction::WaitReady { .. } | HostAction::Lock) => Ok(()),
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
