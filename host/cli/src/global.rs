//! Flags and habits that all commands share with kubectl.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use phasegate_api::{names, yaml};
use phasegate_cluster::Connection;
pub use phasegate_process::{Logging, printable, stop_signal};
use serde::Serialize;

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

/// Ends the command with this exit code. The command has said all there is to say.
#[derive(Debug)]
pub struct Exit(pub u8);

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "exit code {}", self.0)
    }
}

impl std::error::Error for Exit {}
