//! What the operator sets for a kind.

use phasegate_sdk::actions::Check;
use phasegate_sdk::{Error, LabelSelector, Node, Result, SecretRef, Verdict, bail};
use serde::Deserialize;

const EDGE_NODES: &str = "node-role.kubernetes.io/edge=";

/// `Pods` is the kind's own settings for pod steps.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Settings<Pods> {
    /// KubeEdge's edge nodes if absent.
    eligible_nodes: Option<Selector>,
    /// The use of a resource above which a check fails. The agent's own thresholds if absent.
    max_usage_percent: Option<f64>,
    /// The login for the kind's images, as `namespace/name`.
    #[serde(default)]
    pull_secret: String,
    pub pod_steps: Option<Pods>,
    #[serde(default)]
    delivery: Delivery,
}

/// Who does the work on the nodes that `podSteps` does not choose.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Delivery {
    #[default]
    Agent,
    Cloudcore,
}

/// A label selector as kubectl takes it.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Selector(LabelSelector);

impl TryFrom<String> for Selector {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse().map(Self)
    }
}

impl Selector {
    pub fn matches(&self, node: &Node) -> bool {
        self.0.matches(&node.metadata.labels)
    }
}

/// Reads `namespace/name`, or nothing. `field` is where the user wrote it.
pub fn secret_named(text: &str, field: &str) -> Result<Option<SecretRef>, String> {
    let is_name = |text: &str| crate::image::is_made_of(text, ".-") && text.starts_with(char::is_alphanumeric);
    match text.split_once('/') {
        None if text.is_empty() => Ok(None),
        Some((namespace, name)) if is_name(namespace) && is_name(name) => {
            Ok(Some(SecretRef { namespace: namespace.into(), name: name.into() }))
        }
        _ => Err(format!("pull secret format is not correct: write {field} as namespace/name")),
    }
}

impl<Pods> Settings<Pods> {
    pub fn validate(&self) -> Result<()> {
        if self.max_usage_percent.is_some_and(|percent| !(0.0..=100.0).contains(&percent)) {
            bail!("maxUsagePercent must be from 0 to 100");
        }
        if self.max_usage_percent.is_some() && self.uses_cloudcore() && self.pod_steps.is_none() {
            bail!("maxUsagePercent has no effect with delivery: cloudcore, as edgecore has its own limit; remove it");
        }
        self.pull_secret().map(drop).map_err(Error::new)
    }

    pub fn uses_cloudcore(&self) -> bool {
        self.delivery == Delivery::Cloudcore
    }

    pub fn check_delivery(&self, is_served_as: bool) -> Result<()> {
        if self.uses_cloudcore() && !is_served_as {
            return Err(Error::new(crate::cloudcore::NEEDS_SERVE_AS));
        }
        Ok(())
    }

    pub fn pull_secret(&self) -> Result<Option<SecretRef>, String> {
        secret_named(&self.pull_secret, "pullSecret")
    }

    pub fn check(&self, items: &[String]) -> Check {
        let mut check = Check::new(items);
        check.max_usage_percent = self.max_usage_percent;
        check
    }

    /// A staged job leaves out the nodes that any other job counts as failures.
    pub fn verdict(&self, node: &Node, staged: bool) -> Verdict {
        match self.why_ineligible(node) {
            Some(reason) if staged => Verdict::Skip(reason),
            Some(reason) => Verdict::Reject(reason),
            None if staged && node.ready() == Some(false) => Verdict::Skip("the node is not ready".into()),
            None => Verdict::Accept,
        }
    }

    /// The eligible nodes, unless they are KubeEdge's.
    pub fn other_fleet(&self) -> Option<&Selector> {
        self.eligible_nodes.as_ref().filter(|selector| selector.0.to_string() != EDGE_NODES)
    }

    fn why_ineligible(&self, node: &Node) -> Option<String> {
        match self.other_fleet() {
            Some(selector) if selector.matches(node) => None,
            Some(Selector(selector)) => Some(format!("the node does not match the setting eligibleNodes ({selector})")),
            None if node.label(EDGE_NODES.trim_end_matches('=')) == Some("") => None,
            None => Some("the node is not an edge node".into()),
        }
    }
}
