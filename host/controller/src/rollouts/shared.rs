//! What all workers share: the fleet, the ledger, and a mailbox each for the changes that concern them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::task::{Context, Poll};

use jiff::Timestamp;
use phasegate_api::{NodeRollout, NodeTask, TaskPhase, names};
use phasegate_cluster::{Change, Object, Store};
use phasegate_rollout::{Fleet, Ledger, NodeFacts};
use serde_json::json;
use tokio::sync::Notify;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::Instant;

use super::Stores;
use super::pods::StepPod;

/// A NodeTask as stored and as parsed.
#[derive(Clone)]
pub struct Task {
    pub object: Arc<Object>,
    pub task: Arc<NodeTask>,
    /// When we first saw this version.
    pub seen: Instant,
}

impl Task {
    /// A task whose steps or results cannot be read still holds its slot and its node, and ends Unknown.
    pub fn read(object: Arc<Object>) -> Option<Self> {
        let parsed = serde_json::from_str::<NodeTask>(&object.json()).or_else(|error| {
            let mut value = object.value();
            let message = format!("the task cannot be read: {error}");
            let result =
                json!({"name": "", "outcome": "Unknown", "message": message, "finishedAt": Timestamp::UNIX_EPOCH});
            let spec = json!({"steps": [], "timeout": "5m", "deadline": null});
            json_patch::merge(
                &mut value,
                &json!({"spec": spec, "status": {"results": [result], "stepStartedAt": null}}),
            );
            serde_json::from_value(value)
        });
        let mut task =
            parsed.inspect_err(|error| tracing::warn!(task = object.name, %error, "ignoring a NodeTask")).ok()?;
        if !task.holds_node() {
            // Thousands of these stay for as long as their job does, and nothing reads their steps again.
            task.spec.steps = Vec::new();
            (task.metadata.labels, task.metadata.finalizers) = (None, None);
        }
        Some(Self { object, task: Arc::new(task), seen: Instant::now() })
    }
}

/// The changes that a worker has yet to see. `None` stands for an object that is gone.
#[derive(Default)]
pub struct Mail {
    pub rollout: Option<Option<Arc<Object>>>,
    pub tasks: Vec<(String, Option<Task>)>,
    pub pods: BTreeMap<String, Option<StepPod>>,
}

impl Mail {
    pub fn is_empty(&self) -> bool {
        self.rollout.is_none() && self.tasks.is_empty() && self.pods.is_empty()
    }
}

#[derive(Default)]
pub struct Mailbox {
    pub mail: Mail,
    waker: Arc<Notify>,
}

type Route = fn(&mut Shared, Change);

pub struct Shared {
    pub fleet: Fleet,
    pub ledger: Ledger,
    /// By job UID.
    pub mailboxes: HashMap<String, Mailbox>,
    /// Mailboxes that have no worker yet.
    pub newcomers: Vec<(String, Arc<Notify>)>,
    /// By task name.
    pub phases: HashMap<String, TaskPhase>,
    pub tasks_changed: bool,
    pub nodes_changed: bool,
    ledger_changes: u64,
    tasks: Arc<Store>,
    sources: [(UnboundedReceiver<Change>, Route); 4],
}

impl Shared {
    pub fn new(stores: &Stores) -> Self {
        Self {
            fleet: Fleet::default(),
            ledger: Ledger::default(),
            mailboxes: HashMap::new(),
            newcomers: Vec::new(),
            phases: HashMap::new(),
            tasks_changed: false,
            nodes_changed: false,
            ledger_changes: 0,
            tasks: stores.tasks.clone(),
            sources: [
                (stores.nodes.changes(), Self::route_node),
                (stores.rollouts.changes(), Self::route_rollout),
                (stores.tasks.changes(), Self::route_task),
                (stores.pods.changes(), Self::route_pod),
            ],
        }
    }

    /// Takes in one queued change, and says whether there was one. If not, `context` is woken by the next.
    pub fn take_change(&mut self, mut context: Option<&mut Context<'_>>) -> bool {
        let next = self.sources.iter_mut().find_map(|(changes, route)| {
            // `poll_recv` alone stops early when the task's budget is spent, and a part of a list is not a safe view.
            let change = changes.try_recv().ok().or_else(|| match changes.poll_recv(context.as_deref_mut()?) {
                Poll::Ready(change) => change,
                Poll::Pending => None,
            });
            Some((change?, *route))
        });
        next.map(|(change, route)| route(self, change)).is_some()
    }

