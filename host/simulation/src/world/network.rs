//! The way between the host and the API server, on which requests, replies and watch events are delayed or lost.

use std::collections::BTreeMap;

use jiff::Timestamp;
use phasegate_rollout::{ErrorKind, Reply, Request, RequestId};
use serde_json::json;

use super::{Happening, World, trace};
use crate::api::{Change, Resource, is_write, refusal, target_of};
use crate::oracle::{Actor, Check};

/// A write lands within this time of being sent, or never.
pub const WRITE_TIMEOUT_MILLIS: u64 = 7_000;

/// The faults that are set for the host's connection.
#[derive(Default)]
pub struct Network {
    /// Each waits for the next request that it aims at.
    pub armed: Vec<(Aim, RequestFault)>,
    /// Until this time every request meets this fault.
    pub outage: Option<(Timestamp, RequestFault)>,
    /// Until these times the watches pass nothing on.
    pub stalls: BTreeMap<Resource, Timestamp>,
    /// The next host cannot list step pods for this long.
    pub pod_list_delay_millis: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim {
    Any,
    Read,
    Create(Resource),
    Write(Resource),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequestFault {
    /// Neither the request nor an answer arrives.
    Dropped,
    /// The write is stored, and its answer is lost.
    LostAnswer,
    /// The connection breaks, and the write is stored seconds later.
    LandsLate,
    /// All goes well, but takes seconds.
    Slow,
    /// Someone else writes the target first.
    Overtaken,
    Refused(ErrorKind),
}

#[derive(Clone, Debug)]
pub(super) enum Sender {
    Machine(RequestId),
    /// The worker of the job with this UID.
    JobLoop(String),
}

/// A request on its way to the API server.
#[derive(Debug)]
pub(super) struct Flight {
    request: Request,
    /// `None` when nobody waits for the reply any more.
    sender: Option<Sender>,
    /// When its write timeout ends.
    lands_by: Timestamp,
}

impl Aim {
    fn hits(self, request: &Request) -> bool {
        let is_about = |resource| target_of(request).is_some_and(|key| key.resource == resource);
        match self {
            Self::Any => true,
            Self::Read => !is_write(request),
            Self::Create(resource) => matches!(request, Request::Create(_)) && is_about(resource),
            Self::Write(resource) => is_write(request) && is_about(resource),
        }
    }
}

impl RequestFault {
    fn name(self) -> &'static str {
        match self {
            Self::Dropped => "request: dropped",
            Self::LostAnswer => "request: answer lost",
            Self::LandsLate => "request: landed late",
            Self::Slow => "request: slow",
            Self::Overtaken => "request: overtaken",
            Self::Refused(_) => "request: refused",
        }
    }
}

impl World {
    pub(super) fn send(&mut self, sender: Sender, request: Request) -> Check {
        let network = &mut self.network;
        let outage = network.outage.filter(|(until, _)| self.now < *until).map(|(_, fault)| fault);
        let fault = outage.or_else(|| {
            let index = network.armed.iter().position(|(aim, _)| aim.hits(&request))?;
            Some(network.armed.remove(index).1)
        });
        let (soon, late) = (self.latency(), self.rng.u64(1_000..=WRITE_TIMEOUT_MILLIS));
        let lands_by = self.after(WRITE_TIMEOUT_MILLIS);
        let land = |request, sender| Happening::Land(Flight { request, sender, lands_by });
        let Some(fault) = fault else {
            self.schedule(soon, land(request, Some(sender)));
            return Ok(());
        };
        self.reached.insert(fault.name());
        self.log(|| format!("Host: {} meets {fault:?}", trace::request(&request)));
        let fail = |kind| Happening::Reply(sender.clone(), Err(refusal(kind, "injected fault".into())), None);
        match fault {
            RequestFault::Slow => self.schedule(late, land(request, Some(sender))),
            RequestFault::Overtaken => {
                if let Some(target) = target_of(&request).and_then(|key| self.stored().get(&key)) {
                    let patch = json!({"metadata": {"annotations": {"touched": self.server.version().to_string()}}});
                    self.write(Actor::User, &Request::Patch(target.reference(), patch))?;
                }
                self.schedule(soon, land(request, Some(sender)));
            }
            RequestFault::LostAnswer | RequestFault::LandsLate => {
                let lands = if fault == RequestFault::LandsLate { late } else { soon };
                self.schedule(lands, land(request, None));
                self.schedule(soon, fail(ErrorKind::InDoubt));
            }
            RequestFault::Dropped | RequestFault::Refused(_) => {
                self.oracle.note_request_over(&request);
                let kind = if let RequestFault::Refused(kind) = fault { kind } else { ErrorKind::InDoubt };
                self.schedule(soon, fail(kind));
            }
        }
        Ok(())
    }

    pub(super) fn land(&mut self, Flight { request, sender, .. }: Flight) -> Check {
        let request = &request;
        let reply = self.server.send(request, self.now);
        self.oracle.note_request_over(request);
        if let Err(error) = &reply {
            self.log(|| format!("Host: {} fails: {error}", trace::request(request)));
            self.reached.insert(match (error.kind, request) {
                (ErrorKind::Conflict, _) => "reply: conflict",
                (ErrorKind::NotFound, _) => "reply: not found",
                (_, Request::Evict(..)) => "reply: over the budget",
                _ => "reply: name taken",
            });
        }
        self.spread_changes(Actor::Host)?;
        if let Some(sender) = sender {
            // A `Get` leaves the cache alone. Every other request brings its target up to date.
            let target = target_of(request).filter(|_| !matches!(request, Request::Get(_)));
            let latency = self.latency();
            self.schedule(latency, Happening::Reply(sender, reply, target.map(|key| self.current(&key))));
        }
        Ok(())
    }

    pub(super) fn take_reply(&mut self, sender: Sender, reply: Reply, target: Option<Change>) {
        if let Some(target) = target {
            self.update_cache(target);
        }
        match sender {
            Sender::Machine(id) => self.pass_on_reply(id, reply),
            Sender::JobLoop(uid) => self.job_write_ended(uid, reply.is_ok()),
        }
    }

    /// Each event has its own delay, so events overtake each other and the cache skips the versions that come late.
    pub(super) fn watch(&mut self, change: Change) {
        if self.host.is_some() {
            let latency = self.latency();
            let stall = self.network.stalls.get(&change.key.resource).filter(|until| self.now < **until);
            let stalled = stall.map_or(0, |until| until.duration_since(self.now).as_millis() as u64);
            self.schedule(stalled + latency, Happening::Watch(change));
        }
    }

    /// Ends all that takes place in the host. Its requests may still land, at any time that the fence allows.
    pub(super) fn cut_host_off(&mut self) {
        for (key, happening) in std::mem::take(&mut self.queue) {
            match happening {
                Happening::Land(flight) if flight.sender.is_some() => {
                    let late = self.rng.u64(..=flight.lands_by.duration_since(self.now).as_millis() as u64);
                    let delay = if self.rng.bool() { late } else { 0 };
                    self.reached.insert("host: write landed after its host died");
                    self.schedule(delay, Happening::Land(Flight { sender: None, ..flight }));
                }
                happening if happening.is_in_host() => {}
                happening => drop(self.queue.insert(key, happening)),
            }
        }
    }

    /// When the last write that is on its way will have landed.
    pub(super) fn last_landing(&self) -> Timestamp {
        let landings = self.queue.iter().filter(|(_, happening)| matches!(happening, Happening::Land(..)));
        landings.map(|((time, _), _)| *time).next_back().unwrap_or(self.now)
    }
}
