//! The adapter for version 0.1.0 of the contract, which has no object steps and no sources.

use wasmtime::component::LinkerInstance;

use super::types::{Kind, Query};
use super::{Adapter, Export, Exports, Interfaces};
use crate::log::Level;
use crate::session::Session;

pub(super) const ADAPTER: Adapter =
    Adapter { version: "0.1.0", link_cluster, link_log, link_sources: None, find_exports };

fn link_cluster(cluster: &mut LinkerInstance<Session>) -> wasmtime::Result<()> {
    cluster.func_wrap("get", |mut store, (kind, namespace, name): (Kind, Option<String>, String)| {
        Ok((store.data_mut().get(&kind.into(), namespace.as_deref(), &name)?,))
    })?;
    cluster.func_wrap("list", |mut store, (query,): (Query,)| Ok((store.data_mut().list(&query.into())?,)))?;
    cluster.func_wrap("progress", |mut store, (): ()| Ok((store.data_mut().progress()?,)))?;
    cluster.func_wrap("now", |mut store, (): ()| {
        Ok((u64::try_from(store.data_mut().now().as_millisecond()).unwrap_or_default(),))
    })?;
    cluster.func_wrap("settings", |store, (): ()| Ok((store.data().settings.clone(),)))
}

fn link_log(log: &mut LinkerInstance<Session>) -> wasmtime::Result<()> {
    log.func_wrap("write", |mut store, (level, message): (Level, String)| {
        store.data_mut().write_log(level, &message);
        Ok(())
    })
}

fn find_exports(interfaces: &Interfaces) -> Exports {
    Exports {
        describe: interfaces.find("about", "describe"),
        check_settings: interfaces.find("about", "check-settings"),
        can_downstream_phase: interfaces.find("gate", "can-downstream-phase"),
        validate_nodes: interfaces.find("gate", "validate-nodes"),
        reject_job: Export::absent("reject-job"),
        handle_phase: interfaces.find("phases", "handle-phase"),
        finalize: interfaces.find("phases", "finalize"),
        plan_rollout: interfaces.find("node-tasks", "plan-rollout"),
        plan_tasks: interfaces.find("node-tasks", "plan-tasks"),
        read_step: Export::absent("read-step"),
    }
}
