//! The cluster and the jobs that a history starts with.

use std::fmt;

use fastrand::Rng;
use jiff::Timestamp;
use phasegate_contract::actions::{Action, Check, Confirm};
use phasegate_contract::{Edge, HostAction, NodeSelection, Plan, Stage, Step};
use serde_json::{Map, Value, json};

use crate::api::Resource;

/// Noon, UTC. Every window that a scenario uses opens within minutes of it, or on some nodes an hour later.
pub const START: Timestamp = Timestamp::constant(1_800_014_400, 0);
/// Midnight, long after every wait but those for a person, and before the windows close again.
pub const END: Timestamp = Timestamp::constant(1_800_057_600, 0);
pub const NAMESPACE: &str = "phasegate-system";
/// The label that topology limits use.
pub const ZONE: &str = "zone";
/// The label that names a node's time zone.
pub const TIME_ZONE: &str = "time-zone";
/// Each with the minutes that it is ahead of UTC at [`START`].
pub const TIME_ZONES: [(&str, i64); 3] = [("UTC", 0), ("Europe.Berlin", 60), ("Asia.Kolkata", 330)];
/// The step of each task that disturbs its node.
pub const CHANGE: &str = "Change";
pub const UNDO: &str = "Undo";
/// The step that skips its node, if that is one of [`UP_TO_DATE`].
pub const ASK: &str = "Ask";
pub const UP_TO_DATE: [&str; 3] = ["n0", "n1", "n4"];

/// Rollout policy by key, so that shrinking can take one key out at a time.
pub type PolicyKeys = Map<String, Value>;

#[derive(Clone, Debug)]
pub struct Scenario {
    pub nodes: Vec<NodePlan>,
    pub jobs: Vec<JobPlan>,
    /// `rollout` in the kind's configuration.
    pub operator: PolicyKeys,
    /// How many pods the disruption budget lets go.
    pub disruptions_allowed: u32,
    /// Whether the guard, while it is loaded, judges health.
    pub guard_judges_health: bool,
    /// Whether it is loaded from the start, and not only by a fault.
    pub guard_loaded: bool,
}

#[derive(Clone, Debug)]
pub struct NodePlan {
    pub name: String,
    pub zone: Option<&'static str>,
    pub time_zone: Option<&'static str>,
    pub pods: Vec<Workload>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workload {
    Plain,
    Budgeted,
    DaemonSet,
    Mirror,
}

#[derive(Clone, Debug)]
pub struct JobPlan {
    pub name: String,
    /// The tick at which the job is created.
    pub tick: u32,
    pub is_other_kind: bool,
    pub nodes: Vec<String>,
    pub stages: Vec<StagePlan>,
    pub policy: PolicyKeys,
}

#[derive(Clone, Copy, Debug)]
pub struct StagePlan {
    pub disruptive: bool,
    pub program: Program,
}

/// The steps that the plugin gives for a stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    Agent,
    ConfirmThenAgent,
    AskThenAgent,
    Pod,
    ApproveThenPod,
    AgentThenPod,
    /// Its orders need a status.
    Order,
    /// Its order starts as soon as it exists.
    PodThenEagerOrder,
}

pub fn pick<T: Clone>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())].clone()
}

impl Scenario {
    pub fn random(rng: &mut Rng) -> Self {
        let mut nodes: Vec<_> = (0..rng.usize(2..=6)).map(|index| NodePlan::random(format!("n{index}"), rng)).collect();
        let jobs: Vec<_> = (0..pick(rng, &[1, 2, 2, 3, 3])).map(|index| JobPlan::random(index, &nodes, rng)).collect();
        if jobs.iter().any(|job| job.policy.contains_key("drain")) {
            let kinds =
                [Workload::Plain, Workload::Budgeted, Workload::Budgeted, Workload::DaemonSet, Workload::Mirror];
            nodes.iter_mut().for_each(|node| node.pods = (0..rng.usize(..3)).map(|_| pick(rng, &kinds)).collect());
        }
        let (operator, disruptions_allowed) = (random_operator_policy(rng), pick(rng, &[0, 1, 100, 100]));
        Self {
            nodes,
            jobs,
            operator,
            disruptions_allowed,
            guard_judges_health: rng.bool(),
            guard_loaded: rng.u8(..4) == 0,
        }
    }

    /// About how many ticks the jobs take if nothing goes wrong.
    pub fn ticks(&self) -> u32 {
        self.jobs.iter().map(|job| 30 + 30 * (job.nodes.len() * job.stages.len()) as u32).sum()
    }
}

impl NodePlan {
    pub fn random(name: String, rng: &mut Rng) -> Self {
        Self { name, zone: random_zone(rng), time_zone: random_time_zone(rng), pods: Vec::new() }
    }
}

