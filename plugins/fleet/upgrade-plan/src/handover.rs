//! Whether system-upgrade-controller still runs, and what it had not finished when it stopped.

use phasegate_sdk::{
    Context, Decision, Duration, Hold, Kind, Needs, Node, Object, ObjectRef, Query, ResourceGrant, Result, Timestamp,
    Value, Verb, json,
};

use crate::settings::Settings;
use crate::spec::Spec;
use crate::{PlanObject, names, nodes, rollout};

/// A controller that shows in no other way makes its next Job well within this time of its last.
const QUIET_FOR: Duration = Duration::from_secs(10);

type Found = Object<Value, Value>;

fn deployments() -> Query {
    Query::all(Kind::new("apps/v1", "Deployment"))
}

/// The pods of Plans have the controller's label too.
fn controller_pods() -> Query {
    Query::all(Kind::new("v1", "Pod")).labels(format!("{},!{}", names::CONTROLLER_LABEL, names::PLAN_LABEL))
}

fn leases() -> Query {
    Query::all(Kind::new("coordination.k8s.io/v1", "Lease"))
}

fn jobs() -> Query {
    Query::all(Kind::new("batch/v1", "Job")).labels(names::CONTROLLER_LABEL)
}

pub fn reads() -> [ResourceGrant; 4] {
    [deployments(), controller_pods(), leases(), jobs()]
        .map(|query| ResourceGrant::new(query.kind, &[Verb::List]).selecting(query.labels))
}

/// What shows that the controller runs in this namespace, if anything does.
pub fn running_controller(cx: &Context<Settings>, namespace: &str) -> Result<Option<Hold>> {
    let found = |query: Query| cx.list::<Found>(&query.namespace(namespace));
    let hold = |sign: String, until| {
        Some(Hold { reason: format!("system-upgrade-controller is still running, so no work is sent: {sign}"), until })
    };
    let is_up = |deployment: &Found| {
        let labels = &deployment.spec["template"]["metadata"]["labels"];
        labels.get(names::CONTROLLER_LABEL).is_some() && deployment.spec["replicas"] != 0
    };
    if let Some(deployment) = found(deployments())?.into_iter().find(is_up) {
        let command = format!("kubectl -n {namespace} scale deployment/{} --replicas=0", deployment.name());
        return Ok(hold(format!("`{command}` stops it"), None));
    }
    let may_run = |pod: &Found| pod.status["phase"] != "Succeeded" && pod.status["phase"] != "Failed";
    if let Some(pod) = found(controller_pods())?.into_iter().find(may_run) {
        return Ok(hold(format!("its pod {namespace}/{} has not stopped", pod.name()), None));
    }
    let name = &cx.settings().controller_name;
    let lapses_at =
        found(leases())?.into_iter().find(|lease| lease.name() == name).and_then(|Found { spec, .. }| {
            spec["holderIdentity"].as_str().filter(|holder| !holder.is_empty())?;
            Some(Duration::from_secs(spec["leaseDurationSeconds"].as_u64()?).after(time(&spec["renewTime"])?))
        });
    let lapses_at = lapses_at.filter(|time| cx.now() < *time);
    Ok(lapses_at.and_then(|time| hold(format!("it holds the Lease {namespace}/{name}"), Some(time))))
}

/// The controller's Jobs for one Plan. Kubernetes runs them to their end without it.
pub struct Leftovers(Vec<Leftover>);

struct Leftover {
    job: Found,
    node: String,
    /// `None` while it runs. One that was made paused never starts, so it ended when it was made.
    ended_at: Option<Timestamp>,
    has_succeeded: bool,
}

