//! The fields with which every kind chooses its nodes and its pace.

use phasegate_sdk::{Amount, Duration, Error, LabelSelector, NodeSelection, Plan, Result, Unavailable, Value};
use serde::Deserialize;

use crate::Flow;

#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(schemars::JsonSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Targeting {
    /// The nodes to work on, in this order. Give this or labelSelector.
    node_names: Vec<String>,
    /// Chooses the nodes by label, once, when the job starts. Give this or nodeNames.
    #[cfg_attr(not(target_family = "wasm"), schemars(with = "Option<LabelSelector>"))]
    label_selector: Option<Value>,
    /// How many nodes work at once. Default 1.
    concurrency: i32,
    /// The time that one node may take, from when its work is sent. Default 300.
    timeout_seconds: i64,
    /// The share of nodes that may fail, from "0" to "1". Default "0.1".
    failure_tolerate: String,
    /// A common slip for nodeNames. A job that sets it fails and says so.
    nodes: Option<Value>,
    /// A common slip for labelSelector. A job that sets it fails and says so.
    node_selector: Option<Value>,
}

/// All that is wrong with a job, so that its user can fix it in one go.
#[derive(Debug, Default)]
pub struct Problems(Vec<String>);

impl Problems {
    /// The most problems that one message lists. More would only bury the first.
    const MAX_SHOWN: usize = 8;

    pub fn add(&mut self, problem: impl AsRef<str>) {
        if self.0.len() < Self::MAX_SHOWN {
            self.0.push(phasegate_sdk::truncate(problem.as_ref(), 400));
        }
    }

    pub fn note<T>(&mut self, result: Result<T, String>) -> Option<T> {
        result.map_err(|problem| self.add(problem)).ok()
    }

    pub fn check_items(&mut self, items: &[String]) {
        for item in items.iter().filter(|item| !["cpu", "mem", "disk"].contains(&item.as_str())) {
            self.add(format!("check item {item} not support: checkItems takes cpu, mem and disk"));
        }
    }
}

impl Targeting {
    /// The job's plan, or an error that lists `problems` and any in these fields.
    pub fn plan(&self, flow: &Flow, staged: bool, mut problems: Problems) -> Result<Plan> {
        let nodes = problems.note(self.selection());
        let tolerance = Some(&self.failure_tolerate)
            .filter(|text| !text.is_empty())
            .and_then(|text| problems.note(text.parse().map_err(|error| format!("failureTolerate: {error}"))));
        if self.timeout_seconds < 0 {
            problems.add(format!("timeoutSeconds is {}; it cannot be negative", self.timeout_seconds));
        }
        let Some(nodes) = nodes.filter(|_| problems.0.is_empty()) else {
            return Err(Error::new(problems.0.join("; ")));
        };

        let mut plan = Plan::new(nodes, flow.plan_stages(staged));
        plan.policy.concurrency = (self.concurrency > 0).then(|| Amount::Count(self.concurrency.unsigned_abs()));
        plan.policy.timeout =
            (self.timeout_seconds > 0).then(|| Duration::from_secs(self.timeout_seconds.unsigned_abs()));
        plan.policy.failure_tolerance = tolerance;
        plan.defaults.concurrency = Some(Amount::Count(1));
        plan.defaults.timeout = Some(Duration::from_secs(300));
        plan.defaults.failure_tolerance = "0.1".parse().ok();
        // v1alpha1 tries a node with no Ready condition. Its filter drops those that say they are not ready.
        plan.defaults.unavailable = staged.then_some(Unavailable::Try);
        Ok(plan)
    }

    fn selection(&self) -> Result<NodeSelection, String> {
        if self.nodes.is_some() {
            return Err("there is no field nodes; write nodeNames".into());
        }
        if self.node_selector.is_some() {
            return Err("there is no field nodeSelector; write labelSelector".into());
        }
        match (self.node_names.is_empty(), &self.label_selector) {
            (false, Some(_)) => Err("nodeNames and nodeSelector cannot be specified at the same time".into()),
            // KubeEdge's own definition drops a misspelt field unseen, so name the right ones.
            (true, None) => {
                Err("set the field nodeNames or labelSelector: nodeNames and nodeSelector cannot both be empty".into())
            }
            (false, None) => Ok(NodeSelection::Names(self.node_names.clone())),
            (true, Some(selector)) => LabelSelector::deserialize(selector)
                .map_err(|error| error.to_string())
                .and_then(|selector| selector.validate().map(|()| NodeSelection::Selector(selector)))
                .map_err(|error| format!("nodeSelector is invalid, err: {error}")),
        }
    }
}
