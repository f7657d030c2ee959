//! A machine with a driver that loses and delays nothing, on virtual time. A test says what the plugins answer.

use std::collections::BTreeMap;

use jiff::Timestamp;
use phasegate_api::{JobRef, NodeRollout, NodeRolloutStatus, NodeTask, Ruling, TaskPhase, yaml};
use phasegate_contract::{Duration, NodeSelection, Passage, Plan, Policy, Progress, Stage, Step, StepOutcome, Verdict};
use phasegate_rollout::*;
use phasegate_simulation::api::{ApiServer, Key, Object, Resource};
use serde_json::{Value, json};

use crate::START;

/// What a test does with a request. `Pass` lets the model API server answer.
pub enum Fate {
    Pass,
    Fail(ErrorKind),
    /// The write is stored, but neither the reply nor the watch says so.
    Lose,
    /// The write is answered as done, and changes nothing.
    Prune,
    /// No reply until [`Host::release`].
    Hold,
}

type PluginScript = Box<dyn FnMut(&Query, Timestamp) -> Option<Answer>>;

pub struct Host {
    pub machine: Machine,
    pub api: ApiServer,
    pub now: Timestamp,
    pub view: JobView,
    /// Where it gives no answer, gates are open, nodes are accepted and tasks get `steps`.
    pub plugins: PluginScript,
    pub steps: Vec<Step>,
    pub fate: Box<dyn FnMut(&Request) -> Fate>,
    /// While this is set, calls that it matches get no answer until [`Host::release`].
    pub slow: fn(&Query) -> bool,
    /// Every command so far, with the milliseconds since the start.
    pub log: Vec<(i64, Command)>,
    pub subscriptions: BTreeMap<CallId, Query>,
    held: Vec<Command>,
    pub wake_at: Option<Timestamp>,
}

