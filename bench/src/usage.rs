//! What a process has used: memory and CPU from `/proc`, and calls and requests from its own metrics.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use phasegate_testbed::Process;
use serde_json::Value;

use crate::site::poll;

/// What a host has done so far.
#[derive(Clone, Copy)]
pub struct Usage {
    pub cpu: Duration,
    pub calls: f64,
    /// But for watches and for its lease.
    pub requests: f64,
}

impl Usage {
    pub async fn of(host: &Process) -> Result<Self> {
        let page = host_metrics(host).await?;
        Ok(Self {
            cpu: cpu_time(host.id())?,
            calls: metric(&page, "phasegate_plugin_calls_total", |_| true),
            requests: metric(&page, "phasegate_api_requests_total", |line| !line.contains("watch")),
        })
    }

    /// What the host does for `work`, from rest to rest.
    pub async fn during(host: &Process, work: impl Future<Output = Result<()>>) -> Result<Self> {
        come_to_rest(&[host]).await?;
        let before = Self::of(host).await?;
        work.await?;
        come_to_rest(&[host]).await?;
        let after = Self::of(host).await?;
        Ok(Self {
            cpu: after.cpu - before.cpu,
            calls: after.calls - before.calls,
            requests: after.requests - before.requests,
        })
    }
}

pub async fn host_metrics(host: &Process) -> Result<String> {
    let log = std::fs::read_to_string(host.log_path())?;
    let address = |line: &str| Some(serde_json::from_str::<Value>(line).ok()?["listen"].as_str()?.to_owned());
    let address = log
        .lines()
        .rev()
        .filter(|line| line.contains("listen"))
        .find_map(address)
        .context("the host has not said where it listens")?;
    let client = reqwest::Client::builder().no_proxy().build()?;
    Ok(client.get(format!("http://{address}/metrics")).send().await?.text().await?)
}

/// Waits until the processes have stopped using the processor.
pub async fn come_to_rest(processes: &[&Process]) -> Result<()> {
    let used = async || processes.iter().map(|process| cpu_time(process.id())).sum::<Result<Duration>>();
    last_change(Duration::from_millis(500), used).await.map(drop)
}

/// Waits until a figure has stayed the same for `span`, and gives the time by which it had last changed.
pub async fn last_change<T: PartialEq>(span: Duration, read: impl AsyncFn() -> Result<T>) -> Result<Instant> {
    let (mut figure, mut changed) = (read().await?, Instant::now());
    poll(async || {
        let now = read().await?;
        if now != figure {
            (figure, changed) = (now, Instant::now());
        }
        Ok(changed.elapsed() > span)
    })
    .await?;
    Ok(changed)
}

/// The sum of the samples that count, of one metric in a page for Prometheus.
pub fn metric(page: &str, name: &str, counts: impl Fn(&str) -> bool) -> f64 {
    let lines = page.lines().filter(|line| line.starts_with(name) && counts(line));
    lines.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()).fold(0.0, |sum, value| sum + value)
}

/// A line of `/proc/PID/status`, such as `VmRSS` or its peak `VmHWM`, in MiB.
pub fn memory(process: u32, field: &str) -> Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status"))?;
    let line = status.lines().find(|line| line.starts_with(field)).with_context(|| format!("no {field}"))?;
    Ok(line.split_whitespace().nth(1).unwrap_or_default().parse::<f64>()? / 1024.0)
}

/// In MiB, once the host has come to rest and has had the time to return what it has freed.
pub async fn idle_memory(host: &Process) -> Result<f64> {
    come_to_rest(&[host]).await?;
    tokio::time::sleep(Duration::from_secs(11)).await;
    memory(host.id(), "VmRSS")
}

/// User and system time so far.
pub fn cpu_time(process: u32) -> Result<Duration> {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat"))?;
    let fields = stat.rsplit(") ").next().unwrap_or_default().split(' ').skip(11).take(2);
    let ticks: f64 = fields.filter_map(|field| field.parse::<f64>().ok()).sum();
    Ok(Duration::from_secs_f64(ticks / rustix::param::clock_ticks_per_second() as f64))
}
