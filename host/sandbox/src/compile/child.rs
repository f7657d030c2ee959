//! Both ends of the compiler process. A compile cannot be interrupted or limited within a process.
//!
//! The component goes in on standard input, and machine code comes out on standard output. The
//! parent then keeps the input open, so the child also ends if the parent is killed.

use std::io::{Read, Write};
use std::path::Path;
use std::process::{ExitCode, Stdio};

use phasegate_api::Limits;
use phasegate_contract::truncate;
use rustix::process::{self, Resource, Rlimit};
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::LoadError;
use crate::engine::Layout;

const REQUEST_VARIABLE: &str = "PHASEGATE_COMPILE";
/// The exit code for a component that is not valid.
const INVALID: u8 = 3;
const NICENESS: i32 = 5;
const MAX_THREADS: usize = 8;

#[derive(Serialize, Deserialize)]
struct CompileRequest {
    layout: String,
    input_bytes: usize,
    memory_bytes: u64,
}

pub async fn compile(compiler: &Path, layout: Layout, wasm: &[u8], limits: &Limits) -> Result<Vec<u8>, LoadError> {
    let cannot_run = |error| LoadError::Host(format!("cannot run the compiler {}: {error}", compiler.display()));
    let request =
        CompileRequest { layout: layout.name().into(), input_bytes: wasm.len(), memory_bytes: limits.compile_memory.0 };
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    let mut child = Command::new(compiler)
        .arg("compile")
        .env(REQUEST_VARIABLE, serde_json::json!(request).to_string())
        .env("RAYON_NUM_THREADS", threads.to_string())
        .env("RUST_BACKTRACE", "0")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(cannot_run)?;
    let mut input = child.stdin.take().expect("the input is piped");
    // If the child stops reading, how it ended says why.
    let exchange = async { tokio::join!(input.write_all(wasm), child.wait_with_output()).1 };
    let Ok(output) = tokio::time::timeout(limits.compile_time.to_std(), exchange).await else {
        let limit = limits.compile_time;
        return Err(LoadError::Compile(format!(
            "compiling took longer than the limit of {limit} (limits.compileTime)"
        )));
    };
    let output = output.map_err(cannot_run)?;
    let stderr = truncate(String::from_utf8_lossy(&output.stderr).trim(), 1024);
    let is_out_of_memory = ["memory allocation of", "out of memory", "Cannot allocate memory", "ThreadPoolBuildError"]
        .iter()
        .any(|sign| stderr.contains(sign));
    match output.status.code() {
        Some(0) => Ok(output.stdout),
        _ if is_out_of_memory => Err(LoadError::Compile(format!(
            "compiling needs more memory than the limit of {} (limits.compileMemory)",
            limits.compile_memory
        ))),
        Some(code) if code == i32::from(INVALID) => {
            Err(LoadError::Corrupt(format!("the component is not valid WebAssembly: {stderr}; build or copy it again")))
        }
        _ => Err(LoadError::Compile(format!(
            "the compiler ended ({}), perhaps for want of memory (limits.compileMemory is {}): {stderr}",
            output.status, limits.compile_memory
        ))),
    }
}

/// The whole of the compiler process.
pub fn compiler_main() -> ExitCode {
    let (code, message) = match serve() {
        Ok(Ok(())) => return ExitCode::SUCCESS,
        Ok(Err(invalid)) => (INVALID, format!("{invalid:#}")),
        Err(error) => (1, format!("{error:#}")),
    };
    eprintln!("{message}");
    code.into()
}

/// The inner error is the component's fault.
fn serve() -> wasmtime::Result<wasmtime::Result<()>> {
    let request =
        std::env::var(REQUEST_VARIABLE).ok().and_then(|request| serde_json::from_str::<CompileRequest>(&request).ok());
    let Some((layout, request)) = request.and_then(|request| Some((Layout::named(&request.layout)?, request))) else {
        wasmtime::bail!("the host runs this command itself; `phasegate plugin build` builds a plugin");
    };
    // At the lowest priority already, this fails and nothing is lost.
    let _ = process::nice(NICENESS);
    let mut wasm = vec![0; request.input_bytes];
    std::io::stdin().read_exact(&mut wasm)?;
    std::thread::Builder::new().spawn(|| {
        let _ = std::io::stdin().read(&mut [0]);
        std::process::exit(1)
    })?;
    lower(Resource::Core, 0)?;
    // macOS refuses a limit below what the process has mapped already. There the deadline alone bounds a compile.
    lower(Resource::Data, request.memory_bytes)
        .or_else(|error| if cfg!(target_os = "linux") { Err(error) } else { Ok(()) })?;
    match wasmtime::Engine::new(&layout.config())?.precompile_component(&wasm) {
        Ok(code) => {
            let mut output = std::io::stdout();
            output.write_all(&code)?;
            output.flush()?;
            Ok(Ok(()))
        }
        Err(invalid) => Ok(Err(invalid)),
    }
}

fn lower(resource: Resource, limit: u64) -> std::io::Result<()> {
    let limit = Some(process::getrlimit(resource).current.map_or(limit, |current| current.min(limit)));
    Ok(process::setrlimit(resource, Rlimit { current: limit, maximum: limit })?)
}