impl Host {
    /// Ready nodes called n0, n1 and so on, with these labels as YAML.
    pub fn with_nodes(labels: &[&str]) -> Self {
        let plugins =
            Plugins { gates: vec!["owner".into(), "guard".into()], operator: Policy::default(), judge_health: false };
        let mut host = Self {
            machine: machine(),
            api: ApiServer::default(),
            now: START,
            view: JobView {
                would_return: false,
                state: JobState::Active,
                edition: None,
                plugins: Some(plugins.into()),
            },
            plugins: Box::new(|_, _| None),
            steps: vec![Step::custom("Work", "work", Value::Null)],
            fate: Box::new(|_| Fate::Pass),
            slow: |_| false,
            log: Vec::new(),
            subscriptions: BTreeMap::new(),
            held: Vec::new(),
            wake_at: None,
        };
        for (index, labels) in labels.iter().enumerate() {
            let metadata =
                json!({"name": format!("n{index}"), "labels": yaml::one::<Value>(format!("{{{labels}}}")).unwrap()});
            let status = json!({"conditions": [{"type": "Ready", "status": "True"}]});
            let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status});
            host.api.send(&Request::Create(node), START).unwrap();
        }
        host.deliver(vec![Event::PodsListed(Ok(()))]);
        host
    }

    pub fn of(nodes: usize) -> Self {
        Self::with_nodes(&vec![""; nodes])
    }

    /// Starts a job of one disruptive stage on the nodes with these numbers.
    pub fn start(&mut self, job: &str, nodes: impl IntoIterator<Item = usize>, policy: &str) {
        self.start_staged(job, nodes, vec![Stage::disruptive("work")], policy);
    }

    pub fn start_staged(
        &mut self,
        job: &str,
        nodes: impl IntoIterator<Item = usize>,
        stages: Vec<Stage>,
        policy: &str,
    ) {
        let nodes = NodeSelection::Names(nodes.into_iter().map(|node| format!("n{node}")).collect());
        let operator = self.view.plugins.as_ref().map(|plugins| plugins.operator.clone()).unwrap_or_default();
        let rollout =
            crate::rollout_under(&operator, job, Plan::new(nodes, stages), policy, self.machine.fleet()).unwrap();
        self.write(Request::Create(json!(rollout)));
    }

    /// A write by someone other than the host.
    pub fn write(&mut self, request: Request) {
        self.api.send(&request, self.now).unwrap();
        self.deliver(Vec::new());
    }

    pub fn patch(&mut self, resource: Resource, name: &str, patch: Value) {
        self.write(Request::Patch(self.object(resource, name).reference(), patch));
    }

    pub fn steer(&mut self, job: &str, spec: Value) {
        self.patch(Resource::Rollout, &rollout_name(job), json!({"spec": spec}));
    }

    pub fn set_status(&mut self, resource: Resource, name: &str, status: Value) {
        self.write(Request::SetStatus(self.object(resource, name).versioned_reference(), status));
    }

    pub fn set_ready(&mut self, node: &str, ready: bool) {
        let status = if ready { "True" } else { "False" };
        self.set_status(
            Resource::Node,
            node,
            json!({"conditions": [{"type": "Ready", "status": status, "lastHeartbeatTime": self.now}]}),
        );
    }

    /// The agent ends the current step of the task that holds a node.
    pub fn finish(&mut self, node: &str, outcome: StepOutcome) {
        let task = self.task_on(node);
        let mut status = finish_step(&task, outcome, "as told", Value::Null, self.now);
        status.claim = None;
        self.set_status(Resource::Task, task.metadata.name.as_ref().unwrap(), json!(status));
    }

    /// Lets the first task that holds a node succeed, until there is none. Gives their nodes.
    pub fn finish_all(&mut self) -> Vec<String> {
        let mut order = Vec::new();
        while let Some(node) = self.busy_nodes().into_iter().next() {
            self.finish(&node, StepOutcome::Succeeded);
            self.wait("20ms");
            order.push(node);
        }
        order
    }

    /// Lets all running tasks succeed together, until there are none. Gives their nodes, round by round.
    pub fn finish_rounds(&mut self) -> Vec<Vec<String>> {
        let round = || {
            self.wait("20ms");
            let nodes = Some(self.busy_nodes()).filter(|nodes| !nodes.is_empty())?;
            nodes.iter().for_each(|node| self.finish(node, StepOutcome::Succeeded));
            Some(nodes)
        };
        std::iter::from_fn(round).collect()
    }

    /// A node whose task has failed shows that it is alive.
    pub fn come_back(&mut self, node: &str) {
        self.wait("2s");
        self.set_ready(node, true);
        self.wait("5s");
    }

    pub fn wait(&mut self, time: &str) {
        let end = time.parse::<Duration>().unwrap().after(self.now);
        while let Some(time) = self.wake_at.filter(|time| *time <= end) {
            assert!(time > self.now, "the machine asks to be woken at a time that has come");
            self.now = time;
            self.deliver(Vec::new());
        }
        self.now = end;
    }

    pub fn outdate(&mut self, concerns: impl Fn(&Query) -> bool) {
        let stale = self.subscriptions.extract_if(.., |_, query| concerns(query));
        let events = stale.map(|(call, _)| Event::Stale(call)).collect();
        self.deliver(events);
    }

    pub fn set_job(&mut self, state: JobState) {
        self.view.state = state;
        self.outdate(|query| matches!(query, Query::Job | Query::Plan | Query::Gate { .. } | Query::Recheck { .. }));
    }

    /// A new machine takes over, which knows only what is stored.
    pub fn restart(&mut self) {
        (self.machine, self.subscriptions) = (machine(), BTreeMap::new());
        let stored = [Resource::Node, Resource::Task, Resource::Rollout].map(|kind| self.api.objects().all(kind));
        let events = stored.into_iter().flatten().filter_map(|object| object.event(true));
        self.deliver(events.chain([Event::PodsListed(Ok(()))]).collect());
    }

    /// Answers all that was held back, and holds back nothing more.
    pub fn release(&mut self) {
        self.slow = |_| false;
        self.fate = Box::new(|_| Fate::Pass);
        let events = std::mem::take(&mut self.held).into_iter().flat_map(|it| self.carry_out(it)).collect();
        self.deliver(events);
    }

    /// Steps the machine with the stored changes and then `events`, until it has nothing more to do at this time.
    pub fn deliver(&mut self, mut events: Vec<Event>) {
        for _ in 0..10_000 {
            let changes = self.api.take_changes().into_iter();
            let changes = changes.filter_map(|it| it.new.as_ref().or(it.old.as_ref())?.event(it.new.is_some()));
            let commands = self.machine.step(self.now, changes.chain(events.drain(..)));
            self.wake_at = None;
            for command in commands {
                self.log.push((self.millis(), command.clone()));
                events.extend(self.carry_out(command));
            }
            if events.is_empty() {
                return;
            }
        }
        panic!("the machine never comes to rest");
    }

    fn carry_out(&mut self, command: Command) -> Vec<Event> {
        match &command {
            Command::Send(id, request) => return self.send(id, request),
            Command::Call(id, _, query) => {
                self.subscriptions.insert(id.clone(), query.clone());
                if !(self.slow)(query) {
                    return vec![Event::Answered(id.clone(), self.answer(query))];
                }
                self.held.push(command);
            }
            Command::Forget(id) => drop(self.subscriptions.remove(id)),
            Command::WakeAt(time) => self.wake_at = Some(*time),
            Command::Publish { .. } | Command::Warn { .. } | Command::Log(_) => {}
        }
        Vec::new()
    }

    fn send(&mut self, id: &RequestId, request: &Request) -> Vec<Event> {
        let failed = |kind| Err(RequestError { kind, message: "no".into() });
        let reply = match (self.fate)(request) {
            Fate::Pass => self.api.send(request, self.now),
            Fate::Fail(kind) => failed(kind),
            Fate::Prune => Ok(Vec::new()),
            Fate::Lose => {
                self.api.send(request, self.now).unwrap();
                self.api.take_changes();
                failed(ErrorKind::InDoubt)
            }
            Fate::Hold => {
                self.held.push(Command::Send(id.clone(), request.clone()));
                return Vec::new();
            }
        };
        let refreshed = match request {
            Request::Refresh(target) if reply.is_ok() => self.api.objects().get(&Key::of(target)),
            _ => None,
        };
        refreshed.and_then(|it| it.event(true)).into_iter().chain([Event::Replied(id.clone(), reply)]).collect()
    }

    fn answer(&mut self, query: &Query) -> Answer {
        (self.plugins)(query, self.now).unwrap_or_else(|| match query {
            Query::Job => Answer::Job(self.view.clone()),
            Query::Plan => failure("owner", false),
            Query::Gate { .. } => Answer::Gate { passage: Passage::Open, used_time: false },
            Query::Health { .. } => Answer::Verdicts(vec![Ruling { plugin: String::new(), verdict: Verdict::Accept }]),
            Query::Verdicts { .. } | Query::Recheck { .. } => verdicts(query, |_| Verdict::Accept).unwrap(),
            Query::Steps { nodes, .. } => Answer::Steps(vec![Ok(self.steps.clone()); nodes.len()]),
            // A test writes the plugin's reading into the order's status.
            Query::StepObject(query) => {
                Answer::Sighting(Box::new(match self.api.objects().get(&Key::of(&query.object)) {
                    None => Sighting::Absent,
                    Some(order) => Sighting::if_blank(query, &order.value).unwrap_or_else(|| Sighting::Read {
                        object: order.versioned_reference(),
                        reading: serde_json::from_value(order.value["status"].clone()).unwrap(),
                    }),
                }))
            }
        })
    }

    pub fn millis(&self) -> i64 {
        self.now.as_millisecond() - START.as_millisecond()
    }

    pub fn object(&self, resource: Resource, name: &str) -> &Object {
        self.api.objects().named(resource, name).unwrap()
    }

    pub fn count(&self, resource: Resource) -> usize {
        self.api.objects().all(resource).count()
    }

    pub fn status(&self, job: &str) -> NodeRolloutStatus {
        self.api.objects().rollout_of(job).unwrap().status.clone().unwrap_or_default()
    }

    /// A job's stored waits once its status has caught up, each as `subject/plugin: reason`.
    pub fn waits(&mut self, job: &str) -> Vec<String> {
        self.wait("2s");
        self.status(job).waits.iter().map(|it| format!("{}/{}: {}", it.subject, it.plugin, it.reason)).collect()
    }

    /// A job's rollout, from what is stored.
    pub fn state(&self, job: &str) -> RolloutState {
        let objects = self.api.objects();
        RolloutState::new(objects.rollout_of(job).unwrap().clone(), objects.tasks().cloned())
    }

    pub fn members(&self, job: &str) -> Vec<Vec<String>> {
        self.state(job).waves().into_iter().map(|wave| wave.nodes).collect()
    }

    /// The state and reason of a job's node.
    pub fn result(&self, job: &str, position: usize) -> String {
        let node = self.state(job).node(position);
        format!("{:?}: {}", node.state, node.reason)
    }

    pub fn task_on(&self, node: &str) -> NodeTask {
        self.api.objects().tasks().find(|task| task.holds_node() && task.spec.node_name == node).unwrap().clone()
    }

    /// The nodes that have a task which has not ended, sorted.
    pub fn busy_nodes(&self) -> Vec<String> {
        let running =
            self.api.objects().tasks().filter(|it| matches!(it.phase(), TaskPhase::Pending | TaskPhase::Running));
        let mut nodes: Vec<_> = running.map(|task| task.spec.node_name.clone()).collect();
        nodes.sort();
        nodes
    }

    /// When each matching call was made.
    pub fn calls(&self, matches: impl Fn(&Query) -> bool) -> Vec<i64> {
        self.times(|command| matches!(command, Command::Call(_, _, query) if matches(query)))
    }

    /// When each matching request was sent.
    pub fn requests(&self, matches: impl Fn(&Request) -> bool) -> Vec<i64> {
        self.times(|command| matches!(command, Command::Send(_, request) if matches(request)))
    }

    pub fn times(&self, matches: impl Fn(&Command) -> bool) -> Vec<i64> {
        self.log.iter().filter(|(_, command)| matches(command)).map(|(time, _)| *time).collect()
    }

    /// The number of nodes in each call for verdicts.
    pub fn batches(&self) -> Vec<usize> {
        let size = |command: &Command| match command {
            Command::Call(_, _, Query::Verdicts { nodes, .. }) => Some(nodes.len()),
            _ => None,
        };
        self.log.iter().filter_map(|(_, command)| size(command)).collect()
    }

    pub fn warnings(&self) -> Vec<String> {
        let text = |command: &Command| match command {
            Command::Warn { about, reason, message } => Some(format!("{} {reason}: {message}", about.kind)),
            _ => None,
        };
        self.log.iter().filter_map(|(_, command)| text(command)).collect()
    }

    pub fn published(&self) -> Vec<(i64, Option<Progress>)> {
        let progress = |(time, command): &(i64, Command)| match command {
            Command::Publish { progress, .. } => Some((*time, progress.clone())),
            _ => None,
        };
        self.log.iter().filter_map(progress).collect()
    }
}

