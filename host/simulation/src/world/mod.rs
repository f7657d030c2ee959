//! Everything around the machine, as a queue of happenings on virtual time.

mod agent;
mod courier;
mod host;
mod job_loop;
mod kubelet;
pub mod network;
mod steering;
mod trace;
pub mod user;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use fastrand::Rng;
use jiff::Timestamp;
use phasegate_contract::Duration;
use phasegate_rollout::{Answer, CallId, Reply, Request};

use self::agent::Agents;
use self::courier::Errand;
use self::host::Host;
use self::kubelet::Container;
use self::network::{Flight, Network, Sender};
use self::steering::PolicyChange;
use crate::api::{ApiServer, Change, Key, Objects, Resource};
use crate::oracle::{Actor, Check, Facts, Oracle};
use crate::plugins::Plugins;
use crate::scenario::{END, START, Scenario};

pub struct World {
    pub now: Timestamp,
    pub server: ApiServer,
    pub plugins: Plugins,
    pub network: Network,
    pub agents: Agents,
    /// What goes wrong with the next steps that start, on any node.
    pub step_faults: Vec<StepFault>,
    /// The host dies in the next step that sends a request. This decides which of its commands are carried out.
    pub crash: Option<Rng>,
    /// The names of the faults and outcomes that this history has met.
    pub reached: BTreeSet<&'static str>,
    /// What has happened, if it is being recorded.
    pub trace: Option<Vec<String>>,
    /// When an object other than a rollout was last written, but for the wording of a hold.
    pub last_progress: Timestamp,
    host: Option<Host>,
    /// What the host's watches and writes have shown it.
    cache: Objects,
    /// By pod UID.
    containers: BTreeMap<String, Container>,
    /// By order UID.
    errands: BTreeMap<String, Errand>,
    oracle: Oracle,
    /// Decides latencies and nothing else, so that every fault is a line of the history.
    rng: Rng,
    queue: BTreeMap<(Timestamp, u64), Happening>,
    scheduled: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepFault {
    Fails,
    /// It takes longer than any task's timeout.
    Hangs,
    /// A pod's image cannot be pulled. An order is not delivered. An agent's step fails.
    CannotPull,
    /// An agent's step succeeds, and leaves its node NotReady.
    BreaksNode,
    /// An agent's step succeeds, and stops its node's heartbeats.
    SilencesNode,
}

enum Happening {
    StartHost,
    ListStepPods,
    /// A request reaches the API server.
    Land(Flight),
    /// A reply reaches the host, with the target as it then was.
    Reply(Sender, Reply, Option<Change>),
    Watch(Change),
    Evaluate(CallId),
    Answer(CallId, Answer),
    /// The job loop looks at the job with this UID.
    JobTurn(String),
    /// An agent looks at the task with this name.
    AgentTurn(String),
    KubeletTurn(Key),
    CourierTurn(Key),
    /// The grace period of the node with this name is over.
    NodeLapses(String),
    AgentReturns(String),
    BrokenNodesReleased,
    /// A user's `job set` reaches the API server.
    PolicySet(Box<PolicyChange>),
}

impl Happening {
    /// Whether it takes place in the host's process, and so ends with it.
    fn is_in_host(&self) -> bool {
        !matches!(
            self,
            Self::StartHost
                | Self::Land(..)
                | Self::AgentTurn(_)
                | Self::KubeletTurn(_)
                | Self::CourierTurn(_)
                | Self::NodeLapses(_)
                | Self::AgentReturns(_)
                | Self::BrokenNodesReleased
                | Self::PolicySet(_)
        )
    }
}

/// The oracle's view of the world. A macro, so that the oracle itself can be borrowed beside it.
macro_rules! facts {
    ($world:expr) => {
        &$crate::oracle::Facts {
            now: $world.now,
            stored: $world.server.objects(),
            silent_since: &$world.server.silent_since,
            cache: &$world.cache,
            plugins: &$world.plugins,
        }
    };
}
use facts;

impl World {
    pub fn new(latency_seed: u64, traced: bool) -> Self {
        Self {
            now: START,
            server: ApiServer::default(),
            plugins: Plugins::default(),
            network: Network::default(),
            agents: Agents::default(),
            step_faults: Vec::new(),
            crash: None,
            reached: BTreeSet::new(),
            trace: traced.then(Vec::new),
            last_progress: START,
            host: None,
            cache: Objects::default(),
            containers: BTreeMap::new(),
            errands: BTreeMap::new(),
            oracle: Oracle::default(),
            rng: Rng::with_seed(latency_seed),
            queue: BTreeMap::new(),
            scheduled: 0,
        }
    }

    /// Makes the scenario's nodes, and a host that is about to start.
    pub fn set_up(&mut self, scenario: &Scenario) -> Check {
        self.server.disruptions_allowed = scenario.disruptions_allowed;
        self.server.heartbeat_millis = 10_000;
        self.plugins.guard_judges_health = scenario.guard_judges_health;
        self.plugins.guard_loaded = scenario.guard_loaded;
        self.configure_operator(&scenario.operator);
        scenario.nodes.iter().try_for_each(|node| self.add_node(node))?;
        // The scenario says all of that more briefly.
        self.trace.iter_mut().for_each(Vec::clear);
        self.schedule(0, Happening::StartHost);
        Ok(())
    }

    pub fn stored(&self) -> &Objects {
        self.server.objects()
    }

    pub fn facts(&self) -> Facts<'_> {
        *facts!(self)
    }

