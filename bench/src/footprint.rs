//! What Phasegate costs while nothing happens.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use phasegate_testbed::proxy::{Fault, FaultProxy, Match, Verb};

use crate::site::{Site, memory, node_name};
use crate::table;

const IDLE: Duration = Duration::from_secs(15);

pub async fn run(binary: &Path) -> Result<()> {
    for plugin in phasegate_bundle::PLUGINS {
        table::within(&format!("`{}`, compressed", plugin.name), plugin.component.len() as f64 / 1000.0, 180.0, "kB");
    }
    let site = Site::start(binary, "all").await?;
    site.add_nodes(1000).await?;
    let host = site.host(&[]).await?;

    let proxy = FaultProxy::start(&site.cluster)?;
    let kubeconfig = proxy.kubeconfig(&site.cluster, site.cluster.kubeconfig())?;
    let count = |requests| proxy.inject(requests, Fault::Delay(Duration::ZERO));
    let watches = count(Match::verb(Verb::Watch));
    let mut command = site.command(&["agent", "--node", &node_name(0), "--profile", "edgecore", "--state-dir"]);
    let mut agent = site.spawn("agent", command.arg(site.cluster.dir().join("agent")).env("KUBECONFIG", kubeconfig))?;
    ensure!(tokio::time::timeout(IDLE, watches.hit()).await.is_ok(), "the agent does not watch: {}", agent.log());
    let others = count(Match::all().when(|request| request.verb != Verb::Watch));
    tokio::time::sleep(IDLE).await;

    agent.check_running()?;
    for (work, process, most) in [("Host memory, six plugins, 1000 nodes", &host, 64.0), ("Agent memory", &agent, 15.0)]
    {
        let work = format!("{work}, idle ({:.1} MiB of it private)", memory(process, "RssAnon")?);
        table::within(&work, memory(process, "VmRSS")?, most, "MiB");
    }
    let requests = others.hits();
    table::row("Its requests in 15 s, but for its watch", &requests.to_string(), "", None, "none", requests == 0);
    Ok(())
}