impl Leftovers {
    pub fn read(cx: &Context<Settings>, plan: &PlanObject, namespace: &str) -> Result<Self> {
        let query = jobs().namespace(namespace).labels(format!("{}={}", names::PLAN_LABEL, plan.name()));
        let leftover = |job: Found| {
            let conditions = job.status["conditions"].as_array().into_iter().flatten();
            let end = conditions
                .filter(|condition| condition["status"] == "True")
                .find(|condition| condition["type"] == "Complete" || condition["type"] == "Failed");
            let paused_at = job.metadata.creation_timestamp.filter(|_| job.spec["parallelism"] == 0);
            Leftover {
                node: job.label(names::NODE_LABEL).unwrap_or_default().into(),
                ended_at: paused_at.or(end.and_then(|end| time(&end["lastTransitionTime"]))),
                has_succeeded: end.is_some_and(|end| end["type"] == "Complete"),
                job,
            }
        };
        Ok(Self(cx.list(&query)?.into_iter().map(leftover).collect()))
    }

    /// When the last of them ended.
    pub fn ended_at(&self) -> Option<Timestamp> {
        self.0.iter().filter_map(|leftover| leftover.ended_at).max()
    }

    /// Why the Plan cannot be taken over yet. `taken_over` is what [`Self::ended_at`] was when it last was.
    pub fn hold(&self, spec: &Spec, taken_over: Option<Timestamp>, now: Timestamp) -> Option<Hold> {
        let hold = |what: String, until| Hold { reason: format!("system-upgrade-controller's {what}"), until };
        if let Some(Leftover { job, node, .. }) = self.0.iter().find(|leftover| leftover.ended_at.is_none()) {
            return Some(hold(format!("Job {} is still at work on node {node}", job.name()), None));
        }
        let rest = rollout::delay(spec).ok().flatten().unwrap_or_default().max(QUIET_FOR);
        let until = self.ended_at().filter(|_| self.ended_at() > taken_over).map(|time| rest.after(time))?;
        (now < until)
            .then(|| hold(format!("last Job has just ended, so the next node waits until {until}"), Some(until)))
    }

    /// Labels each node on which a Job has succeeded since `taken_over`. The controller takes a node out of `applying`
    /// once it has labelled it, so one that is not there has lost its label since.
    pub fn label_nodes(
        &self,
        cx: &Context<Settings>,
        plan: &PlanObject,
        spec: &Spec,
        taken_over: Option<Timestamp>,
    ) -> Result<Decision> {
        let (mut decision, key) = (Decision::default(), names::hash_label(plan.name()));
        for Leftover { job, node, .. } in self.0.iter().filter(|it| it.has_succeeded && it.ended_at > taken_over) {
            let node: Option<Node> = cx.get(&Node::kind(), None, node)?;
            let (Some(node), Some(hash)) = (node, job.label(&key).filter(|hash| *hash == plan.status.latest_hash))
            else {
                continue;
            };
            let is_due = !node.label(&key).is_some_and(|label| label == hash || label == names::DISABLED);
            if is_due && plan.status.applying.iter().any(|name| name == nodes::hostname(&node)) {
                let labels = rollout::done_labels(plan, spec, &plan.status.latest_version, hash);
                let target = ObjectRef { resource_version: String::new(), ..node.reference() };
                decision.patch(target, json!({"metadata": {"labels": labels}}));
            }
        }
        Ok(decision)
    }

    /// Nothing shows whether a Job made its node's cordon or found it there, so the cordon is not ours to lift.
    pub fn report_cordons(&self, cx: &Context<Settings>, spec: &Spec, decision: &mut Decision) -> Result<()> {
        let cordons = spec.cordon || spec.drain.is_some();
        for Leftover { node: name, .. } in self.0.iter().filter(|it| cordons && it.job.spec["parallelism"] != 0) {
            let node: Option<Node> = cx.get(&Node::kind(), None, name)?;
            if node.is_some_and(|node| node.spec.unschedulable && node.annotation(names::CORDONED_BY).is_none()) {
                let reason =
                    format!("it is cordoned after a Job of system-upgrade-controller; `kubectl uncordon {name}`");
                decision.wait_for(Needs::Repair, name, reason);
            }
        }
        Ok(())
    }
}

fn time(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok()
}
