//! `phasegate plugin config`.

use std::io::IsTerminal;

use anyhow::Result;
use phasegate_ops::plugin::list::config;

use crate::global::{Global, printable};

#[derive(clap::Args)]
pub struct Args {
    /// The plugin
    name: String,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let text = config(&global.cluster().await?, &args.name).await?;
    // A file gets the very bytes, so that it can be edited and pushed.
    print!("{}", if std::io::stdout().is_terminal() { printable(&text.replace("\r\n", "\n")) } else { text });
    Ok(())
}
