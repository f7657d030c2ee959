//! Version 0.1.0 of the WIT contract, as the host sees it.
//!
//! The types are written out so that cached JSON goes into a guest without a copy on the way.
//! wasmtime checks them against each component when it loads.

use std::marker::PhantomData;
use std::sync::Arc;

use phasegate_contract::{self as contract, Timestamp};
use wasmtime::component::{
    Component, ComponentExportIndex, ComponentNamedList, ComponentType, Instance, Lift, Linker, Lower, TypedFunc,
};
use wasmtime::{Engine, Store};

use crate::log::Level;
use crate::session::Session;

pub const PACKAGE: &str = "phasegate:plugin";
pub const VERSION: &str = "0.1.0";

pub type Json = Arc<str>;
type Fallible<T> = Result<T, String>;

#[derive(ComponentType, Lift)]
#[component(record)]
struct Kind {
    #[component(name = "api-version")]
    api_version: String,
    kind: String,
}

#[derive(ComponentType, Lift)]
#[component(record)]
struct Query {
    kind: Kind,
    namespace: Option<String>,
    labels: String,
    fields: String,
}

#[derive(ComponentType, Lift)]
#[component(record)]
pub struct Hold {
    reason: String,
    until: Option<u64>,
}

#[derive(ComponentType, Lift)]
#[component(variant)]
pub enum Passage {
    #[component(name = "open")]
    Open,
    #[component(name = "closed")]
    Closed(Hold),
}

#[derive(ComponentType, Lift)]
#[component(variant)]
pub enum Verdict {
    #[component(name = "accept")]
    Accept,
    #[component(name = "defer")]
    Defer(Hold),
    #[component(name = "skip")]
    Skip(String),
    #[component(name = "reject")]
    Reject(String),
}

#[derive(Clone, ComponentType, Lower)]
#[component(record)]
pub struct Target {
    pub node: Json,
    pub earlier: Json,
}

impl From<Kind> for contract::Kind {
    fn from(Kind { api_version, kind }: Kind) -> Self {
        Self { api_version, kind }
    }
}

impl Hold {
    fn convert(self, session: &Session) -> contract::Hold {
        let time = |millis| i64::try_from(millis).ok().and_then(|millis| Timestamp::from_millisecond(millis).ok());
        // A time beyond the calendar never comes.
        contract::Hold { reason: session.clean(&self.reason), until: self.until.and_then(time) }
    }
}

impl Passage {
    pub fn convert(self, session: &Session) -> contract::Passage {
        match self {
            Self::Open => contract::Passage::Open,
            Self::Closed(hold) => contract::Passage::Closed(hold.convert(session)),
        }
    }
}

impl Verdict {
    pub fn convert(self, session: &Session) -> contract::Verdict {
        match self {
            Self::Accept => contract::Verdict::Accept,
            Self::Defer(hold) => contract::Verdict::Defer(hold.convert(session)),
            Self::Skip(reason) => contract::Verdict::Skip(session.clean(&reason)),
            Self::Reject(reason) => contract::Verdict::Reject(session.clean(&reason)),
        }
    }
}

/// All that a guest can import.
pub fn linker(engine: &Engine) -> wasmtime::Result<Linker<Session>> {
    let mut linker = Linker::<Session>::new(engine);
    let mut cluster = linker.instance(&qualified("cluster"))?;
    cluster.func_wrap("get", |mut store, (kind, namespace, name): (Kind, Option<String>, String)| {
        Ok((store.data_mut().get(&kind.into(), namespace.as_deref(), &name)?,))
    })?;
    cluster.func_wrap("list", |mut store, (Query { kind, namespace, labels, fields },): (Query,)| {
        Ok((store.data_mut().list(&contract::Query { kind: kind.into(), namespace, labels, fields })?,))
    })?;
    cluster.func_wrap("progress", |mut store, (): ()| Ok((store.data_mut().progress()?,)))?;
    cluster.func_wrap("now", |mut store, (): ()| {
        Ok((u64::try_from(store.data_mut().now().as_millisecond()).unwrap_or_default(),))
    })?;
    cluster.func_wrap("settings", |store, (): ()| Ok((store.data().settings.clone(),)))?;
    linker.instance(&qualified("log"))?.func_wrap("write", |mut store, (level, message): (Level, String)| {
        store.data_mut().write_log(level, &message);
        Ok(())
    })?;
    Ok(linker)
}

fn qualified(interface: &str) -> String {
    format!("{PACKAGE}/{interface}@{VERSION}")
}

/// One function of the contract, and where a component has it.
pub struct Export<Params, Answer> {
    pub name: &'static str,
    index: Option<ComponentExportIndex>,
    in_world: bool,
    signature: PhantomData<fn(Params) -> Answer>,
}

impl<Params: ComponentNamedList + Lower, Answer: Lift> Export<Params, Answer> {
    fn find(component: &Component, interface: &str, name: &'static str) -> Self {
        let interface = component.get_export_index(None, qualified(interface).as_str());
        let index = interface.and_then(|interface| component.get_export_index(Some(&interface), name));
        Self { name, index, in_world: interface.is_some(), signature: PhantomData }
    }

    pub fn typed(&self, store: &mut Store<Session>, instance: &Instance) -> Fallible<TypedFunc<Params, (Answer,)>> {
        let index = self.index.as_ref().ok_or_else(|| format!("the component does not export {}", self.name))?;
        instance.get_typed_func(store, index).map_err(|error| format!("{} has the wrong type: {error:#}", self.name))
    }

    fn check(&self, store: &mut Store<Session>, instance: &Instance) -> Fallible<()> {
        if self.in_world { self.typed(store, instance).map(drop) } else { Ok(()) }
    }
}

type JobAndList = (Json, Vec<Json>);
type JobStageAndTargets = (Json, String, Vec<Target>);

pub struct Exports {
    pub describe: Export<(), String>,
    pub check_settings: Export<(), Fallible<()>>,
    pub can_downstream_phase: Export<(Json,), Fallible<Passage>>,
    pub validate_nodes: Export<JobAndList, Fallible<Vec<Verdict>>>,
    pub handle_phase: Export<JobAndList, Fallible<String>>,
    pub finalize: Export<JobAndList, Fallible<Option<String>>>,
    pub plan_rollout: Export<(Json,), Fallible<Option<String>>>,
    pub plan_tasks: Export<JobStageAndTargets, Vec<Fallible<String>>>,
}

impl Exports {
    pub fn find(component: &Component) -> Self {
        Self {
            describe: Export::find(component, "about", "describe"),
            check_settings: Export::find(component, "about", "check-settings"),
            can_downstream_phase: Export::find(component, "gate", "can-downstream-phase"),
            validate_nodes: Export::find(component, "gate", "validate-nodes"),
            handle_phase: Export::find(component, "phases", "handle-phase"),
            finalize: Export::find(component, "phases", "finalize"),
            plan_rollout: Export::find(component, "node-tasks", "plan-rollout"),
            plan_tasks: Export::find(component, "node-tasks", "plan-tasks"),
        }
    }

    /// Whether each exported interface has all its functions, with the contract's types.
    pub fn check(&self, store: &mut Store<Session>, instance: &Instance) -> Fallible<()> {
        self.describe.check(store, instance)?;
        self.check_settings.check(store, instance)?;
        self.can_downstream_phase.check(store, instance)?;
        self.validate_nodes.check(store, instance)?;
        self.handle_phase.check(store, instance)?;
        self.finalize.check(store, instance)?;
        self.plan_rollout.check(store, instance)?;
        self.plan_tasks.check(store, instance)
    }
}
