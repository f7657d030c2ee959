//! The adapter for version 0.2.0 of the contract. It adds `is-served-as`, `sources`, `reject-job` and `read-step`.

use wasmtime::component::LinkerInstance;

use super::types::{Reply, Request, Source};
use super::{Adapter, Exports, Interfaces, v0_1};
use crate::session::Session;

pub(super) const ADAPTER: Adapter =
    Adapter { version: "0.2.0", link_cluster, link_sources: Some(link_sources), find_exports, ..v0_1::ADAPTER };

fn link_cluster(cluster: &mut LinkerInstance<Session>) -> wasmtime::Result<()> {
    (v0_1::ADAPTER.link_cluster)(cluster)?;
    cluster.func_wrap("is-served-as", |store, (): ()| Ok((store.data().is_served_as,)))
}

fn link_sources(sources: &mut LinkerInstance<Session>) -> wasmtime::Result<()> {
    sources.func_wrap("configured", |store, (): ()| {
        Ok((store.data().sources.iter().map(|(name, source)| Source::new(name, source)).collect::<Vec<_>>(),))
    })?;
    sources.func_wrap("fetch", |mut store, (request,): (Request,)| {
        Ok((Reply::from(store.data_mut().fetch(request.into())?),))
    })
}

fn find_exports(interfaces: &Interfaces) -> Exports {
    Exports {
        reject_job: interfaces.find("gate", "reject-job").optional(),
        read_step: interfaces.find("node-tasks", "read-step"),
        ..(v0_1::ADAPTER.find_exports)(interfaces)
    }
}
