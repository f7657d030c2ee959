//! The rollout machine: it hands each event to the runs that it concerns, and gives each of those one pass.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use phasegate_api::{NodeRollout, NodeTask, TaskPhase};

use crate::cordons::CordonSweeper;
use crate::fleet::{Fleet, NodeChange, NodeFacts};
use crate::locks::Rank;
use crate::pass::{Config, Shared};
use crate::protocol::{Command, Event, Key, LogEntry, RequestId, Watched};
use crate::run::{Input, PassResult, Run};
use crate::run_id::RunId;
use crate::stored::StoredRollout;
use crate::tasks::{StepPod, read_task};
use crate::time::{Timers, earliest};

/// Every rollout of a cluster. The same events at the same times always give the same commands.
///
/// It stores nothing that cannot be read again from the API server, so a restart is a new machine's first step.
#[derive(Debug)]
pub struct Machine {
    shared: Shared,
    runs: BTreeMap<RunId, Run>,
    /// The runs that get a pass in this step.
    requeued: BTreeSet<RunId>,
    timers: Timers<RunId>,
    cordons: CordonSweeper,
    /// What is stored, by name, so that a deletion finds its run. A pod has its task's name and its place too.
    rollouts: HashMap<String, RunId>,
    tasks: HashMap<String, Arc<NodeTask>>,
    pods: HashMap<String, (RunId, String, String)>,
    task_counts: HashMap<TaskPhase, usize>,
}

impl Machine {
    pub fn new(config: Config) -> Self {
        Self {
            shared: Shared::new(config),
            runs: BTreeMap::new(),
            requeued: BTreeSet::new(),
            timers: Timers::default(),
            cordons: CordonSweeper::default(),
            rollouts: HashMap::new(),
            tasks: HashMap::new(),
            pods: HashMap::new(),
            task_counts: HashMap::new(),
        }
    }

    /// Takes in the events, in order, and gives all that is to be done about them and about the time.
    pub fn step(&mut self, now: Timestamp, events: impl IntoIterator<Item = Event>) -> Vec<Command> {
        events.into_iter().for_each(|event| self.route(event, now));
        self.requeued.extend(self.timers.take_due(now));
        loop {
            // A pass can free a node or a zone, which wakes the runs that wait for it.
            self.shared.locks.take_woken().into_iter().for_each(|run| self.tell(&run, Input::Locks));
            self.shared.turns.take_changed().into_iter().for_each(|(run, nodes)| self.tell(&run, Input::Turns(nodes)));
            let Some(run) = self.requeued.pop_first() else { break };
            self.pass(&run, now);
        }
        self.cordons.advance(&self.tasks, now, &mut self.shared);
        let wake_at = earliest([self.timers.next(), self.cordons.next_wake()]);
        self.shared.commands.extend(wake_at.map(Command::WakeAt));
        std::mem::take(&mut self.shared.commands)
    }

    pub fn fleet(&self) -> &Fleet {
        &self.shared.fleet
    }

    /// The stored task of this name.
    pub fn task(&self, name: &str) -> Option<&Arc<NodeTask>> {
        self.tasks.get(name)
    }

    /// The stored rollout of this name, if it can be read.
    pub fn rollout(&self, name: &str) -> Option<Arc<NodeRollout>> {
        self.runs.get(self.rollouts.get(name)?)?.rollout()
    }

    /// How many stored tasks are in each phase. A phase that has none is left out.
    pub fn task_counts(&self) -> &HashMap<TaskPhase, usize> {
        &self.task_counts
    }

    /// How many nodes are marked broken.
    pub fn broken_nodes(&self) -> usize {
        self.shared.locks.broken_nodes()
    }

    pub(crate) fn run(&self, id: &RunId) -> Option<&Run> {
        self.runs.get(id)
    }

    fn pass(&mut self, id: &RunId, now: Timestamp) {
        let Some(run) = self.runs.get_mut(id) else { return };
        match run.pass(now, &mut self.shared) {
            PassResult::Sleep(until) => self.timers.set(id, until),
            PassResult::Gone => {
                self.timers.set(id, None);
                self.runs.remove(id);
            }
        }
    }

