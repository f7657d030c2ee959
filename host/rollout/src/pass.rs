//! What the parts of a run can see and do during one pass.

use std::sync::Arc;

use jiff::Timestamp;
use phasegate_api::JobRef;
use phasegate_contract::Duration;

use crate::calls::Calls;
use crate::fleet::Fleet;
use crate::locks::Locks;
use crate::protocol::{CallId, Command, Key, Query, Request};
use crate::requests::Requests;
use crate::run_id::RunId;
use crate::turns::Turns;
use crate::watchers::NodeWatchers;

#[derive(Clone, Debug)]
pub struct Config {
    /// The host's namespace, where the pods of pod steps run.
    pub namespace: String,
    /// How long after it was sent a write can still be stored.
    pub write_timeout: Duration,
}

/// What all runs share.
#[derive(Debug)]
pub(crate) struct Shared {
    pub config: Config,
    pub fleet: Fleet,
    pub locks: Locks,
    pub turns: Turns,
    pub node_watchers: NodeWatchers,
    /// Why the step pods are not known, if they are not.
    pub pods_unknown: Option<String>,
    /// The commands of the step in progress.
    pub commands: Vec<Command>,
    calls_made: u64,
}

impl Shared {
    pub fn new(config: Config) -> Self {
        Self {
            config,
            fleet: Fleet::default(),
            locks: Locks::default(),
            turns: Turns::default(),
            node_watchers: NodeWatchers::default(),
            pods_unknown: Some("the host is still listing Pod (v1)".into()),
            commands: Vec::new(),
            calls_made: 0,
        }
    }
}

/// One run's turn within a step of the machine.
pub(crate) struct Pass<'a> {
    pub now: Timestamp,
    pub run: &'a RunId,
    pub shared: &'a mut Shared,
    pub requests: &'a mut Requests,
    pub calls: &'a mut Calls,
}

impl Pass<'_> {
    pub fn command(&mut self, command: Command) {
        self.shared.commands.push(command);
    }

    /// Sends a request unless its key is busy or backing off, and says whether it did.
    pub fn send(&mut self, key: Key, request: Request) -> bool {
        self.send_for(key, "", request)
    }

    /// As [`send`](Self::send), with a purpose by which [`Requests::take_refusal`] knows the request.
    pub fn send_for(&mut self, key: Key, purpose: &'static str, request: Request) -> bool {
        self.requests.send(key, purpose, request, self.now).map(|command| self.command(command)).is_some()
    }

    /// Sends the request that is wanted for a key. If none is, an earlier failure no longer matters.
    pub fn want(&mut self, key: Key, request: Option<Request>) {
        match request {
            Some(request) => drop(self.send(key, request)),
            None => self.requests.abandon(&key),
        }
    }

    pub fn call(&mut self, job: &Arc<JobRef>, query: Query) -> CallId {
        self.shared.calls_made += 1;
        let id = CallId { number: self.shared.calls_made, run: self.run.clone() };
        self.calls.add(id.clone());
        self.command(Command::Call(id.clone(), job.clone(), query));
        id
    }

    pub fn forget(&mut self, id: &CallId) {
        if self.calls.remove(id) {
            self.command(Command::Forget(id.clone()));
        }
    }
}
