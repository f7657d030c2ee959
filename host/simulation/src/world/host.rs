//! The machine's driver: its cache, its calls and its timer. It gives the guarantees of [`Event`] and no more.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use phasegate_api::JobRef;
use phasegate_contract::{Duration, Progress};
use phasegate_rollout::{Answer, CallId, Command, Config, Event, Machine, Query, Reply, RequestId};

use super::network::{Sender, WRITE_TIMEOUT_MILLIS};
use super::{Happening, World, facts, trace};
use crate::api::{Change, Key, Resource};
use crate::oracle::{Check, Invariant, QuietHost, ensure};
use crate::scenario::NAMESPACE;

/// A timer this near may be a backoff or a rate limit, so the machine may be putting off work that it knows of.
const LONGEST_BACKOFF_MILLIS: u64 = 21_000;
/// A quiet machine is compared with a restarted one only if nothing else happens this soon, as that takes long.
const RESTART_CHECK_GAP_MILLIS: u64 = 4_000;

/// One term of one host.
pub(super) struct Host {
    pub machine: Machine,
    /// By job UID.
    pub published: BTreeMap<String, Progress>,
    /// The UIDs of the jobs for which the job loop has a write on its way.
    pub busy_jobs: BTreeSet<String>,
    /// The newest version that the cache has had of each name, deletions included.
    versions: BTreeMap<Key, u64>,
    listed_at: u64,
    pods_listed: bool,
    inbox: Vec<Event>,
    inbox_due: Option<Timestamp>,
    wake: Option<Timestamp>,
    requests: BTreeSet<RequestId>,
    calls: BTreeMap<CallId, Call>,
    /// The machine has taken a step since it was last checked while quiet.
    unchecked: bool,
}

struct Call {
    job: Arc<JobRef>,
    query: Query,
    /// It has been evaluated, and nothing that it read has changed since.
    subscribed: bool,
}

impl Host {
    pub fn next_step(&self) -> Option<Timestamp> {
        self.inbox_due.into_iter().chain(self.wake).min()
    }
}

fn new_machine() -> Machine {
    Machine::new(Config { namespace: NAMESPACE.into(), write_timeout: Duration::from_millis(WRITE_TIMEOUT_MILLIS) })
}

impl World {
    pub fn host_is_up(&self) -> bool {
        self.host.is_some()
    }

    /// Kills the host. The next starts `pause_millis` after the last of its writes has landed.
    pub fn stop_host(&mut self, pause_millis: u64) {
        if self.host.take().is_some() {
            self.cut_host_off();
            self.oracle.note_disturbance();
            self.schedule_at(Duration::from_millis(pause_millis).after(self.last_landing()), Happening::StartHost);
        }
    }

    pub(super) fn start_host(&mut self) -> Check {
        self.log(|| "Host: starts".into());
        self.cache = self.stored().clone();
        self.oracle.note_new_host(facts!(self));
        let mut listed: Vec<_> = [Resource::Node, Resource::Rollout, Resource::Task]
            .into_iter()
            .flat_map(|resource| self.cache.all(resource).filter_map(|object| object.event(true)))
            .collect();
        self.rng.shuffle(&mut listed);
        let pod_list_delay = std::mem::take(&mut self.network.pod_list_delay_millis);
        if pod_list_delay > 0 {
            listed.push(Event::PodsListed(Err("injected fault".into())));
        }
        self.host = Some(Host {
            machine: new_machine(),
            published: BTreeMap::new(),
            busy_jobs: BTreeSet::new(),
            versions: BTreeMap::new(),
            listed_at: self.server.version(),
            pods_listed: false,
            inbox: listed,
            inbox_due: None,
            wake: None,
            requests: BTreeSet::new(),
            calls: BTreeMap::new(),
            unchecked: true,
        });
        let latency = self.latency();
        self.schedule(pod_list_delay + latency, Happening::ListStepPods);
        self.wake_job_loop();
        self.step()
    }

    pub(super) fn list_step_pods(&mut self) {
        let Some(host) = &mut self.host else { return };
        host.pods_listed = true;
        host.inbox.extend(self.cache.all(Resource::Pod).filter_map(|pod| pod.event(true)));
        self.tell(Event::PodsListed(Ok(())));
    }

