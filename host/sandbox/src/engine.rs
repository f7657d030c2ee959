//! The Wasm engine's settings, which the host and its compiler must share.

use std::sync::Arc;

use tokio::sync::Semaphore;
use wasmtime::component::Linker;
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig};

use crate::session::{MAX_INSTANCES, MAX_MEMORIES, MAX_TABLES, Session};
use crate::ticker::Ticker;
use crate::{LoadError, abi};

/// Calls that may run at once, over all plugins.
const SLOTS: u32 = 64;
/// Calls that one plugin may run at once, whatever its `concurrentCalls`, so that others always find a slot.
pub const SLOTS_PER_PLUGIN: u32 = SLOTS / 4;

const MAX_TABLE_ELEMENTS: usize = 50_000;

/// How guest memory is laid out. Compiled code fits only the layout that it was compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Slots of 4 GiB of address space are reserved once and reused, and code needs no bounds checks.
    Pooled,
    /// Each call maps what it uses, and code checks bounds.
    OnDemand,
}

impl Layout {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pooled => "pooled",
            Self::OnDemand => "on-demand",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self::Pooled, Self::OnDemand].into_iter().find(|layout| layout.name() == name)
    }

    /// All that compiled code depends on.
    pub fn config(self) -> Config {
        let mut config = Config::new();
        config.epoch_interruption(true).wasm_memory64(false).wasm_backtrace_max_frames(None);
        config.generate_address_map(false).native_unwind_info(false);
        // A recorded call must give the same answer on another machine.
        config.cranelift_nan_canonicalization(true).relaxed_simd_deterministic(true);
        if self == Self::OnDemand {
            config.memory_reservation(0).memory_reservation_for_growth(16 << 20).memory_guard_size(64 << 10);
        }
        config
    }
}

/// What all components of one sandbox share.
pub struct Runtime {
    pub engine: Engine,
    pub layout: Layout,
    pub linker: Linker<Session>,
    pub ticker: Ticker,
    /// One for each slot of the pool.
    pub call_permits: Arc<Semaphore>,
}

impl Runtime {
    pub fn new() -> Result<Self, LoadError> {
        Self::start().map_err(|error| LoadError::Host(format!("cannot start the Wasm engine: {error:#}")))
    }

    fn start() -> wasmtime::Result<Self> {
        let (engine, layout) = match Engine::new(Layout::Pooled.config().allocation_strategy(pool())) {
            Ok(engine) => (engine, Layout::Pooled),
            Err(error) => {
                tracing::info!(%error, "address space is short, so plugin memory is allocated on demand");
                (Engine::new(&Layout::OnDemand.config())?, Layout::OnDemand)
            }
        };
        let (linker, ticker) = (abi::linker(&engine)?, Ticker::start(engine.clone())?);
        Ok(Self { engine, layout, linker, ticker, call_permits: Semaphore::new(SLOTS as usize).into() })
    }
}

fn pool() -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(SLOTS).max_component_instance_size(16 << 20);
    pool.total_core_instances(SLOTS * MAX_INSTANCES).max_core_instances_per_component(MAX_INSTANCES);
    pool.max_core_instance_size(4 << 20);
    pool.total_memories(SLOTS * MAX_MEMORIES).max_memories_per_component(MAX_MEMORIES);
    pool.max_memories_per_module(MAX_MEMORIES);
    pool.total_tables(SLOTS * MAX_TABLES).max_tables_per_component(MAX_TABLES).max_tables_per_module(MAX_TABLES);
    pool.table_elements(MAX_TABLE_ELEMENTS).max_unused_warm_slots(16);
    // Resetting just the pages that a call wrote is quicker than faulting them in again.
    if PoolingAllocationConfig::is_pagemap_scan_available() {
        pool.pagemap_scan(Enabled::Auto).linear_memory_keep_resident(1 << 20).table_keep_resident(64 << 10);
    }
    pool
}