pub fn machine() -> Machine {
    Machine::new(Config { namespace: "system".into(), write_timeout: Duration::from_secs(7) })
}

pub fn rollout_name(job: &str) -> String {
    NodeRollout::name_for(&JobRef { name: job.into(), uid: job.into(), ..JobRef::default() })
}

/// The guard's answer to a call for verdicts, node by node. `None` for any other call.
pub fn verdicts(query: &Query, verdict: impl Fn(&str) -> Verdict) -> Option<Answer> {
    let nodes: Vec<_> = match query {
        Query::Verdicts { nodes, .. } => nodes.iter().collect(),
        Query::Recheck { tasks, .. } => tasks.iter().map(|(node, _)| node).collect(),
        _ => return None,
    };
    let ruling = |name: &str| Ruling { plugin: "guard".into(), verdict: verdict(name) };
    Some(Answer::Verdicts(nodes.iter().map(|node| ruling(&node.name)).collect()))
}

pub fn failure(plugin: &str, transient: bool) -> Answer {
    Answer::Failed(CallFailure { plugin: plugin.into(), reason: "it crashed".into(), transient })
}

pub fn is_guards_gate(query: &Query) -> bool {
    matches!(query, Query::Gate { plugin } if plugin == "guard")
}

pub fn is_verdicts(query: &Query) -> bool {
    matches!(query, Query::Verdicts { .. })
}

pub fn is_create(request: &Request) -> bool {
    matches!(request, Request::Create(_))
}