    /// Queues an event for the machine. Those that come close together share a step.
    fn tell(&mut self, event: Event) {
        let delay = if self.rng.u8(..3) == 0 { 0 } else { self.rng.u64(..15) };
        let due = self.after(delay);
        if let Some(host) = &mut self.host {
            host.inbox.push(event);
            host.inbox_due.get_or_insert(due);
        }
    }

    pub(super) fn update_cache(&mut self, Change { key, version, new, .. }: Change) {
        let Some(host) = &mut self.host else { return };
        let known = host.versions.entry(key.clone()).or_insert(host.listed_at);
        if version <= *known {
            return;
        }
        *known = version;
        let pods_listed = host.pods_listed;
        let old = self.cache.set(&key, new.clone());
        if old.as_ref().map(|old| old.version) == new.as_ref().map(|new| new.version) {
            return;
        }
        match key.resource {
            Resource::Node => {
                self.oracle.note_cached_node(self.now, &key.name, old.as_deref(), new.as_deref());
                self.outdate(|_, query| reads_node(query, &key.name));
            }
            Resource::Job => {
                self.outdate(|job, query| {
                    job.name == key.name
                        && matches!(
                            query,
                            Query::Job
                                | Query::Plan
                                | Query::Gate { .. }
                                | Query::Recheck { .. }
                                | Query::Health { .. }
                        )
                });
                new.iter().for_each(|job| self.wake_job(&job.uid));
            }
            Resource::Rollout if new.is_none() => self.wake_job_loop(),
            Resource::Order => {
                self.outdate(|_, query| matches!(query, Query::StepObject(it) if it.object.name == key.name))
            }
            Resource::Pod if !pods_listed => return,
            Resource::Rollout | Resource::Task | Resource::Pod => {}
        }
        if let Some(event) = new.as_ref().or(old.as_ref()).and_then(|object| object.event(new.is_some())) {
            self.tell(event);
        }
    }

    /// Tells the machine that the answers to some of its calls have gone stale.
    pub fn outdate(&mut self, is_stale: impl Fn(&JobRef, &Query) -> bool) {
        let calls = self.host.iter_mut().flat_map(|host| &mut host.calls);
        let stale = calls.filter(|(_, call)| call.subscribed && is_stale(&call.job, &call.query)).map(|(id, call)| {
            call.subscribed = false;
            Event::Stale(id.clone())
        });
        stale.collect::<Vec<_>>().into_iter().for_each(|event| self.tell(event));
    }

    pub(super) fn evaluate(&mut self, id: CallId) {
        let Some(call) = self.host.as_mut().and_then(|host| host.calls.get_mut(&id)) else { return };
        call.subscribed = true;
        self.oracle.note_gates(facts!(self));
        let answer = self.plugins.answer(&call.job, &call.query, &self.cache, self.now);
        if self.rng.u8(..4) == 0 {
            let latency = self.latency();
            self.schedule(latency, Happening::Answer(id, answer));
        } else {
            self.take_answer(id, answer);
        }
    }

    pub(super) fn take_answer(&mut self, id: CallId, answer: Answer) {
        let Some(call) = self.host.as_ref().and_then(|host| host.calls.get(&id)) else { return };
        if !call.subscribed {
            self.reached.insert("call: stale before its answer");
        }
        self.oracle.note_answer(self.now, &call.job, &call.query, &answer);
        if let Some(line) = self.trace.as_ref().and_then(|_| trace::answer(&call.job, &call.query, &answer)) {
            self.log(|| line);
        }
        self.tell(Event::Answered(id, answer));
    }

    pub(super) fn pass_on_reply(&mut self, id: RequestId, reply: Reply) {
        self.host.iter_mut().for_each(|host| drop(host.requests.take(&id)));
        self.tell(Event::Replied(id, reply));
    }

