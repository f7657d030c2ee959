//! One job that is being applied, with its plugins. Calls about it leave no trace.

use std::sync::Arc;

use parking_lot::Mutex;
use phasegate_api::JobRef;
use phasegate_cluster::{Interest, Object};
use phasegate_contract::ObjectRef;
use phasegate_sandbox::{Caller, Env, Notice, Owner, Plugin, Record, Stack};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::annotations;
use crate::calls::{self, Calls};
use crate::host::Host;

pub struct Examination {
    pub host: Arc<Host>,
    pub stack: Stack,
    pub owner: Owner,
    /// As the cache would hold it.
    pub job: Arc<Object>,
    pub read_deadline: Instant,
    audits: Mutex<Vec<String>>,
}

impl Examination {
    /// The error says why the job cannot be checked.
    pub fn new(host: Arc<Host>, mut job: Value, read_deadline: Instant) -> Result<Self, String> {
        let kind = ObjectRef::of(&job).kind();
        let stack = host.registry.stack(&kind, &Interest::new());
        let Some(owner) = stack.owner.clone().filter(|owner| !owner.removed) else {
            return Err(format!("no plugin runs for {kind}"));
        };
        if owner.kind.kind() != kind {
            return Err(format!("plugin {:?} reads it as {}", owner.plugin.name(), owner.kind.api_version));
        }
        // A job that is being created has no version yet.
        json_patch::merge(&mut job, &json!({"metadata": {"resourceVersion": "1"}}));
        let job = Object::parse(&kind.into(), &job.to_string()).map_err(|_| "its metadata cannot be read")?;
        Ok(Self { host, stack, owner, job, read_deadline, audits: Mutex::default() })
    }

    pub fn is_restored_copy(&self) -> bool {
        annotations::restored_copy(&self.job).is_some()
    }

    /// The job under a UID that no job has. An edit is planned afresh, so its calls must find no earlier progress.
    pub fn reference(&self) -> JobRef {
        JobRef { uid: "00000000-0000-0000-0000-000000000000".into(), ..self.job.reference().into() }
    }

    /// Makes calls, and repeats them until all that they read is cached or the time for that is up.
    pub async fn ask<T>(&self, make_calls: impl AsyncFn(&AuditedCalls) -> T) -> T {
        let (reference, make_calls) = (self.reference(), &make_calls);
        let attempt = |calls| async move {
            let calls = AuditedCalls { calls, audits: Mutex::default() };
            (make_calls(&calls).await, calls.audits.into_inner())
        };
        let (answer, audits) =
            calls::dry_run(&self.host, &reference, &self.owner.kind, self.read_deadline, attempt).await;
        self.audits.lock().extend(audits);
        answer
    }

    /// What guards in audit mode would have done, in the calls so far.
    pub fn audits(&self) -> Vec<String> {
        self.audits.lock().clone()
    }

    /// How a message names one of the job's plugins.
    pub fn title(&self, plugin: &str) -> String {
        match plugin {
            "" => "the host".into(),
            _ if plugin == self.owner.plugin.name() => format!("plugin {plugin:?}"),
            _ => format!("guard {plugin:?}"),
        }
    }

    pub fn wait_warning(&self, plugin: &str, reason: &str) -> String {
        format!("{} makes the job wait: {reason}", self.title(plugin))
    }
}

/// Calls that keep the objections of guards in audit mode, which a dry run would drop.
pub struct AuditedCalls {
    calls: Arc<Calls>,
    audits: Mutex<Vec<String>>,
}

impl Caller for AuditedCalls {
    fn env(&self) -> &Env {
        self.calls.env()
    }

    fn record(&self, plugin: &Plugin, record: Record) {
        self.calls.record(plugin, record);
    }

    fn notify(&self, notice: Notice) {
        if let Notice::GuardAudit(objection) = notice {
            self.audits.lock().push(objection);
        }
    }
}
