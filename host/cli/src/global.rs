//! Flags and habits that all commands share with kubectl.

use std::io::{IsTerminal, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use phasegate_api::{names, yaml};
use phasegate_cluster::Connection;
use serde::Serialize;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct Global {
    #[command(flatten)]
    pub connection: Connection,
    /// The job's namespace for `job` commands; for all others, the host's [default: phasegate-system]
    #[arg(short, long, global = true)]
    pub namespace: Option<String>,
}

impl Global {
    pub async fn client(&self) -> Result<kube::Client> {
        Ok(self.connection.client().await?)
    }

    /// Where the host and its plugins live.
    pub fn host_namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or(names::DEFAULT_NAMESPACE)
    }
}

/// The value of `-o`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Json,
    Yaml,
}

impl Format {
    pub fn print(self, value: &impl Serialize) -> Result<()> {
        match self {
            Self::Json => println!("{}", serde_json::to_string_pretty(value)?),
            Self::Yaml => print!("{}", yaml::to_string(value)),
        }
        Ok(())
    }
}

/// The flags of a command that keeps running.
#[derive(Clone, Debug, clap::Args)]
pub struct Logging {
    /// Log JSON lines instead of text [default: when not on a terminal]. RUST_LOG sets the level
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    log_json: Option<bool>,
}

impl Logging {
    pub fn start(&self) {
        let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "info,kube_client=off".into());
        let logger = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
        if self.log_json.unwrap_or_else(|| !std::io::stderr().is_terminal()) {
            logger.json().flatten_event(true).with_span_list(false).init();
        } else {
            logger.with_ansi(console::colors_enabled_stderr()).init();
        }
    }
}

/// Reads a file, or standard input for `-`.
pub fn read_input(path: &Path) -> Result<Vec<u8>> {
    let cannot_read = || format!("cannot read {}", path.display());
    let source: Box<dyn Read> = match path.to_str() {
        Some("-") => Box::new(std::io::stdin()),
        _ => Box::new(std::fs::File::open(path).with_context(cannot_read)?),
    };
    let mut bytes = Vec::new();
    source.take(yaml::MAX_BYTES as u64 + 1).read_to_end(&mut bytes).with_context(cannot_read)?;
    ensure!(bytes.len() <= yaml::MAX_BYTES, "{} is over the limit of {} bytes", path.display(), yaml::MAX_BYTES);
    Ok(bytes)
}

/// Text from a job, a node or a plugin, with nothing in it that a terminal would obey.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() && c != '\n' && c != '\t' { '\u{fffd}' } else { c }).collect()
}

/// Starts listening now, and resolves at Ctrl-C or SIGTERM.
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Ends the command with this exit code. The command has said all there is to say.
#[derive(Debug)]
pub struct Exit(pub u8);

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "exit code {}", self.0)
    }
}

impl std::error::Error for Exit {}
