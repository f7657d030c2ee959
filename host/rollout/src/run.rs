//! One run of a job. A pass takes in what has changed, supervises tasks, dispatches, and reports or tears down.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use phasegate_api::{JobRef, NodeRollout, NodeTask};

use crate::calls::Calls;
use crate::dispatch::{Deferral, Dispatcher};
use crate::expiry;
use crate::fleet::NodeChange;
use crate::job::JobWatch;
use crate::meta::Meta;
use crate::pass::{Pass, Shared};
use crate::protocol::{Answer, CallId, Command, JobState, Key, Reply};
use crate::replan::Replanner;
use crate::report::{Reporter, Situation};
use crate::requests::Requests;
use crate::run_id::RunId;
use crate::state::{Excluded, RolloutState, Waits};
use crate::stored::StoredRollout;
use crate::tasks::{StepPod, Supervisor, Surroundings, Tasks};
use crate::teardown::Teardown;
use crate::time::earliest;

/// What the machine passes on to one run. `None` stands for an object that is gone.
#[derive(Debug)]
pub(crate) enum Input {
    Rollout(Option<StoredRollout>),
    Task {
        name: String,
        task: Option<Arc<NodeTask>>,
    },
    Pod {
        task: String,
        /// Its namespace and name.
        place: String,
        pod: Option<Box<StepPod>>,
    },
    /// The node of this task has changed.
    NodeOfTask(String),
    /// This node, which the run has deferred, has changed.
    DeferredNode(String, NodeChange),
    PodsListed,
    /// A node or zone that the run waits for has changed.
    Locks,
    /// An older job has come before the run at these nodes or no longer does, or a younger one has changed them.
    Turns(BTreeSet<String>),
    Replied(Key, Reply),
    Answered(CallId, Answer),
    Stale(CallId),
}

#[derive(Debug)]
pub(crate) struct Run {
    id: RunId,
    pub inbox: Vec<Input>,
    requests: Requests,
    calls: Calls,
    /// Absent before the first pass.
    body: Option<Body>,
}

#[derive(Debug)]
enum Body {
    Awake(Box<Parts>),
    /// Its job has ended, and it has nothing left to do. Thousands of these stay for as long as their jobs do, so each
    /// keeps only what is stored. Any input has it start again from that, as it would in a new machine.
    Shelved {
        rollout: Arc<str>,
        tasks: Vec<Arc<NodeTask>>,
        job: Box<JobWatch>,
    },
}

/// Kept apart from the requests and calls, which a [`Pass`] borrows.
#[derive(Debug, Default)]
struct Parts {
    /// The NodeRollout as stored. Tasks that outlive it are cancelled, and deleted once their job is over.
    stored: Option<Meta>,
    json: Option<Arc<str>>,
    /// Absent also while the stored rollout cannot be read.
    state: Option<RolloutState>,
    tasks: Tasks,
    job: JobWatch,
    supervisor: Supervisor,
    dispatcher: Dispatcher,
    replanner: Replanner,
    teardown: Teardown,
    /// The rollout was deleted, and stays because its job has not ended.
    outlasts_job: Option<String>,
    /// When to look at `ttlAfterFinished` again.
    expires_at: Option<Timestamp>,
    reporter: Reporter,
}

/// How a pass leaves a run.
pub(crate) enum PassResult {
    /// It sleeps until this time, or until it has input.
    Sleep(Option<Timestamp>),
    /// Nothing of it is left.
    Gone,
}

impl Run {
    pub fn new(id: RunId) -> Self {
        let requests = Requests::new(Some(id.clone()));
        Self { id, inbox: Vec::new(), requests, calls: Calls::default(), body: None }
    }

    /// Takes in that a node is gone or has other labels, and says whether that needs a pass.
    pub fn node_moved(&mut self, node: &str) -> bool {
        let Some(Body::Awake(parts)) = &mut self.body else { return false };
        let position = parts.state.as_ref().and_then(|state| state.position(node));
        position.is_some_and(|position| parts.dispatcher.node_moved(position))
    }