    /// When the next thing happens, if anything will before the end of time.
    pub fn next_time(&self) -> Option<Timestamp> {
        let queued = self.queue.first_key_value().map(|((time, _), _)| *time);
        queued.into_iter().chain(self.host.as_ref().and_then(Host::next_step)).min().filter(|time| *time < END)
    }

    /// Lets the next thing happen, and checks the invariants.
    pub fn tick(&mut self) -> Check {
        let Some(time) = self.next_time() else { return Ok(()) };
        self.now = self.now.max(time);
        match self.queue.first_entry().filter(|entry| entry.key().0 == time).map(|entry| entry.remove()) {
            None => self.step()?,
            Some(Happening::StartHost) => self.start_host()?,
            Some(Happening::ListStepPods) => self.list_step_pods(),
            Some(Happening::Land(flight)) => self.land(flight)?,
            Some(Happening::Reply(sender, reply, target)) => self.take_reply(sender, reply, target),
            Some(Happening::Watch(change)) => self.update_cache(change),
            Some(Happening::Evaluate(call)) => self.evaluate(call),
            Some(Happening::Answer(call, answer)) => self.take_answer(call, answer),
            Some(Happening::JobTurn(uid)) => self.job_turn(&uid)?,
            Some(Happening::AgentTurn(task)) => self.agent_turn(&task)?,
            Some(Happening::KubeletTurn(pod)) => self.kubelet_turn(&pod)?,
            Some(Happening::CourierTurn(order)) => self.courier_turn(&order)?,
            Some(Happening::NodeLapses(node)) => self.lapse(&node)?,
            Some(Happening::AgentReturns(node)) => self.revive_agent(&node),
            Some(Happening::BrokenNodesReleased) => self.release_broken_nodes()?,
            Some(Happening::PolicySet(change)) => self.write_policy(&change)?,
        }
        self.check_if_quiet()
    }

    /// Ends the history, and gives the names of all that it reached.
    pub fn take_reached(&mut self) -> BTreeSet<&'static str> {
        self.reached.append(&mut self.oracle.reached);
        std::mem::take(&mut self.reached)
    }

    pub fn after(&self, millis: u64) -> Timestamp {
        Duration::from_millis(millis).after(self.now)
    }

    /// Adds a line to the trace, if there is one.
    pub fn log(&mut self, line: impl FnOnce() -> String) {
        if let Some(trace) = &mut self.trace {
            let elapsed = self.now.duration_since(START).as_secs_f64();
            trace.push(format!("{elapsed:9.3}s  {}", line()));
        }
    }

    fn schedule(&mut self, millis: u64, happening: Happening) {
        self.schedule_at(self.after(millis), happening);
    }

    fn schedule_at(&mut self, time: Timestamp, happening: Happening) {
        self.scheduled += 1;
        self.queue.insert((time, self.scheduled), happening);
    }

    /// Mostly a few milliseconds, and now and then long enough for other things to come first.
    fn latency(&mut self) -> u64 {
        if self.rng.u8(..12) == 0 { self.rng.u64(..400) } else { self.rng.u64(1..12) }
    }

    /// How long a step takes, and how it goes wrong if it does.
    fn plan_step(&mut self) -> (Timestamp, Option<StepFault>) {
        let fault = self.step_faults.pop();
        let millis = match (fault, self.rng.u8(..8)) {
            (Some(StepFault::Hangs), _) => 400_000,
            (_, 0) => self.rng.u64(5_000..25_000),
            (_, 1..=3) => self.rng.u64(..40),
            _ => self.rng.u64(..2_000),
        };
        (self.after(millis), fault)
    }

    /// A request of anyone but the host. These see the stored objects as they are, so they meet no conflict.
    pub fn write(&mut self, actor: Actor, request: &Request) -> Check {
        if let Err(error) = self.server.send(request, self.now) {
            panic!("the simulation's own request {request:?} fails: {error}");
        }
        self.spread_changes(actor)
    }

    /// Checks the writes that the server has just stored, and tells all who watch them.
    fn spread_changes(&mut self, actor: Actor) -> Check {
        for change in self.server.take_changes() {
            self.log(|| format!("{actor:?}: {}", trace::change(&change)));
            self.oracle.check_change(facts!(self), actor, &change)?;
            match change.key.resource {
                Resource::Task => {
                    self.wake_agent(&change.key.name);
                    self.wake_couriers();
                }
                Resource::Order => self.order_changed(&change),
                Resource::Pod => self.wake_kubelet(&change.key),
                Resource::Node | Resource::Job | Resource::Rollout => {}
            }
            if change.key.resource != Resource::Rollout && !rewords_a_hold(&change) {
                self.last_progress = self.now;
            }
            self.watch(change);
        }
        Ok(())
    }

    fn current(&self, key: &Key) -> Change {
        let new = self.stored().get(key).map(Rc::clone);
        Change { key: key.clone(), version: self.server.version(), old: None, new }
    }
}

/// A job whose plugin keeps failing takes a zone's slot for each try. Another job's task then says for a moment that it
/// waits for the zone, and is no further for that.
fn rewords_a_hold(change: &Change) -> bool {
    let tasks = change.old.as_ref().zip(change.new.as_ref()).filter(|_| change.key.resource == Resource::Task);
    tasks.map(|(old, new)| (old.task(), new.task())).is_some_and(|(old, new)| {
        old.spec.hold.is_some() && new.spec.hold.is_some() && old.spec.hold != new.spec.hold && old.status == new.status
    })
}
