//! The WIT contract as the host sees it. Each version has an adapter, and the rest of the host sees none of them.

mod types;
mod v0_1;
mod v0_2;

use std::marker::PhantomData;

use wasmtime::component::{
    Component, ComponentExportIndex, ComponentNamedList, Instance, Lift, Linker, LinkerInstance, Lower, TypedFunc,
};
use wasmtime::{Engine, Store};

pub use self::types::{Json, ObjectStep, Passage, Target, Verdict};
use crate::session::Session;

pub const PACKAGE: &str = "phasegate:plugin";
/// Oldest first.
pub const ADAPTERS: [&Adapter; 2] = [&v0_1::ADAPTER, &v0_2::ADAPTER];

type Fallible<T> = Result<T, String>;
type Link = fn(&mut LinkerInstance<Session>) -> wasmtime::Result<()>;

/// How the host speaks to the components of one version.
pub struct Adapter {
    pub version: &'static str,
    link_cluster: Link,
    link_log: Link,
    link_sources: Option<Link>,
    find_exports: fn(&Interfaces) -> Exports,
}

impl Adapter {
    pub fn exports(&self, component: &Component) -> Exports {
        (self.find_exports)(&Interfaces { adapter: self, component })
    }

    fn qualified(&self, interface: &str) -> String {
        format!("{PACKAGE}/{interface}@{}", self.version)
    }
}

/// All that a guest can import.
pub fn linker(engine: &Engine) -> wasmtime::Result<Linker<Session>> {
    let mut linker = Linker::<Session>::new(engine);
    for adapter in ADAPTERS {
        (adapter.link_cluster)(&mut linker.instance(&adapter.qualified("cluster"))?)?;
        (adapter.link_log)(&mut linker.instance(&adapter.qualified("log"))?)?;
        if let Some(link_sources) = adapter.link_sources {
            link_sources(&mut linker.instance(&adapter.qualified("sources"))?)?;
        }
    }
    Ok(linker)
}

/// The interfaces that one component exports.
struct Interfaces<'a> {
    adapter: &'a Adapter,
    component: &'a Component,
}

impl Interfaces<'_> {
    fn find<Params, Answer>(&self, interface: &str, name: &'static str) -> Export<Params, Answer> {
        let interface = self.component.get_export_index(None, self.adapter.qualified(interface).as_str());
        let index = interface.and_then(|interface| self.component.get_export_index(Some(&interface), name));
        Export { name, index, in_world: interface.is_some(), signature: PhantomData }
    }
}

/// One function of the contract, and where a component has it.
pub struct Export<Params, Answer> {
    pub name: &'static str,
    index: Option<ComponentExportIndex>,
    in_world: bool,
    signature: PhantomData<fn(Params) -> Answer>,
}

impl<Params: ComponentNamedList + Lower, Answer: Lift> Export<Params, Answer> {
    /// A function that the component's version of the contract does not have.
    fn absent(name: &'static str) -> Self {
        Self { name, index: None, in_world: false, signature: PhantomData }
    }

    /// A function that a component may leave out of its interface.
    fn optional(self) -> Self {
        Self { in_world: self.exists(), ..self }
    }

    pub fn exists(&self) -> bool {
        self.index.is_some()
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
    pub reject_job: Export<(Json,), Fallible<Option<String>>>,
    pub handle_phase: Export<JobAndList, Fallible<String>>,
    pub finalize: Export<JobAndList, Fallible<Option<String>>>,
    pub plan_rollout: Export<(Json,), Fallible<Option<String>>>,
    pub plan_tasks: Export<JobStageAndTargets, Vec<Fallible<String>>>,
    pub read_step: Export<(Json, ObjectStep), Fallible<String>>,
}

impl Exports {
    /// Whether each exported interface has all its functions, with the contract's types.
    pub fn check(&self, store: &mut Store<Session>, instance: &Instance) -> Fallible<()> {
        self.describe.check(store, instance)?;
        self.check_settings.check(store, instance)?;
        self.can_downstream_phase.check(store, instance)?;
        self.validate_nodes.check(store, instance)?;
        self.reject_job.check(store, instance)?;
        self.handle_phase.check(store, instance)?;
        self.finalize.check(store, instance)?;
        self.plan_rollout.check(store, instance)?;
        self.plan_tasks.check(store, instance)?;
        self.read_step.check(store, instance)
    }
}
