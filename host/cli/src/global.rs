//! Flags and habits that all commands share with kubectl.

use std::io::IsTerminal;
use std::path::Path;

use anyhow::{Result, ensure};
use phasegate_api::{names, yaml};
use phasegate_cluster::Connection;
use phasegate_install::host_state::HostState;
use phasegate_install::input::Input;
use phasegate_install::{Cluster, objects};
use phasegate_ops::inventory::{Extent, Mirror};
use phasegate_ops::signature::Signature;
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

    pub async fn cluster(&self) -> Result<Cluster> {
        let namespace = self.checked_host_namespace()?;
        Ok(Cluster::new(self.client().await?, namespace)?)
    }

    /// For a command that reports what the host has said. If no host runs, it says so first.
    pub async fn cluster_and_host(&self) -> Result<(Cluster, HostState)> {
        let cluster = self.cluster().await?;
        let host = HostState::read(&cluster.client, &cluster.namespace).await;
        host.warning(&cluster.namespace).iter().for_each(|warning| warn(warning));
        Ok((cluster, host))
    }

    /// A copy of the cluster. It first warns of what it could not read, and if no host runs.
    pub async fn mirror(&self, extent: Extent) -> Result<Mirror> {
        let mirror = self.quiet_mirror(extent).await?;
        let inventory = mirror.read();
        inventory
            .host
            .warning(&inventory.host_namespace)
            .into_iter()
            .chain(inventory.problems())
            .for_each(|it| warn(&it));
        drop(inventory);
        Ok(mirror)
    }

    pub async fn quiet_mirror(&self, extent: Extent) -> Result<Mirror> {
        self.checked_host_namespace()?;
        let host_namespace = self.namespace.as_deref().filter(|_| !matches!(extent, Extent::Jobs(_)));
        Ok(Mirror::start(self.client().await?, host_namespace, extent).await?)
    }

    pub fn checked_host_namespace(&self) -> Result<&str> {
        objects::check_name("namespace", self.host_namespace())?;
        Ok(self.host_namespace())
    }

    /// Where the host and its plugins live.
    pub fn host_namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or(names::DEFAULT_NAMESPACE)
    }
}

/// The flag of every command that steers.
#[derive(clap::Args)]
pub struct Why {
    /// Why. It is recorded with your name
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    reason: String,
}

impl Why {
    pub async fn signed(&self, client: &kube::Client) -> Result<Signature> {
        Ok(Signature::new(client, &self.reason).await?)
    }
}

pub fn warn(text: &str) {
    eprintln!("warning: {}", printable(text));
}

/// Asks at the terminal before a change. Without a terminal, the answer is no.
pub async fn confirm(change: &str) -> Result<()> {
    ensure!(std::io::stdin().is_terminal(), "this would {change}, so nothing was written; pass --yes to allow it");
    eprint!("This would {change}. Go on? [y/N] ");
    let answer = tokio::task::spawn_blocking(|| std::io::stdin().lines().next()).await?.transpose()?;
    ensure!(matches!(answer.unwrap_or_default().trim().to_lowercase().as_str(), "y" | "yes"), "nothing was written");
    Ok(())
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
            Self::Json => println!("{}", escape_controls(&serde_json::to_string_pretty(value)?)),
            Self::Yaml => print!("{}", yaml::to_string(value)),
        }
        Ok(())
    }
}

/// JSON lets a text hold DEL and the C1 controls as they are, and some terminals obey those.
fn escape_controls(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        match character {
            '\u{7f}'..='\u{9f}' => escaped += &format!("\\u{:04x}", u32::from(character)),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Reads a file, or standard input for `-`.
pub fn read_input(path: &Path) -> Result<Input> {
    Ok(if path.to_str() == Some("-") { Input::read("-", std::io::stdin())? } else { Input::file(path)? })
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
