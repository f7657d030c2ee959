//! `phasegate dev registry`.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::{Result, ensure};
use phasegate_testbed::{Port, Registry};

use crate::global;

#[derive(clap::Args)]
pub struct Args {
    /// Where to listen. Port 0 picks a free one
    #[arg(long, value_name = "127.0.0.1:PORT", default_value = "127.0.0.1:5050")]
    listen: SocketAddr,
}

pub async fn run(Args { listen }: Args) -> Result<()> {
    ensure!(listen.ip() == Ipv4Addr::LOCALHOST, "this registry asks for no login, so it listens only on 127.0.0.1");
    let stop = global::stop_signal()?;
    tokio::select! {
        () = stop => Ok(()),
        failure = serve(listen.port()) => failure,
    }
}

/// Runs until the server fails.
async fn serve(port: u16) -> Result<()> {
    let mut registry = Registry::start_on(if port == 0 { Port::reserve()? } else { Port::claim(port)? }).await?;
    let address = registry.address();
    eprintln!("The registry runs until Ctrl-C, which deletes its data. Ship through it with:");
    eprintln!("  phasegate plugin push --registry {address} --plain-http");
    println!("{address}");
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        registry.check_running()?;
    }
}