    pub fn rollout(&self) -> Option<Arc<NodeRollout>> {
        match self.body.as_ref()? {
            Body::Awake(parts) => parts.state.as_ref().map(|state| state.rollout().clone()),
            Body::Shelved { rollout, .. } => serde_json::from_str(rollout).ok(),
        }
    }

    /// What screening has made of a node, as far as no stored status says so yet.
    pub fn held_back(&self, position: usize) -> (Option<&Excluded>, Option<&Deferral>) {
        let Some(Body::Awake(parts)) = &self.body else { return (None, None) };
        let excluded = parts.state.as_ref().and_then(|state| state.unstored_exclusion(position));
        (excluded, parts.dispatcher.deferral(position))
    }

    pub fn pass(&mut self, now: Timestamp, shared: &mut Shared) -> PassResult {
        let (mut parts, mut inputs) = self.body.take().map(Body::wake).unwrap_or_default();
        let Self { id, inbox, requests, calls, body } = self;
        let pass = &mut Pass { now, run: id, shared, requests, calls };
        inputs.extend(std::mem::take(inbox));
        // Tasks go first. A rollout that came without them would take nodes that have run for queued ones.
        inputs.sort_by_key(|input| !matches!(input, Input::Task { .. }));
        inputs.into_iter().for_each(|input| parts.take(input, pass));
        pass.requests.take_retries(now).iter().for_each(|key| parts.requeue(key));
        parts.act(pass);
        if parts.is_gone() && pass.requests.is_idle() {
            pass.calls.ids().iter().for_each(|call| pass.forget(call));
            return PassResult::Gone;
        }
        let wake_at = earliest([parts.next_wake(), pass.requests.next_retry()]);
        *body = Some(match parts.json.clone().filter(|_| wake_at == parts.expires_at && parts.is_over(pass)) {
            Some(rollout) => {
                *requests = Requests::new(Some(id.clone()));
                Body::Shelved { rollout, tasks: parts.tasks.iter().cloned().collect(), job: parts.job.into() }
            }
            None => Body::Awake(parts),
        });
        PassResult::Sleep(wake_at)
    }
}

impl Body {
    /// With the inputs that give the parts what they knew.
    fn wake(self) -> (Box<Parts>, Vec<Input>) {
        let (rollout, tasks, job) = match self {
            Self::Awake(parts) => return (parts, Vec::new()),
            Self::Shelved { rollout, tasks, job } => (rollout, tasks, *job),
        };
        let task = |task: Arc<NodeTask>| Input::Task {
            name: task.metadata.name.clone().unwrap_or_default(),
            task: Some(task),
        };
        let rollout = Input::Rollout(StoredRollout::read(rollout).ok().flatten());
        (Box::new(Parts { job, ..Parts::default() }), tasks.into_iter().map(task).chain([rollout]).collect())
    }
}

impl Parts {
    fn take(&mut self, input: Input, pass: &mut Pass) {
        match input {
            Input::Rollout(rollout) => self.take_rollout(rollout, pass),
            Input::Task { name, task } => self.take_task(&name, task, pass),
            Input::Pod { task, place, pod } => {
                // Anyone who may make a pod somewhere can give it our label and a task as its owner.
                let is_genuine = |namespace: &str| {
                    namespace == pass.shared.config.namespace
                        || job_of(self.state.as_ref(), &self.tasks)
                            .is_none_or(|job| job.namespace.as_deref() == Some(namespace))
                };
                let pod = pod.filter(|pod| is_genuine(pod.namespace()));
                self.supervisor.pod_changed(&task, &place, pod.map(|pod| *pod), pass);
            }
            Input::NodeOfTask(task) => self.supervisor.requeue(&task),
            Input::DeferredNode(node, change) => {
                let position = self.state.as_ref().and_then(|state| state.position(&node));
                position.into_iter().for_each(|position| self.dispatcher.node_changed(position, change));
            }
            Input::PodsListed => self.requeue_live_tasks(),
            Input::Locks => {
                self.dispatcher.requeue();
                self.supervisor.requeue_rechecks();
            }
            Input::Turns(nodes) => self.take_turns(&nodes, pass),
            Input::Replied(key, reply) => self.take_reply(&key, reply, pass),
            Input::Answered(call, answer) => {
                pass.calls.answered(&call, answer);
                self.supervisor.call_changed(&call);
            }
            Input::Stale(call) => {
                pass.calls.went_stale(&call);
                if !self.supervisor.call_changed(&call) {
                    self.dispatcher.call_went_stale(&call);
                }
            }
        }
    }

