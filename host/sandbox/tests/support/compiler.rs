//! The compiler process for the sandbox's own tests. In a host, `phasegate compile` does this job.

fn main() -> std::process::ExitCode {
    phasegate_sandbox::compiler_main()
}
