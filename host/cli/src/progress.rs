//! Prints what the commands that install and remove things report as they go.

use phasegate_api::names::annotation::BROKEN;
use phasegate_contract::ObjectRef;
use phasegate_install::event::{Event, PluginChange, SkipReason};
use phasegate_install::finding::Finding;
use phasegate_install::objects;
use phasegate_install::status::short_digest;
use serde_json::Value;

use crate::global::printable;

const MAX_JOBS_LISTED: usize = 20;

pub fn print(event: Event) {
    match event {
        Event::ForeignCrdKept(crd) => eprintln!("note: leaving {crd} as it is, since someone else installed it"),
        Event::CrdKept { crd, findings } => {
            warn(&format!(
                "leaving CRD {crd} as it is, since its objects do not fit the component's{}",
                indented(&findings)
            ));
        }
        Event::BridgeLeft { crd, findings } if findings.is_empty() => eprintln!(
            "note: CRD {crd} fits both the old version and the new. Run this again once the new one runs, to finish the change"
        ),
        Event::BridgeLeft { crd, findings } => warn(&format!(
            "CRD {crd} still fits the old version too, since objects have been written meanwhile that need it. Run this \
             again when they no longer do{}",
            indented(&findings)
        )),
        Event::NamespaceMissing { plugin, namespace } => warn(&format!(
            "the grants of {plugin} name namespace {namespace}, which does not exist; push again once it does"
        )),
        Event::UpgradeSkipped { plugin, reason } => {
            let why = match reason {
                SkipReason::UnreadableConfig(error) => &format!("its config.yaml cannot be read ({error})"),
                SkipReason::FromRegistry => "it comes from an OCI registry",
                SkipReason::OtherPlugin => &format!(
                    "its component is not the bundled guard of that name. `phasegate plugin push {plugin}` replaces \
                     it and keeps its configuration, and with `--name OTHER` adds the bundled one beside it"
                ),
                SkipReason::Signed => "it is signed; sign the new component and ship it with `phasegate plugin push`",
            };
            warn(&format!("leaving plugin {plugin} as it is: {why}"));
        }
        Event::LeftOut { plugin, why } => warn(&format!("leaving out the bundled {plugin}: {why}")),
        Event::GrantsKept { plugin, lacking } => {
            eprintln!("note: {plugin} keeps your grants; by default it may also: {}", lacking.join("; "));
        }
        Event::PluginWritten { plugin, change } => match change {
            PluginChange::Installed => println!("plugin {plugin} installed"),
            PluginChange::Upgraded => println!("plugin {plugin} upgraded, with its configuration kept"),
            PluginChange::Unchanged => println!("plugin {plugin} unchanged"),
        },
        Event::GuardNeedsSettings { plugin } => eprintln!(
            "note: guard {plugin} holds nothing until it has settings. Edit the examples in its configuration:\n  \
             phasegate plugin config {plugin} > {plugin}.yaml\n  \
             phasegate plugin push --name {plugin} --config {plugin}.yaml"
        ),
        Event::ComponentAdded { plugin } => println!("plugin {plugin} has its component"),
        Event::PullFailed { reference, has_local_copy, cause } => {
            let outcome = match has_local_copy {
                true => "the local component stands in for it",
                false => "no CRD or role for a new job kind is written",
            };
            warn(&format!("cannot pull {reference} from here, so {outcome}: {:#}", anyhow::Error::from_boxed(cause)));
        }
        Event::Uploaded { reference, bytes } => {
            eprintln!("uploaded {:.1} MB to {}", bytes as f64 / 1e6, printable(&reference));
        }
        Event::SavedReferenceIgnored(reference) => eprintln!(
            "note: the plugin keeps its present component, not {}, which it had when this configuration was saved",
            printable(&reference)
        ),
        Event::LocalComponentIgnored(reference) => warn(&format!(
            "the configuration names {reference}, so that is shipped and the local component is not; \
             take `oci` out of it to ship the local one"
        )),
        Event::GuardAppliesToAll => eprintln!("note: with no configuration, this guard applies to every kind of job"),
        Event::PluginReady { plugin, version, digest } => {
            let running = printable(&format!("version {version} ({})", short_digest(&digest)));
            println!("plugin {plugin} is Ready, running {running}");
        }
        Event::KindsUnserved(why) => warn(&why),
        Event::RequirementsUnmet(why) => warn(&format!("its jobs wait: {why}")),
        Event::RequirementsKept { plugin, guards } => {
            eprintln!("note: {plugin} still requires {}, as it did before its removal", printable(&guards.join(", ")));
        }
        Event::RolloutCancelled(rollout) => println!("{rollout} cancelled"),
        Event::CleanUpSkipped(jobs) => {
            println!(
                "These jobs will get no clean-up, so objects, labels and finalizers that the plugin made for them may be left:"
            );
            println!("{}", list_jobs(&jobs));
        }
        Event::JobUnfinished { kind, name } => {
            warn(&format!("{kind} {name} is unfinished; delete it before you install again, or it starts over"));
        }
        Event::NodeInterrupted { node, job } => warn(&format!("node {node} was in the middle of {job}; check it")),
        Event::NodeUncordoned(node) => println!("{node} uncordoned"),
        Event::NodeStaysBroken(node) => warn(&format!(
            "{node} is broken and stays cordoned; after its repair, uncordon it and remove its annotation {BROKEN}"
        )),
        Event::ServeAsInherited { plugin, group } => {
            eprintln!("note: {plugin} is served under {group}, as the other plugins of its API group are");
        }
        Event::ServerNotVerified => warn("your kubeconfig does not verify the API server, so neither will the agent's"),
        Event::TokenLifetimeLimited(limit) => warn(&format!("this cluster limits a token to {limit}")),
    }
}

/// Prints objects for `kubectl apply`. A pipe hides the comments in them, so their notes go to stderr too.
pub fn print_manifests(manifests: &[Value]) {
    print!("{}", objects::to_yaml(manifests));
    for note in manifests.iter().filter_map(objects::apply_note) {
        eprintln!("note: {note}");
    }
}

fn indented(findings: &[Finding]) -> String {
    findings.iter().map(|finding| format!("\n  {finding}")).collect()
}

fn warn(message: &str) {
    eprintln!("warning: {}", printable(message));
}

/// The first few jobs, one on each line.
pub fn list_jobs(jobs: &[ObjectRef]) -> String {
    let mut lines: Vec<_> = jobs.iter().take(MAX_JOBS_LISTED).map(|job| printable(&format!("  {job}"))).collect();
    if jobs.len() > MAX_JOBS_LISTED {
        lines.push(format!("  and {} more", jobs.len() - MAX_JOBS_LISTED));
    }
    lines.join("\n")
}