    fn route(&mut self, event: Event, now: Timestamp) {
        match event {
            Event::Changed { kind, name, json } => {
                let read = match kind {
                    Watched::Node => self.node_changed(&name, json.as_deref(), now),
                    Watched::Rollout => self.rollout_changed(&name, json),
                    Watched::Task => self.task_changed(&name, json.as_deref()),
                    Watched::StepPod => self.pod_changed(&name, json.as_deref()),
                };
                if let Err(error) = read {
                    self.shared.commands.push(Command::Log(LogEntry::Ignored { kind, name, error: error.to_string() }));
                }
            }
            Event::PodsListed(result) => {
                self.shared.pods_unknown = result.err();
                self.runs.keys().cloned().collect::<Vec<_>>().iter().for_each(|run| self.tell(run, Input::PodsListed));
            }
            Event::Replied(RequestId { run: Some(run), key }, reply) => self.tell(&run, Input::Replied(key, reply)),
            Event::Replied(RequestId { run: None, key }, reply) => {
                if let Key::Node(node) = key {
                    self.cordons.replied(&node, &reply, now, &mut self.shared);
                }
            }
            Event::Answered(call, answer) => self.tell(&call.run.clone(), Input::Answered(call, answer)),
            Event::Stale(call) => self.tell(&call.run.clone(), Input::Stale(call)),
        }
    }

    /// Passes input to a run, if it still exists.
    fn tell(&mut self, id: &RunId, input: Input) {
        if let Some(run) = self.runs.get_mut(id) {
            run.inbox.push(input);
            self.requeued.insert(id.clone());
        }
    }

    /// Passes a stored object to its run, which the first of them starts.
    fn hand_over(&mut self, id: &RunId, input: Input) {
        self.runs.entry(id.clone()).or_insert_with(|| Run::new(id.clone()));
        self.tell(id, input);
    }

    fn node_changed(&mut self, name: &str, json: Option<&str>, now: Timestamp) -> serde_json::Result<()> {
        let Shared { fleet, locks, .. } = &mut self.shared;
        let old = fleet.get(name).cloned();
        match json {
            Some(json) => fleet.insert(NodeFacts::parse(json, now)?),
            None => fleet.remove(name),
        }
        let new = fleet.get(name).cloned();
        let (old, new) = (old.as_deref(), new.as_deref());
        let has_moved =
            old.map(|it| (&it.uid, &it.labels, &it.broken)) != new.map(|it| (&it.uid, &it.labels, &it.broken));
        if has_moved {
            locks.node_changed(old, new);
        }
        let has_gone_down = old.is_some_and(NodeFacts::is_ready) && !new.is_some_and(NodeFacts::is_ready);
        if has_moved || (has_gone_down && locks.is_overdue(name)) {
            self.unpark(name);
        }
        let cordoners: Vec<_> = [old, new].into_iter().filter_map(|node| node?.cordoned_by.as_ref()).collect();
        if !cordoners.is_empty() || [old, new].into_iter().flatten().any(|node| node.broken.is_some()) {
            self.cordons.requeue(name);
        }
        let Shared { locks, node_watchers, .. } = &self.shared;
        let of_task = |task: &String| Some((run_of(self.tasks.get(task)?), Input::NodeOfTask(task.clone())));
        let mut inputs: Vec<_> = locks.tasks_on(name).chain(cordoners).filter_map(of_task).collect();
        let change = new.zip(old).and_then(|(new, old)| new.change_since(old)).unwrap_or(NodeChange::Other);
        inputs.extend(node_watchers.of(name).map(|run| (run.clone(), Input::DeferredNode(name.into(), change))));
        inputs.into_iter().for_each(|(run, input)| self.tell(&run, input));
        Ok(())
    }

    /// Has each run that was refused this node ask for it afresh, as it may be waiting for the wrong thing.
    fn unpark(&mut self, node: &str) {
        for (id, run) in &mut self.runs {
            self.requeued.extend(run.node_moved(node).then(|| id.clone()));
        }
    }

