//! `phasegate run`: the host.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResourceList;
use phasegate_api::names;
use phasegate_controller::Options;
use phasegate_sandbox::Sandbox;
use tokio::net::TcpListener;

use crate::global::{Global, Logging, stop_signal};

#[derive(clap::Args)]
pub struct Args {
    /// Where to serve /healthz, /readyz and /metrics
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080", value_parser = address)]
    listen: SocketAddr,
    /// Where to serve the admission webhook that `install --webhook` sets up [default: nowhere]
    #[arg(long, value_name = "ADDR", value_parser = address)]
    webhook_listen: Option<SocketAddr>,
    /// Keep compiled code and pulled components here, for a fast restart. Nobody else may be able to write to it
    #[arg(long, value_name = "DIR", env = "PHASEGATE_CACHE_DIR")]
    cache_dir: Option<PathBuf>,
    #[command(flatten)]
    logging: Logging,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    args.logging.start();
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    tokio::spawn(return_free_memory());
    let stop = stop_signal()?;
    let config = global.connection.config().await?;
    check_installed(phasegate_cluster::client(config.clone())?).await?;
    let listener = listen(args.listen, "--listen").await?;
    let webhook_listener = match args.webhook_listen {
        Some(address) => Some(listen(address, "--webhook-listen").await?),
        None => None,
    };
    let compiler = std::env::current_exe().context("cannot find this executable, which also compiles plugins")?;
    let sandbox = Sandbox::new(phasegate_sandbox::Options { compiler, cache_dir: args.cache_dir })?;
    tracing::info!(listen = %listener.local_addr()?, namespace = global.host_namespace(), "starting");
    let options = Options {
        config,
        namespace: global.host_namespace().into(),
        name: std::env::var("POD_NAME").unwrap_or_else(|_| rustix::system::uname().nodename().to_string_lossy().into()),
        sandbox: Arc::new(sandbox),
        listener,
        webhook_listener,
    };
    Ok(phasegate_controller::run(options, stop).await?)
}

async fn listen(address: SocketAddr, flag: &str) -> Result<TcpListener> {
    let bound = TcpListener::bind(address).await;
    bound.with_context(|| format!("cannot listen on {address}; choose another address with {flag}"))
}

/// Left to itself, glibc keeps what lists, reloads and bursts of jobs have used, which can be most of a host's memory.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "the allocator has no safe interface")]
async fn return_free_memory() {
    // SAFETY: neither call takes a pointer, and each works under the allocator's own locks.
    // With a fixed threshold, each large buffer is mapped on its own and goes back when it is freed.
    unsafe { libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10) };
    loop {
        tokio::time::sleep(std::time::Duration::from_secs(10)).await;
        let _ = tokio::task::spawn_blocking(|| unsafe { libc::malloc_trim(0) }).await;
    }
}

/// Only a clear "no" stops the host. An API server that is down is waited for.
async fn check_installed(client: kube::Client) -> Result<()> {
    let answer: kube::Result<APIResourceList> = client.list_api_group_resources(names::API_VERSION).await;
    if answer.is_err_and(|error| phasegate_cluster::status_code(&error) == Some(404)) {
        bail!("Phasegate is not installed in this cluster; run `phasegate install --plugins all --no-workloads` first");
    }
    Ok(())
}

/// Takes `:8080` for every interface and `localhost:8080`, as Kubernetes' own components do.
fn address(text: &str) -> Result<SocketAddr, String> {
    let full = match text.split_once(':') {
        Some(("", port)) => format!("0.0.0.0:{port}"),
        Some(("localhost", port)) => format!("127.0.0.1:{port}"),
        _ => text.into(),
    };
    full.parse().map_err(|_| "write it like 127.0.0.1:8080 or :8080".into())
}