pub fn random_time_zone(rng: &mut Rng) -> Option<&'static str> {
    let [utc, berlin, kolkata] = TIME_ZONES.map(|(name, _)| Some(name));
    pick(rng, &[utc, berlin, berlin, berlin, kolkata, kolkata, Some("Nowhere"), None])
}

pub fn random_zone(rng: &mut Rng) -> Option<&'static str> {
    pick(rng, &[Some("a"), Some("a"), Some("a"), Some("b"), Some("b"), None])
}

pub fn random_operator_policy(rng: &mut Rng) -> PolicyKeys {
    let bounds = [
        ("concurrency", 60, pick(rng, &["1", "2", "50%"]).into()),
        ("failureTolerance", 50, pick(rng, &["0", "0.34", "0.5"]).into()),
        ("requireWaves", 25, true.into()),
    ];
    let bounds = some_keys(rng, bounds);
    let requires_waves = bounds.contains_key("requireWaves");
    let keys =
        [("topology", 40, random_topology(rng)), ("windows", 10, random_windows(rng)), ("bounds", 35, bounds.into())];
    let mut policy = some_keys(rng, keys);
    if requires_waves && policy.contains_key("bounds") {
        let wave = [("nodes", 100, 1.into()), ("soak", 50, "40s".into()), ("failureTolerance", 30, "0.5".into())];
        policy.insert("waves".into(), json!([some_keys(rng, wave)]));
    }
    policy
}

pub fn random_concurrency(rng: &mut Rng) -> Value {
    pick(rng, &["1", "2", "3", "50%", "100%"]).into()
}

pub fn random_tolerance(rng: &mut Rng) -> Value {
    pick(rng, &["0", "0.34", "0.5", "1"]).into()
}

/// No node is in zone c.
pub fn random_waves(rng: &mut Rng) -> Value {
    let count = pick(rng, &[1, 1, 2, 2, 3]);
    let wave = |_| {
        let keys = [
            ("nodes", 60, pick(rng, &["1", "1", "2", "50%"]).into()),
            ("selector", 45, format!("{ZONE}={}", pick(rng, &["a", "a", "b", "b", "c"])).into()),
            ("concurrency", 35, random_concurrency(rng)),
            ("failureTolerance", 35, random_tolerance(rng)),
            ("soak", 35, pick(rng, &["10s", "40s"]).into()),
            ("approval", 25, true.into()),
        ];
        some_keys(rng, keys)
    };
    (0..count).map(wave).collect()
}

fn random_topology(rng: &mut Rng) -> Value {
    json!([{"key": ZONE, "maxDisrupted": pick(rng, &["1", "1", "2", "50%"])}])
}

/// Any two of these overlap, so no job is shut out for good.
pub fn random_windows(rng: &mut Rng) -> Value {
    if rng.u8(..3) == 0 {
        let fallback = pick(rng, &[None, Some("UTC")]);
        let local =
            |(start, end)| json!({"start": start, "end": end, "timeZoneLabel": TIME_ZONE, "timeZone": fallback});
        return [pick(rng, &[("11:00", "12:01"), ("13:00", "13:01")]), ("13:03", "10:00")].map(local).into();
    }
    let (start, end) = pick(rng, &[("11:00", "12:01"), ("12:01", "12:02"), ("12:02", "12:04")]);
    json!([{"start": start, "end": end}, {"start": "12:10", "end": "10:00"}])
}