    fn take_rollout(&mut self, stored: Option<StoredRollout>, pass: &mut Pass) {
        self.json = stored.as_ref().map(|stored| stored.json.clone());
        let (stored, rollout) = stored.map(|stored| (stored.meta, stored.rollout)).unzip();
        match (&stored, &rollout) {
            (None, _) => pass.command(Command::Publish { job_uid: pass.run.job_uid().into(), progress: None }),
            (Some(stored), Some(Err(error))) => {
                let message = format!("the rollout starts nothing, because it cannot be read: {error}");
                pass.command(Command::Warn { about: stored.reference.clone(), reason: "Unreadable", message });
            }
            _ => {}
        }
        self.stored = stored;
        self.reporter.changed();
        let steering =
            |rollout: &NodeRollout| (rollout.metadata.generation, rollout.metadata.deletion_timestamp.clone());
        match (&mut self.state, rollout.and_then(Result::ok)) {
            (Some(state), Some(rollout)) if state.can_update_to(&rollout) => {
                let is_steered = steering(state.rollout()) != steering(&rollout);
                state.update(rollout);
                self.dispatcher.requeue();
                if is_steered {
                    self.requeue_live_tasks();
                }
            }
            (old, rollout) => {
                let mut new = rollout.map(|rollout| RolloutState::new(rollout, self.tasks.iter().cloned()));
                self.dispatcher.restart(old.as_mut(), new.as_mut(), pass);
                self.replanner.forget(pass);
                if old.is_some() && new.as_ref().is_some_and(RolloutState::has_blank_status) {
                    pass.command(Command::Publish { job_uid: pass.run.job_uid().into(), progress: None });
                }
                (self.state, self.reporter) = (new, Reporter::default());
                self.requeue_live_tasks();
            }
        }
    }

    fn take_task(&mut self, name: &str, task: Option<Arc<NodeTask>>, pass: &mut Pass) {
        let before = self.tasks.set(name, task.clone());
        match (&mut self.state, task, before) {
            (Some(state), Some(task), _) => state.observe(task),
            (Some(state), None, Some(lost)) => state.lose(&lost),
            _ => {}
        }
        self.supervisor.task_changed(name, pass);
        self.reporter.changed();
    }

    fn take_turns(&mut self, nodes: &BTreeSet<String>, pass: &Pass) {
        let Some(state) = &mut self.state else { return };
        for node in nodes {
            let Some(position) = state.position(node) else { continue };
            state.touch(position);
            // A dispatcher that is suspended looks at no node, and the younger job may be deleted before it does.
            pass.shared.turns.exclude_if_superseded(pass.run, state, position);
        }
    }

