//! What Phasegate costs while nothing happens.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kube::Api;
use phasegate_api::NodeRecord;
use phasegate_testbed::Process;
use phasegate_testbed::proxy::{Fault, FaultProxy, Match, Verb};

use crate::site::{EVERY_KIND, Site, node_name, poll};
use crate::table;
use crate::usage::memory;

const IDLE: Duration = Duration::from_secs(15);

pub async fn run(binary: &Path) -> Result<()> {
    for plugin in phasegate_bundle::PLUGINS {
        table::figure(&format!("`{}`, compressed", plugin.name), plugin.component.len() as f64 / 1000.0, "kB");
    }
    let agent_binary = binary.with_file_name("phasegate-agent");
    let size = agent_binary.metadata().with_context(|| format!("cannot read {}", agent_binary.display()))?.len();
    table::within("`phasegate-agent`", size as f64 / 1e6, 20.0, "MB");

    let site = Site::start(binary, EVERY_KIND).await?;
    site.add_nodes(1000).await?;
    let host = site.host(&[]).await?;

    let proxy = FaultProxy::start(&site.cluster)?;
    let kubeconfig = proxy.kubeconfig(&site.cluster, site.cluster.kubeconfig())?;
    let count = |requests| proxy.inject(requests, Fault::Delay(Duration::ZERO));
    let watches = count(Match::verb(Verb::Watch));
    let mut command = Command::new(agent_binary);
    command.args(["--node", &node_name(0), "--profile", "edgecore", "--state-dir"]);
    let mut agent = site.spawn("agent", command.arg(site.cluster.dir().join("agent")).env("KUBECONFIG", kubeconfig))?;
    ensure!(tokio::time::timeout(IDLE, watches.hit()).await.is_ok(), "the agent does not watch: {}", agent.log());
    // The agent is idle once it has reported its version.
    let records = Api::<NodeRecord>::all(site.cluster.client());
    poll(async || Ok(records.get_opt(&node_name(0)).await?.is_some())).await?;
    let others = count(Match::all().when(|request| request.verb != Verb::Watch));
    tokio::time::sleep(IDLE).await;

    agent.check_running()?;
    let idle = |work, process: &Process| {
        anyhow::Ok(format!("{work}, idle ({:.1} MiB of it private)", memory(process.id(), "RssAnon")?))
    };
    table::within(&idle("Host memory, every kind, 1000 nodes", &host)?, memory(host.id(), "VmRSS")?, 48.0, "MiB");
    table::figure(&idle("Agent memory", &agent)?, memory(agent.id(), "VmRSS")?, "MiB");
    let requests = others.hits();
    table::row("Its requests in 15 s, but for its watch", &requests.to_string(), "", None, "none", requests == 0);
    Ok(())
}
