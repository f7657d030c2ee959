//! Makes a copy of a finished job for the nodes that failed.

use phasegate_api::names::annotation::{RETRY_OF, ROLLOUT};
use phasegate_api::steering::Verb;
use phasegate_api::{JobRef, yaml};
use phasegate_contract::{Cause, NodeProgress, NodeState, Wave};
use phasegate_install::request::RequestError;
use phasegate_rollout::RolloutState;
use serde_json::{Map, Value, json};

use crate::children;
use crate::copy::{self, Created, Origin};
use crate::job::{self, Job, check_name};
use crate::revert::drop_idle_waves;
use crate::set::set_keys;
use crate::signature::Signature;
use crate::words::count_nodes;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "{0} chooses by itself which nodes are due, so it cannot be run on all; its kind's page says what makes a node due"
    )]
    OnlyWhatIsDue(Box<JobRef>),
    #[error("{0} is gone or no longer served, so there is nothing to copy")]
    Gone(Box<JobRef>),
    #[error("{0} has not ended; wait for it, or cancel it first")]
    NotEnded(Box<JobRef>),
    #[error("{parent} has made {job}, and would not count a copy's results; run `phasegate job retry {parent}`")]
    HasParent { job: Box<JobRef>, parent: String },
    #[error("plugin {0} does not say where a job names its nodes")]
    NoNodeFields(String),
    #[error("no node of {job} failed{}", unfinished_hint(*unfinished))]
    NothingFailed { job: Box<JobRef>, unfinished: usize },
    #[error(
        "a newer job has changed the only nodes that {0} failed on, and a retry might undo that; create a job for them"
    )]
    OnlySuperseded(Box<JobRef>),
    #[error("{kind} {name} exists already; retry that one, or give --name")]
    Exists { kind: String, name: String },
    #[error(transparent)]
    Copy(#[from] copy::Error),
    #[error(transparent)]
    Job(#[from] job::Error),
    #[error(transparent)]
    Request(#[from] RequestError),
}

/// The end of a message that points out the unfinished nodes that a retry leaves out. It is empty if there are none.
pub fn unfinished_hint(unfinished: usize) -> String {
    match unfinished {
        0 => String::new(),
        _ => format!("; --unfinished also takes {} that it did not finish", count_nodes(unfinished)),
    }
}

/// A copy would be the newest job of all, and so would undo the work of the one that superseded the node.
pub(crate) fn is_worth_retrying(node: &NodeProgress) -> bool {
    node.state.is_failure() && node.cause != Some(Cause::Superseded)
}

#[derive(Default)]
pub struct Options {
    /// Also take the nodes that the job stopped before finishing.
    pub with_unfinished: bool,
    /// The copy's name. The default is the job's with `-retry-1`, and so on.
    pub name: Option<String>,
}

/// A copy that is ready to be created.
pub struct Retry {
    pub name: String,
    pub nodes: Vec<String>,
    /// How many unfinished nodes the copy leaves out.
    pub unfinished: usize,
    /// The failed nodes that it leaves out, because a newer job has changed them.
    pub superseded: Vec<String>,
    /// The keys of the policy that it has as `job set` left them.
    pub kept: Vec<&'static str>,
    pub copy: Value,
    origin: Origin,
}

impl Retry {
    /// Makes the copy. It changes nothing in the cluster.
    pub async fn prepare(job: &Job, Options { with_unfinished, name }: Options) -> Result<Self, Error> {
        let reference = &job.reference;
        let (Some(served), Some(object)) = (&job.served, &job.object) else {
            return Err(Error::Gone(reference.clone().into()));
        };
        if let Some(parent) = children::parent(job).await? {
            return Err(Error::HasParent { job: reference.clone().into(), parent });
        }
        let state = job.rollout_state().await?.ok_or_else(|| job.why_no_rollout())?;
        if state.rollout().conclusion().is_none() {
            return Err(Error::NotEnded(reference.clone().into()));
        }
        let fields = served.kind.node_fields.as_ref().ok_or_else(|| Error::NoNodeFields(served.plugin.clone()))?;

        let is_wanted =
            |node: &NodeProgress| is_worth_retrying(node) || (with_unfinished && node.state == NodeState::Cancelled);
        let nodes: Vec<String> = state.nodes().filter(is_wanted).map(|node| node.name).collect();
        let is_left_out = |node: &NodeProgress| node.state.is_failure() && !is_wanted(node);
        let superseded: Vec<String> = state.nodes().filter(is_left_out).map(|node| node.name).collect();
        let unfinished = if with_unfinished { 0 } else { state.summary().totals.cancelled as usize };
        if nodes.is_empty() && !superseded.is_empty() && unfinished == 0 {
            return Err(Error::OnlySuperseded(reference.clone().into()));
        } else if nodes.is_empty() {
            return Err(Error::NothingFailed { job: reference.clone().into(), unfinished });
        }
        let name = name.unwrap_or_else(|| next_name(&reference.name));
        check_name(&name)?;
        let mut copy = copy::for_nodes(object, &name, fields, &nodes)?;
        copy["metadata"]["annotations"][RETRY_OF] = reference.name.as_str().into();
        let kept = fit_policy(&mut copy, &state, &nodes);
        copy::take_authorship(&job.client, &mut copy).await?;
        let origin =
            Origin { api: served.api(&job.client, reference.namespace.as_deref()), original: reference.clone() };
        Ok(Self { name, nodes, unfinished, superseded, kept, copy, origin })
    }

    pub async fn commit(&self, signature: &Signature) -> Result<Created, Error> {
        let created = self.origin.create(&self.copy, Verb::Retry, signature).await?;
        created.ok_or_else(|| Error::Exists { kind: self.origin.original.kind.clone(), name: self.name.clone() })
    }
}

/// Gives a copy's policy what `job set` changed in the job's, and returns those keys. Where the job's annotation was
/// edited after it was planned, the edit stands.
fn fit_policy(copy: &mut Value, state: &RolloutState, nodes: &[String]) -> Vec<&'static str> {
    let read = |job: &Value| -> Option<Map<String, Value>> {
        yaml::one(job["metadata"]["annotations"][ROLLOUT].as_str().unwrap_or_default()).ok()
    };
    let spec = &state.rollout().spec;
    let Some((written, planned)) = read(copy).zip(read(&spec.frozen_job)) else { return Vec::new() };
    let kept: Vec<_> = set_keys(state.rollout()).filter(|&key| written.get(key) == planned.get(key)).collect();
    let (mut policy, mut ended_with) = (written.clone(), json!(spec.policy));
    // The operator's waves come by themselves, and one that was cut short stood for nodes that have had their turn.
    let own = spec.policy.waves.iter().zip(&spec.waves).filter(|(_, pool)| !pool.required && !pool.cut_short);
    ended_with["waves"] = own.map(|(wave, _)| json!(wave)).collect();
    for &key in &kept {
        match &ended_with[key] {
            Value::Null => policy.remove(key),
            value => policy.insert(key.into(), value.clone()),
        };
    }
    if let Some(Ok(mut waves)) = policy.get("waves").cloned().map(serde_json::from_value::<Vec<Wave>>) {
        let before = waves.len();
        drop_idle_waves(&mut waves, state, nodes);
        if waves.len() < before {
            policy["waves"] = json!(waves);
        }
    }
    if policy != written {
        copy["metadata"]["annotations"][ROLLOUT] = yaml::to_string(&policy).into();
    }
    kept
}

/// The same job always gives the same name, so a repeated command cannot start the work twice.
fn next_name(name: &str) -> String {
    let numbered = name.rsplit_once("-retry-").and_then(|(base, number)| Some((base, number.parse::<u32>().ok()?)));
    let (base, number) = numbered.unwrap_or((name, 0));
    copy::with_suffix(base, &format!("-retry-{}", u64::from(number) + 1))
}

#[cfg(test)]
mod tests {
    use phasegate_api::names::annotation::SET_KEYS;
    use phasegate_api::{NodeRollout, NodeRolloutSpec, NodeTask};

    use super::*;

    #[test]
    fn a_copy_has_what_job_set_changed_unless_an_edit_has_changed_it_again() {
        let job = |policy: &str| json!({"metadata": {"annotations": {ROLLOUT: policy}}});
        let policy = yaml::one("{concurrency: 1, timeout: 9s, windows: [{start: '02:00', end: '03:00'}]}").unwrap();
        let spec = NodeRolloutSpec { frozen_job: job("concurrency: 5"), policy, ..Default::default() };
        let mut rollout = NodeRollout::new("a", spec);
        rollout.metadata.annotations = Some([(SET_KEYS.into(), "concurrency,windows".into())].into());
        let state = RolloutState::new(rollout, Vec::<NodeTask>::new());
        let retried = |written| {
            let mut copy = job(written);
            let kept = fit_policy(&mut copy, &state, &[]);
            let policy: Value = yaml::one(copy["metadata"]["annotations"][ROLLOUT].as_str().unwrap()).unwrap();
            assert_eq!((&policy["windows"][0]["start"], policy.get("timeout")), (&json!("02:00"), None));
            (kept, policy["concurrency"].clone())
        };
        assert_eq!(retried("concurrency: 5"), (vec!["concurrency", "windows"], json!("1")));
        assert_eq!(retried("concurrency: 3"), (vec!["windows"], json!(3)));
    }

    #[test]
    fn names_count_up_and_stay_within_the_limit() {
        assert_eq!([next_name("a"), next_name("a-retry-9")], ["a-retry-1", "a-retry-10"]);
        assert_eq!(next_name(&"a".repeat(253)).len(), 253);
    }
}
