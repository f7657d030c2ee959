//! `phasegate agent enroll`: writes the identity of an agent outside a pod.

use std::path::PathBuf;

use anyhow::Result;
use phasegate_install::enroll::{Enrollment, trust_only};

use crate::global::{Global, read_input};
use crate::progress;

#[derive(clap::Args)]
pub struct Args {
    /// The Node's name
    node: String,
    /// The folder to write; copy it to /etc/phasegate/identity on the node [default: ./NODE]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The API server's address as the node reaches it [default: the one in your kubeconfig]
    #[arg(long, value_name = "URL")]
    server: Option<http::Uri>,
    /// The CA that the node checks that address against, as PEM [default: the one in your kubeconfig]
    #[arg(long, value_name = "FILE")]
    certificate_authority: Option<PathBuf>,
    /// How long each token lasts, which bounds how long the node may stay offline
    #[arg(long, value_name = "DURATION", default_value = "720h")]
    lifetime: phasegate_contract::Duration,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let Args { node, out, server, certificate_authority, lifetime } = args;
    let enrollment = Enrollment::new(&node, lifetime)?;
    let (mut config, folder) = (global.connection.config().await?, out.unwrap_or_else(|| node.as_str().into()));
    if let Some(path) = &certificate_authority {
        trust_only(&mut config, &read_input(path)?)?;
    }
    enrollment.write(&global.cluster().await?, &config, server, &folder, &progress::print).await?;
    println!("Wrote the identity of {node} to {}. Copy it to /etc/phasegate/identity on the node.", folder.display());
    println!("If the agent's DaemonSet runs there: kubectl label node {node} phasegate.dev/no-agent-pod=true");
    Ok(())
}
