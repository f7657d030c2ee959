//! The commands that the demo runs.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use phasegate_api::names;
use phasegate_testbed::{Cluster, Process};

/// A command that runs this program against the demo's cluster, never the user's own.
pub fn phasegate(kubeconfig: &Path) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe().context("cannot find this executable")?);
    command.arg("--kubeconfig").arg(kubeconfig);
    Ok(command)
}

/// The host runs under its shipped roles.
pub async fn install_and_start_host(cluster: &Cluster, plugins: &str) -> Result<Process> {
    let mut install = phasegate(cluster.kubeconfig())?;
    install.args(["install", "--plugins", plugins, "--no-workloads"]);
    run_to_end(install).await?;
    let mut host = phasegate(&cluster.kubeconfig_for(names::DEFAULT_NAMESPACE, names::HOST_SERVICE_ACCOUNT).await?)?;
    Process::spawn("the host", host.args(["run", "--listen", "127.0.0.1:0"]), cluster.dir().join("host.log"))
}

/// Returns the standard output of a command that must succeed.
pub async fn run_to_end(command: Command) -> Result<String> {
    let shown = format!("{command:?}");
    let output = tokio::process::Command::from(command).kill_on_drop(true).output().await.context(shown.clone())?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    ensure!(output.status.success(), "{shown} failed: {stdout}{stderr}");
    Ok(stdout.into())
}