/// Keeps each key with its own chance, in percent.
fn some_keys(rng: &mut Rng, keys: impl IntoIterator<Item = (&'static str, u8, Value)>) -> PolicyKeys {
    let kept = keys.into_iter().filter(|(_, chance, _)| rng.u8(..100) < *chance);
    kept.map(|(key, _, value)| (key.into(), value)).collect()
}

impl JobPlan {
    fn random(index: usize, cluster: &[NodePlan], rng: &mut Rng) -> Self {
        let mut nodes: Vec<_> = cluster.iter().map(|node| node.name.clone()).collect();
        if rng.u8(..10) == 0 {
            nodes.push("absent".into());
        }
        rng.shuffle(&mut nodes);
        nodes.truncate(if rng.u8(..40) == 0 { 0 } else { rng.usize(1..=5) });
        let stages = (0..pick(rng, &[1, 1, 1, 2])).map(|_| StagePlan::random(rng)).collect();
        let canary = [
            ("nodes", 70, pick(rng, &["1", "2", "50%"]).into()),
            ("selector", 30, format!("{ZONE}=a").into()),
            ("soak", 40, "40s".into()),
            ("approval", 25, true.into()),
        ];
        let keys = [
            ("concurrency", 70, pick(rng, &["2", "2", "3", "50%"]).into()),
            ("failureTolerance", 65, pick(rng, &["0.34", "0.5", "1"]).into()),
            ("timeout", 80, "60s".into()),
            ("unavailable", 60, pick(rng, &["skip", "wait", "wait", "try"]).into()),
            ("unavailableDeadline", 90, "3m".into()),
            ("superseded", 60, pick(rng, &["skip", "run", "run"]).into()),
            ("orderBy", 10, ZONE.into()),
            ("canary", 30, some_keys(rng, canary).into()),
            ("waves", 45, random_waves(rng)),
            ("topology", 25, random_topology(rng)),
            ("windows", 15, random_windows(rng)),
            ("healthGate", 25, json!({"stableFor": pick(rng, &["5s", "25s"]), "timeout": "40s"})),
            ("drain", 30, json!({"timeout": "6s", "keepFailedCordoned": rng.bool()})),
        ];
        let tick = if index == 0 { 0 } else { rng.u32(..60 * index as u32) };
        Self {
            name: format!("job{index}"),
            tick,
            is_other_kind: rng.bool(),
            nodes,
            stages,
            policy: some_keys(rng, keys),
        }
    }

    pub fn plan(&self) -> Plan {
        let stage = |(index, it): (usize, &StagePlan)| Stage {
            disruptive: it.disruptive,
            ..Stage::harmless(&stage_name(index))
        };
        Plan::new(NodeSelection::Names(self.nodes.clone()), self.stages.iter().enumerate().map(stage).collect())
    }

    pub fn program(&self, stage: &str) -> Option<Program> {
        (0..self.stages.len()).find(|index| stage_name(*index) == stage).map(|index| self.stages[index].program)
    }
}

fn stage_name(index: usize) -> String {
    format!("s{index}")
}

impl StagePlan {
    fn random(rng: &mut Rng) -> Self {
        use Program::*;
        let programs = [Agent, Agent, Agent, Agent, Agent, ConfirmThenAgent, Pod, Pod, ApproveThenPod, AgentThenPod];
        let programs = [&programs[..], &[Order, Order, PodThenEagerOrder, AskThenAgent, AskThenAgent]].concat();
        Self { disruptive: rng.u8(..4) > 0, program: pick(rng, &programs) }
    }
}

impl Program {
    pub fn steps(self, node: &str) -> Vec<Step> {
        let agent = |name, action| Step::custom(name, action, Value::Null);
        let pod = |name| Step::pod(name, json!({"containers": [{"name": "step", "image": "step"}]}));
        let order = |name, eager: bool| {
            let (api_version, kind) = (Resource::Order.api_version(), Resource::Order.kind());
            let object = json!({"apiVersion": api_version, "kind": kind, "spec": {"nodeName": node, "eager": eager}});
            Step::object(name, object, if eager { Value::Null } else { json!({"phase": "Pending"}) })
        };
        let change = |step: Step| step.on_success(Edge::Succeed).on_failure(Edge::Next);
        let undo = |step: Step| step.on_success(Edge::Fail).cleanup();
        match self {
            Self::Agent => vec![change(agent(CHANGE, "change")), undo(agent(UNDO, "undo"))],
            Self::ConfirmThenAgent => vec![agent("Confirm", Confirm::NAME), agent(CHANGE, "change")],
            Self::AskThenAgent => {
                vec![agent(ASK, "ask").may_skip(), change(agent(CHANGE, "change")), undo(agent(UNDO, "undo"))]
            }
            Self::Pod => vec![change(pod(CHANGE)), undo(pod(UNDO))],
            Self::ApproveThenPod => vec![Step::host("Confirm", HostAction::Approval), pod(CHANGE)],
            Self::AgentThenPod => vec![agent("Check", Check::NAME), change(pod(CHANGE)), undo(agent(UNDO, "undo"))],
            Self::Order => vec![change(order(CHANGE, false)), undo(order(UNDO, false))],
            Self::PodThenEagerOrder => vec![pod("Check").preparation(), change(order(CHANGE, true)), undo(pod(UNDO))],
        }
    }
}

impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for NodePlan { name, zone, time_zone, pods } in &self.nodes {
            let [zone, time_zone] = [zone, time_zone].map(|it| it.unwrap_or("none"));
            writeln!(f, "node {name}: zone {zone}, time zone {time_zone}, pods {pods:?}")?;
        }
        writeln!(f, "the guard is loaded: {}, and judges health: {}", self.guard_loaded, self.guard_judges_health)?;
        writeln!(f, "operator's policy: {}", Value::from(self.operator.clone()))?;
        writeln!(f, "the disruption budget lets {} pods go", self.disruptions_allowed)?;
        for JobPlan { name, is_other_kind, nodes, stages, policy, .. } in &self.jobs {
            let stage =
                |it: &StagePlan| format!("{:?}{}", it.program, if it.disruptive { " (disruptive)" } else { "" });
            let stages = stages.iter().map(stage).collect::<Vec<_>>().join(", ");
            let name = if *is_other_kind { format!("{name}, of the other kind") } else { name.clone() };
            writeln!(f, "{name}: nodes [{}], stages [{stages}], {}", nodes.join(", "), Value::from(policy.clone()))?;
        }
        Ok(())
    }
}
