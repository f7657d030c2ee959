//! `phasegate ui`.

use std::net::SocketAddr;

use anyhow::Result;
use phasegate_ops::inventory::Extent;
use phasegate_web::{Options, Server};

use crate::global::{Global, stop_signal};
use crate::sandbox;
use crate::sources::LocalSources;

#[derive(clap::Args)]
pub struct Args {
    /// A loopback address. With port 0, any free one is taken
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8642")]
    listen: SocketAddr,
    #[command(flatten)]
    local_sources: LocalSources,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let listener = phasegate_web::listen(args.listen).await?;
    let options = Options {
        client: global.client().await?,
        server: global.connection.config().await?.cluster_url.to_string(),
        mirror: global.mirror(Extent::Everything).await?,
        sandbox: sandbox::options()?,
        source_urls: args.local_sources.urls(),
    };
    let (server, stop) = (Server::new(listener, options).await?, stop_signal()?);
    println!("Open {}", server.url());
    eprintln!("It acts as {}, and so does whoever has that address. Ctrl-C ends it.", server.user());
    tokio::select! {
        result = server.run() => Ok(result?),
        () = stop => Ok(()),
    }
}
