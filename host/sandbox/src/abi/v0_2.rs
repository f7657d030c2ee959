//! The adapter for version 0.2.0 of the contract. It adds `is-served-as` and `read-step` to 0.1.0.

use wasmtime::component::LinkerInstance;

use super::{Adapter, Exports, Interfaces, v0_1};
use crate::session::Session;

pub(super) const ADAPTER: Adapter = Adapter { version: "0.2.0", link_cluster, find_exports, ..v0_1::ADAPTER };

fn link_cluster(cluster: &mut LinkerInstance<Session>) -> wasmtime::Result<()> {
    (v0_1::ADAPTER.link_cluster)(cluster)?;
    cluster.func_wrap("is-served-as", |store, (): ()| Ok((store.data().is_served_as,)))
}

fn find_exports(interfaces: &Interfaces) -> Exports {
    Exports { read_step: interfaces.find("node-tasks", "read-step"), ..(v0_1::ADAPTER.find_exports)(interfaces) }
}
