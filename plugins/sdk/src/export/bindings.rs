//! Generated bindings, and the adapter from them to the SDK's types.
#![allow(unsafe_code, reason = "generated bindings use the canonical ABI")]
#![allow(clippy::exhaustive_enums, clippy::exhaustive_structs, reason = "the WIT fixes them")]

use std::marker::PhantomData;

use phasegate_contract::{
    Duration, Hold, Kind, Passage, Query, Refusal, SourceInfo, SourceReply, SourceRequest, Timestamp, Verdict,
};
use serde::Serialize;

use self::about_part::exports::phasegate::plugin::about;
use self::about_part::phasegate::plugin::{cluster, log, sources};
use self::gate_part::exports::phasegate::plugin::gate;
use self::phases_part::exports::phasegate::plugin::phases;
use self::tasks_part::exports::phasegate::plugin::node_tasks;
use super::calls;
use crate::context::{Imports, parse};
use crate::{Gate, Level, NodeTasks, Phases, Plugin};

/// Each exported interface gets a world of its own. A component's worlds are merged when it is
/// made, so exporting some of these gives the contract's `guard`, `job` or `node-job`.
macro_rules! part {
    ($module:ident, $wit:literal) => {
        pub mod $module {
            wit_bindgen::generate!({ path: "../../wit/0.2.0", inline: $wit, generate_all, pub_export_macro: true });
        }
    };
}

part!(
    about_part,
    "package phasegate:sdk-about; world about-part {
        import phasegate:plugin/cluster@0.2.0; import phasegate:plugin/sources@0.2.0;
        import phasegate:plugin/log@0.2.0; export phasegate:plugin/about@0.2.0;
    }"
);
part!(gate_part, "package phasegate:sdk-gate; world gate-part { export phasegate:plugin/gate@0.2.0; }");
part!(phases_part, "package phasegate:sdk-phases; world phases-part { export phasegate:plugin/phases@0.2.0; }");
part!(tasks_part, "package phasegate:sdk-tasks; world tasks-part { export phasegate:plugin/node-tasks@0.2.0; }");

pub struct Adapter<P>(PhantomData<P>);

pub(crate) struct Host;

impl Host {
    /// Starts a call. Without the hook, a panic would reach its author as "unreachable".
    fn enter() -> &'static Self {
        std::panic::set_hook(Box::new(|panic| log::write(log::Level::Fatal, &panic.to_string())));
        &Self
    }
}

impl Imports for Host {
    fn get(&self, kind: &Kind, namespace: Option<&str>, name: &str) -> Option<String> {
        cluster::get(&kind.into(), namespace, name)
    }

    fn list(&self, Query { kind, namespace, labels, fields }: &Query) -> Vec<String> {
        let (namespace, labels, fields) = (namespace.clone(), labels.clone(), fields.clone());
        cluster::list(&cluster::Query { kind: kind.into(), namespace, labels, fields })
    }

    fn progress(&self) -> Option<String> {
        cluster::progress()
    }

    fn now(&self) -> Timestamp {
        Timestamp::from_millisecond(cluster::now() as i64).unwrap_or(Timestamp::MAX)
    }

    fn settings(&self) -> String {
        cluster::settings()
    }

    fn is_served_as(&self) -> bool {
        cluster::is_served_as()
    }

    fn sources(&self) -> Vec<SourceInfo> {
        let info = |sources::Source { name, interval, timeout }| SourceInfo {
            name,
            interval: Duration::from_millis(interval),
            timeout: Duration::from_millis(timeout),
        };
        sources::configured().into_iter().map(info).collect()
    }

    fn fetch(&self, request: &SourceRequest) -> SourceReply {
        let SourceRequest { source, path, query } = request.clone();
        match sources::fetch(&sources::Request { source, path, query }) {
            sources::Reply::Pending => SourceReply::Pending,
            sources::Reply::Answered(sources::Response { status, body, age }) => {
                SourceReply::Answered { status, body, age: Duration::from_millis(age) }
            }
            sources::Reply::Failed(why) => SourceReply::Failed(why),
        }
    }

