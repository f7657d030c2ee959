//! The program behind `cargo xtask simulate`.

use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use phasegate_simulation::{Failure, History, sweep};
use rustix::time::{ClockId, clock_gettime};

/// Runs the rollout machine through seeded histories, and shrinks the first that fails.
#[derive(Parser)]
#[command(bin_name = "cargo xtask simulate")]
struct Args {
    /// How many histories to run
    #[arg(default_value_t = 10_000)]
    histories: u64,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// Replay one seed: print its shrunk history if it fails, and its whole history if not
    #[arg(long, conflicts_with_all = ["histories", "from", "reached"])]
    seed: Option<u64>,
    /// Also print in how many histories each fault and outcome was met
    #[arg(long)]
    reached: bool,
}

fn main() -> ExitCode {
    let args = Args::parse();
    let Some(seed) = args.seed.or_else(|| run(&args)) else { return ExitCode::SUCCESS };
    // Shrinking repeats a panic many times, and the report quotes it.
    std::panic::set_hook(Box::new(|_| {}));
    if let Some(failure) = Failure::of(seed) {
        println!("{failure}");
        return ExitCode::FAILURE;
    }
    println!("{}", History::from_seed(seed).run(true).trace.join("\n"));
    if args.seed.is_some() {
        println!("\nSeed {seed} passes.");
        return ExitCode::SUCCESS;
    }
    println!("\nSeed {seed} failed once and passes now, so the machine or the world is not deterministic.");
    ExitCode::FAILURE
}

/// Gives the seed that fails, if one does.
fn run(args: &Args) -> Option<u64> {
    let started = Instant::now();
    let sweep = sweep(args.from..args.from.saturating_add(args.histories));
    let (seconds, cpu) = (started.elapsed().as_secs_f64(), clock_gettime(ClockId::ProcessCPUTime));
    if args.reached {
        sweep.reached.iter().for_each(|(name, count)| println!("{count:>9}  {name}"));
    }
    let (histories, cpu_millis) = (sweep.histories as f64, cpu.tv_sec as f64 * 1e3 + cpu.tv_nsec as f64 / 1e6);
    println!(
        "{histories} histories in {seconds:.1} s: {:.0} a minute, {:.1} ms of CPU each",
        histories / seconds * 60.0,
        cpu_millis / histories.max(1.0)
    );
    sweep.failing_seed
}