    fn rollout_changed(&mut self, name: &str, json: Option<Arc<str>>) -> serde_json::Result<()> {
        let read = json.map(StoredRollout::read).transpose()?.flatten();
        let old = match &read {
            Some(StoredRollout { run, .. }) => self.rollouts.insert(name.into(), run.clone()).filter(|old| old != run),
            None => self.rollouts.remove(name),
        };
        if let Some(run) = old {
            self.shared.turns.set_created(&run, None);
            self.tell(&run, Input::Rollout(None));
        }
        if let Some(stored) = read {
            let (run, rollout) = (stored.run.clone(), stored.rollout.as_ref().ok());
            self.shared.turns.set_created(&run, rollout.and_then(|rollout| Rank::of(rollout).created));
            self.hand_over(&run, Input::Rollout(Some(stored)));
        }
        Ok(())
    }

    fn task_changed(&mut self, name: &str, json: Option<&str>) -> serde_json::Result<()> {
        let new = json.map(read_task).transpose()?.map(Arc::new);
        let old = match &new {
            Some(task) => self.tasks.insert(name.into(), task.clone()),
            None => self.tasks.remove(name),
        };
        self.count_task(old.as_deref(), new.as_ref());
        old.iter().for_each(|old| self.shared.turns.forget(old));
        let identity =
            |task: &NodeTask| (task.metadata.uid.clone(), task.spec.job.uid.clone(), task.spec.node_name.clone());
        if let Some(gone) = old.filter(|old| new.as_deref().map(identity) != Some(identity(old))) {
            self.shared.locks.forget(&gone, &self.shared.fleet);
            self.cordons.requeue(&gone.spec.node_name);
            self.tell(&run_of(&gone), Input::Task { name: name.into(), task: None });
        }
        if let Some(task) = new {
            let node = &task.spec.node_name;
            let was_overdue = self.shared.locks.is_overdue(node);
            self.shared.locks.observe(&task, &self.shared.fleet);
            let is_down = self.shared.fleet.get(node).is_some_and(|facts| !facts.is_ready());
            if is_down && !was_overdue && self.shared.locks.is_overdue(node) {
                self.unpark(node);
            }
            self.shared.turns.observe(&task);
            self.cordons.requeue(&task.spec.node_name);
            self.hand_over(&run_of(&task), Input::Task { name: name.into(), task: Some(task) });
        }
        Ok(())
    }

    /// Keeps the counts by phase, and logs a task that has just ended.
    fn count_task(&mut self, old: Option<&NodeTask>, new: Option<&Arc<NodeTask>>) {
        let (before, after) = (old.map(NodeTask::phase), new.map(|task| task.phase()));
        before.into_iter().for_each(|phase| *self.task_counts.entry(phase).or_insert(1) -= 1);
        after.into_iter().for_each(|phase| *self.task_counts.entry(phase).or_default() += 1);
        self.task_counts.retain(|_, count| *count > 0);
        if let Some(task) = new.filter(|task| task.phase().is_final() && before.is_some() && before != after) {
            self.shared.commands.push(Command::Log(LogEntry::TaskEnded(task.clone())));
        }
    }

    fn pod_changed(&mut self, name: &str, json: Option<&str>) -> serde_json::Result<()> {
        let new = json.map(serde_json::from_str).transpose()?.as_ref().and_then(StepPod::read);
        if let Some((run, task, place)) = self.pods.remove(name) {
            let is_same = new.as_ref().is_some_and(|pod| (&pod.run, &pod.task_name) == (&run, &task));
            if !is_same {
                self.tell(&run, Input::Pod { task, place, pod: None });
            }
        }
        if let Some(pod) = new {
            let (run, task, place) = (pod.run.clone(), pod.task_name.clone(), pod.place());
            self.pods.insert(name.into(), (run.clone(), task.clone(), place.clone()));
            self.hand_over(&run, Input::Pod { task, place, pod: Some(Box::new(pod)) });
        }
        Ok(())
    }
}

fn run_of(task: &NodeTask) -> RunId {
    RunId::of_job(&task.spec.job.uid)
}
