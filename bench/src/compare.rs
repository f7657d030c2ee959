//! The 1,000-node upgrade with several builds of `phasegate`, in one run.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::{fleet, table};

const NODES: usize = 1000;

/// Each binary installs, hosts and simulates on a fresh cluster, once in each round. Ratios are to the first binary.
pub async fn run(binaries: &[PathBuf], rounds: usize) -> Result<()> {
    for binary in binaries {
        ensure!(binary.is_file(), "there is no binary {}", binary.display());
    }
    let mut samples = vec![(Vec::new(), Vec::new()); binaries.len()];
    for round in 0..rounds {
        // Each round starts with another binary, so that a machine whose speed drifts favours none.
        for index in (0..binaries.len()).map(|place| (place + round) % binaries.len()) {
            let binary = &binaries[index];
            let upgrade = async { fleet::upgrade(&fleet::site(binary, NODES).await?, NODES).await };
            let upgrade = upgrade.await.with_context(|| format!("the upgrade failed with {}", binary.display()))?;
            eprintln!("round {} of {rounds}: {} took {}", round + 1, binary.display(), table::time(upgrade.time));
            samples[index].0.push(upgrade.time);
            samples[index].1.push(upgrade.host_cpu);
        }
    }
    println!("| Binary | Times | Median | Ratio | Host CPU | Median | Ratio |\n|---|---|---|---|---|---|---|");
    let (first_times, first_cpu) = &samples[0];
    for (binary, (times, cpu)) in binaries.iter().zip(&samples) {
        println!("| {} | {} | {} |", binary.display(), cells(times, first_times), cells(cpu, first_cpu));
    }
    Ok(())
}

/// Three cells: the samples, their median, and its ratio to the baseline's median.
fn cells(samples: &[Duration], baseline: &[Duration]) -> String {
    let each: Vec<_> = samples.iter().map(|sample| format!("{sample:.2?}")).collect();
    let median = table::median(samples.into());
    format!("{} | {median:.2?} | {:.2}×", each.join(", "), median.div_duration_f64(table::median(baseline.into())))
}
