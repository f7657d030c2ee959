//! The `phasegate-agent` command: all that a node needs.

fn main() -> std::process::ExitCode {
    phasegate_agent::cli::main()
}