    fn take_reply(&mut self, key: &Key, reply: Reply, pass: &mut Pass) {
        let reply = if *key == Key::Job { self.teardown.job_was_read(reply) } else { reply };
        pass.requests.replied(key, &reply, pass.now);
        self.supervisor.replied(key, &reply, pass);
        match key {
            Key::CreateTask(task) => self.dispatcher.create_replied(task, reply, self.state.as_mut(), pass),
            Key::DrainList { task } => self.supervisor.pods_listed(key, task, reply, pass),
            Key::Eviction { task, pod } => self.supervisor.pod_evicted(key, task, pod, reply, pass),
            // The object went while the request was out, so nobody would come back to its failure.
            Key::DeleteTask(task) if self.tasks.get(task).is_none() => pass.requests.abandon(key),
            Key::StepPod { task, pod } if !self.supervisor.has_pod(task, pod) => pass.requests.abandon(key),
            _ => {}
        }
        self.requeue(key);
    }

    /// Has the task that a request is about looked at again. The rollout's own requests are decided in every pass.
    fn requeue(&mut self, key: &Key) {
        if let Key::Task(task)
        | Key::DrainList { task }
        | Key::Heartbeat { task }
        | Key::Eviction { task, .. }
        | Key::StepPod { task, .. }
        | Key::StepObject(task)
        | Key::Doubt { task, .. } = key
        {
            self.supervisor.requeue(task);
        }
    }

    fn requeue_live_tasks(&mut self) {
        self.tasks.live().iter().for_each(|task| self.supervisor.requeue(task));
    }

    fn act(&mut self, pass: &mut Pass) {
        if self.job.refresh(job_of(self.state.as_ref(), &self.tasks), pass) {
            self.dispatcher.requeue();
            self.supervisor.requeue_rechecks();
        }
        let cancel = match (&self.state, &self.stored) {
            (Some(state), _) => state.rollout().cancel_reason(),
            (None, Some(unreadable)) if !unreadable.deleting => None,
            (None, _) => Some("the rollout was deleted"),
        };
        self.supervisor.advance(
            &self.tasks,
            Surroundings { state: self.state.as_ref(), job: self.job.job(), cancel },
            pass,
        );
        self.dispatcher.check_creates(pass);
        if self.job.is_awaited() {
            return;
        }
        let mut is_replanning = false;
        if let (Some(state), Some(stored), Some(job)) = (&mut self.state, &self.stored, self.job.job()) {
            let has_tasks = !self.tasks.is_empty() || self.dispatcher.is_creating();
            is_replanning = self.replanner.advance(state, stored, job, has_tasks, pass);
            if is_replanning {
                self.dispatcher.suspend(state, None, pass);
                pass.shared.turns.give_way(pass.run, self.replanner.hold().is_some());
            } else {
                self.dispatcher.advance(state, job, pass);
            }
        }
        if self.tear_down(pass) {
            // Its tasks are being deleted, so there is nothing true left to report.
            self.reporter = Reporter::default();
        } else {
            self.report(is_replanning, pass);
        }
    }

    /// Follows the job's end, and says whether the run's objects are being deleted.
    fn tear_down(&mut self, pass: &mut Pass) -> bool {
        let (rollout, job) = (self.state.as_ref().map(|state| state.rollout().as_ref()), self.job.job());
        (self.outlasts_job, self.expires_at) = (None, None);
        if let Some(stored) = self.stored.as_ref().filter(|stored| !stored.deleting) {
            job.into_iter().for_each(|job| self.teardown.follow_job(job, stored, rollout, pass));
            if let Some((state, job)) = self.state.as_ref().zip(job) {
                self.expires_at = expiry::advance(state, stored, job, pass);
            }
            // The status must have the results before the tasks go.
            let has_results = |it: &NodeRollout| it.status.as_ref().is_some_and(|status| !status.results.is_empty());
            let sheds_tasks = rollout.is_some_and(|it| it.sheds_tasks() && has_results(it)) && !self.holds_anything();
            if sheds_tasks {
                self.teardown.delete_tasks(&mut self.tasks, pass);
            }
            return sheds_tasks;
        }
        pass.requests.abandon(&Key::Job);
        pass.requests.abandon(&Key::Expiry);
        let is_at_work = rollout.is_some_and(|rollout| rollout.conclusion().is_none()) || self.holds_anything();
        // With its rollout gone, a job that is still going would get a new one. Only a standing job should.
        let open_job = job.filter(|job| matches!(job.view.state, JobState::Active | JobState::Unknown(_)));
        let open_job = open_job.filter(|_| rollout.is_none_or(|rollout| rollout.goal().is_none()));
        if is_at_work || open_job.is_some() {
            let reason = |job| format!("the rollout stays until {job} has ended or is deleted");
            self.outlasts_job = open_job.filter(|_| !is_at_work).map(|job| reason(&job.reference));
            pass.requests.abandon(&Key::Rollout);
            return false;
        }
        self.teardown.delete_tasks(&mut self.tasks, pass);
        let is_last = self.tasks.is_empty() && !self.supervisor.has_pods_with_finalizer();
        pass.want(Key::Rollout, self.stored.as_ref().filter(|_| is_last).and_then(Meta::remove_finalizer));
        true
    }

