//! Evaluates expressions against one job, and one node after another.

use cel::common::types::{CelBool, CelTimestamp};
use cel::{ExecutionError, IdedExpr, Value};
use phasegate_sdk::{Context, Job, Result, Timestamp, json, truncate};

use crate::document::Document;
use crate::reads::Reads;
use crate::settings::Settings;
use crate::{Rules, library};

/// The crate's errors may print a whole object.
const MAX_ERROR_BYTES: usize = 256;

pub struct Evaluator<'a> {
    cx: &'a Context<'a, Settings>,
    scope: cel::Context<'static, 'static>,
    reads: Reads,
}

impl<'a> Evaluator<'a> {
    pub fn new(cx: &'a Context<'a, Settings>, job: &Job<Rules>) -> Result<Self> {
        let mut scope = library::context()?;
        let reads = Reads::add_to(&mut scope)?;
        scope.add_variable_as_val("job", Box::new(Document::object(job_json(job))));
        Ok(Self { cx, scope, reads })
    }

    pub fn set_node(&mut self, json: &str) {
        self.scope.add_variable_as_val("node", Box::new(Document::object(json)));
    }

    /// Reads the clock and sets `now`. The host asks a gate more often once it has read the clock.
    pub fn set_now(&mut self) -> Timestamp {
        let now = self.cx.now();
        let time = chrono::DateTime::from_timestamp_millis(now.as_millisecond()).unwrap_or_default();
        self.scope.add_variable_as_val("now", Box::new(CelTimestamp::from(time.fixed_offset())));
        now
    }

    /// What the expression comes to, or why that is neither true nor false.
    pub fn evaluate(&self, tree: &IdedExpr) -> Result<bool, String> {
        loop {
            let result = Value::resolve_val(tree, &self.scope);
            if self.reads.fetch_missing(self.cx)? {
                continue;
            }
            let value = result.map_err(|error| explain(&error))?;
            let truth = value.downcast_ref::<CelBool>().map(|truth| *truth.inner());
            return truth
                .ok_or_else(|| format!("its result is of type {}, not true or false", value.get_type().name()));
        }
    }
}

pub fn explain(error: &ExecutionError) -> String {
    let text = match error {
        ExecutionError::NoSuchKey(key) => format!("there is no key {key:?}; test for it with has() or in"),
        ExecutionError::FunctionError { function, message } => format!("{function}: {message}"),
        other => other.to_string(),
    };
    truncate(&text, MAX_ERROR_BYTES)
}

/// The parts of the job that every call is given, whether it gets the live job or the frozen one.
fn job_json(job: &Job<Rules>) -> String {
    let metadata = &job.metadata;
    let mut shown = json!({
        "name": metadata.name,
        "uid": metadata.uid,
        "labels": metadata.labels,
        "annotations": metadata.annotations,
        "ownerReferences": metadata.owner_references,
    });
    if let Some(namespace) = &metadata.namespace {
        shown["namespace"] = json!(namespace);
    }
    if let Some(created) = metadata.creation_timestamp {
        shown["creationTimestamp"] = json!(created);
    }
    let spec = if job.spec.is_null() { &json!({}) } else { &job.spec };
    json!({"apiVersion": job.api_version, "kind": job.kind, "metadata": shown, "spec": spec}).to_string()
}
