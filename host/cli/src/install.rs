//! `phasegate install`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use phasegate_api::ServeAs;
use phasegate_install::bundled::Choice;
use phasegate_install::chart;
use phasegate_install::installation::Installation;
use phasegate_install::webhook::Webhook;
use phasegate_install::workloads::Workloads;

use crate::global::Global;
use crate::{progress, sandbox};

#[derive(clap::Args)]
pub struct Args {
    /// The bundled plugins to install or upgrade: `all` for every job kind, `none`, or names, as in `all,GUARD`. PLUGIN=NAME installs one under another name
    #[arg(long, value_name = "NAME,…", value_delimiter = ',', required = true)]
    plugins: Vec<String>,
    /// Serve the kinds of one API group under another, to run beside their own controller
    #[arg(long, value_name = "GROUP=GROUP,…", value_delimiter = ',', value_parser = group_pair)]
    serve_as: Vec<(String, String)>,
    /// Leave out the host's Deployment and the agent's DaemonSet
    #[arg(long)]
    no_workloads: bool,
    /// Leave out the agent's DaemonSets, or remove them, until --agent-image or --agent-profile is given
    #[arg(long, conflicts_with_all = ["no_workloads", "agent_image", "agent_profile"])]
    no_agent: bool,
    /// The host's image [default: the installed one, else localhost/phasegate:VERSION]
    #[arg(long, conflicts_with = "no_workloads")]
    image: Option<String>,
    /// The agent's small image [default: --image, else the installed one, else localhost/phasegate-agent:VERSION]
    #[arg(long, value_name = "IMAGE", conflicts_with = "no_workloads")]
    agent_image: Option<String>,
    /// The host's memory request [default: the installed one, else 128Mi]
    #[arg(long, value_name = "SIZE", conflicts_with = "no_workloads", value_parser = quantity)]
    host_memory: Option<String>,
    /// The agents' profiles. Each after the first gets a DaemonSet on the nodes labelled phasegate.dev/agent-profile=NAME [default: the installed ones]
    #[arg(long, value_name = "NAME,…", value_delimiter = ',', conflicts_with = "no_workloads")]
    #[arg(value_parser = ["edgecore", "k3s", "k3s-agent"])]
    agent_profile: Vec<String>,
    /// Check jobs as they are applied, with an admission webhook that the host serves [default: as installed, else off]
    #[arg(long, group = "admission")]
    webhook: bool,
    /// As --webhook, for a host outside the cluster that the API server reaches at this URL
    #[arg(long, group = "admission", value_name = "URL", value_parser = Webhook::at)]
    webhook_url: Option<Webhook>,
    /// Remove the admission webhook
    #[arg(long, group = "admission")]
    no_webhook: bool,
    /// Replace a plugin's CRD even if stored jobs have fields or phases that the bundled version drops or refuses
    #[arg(long, conflicts_with_all = ["print", "chart"])]
    allow_data_loss: bool,
    /// Print the objects as YAML instead; this needs no cluster
    #[arg(long)]
    print: bool,
    /// Write a Helm chart that offers these plugins instead; this needs no cluster
    #[arg(long, value_name = "DIR", conflicts_with_all = ["print", "image", "agent_image", "host_memory", "agent_profile", "no_workloads", "no_agent", "admission"])]
    chart: Option<PathBuf>,
    /// Only put the components into plugin ConfigMaps that exist, as the chart's hook does
    #[arg(long, hide = true, conflicts_with_all = ["print", "chart"])]
    components_only: bool,
}

pub async fn run(global: &Global, args: Args) -> Result<()> {
    let namespace = global.checked_host_namespace()?;
    let distinct: std::collections::BTreeSet<_> = args.agent_profile.iter().collect();
    ensure!(distinct.len() == args.agent_profile.len(), "--agent-profile names a profile twice");
    let workloads = (!args.no_workloads).then_some(Workloads {
        image: args.image,
        agent_image: args.agent_image,
        host_memory: args.host_memory,
        agent_profiles: args.agent_profile,
        no_agent: args.no_agent,
        ..Workloads::default()
    });
    let serve_as: ServeAs = args.serve_as.iter().cloned().collect();
    ensure!(serve_as.len() == args.serve_as.len(), "--serve-as names a group twice");
    let webhook =
        args.webhook_url.or(args.webhook.then_some(Webhook::Service)).or(args.no_webhook.then_some(Webhook::Off));
    let plugins = Choice::new(&args.plugins, serve_as, sandbox::options()?)?;
    let installation = Installation { plugins, workloads, webhook, allow_data_loss: args.allow_data_loss };
    if args.print {
        progress::print_manifests(&installation.manifests(namespace).await?);
        let names = installation.plugins.names_to_check();
        if !names.is_empty() {
            eprintln!(
                "note: --print does not see the cluster. Applying this would replace a plugin of your own that is named \
                 {}; if you have one, add PLUGIN=OTHER-NAME to --plugins",
                names.join(" or ")
            );
        }
        return Ok(());
    }
    if let Some(folder) = &args.chart {
        return Ok(chart::write(folder, &installation.plugins.offered()?.packages().await?)?);
    }
    let mut cluster = global.cluster().await?;
    if args.components_only {
        return Ok(installation.plugins.add_components(&cluster, &progress::print).await?);
    }
    match installation.apply(&mut cluster, &progress::print).await? {
        Some(image) => println!("Phasegate is installed in namespace {namespace}, with image {image}."),
        None => {
            let is_outside = matches!(installation.webhook, Some(Webhook::Url(_)));
            let command =
                format!("phasegate run -n {namespace}{}", if is_outside { " --webhook-listen ADDR" } else { "" });
            println!("Phasegate is installed in namespace {namespace}. Start the host with `{command}`.");
        }
    }
    Ok(())
}

fn group_pair(text: &str) -> Result<(String, String), String> {
    let (declared, served) = text.split_once('=').ok_or("write it like apps.example.com=jobs.example.com")?;
    Ok((declared.trim().into(), served.trim().into()))
}

/// A bare number would be bytes, and `512m` half of one.
fn quantity(text: &str) -> Result<String, String> {
    let number = ["Mi", "Gi", "M", "G"].iter().find_map(|unit| text.strip_suffix(unit));
    let is_size = number.is_some_and(|number| number.parse::<f64>().is_ok_and(|size| size.is_normal() && size > 0.0));
    is_size.then(|| text.into()).ok_or_else(|| "write it like 256Mi or 1Gi".into())
}
