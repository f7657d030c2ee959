//! The tasks that are being created. A create ends only when it is certain whether its task exists.

use std::collections::BTreeMap;

use jiff::Timestamp;
use phasegate_api::NodeTask;
use serde_json::json;

use crate::meta::Meta;
use crate::pass::Pass;
use crate::protocol::{ErrorKind, Key, Reply, Request, RequestError};
use crate::time::{Delay, Timers};

/// By task name.
#[derive(Debug, Default)]
pub(super) struct Creates {
    all: BTreeMap<String, Create>,
    checks: Timers<String>,
}

#[derive(Debug)]
pub(super) struct Create {
    pub task: Meta,
    pub node: String,
    pub stage: String,
    /// What the create itself was answered.
    pub error: Option<RequestError>,
    /// While it is in doubt: the time for which the write can still land. The task is read after that.
    doubt: Option<Delay>,
}

impl Creates {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Create> {
        self.all.values()
    }

    pub fn start(&mut self, task: NodeTask, pass: &mut Pass) {
        let meta = Meta::of_task(&task);
        let name = meta.reference.name.clone();
        pass.send(Key::CreateTask(name.clone()), Request::Create(json!(task)));
        let (node, stage) = (task.spec.node_name, task.spec.stage);
        self.all.insert(name, Create { task: meta, node, stage, error: None, doubt: None });
    }

    /// Takes in the reply to a create or to its check, and gives the create if that ends it.
    pub fn replied(&mut self, name: &String, reply: Reply, pass: &mut Pass) -> Option<Create> {
        // A failed create is tried again by picking its node again, so the request itself has no backoff.
        pass.requests.abandon(&Key::CreateTask(name.clone()));
        let create = self.all.get_mut(name)?;
        if let Err(error) = reply
            && create.error.get_or_insert(error).kind == ErrorKind::InDoubt
        {
            let doubt = create.doubt.insert(Delay::new(pass.now, pass.shared.config.write_timeout));
            self.checks.set(name, Some(doubt.end));
            return None;
        }
        self.all.remove(name)
    }

    /// Reads the tasks whose create can no longer land.
    pub fn check(&mut self, pass: &mut Pass) {
        for name in self.checks.take_due(pass.now) {
            let Some(Create { task, doubt: Some(doubt), .. }) = self.all.get_mut(&name) else { continue };
            match doubt.wait_out(pass.now) {
                Some(end) => self.checks.set(&name, Some(end)),
                None => drop(pass.send(Key::CreateTask(name), Request::Refresh(task.reference.clone()))),
            }
        }
    }

    pub fn next_wake(&self) -> Option<Timestamp> {
        self.checks.next()
    }
}
