//! One call of `node-upgrade`'s gate on a 2 kB job, beside an empty Wasm call and the same logic as a webhook.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use axum::routing::post;
use node_upgrade::NodeUpgrade;
use phasegate_sandbox::{Env, Listed, Plugin, Reads, Sandbox, Scope, Unavailable, Wasm};
use phasegate_sdk::{FieldSelector, Job, LabelSelector, Passage, Timestamp, json};
use wasmtime::component::{Component, Linker};
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, Store};

use crate::site::{KUBEEDGE, bundled, node_name};
use crate::table;

const CALLS: usize = 20_000;

/// One page of memory, as any guest has, and an export that does nothing.
const EMPTY: &str = r#"(component
    (core module $module (memory 1) (func (export "nothing")))
    (core instance $instance (instantiate $module))
    (func (export "nothing") (canon lift (core func $instance "nothing"))))"#;

pub async fn run(binary: &Path) -> Result<()> {
    let job: Arc<str> = json!({
        "apiVersion": KUBEEDGE,
        "kind": "NodeUpgradeJob",
        "metadata": {"name": "up", "uid": "8f1c2a9e-0000-4000-8000-5d1e7b3c9a42", "resourceVersion": "4711"},
        "spec": {"version": "v1.21.0", "concurrency": 2, "nodeNames": (0..56).map(node_name).collect::<Vec<_>>()},
        "status": {"phase": "InProgress"},
    })
    .to_string()
    .into();
    // On the runtime's workers, where the host makes its calls.
    let ours = tokio::spawn(through_the_host(binary.into(), job.clone())).await??;
    table::beside("A gate call in a fresh instance", ours, ("empty export on bare wasmtime", empty_export().await?));
    let webhook = tokio::spawn(webhook(job)).await??;
    let (ratio, baseline) = (ours.div_duration_f64(webhook), format!("webhook on loopback: {}", table::time(webhook)));
    table::row("The same", &table::time(ours), &baseline, Some(ratio), "at most 0.33×", ratio <= 1.0 / 3.0);
    Ok(())
}

async fn median_of<Call: Future<Output = Result<()>>>(mut call: impl FnMut() -> Call) -> Result<Duration> {
    let mut samples = Vec::with_capacity(CALLS);
    for _ in 0..CALLS {
        let start = Instant::now();
        call().await?;
        samples.push(start.elapsed());
    }
    Ok(table::median(samples))
}

async fn through_the_host(compiler: std::path::PathBuf, job: Arc<str>) -> Result<Duration> {
    let bundled = bundled("node-upgrade")?;
    let config: phasegate_api::PluginConfig = phasegate_api::yaml::one(bundled.config)?;
    let sandbox = Sandbox::new(phasegate_sandbox::Options { compiler, cache_dir: None })?;
    let component = sandbox.compile(&Wasm::unpack(bundled.component, &config.limits)?, &config.limits).await?;
    let plugin = Plugin::load(bundled.name, component, config).await?;
    let kind = Arc::new(plugin.manifest().job.clone().context("no kind")?);
    let env = Env { reads: Arc::new(NoReads), now: Timestamp::now(), kind };
    median_of(|| async {
        ensure!(plugin.can_downstream_phase(&env, job.clone()).await.result? == Passage::Open);
        Ok(())
    })
    .await
}

async fn empty_export() -> Result<Duration> {
    let mut pool = PoolingAllocationConfig::new();
    if PoolingAllocationConfig::is_pagemap_scan_available() {
        pool.pagemap_scan(Enabled::Auto).linear_memory_keep_resident(1 << 20);
    }
    let engine = Engine::new(Config::new().allocation_strategy(pool))?;
    let ready = Linker::new(&engine).instantiate_pre(&Component::new(&engine, wat::parse_str(EMPTY)?)?)?;
    median_of(|| async {
        let mut store = Store::new(&engine, ());
        let instance = ready.instantiate(&mut store)?;
        Ok(instance.get_typed_func::<(), ()>(&mut store, "nothing")?.call(&mut store, ())?)
    })
    .await
}

/// The plugin's own types and rule, natively, on a runtime of its own as a separate process would have.
async fn webhook(job: Arc<str>) -> Result<Duration> {
    let gate = async |body: String| match serde_json::from_str::<Job<NodeUpgrade>>(&body) {
        Ok(job) => json!(kubeedge::passage(&job.status)).to_string(),
        Err(error) => error.to_string(),
    };
    let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
    listener.set_nonblocking(true)?;
    let url = format!("http://{}/", listener.local_addr()?);
    let (_running, stopped) = tokio::sync::oneshot::channel::<()>();
    std::thread::spawn(move || {
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let server =
                axum::serve(tokio::net::TcpListener::from_std(listener)?, axum::Router::new().route("/", post(gate)));
            server.with_graceful_shutdown(async { drop(stopped.await) }).await
        })
    });
    let client = reqwest::Client::builder().no_proxy().build()?;
    median_of(|| async {
        ensure!(client.post(&url).body(job.to_string()).send().await?.json::<Passage>().await? == Passage::Open);
        Ok(())
    })
    .await
}

/// For calls that read nothing.
pub struct NoReads;

impl Reads for NoReads {
    fn get(&self, _: &Scope, _: Option<&str>, _: &str) -> Result<Option<Arc<str>>, Unavailable> {
        Ok(None)
    }

    fn list(&self, _: &Scope, _: Option<&str>, _: &LabelSelector, _: &FieldSelector) -> Result<Listed, Unavailable> {
        Ok(Box::new(std::iter::empty()))
    }

    fn progress(&self) -> Result<Option<Arc<str>>, Unavailable> {
        Ok(None)
    }
}