    fn log(&self, level: Level, message: &str) {
        let level = match level {
            Level::Debug => log::Level::Debug,
            Level::Info => log::Level::Info,
            Level::Warn => log::Level::Warn,
            Level::Error => log::Level::Error,
        };
        log::write(level, message);
    }
}

impl<P: Plugin> about::Guest for Adapter<P> {
    fn describe() -> String {
        Host::enter();
        json(P::manifest())
    }

    fn check_settings() -> Result<(), String> {
        Ok(calls::check_settings::<P>(Host::enter())?)
    }
}

impl<P: Gate> gate::Guest for Adapter<P> {
    fn can_downstream_phase(job: String) -> Result<gate::Passage, String> {
        Ok(match calls::can_downstream_phase::<P>(Host::enter(), &job)? {
            Passage::Open => gate::Passage::Open,
            Passage::Closed(hold) => gate::Passage::Closed(hold.into()),
        })
    }

    fn validate_nodes(job: String, nodes: Vec<String>) -> Result<Vec<gate::Verdict>, String> {
        let verdicts =
            calls::validate_nodes::<P>(Host::enter(), &job, &nodes)?.into_iter().map(|verdict| match verdict {
                Verdict::Accept => gate::Verdict::Accept,
                Verdict::Defer(hold) => gate::Verdict::Defer(hold.into()),
                Verdict::Skip(reason) => gate::Verdict::Skip(reason),
                Verdict::Reject(reason) => gate::Verdict::Reject(reason),
            });
        Ok(verdicts.collect())
    }

    fn reject_job(job: String) -> Result<Option<String>, String> {
        Ok(calls::reject_job::<P>(Host::enter(), &job)?)
    }
}

impl<P: Phases> phases::Guest for Adapter<P> {
    fn handle_phase(job: String, refused: Vec<String>) -> Result<String, String> {
        Ok(json(calls::handle_phase::<P>(Host::enter(), &job, refusals(&refused)?)?))
    }

    fn finalize(job: String, refused: Vec<String>) -> Result<Option<String>, String> {
        Ok(calls::finalize::<P>(Host::enter(), &job, refusals(&refused)?)?.map(json))
    }
}

impl<P: NodeTasks> node_tasks::Guest for Adapter<P> {
    fn plan_rollout(job: String) -> Result<Option<String>, String> {
        Ok(calls::plan_rollout::<P>(Host::enter(), &job)?.map(json))
    }

    fn plan_tasks(job: String, stage: String, targets: Vec<node_tasks::Target>) -> Vec<Result<String, String>> {
        let targets: Vec<_> = targets.into_iter().map(|target| (target.node, target.earlier)).collect();
        let tasks = calls::plan_tasks::<P>(Host::enter(), &job, &stage, &targets);
        tasks.into_iter().map(|steps| Ok(json(steps?))).collect()
    }

    fn read_step(job: String, step: node_tasks::ObjectStep) -> Result<String, String> {
        Ok(json(calls::read_step::<P>(Host::enter(), &job, &step.name, &step.object, &step.node, step.stopping)?))
    }
}

impl From<&Kind> for cluster::Kind {
    fn from(kind: &Kind) -> Self {
        Self { api_version: kind.api_version.clone(), kind: kind.kind.clone() }
    }
}

impl From<Hold> for gate::Hold {
    fn from(Hold { reason, until }: Hold) -> Self {
        Self { reason, until: until.map(|time| time.as_millisecond().max(0) as u64) }
    }
}

fn refusals(refused: &[String]) -> crate::Result<Vec<Refusal>> {
    refused.iter().map(|refusal| parse(refusal, "a refusal")).collect()
}

fn json(value: impl Serialize) -> String {
    serde_json::to_string(&value).expect("contract types are JSON")
}
