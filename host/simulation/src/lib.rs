//! Runs the real rollout machine in a seeded world on virtual time, and checks its invariants after every step.
//!
//! ```text
//! seed ─▶ History ─ faults ─▶ World: model API server, agents, kubelets, plugins, job loop
//!            ▲                  │  ▲ commands                    │ every write, call and step that runs
//!          shrink        events ▼  │                             ▼
//!            │                 Machine                         Oracle
//!            └──────────────────────── Violation ◀───────────────┘
//! ```

pub mod api;
mod faults;
mod history;
mod oracle;
mod plugins;
#[cfg(test)]
mod regressions;
mod scenario;
mod shrink;
mod sweep;
mod world;

pub use history::{History, Outcome};
pub use oracle::{Invariant, Violation};
pub use sweep::{Failure, Sweep, sweep};

/// The name of every fault, as [`Outcome::reached`] has it.
pub fn fault_names() -> impl Iterator<Item = &'static str> {
    faults::FAULTS.iter().map(|fault| fault.name)
}
