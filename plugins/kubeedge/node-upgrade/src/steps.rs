//! The steps of one node: for its agent, for cloudcore, or as pods.

use kubeedge::revert::undoes;
use kubeedge::{Selector, is_staged, pod, step};
use phasegate_sdk::actions::{Backup, Confirm, Fetch, Rollback, Upgrade};
use phasegate_sdk::{Edge, Error, HostAction, Job, Node, Result, Step, Value, bail, json};
use serde::Deserialize;

use crate::filter::{allows_downgrade, runs_k3s};
use crate::revert::from_version;
use crate::spec::Spec;
use crate::{NodeUpgrade, Settings, delivered};

/// How nodes without an agent are upgraded. The commands run in the job's image.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PodSteps {
    nodes: Selector,
    tools_image: String,
    /// What the commands see at `/host`.
    #[serde(default = "root")]
    host_path: String,
    back_up: Vec<String>,
    upgrade: Vec<String>,
    roll_back: Vec<String>,
}

fn root() -> String {
    "/".into()
}

pub fn plan(settings: &Settings, job: &Job<NodeUpgrade>, node: &Node) -> Result<Vec<Step>> {
    let spec = &job.spec;
    let [check, fetch, confirm, back_up, upgrade, roll_back] =
        match settings.pod_steps.as_ref().filter(|pods| pods.nodes.matches(node)) {
            Some(pods) => pods.steps(settings, spec, node, from_version(job))?,
            None if settings.uses_cloudcore() => return delivered::steps(spec, node, is_staged(job)),
            None => agent_steps(settings, job, node)?,
        };
    let mut steps = vec![check, fetch];
    steps.extend(spec.require_confirmation.then_some(confirm));
    steps.extend([
        back_up,
        upgrade.on_success(Edge::Succeed).on_failure(Edge::Next),
        roll_back.on_success(Edge::Fail).cleanup(),
    ]);
    Ok(steps)
}

fn agent_steps(settings: &Settings, job: &Job<NodeUpgrade>, node: &Node) -> Result<[Step; 6]> {
    let (spec, from) = (&job.spec, from_version(job));
    let (mut check, mut upgrade) = (settings.check(&spec.check_items), Upgrade::new(&spec.version));
    // A revert with no job to undo is for an agent of 0.1.0, which refuses a step with a key that it does not know.
    let is_for_first_release = from.is_some() && undoes(job).is_none() && !runs_k3s(node);
    upgrade.allow_downgrade = allows_downgrade(job) && !is_for_first_release;
    let mut fetch = Fetch::new(spec.image().map_err(Error::new)?);
    fetch.digests = spec.digests(&node.status.node_info.architecture);
    let undone = undoes(job).zip(from);
    if let Some((uid, from)) = undone {
        (check.version, upgrade.replaces) = (from.into(), from.into());
        (fetch.undoes, fetch.version) = (uid.into(), spec.version.clone());
    }
    let (check, secret) = (Step::agent(step::CHECK, check), settings.pull_secret().map_err(Error::new)?);
    Ok([
        if undone.is_some() { check.may_skip() } else { check },
        secret.into_iter().fold(Step::agent(step::FETCH, fetch), Step::with_secret),
        Step::agent(step::CONFIRM, Confirm::default()),
        Step::agent(step::BACK_UP, Backup::default()),
        Step::agent(step::UPGRADE, upgrade),
        Step::agent(step::ROLL_BACK, Rollback::default()),
    ])
}

impl PodSteps {
    pub fn validate(&self) -> Result<()> {
        if !self.host_path.starts_with('/') {
            bail!("podSteps.hostPath must be an absolute path, not {:?}", self.host_path);
        }
        for (name, command) in [("backUp", &self.back_up), ("upgrade", &self.upgrade), ("rollBack", &self.roll_back)] {
            if command.is_empty() {
                bail!("podSteps.{name} needs a command, such as [/bin/sh, /{name}.sh]");
            }
        }
        pod::validate_tools(&self.tools_image)
    }

    fn steps(&self, settings: &Settings, spec: &Spec, node: &Node, from: Option<&str>) -> Result<[Step; 6]> {
        let image = pinned_image(spec, &node.status.node_info.architecture).map_err(Error::new)?;
        let secret = settings.pull_secret().map_err(Error::new)?;
        let pod_step = |name: &str, mut pod: Value| {
            secret.iter().for_each(|secret| pod["imagePullSecrets"] = json!([{"name": secret.name}]));
            Step::pod(name, pod)
        };
        let on_host = |name: &str, command: &[String]| {
            let mut container = pod::container(&name.to_ascii_lowercase(), &image, command);
            container["env"] = [("PHASEGATE_VERSION", Some(spec.version.as_str())), ("PHASEGATE_FROM_VERSION", from)]
                .into_iter()
                .filter_map(|(name, value)| Some(json!({"name": name, "value": value?})))
                .collect();
            container["securityContext"] = json!({"privileged": true});
            container["volumeMounts"] = json!([{"name": "host", "mountPath": "/host"}]);
            let mut pod = pod::spec(vec![container]);
            pod["volumes"] = json!([{"name": "host", "hostPath": {"path": self.host_path, "type": "Directory"}}]);
            (pod["hostPID"], pod["hostNetwork"]) = (true.into(), true.into());
            pod_step(name, pod)
        };
        Ok([
            pod_step(step::CHECK, pod::check(&self.tools_image, &settings.check(&spec.check_items))).preparation(),
            pod_step(step::FETCH, pod::pull(&self.tools_image, std::slice::from_ref(&image))).preparation(),
            Step::host(step::CONFIRM, HostAction::Approval),
            on_host(step::BACK_UP, &self.back_up),
            on_host(step::UPGRADE, &self.upgrade),
            on_host(step::ROLL_BACK, &self.roll_back),
        ])
    }
}

/// The image with its digest, so that the kubelet verifies the digest when it pulls.
fn pinned_image(spec: &Spec, architecture: &str) -> Result<String, String> {
    let (digests, reference) = (spec.digests(architecture), spec.reference()?);
    match (digests.get(architecture), reference.digest) {
        (None, _) if digests.is_empty() => spec.image(),
        (None, _) => Err(format!("unsupported the arch {architecture} to verify the image digest")),
        (Some(expected), Some(named)) if expected != named => {
            Err(format!("the image names the digest {named}, but imageDigestGatter expects {expected}"))
        }
        (Some(expected), _) => Ok(format!("{}@{expected}", reference.repository)),
    }
}