    pub(super) fn step(&mut self) -> Check {
        let Some(host) = &mut self.host else { return Ok(()) };
        (host.inbox_due, host.wake, host.unchecked) = (None, None, true);
        let mut commands = host.machine.step(self.now, std::mem::take(&mut host.inbox));
        self.oracle.note_step();
        self.oracle.note_gates(facts!(self));
        let sends = commands.iter().any(|command| matches!(command, Command::Send(..)));
        let mut crash = self.crash.take_if(|_| sends);
        if let Some(rng) = &mut crash {
            commands.retain(|_| rng.bool());
        }
        commands.into_iter().try_for_each(|command| self.carry_out(command))?;
        if let Some(mut rng) = crash {
            self.log(|| "Host: crashes with some of a step's commands carried out".into());
            self.reached.insert("host: crashed within a step");
            self.stop_host(rng.u64(..15_000));
        }
        Ok(())
    }

    fn carry_out(&mut self, command: Command) -> Check {
        let Some(host) = &mut self.host else { return Ok(()) };
        match command {
            Command::Send(id, request) => {
                ensure!(host.requests.insert(id.clone()), Invariant::Protocol, "{id:?} is sent while it is unanswered");
                if let Err(violation) = self.oracle.check_request(facts!(self), &request) {
                    self.log(|| format!("Host: sends {}", trace::request(&request)));
                    return Err(violation);
                }
                self.send(Sender::Machine(id), request)?;
            }
            Command::Call(id, job, query) => {
                self.oracle.note_call(facts!(self), &job, &query);
                let earlier = host.calls.insert(id.clone(), Call { job, query, subscribed: false });
                ensure!(earlier.is_none(), Invariant::Protocol, "two calls share {id:?}");
                let latency = self.latency();
                self.schedule(latency, Happening::Evaluate(id));
            }
            Command::Forget(id) => drop(host.calls.remove(&id)),
            Command::Publish { job_uid, progress: None } => drop(host.published.remove(&job_uid)),
            Command::Publish { job_uid, progress: Some(progress) } => {
                self.oracle.check_progress(facts!(self), &job_uid, &progress)?;
                let concluded = progress.conclusion.is_some();
                host.published.insert(job_uid.clone(), progress);
                if concluded {
                    self.wake_job(&job_uid);
                }
            }
            Command::Warn { about, reason, message } => self.log(|| format!("Host: {reason} on {about}: {message}")),
            Command::Log(_) => {}
            Command::WakeAt(time) => host.wake = Some(time),
        }
        Ok(())
    }

    /// A machine is quiet when it has seen everything, waits for no answer and has put nothing off.
    pub(super) fn check_if_quiet(&mut self) -> Check {
        let (soon, next) = (self.after(LONGEST_BACKOFF_MILLIS), self.next_time());
        let may_restart = next.is_none_or(|next| next > self.after(RESTART_CHECK_GAP_MILLIS));
        let Some(host) = self.host.as_mut().filter(|host| host.unchecked && host.inbox_due.is_none()) else {
            return Ok(());
        };
        let concerns_host = |it: &Happening| it.is_in_host() || matches!(it, Happening::Land(..));
        if host.wake.is_some_and(|wake| wake <= soon) || self.queue.values().any(concerns_host) {
            return Ok(());
        }
        host.unchecked = false;
        let calls = host.calls.values().map(|call| (&*call.job, &call.query)).collect();
        let quiet = QuietHost { wake: host.wake, calls, published: &host.published };
        self.oracle.check_quiet(facts!(self), &quiet)?;
        if may_restart {
            self.oracle.check_restart(facts!(self), &quiet, new_machine(), self.server.clone())?;
            for rollout in self.server.objects().rollouts().filter(|it| it.conclusion().is_none()) {
                self.oracle.check_shown_waves(facts!(self), rollout, &self.state_of(rollout).waves())?;
            }
        }
        Ok(())
    }
}

fn reads_node(query: &Query, name: &str) -> bool {
    match query {
        Query::Verdicts { nodes, .. } => nodes.iter().any(|node| node.name == name),
        Query::Steps { nodes, .. } => nodes.iter().any(|(node, _)| node.name == name),
        Query::StepObject(query) => query.node.name == name,
        Query::Job | Query::Plan | Query::Gate { .. } | Query::Recheck { .. } | Query::Health { .. } => false,
    }
}
