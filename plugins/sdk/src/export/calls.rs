//! Each export as a function of JSON text, shared by the Wasm bindings and native tests.

use phasegate_contract::{Decision, Passage, Plan, Reading, Refusal, Step, Verdict};

use crate::context::{Host, parse};
use crate::{Context, Gate, Job, NodeTasks, Object, ObjectStep, Phases, Plugin, Result, Target, Unread};

const JOB: &str = "the job";

pub fn check_settings<P: Plugin>(host: &Host) -> Result<()> {
    let cx = Context::new(host, Vec::new())?;
    P::check_settings(cx.settings())?;
    P::check_config(&cx)
}

pub fn can_downstream_phase<P: Gate>(host: &Host, job: &str) -> Result<Passage> {
    P::can_downstream_phase(&Context::new(host, Vec::new())?, &parse(job, JOB)?)
}

pub fn validate_nodes<P: Gate>(host: &Host, job: &str, nodes: &[String]) -> Result<Vec<Verdict>> {
    P::validate_raw_nodes(&Context::new(host, Vec::new())?, &parse(job, JOB)?, nodes)
}

pub fn reject_job<P: Gate>(host: &Host, job: &str) -> Result<Option<String>> {
    P::reject_job(&Context::new(host, Vec::new())?, &parse(job, JOB)?)
}

pub fn handle_phase<P: Phases>(host: &Host, job: &str, refused: Vec<Refusal>) -> Result<Decision> {
    let cx = Context::new(host, refused)?;
    match parse(job, JOB) {
        Ok(job) if P::should_reconcile(&cx, &job) => P::handle_phase(&cx, &job),
        Ok(_) => Ok(Decision::default()),
        Err(error) => P::handle_unreadable(&cx, &parse(job, JOB)?, error),
    }
}

pub fn finalize<P: Phases>(host: &Host, job: &str, refused: Vec<Refusal>) -> Result<Option<Decision>> {
    // A spec that cannot be read must not block deletion.
    let job: Job<P> = parse(job, JOB).or_else(|_| {
        let Object { api_version, kind, metadata, status, .. }: Object<Unread, P::Status> = parse(job, JOB)?;
        Result::<_>::Ok(Object { api_version, kind, metadata, status, spec: P::Spec::default() })
    })?;
    P::finalize(&Context::new(host, refused)?, &job)
}

pub fn plan_rollout<P: NodeTasks>(host: &Host, job: &str) -> Result<Option<Plan>> {
    P::plan_rollout(&Context::new(host, Vec::new())?, &parse(job, JOB)?)
}

/// Each target is a node and its earlier results.
pub fn plan_tasks<P: NodeTasks>(
    host: &Host,
    job: &str,
    stage: &str,
    targets: &[(String, String)],
) -> Vec<Result<Vec<Step>>> {
    let shared = Context::new(host, Vec::new()).and_then(|cx| Ok((cx, parse(job, JOB)?)));
    let plan = |(node, earlier): &(String, String)| {
        let (cx, job) = shared.as_ref().map_err(Clone::clone)?;
        P::plan_task(
            cx,
            job,
            stage,
            &Target { node: parse(node, "the node")?, earlier: parse(earlier, "the results")? },
        )
    };
    targets.iter().map(plan).collect()
}

pub fn read_step<P: NodeTasks>(
    host: &Host,
    job: &str,
    name: &str,
    object: &str,
    node: &str,
    stopping: bool,
) -> Result<Reading> {
    let (object, node) = (parse(object, "the step's object")?, parse(node, "the node")?);
    let step = ObjectStep { name: name.into(), object, node, stopping };
    P::read_step(&Context::new(host, Vec::new())?, &parse(job, JOB)?, &step)
}
