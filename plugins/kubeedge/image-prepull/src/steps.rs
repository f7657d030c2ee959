//! The steps of one node, for its agent, for cloudcore or as pods, and what their results say about each image.

use kubeedge::{ImageStatus, Selector, cloudcore, pod, step};
use phasegate_sdk::actions::{Pull, Pulled};
use phasegate_sdk::{Edge, Error, Node, NodeProgress, Result, SecretRef, Step, StepOutcome, bail, json};
use serde::Deserialize;

use crate::Settings;
use crate::spec::Template;

/// How images reach nodes without an agent.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PodSteps {
    nodes: Selector,
    tools_image: String,
    /// The host's namespace, where the pods run and so where their pull Secret must be.
    #[serde(default = "default_namespace")]
    namespace: String,
}

fn default_namespace() -> String {
    "phasegate-system".into()
}

impl PodSteps {
    pub fn validate(&self) -> Result<()> {
        pod::validate_tools(&self.tools_image)
    }
}

pub fn plan(settings: &Settings, template: &Template, node: &Node, staged: bool) -> Result<Vec<Step>> {
    let check = settings.check(&template.check_items());
    let secret = template.secret().map_err(Error::new)?.or(settings.pull_secret().map_err(Error::new)?);
    let Some(pods) = settings.pod_steps.as_ref().filter(|pods| pods.nodes.matches(node)) else {
        if settings.uses_cloudcore() {
            return Ok(delivered_steps(template, secret, node, staged));
        }
        let mut input = Pull::new(template.images());
        input.retries = template.retries();
        let pull = Step::agent(step::PULL, input);
        return Ok(vec![Step::agent(step::CHECK, check), secret.into_iter().fold(pull, Step::with_secret)]);
    };

    let mut pull = pod::pull(&pods.tools_image, &template.images());
    if let Some(secret) = secret {
        if secret.namespace != pods.namespace {
            bail!("this node pulls with a pod, which cannot use the Secret {secret}: put it in {}", pods.namespace);
        }
        pull["imagePullSecrets"] = json!([{"name": secret.name}]);
    }
    let tries = (0..=template.retries()).map(|retry| {
        let name = if retry == 0 { step::PULL.into() } else { format!("{}-{}", step::PULL, retry + 1) };
        let on_failure = if retry < template.retries() { Edge::Next } else { Edge::Fail };
        Step::pod(&name, pull.clone()).on_success(Edge::Succeed).on_failure(on_failure)
    });
    Ok([Step::pod(step::CHECK, pod::check(&pods.tools_image, &check))].into_iter().chain(tries).collect())
}

/// edgecore checks and pulls in one job, so only a staged job has a check of its own.
fn delivered_steps(template: &Template, secret: Option<SecretRef>, node: &Node, staged: bool) -> Vec<Step> {
    let check = staged.then(|| cloudcore::pull_step(step::CHECK, json!({"checkItems": template.check_items()}), node));
    let fields = json!({
        "images": template.images(),
        "checkItems": if staged { Vec::new() } else { template.check_items() },
        "retryTimes": template.retries(),
        "imageSecrets": secret.as_ref().map(ToString::to_string).unwrap_or_default(),
    });
    let pull = secret.into_iter().fold(cloudcore::pull_step(step::PULL, fields, node), Step::with_secret);
    check.into_iter().chain([pull]).collect()
}

/// An agent and edgecore report on each image. A pod only shows that all of `images` arrived, or names some that did not.
pub fn image_status(node: &NodeProgress, images: &[String]) -> Vec<ImageStatus> {
    let Some(last) = node.results.iter().rfind(|result| result.name.starts_with(step::PULL)) else { return Vec::new() };
    let status = |image, present: bool, reason| ImageStatus {
        image,
        status: Some(present.into()),
        reason,
        ..ImageStatus::default()
    };
    let pulled = Pulled::deserialize(&last.output).unwrap_or_default().images;
    if !pulled.is_empty() {
        return pulled.into_iter().map(|pulled| status(pulled.image, pulled.present, pulled.reason)).collect();
    }
    let present = last.outcome == StepOutcome::Succeeded;
    let known = images.iter().filter(|image| present || last.message.contains(&format!("\"{image}\"")));
    known.map(|image| status(image.clone(), present, String::new())).collect()
}