    /// Wakes the rollouts that were refused a node, if anything has been freed since.
    pub fn wake_waiting(&mut self) {
        if std::mem::replace(&mut self.ledger_changes, self.ledger.changes()) != self.ledger_changes {
            self.wake(self.ledger.waiting());
        }
    }

    fn wake<'a>(&self, job_uids: impl IntoIterator<Item = &'a str>) {
        job_uids.into_iter().filter_map(|uid| self.mailboxes.get(uid)).for_each(|mailbox| mailbox.waker.notify_one());
    }

    fn mail_for(&mut self, job_uid: &str) -> &mut Mail {
        let mailbox = self.mailboxes.entry(job_uid.into()).or_insert_with(|| {
            let mailbox = Mailbox::default();
            self.newcomers.push((job_uid.into(), mailbox.waker.clone()));
            mailbox
        });
        mailbox.waker.notify_one();
        &mut mailbox.mail
    }

    fn route_node(&mut self, Change { old, new }: Change) {
        let Some(name) = new.as_ref().or(old.as_ref()).map(|node| node.name.clone()) else { return };
        let before = self.fleet.get(&name).cloned();
        match new.as_ref().map(|node| NodeFacts::parse(&node.json(), Timestamp::now())) {
            Some(Ok(node)) => self.fleet.insert(node),
            Some(Err(error)) => tracing::warn!(node = name, %error, "cannot read a Node"),
            None => self.fleet.remove(&name),
        }
        self.nodes_changed = true;
        self.wake(self.ledger.jobs_on(&name));
        if old.as_ref().map(|node| &node.labels) != new.as_ref().map(|node| &node.labels) {
            self.wake(self.ledger.waiting());
        }
        let cordoner = before.and_then(|node| self.tasks.peek(None, node.cordoned_by.as_ref()?));
        self.wake(cordoner.as_deref().and_then(job_uid));
    }

    fn route_rollout(&mut self, Change { old, new }: Change) {
        let job_of = |object: &Arc<Object>| match object.view::<NodeRollout>() {
            // A copy under another name must not drive the job.
            Ok(rollout) => {
                (object.name == NodeRollout::name_for(&rollout.spec.job)).then(|| rollout.spec.job.uid.clone())
            }
            Err(_) => job_uid(object).map(str::to_owned),
        };
        if let Some(uid) = old.as_ref().and_then(job_of) {
            self.mail_for(&uid).rollout = Some(None);
        }
        if let Some(uid) = new.as_ref().and_then(job_of) {
            self.mail_for(&uid).rollout = Some(new);
        }
    }

    fn route_task(&mut self, Change { old, new }: Change) {
        self.tasks_changed = true;
        let gone = old.filter(|old| new.as_ref().is_none_or(|new| new.uid != old.uid));
        if let Some(Task { object, task, .. }) = gone.and_then(Task::read) {
            self.ledger.forget(&task);
            self.phases.remove(&object.name);
            self.mail_for(&task.spec.job.uid).tasks.push((object.name.clone(), None));
        }
        if let Some(task) = new.and_then(Task::read) {
            self.ledger.observe(&task.task);
            let (spec, phase) = (&task.task.spec, task.task.phase());
            let before = self.phases.insert(task.object.name.clone(), phase);
            // The reason may quote a step's output, so it stays in the task.
            if phase.is_final() && before.is_some_and(|before| before != phase) {
                tracing::info!(job = %spec.job, node = spec.node_name, stage = spec.stage, %phase, "a task ended");
            }
            let uid = task.task.spec.job.uid.clone();
            self.mail_for(&uid).tasks.push((task.object.name.clone(), Some(task)));
        }
    }

    fn route_pod(&mut self, Change { old, new }: Change) {
        for (object, present) in [(old, false), (new, true)] {
            let Some(pod) = object.and_then(StepPod::read) else { continue };
            if let Some(uid) = job_uid(&pod.object).map(str::to_owned) {
                self.mail_for(&uid).pods.insert(pod.object.name.clone(), present.then_some(pod));
            }
        }
    }
}

fn job_uid(object: &Object) -> Option<&str> {
    object.labels.get(names::label::JOB_UID).map(String::as_str)
}
