//! Resource checks.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use phasegate_contract::actions::Check;

use crate::Agent;
use crate::protocol::Outcome;

pub(super) async fn run(agent: &Agent, check: &Check) -> Result<Outcome> {
    if let Some(skipped) = super::undo::skip_if_changed(agent, check).await? {
        return Ok(skipped);
    }
    let thresholds = &agent.config.max_usage_percent;
    for item in &check.items {
        let (usage, threshold) = match item.as_str() {
            "cpu" => (cpu().await, thresholds.cpu),
            "mem" => (memory(), thresholds.mem),
            "disk" => (disk(agent), thresholds.disk),
            other => bail!("check item {other} not support"),
        };
        let usage = usage.with_context(|| format!("cannot measure {item} usage"))?;
        judge(item, usage, check.max_usage_percent.unwrap_or(threshold))?;
    }
    Ok(Outcome::succeeded())
}

fn judge(item: &str, usage: f64, most: f64) -> Result<()> {
    ensure!(usage <= most, "current {item} usage is {usage:.2}, which exceeds the maximum allowed usage {most:.2}");
    Ok(())
}

fn percent(used: u64, total: u64) -> f64 {
    (100.0 * used as f64 / total.max(1) as f64).min(100.0)
}

async fn cpu() -> Result<f64> {
    let sample = || cpu_ticks(&std::fs::read_to_string("/proc/stat")?).context("/proc/stat has no totals");
    let (busy_before, total_before) = sample()?;
    tokio::time::sleep(Duration::from_millis(100)).await;
    let (busy, total) = sample()?;
    Ok(percent(busy.saturating_sub(busy_before), total.saturating_sub(total_before)))
}

/// Busy and total. The two columns after the eighth are guests' time, which the first two include.
fn cpu_ticks(stat: &str) -> Option<(u64, u64)> {
    let columns = stat.lines().next()?.split_whitespace().skip(1).take(8);
    let ticks: Vec<u64> = columns.map(|ticks| ticks.parse().ok()).collect::<Option<_>>()?;
    let total = ticks.iter().copied().try_fold(0, u64::checked_add)?;
    let idle = ticks.get(3)? + ticks.get(4)?;
    Some((total - idle, total))
}

fn memory() -> Result<f64> {
    memory_percent(&std::fs::read_to_string("/proc/meminfo")?).context("/proc/meminfo has no totals")
}

fn memory_percent(meminfo: &str) -> Option<f64> {
    let field =
        |name| meminfo.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok();
    let (total, available): (u64, u64) = (field("MemTotal:")?, field("MemAvailable:")?);
    Some(percent(total.saturating_sub(available), total))
}

/// As `df` counts: blocks reserved for root are neither used nor free.
fn disk(agent: &Agent) -> Result<f64> {
    let space = rustix::fs::statvfs(agent.host.path(&agent.config.disk_path))?;
    let used = space.f_blocks.saturating_sub(space.f_bfree);
    Ok(percent(used, used + space.f_bavail))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usage_at_the_threshold_passes_and_above_it_fails() {
        assert!(judge("disk", 80.0, 80.0).is_ok());
        assert_eq!(
            judge("disk", 80.5, 80.0).unwrap_err().to_string(),
            "current disk usage is 80.50, which exceeds the maximum allowed usage 80.00"
        );
    }

    #[test]
    fn waiting_for_disks_is_idle_and_caches_are_free() {
        assert_eq!(cpu_ticks("cpu  10 1 4 70 15 0 0 0 9 0\ncpu0 1"), Some((15, 100)));
        assert_eq!(memory_percent("MemTotal: 1000 kB\nMemFree: 10 kB\nMemAvailable:  750 kB\n"), Some(25.0));
    }

    #[test]
    fn ticks_whose_sum_overflows_are_no_totals() {
        assert_eq!(cpu_ticks("cpu 1 0 0 18446744073709551615 1"), None);
    }

    #[test]
    fn fuzzed_ticks_are_never_busier_than_their_total() {
        phasegate_fuzz::text(&["cpu  10 1 4 70 15 0 0 0 9 0\ncpu0 1"], |stat| {
            let Some((busy, total)) = cpu_ticks(stat) else { return false };
            assert!(busy <= total);
            true
        });
    }

    #[test]
    fn fuzzed_memory_usage_is_a_percentage() {
        phasegate_fuzz::text(&["MemTotal: 1000 kB\nMemFree: 10 kB\nMemAvailable:  750 kB\n"], |meminfo| {
            let Some(usage) = memory_percent(meminfo) else { return false };
            assert!((0.0..=100.0).contains(&usage));
            true
        });
    }
}