    /// Whether a task, a cordon or a step's object is still out.
    fn holds_anything(&self) -> bool {
        !self.tasks.live().is_empty()
            || self.supervisor.awaits_uncordon()
            || self.supervisor.awaits_cleanup()
            || self.dispatcher.is_creating()
    }

    fn report(&mut self, is_replanning: bool, pass: &mut Pass) {
        let (Some(state), Some(stored)) = (&self.state, &self.stored) else { return };
        self.reporter.publish_progress(state, !self.tasks.is_empty(), pass);
        let situation = Situation {
            validated: self.dispatcher.has_validated(),
            is_replanning,
            is_dispatching: self.dispatcher.is_busy(),
            awaits_nodes: self.supervisor.awaits_uncordon() || self.supervisor.awaits_recovery(),
        };
        let waits = |pass: &Pass| {
            let mut waits = Waits::default();
            self.replanner.hold().iter().for_each(|hold| waits.add_job("", &hold.reason));
            self.supervisor.explain(&mut waits);
            self.dispatcher.explain(state, &mut waits);
            self.supervisor.explain_cordons(&mut waits);
            self.outlasts_job.iter().for_each(|reason| waits.add_job("", reason));
            if let Some(error) = pass.requests.failure() {
                waits.add_job("", &format!("a request to the API server fails: {error}"));
            }
            waits
        };
        self.reporter.write_status(state, stored, &situation, waits, pass);
    }

    fn next_wake(&self) -> Option<Timestamp> {
        // The job's view is about to come, and the parts that need it cannot act on a timer before then.
        let replan_at = self.replanner.hold().and_then(|hold| hold.until);
        let needing_job = [self.dispatcher.next_round(), self.reporter.next_wake(), replan_at, self.expires_at];
        let needing_job = earliest(needing_job).filter(|_| !self.job.is_awaited());
        earliest([self.supervisor.next_wake(), self.dispatcher.next_create_check(), needing_job])
    }

    /// Whether the job and its rollout have ended, and nothing is out but the subscription to the job.
    fn is_over(&self, pass: &Pass) -> bool {
        self.job.job().is_some_and(|job| job.view.state == JobState::Final)
            && self.state.as_ref().is_some_and(|state| state.rollout().conclusion().is_some())
            && !self.holds_anything()
            && !self.supervisor.has_pods()
            && !self.supervisor.awaits_recovery()
            && pass.requests.is_settled()
            && pass.calls.ids().len() == 1
    }

    fn is_gone(&self) -> bool {
        self.stored.is_none() && self.tasks.is_empty() && !self.supervisor.has_pods() && !self.dispatcher.is_creating()
    }
}

fn job_of<'a>(state: Option<&'a RolloutState>, tasks: &'a Tasks) -> Option<&'a JobRef> {
    state.map(|state| &state.rollout().spec.job).or_else(|| tasks.iter().next().map(|task| &task.spec.job))
}
